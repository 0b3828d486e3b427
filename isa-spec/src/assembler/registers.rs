//! The hardware registers that set up a wave, which every kind of descriptor holds in some form.

use std::collections::HashMap;

use crate::{Abi, Entry, Family, Feature, Generation, Stage, Target};

/// Register values, by number in dwords.
pub(super) type Registers = HashMap<u32, u32>;

/// Each stage with the number of its `PGM_RSRC1`, which `PGM_RSRC2` follows, and its name in PAL
/// metadata. They are in the order of PAL's pseudo-registers.
pub(super) const STAGES: [(Stage, u32, &str); 7] = [
    (Stage::Local, 0x2d4a, ".ls"),
    (Stage::Hull, 0x2d0a, ".hs"),
    (Stage::Export, 0x2cca, ".es"),
    (Stage::Geometry, 0x2c8a, ".gs"),
    (Stage::Vertex, 0x2c4a, ".vs"),
    (Stage::Pixel, 0x2c0a, ".ps"),
    (Stage::Compute, 0x2e12, ".cs"),
];

const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_TMPRING_SIZE: u32 = 0x2e18;
const SPI_PS_INPUT_ENA: u32 = 0xa1b3;
const SPI_PS_INPUT_ADDR: u32 = 0xa1b4;
const SPI_TMPRING_SIZE: u32 = 0xa1ba;

pub(super) const MODE_FLOAT: u32 = 0xff;
pub(super) const MODE_DX10_CLAMP: u32 = 1 << 8;
pub(super) const MODE_IEEE: u32 = 1 << 9;
pub(super) const MODE_FP16_OVERFLOW: u32 = 1 << 23;
/// What LLVM assumes of a shader unless told otherwise: denormals kept, and IEEE mode off.
pub(super) const DEFAULT_SHADER_MODE: u32 = 0xf0 | MODE_DX10_CLAMP;

pub(super) fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

/// Replaces the bits of `mask`, which are adjacent, with `value`.
pub(super) fn set_bits(word: &mut u32, mask: u32, value: u32) {
    *word = *word & !mask | value << mask.trailing_zeros() & mask;
}

/// The unit in which `PGM_RSRC1` counts VGPRs.
pub(super) fn vgpr_granule(target: &Target) -> u32 {
    if target.has(Feature::UnifiedVgprs) { 8 } else { 4 }
}

/// The unit in which `PGM_RSRC2` counts LDS, in bytes.
fn lds_granule(target: &Target) -> u32 {
    match target.family {
        _ if target.generation == Generation::Gfx6 => 256,
        Family::Gfx950 => 1280,
        _ => 512,
    }
}

/// An entry with what `PGM_RSRC1` and `PGM_RSRC2` say.
pub(super) fn decode_resources(stage: Stage, abi: Abi, [rsrc1, rsrc2]: [u32; 2], target: &Target) -> Entry {
    let mut entry = Entry::new(stage, abi);
    let vgprs = ((bits(rsrc1, 0, 6) + 1) * vgpr_granule(target)) as u16;
    entry.vgpr_count = Some(vgprs.min(256));
    entry.allocation = Some(crate::Allocation { vgprs, sgprs: 8 * (bits(rsrc1, 6, 4) as u16 + 1) });
    entry.mode = bits(rsrc1, 12, 8);
    set_bits(&mut entry.mode, MODE_DX10_CLAMP, rsrc1 >> 21);
    set_bits(&mut entry.mode, MODE_IEEE, rsrc1 >> 23);
    entry.scratch_enabled = rsrc2 & 1 != 0;
    entry.user_sgpr_count = bits(rsrc2, 1, 5) as u8;
    if stage == Stage::Compute {
        set_bits(&mut entry.mode, MODE_FP16_OVERFLOW, rsrc1 >> 26);
        entry.work_group_ids = [7, 8, 9].map(|bit| bits(rsrc2, bit, 1) != 0);
        entry.work_group_info = bits(rsrc2, 10, 1) != 0;
        entry.work_item_ids = bits(rsrc2, 11, 2).min(2) as u8 + 1;
        entry.lds_size = bits(rsrc2, 15, 9) * lds_granule(target);
    } else if stage == Stage::Pixel {
        entry.lds_size = bits(rsrc2, 8, 8) * lds_granule(target);
    }
    entry
}

/// The entry that a driver would set up from these registers. `rsrc1` is the number of the stage's first.
pub(super) fn decode_stage(
    stage: Stage,
    rsrc1: u32,
    abi: Abi,
    registers: &Registers,
    target: &Target,
) -> Entry {
    let read = |number: u32| registers.get(&number).copied().unwrap_or(0);
    let mut entry = decode_resources(stage, abi, [read(rsrc1), read(rsrc1 + 1)], target);
    let ring = read(if stage == Stage::Compute { COMPUTE_TMPRING_SIZE } else { SPI_TMPRING_SIZE });
    // The ring size counts kibibytes for a whole wave.
    entry.scratch_size = bits(ring, 12, 13) * 1024 / target.wave_size;
    if stage == Stage::Compute {
        let size = [0, 1, 2].map(|axis| bits(read(COMPUTE_NUM_THREAD_X + axis), 0, 16));
        entry.required_group_size = Some(size).filter(|size| !size.contains(&0));
    } else if stage == Stage::Pixel {
        entry.pixel_input_enable = read(SPI_PS_INPUT_ENA);
        entry.pixel_input_address = read(SPI_PS_INPUT_ADDR);
    }
    entry
}
