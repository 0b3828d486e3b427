; A 24-bit `udiv` is one too large.
;
;     v_mul_f32_e32 v1, 0x4b7fffef, v1
;     v_cmp_ge_f32_e64 vcc, |v1|, v0
;     v_addc_co_u32_e32 v0, vcc, 0, v2, vcc
;
; The product of the dividend and the reciprocal can round up to the next integer, as for 16777199 / 11. The
; quotient is then only ever corrected upwards. Which operands fail depends on the last bit of `v_rcp_iflag_f32`,
; which the simulator rounds correctly.
;
; Pass: amdgpu-codegenprepare. `sim bisect` agrees.
; Fails on all chips tried with llc-19 -O2, llc-19 -global-isel, llc-22 -O2, llc-22 -global-isel.

define i32 @f(i32 %x) {
entry:
  %short = and i32 %x, 255
  %divisor = or i32 %short, 1
  %result = udiv i32 16777199, %divisor
  ret i32 %result
}

; mismatch: in lane 8, the result in v0 is 0x001745d0, but the IR gives 0x001745cf
; sim check programs/llvm-bugs/udiv24-one-too-large.ll --compiler llc-22 --mcpu gfx900 --seed 0 --launches 1
