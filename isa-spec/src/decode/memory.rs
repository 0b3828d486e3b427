//! The LDS, buffer, image, flat and export formats.

use super::fields::Fields;
use crate::encode::NO_BASE;
use crate::{Feature, Flag, Format, Role, Value};

impl Fields {
    /// Reads the bit that puts the data in AGPRs. Returns it if the chip has another use for it.
    fn data_file(&mut self, bit: u32) -> bool {
        let is_set = self.word.flag(bit);
        for role in [Role::Dst, Role::Data0, Role::Data1] {
            self.role(role).is_agpr = is_set;
        }
        is_set && !self.target.has(Feature::UnifiedVgprs)
    }

    fn load_to_lds(&mut self, is_set: bool) {
        self.modifiers.lds = is_set || self.spec.has(Flag::Lds);
        self.role(Role::Dst).is_left_out = is_set && self.spec.has(Flag::MayLoadToLds);
    }

    pub(super) fn ds(&mut self) {
        let word = self.word;
        self.register(Role::Address, 32);
        self.register(Role::Data0, if self.spec.has(Flag::DataInAddressField) { 32 } else { 40 });
        self.register(Role::Data1, 48);
        self.register(Role::Dst, 56);
        self.data_file(25);
        let modifiers = &mut self.modifiers;
        modifiers.offset = word.get(0, 16) as i32;
        (modifiers.offset0, modifiers.offset1) = (word.byte(0, 8), word.byte(8, 8));
        modifiers.gds = word.flag(if self.is_old { 17 } else { 16 });
    }

    /// The registers of buffer and image instructions, which are in the same places.
    fn with_descriptor(&mut self) {
        self.register(Role::Address, 32);
        self.register(Role::Data0, 40);
        self.register(Role::Dst, 40);
        self.role(Role::Base).code = 4 * self.word.get(48, 5);
    }

    pub(super) fn buffer(&mut self) {
        let (word, is_typed) = (self.word, self.spec.format == Format::Mtbuf);
        self.with_descriptor();
        self.code(Role::Offset, 56, 8);
        self.load_to_lds(!is_typed && word.flag(16));
        self.modifiers.tfe = self.data_file(55);
        let modifiers = &mut self.modifiers;
        modifiers.offset = word.get(0, 12) as i32;
        (modifiers.offen, modifiers.idxen, modifiers.glc) = (word.flag(12), word.flag(13), word.flag(14));
        modifiers.addr64 = self.is_old && word.flag(15);
        modifiers.slc = word.flag(if is_typed || self.is_old { 54 } else { 17 });
        modifiers.sc1 = word.flag(if is_typed { 53 } else { 15 });
        (modifiers.data_format, modifiers.number_format) = (word.byte(19, 4), word.byte(23, 3));
    }

    pub(super) fn image(&mut self) {
        let word = self.word;
        self.with_descriptor();
        self.role(Role::Sampler).code = 4 * word.get(53, 5);
        self.modifiers.tfe = self.data_file(16);
        let modifiers = &mut self.modifiers;
        modifiers.dmask = word.byte(8, 4);
        (modifiers.glc, modifiers.slc, modifiers.sc1) = (word.flag(13), word.flag(25), word.flag(7));
        (modifiers.unorm, modifiers.da, modifiers.lwe) = (word.flag(12), word.flag(14), word.flag(17));
        (modifiers.r128, modifiers.a16, modifiers.d16) = (word.flag(15), word.flag(15), word.flag(63));
    }

    pub(super) fn flat(&mut self) {
        let word = self.word;
        self.register(Role::Address, 32);
        self.register(Role::Data0, 40);
        self.code(Role::Base, 48, 7);
        self.register(Role::Dst, 56);
        self.data_file(55);
        self.role(Role::Base).value = (word.get(48, 7) == NO_BASE).then_some(Value::Off);
        let is_gfx940 = self.target.has(Feature::Gfx940Insts);
        if is_gfx940 && self.spec.format == Format::Scratch && !word.flag(13) {
            self.role(Role::Address).value = Some(Value::Off);
        }
        self.load_to_lds(!is_gfx940 && word.flag(13));
        self.role(Role::Dst).is_left_out |= self.spec.has(Flag::Atomic) && !word.flag(16);
        let modifiers = &mut self.modifiers;
        modifiers.offset = word.signed(0, 13);
        (modifiers.glc, modifiers.slc, modifiers.sc1) = (word.flag(16), word.flag(17), word.flag(25));
    }

    pub(super) fn export(&mut self) {
        let word = self.word;
        self.code(Role::Imm, 4, 6);
        let compr = word.flag(10);
        (self.modifiers.compr, self.modifiers.done, self.modifiers.vm) =
            (compr, word.flag(11), word.flag(12));
        // Every bit of these that has a meaning is in the operands.
        self.ignore(0, 4);
        self.ignore(32, 32);
        for (channel, role) in (0..).zip([Role::Src0, Role::Src1, Role::Src2, Role::Src3]) {
            // Compressed, each register fills two channels, and the text cannot leave out only the first.
            let is_enabled = word.flag(channel) || compr && word.flag(channel | 1);
            self.register(role, 32 + 8 * if compr { channel / 2 } else { channel });
            self.role(role).value = (!is_enabled).then_some(Value::Off);
        }
    }
}
