//! Virtual and physical registers.

use isa_spec::{Feature, RegFile, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    Scalar,
    Vector,
}

/// A run of consecutive words. The physical SGPRs come first, then the VGPRs, then all virtual words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    pub first: u32,
    pub count: u8,
    pub bank: Bank,
}

impl Reg {
    const FIRST_VGPR: u32 = 256;
    pub const FIRST_VIRTUAL: u32 = 512;

    pub const FLAT_SCRATCH: Reg = Reg::named(isa_spec::Reg::FLAT_SCRATCH);
    pub const VCC: Reg = Reg::named(isa_spec::Reg::VCC);
    pub const M0: Reg = Reg::named(isa_spec::Reg::M0);
    pub const EXEC: Reg = Reg::named(isa_spec::Reg::EXEC);

    const fn named(reg: isa_spec::Reg) -> Reg {
        Reg::sgpr(reg.index as u32, reg.count)
    }

    pub const fn sgpr(number: u32, count: u8) -> Reg {
        Reg { first: number, count, bank: Bank::Scalar }
    }

    pub const fn vgpr(number: u32, count: u8) -> Reg {
        Reg { first: Reg::FIRST_VGPR + number, count, bank: Bank::Vector }
    }

    pub fn physical(bank: Bank, number: u32, count: u8) -> Reg {
        if bank == Bank::Scalar { Reg::sgpr(number, count) } else { Reg::vgpr(number, count) }
    }

    pub fn is_virtual(self) -> bool {
        self.first >= Reg::FIRST_VIRTUAL
    }

    /// Whether this is VCC, M0, EXEC or another register that the allocator never hands out.
    pub fn is_special(self) -> bool {
        (Reg::FLAT_SCRATCH.first..Reg::FIRST_VGPR).contains(&self.first)
    }

    /// A physical register's number in its bank.
    pub fn number(self) -> u32 {
        self.first % Reg::FIRST_VGPR
    }

    pub fn part(self, offset: usize, count: u8) -> Reg {
        Reg { first: self.first + offset as u32, count, ..self }
    }

    pub fn word(self, offset: usize) -> Reg {
        self.part(offset, 1)
    }

    /// Where its first word stands in a table of all words.
    pub fn index(self) -> usize {
        self.first as usize
    }

    pub fn indices(self) -> std::ops::Range<usize> {
        self.index()..self.index() + usize::from(self.count)
    }

    pub fn overlaps(self, other: Reg) -> bool {
        self.index() < other.indices().end && other.index() < self.indices().end
    }

    pub fn to_isa(self) -> isa_spec::Reg {
        let file = if self.bank == Bank::Scalar { RegFile::Scalar } else { RegFile::Vector };
        isa_spec::Reg { file, index: self.number() as u16, count: self.count }
    }
}

/// What the number of a tuple's first register must be a multiple of.
pub fn alignment(bank: Bank, count: u8, target: &Target) -> u32 {
    match (bank, count) {
        (_, 1) => 1,
        (Bank::Scalar, 2) => 2,
        (Bank::Scalar, _) => 4,
        (Bank::Vector, _) => 1 + u32::from(target.has(Feature::AlignedVgprs)),
    }
}

/// The pool of physical registers that a virtual one is given from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Vector,
    /// A VGPR that is written in lanes which the control flow has switched off.
    WholeWave,
}

impl Class {
    pub fn bank(self) -> Bank {
        if self == Class::Scalar { Bank::Scalar } else { Bank::Vector }
    }
}

/// The virtual registers of a function.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// For each virtual word, the whole register that it is part of.
    words: Vec<(Reg, Class)>,
}

impl Registers {
    pub fn add(&mut self, bank: Bank, count: u8) -> Reg {
        let reg = Reg { first: self.word_count() as u32, count, bank };
        let class = if bank == Bank::Scalar { Class::Scalar } else { Class::Vector };
        self.words.extend(std::iter::repeat_n((reg, class), count.into()));
        reg
    }

    pub fn add_mask(&mut self) -> Reg {
        self.add(Bank::Scalar, 2)
    }

    /// A new register of the same size and class.
    pub fn add_like(&mut self, model: Reg) -> Reg {
        let reg = self.add(model.bank, model.count);
        if self.class(model.index()) == Class::WholeWave {
            self.make_whole_wave(reg);
        }
        reg
    }

    /// Physical words included.
    pub fn word_count(&self) -> usize {
        Reg::FIRST_VIRTUAL as usize + self.words.len()
    }

    /// The register that a virtual word was made as part of.
    pub fn whole(&self, word: usize) -> Reg {
        self.words[word - Reg::FIRST_VIRTUAL as usize].0
    }

    pub fn class(&self, word: usize) -> Class {
        self.words[word - Reg::FIRST_VIRTUAL as usize].1
    }

    pub fn make_whole_wave(&mut self, reg: Reg) {
        for word in self.whole(reg.index()).indices() {
            self.words[word - Reg::FIRST_VIRTUAL as usize].1 = Class::WholeWave;
        }
    }
}
