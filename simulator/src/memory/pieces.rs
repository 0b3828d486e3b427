//! The general case of memory operations, a few bytes of one lane at a time: garbage, bounds and faults.

use super::address::{FAR_PRIVATE_OFFSET, Part, locate};
use super::atomic::Atomic;
use super::global::MADE_UP_BYTES;
use super::region::{Datum, Local, Region};
use super::{Action, Env, Space};
use crate::alu::Mode;
use crate::lanes::{self, low_bits};
use crate::op::{self, Body, Op, baseline_simd};
use crate::registers::{Cell, scalar};
use crate::report::{Finding, Kind};
use crate::shadow::{Origin, Source};
use crate::wave::{Status, Wave};

/// Bytes that one lane moves, and that lie side by side in memory and in one register (two for an atomic).
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub lane: usize,
    /// Where they start in the operand.
    pub byte: u32,
    pub size: u32,
    pub space: Space,
    pub address: u64,
    /// If not, the piece reads zero and writes nothing.
    pub in_range: bool,
}

impl Piece {
    /// The register that has the piece, counted from the operand's first, and its lowest bit there.
    pub fn position(&self) -> (u16, u32) {
        ((self.byte / 4) as u16, 8 * (self.byte % 4))
    }

    /// Its bits of an operand, given a way to read the operand's registers.
    pub fn bits_of(&self, first: Cell, read: impl Fn(Cell) -> u32) -> u64 {
        let (register, shift) = self.position();
        let high = if self.size == 8 { read(first.plus(register + 1)) } else { 0 };
        (u64::from(read(first.plus(register))) | u64::from(high) << 32) >> shift & low_bits(8 * self.size)
    }
}

/// Everything that an operation is about to touch.
pub fn pieces(wave: &Wave, op: &Op, env: &Env) -> Vec<Piece> {
    let lanes = if op.access.is_scalar() { 1 } else { wave.registers.exec() };
    let is_typed = op.is_typed();
    let bytes = if is_typed { wave.registers.scalars.get(op.flag) } else { op.access.bytes.into() };
    if bytes == 0 {
        return Vec::new();
    }
    let size = if matches!(op.access.action, Action::Atomic(_)) { bytes } else { bytes.min(4) };
    let mut found = Vec::with_capacity(lanes.count_ones() as usize * (bytes / size) as usize);
    for byte in (0..bytes).step_by(size as usize) {
        collect(wave, op, env, Part { byte, size }, lanes, &mut found);
    }
    // Where lanes overlap, the highest wins, as in the common case.
    found.sort_by_key(|piece| piece.lane);
    if is_typed {
        let outside =
            found.iter().fold(0, |outside, piece| outside | u64::from(!piece.in_range) << piece.lane);
        found.iter_mut().for_each(|piece| piece.in_range = !lanes::has(outside, piece.lane));
    }
    found
}

impl Op {
    pub fn is_typed(&self) -> bool {
        self.flag != 0
    }

    /// Makes an access one of whole elements, which are in range or not as one. Their size is in a scalar
    /// register, and may be less than the access's unless it `is_fixed`.
    pub fn make_typed(&mut self, size: u16, is_fixed: bool) {
        self.flag = size;
        if !is_fixed {
            self.run = op::general::<General>;
        }
    }
}

struct General;

impl Body for General {
    fn common<S: fearless_simd::Simd>(_: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        execute(wave, op, env)
    }
}

fn collect(wave: &Wave, op: &Op, env: &Env, part: Part, mut pending: u64, found: &mut Vec<Piece>) {
    while pending != 0 {
        let addresses =
            locate(baseline_simd(), &wave.registers, (op, op.access.addressing), env, part, pending);
        let covered = pending & addresses.elsewhere.equal_to(0);
        pending &= !covered;
        if !addresses.is_whole && part.size > 1 && !matches!(op.access.action, Action::Atomic(_)) {
            for byte in part.byte..part.byte + part.size {
                collect(wave, op, env, Part { byte, size: 1 }, covered, found);
            }
            continue;
        }
        let offsets = addresses.offsets.words();
        found.extend(lanes::each(covered).map(|lane| Piece {
            lane,
            byte: part.byte,
            size: part.size,
            space: addresses.space,
            address: addresses.base.wrapping_add(offsets[lane].into()),
            in_range: lanes::has(addresses.in_range, lane),
        }));
    }
}

