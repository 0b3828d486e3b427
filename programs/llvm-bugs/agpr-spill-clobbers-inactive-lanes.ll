; A function overwrites its caller's inactive lanes of `a0`.
;
;     s_or_saveexec_b64 s[8:9], -1
;     v_accvgpr_write_b32 a0, v1
;
; The VGPR that holds spilled SGPRs is itself spilled to a0, in all 64 lanes. The prologue saves the inactive lanes
; of v1, but not those of a0. A caller in a divergent branch may have values of the other lanes there.
;
; Pass: register allocation. `sim bisect` finds no optional pass to blame.
; Fails on gfx908, gfx90a, gfx942 with llc-19 -O0.
; Fails on gfx908, gfx90a, gfx942, gfx950 with llc-22 -O0.

define i32 @f() {
entry:
  br label %next
next:
  %zero = phi i32 [ 0, %entry ]
  ret i32 %zero
}

; abi: the function returns with a0 changed in lanes that were inactive at the call
; sim check programs/llvm-bugs/agpr-spill-clobbers-inactive-lanes.ll --compiler 'llc-22 -O0' --mcpu gfx90a --seed 2 --launches 1
