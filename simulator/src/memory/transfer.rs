//! The common case of memory operations: all lanes in one region, and in bounds.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use fearless_simd::Simd;

use super::address::{Part, locate, scalar_address};
use super::atomic::Atomic;
use super::bytes::SharedBytes;
use super::region::{Local, Region};
use super::window::{Element, Window};
use super::{Access, Action, Addressing, Env, Space, pieces};
use crate::alu::Mode;
use crate::lanes::{self, LANES, Words};
use crate::op::{Body, Op, Outcome};
use crate::registers::{Cell, Registers, scalar};
use crate::shadow::{Origin, Source};
use crate::vectors::Vectors;
use crate::wave::{Status, Wave};

/// The addressing of all the operations that a handler serves, if they share one.
pub trait Form {
    const ADDRESSING: Option<Addressing> = None;
}

pub struct AnyForm;

impl Form for AnyForm {}

/// Where the lanes of an access go.
struct Target<'a, S: Simd, T, const N: usize> {
    space: Space,
    region: &'a Region,
    window: Window<'a, S, T, N>,
    /// The region's shadow, unless these offsets are known to hold no garbage.
    shadow: Option<&'a SharedBytes>,
    /// Other threads may touch the region.
    is_shared: bool,
}

/// Some lane must be active.
#[inline(always)]
fn target<'a, S: Simd, T: Element, const N: usize, F: Form>(
    simd: S,
    (registers, scratch): (&Registers, &'a mut Local),
    op: &Op,
    env: &'a mut Env,
) -> Option<Target<'a, S, T, N>> {
    let (exec, size) = (registers.exec(), size_of::<[T; N]>() as u32);
    let addresses = locate(
        simd,
        registers,
        (op, F::ADDRESSING.unwrap_or(op.access.addressing)),
        env,
        Part { byte: 0, size },
        exec,
    );
    if !addresses.are_plain(exec) {
        return None;
    }
    let (space, offsets) = (addresses.space, addresses.offsets);
    let (region, shadow) = match space {
        Space::Gds => return None,
        Space::Global => {
            let region = env.memory.region(addresses.base.wrapping_add(offsets.leader(exec).into()))?;
            (region, region.shadow.get())
        }
        Space::Lds | Space::Scratch => {
            let local = if space == Space::Lds { &mut *env.lds } else { scratch };
            let is_clean = local.is_clean(offsets, exec, size);
            (&local.region, local.region.shadow.get().filter(|_| !is_clean))
        }
    };
    let shift = addresses.base.wrapping_sub(region.base) as i64;
    // A handler for one form of address comes after the one for its runs.
    let window = match F::ADDRESSING {
        Some(_) => Window::of_chunks(&region.bytes, shift, offsets, exec)?,
        None => Window::new(&region.bytes, shift, offsets, exec)?,
    };
    if region.is_made_up {
        note_made_up(env.memory, region, window.offsets.only(exec).greatest() + size)?;
    }
    Some(Target {
        space,
        region,
        window,
        shadow,
        is_shared: space == Space::Global && env.memory.is_contended,
    })
}

/// Records how far a made-up buffer is used. Stray addresses are left to the general case, which reports them.
#[inline(never)]
fn note_made_up(memory: &super::Memory, page: &Region, end: u32) -> Option<()> {
    (!memory.is_stray(page.base)).then(|| memory.note_use(page.base + u64::from(end)))
}

impl<S: Simd, T: Element, const N: usize> Target<'_, S, T, N> {
    #[inline(always)]
    fn is_free_of_garbage(&self, exec: u64) -> bool {
        let Some(shadow) = self.shadow else { return true };
        let mut any = Vectors::splat(self.window.offsets.simd(), 0);
        for garbage in self.window.over(shadow).load() {
            any = any | garbage;
        }
        any.are_zero(exec)
    }
}

