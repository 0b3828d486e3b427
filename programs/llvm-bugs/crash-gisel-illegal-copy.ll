; A `urem` beside a `readlane` needs a copy from a VGPR to an SGPR.
;
; `llc` reports an illegal VGPR to SGPR copy. It has chosen `s_mul_i32` for a product in the expansion of `urem`
; whose operands are in VGPRs.
;
; Pass: not known. `sim bisect` names amdgpu-codegenprepare.
; Fails on gfx803 with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %v75 = call i32 @llvm.amdgcn.readlane(i32 %v2, i32 %v2)
  %v97 = urem i32 %v2, %v0
  %v115 = insertelement <4 x i32> zeroinitializer, i32 %v97, i32 1
  %v163 = extractelement <4 x i32> %v115, i32 1
  %v164 = xor i32 %v75, %v163
  store i32 %v164, ptr addrspace(1) %out, align 4
  ret void
}
declare i32 @llvm.amdgcn.readlane(i32, i32)
declare i32 @llvm.amdgcn.workitem.id.x()

; compiler-crash: the compiler exited with status 1: error: <unknown>:0:0: in function k void (ptr addrspace(1), i32): illegal VGPR to SGPR copy
; sim check programs/llvm-bugs/crash-gisel-illegal-copy.ll --compiler 'llc-22 -global-isel' --mcpu gfx803
