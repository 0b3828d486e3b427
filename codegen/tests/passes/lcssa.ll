; RUN: lcssa -O0
; CHECK: %left.lcssa = phi i64 [ %left, %loop ]
; CHECK: end.cf.i64(i64 %left.lcssa)
define void @the_mask_gets_a_phi(i1 %c) {
  br label %loop
loop:
  br i1 %c, label %done, label %loop
done:
  ret void
}

; RUN: lcssa
; CHECK: %next.lcssa = phi i32 [ %next, %loop ]
; CHECK: end.cf.i64(i64 %left)
; CHECK: ret i32 %next.lcssa
define i32 @with_optimization_only_values_do(i32 %n) {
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

; COUNT: 2 = phi i32
; CHECK-NOT: phi <2 x i32>
define <2 x i32> @a_vector_leaves_as_scalars(ptr %p, i1 %c) {
  br label %loop
loop:
  %v = load volatile <2 x i32>, ptr %p
  br i1 %c, label %loop, label %done
done:
  ret <2 x i32> %v
}
