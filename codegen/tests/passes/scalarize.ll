; RUN: scalarize

; COUNT: 2 fadd nnan float
; COUNT: 2 @llvm.fabs.f32(
; CHECK: store <2 x float>
define void @elementwise(<2 x float> %a, ptr %p) {
  %sum = fadd nnan <2 x float> %a, <float 1.0, float 2.0>
  %size = call <2 x float> @llvm.fabs.v2f32(<2 x float> %sum)
  store <2 x float> %size, ptr %p
  ret void
}

; CHECK: ret i32 %x
define i32 @moves_vanish(i32 %x) {
  %v = insertelement <2 x i32> poison, i32 %x, i32 0
  %w = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %s = insertvalue { i8, <2 x i32> } poison, <2 x i32> %w, 1
  %t = extractvalue { i8, <2 x i32> } %s, 1
  %y = extractelement <2 x i32> %t, i32 1
  ret i32 %y
}

; COUNT: 3 select i1
define i32 @variable_index(<4 x i32> %v, i32 %i) {
  %x = extractelement <4 x i32> %v, i32 %i
  ret i32 %x
}

; CHECK: load i8, ptr %p, align 16
; CHECK: getelementptr inbounds i8, ptr %p, i64 8
; CHECK: , align 8
define { i8, i64 } @aggregate_load(ptr %p) {
  %s = load { i8, i64 }, ptr %p, align 16
  ret { i8, i64 } %s
}

; CHECK: error on line 39: unsupported: a value of over 4096 parts
define void @absurd(ptr %p) {
  store [1000000000 x i32] zeroinitializer, ptr %p
  ret void
}
