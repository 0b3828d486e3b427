; RUN: lower-i1 -O0
; CHECK: ; then
; CHECK: s_andn2_b64
; CHECK: s_or_b64
; CHECK: ; join
; CHECK-NOT: MaskPhi
define i1 @a_join_merges_the_lanes_of_both_sides(i32 %a, i32 %b) {
entry:
  %skips = icmp eq i32 %a, 0
  %early = icmp eq i32 %b, 1
  br i1 %skips, label %join, label %then
then:
  %late = icmp eq i32 %b, 2
  br label %join
join:
  %result = phi i1 [ %early, %entry ], [ %late, %then ]
  ret i1 %result
}

; CHECK: ; loop
; CHECK: [undef, bb0]
; CHECK: s_andn2_b64
; CHECK: Loop
define i1 @a_loop_collects_the_last_bit_of_each_lane(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %is.odd = trunc i32 %i to i1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i1 %is.odd
}
