//! The parser and the printer.

use codegen::ir::{ConstantData, Intrinsic, Module, Op};
use codegen::{Extractor, parse};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const VARIETY: &str = include_str!("variety.ll");

fn error(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

fn body_error(body: &str) -> String {
    error(&format!("define i32 @f(i32 %x, ptr %p) {{\n{body}\n}}"))
}

fn first_initializer(module: &Module) -> &ConstantData {
    &module.pool[module.globals.values().next().unwrap().initializer.unwrap()]
}

#[test]
fn printing_settles_after_one_round() {
    let printed = parse(VARIETY).unwrap().to_string();
    assert_eq!(parse(&printed).unwrap().to_string(), printed);
    for kept in [
        "!range !{i32 0, i32 9}",
        "nofpclass(nan pinf)",
        "syncscope(\"agent-one-as\")",
        "fdiv arcp",
        "!fpmath",
    ] {
        assert!(printed.contains(kept), "{kept} is not in\n{printed}");
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let windows = format!("\u{feff}{}", VARIETY.replace('\n', "\r\n"));
    assert_eq!(parse(&windows).unwrap().to_string(), parse(VARIETY).unwrap().to_string());
}

#[test]
fn typed_pointers_of_every_age_become_opaque() {
    let text = "%node = type { %node*, i32 }
        define i32 @f(%node addrspace(1)* %n, i32 (i8*, ...)* %g, i64* byval %v) {
          %a = getelementptr %node, %node addrspace(1)* %n, i64 0, i32 1
          %b = getelementptr i32 addrspace(1)* %a, i64 1
          %c = load i32 addrspace(1)* %b
          %d = call i32 (i8*, ...) %g(i8* null, i32 %c)
          ret i32 %d
        }";
    let printed = parse(text).unwrap().to_string();
    for part in [
        "ptr byval(i64) %v",
        "getelementptr { ptr, i32 }, ptr addrspace(1) %n",
        "load i32, ptr addrspace(1) %b",
    ] {
        assert!(printed.contains(part), "{part} is not in\n{printed}");
    }
}

/// The expected bits are IEEE 754's and two's complement's.
#[test]
fn literals_have_the_right_bits() {
    let cases = [
        ("half 1.0", 0x3c00),
        ("half 0x3E70000000000000", 1),
        ("bfloat -2.0", 0xc000),
        ("float 0x7FF4000000000000", 0x7fa0_0000),
        ("float 0x36A0000000000000", 1),
        ("double -0.0", 1 << 63),
        ("i8 255", 0xff),
        ("i7 -1", 0x7f),
        ("i64 18446744073709551615", u64::MAX),
        ("i16 u0x3D00", 0x3d00),
    ];
    for (literal, bits) in cases {
        let module = parse(&format!("@g = global {literal}")).unwrap();
        assert_eq!(first_initializer(&module), &ConstantData::Bits(bits), "{literal}");
    }
    let module = parse("@g = global i72 -18446744073709551617").unwrap();
    assert_eq!(first_initializer(&module), &ConstantData::WideBits([u64::MAX, 0xfe].into()));
}

/// The expected values are what `opt-22` folds `getelementptr` on null to, for an AMDGPU triple.
#[test]
fn sizes_follow_the_data_layout() {
    let cases = [
        ("{ i8, i128 }", 24),
        ("<3 x i16>", 8),
        ("<5 x float>", 32),
        ("<9 x i1>", 2),
        ("[3 x i24]", 12),
        ("<{ i8, double }>", 9),
        ("{ i8, ptr addrspace(5) }", 8),
        ("ptr addrspace(7)", 32),
        ("{ i8, ptr addrspace(8) }", 32),
    ];
    for (ty, size) in cases {
        let module = parse(&format!("@g = external global {ty}")).unwrap();
        assert_eq!(module.pool.types.alloc_size(module.globals.values().next().unwrap().ty), size, "{ty}");
    }
}

#[test]
fn intrinsics_lose_only_their_types() {
    let cases = [
        ("llvm.memcpy.p1i8.p3i8.i64", "llvm.memcpy"),
        ("llvm.amdgcn.image.sample.2d.sl_v4f32i32s.f32", "llvm.amdgcn.image.sample.2d"),
        ("llvm.amdgcn.interp.p1.f16", "llvm.amdgcn.interp.p1.f16"),
        ("llvm.amdgcn.cvt.pk.i16", "llvm.amdgcn.cvt.pk.i16"),
        ("llvm.amdgcn.mul.i24.i32", "llvm.amdgcn.mul.i24"),
        ("llvm.convert.to.fp16.f32", "llvm.convert.to.fp16"),
    ];
    cases.into_iter().for_each(|(name, base)| assert_eq!(Intrinsic::new(name).base(), base));
}

#[test]
fn a_call_through_an_alias_is_direct() {
    let module = parse(VARIETY).unwrap();
    let function = &module.functions[module.find_function("calls").unwrap()];
    let direct = codegen::ir::Callee::Function(module.find_function("memory").unwrap());
    assert!(function.insts.values().any(|data| matches!(&data.op, Op::Call(callee, _) if *callee == direct)));
}

#[test]
fn errors_have_a_place_and_a_cause() {
    let cases = [
        ("  ret i32 %y", "line 2, column 11: `%y` is not defined"),
        ("  ret i64 0", "line 2, column 3: `ret` takes a value of the function's return type"),
        ("  %y = addd i32 1, 2", "line 2, column 8: expected an instruction, found `addd`"),
        ("  %y = add i32 %x, %p", "line 2, column 20: this has type `ptr`, but `i32` is expected"),
        ("  %y = fadd i32 %x, %x\n  ret i32 0", "line 2, column 3: this takes two floats of one type"),
        ("  %x = add i32 1, 2", "line 2, column 3: `%x` is defined twice"),
        ("  %y = add i32 1, 2", "line 3, column 1: expected a terminator such as `br` or `ret`, found `}`"),
        (
            "  %y = add i32 %y, 1\n  ret i32 0",
            "line 2, column 3: `%y` is not defined on every path to this use",
        ),
        ("  store float 0.1, ptr %p", "line 2, column 15: `float` cannot hold this exactly"),
        ("  load i32, ptr %p, align 3", "line 2, column 27: an alignment is a power of two, up to 2^32"),
        ("  br label %x", "line 2, column 12: this is a value, not a block"),
        (
            "a:\n  br label %b\nb:\n  %y = phi i32 [ 0, %b ]\n  ret i32 0",
            "line 5, column 3: a phi needs one value",
        ),
        (
            "a:\n  br label %a",
            "line 3, column 3: a branch must go to a block of the function, and not to its entry",
        ),
    ];
    for (body, expected) in cases {
        assert!(body_error(body).starts_with(expected), "{}", body_error(body));
    }
    assert_eq!(error("s_endpgm"), "line 1, column 1: expected a definition or declaration of LLVM IR");
    assert_eq!(error("define void @f() {"), "line 1, column 18: this `{` has no `}`");
    assert_eq!(error("@é"), "line 1, column 1: unexpected character '@'");
    assert!(
        error("@a = alias i8, ptr @b\n@b = alias i8, ptr @a").ends_with("this alias leads back to itself")
    );
}

#[test]
fn absurd_input_names_the_limit() {
    let nested = format!("@g = external global {}i8{}", "{".repeat(100_000), "}".repeat(100_000));
    assert!(error(&nested).ends_with("the limit on nesting is 64 levels"));
    let doubling: String = (0..40).map(|n| format!("%t{} = type {{ %t{n}, %t{n} }}\n", n + 1)).collect();
    assert!(
        error(&format!("%t0 = type {{}}\n{doubling}"))
            .ends_with("the limit for a type is 65536 nested fields")
    );
    assert!(error("@g = external global [18446744073709551615 x i64]").ends_with("is 2^48 bytes"));
    assert!(error("@g = external global i99999999999").ends_with("an integer has 1 to 65536 bits"));
}

#[test]
fn short_forms_cannot_stand_for_far_more_than_the_text() {
    let many = |form: &str| (0..3000).map(|n| form.replace('N', &n.to_string())).collect::<String>();
    let items = format!(
        "declare void @g()\nattributes #0 = {{ {} }}\n!0 = !{{ {} i32 0, i32 1 }}\n",
        many("\"aN\" "),
        many("i32 N, ")
    );
    for line in [
        "add <65536 x i32> splat (i32 N), poison\n",
        "add i65536 N, 1\n",
        "shufflevector <2 x i8> poison, <2 x i8> poison, <65536 x i32> zeroinitializer\n",
        "call void @g() #0\n",
        "load i32, ptr null, !range !0\n",
        "call i32 @llvm.read_register.i32(metadata !0)\n",
    ] {
        let module = |body: String| format!("{items}define void @f() {{\n{body}ret void\n}}");
        parse(&module(line.replace('N', "1"))).unwrap();
        assert!(error(&module(many(line))).contains("expand past this file's limit"), "{line}");
    }
    let alias = |n: u32| {
        format!(
            "@a{} = alias i8, ptr getelementptr (i8, ptr @a{n}, i64 ptrtoint (ptr @a{n} to i64))\n",
            n + 1
        )
    };
    let doubling: String = (0..40).map(alias).collect();
    assert!(error(&format!("@a0 = global i8 0\n{doubling}")).ends_with("written out is 1024 tokens"));
}

#[test]
fn an_extract_keeps_what_the_function_needs_on_its_old_lines() {
    let text = Extractor::new(VARIETY).unwrap().functions(&["calls"]).unwrap();
    let (whole, part) = (parse(VARIETY).unwrap(), parse(&text).unwrap());
    let names: Vec<&str> = part.definitions().map(|(_, function)| function.name.as_str()).collect();
    assert_eq!(names, ["memory", "calls"]);
    let line = |module: &Module| module.functions[module.find_function("calls").unwrap()].line;
    assert_eq!((line(&part), &part.flags), (line(&whole), &whole.flags));
}

#[test]
fn an_extract_exports_a_function_that_it_parts_from_its_caller() {
    let text = "define void @caller() {\n  call void @callee()\n  ret void\n}
        define internal void @callee() {\n  ret void\n}
        define private void @unused() {\n  ret void\n}";
    let extract = |names: &[&str]| Extractor::new(text).unwrap().functions(names).unwrap();
    assert!(extract(&["callee"]).contains("define  void @callee"));
    assert!(extract(&["caller", "callee"]).contains("define internal void @callee"));
    assert!(extract(&["unused"]).contains("define private void @unused"));
}

#[test]
fn mangled_text_is_refused_or_compiles_without_a_fault() {
    let words: Vec<&str> = VARIETY.split_inclusive([' ', ',', '(', ')', '\n']).collect();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let options = codegen::Options::default();
    let mut accepted = 0;
    for _ in 0..1500 {
        let mut mangled = words.clone();
        let [to, from] = [(); 2].map(|()| random.random_range(0..words.len()));
        mangled[to] = if random.random_bool(0.2) { "" } else { words[from] };
        let text = mangled.concat();
        let Ok(module) = parse(&text) else { continue };
        accepted += 1;
        for (id, _) in module.definitions() {
            let mut pool = module.pool.clone();
            let result =
                codegen::pipeline::run(&mut codegen::pipeline::Unit::new(&module, id, &options, &mut pool));
            assert!(result.err().is_none_or(|error| error.kind == codegen::ErrorKind::Unsupported), "{text}");
        }
    }
    assert!(accepted > 50);
}
