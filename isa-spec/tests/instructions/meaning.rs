//! What parsed instructions hold. Bytes and spellings are llvm-mc-22's; values follow the ISA manuals.

use isa_spec::{Flag, Implicit, Inst, Reg, Role, Spec, Target, Type, Value, WaitCounts};

use crate::{chip, encode, parse};

fn on(name: &str, line: &str) -> Inst {
    parse(line, chip(name)).unwrap_or_else(|error| panic!("`{line}`: {error}"))
}

#[test]
fn chips_are_found_by_number_and_by_name() {
    assert_eq!(
        ["Tahiti", "TONGA", "polaris10", "GFX90A"].map(|name| chip(name).name),
        ["gfx600", "gfx802", "gfx803", "gfx90a"]
    );
    assert_eq!(Target::find("gfx900"), Some(Target::DEFAULT));
    assert_eq!(Target::find("gfx1030"), None);
}

#[test]
fn what_people_type_means_what_llvm_prints() {
    for (typed, printed) in [
        ("V_ADD_F32 V0, S1, V2", "v_add_f32_e32 v0, s1, v2"),
        ("v_add_f32 v0, v1, s2", "v_add_f32_e64 v0, v1, s2"),
        ("v_add_f32\tv0,neg(abs(v1)),v2 CLAMP", "v_add_f32_e64 v0, -|v1|, v2 clamp"),
        ("v_cmp_lt_u32 v0, v1", "v_cmp_lt_u32_e32 vcc, v0, v1"),
        ("v_cndmask_b32 v0, 0, v1", "v_cndmask_b32_e32 v0, 0, v1, vcc"),
        ("v_rcp_f32 v0, -|1.0|", "v_rcp_f32_e32 v0, -1.0"),
        ("s_mov_b64 [s2, s3], [EXEC_LO, exec_hi]", "s_mov_b64 s[2:3], exec"),
        ("s_mov_b32 s0, 0x3f800000", "s_mov_b32 s0, 1.0"),
        ("s_mov_b32 s0, lit(1.0)", "s_mov_b32 s0, lit(0x3f800000)"),
        ("N = 4\nv_mov_b32 v[N + 1], N * 2", "v_mov_b32_e32 v5, 8"),
        ("offset = 4\nv_mov_b32 v0, offset", "v_mov_b32_e32 v0, 4"),
        ("s_waitcnt lgkmcnt(0) & VMCNT(1)", "s_waitcnt vmcnt(1) lgkmcnt(0)"),
        ("s_waitcnt 0", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"),
        (
            "v_add_u32 v0, v1, v2 row_shr:1 bound_ctrl:0",
            "v_add_u32_dpp v0, v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
        ),
        ("ds_swizzle_b32 v0, v1 offset:0x41f", "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,1)"),
        ("buffer_load_dword v1, off, s[0:3], 0 lds", "buffer_load_dword off, s[0:3], 0 lds"),
        (
            "tbuffer_load_format_x v1, off, s[0:3], dfmt:4, nfmt:7, 0",
            "tbuffer_load_format_x v1, off, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]",
        ),
    ] {
        assert_eq!(on("gfx900", typed).display(Target::DEFAULT).to_string(), printed);
    }
}

#[test]
fn a_register_may_share_its_name_with_a_modifier() {
    let inst = on("gfx90a", "image_load a16, v0, s[0:7] dmask:0x1 a16");
    assert_eq!((inst.reg(Role::Dst).unwrap().to_string(), inst.modifiers.a16), ("a16".into(), true));
    assert!(!on("gfx90a", "buffer_load_dword v0, off, s[0:3], scc").modifiers.sc1);
}

#[test]
fn what_llc_writes_and_llvm_mc_refuses_is_taken() {
    assert_eq!(
        on("gfx900", "image_load v[0:4], v5, s[0:7] dmask:0xf lwe").reg(Role::Dst),
        Some(Reg::vector(0, 5))
    );
    assert_eq!(on("gfx900", "image_store v[1:4], v0, s[0:7] dmask:0x1").modifiers.dmask, 1);
    assert_eq!(on("gfx600", "s_buffer_load_dword s0, s[0:3], 0x0 glc").size, 4);
}

#[test]
fn constants_are_widened_as_hardware_does() {
    for (line, bits) in [
        ("s_mov_b32 s0, -17", 0xffff_ffef),
        ("s_mov_b64 s[0:1], -16", 0xffff_ffff_ffff_fff0),
        ("s_mov_b64 s[0:1], -17", 0xffff_ffef),
        ("s_ashr_i64 s[0:1], -17, 1", 0xffff_ffff_ffff_ffef),
        ("s_mov_b64 s[0:1], 1.0", 1f64.to_bits()),
        ("v_rcp_f64 v[0:1], 0x40090000", 3.125f64.to_bits()),
        ("v_rcp_f64 v[0:1], 0.15915494309189532", 0x3fc4_5f30_6dc9_c882),
        ("v_rcp_f32 v0, 0.1", 0.1f32.to_bits().into()),
        ("v_rcp_f16 v0, 1.0", 0x3c00),
        ("v_rcp_f16 v0, 65504.0", 0x7bff),
        ("v_rcp_f16 v0, 5.9604644775390625e-8", 1),
        ("v_add_u16 v0, -1, v0", 0xffff),
        ("v_cvt_f32_bf16 v0, 1.0", 0x3f80),
        ("v_pk_add_f16 v0, 1.0, v0", 0x3c00),
        ("v_pk_add_u16 v0, -1, v0", 0xffff_ffff),
        ("v_pk_add_f32 v[0:1], 1.0, v[0:1]", 0x3f80_0000),
        ("v_fma_mix_f32 v0, 1.0, v0, v0", 0x3f80_0000),
        ("v_fma_mix_f32 v0, 1.0, v0, v0 op_sel_hi:[1,0,0]", 0x3c00),
    ] {
        assert_eq!(on("gfx950", line).operand(Role::Src0).unwrap().value, Value::Const(bits), "{line}");
    }
}

#[test]
fn encodings_are_llvms() {
    let cases: [(&str, &str, &[u32]); 9] = [
        ("gfx600", "v_add_f32 v0, v1, v2 clamp", &[0xd206_0800, 0x0002_0501]),
        ("gfx803", "v_cmp_eq_f32 vcc, v1, v2 src0_sel:WORD_1", &[0x7c84_04f9, 0x0605_0001]),
        ("gfx900", "s_sendmsg sendmsg(MSG_GS, GS_OP_CUT, 1)", &[0xbf90_0112]),
        ("gfx900", "exp mrt0 v0, v0, v1, v1 compr vm", &[0xc400_140f, 0x0000_0100]),
        ("gfx900", "v_interp_p1lv_f16 v1, -v2, attr1.y, |v3| high clamp mul:2", &[0xd275_8401, 0x4c0e_0541]),
        ("gfx950", "s_load_dword s0, s[0:1], s2 offset:-4 glc", &[0xc003_4000, 0x041f_fffc]),
        ("gfx950", "scratch_load_lds_dword v2, s1", &[0xdca8_6000, 0x0001_0002]),
        ("gfx950", "v_bitop3_b16 v1, v2, v3, v4 bitop3:0x12 op_sel:[1,0,0,1]", &[0xd233_4a01, 0x4412_0702]),
        (
            "gfx950",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23], v24, v25",
            &[0xd3ac_0000, 0x0002_3318, 0xd3ad_0800, 0x0452_1904],
        ),
    ];
    for (name, line, words) in cases {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        assert_eq!(encode(&on(name, line), chip(name)), bytes, "{line}");
    }
    assert_eq!(on("gfx900", "v_mov_b32 v0, src_shared_base").encode(chip("gfx803")), None);
}

