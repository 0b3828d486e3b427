; An element that leaves a divergent loop is read from an SGPR.
;
;     s_add_i32 s12, s12, s12
;     v_mov_b32_e32 v1, s12
;
; Like scalar-read-after-divergent-loop.ll, and in LLVM 22 too. Lanes 0 and 1 leave in the first iteration, when the
; element is 128. It stays in s12, which the other lanes double once more before it is read.
;
; Pass: si-fold-operands. `sim bisect` agrees.
; Fails on all chips tried with llc-19 -O2, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v27 = insertelement <4 x i32> zeroinitializer, i32 %v2, i32 0
  br label %b1
b1:
  %v6 = phi i32 [ 0, %b0 ], [ 1, %b5 ]
  %v8 = phi <4 x i32> [ <i32 64, i32 -190495823, i32 1822322722, i32 32768>, %b0 ], [ %v37, %b5 ]
  %v37 = add <4 x i32> %v8, %v8
  br label %b4
b4:
  %v17 = phi i32 [ 0, %b1 ], [ %v64, %b6 ]
  %v59 = icmp ule i32 %v2, 1
  br i1 %v59, label %b6, label %b5
b6:
  %v62 = shufflevector <4 x i32> %v37, <4 x i32> %v27, <4 x i32> <i32 0, i32 0, i32 0, i32 0>
  %v63 = icmp sgt i32 0, %v2
  %v64 = extractelement <4 x i32> %v62, i32 0
  br i1 %v63, label %b4, label %b2
b5:
  %v196 = icmp slt i32 %v6, 1
  br i1 %v196, label %b1, label %b2
b2:
  %v13 = phi <4 x i32> [ %v62, %b6 ], [ zeroinitializer, %b5 ]
  %v216 = extractelement <4 x i32> %v13, i32 0
  %v217 = sub i32 %v17, %v216
  store i32 %v217, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x3c11df3ea600) is 0xffffff00, but the IR gives 0xffffff80
; sim check programs/llvm-bugs/scalar-read-after-loop-with-two-exits.ll --compiler llc-22 --mcpu gfx950 --seed 0 --launches 1
