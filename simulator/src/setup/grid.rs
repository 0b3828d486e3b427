//! The shape of a dispatch.

use isa_spec::Entry;

use crate::lanes::{LANES, low_bits};
use crate::launch::{Launch, LaunchError, limits};

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub dimensions: u8,
    /// The work-items of each group that are launched: all, unless one wave of a larger group was asked for.
    pub items: u32,
}

fn volume(extent: [u32; 3]) -> u128 {
    extent.into_iter().map(u128::from).product()
}

fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if index < width {
        [index, 0, 0]
    } else {
        [index % width, index / width % height, index / width / height]
    }
    .map(|at| at as u32)
}

impl Grid {
    pub fn new(launch: &Launch, entry: Option<&Entry>) -> Result<Grid, LaunchError> {
        let invalid = |message: String| Err(LaunchError::Invalid(message));
        let required = entry.and_then(|entry| entry.required_group_size);
        let most = entry
            .and_then(|entry| entry.max_group_size)
            .filter(|&most| most > 0)
            .unwrap_or(limits::GROUP_SIZE);
        let lanes = launch.lanes.unwrap_or(most.min(LANES as u32));
        if launch.lanes.is_some() && (launch.groups.is_some() || launch.group_size.is_some()) {
            return invalid(
                "--lanes launches one wave, so it cannot be given with --groups or --group-size".into(),
            );
        }
        if !(1..=LANES as u32).contains(&lanes) {
            return invalid(format!("a wave has 1 to {LANES} lanes, not {lanes}"));
        }
        let (groups, size) =
            (launch.groups.unwrap_or([1; 3]), launch.group_size.or(required).unwrap_or([lanes, 1, 1]));
        let items = volume(size);
        if items == 0 || volume(groups) == 0 {
            return invalid(
                "a dispatch needs at least one work-group and one work-item along each axis".into(),
            );
        }
        if items > limits::GROUP_SIZE.into() {
            return invalid(format!(
                "a work-group of {items} work-items is past the limit of {}",
                limits::GROUP_SIZE
            ));
        }
        if items * volume(groups) > limits::WORK_ITEMS.into() {
            return invalid(format!(
                "a grid of {} work-items is past the limit of {}",
                items * volume(groups),
                limits::WORK_ITEMS
            ));
        }
        if let Some([x, y, z]) = required.filter(|&required| required != size) {
            return invalid(format!(
                "the kernel was compiled for work-groups of exactly {x},{y},{z} work-items"
            ));
        }
        let items = launch.lanes.map_or(items as u32, |lanes| lanes.min(items as u32));
        if items > most && launch.lanes.is_none() {
            return invalid(format!(
                "the kernel was compiled for work-groups of at most {most} work-items, not {items}"
            ));
        }
        let used_axes =
            (0..3).rfind(|&axis| groups[axis] > 1 || size[axis] > 1).map_or(1, |axis| axis as u8 + 1);
        Ok(Grid { groups, size, dimensions: launch.dimensions.unwrap_or(1).clamp(used_axes, 3), items })
    }

    pub fn group_count(&self) -> u64 {
        volume(self.groups) as u64
    }

    pub fn waves_per_group(&self) -> u32 {
        self.items.div_ceil(LANES as u32)
    }

    /// Work-items along an axis of the whole grid.
    pub fn extent(&self, axis: usize) -> u32 {
        self.groups[axis].wrapping_mul(self.size[axis])
    }

    pub fn group_id(&self, index: u64) -> [u32; 3] {
        coordinates(index, self.groups)
    }

    pub fn item_id(&self, wave: u32, lane: usize) -> [u32; 3] {
        coordinates(u64::from(wave) * LANES as u64 + lane as u64, self.size)
    }

    pub fn launched_lanes(&self, wave: u32) -> u64 {
        low_bits(self.items - wave * LANES as u32)
    }
}
