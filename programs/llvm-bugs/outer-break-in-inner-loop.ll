; Lanes that leave an inner loop early miss the outer loop's exit.
;
;     v_cmp_ge_i16_e64 s[8:9], v1, v2
;     s_or_b64 s[8:9], s[8:9], s[6:7]
;
; The `llvm.amdgcn.if.break` of the outer loop is put beside its condition, inside the inner loop. There it is
; computed anew on each iteration, and a compare gives 0 for lanes that have left. Those lanes go round the outer
; loop once too often.
;
; Pass: si-annotate-control-flow. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0, llc-22 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  br label %b2
b2:
  %v7 = phi i16 [ 0, %b0 ], [ %v61, %b2 ], [ %v61, %b3 ]
  %v8 = phi i32 [ 0, %b0 ], [ %v44, %b2 ], [ %v44, %b3 ]
  %v44 = xor i32 %v8, %v2
  %v61 = add i16 %v7, 1
  %v63 = trunc i32 %v2 to i16
  %v64 = icmp slt i16 %v61, %v63
  br i1 %v64, label %b2, label %b3
b3:
  br i1 %v64, label %b2, label %b4
b4:
  store i32 %v44, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 1, byte 64 of %out (address 0x3c11df3ea640) is 0x00000000, but the IR gives 0x00000001
; sim check programs/llvm-bugs/outer-break-in-inner-loop.ll --compiler 'llc-22 -O0' --mcpu gfx900 --seed 0 --launches 1
