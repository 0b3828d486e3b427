; RUN: promote-allocas

; CHECK: phi i32 [ 1, %entry ], [ 2, %then ]
; CHECK-NOT: alloca
define i32 @stores_meet_in_a_phi(i1 %c) {
entry:
  %p = alloca i32, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %p to ptr
  store i32 1, ptr %flat
  br i1 %c, label %then, label %done
then:
  store i32 2, ptr addrspace(5) %p
  br label %done
done:
  %x = load i32, ptr addrspace(5) %p
  ret i32 %x
}

; CHECK: lshr i64 %x, 32
; CHECK: to float
; CHECK-NOT: alloca
define float @overlapping_accesses(i64 %x) {
  %p = alloca i64, addrspace(5)
  store i64 %x, ptr addrspace(5) %p
  %high = getelementptr i32, ptr addrspace(5) %p, i32 1
  %y = load float, ptr addrspace(5) %high
  ret float %y
}

; CHECK: alloca [4 x i32]
; CHECK: store i32 1
define i32 @variable_index_stays(i32 %i) {
  %p = alloca [4 x i32], addrspace(5)
  store i32 1, ptr addrspace(5) %p
  %q = getelementptr i32, ptr addrspace(5) %p, i32 %i
  %x = load i32, ptr addrspace(5) %q
  ret i32 %x
}
