//! Emits machine instructions, and remembers what is known of their results.

use isa_spec::{Class, OperandSpec, Role, Spec, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Selector, Words};
use crate::mir::{Bank, Block, Effect, Inst, Lanes, Reg, Value, alignment};

/// A value with the modifiers that a float instruction can apply to it for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
}

impl From<Value> for Source {
    fn from(value: Value) -> Source {
        Source { value, neg: false, abs: false }
    }
}

impl Source {
    pub fn negated(self) -> Source {
        Source { neg: !self.neg, ..self }
    }

    pub fn magnitude(self) -> Source {
        Source { neg: false, abs: true, ..self }
    }
}

/// A compare, and the one that gives the opposite answer.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub spec: &'static Spec,
    pub inverse: &'static Spec,
    pub sources: [Source; 2],
}

/// How a value was computed, for the users that can do without it.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// A word full of copies of this one's sign.
    SignOf(Value),
    /// A word that is this one, shifted right by a constant.
    Shifted(Value, u32),
    /// A word that is `base + amount`.
    Offset {
        base: Value,
        amount: i32,
    },
    /// The low word of `base + amount`.
    WideOffset {
        high: Value,
        base: [Value; 2],
        amount: i64,
    },
    /// The low word of a scalar base plus an unsigned word in each lane.
    Indexed {
        high: Value,
        base: [Value; 2],
        index: Value,
    },
    /// The low word of the full product of two words.
    Product {
        high: Value,
        factors: [Value; 2],
        is_signed: bool,
    },
    /// A mask of all lanes or none.
    ScalarCompare(Comparison),
    VectorCompare(Block, Comparison),
    Not(Value),
}

#[derive(Default)]
pub struct Facts {
    /// How many of a word's top bits are known to be clear.
    leading_zeros: FxHashMap<Reg, u32>,
    origins: FxHashMap<Reg, Origin>,
    /// The masks that have either every bit set or none, whichever lanes are active.
    whole_masks: rustc_hash::FxHashSet<Reg>,
}

impl Facts {
    /// How many low bits of a word may be set.
    pub fn width(&self, word: Value) -> u32 {
        32 - match word {
            Value::Const(bits) => (bits as u32).leading_zeros(),
            Value::Reg(reg) => self.leading_zeros.get(&reg).copied().unwrap_or(0),
            _ => 0,
        }
    }

    pub fn set_width(&mut self, word: Value, width: u32) -> Value {
        if let (Value::Reg(reg), true) = (word, width < self.width(word)) {
            self.leading_zeros.insert(reg, 32 - width);
        }
        word
    }

    pub fn origin(&self, value: Value) -> Option<Origin> {
        self.origins.get(&value.reg()?).copied()
    }

    pub fn set_origin(&mut self, value: Value, origin: Origin) -> Value {
        self.origins.extend(value.reg().map(|reg| (reg, origin)));
        value
    }

    pub fn is_whole(&self, mask: Value) -> bool {
        mask.reg().is_none_or(|reg| self.whole_masks.contains(&reg))
    }

    pub fn set_whole(&mut self, mask: Value) -> Value {
        self.whole_masks.extend(mask.reg());
        mask
    }
}

/// The block that is being filled.
pub struct BlockState {
    pub id: Block,
    pub insts: Vec<Inst>,
    /// Whether global memory may have changed since the function began.
    pub is_memory_clobbered: bool,
    m0: Option<Value>,
    /// The results that it already has, by row and sources.
    computed: FxHashMap<(usize, SmallVec<[Source; 3]>), Value>,
    tuples: FxHashMap<(Bank, Words), Reg>,
}

impl BlockState {
    pub fn new(id: Block) -> Self {
        let (computed, tuples) = Default::default();
        BlockState { id, insts: Vec::new(), is_memory_clobbered: true, m0: None, computed, tuples }
    }
}

pub fn all_scalar(words: &[Value]) -> bool {
    !words.iter().any(|word| word.is_vector())
}

/// The two words of a 64-bit value.
pub fn halves(pair: Value) -> Words {
    smallvec![pair.part(0), pair.part(1)]
}

pub fn split(reg: Reg) -> Words {
    (0..reg.count.into()).map(|offset| reg.word(offset).into()).collect()
}

