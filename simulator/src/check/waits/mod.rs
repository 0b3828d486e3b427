//! Drives the `waitcnt` and `hazard` checks, at the cost of one comparison for each block.
//!
//! Both depend on the path that a wave takes, and hardly on its data. So they form an automaton, built as it
//! is needed: a wave holds the number of its [`State`], and a block remembers where it took each state that
//! it has met. Instructions are looked at, and findings made, only when a block meets a new one.

mod counters;
mod describe;
mod ledger;
mod lookout;

use std::sync::{Arc, Mutex, MutexGuard};

use isa_spec::{Abi, Footprint, Function, Program, Role};
use ledger::{LaneQuestions, Ledger};
pub use lookout::Lookouts;
use lookout::{Fill, Sighting};
use rustc_hash::FxHashMap;

use super::hazards::Window;
use crate::Dispatch;
use crate::alu::Mode;
use crate::log::Log;
use crate::setup::Convention;
use crate::translate::Block;
use crate::wave::{Status, Wave};

/// Past these limits nothing more is remembered, so that no program can fill memory with states.
const MOST_STATES: usize = 1 << 14;
const MOST_TRANSITIONS_OF_A_BLOCK: usize = 1 << 8;

/// How many blocks with operations in flight can have their EXEC remembered. The last slot is never read.
const LANE_SLOTS: usize = 32;
const NO_SLOT: u8 = LANE_SLOTS as u8 - 1;

/// All that earlier instructions have left unfinished.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    ledger: Ledger,
    window: Window,
}

/// The number of a [`State`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct StateId(u32);

impl StateId {
    const IDLE: StateId = StateId(0);
    const CALLED: StateId = StateId(1);
    /// The table is full, and the wave holds the state itself.
    const UNLISTED: StateId = StateId(MOST_STATES as u32);
    /// No wave has it, so it marks a free entry.
    const NONE: StateId = StateId(u32::MAX);
}

/// The states that the waves of a dispatch have been in.
#[derive(Debug)]
pub struct States(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    states: Vec<Arc<State>>,
    ids: FxHashMap<Arc<State>, StateId>,
}

impl Default for States {
    fn default() -> Self {
        let states = States(Mutex::default());
        states.number(&Arc::default());
        states.number(&Arc::new(State { ledger: Ledger::of_callee(), window: Window::default() }));
        states
    }
}

impl States {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().expect("no thread panics with the table locked")
    }

    fn number(&self, state: &Arc<State>) -> StateId {
        let mut table = self.table();
        let fresh = StateId(table.states.len() as u32);
        match table.ids.get(state) {
            Some(&id) => return id,
            None if fresh == StateId::UNLISTED => {}
            None => {
                table.states.push(state.clone());
                table.ids.insert(state.clone(), fresh);
            }
        }
        fresh
    }

    fn of(&self, waits: &Waits) -> Arc<State> {
        waits.unlisted.clone().unwrap_or_else(|| self.table().states[waits.state.0 as usize].clone())
    }
}

/// A wave's part of the checks.
#[derive(Clone, Debug, Default)]
pub struct Waits {
    state: StateId,
    unlisted: Option<Arc<State>>,
    /// EXEC of the blocks that issued what is pending.
    lanes: [u64; LANE_SLOTS],
    /// What the current block's addresses have shown.
    sightings: Vec<Sighting>,
    /// The latest loads into LDS, oldest first.
    fills: Vec<Fill>,
}

impl Waits {
    pub fn at_entry(program: &Program, function: &Function, convention: Convention) -> Waits {
        // Hand-written code that merely has a function's symbol follows no calling convention.
        let insts = &program.insts[function.insts.clone()];
        let is_called = matches!(convention, Convention::Function)
            && insts.iter().rev().any(|inst| inst.spec.mnemonic == "s_setpc_b64");
        Waits { state: if is_called { StateId::CALLED } else { StateId::IDLE }, ..Waits::default() }
    }

    pub fn reset(&mut self, first: &Waits) {
        self.drain();
        self.state = first.state;
    }

    /// Takes everything as finished, as it is after a call.
    pub fn drain(&mut self) {
        (self.state, self.unlisted) = (StateId::IDLE, None);
        self.sightings.clear();
        self.fills.clear();
    }

    #[inline(always)]
    pub fn is_before(&self, step: Step) -> bool {
        self.state == step.from && self.sightings.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self, step: Step, exec: u64) {
        self.state = step.to;
        self.lanes[usize::from(step.slot) % LANE_SLOTS] = exec;
    }

    /// Those of some slots whose lanes are apart from `exec`. Two empty masks are likely the same one.
    fn apart_from(&self, exec: u64, slots: u32) -> u32 {
        let is_apart = |&slot: &usize| self.lanes[slot] & exec == 0 && self.lanes[slot] != exec;
        crate::lanes::each(slots.into()).filter(is_apart).fold(0, |apart, slot| apart | 1 << slot)
    }
}

/// What a block does to a wave's part of the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    from: StateId,
    to: StateId,
    /// Takes the block's EXEC.
    slot: u8,
}

#[derive(Clone, Copy, Debug)]
struct Transition {
    step: Step,
    /// It holds only while the same slots, of those asked about, are apart from EXEC.
    lanes: LaneQuestions,
    pending_fills: usize,
}

