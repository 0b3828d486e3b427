//! The words after the operands: one list that the parser and the printer both follow.

mod allowed;
mod dpp;
mod format;
mod swizzle;

use std::fmt::{self, Formatter};

use super::Parsed;
use super::cursor::{Cursor, integer_in};
use super::mnemonic::on_another_chip;
use crate::{
    Dpp, DppControl, Flag, Form, Format, Inst, Modifiers, OutputScale, Sdwa, Select, Spec, Target, Unused,
};
pub(super) use allowed::{allowed, offset_range};

/// Everything that modifiers can set.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub plain: Modifiers,
    pub sdwa: Sdwa,
    pub dpp: Dpp,
}

impl Settings {
    /// What an instruction has when no modifier is written.
    pub fn new(spec: &Spec) -> Settings {
        let mut plain = Modifiers { lds: spec.has(Flag::Lds), ..Modifiers::default() };
        match spec.format {
            Format::Vop3p if !spec.has(Flag::MixedPrecision) => {
                plain.op_sel_hi = (1 << spec.source_count()) - 1
            }
            Format::Mtbuf => plain.data_format = format::DEFAULT_DATA,
            _ => {}
        }
        Settings {
            plain,
            sdwa: Sdwa { dst: Select::Dword, unused: Unused::Preserve, src: [Select::Dword; 2] },
            dpp: Dpp {
                control: DppControl::QuadPerm([0, 1, 2, 3]),
                row_mask: 15,
                bank_mask: 15,
                bound_ctrl: false,
            },
        }
    }

    fn of(inst: &Inst) -> Settings {
        let mut settings = Settings { plain: inst.modifiers, ..Settings::new(inst.spec) };
        match inst.form {
            Form::Sdwa(sdwa) => settings.sdwa = sdwa,
            Form::Dpp(dpp) => (settings.dpp, settings.plain.bound_ctrl) = (dpp, dpp.bound_ctrl),
            Form::Native | Form::E64 => {}
        }
        settings
    }
}

/// How a modifier's value is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    /// The name alone, or `no` and the name.
    Switch,
    /// A number of this many bits.
    Decimal(u32),
    Hex(u32),
    /// `[0,1,0]`, lowest bit first.
    Bits,
    Names(&'static [&'static str]),
    /// Has its own code in `parse` and `print`.
    Own,
}

const SELECTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const UNUSED: &[&str] = &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];

/// A setting as the number that its encoding holds.
pub(crate) trait Field {
    fn code(self) -> i32;
    fn from_code(code: i32) -> Self;
}

macro_rules! field {
    ($type:ty, |$value:ident| $code:expr, |$number:ident| $from_code:expr) => {
        impl Field for $type {
            fn code(self) -> i32 {
                let $value = self;
                $code
            }
            fn from_code($number: i32) -> Self {
                $from_code
            }
        }
    };
}

field!(bool, |value| value.into(), |code| code != 0);
field!(u8, |value| value.into(), |code| code as u8);
field!(i32, |value| value, |code| code);
field!(Unused, |value| value as i32, |code| [Unused::Pad, Unused::SignExtend, Unused::Preserve]
    [code as usize]);
field!(
    Select,
    |value| match value {
        Select::Byte(byte) => byte.into(),
        Select::Word(word) => 4 + i32::from(word),
        Select::Dword => 6,
    },
    |code| match code as u8 {
        byte @ ..4 => Select::Byte(byte),
        word @ 4..6 => Select::Word(word - 4),
        _ => Select::Dword,
    }
);

