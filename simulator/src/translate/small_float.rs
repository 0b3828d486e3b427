//! Conversions to and from the floats of 8 bits and fewer, and stochastic rounding, one element at a time.

use isa_spec::{Format, Target, Value};

use super::builder::{Builder, NO_SEMANTICS, Result};
use crate::alu::small_float::{Codec, UNIT_SCALE, conversion};
use crate::alu::{FloatFormat, Port, stage};
use crate::registers::{Slot, row};

const WORD: Port = Port::vector::<u32>();

#[derive(Clone, Copy)]
pub struct Conversion {
    from: Codec,
    to: Codec,
    /// How many elements each lane converts.
    count: u32,
    is_scaled: bool,
    is_stochastic: bool,
}

impl Conversion {
    /// From a name such as `cvt_scalef32_sr_pk32_fp6_f16`.
    pub fn named(name: &str, target: &Target) -> Option<Conversion> {
        let words: Vec<&str> = name.strip_prefix("cvt_")?.split('_').collect();
        let [manner @ .., to, from] = &words[..] else { return None };
        let conversion = Conversion {
            from: Codec::named(from, target)?,
            to: Codec::named(to, target)?,
            count: match manner.last() {
                Some(&"pk") => 2,
                Some(&"pk32" | &"2xpk16") => 32,
                _ => 1,
            },
            is_scaled: manner.contains(&"scalef32"),
            is_stochastic: manner.contains(&"sr"),
        };
        (conversion.is_stochastic || conversion.from.width().min(conversion.to.width()) <= 8)
            .then_some(conversion)
    }
}

impl Builder<'_> {
    /// The operands are one or two with the elements, which then take turns, the random bits, and the scale.
    pub fn small_floats(&mut self, job: Conversion) -> Result {
        let (inst, mode, mut enabled) = (self.inst, self.mode(), None);
        let inputs = inst.spec.source_count() - usize::from(job.is_stochastic) - usize::from(job.is_scaled);
        let scale = if job.is_scaled {
            let scale = self.rows(self.indexed_operand(inst.spec.source_count() - 1)?.value, false)?;
            self.field(scale, 23, 8)
        } else {
            self.row_constant(UNIT_SCALE)
        };
        let random = match job.is_stochastic {
            true => self.source(inputs, WORD, &mut enabled).map(|seed| self.apply(stage::copy(), &[seed]))?,
            false => Slot::at(row::ZERO),
        };
        let mut sources = Vec::new();
        for position in 0..inputs {
            sources.push(match inst.spec.format {
                Format::Vop1 => self.source(position, WORD, &mut enabled)?,
                _ => self.adjacent_rows(position, job.count * job.from.width() / inputs as u32)?,
            });
        }

        let (kernel, step) =
            (conversion(job.from, job.to, job.is_stochastic, mode), self.kernel("prng_b32")?);
        let (width, result_bits) = (job.to.width(), job.count * job.to.width());
        let results = self.temporary_rows(result_bits.div_ceil(32) as u16);
        for i in 0..job.count {
            self.scoped(|builder| {
                let value = builder.element(job, &sources, i)?;
                let converted = builder.apply(kernel, &[value, scale, random]);
                builder.append_field(results, i * width, width, converted);
                if job.is_stochastic && i + 1 < job.count {
                    builder.emit_into(step, random, &[random]);
                }
                Ok(())
            })?;
        }

        match result_bits {
            ..32 => {
                let (destination, offset) =
                    (self.destination()?, selected(inst.modifiers.op_sel >> 2, result_bits));
                self.emit_into(
                    stage::insert_field(offset, result_bits),
                    destination,
                    &[results, destination],
                );
            }
            32 => self.write_back(results, WORD, enabled)?,
            64 => self.write_back(results, Port::vector::<u64>(), enabled)?,
            _ => {
                let Value::Reg(destination) = self.indexed_operand(3)?.value else {
                    return Err(NO_SEMANTICS);
                };
                self.commit_rows(results, destination);
            }
        }
        Ok(())
    }

    /// A source of this many bits, in rows that follow each other.
    fn adjacent_rows(&mut self, position: usize, bits: u32) -> Result<Slot> {
        let rows = self.rows(self.indexed_operand(position)?.value, bits == 64)?;
        Ok(if bits == 64 { self.apply(stage::copy_pair(), &[rows]) } else { rows })
    }

    fn element(&mut self, job: Conversion, sources: &[Slot], index: u32) -> Result<Slot> {
        let (position, width) = (index as usize % sources.len(), job.from.width());
        let op_sel = self.inst.modifiers.op_sel;
        let first = match job.count * width / sources.len() as u32 {
            8 => 8 * u32::from(op_sel & 3),
            16 => 16 * u32::from(op_sel & 1),
            _ => 0,
        };
        let mut value = self.field(sources[position], first + index / sources.len() as u32 * width, width);
        if job.from == Codec::F32 && !self.mode().keeps_input_denormals(FloatFormat::F32) {
            value = self.flush(value, FloatFormat::F32);
        }
        let operand = self.indexed_operand(position)?;
        Ok(if width < 16 { value } else { self.with_sign(value, width, operand.abs, operand.neg) })
    }
}

/// Where a byte or a half of the destination starts, given bits 3:2 of `op_sel`.
fn selected(byte: u8, bits: u32) -> u32 {
    (8 * u32::from(byte)) & !(bits - 1)
}
