//! The values of a function's parameters: given, or made up to suit their types and attributes.

use codegen::ir::{AddressSpace, CallingConv, Function, Module, Param, Types, Value, ValueAttributes};
use simulator::{Arg, LaunchError, limits, map};

use super::maker::Numbers;
use super::{Given, Inputs, Survey, VALUE_SLOTS, promises};
use crate::interpret::Slot;
use crate::interpret::shape::{Element, leaves, slot_count, slot_widths};
use crate::interpret::slices::Descriptor;
use crate::interpret::value::{LANES, Scalar, repack};

/// The bytes between what the lanes' pointers point at, in global memory and at most in LDS.
const LANE_STRIDE: u64 = 256;
/// The private memory for a pointer whose attributes do not say.
const PRIVATE_OBJECT: u64 = 256;
const LARGEST_FRAME: u64 = 1 << 18;

/// The offset and the size of each argument of a kernel.
pub fn kernel_layout(types: &Types, function: &Function) -> Vec<(u64, u64)> {
    let mut end = 0u64;
    let place = |param: &Param| {
        let ty = param.attributes.byref.unwrap_or(param.ty);
        let align = param.attributes.byref.and(param.attributes.align).unwrap_or(types.align(ty));
        let offset = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        end = offset.saturating_add(types.alloc_size(ty));
        (offset, end - offset)
    };
    function.params.iter().map(place).collect()
}

fn per_lane(value: impl Fn(usize) -> u64) -> Slot {
    let mut slot = Slot::default();
    slot.bits = std::array::from_fn(value);
    slot
}

/// One parameter, or one element of it.
#[derive(Clone, Copy)]
struct Wish<'a> {
    param: &'a Param,
    key: u64,
    is_uniform: bool,
}

impl Wish<'_> {
    fn key_of(self, lane: usize) -> u64 {
        self.key | if self.is_uniform { 0 } else { lane as u64 }
    }
}

struct Builder<'a> {
    inputs: &'a mut Inputs,
    module: &'a Module,
    function: &'a Function,
    next_lds: u64,
    lds_share: u64,
    /// That of pointers, in the launches that give them no more than they need.
    alignment: u64,
}

fn invalid<T>(message: String) -> Result<T, LaunchError> {
    Err(LaunchError::Invalid(message))
}

impl Inputs {
    pub(super) fn add_arguments(
        &mut self,
        module: &Module,
        survey: &Survey,
        given: Vec<Arg>,
    ) -> Result<(), LaunchError> {
        let (function, types) = (&module.functions[self.function], &module.pool.types);
        if given.len() > function.params.len() {
            return invalid(format!(
                "the function takes {} arguments, and {} were given",
                function.params.len(),
                given.len()
            ));
        }
        let is_kernel = function.calling_conv == CallingConv::Kernel;
        let layout = kernel_layout(types, function);
        let size = layout.last().map_or(0, |&(offset, size)| offset + size);
        if function.params.iter().any(|param| slot_count(types, param.ty) > VALUE_SLOTS)
            || size > limits::KERNARG_BYTES.into()
        {
            return invalid(format!(
                "its arguments are past the limits of {VALUE_SLOTS} elements and {} bytes",
                limits::KERNARG_BYTES
            ));
        }
        if is_kernel {
            self.hidden_arguments = self.kernel_arguments + size.next_multiple_of(8);
        } else if survey.takes_private_pointers && !function.calling_conv.is_entry() {
            self.caller_frame = 2 * PRIVATE_OBJECT as u32;
            self.maker.frame = 16..self.caller_frame;
        }
        let lds_pointers = function
            .params
            .iter()
            .filter(|param| Element::of(types, param.ty).space() == Some(AddressSpace::LOCAL));
        let lds_share = self.argument_lds.len() as u64 / lds_pointers.count().max(2) as u64 / 256 * 256;
        let mut builder = Builder {
            next_lds: self.argument_lds.start.into(),
            lds_share,
            alignment: survey.alignment,
            inputs: self,
            module,
            function,
        };
        let mut given = given.into_iter();
        for (index, param) in function.params.iter().enumerate() {
            let wish = Wish {
                param,
                key: 1 << 63 | (index as u64) << 32,
                is_uniform: is_kernel || param.attributes.inreg,
            };
            let slots = match (given.next(), param.attributes.byref.filter(|_| is_kernel)) {
                (given, Some(_)) => builder.by_reference(wish, layout[index], given),
                (Some(arg), None) => builder.given(index, param, arg)?,
                (None, None) => {
                    builder.made_up(wish, survey.descriptors.get(&Value::Param(index as u32)).copied())
                }
            };
            builder.inputs.args.push(slots);
        }
        match u64::from(self.caller_frame) {
            ..LARGEST_FRAME => Ok(()),
            _ => invalid(format!(
                "its arguments point at more than the limit of {LARGEST_FRAME} bytes of private memory"
            )),
        }
    }
}

