//! The text form of machine functions, for `--print-after` and for errors.

use std::fmt::{self, Display, Formatter};

use super::{Access, Bank, Exit, Function, Inst, Op, Operand, Reg, Value};

/// A virtual word is `%s` or `%v` and its number; a tuple is written like a physical one.
impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.is_virtual() {
            return self.to_isa().fmt(f);
        }
        let first = self.first - Reg::FIRST_VIRTUAL;
        match self.count {
            1 => write!(f, "%{}{first}", letter(self.bank)),
            count => write!(f, "%{}[{first}:{}]", letter(self.bank), first + u32::from(count) - 1),
        }
    }
}

fn letter(bank: Bank) -> char {
    if bank == Bank::Scalar { 's' } else { 'v' }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Value::Reg(reg) => reg.fmt(f),
            Value::Const(u64::MAX) => f.write_str("-1"),
            Value::Const(small @ ..=64) => write!(f, "{small}"),
            Value::Const(bits) => write!(f, "{bits:#x}"),
            Value::Undef => f.write_str("undef"),
            Value::Off => f.write_str("off"),
            Value::Symbol(index) => write!(f, "symbol{index}"),
            Value::Slot(slot) => write!(f, "{}slot{}", letter(slot.bank), slot.first),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (sign, bar) = (if self.neg { "-" } else { "" }, if self.abs { "|" } else { "" });
        let tied = if self.access == Access::Tied { "tied " } else { "" };
        write!(f, "{tied}{sign}{bar}{}{bar}", self.value)
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.op {
            Op::Real(spec) => f.write_str(spec.mnemonic)?,
            pseudo => write!(f, "{pseudo:?}")?,
        }
        for (index, operand) in self.operands.iter().enumerate() {
            write!(f, "{} {operand}", if index == 0 { "" } else { "," })?;
        }
        match self.modifiers().offset {
            0 => Ok(()),
            offset => write!(f, " offset:{offset}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "machine function {}", self.name.escape_debug())?;
        for &block in &self.layout {
            let data = &self.blocks[block];
            match data.name.as_str() {
                "" => writeln!(f, "{block}:")?,
                name => writeln!(f, "{block}: ; {}", name.escape_debug())?,
            }
            for phi in &data.phis {
                write!(f, "  {} {}", if phi.is_lane_mask { "MaskPhi" } else { "Phi" }, phi.result)?;
                phi.incoming.iter().try_for_each(|(from, value)| write!(f, ", [{value}, {from}]"))?;
                writeln!(f)?;
            }
            data.insts.iter().try_for_each(|inst| writeln!(f, "  {inst}"))?;
            match data.exit {
                Exit::Stop => {}
                Exit::Epilog => writeln!(f, "  goto epilog")?,
                Exit::Jump(next) => writeln!(f, "  goto {next}")?,
                Exit::Branch { condition, taken, otherwise } => {
                    writeln!(f, "  {} {taken}, else {otherwise}", condition.mnemonic())?;
                }
            }
        }
        Ok(())
    }
}
