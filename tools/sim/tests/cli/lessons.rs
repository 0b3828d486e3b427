//! `sim learn`.

use std::fs;

use crate::{Folder, root};

/// What each lesson's starting point is failed for.
const FAULTS: [&str; 14] = [
    "v1 is wrong in lanes 0-7",
    "v1 is wrong in lanes 3-5",
    "v1 is wrong in lanes 6-7",
    "v1 is wrong in lanes 0-3",
    "v1 is wrong in lanes 3-7",
    "bug[hang]",
    "bug[helper-lane]",
    "the export's EXEC is wrong",
    "bug[waitcnt]",
    "v1 is wrong in lanes 0-3",
    "v1 is wrong in lanes 1-7",
    "bug[hang]",
    "v1 is wrong in lanes 4-7",
    "bug[hang]",
];

/// What the text of a lesson asks `v1` to be in its first trial, by the lesson's number.
const WANTED: [(usize, &str); 11] = [
    (1, "0, 1, 0, 1, 0, 1, 0, 1"),
    (2, "0, 1, 2, 0, 0, 0, 0, 0"),
    (3, "1, 1, 2, 2, 2, 2, 0, 0"),
    (4, "11, 11, 12, 12, 13, 13, 13, 13"),
    (5, "1, 1, 1, 0, 0, 0, 0, 0"),
    (6, "3, 3, 3, 3, 3, 0, 0, 0"),
    (9, "3, 6, 9, 12, 15, 18, 21, 24"),
    (10, "1, 11, 2, 12, 3, 13, 3, 13"),
    (11, "0, 2, 6, 12, 20, 30, 42, 56"),
    (12, "0, 3, 3, 3, 6, 6, 6, 9"),
    (13, "1, 1, 1, 1, 2, 2, 2, 2"),
];

#[test]
fn each_starting_point_fails_and_each_solution_passes() {
    assert_eq!(fs::read_dir(root().join("tools/sim/lessons")).unwrap().count(), FAULTS.len());
    let folder = Folder::new();
    for (fault, number) in FAULTS.into_iter().zip(1..) {
        let learn = |options: &str| folder.sim(&format!("learn {number} {options}"));
        learn("").exits(0).says("EXEC from lane 0").says("Exercise");
        learn("--start").exits(0);
        learn("--check").exits(1).says(fault);
        folder.write("answer.s", learn("--solution").exits(0).stdout);
        learn("--check answer.s").exits(0).says("is passed");
    }
}

/// Answers are marked against the solutions, so those are held to values that come from the tasks.
#[test]
fn solutions_do_what_their_tasks_say() {
    for (number, wanted) in WANTED {
        let folder = Folder::new();
        let started = folder.sim(&format!("learn {number} --start")).stdout;
        let options = started.split_once(".s --").unwrap().1.split("  ").next().unwrap();
        let solution = folder.sim(&format!("learn {number} --solution")).stdout.replace("s_endpgm", "");
        folder.write("answer.s", solution + "v_mov_b32 v9, v1");
        let trace = folder.sim(&format!("trace answer.s --reg v9 --{options}")).exits(0).stdout;
        let values = trace.split_once("v9 = ").unwrap().1.lines().next().unwrap();
        assert_eq!(values.split_whitespace().collect::<Vec<_>>().join(", "), wanted, "lesson {number}");
    }
}

#[test]
fn work_is_never_overwritten_and_progress_is_read_from_it() {
    let folder = Folder::new();
    folder.sim("learn 1 --check").refuses("--start");
    folder.write("01-lanes.s", "v_and_b32 v1, 1, v0");
    folder.sim("learn 1 --start").refuses("already there");
    folder.sim("learn").exits(0).says("passed").says("sim learn 2");
    folder.write("01-lanes.s", "v_and_b32 v1, 1");
    folder.sim("learn 1 --check").refuses("01-lanes.s:1");
    folder.write("01-lanes.s", "");
    folder.sim("learn 1 --check").refuses("no instructions");
    folder.sim("learn 15").refuses("14");
}
