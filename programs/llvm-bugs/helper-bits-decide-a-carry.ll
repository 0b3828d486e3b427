; Helper lanes' bits in a mask decide a scalar carry.
;
;     v_cmp_gt_i64_e64 s[26:27], s[22:23], 0
;     s_and_b64 exec, exec, s[20:21]
;     v_cmp_lt_i64_e32 vcc, s[24:25], v[2:3]
;     s_xor_b64 s[4:5], s[26:27], vcc
;     s_cmp_lg_u64 s[4:5], 0
;
; The uniform overflow bit is the `xor` of two compares. One runs with helper lanes and the other without, so when
; both hold, the helpers' bits are left. The mask is then tested against 0 with no regard to EXEC.
;
; Pass: si-wqm. `sim bisect` names machine-scheduler.
; Fails on gfx600 with llc-19 -O2.
; Fails on gfx600, gfx803 with llc-22 -O2.

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, ptr addrspace(1) inreg noalias align 16 %in, i32 inreg %v0, i32 %v2, i32 %v3) {
b0:
  %v31 = load i64, ptr addrspace(1) %in, align 2
  %v32 = zext i32 %v2 to i64
  %v33 = add i64 %v32, %v31
  %v37 = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %v33, i64 5399338000569593078)
  %v38 = extractvalue { i64, i1 } %v37, 1
  %v42 = trunc i64 %v33 to i32
  %v44 = uitofp i32 %v42 to float
  %v49 = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 4, float %v44, float 0.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 65535, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v75 = xor i64 %v31, 1
  %v76 = zext i1 %v38 to i32
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %v76, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v83 = call { i64, i1 } @llvm.ssub.with.overflow.i64(i64 %v75, i64 %v31)
  %v84 = extractvalue { i64, i1 } %v83, 1
  %v93 = bitcast float %v49 to i32
  %v94 = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %v75, i64 65)
  %v95 = extractvalue { i64, i1 } %v94, 1
  call void @llvm.amdgcn.raw.buffer.store.i32(i32 %v93, <4 x i32> %out, i32 4, i32 0, i32 0)
  %v150 = call i64 @llvm.fshl.i64(i64 %v75, i64 %v31, i64 %v31)
  %v155 = trunc i64 %v150 to i32
  %v158 = ashr i32 %v155, %v3
  %v200 = sext i1 %v84 to i32
  %v201 = add i32 %v0, %v200
  %v202 = zext i1 %v95 to i32
  %v203 = xor i32 %v201, %v202
  %v204 = add i32 %v203, %v158
  %v206 = add i32 %v204, %v0
  %v207 = sub i32 %v206, %v3
  %v212 = add i32 %v207, %v2
  %v213 = and i32 %v212, 1
  %v214 = bitcast i32 %v213 to float
  ret float %v214
}
declare float @llvm.amdgcn.image.sample.2d.f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.i32(i32, <4 x i32>, i32, i32, i32)
declare i64 @llvm.fshl.i64(i64, i64, i64)
declare { i64, i1 } @llvm.smul.with.overflow.i64(i64, i64)
declare { i64, i1 } @llvm.ssub.with.overflow.i64(i64, i64)

; mismatch: in lane 0, the result in v0 is 0x00000001, but the IR gives 0x00000000
; sim check programs/llvm-bugs/helper-bits-decide-a-carry.ll --compiler llc-22 --mcpu gfx803 --seed 0 --launches 1
