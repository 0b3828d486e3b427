//! Compares two programs that have no IR: the same launches must leave the same memory and exports.

use std::sync::Arc;

use isa_spec::{Function, FunctionKind, Program};
use rayon::prelude::*;
use simulator::{
    Dispatch, Execution, Finding, Kind, Launch, MemorySnapshot, Progress, Verdict, graphics::Export,
};

use super::compare::Spot;
use super::explain::{find_writer, number};
use super::{Change, CheckError, FunctionReport, Located, Options, Timed};
use crate::interpret::value::each_lane;

const LAUNCHES: u64 = 4;
/// The default budget of a work-group, where no IR says what to expect.
pub const MAX_STEPS: u64 = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub fn name(self) -> &'static str {
        if self == Side::Old { "old" } else { "new" }
    }
}

/// Text that is the same for two functions only if they behave alike. One that refers to anything outside
/// itself takes in the whole file.
pub fn fingerprint(program: &Program, function: &Function, lines: &[&str]) -> String {
    let code = |line: &&str| {
        line.split(';').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let insts = &program.insts[function.insts.clone()];
    let (first, last) = (insts.iter().map(|inst| inst.line).min(), insts.iter().map(|inst| inst.line).max());
    let own = lines.get(first.unwrap_or(1) as usize - 1..last.unwrap_or(0) as usize).unwrap_or(lines);
    let leaves = own
        .iter()
        .map(code)
        .any(|line| line.contains('@') || line.contains("getpc") || line.contains("s_call"));
    let kept = if leaves { lines } else { own }.iter().map(code).filter(|line| !line.is_empty());
    format!("{:?}\n{}", function.kind, kept.collect::<Vec<_>>().join("\n"))
}

/// The old assembly is first. Functions are paired by name.
pub fn diff_assembly(texts: [&str; 2], options: &Options) -> Result<Vec<FunctionReport>, CheckError> {
    let assemble = |side: Side| {
        isa_spec::assemble(texts[side as usize], options.target)
            .map_err(|mut errors| CheckError::Assembly(side, errors.swap_remove(0)))
    };
    let programs = [assemble(Side::Old)?, assemble(Side::New)?];
    let mut names: Vec<&str> = programs
        .iter()
        .rev()
        .flat_map(|program| &program.functions)
        .map(|function| function.name.as_str())
        .collect();
    let mut seen = rustc_hash::FxHashSet::default();
    names.retain(|&name| seen.insert(name));
    if let Some(name) = options.launch.function.as_deref() {
        if !names.contains(&name) {
            return Err(CheckError::NoSuchFunction {
                name: name.into(),
                candidates: names.iter().map(|&name| name.into()).collect(),
            });
        }
        names.retain(|&other| other == name);
    }
    let pair = Pair {
        programs: programs.each_ref(),
        lines: texts.map(|text| text.lines().collect()),
        texts: texts.map(Arc::from),
        options,
    };
    names.par_iter().map(|name| pair.compare(name)).collect()
}

struct Pair<'a> {
    programs: [&'a Program; 2],
    lines: [Vec<&'a str>; 2],
    texts: [Arc<str>; 2],
    options: &'a Options,
}

struct Run<'a> {
    program: &'a Program,
    dispatch: Dispatch<'a>,
    before: MemorySnapshot,
    execution: Execution,
}

impl Pair<'_> {
    fn compare(&self, name: &str) -> Result<FunctionReport, CheckError> {
        let mut report = FunctionReport::identical(name, self.programs[1].target.name);
        let functions = self.programs.map(|program| program.function(name));
        let [Some(old), Some(new)] = functions else {
            let side = if functions[0].is_some() { Side::Old } else { Side::New };
            return Ok(self.with_finding(
                report,
                side,
                Finding::new(
                    Kind::Unsupported,
                    format!("only the {} program has this function", side.name()),
                ),
            ));
        };
        if self.programs[0].target == self.programs[1].target
            && fingerprint(self.programs[0], old, &self.lines[0])
                == fingerprint(self.programs[1], new, &self.lines[1])
        {
            return Ok(report);
        }
        let (request, mut counts, mut reason) = (&self.options.launch, [0; 2], None);
        let mut timed: [Timed; 2] = Default::default();
        for seed in
            (0..self.options.launches.unwrap_or(LAUNCHES)).map(|index| request.seed.wrapping_add(index))
        {
            let launch = Launch { function: Some(name.into()), seed, threads: Some(1), ..request.clone() };
            let mut runs = [Run::new(self.programs[0], &launch)?, Run::new(self.programs[1], &launch)?];
            match difference(&runs, &mut report.compared) {
                Some((side, finding)) if finding.kind.verdict() == Verdict::Bug => {
                    return Ok(FunctionReport {
                        seed: Some(seed),
                        ..self.with_finding(report, side, finding)
                    });
                }
                Some(why) => _ = reason.get_or_insert((why, seed)),
                None => {
                    report.launches += 1;
                    counts = [0, 1].map(|side| counts[side] + runs[side].execution.instructions);
                    for (timed, run) in timed.iter_mut().zip(&mut runs) {
                        timed.add(&launch, (&mut run.dispatch, &run.before), &run.execution);
                    }
                }
            }
        }
        if let Some(((side, finding), seed)) = reason.filter(|_| report.launches == 0) {
            return Ok(FunctionReport { seed: Some(seed), ..self.with_finding(report, side, finding) });
        }
        let is_kernel = matches!(&new.kind, FunctionKind::Entry(entry) if entry.args.is_some());
        if report.compared == 0 && !is_kernel {
            let message = "it writes no memory and exports nothing, and only its IR could say which registers are its result";
            return Ok(self.with_finding(report, Side::New, Finding::new(Kind::Unsupported, message.into())));
        }
        let ([old_timed, timed], change) = (timed, Change::Instructions { old: counts[0], new: counts[1] });
        let (change, old_timed) = (Some(change), Some(old_timed));
        Ok(FunctionReport { instructions: counts[1], change, timed, old_timed, ..report }.with_timing_notes())
    }

    fn with_finding(&self, report: FunctionReport, side: Side, finding: Finding) -> FunctionReport {
        let (findings, assembly) =
            (vec![Located::in_assembly(finding)], Some(self.texts[side as usize].clone()));
        FunctionReport { findings, assembly, side: Some(side), change: None, ..report }
    }
}

