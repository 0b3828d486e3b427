//! Puts the check's probes among a block's operations.

use isa_spec::{Format, Stage};

use super::flow::{self, Step, Transfer};
use super::idioms::Shader;
use super::masks::{self, Logic};
use super::{CONSTANT, Key, faults, pair_key, row_key};
use crate::Dispatch;
use crate::alu::{Kernel, Port, Rule, matrix};
use crate::graphics::Level;
use crate::graphics::request::Request;
use crate::memory::{Action, Addressing};
use crate::op::{self, Handler, Op, Outcome};
use crate::registers::{Cell, Place, Slot, row, scalar};
use crate::setup::Convention;

/// The handler for a function that looks at a wave and changes none of its registers.
macro_rules! probe {
    ($look:path) => {
        |wave, ops, env| {
            let [op, rest @ ..] = ops else { return Outcome::Finished };
            $look(wave, op, env);
            op::run(wave, rest, env)
        }
    };
}

/// Collects the sources of an operation that has more than a step can hold.
const ACCUMULATOR: u16 = row::PROBES;

#[derive(Clone, Copy)]
pub struct Probes<'a> {
    shader: Shader<'a>,
    /// Staleness is followed only in the instructions before this one.
    horizon: usize,
    /// The rows from here on are constants.
    rows: u16,
}

impl<'a> Probes<'a> {
    /// There are none unless the dispatch is a pixel shader's, and has checks.
    pub fn new(dispatch: &Dispatch<'a>) -> Option<Probes<'a>> {
        let Convention::Shader(entry) = dispatch.convention else { return None };
        let is_wanted = dispatch.checks && entry.stage == Stage::Pixel;
        let shader = is_wanted.then(|| Shader::new(dispatch.program, dispatch.function, entry))??;
        Some(Probes { shader, horizon: shader.horizon(), rows: dispatch.layout.state().end })
    }

    pub fn post(&self, ops: &mut Vec<Op>, kernels: &mut Vec<Kernel>) {
        let mut list = List { probes: self, ops: Vec::new(), kernels: Vec::new(), waiting: Vec::new() };
        ops.iter().zip(kernels.iter()).for_each(|(op, kernel)| list.add(op, kernel));
        ops.last().into_iter().for_each(|last| list.flush(last));
        (*ops, *kernels) = (list.ops, list.kernels);
    }
}

struct List<'a> {
    probes: &'a Probes<'a>,
    ops: Vec<Op>,
    kernels: Vec<Kernel>,
    waiting: Vec<Step>,
}

fn results(op: &Op, kernel: &Kernel) -> Vec<Cell> {
    match kernel.rule {
        // A typed load may fill fewer rows than its conversion reads.
        Rule::Memory if op.flag != 0 && op.access.action == Action::Load => {
            (0..4).map(|i| Cell::Row(op.result.low + i)).collect()
        }
        Rule::Memory => op.loaded_cells().collect(),
        Rule::Texture => op.texture_results().collect(),
        Rule::Matrix => matrix::Operands::of(op).result.map(Cell::Row).collect(),
        _ => kernel.result.place.cells(op.result).collect(),
    }
}