/// Whether any active lane of `count` rows holds garbage.
#[inline(always)]
pub fn moves_garbage(wave: &Wave, first_row: u16, count: usize, exec: u64) -> bool {
    (0..count as u16).any(|i| wave.shadow.lanes(first_row + i) & exec != 0)
}

#[inline(always)]
pub fn deliver<S: Simd, T: Element, const N: usize>(
    window: &Window<S, T, N>,
    registers: &mut Registers,
    op: &Op,
) {
    let (rows, exec) = (window.load(), registers.exec());
    for i in 0..N as u16 {
        rows[usize::from(i)].merge_into(registers.row_mut(op.result.low + i), exec);
    }
    fence(Ordering::Acquire);
}

#[inline(always)]
pub fn data<S: Simd, const N: usize>(simd: S, registers: &Registers, op: &Op) -> [Vectors<S>; N] {
    let mut rows = [Vectors::splat(simd, 0); N];
    for i in 0..N as u16 {
        rows[usize::from(i)] = Vectors::load(simd, registers.row(op.sources[2].low + i));
    }
    rows
}

/// Declares the general case, which is the same for all memory operations.
macro_rules! general_case {
    () => {
        fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
            execute_generally(wave, op, env)
        }
    };
}

/// Returns false if the wave has stopped, or may have loaded garbage.
pub fn execute_generally(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
    let Access { action, bytes, .. } = op.access;
    if !env.tracks_garbage || bytes != 4 || op.access.is_scalar() || matches!(action, Action::Atomic(_)) {
        return pieces::execute(wave, op, env);
    }
    let outcome = env.host.handler::<WithGarbage>()(wave, std::slice::from_ref(op), env);
    let is_clean = action == Action::Store || !moves_garbage(wave, op.result.low, 1, wave.exec());
    outcome == Outcome::Finished && wave.status != Status::Stopped && is_clean
}

pub struct Load<T, const N: usize, F>(PhantomData<(T, F)>);

impl<T: Element, const N: usize, F: Form> Body for Load<T, N, F> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let exec = wave.registers.exec();
        if exec == 0 {
            return true;
        }
        let Some(target) = target::<S, T, N, F>(simd, (&wave.registers, &mut wave.scratch), op, env) else {
            return false;
        };
        if !target.is_free_of_garbage(exec) {
            return false;
        }
        deliver(&target.window, &mut wave.registers, op);
        true
    }

    general_case!();
}

pub struct Store<T, const N: usize, F>(PhantomData<(T, F)>);

impl<T: Element, const N: usize, F: Form> Body for Store<T, N, F> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let exec = wave.registers.exec();
        if exec == 0 {
            return true;
        }
        if moves_garbage(wave, op.sources[2].low, N, exec) {
            return false;
        }
        let target = target::<S, T, N, F>(simd, (&wave.registers, &mut wave.scratch), op, env);
        let Some(target) = target.filter(|target| target.region.writable) else { return false };

        fence(Ordering::Release);
        target.region.mark_written();
        target.window.store(data(simd, &wave.registers, op), target.is_shared);
        if let Some(shadow) = target.shadow {
            target.window.over(shadow).store([Vectors::splat(simd, 0); N], target.is_shared);
        }
        true
    }

    general_case!();
}

/// A load or store of one dword, with its shadow. Every function that saves a register moves garbage.
pub struct WithGarbage;

