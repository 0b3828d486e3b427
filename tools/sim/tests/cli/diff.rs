//! `sim diff`.

use crate::Folder;
use crate::check::{KERNELS, SPOIL, kinds};

#[test]
fn two_programs_differ_where_their_stores_do() {
    let folder = Folder::new();
    let program = |step: &str| {
        format!("v_lshlrev_b32 v1, 2, v0\n{step}\nglobal_store_dword v1, v2, s[0:1]\ns_endpgm\n")
    };
    folder.write("old.s", program("v_mul_lo_u32 v2, v0, 3"));
    folder.write("same.s", program("v_add_u32 v2, v0, v0\nv_add_u32 v2, v2, v0"));
    folder.write("wrong.s", program("v_mul_lo_u32 v2, v0, 3\nv_min_u32 v2, 30, v2"));
    folder.write("hangs.s", program(crate::HANG));
    let diff = |new: &str| folder.sim(&format!("diff old.s {new} --arg buf:u32x64"));
    diff("old.s").exits(0).says("the same code");
    diff("same.s").exits(0).says("(+25.0%)");
    let wrong = diff("wrong.s")
        .exits(1)
        .says("byte 44 of argument 0 is 0x0000001e (30) with the new code, but 0x00000021 (33) with the old");
    wrong
        .says("wrong.s:4")
        .says("line 3 wrote it in lane 11")
        .says("sim diff old.s wrong.s --arg buf:u32x64");
    diff("hangs.s").exits(1).says("only the new code does this");
    folder.sim("diff old.s").refuses("two files of assembly");
}

#[test]
fn the_ir_says_which_compiler_is_wrong() {
    let folder = Folder::new();
    folder.write("k.ll", KERNELS);
    let diff = |old, new| folder.with_script(SPOIL, "diff k.ll --json", &["--old", old, "--new", new]);
    for (old, new, side) in [("builtin", "sh cc.sh {in}", "new"), ("sh cc.sh {in}", "builtin", "old")] {
        let outcome = diff(old, new).exits(1);
        assert_eq!(kinds(&outcome), ["mismatch", "ok"]);
        assert_eq!(
            (&outcome.json()[0]["side"], &outcome.json()[1]["identical"]),
            (&side.into(), &true.into())
        );
    }
    assert_eq!(kinds(&diff("builtin -O0", "builtin").exits(0)), ["ok", "ok"]);
}

#[test]
fn other_sources_are_compared_by_what_their_code_does() {
    let folder = Folder::new();
    folder.write("k.cl", KERNELS);
    folder.write("right.sh", r#""$SIM" compile - <"$1""#);
    let words = ["--old", "sh right.sh {in}", "--new", "sh cc.sh {in}"];
    assert_eq!(kinds(&folder.with_script(SPOIL, "diff k.cl --json", &words).exits(1)), ["mismatch", "ok"]);
}
