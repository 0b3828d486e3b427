//! Operations: the small steps into which instructions are translated, and how they are dispatched.

#[cfg(target_arch = "x86_64")]
mod x86;

use std::num::NonZeroUsize;

use fearless_simd::{Level, Simd};

#[cfg(target_arch = "x86_64")]
use x86::{Receiver, X86};

use crate::SimdLevel;
use crate::memory::{Access, Env};
use crate::registers::Slot;
use crate::vectors::Vectors;
use crate::wave::Wave;

/// Runs the first operation and then jumps to the next one's handler, so the list should be short.
pub type Handler = fn(&mut Wave, &[Op], &mut Env) -> Outcome;

#[cfg(not(target_arch = "x86_64"))]
type Receiver = std::convert::Infallible;

/// Gives the handler that takes a source from the operation before, if this host has one.
pub type Receivers = fn(Host, usize) -> Option<Receiver>;

/// In place of a source's position: all come from the wave's registers.
pub const NO_SOURCE: usize = usize::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub run: Handler,
    /// Runs the next operation in place of its own handler, taking this one's result from the host's registers.
    pub receiver: Option<Receiver>,

    pub result: Slot,
    /// The scalar slot that takes a carry, a comparison or SCC.
    pub flag: u16,
    pub sources: [Slot; 4],
    pub imm: u32,
    /// The index of the instruction that this is a step of.
    pub inst: u32,
    pub access: Access,
}

/// It is one word, because the compiler makes no tail calls to a function that returns two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    /// An operation stopped the wave or loaded garbage. It is this far from the end: the last is at 1.
    Interrupted(NonZeroUsize),
}

#[inline(always)]
pub fn run(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    match ops {
        // An unoptimised build makes no tail calls, and its frames are large.
        [_, _, ..] if cfg!(debug_assertions) => {
            let stops = |op: &Op| (op.run)(wave, std::slice::from_ref(op), env) != Outcome::Finished;
            let distance = ops.iter().position(stops).and_then(|index| NonZeroUsize::new(ops.len() - index));
            distance.map_or(Outcome::Finished, Outcome::Interrupted)
        }
        [next, ..] => (next.run)(wave, ops, env),
        [] => Outcome::Finished,
    }
}

/// What an operation does, as a common case that is compiled for each SIMD level and a general one.
pub trait Body {
    /// Returns false, having changed nothing, if the general case must take over.
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool;

    /// It has a [`Body::relay`] of its own.
    const RELAYS: bool = false;

    /// As `common`, but source `FROM` is `latest`, which is then replaced by the result. Reading a row back
    /// from memory takes longer than most operations.
    #[inline(always)]
    fn relay<S: Simd, const FROM: usize>(
        simd: S,
        wave: &mut Wave,
        op: &Op,
        env: &mut Env,
        _latest: &mut Vectors<S>,
    ) -> bool {
        Self::common(simd, wave, op, env)
    }

    /// Returns false to interrupt the list.
    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        Self::common(baseline_simd(), wave, op, env)
    }

    /// The handler that takes over from the common case.
    #[inline(always)]
    fn fallback(_: Host) -> Handler
    where
        Self: Sized,
    {
        general::<Self>
    }
}

#[inline(always)]
fn thread<B: Body, S: Simd>(simd: S, host: Host, wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    if B::common(simd, wave, op, env) { run(wave, rest, env) } else { B::fallback(host)(wave, ops, env) }
}

/// The handler that always takes the general case.
#[cold]
#[inline(never)]
pub fn general<B: Body>(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    if B::general(wave, op, env) {
        run(wave, rest, env)
    } else {
        Outcome::Interrupted(NonZeroUsize::MIN.saturating_add(rest.len()))
    }
}

/// The handler for the instructions that every host has.
pub fn baseline<B: Body>(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    thread::<B, _>(baseline_simd(), Host(SimdLevel::Baseline), wave, ops, env)
}

#[inline(always)]
pub fn baseline_simd() -> impl Simd {
    #[cfg(target_arch = "x86_64")]
    return Level::baseline().as_sse2().expect("x86-64 has SSE2");
    #[cfg(target_arch = "aarch64")]
    return Level::baseline().as_neon().expect("AArch64 has NEON");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return fearless_simd::Fallback::new();
}

/// A SIMD level that this host is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Host(SimdLevel);

impl SimdLevel {
    /// The levels that this host has, widest first.
    pub fn available() -> Vec<SimdLevel> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            levels.extend(
                Level::new()
                    .as_avx512()
                    .into_iter()
                    .flat_map(|_| [SimdLevel::Avx512, SimdLevel::Avx512AtOnce]),
            );
            levels.extend(Level::new().as_avx2().map(|_| SimdLevel::Avx2));
        }
        levels.push(SimdLevel::Baseline);
        levels
    }
}

impl Host {
    /// The level asked for, if the host has it, or else the widest.
    pub fn new(wanted: Option<SimdLevel>) -> Option<Host> {
        SimdLevel::available()
            .into_iter()
            .find(|&level| wanted.is_none_or(|wanted| wanted == level))
            .map(Host)
    }

    pub fn level(self) -> SimdLevel {
        self.0
    }

    #[allow(unsafe_code)]
    #[inline(always)]
    pub fn handler<B: Body>(self) -> Handler {
        let handler: unsafe fn(&mut Wave, &[Op], &mut Env) -> Outcome = match self.0 {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 | SimdLevel::Avx512AtOnce => B::avx512,
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => B::avx2,
            // SSE2 lacks most of what lanes need, so vector code for it would be large and slow.
            _ if cfg!(target_arch = "aarch64") => baseline::<B>,
            _ => general::<B>,
        };
        // SAFETY: The function needs only the level, which `Host::new` checked that the host has.
        unsafe { std::mem::transmute(handler) }
    }

    /// The handler that is given source `FROM` by the operation before.
    pub fn receiver<B: Body, const FROM: usize>(self) -> Option<Receiver> {
        #[cfg(target_arch = "x86_64")]
        if matches!(self.0, SimdLevel::Avx512 | SimdLevel::Avx512AtOnce) {
            return Some(B::receiver::<FROM>);
        }
        None
    }
}
