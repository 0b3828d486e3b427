; `select` of +0 and -0 becomes `v_max_f32`.
;
;     v_max_f32_e32 v0, 0x80000000, v0
;
; +0 is not greater than -0, so the `select` gives -0, and there is no `nsz`. `v_max_f32` ranks +0 above -0.
;
; Pass: amdgpu-isel. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0, llc-19 -O2, llc-22 -O0, llc-22 -O2.
; Fails on gfx600 with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v8 = uitofp i32 %v1 to float
  %v9 = fcmp ogt float %v8, -0.0
  %v10 = select i1 %v9, float %v8, float -0.0
  %v16 = bitcast float %v10 to i32
  store i32 %v16, ptr addrspace(1) %out, align 4
  ret void
}

; mismatch: in lane 63, byte 0 of %out (address 0x34fbbe22d000) is 0x00000000, but the IR gives 0x80000000
; sim check programs/llvm-bugs/select-becomes-max-of-zeros.ll --compiler llc-19 --mcpu gfx900 --seed 5 --launches 1
