; `v_dot4` reads a byte of the source where a shift put sign bits.
;
;     s_mov_b32 s0, 0xc0c0503
;     v_perm_b32 v0, v0, v0, s0
;     v_dot4_u32_u8 v0, v0, v2, v1
;
; `%sign` is byte 2 of `ashr %x, 24`, so it is 0 or 255. The shifts are added up to byte 5 of `%x`, and in
; `v_perm_b32` the selector 5 means byte 1 of the first source.
;
; Pass: amdgpu-isel. `sim bisect` agrees.
; Fails on gfx908, gfx90a, gfx942 with llc-19 -O2.
; Fails on gfx908, gfx90a, gfx942, gfx950 with llc-22 -O2.

define i32 @f(i32 %x) {
entry:
  %top = ashr i32 %x, 24
  %low = and i32 %top, 255
  %square = mul i32 %low, %low
  %sum = add i32 %square, %top
  %shifted = lshr i32 %top, 16
  %sign = and i32 %shifted, 255
  %product = mul i32 %sign, %low
  %result = add i32 %sum, %product
  ret i32 %result
}

; mismatch: in lane 7, the result in v0 is 0x00003f80 (16256), but the IR gives 0x0000bf00 (48896)
; sim check programs/llvm-bugs/dot4-takes-wrong-byte.ll --compiler llc-22 --mcpu gfx942 --seed 1 --launches 1
