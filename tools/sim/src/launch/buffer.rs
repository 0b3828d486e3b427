//! The contents of buffers: described first, so that sizes can be checked, and then made or read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use simulator::limits::BUFFER_BYTES;
use view::{Element, counted};

use super::{npy, number};
use crate::input;

#[derive(Clone, Debug, PartialEq)]
pub enum BufferSpec {
    Filled { element: Element, count: usize, fill: Fill },
    Listed { element: Element, bytes: Vec<u8> },
    File { element: Option<Element>, path: PathBuf },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    Same(u64),
    Iota,
    Random,
}

/// How an argument's bytes are to be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub element: Option<Element>,
    /// Of the `.npy` file that it came from.
    pub header: Option<npy::Header>,
}

impl Layout {
    pub fn of(element: Option<Element>) -> Layout {
        Layout { element, header: None }
    }
}

/// The random numbers of one argument, which do not depend on the others. Launch files rely on them.
pub fn stream(seed: u64, argument: usize) -> Xoshiro256PlusPlus {
    let base = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
    Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(argument as u64))
}

/// As after `buf:`, which may be left out.
impl FromStr for BufferSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<BufferSpec, String> {
        BufferSpec::parse(text.trim_start().strip_prefix("buf:").unwrap_or(text))
    }
}

impl BufferSpec {
    pub fn parse(text: &str) -> Result<BufferSpec, String> {
        if let Some((element, path)) = text.split_once('@') {
            if path.is_empty() {
                return Err("the file name after @ is missing".into());
            }
            let element = (!element.trim().is_empty()).then(|| number::element(element)).transpose()?;
            return Ok(BufferSpec::File { element, path: path.into() });
        }
        let (shape, values) =
            text.split_once('=').map_or((text, None), |(shape, values)| (shape, Some(values)));
        let (element, count) = match shape.split_once(['x', 'X']) {
            Some((element, count)) => (number::element(element)?, Some(number::count::<u64>(count)?)),
            None => (number::element(shape)?, None),
        };
        if count.is_some_and(|count| count > BUFFER_BYTES / element.size() as u64) {
            return Err(format!("the buffer is larger than the limit of {}", counted(BUFFER_BYTES, "byte")));
        }
        let fill = match values.map(str::trim) {
            None => Fill::Same(0),
            Some(word) if word.eq_ignore_ascii_case("iota") => Fill::Iota,
            Some(word) if word.eq_ignore_ascii_case("rand") => Fill::Random,
            Some(list) => {
                let bytes = number::list(element, list)?;
                let listed = (bytes.len() / element.size()) as u64;
                match count {
                    Some(_) if listed == 1 => Fill::Same(element.read(&bytes, 0)),
                    Some(count) if count != listed => {
                        return Err(format!("{listed} values are listed for {}", counted(count, "element")));
                    }
                    _ => return Ok(BufferSpec::Listed { element, bytes }),
                }
            }
        };
        let count = count.ok_or_else(|| format!("the buffer needs a length, as in buf:{element}x64"))?;
        Ok(BufferSpec::Filled { element, count: count as usize, fill })
    }

    /// Makes a relative path start from `folder`.
    pub fn rebase(&mut self, folder: &Path) {
        if let BufferSpec::File { path, .. } = self {
            *path = folder.join(&path);
        }
    }

    /// In bytes, as far as is known without reading.
    pub fn size(&self) -> u64 {
        match self {
            BufferSpec::Filled { element, count, .. } => (count * element.size()) as u64,
            BufferSpec::Listed { bytes, .. } => bytes.len() as u64,
            BufferSpec::File { path, .. } => path.metadata().map_or(0, |metadata| metadata.len()),
        }
    }

    pub fn load(&self, random: Xoshiro256PlusPlus) -> Result<(Vec<u8>, Layout), String> {
        match self {
            BufferSpec::Filled { element, count, fill } => {
                Ok((filled(*element, *count, *fill, random), Layout::of(Some(*element))))
            }
            BufferSpec::Listed { element, bytes } => Ok((bytes.clone(), Layout::of(Some(*element)))),
            BufferSpec::File { element, path } => {
                read(path, *element).map_err(|error| input::cannot_read(path, error))
            }
        }
    }
}

fn filled(element: Element, count: usize, fill: Fill, mut random: Xoshiro256PlusPlus) -> Vec<u8> {
    let mut bytes = vec![0; count * element.size()];
    // Random floats have no more bits than the type holds, so that none rounds up to 1.
    let precision = match element {
        Element::Bf16 => 8,
        Element::F16 => 11,
        Element::F32 => 24,
        _ => 53,
    };
    let value = |index: usize| match fill {
        Fill::Same(bits) => bits,
        Fill::Iota if element.is_float() => number::nearest(element, index as f64),
        Fill::Iota => index as u64,
        Fill::Random if element.is_float() => number::nearest(
            element,
            (random.next_u64() >> (64 - precision)) as f64 / (1u64 << precision) as f64,
        ),
        Fill::Random => random.next_u64(),
    };
    // Zeros are left untouched, so that they take no memory until they are used.
    if fill != Fill::Same(0) {
        match element.size() {
            1 => store::<1>(&mut bytes, value),
            2 => store::<2>(&mut bytes, value),
            4 => store::<4>(&mut bytes, value),
            _ => store::<8>(&mut bytes, value),
        }
    }
    bytes
}

fn store<const SIZE: usize>(bytes: &mut [u8], mut value: impl FnMut(usize) -> u64) {
    for (index, element) in bytes.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
        element.copy_from_slice(&value(index).to_le_bytes()[..SIZE]);
    }
}

fn read(path: &Path, element: Option<Element>) -> io::Result<(Vec<u8>, Layout)> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    if input::has_extension(path, "npy") {
        let (header, bytes) = npy::read(&mut file, size)?;
        if let Some(element) = element.filter(|element| !header.can_hold(*element)) {
            return Err(io::Error::other(format!("it holds {}, not {element}", header.element)));
        }
        return Ok((bytes, Layout { element: element.or(Some(header.element)), header: Some(header) }));
    }
    let bytes = input::read_at_most(file, size, BUFFER_BYTES)?;
    if bytes.starts_with(npy::MAGIC) || input::has_extension(path, "npz") {
        return Err(io::Error::other("NumPy data must be one array, in a file whose name ends in .npy"));
    }
    if let Some(element) = element.filter(|element| !bytes.len().is_multiple_of(element.size())) {
        return Err(io::Error::other(format!(
            "its {} bytes are not a whole number of {element}",
            bytes.len()
        )));
    }
    Ok((bytes, Layout::of(element)))
}
