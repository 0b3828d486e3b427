//! The generator, the built-in compiler and the reducer, tested against each other and against LLVM.

use codegen::{Bug, OptLevel};
use difftest::fuzz::{Campaign, Outcome, Trial};
use difftest::generate::{Feature, Features, Program};
use difftest::{Compiler, Options, Reducer};
use isa_spec::Target;
use simulator::Verdict;

fn builtin(inject: Option<Bug>) -> [Compiler; 2] {
    let options = codegen::Options { inject, verify: inject.is_none(), ..Default::default() };
    [OptLevel::O0, OptLevel::O1]
        .map(|opt_level| Compiler::Builtin(codegen::Options { opt_level, ..options.clone() }))
}

fn trials<'a>(campaign: &'a Campaign, count: u64) -> impl Iterator<Item = Trial> + 'a {
    (0..count).flat_map(|index| campaign.run(index..index + 1).unwrap())
}

fn assert_all_agree(count: u64) {
    let targets = ["gfx900", "tahiti", "tonga", "gfx90a", "bonaire"].map(|name| Target::find(name).unwrap());
    let campaign = Campaign {
        seed: 7,
        features: Features::ALL,
        compilers: &builtin(None),
        targets: &targets,
        launches: 1,
    };
    let (mut agreed, mut size) = (0, 0);
    for trial in trials(&campaign, count) {
        size += trial.instruction_count as u64;
        match trial.outcome {
            Outcome::Agrees => agreed += 1,
            // Only a long or endless run can be: the programs are defined, and all that they use is supported.
            Outcome::Inconclusive(reason) => {
                assert!(
                    reason.contains("has not ended") || reason.contains("waits for a later one"),
                    "{}: {reason}",
                    trial.index
                )
            }
            Outcome::Fails(case) => panic!("{:?}\n{}", case.report.findings, case.text),
        }
    }
    assert!(agreed * 100 >= count * 98 && size >= count * 80, "{agreed} agreed, with {size} instructions");
}

#[test]
fn compiled_programs_do_what_they_mean() {
    assert_all_agree(80);
}

#[test]
#[ignore = "needs an optimised build"]
fn thousands_of_compiled_programs_do_what_they_mean() {
    assert_all_agree(5000);
}

#[test]
fn a_feature_that_is_off_never_shows() {
    let signs = [
        (Feature::Switches, "switch "),
        (Feature::Atomics, "atomicrmw"),
        (Feature::Lds, "addrspace(3)"),
        (Feature::Private, "alloca"),
        (Feature::Division, "div "),
        (Feature::Unreachable, "unreachable"),
        (Feature::LaneOperations, "ballot"),
        (Feature::PixelShaders, "amdgpu_ps"),
        (Feature::Samples, "image.sample"),
        (Feature::Copies, "llvm.mem"),
        (Feature::Pointers, "addrspacecast"),
        (Feature::TargetIntrinsics, "amdgcn.mul"),
        (Feature::FewRegisters, "num-vgpr"),
        (Feature::SaturatingCasts, "i.sat"),
    ];
    let texts = |features| {
        (0..300).map(|seed| Program::generate(seed, features, Target::DEFAULT).text()).collect::<String>()
    };
    let (all, rest) = (texts(Features::ALL), texts(Features::ALL.without(signs.map(|(feature, _)| feature))));
    for (feature, sign) in signs {
        assert!(all.contains(sign) && !rest.contains(sign), "{}", feature.name());
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn each_historical_bug_is_found_and_reduced() {
    for (bug, seed) in Bug::ALL.into_iter().flat_map(|bug| (0..3).map(move |seed| (bug, seed))) {
        let compilers = builtin(Some(bug));
        let campaign = Campaign {
            seed,
            features: Features::ALL,
            compilers: &compilers,
            targets: &[Target::DEFAULT],
            launches: 1,
        };
        let failure = trials(&campaign, 4000).find_map(|trial| match trial.outcome {
            Outcome::Fails(case) => Reducer::new(*case, &compilers[trial.compiler], &trial.options),
            _ => None,
        });
        let mut reducer = failure.unwrap_or_else(|| panic!("{bug} is not found from seed {seed}"));
        reducer.shrink_code(|_| {}).unwrap();
        let case = reducer.into_case();
        assert!(case.instruction_count() <= 30, "{bug}:\n{}", case.text);
        for compiler in &builtin(None) {
            let reports =
                difftest::check(&case.text, compiler, &Options { is_hasty: true, ..Options::default() })
                    .unwrap();
            assert_ne!(reports[0].verdict(), Verdict::Bug, "{bug}:\n{}", case.text);
        }
    }
}