/// The region and offset of some bytes, if all of them exist.
pub fn resolve<'a>(
    scratch: &'a mut Local,
    env: &'a mut Env,
    space: Space,
    address: u64,
    size: u32,
) -> Option<(&'a Region, usize)> {
    let end = address.saturating_add(size.into());
    let region = match space {
        Space::Global => env.memory.region(address)?,
        Space::Gds => &env.memory.gds,
        Space::Lds | Space::Scratch => {
            let local = if space == Space::Lds { &mut *env.lds } else { scratch };
            local.reach(end);
            &local.region
        }
    };
    Some((region, region.offset(address, size)?))
}

#[inline(always)]
pub fn note_stored_garbage(wave: &mut Wave, env: &mut Env, space: Space) {
    match space {
        Space::Lds => env.lds.forget_clean_run(),
        Space::Scratch => wave.scratch.forget_clean_run(),
        Space::Global | Space::Gds => {}
    }
}

/// The lanes that went wrong in one way, and the first piece that did.
#[derive(Default)]
struct Casualties {
    lanes: u64,
    first: Option<Piece>,
}

impl Casualties {
    fn add(&mut self, piece: Piece) {
        self.lanes |= 1 << piece.lane;
        if self.first.is_none_or(|first| piece.lane < first.lane) {
            self.first = Some(piece);
        }
    }
}

struct Execution<'a, 'env> {
    wave: &'a mut Wave,
    op: &'a Op,
    env: &'a mut Env<'env>,
    faults: Casualties,
    strays: Casualties,
    /// A bit for each register of the result that has been given garbage.
    loaded_garbage: u32,
    /// The global region of the last piece, where the next is likely to be too.
    latest: Option<&'env Region>,
}

/// Returns false if the wave has stopped or has loaded garbage.
pub fn execute(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
    let pieces = pieces(wave, op, env);
    let (faults, strays) = Default::default();
    let mut execution = Execution { wave, op, env, faults, strays, loaded_garbage: 0, latest: None };
    for piece in pieces {
        execution.transfer(piece);
    }
    execution.report();
    execution.loaded_garbage == 0 && execution.wave.status != Status::Stopped
}

