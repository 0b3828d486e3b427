//! The operations that a wave has in flight, and what its instructions may not touch because of them.

use isa_spec::{
    Cost, Direction, Family, Footprint, Format, Generation, Implicit, Inst, Program, Reg, RegFile, Role, Use,
    WaitCounts,
};

use super::counters::{self, Counter, Queue, Route, Wait};
use super::describe::{self, Fault, Problem};
use super::lookout::{Seen, Sighting};
use super::{NO_SLOT, Site};
use crate::abi;

/// In place of a slot, for an operation of the block that is being checked.
const THIS_BLOCK: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Place {
    queue: Queue,
    /// How many operations must come off the counter after it.
    later: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pending {
    inst: u32,
    result: Option<Reg>,
    /// On each counter that has not yet shown it to be done.
    places: [Option<Place>; 3],
    /// How many operations of any queue have raised `expcnt` since.
    later_exports: u8,
    /// Where the wave keeps the EXEC with which it was issued.
    slot: u8,
    writes_lds: bool,
    fills_lds: bool,
}

/// Which slots were compared with EXEC, and which of them share no lane with it.
#[derive(Clone, Copy, Debug)]
pub struct LaneQuestions {
    pub asked: u32,
    pub apart: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ledger {
    /// Oldest first.
    pending: Vec<Pending>,
    /// The counters on which a caller may have left loads, into any register.
    inherited: [bool; 3],
}

impl Pending {
    fn queue(&self, counter: Counter) -> Option<Queue> {
        Some(self.places[counter as usize]?.queue)
    }

    fn wait_on(&self, counter: Counter) -> Wait {
        self.places[counter as usize].map_or(Wait::NONE, |place| Wait::on(counter, place.later))
    }

    /// The weakest wait after which it is done. [`Wait::NONE`] for an export, which has no result.
    fn completion(&self) -> Wait {
        self.wait_on(Counter::Vm).and(self.wait_on(Counter::Lgkm))
    }

    fn holds_registers(&self) -> bool {
        self.result.is_some() || self.queue(Counter::Exp).is_some()
    }

    /// Whether its result is written before that of `later`, which joins `queues`.
    fn is_ahead_of(&self, later: &Inst, queues: [Option<Queue>; 3], program: &Program) -> bool {
        let own = [Counter::Vm, Counter::Lgkm].map(|counter| self.queue(counter));
        let samples = |inst: &Inst| inst.spec.cost == Cost::Sample;
        own == [Counter::Vm, Counter::Lgkm].map(|counter| queues[counter as usize])
            && matches!(own, [Some(Queue::Vector), None] | [None, Some(Queue::Lds | Queue::Gds)])
            && samples(&program.insts[self.inst as usize]) == samples(later)
    }

    /// The part of `reg` that it has yet to read.
    fn locks(&self, reg: Reg, program: &Program) -> Option<Reg> {
        let is_store = self.queue(Counter::Exp)? == Queue::StoreSources;
        let inst = &program.insts[self.inst as usize];
        let roles = inst.operands.iter().map(|operand| operand.role);
        let sources = roles.filter(|&role| if is_store { role == Role::Data0 } else { role != Role::Dst });
        let exec = (!is_store).then_some(Reg::EXEC);
        sources.filter_map(|role| inst.reg(role)).chain(exec).find_map(|source| source.shared_with(reg))
    }

    fn fault(&self, problem: Problem, wait: Wait) -> Fault {
        Fault { problem, cause: Some(self.inst), wait }
    }
}

impl LaneQuestions {
    /// Whether `inst` keeps to lanes of `reg` that the operation does not use, as the two sides of an `if` do.
    fn excuses(&mut self, pending: &Pending, inst: &Inst, reg: Reg) -> bool {
        let sees_all_lanes = !inst.spec.reads.contains(&Implicit::Exec)
            || inst.spec.cost == Cost::Sample
            || inst.spec.format == Format::Matrix;
        if reg.file == RegFile::Scalar || sees_all_lanes || pending.slot >= NO_SLOT {
            return false;
        }
        self.asked |= 1 << pending.slot;
        self.apart >> pending.slot & 1 != 0
    }
}

impl Ledger {
    pub fn of_callee() -> Ledger {
        Ledger { pending: Vec::new(), inherited: Counter::ALL.map(|counter| counter != Counter::Exp) }
    }

    /// The loads into LDS, oldest first.
    pub fn fills(&self) -> impl DoubleEndedIterator<Item = &Pending> {
        self.pending.iter().filter(|pending| pending.fills_lds)
    }

    /// Ends a block. Returns the slot that must take its EXEC.
    pub fn give_slot(&mut self) -> u8 {
        let is_free = |&slot: &u8| self.pending.iter().all(|pending| pending.slot != slot);
        let slot = if is_free(&THIS_BLOCK) { None } else { (0..NO_SLOT).find(is_free) }.unwrap_or(NO_SLOT);
        self.pending.iter_mut().filter(|pending| pending.slot == THIS_BLOCK).for_each(|new| new.slot = slot);
        slot
    }

    pub fn execute(
        &mut self,
        now: &Footprint,
        sightings: &[Sighting],
        lanes: &mut LaneQuestions,
        site: &mut Site,
    ) {
        let (inst, index, target) = (now.inst, site.inst, site.program.target);
        if let Some(field) = inst.immediate().filter(|_| inst.spec.mnemonic == "s_waitcnt") {
            return self.wait(WaitCounts::decode(field, target).into());
        }
        let mut route = Route::Memory;
        let mut faults = Vec::new();
        for sighting in sightings.iter().filter(|sighting| sighting.inst == index) {
            match sighting.seen {
                Seen::Route(seen) => route = seen,
                Seen::Fill { later } => {
                    let fill = self.fills().nth_back(later.into());
                    faults.extend(fill.map(|fill| fill.fault(Problem::UsesFill, fill.completion())));
                }
                Seen::NewFill => {}
            }
        }
        let queues = counters::queues(inst, route, target);
        for used in &now.uses {
            self.check_use(inst, used, queues, site.program, &mut |pending, reg, fault| {
                if !lanes.excuses(pending, inst, reg) {
                    faults.push(fault);
                }
            });
            faults.extend(self.check_inherited(used));
        }
        self.check_control(inst, &mut faults, site);
        if !faults.is_empty() {
            // Going on as if the wait were there keeps one omission from showing many times.
            self.wait(describe::report(&faults, site));
        }
        if queues != [None; 3] {
            self.issue(index, inst, queues);
            // A counter cannot count further, so what has this many behind it is taken as done.
            self.wait(WaitCounts::none(target).into());
        }
    }

    fn check_use(
        &self,
        inst: &Inst,
        used: &Use,
        queues: [Option<Queue>; 3],
        program: &Program,
        found: &mut impl FnMut(&Pending, Reg, Fault),
    ) {
        for pending in &self.pending {
            if let Some(reg) = pending.result.and_then(|result| result.shared_with(used.reg)) {
                if used.direction == Direction::Read {
                    found(pending, reg, pending.fault(Problem::Reads(reg), pending.completion()));
                } else if !pending.is_ahead_of(inst, queues, program) {
                    found(pending, reg, pending.fault(Problem::Overwrites(reg), pending.completion()));
                }
            }
            if let Some(reg) = pending.locks(used.reg, program).filter(|_| used.direction == Direction::Write)
            {
                found(
                    pending,
                    reg,
                    pending.fault(Problem::OverwritesSource(reg), pending.wait_on(Counter::Exp)),
                );
            }
        }
    }

    fn inherited_wait(&self) -> Wait {
        Wait(self.inherited.map(|is_inherited| if is_inherited { 0 } else { u8::MAX }))
    }

    fn check_inherited(&self, used: &Use) -> Option<Fault> {
        // The return address and the stack and frame pointers are never in flight at a call.
        let is_settled = used.reg.overlaps(Reg::scalar(abi::RETURN_ADDRESS, 4));
        let may_be_pending = match used.reg.file {
            RegFile::Scalar => {
                self.inherited[Counter::Lgkm as usize]
                    && !is_settled
                    && used.reg.index < Reg::FLAT_SCRATCH.index
            }
            _ => self.inherited != [false; 3],
        };
        may_be_pending.then(|| Fault {
            problem: Problem::Inherited(used.reg),
            cause: None,
            wait: self.inherited_wait(),
        })
    }

    fn check_control(&self, inst: &Inst, faults: &mut Vec<Fault>, site: &mut Site) {
        let target = site.program.target;
        let mut newest_first = self.pending.iter().rev();
        match inst.spec.mnemonic {
            "s_barrier" => {
                let Some(write) = newest_first.find(|pending| pending.writes_lds) else { return };
                let fault = write.fault(Problem::Barrier, write.wait_on(Counter::Lgkm));
                if target.family < Family::Gfx90a {
                    faults.push(fault);
                } else {
                    describe::note_barrier(&fault, site);
                }
            }
            "s_cbranch_vccz" | "s_cbranch_vccnz" if target.generation < Generation::Gfx8 => {
                let load = newest_first.find(|pending| pending.queue(Counter::Lgkm) == Some(Queue::Scalar));
                faults.extend(load.map(|load| load.fault(Problem::Vccz, load.completion())));
            }
            _ => {}
        }
    }

    pub fn check_return(&self, site: &mut Site) {
        let newest_first = self.pending.iter().rev();
        let mut faults: Vec<_> = newest_first
            .filter(|pending| pending.completion() != Wait::NONE)
            .map(|pending| pending.fault(Problem::Returns, pending.completion()))
            .collect();
        if self.inherited != [false; 3] {
            faults.push(Fault {
                problem: Problem::ReturnsInherited,
                cause: None,
                wait: self.inherited_wait(),
            });
        }
        if !faults.is_empty() {
            describe::report(&faults, site);
        }
    }

    fn wait(&mut self, wait: Wait) {
        for (is_inherited, count) in self.inherited.iter_mut().zip(wait.0) {
            *is_inherited &= count != 0;
        }
        self.pending.retain_mut(|pending| {
            let was_in_flight = pending.completion() != Wait::NONE;
            for (place, count) in pending.places.iter_mut().zip(wait.0) {
                place.take_if(|place| place.later >= count);
            }
            if pending.later_exports >= Ledger::MOST_EXPORTS {
                pending.places[Counter::Exp as usize] = None;
            }
            pending.writes_lds &= pending.queue(Counter::Lgkm).is_some();
            // What has finished has also read its sources.
            if was_in_flight { pending.completion() != Wait::NONE } else { pending.places != [None; 3] }
        });
    }

    const MOST_EXPORTS: u8 = 7;

    fn issue(&mut self, index: u32, inst: &Inst, queues: [Option<Queue>; 3]) {
        let result = inst.reg(Role::Dst);
        // It takes its place in the order, and nothing has to wait for it.
        let is_cache_control = inst.operands.is_empty();
        let raises_expcnt = queues[Counter::Exp as usize].is_some();
        let has_lanes = raises_expcnt || result.is_some_and(|reg| reg.file != RegFile::Scalar);
        let new = Pending {
            inst: index,
            result,
            places: queues.map(|queue| Some(Place { queue: queue?, later: 0 })),
            later_exports: 0,
            slot: if has_lanes { THIS_BLOCK } else { NO_SLOT },
            writes_lds: queues[Counter::Lgkm as usize] == Some(Queue::Lds) && counters::is_lds_write(inst),
            fills_lds: counters::loads_into_lds(inst),
        };
        // Fewer entries make fewer states. One is not needed if waiting for the new one covers all that it stands for.
        self.pending.retain(|old| {
            let is_covered = old.inst == index || !old.holds_registers() && old.writes_lds <= new.writes_lds;
            is_cache_control
                || old.fills_lds
                || !is_covered
                || Counter::ALL.map(|counter| old.queue(counter)) != queues
        });
        for old in &mut self.pending {
            old.later_exports += u8::from(raises_expcnt && old.queue(Counter::Exp).is_some());
            for (place, queue) in old.places.iter_mut().zip(queues) {
                if let Some(place) = place.as_mut().filter(|place| Some(place.queue) == queue) {
                    place.later += u8::from(place.queue != Queue::Scalar);
                }
            }
        }
        self.pending.extend((!is_cache_control).then_some(new));
    }
}
