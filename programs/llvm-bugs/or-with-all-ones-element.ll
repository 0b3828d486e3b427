; `x | -1` on one element of a vector gives `x`.
;
;     s_add_i32 s6, s6, s5
;
; Element 5 is `%v6 | -1`, which is -1. The code adds `%v6` itself, which is in s5.
;
; Pass: si-fold-operands. `sim bisect` agrees.
; Fails on all chips tried with llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  br label %b4
b4:
  %v6 = phi i32 [ 0, %b0 ], [ %v0, %b4 ]
  %v7 = phi i32 [ 0, %b0 ], [ %v220, %b4 ]
  %v199 = insertelement <8 x i32> zeroinitializer, i32 %v6, i32 5
  %v200 = insertelement <8 x i32> <i32 65, i32 4, i32 2147483647, i32 16777215, i32 -2, i32 -1, i32 -2085677703, i32 5>, i32 %v0, i32 4
  %v201 = or <8 x i32> %v199, %v200
  %v206 = icmp slt i32 %v0, 0
  %v219 = extractelement <8 x i32> %v201, i32 5
  %v220 = add i32 %v7, %v219
  br i1 %v206, label %b4, label %b5
b5:
  store i32 %v220, ptr addrspace(1) %out, align 4
  ret void
}

; mismatch: in lane 63, byte 0 of %out (address 0x3c11df3ea600) is 0x00000000, but the IR gives 0xffffffff
; sim check programs/llvm-bugs/or-with-all-ones-element.ll --compiler llc-22 --mcpu gfx900 --seed 0 --launches 1
