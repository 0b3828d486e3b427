//! The hardware registers that launch a shader, as Mesa reads them from `.AMDGPU.config`.

use std::fmt::{self, Write};

use isa_spec::{Feature, Generation};

use crate::ir::CallingConv;
use crate::mir::Function;

const COMPUTE_TMPRING_SIZE: u32 = 0xb860;
const SPI_TMPRING_SIZE: u32 = 0x286e8;
const SPI_PS_INPUT_ENA: u32 = 0x286cc;
const SPI_PS_INPUT_ADDR: u32 = 0x286d0;

/// The address of a stage's `PGM_RSRC1`, which `PGM_RSRC2` follows.
fn resource_register(stage: CallingConv) -> u32 {
    match stage {
        CallingConv::Pixel => 0xb028,
        CallingConv::Vertex => 0xb128,
        CallingConv::Geometry => 0xb228,
        CallingConv::Export => 0xb328,
        CallingConv::Hull => 0xb428,
        CallingConv::Local => 0xb528,
        _ => 0xb848,
    }
}

pub fn config(out: &mut String, function: &Function, [sgprs, vgprs]: [u32; 2]) -> fmt::Result {
    let Function { frame, target, .. } = function;
    let vgpr_granule = if target.has(Feature::UnifiedVgprs) { 8 } else { 4 };
    let counts = ((vgprs - 1) / vgpr_granule) | ((sgprs + super::SPECIAL_SGPRS - 1) / 8) << 6;
    let mode =
        frame.mode.bits() << 12 | u32::from(frame.mode.dx10_clamp) << 21 | u32::from(frame.mode.ieee) << 23;
    let (first, is_compute) = (resource_register(frame.convention), frame.convention == CallingConv::Compute);
    let lds_granule = if target.generation == Generation::Gfx6 { 256 } else { 512 };
    let lds = if is_compute { frame.lds_size.div_ceil(lds_granule) << 15 } else { 0 };
    let wave_kibibytes = (frame.stack_size * target.wave_size).div_ceil(1024);
    let mut registers = vec![
        ("PGM_RSRC1", first, counts | mode),
        ("PGM_RSRC2", first + 4, u32::from(frame.uses_scratch) | frame.user_sgprs.min(31) << 1 | lds),
        (
            "TMPRING_SIZE",
            if is_compute { COMPUTE_TMPRING_SIZE } else { SPI_TMPRING_SIZE },
            wave_kibibytes << 12,
        ),
    ];
    if frame.convention == CallingConv::Pixel {
        let inputs = frame.pixel_inputs;
        registers.extend([
            ("SPI_PS_INPUT_ENA", SPI_PS_INPUT_ENA, inputs),
            ("SPI_PS_INPUT_ADDR", SPI_PS_INPUT_ADDR, inputs),
        ]);
    }
    write!(out, "\n\t.section .AMDGPU.config,\"\",@progbits")?;
    registers
        .into_iter()
        .try_for_each(|(name, address, value)| write!(out, "\n\t.long {address:#x}, {value:#x} ; {name}"))
}
