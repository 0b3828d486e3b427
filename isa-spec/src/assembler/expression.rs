//! Reads expressions, with the operators and precedence of LLVM's assembler.
//!
//! Constants are folded as they are read. What is left is kept in postfix order, as a formula.

use super::cursor::{Cursor, Number};
use super::error::{Fault, Result, quoted};
use super::evaluate::Base;
use super::limits::MAX_EXPRESSION_DEPTH;
use super::operators::{Binary, Builtin, Relocation, Unary};
use super::sections::Position;
use super::symbols::{Definition, SymbolId, Symbols};
use crate::syntax::{Evaluated, Expressions, SyntaxError};

#[derive(Clone, Copy, Debug)]
pub(super) struct FormulaId(pub u32);

#[derive(Clone, Copy, Debug)]
pub(super) enum Expr {
    Constant(i64),
    Formula(FormulaId),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Constant(i64),
    Symbol(SymbolId),
    Position(Position),
    GotSlot(u32),
    Unary(Unary),
    Binary(Binary),
    Call(Builtin, usize),
    Relocate(Relocation),
}

impl Symbols {
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Expr> {
        self.read_expression(cursor, false)
    }

    /// An expression that is just this symbol.
    pub fn reference(&mut self, id: SymbolId) -> Expr {
        self.ops.push(Op::Symbol(id));
        self.formula_from(self.ops.len() - 1)
    }

    fn formula_from(&mut self, start: usize) -> Expr {
        self.formulas.push(start..self.ops.len());
        Expr::Formula(FormulaId(self.formulas.len() as u32 - 1))
    }

    fn read_expression(&mut self, cursor: &mut Cursor, stop_at_bar: bool) -> Result<Expr> {
        let start = self.ops.len();
        let read = Parser { symbols: self, cursor, depth: 0 }.binary(0, stop_at_bar);
        let constant = match (read, &self.ops[start..]) {
            (Err(fault), _) => Err(fault),
            (Ok(()), &[Op::Constant(number)]) => Ok(Expr::Constant(number)),
            (Ok(()), _) => return Ok(self.formula_from(start)),
        };
        self.ops.truncate(start);
        constant
    }

    fn operand(&mut self, cursor: &mut Cursor, stop_at_bar: bool) -> Result<Evaluated> {
        if let Some(float) = float_literal(cursor) {
            return Ok(Evaluated::Float(float));
        }
        Ok(match self.read_expression(cursor, stop_at_bar)? {
            Expr::Constant(number) => Evaluated::Int(number),
            // The distance between two labels stays a literal even when it is known, as it does in LLVM.
            Expr::Formula(formula) => match self.evaluate_if_known(formula)? {
                Some(value) if value.base == Base::Constant && value.relocation.is_none() => {
                    Evaluated::Int(value.number)
                }
                _ => Evaluated::Deferred(formula.0),
            },
        })
    }
}

impl Expressions for Symbols {
    fn parse(
        &mut self,
        text: &str,
        stop_at_bar: bool,
    ) -> std::result::Result<(Evaluated, usize), SyntaxError> {
        let mut cursor = Cursor::new(text);
        match self.operand(&mut cursor, stop_at_bar) {
            Ok(value) => Ok((value, cursor.position())),
            Err(fault) => Err(fault.into_syntax(cursor.position())),
        }
    }
}

/// Reads a floating-point number and its sign, if one comes next.
pub(super) fn float_literal(cursor: &mut Cursor) -> Option<f64> {
    let mut ahead = *cursor;
    let negative = ahead.eat("-");
    if !negative {
        ahead.eat("+");
    }
    let Ok(Number::Float(float)) = ahead.at_number().then(|| ahead.number())? else { return None };
    *cursor = ahead;
    Some(if negative { -float } else { float })
}

struct Parser<'p, 'text> {
    symbols: &'p mut Symbols,
    cursor: &'p mut Cursor<'text>,
    depth: usize,
}

