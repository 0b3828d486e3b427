//! Runs all the work-groups of a dispatch, on several threads, with the same outcome on any number.
//!
//! Work-groups are handed out in batches of growing size. After one has failed, its batch is finished and
//! no other is started, so which work-groups run never depends on timing. One that waits for another is
//! put aside, as if it held a compute unit while the others went on.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::Dispatch;
use crate::hang::{self, Allowance, Probe, Spin};
use crate::log::{self, Merged};
use crate::machine::{Machine, Until};
use crate::registers::Cell;
use crate::report::Progress;
use crate::wave::{Group, Status};

/// How long a wave runs before the next of its work-group gets a turn.
pub const TURN: u64 = 1 << 14;
/// When a work-group is first suspected of hanging. It is probed again each time that it has run four times as long.
const FIRST_PROBE: u64 = 1 << 17;
/// The same, once work-groups have been seen to wait for each other.
const EAGER_PROBE: u64 = 1 << 9;
const FIRST_BATCH: u64 = 16;
/// More waves than any chip holds at once.
const RESIDENT_WAVES: usize = 10_240;

pub struct Outcome {
    pub log: Merged,
    pub instructions: u64,
    /// How many work-groups were started.
    pub started: u64,
    /// The first work-group as it ended, and the registers that the code wrote.
    pub first_group: Option<(Group, Vec<Cell>)>,
}

/// A work-group that has started.
struct Task {
    group: Group,
    next_probe: u64,
    /// How many turns ended at each instruction.
    samples: FxHashMap<u32, u32>,
    /// Why it cannot go on by itself, if that is proved.
    spins: Vec<Spin>,
    /// Its instructions that have been added to the progress.
    counted: u64,
}

#[derive(PartialEq, Eq)]
enum Pause {
    Over,
    PutAside,
}

/// What the threads share.
struct Board<'a> {
    progress: &'a Progress,
    max_steps: u64,
    next_group: AtomicU64,
    put_aside: AtomicUsize,
    has_failed: AtomicBool,
    /// Going on would take as long again for each work-group.
    is_out_of_steps: AtomicBool,
}

struct Worker<'a> {
    machine: Machine<'a>,
    board: &'a Board<'a>,
    aside: Vec<Task>,
    spare: Option<Task>,
    first_group: Option<Group>,
    is_eager: bool,
    instructions: u64,
    /// Instructions and work-groups not yet added to the progress.
    unreported: (u64, u64),
}

pub fn run(dispatch: &Dispatch, max_steps: u64, progress: &Progress) -> Outcome {
    let total = dispatch.group_count();
    progress.groups.store(total, Relaxed);
    progress.groups_done.store(0, Relaxed);
    let (next_group, put_aside, has_failed, is_out_of_steps) = Default::default();
    let board = Board { progress, max_steps, next_group, put_aside, has_failed, is_out_of_steps };
    let mut workers: Vec<Worker> =
        (0..total.min(dispatch.threads as u64)).map(|_| Worker::new(dispatch, &board)).collect();
    let mut end = 0;
    while !board.has_failed.load(Relaxed) {
        let started = board.next_group.load(Relaxed);
        if started == total || board.is_full(dispatch) {
            if workers.iter().all(|worker| worker.aside.is_empty()) || report_deadlock(&mut workers, dispatch)
            {
                break;
            }
        } else if started == end {
            end = (4 * end).max(FIRST_BATCH).min(total);
        }
        let [first, others @ ..] = &mut workers[..] else { break };
        std::thread::scope(|scope| {
            for worker in others {
                scope.spawn(move || worker.round(end));
            }
            first.round(end);
        });
    }
    let blocks = workers.iter().flat_map(|worker| &worker.machine.cache.blocks);
    let written: Vec<Cell> = blocks.flat_map(|block| block.summary.written()).collect();
    Outcome {
        instructions: workers.iter().map(|worker| worker.instructions).sum(),
        started: board.next_group.load(Relaxed),
        first_group: workers
            .iter_mut()
            .find_map(|worker| worker.first_group.take())
            .map(|group| (group, written)),
        log: log::merge(workers.into_iter().map(|worker| worker.machine.entries).collect()),
    }
}

