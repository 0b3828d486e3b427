//! Fields that have a notation of their own, such as `vmcnt(0)`: how each is read and written.

use std::fmt::{self, Formatter};

use super::Parsed;
use super::cursor::{Cursor, decimal, lower_case};
use crate::{Class, Family, Target, WaitCounts};

/// Reads the notation of `class`, if it has one and it comes next. Otherwise a plain number may follow.
pub(super) fn parse(cursor: &mut Cursor, class: Class) -> Parsed<Option<u16>> {
    Ok(Some(match class {
        Class::WaitCounts if names_counter(cursor) => wait_counts(cursor)?,
        Class::HardwareReg if cursor.eat_call("hwreg") => hardware_reg(cursor)?,
        Class::Message if cursor.eat_call("sendmsg") => message(cursor)?,
        Class::GprIndexMode if cursor.eat_call("gpr_idx") => index_mode(cursor)?,
        Class::Attribute => attribute(cursor)?,
        Class::InterpParameter => cursor.expect_name(&PARAMETERS)? as u16,
        Class::ExportTarget => export_target(cursor)?,
        _ => return Ok(None),
    }))
}

/// Writes an operand of a class that holds a field.
pub(super) fn print(f: &mut Formatter, class: Class, value: u16, target: &Target) -> fmt::Result {
    match class {
        Class::WaitCounts => print_wait_counts(f, value, target),
        Class::HardwareReg => print_hardware_reg(f, value, target),
        Class::Message => print_message(f, value, target),
        Class::GprIndexMode => {
            let modes = INDEX_MODES.iter().enumerate().filter(|(bit, _)| value >> bit & 1 != 0);
            write!(f, "gpr_idx({})", modes.map(|(_, name)| *name).collect::<Vec<_>>().join(","))
        }
        Class::Attribute => write!(f, "attr{}.{}", value / 4, CHANNELS[usize::from(value % 4)]),
        Class::InterpParameter => f.write_str(PARAMETERS[usize::from(value)]),
        Class::ExportTarget => match EXPORT_TARGETS.iter().rfind(|(_, first, _)| *first <= value) {
            Some((name, first, 2..)) => write!(f, "{name}{}", value - first),
            group => f.write_str(group.map_or("", |(name, ..)| name)),
        },
        _ if value > 64 => write!(f, "{value:#x}"),
        _ => write!(f, "{value}"),
    }
}

const COUNTERS: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
/// These take any count, and cap it.
const SATURATING_COUNTERS: [&str; 3] = ["vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"];

fn names_counter(cursor: &Cursor) -> bool {
    let word = cursor.word();
    !word.is_empty() && cursor.peek_after(word) == Some(b'(')
}

fn counts(wait: WaitCounts) -> [u8; 3] {
    [wait.vm, wait.exp, wait.lgkm]
}

fn wait_counts(cursor: &mut Cursor) -> Parsed<u16> {
    let limits = counts(WaitCounts::none(cursor.target));
    let mut chosen = limits;
    while cursor.peek().is_some() {
        let saturating = cursor.eat_name(&SATURATING_COUNTERS);
        let index = saturating.map_or_else(|| cursor.expect_name(&COUNTERS), Ok)?;
        let limit = i64::from(limits[index]);
        cursor.expect(b'(')?;
        let count =
            cursor.integer(COUNTERS[index], 0..=if saturating.is_some() { i64::MAX } else { limit })?;
        chosen[index] = count.min(limit) as u8;
        cursor.expect(b')')?;
        let _ = cursor.eat(b'&') || cursor.eat(b',');
    }
    let [vm, exp, lgkm] = chosen;
    Ok(WaitCounts { vm, exp, lgkm }.encode())
}

fn print_wait_counts(f: &mut Formatter, value: u16, target: &Target) -> fmt::Result {
    let (wait, none) = (WaitCounts::decode(value, target), WaitCounts::none(target));
    if wait.encode() != value {
        return write!(f, "{value:#x}");
    }
    let shown = (0..3).filter(|&index| wait == none || counts(wait)[index] != counts(none)[index]);
    let words: Vec<_> = shown.map(|index| format!("{}({})", COUNTERS[index], counts(wait)[index])).collect();
    f.write_str(&words.join(" "))
}

