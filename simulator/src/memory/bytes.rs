//! Bytes that the waves of several threads read and write at once, as they do on a GPU.
//!
//! Kernels may race. Per-word atomics would rule out vector moves, so plain accesses go through raw
//! pointers instead: no reference to the bytes exists while they are shared, every bit pattern is valid,
//! and nothing that is read is trusted as an index without a check.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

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
    /// A vector that straddles two cache lines is slow to load after a store. Large buffers are not worth moving.
    fn alignment(len: usize) -> usize {
        if len <= 1 << 20 { 64 } else { align_of::<AtomicU64>() }
    }

    pub fn new(mut storage: Vec<u8>) -> Self {
        let len = storage.len();
        let (alignment, mut skipped) = (Self::alignment(len), 0);
        if len > 0 && storage.as_ptr().align_offset(alignment) != 0 {
            storage.reserve_exact(alignment);
            storage.resize(len + alignment, 0);
            skipped = storage.as_ptr().align_offset(alignment);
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

    /// For host code.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.start.expose_provenance()
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start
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

                if contended {
                    cell.update(SeqCst, SeqCst, |old| new(old.into()) as $integer).into()
                } else {
                    let old = cell.load(std::sync::atomic::Ordering::Relaxed);
                    cell.store(new(old.into()) as $integer, std::sync::atomic::Ordering::Relaxed);
                    old.into()
                }
            }};
        }
        if size == 4 { update!(AtomicU32, u32) } else { update!(AtomicU64, u64) }
    }
}
