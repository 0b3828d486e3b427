//! Copies into registers the operands that an encoding cannot hold.
//!
//! Provides: each operand is of a kind that its place takes. A vector instruction reads at most one scalar
//! value, and a literal only as the first source of a 32-bit encoding.

use isa_spec::{Class, Constant, Format, Implicit, OperandSpec, Role, Spec, Target, Type};
use rustc_hash::FxHashMap;

use crate::mir::{Access, Bank, Function, Inst, Op, Reg, Registers, Value, takes_constant};

pub fn run(function: &mut Function) {
    let Function { blocks, registers, target, .. } = function;
    for block in blocks.values_mut() {
        let mut legalizer = Legalizer { target, registers, copies: FxHashMap::default(), added: Vec::new() };
        block.rewrite(|mut inst, insts| {
            if let Some(spec) = inst.spec() {
                legalizer.legalize(&mut inst, spec);
                insts.extend(legalizer.added.drain(..).map(|copy| Inst { line: inst.line, ..copy }));
            }
            insts.push(inst);
        });
    }
}

struct Legalizer<'a> {
    target: &'static Target,
    registers: &'a mut Registers,
    /// The copies that the block already has.
    copies: FxHashMap<(Value, Bank, u8), Reg>,
    /// The copies that go before the current instruction.
    added: Vec<Inst>,
}

impl Legalizer<'_> {
    fn legalize(&mut self, inst: &mut Inst, spec: &'static Spec) {
        for (slot, operand) in spec.operands().iter().zip(&mut inst.operands) {
            if operand.access != Access::Read || matches!(operand.value, Value::Off | Value::Symbol(_)) {
                continue;
            }
            if operand.value == Value::Undef && takes_constant(slot.class) {
                operand.value = Value::ZERO;
            }
            let bank = match slot.class {
                Class::Vgpr | Class::Data | Class::VgprOrLds if !operand.value.is_vector() => Bank::Vector,
                Class::Sgpr if operand.value.reg().is_none() => Bank::Scalar,
                Class::ScalarOrInline if self.is_literal(slot, operand.value) => Bank::Scalar,
                Class::ScalarSource if slot.count > 1 && self.is_literal(slot, operand.value) => Bank::Scalar,
                _ => continue,
            };
            // Selection builds the tuples of memory instructions, whose widths depend on their modifiers.
            let count = match operand.value {
                Value::Reg(reg) => reg.count,
                _ if bank == Bank::Vector => 1,
                _ => slot.count,
            };
            operand.value = self.copy(operand.value, bank, count);
        }
        match spec.format {
            Format::Sop2 | Format::Sopc => self.keep_one_literal(inst, spec),
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => self.share_constant_bus(inst, spec),
            _ => {}
        }
    }

    fn is_literal(&self, slot: &OperandSpec, value: Value) -> bool {
        takes_constant(slot.class)
            && value.constant().is_some_and(|bits| Constant::inline(bits, slot.ty, self.target).is_none())
    }

    fn copy(&mut self, value: Value, bank: Bank, count: u8) -> Value {
        let reg = *self.copies.entry((value, bank, count)).or_insert_with(|| {
            let reg = self.registers.add(bank, count);
            self.added.push(Inst::copy(reg, value));
            reg
        });
        reg.into()
    }

    fn keep_one_literal(&mut self, inst: &mut Inst, spec: &Spec) {
        let sources = spec.operands().iter().zip(&mut inst.operands);
        let mut literals = sources.filter(|(slot, operand)| self.is_literal(slot, operand.value));
        if let (Some(_), Some((_, second))) = (literals.next(), literals.next()) {
            second.value = self.copy(second.value, Bank::Scalar, 1);
        }
    }

    fn share_constant_bus(&mut self, inst: &mut Inst, spec: &'static Spec) {
        self.commute(inst, spec);
        let takes_literal = inst.fits_short_form(spec);
        let operands = || spec.operands().iter().zip(&inst.operands);
        let mask =
            operands().find(|(slot, operand)| slot.ty == Type::LaneMask && operand.access == Access::Read);
        let vcc = spec.reads.contains(&Implicit::Vcc).then_some(Value::Reg(Reg::VCC));
        let mut bus = mask.map(|(_, operand)| operand.value).or(vcc);
        for (slot, operand) in spec.operands().iter().zip(&mut inst.operands) {
            let is_literal = self.is_literal(slot, operand.value);
            let is_scalar = is_literal || operand.value.reg().is_some_and(|reg| reg.bank == Bank::Scalar);
            if !is_scalar || !matches!(slot.class, Class::Source | Class::ScalarSource) {
                continue;
            }
            let is_bus_free = bus.is_none_or(|taken| taken == operand.value);
            if !is_bus_free {
                operand.value = self.copy(operand.value, Bank::Vector, slot.count);
                continue;
            }
            if is_literal && !(takes_literal && slot.class == Class::Source && slot.count == 1) {
                operand.value = self.copy(operand.value, Bank::Scalar, slot.count);
            }
            bus = Some(operand.value);
        }
    }

    /// Puts the VGPR second, where the 32-bit encoding needs it.
    fn commute(&self, inst: &mut Inst, spec: &'static Spec) {
        let place = |role| spec.operands().iter().position(|slot| slot.role == role);
        let (Format::Vop2, Some(first), Some(second)) = (spec.format, place(Role::Src0), place(Role::Src1))
        else {
            return;
        };
        if !inst.value(first).is_vector() || inst.value(second).is_vector() {
            return;
        }
        let (stem, ty) = spec.mnemonic["v_".len()..].split_once('_').unwrap_or_default();
        let commuted = match stem {
            "add" | "addc" | "mul" | "min" | "max" | "and" | "or" | "xor" if !ty.starts_with("legacy") => {
                Some(spec)
            }
            "sub" | "subb" => Spec::find(&format!("v_{stem}rev_{ty}"), self.target),
            _ => None,
        };
        if let Some(commuted) = commuted {
            inst.op = Op::Real(commuted);
            inst.operands.swap(first, second);
            (inst.operands[first].role, inst.operands[second].role) = (Role::Src0, Role::Src1);
        }
    }
}