/// A name, its number, and the first family that has it.
type Named = (&'static str, u16, Family);

const HARDWARE_REGS: &[Named] = &[
    ("HW_REG_MODE", 1, Family::Gfx6),
    ("HW_REG_STATUS", 2, Family::Gfx6),
    ("HW_REG_TRAPSTS", 3, Family::Gfx6),
    ("HW_REG_HW_ID", 4, Family::Gfx6),
    ("HW_REG_GPR_ALLOC", 5, Family::Gfx6),
    ("HW_REG_LDS_ALLOC", 6, Family::Gfx6),
    ("HW_REG_IB_STS", 7, Family::Gfx6),
    ("HW_REG_SH_MEM_BASES", 15, Family::Gfx900),
    ("HW_REG_TBA_LO", 16, Family::Gfx900),
    ("HW_REG_TBA_HI", 17, Family::Gfx900),
    ("HW_REG_TMA_LO", 18, Family::Gfx900),
    ("HW_REG_TMA_HI", 19, Family::Gfx900),
    ("HW_REG_XCC_ID", 20, Family::Gfx942),
    ("HW_REG_SQ_PERF_SNAPSHOT_DATA", 21, Family::Gfx942),
    ("HW_REG_SQ_PERF_SNAPSHOT_DATA1", 22, Family::Gfx942),
    ("HW_REG_SQ_PERF_SNAPSHOT_PC_LO", 23, Family::Gfx942),
    ("HW_REG_SQ_PERF_SNAPSHOT_PC_HI", 24, Family::Gfx942),
];

const MESSAGES: &[Named] = &[
    ("MSG_INTERRUPT", 1, Family::Gfx6),
    ("MSG_GS", GS, Family::Gfx6),
    ("MSG_GS_DONE", GS_DONE, Family::Gfx6),
    ("MSG_SAVEWAVE", 4, Family::Gfx8),
    ("MSG_STALL_WAVE_GEN", 5, Family::Gfx900),
    ("MSG_HALT_WAVES", 6, Family::Gfx900),
    ("MSG_ORDERED_PS_DONE", 7, Family::Gfx900),
    ("MSG_EARLY_PRIM_DEALLOC", 8, Family::Gfx900),
    ("MSG_GS_ALLOC_REQ", 9, Family::Gfx900),
    ("MSG_GET_DOORBELL", 10, Family::Gfx900),
    ("MSG_SYSMSG", SYSTEM, Family::Gfx6),
];
const GS: u16 = 2;
const GS_DONE: u16 = 3;
const SYSTEM: u16 = 15;

const GS_OPERATIONS: &[Named] = &[
    ("GS_OP_NOP", 0, Family::Gfx6),
    ("GS_OP_CUT", 1, Family::Gfx6),
    ("GS_OP_EMIT", 2, Family::Gfx6),
    ("GS_OP_EMIT_CUT", 3, Family::Gfx6),
];

const SYSTEM_OPERATIONS: &[Named] = &[
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, Family::Gfx6),
    ("SYSMSG_OP_REG_RD", 2, Family::Gfx6),
    ("SYSMSG_OP_HOST_TRAP_ACK", 3, Family::Gfx6),
    ("SYSMSG_OP_TTRACE_PC", 4, Family::Gfx6),
];

fn name_of(names: &[Named], value: u16, target: &Target) -> Option<&'static str> {
    names
        .iter()
        .find(|&&(_, number, first)| number == value && first <= target.family)
        .map(|&(name, ..)| name)
}

/// Reads one of `names`, or a number of `bits` bits.
fn name_or_number(cursor: &mut Cursor, names: &[Named], what: &str, bits: u32) -> Parsed<u16> {
    let word = cursor.word();
    match names.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word)) {
        Some(&(name, _, first)) if first > cursor.target.family => {
            Err(cursor.error(format!("{} has no `{name}`", cursor.target.name)))
        }
        Some(&(_, number, _)) => {
            cursor.advance(word.len());
            Ok(number)
        }
        None => cursor.field(what, bits).map_err(|error| match names {
            [(example, ..), ..] => error.with_help(format!("names such as `{example}` are also known")),
            [] => error,
        }),
    }
}

