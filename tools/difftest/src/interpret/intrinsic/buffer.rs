//! The intrinsics that reach memory through a buffer descriptor.

use codegen::ir::{AddressSpace, RmwOp};
use isa_spec::Generation;
use simulator::graphics::Format as TexelFormat;
use simulator::map;
use smallvec::SmallVec;

use super::{Handled, atomic_operation};
use crate::interpret::Stop;
use crate::interpret::code::Operand;
use crate::interpret::constant::Words;
use crate::interpret::memory::{Place, Request};
use crate::interpret::shape::{Element, slot_widths};
use crate::interpret::step::Cx;
use crate::interpret::value::{Scalar, each_lane, has_lane, low_bits, repack};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Addressing {
    /// An offset and a scalar offset.
    Raw,
    /// An index before those.
    Structured,
    /// An index and an offset.
    Legacy,
    /// An offset, for the scalar unit.
    Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Load,
    Store,
    Update(RmwOp),
    CompareExchange,
}

impl Action {
    /// From the words of a name that follow `buffer.` or `image.`. Returns the words that are left too.
    pub fn parse(name: &str) -> Option<(Action, &str)> {
        let (verb, rest) = name.split_once('.').unwrap_or((name, ""));
        match (verb, rest.split_once('.').unwrap_or((rest, ""))) {
            ("load", _) => Some((Action::Load, rest)),
            ("store", _) => Some((Action::Store, rest)),
            ("atomic", (op, rest)) => {
                Some((atomic_operation(op)?.map_or(Action::CompareExchange, Action::Update), rest))
            }
            _ => None,
        }
    }

    /// How many arguments come first.
    pub fn data_operands(self) -> usize {
        match self {
            Action::Load => 0,
            Action::CompareExchange => 2,
            _ => 1,
        }
    }
}

/// Where the format of the elements comes from, if they are converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Conversion {
    None,
    OfDescriptor,
    OfInstruction,
}

#[derive(Clone, Copy, Debug)]
pub struct BufferCall {
    addressing: Addressing,
    action: Action,
    conversion: Conversion,
}

impl BufferCall {
    /// From a name without `llvm.amdgcn.`.
    pub fn parse(name: &str) -> Option<BufferCall> {
        let (start, rest) = name.split_once("buffer.")?;
        let (addressing, is_typed) = match start.strip_suffix('t').unwrap_or(start) {
            "raw." | "raw.ptr." => (Addressing::Raw, start.ends_with('t')),
            "struct." | "struct.ptr." => (Addressing::Structured, start.ends_with('t')),
            _ if start.is_empty() => (Addressing::Legacy, false),
            _ if start == "s." => (Addressing::Scalar, false),
            _ => return None,
        };
        let (action, conversion) = match Action::parse(rest)? {
            (action, "") if is_typed => (action, Conversion::OfInstruction),
            (action, "") => (action, Conversion::None),
            (action, "format") => (action, Conversion::OfDescriptor),
            _ => return None,
        };
        Some(BufferCall { addressing, action, conversion })
    }

    /// The index of the descriptor among the arguments.
    pub fn resource(self) -> usize {
        self.action.data_operands()
    }

    pub fn is_indexed(self) -> bool {
        matches!(self.addressing, Addressing::Structured | Addressing::Legacy)
    }
}

/// One lane's address, in the parts that hardware checks.
#[derive(Clone, Copy)]
struct Address {
    words: [u32; 4],
    index: Option<u32>,
    offset: u32,
    scalar_offset: u32,
    is_scalar: bool,
}

