; `trunc` of a splat shuffle loses the shuffle.
;
;     v_mov_b32_e32 v0, 0x438f1522
;
; The shuffle selects element 3, which is 5, so the result is 10. The combiner removes the shuffle together with the
; `sext` and a `trunc`, and the constant is twice element 0.
;
; Pass: amdgpu-prelegalizer-combiner. `sim bisect` names amdgpu-codegenprepare.
; Fails on all chips tried with llc-22 -global-isel.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v16 = insertelement <4 x i32> <i32 -1580758383, i32 2, i32 -128, i32 5>, i32 %v1, i32 1
  %v43 = sext <4 x i32> %v16 to <4 x i64>
  %v44 = shufflevector <4 x i64> zeroinitializer, <4 x i64> %v43, <4 x i32> <i32 7, i32 7, i32 7, i32 7>
  %v50 = add <4 x i64> %v44, %v44
  %v123 = extractelement <4 x i64> %v50, i32 0
  %v124 = trunc i64 %v123 to i32
  store i32 %v124, ptr addrspace(1) %out, align 4
  ret void
}

; mismatch: in lane 63, byte 0 of %out (address 0x3c11df3ea600) is 0x438f1522 (286.1651 as a float), but the IR gives 0x0000000a (10)
; sim check programs/llvm-bugs/gisel-shuffle-takes-wrong-element.ll --compiler 'llc-22 -global-isel' --mcpu gfx900 --seed 0 --launches 1
