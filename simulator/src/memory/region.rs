//! A run of memory with its shadow, and the kind that belongs to one work-group or wave.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::Simd;

use super::bytes::SharedBytes;
use crate::lanes::Row;
use crate::vectors::Vectors;

/// Up to eight bytes of memory, and which of their bits are garbage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Datum {
    pub value: u64,
    pub garbage: u64,
}

#[derive(Debug)]
pub struct Region {
    pub base: u64,
    pub bytes: SharedBytes,
    /// A bit for each bit of `bytes`, set where that is garbage. Absent while none has been.
    pub shadow: OnceLock<SharedBytes>,
    pub writable: bool,
    /// It is a page of made-up memory, whose use has to be recorded.
    pub is_made_up: bool,
    /// [`Region::WRITTEN`] and [`Region::SHADOWED`].
    marks: AtomicU32,
}

impl Clone for Region {
    fn clone(&self) -> Self {
        let marks = self.marks.load(Relaxed).into();
        Region { bytes: self.bytes.clone(), shadow: self.shadow.clone(), marks, ..*self }
    }
}

impl Region {
    pub const WRITTEN: u32 = 1;
    /// A global region has a shadow. This says so in a way that host code can test.
    pub const SHADOWED: u32 = 2;

    pub fn new(base: u64, bytes: Vec<u8>, writable: bool) -> Region {
        Region {
            base,
            bytes: SharedBytes::new(bytes),
            shadow: OnceLock::new(),
            writable,
            is_made_up: false,
            marks: 0.into(),
        }
    }

    pub fn made_up(self) -> Region {
        Region { is_made_up: true, ..self }
    }

    pub fn with_shadow(self, shadow: Vec<u8>) -> Region {
        Region { shadow: SharedBytes::new(shadow).into(), marks: Self::SHADOWED.into(), ..self }
    }

    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    /// The offset of `address`, if `size` bytes from it are inside.
    #[inline(always)]
    pub fn offset(&self, address: u64, size: u32) -> Option<usize> {
        let offset = address.wrapping_sub(self.base);
        (offset <= (self.bytes.len() as u64).checked_sub(size.into())?).then_some(offset as usize)
    }

    /// Reads first, so that threads do not fight over the cache line.
    #[inline(always)]
    pub fn mark_written(&self) {
        if !self.was_written() {
            self.marks.fetch_or(Self::WRITTEN, Relaxed);
        }
    }

    #[inline(always)]
    pub fn was_written(&self) -> bool {
        self.marks.load(Relaxed) & Self::WRITTEN != 0
    }

    pub fn marks_address(&self) -> usize {
        self.marks.as_ptr().expose_provenance()
    }

    pub fn read(&self, offset: usize, size: u32) -> Datum {
        let read = |bytes: &SharedBytes| {
            let mut word = [0; 8];
            bytes.read(offset, &mut word[..size as usize]);
            u64::from_le_bytes(word)
        };
        Datum { value: read(&self.bytes), garbage: self.shadow.get().map_or(0, read) }
    }

    pub fn write(&self, offset: usize, size: u32, datum: Datum) {
        self.mark_written();
        self.bytes.write(offset, &datum.value.to_le_bytes()[..size as usize]);
        self.set_garbage(offset, size, datum.garbage);
    }

    pub fn set_garbage(&self, offset: usize, size: u32, garbage: u64) {
        let garbage = &garbage.to_le_bytes()[..size as usize];
        if self.shadow.get().is_some() || garbage.iter().any(|&byte| byte != 0) {
            let blank = || {
                self.marks.fetch_or(Self::SHADOWED, Relaxed);
                SharedBytes::new(vec![0; self.bytes.len()])
            };
            self.shadow.get_or_init(blank).write(offset, garbage);
        }
    }
}

/// LDS or scratch. It starts as garbage, and is allocated as far as it is used.
#[derive(Clone, Debug)]
pub struct Local {
    pub region: Region,
    /// How far it may grow.
    pub limit: u32,
    /// Offsets that are known to hold no garbage, so that accesses there can skip the shadow.
    clean: Range<u32>,
    /// Accesses outside `clean` since it was last worked out.
    misses: u32,
    /// What each 256 bytes start as.
    pattern: Row,
    starts_as_garbage: bool,
}

