//! Chips, and the properties in which they differ.

/// A revision of the instruction encoding. The CDNA chips are all `Gfx9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
}

/// Chips that share their instructions and opcodes, oldest first. The table has a column for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx900,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
}

impl Family {
    /// How many there are.
    pub const COUNT: usize = Family::Gfx950 as usize + 1;
}

/// Something that only some chips of a generation have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// Accumulation registers, `a0` to `a255`.
    Agprs,
    /// A kernel's three work-item ids arrive in `v0`, ten bits each.
    PackedWorkItemIds,
    /// Hardware sets up `flat_scratch`; kernels get no scratch descriptor or wave offset.
    ArchitectedFlatScratch,
    /// SRAM ECC can be on, and d16 loads then zero the other half of their register.
    SramEcc,
    /// d16 format and image data takes a whole register for each component.
    UnpackedD16,
    /// 8-bit floats follow the OCP formats, not the older ones that lack infinities and negative zero.
    OcpFp8,
    /// Memory instructions can be replayed after a page fault, and `xnack_mask` exists.
    Xnack,
    /// LDS has 16 banks, not 32.
    Lds16Banks,
    /// Every function must declare the same, fixed number of SGPRs.
    SgprInitBug,
    /// `v_fma_f32` runs at full rate.
    FastFma,
    /// Double precision runs at half rate or better.
    FastF64,
    /// `v_mad_mix*`.
    MadMix,
    /// `v_fma_mix*`, which takes the opcodes of `v_mad_mix*`.
    FmaMix,
    /// Conversions and matrix instructions for 8-bit floats.
    Fp8,
    /// Matrix instructions that read 32-bit floats at reduced precision.
    Xf32,
    /// VGPR and AGPR tuples start at an even register.
    AlignedVgprs,
    /// VGPRs and AGPRs share one file, and memory and matrix instructions take either kind.
    UnifiedVgprs,
    /// Kernel arguments can arrive in user SGPRs.
    KernargPreload,
    /// The additions of gfx908, which later CDNA chips keep: matrix instructions and float atomics.
    Gfx908Insts,
    /// The additions of gfx90a: f64 matrix instructions and atomics, packed f32 and 64-bit DPP.
    Gfx90aInsts,
    /// The additions of gfx940: sparse matrices, `v_mov_b64`, and the `sc0`, `sc1` and `nt` cache controls.
    Gfx940Insts,
    /// The additions of gfx950: scaled conversions and matrices, lane swaps and transposing LDS reads.
    Gfx950Insts,
}

/// One chip.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The name by number, such as `gfx803`.
    pub name: &'static str,
    /// Such as `fiji`.
    pub aliases: &'static [&'static str],
    /// Decides its encodings.
    pub generation: Generation,
    /// Decides its opcodes.
    pub family: Family,
    /// The lanes of a wave.
    pub wave_size: u32,
    /// The most LDS that one work-group can have, in bytes.
    pub lds_size: u32,
    /// What it has beyond its generation.
    pub features: &'static [Feature],
}

impl Target {
    /// The chip assumed when nothing names one: gfx900.
    pub const DEFAULT: &'static Target = &GFX900;

    /// Every chip, oldest first, then the withdrawn and generic ones.
    pub fn all() -> &'static [Target] {
        &TARGETS
    }

    /// Finds a chip by number or by name, in any letter case.
    pub fn find(name: &str) -> Option<&'static Target> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        TARGETS.iter().find(|target| matches(&target.name) || target.aliases.iter().any(matches))
    }

    /// Whether it lists the feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether the chip has `exp`, by which a shader hands on its results. gfx90a and later chips only compute.
    pub fn has_exports(&self) -> bool {
        crate::Spec::find("exp", self).is_some()
    }

    /// How many SGPRs an instruction can name by number.
    pub fn sgpr_count(&self) -> u16 {
        if self.generation >= Generation::Gfx8 { 102 } else { 104 }
    }
}

