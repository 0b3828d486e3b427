//! Instructions on memory: `alloca`, loads, stores, atomics, and the copying and filling of ranges.

use codegen::ir::{Access, AddressSpace, BinaryOp, IntPredicate, RmwOp, Type, ValueAttributes};
use smallvec::SmallVec;

use super::Stop;
use super::code::Operand;
use super::constant::Words;
use super::integer::{IntOp, Operation};
use super::memory::{Place, Request, Touch};
use super::real::Real;
use super::shape::{Element, Leaf, leaves};
use super::step::Cx;
use super::value::{Doubt, Scalar, each_lane, has_lane, low_bits, repack};
use crate::inputs::promises::{self, Breach};

/// The most bytes that one lane may copy or fill at once.
const LONGEST_RANGE: u64 = 1 << 20;
const WORD: Element = Element::integer(32);

/// The pieces of up to 64 bits in which a scalar, or a vector whose elements are not whole bytes, is stored.
fn packed_widths(leaf: Leaf) -> impl Iterator<Item = u32> + Clone {
    Element::integer(leaf.element.width * leaf.count as u32).word_widths()
}

/// Calls `put` with the offset, the size and the contents of each piece of a value in memory.
#[inline(always)]
pub fn to_memory(leaf: Leaf, slot: impl Fn(usize) -> Scalar, mut put: impl FnMut(u64, u32, Scalar)) {
    let mut offset = leaf.offset;
    let mut append = |value: Scalar, width: u32| {
        let (size, padding) = (width.div_ceil(8), width.wrapping_neg() % 8);
        put(
            offset,
            size,
            if padding == 0 { value } else { value.joined(width, Scalar::open(padding), padding) },
        );
        offset += u64::from(size);
    };
    if leaf.element.width.is_multiple_of(8) && leaf.element.width <= 64 {
        return leaf.slots().for_each(|index| append(slot(index), leaf.element.width));
    }
    let pieces = leaf.slots().map(slot).zip(leaf.word_widths());
    if leaf.element.width.is_multiple_of(8) {
        pieces.for_each(|(value, width)| append(value, width));
    } else {
        repack(pieces, packed_widths(leaf))
            .zip(packed_widths(leaf))
            .for_each(|(value, width)| append(value, width));
    }
}

/// A load means something only if the bits that fill its last byte are as a store of that type leaves them.
fn without_padding(stored: Scalar, width: u32) -> Scalar {
    let whole = width.next_multiple_of(8);
    let value = stored.field(whole, 0, width);
    if width < 64 && stored.bits >> width != 0 { value.left_open(width) } else { value }
}

impl Cx<'_, '_> {
    pub fn alloca(&mut self, allocated: Type) -> Result<(), Stop> {
        let (count, size) = (self.arg(0)?, self.types().alloc_size(allocated));
        if self.step.result.element.space() != Some(AddressSpace::PRIVATE) {
            return Err(Stop::unsupported("an `alloca` outside address space 5"));
        }
        let counts = &self.slots[count.first];
        if let Some(lane) = each_lane(counts.doubtful & self.active).next() {
            return Err(Stop::not_known(counts.get(lane), "a size"));
        }
        let size =
            |lane| if has_lane(self.active, lane) { size.saturating_mul(counts.bits[lane]) } else { 0 };
        let pointer = self.world.memory.push_stack(self.lanes.wave, size)?;
        self.fill(|_, _| pointer)
    }

