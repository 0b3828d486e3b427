//! LLVM's own tests.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use codegen::OptLevel;
use rayon::prelude::*;
use simulator::Verdict;

use crate::{CHIPS, check, describe, target};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/llvm-tests/codegen")
}

/// Each file's name and text.
fn corpus() -> Vec<(String, String)> {
    let paths = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| (path.display().to_string(), std::fs::read_to_string(path).unwrap());
    let mut files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == "ll")).map(read).collect();
    files.sort();
    assert!(files.len() > 1000);
    files
}

#[test]
#[ignore = "needs ../shared"]
fn the_tests_of_the_five_bugs_compile_and_are_right() {
    let names = [
        "wqm",
        "endcf-loop-header",
        "lcssa-optnone",
        "si-annotate-nested-control-flows",
        "divergent-branch-uniform-condition",
        "valu-i1",
        "basic-branch",
    ];
    for (name, opt_level) in names.into_iter().flat_map(|name| [(name, OptLevel::O0), (name, OptLevel::O1)]) {
        let text = std::fs::read_to_string(folder().join(name).with_extension("ll")).unwrap();
        for report in check(&text, "gfx900", opt_level, 12) {
            assert!(report.is_compiled && report.verdict() != Verdict::Bug, "{name}: {}", describe(&report));
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn most_functions_compile_and_none_is_wrong() {
    let check_file = |(path, text): &(String, String)| {
        let reports = check(text, "gfx900", OptLevel::O1, 2);
        let bugs = reports.iter().filter(|report| report.verdict() == Verdict::Bug);
        let bugs: Vec<_> = bugs.map(|report| format!("{path}: {}", describe(report))).collect();
        (reports.iter().filter(|report| report.is_compiled).count(), reports.len(), bugs)
    };
    let (mut compiled, mut all, mut bugs) = (0, 0, Vec::new());
    for file in corpus().par_iter().map(check_file).collect::<Vec<_>>() {
        (compiled, all) = (compiled + file.0, all + file.1);
        bugs.extend(file.2);
    }
    assert!(bugs.is_empty(), "{}", bugs.join("\n"));
    assert!(compiled * 100 >= all * 80, "{compiled} of {all} compile");
}

#[test]
#[ignore = "needs ../shared and llvm-mc-22"]
fn llvm_mc_accepts_all_that_is_written() {
    // Starting llvm-mc takes most of the time, so the files take turns at the chips and the levels.
    let complaint = |(index, (path, text)): (usize, &(String, String))| {
        let (chip, opt_level) = (CHIPS[index % CHIPS.len()], [OptLevel::O1, OptLevel::O0][index % 2]);
        let options = codegen::Options { target: target(chip), opt_level, ..codegen::Options::default() };
        let assembly = codegen::compile(&codegen::parse(text).unwrap(), &options).assembly;
        let mut command = Command::new("llvm-mc-22");
        command.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-o=-", &format!("-mcpu={chip}")]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("llvm-mc-22 is installed");
        child.stdin.take().unwrap().write_all(assembly.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        (!output.status.success())
            .then(|| format!("{path} on {chip}: {}", String::from_utf8_lossy(&output.stderr)))
    };
    let complaints: Vec<String> = corpus().par_iter().enumerate().filter_map(complaint).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
