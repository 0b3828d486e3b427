        .section .AMDGPU.config
        .long 0xb028, 1                 ; SPI_SHADER_PGM_RSRC1_PS
        .long 0x286e8, 2 << 12          ; SPI_TMPRING_SIZE
        .long 0x286cc, 0x2              ; SPI_PS_INPUT_ENA
        .long 0x286d0, 0x302            ; SPI_PS_INPUT_ADDR
        .text
pixel:  s_mov_b32 s0, SCRATCH_RSRC_DWORD1
        v_mov_b32 v0, shared@abs32@lo
        v_mov_b32 v1, dynamic@abs32@lo
        s_endpgm

        .section .AMDGPU.config
        .long 0xb848, 0, 0xb84c, 0      ; COMPUTE_PGM_RSRC1 and 2, which llc writes even for a function
        .text
        .type callee,@function
callee: s_trap 2
        s_endpgm
        .section .AMDGPU.csdata
; Function info:
; ScratchSize: 0

        .text
        .p2align 8
kernel: .amd_kernel_code_t
          enable_sgpr_kernarg_segment_ptr = 1
          enable_sgpr_grid_workgroup_count_y = 1
          compute_pgm_rsrc2_user_sgpr = 3
          enable_sgpr_workgroup_id_x = 1
          enable_vgpr_workitem_id = 1
          granulated_workitem_vgpr_count = 2
          float_mode = 0xc0
          enable_ieee_mode = 1
          workgroup_group_segment_byte_size = 100
          workitem_private_segment_byte_size = 8
          kernarg_segment_byte_size = 16
          call_convention = -1
        .end_amd_kernel_code_t
        s_endpgm

        .amdgpu_lds dynamic, 0, 16
        .amdgpu_lds shared, 20, 8
        .amdgpu_lds unused, 4000, 4
        .amd_amdgpu_isa "amdgcn-mesa-mesa3d--gfx803"
