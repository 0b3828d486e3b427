//! Machine instructions and their operands.

use isa_spec::{Class, Constant, Dpp, Flag, Form, Format, Implicit, Modifiers, Role, Spec, Target, Type};
use smallvec::SmallVec;

use super::{Bank, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Reg(Reg),
    Const(u64),
    /// Any bits will do.
    Undef,
    /// An operand that is left out.
    Off,
    /// An expression for the assembler, by its index in the function's `symbols`.
    Symbol(u32),
    /// Words of the spill area of a bank, counted from 0.
    Slot(Reg),
}

impl Value {
    pub const ZERO: Value = Value::Const(0);
    pub const ALL_LANES: Value = Value::Const(u64::MAX);
    pub const EXEC: Value = Value::Reg(Reg::EXEC);

    /// A constant word.
    pub const fn word(bits: u32) -> Value {
        Value::Const(bits as u64)
    }

    pub fn reg(self) -> Option<Reg> {
        if let Value::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn constant(self) -> Option<u64> {
        if let Value::Const(bits) = self { Some(bits) } else { None }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Value::Reg(Reg { bank: Bank::Vector, .. }))
    }

    /// One word of a register or of a 64-bit constant.
    pub fn part(self, offset: usize) -> Value {
        match self {
            Value::Reg(reg) => Value::Reg(reg.word(offset)),
            Value::Slot(slot) => Value::Slot(slot.word(offset)),
            Value::Const(bits) => Value::word((bits >> (32 * offset)) as u32),
            _ => self,
        }
    }
}

impl From<Reg> for Value {
    fn from(reg: Reg) -> Value {
        Value::Reg(reg)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    /// Read from the register that the destination is then written to.
    Tied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub value: Value,
    pub role: Role,
    pub access: Access,
    pub neg: bool,
    pub abs: bool,
}

impl Operand {
    pub fn new(role: Role, value: Value) -> Operand {
        let access = if matches!(role, Role::Dst | Role::CarryOut) { Access::Write } else { Access::Read };
        Operand { value, role, access, neg: false, abs: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Real(&'static Spec),
    /// `dst = src`, of any number of words. A vector register cannot be copied to a scalar one.
    Copy,
    /// A copy to or from a spill slot that the register allocator has added.
    Transfer,
    /// `dst = address of the symbol`, relative to the program counter.
    AddressOf,
    /// `dst = src0` in the active lanes and `src1` in the others.
    SetInactive,

    /// `dst = the lanes that wait`, of those active, for which the mask `src0` is clear.
    If,
    /// Switches on the lanes in `src0`; `dst = the lanes that were active`.
    BeginElse,
    /// Switches off the lanes in `src0`.
    Else,
    /// `dst = src1` with the active lanes of `src0` added.
    IfBreak,
    /// Switches off the lanes in `src0`.
    Loop,
    /// Switches on the lanes in `src0`.
    EndCf,

    /// Ends the active lanes for which the mask `src0` is clear.
    Kill,
    /// As `Kill`, but they go on as helpers.
    Demote,
    /// `dst = the lanes that are neither helpers nor killed`.
    LiveMask,
    /// Ends the wave unless SCC is set.
    EndIfNoneLive,

    /// Waits for every earlier memory operation.
    Fence,
    /// Leaves the function, with its results in the registers that this reads.
    Return,
}

/// What keeps an instruction from being moved or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    None,
    /// It may be removed but not moved, as when its result depends on which lanes are active.
    Anchored,
    /// It reads memory.
    Load,
    /// It writes memory, or does something else that shows.
    Visible,
}

/// The lanes that an instruction must run in. Only the whole-quad mode pass looks at this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lanes {
    #[default]
    Any,
    /// No helper lanes.
    Exact,
    /// No helper lanes, unless they need its result.
    PreferExact,
    /// Helper lanes too.
    Quads,
    /// Helper lanes too, if anything in the function needs them.
    QuadsIfUsed,
    /// Helper lanes too, if anything after it needs them, and otherwise none.
    QuadsIfFollowed,
    /// Its sources are computed in every lane of each active quad, whatever the control flow.
    FromStrictQuads,
    /// Its sources are computed in every lane of the wave.
    FromWholeWave,
}

/// The part of its block that an instruction belongs to, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// It restores EXEC for the block.
    Prologue,
    #[default]
    Body,
    /// It prepares the branch at the end, by setting EXEC, SCC or VCC.
    Tail,
}

/// What few instructions have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub modifiers: Modifiers,
    pub dpp: Option<Dpp>,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// In the order of the instruction table. A pseudo-instruction has its result, if any, and then its sources.
    pub operands: SmallVec<[Operand; 4]>,
    pub extras: Option<Box<Extras>>,
    pub effect: Effect,
    pub lanes: Lanes,
    pub place: Place,
    /// The line of the IR text.
    pub line: u32,
}

