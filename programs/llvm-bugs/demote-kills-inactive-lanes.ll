; `wqm.demote` in a divergent loop demotes lanes that have left.
;
;     s_xor_b64 s[18:19], s[16:17], exec
;     s_andn2_b64 s[12:13], s[12:13], s[18:19]
;
; The lanes to demote are `EXEC and not condition`, but the code takes `EXEC xor condition`. The condition was
; computed before the loop, so it has bits of lanes that are now inactive, and those pixels are lost.
;
; Pass: si-wqm. `sim bisect` names Loop Invariant Code Motion.
; Fails on all chips tried with llc-19 -O2.

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 %v2) {
b0:
  br label %b1
b1:
  %v8 = phi float [ 0.0, %b0 ], [ %v45, %b1 ]
  %v40 = icmp eq i32 %v2, 0
  call void @llvm.amdgcn.wqm.demote(i1 %v40)
  %v45 = sitofp i32 %v2 to float
  %v46 = fcmp ult float %v8, %v45
  br i1 %v46, label %b1, label %b2
b2:
  %v190 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 4, float 0.0, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret float %v190
}
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.wqm.demote(i1)

; mismatch: in lane 12, the result in v0 is 0x00000000, but the IR gives 0x3f43c3c4 (0.7647059 as a float)
; sim check programs/llvm-bugs/demote-kills-inactive-lanes.ll --compiler llc-19 --mcpu gfx900 --seed 0 --launches 1
