; `fptosi.sat` cannot be legalized.
;
; There is no rule for `G_FPTOSI_SAT`. `sim fuzz --without saturating-casts` gets past it.
;
; Pass: legalizer. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define i32 @f(float %x) {
entry:
  %result = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  ret i32 %result
}
declare i32 @llvm.fptosi.sat.i32.f32(float)

; compiler-crash: the compiler exited with status 1: LLVM ERROR: unable to legalize instruction: %9:_(s32) = G_FPTOSI_SAT %0:_(s32) (in function: f)
; sim check programs/llvm-bugs/crash-gisel-saturating-cast.ll --compiler 'llc-22 -global-isel' --mcpu gfx900
