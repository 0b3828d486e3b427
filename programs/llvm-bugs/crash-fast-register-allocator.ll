; The `-O0` register allocator crashes on a loop with an unused `sext i1`.
;
; `llc` crashes in the Fast Register Allocator.
;
; Pass: regallocfast. `sim bisect` finds no optional pass to blame.
; Fails on all chips tried with llc-19 -O0.

define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, ptr addrspace(1) inreg noalias align 16 %in, i32 inreg %v0, i32 inreg %v1, i32 %v2) {
b0:
  br label %b1
b1:
  %v20 = phi i32 [ 0, %b0 ], [ %v64, %b3 ]
  %v27 = icmp slt i32 %v0, %v20
  %v28 = icmp sge i32 0, %v2
  %v29 = or i1 %v27, %v28
  br i1 %v28, label %b3, label %b2
b3:
  %v44 = sext i1 %v29 to i32
  %v64 = call i32 @llvm.amdgcn.alignbyte(i32 %v20, i32 %v20, i32 %v20)
  br label %b1
b2:
  ret float 0.0
}
declare i32 @llvm.amdgcn.alignbyte(i32, i32, i32)

; compiler-crash: the compiler crashed: Running pass 'Fast Register Allocator' on function '@main'
; sim check programs/llvm-bugs/crash-fast-register-allocator.ll --compiler 'llc-19 -O0' --mcpu gfx900
