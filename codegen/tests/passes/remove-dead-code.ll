; RUN: select
; CHECK: s_cselect_b64
define amdgpu_cs i32 @selection_leaves_the_mask_behind(i32 inreg %a, i32 inreg %b) {
  %is.less = icmp ult i32 %a, 7
  %chosen = select i1 %is.less, i32 %b, i32 3
  ret i32 %chosen
}

; RUN: remove-dead-code
; COUNT: 1 s_cmp_lt_u32
; CHECK: s_cselect_b32
; CHECK-NOT: s_cselect_b64
define amdgpu_cs i32 @only_the_compare_that_is_read_stays(i32 inreg %a, i32 inreg %b) {
  %is.less = icmp ult i32 %a, 7
  %chosen = select i1 %is.less, i32 %b, i32 3
  ret i32 %chosen
}
