//! A code object apart from its file format: what the reader finds, and what the assembler hands the writer.

use std::collections::BTreeMap;

use crate::Target;
pub(crate) use crate::assembler::Flags;

pub(crate) struct CodeObject {
    pub header: Header,
    /// The sections have addresses, and only the relocations that a loader applies are left.
    pub is_linked: bool,
    /// Those that are loaded.
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// The note of HSA or PAL.
    pub metadata: Option<rmpv::Value>,
    /// `.AMDGPU.config`: registers and their values, for one function after another.
    pub config: Vec<u32>,
}

impl CodeObject {
    /// A compiler writes metadata. Every function but a kernel is then callable.
    pub fn is_compiled_for_hsa(&self) -> bool {
        matches!(self.header.system, System::Hsa(_)) && self.metadata.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    /// With the version of the code object.
    Hsa(u8),
    Pal,
    Mesa,
    Unknown,
}

pub(crate) struct Header {
    pub system: System,
    pub target: &'static Target,
    pub xnack: Option<bool>,
    pub sram_ecc: Option<bool>,
}

pub(crate) struct Section {
    pub name: String,
    pub flags: Flags,
    pub address: u64,
    pub alignment: u64,
    pub size: u64,
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// By offset.
    pub relocations: BTreeMap<u64, Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    At { section: usize, offset: u64 },
    Undefined,
    Absolute(u64),
    Common { alignment: u64 },
    Lds { alignment: u64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SymbolType {
    #[default]
    Unstated,
    Object,
    Function,
    /// A function that starts with an `amd_kernel_code_t`.
    KernelCode,
}

impl SymbolType {
    pub fn is_function(self) -> bool {
        matches!(self, SymbolType::Function | SymbolType::KernelCode)
    }
}

/// In the order of their numbers in ELF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

/// In the order of their numbers in ELF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Visibility {
    #[default]
    Default,
    Internal,
    Hidden,
    Protected,
}

pub(crate) struct Symbol {
    pub name: String,
    pub place: Place,
    pub size: u64,
    pub ty: SymbolType,
    pub binding: Binding,
    pub visibility: Visibility,
}

impl Symbol {
    /// No other object can take its place.
    pub fn is_final(&self) -> bool {
        self.binding == Binding::Local || self.visibility != Visibility::Default
    }
}

/// What a relocation is measured from, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Symbol(usize),
    Section(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub kind: RelocationKind,
    pub anchor: Anchor,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RelocationKind {
    /// As in LLVM's "User Guide for AMDGPU Backend".
    pub number: u32,
    /// What follows the symbol in assembly.
    pub suffix: &'static str,
    /// How many bytes it fills.
    pub width: u64,
}

impl RelocationKind {
    pub const ABS32_LO: Self = Self::new(1, "@abs32@lo", 4);
    pub const ABS64: Self = Self::new(3, "", 8);
    pub const REL32: Self = Self::new(4, "@rel32@lo", 4);
    pub const REL64: Self = Self::new(5, "@rel64", 8);
    pub const ABS32: Self = Self::new(6, "@abs32@lo", 4);
    pub const REL32_LO: Self = Self::new(10, "@rel32@lo", 4);
    pub const REL32_HI: Self = Self::new(11, "@rel32@hi", 4);
    /// The field of a branch.
    pub const REL16: Self = Self::new(14, "", 2);

    /// Of two with one suffix, the suffix means the first.
    pub const ALL: [Self; 12] = [
        Self::ABS32_LO,
        Self::new(2, "@abs32@hi", 4),
        Self::ABS64,
        Self::REL64,
        Self::new(7, "@gotpcrel", 4),
        Self::new(8, "@gotpcrel32@lo", 4),
        Self::new(9, "@gotpcrel32@hi", 4),
        Self::REL32_LO,
        Self::REL32_HI,
        Self::REL16,
        Self::REL32,
        Self::ABS32,
    ];

    const fn new(number: u32, suffix: &'static str, width: u64) -> Self {
        RelocationKind { number, suffix, width }
    }
}
