; RUN: allocate-registers
; The parts of a loaded tuple are used where they are, and computed straight into the stored one.
; CHECK: global_load_dwordx2 v[2:3], v[0:1]
; CHECK: v_add_u32 v2, 1, v2
; CHECK: Copy v2, v2
; CHECK: Copy v3, v3
; CHECK: global_store_dwordx2 v[0:1], v[2:3]
define void @tuples_are_coalesced(ptr addrspace(1) %p) {
  %pair = load <2 x i32>, ptr addrspace(1) %p
  %more = add <2 x i32> %pair, <i32 1, i32 0>
  store <2 x i32> %more, ptr addrspace(1) %p
  ret void
}

; CHECK: Transfer vslot
; CHECK: Transfer v
define void @vgprs_are_spilled(ptr addrspace(1) %p)  {
  %all = load volatile <96 x i32>, ptr addrspace(1) %p
  store volatile <96 x i32> %all, ptr addrspace(1) %p
  ret void
}

; CHECK: Transfer sslot
; CHECK-NOT: vslot
define amdgpu_kernel void @sgprs_are_spilled(ptr addrspace(1) %p, <128 x i32> %all) {
  store volatile <128 x i32> %all, ptr addrspace(1) %p
  ret void
}

; CHECK-NOT: Transfer
define void @a_small_group_has_more_vgprs(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,256" {
  %all = load volatile <96 x i32>, ptr addrspace(1) %p
  store volatile <96 x i32> %all, ptr addrspace(1) %p
  ret void
}
