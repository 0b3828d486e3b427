//! Scalar ALU instructions.

use isa_spec::{Generation, Reg, Role, Special, Value};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use crate::alu::{self, Kernel, Mode};
use crate::memory::map;
use crate::registers::{Place, Slot, scalar};

const EXEC: Slot = Slot::at(scalar::EXEC);
const SCC: Slot = Slot::at(scalar::SCC);
const MODE: Slot = Slot::at(scalar::MODE);
const M0: Slot = Slot::at(scalar::M0);

/// The SGPRs that indexing can reach.
const SGPRS: u32 = 104;

fn kernel(name: &str) -> Result<Kernel> {
    alu::scalar::kernel(name).ok_or(NO_SEMANTICS)
}

impl Builder<'_> {
    pub fn scalar_instruction(&mut self) -> Result {
        let name = &self.inst.spec.mnemonic[2..];
        if self.control(name)? {
            return Ok(());
        }
        if let Some(operation) = name.strip_suffix("_saveexec_b64") {
            return self.save_exec(kernel(&format!("{operation}_b64"))?);
        }
        if let Some(operation) = name.strip_suffix("_wrexec_b64") {
            let source = self.scalar_operand(Role::Src0)?;
            self.emit(kernel(&format!("{operation}_b64"))?, EXEC, scalar::SCC, &[source, EXEC]);
            return self.write(alu::scalar::copy(true), &[EXEC]);
        }
        if let Some(comparison) = name.strip_prefix("cmpk_") {
            let sources =
                [self.scalar_operand(Role::Src0)?, self.short_constant(comparison.ends_with("i32"))?];
            return self.write(kernel(&format!("cmp_{comparison}"))?, &sources);
        }
        let old = self.inst.reg(Role::Dst).map_or_else(Slot::default, |reg| Slot::at(reg.index));
        let (name, sources) = match name {
            "movk_i32" => ("mov_b32", vec![self.short_constant(true)?]),
            "cmovk_i32" => ("cselect_b32", vec![self.short_constant(true)?, old, SCC]),
            "addk_i32" => ("add_i32", vec![old, self.short_constant(true)?]),
            "mulk_i32" => ("mul_i32", vec![old, self.short_constant(true)?]),
            "cmov_b32" => ("cselect_b32", vec![self.scalar_operand(Role::Src0)?, old, SCC]),
            "cmov_b64" => ("cselect_b64", vec![self.scalar_operand(Role::Src0)?, old, SCC]),
            "movrels_b32" | "movrels_b64" | "movreld_b32" | "movreld_b64" => return self.move_indexed(name),
            "getreg_b32" => return self.get_hardware_register(),
            "setreg_b32" | "setreg_imm32_b32" => return self.set_hardware_register(),
            _ if name.starts_with("set") => return self.set_mode(name),
            _ => {
                let first = self.scalar_operand(Role::Src0)?;
                let second = if self.inst.operand(Role::Src1).is_some() {
                    self.scalar_operand(Role::Src1)?
                } else {
                    old
                };
                (name, vec![first, second, SCC])
            }
        };
        self.write(kernel(name)?, &sources)
    }

    fn write(&mut self, kernel: Kernel, sources: &[Slot]) -> Result {
        let result = if kernel.result.place == Place::None { 0 } else { self.reg(Role::Dst)?.index };
        self.emit(kernel, Slot::at(result), scalar::SCC, sources);
        Ok(())
    }

    fn short_constant(&mut self, signed: bool) -> Result<Slot> {
        let bits = self.immediate(Role::Imm)? as u16;
        Ok(self.scalar_constant(if signed { bits as i16 as u32 } else { bits.into() }.into()))
    }

    fn save_exec(&mut self, kernel: Kernel) -> Result {
        let (saved, mut source) = (self.reg(Role::Dst)?, self.scalar_operand(Role::Src0)?);
        if self.inst.reg(Role::Src0).is_some_and(|reg| reg.overlaps(saved)) {
            source = self.apply(alu::scalar::copy(true), &[source]);
        }
        self.write(alu::scalar::copy(true), &[EXEC])?;
        self.emit(kernel, EXEC, scalar::SCC, &[source, EXEC]);
        Ok(())
    }

    /// Beyond the SGPRs, a read gives `s0` and a write is lost.
    fn move_indexed(&mut self, name: &str) -> Result {
        let m0 = self.context.m0.unwrap_or(0);
        let indexed = |reg: Reg| {
            let index = m0.wrapping_add(reg.index.into());
            (index <= SGPRS - u32::from(reg.count)).then_some(Slot::at(index as u16))
        };
        let copy = alu::scalar::copy(name.ends_with("64"));
        if name.starts_with("movrels") {
            return self.write(copy, &[indexed(self.reg(Role::Src0)?).unwrap_or(Slot::at(0))]);
        }
        let source = self.scalar_operand(Role::Src0)?;
        indexed(self.reg(Role::Dst)?).into_iter().for_each(|result| self.emit_into(copy, result, &[source]));
        Ok(())
    }

    fn set_field(&mut self, register: Slot, offset: u32, width: u32, value: Slot) {
        self.emit_into(alu::scalar::insert(offset, width), register, &[value, register]);
    }

    fn set_mode(&mut self, name: &str) -> Result {
        let indexing_bit = Mode::GPR_INDEXING.trailing_zeros();
        if matches!(name, "set_gpr_idx_on" | "set_gpr_idx_idx") {
            let index = self.scalar_operand(Role::Src0)?;
            self.set_field(M0, 0, 8, index);
        }
        if matches!(name, "set_gpr_idx_on" | "set_gpr_idx_mode") {
            let operands = self.scalar_operand(Role::Imm)?;
            self.set_field(M0, 12, 4, operands);
        }
        match name {
            "set_gpr_idx_idx" | "set_gpr_idx_mode" => {}
            "set_gpr_idx_on" | "set_gpr_idx_off" => {
                let is_on = self.scalar_constant((name == "set_gpr_idx_on").into());
                self.set_field(MODE, indexing_bit, 1, is_on);
            }
            "setvskip" => {
                let sources = [self.scalar_operand(Role::Src0)?, self.scalar_operand(Role::Src1)?];
                let bit = self.apply(kernel("lshr_b32")?, &sources);
                self.set_field(MODE, Mode::VSKIP.trailing_zeros(), 1, bit);
            }
            _ => return Err(NO_SEMANTICS),
        }
        Ok(())
    }

    /// The register's number, and the offset and width of the field.
    fn hardware_field(&self) -> Result<(u32, u32, u32)> {
        let operand = self.immediate(Role::Imm)? as u32;
        Ok((operand & 63, operand >> 6 & 31, (operand >> 11) + 1))
    }

    fn get_hardware_register(&mut self) -> Result {
        let (id, offset, width) = self.hardware_field()?;
        let register = match id {
            1 => MODE,
            2 => {
                const VALID: u64 = 1 << 16;
                let valid = self.scalar_constant(VALID);
                let status = self.apply(alu::scalar::copy(false), &[valid]);
                for (bit, flag) in [(0, Special::Scc), (9, Special::Execz), (10, Special::Vccz)] {
                    let flag = self.scalars(Value::Special(flag))?;
                    self.set_field(status, bit, 1, flag);
                }
                status
            }
            3 => {
                self.note = Some("reads TRAPSTS, in which float exceptions are not recorded here");
                Slot::at(scalar::TRAP_STATUS)
            }
            15 if self.program.target.generation >= Generation::Gfx9 => {
                self.scalar_constant(map::SHARED_APERTURE >> 32 | map::PRIVATE_APERTURE >> 48)
            }
            _ => {
                self.note =
                    Some("reads a hardware register that says where and how the wave runs; here it is 0");
                Slot::at(scalar::ZERO)
            }
        };
        self.write(alu::scalar::extract(offset, width), &[register])
    }

    fn set_hardware_register(&mut self) -> Result {
        let (id, offset, width) = self.hardware_field()?;
        let register = match id {
            1 => MODE,
            3 => Slot::at(scalar::TRAP_STATUS),
            // These are read-only to a wave, and ignore a write.
            2 | 4..=7 | 15 => return Ok(()),
            _ => return Err(Unsupported::HARDWARE_REGISTER),
        };
        let value = self.scalar_operand(Role::Src0)?;
        self.set_field(register, offset, width, value);
        Ok(())
    }
}
