//! The commonest memory operations of all: lanes that lie one after another or in one place, as a whole
//! or by sixteens, away from any garbage.
//!
//! These handlers are small enough to need no stack frame. What they do not take goes on to `transfer`.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use fearless_simd::Simd;

use super::address::{Part, in_usual_scratch, locate};
use super::region::{Local, Region};
use super::transfer::{self, Form, moves_garbage};
use super::window::{Element, Window};
use super::{Addressing, Env, Space};
use crate::lanes::{ALL_LANES, CHUNK};
use crate::op::{Body, Handler, Host, Op};
use crate::registers::Registers;
use crate::wave::Wave;

/// The region, the window, and whether other threads may touch it.
#[inline(always)]
fn run<'a, S: Simd, T: Element, const N: usize, F: Form>(
    simd: S,
    (registers, scratch): (&Registers, &'a Local),
    op: &Op,
    env: &'a Env,
) -> Option<(&'a Region, Window<'a, S, T, N>, bool)> {
    let (exec, addressing) = (registers.exec(), F::ADDRESSING?);

    let part = Part { byte: 0, size: size_of::<[T; N]>() as u32 };
    let row = registers.row(op.sources[0].low);
    if exec & 3 == 3 && row[1].wrapping_sub(row[0]) > part.size {
        return None;
    }
    let addresses = match addressing {
        Addressing::Buffer if !op.buffer_descriptor(registers).is_usual_scratch(env.generation) => {
            return None;
        }
        Addressing::Buffer => in_usual_scratch(simd, registers, op, part, exec),
        _ => locate(simd, registers, (op, addressing), env, part, exec),
    };
    if exec == 0 || !addresses.are_plain(exec) {
        return None;
    }
    let (region, usable) = match addresses.space {
        Space::Global => {
            let region =
                env.memory.buffer(addresses.base.wrapping_add(addresses.offsets.leader(exec).into()))?;
            (region, 0..region.shadow.get().is_none().then_some(region.bytes.len())?)
        }
        Space::Lds => (&env.lds.region, env.lds.clean_run()),
        Space::Scratch => (&scratch.region, scratch.clean_run()),
        Space::Gds => return None,
    };
    let is_global = addresses.space == Space::Global;
    let shift = if is_global { addresses.base.wrapping_sub(region.base) } else { addresses.base };
    let is_in_rows = exec == ALL_LANES
        && row[CHUNK].wrapping_sub(row[0]) != CHUNK as u32 * part.size
        && !matches!(addresses.space, Space::Scratch);
    let window = match is_in_rows {
        true => Window::of_rows(&region.bytes, usable, shift, addresses.offsets, exec)?,
        false => Window::of_run(&region.bytes, usable, shift, addresses.offsets, exec)?,
    };
    if is_global {
        window.prefetch_for_later_waves();
    }
    Some((region, window, is_global && env.memory.is_contended))
}

pub struct Load<T, const N: usize, F, Otherwise>(PhantomData<(T, F, Otherwise)>);

impl<T: Element, const N: usize, F: Form, Otherwise: Form> Body for Load<T, N, F, Otherwise> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let Some((_, window, _)) = run::<S, T, N, F>(simd, (&wave.registers, &wave.scratch), op, env) else {
            return false;
        };
        transfer::deliver(&window, &mut wave.registers, op);
        true
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        transfer::execute_generally(wave, op, env)
    }

    #[inline(always)]
    fn fallback(host: Host) -> Handler {
        host.handler::<transfer::Load<T, N, Otherwise>>()
    }
}

pub struct Store<T, const N: usize, F, Otherwise>(PhantomData<(T, F, Otherwise)>);

impl<T: Element, const N: usize, F: Form, Otherwise: Form> Body for Store<T, N, F, Otherwise> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let Some((region, window, is_shared)) =
            run::<S, T, N, F>(simd, (&wave.registers, &wave.scratch), op, env)
        else {
            return false;
        };
        if !region.writable || moves_garbage(wave, op.sources[2].low, N, wave.exec()) {
            return false;
        }
        fence(Ordering::Release);
        region.mark_written();
        window.store_whole(transfer::data(simd, &wave.registers, op), is_shared)
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        transfer::execute_generally(wave, op, env)
    }

    #[inline(always)]
    fn fallback(host: Host) -> Handler {
        host.handler::<transfer::Store<T, N, Otherwise>>()
    }
}
