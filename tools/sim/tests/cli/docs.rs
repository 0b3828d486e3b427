//! Runs the commands that the README and the docs show.
//!
//! In a `console` block, each line that starts with `$ sim` is run in a folder with a copy of `programs`, and
//! must print the lines that follow it. `...` alone on a line stands for any lines. A command with nothing after
//! it need only be accepted. A page's commands share their folder.

use std::fs;
use std::path::Path;

use crate::{Folder, Outcome, root};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match (expected, actual) {
        (["...", rest @ ..], _) => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        ([line, rest @ ..], [other, others @ ..]) => {
            line.trim_end() == other.trim_end() && matches(rest, others)
        }
        _ => expected.is_empty() && actual.is_empty(),
    }
}

/// The commands of a page, each with the lines that follow it.
fn sessions(page: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let blocks = page.split("```console").skip(1).filter_map(|rest| rest.split("\n```").next());
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).filter_map(|session| {
        let mut lines = session.trim_end().lines();
        Some((lines.next()?, lines.collect()))
    })
}

/// A command that names a compiler needs more than Rust.
fn run_pages(with_outside_tools: bool) -> usize {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for path in docs.filter(|path| path.is_file()).chain([root().join("README.md")]) {
        let (page, folder) = (fs::read_to_string(&path).unwrap(), Folder::new());
        copy(&root().join("programs"), &folder.path("programs"));
        for (command, expected) in
            sessions(&page).filter(|(command, _)| command.contains("llc") == with_outside_tools)
        {
            let words = shlex::split(command).unwrap();
            assert_eq!(words[0], "sim", "{} shows `{command}`, which cannot be tested", path.display());
            let outcome = Outcome::from(folder.command("").args(&words[1..]).output().unwrap());
            let printed = outcome.stdout + &outcome.stderr;
            let is_right = match expected[..] {
                [] => matches!(outcome.status, Some(0 | 1)),
                _ => matches(&expected, &printed.lines().collect::<Vec<_>>()),
            };
            assert!(is_right, "{} is wrong about `{command}`, which prints\n{printed}", path.display());
            count += 1;
        }
    }
    count
}

#[test]
fn the_commands_in_the_docs_print_what_is_shown() {
    assert!(run_pages(false) >= 8);
}

#[test]
#[ignore = "needs the llc commands that the docs name"]
fn so_do_those_that_need_llc() {
    assert!(run_pages(true) >= 1);
}
