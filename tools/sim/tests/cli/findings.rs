//! Replays the files of `programs/regressions` and `programs/llvm-bugs` with the commands in their comments.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rayon::prelude::*;
use tempfile::TempDir;

use crate::{Outcome, root};

/// A `; sim check` comment.
#[derive(Debug)]
struct Replay {
    file: PathBuf,
    /// What follows the file's name, which may have changed since.
    options: Vec<String>,
    /// The comments between the last blank line and the command.
    remarks: Vec<String>,
}

impl Replay {
    fn all_in(folder: &str) -> Vec<Replay> {
        let entries = fs::read_dir(root().join("programs").join(folder)).unwrap();
        let files = entries.map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("README.md"));
        let replays: Vec<_> = files.flat_map(Replay::of_file).collect();
        assert!(!replays.is_empty());
        replays
    }

    fn of_file(file: PathBuf) -> Vec<Replay> {
        let text = fs::read_to_string(&file).unwrap();
        let replay = |paragraph: &str| {
            let (remarks, command) = paragraph.split_once("; sim check ")?;
            let options = shlex::split(command).unwrap().split_off(1);
            Some(Replay { file: file.clone(), options, remarks: remarks.lines().map(String::from).collect() })
        };
        let replays: Vec<_> = text.split("\n\n").filter_map(replay).collect();
        assert!(!replays.is_empty(), "{} has no `; sim check` comment", file.display());
        replays
    }

    fn value(&self, option: &str) -> Option<&str> {
        self.options.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str())
    }

    fn needs_llvm(&self) -> bool {
        self.value("--compiler").is_some_and(|command| !command.starts_with("builtin"))
    }

    fn check<'a>(&self, options: impl IntoIterator<Item = &'a str>) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sim"));
        command.arg("check").arg(&self.file).args(options).arg("--json").output().unwrap().into()
    }

    fn as_recorded(&self) -> Outcome {
        self.check(self.options.iter().map(String::as_str))
    }

    /// At both levels, with no bug injected, on the recorded chip and launch.
    fn assert_builtin_is_right(&self) {
        let kept = ["--mcpu", "--kernel", "--seed", "--launches", "--lanes"];
        let options = kept.into_iter().filter_map(|option| Some([option, self.value(option)?])).flatten();
        // It does not compile for the chips after gfx90a.
        let options = options.map(|word| if ["gfx942", "gfx950"].contains(&word) { "gfx90a" } else { word });
        for level in ["-O0", "-O1"] {
            self.check(options.clone().chain([level])).exits(0);
        }
    }
}

#[test]
fn the_builtin_compiler_passes_each_regression() {
    Replay::all_in("regressions").par_iter().for_each(Replay::assert_builtin_is_right);
}

#[test]
#[ignore = "needs llc-19 and llc-22"]
fn no_regression_raises_its_false_alarm_again() {
    for replay in Replay::all_in("regressions").iter().filter(|replay| replay.needs_llvm()) {
        let outcome = replay.as_recorded();
        assert!(matches!(outcome.status, Some(0 | 3)), "{outcome:#?}");
    }
}

#[test]
fn the_builtin_compiler_has_none_of_llvms_bugs() {
    Replay::all_in("llvm-bugs").par_iter().for_each(Replay::assert_builtin_is_right);
}

#[test]
#[ignore = "needs llc-19 and llc-22"]
fn each_of_llvms_bugs_gives_its_recorded_finding() {
    Replay::all_in("llvm-bugs").par_iter().for_each(|replay| {
        let line = &replay.as_recorded().exits(1).json()[0];
        let kind = line["findings"][0]["kind"].as_str().unwrap();
        assert!(replay.remarks[0].starts_with(&format!("; {kind}: ")), "{replay:#?}\n{line:#}");
    });
}

#[test]
#[ignore = "needs llc-19 and llc-22"]
fn quoted_instructions_are_in_llvms_output() {
    Replay::all_in("llvm-bugs").par_iter().for_each(|replay| {
        let (folder, text) = (TempDir::new().unwrap(), fs::read_to_string(&replay.file).unwrap());
        let mut quotes = text.lines().filter_map(|line| line.strip_prefix(";     ")).peekable();
        if quotes.peek().is_none() {
            return assert!(replay.remarks[0].starts_with("; compiler-crash: "), "{replay:#?}");
        }
        let save = ["--save-asm", folder.path().to_str().unwrap()];
        replay.check(replay.options.iter().map(String::as_str).chain(save)).exits(1);
        let saved = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        let assembly = fs::read_to_string(saved).unwrap();
        let mut instructions = assembly.lines().map(|line| line.split(';').next().unwrap().trim());
        for quote in quotes {
            assert!(instructions.any(|instruction| instruction == quote), "{quote}\n{replay:#?}");
        }
    });
}

#[test]
fn the_index_lists_each_of_llvms_bugs() {
    let index = fs::read_to_string(root().join("programs/llvm-bugs/README.md")).unwrap();
    for Replay { file, .. } in Replay::all_in("llvm-bugs") {
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(index.contains(&format!("({name})")), "{name}");
    }
}
