//! NumPy's `.npy` files of plain numbers: a short header, then the bytes as a kernel sees them.

use std::io::{self, Read, Write};

use simulator::limits::BUFFER_BYTES;
use view::Element;

use crate::input;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// As in NumPy.
const MOST_DIMENSIONS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// NumPy's name for the type without the byte order, such as `f4`.
    code: String,
    /// A complex number is two of these, and a boolean is a byte.
    pub element: Element,
    shape: Vec<u64>,
}

fn code_of(element: Element) -> String {
    let kind = match element {
        // NumPy has no such type, so the bits are kept.
        Element::Bf16 => 'u',
        _ if element.is_float() => 'f',
        _ if element.is_signed_integer() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", element.size())
}

/// The element of a type, and how many make one item.
fn element_of(code: &str) -> Option<(Element, u64)> {
    match code {
        "b1" => Some((Element::U8, 1)),
        "c8" => Some((Element::F32, 2)),
        "c16" => Some((Element::F64, 2)),
        // What the `ml_dtypes` package saves.
        "V2" => Some((Element::Bf16, 1)),
        _ => Element::ALL.into_iter().find(|&element| code_of(element) == code).map(|element| (element, 1)),
    }
}

impl Header {
    pub fn flat(element: Element, count: usize) -> Header {
        Header { code: code_of(element), element, shape: vec![count as u64] }
    }

    pub fn can_hold(&self, element: Element) -> bool {
        element == self.element || code_of(element) == self.code
    }

    /// The header, and the size of the data in bytes.
    fn parse(text: &str) -> Result<(Header, u64), String> {
        let damaged = || "its header is damaged".to_string();
        let text: String = text.replace('"', "'").split_whitespace().collect();
        let after = |key: &str| text.split_once(key).map(|(_, rest)| rest).ok_or_else(damaged);
        let until =
            |rest: &'_ str, end| rest.split_once(end).map(|(field, _)| field.to_string()).ok_or_else(damaged);

        let Some(descr) = after("'descr':")?.strip_prefix('\'') else {
            return Err("it holds records; save their bytes with tofile()".into());
        };
        let descr = until(descr, '\'')?;
        if descr.starts_with('>') {
            return Err("it is big-endian; save it after astype() with a little-endian type".into());
        }
        let code = descr.trim_start_matches(['<', '|', '=']).to_string();
        let (element, parts) =
            element_of(&code).ok_or_else(|| format!("its type, {descr}, is not a number"))?;

        let shape = until(after("'shape':(")?, ')')?;
        let shape = shape.split_terminator(',').map(str::parse).collect::<Result<Vec<u64>, _>>();
        let shape = shape.ok().filter(|shape| shape.len() <= MOST_DIMENSIONS).ok_or_else(damaged)?;
        if !after("'fortran_order':")?.starts_with("False") && shape.iter().filter(|&&n| n > 1).count() > 1 {
            return Err("it is in Fortran order; save it after numpy.ascontiguousarray()".into());
        }
        let size = shape.iter().fold(parts * element.size() as u64, |size, &n| size.saturating_mul(n));
        Ok((Header { code, element, shape }, size))
    }
}

/// `file_size` is 0 if it is not known.
pub fn read(file: &mut impl Read, file_size: u64) -> io::Result<(Header, Vec<u8>)> {
    let mut next = |count: u64| {
        let mut bytes = Vec::new();
        file.by_ref().take(count).read_to_end(&mut bytes).map(|_| bytes)
    };
    let length = match next(8)?.strip_prefix(MAGIC) {
        Some([1, _]) => next(2)?,
        Some([2 | 3, _]) => next(4)?,
        _ => return Err(io::Error::other("it does not start as a .npy file of version 1 to 3 does")),
    };
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
    let text = next(length.min(u16::MAX.into()))?;
    let (header, size) = Header::parse(&String::from_utf8_lossy(&text)).map_err(io::Error::other)?;
    let bytes = input::read_at_most(file, size.min(file_size), BUFFER_BYTES)?;
    if bytes.len() as u64 != size {
        return Err(io::Error::other(format!(
            "its shape needs {size} bytes of data, and it has {}",
            bytes.len()
        )));
    }
    Ok((header, bytes))
}

pub fn write(file: &mut impl Write, header: &Header, bytes: &[u8]) -> io::Result<()> {
    let order = if header.element.size() == 1 { '|' } else { '<' };
    let shape = match header.shape.as_slice() {
        [length] => format!("{length},"),
        sizes => view::listed(sizes, usize::MAX),
    };
    let text = format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({shape}), }}", header.code);
    // The data starts at a multiple of 64 bytes, after the magic, version, length and a new line.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    file.write_all(&[MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat())?;
    file.write_all(bytes)
}
