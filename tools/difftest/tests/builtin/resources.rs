//! Functions that outgrow the registers, the offset fields or the reach of a branch, and waves with no lane left.

use codegen::OptLevel;

use crate::{CHIPS, assert_right, check};

/// Keeps `count` values live across a divergent loop. They come from `%seed`, which may be uniform.
fn pressure(head: &str, count: usize, prologue: &str) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let made = each(&|n| format!("%v{n} = mul i32 %seed, {}\n", 2 * n + 3));
    let mixed = each(&|n| format!("%x{n} = xor i32 %h{n}, %v{n}\n%h{} = mul i32 %x{n}, 31\n", n + 1));
    format!(
        "define {head} {{\nentry:\n%lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)\n{prologue}\n{made}\
         %trips = and i32 %lane, 3\nbr label %loop\n\
         loop:\n%i = phi i32 [0, %entry], [%next, %loop]\n%h0 = phi i32 [%lane, %entry], [%h{count}, %loop]\n{mixed}\
         %next = add i32 %i, 1\n%more = icmp ult i32 %i, %trips\nbr i1 %more, label %loop, label %done\n\
         done:\n%at = getelementptr i32, ptr addrspace(1) %out, i32 %lane\nstore i32 %h{count}, ptr addrspace(1) %at\nret void\n}}\n\
         declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)\n"
    )
}

fn assert_right_with(text: &str, chip: &str, opt_level: OptLevel, instruction: &str) {
    let reports = check(text, chip, opt_level, 2);
    assert_right(&reports);
    let options = codegen::Options { target: crate::target(chip), opt_level, ..codegen::Options::default() };
    let assembly = codegen::compile(&codegen::parse(text).unwrap(), &options).assembly;
    assert!(assembly.contains(instruction), "no `{instruction}` on {chip}");
}

const DIVERGENT_SEED: &str = "%seed = add i32 %given, %lane";

#[test]
fn both_kinds_of_register_are_spilled_in_each_kind_of_function() {
    let kinds = [
        "amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %given)",
        "amdgpu_cs void @f(ptr addrspace(1) inreg %out, i32 inreg %given)",
        "void @f(ptr addrspace(1) %out, i32 inreg %given)",
    ];
    for (head, chip) in kinds.into_iter().cycle().zip(CHIPS) {
        assert_right_with(
            &pressure(head, 150, "%seed = add i32 %given, 1"),
            chip,
            OptLevel::O1,
            "v_writelane_b32",
        );
        assert_right_with(&pressure(head, 150, DIVERGENT_SEED), chip, OptLevel::O0, "buffer_store_dword");
    }
}

#[test]
fn spills_can_lie_beyond_the_offset_field() {
    let large = format!(
        "%array = alloca [2000 x i32], addrspace(5)\nstore volatile i32 1, ptr addrspace(5) %array\n{DIVERGENT_SEED}"
    );
    for head in [
        "amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %given)",
        "void @f(ptr addrspace(1) %out, i32 %given)",
    ] {
        assert_right_with(&pressure(head, 80, &large), "gfx900", OptLevel::O1, "s_subb_u32 s1");
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn a_loop_can_be_longer_than_a_branch_reaches() {
    let text = pressure("amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %given)", 7000, DIVERGENT_SEED);
    assert_right_with(&text, "gfx900", OptLevel::O1, "s_setpc_b64 vcc");
}

#[test]
fn a_uniform_loop_ends_when_a_kill_has_left_no_lane_in_it() {
    let text = "
        define amdgpu_ps float @f(float %x) {
        entry:
          %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
          %is.odd = trunc i32 %lane to i1
          br i1 %is.odd, label %kill, label %done
        kill:
          call void @llvm.amdgcn.kill(i1 false)
          br label %loop
        loop:
          %count = phi float [0.0, %kill], [%next, %loop]
          %next = fadd float %count, 1.0
          %is.last = fcmp ogt float %next, 3.0
          br i1 %is.last, label %done, label %loop
        done:
          %result = phi float [%x, %entry], [%next, %loop]
          ret float %result
        }
        declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
        declare void @llvm.amdgcn.kill(i1)";
    for opt_level in [OptLevel::O0, OptLevel::O1] {
        assert_right(&check(text, "gfx900", opt_level, 2));
    }
}

#[test]
fn an_export_that_no_lane_reaches_does_not_kill_the_others() {
    let export = "call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %x, float %x, float %x, float %x, i1 true, i1 true)";
    let text = format!(
        "define amdgpu_ps void @f(float %x) {{
          %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
          %is.odd = trunc i32 %lane to i1
          br i1 %is.odd, label %keep, label %kill
        keep:
          {export}
          ret void
        kill:
          call void @llvm.amdgcn.kill(i1 false)
          {export}
          ret void
        }}"
    );
    assert_right(&check(&text, "gfx900", OptLevel::O0, 2));
}

