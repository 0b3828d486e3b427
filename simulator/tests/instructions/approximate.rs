//! The instructions that hardware approximates, against the host's library in f64.

use std::f64::consts::TAU;

use isa_spec::Reg;
use rand::{RngExt, SeedableRng};
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};
use simulator::{Dispatch, Launch};

use crate::{LANES, Random, assemble, chip, run_wave, singles};

type Function = fn(f64) -> f64;

const FUNCTIONS: [(&str, Function); 7] = [
    ("rcp", |x| 1.0 / x),
    ("sqrt", f64::sqrt),
    ("rsq", |x| 1.0 / x.sqrt()),
    ("exp", f64::exp2),
    ("log", f64::log2),
    ("sin", |turns| (TAU * turns.fract()).sin()),
    ("cos", |turns| (TAU * turns.fract()).cos()),
];

/// How many registers of inputs one run takes.
const BATCH: u16 = 16;

fn results(mnemonic: &str, inputs: &[u32], approximate_ulp: bool) -> Vec<u32> {
    let code: String = (0..BATCH).map(|i| format!("{mnemonic} v{i}, v{i}\n")).collect();
    let program = assemble(&code, chip("gfx900"));
    let dispatch =
        Dispatch::new(&program, Launch { approximate_ulp, ..Launch::default() }).expect("it is valid");
    let places = || (0..BATCH).flat_map(|i| (0..LANES).map(move |lane| (Reg::vector(i, 1), lane)));
    let batch = |inputs: &[u32]| {
        let group = run_wave(&dispatch, |wave| {
            places().zip(inputs).for_each(|((reg, lane), &word)| _ = wave.write(reg, lane, word))
        });
        places()
            .take(inputs.len())
            .filter_map(|(reg, lane)| group.waves()[0].read(reg, lane))
            .collect::<Vec<_>>()
    };
    inputs.chunks(LANES * usize::from(BATCH)).flat_map(batch).collect()
}

fn value<F: FloatConvert<Double>>(bits: u32) -> f64 {
    f64::from_bits(F::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64)
}

/// The usual result is the nearest number. The shifted one is its neighbour across the true value.
fn check<F: FloatConvert<Double>>(inputs: &[u32])
where
    Double: FloatConvert<F>,
{
    for (stem, function) in FUNCTIONS {
        let mnemonic = format!("v_{stem}_f{}", F::BITS);
        let [usual, shifted] = [false, true].map(|shifts| results(&mnemonic, inputs, shifts));
        let mut moved = 0;
        for ((&input, usual), shifted) in inputs.iter().zip(usual).zip(shifted) {
            let truth = function(value::<F>(input));
            let nearest: F = Double::from_bits(truth.to_bits().into()).convert(&mut false).value;
            // The host cannot hold pi, so its sines miss their zeros.
            let is_zero = matches!(stem, "sin" | "cos") && truth.abs() < 1e-15;
            let [near, far] = [usual, shifted].map(value::<F>);
            if is_zero || nearest.is_denormal() && F::BITS == 32 {
                assert_eq!([near, far], [0.0; 2], "{mnemonic} of {input:#x}");
            } else if nearest.is_nan() {
                assert!(near.is_nan() && far.is_nan(), "{mnemonic} of {input:#x}");
            } else {
                assert_eq!(u128::from(usual), nearest.to_bits(), "{mnemonic} of {input:#x}");
                let straddles = usual.abs_diff(shifted) == 1 && (near - truth) * (far - truth) < 0.0;
                assert!(usual == shifted || straddles, "{mnemonic} of {input:#x} is shifted to {shifted:#x}");
                moved += usize::from(straddles);
            }
        }
        let is_as_promised = if F::BITS == 16 { moved == 0 } else { moved > inputs.len() / 2 };
        assert!(is_as_promised, "{mnemonic} is shifted for {moved} inputs");
    }
}

fn check_both(stride: usize) {
    let mut random = Random::seed_from_u64(0);
    check::<Half>(&(0..=0xffff).step_by(stride).collect::<Vec<_>>());
    let mut single =
        |_| random.random_range(0x3a00_0000..0x4400_0000) | u32::from(random.random_ratio(1, 4)) << 31;
    let powers_of_two = (100..150).map(|exponent| exponent << 23);
    check::<Single>(&(0..0x10000 / stride).map(&mut single).chain(powers_of_two).collect::<Vec<_>>());
}

#[test]
fn results_are_correctly_rounded_or_on_request_one_ulp_off() {
    check_both(67);
}

/// The host has no wider type, so the midpoints on either side of the result are squared in software.
#[test]
fn so_is_the_reciprocal_root_of_an_f64() {
    let mut random = Random::seed_from_u64(0);
    let inputs: [u64; LANES] = std::array::from_fn(|lane| random.random::<u64>() >> (1 + lane / 60 * 12));
    let program = assemble("v_rsq_f64 v[0:1], v[0:1]", chip("gfx900"));
    let halves = || singles(Reg::vector(0, 2)).zip([0, 32]);
    let group = run_wave(&Dispatch::new(&program, Launch::default()).expect("it is valid"), |wave| {
        for (lane, input) in inputs.into_iter().enumerate() {
            halves().for_each(|(reg, shift)| _ = wave.write(reg, lane, (input >> shift) as u32));
        }
    });
    let quad = |bits: u64| -> Quad { Double::from_bits(bits.into()).convert(&mut false).value };
    for (lane, input) in inputs.into_iter().enumerate() {
        let half = |(reg, shift)| group.waves()[0].read(reg, lane).map(|word| u64::from(word) << shift);
        let result: u64 = halves().filter_map(half).sum();
        let [below, above] = [result - 1, result + 1].map(|neighbour| {
            let midpoint = (quad(result) + quad(neighbour)).value.scalbn(-1);
            ((midpoint * midpoint).value * quad(input)).value
        });
        assert!((below..above).contains(&quad(1f64.to_bits())), "v_rsq_f64 of {input:#x}");
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn so_are_those_for_every_f16() {
    check_both(1);
}
