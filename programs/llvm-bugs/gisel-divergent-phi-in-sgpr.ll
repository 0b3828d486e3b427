; A divergent phi of uniform values lives in an SGPR.
;
;     s_and_saveexec_b64 s[4:5], vcc
;     s_mov_b32 s6, 1
;     v_mov_b32_e32 v0, s6
;
; The phi of the two results gets the scalar bank because both inputs are constants, although the branch is
; divergent. A scalar move disregards EXEC, so all lanes return 1. This is by far GlobalISel's most frequent
; failure.
;
; Pass: regbankselect. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define i32 @f(i32 %v0, i32 %v1) {
b0:
  %v160 = icmp ne i32 %v1, 0
  br i1 %v160, label %b13, label %b16
b13:
  ret i32 0
b16:
  ret i32 1
}

; mismatch: in lane 2, the result in v0 is 0x00000001, but the IR gives 0x00000000
; sim check programs/llvm-bugs/gisel-divergent-phi-in-sgpr.ll --compiler 'llc-22 -global-isel' --mcpu gfx900 --seed 0 --launches 1
