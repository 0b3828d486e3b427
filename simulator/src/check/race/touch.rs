//! What is remembered about a word of memory, and when a new access conflicts with it.

/// Later kinds hide earlier ones of the same wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Assembly does not tell an atomic load from a plain one, but only the first is worth repeating.
    #[default]
    Poll,
    Read,
    Atomic,
    Write,
}

/// An access to some bytes of a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Touch {
    /// How many barriers came before. 0 stands for no access at all.
    pub phase: u32,
    pub kind: Kind,
    /// Other waves of the work-group did the same.
    pub several: bool,
    pub bytes: u8,
    pub wave: u8,
    pub site: u32,
}

/// A touch in one word, laid out so that the greater of two by one wave is the one to keep.
pub mod tag {
    pub const PHASE: u32 = 24;
    pub const KIND: u32 = 22;
    pub const SEVERAL: u32 = 21;
    pub const BYTES: u32 = 17;
    pub const WAVE: u32 = 13;
    /// Sites from here on are not told apart.
    pub const LAST_SITE: u32 = (1 << WAVE) - 1;
    pub const LAST_PHASE: u32 = u32::MAX >> PHASE;
}

impl Touch {
    #[inline(always)]
    pub fn packed(self) -> u32 {
        self.phase << tag::PHASE
            | (self.kind as u32) << tag::KIND
            | u32::from(self.several) << tag::SEVERAL
            | u32::from(self.bytes) << tag::BYTES
            | u32::from(self.wave) << tag::WAVE
            | self.site.min(tag::LAST_SITE)
    }

    #[inline(always)]
    pub fn unpacked(word: u32) -> Touch {
        Touch {
            phase: word >> tag::PHASE,
            kind: [Kind::Poll, Kind::Read, Kind::Atomic, Kind::Write][(word >> tag::KIND) as usize % 4],
            several: word >> tag::SEVERAL & 1 != 0,
            bytes: (word >> tag::BYTES) as u8 % 16,
            wave: (word >> tag::WAVE) as u8 % 16,
            site: word & tag::LAST_SITE,
        }
    }

    /// Whether the order of two accesses by different waves matters, with nothing in the code to settle it.
    #[inline(always)]
    pub fn conflicts_with(self, other: Touch) -> bool {
        let (weaker, stronger) = (self.kind.min(other.kind), self.kind.max(other.kind));
        self.bytes & other.bytes != 0 && weaker != Kind::Poll && (weaker != stronger || weaker == Kind::Write)
    }

    /// What to remember after `new`. `is_other` says that it comes from another wave, and may be at the same time.
    #[inline(always)]
    pub fn followed_by(self, new: Touch, is_other: bool) -> Touch {
        let overlaps = self.bytes & new.bytes != 0;
        match self.kind.cmp(&new.kind) {
            // Together, a read and an atomic conflict with all that a write does.
            _ if overlaps && !is_other && (self.kind, new.kind) == (Kind::Atomic, Kind::Read) => {
                Touch { kind: Kind::Write, ..new }
            }
            _ if overlaps && !is_other && (self.kind, new.kind) == (Kind::Read, Kind::Atomic) => {
                Touch { kind: Kind::Write, ..self }
            }
            std::cmp::Ordering::Equal if !is_other => Touch { bytes: self.bytes | new.bytes, ..self },
            std::cmp::Ordering::Equal if overlaps && new.kind != Kind::Write => {
                Touch { several: true, bytes: self.bytes & new.bytes, ..self }
            }
            std::cmp::Ordering::Greater if new.kind != Kind::Poll || self.kind != Kind::Read => self,
            _ => new,
        }
    }
}