/// Reports a hang if all work-groups that are left wait, and none will write what another waits for.
fn report_deadlock(workers: &mut [Worker], dispatch: &Dispatch) -> bool {
    let is_deadlocked = |workers: &[Worker]| {
        let tasks = workers.iter().flat_map(|worker| &worker.aside);
        tasks.clone().all(|task| task.is_waiting(dispatch))
            && hang::are_independent(tasks.flat_map(|task| &task.spins), &hang::GLOBAL_SPACES)
    };
    let count = |workers: &[Worker]| workers.iter().map(|worker| worker.aside.len()).sum::<usize>();
    let waiting = count(workers);
    if !is_deadlocked(workers) {
        return false;
    }
    // Proofs that were made while other threads wrote memory are made again, one at a time.
    workers.iter_mut().for_each(|worker| worker.resume(true));
    if count(workers) != waiting || !is_deadlocked(workers) {
        return false;
    }
    let lowest = |worker: &Worker| worker.aside.iter().map(|task| task.group.index).min().unwrap_or(u64::MAX);
    let Some(worker) = workers.iter_mut().min_by_key(|worker| lowest(worker)) else { return false };
    worker.aside.sort_by_key(|task| task.group.index);
    let mut task = worker.aside.swap_remove(0);
    worker.report_hang(&mut task, waiting - 1);
    true
}

impl Board<'_> {
    fn is_full(&self, dispatch: &Dispatch) -> bool {
        self.put_aside.load(Relaxed) * dispatch.grid.waves_per_group() as usize >= RESIDENT_WAVES
    }
}

impl Task {
    fn is_waiting(&self, dispatch: &Dispatch) -> bool {
        !self.spins.is_empty() && self.spins.iter().all(|spin| spin.still_holds(&dispatch.memory))
    }
}

impl<'a> Worker<'a> {
    fn new(dispatch: &'a Dispatch<'a>, board: &'a Board<'a>) -> Self {
        let machine = Machine::new(dispatch);
        Worker {
            machine,
            board,
            aside: Vec::new(),
            spare: None,
            first_group: None,
            is_eager: false,
            instructions: 0,
            unreported: (0, 0),
        }
    }

    /// Starts work-groups up to `end`, and then gives a turn to those put aside.
    fn round(&mut self, end: u64) {
        let (board, dispatch) = (self.board, self.machine.dispatch);
        while !board.is_out_of_steps.load(Relaxed) && !board.is_full(dispatch) {
            let share = |next: u64| ((end - next) / (4 * dispatch.threads as u64)).clamp(1, 64);
            let Ok(first) = board
                .next_group
                .fetch_update(Relaxed, Relaxed, |next| (next < end).then(|| next + share(next)))
            else {
                break;
            };
            for index in (first..first + share(first)).take_while(|_| !board.is_out_of_steps.load(Relaxed)) {
                let task = self.start(index);
                self.advance(task);
            }
        }
        self.resume(false);
        self.report_progress();
    }

    fn resume(&mut self, even_if_waiting: bool) {
        for mut task in std::mem::take(&mut self.aside) {
            if self.board.is_out_of_steps.load(Relaxed)
                || !even_if_waiting && task.is_waiting(self.machine.dispatch)
            {
                self.aside.push(task);
                continue;
            }
            self.board.put_aside.fetch_sub(1, Relaxed);
            if !std::mem::take(&mut task.spins).is_empty() {
                task.next_probe = task.group.steps() + EAGER_PROBE;
            }
            self.advance(task);
        }
    }

    fn start(&mut self, index: u64) -> Task {
        let dispatch = self.machine.dispatch;
        let next_probe = if self.is_eager { EAGER_PROBE } else { FIRST_PROBE }.min(self.board.max_steps / 4);
        let group = match self.spare.take() {
            Some(Task { mut group, .. }) => {
                dispatch.start.restart(&mut group, index);
                group
            }
            None => dispatch.start_group(index),
        };
        Task { group, next_probe, samples: FxHashMap::default(), spins: Vec::new(), counted: 0 }
    }

    fn advance(&mut self, mut task: Task) {
        let pause = self.take_turns(&mut task);
        self.count(&mut task);
        if pause == Pause::PutAside {
            self.board.put_aside.fetch_add(1, Relaxed);
            return self.aside.push(task);
        }
        if task.group.any(Status::Stopped) {
            self.board.has_failed.store(true, Relaxed);
        }
        if let Some(pixels) = &self.machine.dispatch.start.pixels {
            pixels.finish(&task.group);
        }
        if task.group.index == 0 {
            self.first_group = Some(task.group.clone());
        }
        self.unreported.1 += 1;
        self.spare = Some(task);
    }

