//! The rarer ways out of a block: calls and returns, barriers, traps, and the end.

use isa_spec::{Program, Reg, Role};

use crate::Dispatch;
use crate::abi;
use crate::check::{self, waits};
use crate::log::Log;
use crate::memory::{Env, map};
use crate::report::{Finding, Kind};
use crate::setup::Convention;
use crate::translate::{Block, Exit, NOWHERE};
use crate::wave::{Status, Wave};

/// The trap that `llvm.debugtrap` raises. With no debugger attached, the wave goes on.
const DEBUG_TRAP: u8 = 3;

#[inline(never)]
pub fn leave(dispatch: &Dispatch, wave: &mut Wave, block: &Block, env: &mut Env) {
    if wave.status == Status::Stopped {
        return;
    }
    let inst = block.last();
    match block.exit {
        Exit::Next | Exit::Branch { .. } | Exit::Sleep => {}
        Exit::Jump { address } => jump(dispatch, wave, inst, wave.registers.scalars.pair(address), env),
        Exit::Barrier => wave.status = Status::AtBarrier,
        Exit::End => wave.status = Status::Ended,
        Exit::Trap(DEBUG_TRAP) => {
            env.log.note(inst, |line| format!("line {line} is a breakpoint for a debugger, and was passed"))
        }
        Exit::Trap(id) => {
            let finding = Finding::new(Kind::Trap, format!("the wave executes trap {id}"));
            env.log.stop(wave, inst, Finding { lanes: Some(wave.exec()), ..finding });
        }
        Exit::Unsupported(reason) => {
            wave.steps -= 1;
            let mnemonic = dispatch.program.insts[inst as usize].spec.mnemonic;
            env.log.stop(
                wave,
                inst,
                Finding::new(Kind::Unsupported, format!("`{mnemonic}` is not supported: {reason}")),
            );
        }
    }
}

fn jump(dispatch: &Dispatch, wave: &mut Wave, inst: u32, mut address: u64, env: &mut Env) {
    let program = dispatch.program;
    let callee = missing_callee(dispatch, address);
    let is_missing = callee.is_some();
    if let Some(callee) = callee {
        env.log.note(inst, |line| {
            format!("line {line} calls {callee}, which is not in the file, so its results are made up")
        });
        wave.waits.drain();
        address = abi::call_missing_function(dispatch, wave, inst, address, env);
    }
    let last = program.insts[dispatch.function.insts.clone()].last();
    if has_epilogue(dispatch) && last.is_some_and(|last| address == last.address + u64::from(last.size)) {
        wave.pc = NOWHERE;
    } else if let Some(target) = program.inst_at(address) {
        wave.pc = target as u32;
    } else if address == map::RETURN_ADDRESS {
        waits::check_return(dispatch, wave, inst, &mut env.log);
        // A chain call sets EXEC for the next function, which never returns.
        let is_chained = is_missing
            && program.may_have_graphics_calls
            && program.insts[..inst as usize].last().is_some_and(|before| {
                before.reg(Role::Dst) == Some(Reg::EXEC) && before.spec.mnemonic == "s_mov_b64"
            });
        if dispatch.checks && !is_chained {
            check::abi::check_return(dispatch, wave, inst, &mut env.log);
        }
        wave.status = Status::Ended;
    } else if let Some(callee) = program.left_out.iter().find(|function| function.address == address) {
        let message = format!(
            "the wave calls `{}`, which has an instruction that {} lacks",
            callee.name, program.target.name
        );
        env.log.stop(wave, inst, Finding::new(Kind::Unsupported, message));
    } else {
        let message = format!("the wave jumps to address {address:#x}, where there is no instruction");
        env.log.stop(wave, inst, Finding::new(Kind::MemoryFault, message));
    }
}

/// Describes the function at an address, if that is an undefined symbol or may be a made-up pointer.
fn missing_callee(dispatch: &Dispatch, address: u64) -> Option<String> {
    let is_in_image = (Program::BASE..Program::BASE + Program::MAX_IMAGE_SIZE).contains(&address);
    if is_in_image || address == map::RETURN_ADDRESS {
        return None;
    }
    match dispatch.program.externals.iter().find(|external| external.address == address) {
        Some(external) => Some(format!("`{}`", external.name)),
        None => dispatch.has_made_up_inputs().then(|| "a function through a made-up pointer".into()),
    }
}

fn has_epilogue(dispatch: &Dispatch) -> bool {
    dispatch.convention.entry().is_some_and(|entry| entry.has_epilogue)
}

/// Hand-written code may simply stop, and a shader may go on in an epilogue. Other code that does has
/// reached what the compiler took for unreachable.
#[cold]
pub fn fall_off(dispatch: &Dispatch, wave: &mut Wave, last: u32, log: &mut Log) {
    if matches!(dispatch.convention, Convention::Bare | Convention::Shader(_)) {
        if has_epilogue(dispatch) {
            waits::check_return(dispatch, wave, last, log);
            crate::check::helper::check_return(wave, last, log);
        }
        wave.status = Status::Ended;
    } else {
        let finding = Finding::new(Kind::Trap, "the wave runs past the end of the function".into());
        let details = vec!["compilers leave no instruction where the source is `unreachable`".into()];
        log.stop(wave, last, Finding { details, ..finding });
    }
}
