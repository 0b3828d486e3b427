; A loop with two exits leaves an `i1` phi that cannot be selected.
;
; The phi that tells the two exits apart has lane masks as inputs, and no pattern takes it.
;
; Pass: instruction-select. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  br label %b1
b1:
  %v6 = phi i32 [ 0, %b0 ], [ %v32, %b5 ]
  %v25 = icmp ne i32 %v6, 0
  br i1 %v25, label %b5, label %b2
b5:
  %v32 = add i32 %v6, 1
  %v33 = icmp slt i32 %v32, 0
  br i1 %v33, label %b1, label %b2
b2:
  ret void
}

; compiler-crash: the compiler exited with status 1: LLVM ERROR: cannot select: %23:sreg_64_xexec(s1) = G_PHI %21:vcc(s1), %bb.3, %38:vcc(s1), %bb.2 (in function: k)
; sim check programs/llvm-bugs/crash-gisel-i1-phi.ll --compiler 'llc-22 -global-isel' --mcpu gfx900
