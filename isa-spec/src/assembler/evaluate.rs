//! Evaluates formulas, while the file is being read and again once its sections have addresses.

use std::ops::Range;

use super::error::{Fault, Result, quoted};
use super::expression::{Expr, FormulaId, Op};
use super::limits::MAX_WASTED_STEPS;
use super::operators::{Binary, Relocation, Unary};
use super::sections::SectionId;
use super::symbols::{Definition, SymbolId, Symbols};
use crate::Program;

/// Where everything is loaded.
pub(super) struct Layout {
    pub section_addresses: Vec<u64>,
    pub got_address: u64,
}

/// What a number is measured from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Constant,
    /// A number computed from the difference of two addresses.
    Distance,
    /// An offset in a section that has no address yet.
    Section(SectionId),
    Address,
    /// An address in the space set aside for a symbol that the file does not define.
    External(SymbolId),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub number: i64,
    pub base: Base,
    pub relocation: Option<Relocation>,
}

impl Value {
    pub fn constant(number: i64) -> Value {
        Value::new(number, Base::Constant)
    }

    fn new(number: i64, base: Base) -> Value {
        Value { number, base, relocation: None }
    }

    pub fn is_address(&self) -> bool {
        !matches!(self.base, Base::Constant | Base::Distance)
    }

    fn is_number(&self) -> bool {
        !self.is_address() && self.relocation.is_none()
    }
}

/// Why an evaluation gave no value.
enum Obstacle {
    /// It depends on a later line, or on the layout.
    NotYet(Option<SymbolId>),
    Fault(Fault),
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Obstacle {
        Obstacle::Fault(fault)
    }
}

type Outcome<T> = std::result::Result<T, Obstacle>;

/// The stacks are explicit because symbols can be defined by one another to any depth.
#[derive(Default)]
struct Machine {
    /// The operations that are left of each formula under way, and the symbol that it defines.
    pending: Vec<(Range<usize>, Option<SymbolId>)>,
    values: Vec<Value>,
    steps: usize,
}

impl Machine {
    fn pop(&mut self) -> Value {
        self.values.pop().expect("the parser emits an operator only after its operands")
    }
}

impl Symbols {
    pub fn evaluate(&mut self, expr: Expr) -> Result<Value> {
        match expr {
            Expr::Constant(number) => Ok(Value::constant(number)),
            Expr::Formula(formula) => self.run(formula)?.map_err(|obstacle| self.explain(obstacle)),
        }
    }

    /// `None` if the value has to wait for the layout.
    pub fn evaluate_if_known(&mut self, formula: FormulaId) -> Result<Option<Value>> {
        match self.run(formula)? {
            Ok(value) => Ok(Some(value)),
            Err(Obstacle::NotYet(_)) => Ok(None),
            Err(Obstacle::Fault(fault)) => Err(fault),
        }
    }

    /// Like `evaluate_if_known`, for operations that no formula holds.
    pub fn evaluate_ops(&mut self, ops: &[Op]) -> Result<Option<Value>> {
        let start = self.ops.len();
        self.ops.extend_from_slice(ops);
        self.formulas.push(start..self.ops.len());
        self.evaluate_if_known(FormulaId(self.formulas.len() as u32 - 1))
    }

    pub fn evaluate_symbol(&mut self, id: SymbolId) -> Result<Value> {
        let expr = self.reference(id);
        self.evaluate(expr)
    }

    /// Evaluates to a plain number.
    pub fn constant(&mut self, expr: Expr) -> Result<i64> {
        let value = self.evaluate(expr)?;
        self.number(value).map_err(|obstacle| self.explain(obstacle))
    }

    fn explain(&self, obstacle: Obstacle) -> Fault {
        match obstacle {
            Obstacle::Fault(fault) => fault,
            Obstacle::NotYet(None) => Fault::new("this value is needed here, but depends on an address"),
            Obstacle::NotYet(Some(id)) => {
                Fault::new(format!("{} has no value yet, and one is needed here", quoted(&self[id].name)))
                    .help("define it on an earlier line")
            }
        }
    }

    /// The outer error is the limit on wasted work.
    fn run(&mut self, formula: FormulaId) -> Result<Outcome<Value>> {
        let mut machine = Machine::default();
        machine.pending.push((self.formulas[formula.0 as usize].clone(), None));
        let outcome = self.execute(&mut machine);
        let Err(obstacle) = &outcome else { return Ok(outcome) };
        for id in machine.pending.iter().filter_map(|(_, id)| *id) {
            self[id].being_evaluated = false;
            if let Obstacle::Fault(fault) = obstacle {
                self[id].definition = Definition::Broken(Box::new(fault.clone()));
            }
        }
        self.wasted_steps += machine.steps;
        if self.wasted_steps > MAX_WASTED_STEPS {
            return Err(Fault::fatal(format!(
                "symbols that wait for later lines take more than the limit of {MAX_WASTED_STEPS} steps"
            )));
        }
        Ok(outcome)
    }

