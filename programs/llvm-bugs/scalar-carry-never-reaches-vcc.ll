; A vector add takes its carry from a VCC that nothing wrote.
;
;     v_addc_co_u32_e32 v2, vcc, 0, v0, vcc
;     s_add_u32 s2, s0, s2
;
; The low half of the 128-bit sum is uniform and is added by the scalar unit, which leaves its carry in SCC. The
; high half is divergent, and takes its carry from VCC. Nothing copies the one to the other: the vector add even
; comes first.
;
; Pass: amdgpu-isel. `sim bisect` names amdgpu-annotate-uniform.
; Fails on all chips tried with llc-19 -O0, llc-19 -O2, llc-22 -O0, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v14 = icmp eq i32 %v0, 0
  %v20 = load i64, ptr addrspace(1) %cell, align 8
  %v50 = zext i64 %v20 to i128
  %v51 = call i128 @llvm.bitreverse.i128(i128 %v50)
  %v53 = zext i32 %v0 to i128
  %v54 = select i1 %v14, i128 %v51, i128 %v53
  %v72 = load i64, ptr addrspace(1) %in, align 8
  %v107 = zext i64 %v72 to i128
  %v108 = call i128 @llvm.uadd.sat.i128(i128 %v54, i128 %v107)
  %v217 = lshr i128 %v108, 64
  %v218 = trunc i128 %v217 to i32
  store i32 %v218, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare i128 @llvm.bitreverse.i128(i128)
declare i128 @llvm.uadd.sat.i128(i128, i128)

; mismatch: in lane 2, byte 128 of %out (address 0x3c11df3ea680) is garbage, here 0x00000001, but the IR gives 0x00000000
; sim check programs/llvm-bugs/scalar-carry-never-reaches-vcc.ll --compiler llc-22 --mcpu gfx950 --seed 0 --launches 1
