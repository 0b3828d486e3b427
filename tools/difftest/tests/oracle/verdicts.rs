//! The verdict on hand-written code for a function, right and wrong.

use difftest::{Compiler, FunctionReport, Interpreter, Liberties, Options, Subject};
use simulator::{Kind, Launch, Verdict};

use crate::parse;

/// `code` is the body of `@f`, with `|` between instructions. Its first is on line 4.
fn check(ir: &str, code: &str) -> FunctionReport {
    let body = code.replace('|', "\n");
    let wait = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
    check_assembly(
        ir,
        &format!(".type f,@function\nf:\n{wait}\n{body}\n{wait}\ns_setpc_b64 s[30:31]"),
        "gfx900",
    )
}

fn check_assembly(ir: &str, assembly: &str, chip: &str) -> FunctionReport {
    let program = isa_spec::assemble(assembly, isa_spec::Target::find(chip)).unwrap();
    let module = parse(ir);
    let interpreter = &Interpreter::new(&module, Liberties::default());
    let subject = Subject {
        interpreter,
        function: module.find_function("f").unwrap(),
        program: &program,
        dialect: &|usual| usual,
    };
    let launch = Launch { max_steps: Some(200_000), ..Launch::default() };
    subject.check(&Options { launch, ..Options::default() }).unwrap()
}

#[track_caller]
fn assert_ok(report: FunctionReport) {
    assert_eq!((report.verdict(), &report.findings), (Verdict::Ok, &Vec::new()));
    assert!(report.compared > 0);
}

#[track_caller]
fn assert_finds(report: &FunctionReport, kind: Kind, words: &[&str]) {
    let found = report.findings.iter().map(|located| &located.finding).find(|finding| finding.kind == kind);
    let finding = found.unwrap_or_else(|| panic!("no {kind:?} in {:?}", report.findings));
    let text = format!("{} {}", finding.message, finding.details.join(" "));
    assert!(words.iter().all(|words| text.contains(words)), "{text}");
}

const STORE: &str = "define void @f(ptr addrspace(1) %out, i32 %x) {
  store i32 %x, ptr addrspace(1) %out
  ret void
}";

#[test]
fn a_wrong_store_is_traced_to_its_lane_and_instruction() {
    assert_ok(check(STORE, "global_store_dword v[0:1], v2, off"));
    let report = check(STORE, "v_writelane_b32 v2, -7, 5 | global_store_dword v[0:1], v2, off");
    let words = [
        "in lane 5, byte 0 of %out",
        "is 0xfffffff9",
        "line 5 wrote it, with EXEC = 0xffffffffffffffff",
        "line 2 of the source",
    ];
    assert_finds(&report, Kind::Mismatch, &words);
    assert_eq!((report.findings[0].finding.line, report.seed), (Some(5), Some(0)));
}

#[test]
fn a_missing_store_and_one_too_many_both_show() {
    let zero = STORE.replace("store i32 %x", "store i32 0");
    assert_finds(&check(&zero, "s_nop 0"), Kind::Mismatch, &["no instruction was seen to write it"]);
    let extra =
        "global_store_dword v[0:1], v2, off | v_mov_b32 v3, -1 | global_store_byte v[0:1], v3, off offset:9";
    assert_finds(
        &check(STORE, extra),
        Kind::Mismatch,
        &["in lane 0, byte 9 of %out", "the IR writes nothing there"],
    );
    let all_lanes =
        "s_or_saveexec_b64 s[4:5], -1 | global_store_dword v[0:1], v2, off | s_mov_b64 exec, s[4:5]";
    assert_finds(&check(STORE, all_lanes), Kind::Mismatch, &["the IR writes nothing there"]);
}

#[test]
fn garbage_is_wrong_only_where_the_ir_has_a_value() {
    let pair = |second: &str| {
        format!(
            "define <2 x i32> @f(i32 %x) {{\n%v = insertelement <2 x i32> {second}, i32 %x, i32 0\nret <2 x i32> %v\n}}"
        )
    };
    assert_ok(check(&pair("poison"), "v_mov_b32 v1, v50"));
    assert_finds(
        &check(&pair("zeroinitializer"), "v_mov_b32 v1, v50"),
        Kind::Mismatch,
        &["the result in v1 is garbage"],
    );
}

#[test]
fn narrow_arguments_are_extended_only_if_they_say_so() {
    let widen = |attribute: &str| {
        format!("define i32 @f(i8 {attribute} %x) {{\n%r = zext i8 %x to i32\nret i32 %r\n}}")
    };
    assert_ok(check(&widen("zeroext"), "s_nop 0"));
    assert_ok(check(&widen(""), "v_and_b32 v0, 0xff, v0"));
    assert_finds(&check(&widen(""), "s_nop 0"), Kind::Mismatch, &["garbage"]);
    assert_finds(&check(&widen("signext"), "s_nop 0"), Kind::Mismatch, &["is 0xffffff"]);
}

#[test]
fn made_up_memory_keeps_the_promises_of_a_load() {
    let load = |range: &str| {
        format!(
            "define i32 @f(ptr addrspace(1) %p) {{\n%r = load i32, ptr addrspace(1) %p{range}\nret i32 %r\n}}\n!0 = !{{i32 3, i32 200}}"
        )
    };
    assert_ok(check(&load(", !range !0"), "global_load_ubyte v0, v[0:1], off"));
    assert_finds(
        &check(&load(""), "global_load_ubyte v0, v[0:1], off"),
        Kind::Mismatch,
        &["the result in v0"],
    );
}

