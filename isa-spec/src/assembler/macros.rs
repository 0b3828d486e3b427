//! `.macro`, `.rept`, `.irp` and `.irpc`.

use std::collections::HashMap;
use std::rc::Rc;

use super::Assembler;
use super::cursor::Cursor;
use super::error::{Fault, Result, quoted};
use super::input::Expansion;
use super::limits::MAX_MACRO_PARAMETERS;
use super::lines::{Dialect, Line, string_length};

#[derive(Default)]
pub(super) struct Macros<'a> {
    defined: HashMap<String, Macro<'a>>,
    uses: usize,
}

struct Macro<'a> {
    signature: Signature,
    body: Rc<[Line<'a>]>,
    uses: usize,
}

struct Signature {
    parameters: Rc<[String]>,
    /// `None` for a parameter marked `:req`.
    defaults: Vec<Option<String>>,
    /// The last parameter takes the rest of the line.
    variadic: bool,
}

impl Macros<'_> {
    pub fn contains(&self, name: &str) -> bool {
        !self.defined.is_empty() && self.defined.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().map(String::as_str)
    }
}

/// The directives that open and close one kind of body.
struct Brackets {
    open: &'static [&'static str],
    close: &'static [&'static str],
}

const MACRO: Brackets = Brackets { open: &[".macro"], close: &[".endm", ".endmacro"] };
const REPETITION: Brackets = Brackets { open: &[".rept", ".rep", ".irp", ".irpc"], close: &[".endr"] };

impl<'a> Assembler<'a> {
    pub(super) fn define_macro(&mut self, cursor: &mut Cursor) -> Result<()> {
        let body = self.read_body(&MACRO)?;
        let start = cursor.token_start();
        let name = cursor.name()?;
        if self.macros.contains(&name) {
            return Err(Fault::new(format!("macro {} is already defined", quoted(&name)))
                .at(cursor.since(start))
                .help("`.purgem` removes a macro"));
        }
        cursor.eat(",");
        let signature = Signature::parse(cursor)?;
        self.macros.defined.insert(name.into_owned(), Macro { signature, body, uses: 0 });
        Ok(())
    }

    pub(super) fn purge_macro(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name()?;
        self.macros.defined.remove(&*name).map(drop).ok_or_else(|| undefined_macro(&name))
    }

    pub(super) fn exit_macro(&mut self) -> Result<()> {
        let depth = self.input.leave().ok_or_else(|| Fault::new("`.exitm` is not inside a macro"))?;
        self.conditions.truncate(depth);
        Ok(())
    }

    pub(super) fn use_macro(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        let used = self.macros.defined.get_mut(name).ok_or_else(|| undefined_macro(name))?;
        let expansion = Expansion {
            body: used.body.clone(),
            rounds: 1,
            parameters: used.signature.parameters.clone(),
            values: used.signature.bind(name, cursor)?,
            serial: Some(self.macros.uses),
            first_count: used.uses,
            macro_use: Some(self.diagnostics.record_macro_use(self.origin.whole)),
            condition_depth: self.conditions.len(),
        };
        used.uses += 1;
        self.macros.uses += 1;
        self.input.push(expansion)
    }

    pub(super) fn repeat(&mut self, cursor: &mut Cursor) -> Result<()> {
        let repetition = self.read_repetition()?;
        let rounds = usize::try_from(self.count(cursor)?).unwrap_or(usize::MAX);
        self.input.push(Expansion { rounds, ..repetition })
    }

    /// `.irp`, or `.irpc` if `by_character`.
    pub(super) fn repeat_over(&mut self, cursor: &mut Cursor, by_character: bool) -> Result<()> {
        let repetition = self.read_repetition()?;
        let parameters = Rc::from([cursor.name()?.into_owned()]);
        cursor.eat(",");
        let mut values = Vec::new();
        if by_character {
            values.extend(argument(cursor)?.chars().map(String::from));
        } else {
            while !cursor.at_end() {
                values.push(argument(cursor)?);
                cursor.eat(",");
            }
        }
        let serial = Some(self.macros.uses);
        self.input.push(Expansion { rounds: values.len(), parameters, values, serial, ..repetition })
    }

    fn read_repetition(&mut self) -> Result<Expansion<'a>> {
        Ok(Expansion {
            body: self.read_body(&REPETITION)?,
            macro_use: self.origin.whole.expansion,
            condition_depth: self.conditions.len(),
            ..Expansion::default()
        })
    }

    fn read_body(&mut self, brackets: &Brackets) -> Result<Rc<[Line<'a>]>> {
        let mut body = Vec::new();
        let mut depth = 0;
        while let Some(line) = self.input.next_line(Dialect::Assembly)? {
            let word = Cursor::new(&line.text).word();
            let among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            if among(brackets.close) {
                if depth == 0 {
                    return Ok(body.into());
                }
                depth -= 1;
            } else if among(brackets.open) {
                depth += 1;
            }
            if !line.text.trim_ascii().is_empty() {
                body.push(line);
            }
        }
        Err(Fault::fatal(format!("this block has no `{}`", brackets.close[0])))
    }
}

