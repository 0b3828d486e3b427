; RUN: whole-quad-mode
; CHECK: s_wqm_b64 exec, exec
; CHECK: v_mul_f32
; CHECK: image_sample
; CHECK: s_and_b64 exec, exec
; CHECK: buffer_store_dword
define amdgpu_ps void @coordinates_in_quads_and_stores_exact(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u) {
  %square = fmul float %u, %u
  %red = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %square, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %red, <4 x i32> %sampler, i32 0, i32 0, i32 0)
  ret void
}

; CHECK: s_and_saveexec_b64
; CHECK: buffer_store_dword
; CHECK: Copy exec
; CHECK: v_add_f32
define amdgpu_ps void @a_branch_on_vcc_needs_its_counter(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u) {
  call void @sample_in_a_loop(<8 x i32> %image, <4 x i32> %sampler, float %u)
  ret void
}

; CHECK: s_or_saveexec_b64
; CHECK: v_add_u32
; CHECK: Copy exec
; CHECK-NOT: s_wqm_b64
define amdgpu_cs float @whole_wave(i32 %x) {
  %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 0)
  %sum = add i32 %filled, 1
  %result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  %bits = bitcast i32 %result to float
  ret float %bits
}

; CHECK: s_wqm_b64 exec, exec
; CHECK: EndIfNoneLive
; CHECK: s_wqm_b64 %s
; CHECK: image_sample
define amdgpu_ps float @a_demoted_pixel_still_helps(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u) {
  %stays = fcmp olt float %u, 0.5
  call void @llvm.amdgcn.wqm.demote(i1 %stays)
  %red = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret float %red
}

; RUN: whole-quad-mode --inject=wqm-ignores-vcc
; CHECK: buffer_store_dword
; CHECK: v_add_f32
; CHECK: Copy exec
define amdgpu_ps void @the_bug_leaves_the_counter_exact(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u) {
  call void @sample_in_a_loop(<8 x i32> %image, <4 x i32> %sampler, float %u)
  ret void
}

define internal void @sample_in_a_loop(<8 x i32> %image, <4 x i32> %sampler, float %u) {
entry:
  br label %loop
loop:
  %count = phi float [ 0.0, %entry ], [ %next, %loop ]
  %red = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %red, <4 x i32> %sampler, i32 0, i32 0, i32 0)
  %next = fadd float %count, 1.0
  %more = fcmp olt float %next, 8.0
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare float @llvm.amdgcn.image.sample.1d.f32.f32(i32, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.f32(float, <4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.wqm.demote(i1)
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)

; RUN: whole-quad-mode -O0
; CHECK: s_wqm_b64
; CHECK: s_and_b64 exec, exec
; CHECK: global_load_dword
; CHECK: s_wqm_b64
; CHECK: image_sample
define amdgpu_ps float @a_load_that_helpers_do_not_need_runs_without_them(<8 x i32> inreg %i, <4 x i32> inreg %s, ptr addrspace(1) %p, float %x) {
  %u = fmul float %x, 3.0
  %late = load float, ptr addrspace(1) %p
  %v = fadd float %x, 1.0
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %i, <4 x i32> %s, i1 false, i32 0, i32 0)
  %sum = fadd float %texel, %late
  ret float %sum
}
