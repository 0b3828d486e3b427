//! A kernel's HSA descriptor and metadata.

use std::fmt::{self, Write};

use isa_spec::{Feature, Generation};

use crate::ir::AddressSpace;
use crate::mir::{Function, Input};

/// Hidden arguments that the runtime fills in: name, offset and size. A final `_` stands for three axes.
type Hidden = &'static [(&'static str, u32, u32)];

const HIDDEN_V4: Hidden = &[
    ("global_offset_", 0, 8),
    ("none", 24, 8),
    ("none", 32, 8),
    ("none", 40, 8),
    ("multigrid_sync_arg", 48, 8),
];
const HIDDEN_V5: Hidden = &[
    ("block_count_", 0, 4),
    ("group_size_", 12, 2),
    ("remainder_", 18, 2),
    ("global_offset_", 40, 8),
    ("grid_dims", 64, 2),
    ("hostcall_buffer", 80, 8),
    ("multigrid_sync_arg", 88, 8),
    ("heap_v1", 96, 8),
    ("default_queue", 104, 8),
    ("completion_action", 112, 8),
    ("private_base", 192, 4),
    ("shared_base", 196, 4),
    ("queue_ptr", 200, 8),
];

pub struct Kernel<'a> {
    pub function: &'a Function,
    /// SGPRs and VGPRs.
    pub usage: [u32; 2],
    pub code_object_version: u64,
}

impl Kernel<'_> {
    /// Where the hidden arguments start, what they are, and where the segment ends.
    fn hidden(&self) -> (u32, Hidden, u32) {
        let (frame, start) = (&self.function.frame, self.function.frame.arguments_size.next_multiple_of(8));
        match self.code_object_version {
            _ if !frame.reads_hidden_arguments => (start, &[], frame.arguments_size.next_multiple_of(4)),
            4 => (start, HIDDEN_V4, start + 56),
            _ => (start, HIDDEN_V5, start + 256),
        }
    }

    pub fn write_descriptor(&self, out: &mut String, name: &str) -> fmt::Result {
        let Function { frame, target, .. } = self.function;
        let has = |input| u32::from(frame.input(input).is_some());
        let mut fields = vec![
            ("group_segment_fixed_size", frame.lds_size),
            ("private_segment_fixed_size", frame.stack_size),
            ("kernarg_size", self.hidden().2),
            ("user_sgpr_private_segment_buffer", 1),
            ("user_sgpr_dispatch_ptr", has(Input::DispatchPtr)),
            ("user_sgpr_queue_ptr", has(Input::QueuePtr)),
            ("user_sgpr_kernarg_segment_ptr", has(Input::KernargPtr)),
            ("user_sgpr_dispatch_id", has(Input::DispatchId)),
            ("user_sgpr_flat_scratch_init", has(Input::FlatScratchInit)),
            ("system_sgpr_private_segment_wavefront_offset", frame.uses_scratch.into()),
            ("system_sgpr_workgroup_id_x", has(Input::GroupId(0))),
            ("system_sgpr_workgroup_id_y", has(Input::GroupId(1))),
            ("system_sgpr_workgroup_id_z", has(Input::GroupId(2))),
            ("system_vgpr_workitem_id", has(Input::ItemIds(1)).max(2 * has(Input::ItemIds(2)))),
            ("next_free_vgpr", self.usage[1]),
            ("next_free_sgpr", self.usage[0]),
            ("float_denorm_mode_32", frame.mode.denormals_32),
            ("float_denorm_mode_16_64", frame.mode.denormals_16_64),
            ("dx10_clamp", frame.mode.dx10_clamp.into()),
            ("ieee_mode", frame.mode.ieee.into()),
        ];
        fields.extend(
            target.has(Feature::UnifiedVgprs).then_some(("accum_offset", self.usage[1].next_multiple_of(4))),
        );
        fields.extend(
            (target.generation >= Generation::Gfx7)
                .then_some(("reserve_flat_scratch", has(Input::FlatScratchInit))),
        );
        writeln!(out, "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n\t.amdhsa_kernel {name}")?;
        fields.into_iter().try_for_each(|(field, value)| writeln!(out, "\t\t.amdhsa_{field} {value}"))?;
        writeln!(out, "\t.end_amdhsa_kernel")
    }

    pub fn write_metadata(&self, out: &mut String) -> fmt::Result {
        let Function { frame, name, target, .. } = self.function;
        let ((start, hidden, end), name) = (self.hidden(), name.replace('\'', "''"));
        // The tag keeps a name such as `1` or `true` a string.
        writeln!(out, "  - .name: !str '{name}'\n    .symbol: '{name}.kd'")?;
        let fields = [
            ("kernarg_segment_size", end),
            ("kernarg_segment_align", 16),
            ("group_segment_fixed_size", frame.lds_size),
            ("private_segment_fixed_size", frame.stack_size),
            ("wavefront_size", target.wave_size),
            ("sgpr_count", self.usage[0] + super::SPECIAL_SGPRS),
            ("vgpr_count", self.usage[1]),
            ("max_flat_workgroup_size", frame.max_group_size),
        ];
        fields.into_iter().try_for_each(|(field, value)| writeln!(out, "    .{field}: {value}"))?;
        if let Some(size) = frame.required_group_size {
            writeln!(out, "    .reqd_workgroup_size: {size:?}")?;
        }
        writeln!(
            out,
            "    .args:{}",
            if frame.arguments.is_empty() && hidden.is_empty() { " []" } else { "" }
        )?;
        self.write_arguments(out)?;
        for &(stem, offset, size) in hidden {
            let axes: &[&str] = if stem.ends_with('_') { &["x", "y", "z"] } else { &[""] };
            for (offset, axis) in (start + offset..).step_by(size as usize).zip(axes) {
                writeln!(
                    out,
                    "      - {{ .offset: {offset}, .size: {size}, .value_kind: hidden_{stem}{axis} }}"
                )?;
            }
        }
        Ok(())
    }

    fn write_arguments(&self, out: &mut String) -> fmt::Result {
        for argument in &self.function.frame.arguments {
            write!(out, "      - {{ .offset: {}, .size: {}, .value_kind: ", argument.offset, argument.size)?;
            match argument.space {
                Some(AddressSpace::FLAT) => write!(out, "global_buffer, .address_space: generic"),
                Some(AddressSpace::GLOBAL) => write!(out, "global_buffer, .address_space: global"),
                Some(AddressSpace::CONSTANT) => write!(out, "global_buffer, .address_space: constant"),
                Some(AddressSpace::LOCAL) => {
                    write!(
                        out,
                        "dynamic_shared_pointer, .address_space: local, .pointee_align: {}",
                        argument.pointee_align
                    )
                }
                _ => write!(out, "by_value"),
            }?;
            if super::symbol(&argument.name, 0).is_ok_and(|name| name == argument.name) {
                write!(out, ", .name: !str {}", argument.name)?;
            }
            writeln!(out, " }}")?;
        }
        Ok(())
    }
}
