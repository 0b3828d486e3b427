//! Where LLVM's calling conventions put the arguments and the result of a function or a shader.

use codegen::ir::{CallingConv, Function, Module, Type, Types, Value, ValueAttributes};
use isa_spec::{Entry, Reg, RegFile};

use crate::compiler::{Dialect, up_to_last};
use crate::interpret::format::Format;
use crate::interpret::shape::{Leaf, leaves};
use crate::interpret::value::{each_lane, low_bits, sign_extend};

const SHADER_SGPRS: u32 = 44;
const GRAPHICS_VGPRS: u16 = 136;

/// Where 32 bits go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Reg),
    /// So many bytes above the stack pointer.
    Stack(u32),
    /// A pixel shader's input that is switched off.
    Nowhere,
}

/// What is in the rest of the register that holds a narrow value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filling {
    Garbage,
    Zeros,
    Sign,
    /// The value is converted to `float`.
    Widened(Format),
}

/// Where one slot of a value is.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub slot: usize,
    pub width: u32,
    /// Of its low 32 bits and, if it has more, of the others.
    pub locations: [Location; 2],
    pub shift: u32,
    pub filling: Filling,
}

impl Field {
    /// The bits that it settles in its registers, and what they are for a value.
    pub fn encode(&self, bits: u64) -> (u64, u64) {
        let all = low_bits(self.width.next_multiple_of(32));
        match self.filling {
            Filling::Garbage => (low_bits(self.width) << self.shift, bits << self.shift),
            Filling::Zeros => (all, bits),
            Filling::Sign => (all, sign_extend(bits, self.width).cast_unsigned() & all),
            Filling::Widened(format) => (all, Format::Single.nearest(format.value(bits))),
        }
    }

    /// The value that a caller takes from the registers.
    pub fn decode(&self, bits: u64) -> u64 {
        match self.filling {
            Filling::Widened(Format::BFloat) => bits >> 16 & 0xffff,
            Filling::Widened(format) => format.nearest(Format::Single.value(bits)),
            _ => bits >> self.shift & low_bits(self.width),
        }
    }
}

#[derive(Debug, Default)]
pub struct Placement {
    pub params: Vec<Vec<Field>>,
    /// For a `byval` parameter: its index, and its offset and size on the stack.
    pub copies: Vec<(usize, u32, u32)>,
    pub result: Vec<Field>,
    /// The result does not fit in registers, so `v0` points at memory for it.
    pub returns_in_memory: bool,
    /// The first SGPR that a shader's arguments leave free.
    pub free_sgpr: u16,
}

struct Allocator<'a> {
    types: &'a Types,
    dialect: Dialect,
    /// A bit for each that is free.
    sgprs: u64,
    vgprs: std::ops::Range<u16>,
    stack: u32,
    /// As in `amdgpu_gfx`, no VGPR is given to an `i1`, or to what is left over of `inreg` arguments.
    is_choosy: bool,
}

pub fn vgpr(index: u16) -> Reg {
    Reg { file: RegFile::Vector, index, count: 1 }
}