    /// Gives a `byval` parameter a copy of its own.
    pub fn copy_by_value(&mut self, param: Operand, ty: Type) -> Result<(), Stop> {
        if param.element.space() != Some(AddressSpace::PRIVATE) {
            return Err(Stop::unsupported("`byval` outside address space 5"));
        }
        let size = self.types().alloc_size(ty);
        let copy = self.world.memory.push_stack(self.lanes.wave, |_| size)?;
        for lane in each_lane(self.active) {
            let from = self.locate(param, lane, size, 1, false)?;
            self.set(param, 0, lane, copy);
            let to = self.locate(param, lane, size, 1, true)?;
            self.copy_bytes(to, from, size);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn locate(
        &mut self,
        pointer: Operand,
        lane: usize,
        size: u64,
        align: u64,
        writes: bool,
    ) -> Result<Place, Stop> {
        let (mut space, mut address) =
            (pointer.element.space().unwrap_or_default(), self.get(pointer, 0, lane));
        if space == AddressSpace::CONSTANT_32BIT {
            (space, address.bits) = (AddressSpace::CONSTANT, address.bits | self.constant_high_bits() << 32);
        }
        let who = self.who(lane);
        self.world.memory.locate(Request { space, size, align: align.max(1), writes }, address, who)
    }

    /// Helper lanes write only their private memory.
    #[inline(always)]
    fn locate_for_writing(
        &mut self,
        pointer: Operand,
        lane: usize,
        size: u64,
        align: u64,
    ) -> Result<Option<Place>, Stop> {
        let place = self.locate(pointer, lane, size, align, true);
        if has_lane(self.lanes.live, lane) {
            return place.map(Some);
        }
        if place.as_ref().is_ok_and(|place| place.is_in_lds()) {
            self.world.choose(self.step.data.line, "writes LDS where helper lanes may or may not");
        }
        Ok(place.ok().filter(|place| place.is_private()))
    }

    pub fn load(&mut self, access: Access) -> Result<(), Stop> {
        let (pointer, result, types) = (self.arg(0)?, self.step.result, self.types());
        let (size, leaves) = (types.store_size(result.ty), leaves(types, result.ty));
        for lane in each_lane(self.active) {
            let place = self.locate(pointer, lane, size, access.align, false)?;
            self.prepare_descriptor(place, size);
            leaves.iter().for_each(|&leaf| self.load_leaf(place.plus(leaf.offset), leaf, lane));
        }
        Ok(())
    }

    /// Memory from which a descriptor is loaded holds a valid one.
    #[inline(always)]
    pub fn prepare_descriptor(&mut self, place: Place, size: u64) {
        let Some(descriptor) = self.step.descriptor.filter(|_| place.is_made_up()) else { return };
        let words = self.world.inputs.maker.descriptor(place.key, descriptor);
        for (offset, word) in (0..size / 4 * 4).step_by(4).zip(words) {
            self.world.memory.peek(place.plus(offset), 4, |_| word.into());
        }
    }

    /// Reads up to 64 bits, and makes them up as this element if nothing has read them before.
    #[inline(always)]
    pub fn read(&mut self, place: Place, element: Element, width: u32) -> Scalar {
        let (maker, annotations) = (&self.world.inputs.maker, self.step.data.annotations.as_deref());
        let (pool, attributes) =
            (&self.world.module.pool, annotations.map(|annotations| &annotations.result));
        self.world.memory.read(place, width.div_ceil(8), |key| {
            maker.word(pool, key, element, attributes) & low_bits(width)
        })
    }

    #[inline(always)]
    fn load_leaf(&mut self, place: Place, leaf: Leaf, lane: usize) {
        let (result, element, mut offset) = (self.step.result, leaf.element, 0);
        if element.width.is_multiple_of(8) && element.width <= 64 {
            for slot in leaf.slots() {
                let value = self.read(place.plus(offset), element, element.width);
                self.set(result, slot, lane, value);
                offset += u64::from(element.width / 8);
            }
            return;
        }
        let is_packed = !element.width.is_multiple_of(8);
        let widths: SmallVec<[u32; 4]> =
            if is_packed { packed_widths(leaf).collect() } else { leaf.word_widths().collect() };
        let mut pieces = SmallVec::<[(Scalar, u32); 4]>::new();
        for width in widths {
            let stored = self.read(place.plus(offset), Element::integer(width), width);
            pieces.push((without_padding(stored, width), width));
            offset += u64::from(width.div_ceil(8));
        }
        leaf.slots()
            .zip(repack(pieces, leaf.word_widths()))
            .for_each(|(slot, value)| self.set(result, slot, lane, value));
    }

    pub fn store(&mut self, access: Access) -> Result<(), Stop> {
        let ([value, pointer], types) = (self.args()?, self.types());
        let (size, leaves) = (types.store_size(value.ty), leaves(types, value.ty));
        for lane in each_lane(self.active) {
            let Some(place) = self.locate_for_writing(pointer, lane, size, access.align)? else { continue };
            let (slots, memory) = (&self.slots[value.slots()], &mut self.world.memory);
            for &leaf in &leaves {
                to_memory(
                    leaf,
                    |slot| slots[slot].get(lane),
                    |offset, size, piece| memory.write(place.plus(offset), size, piece),
                );
            }
        }
        Ok(())
    }

    /// `atomicrmw`, or an intrinsic that starts with the same operands.
    pub fn atomic_update(&mut self, op: RmwOp, align: u64) -> Result<(), Stop> {
        let [pointer, value] = self.args()?;
        let size = self.atomic_size(value)?;
        for lane in each_lane(self.active) {
            let place = self.locate_for_writing(pointer, lane, size, align.max(size))?;
            self.update_lane(op, place, value, lane)?;
        }
        Ok(())
    }

    pub fn atomic_size(&self, value: Operand) -> Result<u64, Stop> {
        match self.types().bits(value.ty) {
            bits @ (8 | 16 | 32 | 64) if value.element.width >= 8 => Ok(bits / 8),
            bits => Err(Stop::unsupported(format!("an atomic operation on {bits} bits"))),
        }
    }

    /// Without a place, nothing is written and the result is open.
    pub fn update_lane(
        &mut self,
        op: RmwOp,
        place: Option<Place>,
        value: Operand,
        lane: usize,
    ) -> Result<(), Stop> {
        let (element, result) = (value.element, self.step.result);
        let real = element.format().map(|format| Real {
            input: format,
            output: format,
            liberties: self.code.liberties,
            ulps: None,
        });
        for index in 0..value.count {
            let operand = self.get(value, index, lane);
            self.world.used_garbage |= operand.may_be_garbage();
            let place = place.map(|place| place.plus(index as u64 * u64::from(element.width / 8)));
            let old = self.exchange(place, element, commuting_kind(op), |old| {
                combine(op, real, element.width, old, operand)
            })?;
            self.set(result, index, lane, old);
        }
        Ok(())
    }

    /// Replaces a value, and returns the old one as the lane may see it.
    fn exchange(
        &mut self,
        place: Option<Place>,
        element: Element,
        kind: Option<RmwOp>,
        new: impl Fn(Scalar) -> Result<Scalar, Stop>,
    ) -> Result<Scalar, Stop> {
        let Some(place) = place else { return Ok(Scalar::open(element.width)) };
        let (world, size) = (&mut *self.world, element.width / 8);
        let old = world
            .memory
            .peek(place, size, |key| world.inputs.maker.word(&world.module.pool, key, element, None));
        // An update may become a loop that compares what it loaded.
        world.used_garbage |= old.may_be_garbage();
        world.memory.poke(place, size, new(old)?);
        let is_open =
            world.memory.touch(place, size, kind.map_or(Touch::Write { changes: true }, Touch::Commuting));
        Ok(if is_open { old.left_open(element.width) } else { old })
    }

    fn compare_exchange_at(
        &mut self,
        place: Option<Place>,
        expected: Scalar,
        new: Scalar,
        element: Element,
    ) -> Result<[Scalar; 2], Stop> {
        let equal =
            Operation { result_width: 1, ..Operation::new(IntOp::Compare(IntPredicate::Eq), element.width) };
        let matches = |old| equal.on_scalars([old, expected, Scalar::ZERO]);
        self.world.used_garbage |= expected.may_be_garbage();
        let old =
            self.exchange(place, element, None, |old| Ok(choose(matches(old)?, new, old, element.width)))?;
        Ok([old, matches(old)?])
    }

    pub fn compare_exchange_lane(
        &mut self,
        place: Option<Place>,
        expected: Operand,
        new: Operand,
        lane: usize,
    ) -> Result<(), Stop> {
        let (result, element) = (self.step.result, new.element);
        let outcome =
            self.compare_exchange_at(place, self.get(expected, 0, lane), self.get(new, 0, lane), element)?;
        outcome
            .into_iter()
            .take(result.count)
            .enumerate()
            .for_each(|(index, value)| self.set(result, index, lane, value));
        Ok(())
    }

    pub fn compare_exchange(&mut self, align: u64) -> Result<(), Stop> {
        let [pointer, expected, new] = self.args()?;
        let size = self.atomic_size(new)?;
        for lane in each_lane(self.active) {
            let place = self.locate_for_writing(pointer, lane, size, align.max(size))?;
            self.compare_exchange_lane(place, expected, new, lane)?;
        }
        Ok(())
    }

    fn range_length(&mut self, lane: usize) -> Result<u64, Stop> {
        let length = self.get(self.arg(2)?, 0, lane);
        if !length.is_sure() {
            return Err(Stop::not_known(length, "a size"));
        }
        self.world.steps += length.bits.min(LONGEST_RANGE) / 256;
        if length.bits > LONGEST_RANGE || self.world.steps > self.world.inputs.max_steps {
            return Err(Stop::unsupported(format!(
                "a copy past the step budget, or the limit of {LONGEST_RANGE} bytes"
            )));
        }
        Ok(length.bits)
    }

    fn promised_alignment(&self, arg: usize) -> u64 {
        self.step
            .data
            .annotations
            .as_ref()
            .and_then(|annotations| annotations.args.get(arg)?.align)
            .unwrap_or(1)
    }

    /// `memcpy`, or `memmove` if the ranges `may_overlap`.
    pub fn copy_range(&mut self, may_overlap: bool) -> Result<(), Stop> {
        let [target, source] = self.args()?;
        for lane in each_lane(self.active) {
            let length = self.range_length(lane)?;
            if length == 0 {
                continue;
            }
            let from = self.locate(source, lane, length, self.promised_alignment(1), false)?;
            let Some(to) = self.locate_for_writing(target, lane, length, self.promised_alignment(0))? else {
                continue;
            };
            let distance = self.get(target, 0, lane).bits.abs_diff(self.get(source, 0, lane).bits);
            if !may_overlap && target.ty == source.ty && (1..length).contains(&distance) {
                return Err(Stop::undefined("copies between ranges that overlap"));
            }
            self.copy_bytes(to, from, length);
        }
        Ok(())
    }

    fn copy_bytes(&mut self, to: Place, from: Place, length: u64) {
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < length {
            let size = self.world.memory.natural_size(from.plus(offset), length - offset);
            pieces.push((offset, size, self.read(from.plus(offset), WORD, 8 * size)));
            offset += u64::from(size);
        }
        pieces
            .into_iter()
            .for_each(|(offset, size, value)| self.world.memory.write(to.plus(offset), size, value));
    }

    pub fn fill_range(&mut self) -> Result<(), Stop> {
        let [target, byte] = self.args()?;
        for lane in each_lane(self.active) {
            let length = self.range_length(lane)?;
            if length > 0
                && let Some(place) =
                    self.locate_for_writing(target, lane, length, self.promised_alignment(0))?
            {
                let value = self.get(byte, 0, lane).field(byte.element.width.clamp(8, 64), 0, 8);
                (0..length).for_each(|offset| self.world.memory.write(place.plus(offset), 1, value));
            }
        }
        Ok(())
    }

    /// Applies what a load's metadata or a call's attributes promise.
    pub fn enforce_annotations(&mut self) -> Result<(), Stop> {
        let step = self.step;
        let Some(annotations) = &step.data.annotations else { return Ok(()) };
        for (&arg, attributes) in step.args.iter().zip(&annotations.args) {
            let values: Words = each_lane(self.active).map(|lane| self.get(arg, 0, lane)).collect();
            let breaks = |value: &Scalar| {
                promises::breach(&self.world.module.pool, attributes, arg.element, *value).is_some()
            };
            if values.iter().any(breaks) {
                self.world
                    .choose(step.data.line, "passes an argument that breaks a promise of its attributes");
            }
        }
        self.enforce(step.result, &annotations.result)
    }

    pub fn enforce(&mut self, value: Operand, attributes: &ValueAttributes) -> Result<(), Stop> {
        if !promises::are_any(attributes) {
            return Ok(());
        }
        for index in 0..value.count {
            for lane in each_lane(self.active) {
                match promises::breach(
                    &self.world.module.pool,
                    attributes,
                    value.element,
                    self.get(value, index, lane),
                ) {
                    Some(Breach::Poison) => self.set(value, index, lane, Scalar::POISON),
                    Some(Breach::Undefined) => return Err(Stop::undefined("breaks a promise of `noundef`")),
                    None => {}
                }
            }
        }
        Ok(())
    }
}

/// The kind of update among which this one can be reordered without changing what is left in memory.
fn commuting_kind(op: RmwOp) -> Option<RmwOp> {
    use RmwOp::*;
    match op {
        Add | Sub => Some(Add),
        And | Or | Xor | Max | Min | UMax | UMin | USubSat => Some(op),
        _ => None,
    }
}

fn choose(condition: Scalar, if_true: Scalar, if_false: Scalar, width: u32) -> Scalar {
    let (chosen, other) = if condition.bits == 0 { (if_false, if_true) } else { (if_true, if_false) };
    match condition.doubt {
        Doubt::None => chosen,
        Doubt::Poison => Scalar::POISON,
        _ => chosen.or(other, width),
    }
}

/// What an atomic update leaves in memory.
fn combine(op: RmwOp, real: Option<Real>, width: u32, old: Scalar, value: Scalar) -> Result<Scalar, Stop> {
    use {BinaryOp as B, IntPredicate::*};
    let apply = |op, a, b| Operation::new(op, width).on_scalars([a, b, Scalar::ZERO]);
    let (binary, compare) =
        (|op, a, b| apply(IntOp::Binary(op), a, b), |predicate, a, b| apply(IntOp::Compare(predicate), a, b));
    let (one, all) = (Scalar::from(1u64), Scalar::from(low_bits(width)));
    // Float atomics in hardware may flush denormals whatever the mode.
    let real =
        || real.map(Real::flushing).ok_or_else(|| Stop::unsupported("a floating-point atomic on this type"));
    match op {
        RmwOp::Xchg => Ok(value),
        RmwOp::Add => binary(B::Add, old, value),
        RmwOp::Sub => binary(B::Sub, old, value),
        RmwOp::And => binary(B::And, old, value),
        RmwOp::Or => binary(B::Or, old, value),
        RmwOp::Xor => binary(B::Xor, old, value),
        RmwOp::Nand => binary(B::Xor, binary(B::And, old, value)?, all),
        RmwOp::Max => apply(IntOp::Pick(Sgt), old, value),
        RmwOp::Min => apply(IntOp::Pick(Slt), old, value),
        RmwOp::UMax => apply(IntOp::Pick(Ugt), old, value),
        RmwOp::UMin => apply(IntOp::Pick(Ult), old, value),
        RmwOp::UIncWrap => {
            Ok(choose(compare(Uge, old, value)?, Scalar::ZERO, binary(B::Add, old, one)?, width))
        }
        // Zero less one is the largest number, so one comparison covers both cases that wrap.
        RmwOp::UDecWrap => apply(IntOp::Pick(Ult), binary(B::Sub, old, one)?, value),
        RmwOp::USubCond => Ok(choose(compare(Uge, old, value)?, binary(B::Sub, old, value)?, old, width)),
        RmwOp::USubSat => apply(IntOp::Saturating { op: B::Sub, signed: false }, old, value),
        RmwOp::FAdd => Ok(real()?.binary(B::FAdd, [old, value])),
        RmwOp::FSub => Ok(real()?.binary(B::FSub, [old, value])),
        RmwOp::FMax | RmwOp::FMin => Ok(real()?.extreme([old, value], op == RmwOp::FMax, false)),
        RmwOp::FMaximum | RmwOp::FMinimum => Ok(real()?.extreme([old, value], op == RmwOp::FMaximum, true)),
    }
}
