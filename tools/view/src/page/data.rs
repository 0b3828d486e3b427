//! What the page's script reads. `page/trace.js` has the same types.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use isa_spec::{Direction, FunctionKind, Implicit, Inst, Reg, RegFile, Type};
use serde::Serialize;
use simulator::trace::{Place, Value, WaveTrace};

use super::graph::{self, Block};
use super::parting;
use crate::explain::idiom;
use crate::report::verdict_name;
use crate::trace::{self, Run, effects};
use crate::{Source, counted, printable};

/// Longer lines are cut.
const LONGEST_LINE: usize = 400;

#[derive(Serialize)]
struct RunData {
    file: String,
    function: String,
    chip: &'static str,
    verdict: &'static str,
    instructions: String,
    pixels: bool,
    lines: Vec<LineData>,
    ir: Option<Vec<LineData>>,
    insts: Vec<InstData>,
    blocks: Vec<Block>,
    findings: Vec<FindingData>,
    notes: Vec<String>,
    remarks: Vec<RemarkData>,
    waves: Vec<WaveData>,
    focus: usize,
}

#[derive(Serialize)]
struct LineData {
    number: u32,
    text: String,
    /// The line of IR that it came from.
    ir: Option<u32>,
}

#[derive(Serialize)]
struct InstData {
    line: u32,
    code: String,
    about: String,
    /// Runs of registers, each as the names of its parts.
    reads: Vec<Vec<String>>,
    reads_scc: bool,
}

#[derive(Serialize)]
struct FindingData {
    kind: &'static str,
    message: String,
    details: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct RemarkData {
    wave: usize,
    step: usize,
    /// An index in `findings`. A remark without one is about where two runs part.
    finding: Option<usize>,
    is_cause: bool,
    text: String,
}

impl RemarkData {
    pub fn new(
        Place { wave, step }: Place,
        finding: Option<usize>,
        is_cause: bool,
        text: &str,
    ) -> RemarkData {
        RemarkData { wave, step, finding, is_cause, text: printable(text) }
    }
}

/// Steps and writes are kept as columns, which pack well.
#[derive(Default, Serialize)]
struct WaveData {
    name: Option<String>,
    lanes: usize,
    skipped: u64,
    gaps: Vec<String>,
    /// Lane masks, as their low and high words. Other fields hold indices in this.
    masks: Vec<[u32; 2]>,
    texts: Vec<String>,
    registers: Vec<String>,
    steps: Steps,
    writes: Writes,
}

#[derive(Default, Serialize)]
struct Steps {
    inst: Vec<usize>,
    exec: Vec<usize>,
    live: Vec<usize>,
    depth: Vec<u16>,
    /// 0, 1, or 2 for garbage; plus 4 if the step wrote it.
    scc: Vec<u8>,
    /// The memory that it used, or the way that it branched.
    text: Vec<usize>,
}

/// In the order of their registers, and then of their steps.
#[derive(Default, Serialize)]
struct Writes {
    register: Vec<usize>,
    /// -1 for the value at the start.
    step: Vec<i64>,
    /// `w` a word, `f` a float, `h` a half, and for two registers `m` a mask, `d` a double, `q` an integer.
    /// The upper register has the capital.
    kind: String,
    lanes: Vec<usize>,
    garbage: Vec<usize>,
}

/// Numbers values in the order in which they are first seen.
struct Numbering<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Numbering<T> {
    fn of(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_values(self) -> impl Iterator<Item = T> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|&(_, number)| number);
        entries.into_iter().map(|(value, _)| value)
    }
}

/// The length of the JSON, the JSON padded to whole words, and then the words of all writes of all waves.
/// Each lane's word is given as its difference from the lane before, so that ramps pack as well as constants.
pub(super) fn pack(runs: &[Run]) -> Vec<u8> {
    let mut words = Vec::new();
    let mut data: Vec<RunData> = runs.iter().map(|run| describe(run, &mut words)).collect();
    if let [left, right] = runs {
        for (data, remarks) in data.iter_mut().zip(parting::remarks([left, right])) {
            data.remarks.splice(..0, remarks);
        }
    }
    let mut json = serde_json::to_vec(&data).expect("the data has no maps");
    json.resize(json.len().next_multiple_of(4), b' ');
    [&(json.len() as u32).to_le_bytes()[..], &json, &words].concat()
}

fn describe(run: &Run, words: &mut Vec<u8>) -> RunData {
    let Run { program, report, recording, .. } = run;
    let executed: BTreeSet<u32> =
        recording.waves.iter().flat_map(|trace| &trace.steps).map(|step| step.inst).collect();
    let shown = shown_insts(run, &executed);
    let texts = |texts: &[String]| texts.iter().map(|text| printable(text)).collect();
    let findings = report.findings.iter().map(|finding| FindingData {
        kind: finding.kind.name(),
        message: printable(&finding.message),
        details: texts(&finding.details),
    });
    let remarks = run
        .remarks()
        .into_iter()
        .map(|it| RemarkData::new(it.place, Some(it.finding), it.is_cause, &it.text));
    let lines = listing(&run.source, shown_lines(run, &shown), |line| run.ir_line(line));
    RunData {
        file: printable(&run.source.name),
        function: printable(&report.function),
        chip: program.target.name,
        verdict: verdict_name(report.verdict()),
        instructions: counted(report.instructions, "instruction"),
        pixels: recording.is_pixel_shader,
        ir: run.ir.as_ref().map(|ir| listing(ir, ir_lines(ir, &lines), |_| None)),
        lines,
        insts: shown.iter().map(|&index| describe_inst(run, &program.insts[index])).collect(),
        blocks: graph::blocks(run, &shown),
        findings: findings.collect(),
        notes: texts(&report.notes),
        remarks: remarks.collect(),
        waves: recording.waves.iter().map(|trace| describe_wave(run, trace, &shown, words)).collect(),
        focus: recording.focus,
    }
}

