//! One row of the instruction table.

/// The instruction format, which also tells the unit that executes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// MFMA and SMFMAC.
    Matrix,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
    Exp,
}

/// State that an instruction uses without naming it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Implicit {
    Exec,
    Vcc,
    Scc,
    M0,
    Mode,
}

/// What the table says about one mnemonic, on the chips where it has one meaning.
#[derive(Debug, PartialEq)]
pub struct Spec {
    /// Lower case, as LLVM prints it, without `_e32`, `_e64`, `_sdwa` or `_dpp`.
    pub mnemonic: &'static str,
    pub format: Format,
    pub reads: &'static [Implicit],
    pub writes: &'static [Implicit],
    pub description: &'static str,
}
