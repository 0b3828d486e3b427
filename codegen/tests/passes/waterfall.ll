; RUN: waterfall
; CHECK: waterfall.pick:
; CHECK: readfirstlane
; CHECK: waterfall.serve:
; CHECK: raw.buffer.load
define float @a_divergent_descriptor(<4 x i32> %buffer) {
  %x = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 0, i32 0, i32 0)
  ret float %x
}

; CHECK-NOT: readfirstlane
define float @a_uniform_one(<4 x i32> inreg %buffer, i32 %offset) {
  %x = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 %offset, i32 0, i32 0)
  ret float %x
}

declare float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32>, i32, i32, i32)
