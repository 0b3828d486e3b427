; `set.inactive` writes into a register that other lanes use.
;
;     v_mov_b32_e32 v1, 0
;     s_not_b64 exec, exec
;     v_mov_b32_e32 v1, s5
;
; The result of `set.inactive` shares v1 with the phi, where lane 0 already has its 0. Writing the inactive lanes
; overwrites that, although lane 0 never runs the call.
;
; Pass: register allocation. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O2.

define amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 %out, i32 %v0) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v32 = icmp ugt i32 %v2, 0
  br i1 %v32, label %b7, label %b6
b7:
  %v39 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %v0, i32 16777215)
  %v50 = insertelement <2 x i32> zeroinitializer, i32 %v39, i32 1
  br label %b6
b6:
  %v11 = phi <2 x i32> [ <i32 0, i32 0>, %b0 ], [ %v50, %b7 ]
  %v56 = extractelement <2 x i32> %v11, i32 1
  store i32 %v56, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x3c11df3ea600) is 0x00ffffff, but the IR gives 0x00000000
; sim check programs/llvm-bugs/set-inactive-overwrites-other-lanes.ll --compiler llc-19 --mcpu gfx900 --seed 0 --launches 1
