; `floor` of any `double` is 0 on gfx6.
;
;     v_cmp_o_f64_e32 vcc, v[0:1], v[0:1]
;     v_cndmask_b32_e32 v2, v2, v0, vcc
;     v_add_f64 v[0:1], v[0:1], -v[2:3]
;
; gfx6 computes `x - fract(x)`, and should take `x` itself for the fraction if it is a NaN. The test is the wrong
; way round, so every other number gives `x - x`.
;
; Pass: legalizer. `sim bisect` finds no optional pass to blame.
; Fails on gfx600 with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v31 = uitofp i32 %v0 to float
  %v39 = fpext float %v31 to double
  %v40 = call double @llvm.floor.f64(double %v39)
  %v47 = fptrunc double %v40 to float
  %v51 = fptosi float %v47 to i32
  store i32 %v51, ptr addrspace(1) %out, align 4
  ret void
}
declare double @llvm.floor.f64(double)

; mismatch: in lane 63, byte 0 of %out (address 0x348dffffff00) is 0x00000000, but the IR gives 0x00000007
; sim check programs/llvm-bugs/gisel-floor-of-double-is-zero.ll --compiler 'llc-22 -global-isel' --mcpu gfx600 --seed 1 --launches 1
