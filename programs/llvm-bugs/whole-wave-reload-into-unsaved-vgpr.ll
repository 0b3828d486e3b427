; A function overwrites its caller's inactive lanes of `v1`.
;
;     s_or_saveexec_b64 s[8:9], -1
;     buffer_load_dword v1, off, s[0:3], s32
;
; The VGPR that holds spilled SGPRs is reloaded in all 64 lanes, the last time into v1. The prologue saves the
; inactive lanes of v0 only. A caller in a divergent branch may have values of the other lanes in v1.
;
; Pass: register allocation. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0.

define i32 @f(i32 %v1) {
b0:
  %v9 = icmp slt i32 %v1, 0
  br label %b2
b2:
  %v19 = sext i1 %v9 to i32
  br label %b1
b1:
  ret i32 %v19
}

; abi: the function returns with v1 changed in lanes that were inactive at the call
; sim check programs/llvm-bugs/whole-wave-reload-into-unsaved-vgpr.ll --compiler 'llc-19 -O0' --mcpu gfx900 --seed 2 --launches 1
