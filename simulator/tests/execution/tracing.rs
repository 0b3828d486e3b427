//! Recordings tell what ordinary runs do.

use isa_spec::{Program, Reg, Type};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use simulator::trace::{self, Area, Ending, Motion, Place, Recording, Scope};
use simulator::{Arg, Kind, Launch, Progress, Report};

use crate::assemble;
use crate::stepping::random_program;

const SCOPE: Scope = Scope { group: None, wave: None, skip: None, steps: 1000, other_waves: true };

fn record(source: &str, launch: Launch, scope: Scope) -> (Program, Report, Recording) {
    let program = assemble(source, "gfx900");
    let (report, recording) = trace::record(&program, launch, scope, &Progress::default()).unwrap();
    (program, report, recording)
}

fn line(program: &Program, recording: &Recording, place: Place) -> u32 {
    program.insts[recording.waves[place.wave].steps[place.step].inst as usize].line
}

#[test]
fn the_events_add_up_to_the_registers_of_an_ordinary_run() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(4);
    for _ in 0..40 {
        let source = random_program(&mut random);
        let launch = Launch { args: vec![Arg::Buffer(vec![0; 256])], ..Launch::default() };
        let (_, report, recording) = record(&source, launch, SCOPE);
        let trace = &recording.waves[0];
        assert_eq!((trace.steps.len() as u64, trace.ending), (report.instructions, Ending::Ended));
        assert_eq!(recording.marks.len(), report.findings.len(), "{source}");
        for register in &report.registers {
            let value = trace.value(register.reg, usize::MAX).unwrap();
            for (lane, &word) in register.values.iter().enumerate() {
                let expected = (register.garbage >> lane & 1 == 0).then_some(word);
                assert_eq!(value.get(lane), expected, "{} in lane {lane} after\n{source}", register.reg);
            }
        }
    }
}

#[test]
fn a_lane_remembers_who_wrote_it() {
    let source = "v_mov_b32 v1, 7
        s_mov_b64 exec, 3
        v_mov_b32 v1, 7
        v_writelane_b32 v1, 7, 5
        s_mov_b64 s[2:3], exec
        s_mov_b64 s[4:5], 3";
    let (_, _, recording) = record(source, Launch::default(), SCOPE);
    let (trace, v1) = (&recording.waves[0], Reg::vector(1, 1));
    assert_eq!([0, 2, 5].map(|lane| trace.last_writer(v1, lane, 4)), [Some(2), Some(0), Some(3)]);
    assert_eq!([trace.last_writer(v1, 0, 2), trace.last_writer(v1, 0, 0)], [Some(0), None]);
    assert_eq!([4, 5].map(|step| trace.written(step).next().unwrap().ty), [Type::LaneMask, Type::B64]);
}

#[test]
fn depth_follows_branches_and_not_the_trips_of_a_loop() {
    let source = "s_mov_b64 s[0:1], exec
        again: s_lshr_b64 exec, exec, 1
        s_and_saveexec_b64 s[2:3], 1
        s_nop 0
        s_mov_b64 exec, s[2:3]
        s_cmp_lg_u64 exec, 3
        s_cbranch_scc1 again
        s_mov_b64 exec, s[0:1]";
    let (_, _, recording) = record(source, Launch { lanes: Some(4), ..Launch::default() }, SCOPE);
    let depths: Vec<u16> = recording.waves[0].steps.iter().map(|step| step.depth).collect();
    assert_eq!(depths, [0, 0, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1, 1, 0]);
}

