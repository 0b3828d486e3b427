//! LLVM's calling convention for functions.

use isa_spec::{Feature, Reg, RegFile, Role, Target};
use rand::Rng;

use crate::Dispatch;
use crate::made_up::{Flavour, Inputs};
use crate::memory::Env;
use crate::registers::{Cell, row, scalar};
use crate::setup::Convention;
use crate::shadow::{Origin, Source};
use crate::wave::Wave;

/// A pair of SGPRs.
pub const RETURN_ADDRESS: u16 = 30;
const STACK_POINTER: u16 = 32;
const FRAME_POINTER: u16 = 33;
/// How many a function can allocate on any chip.
pub const SGPRS: u16 = 104;
pub const ARGUMENT_VGPRS: u16 = 32;
/// Leaves room below for the caller's frame, whether it counts the bytes of a wave or of a lane.
pub const STACK_POINTER_AT_ENTRY: u32 = 0x4000;

/// The lanes in which a made-up caller makes the call: most of them, and always the first.
pub fn caller_exec(inputs: &Inputs) -> u64 {
    let mut random = inputs.generator(scalar::EXEC.into());
    (random.next_u64() | random.next_u64() | 1) & !(1 << 63)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallingConvention {
    C,
    /// `amdgpu_gfx`.
    Graphics,
}

impl CallingConvention {
    /// As LLVM 21 has it. Earlier releases preserve all that it does, and more.
    pub fn preserves_scalar(self, index: u16) -> bool {
        match (self, index) {
            (_, STACK_POINTER | FRAME_POINTER | 96..) => true,
            (CallingConvention::C, _) => index >= STACK_POINTER && (index / 8).is_multiple_of(2),
            (CallingConvention::Graphics, _) => matches!(index, 4..RETURN_ADDRESS | 64..),
        }
    }

    pub fn result_vgprs(self) -> u16 {
        if self == CallingConvention::C { ARGUMENT_VGPRS } else { 136 }
    }
}

/// From `v40` up, every other run of eight VGPRs is the callee's to preserve. So are the AGPRs from `a32`,
/// where they share a file with those.
pub fn is_callee_saved(reg: Reg, target: &Target) -> bool {
    match reg.file {
        RegFile::Accumulator => reg.index >= 32 && target.has(Feature::UnifiedVgprs),
        _ => reg.index >= 40 && reg.index / 8 % 2 == 1,
    }
}

/// Stands in for a function that is not in the file, and gives the address that it returns to.
pub fn call_missing_function(
    dispatch: &Dispatch,
    wave: &mut Wave,
    inst: u32,
    callee: u64,
    env: &mut Env,
) -> u64 {
    let (inputs, exec) = (&dispatch.memory.inputs, wave.exec());
    let origin = Origin { source: Source::Call, inst };
    for row in wave.layout.state() {
        let Some(reg) =
            wave.layout.reg(Cell::Row(row)).filter(|reg| !is_callee_saved(*reg, dispatch.program.target))
        else {
            continue;
        };
        let (place, is_result) =
            (callee ^ u64::from(row) << 48, row < row::VGPRS + ARGUMENT_VGPRS && reg.file == RegFile::Vector);
        let words = if is_result { inputs.row(place, Flavour::Integer) } else { inputs.garbage(place) };
        crate::lanes::each(exec).for_each(|lane| wave.registers.row_mut(row)[lane] = words[lane]);
        if env.tracks_garbage {
            wave.shadow.set_lanes(row, exec, if is_result && !inputs.count_as_garbage { 0 } else { exec });
            wave.shadow.set_origin(Cell::Row(row), origin);
        }
    }
    // Graphics code has a convention that preserves the low SGPRs, and only a kernel cannot be using it.
    let arguments = if matches!(dispatch.convention, Convention::Kernel(_) | Convention::Bare) {
        4..RETURN_ADDRESS
    } else {
        0..0
    };
    let garbage = inputs.garbage(callee);
    for (slot, &word) in arguments.chain([scalar::VCC, scalar::VCC + 1, scalar::SCC]).zip(garbage.iter()) {
        let bits = if slot == scalar::SCC { 1 } else { !0 };
        wave.registers.scalars.set(slot, word & bits);
        if env.tracks_garbage {
            wave.shadow.set(Cell::Scalar(slot), 0, bits);
            wave.shadow.set_origin(Cell::Scalar(slot), origin);
        }
    }
    wave.scratch.define_all();
    env.lds.define_all();
    let link = dispatch.program.insts[inst as usize].reg(Role::Dst);
    wave.registers.scalars.pair(link.map_or(RETURN_ADDRESS, |reg| reg.index))
}
