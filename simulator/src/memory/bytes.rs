//! Bytes that the waves of several threads read and write at once, as they do on a GPU.
//!
//! Kernels may race. Per-word atomics would rule out vector moves, so plain accesses go through raw
//! pointers instead: no reference to the bytes exists while they are shared, every bit pattern is valid,
//! and nothing that is read is trusted as an index without a check.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use bytemuck::{Pod, cast};
use fearless_simd::{prelude::*, u32x16};
use num_traits::AsPrimitive;

use crate::lanes::{self, CHUNK, CHUNKS, Chunk, Words};

#[derive(Debug)]
pub struct SharedBytes {
    /// Owns the allocation, and is not looked into until the bytes are given back.
    storage: Vec<u8>,
    start: *mut u8,
    len: usize,
}

// SAFETY: The pointer is into `storage`, which moves with it. See the module's comment for sharing.
unsafe impl Send for SharedBytes {}
// SAFETY: As above.
unsafe impl Sync for SharedBytes {}

impl Clone for SharedBytes {
    fn clone(&self) -> Self {
        SharedBytes::new(self.to_vec())
    }
}

impl SharedBytes {
    const ALIGN: usize = align_of::<AtomicU64>();

    pub fn new(mut storage: Vec<u8>) -> Self {
        let len = storage.len();
        let mut skipped = 0;
        if len > 0 && storage.as_ptr().align_offset(Self::ALIGN) != 0 {
            storage.resize(len + Self::ALIGN, 0);
            skipped = storage.as_ptr().align_offset(Self::ALIGN);
            storage.copy_within(..len, skipped);
        }
        SharedBytes { start: storage.as_mut_ptr().wrapping_add(skipped), storage, len }
    }

    pub fn into_vec(mut self) -> Vec<u8> {
        self.storage.drain(..self.start.addr() - self.storage.as_ptr().addr());
        self.storage.truncate(self.len);
        self.storage
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut copy = vec![0; self.len];
        self.read(0, &mut copy);
        copy
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: The bytes are allocated, and `&mut self` shows that they are not shared.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn at(&self, offset: usize, size: usize) -> *mut u8 {
        assert!(offset <= self.len && size <= self.len - offset);
        self.start.wrapping_add(offset)
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, out: &mut [u8]) {
        // SAFETY: `at` checks the bounds, and `out` cannot be a part of these bytes.
        unsafe { self.at(offset, out.len()).copy_to_nonoverlapping(out.as_mut_ptr(), out.len()) }
    }

    #[inline(always)]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: As in `read`.
        unsafe { self.at(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Replaces an aligned value of 4 or 8 bytes and returns the old one, atomically if it is `contended`.
    #[inline(always)]
    pub fn update(&self, offset: usize, size: usize, contended: bool, new: impl Fn(u64) -> u64) -> u64 {
        macro_rules! update {
            ($atomic:ty, $integer:ty) => {{
                let pointer = self.at(offset, size_of::<$integer>()).cast::<$integer>();
                assert!(pointer.is_aligned());
                // SAFETY: The pointer is in bounds and aligned.
                let cell = unsafe { <$atomic>::from_ptr(pointer) };
                let new = |old: $integer| new(old.into()) as $integer;
                if contended {
                    cell.update(SeqCst, SeqCst, new).into()
                } else {
                    let old = cell.load(std::sync::atomic::Ordering::Relaxed);
                    cell.store(new(old), std::sync::atomic::Ordering::Relaxed);
                    old.into()
                }
            }};
        }
        if size == 4 { update!(AtomicU32, u32) } else { update!(AtomicU64, u64) }
    }

    /// The places where `lanes` each move `N` elements, if all are in bounds.
    #[inline(always)]
    pub fn window<'a, S: Simd, T: Element, const N: usize>(
        &'a self,
        simd: S,
        offsets: &'a Words,
        lanes: u64,
    ) -> Option<Window<'a, T, N>> {
        let last = u32::try_from(self.len.checked_sub(size_of::<[T; N]>())?).ok()?;
        let window = Window { bytes: self, offsets, lanes, element: std::marker::PhantomData };
        (lanes & !lanes::at_most(simd, offsets, last) == 0).then_some(window)
    }
}

pub trait Element: Pod + Into<u32> {
    fn truncate(word: u32) -> Self;
}

impl<T: Pod + Into<u32>> Element for T
where
    u32: AsPrimitive<T>,
{
    #[inline(always)]
    fn truncate(word: u32) -> T {
        word.as_()
    }
}

/// Offsets of which those in `lanes` are known to leave room for a `[T; N]`.
pub struct Window<'a, T, const N: usize> {
    bytes: &'a SharedBytes,
    offsets: &'a Words,
    lanes: u64,
    element: std::marker::PhantomData<T>,
}

