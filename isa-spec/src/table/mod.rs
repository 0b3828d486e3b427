//! The rows that the build script makes from `tables/*.ron`, and their look-up by name.

mod hash;

use crate::{Class, Cost, Family, Feature, Flag, Format, Implicit, OperandSpec, Role, Spec, Type};

include!(concat!(env!("OUT_DIR"), "/table.rs"));

/// In `Spec::opcodes`, marks a family that lacks the instruction.
pub(crate) const ABSENT: u16 = u16::MAX;

const fn opcodes(mut runs: &[(Family, Family, u16)]) -> [u16; Family::COUNT] {
    let mut opcodes = [ABSENT; Family::COUNT];
    while let [(first, last, opcode), rest @ ..] = runs {
        let mut family = *first as usize;
        while family <= *last as usize {
            opcodes[family] = *opcode;
            family += 1;
        }
        runs = rest;
    }
    opcodes
}

const fn flags(list: &[Flag]) -> u64 {
    match list {
        [] => 0,
        [flag, rest @ ..] => 1 << *flag as u8 | flags(rest),
    }
}

/// Every row that has this mnemonic or alias, in any letter case.
pub(crate) fn rows_named(name: &str) -> impl Iterator<Item = &'static Spec> {
    let is_name = move |known: &&str| *known == name || known.eq_ignore_ascii_case(name);
    hash::probes(name.as_bytes())
        .map(|slot| SLOTS[slot])
        .take_while(|&index| index != hash::EMPTY)
        .map(|index| &SPECS[usize::from(index)])
        .filter(move |spec| is_name(&spec.mnemonic) || spec.aliases.iter().any(is_name))
}
