//! LDS and GDS instructions, and the lane permutations that use the same hardware.

use isa_spec::{Generation, Role};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use super::memory::{Address, Element, NO_ROWS};
use crate::alu::value::{Control, Imm, Uniform};
use crate::alu::{self, cross_lane, lanewise, serial, stage};
use crate::memory::{Action, Addressing, Atomic};
use crate::registers::{Slot, row, scalar};

/// From a name such as `min_i64`: the operation and its size in bytes.
fn atomic_named(name: &str) -> Result<(Atomic, u8)> {
    let (stem, operand_type) = name.rsplit_once('_').ok_or(NO_SEMANTICS)?;
    let atomic = match (stem, &operand_type[..1]) {
        ("add", _) if operand_type == "f32" => Atomic::FloatAddByMode,
        ("add", "f") => Atomic::FloatAddExact,
        ("min", "f") => Atomic::FloatMinByMode,
        ("max", "f") => Atomic::FloatMaxByMode,
        ("cmpst", "f") => Atomic::FloatCompareSwap,
        ("min", "i") => Atomic::SignedMin,
        ("max", "i") => Atomic::SignedMax,
        ("min", _) => Atomic::UnsignedMin,
        ("max", _) => Atomic::UnsignedMax,
        ("cmpst", _) => Atomic::CompareSwap,
        ("wrxchg" | "write", _) => Atomic::Swap,
        ("mskor", _) => Atomic::MaskOr,
        ("wrap", _) => Atomic::Wrap,
        ("condxchg32", _) => Atomic::ConditionalSwap,
        ("pk_add", "f") => Atomic::PackedF16AddByMode,
        ("pk_add", _) => Atomic::PackedBf16AddByMode,
        _ => super::memory::atomic_named(stem)?.0,
    };
    Ok((atomic, if operand_type.ends_with("64") { 8 } else { 4 }))
}

