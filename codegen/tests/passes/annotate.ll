; RUN: annotate -O0

; CHECK: @llvm.amdgcn.if.i64(i1 %c)
; CHECK: then:
; CHECK: @llvm.amdgcn.else.i64.i64(i64 %waiting)
; CHECK: else:
; CHECK: @llvm.amdgcn.end.cf.i64(i64 %waiting.1)
; COUNT: 1 end.cf
define void @if_else(i1 %c) {
  br i1 %c, label %then, label %else
then:
  br label %done
else:
  br label %done
done:
  ret void
}

; CHECK: endcf.split:
; CHECK: end.cf.i64(i64 %waiting)
; CHECK: loop:
; CHECK: @llvm.amdgcn.if.break.i64(i1 %d, i64 %left.before)
; CHECK: @llvm.amdgcn.loop.i64(i64 %left)
; CHECK: end.cf.i64(i64 %left)
define void @an_if_ends_before_a_loop(i1 %c, i1 %d) {
  br i1 %c, label %then, label %loop
then:
  br label %loop
loop:
  br i1 %d, label %done, label %loop
done:
  ret void
}

; RUN: annotate -O0 --inject=endcf-in-loop-header --no-verify
; CHECK: loop:
; CHECK: end.cf.i64(i64 %waiting)
define void @the_bug_ends_it_in_the_header(i1 %c, i1 %d) {
  br i1 %c, label %then, label %loop
then:
  br label %loop
loop:
  br i1 %d, label %done, label %loop
done:
  ret void
}

; RUN: annotate -O0 --inject=endcf-in-loop-header
; CHECK: error on line 51: invalid code after annotate: a mask must not be restored in a loop's header
define void @which_the_verifier_sees(i1 %c, i1 %d) {
  br i1 %c, label %then, label %loop
then:
  br label %loop
loop:
  br i1 %d, label %done, label %loop
done:
  ret void
}
