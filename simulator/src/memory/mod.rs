//! Memory, and the operations on it.

mod address;
mod atomic;
mod bytes;
mod descriptor;
mod fixed;
mod global;
mod handlers;
pub mod pieces;
mod region;
mod runs;
mod transfer;
mod window;

pub use address::{Part, locate, scalar_address};
pub use atomic::Atomic;
pub use bytes::SharedBytes;
pub use descriptor::Descriptor;
pub use fixed::Fixed;
pub use global::{Memory, MemorySnapshot, Pointee, map};
use isa_spec::Generation;
pub use region::{Local, Region};
pub use window::Window;

use crate::alu::{Kernel, Port, Rule};
use crate::check::race::{History, Races};
use crate::log::Log;
use crate::op::{Host, Op};
use crate::registers::{Cell, Place, Registers};

/// What an operation can reach outside its wave.
pub struct Env<'a> {
    pub memory: &'a Memory,
    pub lds: &'a mut Local,
    pub races: &'a Races,
    pub history: &'a mut History,
    pub log: Log<'a>,
    pub host: Host,
    pub generation: Generation,
    pub tracks_garbage: bool,
    pub group_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Global,
    Lds,
    Gds,
    /// The wave's own, addressed with its lanes interleaved.
    Scratch,
}

/// How an address is formed from the operation's immediate and its first two sources.
///
/// The first source is two rows: an address or offset, and a high word or an index. The second is two
/// scalars: a base or descriptor, and an offset or M0. What an instruction lacks is a zero register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// A 64-bit address for each lane.
    Wide,
    /// A scalar base, and a 32-bit offset for each lane.
    Based,
    /// As `Wide`, but LDS and scratch have apertures.
    Flat,
    Private,
    Lds,
    /// LDS before gfx9: low address bits are dropped, and M0 is a bound.
    AlignedLds,
    Gds,
    Buffer,
    IndexedBuffer,
    /// `addr64`.
    WideBuffer,
    Scalar,
    ScalarBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Fills registers from the result on, zero-extending.
    Load,
    /// Writes registers from the third source on.
    Store,
    /// Takes the third and fourth sources, and always has a result.
    Atomic(Atomic),
}

/// What a memory operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub addressing: Addressing,
    pub action: Action,
    /// For each lane.
    pub bytes: u8,
}

impl Access {
    /// The filler in operations that do not touch memory.
    pub const NONE: Access = Access { addressing: Addressing::Wide, action: Action::Load, bytes: 0 };

    pub fn kernel(self) -> Kernel {
        Kernel::new(handlers::handler(self), &[], Port::NONE, Place::None).rule(Rule::Memory)
    }

    #[inline(always)]
    pub fn is_scalar(self) -> bool {
        matches!(self.addressing, Addressing::Scalar | Addressing::ScalarBuffer)
    }

    /// A data register, in whichever file this kind of access uses.
    pub fn cell(self, slot: u16) -> Cell {
        if self.is_scalar() { Cell::Scalar(slot) } else { Cell::Row(slot) }
    }

    fn cells(self, first: u16, is_present: bool) -> impl Iterator<Item = Cell> {
        (0..if is_present { self.bytes.div_ceil(4).into() } else { 0 }).map(move |i| self.cell(first + i))
    }
}

impl Op {
    #[inline(always)]
    pub fn buffer_descriptor(&self, registers: &Registers) -> Descriptor {
        Descriptor(registers.scalars.words(self.sources[1].low))
    }

    /// The registers that make up a memory operation's address, each with the bits that count.
    pub fn address_cells(&self) -> impl Iterator<Item = (Cell, u32)> {
        let [vector, scalars, ..] = self.sources;
        let base: &[u32] = match self.access.addressing {
            Addressing::Based | Addressing::Scalar => &[!0, !0],
            Addressing::WideBuffer => &[!0, 0xffff],
            Addressing::ScalarBuffer | Addressing::Buffer | Addressing::IndexedBuffer => &[!0; 4],
            _ => &[],
        };
        let base = base.iter().zip(scalars.low..).map(|(&used, slot)| (Cell::Scalar(slot), used));
        [Cell::Row(vector.low), Cell::Row(vector.high), Cell::Scalar(scalars.high)]
            .map(|cell| (cell, !0))
            .into_iter()
            .chain(base)
    }

    pub fn data_cells(&self) -> impl Iterator<Item = Cell> {
        let has_second = matches!(self.access.action, Action::Atomic(atomic) if atomic.has_second_operand());
        let first = self.access.cells(self.sources[2].low, self.access.action != Action::Load);
        first.chain(self.access.cells(self.sources[3].low, has_second))
    }

    pub fn loaded_cells(&self) -> impl Iterator<Item = Cell> {
        self.access.cells(self.result.low, self.access.action != Action::Store)
    }
}
