; `insertelement` at a variable index of `<3 x i32>` cannot be selected.
;
; No pattern takes `insert_vector_elt` on `v3i32` with an index in a register.
;
; Pass: amdgpu-isel. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v93 = insertelement <3 x i32> zeroinitializer, i32 0, i32 %v0
  %v95 = extractelement <3 x i32> %v93, i32 0
  store i32 %v95, ptr addrspace(1) %out, align 4
  ret void
}

; compiler-crash: the compiler crashed: LLVM ERROR: Cannot select: 0x5620faa8d3a0: v3i32 = insert_vector_elt 0x5620faa8d330, Constant:i32<0>, 0x5620faa8d250
; sim check programs/llvm-bugs/crash-variable-index-in-3-vector.ll --compiler 'llc-19 -O0' --mcpu gfx900
