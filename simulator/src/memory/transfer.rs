//! The common case of memory operations: all lanes in one region, in bounds, and no garbage on the move.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use fearless_simd::Simd;

use super::address::{Part, locate, scalar_address};
use super::atomic::Atomic;
use super::bytes::{Element, SharedBytes};
use super::region::{Local, Region};
use super::{Access, Action, Addressing, Env, Space, pieces};
use crate::alu::Mode;
use crate::lanes::{self, LANES, Row, Words};
use crate::op::{self, Body, Handler, Host, Op};
use crate::registers::{Registers, scalar};
use crate::wave::Wave;

pub fn handler(access: Access) -> fn(Host) -> Handler {
    fn sized<T: Element, const N: usize>(action: Action) -> fn(Host) -> Handler {
        if action == Action::Load { Host::handler::<Load<T, N>> } else { Host::handler::<Store<T, N>> }
    }
    match (access.action, access.bytes) {
        (Action::Load, _) if access.is_scalar() => |_| op::baseline::<ScalarLoad>,
        _ if access.is_scalar() => |_| op::general::<ScalarLoad>,
        (Action::Atomic(_), 4) => Host::handler::<Update<1>>,
        (Action::Atomic(_), _) => Host::handler::<Update<2>>,
        (action, 1) => sized::<u8, 1>(action),
        (action, 2) => sized::<u16, 1>(action),
        (action, 4) => sized::<u32, 1>(action),
        (action, 8) => sized::<u32, 2>(action),
        (action, 12) => sized::<u32, 3>(action),
        (action, _) => sized::<u32, 4>(action),
    }
}

/// Where the lanes of an access go.
struct Target<'a> {
    region: &'a Region,
    offsets: Words,
    /// The region's shadow, unless these offsets are known to hold no garbage.
    shadow: Option<&'a SharedBytes>,
}

#[inline(always)]
fn target<'a, S: Simd>(
    simd: S,
    (registers, scratch): (&Registers, &'a mut Local),
    op: &Op,
    env: &'a mut Env,
    size: u32,
) -> Option<Target<'a>> {
    let exec = registers.exec();
    let addresses = locate(simd, registers, op, env, Part { byte: 0, size }, exec);
    if exec & !(addresses.covered & addresses.in_range) != 0 || !addresses.is_whole {
        return None;
    }
    let leader = lanes::first(exec);
    let local = match addresses.space {
        Space::Lds => &mut *env.lds,
        Space::Scratch => scratch,
        Space::Gds => return None,
        Space::Global => {
            let region = env.memory.region(addresses.of(leader))?;
            // Offsets are 32 bits, so the region must not reach around them from either side.
            let shift = addresses.base.wrapping_sub(region.base) as i64;
            let wraps = |offset: u32| !(0..1 << 32).contains(&shift.saturating_add(offset.into()));
            let offsets = lanes::map(&addresses.offsets, |offset| offset.wrapping_add(shift as u32));
            let unwrapped = match shift {
                0.. => lanes::at_most(simd, &addresses.offsets, !(shift as u32)),
                _ => lanes::at_most(simd, &offsets, (shift as u32).wrapping_sub(1)),
            };
            if wraps(addresses.offsets[leader]) || exec & !unwrapped != 0 {
                return None;
            }
            if env.memory.is_made_up(region) {
                note_made_up(env, region, &offsets, exec, size)?;
            }
            return Some(Target { region, offsets, shadow: region.shadow.get() });
        }
    };
    let from_clean = lanes::map(&addresses.offsets, |offset| offset.wrapping_sub(local.clean.start));
    let room = (local.clean.end - local.clean.start).checked_sub(size);
    let is_clean = room.is_some_and(|room| exec & !lanes::at_most(simd, &from_clean, room) == 0);
    let is_suspect = local.region.shadow.get().is_some() && !is_clean;
    if is_suspect && (addresses.offsets[leader] as usize) < local.region.bytes.len() {
        local.note_miss(addresses.offsets[leader]);
    }
    let shadow = local.region.shadow.get().filter(|_| is_suspect);
    Some(Target { region: &local.region, offsets: addresses.offsets, shadow })
}

/// Records how far a made-up buffer is used. Stray addresses are left to the general case, which reports them.
#[inline(never)]
fn note_made_up(env: &Env, page: &Region, offsets: &Words, exec: u64, size: u32) -> Option<()> {
    let highest = lanes::each(exec).map(|lane| offsets[lane]).max()?;
    page.offset(page.base + u64::from(highest), size).filter(|_| !env.memory.is_stray(page.base))?;
    env.memory.note_use(page.base + u64::from(highest + size));
    Some(())
}

impl Target<'_> {
    #[inline(always)]
    fn is_free_of_garbage<S: Simd, T: Element, const N: usize>(&self, simd: S, exec: u64) -> bool {
        self.shadow.is_none_or(|shadow| is_zero::<S, T, N>(simd, shadow, &self.offsets, exec))
    }
}

#[inline(always)]
fn is_zero<S: Simd, T: Element, const N: usize>(
    simd: S,
    shadow: &SharedBytes,
    offsets: &Words,
    exec: u64,
) -> bool {
    let Some(window) = shadow.window::<S, T, N>(simd, offsets, exec) else { return false };
    let mut zero = exec;
    for words in &window.load(simd) {
        zero &= lanes::at_most(simd, words, 0);
    }
    zero == exec
}