/// A block's part of the automaton.
#[derive(Debug)]
pub struct Transitions {
    /// Some that depend on nothing but the state.
    recent: [Step; 4],
    all: FxHashMap<(StateId, Vec<Sighting>), Vec<Transition>>,
    count: usize,
}

impl Default for Transitions {
    fn default() -> Self {
        let free = Step { from: StateId::NONE, to: StateId::NONE, slot: NO_SLOT };
        Transitions { recent: [free; _], all: FxHashMap::default(), count: 0 }
    }
}

impl Transitions {
    /// The block's step for a wave, if that is known and depends on nothing but the wave's state.
    #[inline(always)]
    pub fn usual_step(&self, waits: &Waits) -> Option<Step> {
        self.recent.iter().copied().find(|&step| waits.is_before(step))
    }
}

/// Checks a block that has just run with `exec`.
#[inline(always)]
pub fn after_block(dispatch: &Dispatch, wave: &mut Wave, block: &mut Block, exec: u64, log: &mut Log) {
    match block.waits.usual_step(&wave.waits) {
        Some(step) => wave.waits.take(step, exec),
        None => look_up(dispatch, wave, block, exec, log),
    }
}

#[cold]
#[inline(never)]
fn look_up(dispatch: &Dispatch, wave: &mut Wave, block: &mut Block, exec: u64, log: &mut Log) {
    // It is not known how much of the block ran.
    if wave.status == Status::Stopped {
        return;
    }
    let mut key = (wave.waits.state, std::mem::take(&mut wave.waits.sightings));
    let holds = |known: &&Transition| wave.waits.apart_from(exec, known.lanes.asked) == known.lanes.apart;
    let known = block.waits.all.get(&key).and_then(|known| known.iter().find(holds)).copied();
    let transition = known.unwrap_or_else(|| analyse(dispatch, wave, block, (exec, &key.1), log));
    let (step, transitions) = (transition.step, &mut block.waits);
    if step.from != StateId::UNLISTED && step.to != StateId::UNLISTED {
        if known.is_none() && transitions.count < MOST_TRANSITIONS_OF_A_BLOCK {
            transitions.all.entry(key.clone()).or_default().push(transition);
            transitions.count += 1;
        }
        if transition.lanes.asked == 0 && key.1.is_empty() {
            transitions.recent.rotate_right(1);
            transitions.recent[0] = step;
        }
    }
    let waits = &mut wave.waits;
    waits.take(step, exec);
    waits.fills.drain(..waits.fills.len().saturating_sub(transition.pending_fills));
    key.1.clear();
    waits.sightings = key.1;
}

/// Where in a run the checks are, and where their findings go.
pub struct Site<'a, 'l> {
    pub program: &'a Program,
    pub wave: &'a Wave,
    pub inst: u32,
    pub exec: u64,
    pub log: &'a mut Log<'l>,
}

fn analyse(
    dispatch: &Dispatch,
    wave: &mut Wave,
    block: &Block,
    (exec, sightings): (u64, &[Sighting]),
    log: &mut Log,
) -> Transition {
    let program = dispatch.program;
    let State { mut ledger, window } = State::clone(&dispatch.wait_states.of(&wave.waits));
    let mut window = window.open(program, may_replay(dispatch));
    let mut lanes = LaneQuestions { asked: 0, apart: wave.waits.apart_from(exec, !(1 << NO_SLOT)) };
    let mut site = Site { program, wave, inst: block.first, exec, log };
    for index in block.first..=block.last() {
        let inst = &program.insts[index as usize];
        site.inst = index;
        if block.context.mode & Mode::VSKIP != 0 && !inst.spec.mnemonic.starts_with("s_") {
            window.pass(1);
            continue;
        }
        let mut footprint = Footprint::new(inst, program.target);
        for used in footprint.uses.iter_mut().filter(|_| inst.spec.format.is_vector_alu()) {
            let position = used.role.and_then(Role::source_index).unwrap_or(3);
            used.reg = block.context.indexed(inst, position, used.reg);
        }
        ledger.execute(&footprint, sightings, &mut lanes, &mut site);
        window.execute(footprint, &mut site);
    }
    lanes.apart &= lanes.asked;
    let (slot, pending_fills) = (ledger.give_slot(), ledger.fills().count());
    let state = Arc::new(State { ledger, window: window.close() });
    let step = Step { from: wave.waits.state, to: dispatch.wait_states.number(&state), slot };
    wave.waits.unlisted = (step.to == StateId::UNLISTED).then_some(state);
    Transition { step, lanes, pending_fills }
}

/// Whether the code claims to work with XNACK on. Bare and Mesa files that say nothing do not.
fn may_replay(dispatch: &Dispatch) -> bool {
    let is_mesa = dispatch.convention.entry().is_some_and(|entry| entry.abi == Abi::Mesa);
    dispatch.program.xnack.unwrap_or(!is_mesa && !matches!(dispatch.convention, Convention::Bare))
}

/// Checks a wave that hands its registers to code which is not in the file: its caller, or an epilog.
pub fn check_return(dispatch: &Dispatch, wave: &Wave, inst: u32, log: &mut Log) {
    if dispatch.checks && wave.waits.state != StateId::IDLE {
        let mut site = Site { program: dispatch.program, wave, inst, exec: wave.exec(), log };
        dispatch.wait_states.of(&wave.waits).ledger.check_return(&mut site);
    }
}
