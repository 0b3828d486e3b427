//! Where each field of the two kinds of kernel descriptor lies.

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub name: &'static str,
    /// In bits from the start of the descriptor.
    pub offset: usize,
    pub width: usize,
    pub default: i64,
}

const fn field(name: &'static str, byte: usize, bit: usize, width: usize) -> Field {
    Field { name, offset: 8 * byte + bit, width, default: 0 }
}

impl Field {
    const fn or(self, default: i64) -> Field {
        Field { default, ..self }
    }
}

// These bytes have the same place in both kinds.
pub(super) const ENTRY_OFFSET: usize = 16;
pub(super) const RSRC1: usize = 48;
pub(super) const RSRC2: usize = 52;
pub(super) const PROPERTIES: usize = 56;

pub(super) const RSRC3: usize = 44;
const PRELOAD: usize = 58;
/// Fields from here on are not stored as they are written: others are computed from them.
pub(super) const UNSTORED: usize = 64;
/// The size of a buffer that holds the unstored fields too.
pub(super) const WORKING_SIZE: usize = 256;

/// The directives of `.amdhsa_kernel`, in the order in which `llc` writes them.
pub(super) const AMDHSA: &[Field] = &[
    field(".amdhsa_group_segment_fixed_size", 0, 0, 32),
    field(".amdhsa_private_segment_fixed_size", 4, 0, 32),
    field(".amdhsa_kernarg_size", 8, 0, 32),
    field(".amdhsa_user_sgpr_count", RSRC2, 1, 5),
    field(".amdhsa_user_sgpr_private_segment_buffer", PROPERTIES, 0, 1),
    field(".amdhsa_user_sgpr_dispatch_ptr", PROPERTIES, 1, 1),
    field(".amdhsa_user_sgpr_queue_ptr", PROPERTIES, 2, 1),
    field(".amdhsa_user_sgpr_kernarg_segment_ptr", PROPERTIES, 3, 1),
    field(".amdhsa_user_sgpr_dispatch_id", PROPERTIES, 4, 1),
    field(".amdhsa_user_sgpr_flat_scratch_init", PROPERTIES, 5, 1),
    field(".amdhsa_user_sgpr_kernarg_preload_length", PRELOAD, 0, 7),
    field(".amdhsa_user_sgpr_kernarg_preload_offset", PRELOAD, 7, 9),
    field(".amdhsa_user_sgpr_private_segment_size", PROPERTIES, 6, 1),
    field(".amdhsa_wavefront_size32", PROPERTIES, 10, 1),
    field(".amdhsa_uses_dynamic_stack", PROPERTIES, 11, 1),
    field(".amdhsa_enable_private_segment", RSRC2, 0, 1),
    field(".amdhsa_system_sgpr_private_segment_wavefront_offset", RSRC2, 0, 1),
    field(".amdhsa_system_sgpr_workgroup_id_x", RSRC2, 7, 1).or(1),
    field(".amdhsa_system_sgpr_workgroup_id_y", RSRC2, 8, 1),
    field(".amdhsa_system_sgpr_workgroup_id_z", RSRC2, 9, 1),
    field(".amdhsa_system_sgpr_workgroup_info", RSRC2, 10, 1),
    field(".amdhsa_system_vgpr_workitem_id", RSRC2, 11, 2),
    field(".amdhsa_next_free_vgpr", UNSTORED, 0, 16),
    field(".amdhsa_next_free_sgpr", UNSTORED + 2, 0, 16),
    field(".amdhsa_accum_offset", UNSTORED + 4, 0, 16),
    field(".amdhsa_reserve_vcc", UNSTORED + 6, 0, 1).or(1),
    field(".amdhsa_reserve_flat_scratch", UNSTORED + 6, 1, 1).or(1),
    field(".amdhsa_reserve_xnack_mask", UNSTORED + 6, 2, 1),
    field(".amdhsa_float_round_mode_32", RSRC1, 12, 2),
    field(".amdhsa_float_round_mode_16_64", RSRC1, 14, 2),
    field(".amdhsa_float_denorm_mode_32", RSRC1, 16, 2),
    field(".amdhsa_float_denorm_mode_16_64", RSRC1, 18, 2).or(3),
    field(".amdhsa_dx10_clamp", RSRC1, 21, 1).or(1),
    field(".amdhsa_ieee_mode", RSRC1, 23, 1).or(1),
    field(".amdhsa_fp16_overflow", RSRC1, 26, 1),
    field(".amdhsa_tg_split", RSRC3, 16, 1),
    field(".amdhsa_workgroup_processor_mode", RSRC1, 29, 1),
    field(".amdhsa_memory_ordered", RSRC1, 30, 1),
    field(".amdhsa_forward_progress", RSRC1, 31, 1),
    field(".amdhsa_shared_vgpr_count", RSRC3, 0, 4),
    field(".amdhsa_exception_fp_ieee_invalid_op", RSRC2, 24, 1),
    field(".amdhsa_exception_fp_denorm_src", RSRC2, 25, 1),
    field(".amdhsa_exception_fp_ieee_div_zero", RSRC2, 26, 1),
    field(".amdhsa_exception_fp_ieee_overflow", RSRC2, 27, 1),
    field(".amdhsa_exception_fp_ieee_underflow", RSRC2, 28, 1),
    field(".amdhsa_exception_fp_ieee_inexact", RSRC2, 29, 1),
    field(".amdhsa_exception_int_div_zero", RSRC2, 30, 1),
];

