//! The directives that add data, space and padding to a section.

use super::Assembler;
use super::code::S_NOP;
use super::cursor::Cursor;
use super::error::{Fault, Location, Result};
use super::evaluate::Base;
use super::expression::{Expr, float_literal};
use super::limits::MAX_ALIGNMENT;
use super::sections::{Flags, Position};
use super::shaders::CONFIG_SECTION;
use super::symbols::{Binding, Definition, SymbolType};

/// A data word whose value is known only after layout.
pub(super) struct DataFixup {
    pub position: Position,
    pub width: usize,
    pub value: Expr,
    pub location: Location,
}

/// How an alignment is written.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Bytes,
    PowerOfTwo,
}

/// The value in `width` bytes, if it fits as either a signed or an unsigned number.
pub(super) fn little_endian(value: i64, width: usize) -> Result<Vec<u8>> {
    let bits = 8 * width;
    if bits < 64 && !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(Fault::new(format!("{value:#x} does not fit in {bits} bits")));
    }
    Ok(value.to_le_bytes()[..width].to_vec())
}

impl Assembler<'_> {
    /// Reads a list of items, which may be empty.
    pub(super) fn each(
        &mut self,
        cursor: &mut Cursor,
        mut item: impl FnMut(&mut Self, &mut Cursor) -> Result<()>,
    ) -> Result<()> {
        let mut more = !cursor.at_end();
        while more {
            let start = cursor.token_start();
            self.symbols.position = self.sections.position();
            item(self, cursor).map_err(|fault| fault.within(cursor.since(start)))?;
            more = cursor.eat(",");
        }
        Ok(())
    }

    fn emit(&mut self, bytes: &[u8]) -> Result<()> {
        self.fill_with(bytes.len() as u64, bytes)
    }

    fn fill_with(&mut self, size: u64, pattern: &[u8]) -> Result<()> {
        self.sections.fill(size, pattern, self.origin.whole.line).map(drop)
    }

    pub(super) fn integers(&mut self, cursor: &mut Cursor, width: usize) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let start = cursor.token_start();
            let value = this.symbols.expression(cursor)?;
            let location = this.origin.locate(Some(cursor.since(start)));
            let section = this.sections.current();
            if section.name == CONFIG_SECTION && width == 4 {
                this.declarations.shaders.add_config_word(value, location);
            } else if section.flags.loaded && matches!(value, Expr::Formula(_)) {
                this.data_fixups.push(DataFixup {
                    position: this.sections.position(),
                    width,
                    value,
                    location,
                });
            }
            match value {
                Expr::Constant(number) => this.emit(&little_endian(number, width)?),
                Expr::Formula(_) => this.fill_with(width as u64, &[]),
            }
        })
    }

    pub(super) fn floats(&mut self, cursor: &mut Cursor, width: usize) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let start = *cursor;
            let hexadecimal = cursor.rest().trim_start_matches(['-', '+']).starts_with("0x");
            let text = cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace());
            let double = if hexadecimal { float_literal(&mut Cursor::new(text)) } else { text.parse().ok() };
            let double = double.ok_or_else(|| start.expected("a floating-point number"))?;
            // Going through a double would round twice.
            let single = text.parse().unwrap_or(double as f32);
            // LLVM's `nan` has every payload bit set.
            let payload = if double.is_nan() { u64::MAX >> 1 } else { 0 };
            match width {
                4 => this.emit(&(single.to_bits() | (payload >> 32) as u32).to_le_bytes()),
                _ => this.emit(&(double.to_bits() | payload).to_le_bytes()),
            }
        })
    }

    pub(super) fn strings(&mut self, cursor: &mut Cursor, terminated: bool) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let mut bytes = cursor.string()?;
            while !terminated && cursor.peek() == Some(b'"') {
                bytes.extend(cursor.string()?);
            }
            bytes.extend(terminated.then_some(0));
            this.emit(&bytes)
        })
    }

    pub(super) fn leb128(&mut self, cursor: &mut Cursor, signed: bool) -> Result<()> {
        self.each(cursor, |this, cursor| {
            if !this.sections.current().flags.loaded {
                return this.symbols.expression(cursor).map(drop);
            }
            let number = this.constant(cursor)?;
            let mut rest = if signed { i128::from(number) } else { i128::from(number as u64) };
            let last_group = if signed { -64..64 } else { 0..128 };
            while !last_group.contains(&rest) {
                this.emit(&[rest as u8 | 0x80])?;
                rest >>= 7;
            }
            this.emit(&[rest as u8 & 0x7f])
        })
    }

    /// Reads `, value`, where either may be left out.
    fn optional(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        if cursor.eat(",") && !matches!(cursor.peek(), None | Some(b',')) {
            return self.constant(cursor).map(Some);
        }
        Ok(None)
    }

    pub(super) fn space(&mut self, cursor: &mut Cursor) -> Result<()> {
        let size = self.count(cursor)?;
        let byte = self.optional(cursor)?.unwrap_or(0);
        self.fill_with(size, &[byte as u8])
    }

    pub(super) fn fill(&mut self, cursor: &mut Cursor) -> Result<()> {
        let count = self.count(cursor)?;
        let width = self.optional(cursor)?.unwrap_or(1);
        let value = self.optional(cursor)?.unwrap_or(0);
        if !(0..=8).contains(&width) {
            return Err(Fault::new("the items of `.fill` have 0 to 8 bytes"));
        }
        // As in LLVM and GNU as, only the low 32 bits of the value count.
        let pattern = u64::from(value as u32).to_le_bytes();
        self.fill_with(count.saturating_mul(width as u64), &pattern[..width as usize])
    }

    pub(super) fn origin(&mut self, cursor: &mut Cursor) -> Result<()> {
        let expr = self.symbols.expression(cursor)?;
        let value = self.symbols.evaluate(expr)?;
        let here = self.sections.position();
        let in_section = !value.is_address() || value.base == Base::Section(here.section);
        let size = u64::try_from(value.number).ok().and_then(|offset| offset.checked_sub(here.offset));
        let size = size.filter(|_| in_section);
        let size = size.ok_or_else(|| Fault::new("the position can only move forward in its section"))?;
        let byte = self.optional(cursor)?.unwrap_or(0);
        self.fill_with(size, &[byte as u8])
    }

    pub(super) fn alignment(&mut self, cursor: &mut Cursor, unit: Unit) -> Result<u64> {
        let start = cursor.token_start();
        let written = self.count(cursor)?;
        let alignment = match unit {
            Unit::Bytes => written.max(1),
            Unit::PowerOfTwo => 1 << written.min(63),
        };
        let problem = if alignment > MAX_ALIGNMENT {
            format!("this alignment is above the limit of {MAX_ALIGNMENT} bytes")
        } else if !alignment.is_power_of_two() {
            "an alignment must be a power of two".into()
        } else {
            return Ok(alignment);
        };
        Err(Fault::new(problem).at(cursor.since(start)))
    }

    /// `width` is that of the value to fill with.
    pub(super) fn align(&mut self, cursor: &mut Cursor, unit: Unit, width: usize) -> Result<()> {
        let alignment = self.alignment(cursor, unit)?;
        let value = self.optional(cursor)?;
        let most = self.optional(cursor)?.filter(|&most| most > 0);
        let current = self.sections.current;
        let section = &mut self.sections[current];
        section.alignment = section.alignment.max(alignment);
        let size = section.size.next_multiple_of(alignment) - section.size;
        if most.is_some_and(|most| size > most as u64) {
            Ok(())
        } else if value.is_none() && section.flags.executable {
            self.fill_with(size % 4, &[])?;
            self.fill_with(size - size % 4, &S_NOP)
        } else {
            self.fill_with(size, &value.unwrap_or(0).to_le_bytes()[..width])
        }
    }

    /// `.comm` and `.lcomm`. A linker merges weak symbols as it does common ones.
    pub(super) fn common(&mut self, cursor: &mut Cursor, binding: Binding) -> Result<()> {
        let name = cursor.name()?;
        cursor.expect(",")?;
        let size = self.count(cursor)?;
        let alignment = if cursor.eat(",") { self.alignment(cursor, Unit::PowerOfTwo)? } else { 1 };
        let id = self.sections.open(".bss", Flags::default());
        let section = &mut self.sections[id];
        section.alignment = section.alignment.max(alignment);
        let padding = section.size.next_multiple_of(alignment) - section.size;
        self.sections.reserve(id, padding)?;
        let position = self.sections.reserve(id, size)?;
        let id = self.symbols.define(&name, Definition::Label(position))?;
        let symbol = &mut self.symbols[id];
        (symbol.ty, symbol.size) = (SymbolType::Object, Some(Expr::Constant(size as i64)));
        // `.local` before it keeps it so.
        if !symbol.stated_local {
            symbol.binding = binding;
        }
        Ok(())
    }
}
