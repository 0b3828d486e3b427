; `ashr i16` by 8 and `zext` fill the high half with the sign.
;
;     v_xor_b32_sdwa v0, sext(v0), v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_1 src1_sel:DWORD
;
; The 16-bit shift is folded into a 32-bit instruction as a sign-extended byte. That fills bits 16 to 31 with the
; sign, where the `zext` asks for zeros.
;
; Pass: si-peephole-sdwa. `sim bisect` agrees.
; Fails on gfx803, gfx900, gfx908, gfx90a, gfx942 with llc-19 -O2, llc-19 -global-isel.
; Fails on gfx803, gfx900, gfx908, gfx90a, gfx942, gfx950 with llc-22 -O2, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v47 = trunc i32 %v2 to i16
  %v48 = sub i16 0, %v47
  %v58 = ashr i16 %v48, 8
  %v60 = zext i16 %v58 to i32
  %v61 = xor i32 1, %v60
  store i32 %v61, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 1, byte 64 of %out (address 0x3c11df3ea640) is 0xfffffffe, but the IR gives 0x0000fffe (65534)
; sim check programs/llvm-bugs/sdwa-sign-extends-too-far.ll --compiler llc-22 --mcpu gfx900 --seed 0 --launches 1
