; RUN: lower-switches

; CHECK: sub i32 %x, 3
; CHECK: icmp ule i32 %v, 2
; COUNT: 1 br i1
define i32 @a_range_is_one_test(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 5, label %case  i32 3, label %case  i32 4, label %case  i32 9, label %done ]
case:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 0, %entry ], [ 1, %case ]
  ret i32 %r
}

; CHECK: icmp ult i8 %x, 50
; CHECK-NOT: switch i8
define void @many_cases_are_halved(i8 %x) {
  switch i8 %x, label %c [ i8 10, label %a  i8 20, label %b  i8 30, label %a  i8 40, label %b
                           i8 50, label %a  i8 60, label %b  i8 -70, label %a  i8 -80, label %b ]
a:
  ret void
b:
  ret void
c:
  ret void
}

; RUN: lower-switches --disable-pass=lower-switches --no-verify
; CHECK: error on line 32: invalid code after lower-switches
define void @later_passes_need_it(i8 %x) {
  switch i8 %x, label %a []
a:
  ret void
}
