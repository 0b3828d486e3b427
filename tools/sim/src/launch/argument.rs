//! The forms of `--arg`.

use std::str::FromStr;

use rand::rngs::Xoshiro256PlusPlus;
use simulator::Arg;
use view::Element;

use super::buffer::{BufferSpec, Layout};
use super::number;

#[derive(Clone, Debug, PartialEq)]
pub enum ArgSpec {
    Value(Option<Element>, Vec<u8>),
    Lds(u32),
    Buffer(BufferSpec),
}

impl FromStr for ArgSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<ArgSpec, String> {
        let (kind, rest) =
            text.split_once(':').ok_or("expected TYPE:VALUE, such as u32:5, lds:1024 or buf:f32x64=rand")?;
        match kind.trim().to_ascii_lowercase().as_str() {
            "buf" => BufferSpec::parse(rest).map(ArgSpec::Buffer),
            "buffer" | "buff" | "ptr" => Err(format!("`{kind}` is not a type; did you mean `buf`?")),
            "lds" => number::count(rest).map(ArgSpec::Lds),
            "bytes" => hex_bytes(rest).map(|bytes| ArgSpec::Value(None, bytes)),
            _ => {
                let element = number::element(kind)?;
                Ok(ArgSpec::Value(Some(element), number::list(element, rest)?))
            }
        }
    }
}

impl ArgSpec {
    pub fn load(&self, random: Xoshiro256PlusPlus) -> Result<(Arg, Layout), String> {
        match self {
            ArgSpec::Value(element, bytes) => Ok((Arg::Value(bytes.clone()), Layout::of(*element))),
            ArgSpec::Lds(size) => Ok((Arg::Lds(*size), Layout::of(None))),
            ArgSpec::Buffer(buffer) => {
                buffer.load(random).map(|(bytes, layout)| (Arg::Buffer(bytes), layout))
            }
        }
    }
}

fn hex_bytes(text: &str) -> Result<Vec<u8>, String> {
    let digits = text.chars().filter(|&c| !c.is_whitespace() && c != '_').map(|c| c.to_digit(16));
    match digits.collect::<Option<Vec<u32>>>() {
        Some(digits) if digits.len().is_multiple_of(2) => {
            Ok(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
        }
        _ => {
            Err("expected two hexadecimal digits for each byte, in memory order, such as bytes:0a00ff01"
                .into())
        }
    }
}