/// How sixteen neighbouring lanes address memory. The rows of a 2D work-group differ, so a wave has four.
enum Pattern {
    Inactive,
    Same(u32),
    /// One after another from here, with room for all sixteen.
    Consecutive(u32),
    /// Inactive lanes have been given an active lane's offset.
    Scattered(Chunk),
}

impl<T: Element, const N: usize> Window<'_, T, N> {
    const SIZE: u32 = size_of::<[T; N]>() as u32;

    #[inline(always)]
    fn active(&self, chunk: usize) -> u64 {
        self.lanes >> (CHUNK * chunk) & 0xffff
    }

    #[inline(always)]
    fn pattern<S: Simd>(&self, simd: S, chunk: usize) -> Pattern {
        let (active, offsets) = (self.active(chunk), &lanes::chunks(self.offsets)[chunk]);
        if active == 0 {
            return Pattern::Inactive;
        }
        let leader = lanes::first(active) % CHUNK;
        let (lead, vector) = (offsets[leader], lanes::vector(simd, offsets));
        let start = lead.wrapping_sub(leader as u32 * Self::SIZE);
        let ramp = u32x16::from_fn(simd, |lane| lane as u32 * Self::SIZE) + start;
        if vector.simd_ne(ramp).to_bitmask() & active == 0
            && start as usize + CHUNK * Self::SIZE as usize <= self.bytes.len
        {
            Pattern::Consecutive(start)
        } else if vector.simd_ne(lead).to_bitmask() & active == 0 {
            Pattern::Same(lead)
        } else {
            let mask = lanes::chunk_mask(simd, self.lanes, chunk);
            Pattern::Scattered(mask.select(vector, u32x16::splat(simd, lead)).to_array())
        }
    }

    #[inline(always)]
    fn pointer<U>(&self, offset: u32) -> *mut U {
        self.bytes.start.wrapping_add(offset as usize).cast()
    }

    /// Lanes outside the window get any value.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [Words; N] {
        let mut out = [[[0; CHUNK]; CHUNKS]; N];
        for chunk in 0..CHUNKS {
            let mut words = [[0; CHUNK]; N];
            match self.pattern(simd, chunk) {
                Pattern::Inactive => {}
                Pattern::Same(offset) => {
                    // SAFETY: The offset is that of a lane in the window.
                    let elements = unsafe { self.pointer::<[T; N]>(offset).read_unaligned() };
                    for i in 0..N {
                        words[i] = [elements[i].into(); CHUNK];
                    }
                }
                Pattern::Consecutive(start) => {
                    // SAFETY: `pattern` checked that there is room.
                    let elements = unsafe { self.pointer::<[[T; N]; CHUNK]>(start).read_unaligned() };
                    words = to_columns(simd, &elements);
                }
                Pattern::Scattered(offsets) => {
                    for (i, words) in words.iter_mut().enumerate() {
                        *words = self.gather(simd, &offsets, i);
                    }
                }
            }
            for i in 0..N {
                out[i][chunk] = words[i];
            }
        }
        std::array::from_fn(|i| cast(out[i]))
    }

    /// `offsets` come from a [`Pattern::Scattered`].
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, offsets: &Chunk, element: usize) -> Chunk {
        let base = self.pointer::<T>(0).wrapping_add(element);
        #[cfg(target_arch = "x86_64")]
        if size_of::<T>() == 4 && simd.level().as_avx512().is_some() {
            // The instruction's offsets are signed, so they are taken from the middle of the range.
            let signed = cast((lanes::vector(simd, offsets) ^ (1 << 31)).to_array());
            let middle = base.wrapping_byte_add(1 << 31).cast();
            // SAFETY: The host has AVX-512, and each offset is that of a lane in the window.
            return cast(unsafe { std::arch::x86_64::_mm512_i32gather_epi32::<1>(signed, middle) });
        }
        let _ = simd;
        // SAFETY: Each offset is that of a lane in the window.
        offsets.map(|offset| unsafe { base.byte_add(offset as usize).read_unaligned() }.into())
    }

    /// Of lanes that write one place, the highest wins.
    #[inline(always)]
    pub fn store<S: Simd>(&self, simd: S, rows: [&Words; N]) {
        for chunk in 0..CHUNKS {
            let elements = |lane: usize| rows.map(|row| T::truncate(lanes::chunks(row)[chunk][lane % CHUNK]));
            match self.pattern(simd, chunk) {
                Pattern::Consecutive(start) if self.active(chunk) == 0xffff => {
                    let elements = from_columns(simd, rows.map(|row| &lanes::chunks(row)[chunk]));
                    // SAFETY: `pattern` checked that there is room.
                    unsafe { self.pointer::<[[T; N]; CHUNK]>(start).write_unaligned(elements) }
                }
                _ => {
                    for lane in lanes::each(self.active(chunk)) {
                        let offset = lanes::chunks(self.offsets)[chunk][lane % CHUNK];
                        // SAFETY: The offset is that of a lane in the window.
                        unsafe { self.pointer::<[T; N]>(offset).write_unaligned(elements(lane)) }
                    }
                }
            }
        }
    }
}

