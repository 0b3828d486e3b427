; RUN: simplify-cfg

; CHECK: select i1 %c, i32 %a, i32 %b
; CHECK-NOT: br
define i32 @cheap_arms_become_a_select(i1 %c, i32 %x) {
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  br label %done
else:
  %b = xor i32 %x, 9
  br label %done
done:
  %r = phi i32 [ %a, %then ], [ %b, %else ]
  ret i32 %r
}

; CHECK: select i1 %a, i1 %b, i1 false
; COUNT: 1 br i1
define void @two_tests_become_one(i1 %a, i1 %b, ptr %p) {
  br i1 %a, label %second, label %done
second:
  br i1 %b, label %then, label %done
then:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK: br i1 %c
; CHECK: load i32
define i32 @loads_are_not_speculated(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %done
then:
  %x = load i32, ptr %p
  br label %done
done:
  %r = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %r
}