impl Address {
    /// Where some bytes of the element are, unless they are out of range.
    fn of(self, byte: u32, size: u32, generation: Generation) -> Option<u64> {
        let (stride, records) = (self.words[1] >> 16 & 0x3fff, self.words[2]);
        let (index, offset) = (self.index.unwrap_or(0), self.offset.wrapping_add(byte));
        let position = index.wrapping_mul(stride).wrapping_add(offset);
        let ends_by = |start: u32, limit: u32| u64::from(start) + u64::from(size) <= limit.into();
        let is_in_range = match generation {
            _ if self.is_scalar => ends_by(offset, records),
            Generation::Gfx9 if self.index.is_some() && stride != 0 => index < records,
            Generation::Gfx9 => ends_by(offset, records),
            _ if stride == 0 || generation == Generation::Gfx8 => {
                ends_by(position, records.saturating_sub(self.scalar_offset))
            }
            _ => index < records && (self.index.is_none() || offset < stride),
        };
        let base = u64::from(self.words[1] & 0xffff) << 32 | u64::from(self.words[0]);
        is_in_range.then_some(base + u64::from(self.scalar_offset) + u64::from(position))
    }
}

impl Cx<'_, '_> {
    pub(super) fn buffer_access(&mut self, name: &str) -> Handled {
        if name == "make.buffer.rsrc" {
            return Some(self.make_descriptor());
        }
        let call = BufferCall::parse(name)?;
        let mut lanes =
            each_lane(if call.action == Action::Store { self.active & self.lanes.live } else { self.active });
        Some(lanes.try_for_each(|lane| self.access_buffer(call, lane)))
    }

    /// A value as the 32-bit registers that hold it.
    pub(super) fn dwords(&self, operand: Operand, lane: usize) -> SmallVec<[Scalar; 8]> {
        let pieces =
            (0..).map(|index| self.get(operand, index, lane)).zip(slot_widths(self.types(), operand.ty));
        repack(pieces, std::iter::repeat_n(32, self.types().bits(operand.ty).div_ceil(32) as usize)).collect()
    }

    /// Words that the operand does not have are zero.
    pub(super) fn known_dwords<const N: usize>(
        &self,
        operand: Operand,
        lane: usize,
        role: &str,
    ) -> Result<[u32; N], Stop> {
        let words = self.dwords(operand, lane);
        match words.iter().find(|word| !word.is_sure()) {
            Some(&word) => Err(Stop::not_known(word, role)),
            None => Ok(std::array::from_fn(|index| words.get(index).map_or(0, |word| word.bits as u32))),
        }
    }

    pub(super) fn known(&self, arg: usize, lane: usize, role: &str) -> Result<u32, Stop> {
        let value = self.get(self.arg(arg)?, 0, lane);
        if value.is_sure() { Ok(value.bits as u32) } else { Err(Stop::not_known(value, role)) }
    }

    fn make_descriptor(&mut self) -> Result<(), Stop> {
        let (result, [base, stride, records, flags]) = (self.step.result, self.args()?);
        self.try_map_to(result.part(0, 1, result.element), [base, stride], |[base, stride], _| {
            Ok(base.field(64, 0, 48).joined(48, stride.field(16, 0, 16), 16))
        })?;
        self.try_map_to(result.part(1, 1, result.element), [records, flags], |[records, flags], _| {
            Ok(records.field(64, 0, 32).joined(32, flags, 32))
        })
    }

    fn address(&mut self, call: BufferCall, lane: usize) -> Result<Address, Stop> {
        const SWIZZLES: [u32; 2] = [1 << 31, 1 << 23];
        let first = call.resource();
        let mut words = self.known_dwords(self.arg(first)?, lane, "a descriptor")?;
        let base = u64::from(words[1] & 0xffff) << 32 | u64::from(words[0]);
        if !map::RESOURCES.contains(&base) && !self.world.inputs.given.iter().any(|given| given.is_near(base))
        {
            words = simulator::substitute_descriptor(words).unwrap_or(words);
        }
        if words[1] & SWIZZLES[0] != 0 || words[3] & SWIZZLES[1] != 0 {
            return Err(Stop::unsupported("a swizzled buffer"));
        }
        let part = |position: usize| self.known(first + position, lane, "an offset");
        let (index, offset, scalar_offset) = match call.addressing {
            Addressing::Raw => (None, part(1)?, part(2)?),
            Addressing::Structured => (Some(part(1)?), part(2)?, part(3)?),
            Addressing::Legacy => (Some(part(1)?), part(2)?, 0),
            Addressing::Scalar => (None, part(1)?, 0),
        };
        if (offset | scalar_offset) >> 31 != 0 {
            self.world
                .choose(self.step.data.line, "uses a negative buffer offset, whose parts may wrap or not");
        }
        Ok(Address { words, index, offset, scalar_offset, is_scalar: call.addressing == Addressing::Scalar })
    }