    fn execute(&mut self, machine: &mut Machine) -> Outcome<Value> {
        while let Some((ops, defines)) = machine.pending.last_mut() {
            machine.steps += 1;
            let value = match (ops.next(), *defines) {
                (Some(index), _) => self.step(self.ops[index], machine)?,
                (None, defines) => {
                    machine.pending.pop();
                    let value = machine.pop();
                    if let Some(id) = defines {
                        self[id].definition = Definition::Known(value);
                        self[id].being_evaluated = false;
                    }
                    Some(value)
                }
            };
            machine.values.extend(value.map(|value| self.placed(value)));
        }
        Ok(machine.pop())
    }

    /// Returns `None` when it has started on another formula instead.
    fn step(&mut self, op: Op, machine: &mut Machine) -> Outcome<Option<Value>> {
        Ok(Some(match op {
            Op::Constant(number) => Value::constant(number),
            Op::Symbol(id) => return self.look_up(id, machine),
            Op::Position(at) => Value::new(at.offset as i64, Base::Section(at.section)),
            Op::GotSlot(slot) => {
                let table = self.layout.as_ref().ok_or(Obstacle::NotYet(None))?.got_address;
                Value::new(table as i64 + 8 * i64::from(slot), Base::Address)
            }
            Op::Relocate(relocation) => Value { relocation: Some(relocation), ..machine.pop() },
            Op::Unary(Unary::Plus) => machine.pop(),
            Op::Unary(operator) => {
                let value = machine.pop();
                Value { number: operator.apply(self.number(value)?), ..value }
            }
            Op::Binary(operator) => {
                let (right, left) = (machine.pop(), machine.pop());
                self.combine(operator, left, right)?
            }
            Op::Call(builtin, count) => {
                let arguments = machine.values.split_off(machine.values.len() - count);
                let numbers =
                    arguments.iter().map(|&value| self.number(value)).collect::<Outcome<Vec<_>>>()?;
                Value::new(builtin.apply(&numbers, self.target)?, common_base(&arguments))
            }
        }))
    }

    fn look_up(&mut self, id: SymbolId, machine: &mut Machine) -> Outcome<Option<Value>> {
        Ok(Some(match &self[id].definition {
            Definition::Known(value) => *value,
            Definition::Label(at) => Value::new(at.offset as i64, Base::Section(at.section)),
            Definition::Broken(fault) => return Err(Fault::clone(fault).into()),
            Definition::Formula(_) if self[id].being_evaluated => {
                return Err(
                    Fault::new(format!("{} is defined in terms of itself", quoted(&self[id].name))).into()
                );
            }
            Definition::Formula(formula) => {
                machine.pending.push((self.formulas[formula.0 as usize].clone(), Some(id)));
                self[id].being_evaluated = true;
                return Ok(None);
            }
            Definition::Undefined if self.layout.is_some() => {
                if self[id].is_temporary() {
                    return Err(self.undefined(id).into());
                }
                let address = Program::EXTERNAL_BASE + self.externals.len() as u64 * Program::EXTERNAL_STRIDE;
                let value = Value::new(address as i64, Base::External(id));
                self.externals.push(id);
                self[id].definition = Definition::Known(value);
                value
            }
            Definition::Undefined | Definition::Lds { .. } => return Err(Obstacle::NotYet(Some(id))),
        }))
    }

    fn placed(&self, value: Value) -> Value {
        match (value.base, &self.layout) {
            (Base::Section(section), Some(layout)) => {
                let number = value.number.wrapping_add(layout.section_addresses[section.index()] as i64);
                Value { number, base: Base::Address, ..value }
            }
            _ => value,
        }
    }

    fn number(&self, value: Value) -> Outcome<i64> {
        match value.base {
            _ if value.is_number() => Ok(value.number),
            Base::External(id) => Err(self.undefined(id).into()),
            _ if self.layout.is_none() => Err(Obstacle::NotYet(None)),
            _ => Err(Fault::new("an address is used where a number is needed")
                .help("an address can be offset or subtracted from another; `@abs32@lo` gives its low half")
                .into()),
        }
    }

    fn combine(&self, operator: Binary, left: Value, right: Value) -> Outcome<Value> {
        let result = match operator {
            Binary::Add | Binary::Subtract if right.is_number() && !left.is_number() => left,
            Binary::Add if left.is_number() && !right.is_number() => right,
            Binary::Subtract if self.can_subtract(left.base, right.base) && right.relocation.is_none() => {
                Value { base: Base::Distance, ..left }
            }
            _ => {
                // An undefined name says more than the address beside it.
                let right_first = matches!(right.base, Base::External(_));
                for operand in if right_first { [right, left] } else { [left, right] } {
                    self.number(operand)?;
                }
                Value::new(0, common_base(&[left, right]))
            }
        };
        Ok(Value { number: operator.apply(left.number, right.number)?, ..result })
    }

    fn can_subtract(&self, left: Base, right: Base) -> bool {
        match (left, right) {
            (Base::Section(left), Base::Section(right)) => left == right,
            (Base::External(id), Base::Address) => self[id].declared,
            _ => left == Base::Address && right == Base::Address,
        }
    }
}

fn common_base(numbers: &[Value]) -> Base {
    if numbers.iter().all(|value| value.base == Base::Constant) { Base::Constant } else { Base::Distance }
}
