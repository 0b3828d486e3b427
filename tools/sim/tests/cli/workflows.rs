//! `sim` under the tools that compiler engineers drive it with, and over the compilers that they use.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::check::{KERNELS, SPOIL, kinds};
use crate::{Folder, Outcome, root};

impl Folder {
    fn with_workflows() -> Folder {
        let folder = Folder::new();
        for entry in fs::read_dir(root().join("programs/workflows")).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
        }
        folder
    }

    /// Runs a shell's commands, with `sim` on the path.
    fn shell(&self, commands: &str) -> Outcome {
        let sim = Path::new(env!("CARGO_BIN_EXE_sim"));
        let path = format!("{}:{}", sim.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", commands]).env("PATH", path).env("SIM", sim).current_dir(self.path(""));
        shell.output().unwrap().into()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }
}

fn miscompile(name: &str) -> String {
    fs::read_to_string(root().join("../shared/miscompiles").join(name)).unwrap()
}

#[test]
fn the_scripts_give_the_statuses_that_their_callers_expect() {
    let folder = Folder::with_workflows();
    folder.write("k.ll", KERNELS);
    folder.write("wild.ll", "define void @wild() {\n  unreachable\n}\n");
    folder.write("cc.sh", SPOIL);
    let spoiled = "--launches 1 --compiler 'sh cc.sh {in}' k.ll";
    for (command, status) in [
        ("bisect-step.sh true mismatch --launches 1 k.ll", 0),
        (&format!("bisect-step.sh true mismatch {spoiled}"), 1),
        (&format!("bisect-step.sh true hang {spoiled}"), 125),
        ("bisect-step.sh true mismatch wild.ll", 125),
        ("bisect-step.sh false mismatch k.ll", 125),
        ("bisect-step.sh true mismatch absent.ll", 128),
        (&format!("interesting.sh mismatch {spoiled}"), 0),
        (&format!("interesting.sh hang {spoiled}"), 1),
        ("interesting.sh mismatch wild.ll", 1),
        ("interesting.sh mismatch absent.ll", 1),
    ] {
        assert_eq!(folder.shell(&format!("./{command}")).status, Some(status), "{command}");
    }
}

#[test]
#[ignore = "needs lit-22, llc-19 and llc-22"]
fn the_lit_test_passes_only_with_a_compiler_that_is_right() {
    let folder = Folder::with_workflows();
    folder.shell("lit-22 . -a -Dllc=llc-22").exits(0).says("PASS: executed :: divide-high-halves.ll");
    folder.shell("lit-22 . -v -Dllc=llc-19").exits(1).says("bug[mismatch]");
}

#[test]
#[ignore = "needs llvm-reduce-19, llc-19 and llc-22"]
fn llvm_reduce_keeps_a_miscompile() {
    let folder = Folder::with_workflows();
    let test = "--test=./interesting.sh --test-arg=mismatch --test-arg=--compiler=llc-19";
    let passes = "--delta-passes=operands-skip,instructions";
    folder.shell(&format!("llvm-reduce-19 {test} {passes} divide-high-halves.ll -o small.ll")).exits(0);
    let small = folder.text("small.ll");
    assert!(small.contains("udiv") && !small.contains(" add "), "{small}");
    assert_eq!(kinds(&folder.sim("check small.ll --json --compiler llc-19").exits(1)), ["mismatch"]);
    folder.sim("check small.ll --compiler llc-22").exits(0);
}

#[test]
#[ignore = "needs ../shared, git, and llc-15, llc-16, llc-19 and llc-22"]
fn git_bisect_finds_the_commit_that_brings_a_miscompile() {
    let folder = Folder::with_workflows();
    folder.write("bug.ll", miscompile("cf_loop_exit_phi_uniform.ll"));
    // Each commit builds one release of `llc`, or fails to build.
    let commands = r#"
        git init -q
        for release in 15 16 broken 16 19 22; do
            echo $release > release
            git add release
            git -c user.name=Test -c user.email=test@example.org commit -qm "Use $release"
        done
        git bisect start HEAD HEAD~5
        git bisect run ./bisect-step.sh 'ln -sf "$(command -v llc-$(cat release))" llc' mismatch bug.ll --compiler ./llc
        git bisect log"#;
    let log = folder.shell(commands).exits(0).says("# skip: ").stdout;
    assert!(
        log.lines().any(|line| line.starts_with("# first bad commit") && line.ends_with("Use 19")),
        "{log}"
    );
}

#[test]
#[ignore = "needs ../shared, llc-19 and llc-22"]
fn diff_takes_ir_and_mir() {
    let folder = Folder::new();
    folder.write("udiv.ll", miscompile("udiv_of_sext.ll"));
    folder.sim("diff udiv.ll --old llc-19 --new llc-22").exits(1).says("the old compiler is wrong");
    folder.write("sdwa.ll", miscompile("sdwa_ashr16_zext.ll"));
    let commands = "llc-19 -mcpu=gfx900 -stop-before=si-peephole-sdwa sdwa.ll -o sdwa.mir
        sim diff sdwa.mir --old 'llc-19 -start-after=si-peephole-sdwa' --new 'llc-19 -start-before=si-peephole-sdwa' \
            --arg buf:u32x64 --arg buf:u32x128=rand";
    folder.shell(commands).exits(1).says("byte 0 of argument 0");
}

#[test]
#[ignore = "needs clang-22"]
fn diff_takes_opencl_and_hip() {
    let folder = Folder::new();
    folder.write(
        "step.cl",
        "kernel void step(global int *data) { data[__builtin_amdgcn_workitem_id_x()] += STEP; }",
    );
    let opencl = "clang-22 -target amdgcn-amd-amdhsa -mcpu={cpu} -nogpulib -S {in} -o {out}";
    let diff = |old: &str, new: &str| {
        folder.shell(&format!("sim diff step.cl --kernel step --old '{opencl} {old}' --new '{opencl} {new}'"))
    };
    diff("-DSTEP=1 -O0", "-DSTEP=1 -O2").exits(0).says("instructions executed where");
    diff("-DSTEP=1", "-DSTEP=2").exits(1).says("bug[mismatch]");
    let hip = "clang-22 --offload-device-only --offload-arch={cpu} -nogpulib -nogpuinc -S {in} -o {out}";
    let command =
        format!("sim diff reduce.hip --kernel reduce --mcpu gfx90a --old '{hip} -O1' --new '{hip} -O3'");
    folder.shell(&command).exits(0).says("on gfx90a").says("instructions executed where");
}
