//! Random blocks leave the same registers at every level, and so whether or not they are fused into host code.
//!
//! The table walk tries each instruction alone. These are for what happens between them: values that stay in
//! the host's registers, spills, masks, and identities across instructions.

use isa_spec::Reg;
use rand::{RngExt, SeedableRng};
use simulator::{Dispatch, Launch, SimdLevel};

use crate::inputs::{Stock, pick};
use crate::{LANES, Random, assemble, chip, run_wave, singles, write_pair};

/// `%v` and `%s` stand for a register, and `%V` and `%S` for a pair. `%x` is any source that can be in a row,
/// and `%y` any scalar one. `%f` and `%F` may have a modifier.
const TEMPLATES: &str = "
    v_mov_b32 %v, %x; v_mov_b32 %v, %v; v_swap_b32 %v, %v; v_not_b32 %v, %x; v_add_u32 %v, %x, %v
    v_sub_u32 %v, %x, %v; v_mul_lo_u32 %v, %v, %x; v_mul_hi_u32 %v, %x, %v; v_mul_hi_u32 %v, %y, 7
    v_and_b32 %v, %x, %v; v_or_b32 %v, %x, %v; v_xor_b32 %v, %x, %v; v_bfi_b32 %v, %v, %x, %v
    v_lshlrev_b32 %v, %x, %v; v_lshrrev_b32 %v, %x, %v; v_ashrrev_i32 %v, %x, %v; v_bfe_u32 %v, %v, %x, 5
    v_alignbit_b32 %v, %v, %v, %x; v_lshlrev_b64 %V, %x, %V; v_lshrrev_b64 %V, %x, %V; v_ashrrev_i64 %V, 9, %S
    v_min_i32 %v, %x, %v; v_max_u32 %v, %x, %v; v_med3_i32 %v, %v, %x, %v; v_mad_u32_u24 %v, %v, %x, %v
    v_add_co_u32 %v, %S, %x, %v; v_addc_co_u32 %v, %S, %v, %v, %S; v_subb_co_u32 %v, vcc, 0, %v, vcc
    v_add_co_u32 %v, vcc, %x, %v & v_addc_co_u32 %v, vcc, %v, %v, vcc; v_mad_u64_u32 %V, %S, %v, %x, %V
    v_cmp_lt_i32 %S, %x, %v; v_cmp_ne_u32 vcc, %x, %v; v_cmp_ge_u32 %S, %y, 3; v_cmp_gt_i64 %S, %V, %V
    v_cmp_eq_u64 vcc, 1, %V; v_cmp_nlt_f32 %S, %f, %v; v_cmp_le_f64 %S, %F, %V; v_cmp_neq_f64 vcc, %S, %V
    v_cndmask_b32 %v, %v, %v, vcc; v_cndmask_b32 %v, 0, 1, %S; v_cndmask_b32 %v, %f, 0, %S
    v_add_f32 %v, %x, %f; v_sub_f32 %v, %f, %x; v_mul_f32 %v, %f, %f; v_fma_f32 %v, %f, %x, %f
    v_add_f64 %V, %F, %S; v_mul_f64 %V, %F, 0.5; v_fma_f64 %V, %F, %F, %F; v_fma_f64 %V, %V, %V, %V
    v_cvt_f32_u32 %v, %x; v_cvt_f32_i32 %v, %x; v_cvt_i32_f32 %v, %f; v_cvt_f32_ubyte2 %v, %x
    v_add_u32_sdwa %v, sext(%v), %v dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1
    s_mov_b32 %s, %y; s_mov_b64 %S, %S; s_mov_b64 %S, -1; s_mov_b32 %s, 0x80000001; s_not_b64 %S, %S
    s_add_u32 %s, %s, %y; s_addc_u32 %s, %y, %s; s_sub_i32 %s, %y, %s; s_add_i32 %s, %s, %y; s_subb_u32 %s, %s, %y
    s_mul_i32 %s, %s, %y; s_min_i32 %s, %s, %y; s_max_u32 %s, %y, %s; s_lshl_b64 %S, %S, %y; s_ashr_i32 %s, %s, %y
    s_lshr_b64 %S, %S, %y; s_and_b64 %S, %S, exec; s_andn2_b64 vcc, %S, vcc; s_xor_b32 %s, %s, %y
    s_cmp_lt_i32 %s, %y; s_cmp_ge_u32 %y, %s; s_cmp_lg_u64 %S, 0; s_cselect_b64 %S, -1, 0; s_cselect_b32 %s, %y, %s";

