; A little of everything that the parser reads. LLVM 19 and later accept it.
source_filename = "variety.cl"
target triple = "amdgcn-amd-amdhsa"

%pair = type { i8, [2 x <3 x half>] }
$group = comdat any

@text = private unnamed_addr addrspace(4) constant [4 x i8] c"a\22\\\00", align 1
@lds = internal addrspace(3) global [8 x %pair] poison, align 16
@wide = addrspace(1) global <{ i128, ptr addrspace(4) }> <{ i128 -2, ptr addrspace(4) @text }>, section "data", comdat($group)
@other = alias i32 (ptr addrspace(1)), ptr @memory

define amdgpu_ps <2 x float> @arithmetic(float inreg noundef %0, float nofpclass(nan pinf) %"odd name", i16 zeroext %n) #0 {
  %2 = fdiv arcp float %0, 0x3FB99999A0000000, !fpmath !1
    #dbg_value(float %2, !5, !DIExpression(), !6)
  %3 = fcmp fast ult float %2, %"odd name"
  %4 = zext nneg i16 %n to i32
  %5 = or disjoint i32 %4, 65536
  switch i32 %5, label %9 [
    i32 65536, label %6
    i32 65540, label %6
  ]
6:
  %7 = insertelement <2 x float> splat (float 1.5), float %2, i32 %4
  %8 = shufflevector <2 x float> %7, <2 x float> undef, <2 x i32> <i32 1, i32 poison>
  br i1 %3, label %6, label %9, !llvm.loop !2
9:
  %10 = phi nsz <2 x float> [ zeroinitializer, %1 ], [ %8, %6 ]
  ret <2 x float> %10
}

define linkonce_odr hidden i32 @memory(ptr addrspace(1) noalias nocapture align 8 dereferenceable(16) %p) local_unnamed_addr {
entry:
  %slot = alloca %pair, align 8, addrspace(5)
  %whole = load %pair, ptr addrspace(3) getelementptr inbounds ([8 x %pair], ptr addrspace(3) @lds, i32 0, i32 3)
  %changed = insertvalue %pair %whole, i8 -1, 0
  store %pair %changed, ptr addrspace(5) %slot
  %a = load atomic volatile i32, ptr addrspace(1) %p syncscope("agent-one-as") acquire, align 4, !range !3
  %b = atomicrmw umax ptr addrspace(1) %p, i32 %a monotonic
  %c = cmpxchg weak ptr addrspace(1) %p, i32 %a, i32 %b syncscope("workgroup") acq_rel monotonic, align 4
  fence seq_cst
  %old = extractvalue { i32, i1 } %c, 0
  ret i32 %old
}

define amdgpu_kernel void @calls(ptr addrspace(1) %p, ptr addrspace(4) byref(%pair) %s) !reqd_work_group_size !4 {
  %id = tail call noundef range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x() nounwind
  %r = call i32 @other(ptr addrspace(1) %p)
  call void asm sideeffect "; use $0", "v"(i32 %r)
  %exec = call i64 @llvm.read_register.i64(metadata !{!"exec"})
  call void @llvm.memcpy.p1.p4.i32(ptr addrspace(1) align 4 %p, ptr addrspace(4) align 4 %s, i32 %id, i1 false)
  unreachable
}

declare i32 @llvm.amdgcn.workitem.id.x() memory(none)

attributes #0 = { nounwind alignstack=4 "denormal-fp-math-f32"="preserve-sign,preserve-sign" "flag" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{float 2.5}
!2 = distinct !{!2}
!3 = !{i32 0, i32 9}
!4 = !{i32 64, i32 1, i32 1}
!5 = !DILocalVariable(name: "x", scope: !7)
!6 = !DILocation(line: 1, scope: !7)
!7 = distinct !DISubprogram(name: "arithmetic", flags: DIFlagPrototyped | DIFlagArtificial)
