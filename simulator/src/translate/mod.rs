//! Translates runs of instructions into blocks of operations, the first time that a wave reaches them.
//!
//! A block is made for one setting of MODE, and for one value of M0 if it indexes registers by it. So
//! operations never test the mode, and always know their registers.

mod builder;
mod control;
mod fields;
mod graphics;
mod graphics_image;
mod lds;
mod matrix;
mod memory;
mod optimise;
mod packed;
mod pool;
mod scalar;
mod small_float;
mod unsupported;
mod vector;

use builder::{Builder, Result, Unsupported};
use isa_spec::{Format, FunctionKind, Inst, Program, Reg, RegFile, Role, Special, Value};
pub use optimise::{List, Step};
pub use pool::{Pool, Stock};

use crate::alu::{self, Kernel, Mode, Port, Rule};
use crate::chain::Laps;
use crate::check::race::Races;
use crate::check::waits::{Lookouts, Transitions};
use crate::fuse::Heat;
use crate::lanes::ALL_LANES;
use crate::memory::Env;
use crate::op::{Host, Op};
use crate::registers::{Cell, Layout, Place, Registers, Slot, scalar as slot};
use crate::shadow::Summary;
use crate::wave::Wave;

/// Bounds the depth to which handlers call each other where the compiler makes no tail calls.
pub const LONGEST_BLOCK: u32 = 64;

/// In place of an instruction's index: there is none to go on with.
pub const NOWHERE: u32 = u32::MAX;

/// The state that a translation depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub mode: u32,
    pub stale_vccz: u32,
    /// M0, if the first instruction needs it.
    pub m0: Option<u32>,
}

impl Context {
    pub fn new(inst: &Inst, registers: &Registers) -> Context {
        let [mode, stale_vccz] = registers.scalars.words(slot::MODE);
        Context { mode, stale_vccz, m0: needs_m0(inst, mode).then(|| registers.scalars.get(slot::M0)) }
    }

    #[inline(always)]
    pub fn holds(&self, registers: &Registers) -> bool {
        registers.scalars.pair(slot::MODE) == u64::from(self.mode) | u64::from(self.stale_vccz) << 32
            && self.m0.is_none_or(|m0| m0 == registers.scalars.get(slot::M0))
    }

    /// The registers that an operand of a vector ALU instruction stands for. `position` is 3 for the destination.
    pub fn indexed(&self, inst: &Inst, position: usize, reg: Reg) -> Reg {
        let Some(m0) = self.m0.filter(|_| reg.file == RegFile::Vector) else { return reg };
        let index = match (inst.spec.mnemonic, position) {
            ("v_movrels_b32" | "v_movrelsd_b32", 0) | ("v_movreld_b32" | "v_movrelsd_b32", 3) => {
                m0.wrapping_add(reg.index.into()).min(256)
            }
            _ if self.mode & Mode::GPR_INDEXING != 0 && m0 >> (12 + position) & 1 != 0 => {
                m0.wrapping_add(reg.index.into()) % 256
            }
            _ => reg.index.into(),
        };
        Reg { index: index as u16, ..reg }
    }
}

fn needs_m0(inst: &Inst, mode: u32) -> bool {
    mode & Mode::GPR_INDEXING != 0 && inst.spec.format.is_vector_alu()
        || inst.spec.mnemonic[1..].starts_with("_movrel")
        || inst.operands.iter().any(|operand| operand.value == Value::Special(Special::LdsDirect))
}

fn is_scalar(inst: &Inst) -> bool {
    matches!(inst.spec.format, Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc | Format::Sopp)
}

/// A test of some bits of a scalar pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub slot: u16,
    pub mask: u64,
    pub if_nonzero: bool,
}

impl Condition {
    pub const ALWAYS: Condition = Condition { slot: slot::ZERO, mask: 0, if_nonzero: false };
    const NEVER: Condition = Condition::ALWAYS.negated();

    pub const fn negated(self) -> Condition {
        Condition { if_nonzero: !self.if_nonzero, ..self }
    }

    #[inline(always)]
    pub fn holds(&self, registers: &Registers) -> bool {
        // No slot that is tested needs more than a byte, and so none needs a check of its bounds.
        (registers.scalars.halves((self.slot as u8).into()) & self.mask != 0) == self.if_nonzero
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.mask.count_ones().div_ceil(32) as u16).map(move |i| Cell::Scalar(self.slot + i))
    }
}

