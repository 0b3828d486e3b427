//! The cycle model. Expected cycles follow from the figures in the chip files and in AMD's guides.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use simulator::timing::{Chip, Limit, Request, Stall, Timing};
use simulator::{Arg, Kind, Launch, Report, SimdLevel, Verdict};

use crate::{assemble, buffer, run};

/// An MI100 with some fields changed.
fn chip(changes: &str) -> Chip {
    Chip::parse(&format!(r#"(version: 1, name: "test", like: "mi100", {changes})"#)).unwrap()
}

fn launch(groups: u32, waves: u32) -> Launch {
    Launch {
        groups: Some([groups, 1, 1]),
        group_size: Some([64 * waves, 1, 1]),
        args: vec![Arg::Buffer(vec![0; 1 << 16])],
        timing: Some(Request::default()),
        ..Launch::default()
    }
}

fn on(chip: Chip, launch: Launch) -> Launch {
    Launch { timing: Some(Request { chip: Some(chip), timeline: true, is_warm: false }), ..launch }
}

/// Instructions are separated by `|`.
fn report(code: &str, launch: Launch) -> Report {
    run(&assemble(&code.replace('|', "\n"), "gfx908"), launch)
}

fn timing(code: &str, launch: Launch) -> Timing {
    let report = report(code, Launch { checks: false, ..launch });
    report.timing.unwrap_or_else(|| panic!("{:?} in\n{code}", report.findings))
}

/// The cycles that each further repetition adds, for all waves of a work-group together.
fn cost(setup: &str, body: &str, waves: u32) -> u64 {
    let cycles =
        |count| timing(&format!("{setup}|.rept {count}|{body}|.endr|s_endpgm"), launch(1, waves)).cycles;
    (cycles(32) - cycles(16)) / 16
}

fn stall(timing: &Timing, cause: Stall) -> u64 {
    timing.stalls.iter().find(|&&(each, _)| each == cause).unwrap().1
}

#[test]
fn instructions_take_their_published_times() {
    for (body, cycles) in [
        ("v_add_f32 v1, v0, v0", 4),
        ("v_rcp_f32 v1, v0", 16),
        ("v_mul_lo_u32 v1, v0, v0", 16),
        ("v_fma_f64 v[2:3], 1.0, 1.0, 1.0", 8),
        ("s_or_saveexec_b64 s[2:3], -1", 8),
        ("s_nop 3", 16),
        ("s_cbranch_execz 0", 4),
        ("s_branch 0", 20),
        ("s_cmp_eq_u32 0, 1|s_cbranch_scc1 0", 12),
        ("v_readfirstlane_b32 s2, v0|s_mov_b32 s3, s2", 24),
        ("v_mfma_f32_32x32x2f32 a[0:15], v0, v0, a[0:15]|v_mov_b32 v1, v0", 64),
        ("s_load_dword s2, s[0:1], 0|s_waitcnt lgkmcnt(0)", 48),
        ("ds_read_b32 v2, v1|s_waitcnt lgkmcnt(0)", 48),
        ("global_load_dword v2, v1, s[0:1]|s_waitcnt vmcnt(0)", 132),
        ("global_load_dword v2, v1, s[0:1] glc|s_waitcnt vmcnt(0)", 264),
    ] {
        assert_eq!(cost("v_mov_b32 v1, 0", body, 1), cycles, "{body}");
    }
}

#[test]
fn waves_share_a_simd_but_not_across_classes() {
    let costs = [4, 8, 16].map(|waves| cost("", "v_mov_b32 v1, v0", waves));
    assert_eq!(costs, [4, 8, 16]);
    assert_eq!(cost("", "v_mov_b32 v1, v0|s_mov_b32 s2, 0", 8), 8);
}

#[test]
fn lds_banks_conflict_among_32_lanes() {
    let banks = |address: &str, access: &str| {
        let timing = timing(&format!("{address}|{access}"), launch(1, 1));
        let (_, busy) = timing.units.iter().find(|(name, _)| name == "LDS").unwrap();
        (busy * timing.cycles as f64).round() as u32
    };
    for (stride, cycles) in [(0, 2), (4, 2), (8, 4), (12, 2), (64, 32), (128, 64), (132, 2)] {
        assert_eq!(
            banks(&format!("v_mul_u32_u24 v1, {stride}, v0"), "ds_read_b32 v2, v1"),
            cycles,
            "{stride}"
        );
    }
    let two_words_of_one_bank = "v_and_b32 v1, 1, v0|v_lshlrev_b32 v1, 7, v1";
    assert_eq!(banks(two_words_of_one_bank, "ds_read_b32 v2, v1"), 4);
    assert_eq!(banks("v_lshlrev_b32 v1, 4, v0", "ds_read_b128 v[4:7], v1"), 8);
    assert_eq!(banks("v_mov_b32 v1, 0", "ds_add_u32 v1, v0"), 64);
}

#[test]
fn an_access_touches_the_lines_of_its_active_lanes() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(6);
    for _ in 0..60 {
        let (words, name) =
            *[(1, "dword v4"), (2, "dwordx2 v[4:5]"), (4, "dwordx4 v[4:7]")].choose(&mut random).unwrap();
        let (stride, start) =
            (*[0, 4, 8, 16, 20, 200].choose(&mut random).unwrap(), 4 * random.random_range(0..32u64));
        let exec = *[!0, 0xff00, random.random::<u64>() | 1].choose(&mut random).unwrap();
        let code = format!("v_mul_u32_u24 v1, {stride}, v0|global_load_{name}, v1, s[0:1] offset:{start}");
        let lanes = (0..64).filter(|lane| exec >> lane & 1 != 0);
        let lines: std::collections::BTreeSet<u64> = lanes
            .flat_map(|lane| (0..words).map(move |word| (start + lane * stride + 4 * word) / 64))
            .collect();
        let timing = timing(&code, Launch { exec: Some(exec), ..launch(1, 1) });
        let l1 = timing.caches.iter().find(|cache| cache.name == "L1").unwrap();
        assert_eq!(l1.misses, lines.len() as u64, "{code} under {exec:x}");
    }
}

#[test]
fn coalescing_and_l1_banks_decide_the_rate_of_loads() {
    for (stride, cycles) in [(0, 4), (4, 4), (8, 32), (12, 16), (16, 64)] {
        let setup = format!(
            "v_and_b32 v1, 63, v0|v_mul_u32_u24 v1, {stride}, v1|global_load_dword v2, v1, s[0:1]|s_waitcnt 0"
        );
        assert_eq!(cost(&setup, "global_load_dword v2, v1, s[0:1]", 4), 4 * cycles, "{stride}");
    }
}

#[test]
fn a_hit_waits_behind_the_miss_of_another_wave() {
    let waited = |other: &str| {
        let code = format!(
            "v_mov_b32 v1, 0|global_load_dword v2, v1, s[0:1]|s_waitcnt 0|v_readfirstlane_b32 s2, v0|s_barrier|\
             s_cmp_eq_u32 s2, 0|s_cbranch_scc1 first|{other}|s_endpgm|first:|global_load_dword v2, v1, s[0:1]|s_waitcnt 0"
        );
        timing(&code, launch(1, 2)).lines.last().unwrap().stall_cycles
    };
    assert!(waited("s_nop 0") < 132 && waited("global_load_dword v2, v1, s[0:1] offset:1024") > 500);
}

#[test]
fn a_warm_run_finds_its_data_in_the_shared_caches_but_not_its_results() {
    let code = "s_load_dword s2, s[0:1], 0|s_waitcnt 0|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 fresh|s_sleep 99|fresh:|\
                v_mov_b32 v1, 0|v_mov_b32 v2, 1|global_store_dword v1, v2, s[0:1]";
    let [cold, warm] = [false, true].map(|is_warm| {
        timing(code, Launch { timing: Some(Request { is_warm, ..Request::default() }), ..launch(1, 1) })
    });
    assert_eq!(cold.cycles - warm.cycles, 540 - 264);
    let dram = |timing: &Timing| timing.units.iter().find(|(name, _)| name == "DRAM").unwrap().1;
    assert!(dram(&warm) > 0.0, "the store is written back again");
}

#[test]
fn the_dispatcher_limits_waves_and_work_groups() {
    let cycles = |waves| {
        let chip = chip("waves_per_cycle: 0.25, groups_per_cycle: 0.125");
        timing("s_endpgm", on(chip, launch(200, waves))).cycles.div_ceil(50) / 2
    };
    assert_eq!([1, 2, 4].map(cycles), [16, 16, 32]);
}

#[test]
fn a_run_of_instructions_shares_its_wait_for_the_alu() {
    let lines = timing("v_mov_b32 v1, v0|v_rcp_f32 v1, v0|v_mov_b32 v1, v0", launch(1, 16)).lines;
    let [first, slow, last] = [0, 1, 2].map(|index| lines[index].stall_cycles);
    assert!(first > 0 && slow.abs_diff(4 * first) < 6 && last.abs_diff(first) < 2, "{lines:?}");
}

#[test]
fn a_chip_file_needs_none_of_the_later_fields() {
    let later = ["groups_per_cycle", "division", "bank_conflicts"];
    let lines = include_str!("../../chips/tahiti.ron").lines();
    let text: Vec<_> = lines.filter(|line| !later.iter().any(|field| line.contains(field))).collect();
    let with_defaults =
        Chip::parse(r#"(version: 1, name: "tahiti", like: "tahiti", l1: (bank_conflicts: true))"#);
    assert_eq!(Chip::parse(&text.join("\n")).unwrap(), with_defaults.unwrap());
}

#[test]
fn dram_bandwidth_bounds_a_stream() {
    let code = "v_lshlrev_b32 v1, 4, v0|.rept 32|global_load_dwordx4 v[4:7], v1, s[0:1]|v_add_u32 v1, 1024, v1|.endr";
    let one_byte_a_cycle = chip("clock_mhz: 1000, dram: (read_gb_per_s: 1)");
    let cycles = timing(code, on(one_byte_a_cycle, launch(1, 1))).cycles;
    assert!((32 * 1024..34 * 1024).contains(&cycles), "{cycles}");
}

#[test]
fn occupancy_names_its_limit() {
    let occupancy = |code: &str, launch| {
        let occupancy = timing(code, launch).occupancy;
        (occupancy.waves_per_simd(), occupancy.limit)
    };
    assert_eq!(occupancy("v_mov_b32 v23, 0", launch(1, 1)), (10.0, Limit::WaveSlots));
    assert_eq!(occupancy("v_mov_b32 v24, 0", launch(1, 1)), (9.0, Limit::Vgprs));
    assert_eq!(occupancy("s_mov_b32 s90, 0", launch(1, 1)), (8.0, Limit::Sgprs));
    assert_eq!(occupancy("s_nop 0", launch(1, 2)), (8.0, Limit::Barriers));
    assert_eq!(occupancy("s_nop 0", launch(1, 16)), (8.0, Limit::GroupSize));
    assert_eq!(occupancy("s_nop 0", Launch { dynamic_lds: Some(20_000), ..launch(1, 4) }), (3.0, Limit::Lds));
    let too_large = report("v_mov_b32 v200, 0", launch(1, 16));
    assert_eq!((too_large.findings[0].kind, too_large.cycles()), (Kind::Unsupported, None));
}

#[test]
fn work_groups_spread_over_compute_units() {
    let cycles = |units: u32| {
        let launch = on(chip(&format!("compute_units: {units}")), launch(32, 4));
        timing(".rept 60|v_rcp_f32 v1, v0|.endr", launch).cycles
    };
    for (units, least) in [(1, 32 * 960), (4, 8 * 960), (32, 960)] {
        assert!((least..least + 400).contains(&cycles(units)), "{units}: {}", cycles(units));
    }
}

#[test]
fn a_barrier_waits_for_the_slowest_wave_but_not_for_one_that_ended() {
    let code = "v_readfirstlane_b32 s2, v0|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 meet|s_sleep 10|s_cmp_eq_u32 s2, 64|\
                s_cbranch_scc1 meet|s_endpgm|meet:|s_barrier|s_endpgm";
    let waited = stall(&timing(code, launch(1, 3)), Stall::Barrier);
    assert!((640..720).contains(&waited), "{waited}");
}

/// Each work-group counts itself in, and then waits for all of them.
fn meeting(groups: u32) -> String {
    format!(
        "v_mov_b32 v1, 0|v_mov_b32 v2, 1|s_mov_b64 exec, 1|global_atomic_add v1, v2, s[0:1]|again:|\
         global_load_dword v3, v1, s[0:1] glc|s_waitcnt vmcnt(0)|v_cmp_gt_u32 vcc, {groups}, v3|s_cbranch_vccnz again"
    )
}

#[test]
fn work_groups_can_wait_for_each_other_if_they_all_fit() {
    let small = |groups| Launch {
        max_steps: Some(4000),
        threads: Some(1),
        ..on(chip("compute_units: 2, capacity: (waves: 1)"), launch(groups, 1))
    };
    let fits = report(&meeting(8), small(8));
    assert_eq!((fits.verdict(), buffer(&fits, 0)[0]), (Verdict::Ok, 8), "{:?}", fits.findings);
    assert!(fits.cycles().unwrap() < 3000, "{:?}", fits.cycles());

    let too_many = report(&meeting(9), small(9));
    assert_eq!((too_many.findings[0].kind, too_many.cycles()), (Kind::StepBudget, None));
    assert!(too_many.findings[0].details[0].contains("holds 8 work-groups"));

    let never = report(&meeting(9), small(8));
    assert_eq!((never.findings[0].kind, never.cycles()), (Kind::Hang, None));
}

#[test]
fn checks_still_report() {
    let report = report("s_load_dword s2, s[0:1], 0|s_add_u32 s3, s2, 1", launch(1, 1));
    assert_eq!(report.findings[0].kind, Kind::Waitcnt);
    assert!(report.cycles().is_some());
}

#[test]
fn random_programs_account_for_every_cycle_alike_at_each_level() {
    const POOL: [&str; 17] = [
        "v_add_f32 v2, v0, v0",
        "v_sqrt_f32 v2, v0",
        "v_cmp_gt_u32 vcc, 20, v0",
        "s_add_u32 s4, s5, 1",
        "s_xor_b64 exec, exec, 0x55",
        "s_nop 1",
        "s_barrier",
        "s_waitcnt vmcnt(1) lgkmcnt(0)",
        "s_load_dwordx8 s[8:15], s[0:1], 48",
        "ds_read2_b32 v[2:3], v1 offset1:9",
        "ds_bpermute_b32 v2, v1, v0",
        "global_load_dwordx2 v[2:3], v1, s[0:1]",
        "global_store_dword v1, v0, s[0:1]",
        "global_atomic_add v1, v0, s[0:1]",
        "buffer_wbinvl1",
        "flat_load_dword v2, v[6:7]",
        "v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]",
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    for _ in 0..6 {
        let body: Vec<&str> = (0..20).map(|_| *POOL.choose(&mut random).unwrap()).collect();
        let code = format!(
            "v_mul_u32_u24 v1, 24, v0|v_add_u32 v6, s0, v1|v_mov_b32 v7, s1|s_mov_b32 s2, 5|top:|{}|s_sub_u32 s2, s2, 1|s_cbranch_scc0 top",
            body.join("|")
        );
        let launch = on(chip("compute_units: 2, capacity: (waves: 1)"), launch(5, random.random_range(1..4)));
        let launch = Launch { checks: false, ..launch };
        let whole = report(&code, launch.clone());
        let first = whole.timing.unwrap();
        let sum =
            |field: fn(&simulator::timing::LineTiming) -> u64| first.lines.iter().map(field).sum::<u64>();
        assert_eq!(sum(|line| line.instructions), whole.instructions, "{code}");
        assert_eq!(sum(|line| line.issue_cycles + line.stall_cycles), first.wave_cycles, "{code}");
        assert_eq!(sum(|line| line.stall_cycles), first.stalls.iter().map(|stall| stall.1).sum(), "{code}");
        for simd in SimdLevel::available() {
            assert_eq!(timing(&code, Launch { simd: Some(simd), threads: Some(2), ..launch.clone() }), first);
        }
    }
}

#[test]
fn bad_chip_files_say_what_is_wrong() {
    for (text, message) in [
        ("(name: \"x\"", "line 1"),
        ("[]", "a chip looks like"),
        ("(name: \"x\")", "add `version: 1,`"),
        ("(version: 2)", "has version 2"),
        ("(version: 1, name: \"x\")", "missing field"),
        ("(version: 1, like: \"mi100\")", "no `name`"),
        ("(version: 1, name: \"x\", like: \"mi1\")", "mi100"),
        ("(version: 1, name: \"x\", like: \"mi100\", l1: (size: 1))", "size"),
        ("(version: 1, name: \"x\", like: \"mi100\", l1: (bytes: -1))", "l1.bytes"),
        (
            "(version: 1, name: \"x\", like: \"mi100\", compute_units: 0)",
            "`compute_units` is 0, and must be from 1",
        ),
        (
            "(version: 1, name: \"x\", like: \"mi100\", rates: (fma: 6))",
            "`rates.fma` must be a multiple of 4",
        ),
        ("(version: 1, name: \"x\", like: \"mi100\", waves_per_cycle: NaN)", "waves_per_cycle"),
        ("(version: 1, name: \"x\", like: \"mi100\", caches: [])", "one to three levels"),
    ] {
        let error = Chip::parse(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}
