//! Vector ALU instructions: the steps that fetch and modify sources, the operation, and those that follow.

use std::borrow::Cow;

use isa_spec::{
    Family, Flag, Form, Format, Generation, Operand, OutputScale, Reg, RegFile, Role, Select, Unused, Value,
};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use super::small_float::Conversion;
use crate::alu::{self, FloatFormat, Flush, Kernel, Port, cross_lane, stage};
use crate::lanes::{self, ALL_LANES};
use crate::registers::{Place, Slot, row, scalar};

pub const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];

/// The name under which the ALU knows an operation, and whether its first two sources are swapped.
/// Accumulating forms and those with a literal become the three-source operation.
pub fn canonical(name: &str) -> (Cow<'_, str>, bool) {
    let Some((stem, rest)) = name.split_once('_') else { return (name.into(), false) };
    let is_reversed = stem.ends_with("rev") && stem != "bfrev";
    let plain = match stem {
        "mac" | "madak" | "madmk" => "mad",
        "fmac" | "fmaak" | "fmamk" => "fma",
        "dot2c" | "dot4c" | "dot8c" => &stem[..4],
        _ if is_reversed => &stem[..stem.len() - 3],
        // The legacy 16-bit forms differ only in what becomes of the other half of the result.
        _ if name.ends_with("16") && name.contains("legacy_") => {
            return (name.replace("legacy_", "").into(), false);
        }
        _ => return (name.into(), false),
    };
    (format!("{plain}_{rest}").into(), is_reversed)
}

/// The lanes that DPP lets an instruction write, in a scalar pair.
type Enabled = Option<Slot>;

