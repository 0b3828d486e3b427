; RUN: expand-pseudos
; COUNT: 1 v_mov_b32
; CHECK: v_mov_b32 v0, v1
define i32 @only_real_moves_remain(i32 %a, i32 %b) {
  ret i32 %b
}

; CHECK: s_andn2_saveexec_b64
; CHECK-NOT: s_or_saveexec_b64
define void @an_else_takes_one_instruction(i1 %c, ptr addrspace(1) %a, ptr addrspace(3) %b) {
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr addrspace(1) %a
  br label %join
else:
  store i32 2, ptr addrspace(3) %b
  br label %join
join:
  ret void
}
