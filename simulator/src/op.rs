//! Operations: the small steps into which instructions are translated, and how they are dispatched.

use fearless_simd::{Level, Simd};

use crate::SimdLevel;
use crate::memory::{Access, Env};
use crate::registers::Slot;
use crate::wave::Wave;

/// Runs the first operation and then jumps to the next one's handler, so the list should be short.
pub type Handler = fn(&mut Wave, &[Op], &mut Env) -> Outcome;

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub run: Handler,
    pub result: Slot,
    /// The scalar slot that takes a carry, a comparison or SCC.
    pub flag: u16,
    pub sources: [Slot; 4],
    pub imm: u32,
    /// The index of the instruction that this is a step of.
    pub inst: u32,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    /// An operation stopped the wave or loaded garbage. This many after it have not run.
    Interrupted(u32),
}

#[inline(always)]
pub fn run(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    match ops {
        [next, ..] => (next.run)(wave, ops, env),
        [] => Outcome::Finished,
    }
}

/// What an operation does, as a common case that is compiled for each SIMD level and a general one.
pub trait Body {
    /// Returns false, having changed nothing, if the general case must take over.
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool;

    /// Returns false to interrupt the list.
    fn general(_: &mut Wave, _: &Op, _: &mut Env) -> bool {
        unreachable!("the common case covers everything")
    }
}

#[inline(always)]
fn thread<B: Body, S: Simd>(simd: S, wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    if B::common(simd, wave, op, env) { run(wave, rest, env) } else { general::<B>(wave, ops, env) }
}

/// The handler that always takes the general case.
#[cold]
#[inline(never)]
pub fn general<B: Body>(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    if B::general(wave, op, env) { run(wave, rest, env) } else { Outcome::Interrupted(rest.len() as u32) }
}

/// The handler for the instructions that every host has.
pub fn baseline<B: Body>(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    thread::<B, _>(baseline_simd(), wave, ops, env)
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
            levels.extend(Level::new().as_avx512().map(|_| SimdLevel::Avx512));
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

    // The library's own dispatch takes a closure, which would cost a second jump and the tail call.
    #[allow(unsafe_code)]
    pub fn handler<B: Body>(self) -> Handler {
        match self.0 {
            // SAFETY: `Host::new` checked that the host has this level.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => unsafe { x86::avx512::<B>() },
            // SAFETY: As above.
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => unsafe { x86::avx2::<B>() },
            _ => baseline::<B>,
        }
    }
}

/// Each list of features is that of the library's level. A closure inherits it from its function.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use fearless_simd::{Avx2, Avx512};

    use super::{Body, Handler, thread};

    #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
    pub fn avx2<B: Body>() -> Handler {
        |wave, ops, env| thread::<B, _>(Avx2::assume_supported(), wave, ops, env)
    }

    #[target_feature(enable = "avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f,avx512ifma,avx512vbmi")]
    #[target_feature(enable = "avx512vbmi2,avx512vl,avx512vnni,avx512vpopcntdq,adx,aes,bmi1,bmi2,cmpxchg16b")]
    #[target_feature(enable = "fma,fxsr,gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed,sha,vaes,vpclmulqdq")]
    #[target_feature(enable = "xsave,xsavec,xsaveopt,xsaves")]
    pub fn avx512<B: Body>() -> Handler {
        |wave, ops, env| thread::<B, _>(Avx512::assume_supported(), wave, ops, env)
    }
}
