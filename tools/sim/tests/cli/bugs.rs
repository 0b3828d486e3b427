//! The five historical bugs, each with its program.

use std::path::Path;

use crate::Folder;

/// The kinds of finding that `sim check` gives a bug's program.
fn kinds(bug: &str, options: &str, status: i32) -> Vec<String> {
    let (folder, programs) =
        (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../programs/bugs"));
    assert!(programs.join(bug).with_extension("md").is_file());
    folder.write("bug.ll", std::fs::read(programs.join(bug).with_extension("ll")).unwrap());
    let lines = folder.sim(&format!("check bug.ll --json --launches 2 {options}")).exits(status).json();
    lines[0]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["kind"].as_str().unwrap().into())
        .collect()
}

#[track_caller]
fn assert_caught(bug: &str, with_verifier: &str, without: &str) {
    assert!(kinds(bug, "", 0).is_empty());
    for (options, kind) in [("", with_verifier), ("--no-verify", without)] {
        let found = kinds(bug, &format!("--inject {bug} {options}"), 1);
        assert!(found.iter().any(|found| found == kind), "{options}: {found:?}");
    }
}

#[test]
fn wqm_ignores_vcc() {
    assert_caught("wqm-ignores-vcc", "hang", "hang");
}

#[test]
fn endcf_phi_copy() {
    assert_caught("endcf-phi-copy", "verifier", "mismatch");
}

#[test]
fn endcf_in_loop_header() {
    assert_caught("endcf-in-loop-header", "verifier", "mismatch");
}

#[test]
fn infinite_loop_no_exit() {
    assert_caught("infinite-loop-no-exit", "verifier", "compiler-crash");
}

#[test]
fn drop_loop_exit_execz() {
    assert_caught("drop-loop-exit-execz", "verifier", "hang");
}
