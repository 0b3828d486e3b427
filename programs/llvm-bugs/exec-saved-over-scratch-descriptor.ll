; EXEC is saved over half of the scratch descriptor.
;
;     s_load_dwordx4 s[40:43], s[40:41], 0x0
;     s_or_saveexec_b64 s[42:43], -1
;     buffer_store_dword v8, off, s[40:43], 0
;
; With `amdgpu-num-sgpr` at 48, the pair that holds EXEC around whole-wave code is also the upper half of the
; scratch descriptor. Later spills use that descriptor, and go to other memory.
;
; Pass: register allocation. `sim bisect` names Machine Instruction Scheduler.
; Fails on gfx900 with llc-19 -O2.

define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, i32 inreg %v0, i32 %v2, i32 %v3) "amdgpu-num-vgpr"="16" "amdgpu-num-sgpr"="48" {
b0:
  br label %b1
b1:
  %v16 = phi i32 [ 0, %b0 ], [ %v43, %b10 ]
  %v19 = phi i1 [ true, %b0 ], [ false, %b10 ]
  %v43 = add i32 %v16, 1
  %v45 = zext i32 %v43 to i64
  br label %b3
b3:
  %v20 = phi float [ 0.0, %b1 ], [ %v55, %b5 ]
  %v55 = fadd float %v20, 1.0
  %v61 = fcmp olt float %v55, 0.0
  br i1 %v61, label %b5, label %b4
b5:
  %v70 = icmp eq i32 %v3, 0
  br i1 %v70, label %b7, label %b3
b7:
  ret void
b4:
  br i1 %v19, label %b10, label %b11
b11:
  br label %b10
b10:
  %v27 = phi i64 [ 0, %b11 ], [ %v45, %b4 ]
  %v109 = and i32 %v2, 1
  br i1 %v19, label %b1, label %b15
b15:
  %v28 = phi float [ %v137, %b17 ], [ 0.0, %b10 ]
  %v29 = phi i32 [ %v43, %b17 ], [ %v3, %b10 ]
  %v30 = phi i32 [ %v151, %b17 ], [ %v109, %b10 ]
  %v132 = sext i32 %v109 to i64
  %v133 = icmp slt i64 %v45, %v132
  %v134 = select i1 %v133, i32 %v30, i32 -255
  %v137 = fadd float %v28, 1.0
  %v138 = fcmp olt float %v137, 0.0
  br i1 %v138, label %b17, label %b16
b17:
  %v147 = select i1 %v19, i32 %v134, i32 %v30
  %v150 = icmp ne i32 %v147, %v30
  %v151 = select i1 %v150, i32 %v147, i32 %v0
  br label %b15
b16:
  %v162 = sext i32 %v134 to i64
  %v163 = or i64 %v45, %v162
  %v172 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 4, float %v20, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v173 = bitcast float %v172 to i32
  %v208 = icmp sge i64 %v163, %v27
  %v210 = select i1 %v208, i64 %v163, i64 %v45
  %v235 = trunc i64 %v210 to i32
  %v236 = sub i32 %v29, %v235
  %v262 = icmp ule i32 %v173, %v109
  %v263 = select i1 %v262, i32 %v173, i32 0
  %v264 = sub i32 %v236, %v263
  %v265 = sub i32 %v264, %v2
  %v269 = xor i32 %v265, %v3
  %v274 = bitcast i32 %v269 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %v274, float %v274, float %v274, float %v274, i1 true, i1 true)
  ret void
}
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)

; helper-lane: this store runs in helper lanes
; sim check programs/llvm-bugs/exec-saved-over-scratch-descriptor.ll --compiler llc-19 --mcpu gfx900 --seed 3 --launches 1