impl<'a> Run<'a> {
    fn new(program: &'a Program, launch: &Launch) -> Result<Self, CheckError> {
        let dispatch =
            Dispatch::new(program, launch.clone()).map_err(|error| CheckError::Usage(error.to_string()))?;
        let before = dispatch.snapshot_memory();
        let execution = dispatch.execute(launch.max_steps.unwrap_or(MAX_STEPS), &Progress::default());
        Ok(Run { program, dispatch, before, execution })
    }

    fn byte(&self, address: u64) -> Option<u8> {
        let (mut byte, mut garbage) = ([0], [0]);
        (self.dispatch.read_memory(address, &mut byte, &mut garbage) && garbage[0] == 0).then_some(byte[0])
    }

    fn exports(&self) -> &[Export] {
        self.execution.first_group.as_ref().map_or(&[], |group| group.waves()[0].exports())
    }

    /// Where another program has the byte that this one has at an address. Variables are found by their labels.
    fn counterpart(&self, address: u64, other: &Program) -> Option<u64> {
        if address >> 32 != Program::BASE >> 32 {
            return Some(address);
        }
        let labels = self.program.labels.iter().chain(&self.program.externals);
        let own = labels.filter(|label| label.address <= address).max_by_key(|label| label.address)?;
        let theirs = other.labels.iter().chain(&other.externals).find(|label| label.name == own.name)?;
        Some(theirs.address + (address - own.address))
    }
}

/// The first thing that tells two runs apart, or that keeps them from being compared.
fn difference(runs: &[Run; 2], compared: &mut u64) -> Option<(Side, Finding)> {
    let troubles = || {
        [Side::New, Side::Old].into_iter().flat_map(|side| {
            runs[side as usize].execution.findings.iter().map(move |finding| (side, finding))
        })
    };
    if let Some((side, finding)) =
        troubles().find(|(_, finding)| finding.kind.verdict() == Verdict::Inconclusive)
    {
        return Some((side, finding.clone()));
    }
    let is_shared =
        |kind: Kind| runs.iter().all(|run| run.execution.findings.iter().any(|finding| finding.kind == kind));
    if let Some((side, finding)) = troubles().find(|(_, finding)| !is_shared(finding.kind)) {
        let details = finding
            .details
            .iter()
            .cloned()
            .chain([format!("only the {} code does this", side.name())])
            .collect();
        return Some((side, Finding { details, ..finding.clone() }));
    }
    if let Some((side, finding)) =
        troubles().find(|(_, finding)| !matches!(finding.kind, Kind::Waitcnt | Kind::Hazard | Kind::Abi))
    {
        let details = vec![format!(
            "both have this `{}`, so nothing is compared; a made-up input may be the cause",
            finding.kind.name()
        )];
        return Some((side, Finding { kind: Kind::MadeUpInput, details, ..finding.clone() }));
    }
    memory_difference(runs, compared)
        .or_else(|| export_difference(runs, compared))
        .map(|finding| (Side::New, finding))
}

