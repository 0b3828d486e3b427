; A sample's coordinate is spilled without helper lanes.
;
;     s_and_b64 exec, exec, s[18:19]
;     v_accvgpr_write_b32 a1, v3
;     v_accvgpr_read_b32 v1, a1
;     image_sample v0, v[1:2], s[0:7], s[8:11] dmask:0x2
;
; The same cause as in reload-in-exact-mode.ll, in optimised code with few registers. The coordinates are spilled to
; AGPRs while EXEC holds only the live pixels, so the last sample's derivative reads helper lanes that were never
; saved.
;
; Pass: register allocation. `sim bisect` names early-machinelicm.
; Fails on all chips tried with llc-19 -O0, llc-22 -O0.
; Fails on gfx908 with llc-19 -O2, llc-22 -O2.

define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, i32 inreg %v0, i32 %v2, i32 %v3) "amdgpu-num-vgpr"="16" "amdgpu-num-sgpr"="48" {
b0:
  %v36 = uitofp i32 %v2 to float
  %v41 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 8, float %v36, float %v36, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v42 = bitcast float %v41 to i32
  %v64 = or i32 1, %v42
  %v70 = uitofp i32 %v64 to float
  %v75 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 4, float %v70, float %v36, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v76 = bitcast float %v75 to i32
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 1, <4 x i32> %out, i32 4, i32 0, i32 0)
  br label %b1
b1:
  %v25 = phi i32 [ 0, %b0 ], [ %v132, %b3 ]
  %v103 = or i32 %v3, 4
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %v76, <4 x i32> %out, i32 %v103, i32 0, i32 0)
  %v107 = uitofp i32 %v42 to float
  %v112 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %v107, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v113 = bitcast float %v112 to i32
  %v114 = or i32 %v113, %v42
  %v121 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 4, float 0.0, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v122 = bitcast float %v121 to i32
  %v124 = sub i32 %v2, %v114
  %v129 = xor i32 %v25, %v64
  %v131 = add i32 %v129, %v122
  %v132 = add i32 %v131, %v124
  br label %b3
b3:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 2, <4 x i32> %out, i32 %v3, i32 0, i32 0)
  %v150 = icmp ult i32 %v0, 1
  br i1 %v150, label %b1, label %b2
b2:
  %v196 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 2, float %v36, float %v70, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v197 = bitcast float %v196 to i32
  %v217 = xor i32 %v132, %v197
  %v242 = bitcast i32 %v217 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %v242, float %v242, float %v242, float %v242, i1 true, i1 true)
  ret void
}
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)

; helper-lane: this derivative reads v1 in helper lanes that were not computed with their quad
; sim check programs/llvm-bugs/spill-in-exact-mode.ll --compiler llc-22 --mcpu gfx908 --seed 6 --launches 1
