//! What each instruction adds to the wait counters, and in which order it comes off them.

use isa_spec::{Cost, Format, Generation, Inst, Role, Target, WaitCounts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Vm,
    Exp,
    Lgkm,
}

impl Counter {
    pub const ALL: [Counter; 3] = [Counter::Vm, Counter::Exp, Counter::Lgkm];

    pub fn name(self) -> &'static str {
        ["vmcnt", "expcnt", "lgkmcnt"][self as usize]
    }
}

/// How many operations may stay pending on each counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait(pub [u8; 3]);

impl Wait {
    pub const NONE: Wait = Wait([u8::MAX; 3]);

    pub fn and(self, other: Wait) -> Wait {
        Wait(std::array::from_fn(|counter| self.0[counter].min(other.0[counter])))
    }

    pub fn on(counter: Counter, count: u8) -> Wait {
        Wait(Counter::ALL.map(|each| if each == counter { count } else { u8::MAX }))
    }
}

impl From<WaitCounts> for Wait {
    fn from(WaitCounts { vm, exp, lgkm }: WaitCounts) -> Wait {
        Wait([vm, exp, lgkm])
    }
}

/// Operations of one queue come off their counter in the order of issue. Those of `Scalar` alone do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Vector,
    Lds,
    Gds,
    Scalar,
    Message,
    ColourExport,
    PositionExport,
    ParameterExport,
    GdsSources,
    StoreSources,
}

/// Where the lanes of a flat access went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Memory,
    Lds,
    Both,
}

/// The queue that an instruction joins on each counter.
///
/// A flat access raises both counters. But it may come off the one that it does not need at any time, so
/// there it neither has to be waited for nor proves anything about others.
pub fn queues(inst: &Inst, route: Route, target: &Target) -> [Option<Queue>; 3] {
    use Format::*;
    match inst.spec.format {
        Smem => [None, None, Some(Queue::Scalar)],
        Sopp if inst.spec.cost == Cost::Message && inst.immediate().is_some() => {
            [None, None, Some(Queue::Message)]
        }
        Ds if inst.modifiers.gds => [None, Some(Queue::GdsSources), Some(Queue::Gds)],
        Ds => [None, None, Some(Queue::Lds)],
        Flat => {
            let (memory, lds) = (route != Route::Lds, route != Route::Memory);
            [memory.then_some(Queue::Vector), None, lds.then_some(Queue::Lds)]
        }
        Mubuf | Mtbuf | Mimg | Global | Scratch => {
            let reads_late = target.generation == Generation::Gfx6 && inst.reg(Role::Data0).is_some();
            [Some(Queue::Vector), reads_late.then_some(Queue::StoreSources), None]
        }
        Exp => {
            let queue = match inst.immediate() {
                Some(12..=15) => Queue::PositionExport,
                Some(32..) => Queue::ParameterExport,
                _ => Queue::ColourExport,
            };
            [None, Some(queue), None]
        }
        _ => [None; 3],
    }
}

pub fn loads_into_lds(inst: &Inst) -> bool {
    inst.modifiers.lds && inst.spec.mnemonic.contains("_load")
}

/// Whether an instruction in the LDS queue changes what LDS holds.
pub fn is_lds_write(inst: &Inst) -> bool {
    let moves_lanes = ["ds_swizzle", "ds_permute", "ds_bpermute"];
    inst.reg(Role::Data0).is_some() && !moves_lanes.iter().any(|name| inst.spec.mnemonic.starts_with(name))
}
