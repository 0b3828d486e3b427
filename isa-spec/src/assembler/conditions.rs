//! The `.if` family.

use super::Assembler;
use super::cursor::Cursor;
use super::error::{Fault, Location, Result};

/// An `.if` whose `.endif` is still to come.
pub(super) struct Condition {
    pub location: Location,
    active: bool,
    /// No later branch can be taken.
    settled: bool,
    in_else: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Number(fn(i64) -> bool),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameString(bool),
}

#[derive(Clone, Copy)]
pub(super) enum Conditional {
    If(Test),
    ElseIf,
    Else,
    End,
}

const NONZERO: Test = Test::Number(|value| value != 0);

pub(super) const CONDITIONALS: &[(&str, Conditional)] = &[
    (".if", Conditional::If(NONZERO)),
    (".elseif", Conditional::ElseIf),
    (".else", Conditional::Else),
    (".endif", Conditional::End),
    (".ifne", Conditional::If(NONZERO)),
    (".ifeq", Conditional::If(Test::Number(|value| value == 0))),
    (".ifgt", Conditional::If(Test::Number(|value| value > 0))),
    (".ifge", Conditional::If(Test::Number(|value| value >= 0))),
    (".iflt", Conditional::If(Test::Number(|value| value < 0))),
    (".ifle", Conditional::If(Test::Number(|value| value <= 0))),
    (".ifdef", Conditional::If(Test::Defined(true))),
    (".ifndef", Conditional::If(Test::Defined(false))),
    (".ifnotdef", Conditional::If(Test::Defined(false))),
    (".ifb", Conditional::If(Test::Blank(true))),
    (".ifnb", Conditional::If(Test::Blank(false))),
    (".ifc", Conditional::If(Test::SameText(true))),
    (".ifnc", Conditional::If(Test::SameText(false))),
    (".ifeqs", Conditional::If(Test::SameString(true))),
    (".ifnes", Conditional::If(Test::SameString(false))),
];

impl Assembler<'_> {
    pub(super) fn skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| !condition.active)
    }

    pub(super) fn conditional(&mut self, conditional: Conditional, cursor: &mut Cursor) -> Result<()> {
        if let Conditional::If(test) = conditional {
            let settled = self.skipping();
            let location = self.origin.whole;
            return self.enter(Condition { location, active: false, settled, in_else: false }, test, cursor);
        }
        let open = self.conditions.pop().ok_or_else(|| Fault::new("there is no open `.if` here"))?;
        match conditional {
            Conditional::ElseIf | Conditional::Else if open.in_else => {
                self.conditions.push(open);
                return Err(Fault::new("this `.if` already has its `.else`"));
            }
            Conditional::ElseIf => return self.enter(open, NONZERO, cursor),
            Conditional::Else => {
                self.conditions.push(Condition { active: !open.settled, in_else: true, ..open })
            }
            _ => {}
        }
        cursor.expect_end()
    }

    /// A test that fails to evaluate skips all of the branches.
    fn enter(&mut self, condition: Condition, test: Test, cursor: &mut Cursor) -> Result<()> {
        let outcome = if condition.settled { Ok(false) } else { self.test(test, cursor) };
        let settled = condition.settled || !matches!(outcome, Ok(false));
        self.conditions.push(Condition { active: matches!(outcome, Ok(true)), settled, ..condition });
        outcome.map(drop)
    }

    fn test(&mut self, test: Test, cursor: &mut Cursor) -> Result<bool> {
        let holds = match test {
            Test::Number(holds) => holds(self.constant(cursor)?),
            Test::Defined(wanted) => self.symbols.is_defined(&cursor.name()?) == wanted,
            Test::Blank(wanted) => cursor.take_rest().is_empty() == wanted,
            Test::SameText(wanted) => {
                let first = cursor.take_while(|byte| byte != b',').trim_ascii();
                cursor.expect(",")?;
                (first == cursor.take_rest()) == wanted
            }
            Test::SameString(wanted) => {
                let first = cursor.string()?;
                cursor.expect(",")?;
                (first == cursor.string()?) == wanted
            }
        };
        cursor.expect_end()?;
        Ok(holds)
    }
}
