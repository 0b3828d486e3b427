//! Runs one period of a loop with the drifting state marked unknown.

use rustc_hash::FxHashMap;

use super::prover::Watcher;
use super::{Byte, Spin};
use crate::alu::Rule;
use crate::check::undefined::{self, unknown_in_exit};
use crate::lanes::{self, LANES, Row};
use crate::machine::Observer;
use crate::memory::pieces::{self, Piece};
use crate::memory::{Action, Addressing, Atomic, Env, Space};
use crate::op::Op;
use crate::registers::{Cell, Registers, scalar};
use crate::shadow::{self, Origin, Shadow, Source};
use crate::translate::{Block, Exit};
use crate::wave::Wave;

/// What made a branch unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Register(Cell),
    Memory(Byte),
    /// Memory that was taken as unknown only because other waves can write it.
    SharedMemory,
    /// The clock, a missing function, or a write by another wave.
    Unknowable,
}

fn peek(wave: &mut Wave, env: &mut Env, (space, address): Byte) -> u8 {
    pieces::resolve(&mut wave.scratch, env, space, address, 1)
        .map_or(0, |(region, offset)| region.read(offset, 1).value as u8)
}

impl Blame {
    pub fn value(self, wave: &mut Wave, env: &mut Env) -> Row {
        match self {
            Blame::Register(cell) => Row::from_fn(|lane| wave.registers.get(cell, lane)),
            Blame::Memory((space, address)) => Row::splat(u32::from_le_bytes(
                [0, 1, 2, 3].map(|i| peek(wave, env, (space, address.wrapping_add(i)))),
            )),
            _ => Row::ZERO,
        }
    }

