//! `sim fuzz` and `sim reduce`.

use std::fs;
use std::path::PathBuf;

use crate::Folder;

/// Small programs, so that the tests are quick.
const SMALL: &str =
    "--without pressure,vectors,division,floats,intrinsics,pixel-shaders,unstructured,switches";
const BROKEN: &str = "-O0 --inject endcf-in-loop-header --no-verify";
const LOOP_AFTER_IF: &str = include_str!("../../../../programs/bugs/endcf-in-loop-header.ll");

fn findings(folder: &Folder) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.path("findings")).into_iter().flatten();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "ll"))
        .collect()
}

#[test]
fn a_clean_run_writes_nothing() {
    let folder = Folder::new();
    folder
        .sim(&format!("fuzz --count 4 --mcpu tahiti,gfx90a {SMALL}"))
        .exits(0)
        .says("4 programs in")
        .says("0 failed");
    assert!(!folder.path("findings").exists());
}

#[test]
fn shards_share_the_programs_out() {
    let folder = Folder::new();
    for (shard, count) in [("1/3", "8 programs"), ("2/3", "1 program "), ("3/3", "0 programs")] {
        folder.sim(&format!("fuzz --count 9 --shard {shard} {SMALL}")).exits(0).says(count);
    }
}

#[test]
fn a_failure_is_written_reduced_and_replays() {
    let line = |threads| {
        format!("fuzz --count 8 -O0 --inject endcf-phi-copy --json --threads {threads} --keep 9 {SMALL}")
    };
    let folder = Folder::new();
    let outcome = folder.sim(&line(1)).exits(1).says("verifier");
    let found = &outcome.json()[0];
    let (file, replay) = (found["file"].as_str().unwrap(), found["replay"].as_str().unwrap());
    let text = String::from_utf8(folder.read(file)).unwrap();
    assert!(
        text.lines().filter(|line| line.starts_with("  ")).count() <= 30 && text.contains(replay),
        "{text}"
    );
    folder.sim(replay.trim_start_matches("sim ")).exits(1);
    assert_eq!(findings(&folder).len(), outcome.json().len());

    let totals = |stderr: &str| stderr.lines().next().unwrap().split_once("a second").unwrap().1.to_string();
    assert_eq!(
        totals(&folder.sim(&line(3).replace("keep 9", "keep 0")).exits(1).stderr),
        totals(&outcome.stderr)
    );
}

#[test]
fn a_reduced_file_still_fails_and_is_still_defined() {
    let folder = Folder::new();
    folder.write("bug.ll", LOOP_AFTER_IF);
    folder.sim(&format!("reduce bug.ll {BROKEN} -o small.ll")).exits(1).says("reduced ");
    folder.sim(&format!("check small.ll {BROKEN}")).exits(1);
    folder.sim("check small.ll -O0").exits(0);
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_the_findings_and_a_summary() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    let folder = Folder::new();
    let mut command =
        folder.command(&format!("fuzz --seconds 60 -O0 --inject endcf-phi-copy --threads 1 {SMALL}"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    while findings(&folder).is_empty() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(2));
    crate::Outcome::from(output).says(" failed, ").says("  verifier");
    assert!(!findings(&folder).is_empty());
    for file in findings(&folder) {
        let text = fs::read_to_string(file).unwrap();
        folder.sim(text.lines().last().unwrap().trim_start_matches("; sim ")).exits(1);
    }
}

#[test]
fn candidates_that_were_compiled_together_fail_alone() {
    let folder = Folder::new();
    folder.write("bug.ll", include_str!("../../../../programs/bugs/endcf-phi-copy.ll"));
    let sim = shlex::try_quote(env!("CARGO_BIN_EXE_sim")).unwrap();
    let compiler = format!("{sim} compile {{in}} -O0 --inject endcf-phi-copy --no-verify");
    let with_compiler =
        |line| crate::Outcome::from(folder.command(line).args(["--compiler", &compiler]).output().unwrap());
    with_compiler("reduce bug.ll -o small.ll").exits(1).says("reduced ");
    with_compiler("check small.ll").exits(1);
    folder.sim("check small.ll").exits(0);
    let length = |name| {
        String::from_utf8(folder.read(name)).unwrap().lines().filter(|line| line.starts_with("  ")).count()
    };
    assert!(length("small.ll") < length("bug.ll"));
}

#[test]
fn bad_usage_is_refused() {
    let folder = Folder::new();
    folder.write("bug.ll", LOOP_AFTER_IF);
    folder.sim("reduce bug.ll").refuses("there is no bug to reduce");
    folder.sim("reduce absent.ll").refuses("absent.ll");
    folder.sim("fuzz --without luck").refuses("the features are branches, loops");
    folder.sim("fuzz --shard 9/2").refuses("I from 1 to N");
    folder.sim("fuzz --mcpu gfx1100").refuses("gfx6 to gfx9");
    folder.sim("fuzz --count 1 --seconds 1").refuses("cannot be used with");
    folder.sim("fuzz --count 1 --compiler ./no-llc-here").refuses("no-llc-here");
    folder
        .sim(&format!("fuzz --count 8 -O0 --inject endcf-phi-copy --out bug.ll {SMALL}"))
        .refuses("cannot make bug.ll");
}