impl Allocator<'_> {
    fn next(&mut self, is_scalar: bool, is_truth: bool) -> Location {
        let is_refused = self.is_choosy && is_truth;
        if let Some(index) = each_lane(self.sgprs).next().filter(|_| is_scalar && !is_refused) {
            self.sgprs &= !(1 << index);
            return Location::Register(Reg::scalar(index as u16, 1));
        }
        if !(is_refused || self.is_choosy && is_scalar)
            && let Some(index) = self.vgprs.next()
        {
            return Location::Register(vgpr(index));
        }
        self.stack += 4;
        Location::Stack(self.stack - 4)
    }

    fn is_packed(&self, leaf: Leaf) -> bool {
        leaf.is_vector && leaf.element.width == 16 && self.dialect.packs_pairs
    }

    /// `is_scalar` is `None` for a value that is not passed.
    fn place(
        &mut self,
        leaf: Leaf,
        attributes: &ValueAttributes,
        is_scalar: Option<bool>,
        fields: &mut Vec<Field>,
    ) {
        let is_packed = self.is_packed(leaf);
        let filling = match leaf.element.format() {
            Some(format) if format.width() == 16 && self.dialect.widens_short_floats && !is_packed => {
                Filling::Widened(format)
            }
            None if attributes.zeroext && !leaf.is_vector => Filling::Zeros,
            None if attributes.signext && !leaf.is_vector => Filling::Sign,
            _ => Filling::Garbage,
        };
        for (slot, width) in leaf.slots().zip(leaf.word_widths()) {
            let shared =
                fields.last().filter(|_| is_packed && (slot - leaf.slot) % 2 == 1).map(|low| low.locations);
            let mut next = |is_needed: bool| {
                is_scalar.filter(|_| is_needed).map_or(Location::Nowhere, |is_scalar| {
                    self.next(is_scalar, width == 1 && !leaf.is_vector)
                })
            };
            let locations = shared.unwrap_or_else(|| [next(true), next(width > 32)]);
            fields.push(Field { slot, width, locations, shift: 16 * u32::from(shared.is_some()), filling });
        }
    }

    fn place_all(
        &mut self,
        ty: Type,
        attributes: &ValueAttributes,
        mut is_scalar: impl FnMut(&mut Self, Leaf) -> Option<bool>,
    ) -> Vec<Field> {
        let mut fields = Vec::new();
        for leaf in leaves(self.types, ty) {
            let is_scalar = is_scalar(self, leaf);
            self.place(leaf, attributes, is_scalar, &mut fields);
        }
        fields
    }
}

impl Placement {
    /// Whether the placement depends on the compiler's version.
    pub fn needs_dialect(types: &Types, function: &Function, usual: Dialect) -> bool {
        let has_short = |ty: Type| leaves(types, ty).iter().any(|leaf| leaf.element.width == 16);
        let mut all_types = function.params.iter().map(|param| param.ty).chain([function.return_type]);
        let has_inreg = function.params.iter().any(|param| param.attributes.inreg);
        function.calling_conv != CallingConv::Kernel
            && (has_inreg && !function.calling_conv.is_shader()
                || !usual.packs_pairs && all_types.any(has_short))
    }

    /// There is none for a convention that is not known here. A kernel's is empty.
    pub fn new(
        module: &Module,
        function: &Function,
        dialect: Dialect,
        entry: Option<&Entry>,
    ) -> Option<Placement> {
        let types = &module.pool.types;
        let allocator =
            |sgprs, vgprs| Allocator { types, dialect, sgprs, vgprs: 0..vgprs, stack: 0, is_choosy: false };
        match function.calling_conv {
            CallingConv::Kernel => Some(Placement::default()),
            CallingConv::Gfx => {
                let inputs = Allocator { is_choosy: true, ..allocator(up_to_last(4), 32) };
                let placement = Self::of_function(function, inputs, allocator(0, GRAPHICS_VGPRS));
                // A result goes to memory if it outgrows the function's VGPRs, and only the compiler counts those.
                let is_limited = ["amdgpu-num-vgpr", "amdgpu-waves-per-eu"]
                    .iter()
                    .any(|name| function.attributes.has(name));
                let fewest = if is_limited { 24 } else { 64 };
                let is_sure =
                    |location: &Location| !matches!(location, Location::Register(reg) if reg.index >= fewest);
                placement.result.iter().flat_map(|field| &field.locations).all(is_sure).then_some(placement)
            }
            CallingConv::C | CallingConv::Fast | CallingConv::Cold => {
                Some(Self::of_function(function, allocator(dialect.inreg_sgprs, 31), allocator(0, 32)))
            }
            convention if convention.is_shader() => {
                let registers = || allocator(low_bits(SHADER_SGPRS), GRAPHICS_VGPRS);
                Self::of_shader(function, entry?, registers(), registers())
            }
            _ => None,
        }
    }