/// Transposes the elements of sixteen lanes into one chunk for each register.
#[inline(always)]
fn to_columns<S: Simd, T: Element, const N: usize>(simd: S, elements: &[[T; N]; CHUNK]) -> [Chunk; N] {
    let flat = elements.as_flattened();
    let mut columns = [[0; CHUNK]; N];
    for i in 0..N * CHUNK {
        let (column, lane) = if N == 3 { (i % N, i / N) } else { (i / CHUNK, i % CHUNK) };
        columns[column][lane] = flat[i].into();
    }
    for _ in 0..shuffle_rounds(N) {
        let before = columns;
        for i in 0..N / 2 {
            let (even, odd) =
                lanes::vector(simd, &before[2 * i]).deinterleave(lanes::vector(simd, &before[2 * i + 1]));
            (columns[i], columns[i + N / 2]) = (even.to_array(), odd.to_array());
        }
    }
    columns
}

#[inline(always)]
fn from_columns<S: Simd, T: Element, const N: usize>(simd: S, columns: [&Chunk; N]) -> [[T; N]; CHUNK] {
    let mut columns = columns.map(|column| *column);
    for _ in 0..shuffle_rounds(N) {
        let before = columns;
        for i in 0..N / 2 {
            let (low, high) =
                lanes::vector(simd, &before[i]).interleave(lanes::vector(simd, &before[i + N / 2]));
            (columns[2 * i], columns[2 * i + 1]) = (low.to_array(), high.to_array());
        }
    }
    let mut elements = [[T::zeroed(); N]; CHUNK];
    for (i, element) in elements.as_flattened_mut().iter_mut().enumerate() {
        let (column, lane) = if N == 3 { (i % N, i / N) } else { (i / CHUNK, i % CHUNK) };
        *element = T::truncate(columns[column][lane]);
    }
    elements
}

/// A transposition of 2 or 4 columns is this many perfect shuffles.
const fn shuffle_rounds(columns: usize) -> u32 {
    if columns.is_power_of_two() { columns.ilog2() } else { 0 }
}
