; A pixel shader that samples a texture, and counts its pixels in a buffer.
;
;   sim run programs/examples/texture.s --render triangle.png
;
; Delete the line with s_wqm_b64 and draw it again: the edges take the tint of another mip level.

	.section .AMDGPU.config
	.long 0xb028, 0             ; SPI_SHADER_PGM_RSRC1_PS: this is a pixel shader
	.long 0x286cc, 2            ; SPI_PS_INPUT_ENA and
	.long 0x286d0, 2            ; SPI_PS_INPUT_ADDR: the barycentrics are in v0 and v1

	.text
textured:
	s_mov_b32 m0, s16           ; where the attributes are
	s_mov_b64 s[18:19], exec    ; the covered pixels
	s_wqm_b64 exec, exec        ; switch on the rest of each quad, the helper lanes
	v_interp_p1_f32 v2, v0, attr0.x
	v_interp_p1_f32 v3, v0, attr0.y
	v_interp_p2_f32 v2, v1, attr0.x
	v_interp_p2_f32 v3, v1, attr0.y
	s_and_b64 exec, exec, s[18:19]  ; back to exact mode: helper lanes must not touch memory
	image_sample v[4:7], v[2:3], s[0:7], s[8:11] dmask:0xf
	v_mov_b32 v0, 1
	buffer_atomic_add v0, off, s[12:15], 0
	s_waitcnt vmcnt(1)
	exp mrt0 v4, v5, v6, v7 done vm
	s_endpgm
