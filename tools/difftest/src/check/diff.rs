//! Compares what two compilers make of one source. With IR, that says which of them is wrong.

use std::path::Path;

use codegen::ir::FunctionId;
use isa_spec::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use simulator::Verdict;

use super::programs::{Side, diff_assembly, fingerprint};
use super::{Change, CheckError, Checker, FunctionReport, Options};
use crate::compiler::{Compiler, Output, Source};

/// The old compiler is first. Functions whose code is the same from both are not run.
pub fn diff_ir(
    text: &str,
    compilers: [&Compiler; 2],
    options: &Options,
) -> Result<Vec<FunctionReport>, CheckError> {
    let source = Source { text, module: &codegen::parse(text)? };
    let [old, new] = compilers.map(|compiler| Checker::new(source, compiler, options));
    let (mut old, mut new) = (old?, new?);
    let (old_outputs, new_outputs) = (old.compile_all()?, new.compile_all()?);
    let old_prints = old.fingerprints(&old_outputs);
    let same =
        new.fingerprints(&new_outputs).into_iter().filter(|(id, print)| old_prints.get(id) == Some(print));
    let same: FxHashMap<_, _> = same.map(|(id, (chip, _))| (id, chip)).collect();
    old.skipped = same.keys().copied().collect::<FxHashSet<_>>();
    new.skipped = old.skipped.clone();
    let pairs = old.check_all(old_outputs)?.into_iter().zip(new.check_all(new_outputs)?);
    let mut reports: Vec<_> = pairs.map(|(old, new)| merge(old, new)).collect();
    for (id, chip) in same {
        let function = &source.module.functions[id];
        reports
            .push(FunctionReport { line: function.line, ..FunctionReport::identical(&function.name, chip) });
    }
    reports.sort_by(|a, b| (a.line, &a.name).cmp(&(b.line, &b.name)));
    Ok(reports)
}

/// For a source that only the compilers can read, such as MIR, OpenCL or HIP.
pub fn diff_file(
    path: &Path,
    compilers: [&Compiler; 2],
    options: &Options,
) -> Result<Vec<FunctionReport>, CheckError> {
    let compile = |compiler: &Compiler| match compiler {
        Compiler::Outside(command) => command.compile_file(path, options.target.unwrap_or(Target::DEFAULT)),
        Compiler::Builtin(_) => {
            Err(CheckError::Usage("the built-in compiler reads only LLVM IR, from a .ll file".into()))
        }
    };
    let (old, new) = (compile(compilers[0])?, compile(compilers[1])?);
    match (old, new) {
        (Ok(old), Ok(new)) => diff_assembly([&old, &new], &Options { target: None, ..options.clone() }),
        (Err(finding), Ok(_)) => Ok(vec![FunctionReport::of_whole_file(finding, Side::Old)]),
        (_, Err(finding)) => Ok(vec![FunctionReport::of_whole_file(finding, Side::New)]),
    }
}

impl Checker<'_> {
    /// The chip and the code of each function that compiled.
    fn fingerprints(&self, outputs: &[Output]) -> FxHashMap<FunctionId, (&'static str, String)> {
        let mut prints = FxHashMap::default();
        for Output { batch, assembly } in outputs {
            let Some((text, (program, _))) =
                assembly.as_ref().ok().and_then(|text| Some((text, self.assemble(text, batch.target).ok()?)))
            else {
                continue;
            };
            let lines: Vec<&str> = text.lines().collect();
            let codes: FxHashMap<&str, _> =
                program.functions.iter().map(|code| (code.name.as_str(), code)).collect();
            for &id in batch.functions.iter().filter(|&&id| self.is_wanted(id)) {
                let code = codes.get(self.source.module.functions[id].name.as_str());
                prints
                    .extend(code.map(|code| (id, (batch.target.name, fingerprint(&program, code, &lines)))));
            }
        }
        prints
    }
}

/// A fault that both have is no difference.
fn merge(old: FunctionReport, new: FunctionReport) -> FunctionReport {
    let story = |report: &FunctionReport| {
        (
            report.seed,
            report.findings.iter().map(|located| located.finding.message.clone()).collect::<Vec<_>>(),
        )
    };
    let change = Change::Instructions { old: old.instructions, new: new.instructions };
    match (old.verdict(), new.verdict()) {
        (Verdict::Ok, Verdict::Ok) => {
            FunctionReport { change: Some(change), old_timed: Some(old.timed), ..new }.with_timing_notes()
        }
        (Verdict::Bug, Verdict::Bug) if story(&old) == story(&new) => {
            let notes = vec![format!("both are wrong in the same way: {}", new.findings[0].finding.message)];
            FunctionReport { findings: Vec::new(), seed: None, notes, ..new }
        }
        (Verdict::Bug, Verdict::Bug) => new.blaming(Side::New, "the old code is wrong too, in another way"),
        (Verdict::Ok, Verdict::Bug) => {
            new.blaming(Side::New, "the new compiler is wrong, and the old is right")
        }
        (Verdict::Bug, Verdict::Ok) => {
            old.blaming(Side::Old, "the old compiler is wrong, and the new is right")
        }
        (_, Verdict::Bug) => {
            new.blaming(Side::New, "the new compiler is wrong; of the old, nothing could be told")
        }
        (Verdict::Bug, _) => {
            old.blaming(Side::Old, "the old compiler is wrong; of the new, nothing could be told")
        }
        (Verdict::Inconclusive, Verdict::Ok) => {
            old.blaming(Side::Old, "this is about the old compiler; the new is right")
        }
        (Verdict::Ok, _) => new.blaming(Side::New, "this is about the new compiler; the old is right"),
        _ => new,
    }
}
