//! Scalar, buffer, flat, global and scratch memory instructions.

use isa_spec::{Feature, Format, Role, Select, Unused, Value};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use crate::alu::{self, cross_lane, stage};
use crate::memory::{Access, Action, Addressing, Atomic};
use crate::registers::{Place, Slot, row, scalar};

pub const NO_ROWS: Slot = Slot { low: row::ZERO, high: row::ZERO };

/// The operands that make up an address. [`Addressing`] says what they mean.
#[derive(Clone, Copy)]
pub struct Address {
    pub addressing: Addressing,
    pub rows: Slot,
    pub scalars: Slot,
    pub offset: i32,
}

impl Address {
    pub fn plus(self, offset: i32) -> Address {
        Address { offset: self.offset + offset, ..self }
    }
}

/// What one lane of a load or store moves.
#[derive(Clone, Copy)]
pub struct Element {
    pub bytes: u8,
    pub signed: bool,
    /// The half of the register that a d16 form uses.
    pub half: Option<u8>,
}

impl Element {
    pub fn words(count: u8) -> Element {
        Element { bytes: 4 * count, signed: false, half: None }
    }

    /// From the end of a mnemonic, such as `sbyte_d16_hi` or `b64`.
    pub fn named(name: &str) -> Result<Element> {
        let (size, half) = match name.split_once("_d16") {
            Some((size, rest)) => (size, Some(u8::from(rest == "_hi"))),
            None => (name, None),
        };
        let bytes = match size {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            "dwordx2" | "b64" => 8,
            "dwordx3" | "b96" => 12,
            "dwordx4" | "b128" => 16,
            "dwordx8" => 32,
            "dwordx16" => 64,
            _ => return Err(NO_SEMANTICS),
        };
        Ok(Element { bytes, signed: matches!(size, "sbyte" | "sshort" | "i8" | "i16"), half })
    }
}

/// From what follows `atomic_` in a mnemonic: the operation and its size in bytes.
pub fn atomic_named(name: &str) -> Result<(Atomic, u8)> {
    let (name, is_pair) = name.strip_suffix("_x2").map_or((name, name.ends_with("f64")), |name| (name, true));
    let atomic = match name {
        "swap" => Atomic::Swap,
        "cmpswap" => Atomic::CompareSwap,
        "add" => Atomic::Add,
        "sub" => Atomic::Sub,
        "rsub" => Atomic::ReverseSub,
        "inc" => Atomic::Increment,
        "dec" => Atomic::Decrement,
        "smin" => Atomic::SignedMin,
        "smax" => Atomic::SignedMax,
        "umin" => Atomic::UnsignedMin,
        "umax" => Atomic::UnsignedMax,
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "fcmpswap" => Atomic::FloatCompareSwap,
        "fmin" | "min_f64" => Atomic::FloatMin,
        "fmax" | "max_f64" => Atomic::FloatMax,
        "add_f32" => Atomic::FloatAddFlushed,
        "add_f64" => Atomic::FloatAddExact,
        "pk_add_f16" => Atomic::PackedF16Add,
        "pk_add_bf16" => Atomic::PackedBf16Add,
        _ => return Err(NO_SEMANTICS),
    };
    Ok((atomic, if is_pair { 8 } else { 4 }))
}

