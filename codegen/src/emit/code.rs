//! Writes a function's instructions, labels and branches. `; ir:N` names the line that an instruction is from.

use std::fmt::{self, Write};

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::CallingConv;
use crate::mir::{Block, BlockData, Condition, Exit, Function, Inst, Op, Value};

/// How many bytes a branch reaches.
const BRANCH_REACH: usize = 4 * i16::MAX as usize;
/// No instruction is longer, in bytes, with a branch around it; and no block's branches.
const LONGEST_INSTRUCTION: usize = 12;
const LONGEST_EXIT: usize = 64;

/// Where a branch goes: a block, or the end of the function.
type Destination = Option<Block>;

/// Returns the label at the function's end. `number` keeps its labels apart from those of other functions.
pub fn write(out: &mut String, function: &Function, number: usize) -> Result<String, fmt::Error> {
    let diverges = |block: &BlockData| {
        matches!(block.exit, Exit::Branch { condition: Condition::Execz | Condition::Execnz, .. })
    };
    let may_lose_all_lanes = function.frame.convention == CallingConv::Pixel
        && function.blocks.values().any(diverges)
        && function.insts().any(|inst| matches!(inst.op, Op::EndIfNoneLive));
    let mut writer = Writer {
        out,
        function,
        number,
        offsets: SecondaryMap::new(),
        size: 0,
        local_labels: 0,
        may_lose_all_lanes,
    };
    for &block in &function.layout {
        writer.offsets[block] = writer.size;
        let size = |inst: &Inst| if inst.spec().is_some() { LONGEST_INSTRUCTION } else { LONGEST_EXIT };
        writer.size += function.blocks[block].insts.iter().map(size).sum::<usize>() + LONGEST_EXIT;
    }
    for (position, &block) in function.layout.iter().enumerate() {
        writer.block(block, function.layout.get(position + 1).copied())?;
    }
    let end = writer.label(None);
    writeln!(writer.out, "{end}:")?;
    Ok(end)
}

struct Writer<'a> {
    out: &'a mut String,
    function: &'a Function,
    number: usize,
    /// Upper bounds, in bytes, as are the distances between them.
    offsets: SecondaryMap<Block, usize>,
    size: usize,
    local_labels: usize,
    /// A kill in a divergent branch can take the last lanes there, while others wait.
    may_lose_all_lanes: bool,
}

impl Writer<'_> {
    fn label(&self, destination: Destination) -> String {
        match destination {
            Some(block) => format!(".LBB{}_{}", self.number, block.index()),
            None => format!(".Lfunc_end{}", self.number),
        }
    }

    fn local_label(&mut self) -> String {
        self.local_labels += 1;
        format!(".Ltmp{}_{}", self.number, self.local_labels)
    }

    fn block(&mut self, block: Block, next: Destination) -> fmt::Result {
        let (data, label) = (&self.function.blocks[block], self.label(Some(block)));
        match data.name.as_str() {
            _ if block == Function::ENTRY => {}
            "" => writeln!(self.out, "{label}:")?,
            name => writeln!(self.out, "{label}: ; %{}", name.escape_default())?,
        }
        data.insts.iter().try_for_each(|inst| self.inst(inst))?;
        let last = match data.exit {
            Exit::Stop => return Ok(()),
            Exit::Epilog => None,
            Exit::Jump(destination) => Some(destination),
            Exit::Branch { condition, taken, otherwise } if next == Some(taken) => {
                return self.branch(Some(condition.inverse()), Some(otherwise), next);
            }
            Exit::Branch { condition, taken, otherwise } => {
                self.branch(Some(condition), Some(taken), next)?;
                Some(otherwise)
            }
        };
        if last != next {
            self.branch(None, last, next)?;
        }
        if data.exit == Exit::Epilog {
            writeln!(self.out, "\t; return to shader part epilog")
        } else {
            Ok(())
        }
    }

    /// Writes a branch just before `next`. One that may not reach computes its address in VCC, which is dead.
    fn branch(
        &mut self,
        condition: Option<Condition>,
        destination: Destination,
        next: Destination,
    ) -> fmt::Result {
        let [from, to] =
            [next, destination].map(|place| place.map_or(self.size, |block| self.offsets[block]));
        let label = self.label(destination);
        if from.abs_diff(to) + LONGEST_EXIT < BRANCH_REACH {
            return writeln!(self.out, "\t{} {label}", condition.map_or("s_branch", Condition::mnemonic));
        }
        let (base, past) = (self.local_label(), self.local_label());
        if let Some(condition) = condition {
            writeln!(self.out, "\t{} {past}", condition.inverse().mnemonic())?;
        }
        writeln!(
            self.out,
            "\ts_getpc_b64 vcc\n{base}:\n\ts_add_u32 vcc_lo, vcc_lo, ({label}-{base})&0xffffffff"
        )?;
        writeln!(
            self.out,
            "\ts_addc_u32 vcc_hi, vcc_hi, {}\n\ts_setpc_b64 vcc\n{past}:",
            if to < from { -1 } else { 0 }
        )
    }

    fn inst(&mut self, inst: &Inst) -> fmt::Result {
        let target = self.function.target;
        if let Some((last, others)) = inst.operands.split_last()
            && let Value::Symbol(symbol) = last.value
        {
            write!(self.out, "\t{} ", inst.mnemonic())?;
            others.iter().try_for_each(|operand| write!(self.out, "{operand}, "))?;
            return writeln!(self.out, "{}", self.function.symbols[symbol as usize]);
        }
        match inst.to_isa(target) {
            // With EXEC = 0, an export would say that no pixel survives.
            Some(real) if real.modifiers.vm && self.may_lose_all_lanes => {
                let past = self.local_label();
                writeln!(
                    self.out,
                    "\ts_cbranch_execz {past}\n\t{} ; ir:{}\n{past}:",
                    real.display(target),
                    inst.line
                )
            }
            Some(real) if inst.line == 0 => writeln!(self.out, "\t{}", real.display(target)),
            Some(real) => writeln!(self.out, "\t{} ; ir:{}", real.display(target), inst.line),
            None if matches!(inst.op, Op::EndIfNoneLive) => self.end_if_none_live(),
            None => writeln!(self.out, "\t; {inst}"),
        }
    }

    /// A pixel shader must export once, even if no pixel is left.
    fn end_if_none_live(&mut self) -> fmt::Result {
        let past = self.local_label();
        writeln!(self.out, "\ts_cbranch_scc1 {past}")?;
        if self.function.frame.convention == CallingConv::Pixel && self.function.target.has_exports() {
            writeln!(
                self.out,
                "\ts_waitcnt expcnt(0)\n\ts_mov_b64 exec, 0\n\texp null off, off, off, off done vm"
            )?;
        }
        writeln!(self.out, "\ts_endpgm\n{past}:")
    }
}