    fn place(
        &mut self,
        address: Address,
        byte: u32,
        size: u32,
        lane: usize,
        writes: bool,
    ) -> Result<Option<Place>, Stop> {
        let Some(at) = address.of(byte, size, self.world.inputs.target.generation) else { return Ok(None) };
        // Hardware drops the low address bits of some accesses and not of others.
        let request = Request {
            space: AddressSpace::GLOBAL,
            size: size.into(),
            align: u64::from(size.clamp(1, 4)),
            writes,
        };
        let who = self.who(lane);
        self.world.memory.locate(request, at.into(), who).map(Some)
    }

    fn access_buffer(&mut self, call: BufferCall, lane: usize) -> Result<(), Stop> {
        let address = self.address(call, lane)?;
        let format = match call.conversion {
            Conversion::None => return self.access_plainly(call.action, address, lane),
            Conversion::OfDescriptor => TexelFormat::of_buffer(address.words),
            Conversion::OfInstruction => {
                let both = self.immediate(self.step.args.len().saturating_sub(2))? as u32;
                TexelFormat::new(both & 15, both >> 4 & 7)
            }
        };
        let place = self.place(address, 0, format.bytes(), lane, call.action != Action::Load)?;
        self.access_element(call.action, place, format, 15, lane)
    }

    fn access_plainly(&mut self, action: Action, address: Address, lane: usize) -> Result<(), Stop> {
        let value = if action == Action::Load { self.step.result } else { self.arg(0)? };
        let (width, is_live) = (self.types().bits(value.ty) as u32, has_lane(self.lanes.live, lane));
        if !width.is_multiple_of(8) || self.types().is_aggregate(value.ty) {
            return Err(Stop::unsupported("a buffer access of this type"));
        }
        if !matches!(action, Action::Load | Action::Store) {
            let place = self.place(address, 0, self.atomic_size(value)? as u32, lane, true)?;
            if place.is_some_and(|place| !place.key.is_multiple_of(u64::from(width / 8))) {
                return Err(Stop::undefined("makes an atomic access that is not aligned to its size"));
            }
            return self.access_atomically(action, place.filter(|_| is_live), lane);
        }
        // Each dword is in range or not by itself.
        let parts = (0..width / 8).step_by(4).map(|byte| (byte, (width / 8 - byte).min(4)));
        if action == Action::Store {
            for ((byte, size), word) in parts.zip(self.dwords(value, lane)) {
                if let Some(place) = self.place(address, byte, size, lane, true)? {
                    self.world.memory.write(place, size, word.field(32, 0, 8 * size));
                }
            }
            return Ok(());
        }
        let element = if value.element.width == 32 { value.element } else { Element::integer(32) };
        let mut pieces = SmallVec::<[(Scalar, u32); 8]>::new();
        for (byte, size) in parts {
            let place = self.place(address, byte, size, lane, false)?;
            place
                .filter(|_| byte == 0)
                .into_iter()
                .for_each(|place| self.prepare_descriptor(place, u64::from(width / 8)));
            pieces.push((place.map_or(Scalar::ZERO, |place| self.read(place, element, 8 * size)), 8 * size));
        }
        let words: Words = repack(pieces, slot_widths(self.types(), value.ty)).collect();
        words.into_iter().enumerate().for_each(|(index, word)| self.set(value, index, lane, word));
        Ok(())
    }

