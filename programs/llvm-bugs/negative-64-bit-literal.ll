; `s_mov_b64` of -2^31 gives +2^31.
;
;     s_mov_b64 s[4:5], 0xffffffff80000000
;
; An instruction holds only 32 bits of a literal, and the hardware pads them with zeros unless the operand is
; signed. `llvm-mc` gives this the same bytes as `s_mov_b64 s[4:5], 0x80000000`, which `llc` itself writes for
; +2^31. Elsewhere it builds -2^31 from two moves.
;
; Pass: si-fix-sgpr-copies. `sim bisect` names amdgpu-codegenprepare.
; Fails on gfx600, gfx803, gfx900, gfx908 with llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %v29 = zext i32 %v2 to i64
  br label %b1
b1:
  %v22 = phi i32 [ 0, %b0 ], [ %v69, %b1 ]
  %v24 = phi i64 [ %v29, %b0 ], [ -2147483648, %b1 ]
  %v25 = phi <4 x i64> [ zeroinitializer, %b0 ], [ %v107, %b1 ]
  %v69 = add i32 %v22, 1
  %v73 = trunc i64 %v24 to i32
  %v87 = extractelement <4 x i64> %v25, i32 2
  %v90 = lshr i64 %v87, 1
  %v91 = trunc i64 %v90 to i32
  %v92 = xor i32 %v73, %v91
  %v107 = insertelement <4 x i64> zeroinitializer, i64 -2147483648, i32 2
  %v114 = icmp slt i32 %v69, 7
  br i1 %v114, label %b1, label %b2
b2:
  store i32 %v92, ptr addrspace(1) %out, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 63, byte 0 of %out (address 0x3c11df3ea600) is 0xc0000000 (-2 as a float), but the IR gives 0x40000000 (2 as a float)
; sim check programs/llvm-bugs/negative-64-bit-literal.ll --compiler llc-22 --mcpu gfx900 --seed 0 --launches 1