impl Inst {
    fn new(op: Op, operands: SmallVec<[Operand; 4]>) -> Inst {
        Inst {
            op,
            operands,
            extras: None,
            effect: Effect::None,
            lanes: Lanes::Any,
            place: Place::Body,
            line: 0,
        }
    }

    /// A real instruction. The values are in the order of its row.
    pub fn real(spec: &'static Spec, values: &[Value]) -> Inst {
        let operands =
            spec.operands().iter().zip(values).map(|(slot, &value)| Operand::new(slot.role, value));
        Inst::new(Op::Real(spec), operands.collect())
    }

    /// A real instruction that every chip has.
    pub fn named(mnemonic: &str, target: &Target, values: &[Value]) -> Inst {
        Inst::real(Spec::find(mnemonic, target).expect("every chip has the instruction"), values)
    }

    pub fn pseudo(op: Op, result: Option<Value>, sources: &[Value]) -> Inst {
        let result = result.map(|value| Operand::new(Role::Dst, value));
        let sources = sources.iter().map(|&value| Operand::new(Role::Src0, value));
        Inst::new(op, result.into_iter().chain(sources).collect())
    }

    pub fn copy(to: Reg, from: Value) -> Inst {
        Inst::pseudo(Op::Copy, Some(to.into()), &[from])
    }

    pub fn with_effect(self, effect: Effect) -> Inst {
        Inst { effect, ..self }
    }

    pub fn with_lanes(self, lanes: Lanes) -> Inst {
        Inst { lanes, ..self }
    }

    pub fn with_place(self, place: Place) -> Inst {
        Inst { place, ..self }
    }

    pub fn with_modifiers(self, modifiers: Modifiers) -> Inst {
        Inst { extras: Some(Box::new(Extras { modifiers, dpp: None })), ..self }
    }

    /// Sends the carry to a register other than VCC.
    pub fn with_carry(mut self, carry: Value) -> Inst {
        self.operands
            .iter_mut()
            .filter(|operand| operand.role == Role::CarryOut)
            .for_each(|out| out.value = carry);
        self
    }

    /// Adds the old value of the destination.
    pub fn with_tied(mut self, old: Value) -> Inst {
        self.operands.push(Operand { access: Access::Tied, ..Operand::new(Role::Data1, old) });
        self
    }

    /// Takes the line and the place of the instruction that it stands in for.
    pub fn standing_for(self, other: &Inst) -> Inst {
        Inst { line: other.line, place: other.place, ..self }
    }

