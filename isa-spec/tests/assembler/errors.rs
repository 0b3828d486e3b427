//! What is said about files that are wrong.

use isa_spec::assemble;

use crate::only_error;

/// The error must point at the text between `«` and `»`, and its message and help must contain `words`.
fn check(marked: &str, words: &str) {
    let source = marked.replace(['«', '»'], "");
    let error = only_error(&source);
    let mut lines: Vec<String> = source.split('\n').map(String::from).collect();
    let line = &mut lines[error.line as usize - 1];
    line.insert(error.columns.end, '»');
    line.insert(error.columns.start, '«');
    assert_eq!(lines.join("\n"), marked, "{error:?}");
    let said = format!("{}; {}", error.message, error.help.unwrap_or_default());
    assert!(said.contains(words), "{marked}: {said}");
}

#[test]
fn mistakes_are_shown_where_they_are() {
    check("  «.globel» k", "did you mean `.global`");
    check("\u{feff}\u{a0}/* é */ «.p2allign» 2", "did you mean `.p2align`");
    check("loop: s_nop 0\n«s_branch lop»", "did you mean `loop`");
    check("«s_mov_b32 s0, count»", "`count` is not defined");
    check("«s_branch 1f»", "no label `1:` after");
    check("s_branch «1b»", "no label `1:` before");
    check("a:\n«a»:", "first definition is on line 1");
    check(".long 1, «1/0»", "division by zero");
    check(".byte «256»", "does not fit in 8 bits");
    check(".long «089»", "octal");
    check(".long 1 «2»", "expected the end of the line");
    check(".long «−»1", "U+2212");
    check(".long x«@rel32@low»", "did you mean `@rel32@lo`");
    check(".long «.Lnowhere»", "not defined");
    check("a: .long «a * 2»", "an address is used where a number is needed");
    check(".zero «size»\nsize = 4", "no value yet");
    check(".ascii «\"open»", "no closing quote");
    check("s_nop 0 «/*»\ns_nop 0", "no `*/`");
    check("«.if 1»\ns_nop 0", "no `.endif`");
    check("«.rept 2»\ns_nop 0", "no `.endr`");
    check("«.endm»", "none of its kind is open");
    check("«.error \"too few lanes\"»", "too few lanes");
    check(".macro m a\n.endm\nm 1, «2»", "takes 1");
    check(".macro m a:req\n.endm\n«m»", "needs a value for `a`");
    check(".macro my_macro\n.endm\n«my_marco»", "did you mean `my_macro`");
    check(".byte 1\n«s_nop 0»", ".p2align 2");
    check(".section .notes\n«s_nop 0»", "put `.text`");
    check("«»#define N 4", "preprocessor");
    check("«.amdgcn_target \"amdgcn-amd-amdhsa--gfx9000\"»", "did you mean `gfx900`");
    check("a = b\n«b = a»", "in terms of itself");
}

#[test]
fn mistakes_in_descriptors_and_metadata_are_shown_where_they_are() {
    let kernel = |fields: &str| format!("k: s_endpgm\n.amdhsa_kernel k\n{fields}\n.end_amdhsa_kernel");
    check(&kernel("«.amdhsa_next_free_vgprs» 1"), "did you mean `.amdhsa_next_free_vgpr`");
    check(&kernel(".amdhsa_ieee_mode «2»"), "must be 0 to 1");
    check(&kernel(".amdhsa_ieee_mode «mode»"), "`mode` is not defined");
    check(&kernel(".amdhsa_ieee_mode 0\n«.amdhsa_ieee_mode» 1"), "set twice");
    check("k:\n«.amdhsa_kernel k»\n.end_amdhsa_kernel", "needs `.amdhsa_next_free_vgpr`");
    check("kernel:\n«.amdhsa_kernel kernal»\n.end_amdhsa_kernel", "did you mean `kernel`");
    check(".amdhsa_kernel k\n«s_nop» 0\ns_nop 0", "`.end_amdhsa_kernel` missing");
    let metadata =
        |text: &str| format!(".amdgpu_metadata\n---\namdhsa.kernels:\n{text}\n.end_amdgpu_metadata");
    check(&metadata("- .name: k\n  «.max_flat_workgroup_size: many»"), "expected a 32-bit number");
    check(&metadata("«- a: b: c»"), "not valid YAML");
}

#[test]
fn an_error_in_a_macro_lists_the_uses() {
    let error = only_error(".macro inner x\n  .byte \\x\n.endm\n.macro outer\ninner 1000\n.endm\nouter");
    assert_eq!((error.line, error.columns, error.expanded_from), (2, 2..10, vec![5, 7]));
}

#[test]
fn errors_are_few() {
    assert_eq!(assemble(&"nonsense\n".repeat(1000), None).unwrap_err().len(), 20);
    assert_eq!(only_error(".rept 1000000\nnonsense\n.endr").line, 2);
}

#[test]
fn what_is_not_implemented_is_unsupported() {
    for source in [
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\ns_delay_alu 0",
        "main:\n\tALU 0, @4, KC0[], KC1[]\n\tCF_END",
        ".include \"other.s\"",
        ".altmacro",
        ".text 1",
    ] {
        assert!(only_error(source).unsupported, "{source}");
    }
    assert!(!only_error(".nonsense").unsupported);
}

#[test]
fn other_kinds_of_file_get_one_message() {
    for (source, kind) in [
        ("; ModuleID = 'k'\ndefine amdgpu_kernel void @k() {\n  ret void\n}", "LLVM IR"),
        ("#include \"a.h\"\n__kernel void k(global int *p) {\n  *p = 1;\n}", "OpenCL"),
        ("__global__ void k() {\n}", "HIP"),
        (
            "k.o:\tfile format elf64-amdgpu\n\n0000000000000000 <k>:\n\ts_endpgm // 000000: BF810000",
            "objdump",
        ),
        ("main:\n\tpushq %rbp\n\tretq", "x86"),
        ("\u{7f}ELF\u{2}\u{1}\0\0", "binary"),
        ("; one\rs_nop 0\rs_endpgm\r", "carriage return"),
    ] {
        assert!(only_error(source).message.contains(kind), "{source}");
    }
}

#[test]
fn absurd_sizes_are_refused_naming_the_limit() {
    for source in [
        ".rept 1 << 60\ns_nop 0\n.endr".into(),
        ".rept 1 << 60\n.endr".into(),
        ".rept 1000000\n.rept 1000000\n.endr\n.endr".into(),
        ".macro again\nagain\n.endm\nagain".into(),
        format!(".macro grow x\ngrow \"{}\"\n.endm\ngrow {}", "\\x\\()".repeat(20_000), "a".repeat(10_000)),
        format!(".long {}1", "(".repeat(100_000)),
        format!(".long {}1", "-".repeat(100_000)),
        ".zero 1 << 40".into(),
        ".fill 1 << 62, 8, 1".into(),
        ".comm big, 1 << 40".into(),
        ".org 1 << 40".into(),
        ".p2align 40".into(),
        format!(".amdgpu_metadata\n{}a\n.end_amdgpu_metadata", "- ".repeat(100)),
    ] {
        assert!(only_error(&source).message.contains("limit of"), "{}", &source[..source.len().min(80)]);
    }
}
