//! The tokens of a statement: names, numbers and strings.

use std::borrow::Cow;
use std::ops::Range;

use super::error::{Fault, Result, quoted};
use crate::syntax::byte_set;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    position: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Int(i64),
    Float(f64),
    /// A use of a numeric label, such as `1b` or `1f`.
    Label {
        number: u64,
        forward: bool,
    },
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    static NAME_BYTES: [bool; 256] = byte_set(true, b"_.$?");
    NAME_BYTES[usize::from(byte)]
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Cursor { text, position: 0 }
    }

    /// The offset just after the last thing read.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves to the next token and returns its offset.
    pub fn token_start(&mut self) -> usize {
        self.take_while(|byte| byte.is_ascii_whitespace());
        self.position
    }

    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.position
    }

    /// What is left, from the next token on.
    pub fn rest(&self) -> &'a str {
        self.text[self.position..].trim_ascii_start()
    }

    pub fn take_rest(&mut self) -> &'a str {
        let rest = self.rest().trim_ascii_end();
        self.position = self.text.len();
        rest
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().bytes().next()
    }

    pub fn at_end(&self) -> bool {
        self.peek().is_none()
    }

    /// Reads from where the cursor is, without skipping spaces. `wanted` must treat all non-ASCII bytes alike.
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.position..];
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(token) else { return false };
        self.position = self.text.len() - after.len();
        true
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&quoted(token))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// An error that points at the next token.
    pub fn expected(&self, what: &str) -> Fault {
        let mut ahead = *self;
        let start = ahead.token_start();
        let Some(first) = ahead.rest().chars().next() else {
            return Fault::new(format!("expected {what}, found the end of the line"))
                .at(self.since(self.position));
        };
        let span = start..start + ahead.word().len().max(first.len_utf8());
        let found = if first.is_ascii() {
            quoted(&self.text[span.clone()])
        } else {
            format!("`{first}` (U+{:04X})", u32::from(first))
        };
        Fault::new(format!("expected {what}, found {found}")).at(span)
    }

    /// The letters, digits and name punctuation that come next; possibly none.
    pub fn word(&mut self) -> &'a str {
        self.token_start();
        self.take_while(is_name_byte)
    }

    /// A symbol's name, bare or in quotes.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some(b'"') => Ok(String::from_utf8_lossy(&self.string()?).into_owned().into()),
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => Ok(self.word().into()),
            _ => Err(self.expected("a name")),
        }
    }

    /// A name up to a comma or the end of the line. `llc` leaves out the quotes in its AMDGPU directives.
    pub fn loose_name(&mut self) -> Result<Cow<'a, str>> {
        match self.peek() {
            None | Some(b'"' | b',') => self.name(),
            Some(_) => Ok(self.take_while(|byte| byte != b',').trim_ascii().into()),
        }
    }

    /// A string in double quotes, with its escapes replaced.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let start = self.token_start();
        if !self.eat("\"") {
            return Err(self.expected("a string in double quotes"));
        }
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|byte| !matches!(byte, b'"' | b'\\')).bytes());
            if self.eat("\"") {
                return Ok(bytes);
            }
            if !self.eat("\\") {
                return Err(Fault::new("this string has no closing quote").at(self.since(start)));
            }
            bytes.push(self.escape()?);
        }
    }

    /// A character in single quotes.
    pub fn character(&mut self) -> Result<u8> {
        self.expect("'")?;
        let byte = match self.text.as_bytes().get(self.position) {
            Some(&byte) if byte.is_ascii() => byte,
            _ => return Err(self.expected("an ASCII character")),
        };
        self.position += 1;
        let value = if byte == b'\\' { self.escape()? } else { byte };
        self.expect("'")?;
        Ok(value)
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Result<u8> {
        let start = self.position - 1;
        let rest = &self.text.as_bytes()[self.position..];
        let digits = |bytes: &[u8], radix: u32| {
            let values = bytes.iter().map_while(|&byte| char::from(byte).to_digit(radix));
            values.fold((0u32, 0), |(sum, count), digit| (sum.wrapping_mul(radix) | digit, count + 1))
        };
        let (value, length) = match rest {
            [b'0'..=b'7', ..] => digits(&rest[..rest.len().min(3)], 8),
            [b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => {
                let (value, count) = digits(&rest[1..], 16);
                (value & 0xff, count + 1)
            }
            [b'b', ..] => (8, 1),
            [b't', ..] => (9, 1),
            [b'n', ..] => (10, 1),
            [b'f', ..] => (12, 1),
            [b'r', ..] => (13, 1),
            [byte @ (b'"' | b'\'' | b'\\'), ..] => (u32::from(*byte), 1),
            _ => return Err(Fault::new("unknown escape sequence").at(self.since(start))),
        };
        self.position += length;
        u8::try_from(value).map_err(|_| Fault::new("this escape is above `\\377`").at(self.since(start)))
    }

    pub fn at_number(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
    }

    pub fn number(&mut self) -> Result<Number> {
        let start = self.token_start();
        let word = self.word().as_bytes();
        let hexadecimal = matches!(word, [b'0', b'x' | b'X', ..]);
        let exponent = if hexadecimal { b'p' } else { b'e' };
        if word.last().is_some_and(|last| last.eq_ignore_ascii_case(&exponent))
            && matches!(self.text.as_bytes().get(self.position), Some(b'+' | b'-'))
        {
            self.position += 1;
            self.take_while(is_name_byte);
        }
        let text = &self.text[self.since(start)];
        let number = integer(text).map(Number::Int).or_else(|| label_use(text)).or_else(|| {
            let float = if hexadecimal { hexadecimal_float(&text[2..]) } else { text.parse().ok() };
            float.filter(|_| text.contains(['.', 'e', 'E', 'p', 'P'])).map(Number::Float)
        });
        number.ok_or_else(|| {
            let fault = Fault::new(format!("{} is not a number that fits in 64 bits", quoted(text)));
            let octal = text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
            if octal { fault.help("a leading zero makes a number octal") } else { fault }
                .at(self.since(start))
        })
    }
}

pub(super) fn integer(text: &str) -> Option<i64> {
    let text = text.trim_end_matches(['L', 'l']);
    let text = text.strip_suffix(['U', 'u']).unwrap_or(text);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0'..=b'9', .., b'h' | b'H'] => (&text[..text.len() - 1], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

fn label_use(text: &str) -> Option<Number> {
    let number = text.strip_suffix(['b', 'f'])?.parse().ok()?;
    Some(Number::Label { number, forward: text.ends_with('f') })
}

/// `1.8p3`, from `0x1.8p3`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // Two steps, since the whole power may be out of range when the product is not.
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
