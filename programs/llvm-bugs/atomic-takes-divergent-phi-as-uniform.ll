; An atomic takes a divergent phi to be uniform.
;
;     v_cmp_eq_u32_e32 vcc, 0, v1
;     global_atomic_or v1, v0, s[0:1]
;
; The phi joins the two sides of a divergent branch, but the pass treats it as uniform. Only the first lane does the
; atomic, with its own value, and the other side's bits are lost.
;
; Pass: amdgpu-atomic-optimizer. `sim bisect` names AMDGPU atomic optimizations.
; Fails on all chips tried with llc-19 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %v22 = icmp sge i32 %v2, %v0
  br i1 %v22, label %b2, label %b3
b2:
  br label %b4
b4:
  br label %b1
b3:
  br label %b6
b6:
  br label %b11
b11:
  br label %b1
b1:
  %v8 = phi i32 [ -1249118656, %b4 ], [ -2147483648, %b11 ]
  %v74 = atomicrmw or ptr addrspace(1) %out, i32 %v8 syncscope("agent") seq_cst, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 63, byte 0 of %out (address 0x348dffffff00) is 0x80000001, but the IR gives 0xb58bf641 (-0.0000010427976 as a float)
; sim check programs/llvm-bugs/atomic-takes-divergent-phi-as-uniform.ll --compiler llc-19 --mcpu gfx900 --seed 1 --launches 1
