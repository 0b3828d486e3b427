//! What a wrong instruction is told.

use crate::{chip, parse};

/// Each case is a chip, a line, the part that is blamed, and words of the message or the help.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("gfx900", "v_mvo_b32 v0, v1", "v_mvo_b32", "did you mean `v_mov_b32`?"),
    ("gfx900", "v_mov v0, v1", "v_mov", "did you mean `v_mov_b32`?"),
    ("gfx600", "global_load_dword v0, v[0:1], off", "global_load_dword", "`--mcpu gfx900` has it"),
    ("gfx900", "v_addc_u32 v0, vcc, v1, v2, vcc", "v_addc_u32", "gfx900 calls it `v_addc_co_u32`"),
    ("gfx900", "v_fma_mix_f32 v0, v1, v2, v3", "v_fma_mix_f32", "`--mcpu gfx904` has it"),
    ("gfx803", "v_add_u32 v0, v1, v2", "v_add_u32 v0, v1, v2", "`v_add_u32 v16, vcc, v0, v4`"),
    ("gfx900", "v_add_u32 v0, vcc, v1, v2", "v2", "takes 3 operands on gfx900"),
    ("gfx900", "v_fma_f32_e32 v0, v1, v2, v3", "v_fma_f32_e32", "no 32-bit encoding"),
    ("gfx700", "v_mov_b32 v0, v1 row_shl:1", "v_mov_b32", "`--mcpu gfx801` has it"),
    ("gfx900", "s_mov_b64 s0, 0", "s0", "expected 2 SGPRs"),
    ("gfx900", "s_mov_b32 s0, v1", "v1", "expected one SGPR or a constant"),
    ("gfx900", "s_mov_b64 s[1:2], 0", "s[1:2]", "multiple of 2"),
    ("gfx90a", "v_rcp_f64 v[1:2], 1.0", "v[1:2]", "multiple of 2"),
    ("gfx900", "s_mov_b32 s106, 0", "s106", "the last is `s101`"),
    ("gfx900", "v_mov_b32 v256, 0", "v256", "the last is `v255`"),
    ("gfx900", "v_mov_b32 v0, a0", "a0", "`--mcpu gfx908` has it"),
    ("gfx900", "v_add_f32 v0, s0, s1", "s1", "also reads `s0`"),
    ("gfx900", "v_cndmask_b32 v0, s0, v1, vcc", "s0", "also reads `vcc`"),
    ("gfx900", "v_fma_f32 v0, v1, 3.5, v2", "3.5", "cannot be a literal"),
    ("gfx900", "s_add_u32 s0, 100, 200", "200", "only one literal"),
    ("gfx900", "s_mov_b32 s0, 0x100000000", "0x100000000", "does not fit"),
    ("gfx900", "v_rcp_f16 v0, 65520.0", "65520.0", "out of range for f16"),
    ("gfx900", "v_and_b32 v0, -v1, v2", "-v1", "cannot take `-x`"),
    ("gfx900", "global_load_dword v0, v[0:1], off offset:4096", "4096", "from -4096 to 4095"),
    ("gfx600", "s_load_dword s0, s[0:1], 0x100", "0x100", "in dwords"),
    ("gfx803", "flat_load_dword v0, v[0:1] offset:4", "4", "`--mcpu gfx900`"),
    ("gfx900", "global_load_dword v0, v1, off", "v1", "two VGPRs with `off`"),
    ("gfx900", "buffer_load_dword v0, v1, s[0:3], 0", "v1", "`offen`"),
    ("gfx900", "global_load_dword v0, v[0:1], off sc0", "sc0", "`--mcpu gfx942` has it"),
    ("gfx900", "global_load_dword v0, v[0:1], off ofset:4", "ofset", "did you mean `offset`?"),
    ("gfx900", "v_add_f32 v0, v1, v2 clmap", "clmap", "did you mean `clamp`?"),
    ("gfx900", "v_add_f32_e32 v0, v1, v2 clamp", "clamp", "the `_e64` form does"),
    ("gfx900", "v_add_f32 v0, v1, v2 clamp clamp", "clamp", "already set"),
    ("gfx900", "flat_atomic_add v0, v[0:1], v2", "flat_atomic_add", "`glc`"),
    ("gfx803", "s_waitcnt vmcnt(16)", "16", "from 0 to 15"),
    ("gfx900", "s_waitcnt vscnt(0)", "vscnt", "vmcnt, expcnt, lgkmcnt"),
    ("gfx900", "v_mov_b32 v0,, v1", ",", "expected an operand"),
];

#[test]
fn errors_name_their_place_and_cause() {
    for &(name, line, blamed, words) in CASES {
        let error = parse(line, chip(name)).expect_err(line);
        let said = format!("{}; {}", error.message, error.help.unwrap_or_default());
        assert_eq!(&line[error.columns], blamed, "`{line}`: {said}");
        assert!(said.contains(words), "`{line}`: {said}");
    }
}
