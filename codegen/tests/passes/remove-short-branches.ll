; RUN: remove-short-branches
; CHECK: s_and_saveexec_b64
; CHECK-NOT: s_cbranch
define i64 @a_branch_over_a_little_arithmetic_goes(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  br label %join
join:
  %result = phi i64 [ 0, %entry ], [ %votes, %then ]
  ret i64 %result
}

; CHECK: s_cbranch_execz
define void @a_branch_over_memory_stays(i1 %c, ptr addrspace(1) %out) {
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

; CHECK: s_cbranch_execnz
define void @the_exit_of_a_rotated_loop_stays(i32 %n) {
  call void @rotated(i32 %n)
  ret void
}

; RUN: remove-short-branches --inject=drop-loop-exit-execz
; CHECK: error
; CHECK: no branch is left that leads to
define void @the_bug_removes_it(i32 %n) {
  call void @rotated(i32 %n)
  ret void
}

define internal void @rotated(i32 %n) {
entry:
  br label %loop
loop:
  %is.far = icmp ugt i32 %n, 100
  br i1 %is.far, label %vote, label %latch
vote:
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %low = trunc i64 %votes to i32
  br label %latch
latch:
  %seen = phi i32 [ 0, %loop ], [ %low, %vote ]
  %more = icmp ult i32 %seen, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare i64 @llvm.amdgcn.ballot.i64(i1)
