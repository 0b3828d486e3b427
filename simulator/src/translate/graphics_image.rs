//! Image instructions and typed buffer access: the texture unit's operations, around those of memory.

use isa_spec::{Feature, Format, Role, Select, Unused};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use super::memory::{Address, NO_ROWS, atomic_named};
use crate::alu::stage;
use crate::graphics::request::{Request, Task, option};
use crate::graphics::{self, Level, TEXEL_BYTES, unit};
use crate::memory::{Action, Addressing};
use crate::registers::{Slot, scalar};

impl Builder<'_> {
    pub fn image(&mut self) -> Result {
        let request = Request::of(self.inst, self.program.target).ok_or(Unsupported::ROW_GATHER)?;
        let sampler = self.inst.reg(Role::Sampler).map_or(scalar::ZERO, |reg| reg.index);
        let descriptors = Slot { low: self.reg(Role::Base)?.index, high: sampler };
        let (rows, scalars) = self.texture_unit(request, self.operand_rows(Role::Address)?, descriptors);
        if request.task() != Task::Locate {
            return self.deliver(request, rows);
        }
        let address = Address {
            addressing: Addressing::Buffer,
            rows: Slot { low: rows.low, ..NO_ROWS },
            scalars: Slot { low: scalars.low + unit::DESCRIPTOR_RESULT, high: scalar::ZERO },
            offset: 0,
        };
        let Some(name) = self.inst.spec.mnemonic.strip_prefix("image_atomic_") else {
            return self.converted_access(request, scalars, |builder, action, rows| {
                builder.access(address, action, TEXEL_BYTES as u8, rows, [rows; 2])
            });
        };
        let (atomic, data) = (atomic_named(name)?.0, self.operand_rows(Role::Data0)?);
        let words = (request.channels().count() as u8 >> u8::from(atomic.has_second_operand())).clamp(1, 2);
        let result = self.returned_rows(4 * words);
        let second = Slot::at(data.low + u16::from(words));
        self.access(address, Action::Atomic(atomic), 4 * words, result, [data, second]);
        Ok(())
    }

    /// `name` follows `format_` in the mnemonic.
    pub fn typed_buffer(&mut self, name: &str, address: Address) -> Result {
        let (inst, modifiers) = (self.inst, self.inst.modifiers);
        let channels = (1 << name.rsplit('_').next().ok_or(NO_SEMANTICS)?.len()) - 1;
        let options = if name.starts_with("d16") { option::D16 } else { 0 };
        let request = Request::new(Task::Describe, Level::Zero, channels, options);
        let (format, fixed_size) = if inst.spec.format == Format::Mtbuf {
            let format = graphics::Format::new(modifiers.data_format.into(), modifiers.number_format.into());
            let both = self.scalar_constant(u64::from(format.0) | u64::from(format.bytes()) << 32);
            (both, Some(format.bytes()).filter(|&bytes| bytes != 0))
        } else {
            (self.texture_unit(request, NO_ROWS, address.scalars).1, None)
        };
        self.converted_access(request, format, |builder, action, rows| {
            builder.access(address, action, fixed_size.unwrap_or(TEXEL_BYTES) as u8, rows, [rows; 2]);
            let op = builder.ops.last_mut().expect("an access was just emitted");
            op.make_typed(format.low + unit::SIZE_RESULT, fixed_size.is_some());
        })
    }

    /// Returns the temporary rows and scalars that take the results.
    fn texture_unit(&mut self, request: Request, rows: Slot, scalars: Slot) -> (Slot, Slot) {
        let results = (self.temporary_rows(4), self.temporary_scalars(request.result_scalars()));
        self.emit(unit::kernel(request), results.0, results.1.low, &[rows, scalars]);
        results
    }

    /// A load or a store of whole elements, which `access` moves between memory and four rows.
    fn converted_access(
        &mut self,
        request: Request,
        format: Slot,
        access: impl FnOnce(&mut Self, Action, Slot),
    ) -> Result {
        if self.inst.operand(Role::Data0).is_some() {
            let request = request.with_task(Task::Encode);
            let channels = self.stored_channels(request)?;
            let (element, _) = self.texture_unit(request, channels, format);
            access(self, Action::Store, element);
            return Ok(());
        }
        let (request, element) = (request.with_task(Task::Decode), self.temporary_rows(4));
        access(self, Action::Load, element);
        let (channels, _) = self.texture_unit(request, element, format);
        self.deliver(request, channels)
    }

    fn packs_halves(&self, request: Request) -> bool {
        request.has(option::D16) && !self.program.target.has(Feature::UnpackedD16)
    }

    fn uses_high_half(&self) -> bool {
        self.inst.spec.mnemonic.contains("d16_hi")
    }

    /// The data of a store, with a row for each channel.
    fn stored_channels(&mut self, request: Request) -> Result<Slot> {
        let data = self.operand_rows(Role::Data0)?;
        if !self.packs_halves(request) {
            return Ok(data);
        }
        let rows = self.temporary_rows(4);
        for index in 0..request.channels().count() as u16 {
            let half = Select::Word(index as u8 % 2 + u8::from(self.uses_high_half()));
            let source = Slot::at(data.low + index / 2);
            self.emit_into(stage::extract(half, false), Slot::at(rows.low + index), &[source]);
        }
        Ok(rows)
    }

    /// Moves the channels that an operation left in a row each to the instruction's destination.
    fn deliver(&mut self, request: Request, channels: Slot) -> Result {
        if self.inst.modifiers.lds {
            let in_lds = self.lane_slots_in_lds(1)?;
            self.access(in_lds, Action::Store, 4, channels, [channels; 2]);
            return Ok(());
        }
        let (reg, count) = (self.reg(Role::Dst)?, request.result_channels().count() as u16);
        let (destination, step) = (self.destination_rows(reg), 1 + u16::from(self.packs_halves(request)));
        for register in 0..u16::from(reg.count) {
            let (from, to) = (Slot::at(channels.low + register * step), Slot::at(destination.low + register));
            match count.saturating_sub(register * step) {
                // The status of `tfe` and `lwe`. Every texel is resident here.
                0 => self.emit_into(stage::constant(0), to, &[]),
                _ if step == 1 => self.emit_into(stage::copy(), to, &[from]),
                1 => {
                    let is_buffer = self.inst.spec.format != Format::Mimg;
                    let other = if is_buffer { self.other_half_of_load() } else { Unused::Pad };
                    self.emit_into(
                        stage::insert(Select::Word(self.uses_high_half().into()), other),
                        to,
                        &[from, to],
                    );
                }
                _ => self.emit_into(stage::pack(), to, &[from, from.upper()]),
            }
        }
        Ok(())
    }
}
