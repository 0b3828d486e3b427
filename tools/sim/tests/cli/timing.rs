//! `--timing` and what goes with it.

use serde_json::Value;

use crate::Folder;

fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.sim(&format!("{line} --json")).exits(0).stdout).unwrap()
}

#[test]
fn a_loop_is_annotated() {
    insta::assert_snapshot!(Folder::new().sim("run loop.s --annotate").exits(0).stdout);
}

#[test]
fn the_chip_follows_the_processor_unless_one_is_named() {
    let folder = Folder::new();
    folder.write("k.s", "v_mov_b32 v1, v0\n");
    for (options, chip) in [
        ("--timing", "vega10"),
        ("--timing --mcpu gfx803", "fiji"),
        ("--timing --mcpu polaris10", "polaris10"),
        ("--chip MI300A --mcpu gfx942", "mi300a"),
    ] {
        let line = json(&folder, &format!("run k.s {options}"));
        assert_eq!((&line["timing"]["chip"], &line["notes"]), (&chip.into(), &Value::Array(Vec::new())));
    }
    assert_eq!(
        json(&folder, "run k.s --chip mi100")["notes"][0],
        "the code is for gfx900, and is timed as if mi100 ran it"
    );
    assert_eq!(json(&folder, "run k.s")["cycles"], Value::Null);
    assert!(folder.sim("run k.s --chip mi211").exits(2).stderr.contains("did you mean `mi210`"));
}

#[test]
fn a_launch_file_finds_a_chip_file_beside_it() {
    let folder = Folder::new();
    folder.write("k.s", "v_rcp_f32 v1, v0\n");
    folder.write("sub/launch.ron", r#"(version: 1, chip: "slow.ron")"#);
    folder
        .write("sub/slow.ron", r#"(version: 1, name: "slow", like: "vega10", rates: (transcendental: 116))"#);
    let cycles = |line| json(&folder, line)["cycles"].as_u64().unwrap();
    assert_eq!(cycles("run k.s --launch sub/launch.ron") - cycles("run k.s --timing"), 100);
    assert!(folder.sim("run k.s --chip sub/launch.ron").exits(2).stderr.contains("is no chip model"));
    assert!(folder.sim("run k.s --chip none.ron").exits(2).stderr.contains("cannot read none.ron"));
}

#[test]
fn a_timeline_has_each_wave_and_nests_its_waits() {
    let folder = Folder::new();
    folder.sim("run saxpy.s --groups 6 --timeline out.json").exits(0);
    let trace: Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let (waits, waves): (Vec<_>, Vec<_>) = slices.partition(|event| event["args"]["line"].is_u64());
    assert!(waves.len() == 6 && !waits.is_empty());
    let ends = |event: &Value| {
        let [start, length] = ["ts", "dur"].map(|field| (1e3 * event[field].as_f64().unwrap()).round());
        (start, start + length)
    };
    for wait in waits {
        let wave = waves.iter().find(|wave| wave["tid"] == wait["tid"]).unwrap();
        assert!(ends(wave).0 <= ends(wait).0 && ends(wait).1 <= ends(wave).1, "{wait} in {wave}");
    }
    assert!(folder.sim("run saxpy.s --timeline saxpy.s").exits(2).stderr.contains("overwrite an input"));
}

#[test]
fn a_hang_is_proved_and_not_timed() {
    let outcome = Folder::new().sim("run hang.s --timeline out.json").exits(1);
    assert!(outcome.stdout.contains("hang") && outcome.stdout.contains("out.json is not written"));
}

/// Each lane stores three times its number, after some steps that change nothing.
fn tripling(steps: &str) -> String {
    format!(
        "v_lshlrev_b32 v1, 2, v0\nv_mad_u32_u24 v2, v0, 3, 0\n{steps}\nglobal_store_dword v1, v2, s[0:1]\n"
    )
}

#[test]
fn a_slowdown_is_explained_and_can_fail() {
    let folder = Folder::new();
    folder.write("old.s", tripling(""));
    folder.write("new.s", tripling("s_nop 15\nv_mov_b32 v40, 0"));
    let diff = |files: &str, options: &str| format!("diff {files} --arg buf:u32x64 --launches 2 {options}");
    let line = json(&folder, &diff("old.s new.s", "--timing"));
    let [old, new] = ["old_cycles", "cycles"].map(|field| line[field].as_u64().unwrap());
    assert_eq!(old, 2 * json(&folder, "run old.s --arg buf:u32x64 --timing")["cycles"].as_u64().unwrap());
    assert_eq!((new - old, &line["timing"]["stalls"]["nop"]), (2 * (64 + 4), &128.into()));

    let outcome = folder.sim(&diff("old.s new.s", "--timing")).exits(0);
    outcome.says("s_nop and s_sleep +").says("occupancy 10 -> 5 (VGPRs)").says("1 slower, 0 faster");
    let failure = folder.sim(&diff("old.s new.s", "--max-slowdown 1%")).exits(1);
    failure.says("slowdown").says("--max-slowdown '1%'").says("--launches 2");
    folder.sim(&diff("old.s new.s", "--max-slowdown 50")).exits(0);
    folder.sim(&diff("new.s old.s", "--max-slowdown 0")).exits(0).says("0 slower, 1 faster");
    folder.sim(&diff("old.s new.s", "--max-slowdown nan")).refuses("0 or more");

    folder.write("huge.s", tripling("v_mov_b32 v200, 0"));
    let huge = "diff old.s huge.s --arg buf:u32x1024 --group-size 1024 --max-slowdown 5";
    folder.sim(huge).exits(3).says("does not fit in a compute unit");
}

#[test]
fn compilers_are_timed_on_the_launches_that_the_ir_settles() {
    let folder = Folder::new();
    folder.write("k.ll", "define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}");
    let dawdling = r#""$SIM" compile - <"$1" | awk '/s_setpc_b64/ { print "s_nop 7" } { print }'"#;
    let diff = |line| folder.with_script(dawdling, line, &["--old", "builtin", "--new", "sh cc.sh {in}"]);
    let line = &diff("diff k.ll --timing --launches 3 --json").exits(0).json()[0];
    let [old, new] = ["old_cycles", "cycles"].map(|field| line[field].as_u64().unwrap());
    assert_eq!(json(&folder, "check k.ll --timing --launches 3")["cycles"], old);
    assert_eq!(new - old, 3 * 32);
    diff("diff k.ll --max-slowdown 0").exits(1).says("slowdown");
    folder.sim("bisect k.ll --timing").refuses("`check` and `diff` only");
}
