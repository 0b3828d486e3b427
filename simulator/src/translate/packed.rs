//! Packed and mixed-precision instructions, as the plain operations that they do on each half.

use isa_spec::{Form, Format, Operand, Select, Type, Unused};

use super::builder::{Builder, NO_SEMANTICS, Result};
use super::vector::canonical;
use crate::alu::{self, FloatFormat, Flush, Kernel, Port, stage};
use crate::registers::{Place, Slot};

const WORD: Port = Port::vector::<u32>();

impl Builder<'_> {
    /// For one half of the result: which half of a source it reads, and whether it negates that.
    fn half_of_source(&self, position: usize, is_high: bool) -> (bool, bool) {
        let modifiers = &self.inst.modifiers;
        let (selects, negates) = match is_high {
            _ if self.inst.spec.format != Format::Vop3p => return (is_high, false),
            true => (modifiers.op_sel_hi, modifiers.neg_hi),
            false => (modifiers.op_sel, modifiers.neg_lo),
        };
        (selects >> position & 1 != 0, negates >> position & 1 != 0)
    }

    fn half(&mut self, value: Slot, bits: u32, (takes_high, negates): (bool, bool)) -> Slot {
        let half = match bits {
            _ if !takes_high => value,
            16 => self.apply(stage::extract(Select::Word(1), false), &[value]),
            _ => value.upper(),
        };
        self.with_sign(half, bits, false, negates)
    }

    /// A source of a dot product, with its halves chosen and negated. The bits that are `abs` in other
    /// encodings are `neg_hi` in VOP3P, and act as whichever of the two suits the operand.
    pub fn dot_source(&mut self, value: Slot, operand: Operand, position: usize) -> Slot {
        let mut choices = [false, true].map(|is_high| self.half_of_source(position, is_high));
        choices[0].1 |= operand.neg;
        choices[1].1 |= operand.abs;
        if operand.ty == Type::F32 {
            return self.with_sign(value, 32, choices[1].1, choices[0].1);
        }
        if operand.ty == Type::B32 || choices == [(false, false), (true, false)] {
            return value;
        }
        let halves = choices.map(|choice| self.half(value, 16, choice));
        self.apply(stage::pack(), &halves)
    }

    /// `name` is the mnemonic without its `v_pk_`.
    pub fn packed(&mut self, name: &str) -> Result {
        let (name, swapped) = canonical(name);
        let (kernel, bits) = (self.kernel(&name)?, if name.ends_with("32") { 32 } else { 16 });
        let is_move = name == "mov_b32";
        let count =
            if is_move { 2 } else { kernel.sources.iter().filter(|port| port.place != Place::None).count() };
        let (mut values, mut enabled) = (Vec::new(), None);
        for position in 0..count {
            values.push(match self.inst.form {
                Form::Native => self.rows(self.indexed_operand(position)?.value, bits == 32)?,
                _ => self.source(position, WORD, &mut enabled)?,
            });
        }
        let results = self.temporary_rows(2);
        for (is_high, result) in [(false, results), (true, results.upper())] {
            self.scoped(|builder| {
                let mut sources: Vec<Slot> = (0..count)
                    // A move takes one half of the result from each source, as `op_sel` says.
                    .filter(|&position| !is_move || position == usize::from(is_high))
                    .map(|position| {
                        builder.half(
                            values[position],
                            bits,
                            builder.half_of_source(position, is_high && !is_move),
                        )
                    })
                    .collect();
                if swapped {
                    sources.swap(0, 1);
                }
                let value = builder.compute(kernel, &sources, 0);
                builder.commit(value, result, Place::Row);
            });
        }
        if bits == 32 {
            return self.write_back(results, Port::vector::<u64>(), enabled);
        }
        let packed = self.apply(stage::pack(), &[results, results.upper()]);
        self.write_back(packed, WORD, enabled)
    }

    /// Converts each of two sources with `kernel`, into the halves of the result.
    pub fn pair_of_halves(&mut self, kernel: Kernel) -> Result {
        let mut halves = [Slot::default(); 2];
        for (position, half) in halves.iter_mut().enumerate() {
            let mut source = self.source(position, kernel.sources[0], &mut None)?;
            // The steps for `clamp` and `omod` know no bf16, and come to the same before its rounding.
            if kernel.result.float.is_none() {
                source = self.modify_result(source, FloatFormat::F32);
            }
            *half = self.compute(kernel, &[source], 0);
        }
        let packed = self.apply(stage::pack(), &halves);
        self.write_back(packed, WORD, None)
    }

    /// A multiply-add in f32 whose sources and result may each be f16.
    pub fn mixed_precision(&mut self, name: &str) -> Result {
        let conversion = |name, mode| alu::convert::kernel(name, mode).ok_or(NO_SEMANTICS);
        let mut sources = [Slot::default(); 3];
        for (position, source) in sources.iter_mut().enumerate() {
            let operand = self.indexed_operand(position)?;
            let mut value = self.rows(operand.value, false)?;
            if self.inst.modifiers.op_sel_hi >> position & 1 != 0 {
                value = self.half(value, 16, (self.inst.modifiers.op_sel >> position & 1 != 0, false));
                value = self.compute_unmodified(
                    conversion("cvt_f32_f16", self.mode())?.flush(Flush::ByMode),
                    &[value],
                    0,
                );
            }
            *source = self.with_sign(value, 32, operand.abs, operand.neg);
        }
        let kernel = self.kernel(if name.starts_with("mad") { "mad_f32" } else { "fma_f32" })?;
        let result = self.compute_unmodified(kernel, &sources, 0);
        let destination = self.destination()?;
        if name.ends_with("f32") {
            let result = self.modify_result(result, FloatFormat::F32);
            self.commit(result, destination, Place::Row);
        } else {
            let half = self.compute(conversion("cvt_f16_f32", self.mode())?, &[result], 0);
            let insert = stage::insert(Select::Word(name.contains("mixhi").into()), Unused::Preserve);
            self.emit_into(insert, destination, &[half, destination]);
        }
        Ok(())
    }
}
