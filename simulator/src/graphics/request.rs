//! What an operation of [`Rule::Texture`] asks of the texture unit, and which registers it uses for that.
//!
//! Its first source is the first address or data row. Its second is the descriptor and the sampler, or the
//! texel format. Results go to the rows from `result` on, and to the scalars from `flag` on.

use isa_spec::{Inst, Role, Spec, Target};

use super::{Level, Shape};
use crate::op::Op;
use crate::registers::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Sample,
    Gather,
    /// `image_get_lod`.
    Lod,
    /// `image_get_resinfo`.
    Measure,
    /// Finds texels for a memory operation: a row of offsets, their format, and a buffer descriptor.
    Locate,
    /// Gives the format and size of a buffer's elements.
    Describe,
    /// From four rows as memory has them to components.
    Decode,
    Encode,
}

/// The suffixes and modifiers of an instruction.
pub mod option {
    pub const OFFSET: u32 = 1 << 13;
    pub const BIAS: u32 = 1 << 14;
    pub const COMPARE: u32 = 1 << 15;
    pub const CLAMP: u32 = 1 << 16;
    pub const A16: u32 = 1 << 17;
    /// Components have 16 bits. Each still has a row to itself.
    pub const D16: u32 = 1 << 18;
    pub const UNNORMALIZED: u32 = 1 << 19;
    pub const ARRAY: u32 = 1 << 20;
    pub const SHORT_DESCRIPTOR: u32 = 1 << 21;
    /// Texels are not converted.
    pub const PACKED: u32 = 1 << 22;
    pub const SIGNED: u32 = 1 << 23;
}

/// One number in the address registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Offsets,
    Bias,
    Reference,
    /// Along the screen's x or y, of one coordinate.
    Gradient(usize, usize),
    /// The coordinates, the layer, the sample, and last the level or its clamp.
    Body(usize),
}

/// An operation's immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request(pub u32);

impl Request {
    pub fn new(task: Task, level: Level, channels: u8, options: u32) -> Request {
        Request(task as u32 | u32::from(channels) << 4 | (level as u32) << 8 | options)
    }

    /// What an image instruction asks for. Loads, stores and atomics start by locating their texels.
    pub fn of(inst: &Inst, target: &Target) -> Option<Request> {
        let mut words = inst.spec.mnemonic.strip_prefix("image_")?.split('_');
        // A chip that cannot choose a level has no mipmaps, and takes no derivatives.
        let has_levels = Spec::find("image_sample_l", target).is_some();
        let implicit = if has_levels { Level::Implicit } else { Level::Zero };
        let (task, mut level) = match words.next()? {
            "sample" => (Task::Sample, implicit),
            "gather4" => (Task::Gather, implicit),
            "get" if words.next()? == "lod" => (Task::Lod, implicit),
            "get" => (Task::Measure, Level::Given),
            "load" | "store" | "atomic" => (Task::Locate, Level::Zero),
            _ => return None,
        };
        let mut options = options_of_modifiers(inst);
        for suffix in words {
            match suffix {
                "l" | "mip" => level = Level::Given,
                "lz" => level = Level::Zero,
                "d" | "cd" => level = Level::Gradients,
                "o" => options |= option::OFFSET,
                "b" => options |= option::BIAS,
                "c" => options |= option::COMPARE,
                "cl" => options |= option::CLAMP,
                "pck" => options |= option::PACKED,
                "sgn" => options |= option::SIGNED,
                _ => {}
            }
        }
        let request = Request::new(task, level, inst.modifiers.dmask.max(1), options);
        Some(request.fitted_to(inst.reg(Role::Address)?.count))
    }

    #[inline(always)]
    pub fn task(self) -> Task {
        use Task::*;
        [Sample, Gather, Lod, Measure, Locate, Describe, Decode, Encode][self.0 as usize & 15]
    }

    /// The channels that have a register, in order.
    #[inline(always)]
    pub fn channels(self) -> impl Iterator<Item = usize> {
        crate::lanes::each(u64::from(self.0 >> 4 & 15))
    }

