//! The fields of an encoding, and the operands that they stand for.

use crate::constant::is_inline_code;
use crate::syntax::Shape;
use crate::{
    Class, Constant, Feature, Form, FormKind, Format, Generation, Inst, Modifiers, Operand, OperandSpec, Reg,
    RegFile, Role, Spec, Special, Target, Value,
};

const LITERAL: u32 = 255;
pub(super) const FIRST_VGPR: u32 = 256;
const ROLES: usize = Role::Offset as usize + 1;

/// Up to 16 bytes of machine code, with zeros after them.
#[derive(Clone, Copy)]
pub(super) struct Word(pub u128);

impl Word {
    pub fn new(bytes: &[u8]) -> Word {
        Word(u128::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))))
    }

    pub fn get(self, low: u32, width: u32) -> u32 {
        (self.0 >> low & ((1 << width) - 1)) as u32
    }

    pub fn byte(self, low: u32, width: u32) -> u8 {
        self.get(low, width) as u8
    }

    pub fn signed(self, low: u32, width: u32) -> i32 {
        (self.get(low, width) << (32 - width)) as i32 >> (32 - width)
    }

    pub fn flag(self, bit: u32) -> bool {
        self.get(bit, 1) != 0
    }
}

/// What an encoding says about one role.
#[derive(Clone, Copy, Default)]
pub(super) struct Field {
    pub code: u32,
    /// Takes the place of the code.
    pub value: Option<Value>,
    pub is_left_out: bool,
    pub is_agpr: bool,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
}

/// An encoding read as one row. Where a bit has several meanings all are set: only the row's own is printed.
pub(super) struct Fields {
    pub spec: &'static Spec,
    pub word: Word,
    pub target: &'static Target,
    /// The chip has the layouts of gfx6 and gfx7.
    pub is_old: bool,
    pub form: Form,
    pub modifiers: Modifiers,
    /// The bits that hardware ignores and that compilers do not always clear.
    pub unused: u128,
    roles: [Field; ROLES],
}

impl Fields {
    pub fn new(spec: &'static Spec, word: Word, target: &'static Target) -> Fields {
        let is_old = target.generation < Generation::Gfx8;
        let (modifiers, roles) = Default::default();
        Fields { spec, word, target, is_old, form: Form::Native, modifiers, unused: 0, roles }
    }

    pub fn read(&mut self, form: FormKind) -> Option<()> {
        use Format::*;
        match (form, self.spec.format) {
            (FormKind::Sdwa, _) => self.sdwa()?,
            (FormKind::Dpp, _) => self.dpp()?,
            (FormKind::E64, _) | (_, Vop3) => self.vop3(),
            (_, Vop1 | Vop2 | Vopc) => self.first_word(),
            (_, Vop3p) => self.vop3p(),
            (_, Matrix) => self.matrix(),
            (_, Vintrp) => self.interpolation(),
            (_, Sop1 | Sop2 | Sopk | Sopc | Sopp) => self.scalar_alu(),
            (_, Smem) if self.is_old => self.smrd(),
            (_, Smem) => self.smem(),
            (_, Ds) => self.ds(),
            (_, Mubuf | Mtbuf) => self.buffer(),
            (_, Mimg) => self.image(),
            (_, Flat | Global | Scratch) => self.flat(),
            (_, Exp) => self.export(),
        }
        Some(())
    }

    pub fn role(&mut self, role: Role) -> &mut Field {
        &mut self.roles[role as usize]
    }

    /// Reads a field that holds a whole operand code, or a number.
    pub fn code(&mut self, role: Role, low: u32, width: u32) {
        self.role(role).code = self.word.get(low, width);
    }

    /// Reads eight bits that name a VGPR, unless the row allows none there.
    pub fn register(&mut self, role: Role, low: u32) {
        use Class::*;
        let class = self.spec.operand(role).map(|slot| slot.class);
        let is_scalar = matches!(class, Some(Sgpr | ScalarSource | ScalarOrInline | InterpParameter));
        self.role(role).code = self.word.get(low, 8) + if is_scalar { 0 } else { FIRST_VGPR };
    }

    pub fn ignore(&mut self, low: u32, width: u32) {
        self.unused |= ((1 << width) - 1) << low;
    }

    /// An instruction that is fit only to be printed: nothing has checked it.
    pub fn inst(&mut self, scalars: &[Option<u16>]) -> Option<Inst> {
        let Fields { spec, form, modifiers, target, roles, .. } = *self;
        let has_base = roles[Role::Base as usize].value != Some(Value::Off);
        let shape = Shape { spec, form: form.kind(), target, modifiers: &modifiers, has_base };
        let mut operands = Vec::with_capacity(spec.operands().len());
        for slot in spec.operands() {
            let field = roles[slot.role as usize];
            if field.is_left_out {
                continue;
            }
            let constant = self.constant(&shape, slot, field);
            let value = match constant {
                Some(constant) => Value::Const(constant.bits(slot.ty)),
                None => field.value.or_else(|| value(&shape, slot, field, scalars))?,
            };
            let (takes_sign, takes_sext) = shape.source_modifiers(slot);
            let (neg, abs, sext) =
                (field.neg && takes_sign, field.abs && takes_sign, field.sext && takes_sext);
            operands.push(Operand { role: slot.role, ty: slot.ty, value, neg, abs, sext, constant });
        }
        Some(Inst { spec, form, operands, modifiers, address: 0, size: 4, line: 0 })
    }

    fn constant(&mut self, shape: &Shape, slot: &OperandSpec, field: Field) -> Option<Constant> {
        let accepts = shape.accepts(slot);
        if slot.class == Class::Literal || field.code == LITERAL && accepts.literal {
            if slot.ty.bits() == 16 {
                self.ignore(48, 16);
            }
            return Some(Constant::Literal(self.word.get(32, 32)));
        }
        u8::try_from(field.code)
            .ok()
            .filter(|&code| accepts.inline && is_inline_code(code))
            .map(Constant::Inline)
    }
}

fn value(shape: &Shape, slot: &OperandSpec, field: Field, scalars: &[Option<u16>]) -> Option<Value> {
    let (accepts, widths) = (shape.accepts(slot), shape.widths(slot));
    // A result that may include a status word does, since hardware writes one, if such a tuple can start there.
    let may_grow = field.code + u32::from(*widths.end()) <= 2 * FIRST_VGPR
        && (field.code.is_multiple_of(2) || !shape.target.has(Feature::AlignedVgprs));
    let count = if slot.role == Role::Dst && may_grow || *widths.start() == 0 {
        *widths.end()
    } else {
        *widths.start()
    };
    Some(match slot.class {
        Class::Branch => Value::Address((4 + 4 * i64::from(field.code as i16)) as u64),
        Class::InterpParameter if field.code > 2 => return None,
        _ if !(accepts.sgpr || accepts.vgpr || accepts.agpr) => Value::Const(field.code.into()),
        _ if shape.fixes_to_vcc(slot) => Value::Reg(Reg::VCC),
        _ if count == 0 => Value::Off,
        _ if field.code >= FIRST_VGPR => {
            let is_agpr = accepts.agpr && (field.is_agpr || !accepts.vgpr);
            let file = if is_agpr { RegFile::Accumulator } else { RegFile::Vector };
            Value::Reg(Reg { file, index: (field.code - FIRST_VGPR) as u16, count })
        }
        _ => match scalars.get(field.code as usize) {
            Some(&index) => Value::Reg(Reg::scalar(index?, count)),
            None => Value::Special(Special::with_code(field.code as u16, shape.target)?),
        },
    })
}
