; RUN: remove-dead-code
; CHECK: s_load_dwordx4
; CHECK: s_add_i32
; CHECK: v_xor_b32
; CHECK-NOT: v_add
define amdgpu_kernel void @uniform_values_stay_scalar(ptr addrspace(1) %out, i32 %a, i32 %b) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %a, %b
  %mixed = xor i32 %sum, %lane
  store i32 %mixed, ptr addrspace(1) %out
  ret void
}

; CHECK: s_cmp_
; CHECK: s_cbranch_scc1
; CHECK-NOT: exec
; CHECK-NOT: s_cselect
define amdgpu_kernel void @a_uniform_branch_is_scalar(ptr addrspace(1) %out, i32 %a) {
  %is.zero = icmp eq i32 %a, 0
  br i1 %is.zero, label %then, label %done
then:
  store i32 1, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

; CHECK: Phi %v
; CHECK: _f32 vcc
; CHECK: s_cbranch_vccnz
define amdgpu_kernel void @a_float_counter_branches_on_vcc(ptr addrspace(1) %out) {
entry:
  br label %loop
loop:
  %count = phi float [ 0.0, %entry ], [ %next, %loop ]
  store volatile float %count, ptr addrspace(1) %out
  %next = fadd float %count, 1.0
  %more = fcmp olt float %next, 8.0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The counter is scalar, so each lane copies it before it leaves.
; CHECK: Phi %s
; CHECK: s_add_i32
; CHECK: Copy %v
; CHECK: Loop
; CHECK: Phi %v
define i32 @a_uniform_value_leaves_a_divergent_loop(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK: global_load_dword
; CHECK: offset:40
; CHECK: -|%v
; CHECK-NOT: v_add_co
; CHECK-NOT: v_xor
define float @offsets_and_signs_are_folded(ptr addrspace(1) %in, float %scale) {
  %tenth = getelementptr float, ptr addrspace(1) %in, i64 10
  %x = load float, ptr addrspace(1) %tenth
  %size = call float @llvm.fabs.f32(float %x)
  %negative = fneg float %size
  %product = fmul float %negative, %scale
  ret float %product
}

; The scalar cache would not see the store.
; CHECK: s_load_dword %
; CHECK: global_store_dword
; CHECK: global_load_dword
define amdgpu_kernel void @a_load_is_scalar_only_before_stores(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %first = load i32, ptr addrspace(1) %a
  store i32 %first, ptr addrspace(1) %b
  %second = load i32, ptr addrspace(1) %a
  store volatile i32 %second, ptr addrspace(1) %b
  ret void
}

; CHECK: error on line 90: unsupported: inline assembly
define void @what_cannot_be_compiled_is_named_with_its_line() {
  call void asm sideeffect "s_nop 0", ""()
  ret void
}

; CHECK: error
; CHECK: `llvm.amdgcn.readlane` with these operands or types
define i32 @a_wrong_declaration_is_refused(i32 %x) {
  %read = call i32 @llvm.amdgcn.readlane(i32 %x)
  ret i32 %read
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.readlane(i32)
declare float @llvm.fabs.f32(float)