/// Garbage on either side may stand for `undef`, and is passed over.
fn memory_difference([old, new]: &[Run; 2], compared: &mut u64) -> Option<Finding> {
    let changed = |run: &Run| run.dispatch.changes_since(&run.before).into_iter().flatten();
    let from_old = changed(old).filter_map(|address| Some((address, old.counterpart(address, new.program)?)));
    let from_new = changed(new).filter_map(|address| Some((new.counterpart(address, old.program)?, address)));
    let differs = |&(in_old, in_new): &(u64, u64)| {
        old.byte(in_old).zip(new.byte(in_new)).is_some_and(|(old, new)| old != new)
    };
    let (in_old, in_new) = from_old.chain(from_new).inspect(|_| *compared += 1).filter(differs).min()?;
    let word = |run: &Run, address: u64| {
        (0..4).rev().fold(0, |word, at| word << 8 | u64::from(run.byte((address & !3) + at).unwrap_or(0)))
    };
    let (was, is, address) = (word(old, in_old), word(new, in_new), in_new & !3);
    let argument = simulator::map::argument_near(address);
    let place = match argument < simulator::limits::ARGUMENTS {
        true => format!(
            "byte {} of argument {argument}",
            address.wrapping_sub(simulator::map::buffer(argument)).cast_signed()
        ),
        false => format!("address {address:#x}"),
    };
    let mut finding = Finding::new(
        Kind::Mismatch,
        format!("{place} is {} with the new code, but {} with the old", number(is, 32), number(was, 32)),
    );
    for (run, side, address, value) in [(new, Side::New, address, is), (old, Side::Old, in_old & !3, was)] {
        let writer = find_writer(
            run.program,
            (&run.dispatch, &run.before),
            Spot::Global { address, in_source: address },
            32,
            value,
        );
        finding.details.push(match &writer {
            Some(writer) => format!("in the {} code, {}", side.name(), writer.describe(None)),
            None => format!("the {} code does not write it", side.name()),
        });
        if let Some(writer) = writer.filter(|_| side == Side::New) {
            (finding.line, finding.lanes) = (Some(writer.line), writer.lane.map(|lane| 1 << lane));
        }
    }
    Some(finding)
}

fn export_difference(runs: &[Run; 2], compared: &mut u64) -> Option<Finding> {
    let last = |run: &Run, like: &Export, channel: usize, lane: usize| {
        let has_it = |export: &&Export| {
            export.target == like.target
                && export.enabled >> channel & 1 != 0
                && export.lanes >> lane & 1 != 0
        };
        run.exports().iter().rfind(has_it).map(|export| {
            (export.line, export.values[channel][lane], export.garbage[channel] >> lane & 1 != 0)
        })
    };
    for export in runs.iter().flat_map(Run::exports) {
        for (channel, lane) in each_lane(export.enabled.into())
            .flat_map(|channel| each_lane(export.lanes).map(move |lane| (channel, lane)))
        {
            let sent = runs.each_ref().map(|run| last(run, export, channel, lane));
            *compared += 1;
            let [was, is] = sent.map(|sent| sent.map(|(_, value, _)| value));
            if was != is && !sent.iter().flatten().any(|&(_, _, is_garbage)| is_garbage) {
                let [was, is] = [was, is]
                    .map(|value| value.map_or("not exported".into(), |value| number(value.into(), 32)));
                let message = format!(
                    "in lane {lane}, channel {channel} of {} is {is} with the new code, but {was} with the old",
                    export.target
                );
                return Some(Finding {
                    line: sent[1].map(|(line, ..)| line),
                    lanes: Some(1 << lane),
                    ..Finding::new(Kind::Mismatch, message)
                });
            }
        }
    }
    None
}
