//! Moves the elements of many lanes at once, after one check of their bounds.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{prelude::*, u32x16};
use num_traits::AsPrimitive;

use super::bytes::SharedBytes;
use crate::lanes::{self, ALL_LANES, CHUNK, CHUNKS, Chunk, LANES, Words};
use crate::vectors::{Vectors, each_chunk};

pub trait Element: Pod + Into<u32> {
    fn truncate(word: u32) -> Self;
}

impl<T: Pod + Into<u32>> Element for T
where
    u32: AsPrimitive<T>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn truncate(word: u32) -> T {
        word.as_()
    }
}

/// Offsets of which those in `lanes` are known to leave room for a `[T; N]`.
#[derive(Clone, Copy)]
pub struct Window<'a, S: Simd, T, const N: usize> {
    bytes: &'a SharedBytes,
    pub offsets: Vectors<S>,
    lanes: u64,
    order: Order,
    element: PhantomData<T>,
}

/// What is known of the offsets as a whole.
#[derive(Clone, Copy)]
enum Order {
    /// One after another from here, with room for all 64.
    Run(u32),
    /// All lanes are active, and each sixteen are [`Pattern::Consecutive`] from these offsets.
    Rows([u32; CHUNKS]),
    /// All lanes are active, and each sixteen have one of these offsets.
    Points([u32; CHUNKS]),
    Unknown,
}

/// How sixteen neighbouring lanes address memory. The rows of a 2D work-group differ, so a wave has four.
enum Pattern<S: Simd> {
    Same(u32),
    /// One after another from here, with room for all sixteen.
    Consecutive(u32),
    /// Inactive lanes have been given an active lane's offset.
    Scattered(u32x16<S>),
}

impl<'a, S: Simd, T: Element, const N: usize> Window<'a, S, T, N> {
    const SIZE: u32 = size_of::<[T; N]>() as u32;

