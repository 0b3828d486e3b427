; RUN: expand-atomics
; CHECK: atomic.retry:
; CHECK: fadd float
; CHECK: cmpxchg
; CHECK-NOT: atomicrmw
define float @a_float_sum_retries(ptr addrspace(1) %sum, float %x) {
  %old = atomicrmw fadd ptr addrspace(1) %sum, float %x monotonic
  ret float %old
}

; CHECK: ptrtoint
; CHECK: load atomic i32
; CHECK: add i8
define i8 @a_byte_goes_with_its_word(ptr addrspace(1) %count) {
  %old = atomicrmw add ptr addrspace(1) %count, i8 1 monotonic
  ret i8 %old
}

; CHECK: atomicrmw add
define i32 @what_has_an_instruction_stays(ptr addrspace(1) %count) {
  %old = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
  ret i32 %old
}
