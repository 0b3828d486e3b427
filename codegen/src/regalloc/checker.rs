//! Checks an allocation, knowing nothing of how it was made.
//!
//! It walks the code from before and after allocation together, backwards. Each operand makes a claim: that a
//! place holds what a word held in the original. Going back, a copy in the original changes the word of a claim,
//! and a copy in the allocated code changes its place. Any other write settles the claim if it writes both the
//! word and the place, and refutes it if it writes only one. The claims that reach the entry must be about
//! arguments, in the registers where they arrive.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::CompileError;
use crate::mir::{Access, Block, BlockData, Function, Inst, Op, Reg, Value};

/// A word of the original, and a place: a physical word, or a spill slot numbered above those.
type Claim = (u32, u32);

pub fn check(original: &PrimaryMap<Block, BlockData>, function: &Function) -> Result<(), CompileError> {
    let predecessors = function.predecessors();
    let slots = function.frame.spill_slots.into_iter().max().unwrap_or(0);
    let mut claims = Claims {
        places_of: vec![SmallVec::new(); function.registers.word_count()],
        words_in: vec![SmallVec::new(); (Reg::FIRST_VIRTUAL + 2 * slots) as usize],
        touched: Vec::new(),
    };
    let mut at_start: SecondaryMap<Block, Vec<Claim>> = SecondaryMap::new();
    let mut pending: std::collections::BTreeSet<Block> = function.layout.iter().copied().collect();
    let mut previous = Function::ENTRY;
    // In sweeps from the end, since settling each loop before going on would take cubic time if they nest.
    while let Some(&block) = pending.range(..previous).next_back().or(pending.last()) {
        pending.remove(&block);
        previous = block;
        let data = &function.blocks[block];
        data.exit.successors().flat_map(|next| &at_start[next]).for_each(|&claim| claims.add(claim));
        claims.step_back_through(&original[block].insts, &data.insts)?;
        let found = claims.take_all();
        if found.len() != at_start[block].len() {
            at_start[block] = found;
            pending.extend(predecessors[block].iter().copied());
        }
    }
    match at_start[Function::ENTRY].iter().find(|(word, place)| word != place || *word >= Reg::FIRST_VIRTUAL)
    {
        Some(&(word, _)) if word >= Reg::FIRST_VIRTUAL => {
            let message =
                format!("{} can be read before it is written", function.registers.whole(word as usize));
            Err(CompileError::verifier(0, message))
        }
        Some(_) => Err(CompileError::verifier(0, "an argument is read from the wrong register")),
        None => Ok(()),
    }
}

/// The words or the places of an operand.
fn numbers(value: Value) -> impl Iterator<Item = u32> + Clone {
    let (first, count, step) = match value {
        Value::Reg(reg) if !reg.is_special() => (reg.first, reg.count, 1),
        Value::Slot(slot) => (Reg::FIRST_VIRTUAL + 2 * slot.first + slot.bank as u32, slot.count, 2),
        _ => (0, 0, 0),
    };
    (0..u32::from(count)).map(move |offset| first + step * offset)
}

/// A set of claims, indexed both ways.
struct Claims {
    places_of: Vec<SmallVec<[u32; 2]>>,
    words_in: Vec<SmallVec<[u32; 2]>>,
    /// Every word that may have a claim.
    touched: Vec<u32>,
}

impl Claims {
    fn add(&mut self, (word, place): Claim) {
        if !self.places_of[word as usize].contains(&place) {
            self.places_of[word as usize].push(place);
            self.words_in[place as usize].push(word);
            self.touched.push(word);
        }
    }

    fn take_word(&mut self, word: u32, mut found: impl FnMut(Claim)) {
        for place in std::mem::take(&mut self.places_of[word as usize]) {
            self.words_in[place as usize].retain(|other| *other != word);
            found((word, place));
        }
    }

    fn take_place(&mut self, place: u32, mut found: impl FnMut(Claim)) {
        for word in std::mem::take(&mut self.words_in[place as usize]) {
            self.places_of[word as usize].retain(|other| *other != place);
            found((word, place));
        }
    }