/// The instructions of the functions that ran, in order.
fn shown_insts(run: &Run, executed: &BTreeSet<u32>) -> Vec<usize> {
    let ranges = run.program.functions.iter().map(|function| function.insts.clone());
    let entered =
        ranges.filter(|range| executed.range(range.start as u32..range.end as u32).next().is_some());
    let all: BTreeSet<usize> = entered.flatten().chain(executed.iter().map(|&inst| inst as usize)).collect();
    all.into_iter().collect()
}

/// The lines of those functions. Code that was written by hand keeps the comments around it.
fn shown_lines(run: &Run, insts: &[usize]) -> BTreeSet<u32> {
    let line = |inst: usize| run.program.insts[inst].line;
    let mut lines: BTreeSet<u32> = insts.iter().map(|&inst| line(inst)).collect();
    for function in
        run.program.functions.iter().filter(|function| insts.binary_search(&function.insts.start).is_ok())
    {
        let first = if matches!(function.kind, FunctionKind::Bare) { 1 } else { function.line };
        lines.extend(first..=function.insts.clone().map(line).max().unwrap_or(0));
    }
    lines
}

/// The definitions that some line of the assembly came from.
fn ir_lines(ir: &Source, assembly: &[LineData]) -> BTreeSet<u32> {
    let mut lines = BTreeSet::new();
    let starts_with =
        |number: u32, start: &str| ir.line(number).is_none_or(|line| line.trim_start().starts_with(start));
    for number in assembly.iter().filter_map(|line| line.ir) {
        if !lines.contains(&number) {
            let first = (1..=number).rfind(|&line| starts_with(line, "define")).unwrap_or(number);
            lines.extend(first..=(number..u32::MAX).find(|&line| starts_with(line, "}")).unwrap_or(number));
        }
    }
    lines
}

fn listing(source: &Source, numbers: BTreeSet<u32>, ir_line: impl Fn(u32) -> Option<u32>) -> Vec<LineData> {
    let line = |number: u32| {
        let (text, ir) = (source.line(number)?, ir_line(number));
        let text = text.rsplit_once(trace::IR_COMMENT).map_or(text, |(code, _)| code);
        Some(LineData {
            number,
            text: printable(text[..text.floor_char_boundary(LONGEST_LINE)].trim_end()),
            ir,
        })
    };
    numbers.into_iter().filter_map(line).collect()
}

fn describe_inst(run: &Run, inst: &Inst) -> InstData {
    let mut reads: Vec<Reg> = Vec::new();
    for used in inst.uses(run.program.target) {
        let is_new = used.direction == Direction::Read && used.reg != Reg::EXEC && !reads.contains(&used.reg);
        reads.extend(is_new.then_some(used.reg));
    }
    InstData {
        line: inst.line,
        code: printable(&run.code(inst)),
        about: [inst.spec.description, idiom(inst.spec).unwrap_or("")].join(" "),
        reads: reads
            .into_iter()
            .map(|reg| effects::singles(reg).map(|reg| reg.to_string()).collect())
            .collect(),
        reads_scc: inst.spec.reads.contains(&Implicit::Scc),
    }
}

fn kind(value: &Value) -> char {
    let letter = match value.ty {
        Type::LaneMask => 'm',
        Type::F64 => 'd',
        Type::B64 | Type::I64 => 'q',
        Type::F32 => 'f',
        Type::F16 => 'h',
        _ => 'w',
    };
    if value.is_high { letter.to_ascii_uppercase() } else { letter }
}

fn describe_wave(run: &Run, trace: &WaveTrace, insts: &[usize], words: &mut Vec<u8>) -> WaveData {
    let (mut masks, mut texts) = (Numbering(HashMap::new()), Numbering(HashMap::new()));
    let (mut steps, mut writes) = (Steps::default(), Writes::default());
    for (index, step) in trace.steps.iter().enumerate() {
        let text = effects::access(trace, index, None)
            .or_else(|| effects::decision(run, trace, index).map(Into::into));
        steps.inst.push(insts.partition_point(|&inst| inst < step.inst as usize));
        steps.exec.push(masks.of(step.exec));
        steps.live.push(masks.of(step.live));
        steps.depth.push(step.depth);
        steps.scc.push(step.scc.map_or(2, u8::from) + 4 * u8::from(step.writes_scc));
        steps.text.push(texts.of(text.unwrap_or_default()));
    }
    let registers = trace.registers();
    for (number, &reg) in registers.iter().enumerate() {
        for value in trace.history(reg, usize::MAX) {
            writes.register.push(number);
            writes.step.push(value.step.map_or(-1, |step| step as i64));
            writes.kind.push(kind(&value));
            writes.lanes.push(masks.of(value.lanes));
            writes.garbage.push(masks.of(value.garbage));
            let count = if reg.file == RegFile::Scalar { 1 } else { run.lanes(trace) };
            let before = std::iter::once(&0).chain(value.words);
            words.extend(
                value.words[..count]
                    .iter()
                    .zip(before)
                    .flat_map(|(word, before)| word.wrapping_sub(*before).to_le_bytes()),
            );
        }
    }
    WaveData {
        name: run.wave_name(trace),
        lanes: run.lanes(trace),
        skipped: trace.skipped,
        gaps: trace::beginning(trace).into_iter().chain(trace::ending(trace)).collect(),
        masks: masks.into_values().map(|mask: u64| [mask as u32, (mask >> 32) as u32]).collect(),
        texts: texts.into_values().collect(),
        registers: registers.iter().map(Reg::to_string).collect(),
        steps,
        writes,
    }
}
