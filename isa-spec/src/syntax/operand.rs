//! An operand as it is written, before it is matched with what the instruction expects.

use std::ops::Range;

use super::cursor::{Cursor, decimal, first_word, lower_case};
use super::mnemonic::on_another_chip;
use super::{Evaluated, Parsed};
use crate::{Feature, Reg, RegFile, Special};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Term {
    Reg(Reg),
    Special(Special),
    Number(Evaluated),
    /// A number inside `lit()`, which is never made an inline constant.
    Literal(Evaluated),
    #[default]
    Off,
}

#[derive(Clone, Default)]
pub(super) struct Written {
    pub term: Term,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    pub span: Range<usize>,
}

/// Reads an operand with its source modifiers.
pub(super) fn parse(cursor: &mut Cursor) -> Parsed<Written> {
    let start = cursor.position;
    let mut written = Written::default();
    if let Some(term) = register(cursor)? {
        return Ok(Written { term, span: cursor.span_from(start), ..written });
    }
    written.sext = cursor.eat_call("sext");
    let minus = cursor.peek() == Some(b'-') && negates(&cursor.rest()[1..]) && cursor.eat(b'-');
    let neg_call = !minus && cursor.eat_call("neg");
    let abs_call = cursor.eat_call("abs");
    let bars = !abs_call && cursor.eat(b'|');
    (written.neg, written.abs) = (minus || neg_call, abs_call || bars);
    let lit_call = cursor.eat_call("lit");
    written.term = match register(cursor)? {
        Some(_) if lit_call => return Err(cursor.error_from(start, "`lit` takes a number")),
        Some(term) => term,
        None if lit_call => Term::Literal(cursor.expression(false)?),
        None => Term::Number(cursor.expression(bars)?),
    };
    for (opened, closer) in
        [(lit_call, b')'), (bars, b'|'), (abs_call, b')'), (neg_call, b')'), (written.sext, b')')]
    {
        if opened {
            cursor.expect(closer)?;
        }
    }
    written.span = cursor.span_from(start);
    Ok(written)
}

/// Whether a minus before `text` is a source modifier, and not part of a number.
fn negates(text: &str) -> bool {
    let text = text.trim_ascii_start();
    text.starts_with('|') || first_word(text).eq_ignore_ascii_case("abs") || is_register(text)
}

/// Whether `text` starts with a register, a special source or `off`.
pub(crate) fn is_register(text: &str) -> bool {
    let word = first_word(text);
    text.starts_with('[') || Name::of(word, text[word.len()..].trim_ascii_start().starts_with('[')).is_some()
}

/// What a word says about a register.
enum Name {
    Whole(Term),
    /// The first register of a file, and the number written after its prefix.
    Numbered(Reg, u32),
    /// The first register of a file, with a range in brackets to come.
    Ranged(Reg),
}

impl Name {
    fn of(word: &str, bracket_follows: bool) -> Option<Name> {
        let word = &*lower_case(word);
        let (prefix, digits) =
            word.split_at(word.bytes().position(|byte| byte.is_ascii_digit()).unwrap_or(word.len()));
        let first = match prefix {
            "v" => Reg::vector(0, 1),
            "s" => Reg::scalar(0, 1),
            "a" | "acc" => Reg { file: RegFile::Accumulator, index: 0, count: 1 },
            "ttmp" => Reg::TTMP,
            "" => return None,
            _ if word == "off" => return Some(Name::Whole(Term::Off)),
            _ => {
                return Reg::named(word)
                    .map(Term::Reg)
                    .or_else(|| Special::named(word).map(Term::Special))
                    .map(Name::Whole);
            }
        };
        if digits.is_empty() {
            return bracket_follows.then_some(Name::Ranged(first));
        }
        Some(Name::Numbered(first, decimal(digits).or_else(|| digits.parse().ok())?))
    }
}

