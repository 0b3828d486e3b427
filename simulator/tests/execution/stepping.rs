//! A wave that is stepped, or suspended and copied, ends as one that runs through. Steps take no short cuts,
//! so this also tests those that whole blocks take.

use isa_spec::{Program, Reg};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use simulator::{Arg, Dispatch, Group, Launch, Machine, Status};

use crate::assemble;

/// `V`, `S` and `P` stand for a VGPR, an SGPR and a pair of SGPRs, and `X` for either kind or a constant.
const TEMPLATES: &[&str] = &[
    "v_mov_b32 V, X",
    "v_mov_b32 V, S",
    "v_add_co_u32 V, vcc, X, V\n v_addc_co_u32 V, vcc, V, V, vcc",
    "v_mov_b32 v2, S\n v_add_co_u32 V, vcc, X, V\n v_addc_co_u32 v2, vcc, v2, V, vcc",
    "v_add_co_u32 V, P, X, V\n v_addc_co_u32 V, P, 0, V, P",
    "v_add_co_u32 V, vcc, vcc_lo, V",
    "v_xor_b32 V, X, V",
    "v_fma_f32 V, X, V, V",
    "v_lshlrev_b64 v[2:3], V, P",
    "v_mad_u64_u32 v[3:4], P, V, V, v[1:2]",
    "v_cmp_lt_u32 P, X, V",
    "v_cndmask_b32 V, V, V, P",
    "v_readlane_b32 S, V, 3",
    "v_writelane_b32 V, S, 3",
    "v_mov_b32_dpp V, V row_shr:1 row_mask:0xf bank_mask:0xf",
    "s_add_u32 S, S, S",
    "s_cselect_b32 S, S, 7",
    "s_and_b64 P, P, P",
    "s_and_b64 exec, s[12:13], s[14:15]",
    "s_or_saveexec_b64 P, s[14:15]",
    "s_mov_b64 exec, -1",
    "ds_write_b32 v7, V",
    "ds_read_b32 V, v7",
    "ds_read_b32 V, v7 offset:512",
    "ds_read_u16 V, v7 offset:2",
    "global_store_dword v7, V, s[0:1]",
    "global_load_dword V, v7, s[0:1]",
];

pub fn random_program(random: &mut impl Rng) -> String {
    let mut source = String::from("v_lshlrev_b32 v7, 2, v0\n s_mov_b64 vcc, 0\n s_cmp_eq_u32 0, 0\n");
    for index in (1..6).filter(|_| random.random_ratio(7, 8)) {
        source += &format!("v_mul_lo_u32 v{index}, v0, -{index}\n");
    }
    for index in 4..16 {
        if index > 9 || random.random_ratio(7, 8) {
            source += &format!("s_mov_b32 s{index}, {}\n", random.next_u32());
        }
    }
    for _ in 0..40 {
        for letter in TEMPLATES[random.random_range(0..TEMPLATES.len())].chars().chain(['\n']) {
            match if letter == 'X' { ['V', 'S', '5'][random.random_range(0..3)] } else { letter } {
                'V' => source += &format!("v{}", random.random_range(1..6)),
                'S' => source += &format!("s{}", random.random_range(4..10)),
                'P' => source += ["s[4:5]", "s[6:7]", "vcc"][random.random_range(0..3)],
                other => source.push(other),
            }
        }
    }
    source
}

fn dispatch(program: &Program) -> Dispatch<'_> {
    Dispatch::new(program, Launch { args: vec![Arg::Buffer(vec![0; 256])], ..Launch::default() }).unwrap()
}

fn finish(dispatch: &Dispatch, group: &mut Group, stride: u64) {
    let mut machine = Machine::new(dispatch);
    while machine.run(group, 0, stride) == Status::Ready {}
}

fn assert_same_registers(a: &Group, b: &Group, source: &str) {
    let (a, b) = (&a.waves()[0], &b.waves()[0]);
    assert_eq!((a.exec(), a.vcc(), a.scc(), a.steps()), (b.exec(), b.vcc(), b.scc(), b.steps()), "{source}");
    for reg in (1..6).map(|index| Reg::vector(index, 1)).chain((4..10).map(|index| Reg::scalar(index, 1))) {
        for lane in 0..64 {
            let seen = [a, b].map(|wave| (wave.read(reg, lane), wave.garbage(reg, lane)));
            assert_eq!(seen[0], seen[1], "{reg} in lane {lane} after\n{source}");
        }
    }
}

#[test]
fn stepping_and_running_agree_on_values_and_garbage() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    for _ in 0..300 {
        let source = random_program(&mut random);
        let program = assemble(&source, "gfx900");
        let [(run, ran), (step, stepped)] = [u64::MAX, 1].map(|stride| {
            let dispatch = dispatch(&program);
            let mut group = dispatch.start_group(0);
            finish(&dispatch, &mut group, stride);
            (dispatch.into_arguments(), group)
        });
        assert_eq!(ran.waves()[0].status(), Status::Ended);
        assert_same_registers(&ran, &stepped, &source);
        assert_eq!(run, step, "{source}");
    }
}

#[test]
fn a_snapshot_can_be_run_again() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    for _ in 0..50 {
        let source = random_program(&mut random);
        let program = assemble(&source, "gfx900");
        let dispatch = dispatch(&program);
        let mut group = dispatch.start_group(0);
        Machine::new(&dispatch).run(&mut group, 0, 35);
        let (mut copy, memory) = (group.clone(), dispatch.snapshot_memory());
        finish(&dispatch, &mut group, u64::MAX);
        dispatch.restore_memory(&memory);
        finish(&dispatch, &mut copy, u64::MAX);
        assert_same_registers(&group, &copy, &source);
    }
}
