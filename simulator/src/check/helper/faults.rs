//! The places where a lane that is wrongly on or off does harm, and the findings that say so.

use super::flow::is_scratch;
use super::{Tracker, row_key};
use crate::check::undefined::register_name;
use crate::lanes::{self, LANES};
use crate::log::Log;
use crate::memory::{Action, Addressing, Env, Space, pieces};
use crate::op::Op;
use crate::registers::Cell;
use crate::report::{Finding, Kind};
use crate::wave::Wave;

const DERIVATIVE_READS: &str = "this derivative reads";

impl Tracker {
    /// The active lanes that must have no effect at an instruction.
    fn unwanted(&self, exec: u64, inst: u32) -> u64 {
        let (dying, grace) = &self.dying;
        exec & !self.live & !if grace.contains(&inst) { *dying } else { 0 }
    }

    /// The quads whose live lanes are all active. In the others the source's own control flow has diverged.
    fn converged_quads(&self, exec: u64) -> u64 {
        lanes::whole_quads(self.live) & !lanes::whole_quads(self.live & !exec)
    }
}

/// Runs before an image instruction that takes derivatives itself.
pub fn check_sample(wave: &mut Wave, op: &Op, env: &mut Env) {
    let (exec, tracker) = (wave.exec(), &wave.tracker);
    let read = tracker.helpers & tracker.converged_quads(exec) & (exec | tracker.missed(exec));
    let is_suspect = |cell| matches!(cell, Cell::Row(row) if (tracker.stale(row_key(row)) | wave.shadow.lanes(row)) & read != 0);
    if read != 0 && op.texture_rows().any(is_suspect) {
        for (register, bits) in op.texture(&wave.registers, env).1.derivative_registers() {
            check_operand(wave, &mut env.log, op.inst, (op.sources[0].low + register, bits), read);
        }
    }
}

/// Runs before a move inside quads, which sees only active lanes.
pub fn check_swizzle(wave: &mut Wave, op: &Op, env: &mut Env) {
    let (exec, tracker, row) = (wave.exec(), &wave.tracker, op.sources[0].low);
    let off = tracker.missed(exec) & !exec;
    if (off | (tracker.stale(row_key(row)) | wave.shadow.lanes(row)) & exec) & tracker.helpers == 0 {
        return;
    }
    let (readers, map) =
        (tracker.live & tracker.converged_quads(exec), wave.registers.row(op.sources[1].low));
    let read =
        tracker.helpers & lanes::each(readers).fold(0, |read, lane| read | 1 << (map[lane] as usize % LANES));
    if read & off != 0 && env.log.is_new(Kind::HelperLane, op.inst) {
        let mut finding =
            finding(format!("{DERIVATIVE_READS} helper lanes that are switched off"), read & off);
        blame_exact_mode(&mut finding, &env.log, op.inst, tracker.switched_off);
        env.log.report(wave, op.inst, finding);
    }
    check_operand(wave, &mut env.log, op.inst, (row, !0), read & exec);
}

fn finding(message: String, lanes: u64) -> Finding {
    Finding { lanes: Some(lanes), ..Finding::new(Kind::HelperLane, message) }
}

fn check_operand(wave: &Wave, log: &mut Log, inst: u32, (row, bits): (u16, u32), read: u64) {
    let (cell, stale) = (Cell::Row(row), wave.tracker.stale(row_key(row)) & read);
    // Garbage that a pixel has too is the source's own.
    let garbage = Some(wave.shadow.lanes_using(cell, bits)).filter(|lanes| lanes & wave.covered == 0);
    let garbage = garbage.unwrap_or(0) & read;
    if stale | garbage == 0 || !log.is_new(Kind::HelperLane, inst) {
        return;
    }
    let name = register_name(wave, cell);
    let message = format!("{DERIVATIVE_READS} {name} in helper lanes that were not computed with their quad");
    let mut finding = finding(message, stale | garbage);
    let holds = if garbage != 0 { "garbage" } else { "a stale value" };
    finding.details.push(format!("{name} holds {holds} there"));
    if stale != 0 {
        let cause = wave.tracker.causes[usize::from(row_key(row))];
        finding.related.push((log.line(cause.inst), "this ran without the helper lanes".into()));
        blame_exact_mode(&mut finding, log, cause.inst, cause.switched_off);
    } else {
        let origin = wave.shadow.origin(cell, inst).inst;
        finding
            .related
            .extend((origin != inst).then(|| (log.line(origin), "the garbage comes from here".into())));
        finding
            .details
            .push(format!("all that {name} is computed from needs whole-quad mode (`s_wqm_b64 exec, exec`)"));
    }
    log.report(wave, inst, finding);
}