impl Selector<'_> {
    pub(super) fn push(&mut self, inst: Inst) {
        self.block.insts.push(Inst { line: self.line, ..inst });
    }

    pub(super) fn register(&mut self, bank: Bank, count: usize) -> Reg {
        self.out.registers.add(bank, count as u8)
    }

    /// If the chip lacks the instruction, that is reported once the current expansion has run its course.
    pub(super) fn spec(&mut self, mnemonic: &str) -> Option<&'static Spec> {
        let spec = Spec::find(mnemonic, self.target);
        if spec.is_none() && self.missing.is_none() {
            self.missing = Some(mnemonic.into());
        }
        spec
    }

    /// An instruction with a new register for its result. A carry goes to VCC.
    pub(super) fn build(&mut self, spec: &'static Spec, sources: &[Source]) -> Inst {
        let mut inst = Inst::real(spec, &[Value::Off; 5]);
        let mut sources = sources.iter();
        for (slot, operand) in spec.operands().iter().zip(&mut inst.operands) {
            let source = match slot.role {
                Role::Dst => Value::Reg(self.result_register(slot)).into(),
                Role::CarryOut => Value::Reg(Reg::VCC).into(),
                _ => sources.next().copied().unwrap_or(Value::Undef.into()),
            };
            (operand.value, operand.neg, operand.abs) = (source.value, source.neg, source.abs);
        }
        inst
    }

    fn result_register(&mut self, slot: &OperandSpec) -> Reg {
        let is_scalar = slot.class == Class::Sgpr || slot.ty == Type::LaneMask;
        self.register(if is_scalar { Bank::Scalar } else { Bank::Vector }, slot.count.into())
    }

    /// The result of an instruction that depends on nothing but its sources.
    pub(super) fn op(&mut self, mnemonic: &str, sources: &[Value]) -> Value {
        self.op_with(mnemonic, &sources.iter().map(|&value| value.into()).collect::<SmallVec<[Source; 3]>>())
    }

    pub(super) fn op_with(&mut self, mnemonic: &str, sources: &[Source]) -> Value {
        self.spec(mnemonic).map_or(Value::Undef, |spec| self.compute(spec, sources))
    }

    pub(super) fn compute(&mut self, spec: &'static Spec, sources: &[Source]) -> Value {
        let key = (spec.index(), SmallVec::from_slice(sources));
        if let Some(&known) = self.block.computed.get(&key) {
            return known;
        }
        let inst = self.build(spec, sources);
        let result = inst.value(0);
        self.push(inst);
        self.block.computed.insert(key, result);
        result
    }

    /// Emits an instruction once `adjust` has had its say, and returns its first operand.
    pub(super) fn emit(
        &mut self,
        mnemonic: &str,
        sources: &[Value],
        adjust: impl FnOnce(Inst) -> Inst,
    ) -> Value {
        let Some(spec) = self.spec(mnemonic) else { return Value::Undef };
        let inst = adjust(
            self.build(spec, &sources.iter().map(|&value| value.into()).collect::<SmallVec<[Source; 5]>>()),
        );
        let result = inst.operands.first().map_or(Value::Undef, |operand| operand.value);
        self.push(inst);
        result
    }

    /// For an instruction that reads or writes SCC or VCC for its neighbour, or that reads EXEC or M0.
    pub(super) fn anchored(&mut self, mnemonic: &str, sources: &[Value]) -> Value {
        self.emit(mnemonic, sources, |inst| inst.with_effect(Effect::Anchored))
    }

    /// An instruction that is there for what it does, and has no result.
    pub(super) fn for_effect(&mut self, mnemonic: &str, fields: &[Value]) -> Words {
        self.emit(mnemonic, fields, |inst| inst.with_effect(Effect::Visible));
        Words::new()
    }

    /// The words in consecutive registers of a bank.
    pub(super) fn tuple(&mut self, bank: Bank, words: &[Value]) -> Value {
        if let Some(reg) = self.existing_tuple(bank, words) {
            return reg.into();
        }
        let key = (bank, Words::from_slice(words));
        if let Some(&known) = self.block.tuples.get(&key) {
            return known.into();
        }
        let reg = self.register(bank, words.len());
        (0..).zip(words).for_each(|(offset, &word)| self.push(Inst::copy(reg.word(offset), word)));
        self.block.tuples.insert(key, reg);
        reg.into()
    }

    fn existing_tuple(&self, bank: Bank, words: &[Value]) -> Option<Reg> {
        let first = words[0].reg().filter(|reg| reg.bank == bank && reg.is_virtual())?;
        let (tuple, whole) = (first.part(0, words.len() as u8), self.out.registers.whole(first.index()));
        let is_aligned =
            (tuple.first - whole.first).is_multiple_of(alignment(bank, tuple.count, self.target));
        let is_run = (0..).zip(words).all(|(offset, &word)| word == first.word(offset).into());
        (is_run && is_aligned && tuple.indices().end <= whole.indices().end).then_some(tuple)
    }

    /// One or two words as one operand, wherever they are.
    pub(super) fn joined(&mut self, words: &[Value]) -> Value {
        match *words {
            [word] => word,
            [Value::Undef, Value::Undef] => Value::Undef,
            [Value::Const(low), Value::Const(high)] => Value::Const(high << 32 | low),
            _ => self.tuple(if all_scalar(words) { Bank::Scalar } else { Bank::Vector }, words),
        }
    }

    /// A word that is the same in every active lane, out of its VGPR if it is in one.
    pub(super) fn scalar(&mut self, word: Value) -> Value {
        if !word.is_vector() {
            return word;
        }
        let read = |inst: Inst| inst.with_effect(Effect::Anchored).with_lanes(Lanes::QuadsIfFollowed);
        let scalar = self.emit("v_readfirstlane_b32", &[word], read);
        self.facts.set_width(scalar, self.facts.width(word))
    }

    pub(super) fn set_m0(&mut self, word: Value) {
        if self.block.m0.replace(word) != Some(word) {
            let scalar = self.scalar(if word == Value::Undef { Value::ZERO } else { word });
            self.push(Inst::copy(Reg::M0, scalar));
        }
    }
}
