//! Attributes and calling conventions.

use super::{Constant, Name, Type};

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValueAttributes {
    pub inreg: bool,
    pub zeroext: bool,
    pub signext: bool,
    pub noalias: bool,
    pub noundef: bool,
    pub nonnull: bool,
    pub readnone: bool,
    pub readonly: bool,
    pub writeonly: bool,
    /// In bytes.
    pub align: Option<u64>,
    /// In bytes.
    pub dereferenceable: Option<u64>,
    pub byval: Option<Type>,
    pub byref: Option<Type>,
    pub sret: Option<Type>,
    /// What an indirect operand of inline assembly points to.
    pub elementtype: Option<Type>,
    /// If not empty, each element lies in one of these half-open ranges, which may wrap.
    pub ranges: Vec<(Constant, Constant)>,
    /// The classes of float that the value is not in, as a mask of `llvm.is.fpclass`.
    pub nofpclass: u16,
}

/// The names that `nofpclass` takes, each with its mask. Unions come before their parts.
pub const FLOAT_CLASSES: [(&str, u16); 16] = [
    ("all", 0x3ff),
    ("nan", 0x003),
    ("snan", 0x001),
    ("qnan", 0x002),
    ("inf", 0x204),
    ("ninf", 0x004),
    ("pinf", 0x200),
    ("norm", 0x108),
    ("nnorm", 0x008),
    ("pnorm", 0x100),
    ("sub", 0x090),
    ("nsub", 0x010),
    ("psub", 0x080),
    ("zero", 0x060),
    ("nzero", 0x020),
    ("pzero", 0x040),
];

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// As they are spelled, such as `nounwind` or `memory(none)`.
    pub keywords: Vec<Name>,
    /// `"key"="value"`; the value is empty if there is none.
    pub strings: Vec<(Name, Name)>,
}

impl Attributes {
    /// Whether there is such a keyword or key.
    pub fn has(&self, name: &str) -> bool {
        self.keywords.iter().any(|keyword| keyword == name) || self.get(name).is_some()
    }

    /// The value of a string attribute. The last one counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

keywords! {
    CallingConv {
        C = "ccc",
        Fast = "fastcc",
        Cold = "coldcc",
        /// Also written `spir_kernel`.
        Kernel = "amdgpu_kernel",
        Vertex = "amdgpu_vs",
        Geometry = "amdgpu_gs",
        Pixel = "amdgpu_ps",
        Compute = "amdgpu_cs",
        Hull = "amdgpu_hs",
        Local = "amdgpu_ls",
        Export = "amdgpu_es",
        Gfx = "amdgpu_gfx",
        GfxWholeWave = "amdgpu_gfx_whole_wave",
        Chain = "amdgpu_cs_chain",
        ChainPreserve = "amdgpu_cs_chain_preserve",
        /// Any convention that is not AMDGPU's.
        Foreign = "anyregcc",
    }
}

impl CallingConv {
    /// Whether this is a stage of the graphics pipeline, or a compute shader.
    pub fn is_shader(self) -> bool {
        (Self::Vertex..=Self::Export).contains(&self)
    }

    /// Whether hardware launches such a function: a kernel or a shader.
    pub fn is_entry(self) -> bool {
        self == Self::Kernel || self.is_shader()
    }
}
