; `usub.sat` and `uadd.sat` with a literal wrap.
;
;     v_subrev_u32_e32 v0, vcc, 0x3e8, v0
;
; `usub.sat` is a subtraction with `clamp`, which only the 64-bit encoding has. To fold the literal in, the pass
; shrinks the instruction to 32 bits and drops `clamp`, so 8 - 1000 wraps instead of giving 0. `uadd.sat` fares the
; same.
;
; Pass: si-fold-operands. `sim bisect` agrees.
; Fails on gfx803 with llc-19 -O2, llc-19 -global-isel, llc-22 -O2, llc-22 -global-isel.

define i32 @f(i32 %x) {
entry:
  %difference = call i32 @llvm.usub.sat.i32(i32 %x, i32 1000)
  ret i32 %difference
}
declare i32 @llvm.usub.sat.i32(i32, i32)

; mismatch: in lane 0, the result in v0 is 0xfffffc20, but the IR gives 0x00000000
; sim check programs/llvm-bugs/saturation-clamp-dropped.ll --compiler llc-22 --mcpu gfx803 --seed 0 --launches 1