    #[inline(always)]
    pub fn has_value(self, value: &Row, wave: &mut Wave, env: &mut Env) -> bool {
        match self {
            Blame::Register(Cell::Scalar(slot)) => wave.registers.scalars.get(slot) == value[0],
            Blame::Register(Cell::Row(row)) => wave.registers.row(row) == value,
            _ => self.value(wave, env) == *value,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct ByteState {
    /// The bits that are taken to drift.
    drifting: u8,
    unknown: u8,
    at_start: u8,
    /// What this wave last saw or left there.
    now: u8,
}

pub struct Drift {
    anchor: u32,
    period: u64,
    trusts_memory: bool,
    /// For each register, the bits that are taken to drift. A scalar's are in lane 0.
    registers: Vec<(Cell, Row)>,
    bytes: FxHashMap<Byte, ByteState>,
    at_start: Registers,
    shadow: Shadow,
    visits: u64,
    blame: Option<Blame>,
    /// A store with an unknown address was new in this round.
    has_scribbled: bool,
    /// Work on memory, in instructions of about the same cost.
    effort: u64,
    spin: Spin,
}

fn difference(a: &Registers, b: &Registers, cell: Cell) -> Row {
    match cell {
        Cell::Row(row) => Row(lanes::zip_with(a.row(row), b.row(row), |a, b| a ^ b)),
        Cell::Scalar(_) => Row::from_fn(|lane| if lane == 0 { a.get(cell, 0) ^ b.get(cell, 0) } else { 0 }),
    }
}

fn cells(wave: &Wave) -> impl Iterator<Item = Cell> + use<> {
    (0..scalar::STATE).map(Cell::Scalar).chain(wave.layout.state().map(Cell::Row))
}

fn differs(a: &Registers, b: &Registers, cell: Cell) -> bool {
    match cell {
        Cell::Row(row) => a.row(row) != b.row(row),
        Cell::Scalar(slot) => a.scalars.get(slot) != b.scalars.get(slot),
    }
}

impl Drift {
    /// Starts from the bits that changed in the period that the wave has just run.
    pub fn new(wave: &Wave, before: &Registers, anchor: u32, period: u64, trusts_memory: bool) -> Drift {
        let changed = cells(wave).filter(|&cell| differs(before, &wave.registers, cell));
        Drift {
            anchor,
            period,
            trusts_memory,
            registers: changed.map(|cell| (cell, difference(before, &wave.registers, cell))).collect(),
            bytes: FxHashMap::default(),
            at_start: wave.registers.clone(),
            shadow: Shadow::new(wave.layout),
            visits: 0,
            blame: None,
            has_scribbled: false,
            effort: 0,
            spin: Spin::default(),
        }
    }

    /// A carry takes a change upwards, so those bits are included at once; and after a few rounds, all are.
    pub fn begin(&mut self, wave: &Wave, round: usize) {
        self.at_start.clone_from(&wave.registers);
        self.shadow = Shadow::new(wave.layout);
        for (cell, bits) in &mut self.registers {
            let widest = if *cell == Cell::Scalar(scalar::SCC) { 1 } else { !0 };
            bits.0 = lanes::map(bits, |bits| {
                if round >= 3 && bits != 0 { widest } else { (bits | bits.wrapping_neg()) & widest }
            });
            (0..LANES)
                .filter(|&lane| bits[lane] != 0)
                .for_each(|lane| self.shadow.set(*cell, lane, bits[lane]));
        }
        for byte in self.bytes.values_mut() {
            (byte.unknown, byte.at_start) = (byte.drifting, byte.now);
        }
        (self.visits, self.has_scribbled) = (0, false);
        self.spin = Spin { scribbles: std::mem::take(&mut self.spin.scribbles), ..Spin::default() };
    }

    pub fn blame(&self) -> Option<Blame> {
        self.blame
    }

    pub fn take_effort(&mut self) -> u64 {
        std::mem::take(&mut self.effort)
    }

    /// After a round: adds what drifted in it, and says whether all of that had been assumed already.
    pub fn is_closed(&mut self, wave: &Wave) -> bool {
        let mut is_closed = !self.has_scribbled;
        for cell in cells(wave) {
            if !differs(&self.at_start, &wave.registers, cell) && self.shadow.lanes_using(cell, !0) == 0 {
                continue;
            }
            let known = self.registers.iter().position(|(known, _)| *known == cell).unwrap_or_else(|| {
                self.registers.push((cell, Row::ZERO));
                self.registers.len() - 1
            });
            let (assumed, changed) =
                (&mut self.registers[known].1, difference(&self.at_start, &wave.registers, cell));
            for lane in 0..if matches!(cell, Cell::Row(_)) { LANES } else { 1 } {
                let drifted = changed[lane] | self.shadow.get(cell, lane);
                is_closed &= drifted & !assumed[lane] == 0;
                assumed[lane] |= drifted;
            }
            if changed != Row::ZERO {
                self.spin.drifting.push(cell);
            }
        }
        for byte in self.bytes.values_mut() {
            let drifted = byte.unknown | (byte.at_start ^ byte.now);
            is_closed &= drifted & !byte.drifting == 0;
            byte.drifting |= drifted | drifted.wrapping_neg();
        }
        is_closed
    }

    pub fn into_spin(self, wave: usize) -> Spin {
        Spin { wave, ..self.spin }
    }

    fn fail(&mut self, cell: Cell, inst: u32) {
        let blame = match self.shadow.origin(cell, inst).source {
            Source::Register(cell) => Blame::Register(cell),
            Source::Memory(space, _) if space != Space::Scratch && !self.trusts_memory => Blame::SharedMemory,
            Source::Memory(space, low) => {
                let byte =
                    self.bytes.keys().filter(|&&(of, address)| of == space && address as u32 == low).min();
                byte.map_or(Blame::Unknowable, |&byte| Blame::Memory(byte))
            }
            Source::Call | Source::Clock => Blame::Unknowable,
        };
        self.blame.get_or_insert(blame);
    }

    /// The state of a byte that is about to be read or written.
    fn byte(&mut self, wave: &mut Wave, env: &mut Env, byte: Byte) -> &mut ByteState {
        let now = peek(wave, env, byte);
        let state =
            self.bytes.entry(byte).or_insert(ByteState { drifting: 0, unknown: 0, at_start: now, now });
        if state.now != now && state.unknown != 0xff {
            self.blame.get_or_insert(Blame::Unknowable);
        }
        state.now = now;
        state
    }

    /// Whether the bytes of a piece are followed one by one. Those that are not read as unknown.
    fn follows(&self, piece: Piece) -> bool {
        (self.trusts_memory || piece.space == Space::Scratch) && !self.spin.scribbles.contains(&piece.space)
    }

    /// The unknown bits of what a piece reads.
    fn read(&mut self, wave: &mut Wave, env: &mut Env, op: &Op, piece: Piece) -> u64 {
        let region = pieces::resolve(&mut wave.scratch, env, piece.space, piece.address, piece.size);
        if !piece.in_range || region.is_some_and(|(region, _)| !region.writable) {
            return 0;
        }
        if !self.follows(piece) {
            return lanes::low_bits(8 * piece.size);
        }
        bytes_of(piece).enumerate().fold(0, |unknown, (i, byte)| {
            let state = *self.byte(wave, env, byte);
            if state.unknown != 0xff && piece.space != Space::Scratch {
                self.spin.depends_on.insert(byte, (state.now, op.inst));
            }
            unknown | u64::from(state.unknown) << (8 * i)
        })
    }

    /// Updates the shadows for a memory operation that is about to run, and returns the bytes it may write.
    fn access(&mut self, wave: &mut Wave, env: &mut Env, op: &Op) -> Vec<Byte> {
        let (access, mut written) = (op.access, Vec::new());
        let unsure = if access.is_scalar() { 0 } else { self.shadow.scalars.pair(scalar::EXEC) };
        let unknown_address = undefined::unknown_in_address(&self.shadow, wave, op);
        let lost = op
            .address_cells()
            .fold(unsure, |lanes, (cell, used)| lanes | self.shadow.lanes_using(cell, used));
        let cause =
            unknown_address.map(|(cell, _)| cell).or((unsure != 0).then_some(Cell::Scalar(scalar::EXEC)));
        let cause = cause.map(|cell| self.shadow.origin(cell, op.inst));
        if cause.is_some() && access.action != Action::Load {
            self.scribble(access.addressing);
        }
        let mut results = Vec::new();
        for piece in pieces::pieces(wave, op, env) {
            let is_lost = lanes::has(lost, piece.lane);
            let operand = |i: usize| {
                piece.bits_of(access.cell(op.sources[i].low), |cell| self.shadow.get(cell, piece.lane))
            };
            let data = match access.action {
                Action::Load => 0,
                Action::Atomic(atomic) if atomic.has_second_operand() => operand(2) | operand(3),
                _ => operand(2),
            };
            let loaded =
                if is_lost || access.action == Action::Store { !0 } else { self.read(wave, env, op, piece) };
            results.push((piece, loaded));
            self.effort += u64::from(self.follows(piece) && piece.lane % 4 == 0);
            if access.action == Action::Load
                || !piece.in_range
                || is_lost
                || piece.space == Space::Scratch && !self.follows(piece)
            {
                continue;
            }
            let left = match access.action {
                Action::Store | Action::Atomic(Atomic::Swap) => data,
                _ => {
                    if data | loaded == 0 {
                        0
                    } else {
                        !0
                    }
                }
            };
            for (i, byte) in bytes_of(piece)
                .enumerate()
                .filter(|_| self.trusts_memory || piece.space == Space::Scratch)
                .collect::<Vec<_>>()
            {
                self.byte(wave, env, byte).unknown = (left >> (8 * i)) as u8;
                written.push(byte);
            }
        }
        if access.action != Action::Store {
            self.deliver(op, &results, unsure, cause);
        }
        written
    }

    fn deliver(&mut self, op: &Op, results: &[(Piece, u64)], unsure: u64, cause: Option<Origin>) {
        for &(piece, unknown) in results {
            let (register, shift) = piece.position();
            for half in 0..piece.size.div_ceil(4) {
                let cell = op.access.cell(op.result.low).plus(register + half as u16);
                let below = self.shadow.get(cell, piece.lane) & lanes::low_bits(shift) as u32;
                let bits = ((unknown & lanes::low_bits(8 * piece.size)) >> (32 * half)) as u32;
                self.shadow.set(cell, piece.lane, below | bits << shift);
                if bits != 0 {
                    let source = Source::Memory(piece.space, piece.address as u32);
                    self.shadow.set_origin(cell, cause.unwrap_or(Origin { source, inst: op.inst }));
                }
            }
        }
        for cell in op.loaded_cells() {
            if let (Cell::Row(row), Some(cause), 1..) = (cell, cause, unsure) {
                self.shadow.set_lanes(row, unsure, unsure);
                self.shadow.set_origin(cell, cause);
            }
        }
    }

    /// A store whose address drifts may land anywhere in the spaces that its kind of address can reach.
    fn scribble(&mut self, addressing: Addressing) {
        let spaces: &[Space] = match addressing {
            Addressing::Flat => &[Space::Global, Space::Lds, Space::Scratch],
            Addressing::Private => &[Space::Scratch],
            Addressing::Lds | Addressing::AlignedLds => &[Space::Lds],
            Addressing::Gds => &[Space::Gds],
            Addressing::Buffer | Addressing::IndexedBuffer => &[Space::Global, Space::Scratch],
            _ => &[Space::Global],
        };
        for &space in spaces.iter().filter(|space| !self.spin.scribbles.contains(space)).collect::<Vec<_>>() {
            self.spin.scribbles.push(space);
            self.has_scribbled = true;
        }
    }

    fn record(&mut self, wave: &Wave, block: &Block, env: &Env) {
        self.spin.blocks.insert(block.first, block.last());
        self.spin.lanes |= wave.exec();
        match block.exit {
            Exit::Branch { condition, target } => {
                let branch = self.spin.branches.entry(block.last()).or_default();
                let is_taken = condition.holds(&wave.registers);
                (branch.target, branch.exec) = (target, wave.exec());
                (branch.taken, branch.passed) = (branch.taken || is_taken, branch.passed || !is_taken);
            }
            Exit::Barrier => self.spin.has_barrier = true,
            Exit::Jump { address }
                if env.log.program.inst_at(wave.registers.scalars.pair(address)).is_none() =>
            {
                self.blame.get_or_insert(Blame::Unknowable);
            }
            _ => {}
        }
    }
}

fn bytes_of(piece: Piece) -> impl Iterator<Item = Byte> {
    (0..piece.size).map(move |i| (piece.space, piece.address.wrapping_add(i.into())))
}

impl Observer for Drift {
    fn before(&mut self, _: &mut Wave, block: &Block, _: &mut Env) -> bool {
        self.visits += u64::from(block.first == self.anchor);
        !self.is_done()
    }

    fn run(&mut self, wave: &mut Wave, block: &mut Block, env: &mut Env) {
        // After a failure the wave only has to get back to the anchor.
        if self.blame.is_some() {
            return crate::machine::run_block(wave, block, env);
        }
        let m0 = block.context.m0.map(|_| scalar::M0);
        for slot in [scalar::MODE, scalar::STALE_VCCZ].into_iter().chain(m0) {
            if self.shadow.scalars.get(slot) != 0 {
                self.fail(Cell::Scalar(slot), block.first);
            }
        }
        undefined::check_entry(wave, block, env);
        for (index, (op, kernel)) in block.ops.iter().zip(&block.kernels).enumerate() {
            let mut written = Vec::new();
            if kernel.rule == Rule::Memory {
                written = self.access(wave, env, op);
            } else {
                shadow::propagate(Some(&mut self.shadow), wave, env, op, kernel);
            }
            undefined::run_op(wave, block, index, env);
            for byte in written {
                let now = peek(wave, env, byte);
                let Some(state) = self.bytes.get_mut(&byte) else { continue };
                if std::mem::replace(&mut state.now, now) != now || state.unknown != 0 {
                    self.spin.changes.insert(byte);
                }
            }
        }
        undefined::check_exit(wave, block, env);
        if let Some(cell) = unknown_in_exit(&self.shadow, wave, block) {
            self.fail(cell, block.last());
        }
        self.record(wave, block, env);
    }
}

impl Watcher for Drift {
    fn is_done(&self) -> bool {
        self.visits > if self.blame.is_some() { 1 } else { self.period }
    }
}
