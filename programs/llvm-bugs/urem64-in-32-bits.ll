; A 64-bit `urem` or `udiv` of a sign-extended value works in 32 bits.
;
;     v_or_b32_e32 v1, 1, v0
;     v_cvt_f32_u32_e32 v2, v1
;
; The division is narrowed to 32 bits by counting sign bits. For a negative `%x` the divisor is nearly 2^64 and the
; remainder is the dividend, but the code divides by the divisor's low word.
;
; Pass: amdgpu-codegenprepare. `sim bisect` names AMDGPU IR optimizations.
; Fails on all chips tried with llc-19 -O2, llc-19 -global-isel.

define i32 @f(i32 %x) {
entry:
  %dividend = zext i32 %x to i64
  %signed = sext i32 %x to i64
  %divisor = or i64 %signed, 1
  %remainder = urem i64 %dividend, %divisor
  %result = trunc i64 %remainder to i32
  ret i32 %result
}

; mismatch: in lane 20, the result in v0 is 0x00000000, but the IR gives 0xfffffff9
; sim check programs/llvm-bugs/urem64-in-32-bits.ll --compiler llc-19 --mcpu gfx900 --seed 1 --launches 1
