//! The `abi` check: a function must return with the registers that its caller relies on as they were.

use isa_spec::{Direction, Reg, RegFile};

use crate::Dispatch;
use crate::abi::{self, CallingConvention};
use crate::lanes::{self, ALL_LANES};
use crate::log::Log;
use crate::registers::{Cell, row};
use crate::report::{Finding, Kind};
use crate::wave::Wave;

const MOST_REGISTERS_NAMED: usize = 8;

/// A register that has changed although it must not, with the lanes if it is a vector one.
struct Damage {
    reg: Reg,
    lanes: Option<u64>,
    rule: &'static str,
}

/// Compares a wave that returns to its made-up caller with how it started.
pub fn check_return(dispatch: &Dispatch, wave: &Wave, inst: u32, log: &mut Log) {
    let entry = &dispatch.start.group.waves[wave.id.wave as usize];
    let conventions = [CallingConvention::C, CallingConvention::Graphics];
    let possible = &conventions[..if dispatch.program.may_have_graphics_calls { 2 } else { 1 }];
    let damages = possible.iter().map(|&convention| damages(dispatch, entry, wave, convention));
    let damages = damages.min_by_key(Vec::len).unwrap_or_default();
    let [first, others @ ..] = &damages[..] else { return };
    let mut finding =
        Finding::new(Kind::Abi, format!("the function returns with {} changed{}", first.reg, first.rule));
    finding.lanes = first.lanes;
    let code = &dispatch.program.insts[dispatch.function.insts.clone()];
    let writes = |inst: &&isa_spec::Inst| {
        let uses = inst.uses(dispatch.program.target);
        uses.iter().any(|used| used.direction == Direction::Write && used.reg.overlaps(first.reg))
    };
    let writers: Vec<u32> = code.iter().filter(writes).map(|inst| inst.line).collect();
    let label = format!("writes {}", first.reg);
    finding.related.extend(writers.first().map(|&line| (line, label.clone())));
    finding.related.extend(writers.iter().skip(1).next_back().map(|&line| (line, label)));
    finding.details.push(match writers.is_empty() {
        true => "a function that it calls has changed it".into(),
        false => "it has to be saved before the first write, and restored before the return".into(),
    });
    if !others.is_empty() {
        let names: Vec<_> =
            others.iter().take(MOST_REGISTERS_NAMED).map(|damage| damage.reg.to_string()).collect();
        let more = if others.len() > names.len() { " and more" } else { "" };
        finding.details.push(format!("also changed: {}{more}", names.join(", ")));
    }
    log.report(wave, inst, finding);
}

fn damages(dispatch: &Dispatch, entry: &Wave, wave: &Wave, convention: CallingConvention) -> Vec<Damage> {
    const SAVED: &str = ", which is the callee's to preserve";
    let mut found = Vec::new();
    let exec = entry.exec();
    if wave.exec() != exec {
        found.push(Damage { reg: Reg::EXEC, lanes: Some(wave.exec() ^ exec), rule: "" });
    }
    for slot in (0..abi::SGPRS).filter(|&slot| convention.preserves_scalar(slot)) {
        if wave.registers.scalars.get(slot) != entry.registers.scalars.get(slot) {
            found.push(Damage { reg: Reg::scalar(slot, 1), lanes: None, rule: SAVED });
        }
    }
    let changed = |row: u16| {
        let (now, before) = (wave.registers.row(row), entry.registers.row(row));
        if now == before { 0 } else { lanes::mask_where(|lane| now[lane] != before[lane]) }
    };
    // Results that outgrow the argument registers go on into callee-saved ones.
    let beyond_arguments = abi::ARGUMENT_VGPRS..convention.result_vgprs();
    let results = abi::ARGUMENT_VGPRS
        + beyond_arguments.take_while(|index| changed(row::VGPRS + index) != 0).count() as u16;
    for row in wave.layout.state() {
        let (Some(reg), lanes @ 1..) = (wave.layout.reg(Cell::Row(row)), changed(row)) else { continue };
        let is_result = reg.file == RegFile::Vector && reg.index < results;
        let is_saved = abi::is_callee_saved(reg, dispatch.program.target) && !is_result;
        let (kept, rule) =
            if is_saved { (ALL_LANES, SAVED) } else { (!exec, " in lanes that were inactive at the call") };
        found.extend((lanes & kept != 0).then_some(Damage { reg, lanes: Some(lanes & kept), rule }));
    }
    found
}
