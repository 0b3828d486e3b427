//! Runs the cases in the text files beside this one.
//!
//! A case starts with `== name | options`, and gets a buffer of 4,096 zero bytes in `s[0:1]`. A line with
//! `;! KIND WORDS` must get a finding that has those words, and no other line may get one. A line with `;<` must be
//! named as a cause.

use simulator::{Arg, Finding, Launch, SimdLevel};

use crate::{assemble, run};

fn launch(options: &str) -> Launch {
    let mut launch = Launch {
        args: vec![Arg::Buffer(vec![0; 4096])],
        threads: Some(1),
        max_steps: Some(10_000_000),
        ..Launch::default()
    };
    for option in options.split_whitespace() {
        let (name, value) = option.split_once('=').unwrap_or((option, "0"));
        let number = || value.parse().unwrap();
        match name {
            "groups" => launch.groups = Some([number(), 1, 1]),
            "waves" => launch.group_size = Some([64 * number(), 1, 1]),
            "steps" => launch.max_steps = Some(number().into()),
            "threads" => launch.threads = Some(number() as usize),
            "global" => launch.global_races = true,
            "function" => (launch.function, launch.args) = (Some(value.into()), Vec::new()),
            _ => assert!(name.starts_with("gfx"), "no option {name}"),
        }
    }
    launch
}

fn words_of(finding: &Finding) -> String {
    format!("{} {}", finding.message, finding.details.join(" "))
}

fn check(name: &str, source: &str, findings: &[Finding]) {
    let marked = |mark| {
        (1..)
            .zip(source.lines())
            .filter_map(move |(line, text)| Some((line, text.split_once(mark)?.1.trim())))
    };
    assert_eq!(findings.len(), marked(";!").count(), "{name}: {findings:#?}");
    for (line, expected) in marked(";!") {
        let (kind, words) = expected.split_once(' ').unwrap_or((expected, ""));
        let fits = |found: &Finding| {
            found.line == Some(line) && found.kind.name() == kind && words_of(found).contains(words)
        };
        assert!(findings.iter().any(fits), "{name}, line {line}: {findings:#?}");
    }
    for (line, _) in marked(";<") {
        let mut causes = findings.iter().flat_map(|finding| &finding.related);
        assert!(causes.any(|&(cause, _)| cause == line), "{name}, line {line}: {findings:#?}");
    }
}

fn check_all(text: &str) {
    for case in text.split("== ").skip(1) {
        let (heading, source) = case.split_once('\n').unwrap();
        let (name, options) = heading.split_once('|').unwrap_or((heading, ""));
        let chip = options.split_whitespace().find(|option| option.starts_with("gfx"));

        let program = assemble(source, chip.unwrap_or("gfx900"));
        for simd in SimdLevel::available().into_iter().take(2) {
            check(name, source, &run(&program, Launch { simd: Some(simd), ..launch(options) }).findings);
        }
    }
}

#[test]
fn hangs() {
    check_all(include_str!("hangs.txt"));
}

#[test]
fn undefined_values() {
    check_all(include_str!("undefined.txt"));
}

#[test]
fn faults() {
    check_all(include_str!("faults.txt"));
}

#[test]
fn races() {
    check_all(include_str!("races.txt"));
}

#[test]
fn calling_conventions() {
    check_all(include_str!("abi.txt"));
}