fn blame_exact_mode(finding: &mut Finding, log: &Log, inst: u32, switched_off: Option<u32>) {
    let (line, switch) = (log.line(inst), switched_off.map(|inst| log.line(inst)));
    let since = switch.map_or("as a shader starts".into(), |switch| format!("since line {switch}"));
    finding.related.extend(switch.map(|switch| (switch, "the helper lanes are switched off here".into())));
    finding.details.push(format!(
        "line {line} runs in exact mode, {since}; `s_wqm_b64 exec, exec` is missing before it"
    ));
}

/// Runs before a store or an atomic. Helper lanes have scratch of their own.
pub fn check_store(wave: &mut Wave, op: &Op, env: &mut Env) {
    let extra = wave.tracker.unwanted(wave.exec(), op.inst);
    if extra == 0 || is_scratch(wave, op) || !env.log.is_new(Kind::HelperLane, op.inst) {
        return;
    }
    let shared = pieces::pieces(wave, op, env).into_iter().filter(|piece| piece.space == Space::Global);
    let lanes = extra & shared.fold(0, |lanes, piece| lanes | 1 << piece.lane);
    let what = if op.access.action == Action::Store { "this store runs" } else { "this atomic runs" };
    let Some(mut finding) = extra_lanes(wave, &env.log, what, lanes) else { return };
    if !matches!(op.access.addressing, Addressing::Buffer | Addressing::IndexedBuffer) {
        finding.details.push(
            "`llc` adds that for buffer and image intrinsics, but not for a plain `store`; such IR must test \
             `llvm.amdgcn.live.mask` itself".into(),
        );
    }
    env.log.report(wave, op.inst, finding);
}

/// Runs before an export. Hardware drops the pixels that it did not cover, but knows nothing of a kill.
pub fn check_export(wave: &mut Wave, op: &Op, env: &mut Env) {
    let extra = wave.tracker.unwanted(wave.exec(), op.inst);
    let modifiers = &env.log.program.insts[op.inst as usize].modifiers;
    if extra == 0 || !modifiers.done || !modifiers.vm {
        return;
    }
    report_extra_lanes(wave, &mut env.log, op.inst, "the last export runs", extra & wave.covered);
    if extra & wave.covered == 0 {
        env.log.note(op.inst, |line| {
            format!("line {line} exports with helper lanes on, which is harmless while no pixel is killed")
        });
    }
}

/// For a wave that goes on in an epilogue, which takes EXEC for the live mask.
///
/// Whether that does harm depends on parts of the shader that are not in the file. It is a finding if a pixel
/// comes back to life, or if the wave never returned to exact mode.
pub fn check_return(wave: &Wave, inst: u32, log: &mut Log) {
    let (tracker, extra) = (&wave.tracker, wave.tracker.extra & wave.exec());
    if extra & wave.covered != 0 || tracker.switched_off.is_none() {
        report_extra_lanes(wave, log, inst, "the epilogue that follows runs", extra);
    } else if extra != 0 {
        log.note(inst, |line| {
            format!("after line {line} the shader goes on in its epilogue with helper lanes on")
        });
    }
}

fn report_extra_lanes(wave: &Wave, log: &mut Log, inst: u32, what: &str, lanes: u64) {
    if let Some(finding) =
        log.is_new(Kind::HelperLane, inst).then(|| extra_lanes(wave, log, what, lanes)).flatten()
    {
        log.report(wave, inst, finding);
    }
}

fn extra_lanes(wave: &Wave, log: &Log, what: &str, lanes: u64) -> Option<Finding> {
    let (tracker, killed) = (&wave.tracker, lanes & wave.covered);
    let who = match killed {
        _ if lanes == 0 => return None,
        0 => "helper lanes",
        _ if killed == lanes => "lanes whose pixels were killed",
        _ => "helper lanes, and in lanes whose pixels were killed",
    };
    let mut finding = finding(format!("{what} in {who}"), lanes);
    let causes = [
        (tracker.killed_at.filter(|_| killed != 0), "pixels are killed here"),
        (tracker.switched_on, "lanes that are not live are switched on here"),
    ];
    finding
        .related
        .extend(causes.into_iter().filter_map(|(cause, what)| Some((log.line(cause?), what.into()))));
    finding.details.push(
        "the return to exact mode is missing before it: `s_and_b64 exec, exec, LIVE`, with the saved mask of live pixels"
            .into(),
    );
    Some(finding)
}