impl Parser<'_, '_> {
    /// Reads operands joined by operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8, stop_at_bar: bool) -> Result<()> {
        let start = self.cursor.token_start();
        self.operand()?;
        while let Some((token, operator, precedence)) = Binary::at_start_of(self.cursor.rest())
            && precedence > floor
            && !(stop_at_bar && token.starts_with('|'))
        {
            self.cursor.eat(token);
            self.binary(precedence, stop_at_bar)?;
            let ops = &mut self.symbols.ops;
            if let [.., Op::Constant(left), Op::Constant(right)] = ops.as_mut_slice() {
                *left = operator.apply(*left, *right).map_err(|fault| fault.at(self.cursor.since(start)))?;
                ops.pop();
            } else {
                ops.push(Op::Binary(operator));
            }
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<()> {
        if self.depth == MAX_EXPRESSION_DEPTH {
            return Err(Fault::new(format!(
                "this expression nests deeper than the limit of {MAX_EXPRESSION_DEPTH}"
            )));
        }
        self.depth += 1;
        match self.cursor.peek() {
            _ if self.cursor.at_number() => self.number()?,
            Some(b'-') => self.unary("-", Unary::Negate)?,
            Some(b'~') => self.unary("~", Unary::Complement)?,
            Some(b'!') => self.unary("!", Unary::Not)?,
            Some(b'+') => self.unary("+", Unary::Plus)?,
            Some(b'\'') => self.symbols.ops.push(Op::Constant(self.cursor.character()?.into())),
            Some(b'(') => self.bracketed("(", ")")?,
            Some(b'[') => self.bracketed("[", "]")?,
            _ => self.named()?,
        }
        self.depth -= 1;
        Ok(())
    }

    fn number(&mut self) -> Result<()> {
        let start = self.cursor.token_start();
        let op = match self.cursor.number()? {
            Number::Int(number) => Op::Constant(number),
            Number::Float(float) => Op::Constant(float.to_bits() as i64),
            Number::Label { number, forward: true } => Op::Symbol(self.symbols.next_numeric_label(number)),
            Number::Label { number, forward: false } => {
                Op::Symbol(self.symbols.previous_numeric_label(number).ok_or_else(|| {
                    Fault::new(format!("there is no label `{number}:` before this line"))
                        .at(self.cursor.since(start))
                })?)
            }
        };
        self.symbols.ops.push(op);
        self.relocation()
    }

    fn unary(&mut self, token: &str, operator: Unary) -> Result<()> {
        self.cursor.eat(token);
        self.operand()?;
        match self.symbols.ops.last_mut() {
            Some(Op::Constant(number)) => *number = operator.apply(*number),
            _ => self.symbols.ops.push(Op::Unary(operator)),
        }
        Ok(())
    }

    fn bracketed(&mut self, open: &str, close: &str) -> Result<()> {
        self.cursor.eat(open);
        self.binary(0, false)?;
        self.cursor.expect(close)?;
        self.relocation()
    }

    fn named(&mut self) -> Result<()> {
        let start = self.cursor.token_start();
        let before = *self.cursor;
        let name = self.cursor.name().map_err(|fault| match before.peek() {
            Some(b'"') => fault,
            _ => before.expected("an expression"),
        })?;
        if self.cursor.peek() == Some(b'(')
            && let Some(builtin) = Builtin::find(&name)
        {
            return self.call(builtin, &name, start);
        }
        let op = if name == "." {
            Op::Position(self.symbols.position)
        } else {
            let id = self.symbols.intern(&name);
            match self.symbols[id].definition {
                Definition::Known(value) if value.base == Base::Constant && value.relocation.is_none() => {
                    Op::Constant(value.number)
                }
                _ => {
                    self.symbols[id].referenced = true;
                    Op::Symbol(id)
                }
            }
        };
        self.symbols.ops.push(op);
        self.relocation()
    }

    fn call(&mut self, builtin: Builtin, name: &str, start: usize) -> Result<()> {
        self.cursor.eat("(");
        let mut count = 0;
        while count == 0 || self.cursor.eat(",") {
            self.binary(0, false)?;
            count += 1;
        }
        self.cursor.expect(")")?;
        if let Some(wanted) = builtin.argument_count().filter(|&wanted| wanted != count) {
            return Err(Fault::new(format!("`{name}` takes {wanted} arguments")).at(self.cursor.since(start)));
        }
        self.symbols.ops.push(Op::Call(builtin, count));
        Ok(())
    }

    /// Reads a suffix such as `@rel32@lo`, if there is one.
    fn relocation(&mut self) -> Result<()> {
        if self.cursor.peek() != Some(b'@') {
            return Ok(());
        }
        let start = self.cursor.token_start();
        let name = self.cursor.take_while(|byte| byte == b'@' || byte.is_ascii_alphanumeric());
        let span = self.cursor.since(start);
        let Some((relocation, through_got)) = Relocation::find(name) else {
            let fault = Fault::new(format!("unknown relocation {}", quoted(name)));
            return Err(fault.at(span).suggest(name, Relocation::names()));
        };
        if through_got {
            let Some(Op::Symbol(id)) = self.symbols.ops.pop() else {
                return Err(Fault::new(format!("`{name}` must follow the name of a label")).at(span));
            };
            let slot = self.symbols.got_slot(id);
            self.symbols.ops.push(Op::GotSlot(slot));
        }
        self.symbols.ops.push(Op::Relocate(relocation));
        Ok(())
    }
}
