; RUN: simplify

; CHECK: ret i8 -56
define i8 @constants_wrap() {
  %a = mul i8 100, 2
  %b = add i8 %a, 0
  ret i8 %b
}

; CHECK: = add i32 %x, %y
; COUNT: 1 add
define i32 @copies_keep_common_flags(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %x, %y
  %c = mul i32 %a, %b
  ret i32 %c
}

; COUNT: 2 load i32
define i32 @a_store_parts_loads(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %p
  store i32 %b, ptr %q
  %c = load i32, ptr %p
  %d = xor i32 %a, %c
  ret i32 %d
}

; COUNT: 2 @llvm.amdgcn.ballot
define i64 @ballots_stay_where_they_are(i1 %c) {
  %a = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  br i1 %c, label %then, label %done
then:
  %b = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  ret i64 %b
done:
  ret i64 %a
}

; COUNT: 1 sext
; CHECK: , i64 -4
define void @neighbours_share_an_address(ptr %p, i32 %i) {
  %here = getelementptr i32, ptr %p, i32 %i
  store i32 0, ptr %here
  %j = add nsw i32 %i, -1
  %before = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %before
  ret void
}

; CHECK: add i32 %i, 1
define ptr @an_index_that_may_wrap_stays(ptr %p, i32 %i) {
  %j = add i32 %i, 1
  %q = getelementptr i32, ptr %p, i32 %j
  ret ptr %q
}
