; RUN: insert-waits
; The field is vmcnt(1): the second load may still be on its way while the first is stored.
; COUNT: 2 global_load_dword
; CHECK: s_waitcnt 0xf71
; CHECK: global_store_dword
; CHECK: s_waitcnt 0xf71
; CHECK: global_store_dword
define void @loads_return_in_order(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %first = load volatile i32, ptr addrspace(1) %a
  %second = load volatile i32, ptr addrspace(1) %b
  store volatile i32 %first, ptr addrspace(1) %b
  store volatile i32 %second, ptr addrspace(1) %a
  ret void
}

; COUNT: 1 s_waitcnt
; CHECK: s_waitcnt
; CHECK: ; loop
define amdgpu_kernel void @a_loop_does_not_wait_for_arguments(ptr addrspace(1) %out) {
entry:
  br label %loop
loop:
  store volatile i32 1, ptr addrspace(1) %out
  br label %loop
}

; CHECK: ds_write_b32
; CHECK: s_waitcnt
; CHECK: s_barrier
define amdgpu_kernel void @a_barrier_waits_for_lds(ptr addrspace(3) %shared) {
  store i32 1, ptr addrspace(3) %shared
  call void @llvm.amdgcn.s.barrier()
  ret void
}

declare void @llvm.amdgcn.s.barrier()