    pub(super) fn access_atomically(
        &mut self,
        action: Action,
        place: Option<Place>,
        lane: usize,
    ) -> Result<(), Stop> {
        match action {
            Action::Update(op) => self.update_lane(op, place, self.arg(0)?, lane),
            _ => self.compare_exchange_lane(place, self.arg(1)?, self.arg(0)?, lane),
        }
    }

    /// Loads or stores some channels of an element that has a format. Outside its buffer, it reads as zeros.
    pub(super) fn access_element(
        &mut self,
        action: Action,
        place: Option<Place>,
        format: TexelFormat,
        channels: u64,
        lane: usize,
    ) -> Result<(), Stop> {
        let parts = (0..format.bytes()).step_by(4).map(|byte| (byte, (format.bytes() - byte).min(4)));
        let parts = parts.filter_map(|(byte, size)| Some((place?.plus(byte.into()), size)));
        let mut words = [Scalar::ZERO; 4];
        if action == Action::Load {
            words
                .iter_mut()
                .zip(parts)
                .for_each(|(word, (place, size))| *word = self.read(place, Element::FLOAT, 8 * size));
            self.deliver(convert(words, |words| format.decode(words)), format, channels, lane);
            return Ok(());
        }
        let value = self.arg(0)?;
        for (index, channel) in each_lane(channels & 15).enumerate() {
            let given = if index < value.count { self.get(value, index, lane) } else { Scalar::open(32) };
            let widened = || convert([given; 4], |halves| halves.map(|half| format.widen(half)))[0];
            words[channel] = if value.element.width == 16 { widened() } else { given };
        }
        let encoded = convert(words, |words| format.encode(words));
        parts.zip(encoded).for_each(|((place, size), word)| {
            self.world.memory.write(place, size, word.field(32, 0, 8 * size))
        });
        Ok(())
    }

    /// Gives the result the channels that were asked for, in order. What is left of it is open.
    pub(super) fn deliver(&mut self, words: [Scalar; 4], format: TexelFormat, channels: u64, lane: usize) {
        let (result, types) = (self.step.result, self.types());
        let data_type = if types.is_aggregate(result.ty) {
            types.member(result.ty, 0).map_or(result.ty, |(ty, _)| ty)
        } else {
            result.ty
        };
        let mut chosen = each_lane(channels & 15)
            .take(types.vector_count(data_type).unwrap_or(1) as usize)
            .map(|channel| words[channel]);
        for (index, width) in slot_widths(types, result.ty).enumerate() {
            let value = match (chosen.next(), width) {
                (Some(word), 32) => word,
                (Some(word), 16) => {
                    convert([word; 4], |words| words.map(|word| format.narrow(word) & 0xffff))[0]
                        .field(32, 0, 16)
                }
                _ => Scalar::open(width),
            };
            self.set(result, index, lane, value);
        }
    }
}

/// Applies a conversion of the texture unit. The words of the result that an operand in doubt may change are
/// open, which is found by trying a few values in its place.
fn convert(words: [Scalar; 4], conversion: impl Fn([u32; 4]) -> [u32; 4]) -> [Scalar; 4] {
    let nominal = conversion(words.map(|word| word.bits as u32));
    if words.iter().all(|word| word.is_sure()) {
        return nominal.map(|word| u64::from(word).into());
    }
    let probes = [0, 0x3f00_3801, 0x4b7f_7bff, 0xbf00_b801]
        .map(|probe| conversion(words.map(|word| if word.is_sure() { word.bits as u32 } else { probe })));
    std::array::from_fn(|index| {
        let varies = probes.iter().any(|probe| probe[index] != nominal[index]);
        Scalar::partly_open(nominal[index].into(), if varies { low_bits(32) } else { 0 })
    })
}
