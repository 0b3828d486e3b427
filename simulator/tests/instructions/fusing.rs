//! Random blocks leave the same registers at every level, and so whether or not they are fused into host code.
//!
//! The table walk tries each instruction alone. These are for what happens between them: values that stay in
//! the host's registers, spills, masks, and identities across instructions.

use isa_spec::{Program, Reg};
use rand::{RngExt, SeedableRng};
use simulator::{Arg, Dispatch, Launch, Machine, SimdLevel, Wave};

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
    v_rcp_f32 %v, %f; v_rsq_f32 %v, %x; v_sqrt_f32 %v, %f; v_rsq_f64 %V, %F; v_rcp_f64 %V, %S; v_floor_f32 %v, %x
    v_rndne_f64 %V, %F; v_cvt_f32_u32 %v, %x
    v_max_f64 %V, s[4:5], s[4:5]; v_min_f64 %V, 1.0, 1.0; v_fma_f64 %V, 2.0, 2.0, 2.0; v_cmp_nlt_f64 %S, 0, 0
    v_max_f32 %v, %x, %f; v_min_f32 %v, %f, %v; v_min_f64 %V, %F, %V; v_max_f64 %V, %F, 1.0
    v_div_scale_f32 %v, vcc, %v, %x, %v; v_div_fmas_f32 %v, %v, %f, %v; v_div_fixup_f32 %v, %f, %v, %x
    v_div_scale_f64 %V, %S, %V, %V, 1.0; v_div_fmas_f64 %V, %V, %F, %V; v_div_fixup_f64 %V, %V, %F, %V
    v_cvt_f32_i32 %v, %x; v_cvt_i32_f32 %v, %f; v_cvt_f32_ubyte2 %v, %x
    v_add_u32_sdwa %v, sext(%v), %v dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1
    s_mov_b32 %s, %y; s_mov_b64 %S, %S; s_mov_b64 %S, -1; s_mov_b32 %s, 0x80000001; s_not_b64 %S, %S
    s_add_u32 %s, %s, %y; s_addc_u32 %s, %y, %s; s_sub_i32 %s, %y, %s; s_add_i32 %s, %s, %y; s_subb_u32 %s, %s, %y
    s_mul_i32 %s, %s, %y; s_min_i32 %s, %s, %y; s_max_u32 %s, %y, %s; s_lshl_b64 %S, %S, %y; s_ashr_i32 %s, %s, %y
    s_lshr_b64 %S, %S, %y; s_and_b64 %S, %S, exec; s_andn2_b64 vcc, %S, vcc; s_xor_b32 %s, %s, %y
    s_cmp_lt_i32 %s, %y; s_cmp_ge_u32 %y, %s; s_cmp_lg_u64 %S, 0; s_cselect_b64 %S, -1, 0; s_cselect_b32 %s, %y, %s";

/// Those that end a run, or a block.
const BREAKS: &str = "
    v_exp_f32 %v, %f; v_mac_f32 %v, %x, %v; v_mov_b32_dpp %v, %v row_shr:1; v_readfirstlane_b32 %s, %v
    v_writelane_b32 %v, %s, 3; v_add_f16 %v, %x, %v; s_bcnt1_i32_b64 %s, %S; s_or_saveexec_b64 %S, %S
    v_cmpx_ne_u32 vcc, %x, %v; s_mov_b64 exec, -1; s_xor_b64 exec, exec, %S; ds_swizzle_b32 %v, %v offset:31";

/// Those that make several blocks, all of which can be fused.
const BRANCHES: &str = "
    s_and_saveexec_b64 s[34:35], %S & s_cbranch_execz 1f & v_add_u32 %v, %x, %v & 1: s_or_b64 exec, exec, s[34:35]
    v_cmp_lt_u32 vcc, %x, %v & s_cbranch_vccnz 1f & v_mov_b32 %v, %x & 1:; s_andn2_b64 exec, exec, %S
    s_cmp_eq_u32 s32, 3 & s_cbranch_scc0 1f & s_not_b64 exec, exec & 1:; s_mov_b64 exec, -1; s_mov_b32 exec_hi, %y";

