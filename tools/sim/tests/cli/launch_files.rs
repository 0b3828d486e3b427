//! `--launch`, and its expected results.

use crate::{Folder, LONG_LOOP, Outcome, floats};

/// Runs saxpy so that argument 0 becomes 1, 1.5, 2, 2.5.
fn expecting(expectation: &str) -> Outcome {
    let folder = Folder::new();
    let args = r#"["buf:f32x4=1", "buf:f32x4=iota", "f32:0.5", "u32:4"]"#;
    folder.write("l.ron", format!("(version: 1, args: {args}, expect: [({expectation})])"));
    folder.sim("run saxpy.s --launch l.ron")
}

#[test]
fn a_difference_names_the_argument_the_element_and_both_values() {
    expecting(r#"arg: 0, equals: "f32=1, 1.5, 3, 2.5""#)
        .exits(1)
        .says("bug[mismatch]: argument 0 (out): element 2 is 2.0 (0x40000000), expected 3.0 (0x40400000)")
        .says("wrong: 1 of 4 f32 elements");
    expecting(r#"arg: 0, from: 3, equals: "f32=nan""#).exits(1).says("element 3 is 2.5");
}

#[test]
fn each_tolerance_has_its_edge() {
    for (value, tolerance, status) in [
        ("0x3ffffffe", "ulps: 2", 0),
        ("0x3ffffffd", "ulps: 2", 1),
        ("2.25", "absolute: 0.25", 0),
        ("2.26", "absolute: 0.25", 1),
        ("4", "relative: 0.5", 0),
        ("4.1", "relative: 0.5", 1),
        ("inf", "relative: 0.5", 1),
    ] {
        expecting(&format!(r#"arg: 0, from: 2, equals: "f32={value}", {tolerance}"#)).exits(status);
    }
}

#[test]
fn an_expectation_must_fit_its_buffer() {
    expecting(r#"arg: 0, equals: "f32=1""#).refuses("add `from: 0`");
    expecting(r#"arg: 0, from: 3, equals: "f32=1, 2""#).refuses("it ends at byte 20, and the buffer at 16");
    expecting(r#"arg: 2, equals: "f32=1""#).refuses("must be given, as a buffer");
    expecting(r#"arg: 0, equals: "f32x4", absolute: -1"#).refuses("not negative");
}

#[test]
fn garbage_is_a_mismatch_whatever_the_tolerance() {
    let folder = Folder::new();
    folder.write("k.s", "v_mov_b32 v1, 0\nglobal_store_dword v1, v9, s[0:1]\ns_endpgm");
    let expect = r#"[(arg: 0, equals: "u32=0", absolute: 1e10)]"#;
    folder.write("l.ron", format!(r#"(version: 1, lanes: 1, args: ["buf:u32x1"], expect: {expect})"#));
    folder.sim("run k.s --launch l.ron").exits(1).says("element 0 is garbage");
}

#[test]
fn a_run_that_is_cut_short_is_not_compared() {
    let folder = Folder::new();
    folder.write("k.s", format!("{LONG_LOOP}\ns_endpgm"));
    folder.write("l.ron", r#"(version: 1, args: ["buf:u32x1"], expect: [(arg: 0, equals: "u32=1")])"#);
    folder.sim("run k.s --launch l.ron --max-steps 100").exits(3).says("were not compared");
}

#[test]
fn paths_are_relative_to_the_file() {
    let folder = Folder::new();
    folder.write("case/x.bin", floats([3.0]));
    folder.write("case/want.bin", floats([7.0]));
    let file = r#"Launch(
        version: 1,
        args: ["buf:f32=1", "buf:@x.bin", "f32:2", "u32:1"],
        dumps: ["0=got.bin"],
        expect: [(arg: 0, equals: "@want.bin")],
    )"#;
    folder.write("case/l.ron", file);
    folder.sim("run saxpy.s --launch case/l.ron").exits(0);
    assert_eq!(folder.read("case/got.bin"), floats([7.0]));
}

#[test]
fn the_command_line_overrides_the_file() {
    let folder = Folder::new();
    folder.write(
        "l.ron",
        r#"(version: 1, mcpu: "tonga", groups: [2, 3], group_size: [8], args: ["u32:1", "u32:2"])"#,
    );
    folder.sim("run branch.s --launch l.ron").exits(0).says("gfx802, 2x3 groups of 8 work-items");
    folder.sim("run branch.s --launch l.ron --groups 5").exits(0).says("5 groups of 8 work-items");
    let outcome = folder.sim("run branch.s --launch l.ron --lanes 3 --mcpu gfx90a --arg u32:77").exits(0);
    assert!(!outcome.says("gfx90a, 3 work-items").says("arg 0: 77").stdout.contains("arg 1"));
}

#[test]
fn mistakes_are_shown_in_their_place() {
    let folder = Folder::new();
    for (file, cause) in [
        ("(version: 1,\n  grups: [1])", "l.ron:2:3"),
        ("(version: 1,\n  grups: [1])", "did you mean `groups`?"),
        ("(version: 1,\n\n args: [\"u8:300\"])", "l.ron:3:"),
        ("(version: 1, expect: [(arg: 0, equals: \"u8=1\", ulp: 1)])", "did you mean `ulps`?"),
        ("(version: 2, newer: true)", "has version 2"),
        ("", "this is not a launch file"),
        ("// old line endings\r(version: 1,\r grups: [1])", "l.ron:3:2"),
        ("(lanes: 4)", "add `version: 1,`"),
    ] {
        folder.write("l.ron", file);
        folder.sim("run branch.s --launch l.ron").refuses(cause);
    }
}
