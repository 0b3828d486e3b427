; RUN: lower-control-flow
; CHECK: s_and_saveexec_b64
; CHECK: s_cbranch_execz
; CHECK: s_or_b64 exec, exec
; CHECK-NOT: s_xor_b64
define void @if(i1 %c, ptr addrspace(1) %out) {
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

; CHECK: s_and_saveexec_b64
; CHECK: s_xor_b64 %s
; CHECK: s_or_saveexec_b64
; CHECK: s_xor_b64 exec, exec
; CHECK: s_or_b64 exec, exec
define void @if_else(i1 %c, ptr addrspace(1) %a, ptr addrspace(3) %b) {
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

; CHECK: s_andn2_b64 exec, exec
; CHECK: s_cbranch_execnz
; CHECK: s_or_b64 exec, exec
define i32 @loop(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
