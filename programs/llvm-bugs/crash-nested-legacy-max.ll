; Two nested `select`s that form `fmax_legacy` smash the stack.
;
; `llc` aborts with "stack smashing detected" while it selects instructions. Each `select` is one that gfx6 has a
; legacy maximum for.
;
; Pass: amdgpu-isel. `sim bisect` agrees.
; Fails on gfx600 with llc-19 -O2, llc-22 -O2.

define amdgpu_ps float @main(i32 inreg %v0) {
b0:
  %v37 = sitofp i32 %v0 to float
  %v322 = fcmp uge float %v37, 0.0
  %v323 = select i1 %v322, float %v37, float 0.0
  %v328 = fcmp ugt float %v323, 0.0
  %v329 = select i1 %v328, float %v323, float 0.0
  ret float %v329
}

; compiler-crash: the compiler crashed: Running pass 'AMDGPU DAG->DAG Pattern Instruction Selection' on function '@main'
; sim check programs/llvm-bugs/crash-nested-legacy-max.ll --compiler llc-22 --mcpu gfx600
