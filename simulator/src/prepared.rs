//! For a caller that knows more of a function than its assembly tells, as from its source: it puts each
//! input in place itself, runs the dispatch once, and looks at all that is left.

use std::ops::Range;

use isa_spec::{Abi, Reg};

use crate::graphics::{Export, ScratchSource, export};
use crate::memory::{Descriptor, Local, MemorySnapshot, Region};
use crate::report::{Finding, Progress};
use crate::setup::{self, Convention, Grid};
use crate::wave::{Group, Wave};
use crate::{Dispatch, schedule};

/// What one run of a dispatch gave, with no second try and no excuses.
#[derive(Debug)]
pub struct Execution {
    pub instructions: u64,
    pub findings: Vec<Finding>,
    /// Accesses to memory that belongs to no object, which was made up for them.
    pub strays: Vec<Finding>,
    pub notes: Vec<String>,
    /// As it ended.
    pub first_group: Option<Group>,
}

impl Dispatch<'_> {
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Changes the state in which work-groups start. Only the first keeps what is put in its LDS and scratch.
    /// From then on, all memory outside the given objects is made up, and so are the functions there.
    pub fn prepare(&mut self, change: impl FnOnce(&mut Group)) {
        if let Some(pixels) = self.start.pixels.take() {
            pixels.start(&mut self.start.group, &self.grid);
        }
        change(&mut self.start.group);
        (self.memory.is_open, self.is_incomplete) = (true, true);
        if let Convention::Shader(entry) = self.convention
            && entry.abi == Abi::Pal
            && let insts = &self.program.insts[self.function.insts.clone()]
            && let Some(ScratchSource::Table(pointer)) = ScratchSource::of(insts, entry)
        {
            let (target, wave) = (self.program.target, &self.start.group.waves[0]);
            let low_word = wave.registers.scalars.get(pointer) & !3;
            let descriptors = [Descriptor::scratch(target.generation).0; 2];
            self.write_memory(setup::TABLE_BASE + u64::from(low_word), bytemuck::cast_slice(&descriptors));
        }
    }

    /// Calls `visit` for each part of a range with its region, its offset there and its place in the range.
    fn visit_memory(
        &self,
        address: u64,
        len: usize,
        mut visit: impl FnMut(&Region, usize, Range<usize>),
    ) -> bool {
        let mut done = 0;
        while done < len {
            let at = address.wrapping_add(done as u64);
            let found = self.memory.region(at).and_then(|region| Some((region, region.offset(at, 1)?)));
            let Some((region, offset)) = found else { return false };
            let end = len.min(done + region.bytes.len() - offset);
            visit(region, offset, done..end);
            done = end;
        }
        true
    }

    /// Writes global memory, even if it is read-only. Returns false if some of it does not exist.
    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> bool {
        self.visit_memory(address, bytes.len(), |region, offset, part| {
            region.bytes.write(offset, &bytes[part])
        })
    }

    /// Reads global memory, and which of its bits are garbage. Returns false if some of it does not exist.
    pub fn read_memory(&self, address: u64, bytes: &mut [u8], garbage: &mut [u8]) -> bool {
        self.visit_memory(address, bytes.len(), |region, offset, part| {
            region.read_bytes(offset, &mut bytes[part.clone()], &mut garbage[part]);
        })
    }

    /// The runs of bytes in global memory that are not as they were, in address order.
    pub fn changes_since(&self, snapshot: &MemorySnapshot) -> Vec<Range<u64>> {
        self.memory.changes_since(snapshot)
    }

    /// Runs all work-groups, each for at most `max_steps` instructions, and proves hangs.
    pub fn execute(&self, max_steps: u64, progress: &Progress) -> Execution {
        let schedule::Outcome { log, instructions, first_group, .. } =
            schedule::run(self, max_steps, progress);
        let first_group = first_group.map(|(group, _)| group);
        Execution { instructions, findings: log.findings, strays: log.strays, notes: log.notes, first_group }
    }
}

impl Region {
    fn read_bytes(&self, offset: usize, bytes: &mut [u8], garbage: &mut [u8]) {
        self.bytes.read(offset, bytes);
        match self.shadow.get() {
            Some(shadow) => shadow.read(offset, garbage),
            None => garbage.fill(0),
        }
    }
}

impl Local {
    /// Bytes past the limit are dropped.
    fn write_byte(&mut self, offset: u64, byte: u8) {
        self.reach(offset + 1);
        if let Some(offset) = self.region.offset(offset, 1) {
            self.region.bytes.write(offset, &[byte]);
            self.region.set_garbage(offset, 1, 0);
        }
    }

    /// A byte, and its bits that are garbage.
    fn read_byte(&mut self, offset: u64) -> (u8, u8) {
        self.reach(offset + 1);
        let datum = self.region.offset(offset, 1).map(|offset| self.region.read(offset, 1));
        datum.map_or((0, 0), |datum| (datum.value as u8, datum.garbage as u8))
    }
}

impl Group {
    pub fn write_lds(&mut self, address: u32, byte: u8) {
        self.lds.write_byte(address.into(), byte);
    }

    /// A byte, and its bits that are garbage. LDS is allocated as far as it is read.
    pub fn read_lds(&mut self, address: u32) -> (u8, u8) {
        self.lds.read_byte(address.into())
    }
}

/// Where a byte of a lane's private memory is in the wave's scratch.
fn interleaved(lane: usize, address: u32) -> u64 {
    u64::from(address & !3) << 6 | (lane as u64) << 2 | u64::from(address & 3)
}

impl Wave {
    pub fn write_private(&mut self, lane: usize, address: u32, byte: u8) {
        self.scratch.write_byte(interleaved(lane, address), byte);
    }

    /// As [`Group::read_lds`].
    pub fn read_private(&mut self, lane: usize, address: u32) -> (u8, u8) {
        self.scratch.read_byte(interleaved(lane, address))
    }

    pub fn set_exec(&mut self, lanes: u64) {
        self.registers.scalars.set_pair(Reg::EXEC.index, lanes);
    }

    /// The last execution of each `exp`, in the order in which they came.
    pub fn exports(&self) -> &[Export] {
        &self.exports
    }

    /// The covered pixels that a pixel shader has not discarded, once it has ended.
    pub fn surviving_pixels(&self) -> u64 {
        export::surviving(self)
    }
}

/// In a run with made-up inputs, the buffer descriptor that takes the place of words which are no valid one
/// and point at nothing.
pub fn substitute_descriptor(words: [u32; 4]) -> Option<[u32; 4]> {
    (!Descriptor(words).is_valid()).then(|| Descriptor(words).made_up().0)
}
