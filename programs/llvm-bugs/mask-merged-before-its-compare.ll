; A lane mask is read before the compare that makes it.
;
;     s_and_b64 s[2:3], s[2:3], exec
;     v_cmp_lt_i16_sdwa s[2:3], sext(v3), v2 src0_sel:BYTE_0 src1_sel:DWORD
;
; Merging the mask of the `i1` phi clobbers SCC, so the pass puts it before the `s_cmp` of the loop's branch. But
; the incoming value is computed after that `s_cmp`. The merge reads a register that has not been written yet.
;
; Pass: si-i1-copies. `sim bisect` names amdgpu-annotate-uniform.
; Fails on gfx600 with llc-19 -O0, llc-19 -O2.
; Fails on all chips tried with llc-22 -O0, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i8 %v2) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v3 = call i32 @llvm.amdgcn.workitem.id.x()
  %v16 = trunc i32 %v3 to i8
  br label %b1
b1:
  %v8 = phi i16 [ 0, %b0 ], [ %v82, %b1 ]
  %v10 = phi i1 [ false, %b0 ], [ %v95, %b1 ]
  %v47 = select i1 %v10, i8 %v16, i8 %v2
  %v82 = add i16 %v8, 1
  %v85 = trunc i32 7 to i16
  %v86 = icmp ult i16 %v82, %v85
  %v95 = icmp slt i8 %v47, 0
  br i1 %v86, label %b1, label %b2
b2:
  %v100 = call i64 @llvm.amdgcn.ballot.i64(i1 %v10)
  %v103 = trunc i64 %v100 to i32
  store i32 %v103, ptr addrspace(1) %out, align 4
  ret void
}
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 63, byte 0 of %out (address 0x396b5b21e410) is 0xffffffff, but the IR gives 0x00000000
; sim check programs/llvm-bugs/mask-merged-before-its-compare.ll --compiler llc-22 --mcpu gfx900 --seed 3 --launches 1