fn undefined_macro(name: &str) -> Fault {
    Fault::new(format!("macro {} is not defined", quoted(name)))
}

impl Signature {
    fn parse(cursor: &mut Cursor) -> Result<Signature> {
        let (mut parameters, mut defaults, mut variadic) = (Vec::new(), Vec::new(), false);
        while !cursor.at_end() {
            let start = cursor.token_start();
            let name = cursor.name()?.into_owned();
            let refuse = |message: String| Err(Fault::new(message).at(cursor.since(start)));
            if variadic {
                return refuse("only the last parameter can be `:vararg`".into());
            } else if parameters.contains(&name) {
                return refuse(format!("there are two parameters named {}", quoted(&name)));
            } else if parameters.len() == MAX_MACRO_PARAMETERS {
                return refuse(format!("this is more than the limit of {MAX_MACRO_PARAMETERS} parameters"));
            }
            let mut required = false;
            if cursor.eat(":") {
                required = cursor.eat("req");
                variadic = !required && cursor.eat("vararg");
                if !required && !variadic {
                    return Err(cursor.expected("`req` or `vararg`"));
                }
            }
            let default = if cursor.eat("=") { argument(cursor)? } else { String::new() };
            parameters.push(name);
            defaults.push((!required).then_some(default));
            cursor.eat(",");
        }
        Ok(Signature { parameters: parameters.into(), defaults, variadic })
    }

    /// Reads the arguments of one use, and returns a value for each parameter.
    fn bind(&self, name: &str, cursor: &mut Cursor) -> Result<Vec<String>> {
        let count = self.parameters.len();
        let mut values = vec![String::new(); count];
        let mut next = 0;
        while !cursor.at_end() {
            let index = self.keyword(cursor)?.unwrap_or(next);
            if index >= count {
                let start = cursor.token_start();
                let span = start..start + cursor.take_rest().len();
                let message = format!("too many arguments: macro {} takes {count}", quoted(name));
                return Err(Fault::new(message).at(span));
            }
            let takes_rest = self.variadic && index + 1 == count;
            values[index] = if takes_rest { cursor.take_rest().into() } else { argument(cursor)? };
            next = index + 1;
            cursor.eat(",");
        }
        for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_empty()) {
            *value = self.defaults[index].clone().ok_or_else(|| {
                Fault::new(format!(
                    "macro {} needs a value for {}",
                    quoted(name),
                    quoted(&self.parameters[index])
                ))
            })?;
        }
        Ok(values)
    }

    /// Reads `name=`, if it comes next, and returns that parameter's index.
    fn keyword(&self, cursor: &mut Cursor) -> Result<Option<usize>> {
        let mut ahead = *cursor;
        let start = ahead.token_start();
        let word = ahead.word();
        if word.is_empty() || ahead.eat("==") || !ahead.eat("=") {
            return Ok(None);
        }
        *cursor = ahead;
        self.parameters.iter().position(|known| known == word).map(Some).ok_or_else(|| {
            Fault::new(format!("this macro has no parameter {}", quoted(word)))
                .at(start..start + word.len())
                .suggest(word, self.parameters.iter().map(String::as_str))
        })
    }
}

/// One argument, without its quotes. Outside brackets, a comma ends it, and so does a space with no
/// operator on either side.
fn argument(cursor: &mut Cursor) -> Result<String> {
    let is_operator = |c: char| "+-~/*=|^&!<>".contains(c);
    let start = cursor.token_start();
    let mut value = String::new();
    let mut rest = cursor.rest();
    let mut depth = 0usize;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            ',' if depth == 0 => break,
            _ if c.is_ascii_whitespace() && depth == 0 => {
                let after = rest.trim_ascii_start();
                if !value.ends_with(is_operator) && !after.starts_with(is_operator) {
                    break;
                }
                length = rest.len() - after.len();
            }
            '"' => {
                length = string_length(rest);
                let inside = &rest[1..length];
                value.push_str(inside.strip_suffix('"').unwrap_or(inside));
            }
            _ => {
                depth = (depth + usize::from("([".contains(c))).saturating_sub(usize::from(")]".contains(c)));
                value.push(c);
            }
        }
        rest = &rest[length..];
    }
    let all = cursor.rest();
    cursor.eat(&all[..all.len() - rest.len()]);
    if depth > 0 {
        return Err(Fault::new("this argument has a bracket that is not closed").at(cursor.since(start)));
    }
    Ok(value)
}
