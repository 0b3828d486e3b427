//! Options, exit status and JSON.

use serde_json::json;

use crate::{Folder, HANG, LONG_LOOP, Outcome, functions};

#[test]
fn json_has_the_promised_fields() {
    let folder = Folder::new();
    let mut line = folder.sim("run saxpy.s --launch saxpy.ron --json").exits(0).json().remove(0);
    assert!(line.as_object_mut().unwrap().remove("notes").unwrap().is_array());
    // Four waves, each of the kernel's 13 instructions.
    let expected = json!({
        "file": "saxpy.s", "function": "saxpy", "verdict": "ok", "instructions": 52, "cycles": null, "findings": [],
    });
    assert_eq!(line, expected);

    let line = folder.sim("run hang.s --json").exits(1).json().remove(0);
    let finding = &line["findings"][0];
    assert_eq!((&line["verdict"], &finding["kind"]), (&json!("bug"), &json!("hang")));
    assert_eq!(finding["lanes"], "0x0000000000000000");
    assert!((11..=15).contains(&finding["line"].as_u64().unwrap()), "{finding}");
    assert!(finding["message"].is_string() && finding["related"].is_array() && finding["details"].is_array());
}

#[test]
fn over_all_functions_a_bug_wins_over_inconclusive_and_that_over_ok() {
    let folder = Folder::new();
    let bodies = [("fine", "s_nop 0"), ("slow", LONG_LOOP), ("stuck", HANG), ("last", "s_nop 0")];
    for (count, status) in [(1, 0), (2, 3), (4, 1)] {
        folder.write("many.s", functions(&bodies[..count]));
        let lines = folder.sim("run many.s --all --json --max-steps 50000").exits(status).json();
        let verdicts: Vec<_> = lines.iter().map(|line| line["verdict"].as_str().unwrap()).collect();
        assert_eq!(verdicts, ["ok", "inconclusive", "bug", "ok"][..count]);
    }
}

#[test]
fn a_function_must_be_chosen_and_typos_get_a_suggestion() {
    let folder = Folder::new();
    folder.write("two.s", functions(&[("first", "s_nop 0"), ("second", "s_nop 0")]));
    folder.sim("run two.s").refuses("it has first, second");
    folder.sim("run two.s --kernel secnod").refuses("did you mean `second`?");
    folder.sim("run two.s --kernel second").exits(0).says("ok: second");
    folder.sim("run branch.s --mcpu tongo").refuses("did you mean `tonga`?");
    folder.sim("run branch.s --mcpu tahiti").exits(0).says("on gfx600");
}

#[test]
fn bad_options_are_refused_with_their_cause() {
    let folder = Folder::new();
    let five_large_buffers = "--arg buf:u8x4000000000 ".repeat(5);
    for (options, cause) in [
        ("--arg 5", "expected TYPE:VALUE"),
        ("--arg float:1", "did you mean `f32`?"),
        ("--arg u8:256", "256 does not fit in u8"),
        ("--arg bytes:abc", "two hexadecimal digits"),
        ("--arg buf:u32=rand", "needs a length"),
        ("--arg buf:u32x4=1,2", "2 values are listed for 4 elements"),
        ("--arg buf:@absent.bin", "argument 0: cannot read absent.bin"),
        ("--arg buf:u64x1000000000", "limit of 4,293,918,720 bytes"),
        (&five_large_buffers, "the limit is 17,179,869,184 bytes"),
        ("--groups 1,0", "each at least 1"),
        ("--group-size 2048", "1024"),
        ("--lanes 8 --groups 2", "cannot be used with"),
        ("--exec ff", "such as 12 or 0xff"),
    ] {
        folder.sim(&format!("run branch.s {options}")).refuses(cause);
    }
}

#[test]
fn what_is_not_implemented_is_inconclusive() {
    let folder = Folder::new();
    folder.write("k.bc", b"BC\xc0\xde");
    for line in ["run k.bc", "run loop.s --mcpu gfx1100"] {
        folder.sim(line).exits(3).says("not implemented");
        let lines = folder.sim(&format!("{line} --json")).exits(3).json();
        assert_eq!(lines[0]["findings"][0]["kind"], "unsupported");
    }
}

#[test]
fn a_closed_pipe_leaves_the_status_alone() {
    let folder = Folder::new();
    for (line, status) in [("run loop.s -v", 0), ("run hang.s", 1), ("run absent.s", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).output();
        Outcome::from(output.unwrap()).exits(status);
    }
}

#[test]
fn verbose_names_the_phases_on_standard_error() {
    let outcome = Folder::new().sim("run loop.s -v --json").exits(0);
    assert!(outcome.stderr.contains("assemble") && outcome.stderr.contains("execute"), "{outcome:?}");
    assert_eq!(outcome.json().len(), 1);
}
