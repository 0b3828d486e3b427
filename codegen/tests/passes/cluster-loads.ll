; RUN: cluster-loads
; CHECK: ds_read2_b32
; CHECK-NOT: ds_read_b32
define float @neighbours_in_lds_are_paired(ptr addrspace(3) %row) {
  %first = load float, ptr addrspace(3) %row
  %square = fmul float %first, %first
  %later = getelementptr float, ptr addrspace(3) %row, i32 5
  %second = load float, ptr addrspace(3) %later
  %sum = fadd float %square, %second
  ret float %sum
}

; CHECK: ds_read_b32
; CHECK: ds_write_b32
; CHECK: ds_read_b32
define float @no_load_passes_a_store(ptr addrspace(3) %row, ptr addrspace(3) %other) {
  %first = load float, ptr addrspace(3) %row
  store float %first, ptr addrspace(3) %other
  %later = getelementptr float, ptr addrspace(3) %row, i32 5
  %second = load float, ptr addrspace(3) %later
  ret float %second
}
