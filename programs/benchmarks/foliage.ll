; A pixel shader: layers of leaves. Each trip demotes the pixels in a hole, counts the others in a buffer, and
; takes derivatives, so the wave goes in and out of whole-quad mode all the time.

define amdgpu_ps void @foliage(<8 x i32> inreg %leaves, <4 x i32> inreg %sampler, ptr addrspace(8) inreg %counts,
                               i32 inreg %primitives, <2 x float> %ij) {
entry:
  %i = extractelement <2 x float> %ij, i32 0
  %j = extractelement <2 x float> %ij, i32 1
  %u_part = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %primitives)
  %u0 = call float @llvm.amdgcn.interp.p2(float %u_part, float %j, i32 0, i32 0, i32 %primitives)
  %v_part = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %primitives)
  %v = call float @llvm.amdgcn.interp.p2(float %v_part, float %j, i32 1, i32 0, i32 %primitives)
  br label %layer

layer:
  %index = phi i32 [ 0, %entry ], [ %next, %layer ]
  %u = phi float [ %u0, %entry ], [ %moved, %layer ]
  %sum = phi float [ 0.0, %entry ], [ %blended, %layer ]
  %leaf = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %leaves, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %green = extractelement <4 x float> %leaf, i32 1
  %alpha = extractelement <4 x float> %leaf, i32 3
  %is_solid = fcmp ogt float %alpha, 0.3125
  call void @llvm.amdgcn.wqm.demote(i1 %is_solid)
  %offset = shl i32 %index, 2
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %counts, i32 0, i32 %offset, i32 0)
  %bits = bitcast float %green to i32
  %right_bits = call i32 @llvm.amdgcn.ds.swizzle(i32 %bits, i32 33013)
  %left_bits = call i32 @llvm.amdgcn.ds.swizzle(i32 %bits, i32 32928)
  %right = bitcast i32 %right_bits to float
  %left = bitcast i32 %left_bits to float
  %difference = fsub float %right, %left
  %slope = call float @llvm.amdgcn.wqm.f32(float %difference)
  %lit = fadd float %green, %slope
  %blended = call float @llvm.fma.f32(float %lit, float 0.125, float %sum)
  %moved = fadd float %u, 0.03125
  %next = add i32 %index, 1
  %is_last = icmp eq i32 %next, 8
  br i1 %is_last, label %exit, label %layer

exit:
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float 0.125, float %blended, float 0.125, float 1.0, i1 true, i1 true)
  ret void
}
