; RUN: expand
@table = addrspace(3) global [4 x i32] poison

; CHECK: = getelementptr i32, ptr addrspace(3) @table, i32 2
; COUNT: 1 getelementptr
define void @expressions_are_computed_once() {
  store i32 1, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @table, i32 2)
  store i32 2, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @table, i32 2)
  ret void
}

; CHECK: load <4 x i32>
; CHECK: load i16
; CHECK: store <4 x i32>
; CHECK: store i16
define void @short_move_loads_first(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 18, i1 false)
  ret void
}

; CHECK: icmp eq i64 %n, 0
; CHECK: phi i64
; CHECK: store i8 7
define void @variable_length_loops(ptr %to, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %to, i8 7, i64 %n, i1 false)
  ret void
}

; CHECK: ret i1 %x
; CHECK-NOT: call
define i1 @hints_go(i1 %x) {
  call void @llvm.assume(i1 %x)
  %y = call i1 @llvm.expect.i1(i1 %x, i1 true)
  ret i1 %y
}

; COUNT: 2 @llvm.smax.i32(
define i32 @reduction(<3 x i32> %v) {
  %most = call i32 @llvm.vector.reduce.smax.v3i32(<3 x i32> %v)
  ret i32 %most
}

; CHECK: error on line 45: unsupported: `llvm.memcpy` with these types
define void @misused_intrinsic() {
  call void @llvm.memcpy.p0.p0.i64(i32 0)
  ret void
}
