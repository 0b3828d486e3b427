//! Carries unknown bits through one ALU operation.
//!
//! No opcode has a second definition for this. Where single bits matter, the operation itself is run
//! with the unknown bits of each source all clear and all set, and the results are compared.

use super::{Origin, Shadow, Source};
use crate::alu::{Kernel, Port, Rule, Shape, cross_lane};
use crate::lanes::{self, ALL_LANES, LANES, Row};
use crate::memory::Env;
use crate::op::{self, Op};
use crate::registers::{Cell, Place, Registers, Slot, row, scalar};
use crate::wave::Wave;

/// Updates a shadow, by default the wave's own, for an operation that is about to run.
pub fn propagate(other: Option<&mut Shadow>, wave: &mut Wave, env: &mut Env, op: &Op, kernel: &Kernel) {
    if kernel.rule == Rule::Matrix {
        return super::matrix::propagate(other.unwrap_or(&mut wave.shadow), &wave.registers, op);
    }
    let exec = wave.registers.exec();
    if kernel.rule == Rule::Texture {
        return crate::graphics::unknown::propagate(other, wave, env, op);
    }
    let is_masked = kernel.is_vector() && kernel.rule != Rule::WriteLane;
    let mut step = Step {
        other,
        wave,
        env,
        op,
        kernel,
        exec: if is_masked { exec } else { ALL_LANES },
        unknown: [0; 4],
    };
    let unsure = if is_masked { step.shadow().scalars.pair(scalar::EXEC) } else { 0 };
    for (i, port) in kernel.sources.iter().enumerate() {
        step.unknown[i] = unknown_lanes(step.shadow(), port, op.sources[i]) & step.exec;
    }
    let origin = step.origin(unsure);
    match kernel.rule {
        Rule::ReadLane | Rule::ReadFirstLane | Rule::WriteLane => step.move_lane(),
        _ if is_masked => step.vector(unsure),
        _ => step.scalar(),
    }
    if let Some(origin) = origin {
        for cell in kernel.result.place.cells(op.result).chain(kernel.flag.cells(Slot::at(op.flag))) {
            if step.shadow().lanes_using(cell, !0) & (step.exec | unsure) != 0 {
                step.shadow_mut().set_origin(cell, origin);
            }
        }
    }
}

/// The lanes for which an operand has unknown bits that count. A scalar counts for all lanes.
#[inline]
fn unknown_lanes(shadow: &Shadow, port: &Port, slot: Slot) -> u64 {
    let (low, high) = (port.used as u32, (port.used >> 32) as u32);
    match port.place {
        Place::None => 0,
        Place::LaneMask => shadow.scalars.pair(slot.low),
        Place::Scalar | Place::ScalarPair => {
            if shadow.scalars.pair(slot.low) & port.used != 0 {
                ALL_LANES
            } else {
                0
            }
        }
        Place::Row => shadow.lanes_using(Cell::Row(slot.low), low),
        Place::RowPair => {
            shadow.lanes_using(Cell::Row(slot.low), low) | shadow.lanes_using(Cell::Row(slot.high), high)
        }
    }
}

