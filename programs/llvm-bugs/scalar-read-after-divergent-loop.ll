; A value that leaves a divergent loop is read from an SGPR.
;
;     s_mov_b32 s2, s3
;     v_trunc_f32_e32 v2, s2
;
; The second element of `%v22` is uniform in the loop, but lanes leave at different iterations. The copy to a VGPR
; that would keep each lane's value is folded away, so all lanes read the value of the last iteration.
;
; Pass: si-fold-operands. `sim bisect` names SI Fold Operands.
; Fails on all chips tried with llc-19 -O2.

define amdgpu_ps void @main(i32 inreg %v0, i32 %v3) {
b0:
  %v51 = sitofp i32 %v0 to float
  %v52 = insertelement <2 x float> zeroinitializer, float %v51, i32 0
  br label %b5
b5:
  %v18 = phi float [ 0.0, %b0 ], [ %v97, %b5 ]
  %v19 = phi i32 [ 0, %b0 ], [ %v89, %b5 ]
  %v22 = phi <2 x float> [ %v52, %b0 ], [ <float 1.0, float 1.0>, %b5 ]
  %v55 = fcmp ogt <2 x float> %v22, zeroinitializer
  %v56 = select <2 x i1> %v55, <2 x float> %v22, <2 x float> zeroinitializer
  %v85 = extractelement <2 x float> %v56, i32 0
  %v88 = bitcast float %v85 to i32
  %v89 = add i32 %v19, %v88
  %v97 = fadd float %v18, 1.0
  %v99 = sitofp i32 %v3 to float
  %v100 = fcmp ult float %v97, %v99
  br i1 %v100, label %b5, label %b6
b6:
  %v117 = call <2 x float> @llvm.round.v2f32(<2 x float> %v22)
  %v129 = extractelement <2 x float> %v117, i32 1
  %v132 = bitcast float %v129 to i32
  %v133 = sub i32 %v89, %v132
  %v215 = bitcast i32 %v133 to float
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %v215, float %v215, float %v215, float %v215, i1 true, i1 true)
  ret void
}
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare <2 x float> @llvm.round.v2f32(<2 x float>)

; mismatch: in lane 0, channel 0 of mrt0 is 0x01800000, but the IR gives 0x41000000 (8 as a float)
; sim check programs/llvm-bugs/scalar-read-after-divergent-loop.ll --compiler llc-19 --mcpu gfx900 --seed 0 --launches 1
