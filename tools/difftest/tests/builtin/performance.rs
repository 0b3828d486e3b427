//! How good the code is on random control flow, and how long compiling takes. `--nocapture` shows the figures.

use std::time::{Duration, Instant};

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

/// A chain of steps of ten instructions, each a divergent `if` around a loop, with eight values live throughout.
fn long_function(instructions: usize) -> String {
    let mut text = String::from(
        "define i32 @f(i32 %h0, <8 x i32> %kept, ptr addrspace(1) %out) {\nbr label %join0\njoin0:\n",
    );
    for (n, next) in (0..instructions / 10).zip(1..) {
        text += &format!(
            "%k{n} = extractelement <8 x i32> %kept, i32 {}\n%c{n} = icmp ult i32 %h{n}, %k{n}\n\
             br i1 %c{n}, label %loop{n}, label %join{next}\n\
             loop{n}:\n%i{n} = phi i32 [%h{n}, %join{n}], [%j{n}, %loop{n}]\n%j{n} = mul i32 %i{n}, {}\n\
             store i32 %j{n}, ptr addrspace(1) %out\n%d{n} = icmp ult i32 %j{n}, %k{n}\n\
             br i1 %d{n}, label %loop{n}, label %join{next}\n\
             join{next}:\n%g{n} = phi i32 [%h{n}, %join{n}], [%j{n}, %loop{n}]\n%h{next} = add i32 %g{n}, {n}\n",
            n % 8,
            2 * n + 3,
        );
    }
    text + &format!("ret i32 %h{}\n}}\n", instructions / 10)
}

/// The best of three.
fn compile_time(text: &str) -> Duration {
    let once = |_| {
        let start = Instant::now();
        let compilation = codegen::compile(&codegen::parse(text).unwrap(), &codegen::Options::default());
        assert_eq!(compilation.errors, []);
        start.elapsed()
    };
    (0..3).map(once).min().unwrap()
}

#[test]
#[ignore = "needs an optimised build"]
fn compile_time_is_near_linear() {
    let [small, large] = [10_000, 100_000].map(|instructions| compile_time(&long_function(instructions)));
    println!("10,000 instructions: {small:.0?}; 100,000: {large:.0?}");
    // Quadratic time would give 100. The margin is for caches, and for other tests on the same cores.
    assert!(large < 35 * small);
}
