; The combiner never ends on an `or` of four bytes.
;
; `llc` does not return from this pass.
;
; Pass: amdgpu-postlegalizer-combiner.
; Fails on gfx900 with llc-19 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v9 = bitcast i32 %v0 to <4 x i8>
  %v19 = or <4 x i8> %v9, <i8 1, i8 1, i8 1, i8 1>
  %v39 = bitcast <4 x i8> %v19 to i32
  %v49 = and i32 %v39, 28
  %v50 = getelementptr i8, ptr addrspace(1) %out, i32 %v49
  store i32 %v0, ptr addrspace(1) %v50, align 4
  ret void
}

; compiler-crash: the compiler was still running at the time limit of 2 s: it printed nothing
; sim check programs/llvm-bugs/crash-gisel-endless-combiner.ll --compiler 'llc-19 -global-isel' --compiler-timeout 2 --mcpu gfx900