/// The addresses are in the registers that [`aim`] sets. `%o` is an offset.
const ACCESSES: &str = "
    global_load_dword %v, v[40:41], off offset:%o; global_store_dword v[40:41], %v, off offset:%o
    global_load_dword %v, v42, s[24:25] offset:-%o; global_store_dword v42, %v, s[24:25] offset:%o
    global_load_dwordx2 %V, v42, s[24:25]; global_load_sbyte %v, v[40:41], off; global_store_byte v42, %v, s[24:25]
    global_load_ushort %v, v42, s[24:25] offset:%o; global_store_short v[40:41], %v, off
    flat_load_dword %v, v[40:41] offset:%o; flat_store_dword v[40:41], %v; global_atomic_add v[40:41], %v, off
    ds_read_b32 %v, v42 offset:%o; ds_write_b32 v42, %v offset:%o; ds_read2_b32 %V, v42 offset1:1
    ds_write2_b32 v42, %v, %v offset1:64; ds_add_u32 v42, %v offset:%o; ds_add_rtn_u32 %v, v42, %v; s_mov_b32 m0, 64 & s_nop 0 & ds_append %v
    ds_read_b32 v1, v42 & ds_write_b32 v42, %v & ds_write_b32 v42, v1 offset:%o & v_mov_b32 v1, %x
    ds_read_u8 %v, v42; ds_write_b16 v42, %v offset:%o
    scratch_load_dword %v, v43, off offset:%o; scratch_store_dword v43, %v, off offset:%o
    scratch_load_dword %v, off, s26 offset:%o; scratch_store_dword off, %v, s26
    buffer_load_dword %v, v43, s[28:31], s27 offen offset:%o; buffer_store_dword %v, v43, s[28:31], 0 offen
    buffer_store_dword %v, off, s[28:31], s27 offset:%o
    s_load_dword %s, s[24:25], %o; s_load_dwordx2 %S, s[24:25], s26; s_load_dwordx4 s[4:7], s[24:25], %o
    v_add_u32 v42, 4, v42; v_add_co_u32 v40, vcc, 8, v40 & v_addc_co_u32 v41, vcc, 0, v41, vcc
    v_add_u32 %v, %x, %v; v_mov_b32 %v, %x; v_xor_b32 %v, %v, %v; s_waitcnt 0";

const BUFFER_BYTES: u32 = 2048;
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
        'o' => pick(random, &[0, 0, 4, 8, 64, 2]).to_string(),
        'v' => format!("v{vector}"),
        'V' => format!("v[{vector}:{}]", vector + 1),
        'f' => signed(operand('v', spread, random), random),
        _ => signed(operand('V', spread, random), random),
    }
}

fn block(templates: &'static str, random: &mut Random) -> String {
    let list = |text: &'static str| text.trim().split([';', '\n']).collect::<Vec<_>>();
    let laps = pick(random, &[1, 12]);
    let (fusable, breaks) = (list(templates), list(if laps == 1 { BREAKS } else { BRANCHES }));
    let favourites: Vec<&str> = (0..pick(random, &[4, 12, 200])).map(|_| pick(random, &fusable)).collect();
    let (spread, breaks_in_20) = (pick(random, &[3, 8, VGPRS - 1]), pick(random, &[0, 0, 1, 5]));
    let mut text = format!("s_mov_b32 s32, {laps}\nloop:\n");
    for _ in 0..pick(random, if laps == 1 { &[2, 6, 20, 64] } else { &[2, 4, 6, 12] }) {
        let choices = if random.random_ratio(if laps == 1 { breaks_in_20 } else { 6 }, 20) {
            &breaks
        } else {
            &favourites
        };
        let mut parts = pick(random, choices).split('%');
        text.extend(parts.next());
        for part in parts {
            text += &(operand(part.chars().next().expect("a kind follows"), spread, random) + &part[1..]);
        }
        text.push('\n');
    }
    if laps > 1 {
        text += "s_add_u32 s32, s32, -1 & s_cmp_lg_u32 s32, 0 & s_cbranch_scc1 loop & ";
    }
    text.replace(" & ", "\n") + "v_mov_b32 v43, v43\ns_endpgm"
}