    /// The window at `shift` plus each offset, if that is in bounds for all of `lanes`, of which there is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(bytes: &'a SharedBytes, shift: i64, offsets: Vectors<S>, lanes: u64) -> Option<Self> {
        match Self::of_run(bytes, 0..bytes.len(), shift as u64, offsets, lanes) {
            Some(run) => Some(run),
            None => Self::of_chunks(bytes, shift, offsets, lanes),
        }
    }

    /// The same, with no look for a run of all 64 lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of_chunks(bytes: &'a SharedBytes, shift: i64, offsets: Vectors<S>, lanes: u64) -> Option<Self> {
        // The offsets that are in bounds. A sum must not get there by wrapping.
        let (lowest, end) =
            (shift.saturating_neg().max(0), (bytes.len() as i64).saturating_sub(shift).min(1 << 32));
        let span = u32::try_from(end.saturating_sub(lowest).saturating_sub(Self::SIZE.into())).ok()?;
        let window = Window {
            bytes,
            offsets: offsets + shift as u32,
            lanes,
            order: Order::Unknown,
            element: PhantomData,
        };
        if (offsets - lowest as u32).are_at_most(span, lanes) { Some(window) } else { None }
    }

    /// The same, if the lanes follow each other and there is room for all 64 in the `usable` bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of_run(
        bytes: &'a SharedBytes,
        usable: Range<usize>,
        shift: u64,
        offsets: Vectors<S>,
        lanes: u64,
    ) -> Option<Self> {
        let len = LANES as u32 * Self::SIZE;
        let first = offsets.leader(lanes).checked_sub(lanes::first(lanes) as u32 * Self::SIZE)?;
        let start = shift.wrapping_add(first.into());
        let last_start = usable.end.min(bytes.len()).checked_sub(len as usize)?;
        let ramp = Vectors::lane_ids(offsets.simd()) * Self::SIZE + first;
        if !(usable.start as u64..=last_start as u64).contains(&start)
            || first > !len
            || !(offsets ^ ramp).are_zero(lanes)
        {
            return None;
        }
        Some(Window {
            bytes,
            offsets: offsets + shift as u32,
            lanes,
            order: Order::Run(start as u32),
            element: PhantomData,
        })
    }

    /// The same, if all lanes are active, and each sixteen follow each other or else each sixteen are alike.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of_rows(
        bytes: &'a SharedBytes,
        usable: Range<usize>,
        shift: u64,
        offsets: Vectors<S>,
        lanes: u64,
    ) -> Option<Self> {
        let (simd, words) = (offsets.simd(), offsets.words());
        let leads = each_chunk!(chunk => words[CHUNK * chunk]);
        let (step, lanes_with_room) = if words[0] == words[1] { (0, 1) } else { (Self::SIZE, CHUNK as u32) };
        let ramp = Vectors::lane_ids(simd).0[0] * step;
        let len = lanes_with_room * Self::SIZE;
        let starts = usable.start as u64..=usable.end.min(bytes.len()).checked_sub(len as usize)? as u64;
        let [a, b, c, d] = each_chunk!(chunk => leads[chunk] <= !len && starts.contains(&shift.wrapping_add(leads[chunk].into())));
        let expected = Vectors(each_chunk!(chunk => ramp + leads[chunk]));
        if lanes != ALL_LANES || !(a & b & c & d) || !(offsets ^ expected).are_zero(ALL_LANES) {
            return None;
        }
        let starts = each_chunk!(chunk => leads[chunk].wrapping_add(shift as u32));
        let order = if step == 0 { Order::Points(starts) } else { Order::Rows(starts) };
        Some(Window { bytes, offsets: offsets + shift as u32, lanes, order, element: PhantomData })
    }

    /// The same places in a table of the same size, such as a shadow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn over<'b>(self, bytes: &'b SharedBytes) -> Window<'b, S, T, N> {
        assert!(bytes.len() == self.bytes.len());
        Window { bytes, offsets: self.offsets, lanes: self.lanes, order: self.order, element: PhantomData }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn active(&self, chunk: usize) -> u64 {
        self.lanes >> (CHUNK * chunk) & 0xffff
    }

    /// `words` are the offsets. A chunk with no active lane is given the first active lane's offset.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pattern(&self, words: &Words, chunk: usize) -> Pattern<S> {
        let (simd, active, offsets) = (self.offsets.simd(), self.active(chunk), self.offsets.0[chunk]);
        if active == 0 {
            return Pattern::Same(words[lanes::first(self.lanes)]);
        }
        let leader = lanes::first(active) % CHUNK;
        let lead = words[CHUNK * chunk + leader];
        let start = lead.wrapping_sub(leader as u32 * Self::SIZE);
        let ramp = Vectors::lane_ids(simd).0[0] * Self::SIZE + start;
        if offsets.simd_ne(lead).to_bitmask() & active == 0 {
            Pattern::Same(lead)
        } else if offsets.simd_ne(ramp).to_bitmask() & active == 0
            && start as usize + CHUNK * Self::SIZE as usize <= self.bytes.len()
        {
            Pattern::Consecutive(start)
        } else {
            Pattern::Scattered(
                lanes::chunk_mask(simd, self.lanes, chunk).select(offsets, u32x16::splat(simd, lead)),
            )
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pointer<U>(&self, offset: u32) -> *mut U {
        self.bytes.start().wrapping_add(offset as usize).cast()
    }

    /// The waves that follow this one are likely to go on where its run ends.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prefetch_for_later_waves(&self) {
        #[cfg(target_arch = "x86_64")]
        if let Order::Run(start) = self.order {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let len = LANES as u32 * Self::SIZE;
            for line in (0..len).step_by(64) {
                // SAFETY: A prefetch is a hint, and may name any address.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(self.pointer(start.wrapping_add(2 * len + line))) }
            }
        }
    }

    /// Lanes outside the window get any value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(&self) -> [Vectors<S>; N] {
        let [a, b, c, d] = match self.order {
            Order::Rows(starts) => each_chunk!(chunk => self.load_chunk(Pattern::Consecutive(starts[chunk]))),
            Order::Points(starts) => each_chunk!(chunk => self.load_chunk(Pattern::Same(starts[chunk]))),
            Order::Run(start) => {
                let step = CHUNK as u32 * Self::SIZE;
                each_chunk!(chunk => self.load_chunk(Pattern::Consecutive(start + chunk as u32 * step)))
            }
            Order::Unknown => {
                let words = self.offsets.words();
                if size_of::<T>() == 4 && matches!(self.pattern(&words, 0), Pattern::Scattered(_)) {
                    let lead = Vectors::splat(self.offsets.simd(), words[lanes::first(self.lanes)]);
                    let offsets = self.offsets.select(self.lanes, lead);
                    each_chunk!(chunk => self.load_chunk(Pattern::Scattered(offsets.0[chunk])))
                } else {
                    each_chunk!(chunk => self.load_chunk(self.pattern(&words, chunk)))
                }
            }
        };
        let mut rows = [self.offsets; N];
        for i in 0..N {
            rows[i] = Vectors([a[i], b[i], c[i], d[i]]);
        }
        rows
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load_chunk(&self, pattern: Pattern<S>) -> [u32x16<S>; N] {
        let simd = self.offsets.simd();
        let mut columns = [self.offsets.0[0]; N];
        match pattern {
            Pattern::Same(offset) => {
                // SAFETY: The offset is that of a lane in the window.
                let elements = unsafe { self.pointer::<[T; N]>(offset).read_unaligned() };
                for i in 0..N {
                    columns[i] = u32x16::splat(simd, elements[i].into());
                }
            }
            Pattern::Consecutive(start) => {
                // SAFETY: The pattern says that there is room.
                let elements = unsafe { self.pointer::<[[T; N]; CHUNK]>(start).read_unaligned() };
                for (column, words) in columns.iter_mut().zip(&to_columns(simd, &elements)) {
                    *column = lanes::vector(simd, words);
                }
            }
            Pattern::Scattered(offsets) => {
                for (i, column) in columns.iter_mut().enumerate() {
                    *column = self.gather(offsets, i);
                }
            }
        }
        columns
    }

    /// `offsets` come from a [`Pattern::Scattered`]. Single loads are quicker than the host's own gather.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn gather(&self, offsets: u32x16<S>, element: usize) -> u32x16<S> {
        let (simd, base, offsets) =
            (offsets.simd, self.pointer::<T>(0).wrapping_add(element), offsets.to_array());
        // Four short chains of blends, and not one long one.
        let [a, b, c, d] = each_chunk!(quad => {
            let [a, b, c, d] = each_chunk!(lane => {
                // SAFETY: Each offset is that of a lane in the window. It is read as volatile, because the compiler
                // would otherwise take the vector apart, which is slower.
                let element = unsafe {
                    base.byte_add(std::ptr::read_volatile(&offsets[4 * quad + lane]) as usize).read_unaligned()
                };
                u32x16::splat(simd, element.into())
            });
            blend(0x8888, d, blend(0x4444, c, blend(0x2222, b, a)))
        });
        blend(0xff00, blend(0xf000, d, c), blend(0x00f0, b, a))
    }

    /// Unless other threads share the bytes, those of inactive lanes may be written back as they are.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn whole_chunks(&self, is_shared: bool) -> Option<[u32; CHUNKS]> {
        match self.order {
            Order::Run(start) if self.lanes == ALL_LANES || !is_shared => {
                Some(each_chunk!(chunk => start + (chunk * CHUNK) as u32 * Self::SIZE))
            }
            Order::Rows(starts) => Some(starts),
            _ => None,
        }
    }

    /// Of lanes that write one place, the highest wins.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn store(&self, rows: [Vectors<S>; N], is_shared: bool) {
        if !self.store_whole(rows, is_shared) {
            self.store_by_chunks(&rows);
        }
    }

    /// Returns false, having written nothing, if the lanes cannot be stored sixteen at a time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn store_whole(&self, mut rows: [Vectors<S>; N], is_shared: bool) -> bool {
        let Some(starts) = self.whole_chunks(is_shared) else { return false };
        if self.lanes != ALL_LANES {
            for (row, old) in rows.iter_mut().zip(self.load()) {
                *row = row.select(self.lanes, old);
            }
        }
        each_chunk!(chunk => {
            // SAFETY: Runs and rows have room for all lanes.
            unsafe { self.store_chunk(&rows, chunk, starts[chunk]) }
        });
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store_by_chunks(&self, rows: &[Vectors<S>; N]) {
        let (offsets, mut pending) = (self.offsets.words(), self.lanes);
        each_chunk!(chunk => {
            if let (0xffff, Pattern::Consecutive(start)) = (self.active(chunk), self.pattern(&offsets, chunk))
                && pending.trailing_zeros() as usize == CHUNK * chunk
            {
                // SAFETY: The pattern says that there is room.
                unsafe { self.store_chunk(rows, chunk, start) };
                pending &= !(0xffff << (CHUNK * chunk));
            }
        });
        if pending == 0 {
            return;
        }
        let mut words = [[0; LANES]; N];
        for i in 0..N {
            words[i] = rows[i].words();
        }
        for lane in lanes::each(pending) {
            let mut elements = [T::zeroed(); N];
            for i in 0..N {
                elements[i] = T::truncate(words[i][lane]);
            }
            // SAFETY: The offset is that of a lane in the window.
            unsafe { self.pointer::<[T; N]>(offsets[lane]).write_unaligned(elements) }
        }
    }

    /// Replaces each lane's elements in turn. No other thread may be doing the same.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn replace_each(&self, mut new: impl FnMut(usize, [T; N]) -> [T; N]) {
        let (offsets, start) = (self.offsets.words(), self.pointer::<[T; N]>(0));
        // SAFETY: The offset is that of a lane in the window.
        let mut replace = |lane: usize| unsafe {
            let place = start.byte_add(offsets[lane] as usize);
            place.write_unaligned(new(lane, place.read_unaligned()));
        };
        if self.lanes == ALL_LANES {
            // The host guesses better which loads meet a store if lanes do not share their instructions.
            for first in (0..LANES).step_by(CHUNK) {
                each_chunk!(quad => each_chunk!(lane => replace(first + 4 * quad + lane)));
            }
        } else {
            lanes::each(self.lanes).for_each(&mut replace)
        }
    }

    /// # Safety
    /// There must be room for sixteen lanes from `start`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn store_chunk(&self, rows: &[Vectors<S>; N], chunk: usize, start: u32) {
        let mut columns = [[0; CHUNK]; N];
        for i in 0..N {
            columns[i] = rows[i].0[chunk].to_array();
        }
        let elements = from_columns(self.offsets.simd(), columns);
        // SAFETY: The caller has seen to it.
        unsafe { self.pointer::<[[T; N]; CHUNK]>(start).write_unaligned(elements) }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn blend<S: Simd>(mask: u64, on: u32x16<S>, off: u32x16<S>) -> u32x16<S> {
    lanes::chunk_mask(on.simd, mask, 0).select(on, off)
}

