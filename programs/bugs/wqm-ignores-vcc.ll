; Follows a texture four times, each colour giving the next coordinates. See wqm-ignores-vcc.md.

define amdgpu_ps void @chase(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %log, <2 x float> %start) {
entry:
  %u0 = extractelement <2 x float> %start, i32 0
  %v0 = extractelement <2 x float> %start, i32 1
  %lane.low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %lane.low)
  %place = shl i32 %lane, 2
  br label %loop

loop:
  ; The scalar unit has no floats, so this uniform counter lives in a VGPR.
  %count = phi float [ 0.0, %entry ], [ %count.next, %loop ]
  %u = phi float [ %u0, %entry ], [ %red, %loop ]
  %v = phi float [ %v0, %entry ], [ %green, %loop ]
  %colour = call <2 x float> @llvm.amdgcn.image.sample.2d.v2f32.f32(i32 3, float %u, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %red = extractelement <2 x float> %colour, i32 0
  %green = extractelement <2 x float> %colour, i32 1
  ; Helper lanes must not store, so they are off from here until something asks for them.
  call void @llvm.amdgcn.raw.buffer.store.f32(float %red, <4 x i32> %log, i32 %place, i32 0, i32 0)
  %count.next = fadd float %count, 1.0
  %again = fcmp ult float %count.next, 4.0
  br i1 %again, label %loop, label %done

done:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %red, float %green, float 0.0, float 1.0, i1 true, i1 true)
  ret void
}

declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare <2 x float> @llvm.amdgcn.image.sample.2d.v2f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.f32(float, <4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
