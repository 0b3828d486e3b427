; `fmul half` is not rounded to `half` on gfx6.
;
;     v_mul_f32_e32 v1, v1, v1
;     v_cvt_i32_f32_e32 v2, v1
;
; gfx6 has no `half` arithmetic and multiplies in `float`. The product is used without being rounded to `half`, so
; 47 * 47 gives 2209, which a `half` cannot hold, for 2208.
;
; Pass: amdgpu-isel. `sim bisect` finds no optional pass to blame.
; Fails on gfx600 with llc-19 -O0, llc-19 -O2, llc-22 -O0, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v29 = sitofp i32 %v2 to float
  %v34 = fptrunc float %v29 to half
  %v111 = fmul half %v34, %v34
  %v125 = fptosi half %v111 to i32
  store i32 %v125, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 47, byte 3008 of %out (address 0x3c11df3eb1c0) is 0x000008a1 (2209), but the IR gives 0x000008a0 (2208)
; sim check programs/llvm-bugs/half-product-not-rounded.ll --compiler llc-22 --mcpu gfx600 --seed 0 --launches 1