/// Transposes the elements of sixteen lanes into one chunk for each register.
#[cfg_attr(not(debug_assertions), inline(always))]
fn to_columns<S: Simd, T: Element, const N: usize>(simd: S, elements: &[[T; N]; CHUNK]) -> [Chunk; N] {
    let flat = elements.as_flattened();
    let mut columns = [[0; CHUNK]; N];
    if size_of::<T>() == 4 && N != 3 {
        columns = bytemuck::pod_read_unaligned(bytemuck::bytes_of(elements));
    } else {
        for (i, &element) in flat.iter().enumerate() {
            let (column, lane) = if N == 3 { (i % N, i / N) } else { (i / CHUNK, i % CHUNK) };
            columns[column][lane] = element.into();
        }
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

#[cfg_attr(not(debug_assertions), inline(always))]
fn from_columns<S: Simd, T: Element, const N: usize>(simd: S, mut columns: [Chunk; N]) -> [[T; N]; CHUNK] {
    for _ in 0..shuffle_rounds(N) {
        let before = columns;
        for i in 0..N / 2 {
            let (low, high) =
                lanes::vector(simd, &before[i]).interleave(lanes::vector(simd, &before[i + N / 2]));
            (columns[2 * i], columns[2 * i + 1]) = (low.to_array(), high.to_array());
        }
    }
    if size_of::<T>() == 4 && N != 3 {
        return bytemuck::pod_read_unaligned(bytemuck::bytes_of(&columns));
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
