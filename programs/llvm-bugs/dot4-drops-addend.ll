; `v_dot4` on `i24` loses what the products are added to.
;
;     v_dot4_u32_u8 v1, v1, v1, 0
;
; The two products are added to `%v41`, which is -1 in lane 0. The code adds them to 0, and the compare is gone.
;
; Pass: amdgpu-isel. `sim bisect` agrees.
; Fails on gfx908, gfx90a, gfx942 with llc-19 -O2.
; Fails on gfx908, gfx90a, gfx942, gfx950 with llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="128,128" !reqd_work_group_size !{i32 128, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v28 = icmp eq i32 %v2, 0
  %v31 = sitofp i32 %v2 to float
  %v39 = fptosi float %v31 to i32
  %v40 = trunc i32 %v39 to i24
  %v41 = sext i1 %v28 to i24
  %v42 = and i24 %v40, 255
  %v44 = mul i24 %v42, %v42
  %v45 = add i24 %v41, %v44
  %v51 = add i24 %v45, %v44
  %v58 = sext i24 %v51 to i32
  store i32 %v58, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x3c11df3ea600) is 0x00000000, but the IR gives 0xffffffff
; sim check programs/llvm-bugs/dot4-drops-addend.ll --compiler llc-22 --mcpu gfx942 --seed 0 --launches 1
