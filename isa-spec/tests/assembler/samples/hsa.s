        .amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
        .amdhsa_code_object_version 5
        .text
        .globl plain
        .p2align 8
        .type plain,@function
plain:  v_mov_b32 v4, 0
        s_endpgm

        .p2align 8
        .type full,@function
full:   s_trap 2
        .fill 63, 4, 0xbf800000
        s_swappc_b64 s[30:31], s[4:5]
        s_endpgm
.Lfull_end:
        .size full, .Lfull_end - full

        .type helper,@function
helper: s_setpc_b64 s[30:31]

        .rodata
        .p2align 6
        .amdhsa_kernel plain
          .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
          .amdhsa_next_free_sgpr 0
          .amdhsa_accum_offset 8
        .end_amdhsa_kernel

        .amdhsa_kernel full
          .amdhsa_group_segment_fixed_size 1000
          .amdhsa_private_segment_fixed_size 16 + max(helper.stack)
          .amdhsa_kernarg_size 24
          .amdhsa_user_sgpr_private_segment_buffer 1
          .amdhsa_user_sgpr_kernarg_segment_ptr 1
          .amdhsa_user_sgpr_flat_scratch_init 1
          .amdhsa_user_sgpr_kernarg_preload_length 2
          .amdhsa_user_sgpr_kernarg_preload_offset 1
          .amdhsa_uses_dynamic_stack 1
          .amdhsa_system_sgpr_private_segment_wavefront_offset 1
          .amdhsa_system_sgpr_workgroup_id_x 0
          .amdhsa_system_sgpr_workgroup_id_z 1
          .amdhsa_system_sgpr_workgroup_info 1
          .amdhsa_system_vgpr_workitem_id 2
          .amdhsa_next_free_vgpr totalnumvgprs(8, helper.vgprs)
          .amdhsa_next_free_sgpr 40
          .amdhsa_accum_offset 12
          .amdhsa_float_round_mode_32 1
          .amdhsa_float_round_mode_16_64 2
          .amdhsa_float_denorm_mode_32 3
          .amdhsa_float_denorm_mode_16_64 0
          .amdhsa_dx10_clamp 0
          .amdhsa_fp16_overflow 1
          .amdhsa_tg_split 1
          .amdhsa_exception_int_div_zero 1
        .end_amdhsa_kernel
        .set helper.stack, 48
        .set helper.vgprs, 10

        .amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: "full's name in the source"
    .symbol: full.kd
    .args:
      - { .name: out, .type_name: 'float4*', .offset: 0, .size: 8, .value_kind: global_buffer }
      - .offset: 8                      ; a comment
        .name: !str n
        .size: 4
        .pointee_align: 16
        .value_kind: dynamic_shared_pointer
      - { .offset: 12, .size: 4, .value_kind: by_value }
      - { .offset: 16, .size: 4, .value_kind: hidden_block_count_x }
    .reqd_workgroup_size: [ 8, 4, 2 ]
    .max_flat_workgroup_size: 64
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1000
    .private_segment_fixed_size: 64
    .wavefront_size: 64
    .sgpr_count: 46
    .vgpr_count: 20
...
        .end_amdgpu_metadata
