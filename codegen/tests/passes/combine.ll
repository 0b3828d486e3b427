; RUN: combine
; CHECK: v_add3_u32
; CHECK-NOT: v_add_u32
define i32 @two_additions(i32 %a, i32 %b, i32 %c) {
  %first = add i32 %a, %b
  %second = add i32 %first, %c
  ret i32 %second
}

; CHECK: v_bfi_b32
; CHECK-NOT: v_xor_b32
define i32 @a_choice_of_bits(i32 %mask, i32 %a, i32 %b) {
  %difference = xor i32 %a, %b
  %masked = and i32 %difference, %mask
  %chosen = xor i32 %masked, %b
  ret i32 %chosen
}

; CHECK-NOT: v_add3_u32
define i32 @not_with_a_literal(i32 %a, i32 %b) {
  %first = add i32 %a, %b
  %second = add i32 %first, 1000
  ret i32 %second
}
