; RUN: unify-loop-exits -O0

; CHECK: latch:
; CHECK: phi i32 [ poison, %loop ], [ %x, %body ]
; COUNT: 2 label %loop
define i32 @exits_go_through_the_latch(i1 %c, ptr %p) {
entry:
  br label %loop
loop:
  br i1 %c, label %done, label %body
body:
  %x = load i32, ptr %p
  %found = icmp eq i32 %x, 0
  br i1 %found, label %hit, label %loop
hit:
  store i32 %x, ptr %p
  br label %done
done:
  ret i32 0
}

; CHECK-NOT: latch
define void @a_uniform_loop_stays(i1 inreg %a, i1 inreg %b, i1 %c) {
  br i1 %c, label %loop, label %done
loop:
  br i1 %a, label %done, label %body
body:
  br i1 %b, label %done, label %loop
done:
  ret void
}
