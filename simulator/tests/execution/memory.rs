//! Loads and stores with many patterns of addresses, against a model that moves one lane at a time.

use isa_spec::Reg;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use simulator::{Arg, Kind, Launch, SimdLevel};

use crate::{assemble, buffer, run};

const BYTES: usize = 2048;
const SIZES: [(&str, &str, usize); 6] = [
    ("ubyte", "byte", 1),
    ("ushort", "short", 2),
    ("dword", "dword", 4),
    ("dwordx2", "dwordx2", 8),
    ("dwordx3", "dwordx3", 12),
    ("dwordx4", "dwordx4", 16),
];

/// Runs, equal offsets and scattered ones, for the whole wave or by sixteens, often up against either end.
fn offsets(random: &mut impl Rng, size: usize) -> Vec<u32> {
    let width = if random.random() { 64 } else { 16 };
    let mut offsets = Vec::new();
    while offsets.len() < 64 {
        let last = (BYTES - width * size) as i32;
        let starts = [0, last, random.random_range(0..=last), -(size as i32), last + size as i32];
        let (start, pattern) = (starts[random.random_range(0..starts.len())], random.random_range(0..4));
        offsets.extend((0..width).map(|lane| match pattern {
            0 => start.max(0) as u32,
            1 => random.random_range(0..=BYTES - size) as u32,
            _ => (start + (lane * size) as i32) as u32,
        }));
    }
    offsets
}

fn copy_program((load, store, size): (&str, &str, usize), exec: u64, is_wide: bool) -> String {
    let data = Reg::vector(8, size.div_ceil(4) as u8);
    let (from, to) = if is_wide {
        ("v[4:5], off", format!("v[6:7], {data}, off"))
    } else {
        ("v2, s[0:1]", format!("v3, {data}, s[2:3]"))
    };
    let (low, high) = (exec as u32, exec >> 32);
    format!(
        "v_lshlrev_b32 v1, 3, v0\n global_load_dwordx2 v[2:3], v1, s[4:5]\n s_waitcnt vmcnt(0)\n\
         v_mov_b32 v5, s1\n v_add_co_u32 v4, vcc, s0, v2\n v_addc_co_u32 v5, vcc, 0, v5, vcc\n\
         v_mov_b32 v7, s3\n v_add_co_u32 v6, vcc, s2, v3\n v_addc_co_u32 v7, vcc, 0, v7, vcc\n\
         s_mov_b32 exec_lo, {low}\n s_mov_b32 exec_hi, {high}\n\
         global_load_{load} {data}, {from}\n s_waitcnt vmcnt(0)\n global_store_{store} {to}\n"
    )
}

#[test]
fn lanes_move_their_own_bytes_or_fault() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let source: Vec<u8> = (0..BYTES).map(|_| random.random()).collect();
    let (mut copies, mut faults) = (0, 0);
    for case in 0..600 {
        let size = SIZES[case % SIZES.len()];
        let exec = [!0, random.next_u64(), !0 >> 1, !0 << 1, 0xffff_0000][random.random_range(0..5)];
        let (from, to) = (offsets(&mut random, size.2), offsets(&mut random, size.2));
        let lanes =
            (0..64).filter(|lane| exec >> lane & 1 != 0).map(|lane| (from[lane] as usize, to[lane] as usize));
        let is_inside = lanes.clone().all(|(from, to)| from.max(to) + size.2 <= BYTES);
        let mut expected = vec![0; BYTES];
        for (from, to) in lanes.filter(|_| is_inside) {
            expected[to..][..size.2].copy_from_slice(&source[from..][..size.2]);
        }
        let table: Vec<u8> = from
            .iter()
            .zip(&to)
            .flat_map(|(from, to)| [from, to])
            .flat_map(|word| word.to_le_bytes())
            .collect();
        let program = assemble(&copy_program(size, exec, random.random()), "gfx900");
        for simd in SimdLevel::available() {
            let args = [source.clone(), vec![0; BYTES], table.clone()].map(Arg::Buffer).into();
            let report = run(&program, Launch { args, simd: Some(simd), ..Launch::default() });
            let has_fault = report.findings.iter().any(|finding| finding.kind == Kind::MemoryFault);
            assert_eq!(has_fault, !is_inside, "case {case} at {simd:?}: {:?}", report.findings);
            assert!(has_fault || buffer(&report, 1) == expected, "case {case} at {simd:?}");
        }
        *if is_inside { &mut copies } else { &mut faults } += 1;
    }
    assert!(copies > 100 && faults > 100, "{copies} copies and {faults} faults");
}
