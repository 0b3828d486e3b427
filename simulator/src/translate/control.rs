//! Branches, calls, and the instructions that talk to the rest of the chip.

use isa_spec::{Role, Value};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use super::{Condition, Exit, destination};
use crate::alu;
use crate::registers::{Slot, scalar};

impl Builder<'_> {
    /// Returns false if `name`, a mnemonic without its `s_`, is no such instruction.
    pub fn control(&mut self, name: &str) -> Result<bool> {
        let test = |slot, mask, if_nonzero| Condition { slot, mask, if_nonzero };
        self.exit = match name {
            "branch" => self.branch(Condition::ALWAYS)?,
            "cbranch_scc0" | "cbranch_scc1" => self.branch(test(scalar::SCC, 1, name.ends_with('1')))?,
            "cbranch_execz" | "cbranch_execnz" => {
                self.branch(test(scalar::EXEC, !0, name.ends_with("nz")))?
            }
            "cbranch_vccz" | "cbranch_vccnz" if self.context.stale_vccz != 0 => {
                self.note =
                    Some("branches on a stale VCCZ: a write to half of VCC does not update that flag");
                self.branch(test(scalar::STALE_VCCZ, 1, name.ends_with("nz")))?
            }
            "cbranch_vccz" | "cbranch_vccnz" => self.branch(test(scalar::VCC, !0, name.ends_with("nz")))?,
            "getpc_b64" => self.save_next_address().map(|()| None)?,
            "setpc_b64" => Some(Exit::Jump { address: self.scalar_operand(Role::Src0)?.low }),
            "swappc_b64" => {
                let target = self.scalar_operand(Role::Src0)?;
                let address = self.apply(alu::scalar::copy(true), &[target]).low;
                self.save_next_address()?;
                Some(Exit::Jump { address })
            }
            "call_b64" => {
                self.save_next_address()?;
                Some(Exit::Jump { address: self.scalar_operand(Role::Target)?.low })
            }
            "barrier" => Some(Exit::Barrier),
            "sleep" => Some(Exit::Sleep),
            "endpgm" | "endpgm_saved" | "endpgm_ordered_ps_done" => Some(Exit::End),
            "trap" => Some(Exit::Trap(self.immediate(Role::Imm)? as u8)),
            "setkill" => (self.immediate(Role::Imm)? & 1 != 0).then_some(Exit::End),
            "sethalt" if self.immediate(Role::Imm)? & 1 == 0 => None,
            "sethalt" | "sendmsghalt" => return Err(Unsupported::HALT),
            "rfe_b64" | "rfe_restore_b64" => return Err(Unsupported::TRAP_HANDLER),
            "cbranch_g_fork" | "cbranch_i_fork" | "cbranch_join" => {
                return Err(Unsupported::BRANCH_STACK);
            }
            // No debugger is attached, so these branches are never taken.
            _ if name.starts_with("cbranch_cdbg") => None,
            // None of these changes a value. The checks look at waits themselves.
            "nop" | "waitcnt" | "wakeup" | "setprio" | "sendmsg" | "icache_inv" | "incperflevel"
            | "decperflevel" | "ttracedata" => None,
            _ => return Ok(false),
        };
        Ok(true)
    }

    fn branch(&self, condition: Condition) -> Result<Option<Exit>> {
        let Value::Address(address) = self.value(Role::Target)? else { return Err(NO_SEMANTICS) };
        Ok(Some(Exit::Branch { condition, target: destination(self.program, self.index(), address) }))
    }

    fn save_next_address(&mut self) -> Result {
        let next = self.scalar_constant(self.inst.address + u64::from(self.inst.size));
        self.emit_into(alu::scalar::copy(true), Slot::at(self.reg(Role::Dst)?.index), &[next]);
        Ok(())
    }
}
