//! Bytes back to instructions.

use isa_spec::{Decoder, Format, Inst, Target};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{CHIPS, assert_none, chip, encode, parse, variants};

/// What is wrong with the decoding of this instruction's bytes, if anything.
pub fn failure(decoder: &mut Decoder, inst: &Inst, target: &'static Target) -> Option<String> {
    let (bytes, text) = (encode(inst, target), inst.display(target).to_string());
    let decoded = decoder.decode(&bytes);
    // The encoding lacks the widths of an image's operands, half of a compressed export, `glc` in SMRD and
    // the third `op_sel` of a scale. From gfx8, `v_mul_lo_i32` has the opcode of `v_mul_lo_u32`.
    let is_lossy = inst.spec.format == Format::Mimg
        || inst.modifiers.compr
        || inst.spec.format == Format::Smem && inst.modifiers.glc
        || inst.spec.format == Format::Matrix && (inst.modifiers.op_sel | inst.modifiers.op_sel_hi) > 3
        || inst.spec.mnemonic == "v_mul_lo_i32";
    let agrees = |decoded: &Inst| match is_lossy {
        true => encode(decoded, target) == bytes,
        false => decoded.display(target).to_string() == text && decoded.size == inst.size,
    };
    let shown = || decoded.as_ref().map(|decoded| decoded.display(target).to_string());
    (!decoded.as_ref().is_some_and(agrees)).then(|| format!("{}: {text} => {:?}", target.name, shown()))
}

fn assert_decode_back(lines: impl Iterator<Item = String>, target: &'static Target) {
    let mut decoder = Decoder::new(target);
    let insts = lines.filter_map(|line| parse(&line, target).ok());
    assert_none(&insts.filter_map(|inst| failure(&mut decoder, &inst, target)).collect::<Vec<_>>());
}

#[test]
fn every_row_decodes_back() {
    for target in CHIPS.map(chip) {
        assert_decode_back(variants::samples(target).map(|(_, _, line)| line), target);
    }
}

#[test]
fn changed_lines_decode_back() {
    for target in ["gfx700", "gfx803", "gfx908", "gfx950"].map(chip) {
        assert_decode_back(variants::changed(target).into_iter().step_by(7), target);
    }
}

#[test]
fn damaged_and_random_bytes_decode_to_what_assembles_or_to_nothing() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for target in ["gfx600", "gfx810", "gfx950"].map(chip) {
        let mut decoder = Decoder::new(target);
        let mut decoded = 0;
        for (_, _, line) in variants::samples(target) {
            let mut bytes = encode(&parse(&line, target).unwrap(), target);
            bytes.resize(16, 0);
            let valid = u128::from_le_bytes(bytes.try_into().unwrap());
            let noise: [u128; 4] = rng.random();
            let few_bits = noise[0] & noise[1] & noise[2] & noise[3];
            for word in [valid ^ 1 << rng.random_range(0..64), valid ^ few_bits, noise[0]] {
                let bytes = &word.to_le_bytes()[..rng.random_range(0..40usize).min(16)];
                let Some(inst) = decoder.decode(bytes) else { continue };
                assert!(usize::from(inst.size) <= bytes.len());
                assert_eq!(failure(&mut decoder, &inst, target), None);
                decoded += 1;
            }
        }
        assert!(decoded > 500, "{decoded}");
    }
}
