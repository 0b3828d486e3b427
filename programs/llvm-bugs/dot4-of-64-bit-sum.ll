; A 64-bit sum of byte products becomes a 32-bit `v_dot4`.
;
;     v_dot4_u32_u8 v1, v2, v2, v1
;     v_lshrrev_b32_e32 v1, 1, v1
;
; The sum is an `i64`, but `v_dot4_u32_u8` adds the products to its low word only. The high word and the carry into
; it are lost, so the shift brings in a zero where bit 32 belongs.
;
; Pass: amdgpu-isel. `sim bisect` agrees.
; Fails on gfx908, gfx90a, gfx942 with llc-19 -O2.
; Fails on gfx908, gfx90a, gfx942, gfx950 with llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %word = load i32, ptr addrspace(1) %cell, align 4
  %wide = sext i32 %word to i64
  %byte = and i64 %wide, 255
  %square = mul i64 %byte, %byte
  %once = add i64 %wide, %square
  %twice = add i64 %once, %square
  %half = lshr i64 %twice, 1
  %result = trunc i64 %half to i32
  store i32 %result, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 19, byte 76 of %out (address 0x348dffffff4c) is 0x68b33792, but the IR gives 0xe8b33792
; sim check programs/llvm-bugs/dot4-of-64-bit-sum.ll --compiler llc-22 --mcpu gfx942 --seed 1 --launches 1