    fn of_function(function: &Function, mut inputs: Allocator, mut outputs: Allocator) -> Placement {
        let result = outputs.place_all(function.return_type, &function.return_attributes, |_, _| Some(false));
        let mut placement =
            Placement { result, returns_in_memory: outputs.stack > 0, ..Placement::default() };
        if placement.returns_in_memory {
            placement.result.clear();
            inputs.next(false, false);
        }
        for (index, param) in function.params.iter().enumerate() {
            let attributes = &param.attributes;
            if let Some(ty) = attributes.byval {
                let align = attributes.align.unwrap_or(inputs.types.align(ty)).clamp(4, 1 << 20) as u32;
                let (offset, size) =
                    (inputs.stack.next_multiple_of(align), inputs.types.alloc_size(ty).min(1 << 20) as u32);
                placement.copies.push((index, offset, size));
                inputs.stack = offset + size.next_multiple_of(4).max(4);
            }
            let is_scalar = attributes.byval.is_none().then_some(attributes.inreg);
            placement.params.push(inputs.place_all(param.ty, attributes, |_, _| is_scalar));
        }
        placement
    }

    fn of_shader(
        function: &Function,
        entry: &Entry,
        mut inputs: Allocator,
        mut outputs: Allocator,
    ) -> Option<Placement> {
        let mut passed = if function.calling_conv == CallingConv::Pixel {
            pixel_inputs(&mut inputs, function, entry)
        } else {
            u32::MAX
        };
        let mut params = Vec::new();
        for param in &function.params {
            params.push(inputs.place_all(param.ty, &param.attributes, |_, _| {
                let is_passed = param.attributes.inreg || passed & 1 != 0;
                passed = if param.attributes.inreg { passed } else { passed >> 1 | 1 << 31 };
                is_passed.then_some(param.attributes.inreg)
            }));
        }
        // What is split into integers, as a `double` or a pair of `bfloat`s is, comes back in SGPRs.
        let result = outputs.place_all(function.return_type, &function.return_attributes, |outputs, leaf| {
            Some(leaf.element.format().is_none_or(|format| {
                format == Format::Double || format == Format::BFloat && outputs.is_packed(leaf)
            }))
        });
        let placement = Placement {
            params,
            result,
            free_sgpr: inputs.sgprs.trailing_zeros().min(SHADER_SGPRS) as u16,
            ..Placement::default()
        };
        (inputs.stack + outputs.stack == 0).then_some(placement)
    }
}

/// A bit for each value that is not `inreg`, set if it gets registers. LLVM leaves out those of the first sixteen
/// that are not used, and keeps two registers for barycentrics if that leaves none.
fn pixel_inputs(inputs: &mut Allocator, function: &Function, entry: &Entry) -> u32 {
    let mut is_used = vec![false; function.params.len()];
    for &arg in function.instructions().flat_map(|(_, inst)| &function[inst].args) {
        if let Value::Param(index) = arg {
            is_used[index as usize] = true;
        }
    }
    let per_vertex = function.params.iter().zip(is_used).filter(|(param, _)| !param.attributes.inreg);
    let values = per_vertex
        .flat_map(|(param, is_used)| std::iter::repeat_n(is_used, leaves(inputs.types, param.ty).len()));
    let initial = function.attributes.get("InitialPSInputAddr").unwrap_or("0");
    let initial =
        initial.strip_prefix("0x").map_or_else(|| initial.parse(), |digits| u32::from_str_radix(digits, 16));
    let expected = values
        .take(16)
        .enumerate()
        .fold(initial.unwrap_or(0), |mask, (input, is_used)| mask | u32::from(is_used) << input);
    let stated = if entry.guessed.pixel_inputs { expected } else { entry.pixel_input_address };
    let lacks_barycentrics = |mask: u32| mask & 0x7f == 0 || mask & 0x80f == 0x800;
    let own = if lacks_barycentrics(stated & !1) { stated & (expected | !1) } else { stated };
    if lacks_barycentrics(own) {
        inputs.vgprs.start = 2;
    }
    own | !0xffff
}
