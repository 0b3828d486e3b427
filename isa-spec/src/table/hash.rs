//! The hash that the build script and the look-up share.

pub const SLOT_COUNT: usize = 1 << 12;
pub const EMPTY: u16 = u16::MAX;

/// The slots where a name may be, in the order to try them. Letter case makes no difference.
pub fn probes(name: &[u8]) -> impl Iterator<Item = usize> + use<> {
    let mix = |hash: u32, byte: &u8| hash.rotate_left(5).wrapping_add(hash) ^ u32::from(byte | 0x20);
    let start = name.iter().fold(0, mix).wrapping_mul(0x9e37_79b1) >> (32 - SLOT_COUNT.ilog2());
    (0..SLOT_COUNT).map(move |step| (start as usize + step) % SLOT_COUNT)
}
