; `ctlz` and `cttz` of a 64-bit zero give 31 before gfx9.
;
;     v_ffbh_u32_e32 v1, s2
;     v_add_i32_e32 v1, vcc, 32, v1
;     v_min_u32_e32 v0, v1, v0
;
; The scalar count is moved to the vector unit in two halves. `v_ffbh_u32` gives -1 for a zero word, so the 32 has
; to be added with saturation, which this add lacks. The sum wraps to 31, and wins the minimum over the right
; result, 64.
;
; Pass: si-fix-sgpr-copies. `sim bisect` names amdgpu-isel.
; Fails on gfx803 with llc-19 -O0, llc-22 -O0.
; Fails on gfx600, gfx803 with llc-19 -O2, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v38 = sext i32 %v1 to i64
  br label %b23
b23:
  %v32 = phi i32 [ 0, %b0 ], [ %v247, %b25 ]
  %v33 = phi i32 [ 0, %b0 ], [ %v271, %b25 ]
  %v247 = add i32 %v32, 1
  %v250 = icmp ule i32 %v247, 1
  br i1 %v250, label %b25, label %b24
b25:
  %v263 = mul i64 %v38, 4294967295
  %v264 = call i64 @llvm.ctlz.i64(i64 %v263, i1 false)
  %v271 = trunc i64 %v264 to i32
  br label %b23
b24:
  store i32 %v33, ptr addrspace(1) %out, align 4
  ret void
}
declare i64 @llvm.ctlz.i64(i64, i1)

; mismatch: in lane 63, byte 0 of %out (address 0x34fbbe22d000) is 0x0000001f (31), but the IR gives 0x00000040 (64)
; sim check programs/llvm-bugs/leading-zeros-of-64-bit-zero.ll --compiler llc-22 --mcpu gfx600 --seed 5 --launches 1
