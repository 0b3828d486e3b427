//! What an operand may be, once the encoding, the modifiers and the chip are known.

use std::ops::RangeInclusive;

use crate::{
    Class, Feature, Flag, FormKind, Format, Generation, Modifiers, OperandSpec, Role, Spec, Target, Type,
};

/// The kinds of value that a place in an instruction can hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accepts {
    pub sgpr: bool,
    pub vgpr: bool,
    pub agpr: bool,
    pub special: bool,
    pub lds_direct: bool,
    pub inline: bool,
    pub literal: bool,
}

/// An instruction's row in one form on one chip.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    pub spec: &'static Spec,
    pub form: FormKind,
    pub target: &'a Target,
    pub modifiers: &'a Modifiers,
    /// A global or scratch instruction has a scalar base.
    pub has_base: bool,
}

impl Shape<'_> {
    pub fn is_wide(&self) -> bool {
        self.spec.is_wide(self.form)
    }

    /// Whether the encoding has no field for this operand, which must be `vcc`.
    pub fn fixes_to_vcc(&self, slot: &OperandSpec) -> bool {
        let has_field = self.form == FormKind::Sdwa
            && slot.role == Role::Dst
            && self.target.generation >= Generation::Gfx9;
        slot.ty == Type::LaneMask && !self.is_wide() && !has_field
    }

    pub fn accepts(&self, slot: &OperandSpec) -> Accepts {
        use Class::*;
        let class = slot.class;
        let unified = || self.target.has(Feature::UnifiedVgprs);
        let is_scalar_source = matches!(class, Source | ScalarSource | ScalarOrInline);
        let is_accumulator = matches!(class, Accumulator | AccumulatorOrInline);
        let is_sole_scalar_input =
            || self.spec.format == Format::Sop1 && self.spec.operands().len() == 1 && slot.count == 1;
        let mut accepts = Accepts {
            sgpr: is_scalar_source || matches!(class, Sgpr | SmemOffset),
            vgpr: matches!(class, Vgpr | VgprOrAgpr | Data | Source | VgprOrInline | VgprOrLds)
                || is_accumulator && unified(),
            agpr: is_accumulator || matches!(class, Agpr | VgprOrAgpr) || class == Data && unified(),
            special: is_scalar_source || is_sole_scalar_input(),
            lds_direct: (matches!(class, Source | VgprOrLds)
                || class == ScalarSource && self.spec.format == Format::Vop2)
                && slot.role == Role::Src0
                && slot.count == 1
                && !self.spec.has(Flag::Reversed),
            inline: is_scalar_source || class == VgprOrInline || class == AccumulatorOrInline && unified(),
            literal: matches!(class, Source | ScalarSource | Literal) && !self.is_wide(),
        };
        if class == Source && !self.is_wide() {
            let only_vgprs = Accepts { vgpr: true, ..Accepts::default() };
            accepts = match self.form {
                FormKind::Sdwa if self.target.generation >= Generation::Gfx9 => {
                    Accepts { literal: false, lds_direct: false, ..accepts }
                }
                FormKind::Native if slot.role == Role::Src0 => accepts,
                _ => only_vgprs,
            };
        }
        accepts
    }

    /// Whether a source takes `-x` and `|x|`, and whether it takes `sext(x)`.
    pub fn source_modifiers(&self, slot: &OperandSpec) -> (bool, bool) {
        if slot.role.source_index().is_none() || slot.ty == Type::LaneMask {
            return (false, false);
        }
        let (is_float, takes_sign) =
            (slot.ty.is_float(), slot.ty.is_float() || self.spec.has(Flag::NegAbsBits));
        match self.form {
            FormKind::Sdwa => (takes_sign, !is_float && !self.spec.has(Flag::NoDstSelect)),
            FormKind::Dpp => (takes_sign, false),
            _ if self.is_wide() => {
                (takes_sign && self.spec.has(Flag::NegAbs), !takes_sign && self.spec.has(Flag::Sext))
            }
            _ => (false, false),
        }
    }

    /// How many registers an operand can have. Zero stands for `off`.
    pub fn widths(&self, slot: &OperandSpec) -> RangeInclusive<u8> {
        let (modifiers, count) = (self.modifiers, slot.count);
        let packed = |count: u8, is_d16: bool| {
            if is_d16 && !self.target.has(Feature::UnpackedD16) { count.div_ceil(2) } else { count }
        };
        let width = match (self.spec.format, slot.role) {
            (Format::Mubuf | Format::Mtbuf, Role::Address) => {
                2 * u8::from(modifiers.addr64) + u8::from(modifiers.offen) + u8::from(modifiers.idxen)
            }
            (Format::Mubuf | Format::Mtbuf, Role::Dst | Role::Data0) => {
                packed(count, self.spec.has(Flag::D16Components)) + u8::from(modifiers.tfe)
            }
            (Format::Mimg, Role::Dst | Role::Data0) => {
                let channels =
                    if self.spec.has(Flag::Gather) { 4 } else { modifiers.dmask.count_ones().max(1) as u8 };
                let width = packed(channels, modifiers.d16) + u8::from(modifiers.tfe);
                // `llc` gives a store more data than it takes, and `lwe` a register for its status.
                let is_store = slot.role == Role::Data0 && !self.spec.has(Flag::Atomic);
                let has_status = modifiers.lwe && !modifiers.tfe;
                return width..=if is_store { width.max(4) } else { width + u8::from(has_status) };
            }
            // Only the descriptor knows how many coordinates the image has.
            (Format::Mimg, Role::Address) => return count..=16,
            (Format::Global | Format::Scratch, Role::Base) => count * u8::from(self.has_base),
            (Format::Global, Role::Address) => count - u8::from(self.has_base),
            (Format::Scratch, Role::Address) if self.target.has(Feature::Gfx940Insts) => return 0..=1,
            (Format::Scratch, Role::Address) => u8::from(!self.has_base),
            (Format::Exp, _) => return 0..=1,
            (Format::Matrix, Role::Src0 | Role::Src1) if self.spec.has(Flag::MixedFormats) => {
                match if slot.role == Role::Src0 { modifiers.cbsz } else { modifiers.blgp } {
                    2 | 3 => 6,
                    4 => 4,
                    _ => 8,
                }
            }
            _ => count,
        };
        width..=width
    }

    /// The encoded size in bytes, without any literal.
    pub fn base_size(&self) -> u8 {
        use Format::*;
        match self.spec.format {
            Matrix if self.spec.operand(Role::Src3).is_some() => 16,
            Sop1 | Sop2 | Sopk | Sopc | Sopp => 4,
            Vop1 | Vop2 | Vopc | Vintrp if self.form == FormKind::Native => 4,
            Smem if self.target.generation < Generation::Gfx8 && self.modifiers.offset as u32 / 4 <= 0xff => {
                4
            }
            _ => 8,
        }
    }
}
