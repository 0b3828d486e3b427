; A one-block loop in an irreducible cycle never advances.
;
;     s_add_i32 s4, s4, s6
;     s_branch .LBB0_3
;
; The pass moves the phi of `%inner` to its guard block as `%i.moved = phi i32 [ %i.moved, %inner ], ...`. The value
; on the block's edge to itself should be `%next`. So the sum is never carried round, and the loop does not end.
;
; Pass: fix-irreducible. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-22 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n, i1 %side) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %id
  br i1 %side, label %inner, label %outer
outer:
  %count = phi i32 [ 0, %entry ], [ %next, %inner ]
  %again = icmp slt i32 %count, 1
  br i1 %again, label %inner, label %exit
inner:
  %i = phi i32 [ 0, %entry ], [ %count, %outer ], [ %next, %inner ]
  %next = add i32 %i, 1
  %more = icmp ule i32 %next, %n
  br i1 %more, label %inner, label %outer
exit:
  store i32 %count, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; hang: the loop at `.LBB0_3` never ends
; sim check programs/llvm-bugs/irreducible-self-loop-phi.ll --compiler 'llc-22 -O0' --mcpu gfx900 --seed 1 --launches 1