fn compare_levels(seeds: std::ops::Range<u64>) {
    let stock = Stock::new(&mut Random::seed_from_u64(0));
    let registers = [Reg::vector(0, VGPRS as u8), Reg::scalar(0, SGPRS as u8), Reg::VCC, Reg::EXEC];
    let registers: Vec<Reg> = registers.into_iter().flat_map(singles).collect();
    for seed in seeds {
        let random = &mut Random::seed_from_u64(seed);
        let (source, values) = (block(TEMPLATES, random), stock.values(random));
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
            assert_eq!((one.scc(), one.steps()), (other.scc(), other.steps()), "at {context}");
            for (&reg, lane) in registers.iter().flat_map(|reg| (0..LANES).map(move |lane| (reg, lane))) {
                assert_eq!(one.read(reg, lane), other.read(reg, lane), "{reg} in lane {lane} at {context}");
            }
        }
    }
}

/// Sets the address registers. The same `shape` gives the same pattern, mostly in bounds and seldom spoilt.
fn aim(wave: &mut Wave, buffer: u64, shape: u64, random: &mut Random) {
    let shape = &mut Random::seed_from_u64(shape);
    let (step, row) =
        pick(shape, &[(4, 64), (4, 64), (0, 0), (1, 16), (2, 32), (4, 128), (0, 4), (4, 0), (8, 128)]);
    let start =
        pick(random, &[64, 64, 64, 128, 256, 0, 1, BUFFER_BYTES - 256, BUFFER_BYTES - 252, -4i32 as u32]);
    let start = if shape.random() { 64 } else { start };
    let (stray, private) = (random.random_range(0..8 * LANES), pick(random, &[0, 0, 0, 4, 8, 2]));
    for lane in 0..LANES {
        let offset = start.wrapping_add(step * (lane as u32 % 16) + row * (lane as u32 / 16));
        let address = buffer + u64::from(offset);
        let words = [address as u32, (address >> 32) as u32, offset, private];
        for (index, word) in (0..).zip(words) {
            let is_stray = stray == usize::from(index) * LANES + lane && random.random();
            wave.write(Reg::vector(40 + index, 1), lane, word ^ u32::from(is_stray) << 2);
        }
    }
    write_pair(wave, Reg::scalar(24, 2), buffer);
    let [low, high] = Program::SCRATCH_DESCRIPTOR;
    for (reg, word) in
        singles(Reg::scalar(26, 6)).zip([private, pick(random, &[0, 256]), low, high, !0, 0xe0_0000])
    {
        wave.write(reg, 0, word);
    }
}

/// All that can be seen after each of several runs of one block, whose addresses change under the same host code.
fn rounds(program: &Program, level: SimdLevel, seed: u64) -> Vec<String> {
    let random = &mut Random::seed_from_u64(seed);
    let bytes = (0..BUFFER_BYTES).map(|_| random.random()).collect();
    let launch = Launch {
        simd: Some(level),
        checks: random.random_ratio(3, 4),
        group_size: Some([128, 1, 1]),
        args: vec![Arg::Buffer(bytes)],
        ..Launch::default()
    };
    let dispatch = Dispatch::new(program, launch).expect("the launch is valid");
    let (mut machine, mut group) = (Machine::new(&dispatch), dispatch.start_group(0));
    let halves = singles(Reg::scalar(0, 2)).filter_map(|reg| group.waves()[0].read(reg, 0));
    let buffer = halves.zip([0, 32]).map(|(word, shift)| u64::from(word) << shift).sum();
    let registers: Vec<Reg> =
        [Reg::vector(0, 44), Reg::scalar(0, SGPRS as u8), Reg::VCC].into_iter().flat_map(singles).collect();
    let mut seen = Vec::new();
    for round in 0..16 {
        // When both waves have ended, the race check starts afresh.
        let index = random.random_range(0..2);
        if random.random() {
            group.waves_mut()[1 - index].resume_at(0);
        }
        let wave = &mut group.waves_mut()[index];
        for &reg in &registers {
            let word: u32 = random.random();
            (0..LANES)
                .for_each(|lane| _ = wave.write(reg, lane, word.rotate_left(lane as u32) ^ lane as u32));
        }
        let (some, shape) = (random.random(), pick(random, &[seed, seed, seed, round]));
        write_pair(wave, Reg::EXEC, pick(random, &[!0, !0, !0, some, some, 1 << 37, 0]));
        aim(wave, buffer, shape, random);
        wave.resume_at(0);
        let status = machine.run(&mut group, index, 1000);
        let wave = &group.waves()[index];
        let contents = registers.iter().map(|&reg| {
            (0..LANES)
                .flat_map(|lane| [wave.read(reg, lane), wave.garbage(reg, lane)])
                .flatten()
                .fold(0u32, |hash, word| hash.rotate_left(5).wrapping_mul(31) ^ word)
        });
        seen.push(format!(
            "round {round}: {status:?} after {} steps, {:x?}",
            wave.steps(),
            contents.collect::<Vec<_>>()
        ));
    }
    seen.extend(machine.findings().map(|finding| format!("{finding:?}")));
    drop(machine);
    seen.push(format!("{:?}", dispatch.into_arguments()));
    seen
}

