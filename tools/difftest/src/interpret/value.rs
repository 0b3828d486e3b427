//! Values as the IR knows them: bits, and what is not settled about them.

pub const LANES: usize = 64;
pub const ALL_LANES: u64 = u64::MAX;

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn has_lane(mask: u64, lane: usize) -> bool {
    mask >> (lane % LANES) & 1 != 0
}

/// All four lanes of each quad that has a lane in the mask.
pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

#[inline(always)]
pub fn low_bits(width: u32) -> u64 {
    1u64.checked_shl(width).unwrap_or(0).wrapping_sub(1)
}

#[inline(always)]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64 - width.clamp(1, 64);
    (bits << unused).cast_signed() >> unused
}

/// Maps the bits of floats to integers in the same order, with -0 below +0.
pub fn float_rank(bits: u64, width: u32) -> i64 {
    let magnitude = (bits & low_bits(width - 1)).cast_signed();
    if bits >> (width - 1) & 1 == 0 { magnitude } else { -magnitude - 1 }
}

/// What other bits correct code may have in place of a [`Scalar`]'s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Doubt {
    #[default]
    None,
    Poison,
    /// These bits are `undef`, so that a branch on them is undefined behaviour.
    Undef(u64),
    /// These bits have some value, but the IR does not say which.
    Open(u64),
    /// The address of a variable or a function, which the interpreter lays out in a way of its own.
    Address,
    /// Any NaN. These are its sign and payload bits.
    Nan(u64),
    /// Any float from the one with the first bits to the one with the second.
    Between(u64, u64),
}

/// One lane's integer, float or pointer, or 64 bits of a wider one. Bits above its width are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scalar {
    /// One of the values that the IR allows.
    pub bits: u64,
    pub doubt: Doubt,
}

impl From<u64> for Scalar {
    #[inline(always)]
    fn from(bits: u64) -> Self {
        Scalar { bits, doubt: Doubt::None }
    }
}

impl From<bool> for Scalar {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        u64::from(truth).into()
    }
}

impl Scalar {
    pub const ZERO: Scalar = Scalar { bits: 0, doubt: Doubt::None };
    pub const POISON: Scalar = Scalar { bits: 0, doubt: Doubt::Poison };

    pub fn undef(width: u32) -> Scalar {
        Scalar { bits: 0, doubt: Doubt::Undef(low_bits(width)) }
    }

    pub fn open(width: u32) -> Scalar {
        Scalar::partly_open(0, low_bits(width))
    }

    pub fn partly_open(bits: u64, unknown: u64) -> Scalar {
        Scalar { bits, doubt: if unknown == 0 { Doubt::None } else { Doubt::Open(unknown) } }
    }

    pub fn address(bits: u64) -> Scalar {
        Scalar { bits, doubt: Doubt::Address }
    }

    /// A value whose unknown bits come from `sources`, and which is poison if one of them is.
    pub fn derived(bits: u64, unknown: u64, sources: &[Scalar]) -> Scalar {
        if sources.iter().any(|source| source.is_poison()) {
            Scalar::POISON
        } else if unknown != 0 && sources.iter().any(|source| source.is_undefined()) {
            Scalar { bits, doubt: Doubt::Undef(unknown) }
        } else {
            Scalar::partly_open(bits, unknown)
        }
    }

    #[inline(always)]
    pub fn is_sure(self) -> bool {
        matches!(self.doubt, Doubt::None)
    }

    #[inline(always)]
    pub fn is_poison(self) -> bool {
        matches!(self.doubt, Doubt::Poison)
    }

    pub fn is_undefined(self) -> bool {
        matches!(self.doubt, Doubt::Poison | Doubt::Undef(_))
    }

    /// Whether correct code may hold garbage for some of it.
    pub fn may_be_garbage(self) -> bool {
        matches!(self.doubt, Doubt::Poison | Doubt::Undef(_) | Doubt::Open(_))
    }

    /// The bits that may be other than they are.
    pub fn unknown(self, width: u32) -> u64 {
        let smeared = |bits: u64| low_bits(64 - bits.leading_zeros());
        match self.doubt {
            Doubt::None => 0,
            Doubt::Poison | Doubt::Address => low_bits(width),
            Doubt::Undef(mask) | Doubt::Open(mask) | Doubt::Nan(mask) => mask,
            Doubt::Between(low, high) => match (low ^ high) & !low_bits(width - 1) {
                0 => smeared(low ^ high),
                sign => sign | smeared((low | high) & !sign),
            },
        }
    }

    /// Whether correct code may have these bits for it.
    pub fn allows(self, bits: u64, width: u32) -> bool {
        match self.doubt {
            Doubt::Between(low, high) => {
                (float_rank(low, width)..=float_rank(high, width)).contains(&float_rank(bits, width))
            }
            Doubt::Nan(mask) if bits & mask & low_bits(width - 1) == 0 => false,
            _ => (self.bits ^ bits) & low_bits(width) & !self.unknown(width) == 0,
        }
    }

