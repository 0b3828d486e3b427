        .text
        .type first_pixel,@function
first_pixel:
        exp mrt0 v0, v0, v0, v0 done vm
        s_endpgm
        .section .AMDGPU.csdata
; Kernel info:
; ScratchSize: 0
; FloatMode: 192
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0

        .text
        .type vertex,@function
vertex: v_mov_b32 v0, 0

        .type last_pixel,@function
last_pixel:
        s_endpgm

        .type callee,@function
callee: s_trap 2

        .amd_amdgpu_isa "amdgcn-amd-amdpal--gfx700"
        .amdgpu_pal_metadata
---
amdpal.pipelines:
  - .hardware_stages:
      .ps:
        .entry_point: _amdgpu_ps_main
        .entry_point_symbol: last_pixel
        .scratch_memory_size: 0x10
      .vs:
        .entry_point: vertex
    .registers:
      '0x2c0a (SPI_SHADER_PGM_RSRC1_PS)': 0x2f0000
      '0x2c0b (SPI_SHADER_PGM_RSRC2_PS)': 0x1
      0x2c4a (SPI_SHADER_PGM_RSRC1_VS): 0xc0000
      0x2c4b (SPI_SHADER_PGM_RSRC2_VS): 0x8
      '0xa1b3 (SPI_PS_INPUT_ENA)': 0x5
      '0xa1b4 (SPI_PS_INPUT_ADDR)': 0x7
    .shader_functions:
      callee:
        .stack_frame_size_in_bytes: 0
...
        .end_amdgpu_pal_metadata
