//! The debugger, driven by keys and commands.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use simulator::trace::{self, Scope};
use simulator::{Launch, Progress};
use unicode_width::UnicodeWidthStr;
use view::Source;
use view::debugger::{Debugger, Key};
use view::trace::Run;

const LOOP: &str = include_str!("../../../programs/examples/loop.s");
const RACE: &str =
    "v_mov_b32 v1, 8 ; 漢字 \x1b[2J\n ds_write_b32 v1, v0\n s_waitcnt lgkmcnt(0)\n ds_read_b32 v2, v1";

fn record(text: &str, launch: Launch) -> Run {
    let program = isa_spec::assemble(text, None).unwrap();
    let scope = Scope { group: None, wave: None, skip: None, steps: 1000, other_waves: true };
    let (report, recording) = trace::record(&program, launch, scope, &Progress::default()).unwrap();
    Run { program, source: Source::new("test.s".into(), text.into()), ir: None, seed: 0, report, recording }
}

fn eight_lanes(text: &str) -> Run {
    record(text, Launch { lanes: Some(8), ..Launch::default() })
}

fn two_waves(text: &str) -> Run {
    record(text, Launch { group_size: Some([128, 1, 1]), ..Launch::default() })
}

fn screen(debugger: &Debugger, width: usize, height: usize) -> Vec<String> {
    let plain = |line: view::Line| anstream::adapter::strip_str(&line.to_string()).to_string();
    debugger.screen(width, height).into_iter().map(plain).collect()
}

/// Runs commands, which semicolons part, and expects each of some texts on the screen.
#[track_caller]
fn expect(debugger: &mut Debugger, commands: &str, texts: &[&str]) {
    for command in commands.split(';') {
        format!(":{command}").chars().for_each(|letter| debugger.press(Key::Char(letter)));
        debugger.press(Key::Enter);
    }
    let shown = screen(debugger, 140, 40).join("\n");
    for text in texts {
        assert!(shown.contains(text), "no `{text}` after `{commands}` in\n{shown}");
    }
}

/// A trip of the loop takes 7 steps, the first starts at step 5, and lane N leaves in trip N + 1.
#[test]
fn breakpoints_and_watches_stop_in_both_directions() {
    let run = eight_lanes(LOOP);
    let debugger = &mut Debugger::new(&run).unwrap();
    expect(debugger, "break loop;continue;continue", &["step 12 of 58", "the breakpoint at line 11"]);
    expect(debugger, "continue back", &["step 5 of"]);
    expect(debugger, "break 11;watch lane 3;continue", &["step 27 of", "lane 3 is switched off"]);
    expect(debugger, "continue", &["step 57 of", "lane 3 is switched on"]);
    expect(debugger, "delete;watch v1 2;continue back", &["step 15 of", "v1 in lane 2 changes"]);
    expect(debugger, "step 1000", &["step 58 of", "the wave has ended"]);
    expect(debugger, "step back 3;exec back", &["step 48 of"]);
}

#[test]
fn who_goes_to_the_last_write_of_a_lane() {
    let run = eight_lanes(LOOP);
    let debugger = &mut Debugger::new(&run).unwrap();
    expect(debugger, "end;who v1 2", &["step 15 of", "last write of v1 in lane 2 before step 58"]);
    expect(debugger, "who v1", &["step 8 of"]);
    expect(debugger, "end;who v1 0", &["step 1 of"]);

    let run = eight_lanes("s_mov_b64 exec, 1\n v_mov_b32 v1, 0\n s_nop 0");
    let answer = "no earlier step wrote v1 in lane 5, which holds garbage; step 2 wrote only other lanes";
    expect(&mut Debugger::new(&run).unwrap(), "end;who v1 5", &[answer]);
}

#[test]
fn findings_and_addresses_lead_into_other_waves() {
    let run = two_waves(RACE);
    let debugger = &mut Debugger::new(&run).unwrap();
    expect(debugger, "finding", &["wave 1, step 2 of", "race: "]);
    expect(debugger, "watch lds+9;continue back", &["wave 0, step 2 of", "lane 63 leaves 0x3f at lds+8"]);
    expect(debugger, "wave", &["wave 1, step 2 of"]);
}

#[test]
fn mistakes_are_answered() {
    let run = eight_lanes(LOOP);
    let debugger = &mut Debugger::new(&run).unwrap();
    expect(debugger, "wacth v1", &["did you mean `watch`?"]);
    expect(debugger, "who v1 8", &["the lanes are 0 to 7"]);
    expect(debugger, "print v9", &["do not use v9"]);
    expect(debugger, "goto 0", &["the steps are 1 to 58"]);
    expect(debugger, "break 99", &["no instruction from line 99 on"]);
    expect(debugger, "goto", &["write it as: goto STEP"]);
    expect(debugger, "finding", &["the run has no finding", "step 1 of"]);
}

#[test]
fn any_keys_leave_a_screen_of_the_right_size() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let others =
        [Key::Left, Key::Right, Key::Up, Key::PageDown, Key::Tab, Key::Enter, Key::Escape, Key::Backspace];
    let keys: Vec<Key> = "sSeEfFcCbgGxwop[]:?v1 ".chars().map(Key::Char).chain(others).collect();
    for run in [eight_lanes(LOOP), two_waves(RACE)] {
        let mut debugger = Debugger::new(&run).unwrap();
        debugger.command("print v1").unwrap();
        for _ in 0..300 {
            debugger.press(keys[random.random_range(0..keys.len())]);
            let (width, height) = (random.random_range(0..200), random.random_range(0..50));
            let lines = screen(&debugger, width, height);
            assert_eq!(lines.len(), height);
            assert!(lines.iter().all(|line| line.width() == width && !line.contains('\x1b')), "{lines:#?}");
        }
    }
}
