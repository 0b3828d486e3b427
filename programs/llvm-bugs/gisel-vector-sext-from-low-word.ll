; Sign extension from 33 to 63 bits reads the low word.
;
;     v_bfe_i32 v1, v0, 0, 31
;
; The high word should be the sign extension of 31 bits of the high word, v1. It is taken from the low word, v0.
;
; Pass: regbankselect. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define i32 @f(i63 %a, i63 %b) {
entry:
  %is_less = icmp slt i63 %a, %b
  %result = zext i1 %is_less to i32
  ret i32 %result
}

; mismatch: in lane 1, the result in v0 is 0x00000000, but the IR gives 0x00000001
; sim check programs/llvm-bugs/gisel-vector-sext-from-low-word.ll --compiler 'llc-22 -global-isel' --mcpu gfx900 --seed 1 --launches 1
