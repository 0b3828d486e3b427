; RUN: place-blocks
; CHECK: ; latch
; CHECK: s_cbranch_execnz
; CHECK: ; loop
; CHECK: ; vote
; CHECK: ; done
define void @a_latch_that_is_a_join_goes_first(i32 %n) {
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

; CHECK: ; loop
; CHECK: s_cbranch_execnz bb1
define i32 @a_loop_of_one_block_stays(i32 %n) {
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

declare i64 @llvm.amdgcn.ballot.i64(i1)
