; A sample's coordinate is reloaded without helper lanes.
;
;     s_and_saveexec_b64 s[14:15], s[12:13]
;     buffer_load_dword v0, off, s[28:31], 0 offset:4
;     image_sample v0, v[0:1], s[0:7], s[8:11] dmask:0x1
;
; The coordinate is reloaded while EXEC holds only the live pixels, for the sake of the store. The sample takes its
; derivative from the whole quad, whose helper lanes have whatever v0 held before. Whole-quad mode is settled before
; registers are allocated, and spill code takes no account of it.
;
; Pass: register allocation. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0, llc-22 -O0.

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, i32 %x) {
entry:
  br label %next
next:
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 0, <4 x i32> %out, i32 4, i32 0, i32 0)
  %u = uitofp i32 %x to float
  %texel = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret float %texel
}
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)

; helper-lane: this derivative reads v0 in helper lanes that were not computed with their quad
; sim check programs/llvm-bugs/reload-in-exact-mode.ll --compiler 'llc-22 -O0' --mcpu gfx900 --seed 0 --launches 1
