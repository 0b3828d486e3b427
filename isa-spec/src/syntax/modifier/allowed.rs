//! Which modifiers an instruction takes on a chip.

use std::ops::RangeInclusive;

use super::{Key, Keys};
use crate::{Class, Feature, Flag, FormKind, Format, Generation, Role, Spec, Target};

pub fn allowed(spec: &Spec, form: FormKind, target: &Target) -> Keys {
    let from_gfx9 = target.generation >= Generation::Gfx9;
    match (form, spec.format) {
        (FormKind::Dpp, _) => Keys::DPP.with(Key::BoundCtrl, true),
        (FormKind::Sdwa, format) => {
            let is_compare = format == Format::Vopc;
            let selects_dst = !is_compare && !spec.has(Flag::NoDstSelect) && spec.source_count() > 0;
            Keys::default()
                .with(Key::Clamp, !(is_compare && from_gfx9) && spec.source_count() > 0)
                .with(Key::Omod, from_gfx9 && spec.operand(Role::Dst).is_some_and(|dst| dst.ty.is_float()))
                .with(Key::DstSel, selects_dst)
                .with(Key::DstUnused, selects_dst)
                .with(Key::Src0Sel, spec.source_count() > 0)
                .with(Key::Src1Sel, spec.source_count() > 1)
        }
        (_, Format::Matrix) => {
            let is_scaled = spec.operand(Role::Src3).is_some();
            Keys::of(&[Key::Cbsz])
                .with(Key::Abid, !spec.has(Flag::MixedFormats))
                .with(Key::Blgp, !spec.has(Flag::Sparse) && !spec.has(Flag::MatrixNeg))
                .with(Key::MatrixNeg, spec.has(Flag::MatrixNeg))
                .with(Key::OpSel, is_scaled)
                .with(Key::OpSelHi, is_scaled)
        }
        _ if spec.is_wide(form) => Keys::default()
            .with(Key::Clamp, spec.has(Flag::Clamp))
            .with(Key::Clamp, spec.has(Flag::ClampFromGfx8) && target.generation >= Generation::Gfx8)
            .with(Key::Omod, spec.has(Flag::Omod))
            .with(Key::OpSel, spec.has(Flag::OpSel) && from_gfx9)
            .with(Key::OpSelHi, spec.has(Flag::OpSelHi))
            .with(Key::NegLo, spec.has(Flag::NegHalves))
            .with(Key::NegHi, spec.has(Flag::NegHalves))
            .with(Key::TruthTable, spec.has(Flag::TruthTable))
            .with(Key::High, spec.has(Flag::High))
            .with(Key::BoundCtrl, spec.has(Flag::LaneControls))
            .with(Key::FetchInactive, spec.has(Flag::LaneControls)),
        (_, Format::Smem) => {
            let has_offset = spec.operands().iter().any(|operand| operand.class == Class::SmemOffset);
            let moves_data = spec.operand(Role::Dst).or(spec.operand(Role::Data0)).is_some();
            Keys::default()
                .with(Key::Offset, has_offset && from_gfx9)
                .with(Key::Glc, has_offset && moves_data)
        }
        (_, Format::Ds) => {
            let (paired, is_nop) =
                (spec.has(Flag::TwoOffsets), spec.operands().is_empty() && spec.has(Flag::NoGds));
            let has_gds = !spec.has(Flag::NoGds) && !target.has(Feature::Gfx90aInsts);
            Keys::default()
                .with(Key::Offset, !paired && !is_nop)
                .with(Key::Offset0, paired)
                .with(Key::Offset1, paired)
                .with(Key::Gds, has_gds || spec.has(Flag::GdsOnly))
        }
        (_, Format::Mubuf | Format::Mtbuf) => buffer(spec, target),
        (_, Format::Flat | Format::Global | Format::Scratch) => {
            cache_controls(target).with(Key::Offset, true).with(Key::Lds, spec.has(Flag::MayLoadToLds))
        }
        (_, Format::Mimg) => cache_controls(target)
            .with(Key::Dmask, true)
            .with(Key::Unorm, true)
            .with(Key::Da, true)
            .with(Key::Lwe, true)
            .with(if from_gfx9 { Key::A16 } else { Key::R128 }, true)
            .with(Key::Tfe, !target.has(Feature::UnifiedVgprs))
            .with(Key::D16, spec.has(Flag::D16) && target.generation >= Generation::Gfx8),
        (_, Format::Exp) => Keys::of(&[Key::Done, Key::Compr, Key::Vm]),
        _ => Keys::default(),
    }
}

fn cache_controls(target: &Target) -> Keys {
    if target.has(Feature::Gfx940Insts) {
        Keys::of(&[Key::Sc0, Key::Nt, Key::Sc1])
    } else {
        Keys::of(&[Key::Glc, Key::Slc]).with(Key::Scc, target.has(Feature::Gfx90aInsts))
    }
}

fn buffer(spec: &Spec, target: &Target) -> Keys {
    if spec.operands().is_empty() {
        return if spec.has(Flag::Scoped) { Keys::of(&[Key::Sc0, Key::Sc1]) } else { Keys::default() };
    }
    let (is_typed, has_address) = (spec.format == Format::Mtbuf, spec.operand(Role::Address).is_some());
    let is_load = spec.operand(Role::Dst).is_some();
    cache_controls(target)
        .with(Key::Offset, true)
        .with(Key::Offen, has_address)
        .with(Key::Idxen, has_address)
        .with(Key::Addr64, target.generation < Generation::Gfx8)
        .with(Key::Lds, spec.has(Flag::MayLoadToLds) || spec.has(Flag::Lds))
        .with(Key::Tfe, is_load && !is_typed && !target.has(Feature::UnifiedVgprs))
        .with(Key::Format, is_typed)
        .with(Key::DataFormat, is_typed)
        .with(Key::NumberFormat, is_typed)
}

/// The offsets that can be written. Those of SMEM before gfx8 count dwords.
pub fn offset_range(spec: &Spec, target: &Target) -> RangeInclusive<i64> {
    let is_buffer = || spec.operand(Role::Base).is_some_and(|base| base.count == 4);
    match (spec.format, target.generation) {
        (Format::Smem, Generation::Gfx6) => 0..=0xff,
        (Format::Smem, Generation::Gfx7) => 0..=0xffff_ffff,
        (Format::Smem, Generation::Gfx9) if !is_buffer() => -0x10_0000..=0xf_ffff,
        (Format::Smem, _) => 0..=0xf_ffff,
        (Format::Flat, Generation::Gfx7 | Generation::Gfx8) => 0..=0,
        (Format::Global | Format::Scratch, _) => -0x1000..=0xfff,
        (Format::Flat | Format::Mubuf | Format::Mtbuf, _) => 0..=0xfff,
        _ => 0..=0xffff,
    }
}
