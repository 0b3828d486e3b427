//! `sim check` and `sim bisect`.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Folder, Outcome};

/// `@sum` is right. With [`SPOIL`], it stores a difference.
pub const KERNELS: &str = "define amdgpu_kernel void @sum(ptr addrspace(1) %out, i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @copy(ptr addrspace(1) %out, i32 %a) {
  store i32 %a, ptr addrspace(1) %out
  ret void
}
";
const UNDEFINED: &str = "define void @wild() {\n  store i32 0, ptr addrspace(1) undef\n  ret void\n}\n";
/// The body of a compiler that is the built-in one with a fault.
pub const SPOIL: &str = r#"sed 's/= add /= sub /' "$1" | "$SIM" compile -"#;

impl Folder {
    /// Runs `sim` with a shell script `cc.sh` at hand, and with options that have spaces in them.
    pub fn with_script(&self, script: &str, line: &str, words: &[&str]) -> Outcome {
        self.write("cc.sh", script);
        self.command(line).args(words).env("SIM", env!("CARGO_BIN_EXE_sim")).output().unwrap().into()
    }

    fn check_with(&self, script: &str, line: &str) -> Outcome {
        self.with_script(script, line, &["--compiler", "sh cc.sh {in}"])
    }
}

pub fn kinds(outcome: &Outcome) -> Vec<String> {
    let kind = |line: &Value| line["findings"][0]["kind"].as_str().unwrap_or("ok").to_string();
    outcome.json().iter().map(kind).collect()
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("ir/a b.ll", KERNELS);
    folder.write("ir/wild.ll", UNDEFINED);
    folder.write("k.ll", KERNELS);
    folder
}

#[test]
fn a_directory_gets_a_summary_and_the_worst_status() {
    let folder = folder();
    folder.sim("check k.ll").exits(0).says("ok: sum in k.ll on gfx900, 12 launches");
    let outcome = folder
        .sim("check ir --mcpu tahiti")
        .exits(3)
        .says("3 functions in 2 files")
        .says("inconclusive: source-undefined");
    assert_eq!(outcome.stdout, folder.sim("check ir --mcpu tahiti --threads 1").stdout);
    assert_eq!(
        kinds(&folder.check_with(SPOIL, "check ir --json").exits(1)),
        ["mismatch", "ok", "source-undefined"]
    );
}

#[test]
fn a_mismatch_comes_with_a_command_that_gives_it_again() {
    let folder = folder();
    let first =
        folder.check_with(SPOIL, "check ir --json --seed 5 --arg buf:u32x1").exits(1).json().remove(0);
    let replay = first["replay"].as_str().unwrap().replacen("sim", "\"$SIM\"", 1) + " --json";
    let mut shell = Command::new("sh");
    let again: Outcome = shell
        .args(["-c", &replay])
        .env("SIM", env!("CARGO_BIN_EXE_sim"))
        .current_dir(folder.path(""))
        .output()
        .unwrap()
        .into();
    assert_eq!(again.exits(1).json()[0]["findings"], first["findings"]);
    let given = folder
        .check_with(SPOIL, "check k.ll --kernel sum --arg buf:u32x1 --arg u32:7 --arg u32:2 --save-asm out");
    given
        .exits(1)
        .says("is 0x00000005, but the IR gives 0x00000009")
        .says("out/k.sum.s")
        .says("global_store_dword");
}

#[test]
fn a_compiler_that_fails_is_asked_function_by_function() {
    let folder = folder();
    let failing = |how: &str| format!("if grep -q @sum \"$1\"; then {how}; fi\n\"$SIM\" compile \"$1\"");
    let verdicts = |how: &str, status| {
        kinds(&folder.check_with(&failing(how), "check k.ll --json --compiler-timeout 2").exits(status))
    };
    assert_eq!(verdicts("kill -SEGV $$", 1), ["compiler-crash", "ok"]);
    assert_eq!(
        verdicts("echo 'error: intrinsic not supported on subtarget' >&2; exit 1", 3),
        ["unsupported", "ok"]
    );
    let slow =
        folder.check_with("[ -s \"$1\" ] && exec sleep 30; true", "check ir/wild.ll --compiler-timeout 0.5");
    slow.exits(1).says("time limit of 0.5 s");
}

#[test]
fn only_one_function_of_a_file_gets_the_whole_time_limit() {
    let script = "[ -s \"$1\" ] && exec sleep 30; true";
    let outcome = folder().check_with(script, "check k.ll --json --compiler-timeout 0.5").exits(1);
    assert_eq!(kinds(&outcome.says("stopped after 0.05 s")), ["compiler-crash", "unsupported"]);
}