    /// Some of its bits, as a value of their own.
    #[inline]
    pub fn field(self, width: u32, first: u32, count: u32) -> Scalar {
        let cut = |bits: u64| bits >> first & low_bits(count);
        if count == width { self } else { Scalar::derived(cut(self.bits), cut(self.unknown(width)), &[self]) }
    }

    /// With the bits of `high` above its own `width`.
    pub fn joined(self, width: u32, high: Scalar, high_width: u32) -> Scalar {
        if width == 0 {
            return high;
        }
        let unknown = self.unknown(width) | high.unknown(high_width) << width;
        Scalar::derived(self.bits | high.bits << width, unknown, &[self, high])
    }

    /// The same bits, of which none can be relied on.
    pub fn left_open(self, width: u32) -> Scalar {
        Scalar::derived(self.bits, low_bits(width), &[self])
    }

    /// Either of two values.
    pub fn or(self, other: Scalar, width: u32) -> Scalar {
        if self == other {
            return self;
        }
        let unknown = self.unknown(width) | other.unknown(width) | self.bits ^ other.bits;
        Scalar::derived(self.bits, unknown, &[self, other])
    }
}

/// Cuts a run of bits, given as pieces with their widths, into pieces of other widths.
pub fn repack(
    pieces: impl IntoIterator<Item = (Scalar, u32)>,
    widths: impl IntoIterator<Item = u32>,
) -> impl Iterator<Item = Scalar> {
    let mut pieces = pieces.into_iter();
    let (mut current, mut used) = ((Scalar::ZERO, 0), 0);
    widths.into_iter().map(move |width| {
        let (mut whole, mut filled) = (Scalar::ZERO, 0);
        while filled < width {
            if used == current.1 {
                (current, used) = (pieces.next().unwrap_or((Scalar::open(64), 64)), 0);
            }
            let count = (width - filled).min(current.1 - used);
            whole = whole.joined(filled, current.0.field(current.1, used, count), count);
            (filled, used) = (filled + count, used + count);
        }
        whole
    })
}

/// A [`Scalar`] for each lane of a wave.
#[derive(Clone, Debug)]
pub struct Slot {
    pub bits: [u64; LANES],
    /// The lanes for which `doubts` counts.
    pub doubtful: u64,
    doubts: Option<Box<[Doubt; LANES]>>,
}

impl Default for Slot {
    fn default() -> Self {
        Slot { bits: [0; LANES], doubtful: 0, doubts: None }
    }
}

impl Slot {
    pub fn splat(value: Scalar) -> Slot {
        let doubts = (!value.is_sure()).then(|| Box::new([value.doubt; LANES]));
        Slot { bits: [value.bits; LANES], doubtful: if doubts.is_some() { ALL_LANES } else { 0 }, doubts }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Scalar {
        let doubt = match &self.doubts {
            Some(doubts) if has_lane(self.doubtful, lane) => doubts[lane % LANES],
            _ => Doubt::None,
        };
        Scalar { bits: self.bits[lane % LANES], doubt }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Scalar) {
        self.bits[lane % LANES] = value.bits;
        if value.is_sure() {
            self.doubtful &= !(1 << (lane % LANES));
        } else {
            self.set_doubt(lane % LANES, value.doubt);
        }
    }

    #[inline(never)]
    fn set_doubt(&mut self, lane: usize, doubt: Doubt) {
        self.doubtful |= 1 << lane;
        self.doubts.get_or_insert_with(|| Box::new([Doubt::None; LANES]))[lane] = doubt;
    }

    pub fn set_sure(&mut self, bits: &[u64; LANES], lanes: u64) {
        if lanes == ALL_LANES {
            self.bits = *bits;
        } else {
            each_lane(lanes).for_each(|lane| self.bits[lane] = bits[lane]);
        }
        self.doubtful &= !lanes;
    }

    pub fn copy_from(&mut self, source: &Slot, lanes: u64) {
        self.set_sure(&source.bits, lanes);
        each_lane(source.doubtful & lanes).for_each(|lane| self.set_doubt(lane, source.get(lane).doubt));
    }

    /// The lanes whose lowest bit is set.
    pub fn truths(&self) -> u64 {
        self.bits.iter().enumerate().fold(0, |mask, (lane, bits)| mask | (bits & 1) << lane)
    }

    pub fn is_same_as(&self, other: &Slot) -> bool {
        self.bits == other.bits
            && self.doubtful == other.doubtful
            && each_lane(self.doubtful).all(|lane| self.get(lane) == other.get(lane))
    }
}

/// Copies some lanes from one slot of a frame to another.
pub fn copy_slot(slots: &mut [Slot], to: usize, from: usize, lanes: u64) {
    if let Ok([to, from]) = slots.get_disjoint_mut([to, from]) {
        to.copy_from(from, lanes);
    }
}
