; A uniform load in exact mode is read from a helper lane.
;
;     s_and_saveexec_b64 s[18:19], s[6:7]
;     global_load_ushort v3, v2, s[4:5]
;     s_mov_b64 exec, s[18:19]
;     v_readfirstlane_b32 s15, v3
;
; The uniform load runs with only the live pixels, beside the store. Its value is moved to an SGPR after the helper
; lanes are back on. If the first active lane is a helper, every pixel gets what that lane had in v3.
;
; Pass: si-wqm. `sim bisect` names machine-scheduler.
; Fails on all chips tried with llc-22 -O2.

define amdgpu_ps void @main(<4 x i32> inreg %out, ptr addrspace(1) inreg noalias align 16 %in, i32 %v2, i32 %v3) {
b0:
  br label %b1
b1:
  %v8 = phi i32 [ 0, %b0 ], [ %v20, %b3 ]
  %v9 = phi i32 [ 0, %b0 ], [ %v41, %b3 ]
  %v10 = phi i16 [ 0, %b0 ], [ %v33, %b3 ]
  %v20 = add i32 %v8, 1
  %v22 = and i32 %v2, 7
  %v23 = icmp ule i32 %v20, %v22
  %v25 = xor i32 %v9, 1
  br i1 %v23, label %b3, label %b2
b3:
  %v30 = ashr i16 %v10, 1
  %v33 = load i16, ptr addrspace(1) %in, align 2
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %v3, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v40 = zext i16 %v30 to i32
  %v41 = xor i32 %v25, %v40
  br label %b1
b2:
  %v56 = call i32 @llvm.amdgcn.wqm.i32(i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %v56, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v63 = bitcast i32 %v25 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %v63, float %v63, float %v63, float %v63, i1 true, i1 true)
  ret void
}
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)
declare i32 @llvm.amdgcn.wqm.i32(i32)

; mismatch: in lane 47, channel 0 of mrt0 is 0x0000cd47 (52551), but the IR gives 0x000000ba (186)
; sim check programs/llvm-bugs/readfirstlane-of-helper-lane.ll --compiler llc-22 --mcpu gfx900 --seed 3 --launches 1
