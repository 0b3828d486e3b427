//! Whole dispatches on several threads, and launches that are refused.

use simulator::{Arg, Kind, Launch, Progress, limits};

use crate::{assemble, buffer, run};

/// Each work-item stores its index and adds 1 to a total. Work-group 50 also faults, and stores garbage.
const COUNT: &str = "
    v_lshl_add_u32 v1, s4, 7, v0
    v_lshlrev_b32 v2, 2, v1
    global_store_dword v2, v1, s[0:1]
    v_mov_b32 v3, 0
    v_mov_b32 v4, 1
    global_atomic_add v3, v4, s[2:3]
    s_cmp_lg_u32 s4, 50
    s_cbranch_scc1 1f
    global_store_dword v2, v9, s[0:1]
    global_store_dword v2, v1, s[2:3] offset:8
1:  s_endpgm
";

fn count(groups: u32, threads: usize) -> simulator::Report {
    let args = vec![Arg::Buffer(vec![0; 512 * groups as usize]), Arg::Buffer(vec![0; 4])];
    let (groups, group_size) = (Some([groups, 1, 1]), Some([128, 1, 1]));
    run(
        &assemble(COUNT, "gfx900"),
        Launch { args, groups, group_size, threads: Some(threads), ..Launch::default() },
    )
}

#[test]
fn every_work_item_runs_once() {
    let report = count(50, 3);
    let indices: Vec<u8> = (0..50 * 128u32).flat_map(u32::to_le_bytes).collect();
    assert_eq!(buffer(&report, 0), indices);
    assert_eq!(buffer(&report, 1), (50 * 128u32).to_le_bytes());
    assert_eq!(report.instructions, 50 * 2 * 9);
}

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let alone = count(300, 1);
    let found: Vec<_> =
        alone.findings.iter().map(|finding| (finding.kind, finding.wave.map(|id| id.group))).collect();
    assert_eq!(found, [(Kind::MemoryFault, Some([50, 0, 0]))]);
    for threads in [2, 3, 8] {
        assert!(count(300, threads) == alone, "{threads} threads");
    }
}

#[test]
fn absurd_launches_are_refused_with_their_limit() {
    let program = assemble("s_endpgm", "gfx900");
    for (launch, limit) in [
        (Launch { lanes: Some(65), ..Launch::default() }, 64),
        (Launch { group_size: Some([64, 64, 1]), ..Launch::default() }, limits::GROUP_SIZE.into()),
        (Launch { groups: Some([u32::MAX; 3]), ..Launch::default() }, limits::WORK_ITEMS),
        (Launch { args: vec![Arg::Lds(u32::MAX)], ..Launch::default() }, 65536),
        (Launch { threads: Some(1 << 20), ..Launch::default() }, limits::THREADS as u64),
    ] {
        let error = simulator::run(&program, launch, &Progress::default()).unwrap_err().to_string();
        assert!(error.contains(&limit.to_string()), "{error}");
    }
}
