//! What the operators, functions and relocations of an expression compute.

use super::error::{Fault, Result};
use crate::{Feature, Generation, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Plus,
    Negate,
    Complement,
    Not,
}

impl Unary {
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Unary::Plus => value,
            Unary::Negate => value.wrapping_neg(),
            Unary::Complement => !value,
            Unary::Not => i64::from(value == 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Binary {
    /// The operator's token and precedence. Unlike in C, `&` and `|` bind more tightly than `+`.
    pub fn at_start_of(text: &str) -> Option<(&'static str, Binary, u8)> {
        Some(match text.as_bytes() {
            [b'|', b'|', ..] => ("||", Binary::LogicalOr, 1),
            [b'&', b'&', ..] => ("&&", Binary::LogicalAnd, 2),
            [b'=', b'=', ..] => ("==", Binary::Equal, 3),
            [b'!', b'=', ..] => ("!=", Binary::NotEqual, 3),
            [b'<', b'>', ..] => ("<>", Binary::NotEqual, 3),
            [b'<', b'=', ..] => ("<=", Binary::LessOrEqual, 3),
            [b'>', b'=', ..] => (">=", Binary::GreaterOrEqual, 3),
            [b'<', b'<', ..] => ("<<", Binary::ShiftLeft, 6),
            [b'>', b'>', ..] => (">>", Binary::ShiftRight, 6),
            [b'<', ..] => ("<", Binary::Less, 3),
            [b'>', ..] => (">", Binary::Greater, 3),
            [b'+', ..] => ("+", Binary::Add, 4),
            [b'-', ..] => ("-", Binary::Subtract, 4),
            [b'|', ..] => ("|", Binary::Or, 5),
            [b'!', ..] => ("!", Binary::OrNot, 5),
            [b'^', ..] => ("^", Binary::Xor, 5),
            [b'&', ..] => ("&", Binary::And, 5),
            [b'*', ..] => ("*", Binary::Multiply, 6),
            [b'/', ..] => ("/", Binary::Divide, 6),
            [b'%', ..] => ("%", Binary::Remainder, 6),
            _ => return None,
        })
    }

    pub fn apply(self, left: i64, right: i64) -> Result<i64> {
        let all_ones_if = |holds: bool| -i64::from(holds);
        Ok(match self {
            Binary::LogicalOr => i64::from(left != 0 || right != 0),
            Binary::LogicalAnd => i64::from(left != 0 && right != 0),
            Binary::Equal => all_ones_if(left == right),
            Binary::NotEqual => all_ones_if(left != right),
            Binary::Less => all_ones_if(left < right),
            Binary::LessOrEqual => all_ones_if(left <= right),
            Binary::Greater => all_ones_if(left > right),
            Binary::GreaterOrEqual => all_ones_if(left >= right),
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Or => left | right,
            Binary::OrNot => left | !right,
            Binary::Xor => left ^ right,
            Binary::And => left & right,
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide | Binary::Remainder if right == 0 => return Err(Fault::new("division by zero")),
            Binary::Divide => left.wrapping_div(right),
            Binary::Remainder => left.wrapping_rem(right),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

/// The functions with which `llc` describes a kernel's resources in terms of its callees'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    Max,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalNumVgprs,
    Occupancy,
}

impl Builtin {
    pub fn find(name: &str) -> Option<Builtin> {
        Some(match name {
            "max" => Builtin::Max,
            "or" => Builtin::Or,
            "alignto" => Builtin::AlignTo,
            "extrasgprs" => Builtin::ExtraSgprs,
            "totalnumvgprs" => Builtin::TotalNumVgprs,
            "occupancy" => Builtin::Occupancy,
            _ => return None,
        })
    }

    /// `None` if any number will do.
    pub fn argument_count(self) -> Option<usize> {
        match self {
            Builtin::Max | Builtin::Or => None,
            Builtin::AlignTo | Builtin::TotalNumVgprs => Some(2),
            Builtin::ExtraSgprs => Some(3),
            Builtin::Occupancy => Some(7),
        }
    }

    pub fn apply(self, arguments: &[i64], target: &Target) -> Result<i64> {
        let nonzero = |index: usize| arguments[index] != 0;
        Ok(match self {
            Builtin::Max => arguments.iter().copied().fold(i64::MIN, i64::max),
            Builtin::Or => arguments.iter().fold(0, |bits, argument| bits | argument),
            Builtin::AlignTo => align_to(arguments[0], arguments[1])?,
            Builtin::ExtraSgprs => extra_sgprs(target, nonzero(0), nonzero(1), nonzero(2)).into(),
            Builtin::TotalNumVgprs if target.has(Feature::UnifiedVgprs) && nonzero(0) => {
                align_to(arguments[1], 4)?.wrapping_add(arguments[0])
            }
            Builtin::TotalNumVgprs => arguments[0].max(arguments[1]),
            Builtin::Occupancy => occupancy(std::array::from_fn(|index| arguments[index]))?,
        })
    }
}

fn align_to(value: i64, alignment: i64) -> Result<i64> {
    let aligned = (value as u64).checked_next_multiple_of(alignment as u64);
    aligned
        .map(|aligned| aligned as i64)
        .ok_or_else(|| Fault::new(format!("cannot align {value} to {alignment}")))
}

/// The SGPRs that a wave needs beyond the numbered ones.
pub(super) fn extra_sgprs(target: &Target, vcc: bool, flat_scratch: bool, xnack: bool) -> u8 {
    let has_xnack_mask = target.generation >= Generation::Gfx8;
    if flat_scratch || target.has(Feature::ArchitectedFlatScratch) {
        if has_xnack_mask { 6 } else { 4 }
    } else if xnack && has_xnack_mask {
        4
    } else if vcc {
        2
    } else {
        0
    }
}

fn occupancy([max_waves, granule, total_vgprs, generation, initial, sgprs, vgprs]: [i64; 7]) -> Result<i64> {
    // The most SGPRs that allow 10 waves, 9 waves and so on, by LLVM's number for the generation.
    let sgpr_steps: &[i64] = if generation >= 7 { &[80, 88, 100] } else { &[48, 56, 64, 72, 80] };
    let mut waves = initial;
    if sgprs != 0 {
        let by_sgprs = 10 - sgpr_steps.partition_point(|&step| step < sgprs) as i64;
        waves = waves.min(if generation >= 9 { max_waves } else { by_sgprs });
    }
    if vgprs != 0 {
        let by_vgprs = Binary::Divide.apply(total_vgprs, align_to(vgprs, granule)?)?;
        waves = waves.min(by_vgprs.max(1)).min(max_waves);
    }
    Ok(waves)
}

/// How an address becomes the bits of a literal or a data word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Relocation {
    pc_relative: bool,
    part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Whole,
    Low,
    High,
}

/// The name, whether it is relative, the part, and whether it means the symbol's slot in the offset table.
const RELOCATIONS: [(&str, bool, Part, bool); 9] = [
    ("@rel32@lo", true, Part::Low, false),
    ("@rel32@hi", true, Part::High, false),
    ("@rel64", true, Part::Whole, false),
    ("@abs32@lo", false, Part::Low, false),
    ("@abs32@hi", false, Part::High, false),
    ("@abs64", false, Part::Whole, false),
    ("@gotpcrel32@lo", true, Part::Low, true),
    ("@gotpcrel32@hi", true, Part::High, true),
    ("@gotpcrel", true, Part::Whole, true),
];

impl Relocation {
    /// What a label with no suffix means as an instruction's literal.
    pub const IMPLIED: Relocation = Relocation { pc_relative: true, part: Part::Low };

    /// Also says whether it goes through the global offset table.
    pub fn find(name: &str) -> Option<(Relocation, bool)> {
        let &(_, pc_relative, part, got) = RELOCATIONS.iter().find(|row| row.0.eq_ignore_ascii_case(name))?;
        Some((Relocation { pc_relative, part }, got))
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        RELOCATIONS.iter().map(|row| row.0)
    }

    /// `place` is the address of the bytes being filled in.
    pub fn apply(self, address: i64, place: u64) -> i64 {
        let value = if self.pc_relative { address.wrapping_sub(place as i64) } else { address };
        match self.part {
            Part::Whole => value,
            Part::Low => value & 0xffff_ffff,
            Part::High => (value as u64 >> 32) as i64,
        }
    }
}
