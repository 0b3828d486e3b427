; `sbfe` of an extended `i1` crashes a combiner.
;
; `llc` crashes in this pass.
;
; Pass: amdgpu-regbank-combiner. `sim bisect` names AMDGPU Annotate Uniform Values.
; Fails on all chips tried with llc-19 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="128,128" !reqd_work_group_size !{i32 128, i32 1, i32 1} {
b0:
  %v13 = icmp sgt i32 %v0, %v1
  %v17 = zext i1 %v13 to i32
  %v18 = call i32 @llvm.amdgcn.sbfe.i32(i32 %v17, i32 18, i32 3)
  store i32 %v18, ptr addrspace(1) %out, align 4
  ret void
}
declare i32 @llvm.amdgcn.sbfe.i32(i32, i32, i32)

; compiler-crash: the compiler crashed: Running pass 'AMDGPURegBankCombiner' on function '@k'
; sim check programs/llvm-bugs/crash-gisel-bit-field-of-a-bit.ll --compiler 'llc-19 -global-isel' --mcpu gfx600