/// What happens after a block's operations.
#[derive(Clone, Debug)]
pub enum Exit {
    Next,
    Branch {
        condition: Condition,
        target: u32,
    },
    /// To the address in a scalar pair.
    Jump {
        address: u16,
    },
    Barrier,
    /// Lets the other waves run.
    Sleep,
    End,
    Trap(u8),
    Unsupported(&'static str),
}

#[derive(Debug)]
pub struct Block {
    pub context: Context,
    pub ops: Vec<Op>,
    /// Has the same effect where there is no garbage to follow.
    short: List,
    /// What takes its place once it has run often with some lanes active, and with all.
    heat: [Heat; 2],
    pub exit: Exit,
    /// That of a branch. No other exit has one that holds.
    pub condition: Condition,
    /// The instruction after the last, or `NOWHERE`.
    pub next: u32,
    pub first: u32,
    /// It leaves MODE alone, and does not make VCCZ stale or fresh.
    pub keeps_context: bool,
    /// The blocks that follow with the branch passed and taken, once that is known.
    pub successors: [u32; 2],
    pub laps: Laps,
    pub count: u32,
    pub summary: Summary,
    /// What each operation reads and writes.
    pub kernels: Vec<Kernel>,
    /// Remarks on instructions, to follow their line numbers.
    pub notes: Vec<(u32, &'static str)>,
    pub waits: Transitions,
}

impl Block {
    pub fn last(&self) -> u32 {
        self.first + self.count - 1
    }

    pub fn steps(&self, host: Host) -> Vec<Step> {
        optimise::shorten(&self.ops, &self.kernels, host)
    }

    /// Runs the operations as quickly as can be, where there is no garbage to follow. If one interrupts, returns
    /// where the full list has to take over.
    #[inline(always)]
    pub fn run_quickly(&mut self, wave: &mut Wave, env: &mut Env) -> Option<u16> {
        let heat = &mut self.heat[usize::from(wave.exec() == ALL_LANES)];
        if heat.counter.count() {
            let host = env.host;
            heat.look(|| optimise::shorten(&self.ops, &self.kernels, host), wave, env);
        }
        match &heat.fused {
            Some(fused) => fused.run(wave, env),
            None => self.short.run(wave, env),
        }
    }
}

/// What all blocks of one thread are made with.
pub struct Translator<'a> {
    pub program: &'a Program,
    pub layout: Layout,
    pub host: Host,
    pub pool: Pool,
    pub lookouts: Lookouts,
    pub approximate_ulp: bool,
    pub probes: Option<crate::check::helper::Probes<'a>>,
    pub races: &'a Races,
    pub timing: Option<crate::timing::Lookouts>,
}

impl Translator<'_> {
    /// Puts an operation before each access for each check that has to see its addresses.
    fn post_lookouts(&self, ops: &mut Vec<Op>, kernels: &mut Vec<Kernel>) {
        for index in (0..ops.len()).rev() {
            let access = ops[index];
            if kernels[index].rule != Rule::Memory {
                continue;
            }
            let for_waits = self.lookouts.lookout(&access, &self.program.insts[access.inst as usize]);
            let for_timing = self.timing.map(|timing| timing.lookout(&access, self.host));
            let for_races = self.races.lookout(&access, self.host);
            let update = for_races.and_then(|lookout| self.races.update(&lookout));
            for (lookout, update) in [(for_races, update), (for_waits, None), (for_timing, None)] {
                let Some(lookout) = lookout else { continue };
                ops.insert(index, lookout);
                kernels.insert(
                    index,
                    Kernel { update, ..Kernel::new(kernels[index].handler, &[], Port::NONE, Place::None) },
                );
            }
        }
    }

    /// Translates at most `most` instructions, up to the first that branches. Once EXEC has changed, only
    /// scalar instructions follow.
    pub fn block(&mut self, first: u32, context: Context, most: u32) -> Block {
        let program = self.program;
        let mut builder = Builder::new(program, first, context, self.layout, self.host, &mut self.pool);
        builder.approximate_ulp = self.approximate_ulp;
        let (mut notes, mut exec_has_changed) = (Vec::new(), false);
        let (exit, next) = loop {
            let (index, first_op) = (builder.index(), builder.ops.len());
            let ends_block = match builder.instruction() {
                Ok(()) => builder.settle(first_op, &mut exec_has_changed),
                Err(Unsupported(reason)) => {
                    builder.ops.truncate(first_op);
                    builder.kernels.truncate(first_op);
                    break (Exit::Unsupported(reason), NOWHERE);
                }
            };
            notes.extend(builder.note.take().map(|note| (index, note)));
            let inst = builder.inst;
            let next = destination(program, index, inst.address + u64::from(inst.size));
            let count = index - first + 1;
            // Long runs are cut at the same places wherever they are entered, so that their blocks are shared.
            let is_at_cut = (index + 1).is_multiple_of(LONGEST_BLOCK) && goes_straight_on(program, first);
            let is_full = count >= most || is_at_cut || builder.ops.len() >= 4 * LONGEST_BLOCK as usize;
            match builder.exit.take() {
                Some(exit) => break (exit, next),
                None if ends_block || is_full || next == NOWHERE => break (Exit::Next, next),
                None if exec_has_changed && !is_scalar(&program.insts[next as usize]) => {
                    break (Exit::Next, next);
                }
                None if context.m0.is_none() && needs_m0(&program.insts[next as usize], context.mode) => {
                    break (Exit::Next, next);
                }
                None => builder.begin(next),
            }
        };
        let count = builder.index() - first + 1;
        let Builder { mut ops, mut kernels, .. } = builder;
        self.post_lookouts(&mut ops, &mut kernels);
        self.probes.iter().for_each(|probes| probes.post(&mut ops, &mut kernels));
        let mut last_reads: Vec<Cell> = match exit {
            Exit::Branch { condition, .. } => condition.cells().collect(),
            Exit::Jump { address } => vec![Cell::Scalar(address), Cell::Scalar(address + 1)],
            _ => Vec::new(),
        };
        last_reads.extend(context.m0.map(|_| Cell::Scalar(slot::M0)));
        let summary = Summary::new((&ops, &kernels), last_reads.into_iter(), |slot| self.pool.scalar(slot));
        let keeps_context =
            summary.written().all(|cell| !matches!(cell, Cell::Scalar(slot::MODE | slot::STALE_VCCZ)));
        let short = List::new(optimise::shorten(&ops, &kernels, self.host), self.host);

        Block {
            condition: if let Exit::Branch { condition, .. } = exit { condition } else { Condition::NEVER },
            context,
            ops,
            short,
            heat: std::array::from_fn(|_| Heat::new(self.host)),
            exit,
            next,
            first,
            count,
            summary,
            kernels,
            notes,
            keeps_context,
            successors: [u32::MAX; 2],
            laps: Laps::NONE,
            waits: Transitions::default(),
        }
    }
}

