//! Sparse bytes that remember what they first held, whether they were written, and what is in doubt.

use rustc_hash::FxHashMap;

use crate::interpret::value::{Scalar, each_lane, low_bits};

pub const LINE: u64 = 64;

#[derive(Clone, Debug)]
pub struct Line {
    pub address: u64,
    pub bytes: [u8; LINE as usize],
    /// What the bytes in `made_up` held at first.
    pub initial: [u8; LINE as usize],
    // Each of these has a bit for each byte.
    filled: u64,
    pub made_up: u64,
    pub written: u64,
    pub doubtful: u64,
}

/// One byte of a value that is in doubt. A doubtful byte without one is `undef`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    whole: Scalar,
    size: u8,
    index: u8,
}

#[derive(Clone, Debug, Default)]
pub struct Store {
    pub lines: Vec<Line>,
    indices: FxHashMap<u64, usize>,
    recent: usize,
    pieces: FxHashMap<u64, Piece>,
}

/// The bits of a line's masks for some bytes, as far as they are in the line.
#[inline(always)]
fn span(address: u64, size: u32) -> u64 {
    low_bits(size) << (address % LINE)
}

#[inline(always)]
fn is_in_one_line(address: u64, size: u32) -> bool {
    address % LINE + u64::from(size) <= LINE
}

impl Line {
    #[inline(always)]
    fn get(&self, address: u64, size: u32) -> u64 {
        let bytes = &self.bytes[(address % LINE) as usize..];
        match bytes.first_chunk() {
            Some(&word) => u64::from_le_bytes(word) & low_bits(8 * size),
            None => bytes[..size as usize].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        }
    }
}

#[inline(always)]
fn put(bytes: &mut [u8], address: u64, size: u32, bits: u64) {
    let bytes = &mut bytes[(address % LINE) as usize..][..size as usize];
    match <&mut [u8; 4]>::try_from(&mut *bytes) {
        Ok(word) => *word = (bits as u32).to_le_bytes(),
        Err(_) => bytes.copy_from_slice(&bits.to_le_bytes()[..size as usize]),
    }
}

impl Store {
    #[inline(always)]
    fn line_mut(&mut self, address: u64) -> &mut Line {
        let address = address / LINE * LINE;
        if self.lines.get(self.recent).is_none_or(|line| line.address != address) {
            self.recent = *self.indices.entry(address).or_insert_with(|| {
                let blank = [0; LINE as usize];
                self.lines.push(Line {
                    address,
                    bytes: blank,
                    initial: blank,
                    filled: 0,
                    made_up: 0,
                    written: 0,
                    doubtful: 0,
                });
                self.lines.len() - 1
            });
        }
        &mut self.lines[self.recent]
    }

    pub fn line(&self, address: u64) -> Option<&Line> {
        self.indices.get(&(address / LINE * LINE)).map(|&index| &self.lines[index])
    }

    /// Up to eight bytes, if they all hold something.
    #[inline(always)]
    pub fn read(&mut self, address: u64, size: u32) -> Option<Scalar> {
        let (bytes, line) = (span(address, size), self.line_mut(address));
        if bytes & !line.filled != 0 {
            None
        } else if bytes & line.doubtful == 0 && is_in_one_line(address, size) {
            Some(line.get(address, size).into())
        } else {
            self.peek(address, size)
        }
    }

    #[inline(never)]
    pub fn peek(&self, address: u64, size: u32) -> Option<Scalar> {
        if self.intact_size(address) == Some(size) {
            return self.pieces.get(&address).map(|piece| piece.whole);
        }
        (0..size).try_fold(Scalar::ZERO, |low, index| {
            Some(low.joined(8 * index, self.byte(address + u64::from(index))?, 8))
        })
    }

    fn byte(&self, address: u64) -> Option<Scalar> {
        let line = self.line(address).filter(|line| line.filled & span(address, 1) != 0)?;
        Some(match self.piece(address) {
            Some(Piece { whole, size, index }) => whole.field(8 * u32::from(size), 8 * u32::from(index), 8),
            None if line.doubtful & span(address, 1) != 0 => Scalar::undef(8),
            None => line.get(address, 1).into(),
        })
    }

