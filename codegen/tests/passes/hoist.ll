; RUN: hoist
; CHECK: 0x3e8
; CHECK: ; loop
; CHECK: v_mul_lo_u32
define i32 @a_literal_is_loaded_once(i32 %x) {
entry:
  br label %loop
loop:
  %value = phi i32 [ %x, %entry ], [ %next, %loop ]
  %next = mul i32 %value, 1000
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %value
}

; CHECK: ; loop
; CHECK: v_readfirstlane_b32
define i32 @what_depends_on_exec_stays(i32 %x) {
entry:
  br label %loop
loop:
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %x)
  %more = icmp ne i32 %first, %x
  br i1 %more, label %loop, label %done
done:
  ret i32 %first
}

declare i32 @llvm.amdgcn.readfirstlane(i32)
