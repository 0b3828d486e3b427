//! `sim trace` and `sim explain`.

use crate::Folder;

/// The numbers of the steps that a trace shows in full.
fn steps(trace: &str) -> Vec<u32> {
    let step = |line: &str| {
        let mut numbers = line.split_whitespace().map(str::parse::<u32>);
        numbers.next()?.ok().filter(|_| numbers.next().is_some_and(|line| line.is_ok()))
    };
    trace.lines().filter_map(step).collect()
}

#[test]
fn filters_choose_steps() {
    let shown = |options: &str| {
        steps(&Folder::new().sim(&format!("trace loop.s --lanes 4 {options}")).exits(0).stdout)
    };
    assert_eq!(shown("--unfold"), (1..=30).collect::<Vec<_>>());
    assert_eq!(shown("--line 14,20-21"), [8, 15, 22, 29, 30]);
    assert_eq!(shown("--reg s2"), [4, 10, 17, 24]);
    assert_eq!(shown("--lane 0"), [1, 2, 3, 4, 5, 6, 29, 30]);
    assert_eq!(shown("--lane 1 --reg v1"), [1, 8]);
    assert_eq!(shown("--skip 10 --steps 3"), [11, 12, 13]);
}

#[test]
fn folded_trips_account_for_every_step() {
    let folder = Folder::new();
    let nest = "s_mov_b32 s0, 9\n outer: s_mov_b32 s1, 7\n inner: s_add_i32 s1, s1, -1\n s_cmp_lg_u32 s1, 0
        s_cbranch_scc1 inner\n s_cmp_lg_u32 s0, 4\n s_cbranch_scc1 usual\n s_nop 3
        usual: s_add_i32 s0, s0, -1\n s_cmp_lg_u32 s0, 0\n s_cbranch_scc1 outer";
    folder.write("nest.s", nest);
    let trace = folder.sim("trace nest.s --lanes 4").exits(0).says("245 instructions").says("s_nop 3").stdout;
    let folded = trace.lines().filter(|line| line.contains("... trip"));
    let folded = folded.map(|line| line.rsplit(' ').nth(1).unwrap().parse::<usize>().unwrap());
    assert_eq!(steps(&trace).len() + folded.sum::<usize>(), 245, "{trace}");
    assert!(steps(&trace).len() < 70, "{trace}");
}

#[test]
fn a_trace_fits_its_width_and_loses_no_lane() {
    let folder = Folder::new();
    for width in [50, 80, 100, 120, 200] {
        let trace =
            folder.sim(&format!("trace texture.s --exec 0x7100000000000001 --width {width}")).exits(0).stdout;
        let table = trace.split("\n\n").next().unwrap();
        assert!(table.lines().all(|line| line.chars().count() <= width), "{trace}");
        assert!(table.contains("#hhh ....") && table.contains("#hhh ###h"), "{trace}");
    }
}

#[test]
fn the_wave_of_the_finding_is_followed() {
    let folder = Folder::new();
    let launch = "saxpy.s --groups 3 --arg buf:f32x130 --arg buf:f32x192 --arg f32:1 --arg u32:192";
    let trace = folder.sim(&format!("trace {launch}")).exits(1).says("wave 0 of work-group (2, 0, 0)");
    trace.says("out of range in 62 lanes").says("^ memory-fault: ");
    folder.sim(&format!("trace {launch} --group 1")).exits(1).says("stores 256 bytes at arg0+256");
    folder
        .sim("trace loop.s --group-size 70 --all-waves --line 5")
        .exits(0)
        .says("wave 0\n")
        .says("wave 1\n");
}

#[test]
fn bad_choices_are_refused() {
    let folder = Folder::new();
    folder.sim("trace loop.s --wave 1").refuses("there is no wave 1");
    folder.sim("trace loop.s --group 0,1").refuses("there is no work-group (0, 1, 0)");
    folder.sim("trace loop.s --lanes 8 --lane 8").refuses("there is no lane 8");
    folder.sim("trace loop.s --steps 2000001").refuses("2000000");
    folder.sim("trace loop.s --reg r1").refuses("is no register");
    folder.sim("trace loop.s --html loop.s").refuses("would overwrite an input");
    folder.sim("debug loop.s").refuses("needs a terminal");
    folder.sim("trace loop.s --skip 9999 --html out.html").exits(0).says("no page is written");
}

#[test]
fn instructions_findings_and_terms_are_explained() {
    let folder = Folder::new();
    folder
        .sim("explain S_AND_SAVEEXEC_B64")
        .exits(0)
        .says("reads EXEC; writes EXEC, SCC")
        .says("gfx600 to gfx950");
    folder.sim("explain v_add_u32_e32").exits(0).says("gfx801 to gfx810").says("gfx900 to gfx950");
    folder.sim("explain v_fmac_f64 --mcpu tahiti").exits(0).says("gfx600 has no `v_fmac_f64`");
    folder.sim("explain helper-lane").exits(0).says("whole-quad mode");
    folder.sim("explain s_wqm_b46").refuses("did you mean `s_wqm_b64`?");
}
