; RUN: insert-nops
; A lane number that a vector instruction wrote needs four wait states.
; CHECK: v_readfirstlane_b32
; CHECK: s_nop 3
; CHECK: v_readlane_b32
define i32 @lane_select(i32 %x, i32 %lane) {
  %read = call i32 @llvm.amdgcn.readlane(i32 %x, i32 %lane)
  ret i32 %read
}

; CHECK-NOT: s_nop
define i32 @none_without_a_hazard(i32 %x) {
  %read = call i32 @llvm.amdgcn.readlane(i32 %x, i32 3)
  ret i32 %read
}

declare i32 @llvm.amdgcn.readlane(i32, i32)
