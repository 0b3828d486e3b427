//! The notation of `ds_swizzle_b32` patterns.

use std::fmt::{self, Formatter};

use crate::syntax::Parsed;
use crate::syntax::cursor::Cursor;
use crate::{Generation, Target};

const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
const QUAD: u16 = 0x8000;
const ROTATE: u16 = 0xc000;
const FFT: u16 = 0xe000;

/// What each letter of a bit mask does to a bit of the lane number: its AND, OR and XOR bits.
const LETTERS: [(char, u16); 4] =
    [('0', 0), ('1', masks(0, 1, 0)), ('p', masks(1, 0, 0)), ('i', masks(1, 0, 1))];

const fn masks(and: u16, or: u16, xor: u16) -> u16 {
    and | or << 5 | xor << 10
}

fn argument(cursor: &mut Cursor, what: &str, bits: u32) -> Parsed<u16> {
    cursor.expect(b',')?;
    cursor.field(what, bits)
}

fn group_size(cursor: &mut Cursor, least: i64, most: i64) -> Parsed<u16> {
    cursor.expect(b',')?;
    let start = cursor.position;
    let size = cursor.integer("the group size", least..=most)? as u16;
    if size.is_power_of_two() {
        Ok(size)
    } else {
        Err(cursor.error_from(start, "the group size must be a power of two"))
    }
}

fn bit_mask(cursor: &mut Cursor) -> Parsed<u16> {
    cursor.expect(b',')?;
    cursor.expect(b'"')?;
    let word = cursor.word();
    let push =
        |pattern: u16, letter| Some(pattern << 1 | LETTERS.iter().find(|(known, _)| *known == letter)?.1);
    let pattern = word.chars().try_fold(0, push).filter(|_| word.len() == 5);
    let pattern = pattern.ok_or_else(|| cursor.error("expected five letters, each 0, 1, p or i"))?;
    cursor.advance(word.len());
    cursor.expect(b'"').map(|()| pattern)
}

/// Reads what follows `swizzle(`.
pub fn parse(cursor: &mut Cursor) -> Parsed<u16> {
    let modes = if cursor.target.generation >= Generation::Gfx9 { &MODES[..] } else { &MODES[..5] };
    let pattern = match modes[cursor.expect_name(modes)?] {
        "QUAD_PERM" => (0..4)
            .try_fold(QUAD, |pattern, lane| Ok(pattern | argument(cursor, "a lane", 2)? << (2 * lane)))?,
        "BITMASK_PERM" => bit_mask(cursor)?,
        "BROADCAST" => {
            let size = group_size(cursor, 2, 32)?;
            masks(32 - size, argument(cursor, "the lane", size.ilog2())?, 0)
        }
        "SWAP" => masks(31, 0, group_size(cursor, 1, 16)?),
        "REVERSE" => masks(31, 0, group_size(cursor, 2, 32)? - 1),
        "FFT" => FFT | argument(cursor, "the FFT mask", 5)?,
        _ => ROTATE | argument(cursor, "the direction", 1)? << 10 | argument(cursor, "the distance", 5)? << 5,
    };
    cursor.expect(b')').map(|()| pattern)
}

/// A pattern that no notation gives exactly is written as a number.
pub fn print(f: &mut Formatter, pattern: u16, target: &Target) -> fmt::Result {
    match notation(pattern, target) {
        Some(arguments) => write!(f, " offset:swizzle({arguments})"),
        None => write!(f, " offset:{pattern}"),
    }
}

fn notation(pattern: u16, target: &Target) -> Option<String> {
    let (and, or, xor) = (pattern & 31, pattern >> 5 & 31, pattern >> 10);
    let (from_gfx9, group) = (target.generation >= Generation::Gfx9, 32 - and);
    Some(if pattern & !0xff == QUAD {
        format!("QUAD_PERM,{},{},{},{}", pattern & 3, pattern >> 2 & 3, pattern >> 4 & 3, pattern >> 6 & 3)
    } else if from_gfx9 && pattern & !31 == FFT {
        format!("FFT,{and}")
    } else if from_gfx9 && pattern & !masks(0, 31, 1) == ROTATE {
        format!("ROTATE,{},{or}", xor & 1)
    } else if pattern >= QUAD {
        return None;
    } else if and == 31 && or == 0 && xor.is_power_of_two() {
        format!("SWAP,{xor}")
    } else if and == 31 && or == 0 && xor > 0 && (xor + 1).is_power_of_two() {
        format!("REVERSE,{}", xor + 1)
    } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
        format!("BROADCAST,{group},{or}")
    } else {
        let letter = |bit| Some(LETTERS.iter().find(|(_, bits)| *bits == pattern >> bit & masks(1, 1, 1))?.0);
        format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(letter).collect::<Option<String>>()?)
    })
}