impl Builder<'_> {
    pub fn vector_instruction(&mut self) -> Result {
        let name = &self.inst.spec.mnemonic[2..];
        match name {
            "nop" | "clrexcp" => Ok(()),
            "readlane_b32" | "readfirstlane_b32" | "writelane_b32" => self.lane_access(name),
            "swap_b32" => self.swap(),
            "mbcnt_lo_u32_b32" => self.count_lanes_below(0),
            "mbcnt_hi_u32_b32" => self.count_lanes_below(32),
            "mqsad_u32_u8" => self.four_masked_distances(),
            "movrels_b32" | "movreld_b32" | "movrelsd_b32" => self.simple(stage::copy(), false),
            "permlane16_swap_b32" => self.swap_lanes(16),
            "permlane32_swap_b32" => self.swap_lanes(32),
            "alignbit_b32" | "alignbyte_b32" if self.inst.modifiers.op_sel != 0 => {
                Err(Unsupported::UNDOCUMENTED)
            }
            "mfma_ld_scale_b32" => Err(Unsupported::LONE_SCALE),
            _ if name.starts_with("interp") => self.interpolation(),
            _ if self.inst.spec.format == Format::Vopc => self.compare(name),
            _ if name.starts_with("pk_") => self.packed(&name[3..]),
            _ if name.contains("_mix") => self.mixed_precision(name),
            _ if let Some(conversion) = Conversion::named(name, self.program.target) => {
                self.small_floats(conversion)
            }
            _ => match alu::convert::half_of_pair(name, self.mode()) {
                Some(kernel) => self.pair_of_halves(kernel),
                None => {
                    let (name, swapped) = canonical(name);
                    self.simple(self.kernel(&name)?, swapped)
                }
            },
        }
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (modifiers, generation) = (&self.inst.modifiers, self.program.target.generation);
        let has_carry = self.inst.operand(Role::CarryOut).is_some();
        let saturates = modifiers.clamp && generation >= Generation::Gfx8;
        let with_table = |kernel: Kernel| {
            if name.starts_with("bitop3") { kernel.with(modifiers.bitop3.into()) } else { kernel }
        };
        alu::float::kernel(name, self.mode(), generation)
            .or_else(|| saturates.then(|| alu::integer::saturating(name, has_carry)).flatten())
            .or_else(|| alu::integer::kernel(name, has_carry).map(with_table))
            .or_else(|| alu::convert::kernel(name, self.mode()))
            .or_else(|| alu::integer::accumulating(name).map(|kernel| kernel.with(saturates.into())))
            .or_else(|| alu::convert::dot(name, self.program.target.family == Family::Gfx90a))
            .ok_or(NO_SEMANTICS)
    }

    /// An operand, after any indexing by M0. `position` is 3 for the destination.
    pub fn indexed_operand(&self, position: usize) -> Result<Operand> {
        let inst = self.inst;
        // An accumulating instruction's last source is its destination, and is indexed as that.
        let (position, operand) = match SOURCES.get(position).and_then(|&role| inst.operand(role)) {
            Some(source) => (position, source),
            None => (3, inst.operand(Role::Dst).ok_or(NO_SEMANTICS)?),
        };
        let mut operand = *operand;
        if let Value::Reg(reg) = &mut operand.value {
            *reg = self.context.indexed(inst, position, *reg);
        }
        Ok(operand)
    }

    /// The rows of the destination.
    pub fn destination(&mut self) -> Result<Slot> {
        let Value::Reg(reg) = self.indexed_operand(3)?.value else { return Err(NO_SEMANTICS) };
        Ok(self.destination_rows(reg))
    }

    /// Fetches a source, moves it between lanes, takes a part of it, and changes its sign.
    pub fn source(&mut self, position: usize, port: Port, enabled: &mut Enabled) -> Result<Slot> {
        if port.place == Place::LaneMask {
            return self.scalars(
                self.inst
                    .operand(Role::Src2)
                    .filter(|_| position == 2)
                    .map_or(Value::Reg(Reg::VCC), |mask| mask.value),
            );
        }
        let (operand, wide) = (self.indexed_operand(position)?, port.place == Place::RowPair);
        let mut value = self.rows(operand.value, wide)?;
        let is_narrow = port.used >> 16 == 0;
        let part = match self.inst.form {
            Form::Dpp(dpp) if position == 0 => {
                (value, *enabled) = self.move_across_lanes(value, wide, dpp);
                Select::Dword
            }
            Form::Sdwa(sdwa) if position < 2 => sdwa.src[position],
            _ if operand.ty.bits() == 16 && self.inst.modifiers.op_sel >> position & 1 != 0 => {
                Select::Word(1)
            }
            _ => Select::Dword,
        };
        if part != Select::Dword && !(part == Select::Word(0) && is_narrow) {
            value = self.apply(stage::extract(part, operand.sext), &[value]);
        }
        if self.inst.spec.mnemonic.starts_with("v_dot") {
            return Ok(self.dot_source(value, operand, position));
        }
        Ok(self.with_sign(value, operand.ty.bits(), operand.abs, operand.neg))
    }

    pub fn with_sign(&mut self, value: Slot, bits: u32, abs: bool, neg: bool) -> Slot {
        match bits {
            _ if !abs && !neg => value,
            64 => Slot { high: self.with_sign(value.upper(), 32, abs, neg).low, ..value },
            _ => self.apply(stage::change_sign(1 << (bits - 1), abs, neg), &[value]),
        }
    }

    fn move_across_lanes(&mut self, value: Slot, wide: bool, dpp: isa_spec::Dpp) -> (Slot, Enabled) {
        let map = Slot::at(self.pool.lane_map(cross_lane::dpp_map(dpp.control)));
        let (moved, valid) = (self.temporary_rows(2), self.temporary_scalars(2));
        self.emit(cross_lane::gather(), moved, valid.low, &[value, map]);
        if wide {
            self.emit(cross_lane::gather(), moved.upper(), valid.low, &[value.upper(), map]);
        }
        let mask = cross_lane::dpp_enabled(dpp.row_mask, dpp.bank_mask);
        let masked = (mask != ALL_LANES).then(|| self.scalar_constant(mask));
        let enabled = match masked {
            _ if dpp.bound_ctrl => masked,
            Some(mask) => Some(self.apply(alu::scalar::and_masks(), &[valid, mask])),
            None => Some(valid),
        };
        (moved, enabled)
    }

    fn sources(&mut self, kernel: &Kernel, swapped: bool) -> Result<([Slot; 4], Enabled)> {
        let (mut sources, mut enabled) = ([Slot::default(); 4], None);
        for (i, &port) in kernel.sources.iter().enumerate().filter(|(_, port)| port.place != Place::None) {
            sources[i] = self.source(if swapped && i < 2 { 1 - i } else { i }, port, &mut enabled)?;
        }
        Ok((sources, enabled))
    }

    /// The operation itself, with the denormal mode, `omod` and the float `clamp` around it.
    pub fn compute(&mut self, kernel: Kernel, sources: &[Slot], flag: u16) -> Slot {
        let mut result = self.compute_unmodified(kernel, sources, flag);
        let Some(format) = kernel.result.float else { return result };
        if self.approximate_ulp
            && let Some(shift) = alu::approximate::shift(&self.inst.spec.mnemonic[2..], format)
        {
            result = self.apply(shift, &[sources[0], result]);
        }
        self.modify_result(result, format)
    }

    pub fn compute_unmodified(&mut self, kernel: Kernel, sources: &[Slot], flag: u16) -> Slot {
        let mode = self.mode();
        let flushes = |keeps: bool| kernel.flush == Flush::Always || kernel.flush != Flush::Never && !keeps;
        let result = self.temporary_rows(kernel.result.place.cells(Slot::default()).count() as u16);
        self.scoped(|builder| {
            let mut inputs = [Slot::default(); 4];
            for ((input, &source), port) in inputs.iter_mut().zip(sources).zip(kernel.sources) {
                let format = port.float.filter(|&format| flushes(mode.keeps_input_denormals(format)));
                *input = format
                    .filter(|_| kernel.flush != Flush::ResultByMode)
                    .map_or(source, |format| builder.flush(source, format));
            }
            builder.emit(kernel, result, flag, &inputs);
        });
        match kernel.result.float {
            Some(format) if flushes(mode.keeps_output_denormals(format)) => self.flush(result, format),
            _ => result,
        }
    }

    pub fn modify_result(&mut self, mut result: Slot, format: FloatFormat) -> Slot {
        let (mode, modifiers) = (self.mode(), self.inst.modifiers);
        if modifiers.omod != OutputScale::None && !mode.is_ieee() && !mode.keeps_output_denormals(format) {
            result = self.apply(stage::output_scale(format, modifiers.omod), &[result]);
        }
        if modifiers.clamp { self.apply(stage::clamp(format, mode), &[result]) } else { result }
    }

    fn simple(&mut self, kernel: Kernel, swapped: bool) -> Result {
        let operand = self.indexed_operand(0)?;
        let is_move = matches!(self.inst.spec.mnemonic, "v_mov_b32" | "v_accvgpr_write_b32");
        if is_move && matches!(self.inst.form, Form::Native | Form::E64) {
            // The commonest instruction of all needs no staged copy of a scalar, and no row for a constant.
            let direct = match operand.value {
                Value::Const(bits) => Some((stage::constant(bits as u32), 0)),
                Value::Reg(Reg { file: RegFile::Scalar, index, .. }) => Some((stage::broadcast(), index)),
                _ => None,
            };
            if let Some((kernel, slot)) = direct {
                return self.destination().map(|result| self.emit_into(kernel, result, &[Slot::at(slot)]));
            }
        }
        let (sources, enabled) = self.sources(&kernel, swapped)?;
        let carry = self.inst.reg(Role::CarryOut).map_or(0, |reg| reg.index);
        let result = self.compute(kernel, &sources, carry);
        if let (Some(enabled), Place::LaneMask) = (enabled, kernel.flag) {
            self.emit_into(alu::scalar::and_masks(), Slot::at(carry), &[Slot::at(carry), enabled]);
        }
        self.write_back(result, kernel.result, enabled)
    }

    /// Puts a result in its part of the destination, in the lanes that may be written.
    pub fn write_back(&mut self, mut result: Slot, port: Port, enabled: Enabled) -> Result {
        let destination = self.destination()?;
        let is_half = port.used >> 16 == 0;
        let (part, unused) = match self.inst.form {
            Form::Sdwa(sdwa) => (sdwa.dst, sdwa.unused),
            _ if is_half && self.inst.modifiers.op_sel & 8 != 0 => (Select::Word(1), Unused::Preserve),
            _ if is_half && self.inst.spec.has(Flag::PartialDst) => (Select::Word(0), Unused::Preserve),
            _ => (Select::Dword, Unused::Pad),
        };
        if part != Select::Dword {
            result = self.apply(stage::insert(part, unused), &[result, destination]);
        }
        match enabled {
            None => self.commit(result, destination, port.place),
            Some(enabled) => {
                self.emit_into(stage::select(), destination, &[destination, result, enabled]);
                if port.place == Place::RowPair {
                    self.emit_into(
                        stage::select(),
                        destination.upper(),
                        &[destination.upper(), result.upper(), enabled],
                    );
                }
            }
        }
        Ok(())
    }

    /// The `s` forms differ only in the exceptions that they raise. The `x` forms write EXEC as well.
    fn compare(&mut self, name: &str) -> Result {
        let (stem, comparison) = name.split_once('_').ok_or(NO_SEMANTICS)?;
        let (kernel, swapped) = alu::compare::kernel(comparison).ok_or(NO_SEMANTICS)?;
        let (sources, enabled) = self.sources(&kernel, swapped)?;
        let mask = Slot::at(self.reg(Role::Dst)?.index);
        self.compute(kernel, &sources, mask.low);
        if let Some(enabled) = enabled {
            self.emit_into(alu::scalar::and_masks(), mask, &[mask, enabled]);
        }
        if stem.ends_with('x') {
            self.emit_into(alu::scalar::copy(true), Slot::at(scalar::EXEC), &[mask]);
        }
        Ok(())
    }

    fn lane_access(&mut self, name: &str) -> Result {
        let (kernel, result, source) = match (name, self.indexed_operand(0)?.value) {
            ("writelane_b32", value) => (cross_lane::write_lane(), self.destination()?, self.scalars(value)?),
            (_, Value::Reg(reg)) if reg.file != RegFile::Scalar => {
                let kernel = if name == "readlane_b32" {
                    cross_lane::read_lane()
                } else {
                    cross_lane::read_first_lane()
                };
                (kernel, Slot::at(self.reg(Role::Dst)?.index), self.source_rows(reg))
            }
            (_, value) => (
                cross_lane::read_first_lane(),
                Slot::at(self.reg(Role::Dst)?.index),
                self.rows(value, false)?,
            ),
        };
        let lane =
            if name == "readfirstlane_b32" { Slot::default() } else { self.scalar_operand(Role::Src1)? };
        self.emit_into(kernel, result, &[source, lane]);
        Ok(())
    }

    /// The destination and the source of an instruction that writes both.
    fn swapped_rows(&mut self) -> Result<[Slot; 2]> {
        let Value::Reg(other) = self.indexed_operand(0)?.value else { return Err(NO_SEMANTICS) };
        Ok([self.destination()?, self.destination_rows(other)])
    }

    /// Swaps the destination's lanes that have the bit `distance` with the source's that lack it.
    fn swap_lanes(&mut self, distance: usize) -> Result {
        let ([destination, source], modifiers) = (self.swapped_rows()?, self.inst.modifiers);
        let upper = lanes::mask_where(|lane| lane & distance != 0);
        let map = Slot::at(self.pool.lane_map(std::array::from_fn(|lane| (lane ^ distance) as u8)));
        let moves =
            [(destination, source, upper), (source, destination, !upper)].map(|(to, from, takers)| {
                let (moved, valid) = (self.temporary_rows(1), self.temporary_scalars(2));
                let mut enabled = self.scalar_constant(takers);
                self.emit(cross_lane::gather(), moved, valid.low, &[from, map]);
                if modifiers.fetch_inactive {
                    lanes::each(takers)
                        .for_each(|lane| self.copy_lane((from, lane ^ distance), (moved, lane)));
                } else if !modifiers.bound_ctrl {
                    enabled = self.apply(alu::scalar::and_masks(), &[valid, enabled]);
                }
                (to, moved, enabled)
            });
        for (to, moved, enabled) in moves {
            self.emit_into(stage::select(), to, &[to, moved, enabled]);
        }
        Ok(())
    }

    /// Copies one lane of a row to one lane of another, whatever EXEC is.
    fn copy_lane(&mut self, (from, from_lane): (Slot, usize), (to, to_lane): (Slot, usize)) {
        self.scoped(|builder| {
            let [from_lane, to_lane] = [from_lane, to_lane].map(|lane| builder.scalar_constant(lane as u64));
            let word = builder.apply(cross_lane::read_lane(), &[from, from_lane]);
            builder.emit_into(cross_lane::write_lane(), to, &[word, to_lane]);
        });
    }

    fn swap(&mut self) -> Result {
        let [destination, other] = self.swapped_rows()?;
        let old = self.apply(stage::copy(), &[destination]);
        self.emit_into(stage::copy(), destination, &[other]);
        self.emit_into(stage::copy(), other, &[old]);
        Ok(())
    }

    fn count_lanes_below(&mut self, first_lane: u32) -> Result {
        let count = self.kernel("bcnt_u32_b32")?;
        let ([mask, addend, ..], enabled) = self.sources(&count, false)?;
        let below = self.apply(alu::integer::lanes_below(first_lane), &[mask, Slot::at(row::LANE_ID)]);
        let result = self.apply(count, &[below, addend]);
        self.write_back(result, count.result, enabled)
    }

    fn four_masked_distances(&mut self) -> Result {
        let (distance, align) = (self.kernel("msad_u8")?, self.kernel("alignbyte_b32")?);
        let bytes = self.rows(self.value(Role::Src0)?, true)?;
        let reference = self.rows(self.value(Role::Src1)?, false)?;
        let (sums, destination) = (self.source_rows(self.reg(Role::Src2)?), self.destination()?);
        let results = [0, 1, 2, 3].map(|i| {
            let by = self.row_constant(i.into());
            let window = self.apply(align, &[bytes.upper(), bytes, by]);
            self.apply(distance, &[window, reference, Slot::at(sums.low + i)])
        });
        for (row, result) in (destination.low..).zip(results) {
            self.emit_into(stage::copy(), Slot::at(row), &[result]);
        }
        Ok(())
    }
}
