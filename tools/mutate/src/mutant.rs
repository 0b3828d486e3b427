//! Makes the mutants of a file, runs them, and says what became of each.

use std::collections::BTreeSet;
use std::fmt;

use isa_spec::{Function, FunctionKind, Inst, Program, Reg, RegFile, Role, Stage, assemble_valid_functions};
use simulator::{Arg, Contents, Launch, Progress, Report, Verdict};

use crate::harmless::{self, Class};
use crate::trace::{MAX_STEPS, Trace, lanes};

/// For kernels that have a barrier, and allow it.
const GROUP_SIZE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Wait,
    Nop,
    Barrier,
    WholeQuads,
    Restore,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Wait, Kind::Nop, Kind::Barrier, Kind::WholeQuads, Kind::Restore];

    pub fn name(self) -> &'static str {
        ["s_waitcnt", "s_nop", "s_barrier", "s_wqm_b64", "EXEC restore"][self as usize]
    }

    fn of(inst: &Inst) -> Option<Kind> {
        let is_exec = |role| inst.reg(role) == Some(Reg::EXEC);
        let is_saved =
            |role| inst.reg(role).is_some_and(|reg| reg.file == RegFile::Scalar && reg != Reg::EXEC);
        match inst.spec.mnemonic {
            "s_waitcnt" => Some(Kind::Wait),
            "s_nop" => Some(Kind::Nop),
            "s_barrier" => Some(Kind::Barrier),
            "s_wqm_b64" => Some(Kind::WholeQuads),
            "s_mov_b64" if is_exec(Role::Dst) && is_saved(Role::Src0) => Some(Kind::Restore),
            // The end of a divergent region, and the return from whole-quad mode.
            "s_or_b64" | "s_and_b64" if is_exec(Role::Dst) && is_exec(Role::Src0) && is_saved(Role::Src1) => {
                Some(Kind::Restore)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// The verdict is `bug`, with this kind of finding first.
    Found(simulator::Kind),
    /// So it is here, although the mutant is in a harmless class. One of the two is wrong.
    Disputed(Class),
    /// No check objects, but buffers or exports are not those of the original.
    ChangesOutput,
    Harmless(Class),
    /// Only a note, or an inconclusive verdict, shows it.
    Hinted,
    Missed,
}

impl Fate {
    pub fn is_disputed(self) -> bool {
        matches!(self, Fate::Disputed(_))
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fate::Found(kind) => write!(f, "found as `{}`", kind.name()),
            Fate::Disputed(class) => write!(f, "DISPUTED: found, although {}", class.0),
            Fate::ChangesOutput => f.write_str("changes the output"),
            Fate::Harmless(class) => write!(f, "harmless: {}", class.0),
            Fate::Hinted => f.write_str("missed, but noted or inconclusive"),
            Fate::Missed => f.write_str("missed"),
        }
    }
}

pub struct Mutant {
    pub line: u32,
    pub kind: Kind,
    pub fate: Fate,
}

#[derive(Default)]
pub struct Outcome {
    /// The functions whose first run is `ok`, which alone are mutated.
    pub originals: usize,
    pub other_functions: usize,
    pub mutants: Vec<Mutant>,
}

/// A function as it was compiled.
struct Original {
    launch: Launch,
    report: Report,
    trace: Trace,
    /// Its own lines that were executed and can be deleted.
    targets: Vec<(u32, Kind)>,
    runs_other_functions: bool,
}

fn launch_of(program: &Program, function: &Function) -> Launch {
    let has_barrier =
        program.insts[function.insts.clone()].iter().any(|inst| Kind::of(inst) == Some(Kind::Barrier));
    let group_size = match &function.kind {
        FunctionKind::Entry(entry) if has_barrier && entry.stage == Stage::Compute => entry
            .required_group_size
            .or(Some([entry.max_group_size.unwrap_or(GROUP_SIZE).min(GROUP_SIZE), 1, 1])),
        _ => None,
    };
    Launch {
        function: Some(function.name.clone()),
        group_size,
        max_steps: Some(MAX_STEPS),
        ..Launch::default()
    }
}

/// A race is a bug only where no made-up input can be to blame, so this gives a run its own arguments back.
fn with_given_arguments(program: &Program, launch: &Launch) -> Option<Launch> {
    let args = run(program, launch)?.args.into_iter().map(|argument| match argument.contents {
        Contents::Value(bytes) => Arg::Value(bytes),
        Contents::Lds(size) => Arg::Lds(size),
        Contents::Buffer { bytes, .. } => Arg::Buffer(bytes),
    });
    Some(Launch { args: args.collect(), global_races: true, ..launch.clone() })
}

fn run(program: &Program, launch: &Launch) -> Option<Report> {
    simulator::run(program, launch.clone(), &Progress::default()).ok()
}

impl Original {
    fn new(program: &Program, function: &Function) -> Option<Original> {
        let made_up = launch_of(program, function);
        let for_races = made_up.group_size.and_then(|_| with_given_arguments(program, &made_up));
        for_races.into_iter().chain([made_up]).find_map(|launch| Original::with(program, function, launch))
    }

    fn with(program: &Program, function: &Function, launch: Launch) -> Option<Original> {
        let report = run(program, &launch).filter(|report| report.verdict() == Verdict::Ok)?;
        // A run that was `ok` only on a second set of made-up inputs took another path than this trace.
        let trace = Trace::record(program, &launch).filter(|trace| trace.is_clean)?;
        let executed: BTreeSet<usize> = trace.waves.iter().flatten().map(|step| step.inst).collect();
        let own = executed.range(function.insts.clone()).map(|&index| &program.insts[index]);
        let mut targets: Vec<_> = own.filter_map(|inst| Some((inst.line, Kind::of(inst)?))).collect();
        targets.dedup();
        let runs_other_functions = executed.iter().any(|index| !function.insts.contains(index));
        Some(Original { launch, report, trace, targets, runs_other_functions })
    }

    fn judge(&self, source: &Source, mutated: &Program, line: u32, kind: Kind) -> Fate {
        let Some(report) = run(mutated, &self.launch) else { return Fate::Missed };
        let mut kinds = report.findings.iter().map(|finding| finding.kind);
        let bug = kinds.find(|kind| kind.verdict() == Verdict::Bug);
        let class = match kind {
            Kind::Wait => harmless::wait(source.program, &self.trace, line),
            Kind::Nop => harmless::nop(source.program, &self.trace, line, source.is_inline_assembly(line)),
            Kind::Barrier => harmless::barrier(source.program, &self.trace, line),
            Kind::WholeQuads | Kind::Restore => None,
        };
        match (bug, class) {
            // Taking out any instruction also takes out a wait state, which only the test for nops looks at.
            (Some(simulator::Kind::Hazard), _) if kind != Kind::Nop => Fate::Found(simulator::Kind::Hazard),
            (Some(_), Some(class)) => Fate::Disputed(class),
            (Some(found), None) => Fate::Found(found),
            (None, Some(class)) => Fate::Harmless(class),
            (None, None) => self.compare(source, mutated, &report, (line, kind)).unwrap_or_else(|| {
                let has_new_note = report.notes.iter().any(|note| !self.report.notes.contains(note));
                if report.verdict() != Verdict::Ok || has_new_note { Fate::Hinted } else { Fate::Missed }
            }),
        }
    }

    /// Compares what a mutant computes with what the original did.
    fn compare(
        &self,
        source: &Source,
        mutated: &Program,
        report: &Report,
        (line, kind): (u32, Kind),
    ) -> Option<Fate> {
        // Waits and nops change no value here, but they do move code, whose address can be an output.
        let changes_values = !matches!(kind, Kind::Wait | Kind::Nop);
        let trace =
            changes_values.then(|| Trace::record(mutated, &self.launch))?.filter(|trace| trace.is_clean)?;
        let is_same = written_buffers(report) == written_buffers(&self.report)
            && exported(report) == exported(&self.report)
            && trace.epilog_inputs == self.trace.epilog_inputs;
        match is_same {
            false => Some(Fate::ChangesOutput),
            true if kind == Kind::Barrier => None,
            true => harmless::lanes(source.program, &self.trace, &trace, line).map(Fate::Harmless),
        }
    }
}

fn written_buffers(report: &Report) -> Vec<Option<&[u8]>> {
    let buffers = report.args.iter().map(|argument| match &argument.contents {
        Contents::Buffer { bytes, written: true, .. } => Some(&bytes[..]),
        _ => None,
    });
    buffers.collect()
}

/// The line and lanes of each export, and the values that it sent.
fn exported(report: &Report) -> Vec<(u32, u64, Vec<u32>)> {
    let exports = report.graphics.exports.iter().map(|export| {
        let channels = lanes(export.enabled.into()).map(|channel| &export.values[channel]);
        (
            export.line,
            export.lanes,
            channels.flat_map(|values| lanes(export.lanes).map(|lane| values[lane])).collect(),
        )
    });
    exports.filter(|&(_, lanes, _)| lanes != 0).collect()
}

struct Source<'a> {
    lines: Vec<&'a str>,
    program: &'a Program,
}

