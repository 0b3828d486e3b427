; A whole HSA kernel, for work-groups of 64:
;
;     kernel void saxpy(global float *out, global const float *x, float a, uint count)
;         if (i < count) out[i] += a * x[i];
;
; sim run programs/examples/saxpy.s --launch programs/examples/saxpy.ron

    .amdgcn_target "amdgcn-amd-amdhsa--gfx900"
    .text
    .globl saxpy
    .p2align 8
    .type saxpy,@function
saxpy:                                      ; s[0:1] = the arguments, s2 = the group, v0 = the work-item
    s_load_dwordx4 s[4:7], s[0:1], 0        ; out, x
    s_load_dwordx2 s[8:9], s[0:1], 16       ; a, count
    v_lshl_add_u32 v0, s2, 6, v0            ; i = 64 * group + work-item
    s_waitcnt lgkmcnt(0)                    ; loads arrive later: wait for the scalar ones
    v_cmp_gt_u32 vcc, s9, v0
    s_and_b64 exec, exec, vcc               ; lanes past the end switch off

    v_lshlrev_b32 v0, 2, v0                 ; the offset in bytes
    global_load_dword v1, v0, s[6:7]
    global_load_dword v2, v0, s[4:5]
    s_waitcnt vmcnt(0)
    v_fma_f32 v2, s8, v1, v2
    global_store_dword v0, v2, s[4:5]
    s_endpgm

; What the hardware sets up before the first instruction.
    .rodata
    .p2align 6
    .amdhsa_kernel saxpy
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 24
        .amdhsa_next_free_vgpr 3
        .amdhsa_next_free_sgpr 10
    .end_amdhsa_kernel

; What the runtime needs to know to launch it.
    .amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: saxpy
    .symbol: saxpy.kd
    .args:
      - { .name: out, .type_name: "float*", .offset: 0, .size: 8, .value_kind: global_buffer }
      - { .name: x, .type_name: "float*", .offset: 8, .size: 8, .value_kind: global_buffer }
      - { .name: a, .type_name: float, .offset: 16, .size: 4, .value_kind: by_value }
      - { .name: count, .type_name: uint, .offset: 20, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .reqd_workgroup_size: [64, 1, 1]
    .max_flat_workgroup_size: 64
    .wavefront_size: 64
    .sgpr_count: 12
    .vgpr_count: 3
...
    .end_amdgpu_metadata
