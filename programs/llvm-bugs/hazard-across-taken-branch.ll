; A wait state is missing behind a taken branch.
;
;     v_accvgpr_write_b32 a3, v0
;     s_cbranch_scc1 .LBB0_3
;     s_branch .LBB0_1
;     s_nop 0
;     v_accvgpr_read_b32 v0, a3
;
; The CDNA1 manual asks for 3 wait states between the write and the read. There are 3 only if the `s_branch` counts,
; which the taken `s_cbranch_scc1` skips. A taken branch is slow, so hardware may well hide this.
;
; Pass: post-RA-hazard-rec. `sim bisect` finds no optional pass to blame.
; Fails on gfx908 with llc-19 -O0, llc-22 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %v50 = icmp ne i32 %v0, 0
  br i1 %v50, label %b3, label %b5
b3:
  %v69 = icmp slt i32 %v0, 0
  %v70 = xor i32 0, %v2
  br i1 %v69, label %b3, label %b4
b4:
  br label %b5
b5:
  %v11 = phi i32 [ 0, %b0 ], [ %v70, %b4 ]
  store i32 %v11, ptr addrspace(1) %out, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; hazard: too few wait states: v_accvgpr_read reads an AGPR that v_accvgpr_write wrote
; sim check programs/llvm-bugs/hazard-across-taken-branch.ll --compiler 'llc-22 -O0' --mcpu gfx908 --seed 1 --launches 1
