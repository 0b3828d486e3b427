//! A kernel's arguments, which are in memory, and the registers that HSA fills for it.

use isa_spec::Feature;

use super::builder::halves;
use super::{Selected, Selector, Words};
use crate::ir::{self, Param};
use crate::mir::{Input, KernelArgument, Reg, Value};

/// The largest segment of arguments that is accepted.
const MOST_ARGUMENT_BYTES: u64 = 1 << 16;
/// How many words one load of arguments may fetch.
const CHUNK: usize = 8;

impl Selector<'_> {
    pub(super) fn load_kernel_arguments(&mut self) -> Selected<()> {
        let source = self.source;
        for param in &source.params {
            let argument = self.place_argument(param)?;
            self.out.frame.arguments_size = argument.offset + argument.size;
            self.out.frame.arguments.push(argument);
        }
        let places: Vec<_> =
            self.out.frame.arguments.iter().map(|argument| (argument.offset, argument.size)).collect();
        let is_used = |index: usize| self.used.contains(&ir::Value::Param(index as u32));
        let used: Vec<bool> = (0..places.len()).map(is_used).collect();
        let mut is_needed = vec![false; self.out.frame.arguments_size.div_ceil(4) as usize];
        for (index, &(offset, size)) in places.iter().enumerate() {
            if used[index] && source.params[index].attributes.byref.is_none() {
                is_needed[offset as usize / 4..(offset + size).div_ceil(4) as usize].fill(true);
            }
        }
        let segment = self.load_segment(&is_needed)?;
        for ((param, (offset, _)), is_used) in source.params.iter().zip(places).zip(used) {
            let mut words = Words::new();
            if is_used && param.attributes.byref.is_some() {
                words = self.argument_address(offset)?;
            } else if is_used {
                self.word_count(param.ty)?;
                for (field, within) in self.fields(param.ty) {
                    words.extend(self.unpack(&segment, 8 * (offset + within as u32), field));
                }
            }
            if is_used && words.len() != self.word_count(param.ty)? {
                return self.refuse_type(param.ty);
            }
            self.params.push(words);
        }
        Ok(())
    }

    fn place_argument(&self, param: &Param) -> Selected<KernelArgument> {
        let (types, attributes) = (&self.pool.types, &param.attributes);
        let ty = attributes.byref.unwrap_or(param.ty);
        let align = attributes.byref.and(attributes.align).unwrap_or(types.align(ty));
        let (offset, size) =
            (u64::from(self.out.frame.arguments_size).next_multiple_of(align), types.alloc_size(ty));
        if offset.saturating_add(size) > MOST_ARGUMENT_BYTES {
            return self.refuse(format!("more than {MOST_ARGUMENT_BYTES} bytes of kernel arguments"));
        }
        Ok(KernelArgument {
            name: param.name.clone(),
            offset: offset as u32,
            size: size as u32,
            space: types.address_space(ty),
            pointee_align: attributes.align.unwrap_or(1),
        })
    }

    /// Loads the needed words with few loads, none of which reads past the last argument.
    fn load_segment(&mut self, is_needed: &[bool]) -> Selected<Vec<Value>> {
        let mut segment = vec![Value::Undef; is_needed.len()];
        let mut next = 0;
        while let Some(first) = (next..is_needed.len()).find(|&index| is_needed[index]) {
            // Starting at an even word keeps 64-bit arguments in aligned pairs.
            let start = first & !1;
            let end = is_needed.len().min(start + CHUNK);
            let span = is_needed[start..end].iter().rposition(|&needed| needed).unwrap_or(0) + 1;
            let count = span.next_power_of_two().min(1 << (end - start).ilog2());
            let pointer = halves(self.input(Input::KernargPtr)?);
            segment[start..start + count].copy_from_slice(&self.scalar_load(
                &pointer,
                4 * start as u32,
                count as u32,
            ));
            next = start + count;
        }
        Ok(segment)
    }

    fn argument_address(&mut self, offset: u32) -> Selected {
        let segment = halves(self.input(Input::KernargPtr)?);
        Ok(self.add(&segment, &[Value::word(offset), Value::ZERO]))
    }

    pub(super) fn hidden_arguments(&mut self) -> Selected {
        if self.out.frame.is_callable() {
            return Ok(halves(self.input(Input::ImplicitArgPtr)?));
        }
        self.out.frame.reads_hidden_arguments = true;
        self.argument_address(self.out.frame.arguments_size.next_multiple_of(8))
    }

    /// Where each input arrives. The scratch descriptor is always there, since spills are not yet known.
    pub(super) fn kernel_inputs(&mut self) -> Vec<Reg> {
        let (frame, is_packed) = (&mut self.out.frame, self.target.has(Feature::PackedWorkItemIds));
        let mut next = u32::from(frame.scratch_descriptor(self.target).count);
        frame.user_sgprs = next;
        let places = self.inputs.iter().map(|&(input, reg)| {
            if let Input::ItemIds(axis) = input {
                return Reg::vgpr(if is_packed { 0 } else { axis.into() }, 1);
            }
            next += u32::from(reg.count);
            if !matches!(input, Input::GroupId(_)) {
                frame.user_sgprs = next;
            }
            Reg::sgpr(next - u32::from(reg.count), reg.count)
        });
        let places = places.collect();
        (frame.wave_offset, frame.entry_registers) = (next, [next + 1, 1]);
        places
    }
}
