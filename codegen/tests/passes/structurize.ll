; RUN: structurize -O0

; CHECK: br i1 %c, label %then, label %flow
; CHECK: flow:
; CHECK: phi i1 [ true, %entry ], [ false, %then ]
; COUNT: 1 flow:
define void @else_follows_then(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  br label %done
else:
  br label %done
done:
  ret void
}

; CHECK: phi i1 [ true, %entry ], [ %v, %second ]
define void @a_shared_arm(i1 %a, i1 %b) {
entry:
  br i1 %a, label %second, label %shared
second:
  br i1 %b, label %done, label %shared
shared:
  br label %done
done:
  ret void
}

; CHECK: br i1 %u, label %left, label %right
; CHECK: br i1 %w, label %right, label %rest
define void @uniform_branches_stay(i1 inreg %u, i1 inreg %w, i1 %c) {
  br i1 %u, label %left, label %right
left:
  br i1 %w, label %right, label %rest
right:
  br label %rest
rest:
  br i1 %c, label %done, label %then
then:
  br label %done
done:
  ret void
}
