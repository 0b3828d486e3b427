; The load and store vectorizer never ends on a loop with two loads.
;
; `llc` does not return from this pass.
;
; Pass: load-store-vectorizer.
; Fails on gfx900 with llc-19 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  br label %b12
b12:
  %v18 = phi i32 [ 0, %b0 ], [ %v1, %b14 ]
  %v19 = phi i32 [ 0, %b0 ], [ %v119, %b14 ]
  %v108 = getelementptr i8, ptr addrspace(1) %out, i32 4
  %v110 = load i32, ptr addrspace(1) %v108, align 4
  %v112 = shl i32 %v110, 1
  %v114 = icmp ule i32 %v18, %v0
  br i1 %v114, label %b14, label %b13
b14:
  %v116 = and i32 %v112, 1
  %v117 = getelementptr i8, ptr addrspace(1) %out, i32 %v116
  %v119 = load i32, ptr addrspace(1) %v117, align 4
  br label %b12
b13:
  store i32 %v19, ptr addrspace(1) %out, align 4
  ret void
}

; compiler-crash: the compiler was still running at the time limit of 2 s: it printed nothing
; sim check programs/llvm-bugs/crash-endless-load-store-vectorizer.ll --compiler llc-19 --compiler-timeout 2 --mcpu gfx900
