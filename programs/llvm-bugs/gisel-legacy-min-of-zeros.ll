; `fneg` of a `select` between two zeros has the wrong sign.
;
;     v_min_legacy_f32_e64 v0, -v0, v1
;
; For an input of 0 the `select` compares +0 with -0 and takes the first, so the result is -0. There is no `nsz`.
; The instruction takes its second source, +0, unless the first is less. That is LLVM's own model of it; no manual
; at hand says how gfx6 orders two zeros here.
;
; Pass: amdgpu-postlegalizer-combiner. `sim bisect` finds no optional pass to blame.
; Fails on gfx600 with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v6 = uitofp i32 %v1 to float
  %v7 = insertelement <3 x float> zeroinitializer, float %v6, i32 0
  %v12 = fmul <3 x float> <float -4.0, float 0x3FEFFFFFE0000000, float 2.0>, %v7
  %v13 = fcmp oge <3 x float> %v7, %v12
  %v14 = select <3 x i1> %v13, <3 x float> %v7, <3 x float> %v12
  %v17 = fneg <3 x float> %v14
  %v71 = extractelement <3 x float> %v17, i32 0
  %v74 = bitcast float %v71 to i32
  store i32 %v74, ptr addrspace(1) %out, align 4
  ret void
}

; mismatch: in lane 63, byte 0 of %out (address 0x3c11df3ea600) is 0x00000000, but the IR gives 0x80000000
; sim check programs/llvm-bugs/gisel-legacy-min-of-zeros.ll --compiler 'llc-22 -global-isel' --mcpu gfx600 --seed 0 --launches 1