#[test]
fn any_lane_may_win_a_race_but_a_lane_alone_has_no_excuse() {
    let racing = "define void @f(i32 %x) {\nstore i32 %x, ptr addrspace(1) null\nret void\n}";
    let store = "v_mov_b32 v2, 0 | v_mov_b32 v3, 0 | global_store_dword v[2:3], v1, off";
    assert_ok(check(racing, &format!("v_readfirstlane_b32 s4, v0 | v_mov_b32 v1, s4 | {store}")));
    let report = check(racing, &format!("v_add_u32 v1, 1, v0 | {store}"));
    assert_eq!((report.kind(), report.seed), (Some(Kind::Mismatch), Some(3)));
}

#[test]
fn a_hang_is_right_only_where_the_ir_has_it() {
    let (returns, spins) =
        ("define void @f() {\nret void\n}", "define void @f() {\nbr label %loop\nloop:\nbr label %loop\n}");
    let endless = ".Lspin: | s_branch .Lspin";
    assert_finds(&check(returns, endless), Kind::Hang, &["the IR ended after 1 step"]);
    let long = "s_mov_b32 s4, 0 | .Lcount: | s_add_u32 s4, s4, 1 | s_cbranch_scc0 .Lcount";
    assert_finds(&check(returns, long), Kind::Hang, &["the code still runs after 200000"]);
    let report = check(spins, endless);
    assert!(report.verdict() == Verdict::Ok && report.notes[0].contains("right to hang"), "{report:?}");
    assert_finds(&check(spins, "s_nop 0"), Kind::Mismatch, &["the IR never leaves this loop"]);
}

#[test]
fn undefined_behaviour_is_tried_on_other_inputs_first() {
    let divide =
        |divisor: &str| format!("define i32 @f(i32 %x) {{\n%r = udiv i32 0, {divisor}\nret i32 %r\n}}");
    let report = check(&divide("%x"), "v_mov_b32 v0, 0");
    assert!((1..12).contains(&report.launches));
    assert_ok(report);
    assert_finds(&check(&divide("0"), "v_mov_b32 v0, 1"), Kind::SourceUndefined, &["divides by zero"]);
}

fn compiled(ir: &str, chip: &str) -> String {
    let target = isa_spec::Target::find(chip).unwrap();
    codegen::compile(&parse(ir), &codegen::Options { target, ..codegen::Options::default() }).assembly
}

#[test]
fn a_kill_of_the_wrong_pixels_shows_with_and_without_exports() {
    let killing = |limit: u32| {
        format!(
            "define amdgpu_ps float @f() {{
              %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
              %stays = icmp ult i32 %lane, {limit}
              call void @llvm.amdgcn.kill(i1 %stays)
              ret float 1.0
            }}"
        )
    };
    for chip in ["gfx900", "gfx90a"] {
        assert_ok(check_assembly(&killing(16), &compiled(&killing(16), chip), chip));
        let too_few = check_assembly(&killing(16), &compiled(&killing(24), chip), chip);
        assert_finds(&too_few, Kind::Mismatch, &["the pixels that survive"]);
        let too_many = check_assembly(&killing(16), &compiled(&killing(8), chip), chip);
        assert_eq!(too_many.kind(), Some(Kind::Mismatch));
    }
}

#[test]
fn a_half_that_is_passed_as_a_float_keeps_its_denormals_unless_the_function_flushes() {
    let ir = |mode: &str| {
        let body = "%half = bitcast i16 %bits to half\nret half %half";
        format!("define half @f(i16 %bits) \"denormal-fp-math\"=\"{mode}\" {{\n{body}\n}}")
    };
    let flushing = ".type f,@function\nf:\ns_waitcnt 0\nv_and_b32 v1, 0x7c00, v0\nv_and_b32 v2, 0x8000, v0\n\
                    v_cmp_eq_u32 vcc, 0, v1\nv_cndmask_b32 v0, v0, v2, vcc\nv_cvt_f32_f16 v0, v0\ns_setpc_b64 s[30:31]";
    assert_ok(check_assembly(&ir("preserve-sign"), flushing, "gfx600"));
    assert_finds(&check_assembly(&ir("ieee"), flushing, "gfx600"), Kind::Mismatch, &["the result in v0"]);
}

#[test]
fn each_special_float_is_tried_as_an_argument() {
    let identity = "define float @f(float %x) {\nret float %x\n}";
    for special in [0, 1 << 31, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 1, 0x7f7f_ffff_u32] {
        let spoiled = format!("v_cmp_ne_u32 vcc, {special:#x}, v0 | v_cndmask_b32 v0, 1.0, v0, vcc");
        assert_eq!(check(identity, &spoiled).kind(), Some(Kind::Mismatch), "{special:#x}");
    }
}

#[test]
fn waves_meet_at_barriers() {
    let ir = r#"@tile = addrspace(3) global [128 x i32] undef
    define amdgpu_kernel void @reverse(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="128,128" {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
      store i32 %id, ptr addrspace(3) %own
      fence syncscope("workgroup") release
      call void @llvm.amdgcn.s.barrier()
      fence syncscope("workgroup") acquire
      %mirror = sub i32 127, %id
      %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
      %value = load i32, ptr addrspace(3) %other
      %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
      store i32 %value, ptr addrspace(1) %place
      ret void
    }"#;
    let options = Options { launches: Some(1), ..Options::default() };
    let report =
        difftest::check_module(&parse(ir), "", &Compiler::Builtin(codegen::Options::default()), &options)
            .unwrap()
            .remove(0);
    assert_eq!(report.compared, 128);
    assert_ok(report);
}
