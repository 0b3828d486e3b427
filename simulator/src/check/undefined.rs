//! Follows garbage through a block, and reports it where it decides an address, a branch, or who acts.

use crate::alu::{Rule, Shape};
use crate::memory::{Env, Space};
use crate::op::{self, Op};
use crate::registers::{Cell, scalar};
use crate::report::{Finding, Kind};
use crate::shadow::{self, Shadow, Source};
use crate::translate::{Block, Exit};
use crate::wave::{Status, Wave};

/// Runs a block's operations from `first` on, one at a time.
#[inline(never)]
pub fn run_carefully(wave: &mut Wave, block: &Block, first: usize, env: &mut Env) {
    if first == 0 {
        check_entry(wave, block, env);
    }
    // Operations that meet no garbage are put off, to be run together.
    let (mut waiting, mut exec) = (first, wave.exec());
    for (index, (op, kernel)) in block.ops.iter().zip(&block.kernels).enumerate().skip(first) {
        if wave.status == Status::Stopped {
            return;
        }
        if kernel.shape == Shape::Other || !wave.shadow.admit(op, kernel, exec) {
            op::run(wave, &block.ops[waiting..index], env);
            run_op(wave, block, index, env);
            (waiting, exec) = (index + 1, wave.exec());
        }
    }
    op::run(wave, &block.ops[waiting..], env);
    check_exit(wave, block, env);
}

pub fn run_op(wave: &mut Wave, block: &Block, index: usize, env: &mut Env) {
    let (op, kernel) = (&block.ops[index], &block.kernels[index]);
    if wave.status == Status::Stopped {
        return;
    }
    if env.tracks_garbage && kernel.rule == Rule::Memory {
        check_access(wave, op, env);
        // The operation marks garbage that it loads, but takes for granted that the rest is marked as known.
        let exec = wave.exec();
        for cell in op.loaded_cells().filter(|&cell| op.data_cells().all(|data| data != cell)) {
            match cell {
                Cell::Row(row) => wave.shadow.set_lanes(row, exec, 0),
                Cell::Scalar(_) => wave.shadow.set(cell, 0, 0),
            }
        }
    } else if env.tracks_garbage && kernel.rule == Rule::Clock {
        wave.shadow.set_pair(op.result.low, 0);
    } else if env.tracks_garbage {
        shadow::propagate(None, wave, env, op, kernel);
    }
    op::run(wave, std::slice::from_ref(op), env);
}

pub fn check_entry(wave: &Wave, block: &Block, env: &mut Env) {
    if block.context.m0.is_some() && wave.shadow.scalars.get(scalar::M0) & 0xff != 0 {
        report(wave, env, block.first, Cell::Scalar(scalar::M0), None, "which register is used");
    }
}

pub fn check_exit(wave: &Wave, block: &Block, env: &mut Env) {
    if let Some(cell) = unknown_in_exit(&wave.shadow, wave, block).filter(|_| wave.status != Status::Stopped)
    {
        let (what, lanes) = match block.exit {
            Exit::Branch { condition, .. } if condition.mask == !0 => {
                ("this branch", Some(wave.shadow.scalars.pair(condition.slot)))
            }
            Exit::Branch { .. } => ("this branch", None),
            _ => ("where this jump goes", None),
        };
        report(wave, env, block.last(), cell, lanes, what);
    }
}

/// A register whose unknown bits decide where a block goes on. One known bit settles a test for zero.
pub fn unknown_in_exit(shadow: &Shadow, wave: &Wave, block: &Block) -> Option<Cell> {
    let (slot, mask) = match block.exit {
        Exit::Branch { condition, .. } => (condition.slot, condition.mask),
        Exit::Jump { address } => (address, !0),
        _ => return None,
    };
    let unknown = shadow.scalars.pair(slot) & mask;
    let is_settled =
        matches!(block.exit, Exit::Branch { .. }) && wave.registers.scalars.pair(slot) & mask & !unknown != 0;
    (unknown != 0 && !is_settled).then_some(Cell::Scalar(slot + u16::from(unknown as u32 == 0)))
}

/// A register that makes the address of a memory operation unknown, and the lanes for which it does.
pub fn unknown_in_address(shadow: &Shadow, wave: &Wave, op: &Op) -> Option<(Cell, u64)> {
    let active = if op.access.is_scalar() { 1 } else { wave.exec() };
    op.address_cells()
        .map(|(cell, used)| (cell, shadow.lanes_using(cell, used) & active))
        .find(|&(_, lanes)| lanes != 0)
}

fn check_access(wave: &Wave, op: &Op, env: &mut Env) {
    let unsure = wave.shadow.scalars.pair(scalar::EXEC);
    if unsure != 0 && !op.access.is_scalar() {
        let cell = Cell::Scalar(scalar::EXEC + u16::from(unsure as u32 == 0));
        report(wave, env, op.inst, cell, Some(unsure), "which lanes access memory");
    } else if let Some((cell, lanes)) = unknown_in_address(&wave.shadow, wave, op) {
        report(wave, env, op.inst, cell, (!op.access.is_scalar()).then_some(lanes), "this address");
    }
}

pub fn register_name(wave: &Wave, cell: Cell) -> String {
    match (cell, wave.layout.reg(cell)) {
        (_, Some(reg)) => reg.to_string(),
        (Cell::Scalar(scalar::SCC), _) => "SCC".into(),
        (Cell::Scalar(scalar::MODE), _) => "MODE".into(),
        (Cell::Scalar(scalar::STALE_VCCZ), _) => "VCCZ".into(),
        _ => "a register".into(),
    }
}

#[cold]
fn report(wave: &Wave, env: &mut Env, inst: u32, cell: Cell, lanes: Option<u64>, what: &str) {
    if !env.log.is_new(Kind::UndefinedValue, inst) {
        return;
    }
    let origin = wave.shadow.origin(cell, inst);
    let cause = match origin.source {
        Source::Register(cell @ Cell::Row(_)) => {
            format!("reads {} in lanes where nothing has written it", register_name(wave, cell))
        }
        Source::Register(cell) => format!("reads {}, which nothing has written", register_name(wave, cell)),
        Source::Memory(Space::Lds, address) => {
            format!("loads from LDS address {address:#x}, where nothing defined was stored")
        }
        Source::Memory(Space::Scratch, address) => {
            format!("loads from scratch offset {}, where nothing defined was stored", address >> 6 & !3)
        }
        Source::Memory(..) => "loads bytes that are garbage or lie past the end of their buffer".into(),
        Source::Call | Source::Clock => "calls a function that is free to overwrite the register".into(),
    };
    let mut finding =
        Finding { lanes, ..Finding::new(Kind::UndefinedValue, format!("garbage decides {what}")) };
    finding.details.push(format!("line {} {cause}", env.log.line(origin.inst)));
    finding.related.extend(
        (origin.inst != inst).then(|| (env.log.line(origin.inst), "the garbage comes from here".into())),
    );
    env.log.report(wave, inst, finding);
}
