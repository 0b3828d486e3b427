//! LLVM's calling convention for functions.

use isa_spec::{RegFile, Role};
use rand::Rng;

use crate::Dispatch;
use crate::made_up::{Flavour, Inputs};
use crate::memory::Env;
use crate::registers::{Cell, row, scalar};
use crate::setup::Convention;
use crate::shadow::{Origin, Source};
use crate::wave::Wave;

/// The SGPR pair. The stack pointer follows it, and then the frame pointer.
pub const RETURN_ADDRESS: u16 = 30;
pub const ARGUMENT_VGPRS: u16 = 32;
/// Leaves room below for the caller's frame, whether it counts the bytes of a wave or of a lane.
pub const STACK_POINTER_AT_ENTRY: u32 = 0x4000;

/// The lanes in which a made-up caller makes the call: most of them, and always the first.
pub fn caller_exec(inputs: &Inputs) -> u64 {
    let mut random = inputs.generator(scalar::EXEC.into());
    (random.next_u64() | random.next_u64() | 1) & !(1 << 63)
}

/// From `v40` up, every other run of eight VGPRs is the callee's to preserve, as are the AGPRs from `a32`.
pub fn is_callee_saved(file: RegFile, index: u16) -> bool {
    match file {
        RegFile::Vector => index >= 40 && index / 8 % 2 == 1,
        RegFile::Accumulator => index >= 32,
        RegFile::Scalar => index >= RETURN_ADDRESS,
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
        let Some(reg) = wave.layout.reg(Cell::Row(row)).filter(|reg| !is_callee_saved(reg.file, reg.index))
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