impl Local {
    pub fn new(limit: u32, pattern: Row, starts_as_garbage: bool) -> Local {
        Local {
            region: Region::new(0, Vec::new(), true),
            limit,
            clean: 0..0,
            misses: 0,
            pattern,
            starts_as_garbage,
        }
    }

    /// Makes it as new, for another work-group or wave.
    pub fn reset(&mut self, new: &Local) {
        if self.starts_as_garbage != new.starts_as_garbage {
            *self = new.clone();
        } else if std::mem::take(self.region.marks.get_mut()) & Region::WRITTEN != 0 {
            self.forget_clean_run();
            self.fill_from(0);
        }
    }

    fn fill_from(&mut self, start: usize) {
        let pattern: &[u8] = bytemuck::cast_slice(&self.pattern.0);
        for row in self.region.bytes.as_mut_slice()[start..].chunks_mut(pattern.len()) {
            row.copy_from_slice(&pattern[..row.len()]);
        }
        if let Some(shadow) = self.region.shadow.get_mut() {
            shadow.as_mut_slice()[start..].fill(if self.starts_as_garbage { 0xff } else { 0 });
        }
    }

    /// Code that we cannot see may have written anywhere.
    pub fn define_all(&mut self) {
        self.region.shadow.take();
        self.starts_as_garbage = false;
    }

    /// Grows to hold the bytes below `end`, if the limit allows it.
    pub fn reach(&mut self, end: u64) {
        let len = self.region.bytes.len();
        if end <= len as u64 || end > self.limit.into() {
            return;
        }
        let grown = |bytes: Option<&SharedBytes>| {
            let mut bytes = bytes.map(SharedBytes::to_vec).unwrap_or_default();
            bytes.resize((end as usize).next_power_of_two().max(1024).min(self.limit as usize), 0);
            SharedBytes::new(bytes)
        };
        self.region.bytes = grown(Some(&self.region.bytes));
        if self.starts_as_garbage || self.region.shadow.get().is_some() {
            self.region.shadow = grown(self.region.shadow.get()).into();
        }
        self.fill_from(len);
    }

    /// Whether the `size` bytes at each lane's offset are known to hold no garbage. Once the accesses for which
    /// they are not have cost about as much as a search, looks for the run without garbage around them.
    #[inline(always)]
    pub fn is_clean<S: Simd>(&mut self, offsets: Vectors<S>, lanes: u64, size: u32) -> bool {
        let (start, len) = (self.clean.start, self.clean.end - self.clean.start);
        if self.region.shadow.get().is_none()
            || len >= size && (offsets - start).are_at_most(len - size, lanes)
        {
            return true;
        }
        self.misses += 1;
        if self.misses > 2 + self.region.bytes.len() as u32 / 512 {
            self.find_clean_run(offsets.leader(lanes) as usize);
        }
        false
    }

    /// Offsets that are known to hold no garbage.
    #[inline(always)]
    pub fn clean_run(&self) -> Range<usize> {
        match self.region.shadow.get() {
            Some(_) => self.clean.start as usize..self.clean.end as usize,
            None => 0..self.region.bytes.len(),
        }
    }

    pub fn forget_clean_run(&mut self) {
        (self.clean, self.misses) = (0..0, 0);
    }

    #[cold]
    fn find_clean_run(&mut self, around: usize) {
        const STEP: usize = 64;
        self.misses = 0;
        let Some(shadow) = self.region.shadow.get_mut().filter(|shadow| around < shadow.len()) else {
            return;
        };
        let (below, above) = shadow.as_mut_slice().split_at(around / STEP * STEP);
        let is_clean = |line: &&[u8]| line.iter().fold(0, |any, byte| any | byte) == 0;
        let start = below.len() - STEP * below.rchunks_exact(STEP).take_while(is_clean).count();
        let end = below.len() + STEP * above.chunks_exact(STEP).take_while(is_clean).count();
        self.clean = start as u32..end as u32;
    }
}
