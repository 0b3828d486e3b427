//! How many waves a compute unit holds at once, and what keeps it from holding more.

use isa_spec::{Feature, Reg, RegFile, Value};

use super::Chip;
use super::unit::SIMDS;
use crate::{Dispatch, setup};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    WaveSlots,
    Vgprs,
    Sgprs,
    Lds,
    /// A work-group of several waves takes a barrier.
    Barriers,
    /// Another work-group would fit only in part.
    GroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// What a wave is given, AGPRs included where they share the file.
    pub vgprs: u32,
    pub sgprs: u32,
    /// What a work-group is given.
    pub lds_bytes: u32,
    pub waves_per_group: u32,
    /// The whole work-groups that a compute unit holds.
    pub groups: u32,
    pub wave_slots_per_simd: u32,
    pub limit: Limit,
    /// What the registers allow, and what LDS and barriers do.
    pub(super) room_per_simd: u32,
    pub(super) room_for_groups: u32,
}

impl Occupancy {
    pub(super) fn new(dispatch: &Dispatch, chip: &Chip) -> Result<Occupancy, String> {
        let (capacity, waves_per_group) = (&chip.capacity, dispatch.grid.waves_per_group());
        let (vgprs, sgprs) = registers(dispatch);
        let vgprs = vgprs.max(1).next_multiple_of(capacity.vgpr_granule);
        let sgprs = sgprs.max(1).next_multiple_of(capacity.sgpr_granule);
        let lds_bytes = dispatch.lds_size.next_multiple_of(capacity.lds_granule);
        let least =
            |limits: &[(u32, Limit)]| limits.iter().copied().reduce(|a, b| if b.0 < a.0 { b } else { a });
        let by_simd = [
            (capacity.waves, Limit::WaveSlots),
            (capacity.vgprs / vgprs, Limit::Vgprs),
            (capacity.sgprs / sgprs, Limit::Sgprs),
        ];
        let (room_per_simd, simd_limit) = least(&by_simd).unwrap_or(by_simd[0]);
        let room = SIMDS as u32 * room_per_simd;
        let wastes_slots = simd_limit == Limit::WaveSlots && !room.is_multiple_of(waves_per_group);
        // A chip that stands in for a later one must not refuse that one's LDS.
        let lds = capacity.lds_bytes.max(dispatch.program.target.lds_size);
        let by_unit = [
            (room / waves_per_group, if wastes_slots { Limit::GroupSize } else { simd_limit }),
            (lds.checked_div(lds_bytes).unwrap_or(u32::MAX), Limit::Lds),
            (if waves_per_group > 1 { capacity.barriers } else { u32::MAX }, Limit::Barriers),
        ];
        let (groups, limit) = least(&by_unit).unwrap_or(by_unit[0]);
        if groups == 0 {
            return Err(format!(
                "a work-group does not fit in a compute unit of {}: it has {waves_per_group} waves, each with \
                 {vgprs} VGPRs and {sgprs} SGPRs, and {lds_bytes} bytes of LDS",
                chip.name
            ));
        }
        Ok(Occupancy {
            vgprs,
            sgprs,
            lds_bytes,
            waves_per_group,
            groups,
            wave_slots_per_simd: capacity.waves,
            limit,
            room_per_simd,
            room_for_groups: by_unit[1].0.min(by_unit[2].0),
        })
    }

    pub fn waves_per_simd(&self) -> f64 {
        f64::from(self.groups * self.waves_per_group) / SIMDS as f64
    }
}

/// The VGPRs and SGPRs that the function asks for, or else those that its code names.
fn registers(dispatch: &Dispatch) -> (u32, u32) {
    if let Some(stated) = dispatch.convention.entry().and_then(|entry| entry.allocation) {
        return (stated.vgprs.into(), stated.sgprs.into());
    }
    let (program, mut counts) = (dispatch.program, [0; 3]);
    let code = &program.insts[setup::reachable_code(program, dispatch.function, dispatch.convention)];
    for operand in code.iter().flat_map(|inst| &inst.operands) {
        match operand.value {
            Value::Reg(reg) if reg.file != RegFile::Scalar || reg.index < program.target.sgpr_count() => {
                let count = &mut counts[reg.file as usize];
                *count = (u32::from(reg.index) + u32::from(reg.count)).max(*count);
            }
            _ => {}
        }
    }
    let [sgprs, vgprs, agprs] =
        [RegFile::Scalar, RegFile::Vector, RegFile::Accumulator].map(|file| counts[file as usize]);
    let is_unified = program.target.has(Feature::UnifiedVgprs);
    let vgprs = if is_unified { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) };
    (vgprs, sgprs + u32::from(Reg::VCC.count))
}