fn compare_rounds(source: &str, seed: u64) {
    let program = assemble(source, chip("gfx900"));
    let expected = rounds(&program, SimdLevel::Baseline, seed);
    for level in SimdLevel::available().into_iter().filter(|&level| level != SimdLevel::Baseline) {
        for (seen, expected) in rounds(&program, level, seed).iter().zip(&expected) {
            assert_eq!(seen, expected, "{level:?}, seed {seed}:\n{source}");
        }
    }
}

fn compare_accesses(seeds: std::ops::Range<u64>) {
    seeds.for_each(|seed| compare_rounds(&block(ACCESSES, &mut Random::seed_from_u64(seed)), seed));
}

#[test]
fn random_blocks_agree_at_every_level() {
    compare_levels(0..150);
    compare_accesses(0..25);
}

/// Loads whose registers are used again, so that only what comes after a store needs their values.
#[test]
fn loads_stay_before_stores_to_the_same_place() {
    let forms = [
        ("ds_read_b32 @, v7", "ds_write_b32 v7, @"),
        ("scratch_load_dword @, v8, off", "scratch_store_dword v8, @, off"),
    ];
    for ((load, store), level) in
        forms.into_iter().flat_map(|form| SimdLevel::available().into_iter().map(move |level| (form, level)))
    {
        let at = |form: &str, vgpr: &str, offset: u32| format!("{} offset:{offset}", form.replace('@', vgpr));
        let (next_block, clear) =
            (String::from("s_branch 1f\n1:"), String::from("v_mov_b32 v1, 0\nv_mov_b32 v2, 0"));
        let lines = [
            "v_lshlrev_b32 v7, 2, v0\nv_mov_b32 v8, 0\nv_mov_b32 v3, 3\nv_mov_b32 v4, 4".into(),
            at(store, "v3", 0),
            at(store, "v4", 256),
            next_block.clone(),
            at(load, "v1", 0),
            at(load, "v2", 256),
            "v_cmp_eq_u32 vcc, 3, v1".into(),
            at(store, "v2", 0),
            at(store, "v1", 256),
            clear,
            next_block,
            at(load, "v5", 0),
            at(load, "v6", 256),
        ];
        let program = assemble(&lines.join("\n"), chip("gfx900"));
        let launch = Launch { simd: Some(level), checks: false, ..Launch::default() };
        let group = run_wave(&Dispatch::new(&program, launch).expect("the launch is valid"), |_| {});
        let wave = &group.waves()[0];
        let swapped = [5, 6].map(|index| wave.read(Reg::vector(index, 1), 9));
        assert_eq!((swapped, wave.vcc()), ([Some(4), Some(3)], !0), "{level:?}: {load}");
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn many_random_blocks_agree_at_every_level() {
    compare_levels(150..20_000);
}

#[test]
#[ignore = "needs an optimised build"]
fn many_random_accesses_agree_at_every_level() {
    compare_accesses(25..5000);
}