/// Declares `Key`, with each modifier's names, its notation and the setting that it stands for.
macro_rules! keys {
    ($($key:ident $name:literal $(| $other:literal)*, $notation:expr $(, $($place:ident).+ $([$index:literal])?)?;)*) => {
        /// A modifier. They are printed in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Key { $($key),* }

        impl Key {
            pub const ALL: &[Key] = &[$(Key::$key),*];

            pub fn named(name: &str) -> Option<Key> {
                match name { $($name $(| $other)* => Some(Key::$key),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Key::$key => $name),* }
            }

            pub fn notation(self) -> Notation {
                use Notation::*;
                match self { $(Key::$key => $notation),* }
            }

            pub fn get(self, settings: &Settings) -> i32 {
                match self { $($(Key::$key => settings.$($place).+$([$index])?.code(),)?)* _ => 0 }
            }

            fn set(self, settings: &mut Settings, code: i32) {
                match self { $($(Key::$key => settings.$($place).+$([$index])? = Field::from_code(code),)?)* _ => {} }
            }
        }
    };
}

keys! {
    DataFormat "dfmt", Decimal(4), plain.data_format;
    NumberFormat "nfmt", Decimal(3), plain.number_format;
    Format "format", Own;
    Idxen "idxen", Switch, plain.idxen;
    Offen "offen", Switch, plain.offen;
    Addr64 "addr64", Switch, plain.addr64;
    Offset "offset" | "inst_offset", Own, plain.offset;
    Offset0 "offset0", Decimal(8), plain.offset0;
    Offset1 "offset1", Decimal(8), plain.offset1;
    Gds "gds", Switch, plain.gds;
    Dmask "dmask", Hex(4), plain.dmask;
    Unorm "unorm", Switch, plain.unorm;
    Glc "glc", Switch, plain.glc;
    Slc "slc", Switch, plain.slc;
    Scc "scc", Switch, plain.sc1;
    Sc0 "sc0", Switch, plain.glc;
    Nt "nt", Switch, plain.slc;
    Sc1 "sc1", Switch, plain.sc1;
    Lds "lds", Switch, plain.lds;
    R128 "r128", Switch, plain.r128;
    A16 "a16", Switch, plain.a16;
    Tfe "tfe", Switch, plain.tfe;
    Lwe "lwe", Switch, plain.lwe;
    Da "da", Switch, plain.da;
    D16 "d16", Switch, plain.d16;
    Done "done", Switch, plain.done;
    Compr "compr", Switch, plain.compr;
    Vm "vm", Switch, plain.vm;
    High "high", Switch, plain.high;
    TruthTable "bitop3", Own, plain.bitop3;
    OpSel "op_sel", Bits, plain.op_sel;
    OpSelHi "op_sel_hi", Bits, plain.op_sel_hi;
    NegLo "neg_lo", Bits, plain.neg_lo;
    NegHi "neg_hi", Bits, plain.neg_hi;
    Clamp "clamp", Switch, plain.clamp;
    Omod "mul" | "div", Own;
    Cbsz "cbsz", Decimal(3), plain.cbsz;
    Abid "abid", Decimal(4), plain.abid;
    Blgp "blgp", Decimal(3), plain.blgp;
    MatrixNeg "neg", Bits, plain.blgp;
    DstSel "dst_sel", Names(SELECTS), sdwa.dst;
    DstUnused "dst_unused", Names(UNUSED), sdwa.unused;
    Src0Sel "src0_sel", Names(SELECTS), sdwa.src[0];
    Src1Sel "src1_sel", Names(SELECTS), sdwa.src[1];
    DppControl "quad_perm" | "row_shl" | "row_shr" | "row_ror" | "wave_shl" | "wave_rol" | "wave_shr" | "wave_ror"
        | "row_mirror" | "row_half_mirror" | "row_bcast" | "row_newbcast", Own;
    RowMask "row_mask", Hex(4), dpp.row_mask;
    BankMask "bank_mask", Hex(4), dpp.bank_mask;
    BoundCtrl "bound_ctrl", Own, plain.bound_ctrl;
    FetchInactive "fi", Decimal(1), plain.fetch_inactive;
}

/// A set of modifiers.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Keys(u64);