#[test]
fn scalar_offsets_are_in_bytes() {
    for (name, written, size) in [("gfx600", "0xff", 4), ("gfx803", "0x3fc", 8)] {
        let inst = on(name, &format!("s_load_dword s0, s[0:1], {written}"));
        assert_eq!((inst.modifiers.offset, inst.size), (0x3fc, size));
        assert_eq!(inst.operand(Role::Offset).unwrap().value, Value::Const(0));
    }
    assert_eq!(on("gfx700", "s_load_dword s0, s[0:1], 0x100").size, 8);
    assert_eq!(on("gfx700", "s_load_dword s0, s[0:1], 0xffffffff").constant_offset(), 0x3_ffff_fffc);
}

#[test]
fn an_atomic_that_returns_has_a_destination() {
    let line = "buffer_atomic_cmpswap_x2 v[4:7], off, s[0:3], 0";
    assert_eq!(on("gfx900", line).reg(Role::Dst), None);
    let returning = on("gfx900", &format!("{line} glc"));
    assert_eq!(returning.reg(Role::Dst), Some(Reg::vector(4, 2)));
    assert_eq!(returning.reg(Role::Data0), Some(Reg::vector(4, 4)));
}

#[test]
fn a_mnemonic_can_differ_between_chips() {
    let has_carry =
        |name| Spec::find("v_add_u32", chip(name)).unwrap().operand(Role::CarryOut).map(|carry| carry.ty);
    assert_eq!(["gfx803", "gfx900"].map(has_carry), [Some(Type::LaneMask), None]);
    let keeps_half = |name| Spec::find("v_mad_f16", chip(name)).unwrap().has(Flag::PartialDst);
    assert_eq!(["gfx803", "gfx900"].map(keeps_half), [false, true]);
}

#[test]
fn m0_is_read_only_where_the_chip_uses_it() {
    for (name, line, reads) in [
        ("gfx803", "ds_read_b32 v0, v1", true),
        ("gfx900", "ds_read_b32 v0, v1", false),
        ("gfx900", "ds_read_b32 v0, v1 gds", true),
        ("gfx900", "ds_read_addtid_b32 v0", true),
        ("gfx803", "ds_bpermute_b32 v0, v1, v2", false),
        ("gfx900", "buffer_load_dword off, s[0:3], 0 lds", true),
        ("gfx900", "v_mov_b32 v0, lds_direct", true),
    ] {
        assert_eq!(on(name, line).reads(Implicit::M0, chip(name)), reads, "{line} on {name}");
    }
}

#[test]
fn scc_is_written_as_the_manuals_say() {
    let writes = |name| Spec::find(name, Target::DEFAULT).unwrap().writes.contains(&Implicit::Scc);
    assert!(
        ["s_add_u32", "s_addk_i32", "s_min_i32", "s_bfe_u32", "s_wqm_b64", "s_and_saveexec_b64"].map(writes)
            == [true; 6]
    );
    assert!(
        ["s_mul_i32", "s_mulk_i32", "s_bfm_b32", "s_brev_b32", "s_ff1_i32_b64", "s_setvskip"].map(writes)
            == [false; 6]
    );
}

#[test]
fn wait_counts_use_the_high_bits_from_gfx9() {
    assert_eq!(WaitCounts::decode(0x4f71, chip("gfx900")), WaitCounts { vm: 17, exp: 7, lgkm: 15 });
    assert_eq!(WaitCounts::decode(0x4f71, chip("gfx803")).vm, 1);
}
