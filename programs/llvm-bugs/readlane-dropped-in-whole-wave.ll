; `readlane` of `set.inactive` is dropped.
;
;     v_cndmask_b32_e64 v1, 7, 0, s[4:5]
;     v_mov_b32_e32 v0, v1
;
; `set.inactive` of two constants is taken to be uniform, although it differs between active and inactive lanes. The
; `v_readlane_b32` goes, and each lane gets its own 0 even if lane 58 is inactive and holds 7.
;
; Pass: amdgpu-uniform-intrinsic-combine. `sim bisect` agrees.
; Fails on all chips tried with llc-22 -O0, llc-22 -O2, llc-22 -global-isel.

define i32 @f() {
b0:
  %v28 = call i32 @llvm.amdgcn.set.inactive.i32(i32 0, i32 7)
  %v29 = call i32 @llvm.amdgcn.readlane(i32 %v28, i32 58)
  %v31 = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %v29)
  ret i32 %v31
}
declare i32 @llvm.amdgcn.readlane(i32, i32)
declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
declare i32 @llvm.amdgcn.strict.wwm.i32(i32)

; mismatch: in lane 47, the result in v0 is 0x00000000, but the IR gives 0x00000007
; sim check programs/llvm-bugs/readlane-dropped-in-whole-wave.ll --compiler llc-22 --mcpu gfx900 --seed 3 --launches 1
