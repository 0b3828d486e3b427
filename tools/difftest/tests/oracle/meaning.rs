//! What single instructions mean where the Language Reference allows more than one result, or none.

use difftest::{Doubt, Ending, Scalar, StopKind};

use crate::{interpret, lanes_of, parse};

/// The value of `%r` after some instructions, which `|` separates.
#[track_caller]
fn value(ty: &str, body: &str, rest: &str) -> Scalar {
    lanes_of(&format!("define {ty} @f() #0 {{\n{}\nret {ty} %r\n}}\n{rest}", body.replace('|', "\n")))[0]
}

#[test]
fn broken_promises_give_poison_and_kept_ones_do_not() {
    let cases = [
        ("add nsw i8 127, 1", "add nsw i8 126, 1", 127),
        ("add nuw i8 255, 1", "add nuw i8 127, 1", 128),
        ("sub nuw i8 1, 2", "sub nsw i8 1, 2", 255),
        ("mul nsw i8 16, 8", "mul nsw i8 -16, 8", 128),
        ("shl i8 1, 8", "shl i8 3, 7", 128),
        ("shl nsw i8 1, 7", "shl nsw i8 -1, 7", 128),
        ("lshr exact i8 3, 1", "ashr exact i8 -4, 2", 255),
        ("udiv exact i8 7, 2", "sdiv exact i8 -8, 2", 252),
        ("or disjoint i8 3, 1", "or disjoint i8 2, 1", 3),
        ("trunc nuw i16 256 to i8", "trunc nsw i16 -1 to i8", 255),
        ("zext nneg i4 8 to i8", "zext i4 8 to i8", 8),
        ("fptoui float 256.0 to i8", "fptoui float -0.5 to i8", 0),
        ("fptosi float 128.0 to i8", "fptosi float -128.5 to i8", 128),
        (
            "extractelement <2 x i8> <i8 1, i8 2>, i32 2",
            "extractelement <2 x i8> <i8 poison, i8 2>, i32 1",
            2,
        ),
        ("select i1 poison, i8 1, i8 1", "select i1 true, i8 1, i8 poison", 1),
    ];
    for (broken, kept, bits) in cases {
        assert!(value("i8", &format!("%r = {broken}"), "").is_poison(), "{broken}");
        assert_eq!(value("i8", &format!("%r = {kept}"), ""), Scalar::from(bits as u64), "{kept}");
    }
}

#[test]
fn undef_is_followed_bit_by_bit() {
    let doubt = |body| value("i32", body, "").doubt;
    assert_eq!(doubt("%r = and i32 undef, 240"), Doubt::Undef(0xf0));
    assert_eq!(doubt("%a = zext i8 undef to i32 | %r = shl i32 %a, 4"), Doubt::Undef(0xff0));
    assert_eq!(doubt("%r = bitcast <2 x i16> <i16 5, i16 undef> to i32"), Doubt::Undef(0xffff_0000));
    assert_eq!(doubt("%r = or i32 undef, -1"), Doubt::None);
    assert_eq!(doubt("%r = freeze i32 poison"), Doubt::Open(0xffff_ffff));
    let partly_stored = "%p = alloca i32, addrspace(5) | store i8 7, ptr addrspace(5) %p | %r = load i32, ptr addrspace(5) %p";
    assert_eq!(value("i32", partly_stored, ""), Scalar { bits: 7, doubt: Doubt::Undef(0xffff_ff00) });
}