    fn take_all(&mut self) -> Vec<Claim> {
        let mut all = Vec::new();
        while let Some(word) = self.touched.pop() {
            self.take_word(word, |claim| all.push(claim));
        }
        all
    }

    fn step_back_through(&mut self, original: &[Inst], allocated: &[Inst]) -> Result<(), CompileError> {
        let mut original = original.iter().rev();
        for inst in allocated.iter().rev() {
            if matches!(inst.op, Op::Transfer) {
                self.step_back_over_copy(None, inst);
                continue;
            }
            let refuted = |before: &Inst| {
                CompileError::verifier(
                    inst.line,
                    format!("`{inst}`, which was `{before}`, leaves a later read the wrong value"),
                )
            };
            let before = original.next().ok_or_else(|| refuted(inst))?;
            match before.as_copy() {
                Some((to, from)) if numbers(from).count() == numbers(to.into()).count() => {
                    self.step_back_over_copy(Some(before), inst);
                }
                _ if self.step_back_over(before, inst) => {}
                _ => return Err(refuted(before)),
            }
        }
        Ok(())
    }

    fn step_back_over_copy(&mut self, original: Option<&Inst>, allocated: &Inst) {
        let moves = |copy: &Inst| numbers(copy.value(0)).zip(numbers(copy.value(1)));
        let source = |copy: Option<&Inst>, to| {
            copy.and_then(|copy| moves(copy).find(|step| step.0 == to)).map_or(to, |step| step.1)
        };
        let mut affected: SmallVec<[Claim; 4]> = SmallVec::new();
        original
            .into_iter()
            .flat_map(moves)
            .for_each(|(word, _)| self.take_word(word, |claim| affected.push(claim)));
        moves(allocated).for_each(|(place, _)| self.take_place(place, |claim| affected.push(claim)));
        affected
            .into_iter()
            .for_each(|(word, place)| self.add((source(original, word), source(Some(allocated), place))));
    }

    /// Returns whether no claim is refuted.
    fn step_back_over(&mut self, original: &Inst, allocated: &Inst) -> bool {
        let is_undefined = matches!(original.as_copy(), Some((_, Value::Undef)));
        let operands = || original.operands.iter().zip(&allocated.operands);
        let mut holds = true;
        for (before, after) in operands().filter(|(before, _)| before.access == Access::Write) {
            for written in numbers(before.value).zip(numbers(after.value)) {
                self.take_word(written.0, |claim| holds &= claim == written || is_undefined);
                if !is_undefined {
                    self.take_place(written.1, |_| holds = false);
                }
            }
        }
        for (before, after) in operands().filter(|(before, _)| before.access != Access::Write) {
            numbers(before.value).zip(numbers(after.value)).for_each(|claim| self.add(claim));
            holds &= before.access != Access::Tied || after.value == allocated.value(0);
        }
        holds
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::Bank;

    fn claims() -> Claims {
        Claims {
            places_of: vec![SmallVec::new(); 520],
            words_in: vec![SmallVec::new(); 520],
            touched: Vec::new(),
        }
    }

    /// `a = 1; b = 2; c = a; return c, b`
    fn program([a, b, c]: [Reg; 3]) -> Vec<Inst> {
        let read = Inst::pseudo(Op::Return, None, &[c.into(), b.into()]);
        vec![Inst::copy(a, Value::word(1)), Inst::copy(b, Value::word(2)), Inst::copy(c, a.into()), read]
    }

    #[test]
    fn accepts_exactly_the_allocations_that_keep_live_values_apart() {
        let original =
            program([0, 1, 2].map(|n| Reg { first: Reg::FIRST_VIRTUAL + n, count: 1, bank: Bank::Vector }));
        for choice in 0..27 {
            let [a, b, c] = [choice % 3, choice / 3 % 3, choice / 9];
            let mut claims = claims();
            let result = claims.step_back_through(&original, &program([a, b, c].map(|n| Reg::vgpr(n, 1))));
            assert_eq!(result.is_ok() && claims.take_all().is_empty(), a != b && c != b, "v{a}, v{b}, v{c}");
        }
    }
}
