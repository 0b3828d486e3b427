; RUN: lower-addresses

; CHECK: sext i32 %i to i64
; CHECK: mul i64 %v, 24
; CHECK: getelementptr i8, ptr %p
; CHECK: , i64 16
define ptr @constant_part_comes_last(ptr %p, i32 %i) {
  %q = getelementptr { i8, [2 x i64] }, ptr %p, i32 %i, i32 1, i32 1
  ret ptr %q
}

; CHECK: trunc i64 %i to i32
; CHECK: shl nsw i32 %v, 4
define ptr addrspace(3) @index_width_and_padding(ptr addrspace(3) %p, i64 %i) {
  %q = getelementptr inbounds <3 x float>, ptr addrspace(3) %p, i64 %i
  ret ptr addrspace(3) %q
}
