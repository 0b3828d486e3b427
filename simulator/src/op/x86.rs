//! The handlers for x86, each with the features of one of the SIMD library's levels. The library's own dispatch
//! takes a closure, which would cost a second jump and the tail call.
#![allow(unsafe_code)]
// Only this convention passes vectors in registers. No C code is involved.
#![allow(improper_ctypes_definitions)]

use std::arch::x86_64::__m512i;

use fearless_simd::{Avx2, Avx512, SimdInto};

use super::{Body, Host, NO_SOURCE, Op, Outcome, run, thread};
use crate::SimdLevel;
use crate::memory::Env;
use crate::vectors::{Vectors, each_chunk};
use crate::wave::Wave;

/// A handler that is given one of its sources in registers.
pub type Receiver =
    unsafe extern "C-unwind" fn(&mut Wave, &[Op], &mut Env, __m512i, __m512i, __m512i, __m512i) -> Outcome;

macro_rules! with_avx512 {
    ($($function:item)*) => {$(
        #[target_feature(enable = "avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f,avx512ifma,avx512vbmi")]
        #[target_feature(enable = "avx512vbmi2,avx512vl,avx512vnni,avx512vpopcntdq,adx,aes,bmi1,bmi2,cmpxchg16b")]
        #[target_feature(enable = "fma,fxsr,gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed,sha,vaes,vpclmulqdq")]
        #[target_feature(enable = "xsave,xsavec,xsaveopt,xsaves")]
        #[inline(never)]
        $function
    )*};
}

/// Runs an operation whose source `FROM` is `$latest`, and jumps to the next, if it can with the result in hand.
/// It is a macro because only a function that has the features may pass vectors.
macro_rules! relay {
    ($from:expr, $simd:expr, $latest:expr, $wave:ident, $ops:ident, $env:ident) => {{
        let ([op, rest @ ..], mut latest) = ($ops, $latest) else { return Outcome::Finished };
        if !Self::relay::<_, { $from }>($simd, $wave, op, $env, &mut latest) {
            return Self::fallback(Host(SimdLevel::Avx512))($wave, $ops, $env);
        }
        match op.receiver.filter(|_| Self::RELAYS) {
            Some(receiver) => {
                let [a, b, c, d] = each_chunk!(i => latest.0[i].into());
                // SAFETY: It needs only AVX-512, as this function does.
                unsafe { receiver($wave, rest, $env, a, b, c, d) }
            }
            None => run($wave, rest, $env),
        }
    }};
}

pub trait X86: Body + Sized {
    #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
    #[inline(never)]
    unsafe fn avx2(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
        thread::<Self, _>(Avx2::assume_supported(), Host(SimdLevel::Avx2), wave, ops, env)
    }

    with_avx512! {
        unsafe fn avx512(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
            let simd = Avx512::assume_supported();
            relay!(NO_SOURCE, simd, Vectors::splat(simd, 0), wave, ops, env)
        }

        unsafe extern "C-unwind" fn receiver<const FROM: usize>(
            wave: &mut Wave,
            ops: &[Op],
            env: &mut Env,
            a: __m512i,
            b: __m512i,
            c: __m512i,
            d: __m512i,
        ) -> Outcome {
            let simd = Avx512::assume_supported();
            relay!(FROM, simd, Vectors(each_chunk!(i => [a, b, c, d][i].simd_into(simd))), wave, ops, env)
        }
    }
}

impl<B: Body> X86 for B {}
