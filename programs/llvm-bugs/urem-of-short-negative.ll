; `urem` and `udiv` of a sign-extended value work in 24 bits.
;
;     v_cvt_f32_u32_e64 v3, v0
;     s_mov_b32 s4, 0x3fffff
;     v_and_b32_e64 v0, v0, s4
;
; The short division through `float` is chosen because the dividend has ten sign bits. For an unsigned division
; those may be ones: the dividend is then near 2^32, a `float` cannot hold it, and the result is cut to 22 bits.
;
; Pass: amdgpu-isel. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0, llc-19 -O2, llc-19 -global-isel, llc-22 -O0.

define i32 @f(i32 %x, i32 %y) {
entry:
  %dividend = ashr i32 %x, 9
  %short = lshr i32 %y, 16
  %divisor = or i32 %short, 1
  %result = urem i32 %dividend, %divisor
  ret i32 %result
}

; mismatch: in lane 11, the result in v0 is 0x003ffff3, but the IR gives 0x00000000
; sim check programs/llvm-bugs/urem-of-short-negative.ll --compiler 'llc-22 -O0' --mcpu gfx900 --seed 1 --launches 1
