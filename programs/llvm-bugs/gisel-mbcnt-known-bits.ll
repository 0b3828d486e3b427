; `mbcnt` is taken to fit in a byte whatever it adds to.
;
;     v_mbcnt_hi_u32_b32 v0, -1, v0
;     v_cvt_f32_ubyte0_e32 v0, v0
;
; `v_mbcnt_hi_u32_b32` adds its second operand, here 1000. Its result is taken to be a lane number, and only the low
; byte is converted.
;
; Pass: amdgpu-postlegalizer-combiner. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel.

define float @f() {
entry:
  %count = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 1000)
  %result = uitofp i32 %count to float
  ret float %result
}
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)

; mismatch: in lane 0, the result in v0 is 0x43680000 (232 as a float), but the IR gives 0x447a0000 (1000 as a float)
; sim check programs/llvm-bugs/gisel-mbcnt-known-bits.ll --compiler 'llc-19 -global-isel' --mcpu gfx900 --seed 0 --launches 1
