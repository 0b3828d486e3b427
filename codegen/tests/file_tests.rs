//! Each `.ll` file in `passes/` is run through the pipeline, and says in comments what must come of it.
//!
//! `; RUN: PASS [-O0] [--no-verify] [--inject=BUG] [--disable-pass=PASS]` holds for the functions after it, and
//! stops them after `PASS`. The comments before a function are about its text then, or about its error:
//! `; CHECK: TEXT` must be found after the previous one, `; CHECK-NOT: TEXT` nowhere, and `; COUNT: N TEXT` N times.

use codegen::ir::{FunctionId, Module};
use codegen::pipeline::{self, Unit};
use codegen::{OptLevel, Options};

fn options(words: &str) -> Options {
    let mut words = words.split_whitespace();
    let mut options = Options { stop_after: words.next().map(String::from), ..Options::default() };
    for word in words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("-O0", _) => options.opt_level = OptLevel::O0,
            ("--no-verify", _) => options.verify = false,
            ("--inject", bug) => options.inject = Some(bug.parse().unwrap()),
            ("--disable-pass", pass) => options.disabled_passes.push(pass.into()),
            _ => panic!("unknown option {word}"),
        }
    }
    options
}

fn output(module: &Module, id: FunctionId, options: &Options) -> String {
    let mut pool = module.pool.clone();
    let mut unit = Unit::new(module, id, options, &mut pool);
    match pipeline::run(&mut unit) {
        Ok(()) => unit.text(),
        Err(error) => format!("error on line {}: {error}", error.line),
    }
}

/// The first check that fails.
fn failed_check<'a>(output: &str, checks: &[(&'a str, &'a str)]) -> Option<(&'a str, &'a str)> {
    let mut rest = output;
    checks.iter().copied().find(|&(kind, text)| match kind {
        "CHECK" => rest.split_once(text).map(|(_, after)| rest = after).is_none(),
        "CHECK-NOT" => output.contains(text),
        _ => {
            text.split_once(' ').is_none_or(|(count, text)| count.parse() != Ok(output.matches(text).count()))
        }
    })
}

fn check_file(text: &str) -> Vec<String> {
    let module = codegen::parse(text).unwrap();
    let (mut run, mut start, mut failures) = (None, 0, Vec::new());
    for (id, function) in module.definitions() {
        let comments = text[start..function.span.start]
            .lines()
            .filter_map(|line| line.strip_prefix("; ")?.split_once(": "));
        let mut checks: Vec<_> =
            comments.filter(|(kind, _)| ["RUN", "CHECK", "CHECK-NOT", "COUNT"].contains(kind)).collect();
        run = checks.extract_if(.., |(kind, _)| *kind == "RUN").last().or(run);
        start = function.span.end;
        assert!(
            !checks.is_empty() || function.linkage == codegen::ir::Linkage::Internal,
            "@{} checks nothing",
            function.name
        );
        if !checks.is_empty() {
            let output = output(&module, id, &options(run.expect("a RUN line comes first").1));
            let is_unexpected_error = output.starts_with("error") && !checks[0].1.starts_with("error");
            let failure =
                failed_check(&output, &checks).or(is_unexpected_error.then_some(("CHECK-NOT", "error")));
            failures.extend(
                failure.map(|(kind, text)| format!("@{} fails `{kind}: {text}`:\n{output}\n", function.name)),
            );
        }
    }
    failures
}

#[test]
fn passes_do_what_their_files_say() {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap();
    let texts: Vec<String> =
        entries.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    assert!(!texts.is_empty());
    let failures: Vec<String> = texts.iter().flat_map(|text| check_file(text)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
