//! The state of one wavefront, and of the work-group that it belongs to.

use isa_spec::{Reg, RegFile};

use crate::check::race::History;
use crate::check::waits::Waits;
use crate::graphics::Export;
use crate::memory::Local;
use crate::registers::{Cell, Layout, Registers, scalar};
use crate::report::WaveId;
use crate::shadow::Shadow;
use crate::translate::{NOWHERE, Stock};

/// Whether a wave can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It can be stepped.
    Ready,
    /// It waits for the other waves of its group.
    AtBarrier,
    /// It has returned, or executed `s_endpgm`.
    Ended,
    /// It met something that it cannot get past, which a finding describes.
    Stopped,
}

/// A wave between two instructions.
#[derive(Clone, Debug)]
pub struct Wave {
    pub(crate) registers: Registers,
    pub(crate) shadow: Shadow,
    pub(crate) scratch: Local,
    pub(crate) pc: u32,
    pub(crate) status: Status,
    pub(crate) steps: u64,
    pub(crate) faults: u32,
    pub(crate) id: WaveId,
    pub(crate) group_index: u64,
    pub(crate) layout: Layout,
    pub(crate) stock: Stock,
    pub(crate) waits: Waits,
    /// A pixel shader's EXEC at entry.
    pub(crate) covered: u64,
    pub(crate) tracker: crate::check::helper::Tracker,
    pub(crate) exports: Vec<Export>,
    /// What the cycle model has yet to replay.
    pub(crate) trace: Vec<u32>,
}

impl Wave {
    /// Whether it can go on.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The index in `Program::insts` of the instruction that it executes next.
    pub fn next_inst(&self) -> Option<usize> {
        (matches!(self.status, Status::Ready | Status::AtBarrier) && self.pc != NOWHERE)
            .then_some(self.pc as usize)
    }

    /// How many instructions it has executed.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The lanes that are switched on, with lane 0 in bit 0.
    pub fn exec(&self) -> u64 {
        self.registers.exec()
    }

    /// With lane 0 in bit 0.
    pub fn vcc(&self) -> u64 {
        self.registers.scalars.pair(scalar::VCC)
    }

    /// The scalar condition code.
    pub fn scc(&self) -> bool {
        self.registers.scalars.get(scalar::SCC) & 1 != 0
    }

    /// Also makes it defined.
    pub fn set_scc(&mut self, scc: bool) {
        self.registers.scalars.set(scalar::SCC, scc.into());
        self.shadow.set(Cell::Scalar(scalar::SCC), 0, 0);
    }

    /// The MODE register.
    pub fn mode(&self) -> u32 {
        self.registers.scalars.get(scalar::MODE)
    }

    /// Also makes it defined.
    pub fn set_mode(&mut self, mode: u32) {
        self.registers.scalars.set(scalar::MODE, mode);
        self.shadow.set(Cell::Scalar(scalar::MODE), 0, 0);
    }

    /// Makes the wave go on from an index in `Program::insts`, even if it had ended.
    pub fn resume_at(&mut self, inst: usize) {
        (self.pc, self.status) = (inst as u32, Status::Ready);
    }

    pub(crate) fn cell(&self, reg: Reg) -> Option<Cell> {
        match reg.file {
            RegFile::Scalar => (reg.index < scalar::SCC).then_some(Cell::Scalar(reg.index)),
            _ => self.layout.row(Reg { count: 1, ..reg }).map(Cell::Row),
        }
    }

    /// What a lane sees in the first register of `reg`, if the wave has that register.
    pub fn read(&self, reg: Reg, lane: usize) -> Option<u32> {
        Some(self.registers.get(self.cell(reg)?, lane))
    }

    /// The bits of that value that are garbage. Without checks, none are.
    pub fn garbage(&self, reg: Reg, lane: usize) -> Option<u32> {
        Some(self.shadow.get(self.cell(reg)?, lane))
    }

    /// Sets a register in one lane, and makes it defined. Returns false if the wave does not have it.
    pub fn write(&mut self, reg: Reg, lane: usize, word: u32) -> bool {
        let Some(cell) = self.cell(reg) else { return false };
        self.registers.set(cell, lane, word);
        self.shadow.set(cell, lane, 0);
        true
    }

    /// Says which bits of a register are garbage in one lane. Returns false if the wave does not have it.
    pub fn set_garbage(&mut self, reg: Reg, lane: usize, bits: u32) -> bool {
        self.cell(reg).map(|cell| self.shadow.set(cell, lane, bits)).is_some()
    }
}

/// A work-group between two instructions. A clone is a snapshot of all but global memory.
#[derive(Clone, Debug)]
pub struct Group {
    pub(crate) waves: Vec<Wave>,
    pub(crate) lds: Local,
    pub(crate) history: History,
    pub(crate) index: u64,
}

impl Group {
    /// In the order of their work-items.
    pub fn waves(&self) -> &[Wave] {
        &self.waves
    }

    /// For setting their registers.
    pub fn waves_mut(&mut self) -> &mut [Wave] {
        &mut self.waves
    }

    /// How many instructions its waves have executed.
    pub fn steps(&self) -> u64 {
        self.waves.iter().map(Wave::steps).sum()
    }

    pub(crate) fn any(&self, status: Status) -> bool {
        self.waves.iter().any(|wave| wave.status == status)
    }

    /// No wave can go on: all have ended, or one has stopped.
    pub fn is_over(&self) -> bool {
        self.any(Status::Stopped) || !self.any(Status::Ready) && !self.any(Status::AtBarrier)
    }

    /// Lets the waves at a barrier go on if no other can still arrive. Those that have ended do not count.
    pub(crate) fn release_barrier(&mut self) {
        if self.waves.iter().rev().all(|wave| matches!(wave.status, Status::AtBarrier | Status::Ended)) {
            self.history.pass_barrier();
            self.waves
                .iter_mut()
                .filter(|wave| wave.status == Status::AtBarrier)
                .for_each(|wave| wave.status = Status::Ready);
        }
    }
}
