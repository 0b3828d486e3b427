; RUN: eliminate-phis -O0
; CHECK: Copy
; CHECK: Loop
; CHECK: EndCf
; CHECK: Copy
; CHECK-NOT: Phi
define i32 @copies_come_before_the_branch_and_after_the_restore(i32 %n) {
  %count = call i32 @count_up_to(i32 %n)
  ret i32 %count
}

; RUN: eliminate-phis -O0 --inject=endcf-phi-copy
; CHECK: error
; CHECK: comes after `EndCf
define i32 @the_bug_leaves_the_restore_without_its_mask(i32 %n) {
  %count = call i32 @count_up_to(i32 %n)
  ret i32 %count
}

define internal i32 @count_up_to(i32 %n) {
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
