; Uniform sign extension from 33 to 63 bits has no high word.
;
;     s_add_u32 s2, s2, s2
;     s_bfe_i64 s[2:3], s[2:3], 0x210000
;
; `s_bfe_i64` reads bit 32 from s3, which nothing has written. The selector passes on only the low word of the
; source, and the `s_addc_u32` is then dead.
;
; Pass: instruction-select. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %x) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %wide = zext i32 %x to i33
  %twice = add i33 %wide, %wide
  %is_negative = icmp slt i33 %twice, 0
  %result = zext i1 %is_negative to i32
  store i32 %result, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x35e7def63d00) is 0x00000000, but the IR gives 0x00000001
; sim check programs/llvm-bugs/gisel-scalar-sext-drops-high-word.ll --compiler 'llc-22 -global-isel' --mcpu gfx900 --seed 6 --launches 1
