; A bit field of 32 bits reads as 0.
;
;     v_bfe_i32 v0, v0, 0, 32
;
; A 64-bit extraction of up to 32 bits becomes `v_bfe_i32`, which uses only five bits of its width. So 32 means 0,
; and the result is 0. `v_bfe_u32` fares the same.
;
; Pass: regbankselect. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v5 = load i32, ptr addrspace(1) %cell, align 4
  %v6 = sext i32 %v5 to i64
  %v9 = lshr i64 %v6, 1
  %v10 = trunc i64 %v9 to i32
  %v14 = sext i32 %v10 to i64
  %v25 = icmp eq i64 0, %v14
  %v30 = sext i1 %v25 to i32
  store i32 %v30, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x3c11df3ea600) is 0xffffffff, but the IR gives 0x00000000
; sim check programs/llvm-bugs/gisel-bit-field-of-width-32.ll --compiler 'llc-22 -global-isel' --mcpu gfx900 --seed 0 --launches 1