impl Source<'_> {
    fn is_inline_assembly(&self, line: u32) -> bool {
        let mut before = self.lines[..line as usize].iter().rev();
        before.find(|text| text.contains(";;#ASM")).is_some_and(|text| text.contains("START"))
    }

    /// Deletes one line from each of some functions that do not run each other, so as to assemble only once.
    fn run_together(&self, batch: &[(&Original, (u32, Kind))]) -> Vec<Mutant> {
        let mut lines = self.lines.clone();
        batch.iter().for_each(|(_, (line, _))| lines[*line as usize - 1] = "");
        let mutated = assemble_valid_functions(&lines.join("\n"), Some(self.program.target)).ok();
        let mutants = batch.iter().map(|&(original, (line, kind))| {
            let fate = mutated
                .as_ref()
                .map_or(Fate::Missed, |(mutated, _)| original.judge(self, mutated, line, kind));
            Mutant { line, kind, fate }
        });
        mutants.collect()
    }
}

pub fn mutate(text: &str) -> Outcome {
    let Ok((program, invalid)) = assemble_valid_functions(text, None) else {
        return Outcome { other_functions: text.matches("@function").count(), ..Outcome::default() };
    };
    let source = Source { lines: text.lines().collect(), program: &program };
    let originals: Vec<_> =
        program.functions.iter().filter_map(|function| Original::new(&program, function)).collect();
    let (callers, leaves): (Vec<_>, Vec<_>) =
        originals.iter().partition(|original| original.runs_other_functions);
    let mut mutants = Vec::new();
    for together in callers.chunks(1).chain([&leaves[..]]) {
        for round in 0..together.iter().map(|original| original.targets.len()).max().unwrap_or(0) {
            let batch =
                together.iter().filter_map(|&original| Some((original, *original.targets.get(round)?)));
            mutants.extend(source.run_together(&batch.collect::<Vec<_>>()));
        }
    }
    Outcome {
        originals: originals.len(),
        other_functions: program.functions.len() + invalid.len() - originals.len(),
        mutants,
    }
}