#[test]
fn killing_every_pixel_is_right_on_a_chip_with_no_exports() {
    let text = "
        define amdgpu_ps float @f(ptr addrspace(1) inreg %out, float %x) {
          store i32 7, ptr addrspace(1) %out
          call void @llvm.amdgcn.kill(i1 false)
          ret float %x
        }
        declare void @llvm.amdgcn.kill(i1)";
    assert_right(&check(text, "gfx90a", OptLevel::O1, 2));
}

#[test]
fn a_denormal_half_that_is_passed_as_a_float_may_be_flushed() {
    let text = r#"
        define half @result(i16 %bits) "denormal-fp-math"="preserve-sign,preserve-sign" {
          %half = bitcast i16 %bits to half
          ret half %half
        }
        define i16 @argument(half %half) "denormal-fp-math"="preserve-sign,preserve-sign" {
          %bits = bitcast half %half to i16
          ret i16 %bits
        }"#;
    assert_right(&check(text, "gfx600", OptLevel::O1, 2));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nest = |depth: usize| {
        let level = |n: usize| {
            let store = format!("store volatile i32 {n}, ptr addrspace(1) %out");
            format!(
                "in{n}:\nbr i1 %c, label %in{0}, label %out{n}\nout{0}:\n{store}\nbr label %out{n}\n",
                n + 1
            )
        };
        let levels: String = (0..depth).map(level).collect();
        let ends = format!("in{depth}:\nbr label %out{depth}\nout0:\nret void");
        let text = format!("define void @f(i1 %c, ptr addrspace(1) %out) {{\n{levels}{ends}\n}}");
        let options = codegen::Options {
            opt_level: OptLevel::O0,
            stop_after: Some("annotate".into()),
            verify: false,
            ..codegen::Options::default()
        };
        codegen::compile(&codegen::parse(&text).unwrap(), &options).errors
    };
    assert!(nest(4096).is_empty());
    assert!(nest(4097)[0].message.contains("deeper than the limit of 4096"));
}

#[test]
fn calls_past_the_limit_of_depth_are_refused() {
    let link = |n: usize| format!("define void @f{n}() {{\ncall void @f{}()\nret void\n}}\n", n + 1);
    let chain: String = (0..257).map(link).collect();
    let module = codegen::parse(&format!("{chain}define void @f257() {{\nret void\n}}")).unwrap();
    let first_two = ["f0", "f1"].map(|name| module.find_function(name).unwrap());
    let errors = codegen::compile_functions(&module, &first_two, &codegen::Options::default()).errors;
    assert_eq!(errors.iter().map(|error| error.function.as_str()).collect::<Vec<_>>(), ["f0"]);
    assert!(errors[0].message.contains("deeper than the limit of 256"));
}

#[test]
fn a_sine_beyond_the_range_of_older_chips_may_be_anything() {
    let text = "
        define float @f(ptr addrspace(1) %out) {
          store i32 7, ptr addrspace(1) %out
          %sine = call float @llvm.amdgcn.sin.f32(float 300.25)
          ret float %sine
        }
        declare float @llvm.amdgcn.sin.f32(float)";
    for chip in ["gfx600", "gfx900"] {
        assert_right(&check(text, chip, OptLevel::O0, 1));
    }
}