    pub fn spec(&self) -> Option<&'static Spec> {
        if let Op::Real(spec) = self.op { Some(spec) } else { None }
    }

    /// Empty for a pseudo-instruction.
    pub fn mnemonic(&self) -> &'static str {
        self.spec().map_or("", |spec| spec.mnemonic)
    }

    pub fn modifiers(&self) -> Modifiers {
        self.extras.as_ref().map(|extras| extras.modifiers).unwrap_or_default()
    }

    pub fn value(&self, index: usize) -> Value {
        self.operands[index].value
    }

    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.role == role)
    }

    /// The destination and the source of a copy.
    pub fn as_copy(&self) -> Option<(Reg, Value)> {
        matches!(self.op, Op::Copy).then(|| Some((self.value(0).reg()?, self.value(1))))?
    }

    pub fn reads(&self) -> impl Iterator<Item = Reg> {
        self.operands
            .iter()
            .filter(|operand| operand.access != Access::Write)
            .filter_map(|read| read.value.reg())
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> {
        self.operands
            .iter()
            .filter(|operand| operand.access == Access::Write)
            .filter_map(|def| def.value.reg())
    }

    pub fn reads_state(&self, state: Implicit) -> bool {
        self.spec().is_some_and(|spec| spec.reads.contains(&state))
            || matches!((self.op, state), (Op::EndIfNoneLive, Implicit::Scc))
            || named_register(state).is_some_and(|named| self.reads().any(|reg| reg.overlaps(named)))
    }

    pub fn writes_state(&self, state: Implicit) -> bool {
        self.spec().is_some_and(|spec| spec.writes.contains(&state))
            || named_register(state).is_some_and(|named| self.writes().any(|reg| reg.overlaps(named)))
    }

    /// Whether its results may not share a register with its sources.
    pub fn clobbers_early(&self, target: &Target) -> bool {
        use isa_spec::Feature;
        match self.op {
            Op::SetInactive => true,
            Op::Real(_) if self.operands.iter().any(|operand| operand.access == Access::Tied) => false,
            Op::Real(spec) => match spec.format {
                Format::Vintrp => target.has(Feature::Lds16Banks),
                Format::Ds => false,
                _ => spec.has(Flag::DistinctDst) || self.effect == Effect::Load && target.has(Feature::Xnack),
            },
            _ => false,
        }
    }

    /// Whether a VOP1, VOP2 or VOPC instruction fits its 32-bit encoding, the only one that takes a literal.
    pub fn fits_short_form(&self, spec: &Spec) -> bool {
        let fits = |(slot, operand): (&isa_spec::OperandSpec, &Operand)| match slot.role {
            _ if operand.neg || operand.abs => false,
            _ if slot.ty == Type::LaneMask => operand.value == Value::Reg(Reg::VCC),
            Role::Src1 if slot.class == Class::Source => operand.value.is_vector(),
            _ => true,
        };
        matches!(spec.format, Format::Vop1 | Format::Vop2 | Format::Vopc)
            && self.extras.is_none()
            && spec.operands().iter().zip(&self.operands).all(fits)
    }

    /// A real instruction on physical registers, as the instruction table's own type. A symbol reads as a literal.
    pub fn to_isa(&self, target: &Target) -> Option<isa_spec::Inst> {
        let spec = self.spec()?;
        let form = match self.extras.as_ref().and_then(|extras| extras.dpp) {
            Some(dpp) => Form::Dpp(dpp),
            None if !spec.has(Flag::E64) || spec.format == Format::Vintrp => Form::Native,
            None if self.fits_short_form(spec) => Form::Native,
            None => Form::E64,
        };
        let mut operands = Vec::with_capacity(self.operands.len());
        for (slot, operand) in spec.operands().iter().zip(&self.operands) {
            let (value, constant) = match operand.value {
                Value::Reg(reg) => (isa_spec::Value::Reg(reg.to_isa()), None),
                Value::Const(bits) if takes_constant(slot.class) => {
                    let inline = Constant::inline(bits, slot.ty, target);
                    (isa_spec::Value::Const(bits), inline.or(Some(Constant::Literal(bits as u32))))
                }
                Value::Const(field) => (isa_spec::Value::Const(field), None),
                Value::Symbol(_) => (isa_spec::Value::Const(0), Some(Constant::Literal(0))),
                // An atomic that returns nothing has no destination at all.
                _ if slot.role == Role::Dst => continue,
                _ => (isa_spec::Value::Off, None),
            };
            let (neg, abs) = (operand.neg, operand.abs);
            operands.push(isa_spec::Operand {
                neg,
                abs,
                constant,
                ..isa_spec::Operand::new(slot.role, slot.ty, value)
            });
        }
        Some(isa_spec::Inst {
            spec,
            form,
            operands,
            modifiers: self.modifiers(),
            address: 0,
            size: 0,
            line: self.line,
        })
    }
}

/// Whether a number in such an operand is a constant source, and not a field of the encoding.
pub fn takes_constant(class: Class) -> bool {
    matches!(class, Class::Source | Class::ScalarSource | Class::ScalarOrInline)
}

fn named_register(state: Implicit) -> Option<Reg> {
    match state {
        Implicit::Exec => Some(Reg::EXEC),
        Implicit::Vcc => Some(Reg::VCC),
        Implicit::M0 => Some(Reg::M0),
        Implicit::Scc | Implicit::Mode => None,
    }
}