impl Builder<'_> {
    pub fn lds_instruction(&mut self) -> Result {
        let name = self.inst.spec.mnemonic[3..].replace("_rtn", "");
        let (stem, rest) = name.split_once('_').unwrap_or((&name, ""));
        match stem {
            "nop" => Ok(()),
            "gws" | "ordered" => Err(Unsupported::WAVE_SYNC),
            "read" if let Some((_, width)) = rest.split_once("_tr_b") => {
                self.read_transposed(width.parse().map_err(|_| NO_SEMANTICS)?)
            }
            "swizzle" | "permute" | "bpermute" => self.permute(stem),
            "append" => self.count_lanes(Atomic::Add),
            "consume" => self.count_lanes(Atomic::Sub),
            _ if rest.starts_with("src2") => self.second_address(&name.replace("_src2", "")),
            _ if stem.trim_end_matches("st64").ends_with('2') => self.two_addresses(stem, rest),
            "read" | "write" => {
                let (address, element) = match rest.strip_prefix("addtid_") {
                    Some(size) => (self.lane_slots_in_lds(1)?, Element::named(size)?),
                    None => (self.lds_address()?, Element::named(rest)?),
                };
                if stem == "read" {
                    let destination = self.destination_rows(self.reg(Role::Dst)?);
                    self.load(address, element, destination);
                } else {
                    self.store(address, element, self.operand_rows(Role::Data0)?);
                }
                Ok(())
            }
            _ => {
                let ((atomic, bytes), mut address) = (atomic_named(&name)?, self.lds_address()?);
                if atomic == Atomic::ConditionalSwap {
                    let aligned =
                        serial(|address: u16, Imm(offset)| address.wrapping_add(offset as u16) & !7);
                    let aligned = self.apply(aligned.with(address.offset as u32), &[address.rows]);
                    address = Address { offset: 0, ..self.lds_address_in(aligned.low) };
                }
                let mut data =
                    [self.operand_rows(Role::Data0)?, self.operand_rows(Role::Data1).unwrap_or(NO_ROWS)];
                // Unlike every other compare-and-swap, this one has the value to compare with first.
                if stem == "cmpst" {
                    data.reverse();
                }
                let result = self.returned_rows(bytes);
                self.access(address, Action::Atomic(atomic), bytes, result, data);
                Ok(())
            }
        }
    }

    fn lds_address_in(&self, row: u16) -> Address {
        let (addressing, limit) = match self.program.target.generation {
            _ if self.inst.modifiers.gds => (Addressing::Gds, scalar::M0),
            Generation::Gfx9 => (Addressing::Lds, scalar::ZERO),
            _ => (Addressing::AlignedLds, scalar::M0),
        };
        let scalars = Slot { low: scalar::ZERO, high: limit };
        Address {
            addressing,
            rows: Slot { low: row, high: row::ZERO },
            scalars,
            offset: self.inst.modifiers.offset,
        }
    }

    pub fn lds_address(&self) -> Result<Address> {
        Ok(self.lds_address_in(self.operand_rows(Role::Address)?.low))
    }

    fn two_addresses(&mut self, stem: &str, size: &str) -> Result {
        let (element, modifiers) = (Element::named(size)?, self.inst.modifiers);
        let (stride, words) =
            (i32::from(element.bytes) * if stem.ends_with("st64") { 64 } else { 1 }, element.bytes / 4);
        let destination = self.inst.reg(Role::Dst);
        let address = self.lds_address()?;
        let is_contiguous = i32::from(modifiers.offset1) * stride
            == i32::from(modifiers.offset0) * stride + i32::from(element.bytes);
        if let Some(reg) = destination
            .filter(|_| is_contiguous && stem.starts_with("read") && address.addressing == Addressing::Lds)
        {
            let rows = self.destination_rows(reg);
            self.load(address.plus(i32::from(modifiers.offset0) * stride), Element::words(2 * words), rows);
            return Ok(());
        }
        // The first result must not replace what the second access still needs.
        let mut unclobbered = |role: Role| -> Result<Slot> {
            let reg = self.reg(role)?;
            let rows = self.source_rows(reg);
            let is_clobbered =
                destination.is_some_and(|first| isa_spec::Reg { count: words, ..first }.overlaps(reg));
            Ok(if is_clobbered {
                self.apply(if reg.count == 1 { stage::copy() } else { stage::copy_pair() }, &[rows])
            } else {
                rows
            })
        };
        let (address, second) = (unclobbered(Role::Address)?, unclobbered(Role::Data1).unwrap_or(NO_ROWS));
        let data = [self.operand_rows(Role::Data0).unwrap_or(NO_ROWS), second];
        let results = destination.map_or(NO_ROWS, |reg| self.destination_rows(reg));
        let action = match &stem[..3] {
            "rea" => Action::Load,
            "wri" => Action::Store,
            _ => Action::Atomic(Atomic::Swap),
        };
        for (i, offset) in [modifiers.offset0, modifiers.offset1].into_iter().enumerate() {
            let result = Slot::at(results.low + i as u16 * u16::from(words));
            let address = self.lds_address_in(address.low).plus(i32::from(offset) * stride);
            self.access(address, action, element.bytes, result, [data[i]; 2]);
        }
        Ok(())
    }

    /// Each 16 lanes read a matrix of 16 columns, row by row, and then each of them takes one column.
    fn read_transposed(&mut self, width: u32) -> Result {
        let destination = self.reg(Role::Dst)?;
        let (words, count) = (u16::from(destination.count), 32 * u32::from(destination.count) / width);
        let [loaded, moved, results] = [0; 3].map(|_| self.temporary_rows(words));
        self.load(self.lds_address()?, Element::words(destination.count), loaded);
        let positions = self.pool.lane_map(std::array::from_fn(|lane| (lane as u32 % count * width) as u8));
        let pick = serial(|a: u32, b: u32, c: u32, Control(position): Control<127>| {
            ((u128::from(c) << 64 | u128::from(b) << 32 | u128::from(a)) >> position) as u32
        });
        let sources = [0, 1, 2].map(|i| Slot::at(if i < words { moved.low + i } else { row::ZERO }));
        for index in 0..count {
            let holder =
                |lane: usize| (lane as u32 / 16 * 16 + (16 * index + lane as u32 % 16) / count) as u8;
            let holders = Slot::at(self.pool.lane_map(std::array::from_fn(holder)));
            for (i, &row) in (0..words).zip(&sources) {
                self.emit_into(cross_lane::gather(), row, &[Slot::at(loaded.low + i), holders]);
            }
            self.scoped(|builder| {
                let value =
                    builder.apply(pick.bitwise(), &[sources[0], sources[1], sources[2], Slot::at(positions)]);
                builder.append_field(results, index * width, width, value);
            });
        }
        self.commit_rows(results, destination);
        Ok(())
    }

    /// The operand of these atomics is in LDS too, at a distance that the offset or the address gives.
    fn second_address(&mut self, name: &str) -> Result {
        let ((atomic, bytes), offset) = (atomic_named(name)?, self.inst.modifiers.offset as u32);
        let mut first = self.operand_rows(Role::Address)?;
        let (second, distance) = if offset & 0x8000 != 0 {
            let second = self.apply(serial(|a: i32| (a & 0x1_ffff) + (a >> 17) * 4), &[first]);
            first = self.apply(serial(|a: u32| a & 0x1_ffff), &[first]);
            (second, 0)
        } else {
            (first, (offset << 17) as i32 >> 15)
        };
        let at = |builder: &Self, rows: Slot, offset| Address { offset, ..builder.lds_address_in(rows.low) };
        let (data, result) = (self.temporary_rows(2), self.temporary_rows(2));
        self.load(at(self, second, distance), Element::words(bytes / 4), data);
        self.access(at(self, first, 0), Action::Atomic(atomic), bytes, result, [data; 2]);
        Ok(())
    }

    /// Adds or subtracts the number of active lanes once, and gives every lane the old value.
    fn count_lanes(&mut self, atomic: Atomic) -> Result {
        let lane_ids = Slot::at(row::LANE_ID);
        let count = self.apply(alu::scalar::count_lanes(), &[Slot::at(scalar::EXEC)]);
        let leader = self.apply(cross_lane::read_first_lane(), &[lane_ids]);
        let only_leader =
            serial(|lane: u32, Uniform(leader), Uniform(count)| if lane == leader { count } else { 0 });
        let data = self.apply(only_leader, &[lane_ids, leader, count]);
        let address = if self.inst.modifiers.gds {
            self.lds_address_in(row::ZERO)
        } else {
            let base = self.apply(alu::scalar::extract(0, 16), &[Slot::at(scalar::M0)]);
            let base = self.broadcast(base.low);
            Address { addressing: Addressing::Lds, ..self.lds_address_in(base.low) }
        };
        let old = self.temporary_rows(1);
        self.access(address, Action::Atomic(atomic), 4, old, [data; 2]);
        let old = self.apply(cross_lane::read_first_lane(), &[old]);
        let destination = self.destination_rows(self.reg(Role::Dst)?);
        self.emit_into(stage::broadcast(), destination, &[old]);
        Ok(())
    }

    fn permute(&mut self, stem: &str) -> Result {
        let offset = self.inst.modifiers.offset;
        let first = self.operand_rows(Role::Address).or_else(|_| self.operand_rows(Role::Data0))?;
        let (data, lanes) = if stem == "swizzle" {
            (
                first,
                Slot::at(
                    self.pool
                        .lane_map(cross_lane::swizzle_map(offset as u16, self.program.target.generation)),
                ),
            )
        } else {
            let lane = lanewise(|address: u32, Imm(offset)| address.wrapping_add(offset) >> 2 & 63);
            (self.operand_rows(Role::Data0)?, self.apply(lane.with(offset as u32).reading(0, 0xff), &[first]))
        };
        let destination = self.destination_rows(self.reg(Role::Dst)?);
        self.emit_into(
            if stem == "permute" { cross_lane::scatter() } else { cross_lane::gather() },
            destination,
            &[data, lanes],
        );
        Ok(())
    }

    /// The operand that every lane reads from the LDS address in M0, whose bits 18:16 give its type.
    pub fn lds_direct(&mut self) -> Slot {
        let m0 = self.context.m0.unwrap_or(0);
        let element = Element { bytes: 1 << (m0 >> 16 & 3).min(2), signed: m0 >> 16 & 6 == 4, half: None };
        let address = Address {
            addressing: Addressing::Lds,
            rows: NO_ROWS,
            scalars: Slot::at(scalar::ZERO),
            offset: (m0 & 0xffff) as i32,
        };
        let value = self.temporary_rows(1);
        self.load(address, element, value);
        value
    }
}