    fn take_turns(&mut self, task: &mut Task) -> Pause {
        let (max_steps, mut steps) = (self.board.max_steps, task.group.steps());
        loop {
            let mut has_run = false;
            for index in 0..task.group.waves.len() {
                let before = task.group.waves[index].steps;
                if task.group.waves[index].status != Status::Ready {
                    continue;
                }
                let turn = TURN
                    .min(task.next_probe.saturating_sub(steps).max(EAGER_PROBE.min(max_steps / 4)).max(1));
                self.machine.observe(&mut task.group, index, max_steps - steps, &mut Until(before + turn));
                let wave = &task.group.waves[index];
                (steps, has_run) = (steps + wave.steps - before, true);
                if wave.status == Status::Stopped {
                    return Pause::Over;
                }
                if wave.steps - before >= turn {
                    *task.samples.entry(wave.pc).or_default() += 1;
                    self.count(task);
                }
                if steps >= max_steps && !task.group.is_over() {
                    return self.run_out_of_steps(task, index);
                }
                if steps >= task.next_probe && task.group.waves[index].status == Status::Ready {
                    if let Some(pause) = self.probe(task, index) {
                        return pause;
                    }
                    steps = task.group.steps();
                }
            }
            if !has_run || self.board.is_out_of_steps.load(Relaxed) {
                return Pause::Over;
            }
        }
    }

    fn probe(&mut self, task: &mut Task, wave: usize) -> Option<Pause> {
        let steps = task.group.steps();
        let allowance = Allowance {
            quick: (steps / 8).max(1 << 14),
            careful: (steps / 256).max(1 << 12),
            limit: self.board.max_steps,
        };
        let outcome = hang::probe(&mut self.machine, &mut task.group, wave, allowance);
        task.next_probe = task.group.steps().saturating_mul(4);
        match outcome {
            _ if task.group.any(Status::Stopped) => Some(Pause::Over),
            Probe::Unknown => None,
            Probe::Polls => {
                task.next_probe = task.group.steps() + steps.max(TURN * task.group.waves.len() as u64);
                (self.machine.dispatch.group_count() > 1 && steps >= 8 * FIRST_PROBE)
                    .then_some(Pause::PutAside)
            }
            Probe::Waits(spins) => {
                (task.spins, self.is_eager) = (spins, true);
                Some(Pause::PutAside)
            }
            Probe::Hangs(spins) => {
                task.spins = spins;
                self.report_hang(task, 0);
                Some(Pause::Over)
            }
        }
    }

    fn report_hang(&mut self, task: &mut Task, other_groups: usize) {
        let dispatch = self.machine.dispatch;
        let mut log = dispatch.log(&mut self.machine.entries);
        let (inst, finding) =
            hang::hang_finding(&log, &dispatch.memory, &task.group, &task.spins, other_groups);
        log.stop(&mut task.group.waves[task.spins[0].wave], inst, finding);
    }

    fn run_out_of_steps(&mut self, task: &mut Task, last: usize) -> Pause {
        self.board.is_out_of_steps.store(true, Relaxed);
        let waves = &mut task.group.waves;
        let running = if waves[last].status == Status::Ready {
            last
        } else {
            waves.iter().position(|wave| wave.status == Status::Ready).unwrap_or(last)
        };
        let wave = &mut waves[running];
        let hottest = task
            .samples
            .iter()
            .max_by_key(|&(&inst, &count)| (count, inst))
            .map_or(wave.pc, |(&inst, _)| inst);
        let mut log = self.machine.dispatch.log(&mut self.machine.entries);
        let (inst, mut finding) = hang::out_of_steps(&log, self.board.max_steps, hottest);
        finding.lanes = Some(wave.exec());
        log.stop(wave, inst, finding);
        Pause::Over
    }

    fn count(&mut self, task: &mut Task) {
        let steps = task.group.steps();
        let new = steps - std::mem::replace(&mut task.counted, steps);
        self.instructions += new;
        self.unreported.0 += new;
        if self.unreported.0 >= 1 << 20 {
            self.report_progress();
        }
    }

    fn report_progress(&mut self) {
        let (instructions, groups) = std::mem::take(&mut self.unreported);
        self.board.progress.instructions.fetch_add(instructions, Relaxed);
        self.board.progress.groups_done.fetch_add(groups, Relaxed);
    }
}
