//! The intrinsics of all targets on integers, vectors and memory.

use codegen::ir::{BinaryOp, IntPredicate};

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::code::Operand;
use crate::interpret::integer::{IntOp, Operation};
use crate::interpret::memory::layout;
use crate::interpret::shape::Element;
use crate::interpret::step::Cx;
use crate::interpret::value::{Doubt, Scalar, each_lane};

const WITHOUT_EFFECT: [&str; 10] = [
    "donothing",
    "sideeffect",
    "debugtrap",
    "prefetch",
    "invariant.start",
    "invariant.end",
    "experimental.noalias.scope.decl",
    "pseudoprobe",
    "var.annotation",
    "fake.use",
];

fn integer_operation(name: &str) -> Option<IntOp> {
    use IntPredicate::*;
    let arithmetic = |stem: &str| {
        let (sign, op) = stem.split_at_checked(1).filter(|(sign, _)| ["s", "u"].contains(sign))?;
        let op = BinaryOp::from_keyword(op)
            .filter(|op| [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Shl].contains(op))?;
        Some((op, sign == "s"))
    };
    Some(match name {
        "smin" => IntOp::Pick(Slt),
        "smax" => IntOp::Pick(Sgt),
        "umin" => IntOp::Pick(Ult),
        "umax" => IntOp::Pick(Ugt),
        "scmp" | "ucmp" => IntOp::Order { signed: name == "scmp" },
        "abs" => IntOp::Abs,
        "ctlz" => IntOp::LeadingZeros,
        "cttz" => IntOp::TrailingZeros,
        "ctpop" => IntOp::Ones,
        "bswap" => IntOp::Reverse(8),
        "bitreverse" => IntOp::Reverse(1),
        "fshl" | "fshr" => IntOp::Funnel { left: name == "fshl" },
        _ => match name.split_once('.')? {
            (stem, "sat") => arithmetic(stem).map(|(op, signed)| IntOp::Saturating { op, signed })?,
            (stem, "with.overflow") => arithmetic(stem)
                .filter(|&(op, _)| op != BinaryOp::Shl)
                .map(|(op, signed)| IntOp::Overflows { op, signed })?,
            _ => return None,
        },
    })
}

impl Cx<'_, '_> {
    pub(super) fn generic_integer(&mut self, name: &str) -> Handled {
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return self.reduction(name);
        }
        Some(match integer_operation(name)? {
            flag @ IntOp::Overflows { op, .. } => self.with_overflow(op, flag),
            op => self.integer(op),
        })
    }

    fn with_overflow(&mut self, op: BinaryOp, flag: IntOp) -> Result<(), Stop> {
        let (result, first) = (self.step.result, self.arg(0)?);
        self.integer_to(result.part(0, first.count, first.element), IntOp::Binary(op))?;
        self.integer_to(result.part(first.count, result.count, Element::integer(1)), flag)
    }

    fn reduction(&mut self, name: &str) -> Handled {
        let element = self.step.result.element;
        if name.starts_with('f') {
            let real = match self.real() {
                Ok(real) => real,
                Err(stop) => return Some(Err(stop)),
            };
            return Some(match name {
                "fadd" | "fmul" => {
                    let op = BinaryOp::from_keyword(name)?;
                    self.reduce(|all, next| Ok(real.binary(op, [all, next])))
                }
                _ => self.reduce(|all, next| {
                    Ok(real.extreme([all, next], name.starts_with("fmax"), name.ends_with("imum")))
                }),
            });
        }
        let op = BinaryOp::from_keyword(name).map(IntOp::Binary).or_else(|| integer_operation(name))?;
        let operation = Operation::new(op, element.width);
        (element.width <= 64)
            .then(|| self.reduce(|all, next| operation.on_scalars([all, next, Scalar::ZERO])))
    }

    /// Folds the elements of all the operands, in order.
    fn reduce(&mut self, combine: impl Fn(Scalar, Scalar) -> Result<Scalar, Stop>) -> Result<(), Stop> {
        let step = self.step;
        for lane in each_lane(self.active) {
            let mut values =
                step.args.iter().flat_map(|arg| arg.slots()).map(|slot| self.slots[slot].get(lane));
            let first = values.next().unwrap_or_default();
            let value = values.try_fold(first, &combine)?;
            self.set(step.result, 0, lane, value);
        }
        Ok(())
    }

    pub(super) fn generic_other(&mut self, name: &str) -> Handled {
        Some(match name {
            "memcpy" | "memcpy.inline" | "memmove" => self.copy_range(name == "memmove"),
            "memset" | "memset.inline" => self.fill_range(),
            "lifetime.start" | "lifetime.end" => self.end_lifetime(),
            "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "arithmetic.fence"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "annotation"
            | "ptr.annotation" => self.copy_first_operand(),
            "is.constant" | "objectsize" | "readcyclecounter" | "readsteadycounter" | "returnaddress"
            | "frameaddress" | "get.fpmode" | "get.fpenv" | "get.rounding" | "read_register" => {
                self.leave_open()
            }
            "ptrmask" => self.integer(IntOp::Binary(BinaryOp::And)),
            "stacksave" => {
                self.world.memory.push_stack(self.lanes.wave, |_| 0).and_then(|mark| self.fill(|_, _| mark))
            }
            "stackrestore" => self.restore_stack(),
            "assume" => self.assume(),
            "trap" | "ubsantrap" => self.trap(),
            _ if WITHOUT_EFFECT.contains(&name) => self.leave_open(),
            _ => return None,
        })
    }

    pub(super) fn copy_first_operand(&mut self) -> Result<(), Stop> {
        self.arg(0).map(|operand| self.copy(self.step.result, operand))
    }

    fn end_lifetime(&mut self) -> Result<(), Stop> {
        let pointer = self.step.args.last().copied().unwrap_or(Operand::ZERO);
        for lane in each_lane(self.active) {
            if let Ok(place) = self.locate(pointer, lane, 0, 1, false) {
                self.world.memory.forget(place);
            }
        }
        Ok(())
    }

    /// The mark that `stacksave` gives is an empty object on the stack.
    fn restore_stack(&mut self) -> Result<(), Stop> {
        let mark = self.uniform(0)?;
        let Some((depth, 0)) = layout::STACK.find(mark.bits).filter(|_| mark.doubt == Doubt::Address) else {
            return Err(Stop::undefined("restores the stack to something that `stacksave` did not give"));
        };
        if self.active == self.lanes.running {
            self.world.memory.pop_stack(self.lanes.wave, depth);
        }
        Ok(())
    }

    fn assume(&mut self) -> Result<(), Stop> {
        let condition = self.arg(0)?;
        self.decide(condition, "an assumption")?;
        let holds = self.active & !self.slots[condition.first].truths() == 0;
        if holds { Ok(()) } else { Err(Stop::undefined("assumes something that is false")) }
    }
}
