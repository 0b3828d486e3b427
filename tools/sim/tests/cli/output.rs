//! What people see.

use insta::assert_snapshot;

use crate::{Folder, HANG, Outcome};

#[test]
fn examples() {
    let folder = Folder::new();
    assert_snapshot!("branch", folder.sim("run branch.s").exits(0).stdout);
    assert_snapshot!("loop", folder.sim("run loop.s --lanes 12").exits(0).stdout);
    assert_snapshot!("saxpy", folder.sim("run saxpy.s --launch saxpy.ron").exits(0).stdout);
    folder.sim("run hang.s").exits(1).says("bug[hang]").says("s_cbranch_vccz loop").says(" 0 .... .... ....");
}

#[test]
fn registers_are_shown_as_what_they_look_like() {
    let folder = Folder::new();
    let lines =
        ["v_cvt_f32_u32 v1, v0", "v_and_b32 v2, 1, v0", "s_mov_b32 s4, 0.5", "s_mov_b32 s5, 0xdeadbeef"];
    let half_defined = ["s_mov_b32 s6, s50", "s_mov_b64 exec, 15", "v_mov_b32 v3, -7", "s_endpgm"];
    folder.write("k.s", [lines, half_defined].concat().join("\n"));
    assert_snapshot!(folder.sim("run k.s").exits(0).stdout);
}

#[test]
fn made_up_arguments_are_marked_with_the_seed() {
    let outcome =
        Folder::new().sim("run saxpy.s --seed 7 --arg buf:f32x64").exits(0).says("made up from seed 7");
    let marked: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with("arg ")).collect();
    assert_eq!(
        marked.iter().map(|line| line.contains("made up")).collect::<Vec<_>>(),
        [false, true, true, true]
    );
}

#[test]
fn assembler_errors_point_at_the_source() {
    let folder = Folder::new();
    folder.write("k.s", ".macro twice\n\tv_mvo_b32 v0, 1\n.endm\n\n\ntwice\n");
    let outcome = folder.sim("run k.s").exits(2).says("k.s:2:2").says("^^^^^^^^^").says("v_mov_b32");
    outcome.refuses("expanded from here");
}

#[test]
fn colour_is_off_unless_wanted() {
    let folder = Folder::new();
    let is_coloured = |variables: &[&str]| {
        let output = folder.command("run hang.s").envs(variables.iter().map(|name| (name, "1"))).output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn control_characters_from_files_never_come_out() {
    let folder = Folder::new();
    let escapes = "\u{1b}[2J\u{9b}\u{7}\u{202e}";
    folder.write("comment.s", format!("{HANG} ; {escapes}"));
    folder.write("error.s", format!("v_mov_b32 {escapes}, 1"));
    folder.write("name.s", format!(".type \"{escapes}\",@function\n\"{escapes}\":\ns_endpgm"));
    folder.write("kernel.ron", format!("(version: 1, kernel: \"{escapes}\")"));
    folder.write("path.ron", format!("(version: 1, args: [\"buf:@{escapes}\"])"));
    for words in [
        "comment.s",
        "error.s",
        "name.s",
        "name.s --json",
        "loop.s --launch kernel.ron",
        "loop.s --launch path.ron",
    ] {
        // With colour on, nothing is stripped on the way out.
        let output = folder.command(&format!("run {words}")).env("CLICOLOR_FORCE", "1").output();
        let Outcome { stdout, stderr, .. } = Outcome::from(output.unwrap()).says("[2J");
        let text = stdout + &stderr;
        assert!(!text.contains("\u{1b}[2J") && !text.contains(['\u{9b}', '\u{7}', '\u{202e}']), "{text:?}");
    }
}
