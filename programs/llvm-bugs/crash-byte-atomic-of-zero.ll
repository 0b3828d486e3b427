; `atomicrmw sub i8` of 0 cannot be selected.
;
; The atomic reaches instruction selection as an 8-bit addition, for which there is no instruction.
;
; Pass: amdgpu-isel. `sim bisect` finds no optional pass to blame.
; Fails on gfx600, gfx803, gfx900, gfx908, gfx90a with llc-22 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v91 = atomicrmw sub ptr addrspace(1) %out, i8 0 syncscope("workgroup") seq_cst, align 1
  ret void
}

; compiler-crash: the compiler crashed: LLVM ERROR: Cannot select: 0x5558289d5300: i16,ch = AtomicLoadAdd<(load store syncscope("workgroup") seq_cst (s8) on %ir.out, addrspace 1)> # D:1 0x5558289d56f0:1, 0x5558289d5760, Constant:i16<0>
; sim check programs/llvm-bugs/crash-byte-atomic-of-zero.ll --compiler 'llc-22 -O0' --mcpu gfx900