/// The assignments of `.amd_kernel_code_t`, then the other names that some of them have.
pub(super) const KERNEL_CODE: &[Field] = &[
    field("amd_code_version_major", 0, 0, 32).or(1),
    field("amd_code_version_minor", 4, 0, 32).or(2),
    field("amd_machine_kind", 8, 0, 16).or(1),
    field("amd_machine_version_major", 10, 0, 16),
    field("amd_machine_version_minor", 12, 0, 16),
    field("amd_machine_version_stepping", 14, 0, 16),
    field("kernel_code_entry_byte_offset", ENTRY_OFFSET, 0, 64).or(256),
    field("kernel_code_prefetch_byte_size", 32, 0, 64),
    field("granulated_workitem_vgpr_count", RSRC1, 0, 6),
    field("granulated_wavefront_sgpr_count", RSRC1, 6, 4),
    field("priority", RSRC1, 10, 2),
    field("float_mode", RSRC1, 12, 8),
    field("priv", RSRC1, 20, 1),
    field("enable_dx10_clamp", RSRC1, 21, 1),
    field("debug_mode", RSRC1, 22, 1),
    field("enable_ieee_mode", RSRC1, 23, 1),
    field("enable_wgp_mode", RSRC1, 29, 1),
    field("enable_mem_ordered", RSRC1, 30, 1),
    field("enable_fwd_progress", RSRC1, 31, 1),
    field("enable_sgpr_private_segment_wave_byte_offset", RSRC2, 0, 1),
    field("user_sgpr_count", RSRC2, 1, 5),
    field("enable_trap_handler", RSRC2, 6, 1),
    field("enable_sgpr_workgroup_id_x", RSRC2, 7, 1),
    field("enable_sgpr_workgroup_id_y", RSRC2, 8, 1),
    field("enable_sgpr_workgroup_id_z", RSRC2, 9, 1),
    field("enable_sgpr_workgroup_info", RSRC2, 10, 1),
    field("enable_vgpr_workitem_id", RSRC2, 11, 2),
    field("enable_exception_msb", RSRC2, 13, 2),
    field("granulated_lds_size", RSRC2, 15, 9),
    field("enable_exception", RSRC2, 24, 7),
    field("enable_sgpr_private_segment_buffer", PROPERTIES, 0, 1),
    field("enable_sgpr_dispatch_ptr", PROPERTIES, 1, 1),
    field("enable_sgpr_queue_ptr", PROPERTIES, 2, 1),
    field("enable_sgpr_kernarg_segment_ptr", PROPERTIES, 3, 1),
    field("enable_sgpr_dispatch_id", PROPERTIES, 4, 1),
    field("enable_sgpr_flat_scratch_init", PROPERTIES, 5, 1),
    field("enable_sgpr_private_segment_size", PROPERTIES, 6, 1),
    field("enable_sgpr_grid_workgroup_count_x", PROPERTIES, 7, 1),
    field("enable_sgpr_grid_workgroup_count_y", PROPERTIES, 8, 1),
    field("enable_sgpr_grid_workgroup_count_z", PROPERTIES, 9, 1),
    field("enable_wavefront_size32", PROPERTIES, 10, 1),
    field("enable_ordered_append_gds", PROPERTIES, 16, 1),
    field("private_element_size", PROPERTIES, 17, 2),
    field("is_ptr64", PROPERTIES, 19, 1),
    field("is_dynamic_callstack", PROPERTIES, 20, 1),
    field("is_debug_enabled", PROPERTIES, 21, 1),
    field("is_xnack_enabled", PROPERTIES, 22, 1),
    field("workitem_private_segment_byte_size", 60, 0, 32),
    field("workgroup_group_segment_byte_size", 64, 0, 32),
    field("gds_segment_byte_size", 68, 0, 32),
    field("kernarg_segment_byte_size", 72, 0, 64),
    field("workgroup_fbarrier_count", 80, 0, 32),
    field("wavefront_sgpr_count", 84, 0, 16),
    field("workitem_vgpr_count", 86, 0, 16),
    field("reserved_vgpr_first", 88, 0, 16),
    field("reserved_vgpr_count", 90, 0, 16),
    field("reserved_sgpr_first", 92, 0, 16),
    field("reserved_sgpr_count", 94, 0, 16),
    field("debug_wavefront_private_segment_offset_sgpr", 96, 0, 16),
    field("debug_private_segment_buffer_sgpr", 98, 0, 16),
    field("kernarg_segment_alignment", 100, 0, 8).or(4),
    field("group_segment_alignment", 101, 0, 8).or(4),
    field("private_segment_alignment", 102, 0, 8).or(4),
    field("wavefront_size", 103, 0, 8).or(6),
    field("call_convention", 104, 0, 32).or(-1),
    field("runtime_loader_kernel_symbol", 120, 0, 64),
    field("max_scratch_backing_memory_byte_size", 40, 0, 64),
    field("kernel_code_version_major", 0, 0, 32),
    field("kernel_code_version_minor", 4, 0, 32),
    field("machine_kind", 8, 0, 16),
    field("machine_version_major", 10, 0, 16),
    field("machine_version_minor", 12, 0, 16),
    field("machine_version_stepping", 14, 0, 16),
    field("compute_pgm_resource_registers", RSRC1, 0, 64),
    field("compute_pgm_rsrc1_vgprs", RSRC1, 0, 6),
    field("compute_pgm_rsrc1_sgprs", RSRC1, 6, 4),
    field("compute_pgm_rsrc1_priority", RSRC1, 10, 2),
    field("compute_pgm_rsrc1_float_mode", RSRC1, 12, 8),
    field("compute_pgm_rsrc1_priv", RSRC1, 20, 1),
    field("compute_pgm_rsrc1_dx10_clamp", RSRC1, 21, 1),
    field("compute_pgm_rsrc1_debug_mode", RSRC1, 22, 1),
    field("compute_pgm_rsrc1_ieee_mode", RSRC1, 23, 1),
    field("compute_pgm_rsrc2_scratch_en", RSRC2, 0, 1),
    field("compute_pgm_rsrc2_user_sgpr", RSRC2, 1, 5),
    field("compute_pgm_rsrc2_trap_handler", RSRC2, 6, 1),
    field("compute_pgm_rsrc2_tgid_x_en", RSRC2, 7, 1),
    field("compute_pgm_rsrc2_tgid_y_en", RSRC2, 8, 1),
    field("compute_pgm_rsrc2_tgid_z_en", RSRC2, 9, 1),
    field("compute_pgm_rsrc2_tg_size_en", RSRC2, 10, 1),
    field("compute_pgm_rsrc2_tidig_comp_cnt", RSRC2, 11, 2),
    field("compute_pgm_rsrc2_excp_en_msb", RSRC2, 13, 2),
    field("compute_pgm_rsrc2_lds_size", RSRC2, 15, 9),
    field("compute_pgm_rsrc2_excp_en", RSRC2, 24, 7),
];
