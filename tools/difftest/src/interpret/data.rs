//! Instructions that move values about: `select`, `freeze`, and those on vectors and aggregates.

use codegen::ir::{Flags, Op};

use super::Stop;
use super::code::Operand;
use super::shape::{member_slot, slot_count, slot_widths};
use super::step::Cx;
use super::value::{Scalar, each_lane};

impl Cx<'_, '_> {
    pub fn move_data(&mut self) -> Result<(), Stop> {
        let (step, types) = (self.step, self.types());
        let (result, args) = (step.result, &step.args);
        let size = |operand: Operand| slot_count(types, operand.ty) as usize;
        match &step.data.op {
            Op::Select => self.select()?,
            Op::Freeze => self.freeze(),
            Op::ExtractElement => self.extract_element(),
            Op::InsertElement => self.insert_element(),
            Op::ShuffleVector(mask) => self.shuffle(mask),
            Op::ExtractValue(path) => {
                self.copy(
                    result,
                    args[0].part(member_slot(types, args[0].ty, path), result.count, result.element),
                );
            }
            Op::InsertValue(path) => {
                self.copy(result, args[0]);
                if size(args[1]) > 0 {
                    let first = member_slot(types, result.ty, path);
                    self.copy(result.part(first, args[1].count, args[1].element), args[1]);
                }
            }
            Op::Build => {
                let mut first = 0;
                for &member in args.iter().filter(|&&member| size(member) > 0) {
                    self.copy(result.part(first, member.count, member.element), member);
                    first += member.count;
                }
            }
            Op::Other(keyword) => return Err(Stop::unsupported(format!("`{keyword}`"))),
            _ => return Err(Stop::unsupported("a marker of structured control flow")),
        }
        Ok(())
    }

    fn select(&mut self) -> Result<(), Stop> {
        let (result, [condition, if_true, if_false]) = (self.step.result, self.args()?);
        let words = result.element.words();
        for (index, width) in slot_widths(self.types(), result.ty).enumerate() {
            let chooser = condition.slot(index / words);
            let (truths, doubtful) = (self.slots[chooser].truths(), self.note_garbage(&[chooser]));
            let part = |operand: Operand| operand.part(index, 1, operand.element);
            self.copy_lanes(part(result), part(if_true), self.active & truths);
            self.copy_lanes(part(result), part(if_false), self.active & !truths);
            for lane in each_lane(doubtful) {
                let (choice, nominal) = (self.slots[chooser].get(lane), self.get(result, index, lane));
                let other = self.get(if choice.bits == 0 { if_true } else { if_false }, index, lane);
                let value = if choice.is_poison() { Scalar::POISON } else { nominal.or(other, width) };
                self.set(result, index, lane, value);
            }
        }
        // Compilers drop a choice between a NaN that is written out and one that is computed.
        if let Some(format) = result.element.format()
            && self.step.data.args[1..].iter().any(|arg| arg.as_constant().is_some())
        {
            let any_nan = |value: Scalar| {
                if value.is_sure() && format.is_nan(value.bits) { format.any_nan() } else { value }
            };
            self.try_map_to(result, [result], |[value], _| Ok(any_nan(value)))?;
        }
        let flags = self.step.data.flags | self.code.liberties.flags;
        if result.element.format().is_some() && flags.intersects(Flags::NNAN | Flags::NINF | Flags::NSZ) {
            let real = self.real()?;
            self.try_map_to(result, [result], |[value], _| Ok(real.moved(value)))?;
        }
        Ok(())
    }

    fn freeze(&mut self) {
        let result = self.step.result;
        self.copy(result, self.step.args[0]);
        for (index, width) in slot_widths(self.types(), result.ty).enumerate() {
            for lane in each_lane(self.note_garbage(&[result.slot(index)])) {
                let value = self.get(result, index, lane);
                if value.is_undefined() {
                    self.set(result, index, lane, Scalar::partly_open(value.bits, value.unknown(width)));
                }
            }
        }
    }

    /// The first slot of the element that a lane's index chooses, unless that is poison.
    fn chosen_slot(&mut self, vector: Operand, index: Operand, lane: usize) -> Option<usize> {
        let (words, parts) = (vector.element.words(), self.words(index, 0, lane));
        let is_in_range =
            parts[0].bits < (vector.count / words) as u64 && parts[1..].iter().all(|part| part.bits == 0);
        if is_in_range && parts.iter().all(|part| part.is_sure()) {
            return Some(parts[0].bits as usize * words);
        }
        self.world.used_garbage = true;
        // Correct code may take an index that is out of range as it is, and reach other registers with it.
        self.world.choose(self.step.data.line, "uses an index that may be outside its vector");
        None
    }

    /// The element that a constant index chooses.
    fn fixed_element(&mut self, vector: Operand, index: Operand) -> Option<Operand> {
        self.step.data.args.last()?.as_constant()?;
        let first = self.chosen_slot(vector, index, self.active.trailing_zeros() as usize)?;
        Some(vector.part(first, vector.element.words(), vector.element))
    }

    fn extract_element(&mut self) {
        let (result, vector, index) = (self.step.result, self.step.args[0], self.step.args[1]);
        if let Some(element) = self.fixed_element(vector, index) {
            return self.copy(result, element);
        }
        for lane in each_lane(self.active) {
            let chosen = self.chosen_slot(vector, index, lane);
            for word in 0..result.count {
                let value = chosen.map_or(Scalar::POISON, |first| self.get(vector, first + word, lane));
                self.set(result, word, lane, value);
            }
        }
    }

    fn insert_element(&mut self) {
        let (result, element, index) = (self.step.result, self.step.args[1], self.step.args[2]);
        self.copy(result, self.step.args[0]);
        if let Some(place) = self.fixed_element(result, index) {
            return self.copy(place, element);
        }
        for lane in each_lane(self.active) {
            match self.chosen_slot(result, index, lane) {
                Some(first) => (0..element.count)
                    .for_each(|word| self.set(result, first + word, lane, self.get(element, word, lane))),
                None => (0..result.count).for_each(|slot| self.set(result, slot, lane, Scalar::POISON)),
            }
        }
    }

    fn shuffle(&mut self, mask: &[Option<u32>]) {
        let (result, first, second) = (self.step.result, self.step.args[0], self.step.args[1]);
        let words = result.element.words();
        for (position, choice) in mask.iter().enumerate() {
            let to = result.part(position * words, words, result.element);
            match choice.map(|choice| choice as usize * words) {
                Some(slot) if slot < first.count => self.copy(to, first.part(slot, words, to.element)),
                Some(slot) => self.copy(to, second.part(slot - first.count, words, to.element)),
                None => (0..words).for_each(|word| {
                    each_lane(self.active).for_each(|lane| self.set(to, word, lane, Scalar::POISON))
                }),
            }
        }
    }
}
