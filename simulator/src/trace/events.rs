//! What a recording holds, and the questions that it answers.

use std::fmt;
use std::ops::Range;

use isa_spec::{Reg, RegFile, Type};
use rustc_hash::FxHashMap;

use crate::lanes::{self, LANES};

#[derive(Debug)]
pub struct Recording {
    pub group: [u32; 3],
    /// The recorded waves, in the order of their numbers.
    pub waves: Vec<WaveTrace>,
    /// The index in `waves` of the one that was asked for, or that has the first finding.
    pub focus: usize,
    /// How many waves the work-group has.
    pub wave_count: u32,
    pub is_pixel_shader: bool,
    /// The report's findings that showed in the recorded steps.
    pub marks: Vec<Mark>,
}

/// A step of a recording: indices in `Recording::waves` and in that wave's `steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub wave: usize,
    pub step: usize,
}

#[derive(Debug)]
pub struct Mark {
    /// An index in `Report::findings`.
    pub finding: usize,
    pub shown: Place,
    pub causes: Vec<Cause>,
}

/// A step that leads to a finding.
#[derive(Debug)]
pub struct Cause {
    pub place: Place,
    pub label: String,
}

/// Why a wave's steps end where they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Ended,
    /// A finding stopped it, or another wave of its work-group.
    Stopped,
    /// It goes round for ever, as a finding proves. A few rounds are kept.
    Spins,
    /// It goes on, but the recording is full.
    Cut,
}

/// One executed instruction.
#[derive(Clone, Debug)]
pub struct Step {
    /// An index in `Program::insts`.
    pub inst: u32,
    /// The instruction that the wave goes on with.
    pub next: Option<u32>,
    /// The EXEC that it ran with.
    pub exec: u64,
    /// The lanes that are no helpers, before it ran. Outside pixel shaders, all.
    pub live: u64,
    /// How many divergent branches and loops it is inside.
    pub depth: u16,
    /// SCC afterwards, unless that is garbage.
    pub scc: Option<bool>,
    pub writes_scc: bool,
    /// Its place among the steps of all waves.
    pub time: u64,
    pub(super) writes: Range<u32>,
    pub(super) touches: Range<u32>,
}

/// What an address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Area {
    /// The buffer of an explicit argument.
    Argument(u16),
    KernelArguments,
    /// Any other global memory, from address 0.
    Global,
    Lds,
    Gds,
    /// The lane's own.
    Scratch,
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Area::Argument(index) => write!(f, "arg{index}"),
            Area::KernelArguments => f.write_str("kernarg"),
            Area::Global => f.write_str("global"),
            Area::Lds => f.write_str("lds"),
            Area::Gds => f.write_str("gds"),
            Area::Scratch => f.write_str("scratch"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Load,
    Store,
    Atomic,
}

/// At most eight bytes of memory that one lane used. A scalar access counts as lane 0's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub motion: Motion,
    pub lane: u8,
    pub size: u8,
    pub area: Area,
    pub offset: i64,
    /// What the bytes hold afterwards. Means nothing unless they exist.
    pub value: u64,
    pub exists: bool,
}

impl Touch {
    pub fn covers(&self, area: Area, offset: i64) -> bool {
        self.area == area && (0..self.size.into()).contains(&offset.wrapping_sub(self.offset))
    }
}

/// One 32-bit register, as a step left it or as the recording found it.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    pub reg: Reg,
    /// The index of the step that wrote it, if one did.
    pub step: Option<usize>,
    /// The type of the result that it is part of.
    pub ty: Type,
    /// It is the upper half of a 64-bit result.
    pub is_high: bool,
    /// The lanes that the step wrote. For a scalar, all.
    pub lanes: u64,
    /// The lanes that hold garbage. For a scalar, the bits.
    pub garbage: u64,
    /// One for each lane, or one for a scalar.
    pub words: &'a [u32],
}

impl Value<'_> {
    /// What a lane sees, unless that is garbage.
    pub fn get(&self, lane: usize) -> Option<u32> {
        match self.words {
            [word] => (self.garbage == 0).then_some(*word),
            words => (!lanes::has(self.garbage, lane)).then(|| words[lane]),
        }
    }
}

