; An `i1` phi loses the lanes that left an inner loop.
;
;     s_mov_b64 s[8:9], s[10:11]
;     s_and_b64 s[6:7], s[8:9], exec
;
; `%v16` is a phi of a header that two nested loops share, and it is used after both. The header copies its whole
; mask on every iteration. That overwrites the bits of lanes which have left the inner loop and are waiting, and
; which read them afterwards.
;
; Pass: si-i1-copies. `sim bisect` names codegenprepare.
; Fails on all chips tried with llc-19 -O2, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  br label %b6
b6:
  %v13 = phi i32 [ 0, %b0 ], [ %v91, %b8 ], [ %v91, %b11 ]
  %v16 = phi i1 [ false, %b0 ], [ true, %b8 ], [ false, %b11 ]
  %v58 = zext i1 %v16 to i32
  br label %b10
b10:
  %v26 = phi i32 [ 0, %b6 ], [ %v85, %b12 ]
  %v72 = icmp ule i32 %v26, %v2
  br i1 %v72, label %b12, label %b11
b12:
  %v85 = add i32 %v26, 1
  br label %b10
b11:
  %v87 = sub i32 %v26, %v13
  %v89 = and i32 %v87, 4
  %v90 = icmp eq i32 %v89, 0
  %v91 = add i32 %v13, 1
  br i1 %v90, label %b8, label %b6
b8:
  %v101 = icmp slt i32 %v91, 15
  br i1 %v101, label %b6, label %b9
b9:
  store i32 %v58, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 5, byte 320 of %out (address 0x3c11df3ea740) is 0x00000000, but the IR gives 0x00000001
; sim check programs/llvm-bugs/mask-copied-in-inner-loop.ll --compiler llc-22 --mcpu gfx900 --seed 0 --launches 1
