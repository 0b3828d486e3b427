//! Runs work-groups, their waves, and the blocks and calls of each wave.

use codegen::ir::{Callee, CallingConv, FunctionId, Module, Op};

use super::code::{Code, Edge, GROUP_SLOTS, Operand, Station, Step};
use super::intrinsic::Export;
use super::memory::{Memory, layout};
use super::recurrence::{Proof, Watch};
use super::shape::slot_widths;
use super::step::Cx;
use super::value::{ALL_LANES, Doubt, Scalar, Slot, copy_slot, each_lane, whole_quads};
use super::{Ending, Interpreter, Outcome, Racing, Stop, StopKind};
use crate::inputs::Inputs;

/// How long a wave runs before the next of its work-group gets a turn.
const TURN: u64 = 1 << 10;
const DEEPEST_CALL: usize = 256;

/// What all waves share.
pub struct World<'w> {
    pub module: &'w Module,
    pub inputs: &'w Inputs,
    pub memory: Memory<'w>,
    pub group: u64,
    pub steps: u64,
    pub exports: Vec<Export>,
    pub used_garbage: bool,
    pub has_open_derivative: bool,
    choice: Option<Stop>,
    slots_in_use: usize,
}

impl World<'_> {
    /// Records that the run goes one of several ways that the IR allows.
    pub fn choose(&mut self, line: u32, deed: &str) {
        self.choice.get_or_insert_with(|| Stop::new(StopKind::Open, deed).at(line));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    AtBarrier,
    Spinning(Proof),
    Ended,
}

/// What a wave keeps across calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub wave: usize,
    /// The lanes that were launched.
    pub covered: u64,
    /// Those that are neither killed nor demoted. Only they act on memory that others can see.
    pub live: u64,
    /// The lanes that execute: the live ones and their helpers.
    pub running: u64,
    pub status: Status,
}

pub struct Frame<'w> {
    pub code: &'w Code<'w>,
    pub slots: Vec<Slot>,
    /// The values of whole-wave mode in all lanes. Empty until it is used.
    whole_wave: Vec<Slot>,
    /// The lanes that wait at each station.
    pub waiting: Vec<u64>,
    pub station: usize,
    /// The next step of the station's block, while `active` is not empty.
    step: usize,
    active: u64,
    /// The lanes that have made the call at `step`.
    called: u64,
    returned: u64,
    /// The size of the stack at entry.
    stack_depth: usize,
    is_called_irreducibly: bool,
    watch: Watch,
}

struct Wave<'w> {
    lanes: Lanes,
    frames: Vec<Frame<'w>>,
}

struct Runner<'w, 'm> {
    interpreter: &'w Interpreter<'m>,
    world: World<'w>,
    returned: (Vec<Slot>, u64),
    survivors: u64,
}

pub fn run<'w>(interpreter: &'w Interpreter, inputs: &'w Inputs, racing: Racing<'w>) -> Outcome<'w> {
    let module = interpreter.module;
    let memory = Memory::new(module, inputs, racing);
    let world = World {
        module,
        inputs,
        memory,
        group: 0,
        steps: 0,
        exports: Vec::new(),
        used_garbage: false,
        has_open_derivative: false,
        choice: None,
        slots_in_use: 0,
    };
    let mut runner = Runner { interpreter, world, returned: (Vec::new(), 0), survivors: 0 };
    let mut endings =
        (0..inputs.grid.group_count()).map(|group| runner.run_group(group).unwrap_or_else(Ending::Stopped));
    let ending = endings.find(|ending| *ending != Ending::Returned).unwrap_or(Ending::Returned);
    let has_helpers = interpreter.code(inputs.function).is_ok_and(|code| code.needs_helpers);
    let Runner { world, returned: (returned, returned_lanes), survivors, .. } = runner;
    let World { memory, steps, exports, choice, used_garbage, has_open_derivative, .. } = world;
    Outcome {
        ending,
        steps,
        memory,
        returned,
        returned_lanes,
        exports,
        survivors,
        choice,
        used_garbage,
        has_open_derivative,
        has_helpers,
    }
}

