//! Interpolation and exports.

use isa_spec::{Role, Value};

use super::builder::{Builder, NO_SEMANTICS, Result};
use crate::alu::{FloatFormat, Port};
use crate::graphics::export;
use crate::graphics::interpolate::{self, P0, P10, P20};
use crate::registers::{Slot, row, scalar};

impl Builder<'_> {
    pub fn interpolation(&mut self) -> Result {
        let (channel, m0) = (self.immediate(Role::Imm)? as u32, Slot::at(scalar::M0));
        let float = Port::vector::<f32>();
        let result = match &self.inst.spec.mnemonic["v_interp_".len()..] {
            "mov_f32" => {
                let which = self.immediate(Role::Src0)? as u32;
                let value = self.apply(interpolate::parameter(channel, which), &[m0]);
                self.modify_result(value, FloatFormat::F32)
            }
            "p1_f32" => {
                let weight = self.source(0, float, &mut None)?;
                self.compute(interpolate::first_step(channel), &[m0, weight], 0)
            }
            "p2_f32" => {
                let sources = [m0, self.source(0, float, &mut None)?, self.destination()?];
                self.compute(interpolate::second_step(channel), &sources, 0)
            }
            name => return self.half_interpolation(name, channel),
        };
        self.write_back(result, float, None)
    }

    /// These take one half of each parameter, and compute in f32.
    fn half_interpolation(&mut self, name: &str, channel: u32) -> Result {
        let (float, widen) = (Port::vector::<f32>(), interpolate::widen_half(self.inst.modifiers.high));
        let parameter = |builder: &mut Self, which: u32| {
            let both = builder.apply(interpolate::parameter(channel, which), &[Slot::at(scalar::M0)]);
            builder.apply(widen, &[both])
        };
        let is_first = name.starts_with("p1");
        let slope = parameter(self, if is_first { P10 } else { P20 });
        let weight = self.source(0, float, &mut None)?;
        let start = match name {
            "p1ll_f16" => parameter(self, P0),
            "p1lv_f16" => {
                let operand = *self.inst.operand(Role::Src1).ok_or(NO_SEMANTICS)?;
                let both = self.rows(operand.value, false)?;
                let value = self.apply(widen, &[both]);
                self.with_sign(value, 32, operand.abs, operand.neg)
            }
            _ => self.source(1, float, &mut None)?,
        };
        let (multiply_add, sources) = (self.kernel("fma_f32")?, [slope, weight, start]);
        let (kernel, sources) = match is_first {
            true => (multiply_add, sources),
            false => (self.kernel("cvt_f16_f32")?, [self.compute_unmodified(multiply_add, &sources, 0); 3]),
        };
        let result = self.compute(kernel, &sources, 0);
        self.write_back(result, kernel.result, None)
    }

    pub fn export(&mut self) -> Result {
        let (mut sources, mut enabled) = ([Slot::at(row::ZERO); 4], 0);
        let step = if self.inst.modifiers.compr { 2 } else { 1 };
        for channel in 0..4 {
            let role = [Role::Src0, Role::Src1, Role::Src2, Role::Src3][channel / step * step];
            if let Value::Reg(reg) = self.value(role)? {
                (sources[channel], enabled) = (self.source_rows(reg), enabled | 1 << channel);
            }
        }
        let kernel = export::kernel(self.immediate(Role::Imm)? as u8, enabled, self.inst.modifiers.compr);
        self.emit_into(kernel, Slot::default(), &sources);
        Ok(())
    }
}