#[test]
fn accesses_are_counted_from_their_buffer() {
    let source = "v_lshlrev_b32 v1, 2, v0\n global_store_dword v1, v0, s[0:1] offset:8\n ds_add_u32 v1, v0";
    let launch = Launch { lanes: Some(3), args: vec![Arg::Buffer(vec![0; 32])], ..Launch::default() };
    let (_, _, recording) = record(source, launch, SCOPE);
    let trace = &recording.waves[0];
    let stored: Vec<_> =
        trace.touches(1).iter().map(|touch| (touch.area, touch.offset, touch.value)).collect();
    assert_eq!(stored, [8, 12, 16].map(|offset| (Area::Argument(0), offset, offset as u64 / 4 - 2)));
    assert!(trace.touches(2).iter().all(|touch| (touch.area, touch.motion) == (Area::Lds, Motion::Atomic)));
}

#[test]
fn a_hang_ends_the_trace_after_a_few_rounds() {
    let source = "s_nop 0\n s_mov_b64 exec, 0\n s_nop 0\n spin: s_nop 0\n s_cbranch_execz spin";
    let (program, report, recording) =
        record(source, Launch { max_steps: Some(9000), ..Launch::default() }, SCOPE);
    let (trace, mark) = (&recording.waves[0], &recording.marks[0]);
    assert_eq!((report.findings[0].kind, trace.ending, trace.steps.len()), (Kind::Hang, Ending::Spins, 11));
    let causes: Vec<u32> = mark.causes.iter().map(|cause| line(&program, &recording, cause.place)).collect();
    assert_eq!((causes, line(&program, &recording, mark.shown)), (vec![2, 4], 5));
}

#[test]
fn a_late_finding_moves_the_recording_to_where_it_shows() {
    let source = "s_movk_i32 s0, 3000
        again: s_add_i32 s0, s0, -1
        s_cmp_lg_u32 s0, 0
        s_cbranch_scc1 again
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc1 end
        end: s_endpgm";
    let (program, _, recording) = record(source, Launch::default(), SCOPE);
    let mark = &recording.marks[0];
    assert_eq!([mark.causes[0].place, mark.shown].map(|place| line(&program, &recording, place)), [5, 6]);
    assert_eq!(recording.waves[0].skipped + mark.shown.step as u64, 9002);

    let (_, _, recording) = record(source, Launch::default(), Scope { skip: Some(0), ..SCOPE });
    assert_eq!((recording.waves[0].ending, recording.marks.len()), (Ending::Cut, 0));
}

#[test]
fn a_race_begins_in_one_wave_and_shows_in_another() {
    let source = "v_mov_b32 v1, 0\n ds_write_b32 v1, v0\n s_waitcnt lgkmcnt(0)\n ds_read_b32 v2, v1";
    let (_, report, recording) =
        record(source, Launch { group_size: Some([128, 1, 1]), ..Launch::default() }, SCOPE);
    assert_eq!((report.findings[0].kind, recording.waves.len(), recording.focus), (Kind::Race, 2, 1));
    assert_eq!(recording.marks[0].shown.wave, 1);
}

#[test]
fn a_hang_on_made_up_inputs_is_marked_too() {
    let source = ".type f,@function\n f: s_waitcnt 0\n spin:
        v_cmp_ge_u32 s[4:5], v1, v2\n v_cmp_lt_u32 vcc, v1, v2\n s_or_b64 vcc, vcc, s[4:5]\n s_cbranch_vccnz spin\n; Function info:";
    let (_, report, recording) = record(source, Launch { max_steps: Some(9000), ..Launch::default() }, SCOPE);
    assert_eq!((report.findings[0].kind, recording.waves[0].ending), (Kind::MadeUpInput, Ending::Spins));
}

#[test]
fn a_late_hang_is_still_reached() {
    let source =
        "s_movk_i32 s0, 900\n again: s_add_i32 s0, s0, -1\n s_cmp_lg_u32 s0, 0\n s_cbranch_scc1 again
        spin: s_branch spin";
    let (program, _, recording) =
        record(source, Launch { max_steps: Some(20_000), ..Launch::default() }, SCOPE);
    assert_eq!(
        (recording.waves[0].ending, line(&program, &recording, recording.marks[0].shown)),
        (Ending::Spins, 5)
    );
}
