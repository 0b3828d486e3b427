; A pixel shader: a texture, a bump map read where the texture says, and a loop over lights.

define amdgpu_ps void @lighting(<8 x i32> inreg %albedo, <8 x i32> inreg %bumps, <4 x i32> inreg %sampler,
                                i32 inreg %primitives, <2 x float> %ij) {
entry:
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %u_part = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %primitives)
  %u = call float @llvm.amdgcn.interp.p2(float %u_part, float %j, i32 0, i32 0, i32 %primitives)
  %v_part = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %primitives)
  %v = call float @llvm.amdgcn.interp.p2(float %v_part, float %j, i32 1, i32 0, i32 %primitives)
  %colour = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %albedo, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %height = extractelement <4 x float> %colour, i32 3
  %shifted = call float @llvm.fma.f32(float %height, float 0x3F70000000000000, float %u)
  %normal = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %shifted, float %v, <8 x i32> %bumps, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %nx = extractelement <4 x float> %normal, i32 0
  %ny = extractelement <4 x float> %normal, i32 1
  %nz = extractelement <4 x float> %normal, i32 2
  br label %light

light:
  %index = phi i32 [ 0, %entry ], [ %next, %light ]
  %sum = phi float [ 0.125, %entry ], [ %brighter, %light ]
  %number = uitofp i32 %index to float
  %place = fmul float %number, 0.125
  %dx = fsub float %place, %u
  %dy = fsub float %place, %v
  %dx2 = call float @llvm.fma.f32(float %dx, float %dx, float 1.0)
  %distance2 = call float @llvm.fma.f32(float %dy, float %dy, float %dx2)
  %nearness = call float @llvm.amdgcn.rsq.f32(float %distance2)
  %dot1 = call float @llvm.fma.f32(float %dx, float %nx, float %nz)
  %dot = call float @llvm.fma.f32(float %dy, float %ny, float %dot1)
  %cosine = fmul float %dot, %nearness
  %facing = call float @llvm.maxnum.f32(float %cosine, float 0.0)
  %strength = fmul float %nearness, 0.0625
  %brighter = call float @llvm.fma.f32(float %facing, float %strength, float %sum)
  %next = add i32 %index, 1
  %is_last = icmp eq i32 %next, 32
  br i1 %is_last, label %exit, label %light

exit:
  %red = extractelement <4 x float> %colour, i32 0
  %green = extractelement <4 x float> %colour, i32 1
  %blue = extractelement <4 x float> %colour, i32 2
  %r = fmul float %red, %brighter
  %g = fmul float %green, %brighter
  %b = fmul float %blue, %brighter
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %g, float %b, float 1.0, i1 true, i1 true)
  ret void
}