    #[inline(always)]
    pub fn level(self) -> Level {
        [Level::Zero, Level::Given, Level::Implicit, Level::Gradients][self.0 as usize >> 8 & 3]
    }

    /// The shape that the address operand suggests. A valid descriptor may say otherwise.
    #[inline(always)]
    pub fn shape(self) -> Shape {
        Shape::ALL[self.0 as usize >> 10 & 7]
    }

    pub fn with_task(self, task: Task) -> Request {
        Request(self.0 & !15 | task as u32)
    }

    /// How many registers the address operand has.
    #[inline(always)]
    pub fn operand_registers(self) -> u16 {
        (self.0 >> 24) as u16
    }

    /// Guesses the shape from the size of the address operand. Old compilers round that up, and 16-bit
    /// addresses leave it open, so two dimensions are preferred.
    fn fitted_to(self, registers: u8) -> Request {
        use Shape::*;
        let shapes: &[Shape] =
            match (self.has(option::ARRAY), self.has_sampler() || self.level() == Level::Given) {
                (false, _) => &[Plane, Line, Volume],
                (true, true) => &[PlaneArray, LineArray],
                (true, false) => &[PlaneArray, LineArray, MultisampledArray],
            };
        let requests =
            shapes.iter().map(|&shape| Request(self.0 | u32::from(registers) << 24).with_shape(shape));
        let misfit = |request: &Request| {
            let needed = request.parts().last().map_or(0, |part| request.place(part).0 + 1);
            (needed > registers.into(), needed != registers.into())
        };
        requests.min_by_key(misfit).unwrap_or(self)
    }

    pub fn with_shape(self, shape: Shape) -> Request {
        Request(self.0 & !(7 << 10) | (shape as u32) << 10)
    }

    #[inline(always)]
    pub fn has(self, option: u32) -> bool {
        self.0 & option != 0
    }

    pub fn has_sampler(self) -> bool {
        matches!(self.task(), Task::Sample | Task::Gather | Task::Lod)
    }

    pub fn has_image(self) -> bool {
        !matches!(self.task(), Task::Describe | Task::Decode | Task::Encode)
    }

    /// Without `da`, no layer is given, even to a texture that has them.
    #[inline(always)]
    pub fn gives_layer(self) -> bool {
        self.shape() == Shape::Cube || self.shape().has_layers() && self.has(option::ARRAY)
    }

    /// The place in the body of the level or its clamp.
    #[inline(always)]
    pub fn coordinates(self) -> usize {
        let shape = self.shape();
        match self.task() {
            Task::Measure => 0,
            _ => shape.axes() + usize::from(self.gives_layer()) + usize::from(shape.has_samples()),
        }
    }

    /// Which address register has a part, and its bits there.
    #[inline(always)]
    pub fn place(self, part: Part) -> (u16, u32) {
        let count = |options: u32| (self.0 & options).count_ones() as usize;
        let packing = usize::from(self.has(option::A16));
        let bits = |index: usize| if packing == 0 { !0 } else { 0xffff << (16 * (index % 2)) };
        let gradients = count(option::OFFSET | option::BIAS | option::COMPARE);
        let per_direction =
            if self.level() == Level::Gradients { (self.shape().axes() + packing) >> packing } else { 0 };
        let (register, bits) = match part {
            Part::Offsets => (0, !0),
            Part::Bias => (count(option::OFFSET), bits(0)),
            Part::Reference => (count(option::OFFSET | option::BIAS), !0),
            Part::Gradient(direction, axis) => {
                (gradients + direction * per_direction + (axis >> packing), bits(axis))
            }
            Part::Body(index) => (gradients + 2 * per_direction + (index >> packing), bits(index)),
        };
        (register as u16, bits)
    }

