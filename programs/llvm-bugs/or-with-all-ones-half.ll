; `x | -1` on one word of a 64-bit value gives `x`.
;
;     v_or_b32_e32 v0, -2, v0
;     v_mov_b32_e32 v1, v1
;
; The high word is `or` with -1, which is -1. The pass folds it to a copy of the other operand.
;
; Pass: si-fold-operands. `sim bisect` names SI Fold Operands.
; Fails on all chips tried with llc-19 -global-isel.

define i32 @f(i32 %x) {
entry:
  %wide = sext i32 %x to i64
  %ones = or i64 %wide, -2
  %half = lshr i64 %ones, 1
  %result = trunc i64 %half to i32
  ret i32 %result
}

; mismatch: in lane 0, the result in v0 is 0x7fffffff, but the IR gives 0xffffffff
; sim check programs/llvm-bugs/or-with-all-ones-half.ll --compiler 'llc-19 -global-isel' --mcpu gfx900 --seed 0 --launches 1
