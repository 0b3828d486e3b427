//! `sim compile`, and `sim run` on LLVM IR.

use crate::Folder;

const SQUARES: &str = "define amdgpu_kernel void @squares(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %square = mul i32 %lane, %lane
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %square, ptr addrspace(1) %slot
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
";
const ASM: &str = "define void @by_hand() {\n  call void asm sideeffect \"s_nop 0\", \"\"()\n  ret void\n}\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.ll", SQUARES);
    folder.write("mixed.ll", format!("{ASM}{SQUARES}"));
    folder
}

#[test]
fn ir_runs_as_its_assembly_does() {
    let folder = folder();
    folder.write("ir.txt", SQUARES);
    folder.sim("compile k.ll -o k.s --mcpu tahiti").exits(0);
    let squares: Vec<u8> = (0..64_u32).flat_map(|lane| (lane * lane).to_le_bytes()).collect();
    for program in ["k.s", "k.ll", "k.ll -O0 --mcpu gfx90a", "ir.txt", "mixed.ll --kernel squares"] {
        folder.sim(&format!("run {program} --arg buf:u32x64 --dump 0=out.bin")).exits(0);
        assert_eq!(folder.read("out.bin"), squares, "{program}");
    }
}

#[test]
fn what_does_not_compile_is_named_and_the_rest_is_written() {
    let folder = folder();
    folder.sim("compile mixed.ll").exits(3).says("inline assembly").says("mixed.ll:2").says("squares:");
    let lines = folder.sim("run mixed.ll --all --json").exits(3).json();
    let verdicts: Vec<_> =
        lines.iter().map(|line| (line["function"].as_str(), line["verdict"].as_str())).collect();
    assert_eq!(verdicts, [(Some("by_hand"), Some("inconclusive")), (Some("squares"), Some("ok"))]);
}

#[test]
fn passes_are_chosen_by_name() {
    let folder = folder();
    folder.sim("compile --list-passes").exits(0).says("whole-quad-mode\n").says("hoist (not at -O0)");
    assert!(folder.sim("compile k.ll --print-after select").exits(0).stderr.starts_with("; after select"));
    assert!(folder.sim("compile k.ll --stop-after legalize").exits(0).stdout.starts_with("machine function"));
    let lines = folder.sim("run k.ll --disable-pass insert-waits --json").exits(1).json();
    assert_eq!(lines[0]["findings"][0]["kind"], "waitcnt");
    folder.sim("compile k.ll --disable-pass allocate-registers").exits(1).says("verifier");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = folder();
    folder.write("bad.ll", "define void @f() {\n  ret i32 %missing\n}\n");
    folder.sim("compile bad.ll").refuses("bad.ll:2");
    folder.sim("compile k.ll --stop-after nothing").refuses("the passes are");
    folder.sim("compile k.ll --inject nothing").refuses("wqm-ignores-vcc");
    folder.sim("compile k.ll --kernel square").refuses("squares");
    folder.sim("compile k.ll -o k.ll").refuses("would be overwritten");
    folder.sim("compile k.ll -o no/such/folder.s").refuses("cannot write");
}