impl Keys {
    pub const SDWA: Keys = Keys::of(&[Key::DstSel, Key::DstUnused, Key::Src0Sel, Key::Src1Sel]);
    pub const DPP: Keys = Keys::of(&[Key::DppControl, Key::RowMask, Key::BankMask]);

    pub const fn of(keys: &[Key]) -> Keys {
        match keys {
            [] => Keys(0),
            [key, rest @ ..] => Keys(1 << *key as u8 | Keys::of(rest).0),
        }
    }

    /// Adds `key` if `condition` holds.
    pub fn with(self, key: Key, condition: bool) -> Keys {
        Keys(self.0 | u64::from(condition) << key as u8)
    }

    pub fn contains(self, key: Key) -> bool {
        self.0 >> key as u8 & 1 != 0
    }

    pub fn intersects(self, other: Keys) -> bool {
        self.0 & other.0 != 0
    }

    pub fn first_outside(self, other: Keys) -> Option<Key> {
        Key::ALL.get((self.0 & !other.0).trailing_zeros() as usize).copied()
    }
}

/// Which bits a `Bits` modifier lists for this row, in order.
fn listed_bits(key: Key, spec: &Spec) -> &'static [u8] {
    let is_vop3 = spec.format == Format::Vop3;
    match spec.source_count() {
        _ if key == Key::MatrixNeg || spec.format == Format::Matrix => &[0, 1, 2],
        2 if is_vop3 && !spec.has(Flag::ByteSelect) && !spec.has(Flag::High) => &[0, 1, 3],
        _ if is_vop3 => &[0, 1, 2, 3],
        2 => &[0, 1],
        _ => &[0, 1, 2],
    }
}

/// Reads `[a, b, ...]` with at most `capacity` items, which `read_item` is given the index of.
fn list(
    cursor: &mut Cursor,
    capacity: usize,
    mut read_item: impl FnMut(&mut Cursor, usize) -> Parsed<()>,
) -> Parsed<usize> {
    cursor.expect(b'[')?;
    let mut count = 0;
    loop {
        read_item(cursor, count)?;
        count += 1;
        if count == capacity || !cursor.eat(b',') {
            return cursor.expect(b']').map(|()| count);
        }
    }
}

/// Reads the value of the modifier `name`, whose name has been read.
pub(super) fn parse(
    cursor: &mut Cursor,
    key: Key,
    name: &str,
    spec: &Spec,
    settings: &mut Settings,
) -> Parsed<()> {
    if key == Key::DppControl {
        return dpp::parse(cursor, name).map(|control| settings.dpp.control = control);
    }
    if key.notation() != Notation::Switch {
        cursor.expect(b':')?;
    }
    let code = match (key.notation(), key) {
        // `llc` passes on whatever mask the IR has, and the encoding keeps four bits.
        (_, Key::Dmask) => (cursor.field(name, 16)? & 15).into(),
        (Notation::Switch, _) => (name == key.name()).into(),
        (Notation::Decimal(bits) | Notation::Hex(bits), _) => cursor.field(name, bits)?.into(),
        (Notation::Names(names), _) => cursor.expect_name(names)? as i32,
        (Notation::Bits, _) => {
            let (places, mut code) = (listed_bits(key, spec), 0);
            list(cursor, 4, |cursor, index| {
                let bit = cursor.field("each item", 1)?;
                code |= places.get(index).map_or(0, |place| i32::from(bit) << place);
                Ok(())
            })?;
            code
        }
        (_, Key::Format) => return format::parse(cursor, &mut settings.plain),
        (_, Key::Omod) => return output_scale(cursor, name).map(|scale| settings.plain.omod = scale),
        (_, Key::Offset) if spec.has(Flag::Swizzle) && cursor.eat_call("swizzle") => {
            swizzle::parse(cursor)?.into()
        }
        (_, Key::Offset) => offset(cursor, spec)?,
        // For historical reasons, both 0 and 1 turn it on.
        (_, Key::BoundCtrl) => cursor.field(name, 1).map(|_| 1)?,
        _ => cursor.field(name, 8)?.into(),
    };
    key.set(settings, code);
    Ok(())
}