impl List<'_> {
    fn push_probe(&mut self, op: Op) {
        self.ops.push(op);
        self.kernels.push(Kernel::new(|_| op::run, &[], Port::NONE, Place::None));
    }

    fn flush(&mut self, next: &Op) {
        if !self.waiting.is_empty() {
            self.push_run(next, None);
        }
    }

    fn push_run(&mut self, next: &Op, guarded: Option<[Key; 3]>) {
        flow::run_of(&std::mem::take(&mut self.waiting), next, guarded)
            .into_iter()
            .for_each(|op| self.push_probe(op));
    }

    /// Adds a probe that sees the operands of `op`, and staleness that is up to date.
    fn probe(&mut self, run: Handler, op: &Op) {
        self.flush(op);
        self.push_probe(Op { run, ..*op });
    }

    fn add(&mut self, op: &Op, kernel: &Kernel) {
        let (shader, results) = (self.probes.shader, results(op, kernel));
        let mut written = results.iter().copied().chain(kernel.flag.cells(Slot::at(op.flag)));
        let writes_exec = written.any(|cell| matches!(cell, Cell::Scalar(slot) if slot & !1 == scalar::EXEC));
        if writes_exec {
            self.flush(op);
        }
        if (op.inst as usize) < self.probes.horizon {
            self.follow(op, kernel, &results);
        }
        let is_shared = !matches!(
            op.access.addressing,
            Addressing::Private | Addressing::Lds | Addressing::AlignedLds | Addressing::Gds
        );
        if kernel.rule == Rule::Memory
            && op.access.action != Action::Load
            && is_shared
            && !op.access.is_scalar()
        {
            self.probe(probe!(faults::check_store), op);
        } else if shader.program.insts[op.inst as usize].spec.format == Format::Exp {
            self.probe(probe!(faults::check_export), op);
        } else if kernel.result.place == Place::ScalarPair && shader.kills(op.inst) {
            self.probe(probe!(masks::kill), &Op { imm: shader.grace(op.inst), ..*op });
        }
        if writes_exec {
            self.flush(op);
        }
        self.ops.push(*op);
        self.kernels.push(*kernel);
        if writes_exec && !shader.only_narrows_exec(op.inst) {
            self.probe(probe!(masks::note_switch), op);
        }
    }

    fn follow(&mut self, op: &Op, kernel: &Kernel, results: &[Cell]) {
        match kernel.rule {
            Rule::Texture if Request(op.imm).level() == Level::Implicit => {
                self.probe(probe!(faults::check_sample), op)
            }
            Rule::Gather if self.probes.shader.differences_quads(op.inst) => {
                self.probe(probe!(faults::check_swizzle), op)
            }
            // One lane of a row that holds spilled scalars.
            Rule::WriteLane => return,
            _ => {}
        }
        if let Some(logic) = self.logic(op, kernel) {
            let second =
                if kernel.sources[1].place == Place::None { Slot::at(scalar::ZERO) } else { op.sources[1] };
            let sources = [op.sources[0], second, second, second];
            if logic != Logic::TO_EXACT {
                self.push_run(op, Some([op.sources[0], second, op.result].map(|slot| pair_key(slot.low))));
            }
            return self.probe(probe!(masks::combine), &Op { imm: logic.0, sources, ..*op });
        }
        self.add_steps(op, kernel, results);
        let may_be_scratch = matches!(op.access.addressing, Addressing::Private | Addressing::Buffer);
        let is_reload = op.access.action == Action::Load && op.sources[0].low == row::ZERO;
        if kernel.rule == Rule::Memory && may_be_scratch && (is_reload || op.access.action == Action::Store) {
            self.probe(probe!(flow::follow_scratch), op);
        }
    }

    /// What an operation on lane masks computes. Its instruction may have copies before and after it.
    fn logic(&self, op: &Op, kernel: &Kernel) -> Option<Logic> {
        let shader = self.probes.shader;
        let spec = shader.program.insts[op.inst as usize].spec;
        if (kernel.result.place, kernel.sources[0].place) != (Place::ScalarPair, Place::ScalarPair) {
            return None;
        }
        if op.sources[..2].iter().all(|source| pair_key(source.low) == CONSTANT) {
            return None;
        }
        let stem = spec.mnemonic.split('_').nth(1)?;
        let logic = match (spec.format.is_vector_alu(), kernel.sources[1].place, kernel.flag) {
            (true, Place::ScalarPair, _) => Logic::AND,
            (_, Place::None, Place::None) if stem != "brev" => Logic::MOVE,
            _ => Logic::named(stem)?,
        };
        Some(if logic == Logic::AND && shader.may_switch_to_exact(op.inst) { Logic::TO_EXACT } else { logic })
    }

    /// The rows and lane masks that an operation reads for each lane.
    fn sources(&self, op: &Op, kernel: &Kernel) -> Vec<Key> {
        let row = |cell: Cell| match cell {
            Cell::Row(row) if row < self.probes.rows => Some(row_key(row)),
            Cell::Row(_) => Some(CONSTANT),
            Cell::Scalar(_) => None,
        };
        let of_port = |(port, slot): (&Port, Slot)| match port.place {
            Place::LaneMask => vec![pair_key(slot.low)],
            place => place.cells(slot).filter_map(row).collect(),
        };
        match kernel.rule {
            Rule::Memory => op.address_cells().filter_map(|(cell, _)| row(cell)).collect(),
            Rule::Texture => {
                let registers = Request(op.imm).source_registers();
                registers.filter_map(|(register, _)| row(Cell::Row(op.sources[0].low + register))).collect()
            }
            _ => kernel.sources.iter().zip(op.sources).flat_map(of_port).collect(),
        }
    }

    fn add_steps(&mut self, op: &Op, kernel: &Kernel, results: &[Cell]) {
        let step = |transfer: Transfer, key: Key| Step::new(transfer, key..key + 1, op.inst);
        let mut outputs = Vec::new();
        for &cell in results {
            match cell {
                Cell::Row(row) if kernel.rule == Rule::Matrix => {
                    self.waiting.push(step(Transfer::Forget, row_key(row)))
                }
                Cell::Row(row) => outputs.push(row_key(row)),
                Cell::Scalar(slot) if slot % 2 == 1 && results.contains(&Cell::Scalar(slot - 1)) => {}
                Cell::Scalar(slot) => self.waiting.push(step(Transfer::Forget, pair_key(slot))),
            }
        }
        if kernel.rule == Rule::Memory && matches!(op.access.action, Action::Atomic(_)) {
            return self.waiting.extend(outputs.into_iter().map(|key| step(Transfer::Excuse, key)));
        }
        outputs.extend((kernel.flag == Place::LaneMask).then(|| pair_key(op.flag)));
        let (Some(&first), mut sources) = (outputs.first(), self.sources(op, kernel)) else { return };
        let is_contiguous = outputs.iter().zip(first..).all(|(&key, expected)| key == expected);
        let with = |step: Step, sources: &[Key]| Step {
            sources: std::array::from_fn(|i| sources.get(i).copied().unwrap_or(CONSTANT)),
            ..step
        };
        if kernel.rule == Rule::Bitwise && kernel.sources[2].place == Place::LaneMask {
            self.waiting
                .push(Step { mask: op.sources[2].low, ..with(step(Transfer::Select, first), &sources) });
            return self.flush(op);
        }
        // A result may be a source too, so results that need several steps take them from a copy.
        let is_overwritten =
            |sources: &[Key]| !is_contiguous && sources.iter().any(|key| outputs.contains(key));
        while sources.len() > 4 || is_overwritten(&sources) {
            let rest = sources.split_off(sources.len().min(4));
            self.waiting.push(with(step(Transfer::Compute, row_key(ACCUMULATOR)), &sources));
            sources = [row_key(ACCUMULATOR)].into_iter().chain(rest).collect();
        }
        for run in outputs.chunk_by(|a, b| a + 1 == *b) {
            let step = Step::new(Transfer::Compute, run[0]..run[0] + run.len() as Key, op.inst);
            self.waiting.push(with(step, &sources));
        }
    }
}