impl Builder<'_> {
    /// The bytes of such an argument are among the kernel's arguments.
    fn by_reference(&mut self, wish: Wish, (offset, size): (u64, u64), given: Option<Arg>) -> Vec<Slot> {
        let word = |at: u64| {
            self.inputs.maker.word(&self.module.pool, wish.key | at, Element::integer(32), None) as u32
        };
        let mut bytes = match given {
            Some(Arg::Value(bytes) | Arg::Buffer(bytes)) => bytes,
            _ => (0..size).step_by(4).flat_map(|at| word(at).to_le_bytes()).collect(),
        };
        bytes.resize(size as usize, 0);
        let address = self.inputs.kernel_arguments + offset;
        self.inputs.given.push(Given { address, bytes, is_writable: false, reach: 0 });
        vec![Slot::splat(address.into())]
    }

    fn given(&mut self, index: usize, param: &Param, arg: Arg) -> Result<Vec<Slot>, LaunchError> {
        let types = &self.module.pool.types;
        let (space, size) = (types.address_space(param.ty), types.store_size(param.ty));
        let wrong = |what: &str| {
            invalid(format!("argument {index} is `{}`, and {what} was given", types.spell(param.ty)))
        };
        let pointer = match arg {
            Arg::Value(bytes) if !(size..=types.alloc_size(param.ty)).contains(&(bytes.len() as u64)) => {
                return wrong(&format!("a value of {} bytes", bytes.len()));
            }
            Arg::Value(bytes) => {
                let pieces = |offset: u64| {
                    bytes[offset as usize..].iter().map(|&byte| (Scalar::from(u64::from(byte)), 8))
                };
                let words = leaves(types, param.ty)
                    .into_iter()
                    .flat_map(|leaf| repack(pieces(leaf.offset), leaf.word_widths()));
                return Ok(words.map(Slot::splat).collect());
            }
            Arg::Buffer(bytes) if size == 8 => {
                self.inputs.given.push(Given {
                    address: map::buffer(index),
                    bytes,
                    is_writable: true,
                    reach: 1 << 33,
                });
                map::buffer(index)
            }
            Arg::Lds(size) if space == Some(AddressSpace::LOCAL) => self.allocate_lds(size.into(), param),
            Arg::Buffer(_) => return wrong("a buffer"),
            Arg::Lds(_) => return wrong("LDS"),
        };
        Ok(vec![Slot::splat(pointer.into())])
    }

    fn allocate_lds(&mut self, size: u64, param: &Param) -> u64 {
        let start = self
            .next_lds
            .next_multiple_of(param.attributes.align.unwrap_or(1).max(LANE_STRIDE))
            .max(LANE_STRIDE);
        self.next_lds = start + size;
        start
    }

    fn made_up(&mut self, wish: Wish, descriptor: Option<Descriptor>) -> Vec<Slot> {
        let (types, param) = (&self.module.pool.types, wish.param);
        let is_resource = types.address_space(param.ty) == Some(AddressSpace::BUFFER_RESOURCE);
        let descriptor = descriptor.or(is_resource.then_some(Descriptor::Buffer { is_indexed: false }));
        if let Some(kind) = descriptor.filter(|_| [128, 256].contains(&types.bits(param.ty))) {
            return self.descriptor(wish, kind);
        }
        let mut slots = Vec::new();
        for leaf in leaves(types, param.ty) {
            for (slot, width) in leaf.slots().zip(leaf.word_widths()) {
                let wish = Wish { key: wish.key | (slot as u64) << 8, ..wish };
                let is_high_word = (slot - leaf.slot) % leaf.element.words() != 0;
                let is_large = matches!(self.inputs.maker.numbers, Numbers::Mixed | Numbers::Random);
                let element = if leaf.element.width > 64 { Element::integer(width) } else { leaf.element };
                slots.push(if is_high_word && !is_large {
                    Slot::default()
                } else {
                    self.element(wish, element, is_large)
                });
            }
        }
        slots
    }

    /// Where it is not in SGPRs, some launches give odd and even quads different ones.
    fn descriptor(&self, wish: Wish, kind: Descriptor) -> Vec<Slot> {
        let (maker, types) = (&self.inputs.maker, &self.module.pool.types);
        let variants = [0, 1].map(|variant| {
            let words = maker
                .descriptor(wish.key_of(variant * usize::from(maker.numbers == Numbers::Positive)), kind);
            repack(words.map(|word| (u64::from(word).into(), 32)), slot_widths(types, wish.param.ty))
                .collect::<Vec<_>>()
        });
        (0..variants[0].len()).map(|slot| per_lane(|lane| variants[lane / 4 % 2][slot].bits)).collect()
    }

    fn element(&mut self, wish: Wish, element: Element, is_large: bool) -> Slot {
        if let Some(space) = element.space() {
            let (mut base, stride) = self.object(wish, space);
            let ValueAttributes { align, byval, sret, byref, .. } = wish.param.attributes;
            if self.inputs.maker.numbers == Numbers::Random
                && byval.or(sret).or(byref).is_none()
                && space != AddressSpace::PRIVATE
            {
                base += self.alignment.max(align.unwrap_or(1)) % LANE_STRIDE;
            }
            let stride = if wish.is_uniform {
                0
            } else {
                stride.next_multiple_of(wish.param.attributes.align.unwrap_or(1))
            };
            return per_lane(|lane| base + stride * lane as u64);
        }
        let (maker, attributes) = (&self.inputs.maker, &wish.param.attributes);
        let is_interpolated =
            self.function.calling_conv == CallingConv::Pixel && !wish.is_uniform && attributes.nofpclass == 0;
        match element.format().filter(|_| is_interpolated && !is_large) {
            // A slope across the screen gives derivatives that tell the levels of a texture apart.
            Some(format) => {
                let [start, across, down] =
                    maker.random(wish.key).to_le_bytes()[..3].try_into().unwrap_or([0u8; 3]).map(f64::from);
                per_lane(|lane| {
                    let (x, y) = (lane & 1 | lane >> 1 & 6, lane >> 1 & 1 | lane >> 3 & 6);
                    format.nearest(
                        start / 256.0
                            + ((across % 16.0 + 1.0) * x as f64 + (down % 16.0 - 8.0) * y as f64) / 512.0,
                    )
                })
            }
            None if wish.is_uniform => {
                Slot::splat(maker.word(&self.module.pool, wish.key, element, Some(attributes)).into())
            }
            None => {
                let pool = &self.module.pool;
                per_lane(|lane| {
                    let is_allowed =
                        |&bits: &u64| promises::breach(pool, attributes, element, bits.into()).is_none();
                    let edge = element.format().and_then(|format| maker.edge_case(wish.key, format, lane));
                    edge.filter(is_allowed)
                        .unwrap_or_else(|| maker.word(pool, wish.key_of(lane), element, Some(attributes)))
                })
            }
        }
    }

    /// An object that no other argument points at, and the distance between the parts of it that lanes get.
    fn object(&mut self, wish: Wish, space: AddressSpace) -> (u64, u64) {
        let (attributes, types) = (&wish.param.attributes, &self.module.pool.types);
        let align = attributes.align.unwrap_or(1);
        match space {
            AddressSpace::LOCAL if types.address_space(wish.param.ty).is_some() => {
                let stride = (self.lds_share / (2 * LANES as u64)).clamp(16, LANE_STRIDE);
                (
                    self.allocate_lds(self.lds_share.saturating_sub(LANE_STRIDE), wish.param),
                    1 << stride.ilog2(),
                )
            }
            AddressSpace::PRIVATE if self.inputs.caller_frame > 0 => {
                let pointee =
                    attributes.byval.or(attributes.sret).or(attributes.byref).map(|ty| types.alloc_size(ty));
                let size = pointee.unwrap_or(attributes.dereferenceable.unwrap_or(0).max(PRIVATE_OBJECT));
                let start = u64::from(self.inputs.caller_frame).next_multiple_of(align.max(128));
                self.inputs.caller_frame = start.saturating_add(size).min(LARGEST_FRAME) as u32;
                (start, 0)
            }
            _ => {
                let base = self
                    .inputs
                    .maker
                    .pointer(self.inputs.maker.random(wish.key), space)
                    .next_multiple_of(align);
                (
                    base,
                    if space.pointer_bits() == 64 || space == AddressSpace::CONSTANT_32BIT {
                        LANE_STRIDE
                    } else {
                        0
                    },
                )
            }
        }
    }
}