/// Whether a block from here could reach its greatest length.
fn goes_straight_on(program: &Program, first: u32) -> bool {
    let insts = program.insts.get(first as usize..(first + LONGEST_BLOCK) as usize);
    insts.is_some_and(|insts| insts.iter().all(|inst| inst.operand(Role::Target).is_none()))
}

/// The instruction at an address that `from` goes on to. Compiled code never runs into the next function.
fn destination(program: &Program, from: u32, address: u64) -> u32 {
    let from = from as usize;
    let adjacent = program.insts.get(from + 1).is_some_and(|next| next.address == address);
    let Some(index) = adjacent.then_some(from + 1).or_else(|| program.inst_at(address)) else {
        return NOWHERE;
    };
    let after = program.functions.partition_point(|function| function.insts.start <= from);
    let function =
        program.functions[..after].last().filter(|function| !matches!(function.kind, FunctionKind::Bare));
    if function.is_some_and(|function| function.insts.end == index) { NOWHERE } else { index as u32 }
}

impl Builder<'_> {
    fn instruction(&mut self) -> Result {
        use Format::*;
        match self.inst.spec.format {
            Sop1 | Sop2 | Sopk | Sopc | Sopp => self.scalar_instruction(),
            Smem => self.scalar_memory(),
            _ if self.context.mode & Mode::VSKIP != 0 => Ok(()),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p => self.vector_instruction(),
            Ds => self.lds_instruction(),
            Mubuf | Mtbuf | Flat | Global | Scratch => self.vector_memory(),
            Matrix => self.matrix_instruction(),
            Vintrp => self.interpolation(),
            Exp => self.export(),
            Mimg => self.image(),
        }
    }

    /// Sees to what follows from the scalars that an instruction wrote. Returns true if the block must end.
    fn settle(&mut self, first_op: usize, exec_has_changed: &mut bool) -> bool {
        let mut written = [false; slot::STATE as usize];
        for (op, kernel) in self.ops.iter().zip(&self.kernels).skip(first_op) {
            let loaded = op.loaded_cells().filter(|_| kernel.rule == Rule::Memory);
            for cell in
                kernel.result.place.cells(op.result).chain(kernel.flag.cells(Slot::at(op.flag))).chain(loaded)
            {
                if let Cell::Scalar(slot @ ..slot::STATE) = cell {
                    written[usize::from(slot)] = true;
                }
            }
        }
        let wrote = |slot: u16| written[usize::from(slot)];
        let stale = Slot::at(slot::STALE_VCCZ);
        let changes_vccz = match (wrote(slot::VCC), wrote(slot::VCC + 1), self.context.stale_vccz) {
            (true, true, 1..) => {
                self.emit_into(alu::scalar::constant(0), stale, &[]);
                true
            }
            (true, false, 0) | (false, true, 0) => {
                // VCCZ keeps the value that it had before this instruction.
                self.emit_into(alu::scalar::is_zero(2), stale, &[Slot::at(slot::VCC)]);
                self.ops[first_op..].rotate_right(1);
                self.kernels[first_op..].rotate_right(1);
                true
            }
            _ => false,
        };
        *exec_has_changed |= wrote(slot::EXEC) || wrote(slot::EXEC + 1);
        changes_vccz || wrote(slot::MODE) || wrote(slot::M0) && self.context.m0.is_some()
    }
}
