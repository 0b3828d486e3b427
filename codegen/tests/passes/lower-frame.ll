; RUN: lower-frame
; CHECK: s_waitcnt
; CHECK: buffer_store_dword v40, off, s[0:3], s32
; CHECK: global_load
; CHECK: buffer_load_dword v40, off, s[0:3], s32
; CHECK: s_setpc_b64 s[30:31]
define void @the_callers_vgprs_are_saved(ptr addrspace(1) %p)  {
  %all = load volatile <48 x i32>, ptr addrspace(1) %p
  store volatile <48 x i32> %all, ptr addrspace(1) %p
  ret void
}

; CHECK: v_writelane_b32
; CHECK: v_readlane_b32
; CHECK-NOT: buffer_
define amdgpu_kernel void @sgprs_go_to_lanes(ptr addrspace(1) %p, <128 x i32> %all) {
  store volatile <128 x i32> %all, ptr addrspace(1) %p
  ret void
}

; CHECK: s_add_u32 s0, s0, s
; CHECK: buffer_store_dword
define amdgpu_kernel void @a_wave_finds_its_own_scratch() {
  %slot = alloca i32, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %slot
  ret void
}