/// Every bit from the lowest set one up.
fn upwards(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

struct Step<'a, 'env> {
    other: Option<&'a mut Shadow>,
    wave: &'a mut Wave,
    env: &'a mut Env<'env>,
    op: &'a Op,
    kernel: &'a Kernel,
    exec: u64,
    /// For each source, the lanes in which it is unknown.
    unknown: [u64; 4],
}

/// The bits in which the results of several runs differ.
struct Spread {
    result: [Row; 2],
    flag: u64,
}

impl Step<'_, '_> {
    #[inline(always)]
    fn shadow(&self) -> &Shadow {
        self.other.as_deref().unwrap_or(&self.wave.shadow)
    }

    #[inline(always)]
    fn shadow_mut(&mut self) -> &mut Shadow {
        self.other.as_deref_mut().unwrap_or(&mut self.wave.shadow)
    }

    fn origin(&self, unsure: u64) -> Option<Origin> {
        let cell = match self.unknown.iter().position(|&lanes| lanes != 0) {
            Some(i) => {
                let mut cells = self.kernel.sources[i].place.cells(self.op.sources[i]);
                cells.find(|&cell| self.shadow().lanes_using(cell, !0) & self.exec != 0)?
            }
            None if unsure != 0 => Cell::Scalar(scalar::EXEC + u16::from(unsure as u32 == 0)),
            None if self.kernel.rule == Rule::Clock => {
                return Some(Origin { source: Source::Clock, inst: self.op.inst });
            }
            None => return None,
        };
        Some(self.shadow().origin(cell, self.op.inst))
    }

    fn any(&self) -> u64 {
        self.unknown.iter().fold(0, |any, lanes| any | lanes)
    }

    /// The lanes in which a source that steers the others is unknown.
    fn steered(&self) -> u64 {
        self.kernel
            .sources
            .iter()
            .zip(self.unknown)
            .filter(|(port, _)| port.control)
            .fold(0, |any, (_, lanes)| any | lanes)
    }

    /// The unknown bits of a source, as one lane sees them.
    fn unknown_bits(&self, source: usize, lane: usize) -> u64 {
        let (port, slot) = (self.kernel.sources[source], self.op.sources[source]);
        let words = port.place.cells(slot).map(|cell| u64::from(self.shadow().get(cell, lane)));
        words.zip([0, 32]).fold(0, |bits, (word, shift)| bits | word << shift) & port.used
    }

    /// Whether the two sources of a test for equality differ in a known bit.
    fn surely_differ(&self, lane: usize) -> bool {
        let value =
            |i: usize| self.wave.registers.value(self.kernel.sources[i].place, self.op.sources[i], lane);
        (value(0) ^ value(1))
            & self.kernel.sources[0].used
            & !(self.unknown_bits(0, lane) | self.unknown_bits(1, lane))
            != 0
    }

    fn scalar(&mut self) {
        let (kernel, op) = (self.kernel, self.op);
        let (result, flag) = match kernel.rule {
            Rule::Clock => (!0, false),
            _ if self.any() == 0 => (0, false),
            Rule::Equality => (0, !self.surely_differ(0)),
            Rule::Bitwise | Rule::Carry if self.steered() == 0 => {
                let ([sample, _], [result, flag]) = self.probe_scalar();
                match (kernel.rule, kernel.result.place) {
                    (Rule::Carry, _) => (upwards(result), true),
                    (_, Place::None) => (0, flag != 0),
                    // SCC says whether the result is nonzero, which one known bit settles.
                    _ => (result, result != 0 && sample & !result == 0),
                }
            }
            _ => (!0, true),
        };
        for (cell, word) in kernel.result.place.cells(op.result).zip([result, result >> 32]) {
            self.shadow_mut().set(cell, 0, word as u32);
        }
        if kernel.flag != Place::None {
            self.shadow_mut().set(Cell::Scalar(op.flag), 0, flag.into());
        }
    }

    /// Lanes whose bit of EXEC is `unsure` may or may not be written, so they end up unknown.
    fn vector(&mut self, unsure: u64) {
        let (kernel, op, any) = (self.kernel, self.op, self.any());
        let mut whole = match kernel.rule {
            Rule::Gather | Rule::Scatter if unsure != 0 => self.exec,
            Rule::Scatter if self.steered() != 0 => self.exec,
            Rule::Equality => lanes::each(any)
                .filter(|&lane| !self.surely_differ(lane))
                .fold(0, |all, lane| all | 1 << lane),
            Rule::Whole => any,
            _ => self.steered(),
        };
        let mut flag = whole | unsure;
        let mut spread = None;
        let mut high_only = 0;
        // A lane whose own result is lost can still be the source of another's.
        let open = if kernel.rule == Rule::Gather { self.unknown[0] } else { any & !whole };
        if open != 0 && kernel.rule != Rule::Equality {
            if kernel.shape == Shape::Copy && !self.shadow().is_partial(op.sources[0].low, any) {
                whole = any;
            } else if self.is_carry_from_high_words() {
                high_only = any;
            } else {
                let probed = spread.insert(self.probe());
                flag |= probed.flag;
            }
            if kernel.rule == Rule::Carry {
                flag |= any;
            }
        }
        for (half, cell) in kernel.result.place.cells(op.result).enumerate() {
            let Cell::Row(row) = cell else { continue };
            let used = (kernel.result.used >> (32 * half)) as u32;
            let whole = whole | if half == 1 { high_only } else { 0 };
            let written = self.exec | unsure;
            self.shadow_mut().set_lanes(row, written, unsure | if used == !0 { whole } else { 0 });
            if used != !0 {
                lanes::each(whole & !unsure).for_each(|lane| self.shadow_mut().set(cell, lane, used));
            }
            let Some(Spread { result: [low, high], .. }) = &spread else { continue };
            for lane in lanes::each(self.exec & !whole & !unsure) {
                let bits = u64::from(low[lane]) | u64::from(high[lane]) << 32;
                let bits = if kernel.rule == Rule::Carry { upwards(bits) } else { bits };
                if bits != 0 {
                    self.shadow_mut().set(cell, lane, (bits >> (32 * half)) as u32 & used);
                }
            }
        }
        if kernel.flag != Place::None {
            self.shadow_mut().set_pair(op.flag, flag);
        }
    }

    /// A 32-bit multiply-add is often done in 64 bits, with garbage in the high word of the addend.
    fn is_carry_from_high_words(&self) -> bool {
        let is_high_only = |i: usize| {
            self.unknown[i] == 0
                || self.kernel.sources[i].place == Place::RowPair
                    && self.shadow().lanes(self.op.sources[i].low) & self.exec == 0
        };
        self.kernel.rule == Rule::Carry && (0..4).all(is_high_only)
    }

    fn move_lane(&mut self) {
        let (op, rule) = (self.op, self.kernel.rule);
        let lane = cross_lane::selected_lane(rule, self.wave, op);
        let is_lane_unknown = match rule {
            Rule::ReadFirstLane if self.wave.registers.exec() == 0 => {
                self.shadow().scalars.pair(scalar::EXEC) != 0
            }
            Rule::ReadFirstLane => {
                self.shadow().scalars.pair(scalar::EXEC) & lanes::low_bits(lane as u32 + 1) != 0
            }
            _ => self.steered() != 0,
        };
        let bits = if is_lane_unknown { !0 } else { self.unknown_bits(0, lane) as u32 };
        match rule {
            Rule::WriteLane if is_lane_unknown => {
                self.shadow_mut().set_lanes(op.result.low, ALL_LANES, ALL_LANES)
            }
            Rule::WriteLane => self.shadow_mut().set(Cell::Row(op.result.low), lane, bits),
            _ => self.shadow_mut().set(Cell::Scalar(op.result.low), 0, bits),
        }
    }

    /// Runs the operation with the unknown bits of each source all clear and all set. `visit` gets the place of
    /// the result, and the flag.
    fn run_with_each_filling(&mut self, mut visit: impl FnMut(&Registers, Slot, u64)) {
        let (kernel, op) = (self.kernel, self.op);
        let probe_slot = |place: Place, i: u16| {
            Slot::at(
                2 * i
                    + if matches!(place, Place::Row | Place::RowPair) { row::PROBES } else { scalar::PROBES },
            )
        };
        let mut probe =
            Op { result: probe_slot(kernel.result.place, 4), flag: probe_slot(kernel.flag, 5).low, ..*op };
        // A register that is named twice has the same garbage both times.
        let mut varied = Vec::with_capacity(4);
        for i in (0..4).filter(|&i| self.unknown[i] != 0) {
            let place = kernel.sources[i].place;
            let twin = varied
                .iter()
                .copied()
                .filter(|_| kernel.rule != Rule::Carry || kernel.cancels)
                .find(|&j: &usize| op.sources[j] == op.sources[i] && kernel.sources[j].place == place);
            probe.sources[i] = probe_slot(place, twin.unwrap_or(i) as u16);
            varied.extend(twin.is_none().then_some(i));
        }
        for combination in 0..1u32 << varied.len() {
            for (bit, &i) in varied.iter().enumerate() {
                let place = kernel.sources[i].place;
                let fill = (combination >> bit & 1).wrapping_neg();
                for (from, to) in place.cells(op.sources[i]).zip(place.cells(probe.sources[i])) {
                    let shadow = self.other.as_deref().unwrap_or(&self.wave.shadow);
                    copy_filled(&mut self.wave.registers, shadow, from, to, fill);
                }
            }
            op::run(self.wave, &[probe], self.env);
            let flag = if kernel.flag == Place::LaneMask { Place::ScalarPair } else { kernel.flag };
            let registers = &self.wave.registers;
            visit(registers, probe.result, registers.value(flag, Slot::at(probe.flag), 0));
        }
    }

    /// The result and flag of one run of a scalar operation, and the bits of each in which other runs differ.
    fn probe_scalar(&mut self) -> ([u64; 2], [u64; 2]) {
        let (place, mut first, mut spread) = (self.kernel.result.place, None, [0; 2]);
        self.run_with_each_filling(|registers, result, flag| {
            let outcome = [registers.value(place, result, 0), flag];
            let first = first.get_or_insert(outcome);
            spread = [0, 1].map(|i| spread[i] | outcome[i] ^ first[i]);
        });
        (first.unwrap_or_default(), spread)
    }

    fn probe(&mut self) -> Spread {
        let (rows, mut first) = (self.kernel.result.place.rows(), None);
        let mut spread = Spread { result: [Row::ZERO; 2], flag: 0 };
        self.run_with_each_filling(|registers, result, flag| {
            let result =
                [result.low, result.high].map(|row| if rows == 0 { &Row::ZERO } else { registers.row(row) });
            let (first_result, first_flag) = first.get_or_insert_with(|| (result.map(|row| *row), flag));
            spread.flag |= flag ^ *first_flag;
            for half in 0..rows {
                (0..LANES).for_each(|lane| {
                    spread.result[half][lane] |= result[half][lane] ^ first_result[half][lane]
                });
            }
        });
        spread
    }
}

/// Copies a register, with its unknown bits taken from `fill`.
fn copy_filled(registers: &mut Registers, shadow: &Shadow, from: Cell, to: Cell, fill: u32) {
    let filled = |value: u32, unknown: u32| value & !unknown | fill & unknown;
    match (from, to) {
        (Cell::Row(from), Cell::Row(to)) => {
            registers.row_mut(to).0 = lanes::zip_with(registers.row(from), &shadow.row(from), filled)
        }
        _ => registers.set(to, 0, filled(registers.get(from, 0), shadow.get(from, 0))),
    }
}
