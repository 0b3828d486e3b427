; A lane mask that is carried round a loop loses its upper half, and lanes enter an endless loop that none should.
;
;     v_readlane_b32 s16, v3, 63
;     v_readlane_b32 s17, v4, 0
;
; The mask is spilled to the last lane of one VGPR and the first lane of a second. The second gets its `IMPLICIT_DEF`
; in the loop's header, so it is not reloaded there, and s17 comes from whatever v4 held last. With a reload of v4
; put before these lines, the program is right.
;
; Pass: SILowerSGPRSpills. The hang goes away with `-amdgpu-spill-sgpr-to-vgpr=0`.
; Fails on all chips tried with llc-22 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b1
b1:
  %v45 = add i32 %v1, 1
  br label %b3
b3:
  %v9 = phi i32 [ 0, %b1 ], [ %v61, %b6 ]
  %v12 = phi i8 [ 0, %b1 ], [ %v181, %b6 ]
  %v61 = add i32 %v9, 1
  br label %b5
b5:
  %v80 = icmp eq i32 1, 0
  br i1 %v80, label %b7, label %b8
b7:
  br label %b7
b8:
  %v94 = icmp eq i32 %v45, 0
  br i1 %v94, label %b9, label %b10
b9:
  br label %b9
b10:
  br i1 %v80, label %b11, label %b12
b11:
  br label %b11
b12:
  br i1 %v80, label %b15, label %b14
b15:
  br label %b15
b14:
  br i1 %v80, label %b5, label %b6
b6:
  %v177 = icmp ult i32 %v61, %v2
  %v181 = trunc i32 %v0 to i8
  br i1 %v177, label %b3, label %b4
b4:
  br i1 %v80, label %b23, label %b22
b23:
  store i8 %v12, ptr addrspace(1) %out, align 1
  ret void
b22:
  br i1 %v80, label %b1, label %b2
b2:
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; hang: the loop at `.LBB0_16` never ends
; sim check programs/llvm-bugs/spill-register-undefined-in-loop.ll --compiler 'llc-22 -O0' --mcpu gfx600 --seed 7 --launches 1