/// Whether any active lane of `count` rows holds garbage.
#[inline(always)]
fn moves_garbage(wave: &Wave, first_row: u16, count: usize, exec: u64) -> bool {
    (0..count as u16).any(|i| wave.shadow.lanes(first_row + i) & exec != 0)
}

/// Declares the general case, which is the same for all memory operations.
macro_rules! general_case {
    () => {
        fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
            pieces::execute(wave, op, env)
        }
    };
}

struct Load<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Body for Load<T, N> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (exec, size) = (wave.registers.exec(), size_of::<[T; N]>() as u32);
        if exec == 0 {
            return true;
        }
        let Some(target) = target(simd, (&wave.registers, &mut wave.scratch), op, env, size) else {
            return false;
        };
        let Some(window) = target.region.bytes.window::<S, T, N>(simd, &target.offsets, exec) else {
            return false;
        };
        if !target.is_free_of_garbage::<S, T, N>(simd, exec) {
            return false;
        }
        for (i, words) in window.load(simd).into_iter().enumerate() {
            lanes::merge(simd, wave.registers.row_mut(op.result.low + i as u16), words, exec);
        }
        fence(Ordering::Acquire);
        true
    }

    general_case!();
}

struct Store<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Body for Store<T, N> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (exec, size, data) = (wave.registers.exec(), size_of::<[T; N]>() as u32, op.sources[2].low);
        if exec == 0 {
            return true;
        }
        if moves_garbage(wave, data, N, exec) {
            return false;
        }
        let Some(target) = target(simd, (&wave.registers, &mut wave.scratch), op, env, size) else {
            return false;
        };
        let window = target.region.bytes.window::<S, T, N>(simd, &target.offsets, exec);
        let Some(window) = window.filter(|_| target.region.writable) else { return false };
        fence(Ordering::Release);
        target.region.mark_written();
        window.store(simd, std::array::from_fn(|i| &wave.registers.row(data + i as u16).0));
        if let Some(window) =
            target.shadow.and_then(|shadow| shadow.window::<S, T, N>(simd, &target.offsets, exec))
        {
            window.store(simd, [&Row::ZERO.0; N]);
        }
        true
    }

    general_case!();
}

/// An atomic on `N` dwords.
struct Update<const N: usize>;

impl<const N: usize> Body for Update<N> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (exec, size) = (wave.registers.exec(), 4 * N as u32);
        let (Action::Atomic(atomic), [_, _, data, _]) = (op.access.action, op.sources) else { return false };
        if exec == 0 {
            return true;
        }
        if atomic.has_second_operand() || moves_garbage(wave, data.low, N, exec) {
            return false;
        }
        let contended = env.memory.is_contended
            && !matches!(op.access.addressing, Addressing::Lds | Addressing::AlignedLds);
        let Some(target) = target(simd, (&wave.registers, &mut wave.scratch), op, env, size) else {
            return false;
        };
        let aligned = lanes::at_most(simd, &lanes::map(&target.offsets, |offset| offset % size), 0);
        let fits = target.region.bytes.window::<S, u32, N>(simd, &target.offsets, exec).is_some();
        if !fits
            || exec & !aligned != 0
            || !target.region.writable
            || !target.is_free_of_garbage::<S, u32, N>(simd, exec)
        {
            return false;
        }
        target.region.mark_written();
        let mode = Mode(wave.registers.scalars.get(scalar::MODE));
        let (low, high) = (wave.registers.row(data.low), wave.registers.row(data.low + N as u16 - 1));
        let mut old = [[0; LANES]; 2];
        let mut run = |atomic: Atomic| {
            for lane in lanes::each(exec) {
                let data = if N == 1 {
                    low[lane].into()
                } else {
                    u64::from(low[lane]) | u64::from(high[lane]) << 32
                };
                let new = |old| atomic.apply(old, data, 0, size, mode);
                let value = target.region.bytes.update(target.offsets[lane] as usize, 4 * N, contended, new);
                (old[0][lane], old[1][lane]) = (value as u32, (value >> 32) as u32);
            }
        };
        // Naming the commonest one gives it a loop of its own.
        if atomic == Atomic::Add {
            run(Atomic::Add)
        } else {
            run(atomic)
        }
        for (i, words) in old.into_iter().enumerate().take(N) {
            lanes::merge(simd, wave.registers.row_mut(op.result.low + i as u16), words, exec);
        }
        true
    }

    general_case!();
}

struct ScalarLoad;

impl Body for ScalarLoad {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let size = u32::from(op.access.bytes);
        let (address, in_range) = scalar_address(&wave.registers, op, env, Part { byte: 0, size });
        let region = env.memory.region(address).filter(|region| region.shadow.get().is_none());
        let Some(region) = region.filter(|region| in_range && !env.memory.is_made_up(region)) else {
            return false;
        };
        let Some(offset) = region.offset(address, size) else { return false };
        let out = &mut wave.registers.scalars.0[usize::from(op.result.low)..];
        let mut read = |words: usize| region.bytes.read(offset, bytemuck::cast_slice_mut(&mut out[..words]));
        // A copy of known size needs no call.
        match size {
            4 => read(1),
            8 => read(2),
            16 => read(4),
            32 => read(8),
            _ => read(16),
        }
        true
    }

    general_case!();
}
