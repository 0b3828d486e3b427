//! The notation of a typed buffer instruction's format.

use std::fmt::{self, Formatter};

use super::list;
use crate::syntax::Parsed;
use crate::syntax::cursor::Cursor;
use crate::{Generation, Modifiers, Target};

pub const DEFAULT_DATA: u8 = 1;

const DATA_PREFIX: &str = "BUF_DATA_FORMAT_";
const DATA: [&str; 16] = [
    "INVALID",
    "8",
    "16",
    "8_8",
    "32",
    "16_16",
    "10_11_11",
    "11_11_10",
    "10_10_10_2",
    "2_10_10_10",
    "8_8_8_8",
    "32_32",
    "16_16_16_16",
    "32_32_32",
    "32_32_32_32",
    "RESERVED_15",
];
const NUMBER_PREFIX: &str = "BUF_NUM_FORMAT_";

fn number_names(target: &Target) -> [&'static str; 8] {
    let sixth = if target.generation < Generation::Gfx8 { "SNORM_OGL" } else { "RESERVED_6" };
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
}

/// Reads what follows `format:`.
pub fn parse(cursor: &mut Cursor, modifiers: &mut Modifiers) -> Parsed<()> {
    if cursor.peek() != Some(b'[') {
        let code = cursor.field("the format", 7)? as u8;
        (modifiers.data_format, modifiers.number_format) = (code & 15, code >> 4);
        return Ok(());
    }
    list(cursor, 2, |cursor, _| {
        let word = cursor.word().to_ascii_uppercase();
        let find =
            |prefix, names: &[&str]| names.iter().position(|&name| word.strip_prefix(prefix) == Some(name));
        match (find(DATA_PREFIX, &DATA), find(NUMBER_PREFIX, &number_names(cursor.target))) {
            (Some(data), _) => modifiers.data_format = data as u8,
            (_, Some(number)) => modifiers.number_format = number as u8,
            _ => {
                return Err(cursor
                    .error(format!("expected a format, such as {DATA_PREFIX}32 or {NUMBER_PREFIX}FLOAT")));
            }
        }
        cursor.advance(word.len());
        Ok(())
    })
    .map(drop)
}

pub fn print(f: &mut Formatter, modifiers: &Modifiers, target: &Target) -> fmt::Result {
    let data = DATA[usize::from(modifiers.data_format)];
    let number = number_names(target)[usize::from(modifiers.number_format)];
    match (modifiers.data_format, modifiers.number_format) {
        (DEFAULT_DATA, 0) => Ok(()),
        (DEFAULT_DATA, _) => write!(f, " format:[{NUMBER_PREFIX}{number}]"),
        (_, 0) => write!(f, " format:[{DATA_PREFIX}{data}]"),
        _ => write!(f, " format:[{DATA_PREFIX}{data},{NUMBER_PREFIX}{number}]"),
    }
}
