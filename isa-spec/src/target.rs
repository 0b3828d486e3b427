//! Chips, and the properties in which they differ.

/// A revision of the instruction encoding. The CDNA chips are all `Gfx9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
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
}

/// One chip.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The name by number, such as `gfx803`.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub generation: Generation,
    pub wave_size: u32,
    /// The most LDS that one work-group can have, in bytes.
    pub lds_size: u32,
    pub features: &'static [Feature],
}

impl Target {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