#[cfg(test)]
mod tests {
    /// Each executed line that can be deleted ends in the start of its mutant's fate.
    const PROGRAM: &str = "
        .type f,@function
        f:
        s_waitcnt vmcnt(0) lgkmcnt(0)            ; found as `waitcnt`
        s_waitcnt expcnt(0)                      ; harmless: all that it waits for
        v_mbcnt_lo_u32_b32 v2, -1, 0
        global_store_dword v[0:1], v2, off
        s_waitcnt vmcnt(0)                       ; harmless: it guards no register
        v_mov_b32 v4, 0
        global_load_dword v3, v[0:1], off
        s_waitcnt vmcnt(0)                       ; found as `waitcnt`
        v_cmp_eq_u32 vcc, 0, v2
        s_nop 3                                  ; found as `hazard`
        v_div_fmas_f32 v3, v3, v3, v3
        s_nop 0                                  ; harmless: no result passes
        s_and_saveexec_b64 s[4:5], vcc
        s_or_b64 exec, exec, s[4:5]              ; found as `abi`
        s_branch done
        s_nop 0
        done:
        s_setpc_b64 s[30:31]";

    #[test]
    fn each_executed_line_gets_its_fate() {
        let lines = (1..).zip(PROGRAM.lines());
        let expected: Vec<_> =
            lines.filter_map(|(line, text)| Some((line, text.split_once("; ")?.1))).collect();
        let mutants = super::mutate(PROGRAM).mutants;
        assert_eq!(mutants.len(), expected.len());
        for (mutant, (line, fate)) in mutants.iter().zip(expected) {
            assert!(
                mutant.line == line && mutant.fate.to_string().starts_with(fate),
                "line {line}: {}",
                mutant.fate
            );
        }
    }
}