impl Builder<'_> {
    pub fn access(&mut self, address: Address, action: Action, bytes: u8, result: Slot, data: [Slot; 2]) {
        let access = Access { addressing: address.addressing, action, bytes };
        self.emit_access(access, address.offset, result, &[address.rows, address.scalars, data[0], data[1]]);
    }

    /// Scratch keeps only the bytes of one dword together, so wider accesses are made a dword at a time.
    fn transfer(&mut self, address: Address, action: Action, bytes: u8, rows: Slot) {
        if address.addressing != Addressing::Private || bytes <= 4 {
            return self.access(address, action, bytes, rows, [rows; 2]);
        }
        let rows_of_address = self.apply(stage::copy(), &[address.rows]).low;
        let address = Address { rows: Slot { low: rows_of_address, ..address.rows }, ..address };
        for i in 0..bytes / 4 {
            let row = Slot::at(rows.low + u16::from(i));
            self.access(address.plus(4 * i32::from(i)), action, 4, row, [row; 2]);
        }
    }

    pub fn load(&mut self, address: Address, element: Element, destination: Slot) {
        if !element.signed && element.half.is_none() {
            return self.transfer(address, Action::Load, element.bytes, destination);
        }
        let mut value = self.temporary_rows(1);
        self.transfer(address, Action::Load, element.bytes, value);
        if element.signed {
            value = self.apply(
                stage::extract(if element.bytes == 1 { Select::Byte(0) } else { Select::Word(0) }, true),
                &[value],
            );
        }
        if let Some(half) = element.half {
            value = self
                .apply(stage::insert(Select::Word(half), self.other_half_of_load()), &[value, destination]);
        }
        self.commit(value, destination, Place::Row);
    }

    /// With SRAM ECC, memory writes whole registers.
    pub fn other_half_of_load(&self) -> Unused {
        let has_ecc = self.program.target.has(Feature::SramEcc) && self.program.sram_ecc != Some(false);
        if has_ecc { Unused::Pad } else { Unused::Preserve }
    }

    pub fn store(&mut self, address: Address, element: Element, mut data: Slot) {
        if element.half == Some(1) {
            data = self.apply(stage::extract(Select::Word(1), false), &[data]);
        }
        self.transfer(address, Action::Store, element.bytes, data);
    }

    /// Where an atomic's old value goes, whether or not the instruction returns it.
    pub fn returned_rows(&mut self, bytes: u8) -> Slot {
        match self.inst.reg(Role::Dst) {
            Some(reg) => self.destination_rows(reg),
            None => self.temporary_rows(u16::from(bytes / 4)),
        }
    }

    pub fn operand_rows(&self, role: Role) -> Result<Slot> {
        Ok(self.source_rows(self.reg(role)?))
    }

    fn scalar_or_zero(&mut self, role: Role) -> Result<u16> {
        Ok(self.scalars(self.inst.operand(role).map_or(Value::Off, |operand| operand.value))?.low)
    }

    fn vector_address(&mut self) -> Result<Address> {
        let (inst, modifiers) = (self.inst, self.inst.modifiers);
        let given = inst.reg(Role::Address).map_or(NO_ROWS, |reg| self.source_rows(reg));
        let single = Slot { high: row::ZERO, ..given };
        let (base, offset) = (self.scalar_or_zero(Role::Base)?, self.scalar_or_zero(Role::Offset)?);
        let (addressing, rows, scalars) = match inst.spec.format {
            Format::Flat => (Addressing::Flat, given, (base, offset)),
            Format::Global if base == scalar::ZERO => (Addressing::Wide, given, (base, offset)),
            Format::Global => (Addressing::Based, single, (base, offset)),
            Format::Scratch => (Addressing::Private, single, (scalar::ZERO, base)),
            _ if modifiers.addr64 => (Addressing::WideBuffer, given, (base, offset)),
            _ if modifiers.idxen => {
                let rows =
                    Slot { low: if modifiers.offen { given.high } else { row::ZERO }, high: given.low };
                (Addressing::IndexedBuffer, rows, (base, offset))
            }
            _ => (Addressing::Buffer, single, (base, offset)),
        };
        Ok(Address {
            addressing,
            rows,
            scalars: Slot { low: scalars.0, high: scalars.1 },
            offset: modifiers.offset,
        })
    }

    pub fn vector_memory(&mut self) -> Result {
        let (_, name) = self.inst.spec.mnemonic.split_once('_').ok_or(NO_SEMANTICS)?;
        // Memory here is always coherent, so the cache operations have nothing to do.
        let Some((kind @ ("load" | "store" | "atomic"), name)) = name.split_once('_') else { return Ok(()) };
        let address = self.vector_address()?;
        if let Some(name) = name.strip_prefix("format_") {
            return self.typed_buffer(name, address);
        }
        if kind == "atomic" {
            let ((mut atomic, bytes), data) = (atomic_named(name)?, self.operand_rows(Role::Data0)?);
            // The manuals say that these flush too, but LLVM relies on their keeping denormals.
            if atomic == Atomic::FloatAddFlushed && self.program.target.has(Feature::Gfx940Insts) {
                atomic = Atomic::FloatAddExact;
            }
            let result = self.returned_rows(bytes);
            self.access(
                address,
                Action::Atomic(atomic),
                bytes,
                result,
                [data, Slot::at(data.low + u16::from(bytes / 4))],
            );
            return Ok(());
        }
        let element = Element::named(name.trim_start_matches("lds_"))?;
        match (kind, self.inst.modifiers.lds) {
            ("load", false) => {
                let destination = self.destination_rows(self.reg(Role::Dst)?);
                self.load(address, element, destination);
                self.report_resident(destination, element.bytes.div_ceil(4));
            }
            ("load", true) => {
                let (rows, words) = (self.temporary_rows(4), element.bytes.div_ceil(4));
                self.load(address, element, rows);
                let in_lds = self.lane_slots_in_lds(words)?;
                self.store(in_lds, Element::words(words), rows);
            }
            (_, false) => self.store(address, element, self.operand_rows(Role::Data0)?),
            (_, true) => {
                let (rows, in_lds) = (self.temporary_rows(1), self.lane_slots_in_lds(1)?);
                self.load(in_lds, element, rows);
                self.store(address, element, rows);
            }
        }
        Ok(())
    }

    /// With `tfe`, the register after the data says whether the access failed. None does here.
    pub fn report_resident(&mut self, destination: Slot, words: u8) {
        if self.inst.modifiers.tfe {
            self.emit_into(stage::constant(0), Slot::at(destination.low + u16::from(words)), &[]);
        }
    }

    /// The LDS addresses of the transfers that have no address register: M0, the offset, and a slot a lane.
    pub fn lane_slots_in_lds(&mut self, words: u8) -> Result<Address> {
        let bits = self.program.target.lds_size.next_power_of_two().ilog2().max(16);
        let base = self.apply(alu::scalar::extract(0, bits), &[Slot::at(scalar::M0)]);
        let sources = [
            Slot::at(row::LANE_ID),
            self.row_constant(if words == 1 { 2 } else { 4 }),
            self.broadcast(base.low),
        ];
        let rows = Slot { high: row::ZERO, ..self.apply(self.kernel("lshl_add_u32")?, &sources) };
        Ok(Address {
            addressing: Addressing::Lds,
            rows,
            scalars: Slot::at(scalar::ZERO),
            offset: self.inst.modifiers.offset,
        })
    }

    pub fn scalar_memory(&mut self) -> Result {
        let name = &self.inst.spec.mnemonic[2..];
        if name.starts_with("scratch") {
            return Err(Unsupported::SCALAR_SCRATCH);
        }
        if name.starts_with("mem") {
            self.emit_into(cross_lane::clock(), Slot::at(self.reg(Role::Dst)?.index), &[]);
            return Ok(());
        }
        let (addressing, name) = name
            .strip_prefix("buffer_")
            .map_or((Addressing::Scalar, name), |name| (Addressing::ScalarBuffer, name));
        let Some((kind @ ("load" | "store" | "atomic"), name)) = name.split_once('_') else { return Ok(()) };
        let scalars =
            Slot { low: self.scalar_or_zero(Role::Base)?, high: self.scalar_or_zero(Role::Offset)? };
        let address = Address { addressing, rows: NO_ROWS, scalars, offset: self.inst.modifiers.offset };
        let (action, bytes) = match kind {
            "load" => (Action::Load, Element::named(name)?.bytes),
            "store" => (Action::Store, Element::named(name)?.bytes),
            _ => atomic_named(name).map(|(atomic, bytes)| (Action::Atomic(atomic), bytes))?,
        };
        let data = self.inst.reg(Role::Data0).map_or(0, |reg| reg.index);
        let result =
            self.inst.reg(Role::Dst).map_or_else(|| self.temporary_scalars(2), |reg| Slot::at(reg.index));
        self.access(address, action, bytes, result, [Slot::at(data), Slot::at(data + u16::from(bytes / 4))]);
        Ok(())
    }
}
