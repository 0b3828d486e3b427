//! What is written after a mnemonic, read without yet choosing an encoding.

use std::ops::Range;

use super::cursor::{Cursor, lower_case};
use super::mnemonic::closest;
use super::modifier::{self, Key, Keys, Notation, Settings};
use super::operand::{self, Term, Written};
use super::{Evaluated, Parsed, SyntaxError, symbolic};
use crate::{Class, FormKind, Format, Spec, Target};

const MAX_OPERANDS: usize = 6;

pub(super) struct Statement {
    pub spec: &'static Spec,
    pub target: &'static Target,
    pub settings: Settings,
    /// The modifiers that were written.
    pub keys: Keys,
    /// The mnemonic.
    pub head: Range<usize>,
    operands: [Written; MAX_OPERANDS],
    count: usize,
    /// The start and end of each of `keys`.
    key_spans: [[u32; 2]; Key::ALL.len()],
}

impl Statement {
    /// An empty statement, for a cursor that has just passed the mnemonic.
    pub fn new(spec: &'static Spec, cursor: &Cursor) -> Statement {
        Statement {
            spec,
            target: cursor.target,
            settings: Settings::new(spec),
            keys: Keys::default(),
            head: cursor.span_from(0),
            operands: Default::default(),
            count: 0,
            key_spans: [[0; 2]; Key::ALL.len()],
        }
    }

    pub fn operands(&self) -> &[Written] {
        &self.operands[..self.count]
    }

    /// An error at a modifier, or at the mnemonic if the modifier was not written.
    pub fn error_at(&self, key: Key, message: impl Into<String>) -> SyntaxError {
        let [start, end] = self.key_spans[key as usize].map(|place| place as usize);
        SyntaxError::new(if self.keys.contains(key) { start..end } else { self.head.clone() }, message)
    }

    /// The form that the modifiers leave no doubt about.
    pub fn implied_form(&self) -> Option<FormKind> {
        let forms = [(Keys::SDWA, FormKind::Sdwa), (Keys::DPP, FormKind::Dpp)];
        forms.into_iter().find(|&(keys, _)| self.keys.intersects(keys)).map(|(_, form)| form)
    }

    /// Reads to the end. As in LLVM, commas are optional everywhere.
    pub fn read(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        use Format::*;
        let slots = self.spec.operands();
        // Some operands of these can be left out, so a modifier may come where one is due. `a16` and `scc`
        // are then registers.
        let is_memory = matches!(self.spec.format, Mubuf | Mtbuf | Mimg | Flat | Global | Scratch | Ds);
        let mut after_comma = true;
        while cursor.peek().is_some() {
            let class = slots.get(self.count).map(|slot| slot.class);
            let is_operand_due =
                after_comma && class.is_some() && (!is_memory || operand::is_register(cursor.rest()));
            if is_operand_due || !self.read_modifier(cursor)? {
                let Some(class) = class else { return Err(self.surplus(cursor)) };
                self.operands[self.count] = read_operand(cursor, class)?;
                self.count += 1;
            }
            after_comma = cursor.eat(b',');
        }
        Ok(())
    }

    fn read_modifier(&mut self, cursor: &mut Cursor) -> Parsed<bool> {
        let (start, word) = (cursor.position, cursor.word());
        let name = &*lower_case(word);
        let negated =
            || Key::named(name.strip_prefix("no")?).filter(|key| key.notation() == Notation::Switch);
        let next = cursor.peek_after(word);
        let key = match Key::named(name).or_else(negated) {
            Some(Key::MatrixNeg) if next == Some(b'(') => return Ok(false),
            Some(key) => key,
            None if next == Some(b':') => return Err(self.unknown_modifier(cursor)),
            None => return Ok(false),
        };
        if self.keys.contains(key) {
            return Err(cursor.error(format!("`{name}` sets what an earlier modifier has already set")));
        }
        cursor.advance(word.len());
        modifier::parse(cursor, key, name, self.spec, &mut self.settings)?;
        self.keys = self.keys.with(key, true);
        self.key_spans[key as usize] = [start, cursor.span_from(start).end].map(|place| place as u32);
        Ok(true)
    }

    fn unknown_modifier(&self, cursor: &Cursor) -> SyntaxError {
        let error = cursor.error(format!("unknown modifier `{}`", cursor.word()));
        match closest(cursor.word(), Key::ALL.iter().map(|key| key.name())) {
            Some(name) => error.with_help(format!("did you mean `{name}`?")),
            None => error,
        }
    }

    /// The error for what follows the last operand and is no modifier.
    fn surplus(&self, cursor: &mut Cursor) -> SyntaxError {
        let (unknown, unexpected) =
            (self.unknown_modifier(cursor), cursor.error("unexpected text after the operands"));
        let is_name = cursor.peek().is_some_and(|byte| byte.is_ascii_alphabetic());
        match operand::parse(cursor) {
            Ok(Written { term: Term::Number(_), .. }) | Err(_) if is_name => unknown,
            Ok(written) => self.wrong_count(written.span),
            Err(_) => unexpected,
        }
    }

    pub fn wrong_count(&self, span: Range<usize>) -> SyntaxError {
        let (spec, target) = (self.spec, self.target);
        let message = match spec.operands().len() {
            0 => format!("`{}` takes no operands", spec.mnemonic),
            1 => format!("`{}` takes 1 operand", spec.mnemonic),
            count => format!("`{}` takes {count} operands on {}", spec.mnemonic, target.name),
        };
        let example = spec.sample(FormKind::Native, target).unwrap_or_default();
        SyntaxError::new(span, message).with_help(format!("for example, `{example}`"))
    }
}

fn read_operand(cursor: &mut Cursor, class: Class) -> Parsed<Written> {
    let start = cursor.position;
    if cursor.peek() == Some(b',') {
        return Err(cursor.error("expected an operand"));
    }
    let value = match symbolic::parse(cursor, class)? {
        Some(field) => Evaluated::Int(field.into()),
        // A label may look like a register.
        None if class == Class::Branch => cursor.expression(false)?,
        None => return operand::parse(cursor),
    };
    Ok(Written { term: Term::Number(value), span: cursor.span_from(start), ..Written::default() })
}