/// Starts `sim` with a compiler whose child holds a pipe open for a minute, and checks that `end` closes it.
fn assert_nothing_is_left(options: &str, end: impl Fn(&mut Child)) {
    let (folder, start) = (folder(), Instant::now());
    folder.write("cc.sh", "if [ -s \"$1\" ]; then sleep 60 > pipe & wait; fi");
    fs::create_dir(folder.path("temporary")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let mut command = folder.command(&format!("check ir/wild.ll {options}"));
    command.args(["--compiler", "sh cc.sh {in}"]).env("TMPDIR", folder.path("temporary"));
    let mut sim = command.stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = File::open(folder.path("pipe")).unwrap();
    end(&mut sim);
    sim.wait().unwrap();
    pipe.read_to_end(&mut Vec::new()).unwrap();
    assert!(start.elapsed() < Duration::from_secs(50));
    assert_eq!(fs::read_dir(folder.path("temporary")).unwrap().count(), 0);
}

#[test]
fn what_a_compiler_starts_ends_at_the_time_limit_or_with_sim() {
    assert_nothing_is_left("--compiler-timeout 2", |_| {});
    assert_nothing_is_left("", |sim| sim.kill().unwrap());
}

#[test]
fn images_with_short_operands_are_not_given_to_a_compiler_for_a_chip_without_them() {
    let folder = Folder::new();
    let call = |result: &str, coordinate: &str| {
        format!(
            "define amdgpu_ps void @f(<8 x i32> inreg %image) {{
              %texel = call {result} @llvm.amdgcn.image.load.1d(i32 1, {coordinate} 0, <8 x i32> %image, i32 0, i32 0)
              ret void
            }}"
        )
    };
    for ir in [call("float", "i16"), call("<4 x half>", "i32"), call("{<2 x half>, i32}", "i32")] {
        folder.write("f.ll", ir);
        folder.sim("check f.ll --mcpu gfx600 --compiler no-such-llc").exits(3).says("16-bit operands");
        folder.sim("check f.ll --mcpu gfx900 --compiler no-such-llc").refuses("cannot run");
    }
}

#[test]
fn a_baseline_leaves_only_new_failures_and_shards_do_not_overlap() {
    let folder = folder();
    folder.write("old.json", folder.sim("check ir --json").exits(3).stdout);
    folder.sim("check ir --baseline old.json").exits(0).says("the baseline lists 1");
    folder.check_with(SPOIL, "check ir --baseline old.json --junit results/out.xml").exits(1);
    let xml = String::from_utf8(folder.read("results/out.xml")).unwrap();
    assert_eq!(
        [
            xml.matches("<testcase ").count(),
            xml.matches("<failure ").count(),
            xml.matches("<skipped ").count()
        ],
        [3, 1, 1]
    );
    let shard = |part: &str| folder.sim(&format!("check ir --json --shard {part}")).stdout;
    assert_eq!((shard("1/2") + &shard("2/2")).into_bytes(), folder.read("old.json"));
}

#[test]
fn bad_usage_is_refused_with_its_cause() {
    let folder = folder();
    folder.write("bad.ll", "define void @f() {\n  ret i32\n}");
    folder.sim("check bad.ll").refuses("bad.ll:");
    folder.sim("check k.ll --kernel summ").refuses("did you mean `sum`?");
    folder.sim("check k.ll --kernel sum --arg u8:1").refuses("argument 0 is `ptr addrspace(1)`");
    folder.sim("check k.ll --compiler no-such-llc").refuses("cannot run `no-such-llc`");
    folder.sim("check k.ll --compiler cat").refuses("{in}");
    folder.sim("check k.ll --compiler llc -O0").refuses("the built-in compiler's");
    folder.sim("check k.ll --dump 0=x").refuses("`sim run` only");
    folder.sim("check k.ll --shard 3/2").refuses("I from 1 to N");
    folder.sim("check k.ll --baseline k.ll").refuses("line 1 of k.ll");
    folder.sim("check k.ll --junit k.ll").refuses("would be overwritten");
    folder.sim("check k.ll --junit k.ll/out.xml").refuses("cannot write k.ll/out.xml");
    folder.check_with("echo 'error: no such option' >&2; exit 1", "check k.ll").refuses("on an empty module");
}

#[test]
fn bisect_searches_the_passes_that_a_compiler_lists() {
    let script = format!(
        r#"limit=${{3#*=}}
        for n in 1 2 3 4 5; do echo "BISECT: running pass ($n) Pass$n on function (sum)" >&2; done
        case "$limit" in 0|1|2|3) "$SIM" compile "$1";; *) {SPOIL};; esac"#
    );
    let folder = folder();
    folder.check_with(&script, "bisect k.ll").exits(1).says("guilty pass: Pass4 on function (sum)");
    folder.sim("bisect k.ll").exits(0).says("nothing to bisect");
}

#[test]
fn a_negative_offset_in_a_descriptor_wraps_at_48_bits() {
    let ir = "define void @f(ptr addrspace(1) %p) {
      %below = getelementptr i8, ptr addrspace(1) %p, i64 -2048
      store i32 7, ptr addrspace(1) %below
      ret void
    }";
    let code = ".type f,@function\nf:\ns_waitcnt 0\ns_movk_i32 s4, 0xf800\ns_mov_b32 s5, -1\ns_mov_b32 s6, 0\n\
                s_mov_b32 s7, 0xf000\nv_mov_b32 v2, 7\nbuffer_store_dword v2, v[0:1], s[4:7], 0 addr64\n\
                s_waitcnt 0\ns_setpc_b64 s[30:31]\n";
    let folder = Folder::new();
    folder.write("f.ll", ir);
    folder.write("f.s", code);
    folder.check_with("cat f.s", "check f.ll --mcpu gfx600").exits(0);
}

#[test]
#[ignore = "needs ../shared and llc-19"]
fn bisect_names_the_pass_of_a_real_miscompile() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/miscompiles/sdwa_ashr16_zext.ll");
    Folder::new()
        .with_script("", "bisect --compiler llc-19", &[file])
        .exits(1)
        .says("guilty pass: SI Peephole SDWA");
}