fn hardware_reg(cursor: &mut Cursor) -> Parsed<u16> {
    let id = name_or_number(cursor, HARDWARE_REGS, "a hardware register", 6)?;
    let (mut offset, mut width) = (0, 32);
    if cursor.eat(b',') {
        offset = cursor.field("the bit offset", 5)?;
        cursor.expect(b',')?;
        width = cursor.integer("the width", 1..=32)? as u16;
    }
    cursor.expect(b')')?;
    Ok(id | offset << 6 | (width - 1) << 11)
}

fn print_hardware_reg(f: &mut Formatter, value: u16, target: &Target) -> fmt::Result {
    match name_of(HARDWARE_REGS, value & 63, target) {
        Some(name) => write!(f, "hwreg({name}")?,
        None => write!(f, "hwreg({}", value & 63)?,
    }
    match (value >> 6 & 31, (value >> 11) + 1) {
        (0, 32) => f.write_str(")"),
        (offset, width) => write!(f, ", {offset}, {width})"),
    }
}

fn operations_of(message: u16) -> &'static [Named] {
    match message {
        GS => &GS_OPERATIONS[1..],
        GS_DONE => GS_OPERATIONS,
        SYSTEM => SYSTEM_OPERATIONS,
        _ => &[],
    }
}

fn message(cursor: &mut Cursor) -> Parsed<u16> {
    let mut value = name_or_number(cursor, MESSAGES, "a message", 4)?;
    if cursor.eat(b',') {
        value |= name_or_number(cursor, operations_of(value), "the message's operation", 3)? << 4;
    }
    if cursor.eat(b',') {
        value |= cursor.field("the stream", 2)? << 8;
    }
    cursor.expect(b')')?;
    Ok(value)
}

fn print_message(f: &mut Formatter, value: u16, target: &Target) -> fmt::Result {
    let (id, operation, stream) = (value & 15, value >> 4 & 7, value >> 8 & 3);
    let has_stream = id != SYSTEM && operation != 0;
    match (name_of(MESSAGES, id, target), name_of(operations_of(id), operation, target)) {
        _ if value & !0x37f != 0 => write!(f, "{value}"),
        (Some(name), None) if value == id && operations_of(id).is_empty() => write!(f, "sendmsg({name})"),
        (Some(name), Some(operation)) if has_stream => write!(f, "sendmsg({name}, {operation}, {stream})"),
        (Some(name), Some(operation)) if stream == 0 => write!(f, "sendmsg({name}, {operation})"),
        _ => write!(f, "sendmsg({id}, {operation}, {stream})"),
    }
}

const INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

fn index_mode(cursor: &mut Cursor) -> Parsed<u16> {
    let mut modes = 0;
    while !cursor.eat(b')') {
        if modes != 0 {
            cursor.expect(b',')?;
        }
        modes |= 1 << cursor.expect_name(&INDEX_MODES)?;
    }
    Ok(modes)
}

const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

/// Reads a word that `decode` understands.
fn decoded_word(cursor: &mut Cursor, expected: &str, decode: impl Fn(&str) -> Option<u32>) -> Parsed<u16> {
    let word = cursor.word();
    let value = decode(&lower_case(word)).ok_or_else(|| cursor.error(format!("expected {expected}")))?;
    cursor.advance(word.len());
    Ok(value as u16)
}

fn attribute(cursor: &mut Cursor) -> Parsed<u16> {
    decoded_word(cursor, "an attribute, from `attr0.x` to `attr63.w`", |word| {
        let (number, channel) = word.strip_prefix("attr")?.split_once('.')?;
        let channel = CHANNELS.iter().position(|name| *name == channel)?;
        Some(4 * decimal(number).filter(|&number| number < 64)? + channel as u32)
    })
}

/// A name, its first number, and how many there are.
const EXPORT_TARGETS: [(&str, u16, u32); 5] =
    [("mrt", 0, 8), ("mrtz", 8, 1), ("null", 9, 1), ("pos", 12, 4), ("param", 32, 32)];

fn export_target(cursor: &mut Cursor) -> Parsed<u16> {
    decoded_word(
        cursor,
        "an export target: mrt0 to mrt7, mrtz, null, pos0 to pos3 or param0 to param31",
        |word| {
            EXPORT_TARGETS.iter().find_map(|&(name, first, count)| match word.strip_prefix(name)? {
                "" if count == 1 => Some(first.into()),
                digits => {
                    Some(u32::from(first) + decimal(digits).filter(|&number| count > 1 && number < count)?)
                }
            })
        },
    )
}