impl<'w> Frame<'w> {
    /// The line of the instruction that runs next, or of the branch that closes the current cycle.
    pub fn line(&self) -> u32 {
        let blocks = self.code.stations.iter().take(self.station + 1).rev();
        let mut ends = blocks.filter_map(|station| match station {
            Station::Block { steps, .. } => Some(if self.active == 0 { steps.end - 1 } else { self.step }),
            Station::Repeat(_) => None,
        });
        ends.next().map_or(0, |step| self.code.steps[step].data.line)
    }

    fn follow(&mut self, edge: &Edge, lanes: u64) {
        if lanes != 0 {
            edge.copies.iter().for_each(|&(to, from)| copy_slot(&mut self.slots, to, from, lanes));
            self.waiting[edge.target] |= lanes;
        }
    }

    fn context<'a>(&'a mut self, lanes: &'a mut Lanes, world: &'a mut World<'w>) -> Cx<'a, 'w> {
        let is_irreducible = self.is_called_irreducibly
            || matches!(self.code.stations[self.station], Station::Block { is_irreducible: true, .. });
        let (code, active) = (self.code, self.active);
        Cx {
            step: &code.steps[self.step],
            code,
            slots: &mut self.slots,
            active,
            is_irreducible,
            lanes,
            world,
        }
    }

    /// Runs the step in all lanes, on a second set of slots. What the other lanes bring along is open.
    fn run_whole_wave(&mut self, known: u64, lanes: &mut Lanes, world: &mut World<'w>) -> Result<(), Stop> {
        let (step, active) = (&self.code.steps[self.step], self.active);
        self.whole_wave.resize_with(self.slots.len(), Slot::default);
        for (position, arg) in step.args.iter().enumerate() {
            let is_computed = step.data.args[position].as_inst().is_some();
            if !is_computed || position >= 64 || known >> position & 1 == 0 {
                let is_known = position < 64 && known >> position & 1 != 0;
                for (slot, width) in arg.slots().zip(slot_widths(&world.module.pool.types, arg.ty)) {
                    self.whole_wave[slot] = Slot::splat(Scalar::open(width));
                    self.whole_wave[slot]
                        .copy_from(&self.slots[slot], if is_known { ALL_LANES } else { active });
                }
            }
        }
        let mut slots = std::mem::take(&mut self.whole_wave);
        let context = self.context(lanes, world);
        if step.data.op.intrinsic() == Some("llvm.amdgcn.set.inactive") {
            Cx { slots: &mut slots, ..context }.set_inactive()?;
        } else {
            Cx { slots: &mut slots, active: ALL_LANES, ..context }.execute()?;
        }
        step.result.slots().for_each(|slot| self.slots[slot].copy_from(&slots[slot], active));
        self.whole_wave = slots;
        Ok(())
    }
}

