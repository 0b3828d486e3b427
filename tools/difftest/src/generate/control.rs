//! Phis, counters, conditions and terminators.

use std::fmt::Write;

use super::body::{Body, Counter, Phi, Role};
use super::features::Feature;
use super::skeleton::{Block, Test};
use super::value::{Spread, Ty, Value};

impl Body<'_> {
    /// Blocks are planned in order. `sources` has one entry for each edge.
    pub fn plan_phis(&mut self, block: usize, sources: &[usize]) {
        let Block { counts, forgets, ref context, .. } = self.blocks[block];
        let comes_together =
            |&source: &usize| self.blocks[source].context.is_converged && self.blocks[source].is_uniform;
        let is_converged = context.is_converged && sources.iter().all(comes_together);
        let least = if is_converged { Spread::Same } else { Spread::Likely };
        let mut plans = Vec::new();
        if let Some(counter) = counts {
            let earlier = self.phis.get(counter).and_then(|phis| phis.first()).map(|phi| phi.value.ty);
            let choices = [
                (true, 6, Ty::I32),
                (self.has(Feature::Floats), 4, Ty::FLOAT),
                (self.has(Feature::PixelShaders), 10, Ty::FLOAT),
                (self.has(Feature::Wide), 1, Ty::I64),
                (self.has(Feature::Narrow), 1, Ty::int(16)),
            ];
            plans.extend(
                earlier.or(self.dice.weighted(&choices)).map(|ty| (Role::Counter(counter), ty, least)),
            );
        }
        if sources.len() > 1 {
            plans.push((Role::Hash, Ty::I32, Spread::Varying));
            for _ in 0..if forgets { 0 } else { self.dice.pick(&[0, 0, 1, 1, 2, 3]) + self.frame.extra_phis }
            {
                let ty = if self.has(Feature::BoolPhis) && self.dice.percent(35) {
                    Ty::BOOL
                } else {
                    self.any_type()
                };
                plans.push((Role::Free, ty, if self.dice.percent(40) { least } else { Spread::Varying }));
            }
        }
        let phi =
            |(role, ty, spread)| Phi { role, value: self.register(ty, spread), incoming: String::new() };
        let phis = plans.into_iter().map(phi).collect();
        self.phis.push(phis);
    }

    pub fn start_block(&mut self) {
        for index in 0..self.phis[self.current].len() {
            let Phi { role, value, .. } = self.phis[self.current][index];
            match role {
                Role::Hash => self.scope.hash = value,
                Role::Free => self.pool.push(value),
                Role::Counter(counter) => {
                    self.scope.counters.push(Counter { id: counter, value, has_gone_up: false });
                    let visible = if self.dice.percent(40) { self.raised_counter(counter) } else { value };
                    self.pool.push(visible);
                    self.mark_used(visible);
                }
            }
        }
    }

    fn counter(&self, id: usize) -> Counter {
        let latest = self.scope.counters.iter().rfind(|counter| counter.id == id);
        *latest.expect("a block that counts dominates each other block of its cycle")
    }

    /// A counter goes up once between two of its phis, at the latest on the edge to the second.
    fn raised_counter(&mut self, id: usize) -> Value {
        let Counter { mut value, has_gone_up, .. } = self.counter(id);
        if !has_gone_up {
            value =
                self.binary(if value.ty.is_float { "fadd" } else { "add" }, value, Value::splat(value.ty, 1));
            self.scope.counters.push(Counter { id, value, has_gone_up: true });
        }
        value
    }

    /// What the current block's terminator decides on, if anything.
    pub fn test_value(&mut self) -> Option<Value> {
        let Block { ref test, is_uniform, ref context, ref targets, .. } = self.blocks[self.current];
        let spread = match (is_uniform, context.is_converged) {
            (true, true) => Spread::Same,
            (true, false) => Spread::Likely,
            (false, _) => Spread::Varying,
        };
        Some(match *test {
            Test::Always | Test::Unreachable => return None,
            Test::Random => self.condition(spread),
            Test::Counted(counter) => self.is_count_low(counter, spread),
            Test::Rare => {
                let (value, magic) = (self.unknown_word(spread), self.dice.bits() as i32);
                self.compare("eq", value, Value::splat(Ty::I32, magic.into()))
            }
            Test::Impossible => {
                // No square leaves 2 when divided by 4.
                let value = self.unknown_word(spread);
                let square = self.binary("mul", value, value);
                let low = self.binary("and", square, Value::i32(3));
                self.compare("eq", low, Value::i32(2))
            }
            Test::Switch => {
                let mask = targets.len().next_power_of_two() * 2 - 1;
                let value = self.unknown_word(spread);
                self.binary("and", value, Value::i32(mask))
            }
        })
    }

    fn is_count_low(&mut self, counter: usize, spread: Spread) -> Value {
        let current =
            if self.dice.percent(75) { self.raised_counter(counter) } else { self.counter(counter).value };
        let is_tangle = self.blocks.iter().filter(|block| block.counts == Some(counter)).count() > 1;
        let most = if is_tangle {
            15
        } else if self.context().counters.len() > 1 {
            3
        } else {
            7
        };
        let limit = if self.dice.percent(if spread == Spread::Varying { 15 } else { 50 }) {
            Value::splat(current.ty, self.dice.range(2..=most) as i64)
        } else {
            let source = self.unknown_word(spread);
            let low = self.binary("and", source, Value::i32(most));
            self.convert(low, current.ty)
        };
        let predicate = if current.ty.is_float {
            self.dice.pick(&["olt", "ult"])
        } else {
            self.dice.pick(&["ult", "slt", "ule"])
        };
        let is_low = self.compare(predicate, current, limit);
        if self.dice.percent(80) {
            return is_low;
        }
        let other = self.condition(spread);
        self.binary("and", is_low, other)
    }

    /// Most often one that is mixed with an input, so that a compiler cannot tell any of its bits.
    fn unknown_word(&mut self, spread: Spread) -> Value {
        let value = self.register_operand(Ty::I32, spread);
        let input = self.pool[self.dice.below(self.frame.input_count)];
        let may_mix = input.spread <= spread && input != value && self.dice.percent(70);
        if may_mix { self.binary("xor", value, input) } else { value }
    }

    /// Most often one that is about as likely to hold as not.
    pub fn condition(&mut self, spread: Spread) -> Value {
        if self.dice.percent(50) {
            return self.register_operand(Ty::BOOL, spread);
        }
        let (value, bit) = (self.unknown_word(spread), self.dice.pick(&[1, 1, 2, 3, 4, 8, 32]));
        let (masked, predicate) = (self.binary("and", value, Value::i32(bit)), self.dice.pick(&["eq", "ne"]));
        self.compare(predicate, masked, Value::i32(0))
    }

    pub fn end_block(&mut self, value: Option<Value>) {
        let Block { test, targets, .. } = self.blocks[self.current].clone();
        for (index, &target) in
            targets.iter().enumerate().filter(|&(index, to)| !targets[..index].contains(to))
        {
            self.feed_phis(target, targets[index..].iter().filter(|&&other| other == target).count());
        }
        match (test, value, &targets[..]) {
            (Test::Unreachable, ..) => self.line(format_args!("unreachable")),
            (_, _, []) => self.epilogue(),
            (Test::Switch, Some(value), [default, others @ ..]) => {
                let mut number = 0;
                let cases = others.iter().fold(String::new(), |cases, target| {
                    number += self.dice.pick(&[1, 1, 1, 2]);
                    cases + &format!(" i32 {}, label %b{target}", number - 1)
                });
                self.line(format_args!("switch {value:#}, label %b{default} [{cases} ]"));
            }
            (_, Some(condition), [first, second]) => {
                self.line(format_args!("br {condition:#}, label %b{first}, label %b{second}"));
            }
            (_, _, [target, ..]) => self.line(format_args!("br label %b{target}")),
        }
    }

    fn feed_phis(&mut self, target: usize, edge_count: usize) {
        for index in 0..self.phis[target].len() {
            let Phi { role, value: phi, .. } = self.phis[target][index];
            let value = match role {
                Role::Hash => self.scope.hash,
                Role::Counter(counter) if self.context().counters.contains(&counter) => {
                    self.raised_counter(counter)
                }
                Role::Counter(_) => Value::splat(phi.ty, 0),
                Role::Free => self.operand(phi.ty, phi.spread),
            };
            for _ in 0..edge_count {
                let _ = write!(self.phis[target][index].incoming, "[ {value}, %b{} ], ", self.current);
            }
        }
    }
}
