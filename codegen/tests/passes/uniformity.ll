; RUN: uniformity -O0

; CHECK: %chosen = phi i32 [ 1, %entry ], [ 2, %then ] ; divergent
; CHECK-NOT: [ %u, %then ] ; divergent
; CHECK-NOT: (i32 %chosen) ; divergent
define i32 @a_join(i1 %c, i32 inreg %u) {
entry:
  br i1 %c, label %then, label %done
then:
  br label %done
done:
  %chosen = phi i32 [ 1, %entry ], [ 2, %then ]
  %same = phi i32 [ %u, %entry ], [ %u, %then ]
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %chosen)
  %r = add i32 %first, %same
  ret i32 %r
}

; CHECK: %after = mul i32 %next, 3 ; divergent
; CHECK-NOT: %i, 1 ; divergent
define i32 @a_counter_diverges_only_after_its_loop(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %after = mul i32 %next, 3
  ret i32 %after
}

; COUNT: 1 ; divergent
define i32 @lanes_meet_before_the_latch(i1 %c, i32 inreg %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK: %after = mul i32 %next, 3 ; divergent
define i32 @a_uniform_exit_under_a_divergent_branch(i1 %c, i1 inreg %u) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %next = add i32 %i, 1
  br i1 %c, label %then, label %latch
then:
  br i1 %u, label %done, label %latch
latch:
  br label %loop
done:
  %after = mul i32 %next, 3
  ret i32 %after
}
