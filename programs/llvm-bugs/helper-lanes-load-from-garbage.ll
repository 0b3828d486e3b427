; Helper lanes load from an address that only live lanes computed.
;
;     s_and_b64 exec, exec, s[20:21]
;     v_addc_u32_e32 v2, vcc, 0, v2, vcc
;     s_wqm_b64 exec, exec
;     buffer_load_dword v2, v[1:2], s[16:19], 0 addr64
;
; Neither the load nor its address needs helper lanes, so the pass switches them on between the two. The helper
; lanes then load from whatever v[1:2] held, and an `addr64` access has no bounds, so it can fault.
;
; Pass: si-wqm. `sim bisect` names Machine Instruction Scheduler.
; Fails on gfx600, gfx803 with llc-19 -O2, llc-22 -O2.
; Fails on all chips tried with llc-19 -global-isel, llc-22 -global-isel.

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, ptr addrspace(1) inreg noalias align 16 %in, i32 %v2) {
b0:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 8, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v37 = and i32 %v2, 1020
  %v38 = or i32 %v37, 4
  %v39 = getelementptr i8, ptr addrspace(1) %in, i32 %v38
  %v40 = getelementptr i8, ptr addrspace(1) %v39, i32 -4
  %v41 = load <2 x i16>, ptr addrspace(1) %v40, align 4
  %v52 = uitofp i32 %v2 to float
  %v57 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %v52, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %v58 = bitcast float %v57 to i32
  %v60 = extractelement <2 x i16> %v41, i32 0
  %v61 = zext i16 %v60 to i32
  %v62 = sub i32 0, %v61
  %v67 = xor i32 %v62, %v58
  %v70 = bitcast i32 %v67 to float
  ret float %v70
}
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)

; memory-fault: lane 5 reads address 0x373e9c31be, outside every buffer
; sim check programs/llvm-bugs/helper-lanes-load-from-garbage.ll --compiler llc-19 --mcpu gfx600 --seed 0 --launches 1