    #[inline(always)]
    pub fn parts(self) -> impl Iterator<Item = Part> {
        let extras =
            [(option::OFFSET, Part::Offsets), (option::BIAS, Part::Bias), (option::COMPARE, Part::Reference)];
        let gradients = if self.level() == Level::Gradients { self.shape().axes() } else { 0 };
        let body = self.coordinates() + usize::from(self.level() == Level::Given || self.has(option::CLAMP));
        (extras.into_iter().filter(move |&(option, _)| self.has(option)).map(|(_, part)| part))
            .chain((0..2 * gradients).map(|i| Part::Gradient(i % 2, i / 2)))
            .chain((0..body).map(Part::Body))
    }

    /// The channels or words that a conversion takes, a row each.
    pub fn source_channels(self) -> impl Iterator<Item = usize> {
        crate::lanes::each(match self.task() {
            Task::Decode => 15,
            Task::Encode => u64::from(self.0 >> 4 & 15),
            _ => 0,
        })
    }

    /// The channels or words that the operation gives, a row each.
    #[inline(always)]
    pub fn result_channels(self) -> impl Iterator<Item = usize> {
        crate::lanes::each(match self.task() {
            Task::Describe => 0,
            Task::Locate => 1,
            Task::Gather | Task::Encode => 15,
            _ => u64::from(self.0 >> 4 & 15),
        })
    }

    pub fn result_scalars(self) -> u16 {
        match self.task() {
            Task::Describe => 2,
            Task::Locate => 5,
            _ => 0,
        }
    }

    fn in_operand(self, parts: impl Iterator<Item = Part>) -> impl Iterator<Item = (u16, u32)> {
        parts
            .map(move |part| self.place(part))
            .filter(move |&(register, _)| register < self.operand_registers())
    }

    /// The rows that are read in active lanes, counted from the first source, each with the bits that count.
    pub fn source_registers(self) -> impl Iterator<Item = (u16, u32)> {
        let data = (0..self.source_channels().count() as u16).map(|register| (register, !0));
        data.chain(self.in_operand(self.parts().filter(move |_| self.has_image())))
    }

    /// Those of them that are differenced across each quad. They are read in all four lanes, whatever EXEC is.
    pub fn derivative_registers(self) -> impl Iterator<Item = (u16, u32)> {
        let axes = if self.level() == Level::Implicit { self.shape().axes() } else { 0 };
        self.in_operand((0..axes).map(Part::Body))
    }
}

fn options_of_modifiers(Inst { modifiers, .. }: &Inst) -> u32 {
    let options = [
        (modifiers.a16, option::A16),
        (modifiers.d16, option::D16),
        (modifiers.unorm, option::UNNORMALIZED),
        (modifiers.da, option::ARRAY),
        (modifiers.r128, option::SHORT_DESCRIPTOR),
    ];
    options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).sum()
}

impl Op {
    /// The registers of a texture operation that say which texture, sampler or format it is about.
    pub fn descriptor_cells(&self) -> impl Iterator<Item = Cell> {
        let (request, slots) = (Request(self.imm), self.sources[1]);
        let words = match request.task() {
            Task::Decode | Task::Encode => 1,
            Task::Describe => 4,
            _ if request.has(option::SHORT_DESCRIPTOR) => 4,
            _ => 8,
        };
        let sampler = if request.has_sampler() { 4 } else { 0 };
        (slots.low..slots.low + words).chain(slots.high..slots.high + sampler).map(Cell::Scalar)
    }

    /// All the rows that a texture operation may read, whichever shape its texture turns out to have.
    pub fn texture_rows(&self) -> impl Iterator<Item = Cell> {
        let request = Request(self.imm);
        let data = request.source_channels().count() as u16;
        let count = if request.has_image() { request.operand_registers() } else { data };
        (self.sources[0].low..self.sources[0].low + count).map(Cell::Row)
    }

    /// The registers that a texture operation writes.
    pub fn texture_results(&self) -> impl Iterator<Item = Cell> {
        let request = Request(self.imm);
        let rows = (self.result.low..).take(request.result_channels().count()).map(Cell::Row);
        rows.chain((self.flag..self.flag + request.result_scalars()).map(Cell::Scalar))
    }
}
