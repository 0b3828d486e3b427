; RUN: legalize
; CHECK: v_and_b32 %v1, 0x3e8, %v0
; CHECK-NOT: Copy %s
define i32 @a_literal_goes_first(i32 %a) {
  %rest = and i32 %a, 1000
  ret i32 %rest
}

; Two arguments and the result are copied anyway.
; COUNT: 4 Copy
; CHECK: v_mul_f32
define amdgpu_ps float @one_scalar_fits_the_bus(float inreg %a, float inreg %b) {
  %product = fmul float %a, %b
  ret float %product
}

; RUN: legalize --disable-pass=legalize
; CHECK: error
; CHECK: has an operand of the wrong kind
define i32 @later_passes_need_it(ptr addrspace(3) inreg %address) {
  %x = load i32, ptr addrspace(3) %address
  ret i32 %x
}
