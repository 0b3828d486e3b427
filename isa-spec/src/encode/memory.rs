//! The LDS, buffer, image, flat and export formats.

use super::{Bits, Encoder};
use crate::{Feature, Flag, Format, Role};

/// In the base field of a global or scratch instruction, stands for `off`.
pub(crate) const NO_BASE: u32 = 0x7f;

impl Encoder<'_> {
    fn has_agpr_data(&self) -> bool {
        self.is_agpr(Role::Dst) || self.is_agpr(Role::Data0)
    }

    pub(super) fn ds(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        let (address, data) = match self.inst.spec.has(Flag::DataInAddressField) {
            true => (self.code(Role::Data0), 0),
            false => (self.code(Role::Address), self.code(Role::Data0)),
        };
        let gds_bit = if self.is_old { 17 } else { 16 };
        Bits::format(6, 0x36)
            .put(0, 16, modifiers.offset as u32)
            .put(0, 8, modifiers.offset0)
            .put(8, 8, modifiers.offset1)
            .flag(gds_bit, modifiers.gds)
            .put(gds_bit + 1, 8, self.opcode)
            .flag(25, self.has_agpr_data())
            .put(32, 8, address)
            .put(40, 8, data)
            .put(48, 8, self.code(Role::Data1))
            .put(56, 8, self.code(Role::Dst))
    }

    /// The registers of buffer and image instructions, which are in the same places.
    fn with_descriptor(&self, bits: Bits) -> Bits {
        let data = self.either(Role::Data0, Role::Dst);
        bits.put(32, 8, self.code(Role::Address)).put(40, 8, data).put(48, 5, self.code(Role::Base) / 4)
    }

    pub(super) fn buffer(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        let bits = if self.inst.spec.format == Format::Mubuf {
            let bits = Bits::format(6, 0x38).put(18, 7, self.opcode).flag(16, modifiers.lds);
            bits.flag(if self.is_old { 54 } else { 17 }, modifiers.slc).flag(15, modifiers.sc1)
        } else {
            let bits =
                Bits::format(6, 0x3a).put(19, 4, modifiers.data_format).put(23, 3, modifiers.number_format);
            bits.put(if self.is_old { 16 } else { 15 }, 4, self.opcode)
                .flag(54, modifiers.slc)
                .flag(53, modifiers.sc1)
        };
        self.with_descriptor(bits)
            .put(0, 12, modifiers.offset as u32)
            .flag(12, modifiers.offen)
            .flag(13, modifiers.idxen)
            .flag(14, modifiers.glc)
            .flag(15, modifiers.addr64)
            .flag(55, modifiers.tfe || self.has_agpr_data())
            .put(56, 8, self.code(Role::Offset))
    }

    pub(super) fn image(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        self.with_descriptor(Bits::format(6, 0x3c))
            .flag(7, modifiers.sc1)
            .put(8, 4, modifiers.dmask)
            .flag(12, modifiers.unorm)
            .flag(13, modifiers.glc)
            .flag(14, modifiers.da)
            .flag(15, modifiers.r128 || modifiers.a16)
            .flag(16, modifiers.tfe || self.has_agpr_data())
            .flag(17, modifiers.lwe)
            .put(18, 7, self.opcode)
            .flag(25, modifiers.slc)
            .put(53, 5, self.code(Role::Sampler) / 4)
            .flag(63, modifiers.d16)
    }

    pub(super) fn flat(&self) -> Bits {
        let (format, modifiers) = (self.inst.spec.format, &self.inst.modifiers);
        let base = if self.inst.reg(Role::Base).is_some() { self.code(Role::Base) } else { NO_BASE };
        let (segment, base) = match format {
            Format::Scratch => (1u8, base),
            Format::Global => (2, base),
            _ => (0, 0),
        };
        // From gfx940 the opcode says that a load goes to LDS, and this bit that scratch has a VGPR address.
        let bit_13 = match self.target.has(Feature::Gfx940Insts) {
            true => format == Format::Scratch && self.inst.reg(Role::Address).is_some(),
            false => modifiers.lds,
        };
        Bits::format(6, 0x37)
            .put(0, 13, modifiers.offset as u32)
            .flag(13, bit_13)
            .put(14, 2, segment)
            .flag(16, modifiers.glc)
            .flag(17, modifiers.slc)
            .put(18, 7, self.opcode)
            .flag(25, modifiers.sc1)
            .put(32, 8, self.code(Role::Address))
            .put(40, 8, self.code(Role::Data0))
            .put(48, 7, base)
            .flag(55, self.has_agpr_data())
            .put(56, 8, self.code(Role::Dst))
    }

    pub(super) fn export(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        let mut bits = Bits::format(6, if self.is_old { 0x3e } else { 0x31 })
            .put(4, 6, self.code(Role::Imm))
            .flag(10, modifiers.compr)
            .flag(11, modifiers.done)
            .flag(12, modifiers.vm);
        // Compressed, each register fills two channels.
        let (roles, channels): (&[Role], u32) = match modifiers.compr {
            true => (&[Role::Src0, Role::Src2], 2),
            false => (&[Role::Src0, Role::Src1, Role::Src2, Role::Src3], 1),
        };
        for (index, &role) in (0..).zip(roles) {
            let enabled = if self.inst.reg(role).is_some() { 3u8 } else { 0 };
            bits = bits.put(index * channels, channels, enabled).put(32 + 8 * index, 8, self.code(role));
        }
        bits
    }
}