impl<'env> Execution<'_, 'env> {
    fn transfer(&mut self, piece: Piece) {
        let access = self.op.access;
        let [data, second] = [2, 3].map(|i| access.cell(self.op.sources[i].low));
        if piece.space == Space::Global && piece.in_range {
            self.env.memory.note_use(piece.address.saturating_add(piece.size.into()));
            if self.env.memory.is_stray(piece.address) {
                self.strays.add(piece);
            }
        }
        let loaded = match access.action {
            _ if !piece.in_range => Datum::default(),
            Action::Load => self.load(piece),
            Action::Store => {
                self.store(piece, self.operand(piece, data));
                Datum::default()
            }
            Action::Atomic(atomic) => {
                let second =
                    if atomic.has_second_operand() { self.operand(piece, second) } else { Datum::default() };
                self.update(piece, atomic, self.operand(piece, data), second)
            }
        };
        if access.action != Action::Store {
            self.deliver(piece, loaded);
        }
    }

    fn operand(&self, piece: Piece, first: Cell) -> Datum {
        Datum {
            value: piece.bits_of(first, |cell| self.wave.registers.get(cell, piece.lane)),
            garbage: piece.bits_of(first, |cell| self.wave.shadow.get(cell, piece.lane)),
        }
    }

    /// The first piece of a register clears the rest of it.
    fn deliver(&mut self, piece: Piece, Datum { value, garbage }: Datum) {
        let (register, shift) = piece.position();
        let wave = &mut *self.wave;
        for half in 0..piece.size.div_ceil(4) {
            let cell = self.op.access.cell(self.op.result.low).plus(register + half as u16);
            let merged =
                |old: u32, new: u64| old & low_bits(shift) as u32 | ((new >> (32 * half)) as u32) << shift;
            wave.registers.set(cell, piece.lane, merged(wave.registers.get(cell, piece.lane), value));
            if self.env.tracks_garbage {
                wave.shadow.set(cell, piece.lane, merged(wave.shadow.get(cell, piece.lane), garbage));
            }
            // As in the common case, the origin names the lowest lane's address.
            let bit = 1 << (u32::from(register) + half);
            if self.env.tracks_garbage && garbage != 0 && self.loaded_garbage & bit == 0 {
                let source = Source::Memory(piece.space, piece.address as u32);
                wave.shadow.set_origin(cell, Origin { source, inst: self.op.inst });
                self.loaded_garbage |= bit;
            }
        }
    }

    fn resolve(&mut self, piece: Piece) -> Option<(&Region, usize)> {
        if piece.space != Space::Global {
            return resolve(&mut self.wave.scratch, self.env, piece.space, piece.address, piece.size);
        }
        let find = |region: &'env Region| Some((region, region.offset(piece.address, piece.size)?));
        self.latest.and_then(find).or_else(|| {
            self.latest = self.env.memory.region(piece.address);
            self.latest.and_then(find)
        })
    }

    /// The single bytes of a piece that is not in one region, as it may span two pages.
    fn bytes(piece: Piece) -> impl Iterator<Item = (u32, Piece)> {
        (0..piece.size).map(move |i| {
            (
                8 * i,
                Piece {
                    size: 1,
                    byte: piece.byte + i,
                    address: piece.address.wrapping_add(i.into()),
                    ..piece
                },
            )
        })
    }

    fn load(&mut self, piece: Piece) -> Datum {
        if let Some((region, offset)) = self.resolve(piece) {
            return region.read(offset, piece.size);
        }
        if piece.size > 1 {
            let faults_before = self.faults.first;
            let datum = Self::bytes(piece).fold(Datum::default(), |all, (shift, byte)| {
                let byte = self.load(byte);
                Datum { value: all.value | byte.value << shift, garbage: all.garbage | byte.garbage << shift }
            });
            if self.faults.first.map(|first| first.lane) != faults_before.map(|first| first.lane) {
                self.faults.first = Some(piece);
            }
            return datum;
        }
        if self.is_widened_load(piece) {
            return Datum { value: 0xa5, garbage: 0xff };
        }
        self.miss(piece);
        Datum::default()
    }

    /// Compilers round an aligned load up to a power of two, since that cannot reach another page. The
    /// scalar unit has no less than a dword to offer.
    fn is_widened_load(&mut self, piece: Piece) -> bool {
        let size = u32::from(self.op.access.bytes);
        let start = piece.address.wrapping_sub(piece.byte.into());
        let needed = if self.op.access.is_scalar() { 1 } else { size / 2 + 1 };
        piece.space == Space::Global
            && (start.is_multiple_of(size.into())
                && self.resolve(Piece { address: start, size: needed, ..piece }).is_some()
                || self.op.access.is_scalar()
                    && self.resolve(Piece { address: piece.address & !3, ..piece }).is_some())
    }

    fn store(&mut self, piece: Piece, datum: Datum) {
        let write = |(region, offset): (&Region, usize)| {
            region.writable.then(|| region.write(offset, piece.size, datum))
        };
        match self.resolve(piece).map(write) {
            Some(Some(())) => {}
            None if piece.size > 1 && Self::bytes(piece).all(|(_, byte)| self.resolve(byte).is_some()) => {
                for (shift, byte) in Self::bytes(piece) {
                    self.store(byte, Datum { value: datum.value >> shift, garbage: datum.garbage >> shift });
                }
            }
            _ => self.miss(piece),
        }
        self.stored(piece, datum.garbage);
    }

    fn stored(&mut self, piece: Piece, garbage: u64) {
        if garbage != 0 {
            note_stored_garbage(self.wave, self.env, piece.space);
        }
    }

    fn update(&mut self, piece: Piece, atomic: Atomic, data: Datum, second: Datum) -> Datum {
        let mode = Mode(self.wave.registers.scalars.get(scalar::MODE));
        let contended = self.env.memory.is_contended;
        let is_possible = piece.address.is_multiple_of(piece.size.into())
            && (piece.space, piece.size) != (Space::Scratch, 8);
        let Some((region, offset)) = self.resolve(piece).filter(|(region, _)| region.writable && is_possible)
        else {
            self.miss(piece);
            return Datum::default();
        };
        region.mark_written();
        let garbage = region.read(offset, piece.size).garbage;
        let new = |old| atomic.apply(old, data.value, second.value, piece.size, mode);
        let value = region.bytes.update(offset, piece.size as usize, contended, new);
        let either = garbage | data.garbage | second.garbage;
        let left = match atomic {
            Atomic::Swap => data.garbage,
            Atomic::CompareSwap => {
                if value == second.value {
                    data.garbage
                } else {
                    garbage
                }
            }
            Atomic::And | Atomic::Or | Atomic::Xor | Atomic::MaskOr => either,
            _ => {
                if either == 0 {
                    0
                } else {
                    !0
                }
            }
        };
        region.set_garbage(offset, piece.size, left);
        self.stored(piece, left);
        Datum { value, garbage }
    }

    /// Hardware ignores an access beyond the LDS that a work-group was given. Any other miss is a fault.
    fn miss(&mut self, piece: Piece) {
        let limit = self.env.lds.limit;
        if piece.space == Space::Lds && piece.address + u64::from(piece.size) > limit.into() {
            self.env.log.note(self.op.inst, |line| {
                format!(
                    "line {line} goes past the work-group's {limit} bytes of LDS, where reads give 0 and writes are \
                     lost; if the kernel has dynamic LDS, give its size with --dynamic-lds"
                )
            });
        } else {
            self.faults.add(piece);
        }
    }

    fn report(&mut self) {
        if let Some(piece) = self.strays.first.filter(|_| self.faults.first.is_none())
            && self.env.log.is_new_stray(self.op.inst)
        {
            let finding = self.fault(piece, self.strays.lanes);
            self.env.log.stray(self.wave, self.op.inst, finding);
        }
        let Some(piece) = self.faults.first else { return };
        if piece.space == Space::Global
            && self.env.memory.is_full()
            && self.env.memory.flavour_at(piece.address).is_some()
        {
            let message = format!(
                "the run touches more than the limit of {} MiB of made-up memory",
                MADE_UP_BYTES >> 20
            );
            return self.env.log.stop(self.wave, self.op.inst, Finding::new(Kind::Unsupported, message));
        }
        if self.env.log.is_new(Kind::MemoryFault, self.op.inst) {
            let finding = self.fault(piece, self.faults.lanes);
            self.env.log.report(self.wave, self.op.inst, finding);
        }
        // Without its data a wave would go on to do things that it never could. A lost store harms less.
        self.wave.faults += 1;
        if self.op.access.action != Action::Store || self.wave.faults > 1000 {
            self.wave.status = Status::Stopped;
        }
    }

    fn fault(&mut self, piece: Piece, lanes: u64) -> Finding {
        let access = self.op.access;
        let who = if access.is_scalar() { "the wave".into() } else { format!("lane {}", piece.lane) };
        let verb = match access.action {
            Action::Load => "reads",
            Action::Store => "writes",
            Action::Atomic(_) => "updates",
        };
        let (memory, address) = (self.env.memory, piece.address);
        let (place, detail) = match piece.space {
            Space::Global => (
                format!("address {address:#x}"),
                Some(memory.describe(address, |i| self.env.log.argument_name(i))),
            ),
            Space::Lds => (format!("LDS address {address:#x}"), None),
            Space::Gds => (format!("GDS address {address:#x}"), None),
            Space::Scratch => {
                let offset = (address >> 6 & !3 | address & 3) as u32;
                let place = if offset < FAR_PRIVATE_OFFSET {
                    format!("offset {offset}")
                } else {
                    "a huge or negative offset".into()
                };
                (
                    format!("{place} of its scratch"),
                    Some(format!("each lane has {} bytes of scratch", self.wave.scratch.limit / 64)),
                )
            }
        };
        let is_misaligned =
            matches!(access.action, Action::Atomic(_)) && !address.is_multiple_of(piece.size.into());
        let why = match self.resolve(piece) {
            Some((region, _)) if !region.writable => "which is read-only",
            Some(_) if is_misaligned => "which is not aligned as an atomic must be",
            Some(_) if piece.space == Space::Scratch => "where hardware has no 64-bit atomics",
            _ if piece.space == Space::Global => "outside every buffer",
            _ => "past the end",
        };
        let finding = Finding::new(Kind::MemoryFault, format!("{who} {verb} {place}, {why}"));
        Finding {
            lanes: (!access.is_scalar()).then_some(lanes),
            details: detail.into_iter().collect(),
            ..finding
        }
    }
}
