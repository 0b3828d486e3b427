; A one-block loop in an irreducible cycle leaves a broken phi.
;
; The pass moves the phi of `%b5` to its guard block with an entry for the block's edge to itself, and the verifier
; then finds phis that do not match their predecessors.
;
; Pass: fix-irreducible. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0.

define amdgpu_kernel void @k(i32 %v1, i32 %v3) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  switch i32 %v3, label %b1 [ i32 0, label %b4 i32 1, label %b4 i32 2, label %b4 i32 3, label %b4 i32 4, label %b4 i32 5, label %b4 i32 6, label %b1 i32 8, label %b4 i32 10, label %b1 ]
b1:
  %v77 = icmp ne i32 %v1, 0
  br i1 %v77, label %b5, label %b6
b6:
  br label %b5
b5:
  %v18 = phi i32 [ 0, %b1 ], [ 0, %b6 ], [ %v96, %b5 ]
  %v96 = add i32 %v18, 1
  %v97 = icmp slt i32 %v96, 0
  br i1 %v97, label %b5, label %b6
b4:
  ret void
}

; compiler-crash: the compiler crashed: LLVM ERROR: Broken function found, compilation aborted!
; sim check programs/llvm-bugs/crash-irreducible-switch.ll --compiler 'llc-19 -O0' --mcpu gfx900