#[test]
fn floats_are_open_only_as_far_as_the_ir_leaves_them() {
    let allowed = |body: &str, rest: &str, candidates: &[f32]| -> Vec<bool> {
        let result = value("float", body, rest);
        candidates.iter().map(|candidate| result.allows(candidate.to_bits().into(), 32)).collect()
    };
    let third = 1.0f32 / 3.0;
    let near = [third, third.next_up(), f32::from_bits(third.to_bits() + 9)];
    assert_eq!(allowed("%r = fdiv float 1.0, 3.0", "", &near), [true, false, false]);
    assert_eq!(
        allowed("%r = fdiv float 1.0, 3.0, !fpmath !0", "!0 = !{float 2.5}", &near),
        [true, true, false]
    );
    assert_eq!(
        allowed("%r = fdiv float 0.0, 0.0", "", &[f32::NAN, -f32::NAN, f32::INFINITY]),
        [true, true, false]
    );

    let minimum = "declare float @llvm.minnum.f32(float, float)";
    assert_eq!(
        allowed("%r = call float @llvm.minnum.f32(float 0.0, float -0.0)", minimum, &[0.0, -0.0, 1e-45]),
        [true, true, false]
    );
    assert_eq!(allowed("%r = fadd float 0.0, -0.0", "", &[0.0, -0.0]), [true, false]);
    assert_eq!(allowed("%r = fadd nsz float 0.0, -0.0", "", &[0.0, -0.0]), [true, true]);

    let (halved, tiny) = ("%r = fmul float 0x3810000000000000, 0.5", [f32::MIN_POSITIVE / 2.0, 0.0]);
    assert_eq!(allowed(halved, "", &tiny), [true, false]);
    assert_eq!(
        allowed(halved, r#"attributes #0 = { "denormal-fp-math-f32"="preserve-sign" }"#, &tiny),
        [true, true]
    );

    let square =
        |flags| format!("%p = fmul {flags} float 4097.0, 4097.0 | %r = fsub {flags} float %p, 16785408.0");
    assert_eq!(allowed(&square(""), "", &[0.0, 1.0, 100.0]), [true, false, false]);
    assert_eq!(allowed(&square("contract"), "", &[0.0, 1.0, 100.0]), [true, true, false]);
}

#[test]
fn memory_holds_initializers_pointers_and_packed_vectors() {
    let table = "@t = constant {i8, [2 x i16]} {i8 1, [2 x i16] [i16 2, i16 3]}\n\
                 @p = constant ptr getelementptr ({i8, [2 x i16]}, ptr @t, i32 0, i32 1, i32 1)";
    assert_eq!(value("i16", "%q = load ptr, ptr @p | %r = load i16, ptr %q", table), Scalar::from(3u64));
    let packed = "%p = alloca i8, addrspace(5) | %q = addrspacecast ptr addrspace(5) %p to ptr \
                  | store <4 x i2> <i2 1, i2 0, i2 3, i2 2>, ptr %q | %r = load i8, ptr addrspace(5) %p";
    assert_eq!(value("i8", packed, ""), Scalar::from(0b10_11_00_01u64));
}

#[test]
fn undefined_behaviour_stops_the_run_at_its_line() {
    let cases = [
        ("%r = udiv i32 1, 0", "divides by zero"),
        ("%r = sdiv i128 -170141183460469231731687303715884105728, -1", "by -1"),
        ("%r = urem i32 1, undef", "divides by poison or `undef`"),
        ("%r = load i32, ptr addrspace(1) undef", "`undef` as an address"),
        ("%r = load i64, ptr addrspace(5) %p, align 4", "outside its `alloca`"),
        ("%r = load i32, ptr null", "null pointer"),
        ("store i32 1, ptr @c", "constant"),
        ("br i1 poison, label %next, label %next\nnext:", "poison as a branch condition"),
        ("unreachable\nnext:", "`unreachable`"),
    ];
    for (inst, words) in cases {
        let text = format!(
            "@c = constant i32 0\ndefine void @f() {{\n%p = alloca i32, addrspace(5)\n{inst}\nret void\n}}"
        );
        let (Ending::Stopped(stop), _) = interpret(&parse(&text), "f") else { panic!("`{inst}` went on") };
        assert_eq!((stop.kind, stop.line), (StopKind::Undefined, 4), "{inst}");
        assert!(stop.message.contains(words), "{inst}: {}", stop.message);
    }
}

#[test]
fn intrinsics_with_the_wrong_types_never_panic() {
    let names = "smin ctlz fshl bswap uadd.with.overflow sshl.sat vector.reduce.add vector.reduce.fadd fabs fma \
        ldexp powi frexp copysign is.fpclass fptosi.sat memcpy memset assume stackrestore ptrmask amdgcn.ubfe \
        amdgcn.perm amdgcn.sdot4 amdgcn.cvt.pkrtz amdgcn.cvt.pk.u16 amdgcn.cvt.pk.u8.f32 amdgcn.div.scale amdgcn.class \
        amdgcn.s.wqm amdgcn.ballot amdgcn.icmp amdgcn.readlane amdgcn.writelane amdgcn.update.dpp amdgcn.mbcnt.hi \
        amdgcn.ds.permute amdgcn.inverse.ballot amdgcn.wave.reduce.umin amdgcn.exp amdgcn.kill amdgcn.interp.p2.f16 \
        amdgcn.raw.buffer.load amdgcn.raw.buffer.store amdgcn.struct.tbuffer.store amdgcn.raw.buffer.atomic.cmpswap \
        amdgcn.make.buffer.rsrc amdgcn.image.sample.c.d.2d amdgcn.image.load.1d amdgcn.image.atomic.add.1d amdgcn.atomic.inc";
    let types = [
        "i1",
        "i32",
        "i64",
        "i200",
        "half",
        "float",
        "<3 x i8>",
        "<2 x double>",
        "ptr addrspace(1)",
        "{i32, float}",
        "{}",
    ];
    for name in names.split_whitespace() {
        let mut text = String::new();
        let signatures = (0..60).map(|case: usize| {
            (types[case % 11], (0..case % 5 * 4).map(move |at| types[(case * 7 / 3 + at * (case / 20)) % 11]))
        });
        for (case, (result, params)) in signatures.enumerate() {
            let (params, callee): (Vec<_>, _) = (params.collect(), format!("@llvm.{name}.i{case}"));
            let args: Vec<_> = params.iter().enumerate().map(|(at, ty)| format!("{ty} %a{at}")).collect();
            let (params, args) = (params.join(", "), args.join(", "));
            text += &format!("declare {result} {callee}({params})\n");
            text += &format!(
                "define amdgpu_ps void @f{case}({args}) {{\n%r = call {result} {callee}({args})\nret void\n}}\n"
            );
        }
        let module = parse(&text);
        for case in 0..60 {
            let (ending, _) = interpret(&module, &format!("f{case}"));
            assert!(matches!(ending, Ending::Returned | Ending::Stopped(_)), "{name} {case}");
        }
    }
}
