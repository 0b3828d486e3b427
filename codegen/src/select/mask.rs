//! `i1` values, which are lane masks, and the choices that they make.
//!
//! A mask is right for the lanes that were active where it was made. A *whole* one comes from scalar compares
//! alone and is all ones or all zeros.

use isa_spec::Format;
use smallvec::smallvec;

use super::builder::{Comparison, Origin, Source, all_scalar, halves};
use super::{Selected, Selector, Words};
use crate::ir::{BinaryOp, InstData, IntPredicate, Type};
use crate::mir::{Condition, Effect, Inst, Lanes, Place, Reg, Value};

impl Selector<'_> {
    /// The mask of a compare, given its mnemonic and that of its inverse.
    pub(super) fn comparison(&mut self, [mnemonic, inverse]: [&str; 2], sources: [Source; 2]) -> Value {
        let (Some(spec), Some(inverse)) = (self.spec(mnemonic), self.spec(inverse)) else {
            return Value::Undef;
        };
        self.mask_of(Comparison { spec, inverse, sources })
    }

    fn mask_of(&mut self, comparison: Comparison) -> Value {
        if comparison.spec.format == Format::Vopc {
            let mask = self.compute(comparison.spec, &comparison.sources);
            return self.facts.set_origin(mask, Origin::VectorCompare(self.block.id, comparison));
        }
        let compare = self.build(comparison.spec, &comparison.sources);
        self.push(compare.with_effect(Effect::Anchored));
        let mask = self.mask_from_scc();
        self.facts.set_origin(mask, Origin::ScalarCompare(comparison))
    }

    fn mask_from_scc(&mut self) -> Value {
        let mask = self.anchored("s_cselect_b64", &[Value::ALL_LANES, Value::ZERO]);
        self.facts.set_whole(mask)
    }

    /// A uniform mask as a whole one.
    pub(super) fn whole_mask(&mut self, mask: Value) -> Value {
        if self.facts.is_whole(mask) {
            return mask;
        }
        let test = |inst: Inst| inst.with_effect(Effect::Anchored).with_lanes(Lanes::QuadsIfFollowed);
        self.emit("s_and_b64", &[mask, Value::EXEC], test);
        self.mask_from_scc()
    }

    /// Sets SCC from a whole mask. Comparing again is no dearer than testing the mask, which then often dies.
    fn set_scc(&mut self, mask: Value, place: Place) {
        let placed = |inst: Inst| inst.with_effect(Effect::Anchored).with_place(place);
        if let Some(Origin::ScalarCompare(comparison)) = self.facts.origin(mask) {
            let compare = self.build(comparison.spec, &comparison.sources);
            return self.push(placed(compare));
        }
        self.emit("s_cmp_lg_u32", &[mask.part(0), Value::ZERO], placed);
    }

    /// Prepares a branch that is taken if a uniform mask is as wanted and any lane is active.
    pub(super) fn branch_if_active(&mut self, mask: Value, wanted: bool) -> Condition {
        let test = Inst::named(
            if wanted { "s_and_b64" } else { "s_andn2_b64" },
            self.target,
            &[Reg::VCC.into(), Value::EXEC, mask],
        );
        self.push(test.with_place(Place::Tail));
        Condition::Vccnz
    }

    /// Prepares a branch on a uniform mask, and returns what holds if that is set.
    pub(super) fn branch_condition(&mut self, mask: Value) -> Condition {
        let mut test = match self.facts.origin(mask) {
            Some(Origin::Not(opposite)) => return self.branch_condition(opposite).inverse(),
            _ if self.facts.is_whole(mask) => {
                self.set_scc(mask, Place::Tail);
                return Condition::Scc1;
            }
            Some(Origin::VectorCompare(block, comparison)) if block == self.block.id => {
                self.build(comparison.spec, &comparison.sources)
            }
            _ => Inst::named("s_and_b64", self.target, &[Value::Off, Value::EXEC, mask]),
        };
        test.operands[0].value = Reg::VCC.into();
        self.push(test.with_place(Place::Tail));
        Condition::Vccnz
    }

    pub(super) fn not(&mut self, mask: Value) -> Value {
        let inverted = |old: Comparison| Comparison { spec: old.inverse, inverse: old.spec, ..old };
        match (mask, self.facts.origin(mask)) {
            (Value::Const(bits), _) => Value::Const(!bits),
            (Value::Undef, _) => mask,
            (_, Some(Origin::Not(opposite))) => opposite,
            (_, Some(Origin::ScalarCompare(comparison))) => self.mask_of(inverted(comparison)),
            (_, Some(Origin::VectorCompare(block, comparison))) if block == self.block.id => {
                self.mask_of(inverted(comparison))
            }
            _ => {
                let result = self.mask_op("s_not_b64", &[mask]);
                self.facts.set_origin(result, Origin::Not(mask))
            }
        }
    }

    fn mask_op(&mut self, mnemonic: &str, sources: &[Value]) -> Value {
        let result = self.op(mnemonic, sources);
        if sources.iter().all(|&source| self.facts.is_whole(source)) {
            self.facts.set_whole(result)
        } else {
            result
        }
    }

    pub(super) fn mask_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let ([plain, with_complement], neutral) = match op {
            And | Mul => (["s_and_b64", "s_andn2_b64"], Value::ALL_LANES),
            Or => (["s_or_b64", "s_orn2_b64"], Value::ZERO),
            Xor | Add | Sub => (["s_xor_b64", "s_xnor_b64"], Value::ZERO),
            // The only defined divisor is 1, and the only defined shift is 0.
            URem | SRem => return Value::ZERO,
            _ => return a,
        };
        for (mask, other) in [(a, b), (b, a)] {
            match (other, self.facts.origin(other)) {
                _ if other == neutral => return mask,
                (Value::Undef, _) => return mask,
                (Value::Const(_), _) => {
                    return if matches!(op, And | Mul | Or) { other } else { self.not(mask) };
                }
                (_, Some(Origin::Not(opposite))) if mask.reg().is_some() => {
                    return self.mask_op(with_complement, &[mask, opposite]);
                }
                _ => {}
            }
        }
        self.mask_op(plain, &[a, b])
    }

    pub(super) fn low_bit(&mut self, word: Value) -> Value {
        match self.zero_extend_word(word, 1) {
            Value::Const(bit) => Value::Const(bit.wrapping_neg()),
            bit => self.compare(IntPredicate::Ne, &[bit], &[Value::ZERO]),
        }
    }

    pub(super) fn select(&mut self, inst: &InstData) -> Selected {
        if self.type_of(inst.args[0]) != Type::I1 || self.scalar_bits(inst.ty).is_err() {
            return self.refuse_type(inst.ty);
        }
        let (mask, if_set, if_clear) =
            (self.words(inst.args[0])?[0], self.words(inst.args[1])?, self.words(inst.args[2])?);
        Ok(match inst.ty {
            Type::I1 => smallvec![self.choose_mask(mask, if_set[0], if_clear[0])],
            _ => self.choose(mask, &if_set, &if_clear),
        })
    }

    pub(super) fn choose_mask(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        let opposite = self.not(mask);
        match (if_set, if_clear) {
            (Value::ALL_LANES, _) => self.mask_binary(BinaryOp::Or, mask, if_clear),
            (_, Value::ALL_LANES) => self.mask_binary(BinaryOp::Or, opposite, if_set),
            _ => {
                let first = self.mask_binary(BinaryOp::And, mask, if_set);
                let second = self.mask_binary(BinaryOp::And, opposite, if_clear);
                self.mask_binary(BinaryOp::Or, first, second)
            }
        }
    }

    pub(super) fn choose_word(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        self.choose(mask, &[if_set], &[if_clear])[0]
    }

    pub(super) fn choose(&mut self, mask: Value, if_set: &[Value], if_clear: &[Value]) -> Words {
        match (mask, self.facts.origin(mask)) {
            (Value::ZERO | Value::Undef, _) => return Words::from_slice(if_clear),
            (Value::Const(_), _) => return Words::from_slice(if_set),
            (_, Some(Origin::Not(opposite))) => return self.choose(opposite, if_clear, if_set),
            _ => {}
        }
        let is_scalar = self.facts.is_whole(mask) && all_scalar(if_set) && all_scalar(if_clear);
        if is_scalar {
            self.set_scc(mask, Place::Body);
        }
        let chosen = if_set.iter().zip(if_clear).map(|(&set, &clear)| {
            let word = match (set, clear) {
                (word, Value::Undef) | (Value::Undef, word) => return word,
                _ if set == clear => return set,
                _ if is_scalar => self.anchored("s_cselect_b32", &[set, clear]),
                _ => self.op("v_cndmask_b32", &[clear, set, mask]),
            };
            self.facts.set_width(word, self.facts.width(set).max(self.facts.width(clear)))
        });
        chosen.collect()
    }

    /// The bits of the active lanes for which a mask is set.
    pub(super) fn ballot(&mut self, mask: Value) -> Words {
        halves(self.emit("s_and_b64", &[mask, Value::EXEC], across_lanes))
    }
}

/// Marks an instruction whose result depends on which lanes are active.
pub fn across_lanes(inst: Inst) -> Inst {
    inst.with_effect(Effect::Anchored).with_lanes(Lanes::PreferExact)
}
