; The manuals do not say what the first row reads in `row_bcast:15`, nor the first two in `row_bcast:31`. The
; interpreter took them to read nothing and the simulator to read themselves, which gave a false alarm.

define amdgpu_kernel void @fuzz_500000021(ptr addrspace(1) noalias align 16 %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr [64 x i8], ptr addrspace(1) %out, i32 %v2, i32 0
  %v42 = call i32 @llvm.amdgcn.update.dpp.i32(i32 127, i32 65536, i32 322, i32 3, i32 15, i1 true)
  store i32 %v42, ptr addrspace(1) %cell, align 4
  ret void
}
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.workitem.id.x()

; mismatch: in lane 0, byte 0 of %out (address 0x3c11df3ea600) is 0x00010000, but the IR gives 0x00000000
; sim check dpp-broadcast-first-row.ll --compiler 'llc-22 -O2' --mcpu gfx900 --kernel fuzz_500000021 --seed 0 --launches 1
