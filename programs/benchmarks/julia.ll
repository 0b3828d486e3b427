; A pixel shader: a divergent loop of arithmetic in whole-quad mode, whose result picks a colour from a texture.

define amdgpu_ps void @julia(<8 x i32> inreg %palette, <4 x i32> inreg %sampler, i32 inreg %primitives,
                             <2 x float> %ij) {
entry:
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %u_part = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %primitives)
  %u = call float @llvm.amdgcn.interp.p2(float %u_part, float %j, i32 0, i32 0, i32 %primitives)
  %v_part = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %primitives)
  %v = call float @llvm.amdgcn.interp.p2(float %v_part, float %j, i32 1, i32 0, i32 %primitives)
  %x0 = fsub float %u, 1.5
  %y0 = fsub float %v, 2.0
  br label %step

step:
  %count = phi i32 [ 0, %entry ], [ %next, %step ]
  %x = phi float [ %x0, %entry ], [ %new_x, %step ]
  %y = phi float [ %y0, %entry ], [ %new_y, %step ]
  %xx = fmul float %x, %x
  %yy = fmul float %y, %y
  %real = fsub float %xx, %yy
  %new_x = fadd float %real, -0.75
  %twice = fadd float %x, %x
  %new_y = call float @llvm.fma.f32(float %twice, float %y, float 0.125)
  %next = add i32 %count, 1
  %norm = fadd float %xx, %yy
  %has_escaped = fcmp ogt float %norm, 4.0
  %is_last = icmp eq i32 %next, 100
  %stops = or i1 %has_escaped, %is_last
  br i1 %stops, label %exit, label %step

exit:
  %steps = uitofp i32 %next to float
  %shade = fmul float %steps, 0.0078125
  %colour = call <4 x float> @llvm.amdgcn.image.sample.1d.v4f32.f32(i32 15, float %shade, <8 x i32> %palette, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %r = extractelement <4 x float> %colour, i32 0
  %g = extractelement <4 x float> %colour, i32 1
  %b = extractelement <4 x float> %colour, i32 2
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %g, float %b, float 1.0, i1 true, i1 true)
  ret void
}