fn offset(cursor: &mut Cursor, spec: &Spec) -> Parsed<i32> {
    let (start, target) = (cursor.position, cursor.target);
    let value = cursor.expression(false)?;
    let on = |chip: &Target| integer_in(value, "the offset", offset_range(spec, chip));
    on(target).map(|offset| offset as i32).map_err(|message| {
        on_another_chip(cursor.error_from(start, message), target, |chip| {
            spec.exists_on(chip) && on(chip).is_ok()
        })
    })
}

fn output_scale(cursor: &mut Cursor, name: &str) -> Parsed<OutputScale> {
    let start = cursor.position;
    match (name, cursor.integer("the factor", 1..=4)?) {
        (_, 1) => Ok(OutputScale::None),
        ("mul", 2) => Ok(OutputScale::Mul2),
        ("mul", 4) => Ok(OutputScale::Mul4),
        ("div", 2) => Ok(OutputScale::Div2),
        _ => Err(cursor.error_from(start, "a result can only be scaled by `mul:2`, `mul:4` or `div:2`")),
    }
}

/// Writes an instruction's modifiers, each after a space.
pub(super) fn print(f: &mut Formatter, inst: &Inst, target: &Target) -> fmt::Result {
    let (spec, settings) = (inst.spec, Settings::of(inst));
    let (allowed, defaults) = (allowed(spec, inst.form.kind(), target), Settings::new(spec));
    let is_lds_store = spec.format == Format::Mubuf && spec.has(Flag::Lds);
    let rest = |keys: Keys| Some(Keys(keys.0 & keys.0.wrapping_sub(1)));
    let each = std::iter::successors(Some(allowed), |&keys| rest(keys));
    let mut keys: Vec<Key> = each.map_while(|keys| keys.first_outside(Keys::default())).collect();
    if is_lds_store {
        keys.sort_by_key(|&key| key != Key::Offset && key != Key::Lds);
    } else if spec.has(Flag::High) {
        keys.sort_by_key(|&key| key == Key::OpSel);
    }
    for key in keys {
        let (name, code) = (key.name(), key.get(&settings));
        let is_always_shown = Keys::SDWA.contains(key)
            || Keys::DPP.contains(key)
            || key == Key::Lds && is_lds_store
            || key == Key::OpSelHi && spec.format == Format::Matrix;
        match (key.notation(), key) {
            (_, Key::DataFormat | Key::NumberFormat) => {}
            (_, Key::Format) => format::print(f, &settings.plain, target)?,
            (_, Key::DppControl) => dpp::print(f, settings.dpp.control)?,
            (_, Key::Omod) => {
                f.write_str(["", " mul:2", " mul:4", " div:2"][settings.plain.omod as usize])?
            }
            (_, Key::Offset) if spec.format == Format::Smem => {
                if settings.plain.both_offsets {
                    write!(f, " offset:{}", super::print::signed_hex(code.into()))?;
                }
            }
            _ if code == key.get(&defaults) && !is_always_shown => {}
            (_, Key::Offset) if spec.has(Flag::Swizzle) => swizzle::print(f, code as u16, target)?,
            (Notation::Switch, _) => write!(f, " {name}")?,
            (Notation::Names(names), _) => write!(f, " {name}:{}", names[code as usize])?,
            (Notation::Bits, _) => {
                let bits: Vec<_> =
                    listed_bits(key, spec).iter().map(|place| (code >> place & 1).to_string()).collect();
                write!(f, " {name}:[{}]", bits.join(","))?;
            }
            (Notation::Hex(_), _) => write!(f, " {name}:{code:#x}")?,
            (_, Key::TruthTable) if code > 10 => write!(f, " {name}:{code:#x}")?,
            _ => write!(f, " {name}:{code}")?,
        }
    }
    Ok(())
}