impl Body for WithGarbage {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let exec = wave.registers.exec();
        if exec == 0 {
            return true;
        }
        let Some(Target { space, region, window, is_shared, .. }) =
            target::<S, u32, 1, AnyForm>(simd, (&wave.registers, &mut wave.scratch), op, env)
        else {
            return false;
        };
        let Some(shadow) = region.shadow.get().filter(|_| region.writable && !is_shared) else {
            return false;
        };
        if op.access.action == Action::Store {
            let data = op.sources[2].low;
            region.mark_written();
            window.store([Vectors::load(simd, wave.registers.row(data))], false);
            window.over(shadow).store([wave.shadow.vectors(simd, data)], false);
            pieces::note_stored_garbage(wave, env, space);
            return true;
        }
        let ([words], [garbage]) = (window.load(), window.over(shadow).load());
        words.merge_into(wave.registers.row_mut(op.result.low), exec);
        let unknown = wave.shadow.set_vectors(op.result.low, exec, garbage);
        if unknown != 0 {
            let source =
                Source::Memory(space, (region.base as u32).wrapping_add(window.offsets.leader(unknown)));
            wave.shadow.set_origin(Cell::Row(op.result.low), Origin { source, inst: op.inst });
        }
        true
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        pieces::execute(wave, op, env)
    }
}

/// An atomic on `N` dwords.
pub struct Update<const N: usize>;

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
        let Some(target) = target::<S, u32, N, AnyForm>(simd, (&wave.registers, &mut wave.scratch), op, env)
        else {
            return false;
        };
        let is_aligned = (target.window.offsets & (size - 1)).are_zero(exec);
        if !is_aligned || !target.region.writable || !target.is_free_of_garbage(exec) {
            return false;
        }
        target.region.mark_written();
        if atomic == Atomic::Add && N == 1 && !target.is_shared {
            // The commonest case gets a loop of its own.
            let (data, mut old) = (wave.registers.row(data.low).0, [0; LANES]);
            target.window.replace_each(|lane, words| {
                old[lane] = words[0];
                [Atomic::Add.apply(words[0].into(), data[lane].into(), 0, size, Mode::COMPUTE) as u32; N]
            });
            lanes::merge(simd, wave.registers.row_mut(op.result.low), old, exec);
            return true;
        }
        let update = Updates {
            bytes: &target.region.bytes,
            offsets: target.window.offsets.words(),
            data: [wave.registers.row(data.low), wave.registers.row(data.low + N as u16 - 1)],
            mode: Mode(wave.registers.scalars.get(scalar::MODE)),
            exec,
        };
        let old = update.apply::<N>(atomic, target.is_shared);
        for (words, row) in old.iter().zip(op.result.low..).take(N) {
            Vectors::load(simd, words).merge_into(wave.registers.row_mut(row), exec);
        }
        true
    }

    general_case!();
}

struct Updates<'a> {
    bytes: &'a SharedBytes,
    offsets: Words,
    data: [&'a Words; 2],
    mode: Mode,
    exec: u64,
}

impl Updates<'_> {
    /// Returns the low and high words of the old values.
    fn apply<const N: usize>(&self, atomic: Atomic, is_shared: bool) -> [Words; 2] {
        let mut old = [[0; LANES]; 2];
        for lane in lanes::each(self.exec) {
            let high = if N == 1 { 0 } else { self.data[1][lane] };
            let data = u64::from(self.data[0][lane]) | u64::from(high) << 32;
            let value = self.bytes.update(self.offsets[lane] as usize, 4 * N, is_shared, |old| {
                atomic.apply(old, data, 0, 4 * N as u32, self.mode)
            });
            (old[0][lane], old[1][lane]) = (value as u32, (value >> 32) as u32);
        }
        old
    }
}

/// Of `N` dwords.
pub struct ScalarLoad<const N: usize>;

impl<const N: usize> Body for ScalarLoad<N> {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let size = 4 * N as u32;
        let (address, in_range) = scalar_address(&wave.registers, op, env, Part { byte: 0, size });
        let region = env.memory.region(address).filter(|region| region.shadow.get().is_none());
        let Some(region) = region.filter(|region| in_range && !region.is_made_up) else { return false };
        let Some(offset) = region.offset(address, size) else { return false };
        let words = &mut wave.registers.scalars.0[usize::from(op.result.low)..][..N];
        region.bytes.read(offset, bytemuck::cast_slice_mut(words));
        true
    }

    general_case!();
}