const fn chip(
    name: &'static str,
    aliases: &'static [&'static str],
    family: Family,
    features: &'static [Feature],
) -> Target {
    let generation = match family {
        Family::Gfx6 => Generation::Gfx6,
        Family::Gfx7 => Generation::Gfx7,
        Family::Gfx8 => Generation::Gfx8,
        _ => Generation::Gfx9,
    };
    let lds_kib = match family {
        Family::Gfx6 => 32,
        Family::Gfx950 => 160,
        _ => 64,
    };
    Target { name, aliases, generation, family, wave_size: 64, lds_size: lds_kib * 1024, features }
}

const GFX900: Target = chip("gfx900", &[], Family::Gfx900, VEGA);
const VEGA: &[Feature] = &[Feature::Xnack, Feature::FastFma, Feature::MadMix];

/// The features of gfx90a and every later CDNA chip, then those given.
macro_rules! cdna2 {
    ($($extra:expr),*) => {
        &[
            Xnack, FastFma, FastF64, FmaMix, SramEcc, Agprs, AlignedVgprs, UnifiedVgprs, PackedWorkItemIds,
            KernargPreload, Gfx908Insts, Gfx90aInsts, $($extra),*
        ]
    };
}

static TARGETS: [Target; 28] = {
    use Family::*;
    use Feature::*;
    let cdna3 = cdna2![Gfx940Insts, ArchitectedFlatScratch, Fp8, Xf32];
    [
        chip("gfx600", &["tahiti"], Gfx6, &[FastFma, FastF64]),
        chip("gfx601", &["pitcairn", "verde"], Gfx6, &[]),
        chip("gfx602", &["hainan", "oland"], Gfx6, &[]),
        chip("gfx700", &["kaveri"], Gfx7, &[]),
        chip("gfx701", &["hawaii"], Gfx7, &[FastFma, FastF64]),
        chip("gfx702", &[], Gfx7, &[FastFma, Lds16Banks]),
        chip("gfx703", &["kabini", "mullins"], Gfx7, &[Lds16Banks]),
        chip("gfx704", &["bonaire"], Gfx7, &[]),
        chip("gfx705", &[], Gfx7, &[Lds16Banks]),
        chip("gfx801", &["carrizo"], Gfx8, &[UnpackedD16, Xnack, FastFma, FastF64]),
        chip("gfx802", &["iceland", "tonga"], Gfx8, &[UnpackedD16, SgprInitBug]),
        chip("gfx803", &["fiji", "polaris10", "polaris11", "polaris12", "vegam"], Gfx8, &[UnpackedD16]),
        chip("gfx805", &["tongapro"], Gfx8, &[UnpackedD16, SgprInitBug]),
        chip("gfx810", &["stoney"], Gfx8, &[Xnack, Lds16Banks]),
        GFX900,
        chip("gfx902", &[], Gfx900, VEGA),
        chip("gfx904", &[], Gfx900, &[Xnack, FastFma, FmaMix]),
        chip("gfx906", &[], Gfx906, &[Xnack, FastFma, FastF64, FmaMix, SramEcc]),
        chip("gfx908", &[], Gfx908, &[Xnack, FastFma, FastF64, FmaMix, SramEcc, Agprs, Gfx908Insts]),
        chip("gfx909", &[], Gfx900, VEGA),
        chip("gfx90a", &[], Gfx90a, cdna2![]),
        chip("gfx90c", &[], Gfx900, VEGA),
        chip("gfx942", &[], Gfx942, cdna3),
        chip("gfx950", &[], Gfx950, cdna2![Gfx940Insts, ArchitectedFlatScratch, Fp8, OcpFp8, Gfx950Insts]),
        // These come last so that a search for a chip that has something finds a real one first.
        chip("gfx940", &[], Gfx942, cdna3),
        chip("gfx941", &[], Gfx942, cdna3),
        chip("gfx9-generic", &[], Gfx900, &[Xnack, FastFma]),
        chip("gfx9-4-generic", &[], Gfx942, cdna2![Gfx940Insts, ArchitectedFlatScratch]),
    ]
};