/// Reads a register, a special source or `off`, if one comes next, and checks that the chip has it.
fn register(cursor: &mut Cursor) -> Parsed<Option<Term>> {
    let (start, target) = (cursor.position, cursor.target);
    let term = if cursor.eat(b'[') { Some(Term::Reg(list(cursor)?)) } else { single(cursor)? };
    let missing =
        |name: &dyn std::fmt::Display| cursor.error_from(start, format!("{} has no `{name}`", target.name));
    match term {
        Some(Term::Special(special)) if special.code(target).is_none() => {
            Err(on_another_chip(missing(&special), target, |chip| special.code(chip).is_some()))
        }
        Some(Term::Reg(reg)) => match reg.code(target) {
            None => Err(on_another_chip(missing(&reg), target, |chip| reg.code(chip).is_some())),
            Some(code) => {
                let alignment = match reg.file {
                    RegFile::Scalar => reg.count.min(4).next_power_of_two(),
                    _ if reg.count > 1 && target.has(Feature::AlignedVgprs) => 2,
                    _ => 1,
                };
                if code % u16::from(alignment) != 0 {
                    let message =
                        format!("`{reg}` must start at a multiple of {alignment} on {}", target.name);
                    return Err(cursor.error_from(start, message));
                }
                Ok(term)
            }
        },
        _ => Ok(term),
    }
}

fn single(cursor: &mut Cursor) -> Parsed<Option<Term>> {
    let (start, word) = (cursor.position, cursor.word());
    let Some(name) = Name::of(word, cursor.peek_after(word) == Some(b'[')) else { return Ok(None) };
    cursor.advance(word.len());
    let (base, first, last) = match name {
        Name::Whole(term) => return Ok(Some(term)),
        Name::Numbered(base, number) => (base, number.into(), number.into()),
        Name::Ranged(base) => {
            cursor.expect(b'[')?;
            let first = cursor.integer("a register number", 0..=255)?;
            let last = if cursor.eat(b':') { cursor.integer("a register number", 0..=255)? } else { first };
            cursor.expect(b']')?;
            (base, first, last)
        }
    };
    // The limit is that of any chip, so that a number never spills into the named registers.
    let limit = match base.file {
        RegFile::Scalar if base == Reg::TTMP => base.count.into(),
        RegFile::Scalar => Reg::FLAT_SCRATCH.index.into(),
        _ => 256,
    };
    if last >= limit {
        let limit = if base == Reg::scalar(0, 1) { cursor.target.sgpr_count().into() } else { limit };
        let highest = Reg { index: base.index + limit as u16 - 1, count: 1, ..base };
        return Err(cursor.error_from(start, format!("there is no such register: the last is `{highest}`")));
    }
    if !(0..MAX_TUPLE.into()).contains(&(last - first)) {
        return Err(
            cursor.error_from(start, format!("a range must run upward, over 1 to {MAX_TUPLE} registers"))
        );
    }
    Ok(Some(Term::Reg(Reg { index: base.index + first as u16, count: (last - first + 1) as u8, ..base })))
}

const MAX_TUPLE: u8 = 32;

/// Reads the rest of `[s0, s1]`.
fn list(cursor: &mut Cursor) -> Parsed<Reg> {
    let mut tuple: Option<Reg> = None;
    loop {
        let start = cursor.position;
        let Some(Term::Reg(reg @ Reg { count: 1, .. })) = single(cursor)? else {
            return Err(cursor.error_from(start, "expected a single register"));
        };
        let run = tuple.get_or_insert(Reg { count: 0, ..reg });
        if reg.file != run.file || reg.index != run.index + u16::from(run.count) || run.count == MAX_TUPLE {
            return Err(
                cursor.error_from(start, format!("a list holds up to {MAX_TUPLE} consecutive registers"))
            );
        }
        run.count += 1;
        if !cursor.eat(b',') {
            cursor.expect(b']')?;
            return Ok(*run);
        }
    }
}
