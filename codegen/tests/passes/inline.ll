; RUN: inline

; CHECK: call i32 @outside(
; CHECK-NOT: @magnitude(
; COUNT: 2 phi i32
define i32 @each_call_gets_a_copy(i32 %x) {
  %a = call i32 @magnitude(i32 %x)
  %b = call i32 @magnitude(i32 %a)
  %c = call i32 @outside(i32 %b)
  ret i32 %c
}

; CHECK: alloca i64
; CHECK: @llvm.memcpy.p5.p5.i64(
; CHECK-NOT: store i64 0, ptr addrspace(5) %p
define void @byval_is_copied(ptr addrspace(5) %p) {
  call void @clear(ptr addrspace(5) byval(i64) %p)
  ret void
}

; CHECK: error on line 24: unsupported: a recursive call of `@recursion`
define void @recursion() {
entry:
  call void @recursion()
  ret void
}

; CHECK: error on line 30: unsupported: a call that does not suit
define void @wrong_arguments() {
  call i32 @magnitude(float 1.0)
  ret void
}

; CHECK: error on line 38: unsupported: an `alloca` in a loop
define void @alloca_in_loop() {
  br label %loop
loop:
  %p = alloca i32, addrspace(5)
  br label %loop
}

define internal i32 @magnitude(i32 %x) {
  %is_negative = icmp slt i32 %x, 0
  br i1 %is_negative, label %negative, label %positive
negative:
  %y = sub i32 0, %x
  ret i32 %y
positive:
  ret i32 %x
}

define internal void @clear(ptr addrspace(5) byval(i64) %copy) {
  store i64 0, ptr addrspace(5) %copy
  ret void
}

declare i32 @outside(i32)
