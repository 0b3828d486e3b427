//! Carries out one instruction that is neither a call of a function nor a terminator.

use codegen::ir::{BinaryOp, Op, Types};
use ethnum::I256;
use num_bigint::BigInt;

use super::Stop;
use super::code::{Code, Operand, Step};
use super::constant::Words;
use super::control::{Lanes, World};
use super::integer::{IntOp, Operation};
use super::memory::Who;
use super::shape::Element;
use super::value::{Scalar, Slot, copy_slot, each_lane};

/// Wider integers can be moved, but not computed with.
const WIDEST_INTEGER: u32 = 4096;

/// An instruction, and all that it can reach.
pub struct Cx<'a, 'w> {
    pub step: &'a Step<'w>,
    pub code: &'a Code<'w>,
    pub slots: &'a mut [Slot],
    /// The lanes that execute it, which are never none.
    pub active: u64,
    pub is_irreducible: bool,
    pub lanes: &'a mut Lanes,
    pub world: &'a mut World<'w>,
}

impl<'w> Cx<'_, 'w> {
    pub fn execute(&mut self) -> Result<(), Stop> {
        match &self.step.data.op {
            Op::Binary(op) if op.is_float() => self.float_binary(*op),
            Op::Binary(op) => self.integer(IntOp::Binary(*op)),
            Op::ICmp(predicate) => self.integer(IntOp::Compare(*predicate)),
            Op::FCmp(predicate) => {
                let real = self.real()?;
                self.map(|operands| real.compare(*predicate, operands))
            }
            Op::FNeg => {
                let real = self.real()?;
                self.map(|[value]| real.negate(value))
            }
            Op::Cast(op) => self.cast(*op),
            Op::GetElementPtr(counted) => self.get_element_pointer(*counted),
            Op::Alloca { allocated, .. } => self.alloca(*allocated),
            Op::Load(access) => self.load(*access),
            Op::Store(access) => self.store(*access),
            Op::AtomicRmw(op, access) => self.atomic_update(*op, access.align),
            Op::CmpXchg { access, .. } => self.compare_exchange(access.align),
            Op::Fence(..) => {
                self.world.memory.order_lanes(self.lanes.wave);
                Ok(())
            }
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic.base()),
            _ => self.move_data(),
        }
    }

    pub fn types(&self) -> &'w Types {
        &self.world.module.pool.types
    }

    pub fn who(&self, lane: usize) -> Who {
        Who { wave: self.lanes.wave, lane, line: self.step.data.line }
    }

    /// Nothing has checked that an intrinsic is called with the arguments that it takes.
    pub fn arg(&self, index: usize) -> Result<Operand, Stop> {
        self.step.args.get(index).copied().ok_or_else(|| Stop::unsupported("a call with too few arguments"))
    }

    pub fn args<const N: usize>(&self) -> Result<[Operand; N], Stop> {
        self.arg(N - 1)?;
        Ok(std::array::from_fn(|index| self.step.args[index]))
    }

    pub fn immediate(&self, index: usize) -> Result<u64, Stop> {
        Ok(self.get(self.arg(index)?, 0, self.active.trailing_zeros() as usize).bits)
    }

    #[inline(always)]
    pub fn get(&self, operand: Operand, index: usize, lane: usize) -> Scalar {
        self.slots[operand.slot(index)].get(lane)
    }

    /// The slot of a `void` result is the frame's zero, and stays so.
    #[inline(always)]
    pub fn set(&mut self, operand: Operand, index: usize, lane: usize, value: Scalar) {
        if operand.first != Operand::ZERO.first {
            self.slots[operand.slot(index)].set(lane, value);
        }
    }

    /// All the words of one element.
    pub fn words(&self, operand: Operand, index: usize, lane: usize) -> Words {
        let words = operand.element.words();
        let first = if operand.count == words { 0 } else { index * words };
        (first..first + words).map(|slot| self.get(operand, slot, lane)).collect()
    }

    pub fn copy(&mut self, to: Operand, from: Operand) {
        self.copy_lanes(to, from, self.active);
    }

    pub fn copy_lanes(&mut self, to: Operand, from: Operand, lanes: u64) {
        for index in (0..to.count).filter(|_| to.first != Operand::ZERO.first) {
            copy_slot(self.slots, to.slot(index), from.slot(index), lanes);
        }
    }

    /// Gives each slot of the result a value that depends on its width and the lane.
    pub fn fill(&mut self, value: impl Fn(u32, usize) -> Scalar) -> Result<(), Stop> {
        let result = self.step.result;
        for (index, width) in super::shape::slot_widths(self.types(), result.ty).enumerate() {
            each_lane(self.active).for_each(|lane| self.set(result, index, lane, value(width, lane)));
        }
        Ok(())
    }

    pub fn leave_open(&mut self) -> Result<(), Stop> {
        self.fill(|width, _| Scalar::open(width))
    }

    /// Applies a function to each element of the first operands, in each lane.
    #[inline(always)]
    pub fn map<const N: usize>(&mut self, function: impl Fn([Scalar; N]) -> Scalar) -> Result<(), Stop> {
        self.try_map_to(self.step.result, self.args()?, |operands, _| Ok(function(operands)))
    }

    #[inline(always)]
    pub fn try_map_to<const N: usize>(
        &mut self,
        result: Operand,
        args: [Operand; N],
        function: impl Fn([Scalar; N], usize) -> Result<Scalar, Stop>,
    ) -> Result<(), Stop> {
        for index in 0..result.count {
            let sources = args.map(|arg| arg.slot(index));
            self.note_garbage(&sources);
            for lane in each_lane(self.active) {
                let value = function(sources.map(|source| self.slots[source].get(lane)), lane)?;
                self.set(result, index, lane, value);
            }
        }
        Ok(())
    }

    /// Returns the active lanes in which one of the slots is in doubt.
    #[inline(always)]
    pub fn note_garbage(&mut self, sources: &[usize]) -> u64 {
        let doubtful = sources.iter().fold(0, |all, &source| all | self.slots[source].doubtful) & self.active;
        if doubtful != 0 && !self.world.used_garbage && self.step.whole_wave.is_none() {
            let has_garbage = |&source: &usize| {
                each_lane(doubtful).any(|lane| self.slots[source].get(lane).may_be_garbage())
            };
            self.world.used_garbage = sources.iter().any(has_garbage);
        }
        doubtful
    }

    fn float_binary(&mut self, op: BinaryOp) -> Result<(), Stop> {
        let real = self.real()?;
        self.map(|operands| real.binary(op, operands))
    }

    pub fn integer(&mut self, op: IntOp) -> Result<(), Stop> {
        self.integer_to(self.step.result, op)
    }

    pub fn integer_to(&mut self, result: Operand, op: IntOp) -> Result<(), Stop> {
        let optional = |index| self.arg(index).unwrap_or(Operand::ZERO);
        let args = [self.arg(0)?, optional(1), optional(2)];
        self.integer_on(result, op, args)
    }

    pub fn integer_on(&mut self, result: Operand, op: IntOp, args: [Operand; 3]) -> Result<(), Stop> {
        let (width, result_width) = (args[0].element.width, result.element.width);
        let operation = Operation { op, flags: self.step.data.flags, width, result_width };
        if width <= 64 && result_width <= 64 {
            return self.narrow(operation, result, args);
        }
        self.check_width(args[0].element)?;
        let words = self.check_width(result.element)?;
        let mut value = Words::from_elem(Scalar::ZERO, words);
        for index in 0..result.count / words {
            for lane in each_lane(self.active) {
                let [a, b, c] = args.map(|arg| self.words(arg, index, lane));
                self.world.used_garbage |= a.iter().chain(&b).chain(&c).any(|word| word.may_be_garbage());
                match width.max(result_width) {
                    ..=128 => operation.on_words::<I256>([&a, &b, &c], &mut value)?,
                    _ => operation.on_words::<BigInt>([&a, &b, &c], &mut value)?,
                }
                (0..words).for_each(|word| self.set(result, index * words + word, lane, value[word]));
            }
        }
        Ok(())
    }

    /// Returns how many words an integer has.
    pub fn check_width(&self, element: Element) -> Result<usize, Stop> {
        match element.width {
            ..=WIDEST_INTEGER => Ok(element.words()),
            _ => Err(Stop::unsupported(format!("arithmetic past the limit of {WIDEST_INTEGER} bits"))),
        }
    }

    fn narrow(&mut self, operation: Operation, result: Operand, args: [Operand; 3]) -> Result<(), Stop> {
        for index in 0..result.count {
            let sources = args.map(|arg| arg.slot(index));
            let doubtful = self.note_garbage(&sources);
            let mut sure = self.active & !doubtful;
            // A few lanes are quicker one by one.
            if sure.count_ones() > 4
                && result.first != Operand::ZERO.first
                && let Some(bits) = operation.on_all_lanes(sources.map(|source| &self.slots[source].bits))
            {
                self.slots[result.slot(index)].set_sure(&bits, std::mem::take(&mut sure));
            }
            for lane in each_lane(sure) {
                let value = operation.on_bits(sources.map(|source| self.slots[source].bits[lane]))?;
                self.set(result, index, lane, value);
            }
            for lane in each_lane(doubtful) {
                let value = operation.on_scalars(sources.map(|source| self.slots[source].get(lane)))?;
                self.set(result, index, lane, value);
            }
        }
        Ok(())
    }
}
