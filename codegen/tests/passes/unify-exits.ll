; RUN: unify-exits -O0

; CHECK: phi i32 [ 1, %a ], [ poison, %b ]
; COUNT: 1 ret i32
; CHECK-NOT: unreachable
define i32 @divergent_exits_meet(i1 %c) {
  br i1 %c, label %a, label %b
a:
  ret i32 1
b:
  unreachable
}

; COUNT: 2 ret i32
define i32 @uniform_exits_stay(i1 inreg %c) {
  br i1 %c, label %a, label %b
a:
  ret i32 1
b:
  ret i32 2
}

; CHECK: br i1 true
; CHECK: ret void
define void @an_endless_loop_gets_an_exit(i1 %c) {
  br label %top
top:
  br i1 %c, label %bottom, label %middle
middle:
  br label %bottom
bottom:
  br label %top
}

; RUN: lcssa -O0 --inject=infinite-loop-no-exit
; CHECK: error on line 44: invalid code after unify-exits
define void @the_verifier_asks_for_the_exit(i1 %c) {
  br label %top
top:
  br i1 %c, label %bottom, label %middle
middle:
  br label %bottom
bottom:
  br label %top
}

; RUN: lcssa -O0 --inject=infinite-loop-no-exit --no-verify
; CHECK: error on line 52: annotate failed: failed to annotate CFG
define void @annotation_fails_without_it(i1 %c) {
  br label %top
top:
  br i1 %c, label %bottom, label %middle
middle:
  br label %bottom
bottom:
  br label %top
}