impl<'w> Runner<'w, '_> {
    fn run_group(&mut self, group: u64) -> Result<Ending, Stop> {
        let inputs = self.world.inputs;
        (self.world.group, self.world.slots_in_use) = (group, 0);
        self.world.memory.start_group(group);
        let waves = (0..inputs.grid.waves_per_group()).map(|index| self.start_wave(index));
        let mut waves = waves.collect::<Result<Vec<_>, _>>()?;
        loop {
            let mut has_run = false;
            for wave in &mut waves {
                if let Status::Spinning(proof) = wave.lanes.status
                    && !proof.still_holds(&self.world.memory)
                {
                    wave.lanes.status = Status::Ready;
                }
                has_run |= wave.lanes.status == Status::Ready;
                self.take_turn(wave)?;
                if let Some(frame) = wave.frames.last().filter(|_| self.world.steps > inputs.max_steps) {
                    return Ok(Ending::OutOfSteps { line: frame.line() });
                }
            }
            if has_run {
                continue;
            }
            if let Some(ending) = waves.iter().find_map(|wave| self.endless(wave, waves.len())) {
                return Ok(ending);
            }
            if waves.iter().all(|wave| wave.lanes.status == Status::Ended) {
                return Ok(Ending::Returned);
            }
            self.open_barrier(&mut waves);
        }
    }

    fn open_barrier(&mut self, waves: &mut [Wave]) {
        let place =
            |wave: &Wave| wave.frames.last().map(|frame| (frame.line(), frame.active == wave.lanes.running));
        if let Some((line, _)) = waves.iter().find_map(place).filter(|_| waves.len() > 1)
            && waves.iter().filter_map(place).any(|place| place != (line, true))
        {
            self.world.choose(line, "follows a barrier that only some work-items reach");
        }
        for wave in waves.iter_mut().filter(|wave| wave.lanes.status == Status::AtBarrier) {
            wave.lanes.status = Status::Ready;
        }
        self.world.memory.order_waves();
    }

    fn endless(&self, wave: &Wave, wave_count: usize) -> Option<Ending> {
        let (Status::Spinning(proof), Some(frame)) = (wave.lanes.status, wave.frames.last()) else {
            return None;
        };
        let groups = self.world.inputs.grid.group_count();
        if proof.reads_memory() && self.world.group + 1 < groups {
            return Some(Ending::Stopped(
                Stop::unsupported("a work-group that waits for a later one").at(frame.line()),
            ));
        }
        let must_end = |frame: &Frame| {
            ["mustprogress", "willreturn"].iter().any(|name| frame.code.function.attributes.has(name))
        };
        let is_alone = wave_count == 1 && groups == 1 && proof.lanes == wave.lanes.running;
        Some(Ending::Never { line: frame.line(), is_certain: is_alone && !wave.frames.iter().any(must_end) })
    }

    fn start_wave(&mut self, index: u32) -> Result<Wave<'w>, Stop> {
        let inputs = self.world.inputs;
        let code = self.interpreter.code(inputs.function)?;
        let covered = inputs.grid.launched_lanes(index) & inputs.launch.exec.unwrap_or(ALL_LANES);
        let running = if code.needs_helpers { whole_quads(covered) } else { covered };
        let mut lanes =
            Lanes { wave: index as usize, covered, live: covered, running, status: Status::Ready };
        let mut frame = self.new_frame(code, &lanes, running).map_err(|stop| stop.at(code.function.line))?;
        for (param, values) in code.params.iter().zip(&inputs.args) {
            param.slots().zip(values).for_each(|(slot, value)| frame.slots[slot] = value.clone());
        }
        self.copy_by_value_params(&mut frame, &mut lanes).map_err(|stop| stop.at(code.function.line))?;
        Ok(Wave { lanes, frames: vec![frame] })
    }

    fn new_frame(&mut self, code: &'w Code<'w>, lanes: &Lanes, entering: u64) -> Result<Frame<'w>, Stop> {
        self.world.slots_in_use += code.slot_count;
        self.world.used_garbage |= code.computes_on_garbage;
        if self.world.slots_in_use > GROUP_SLOTS {
            return Err(Stop::unsupported(format!(
                "more than the limit of {GROUP_SLOTS} values in a work-group"
            )));
        }
        let mut waiting = vec![0; code.stations.len()];
        waiting[0] = entering;
        Ok(Frame {
            code,
            slots: code.new_slots(),
            whole_wave: Vec::new(),
            waiting,
            station: 0,
            step: 0,
            active: 0,
            called: 0,
            returned: 0,
            stack_depth: self.world.memory.stack_depth(lanes.wave),
            is_called_irreducibly: false,
            watch: Watch::default(),
        })
    }

    fn copy_by_value_params(&mut self, frame: &mut Frame<'w>, lanes: &mut Lanes) -> Result<(), Stop> {
        let (code, active) = (frame.code, frame.waiting[0]);
        for (param, &operand) in code.function.params.iter().zip(&code.params) {
            if let Some(ty) = param.attributes.byval.filter(|_| active != 0) {
                Cx { active, ..frame.context(lanes, &mut self.world) }.copy_by_value(operand, ty)?;
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, wave: &mut Wave<'w>) -> Result<(), Stop> {
        let end = self.world.steps + TURN;
        while wave.lanes.status == Status::Ready && self.world.steps < end {
            let Some(frame) = wave.frames.last_mut() else { break };
            frame.active &= wave.lanes.running;
            if frame.active != 0 {
                let line = frame.code.steps[frame.step].data.line;
                self.advance(wave).map_err(|stop| stop.at(line))?;
            } else if !self.enter_next_block(frame, &mut wave.lanes) {
                self.leave_frame(wave);
            }
        }
        Ok(())
    }

    /// Returns false if no lane is left in the function.
    fn enter_next_block(&mut self, frame: &mut Frame<'w>, lanes: &mut Lanes) -> bool {
        let Some(skipped) = frame.waiting[frame.station..].iter().position(|&waiting| waiting != 0) else {
            return false;
        };
        frame.station += skipped;
        match frame.code.stations[frame.station] {
            Station::Block { ref steps, .. } => {
                (frame.step, frame.called) = (steps.start, 0);
                frame.active = std::mem::take(&mut frame.waiting[frame.station]);
                frame.watch.visit(frame.station, frame.active);
            }
            Station::Repeat(head) => {
                let mut watch = std::mem::take(&mut frame.watch);
                let proof = watch.repeat(frame, lanes, &self.world.memory);
                frame.watch = watch;
                if let Some(proof) = proof {
                    lanes.status = Status::Spinning(proof);
                } else {
                    frame.waiting[head] |= std::mem::take(&mut frame.waiting[frame.station]);
                    frame.station = head;
                }
            }
        }
        true
    }

    fn leave_frame(&mut self, wave: &mut Wave<'w>) {
        let Some(mut frame) = wave.frames.pop() else { return };
        let returned = frame.code.result.slots();
        self.world.slots_in_use -= frame.code.slot_count;
        self.world.memory.pop_stack(wave.lanes.wave, frame.stack_depth);
        if let Some(caller) = wave.frames.last_mut() {
            let result = caller.code.steps[caller.step].result;
            for (to, from) in result.slots().zip(returned).filter(|&(to, _)| to != Operand::ZERO.first) {
                caller.slots[to].copy_from(&frame.slots[from], frame.returned);
            }
            return;
        }
        wave.lanes.status = Status::Ended;
        if self.world.group == 0 && wave.lanes.wave == 0 {
            self.returned = (frame.slots.drain(returned).collect(), frame.returned & wave.lanes.live);
            self.survivors = wave.lanes.live;
        }
    }

    fn advance(&mut self, wave: &mut Wave<'w>) -> Result<(), Stop> {
        let Some(frame) = wave.frames.last_mut() else { return Ok(()) };
        let step = &frame.code.steps[frame.step];
        self.world.steps += 1;
        match (&step.data.op, step.whole_wave) {
            (Op::Call(..), _) if frame.active & !frame.called == 0 => frame.called = 0,
            (Op::Call(callee, convention), _) => return self.call(wave, callee, *convention),
            (op, _) if op.is_terminator() => return self.branch(frame, step, &mut wave.lanes),
            (_, Some(known)) => frame.run_whole_wave(known, &mut wave.lanes, &mut self.world)?,
            _ => frame.context(&mut wave.lanes, &mut self.world).execute()?,
        }
        if step.data.annotations.is_some() {
            frame.context(&mut wave.lanes, &mut self.world).enforce_annotations()?;
        }
        frame.step += 1;
        Ok(())
    }

    /// Makes the call for the lanes that go to the same function as the first that has yet to make it.
    fn call(&mut self, wave: &mut Wave<'w>, callee: &Callee, convention: CallingConv) -> Result<(), Stop> {
        let (module, depth) = (self.world.module, wave.frames.len());
        let Some(frame) = wave.frames.last_mut() else { return Ok(()) };
        let (step, mut entering) = (&frame.code.steps[frame.step], frame.active & !frame.called);
        let mut args = &step.args[..];
        let target = match (callee, args) {
            (Callee::Function(id), _) => Some(*id),
            (Callee::Asm(asm), _) if asm.text.lines().all(is_comment) => None,
            (Callee::Indirect, [rest @ .., pointer]) => {
                let pointers = &frame.slots[pointer.first];
                let first = pointers.get(entering.trailing_zeros() as usize);
                entering = each_lane(entering)
                    .filter(|&lane| pointers.get(lane) == first)
                    .map(|lane| 1 << lane)
                    .sum();
                args = rest;
                function_at(module, first)?
            }
            _ => return Err(Stop::unsupported("inline assembly")),
        };
        frame.called |= entering;
        let mut context = Cx { active: entering, ..frame.context(&mut wave.lanes, &mut self.world) };
        let Some(id) = target.filter(|&id| !module.functions[id].is_declaration()) else {
            // A function that is not in the module, like assembly that is only a comment, does nothing.
            return context.leave_open();
        };
        let (code, is_irreducible) = (self.interpreter.code(id)?, context.is_irreducible);
        if code.function.is_variadic || depth >= DEEPEST_CALL {
            return Err(Stop::unsupported(format!(
                "a variadic function, or calls past the limit of {DEEPEST_CALL} deep"
            )));
        }
        let has_same_types = code.params.iter().map(|param| param.ty).eq(args.iter().map(|arg| arg.ty));
        if !has_same_types
            || code.result.ty != step.result.ty
            || code.function.calling_conv != convention
            || convention.is_entry()
        {
            return Err(Stop::undefined("calls a function with the wrong type or calling convention"));
        }
        let mut callee =
            Frame { is_called_irreducibly: is_irreducible, ..self.new_frame(code, &wave.lanes, entering)? };
        for (to, from) in code.params.iter().zip(args).flat_map(|(param, arg)| param.slots().zip(arg.slots()))
        {
            callee.slots[to].copy_from(&frame.slots[from], entering);
        }
        self.copy_by_value_params(&mut callee, &mut wave.lanes)?;
        wave.frames.push(callee);
        Ok(())
    }

    fn branch(&mut self, frame: &mut Frame<'w>, step: &Step, lanes: &mut Lanes) -> Result<(), Stop> {
        let code = frame.code;
        let Station::Block { edges, .. } = &code.stations[frame.station] else { return Ok(()) };
        let active = frame.active;
        if matches!(step.data.op, Op::CondBr | Op::Switch) {
            frame.context(lanes, &mut self.world).decide(step.args[0], "a branch condition")?;
        }
        match &step.data.op {
            Op::Br => frame.follow(&edges[0], active),
            Op::CondBr => {
                let truths = frame.slots[step.args[0].first].truths();
                frame.follow(&edges[0], active & truths);
                frame.follow(&edges[1], active & !truths);
            }
            Op::Switch => {
                let mut takers = vec![0; edges.len()];
                for lane in each_lane(active) {
                    let words =
                        |operand: Operand| frame.slots[operand.slots()].iter().map(|slot| slot.bits[lane]);
                    takers[(1..edges.len())
                        .find(|&case| words(step.args[case]).eq(words(step.args[0])))
                        .unwrap_or(0)] |= 1 << lane;
                }
                edges.iter().zip(takers).for_each(|(edge, lanes)| frame.follow(edge, lanes));
            }
            Op::Ret => {
                if let Some(&value) = step.args.first() {
                    let mut context = frame.context(lanes, &mut self.world);
                    context.copy(code.result, value);
                    context.enforce(code.result, &code.function.return_attributes)?;
                }
                frame.returned |= active;
            }
            Op::Unreachable => return Err(Stop::undefined("is `unreachable`, and is reached")),
            Op::OtherTerminator(keyword) => return Err(Stop::unsupported(format!("`{keyword}`"))),
            _ => return Err(Stop::unsupported("a marker of structured control flow")),
        }
        frame.active = 0;
        Ok(())
    }
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with(';') || line.starts_with("//")
}

/// A made-up pointer stands for a function that is not in the module.
fn function_at(module: &Module, pointer: Scalar) -> Result<Option<FunctionId>, Stop> {
    match (pointer.doubt, layout::function_at(module, pointer.bits)) {
        (Doubt::Address, Some(id)) => Ok(Some(id)),
        (Doubt::None, _) if simulator::map::RESOURCES.contains(&pointer.bits) => Ok(None),
        (Doubt::None | Doubt::Address, _) => Err(Stop::undefined("calls something that is no function")),
        _ => Err(Stop::not_known(pointer, "a function")),
    }
}

impl Cx<'_, '_> {
    /// Checks a value that says where lanes go.
    pub fn decide(&mut self, condition: Operand, role: &str) -> Result<(), Stop> {
        for slot in condition.slots() {
            for lane in each_lane(self.note_garbage(&[slot])) {
                let value = self.slots[slot].get(lane);
                if value.is_undefined() {
                    return Err(Stop::not_known(value, role));
                }
                self.world.choose(self.step.data.line, "branches on a value that the IR leaves open");
            }
        }
        Ok(())
    }
}
