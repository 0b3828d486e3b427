//! The statements that give a descriptor's bytes back.

use super::descriptor::{Image, Style};
use super::descriptor_fields::{Field, RSRC1, RSRC3, UNSTORED};
use super::operators::extra_sgprs;
use super::registers::vgpr_granule;
use crate::{Feature, Target};

/// In the table of `.amd_kernel_code_t`, this and all after it are other names for earlier fields.
const FIRST_SYNONYM: &str = "kernel_code_version_major";

/// What goes between the descriptor's first line and its last. Fields that have their default are left out.
pub(crate) fn descriptor_statements(style: Style, bytes: &[u8], target: &Target) -> Vec<String> {
    let image = Image::of(style, bytes);
    let value = |field: &Field| image.read(field.offset, field.width);
    let differs = |field: &&Field| value(field) != field.default as u64 & u64::MAX >> (64 - field.width);
    let changed = style.fields().iter().take_while(|field| field.name != FIRST_SYNONYM).filter(differs);
    if style == Style::KernelCode {
        return changed.map(|field| format!("{} = {}", field.name, value(field))).collect();
    }
    // One bit has a name for each kind of chip, and the bits of a field for RDNA are `accum_offset` here.
    let is_architected = target.has(Feature::ArchitectedFlatScratch);
    let applies = |field: &&Field| match field.name {
        ".amdhsa_enable_private_segment" => is_architected,
        ".amdhsa_system_sgpr_private_segment_wavefront_offset" => !is_architected,
        ".amdhsa_shared_vgpr_count" => false,
        _ => field.offset < 8 * UNSTORED,
    };
    let stored = changed.filter(applies).map(|field| (field.name, value(field)));
    stored.chain(register_counts(&image, target)).map(|(name, value)| format!("{name} {value}")).collect()
}

/// Only the number of granules is stored, so these are the largest counts that give it.
fn register_counts(image: &Image, target: &Target) -> Vec<(&'static str, u64)> {
    let vgprs = (image.read(8 * RSRC1, 6) + 1) * u64::from(vgpr_granule(target));
    let sgprs = (image.read(8 * RSRC1 + 6, 4) + 1) * 8 - u64::from(extra_sgprs(target, true, true, true));
    let mut counts = vec![
        (".amdhsa_next_free_vgpr", vgprs),
        (".amdhsa_next_free_sgpr", sgprs.min(target.sgpr_count().into())),
    ];
    if target.has(Feature::UnifiedVgprs) {
        counts.push((".amdhsa_accum_offset", (image.read(8 * RSRC3, 6) + 1) * 4));
    }
    counts
}