    fn piece(&self, address: u64) -> Option<Piece> {
        self.line(address).filter(|line| line.filled & line.doubtful & span(address, 1) != 0)?;
        self.pieces.get(&address).copied()
    }

    /// The size of the doubtful value that was stored here, if all of it is still there.
    pub fn intact_size(&self, address: u64) -> Option<u32> {
        let first = self.piece(address).filter(|piece| piece.index == 0)?;
        let is_there = |index: u8| self.piece(address + u64::from(index)) == Some(Piece { index, ..first });
        (1..first.size).all(is_there).then_some(first.size.into())
    }

    /// Returns whether that may have changed anything.
    #[inline(always)]
    pub fn write(&mut self, address: u64, size: u32, value: Scalar) -> bool {
        if !value.is_sure() || !is_in_one_line(address, size) {
            let old = self.peek(address, size);
            (0..size).for_each(|index| {
                self.set_byte(address, size, value, index).written |= span(address + u64::from(index), 1)
            });
            return old != Some(value);
        }
        let (bytes, line) = (span(address, size), self.line_mut(address));
        let has_changed =
            bytes & (line.doubtful | !line.filled) != 0 || line.get(address, size) != value.bits;
        put(&mut line.bytes, address, size, value.bits);
        (line.filled, line.written, line.doubtful) =
            (line.filled | bytes, line.written | bytes, line.doubtful & !bytes);
        has_changed
    }

    #[inline(never)]
    fn set_byte(&mut self, start: u64, size: u32, value: Scalar, index: u32) -> &mut Line {
        let address = start + u64::from(index);
        if value == Scalar::undef(8 * size) {
            self.pieces.remove(&address);
        } else if !value.is_sure() {
            self.pieces.insert(address, Piece { whole: value, size: size as u8, index: index as u8 });
        }
        let (bit, line) = (span(address, 1), self.line_mut(address));
        put(&mut line.bytes, address, 1, value.bits >> (8 * index));
        line.filled |= bit;
        line.doubtful = if value.is_sure() { line.doubtful & !bit } else { line.doubtful | bit };
        line
    }

    /// Gives first contents to those of the bytes that have none.
    pub fn fill(&mut self, address: u64, size: u32, value: Scalar, is_made_up: bool) {
        let (bytes, line) = (span(address, size), self.line_mut(address));
        if value.is_sure() && is_in_one_line(address, size) && bytes & line.filled == 0 {
            put(&mut line.bytes, address, size, value.bits);
            put(&mut line.initial, address, size, value.bits);
            line.filled |= bytes;
            line.made_up |= if is_made_up { bytes } else { 0 };
            return;
        }
        for (index, at) in (0..size).zip(address..) {
            if self.line_mut(at).filled & span(at, 1) == 0 {
                let line = self.set_byte(address, size, value, index);
                put(&mut line.initial, at, 1, value.bits >> (8 * index));
                line.made_up |= if is_made_up { span(at, 1) } else { 0 };
            }
        }
    }

    /// Empties the lines whose address passes a test.
    pub fn forget(&mut self, is_chosen: impl Fn(u64) -> bool) {
        self.lines.iter_mut().filter(|line| is_chosen(line.address)).for_each(|line| line.filled = 0);
    }

    /// The written bytes of a line, in runs that are one value each: a doubtful one as it was stored, and
    /// others up to the end of a dword. Each comes with its address and size.
    pub fn written_values<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = (u64, u32, Scalar)> + 'a {
        let mut next = 0;
        each_lane(line.written).filter_map(move |offset| {
            let (address, offset) = (line.address + offset as u64, offset as u32);
            if offset < next {
                return None;
            }
            let sure_run = ((line.written & !line.doubtful) >> offset).trailing_ones().min(4 - offset % 4);
            let size = if sure_run > 0 { sure_run } else { self.intact_size(address).unwrap_or(1) };
            next = offset + size;
            let value = if sure_run > 0 { line.get(address, size).into() } else { self.peek(address, size)? };
            Some((address, size, value))
        })
    }
}
