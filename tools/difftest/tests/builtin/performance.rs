//! How good the code is on random control flow. `--nocapture` shows the figures.

use std::time::Duration;

use difftest::generate::{Feature, Features, Program};
use difftest::{Command, Compiler, Options};
use isa_spec::Target;
use simulator::Verdict;

/// Kernels with any control flow that ends, and integer arithmetic and memory accesses in their blocks.
fn random_control_flow(count: u64) -> String {
    use Feature::*;
    let features = Features::from_iter([
        Branches,
        Loops,
        Unstructured,
        Irreducible,
        Switches,
        Breaks,
        EarlyReturns,
        BoolPhis,
        Memory,
    ]);
    Program::module(
        &(0..count).map(|seed| Program::generate(seed, features, Target::DEFAULT)).collect::<Vec<_>>(),
    )
}

#[test]
#[ignore = "needs llc-19"]
fn random_control_flow_executes_about_as_much_as_with_llc() {
    let text = random_control_flow(200);
    let llc = Command::new(vec!["llc-19".into(), "-O2".into()], Duration::from_secs(300)).unwrap();
    let options = Options { launches: Some(2), ..Options::default() };
    let [ours, theirs] = [Compiler::Builtin(codegen::Options::default()), Compiler::Outside(llc)]
        .map(|compiler| difftest::check(&text, &compiler, &options).unwrap());
    assert!(ours.iter().all(|report| report.verdict() != Verdict::Bug));
    // llc gets a few of these wrong.
    let both_right =
        ours.iter().zip(&theirs).filter(|(a, b)| [a, b].iter().all(|report| report.verdict() == Verdict::Ok));
    let counts: Vec<_> = both_right.map(|(a, b)| (a.instructions as f64, b.instructions as f64)).collect();
    let mean = (counts.iter().map(|(a, b)| (a / b).ln()).sum::<f64>() / counts.len() as f64).exp();
    let total = counts.iter().map(|pair| pair.0).sum::<f64>() / counts.iter().map(|pair| pair.1).sum::<f64>();
    println!(
        "{} programs: executed instructions over llc's are {mean:.2} (geometric mean), {total:.2} (sum)",
        counts.len()
    );
    assert!(counts.len() >= 150 && mean <= 1.25 && total <= 1.25);
}