/// A [`Value`] as it is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub reg: Reg,
    pub step: Option<u32>,
    pub ty: Type,
    pub is_high: bool,
    pub lanes: u64,
    pub garbage: u64,
    pub first_word: usize,
}

#[derive(Debug)]
pub struct WaveTrace {
    /// Its number in the work-group.
    pub number: u32,
    /// The lanes that it was launched with.
    pub launched: u64,
    /// How many steps came before the first that was recorded.
    pub skipped: u64,
    pub steps: Vec<Step>,
    pub ending: Ending,
    pub(super) writes: Vec<Write>,
    pub(super) words: Vec<u32>,
    pub(super) touches: Vec<Touch>,
    /// For each register that was read or written, its entries in `writes`. The first is its starting value.
    pub(super) histories: FxHashMap<Reg, Vec<u32>>,
}

impl WaveTrace {
    pub(super) fn value_of(&self, write: u32) -> Value<'_> {
        let Write { reg, step, ty, is_high, lanes, garbage, first_word } = self.writes[write as usize];
        let words = &self.words[first_word..][..if reg.file == RegFile::Scalar { 1 } else { LANES }];
        Value { reg, step: step.map(|step| step as usize), ty, is_high, lanes, garbage, words }
    }

    /// The registers that a step wrote, in order.
    pub fn written(&self, step: usize) -> impl Iterator<Item = Value<'_>> {
        self.steps[step].writes.clone().map(|write| self.value_of(write))
    }

    /// The memory that a step used.
    pub fn touches(&self, step: usize) -> &[Touch] {
        let Range { start, end } = self.steps[step].touches;
        &self.touches[start as usize..end as usize]
    }

    /// The 32-bit registers that some step read or wrote, in order.
    pub fn registers(&self) -> Vec<Reg> {
        let mut registers: Vec<Reg> = self.histories.keys().copied().collect();
        registers.sort_by_key(|reg| (reg.file, reg.index));
        registers
    }

    /// The values that a register took in the first `steps` steps, after the one that it started with.
    pub fn history(&self, reg: Reg, steps: usize) -> impl DoubleEndedIterator<Item = Value<'_>> {
        let all = self.histories.get(&reg).map_or(&[][..], Vec::as_slice);
        let is_earlier = |&write: &u32| self.value_of(write).step.is_none_or(|step| step < steps);
        all[..all.partition_point(is_earlier)].iter().map(|&write| self.value_of(write))
    }

    /// What a register holds after `steps` steps, if the recording uses it.
    pub fn value(&self, reg: Reg, steps: usize) -> Option<Value<'_>> {
        self.history(reg, steps).next_back()
    }

    /// The last of the first `steps` steps that wrote one lane of a register.
    pub fn last_writer(&self, reg: Reg, lane: usize, steps: usize) -> Option<usize> {
        self.history(reg, steps).rfind(|value| lanes::has(value.lanes, lane))?.step
    }

    /// The bits of a scalar pair after `steps` steps, and those of them that are garbage.
    pub fn mask(&self, pair: Reg, steps: usize) -> Option<(u64, u64)> {
        let [low, high] = [0, 1].map(|half| self.value(Reg::scalar(pair.index + half, 1), steps));
        let (low, high) = (low?, high?);
        Some((u64::from(low.words[0]) | u64::from(high.words[0]) << 32, low.garbage | high.garbage << 32))
    }

    /// EXEC when a step is done.
    pub fn exec_after(&self, step: usize) -> u64 {
        self.mask(Reg::EXEC, step + 1).map_or(0, |(exec, _)| exec)
    }

    /// The lanes that are no helpers when a step is done.
    pub fn live_after(&self, step: usize) -> u64 {
        self.steps.get(step + 1).unwrap_or(&self.steps[step]).live
    }

    /// The bytes that its values and addresses take.
    pub(super) fn size(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.writes[..]) + size_of_val(&self.touches[..])
    }

    /// Forgets all but the first `steps` steps.
    pub(super) fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        let is_kept =
            |write: &u32| self.writes[*write as usize].step.is_none_or(|step| (step as usize) < steps);
        self.histories.values_mut().for_each(|history| history.retain(is_kept));
    }
}