/// Those that end a run, or a block.
const BREAKS: &str = "
    v_rcp_f32 %v, %f; v_mac_f32 %v, %x, %v; v_mov_b32_dpp %v, %v row_shr:1; v_readfirstlane_b32 %s, %v
    v_writelane_b32 %v, %s, 3; v_add_f16 %v, %x, %v; s_bcnt1_i32_b64 %s, %S; s_or_saveexec_b64 %S, %S
    v_cmpx_ne_u32 vcc, %x, %v; s_mov_b64 exec, -1; s_xor_b64 exec, exec, %S; ds_swizzle_b32 %v, %v offset:31";

const VGPRS: u16 = 40;
const SGPRS: u16 = 24;

/// `spread` is how many registers of each file are in play.
fn operand(kind: char, spread: u16, random: &mut Random) -> String {
    let (vector, scalar) = (random.random_range(0..spread), random.random_range(0..spread.min(SGPRS - 1)));
    let signed = |register: String, random: &mut Random| {
        pick(random, &["@", "@", "-@", "|@|"]).replace('@', &register)
    };
    match kind {
        'x' if random.random() => operand('v', spread, random),
        'x' | 'y' if random.random() => pick(random, &["0", "1", "2", "31", "32", "-1", "1.0"]).into(),
        'x' | 'y' | 's' => format!("s{scalar}"),
        'S' => format!("s[{}:{}]", scalar & !1, scalar | 1),
        'v' => format!("v{vector}"),
        'V' => format!("v[{vector}:{}]", vector + 1),
        'f' => signed(operand('v', spread, random), random),
        _ => signed(operand('V', spread, random), random),
    }
}

fn block(random: &mut Random) -> String {
    let list = |text: &'static str| text.trim().split([';', '\n']).collect::<Vec<_>>();
    let (fusable, breaks) = (list(TEMPLATES), list(BREAKS));
    let favourites: Vec<&str> = (0..pick(random, &[4, 12, 200])).map(|_| pick(random, &fusable)).collect();
    let (spread, breaks_in_20) = (pick(random, &[3, 8, VGPRS - 1]), pick(random, &[0, 0, 1, 5]));
    let mut text = String::new();
    for _ in 0..pick(random, &[2, 6, 20, 64]) {
        let choices = if random.random_ratio(breaks_in_20, 20) { &breaks } else { &favourites };
        let mut parts = pick(random, choices).split('%');
        text.extend(parts.next());
        for part in parts {
            text += &(operand(part.chars().next().expect("a kind follows"), spread, random) + &part[1..]);
        }
        text.push('\n');
    }
    text.replace(" & ", "\n") + &format!("v_mov_b32 v{0}, v{0}\ns_endpgm", VGPRS - 1)
}

fn compare_levels(seeds: std::ops::Range<u64>) {
    let stock = Stock::new(&mut Random::seed_from_u64(0));
    let registers = [Reg::vector(0, VGPRS as u8), Reg::scalar(0, SGPRS as u8), Reg::VCC, Reg::EXEC];
    let registers: Vec<Reg> = registers.into_iter().flat_map(singles).collect();
    for seed in seeds {
        let random = &mut Random::seed_from_u64(seed);
        let (source, values) = (block(random), stock.values(random));
        let program = assemble(&source, chip("gfx900"));
        let rows: Vec<_> = registers.iter().map(|_| pick(random, values)).collect();
        let (some, mode) = (random.random(), pick(random, &[0x3f0, 0x3c0]));
        let exec = pick(random, &[!0, some]);
        let outcomes = SimdLevel::available().into_iter().map(|level| {
            let launch = Launch { simd: Some(level), checks: false, ..Launch::default() };
            let group = run_wave(&Dispatch::new(&program, launch).expect("the launch is valid"), |wave| {
                for (&reg, row) in registers.iter().zip(&rows) {
                    (0..LANES).for_each(|lane| _ = wave.write(reg, lane, row[lane]));
                }
                write_pair(wave, Reg::EXEC, exec);
                wave.set_mode(mode);
            });
            (level, group)
        });
        let outcomes: Vec<_> = outcomes.collect();
        for pair in outcomes.windows(2) {
            let [one, other] = [0, 1].map(|i| &pair[i].1.waves()[0]);
            let context =
                format!("{:?} and {:?}, seed {seed}, EXEC {exec:#x}:\n{source}", pair[0].0, pair[1].0);
            assert_eq!(one.scc(), other.scc(), "SCC at {context}");
            for (&reg, lane) in registers.iter().flat_map(|reg| (0..LANES).map(move |lane| (reg, lane))) {
                assert_eq!(one.read(reg, lane), other.read(reg, lane), "{reg} in lane {lane} at {context}");
            }
        }
    }
}

#[test]
fn random_blocks_agree_at_every_level() {
    compare_levels(0..150);
}

#[test]
#[ignore = "needs an optimised build"]
fn many_random_blocks_agree_at_every_level() {
    compare_levels(150..20_000);
}
