; A phi gets the value of another predecessor.
;
;     s_mov_b32 s3, 0
;     s_mov_b32 s3, s2
;
; The free `trunc` is hoisted out of `%b1`, and the flow phi then takes it on the way from `%b2` only. `%b1` is also
; reached from the entry, and on that way the phi has the 0 that belongs to `%b6`.
;
; Pass: structurizecfg. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-22 -O0, llc-22 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, ptr addrspace(1) noalias align 16 %in, i32 %v0, i32 %v1) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v47 = icmp eq i32 %v1, 0
  br i1 %v47, label %b1, label %b4
b4:
  br i1 %v47, label %b2, label %b6
b6:
  br i1 %v47, label %b2, label %b8
b2:
  br i1 %v47, label %b1, label %b4
b1:
  %v226 = trunc i32 %v0 to i24
  br label %b8
b8:
  %v22 = phi i24 [ 0, %b6 ], [ %v226, %b1 ]
  %v227 = sext i24 %v22 to i32
  %v254 = icmp ult i32 %v0, 1
  br i1 %v254, label %b6, label %b9
b9:
  store i32 %v227, ptr addrspace(1) %out, align 4
  ret void
}

; mismatch: in lane 63, byte 0 of %out (address 0x348dffffff00) is 0x00000000, but the IR gives 0x0000001a (26)
; sim check programs/llvm-bugs/structurizer-hoists-phi-input.ll --compiler llc-22 --mcpu gfx900 --seed 1 --launches 1
