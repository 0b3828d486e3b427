//! Choosing types and operands, converting between types, and making sure that every value matters.

use super::body::{Body, emit};
use super::features::Feature;
use super::value::{MAX_LANES, Source, Spread, Ty, Value};

impl Body<'_> {
    /// A few types for each function, so that values meet others of their kind.
    pub fn choose_types(&mut self) {
        let has = |feature| self.has(feature);
        let has_floats = has(Feature::Floats);
        let scalars = [
            (true, 3, Ty::I32),
            (has(Feature::Narrow), 3, Ty::int(8)),
            (has(Feature::Narrow), 3, Ty::int(16)),
            (has(Feature::Wide), 5, Ty::I64),
            (has(Feature::OddWidths), 5, Ty::int(0)),
            (has_floats, 5, Ty::FLOAT),
            (has_floats && has(Feature::Doubles), 4, Ty::float(64)),
            (has_floats && has(Feature::Halves), 4, Ty::float(16)),
        ];
        self.types.push(Ty::I32);
        for _ in 0..self.dice.range(1..=4) {
            let mut ty = self.dice.weighted(&scalars).unwrap_or(Ty::I32);
            if ty.bits == 0 {
                ty.bits = self.dice.pick(&[5, 12, 24, 31, 33, 48, 63, 96, 128]);
            } else if self.has(Feature::Vectors) && self.dice.percent(60) {
                ty.lanes = self.dice.pick(&[2, 2, 2, 3, 4, 4, 4, 8]).min(256 / ty.bits as usize);
            }
            self.types.push(ty);
        }
    }

    pub fn any_type(&mut self) -> Ty {
        self.dice.pick(&self.types)
    }

    pub fn constant(&mut self, ty: Ty) -> Value {
        self.constant_from(ty, |body| match ty.is_float {
            true => body.float_number(ty.bits).to_bits().cast_signed(),
            false => body.dice.integer(ty.bits),
        })
    }

    /// A vector's elements are as often the same as not.
    pub fn constant_from(&mut self, ty: Ty, mut number: impl FnMut(&mut Self) -> i64) -> Value {
        let mut numbers = [number(self); MAX_LANES];
        if ty.lanes > 1 && self.dice.percent(50) {
            numbers[..ty.lanes].iter_mut().for_each(|element| *element = number(self));
        }
        Value { ty, source: Source::Constant(numbers), spread: Spread::Same }
    }

    /// A value that varies no more than `spread`.
    pub fn operand(&mut self, ty: Ty, spread: Spread) -> Value {
        if self.dice.percent(25) { self.constant(ty) } else { self.register_operand(ty, spread) }
    }

    /// The same, and a constant only if there is nothing else. New and unused values are favoured.
    pub fn register_operand(&mut self, ty: Ty, spread: Spread) -> Value {
        let mut best: Option<(usize, Value)> = None;
        for attempt in 0..10 {
            let reach = if attempt < 3 { self.pool.len().min(4) } else { self.pool.len() };
            let value = self.pool[self.pool.len() - 1 - self.dice.below(reach)];
            let is_unused = matches!(value.source, Source::Register(number) if !self.is_used[number]);
            let merits = [(value.ty == ty, 6), (is_unused, 4), (value.spread == spread, 3)];
            let score = merits.iter().filter(|merit| merit.0).map(|merit| merit.1).sum::<usize>()
                + self.dice.below(6);
            if value.spread <= spread && best.is_none_or(|(most, _)| score > most) {
                best = Some((score, value));
            }
        }
        let fallback = || self.pool.iter().copied().find(|value| value.spread <= spread);
        let Some(value) = best.map(|(_, value)| value).or_else(fallback) else { return self.constant(ty) };
        self.mark_used(value);
        if ty == Ty::BOOL && value.ty != ty { self.test(value, spread) } else { self.convert(value, ty) }
    }

    pub fn mark_used(&mut self, value: Value) {
        if let Source::Register(number) = value.source {
            self.is_used[number] = true;
        }
    }

    /// Some comparison of a value, or of one of its elements.
    fn test(&mut self, value: Value, spread: Spread) -> Value {
        let left = self.convert(value, value.ty.times(1));
        self.compare_with_any(left, spread)
    }

    pub fn compare_with_any(&mut self, left: Value, spread: Spread) -> Value {
        let right = if left.ty == Ty::BOOL { self.constant(left.ty) } else { self.operand(left.ty, spread) };
        self.any_comparison(left, right)
    }

    pub fn any_comparison(&mut self, left: Value, right: Value) -> Value {
        let predicate = match left.ty.is_float {
            true => self
                .dice
                .pick(&["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "ule", "une"]),
            false => self.dice.pick(&["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]),
        };
        self.compare(predicate, left, right)
    }

    pub fn compare(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let keyword = if left.ty.is_float { "fcmp" } else { "icmp" };
        emit!(
            self,
            Ty::BOOL.times(left.ty.lanes),
            left.spread.max(right.spread),
            "{keyword} {predicate} {left:#}, {right}"
        )
    }

    pub fn binary(&mut self, op: &str, left: Value, right: Value) -> Value {
        emit!(self, left.ty, left.spread.max(right.spread), "{op} {left:#}, {right}")
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let spread = condition.spread.max(if_true.spread).max(if_false.spread);
        emit!(self, if_true.ty, spread, "select {condition:#}, {if_true:#}, {if_false:#}")
    }

    pub fn cast(&mut self, op: &str, value: Value, ty: Ty) -> Value {
        emit!(self, ty, value.spread, "{op} {value:#} to {ty}")
    }

    pub fn element(&mut self, vector: Value, index: Value) -> Value {
        emit!(
            self,
            vector.ty.times(1),
            vector.spread.max(index.spread),
            "extractelement {vector:#}, {index:#}"
        )
    }

    pub fn with_element(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let spread = vector.spread.max(element.spread).max(index.spread);
        emit!(self, vector.ty, spread, "insertelement {vector:#}, {element:#}, {index:#}")
    }

    /// Any value as any type, without poison. A small number that is not negative keeps its value.
    pub fn convert(&mut self, value: Value, ty: Ty) -> Value {
        let from = value.ty;
        let is_same_size = from.bits * from.lanes as u32 == ty.bits * ty.lanes as u32;
        let extension = self.dice.pick(&[("zext", "uitofp"), ("sext", "sitofp")]);
        match (from.is_float, ty.is_float) {
            _ if from == ty => value,
            (false, false) if is_same_size => self.cast("bitcast", value, ty),
            _ if from.lanes != ty.lanes && from.lanes > 1 => {
                let index = Value::i32(self.dice.below(from.lanes));
                let element = self.element(value, index);
                self.convert(element, ty)
            }
            _ if from.lanes != ty.lanes => {
                let (element, vector) = (self.convert(value, ty.times(1)), self.constant(ty));
                let index = Value::i32(self.dice.below(ty.lanes));
                self.with_element(vector, element, index)
            }
            (false, false) => self.cast(if from.bits > ty.bits { "trunc" } else { extension.0 }, value, ty),
            (true, true) => self.cast(if from.bits > ty.bits { "fptrunc" } else { "fpext" }, value, ty),
            (false, true) if from.bits > 64 => {
                let low = self.cast("trunc", value, Ty::I64.times(ty.lanes));
                self.convert(low, ty)
            }
            (false, true) => self.cast(extension.1, value, ty),
            (true, false) => {
                let integer = self.truncate_to_integer(value, "fptosi", 32);
                self.convert(integer, ty)
            }
        }
    }

    /// Mixes every bit of a value that the IR settles into the hash.
    pub fn absorb(&mut self, value: Value) {
        match value.ty {
            Ty { lanes: 2.., .. } => (0..value.ty.lanes).for_each(|lane| {
                let element = self.element(value, Value::i32(lane));
                self.absorb(element);
            }),
            Ty { is_float: true, bits, .. } => {
                // The bits of a NaN are open, and so is the sign of a zero from `minnum`.
                let predicate = if self.has(Feature::SignedZeros) { "ord" } else { "one" };
                let is_settled = self.compare(predicate, value, Value::splat(value.ty, 0));
                let settled = self.select(is_settled, value, Value::splat(value.ty, 0));
                let integer = self.cast("bitcast", settled, Ty::int(bits));
                self.absorb(integer);
            }
            Ty { bits, .. } => {
                for low in (0..bits).step_by(32) {
                    let part = self.shift_by("lshr", value, low);
                    let (word, op) = (self.convert(part, Ty::I32), self.dice.pick(&["add", "xor", "sub"]));
                    self.scope.hash = self.binary(op, self.scope.hash, word);
                }
            }
        }
    }

    /// Leaves a trace of having been here, and of the order.
    pub fn mark_path(&mut self) -> Option<Value> {
        let factor = Value::i32(2 * self.dice.range(1..=30) + 1);
        let scaled = self.binary("mul", self.scope.hash, factor);
        self.scope.hash = self.binary("add", scaled, Value::i32(self.current + 1));
        None
    }
}
