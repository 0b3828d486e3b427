//! Turns work on vectors and aggregates into work on their scalars: a lane has no vectors of its own.
//!
//! Provides: a vector or aggregate comes only from a parameter, a constant, memory, a call, a bitcast or
//! `Build`. Its members are read by constant indices. Aggregates are not loaded or stored whole.

use cranelift_entity::SecondaryMap;

use super::parts::{Scalars, assemble, is_compound, members, scalar_types, split};
use super::tidy::remove_dead_code;
use crate::CompileError;
use crate::analysis::Cfg;
use crate::ir::{
    Access, Builder, CastOp, Function, Inst, InstData, IntPredicate, Op, Pool, Replacements, Type, TypeData,
    Value,
};
use crate::pipeline::{Changed, Unit};

const MAX_PARTS: u64 = 4096;

/// Whether an instruction on vectors is the same instruction on each element.
pub(crate) fn is_elementwise(function: &Function, pool: &Pool, data: &InstData) -> bool {
    let count = |value| pool.types.vector_count(function.type_of(pool, value));
    match &data.op {
        Op::Cast(CastOp::BitCast) => {
            count(data.args[0]).is_some() && count(data.args[0]) == pool.types.vector_count(data.ty)
        }
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::GetElementPtr(_) => {
            is_compound(&pool.types, data.ty)
        }
        Op::Select | Op::Freeze => is_compound(&pool.types, data.ty),
        Op::Intrinsic(intrinsic) if intrinsic.is_elementwise() => {
            let Some(lanes) = data.args.first().and_then(|&first| count(first)) else { return false };
            let is_that_vector = |ty| pool.types.vector_count(ty) == Some(lanes);
            let types = data.args.iter().map(|&arg| function.type_of(pool, arg));
            types.into_iter().all(|ty| is_that_vector(ty) || !is_compound(&pool.types, ty))
                && (is_that_vector(data.ty)
                    || pool.types.member_count(data.ty) == Some(2)
                        && members(&pool.types, data.ty).iter().all(|&(member, _)| is_that_vector(member)))
        }
        _ => false,
    }
}

pub fn run(unit: &mut Unit) -> Changed {
    if !has_compound_values(unit)? {
        return Ok(remove_dead_code(&mut unit.function));
    }
    let order = Cfg::compute(&unit.function).order;
    let mut pass = Scalarizer {
        builder: unit.builder(),
        pieces: SecondaryMap::new(),
        replacements: Replacements::default(),
        phis: Vec::new(),
    };
    for block in order {
        pass.builder.reopen(block).into_iter().for_each(|inst| pass.instruction(inst));
    }
    pass.fill_phis();
    pass.replacements.apply(&mut unit.function);
    remove_dead_code(&mut unit.function);
    Ok(true)
}

/// For the later passes that carry values through phis of their own.
pub(super) fn split_new_phis(unit: &mut Unit) -> Changed {
    let function = &unit.function;
    let mut phis = function.layout.iter().flat_map(|&block| function.phis(block));
    if phis.any(|&phi| is_compound(&unit.pool.types, function[phi].ty)) { run(unit) } else { Ok(false) }
}

fn has_compound_values(unit: &Unit) -> Result<bool, CompileError> {
    let mut most = 0;
    for (_, inst) in unit.function.instructions() {
        let data = &unit.function[inst];
        for ty in data.args.iter().map(|&arg| unit.function.type_of(unit.pool, arg)).chain([data.ty]) {
            most =
                most.max(if is_compound(&unit.pool.types, ty) { unit.pool.types.shape(ty).parts } else { 0 });
        }
        if most > MAX_PARTS {
            return Err(CompileError::unsupported(data.line, format!("a value of over {MAX_PARTS} parts")));
        }
    }
    Ok(most > 0)
}

struct Scalarizer<'a> {
    builder: Builder<'a>,
    /// The scalars of each compound instruction that has been taken apart. The others are still whole.
    pieces: SecondaryMap<Inst, Option<Scalars>>,
    replacements: Replacements,
    /// Compound phis, whose scalar phis are filled in last.
    phis: Vec<Inst>,
}

impl Scalarizer<'_> {
    fn instruction(&mut self, inst: Inst) {
        let Builder { function, pool, .. } = &self.builder;
        let data = &function[inst];
        let mut types = data.args.iter().map(|&arg| function.type_of(pool, arg)).chain([data.ty]);
        if !types.any(|ty| is_compound(&pool.types, ty)) {
            return self.builder.place(inst);
        }
        let data = data.clone();
        self.builder.line = data.line;
        match self.take_apart(inst, &data) {
            Some(scalars) if is_compound(&self.builder.pool.types, data.ty) => {
                self.pieces[inst] = Some(scalars)
            }
            Some(scalars) => scalars.into_iter().for_each(|only| self.replacements.insert(inst, only)),
            None => {
                self.builder.function[inst].args = data.args.iter().map(|&arg| self.whole(arg)).collect();
                self.builder.place(inst);
            }
        }
    }

    fn scalars(&mut self, value: Value) -> Scalars {
        value
            .as_inst()
            .and_then(|inst| self.pieces[inst].clone())
            .unwrap_or_else(|| split(&mut self.builder, value))
    }

    fn whole(&mut self, value: Value) -> Value {
        let Some(scalars) = value.as_inst().and_then(|inst| self.pieces[inst].clone()) else { return value };
        let ty = self.builder.type_of(value);
        assemble(&mut self.builder, ty, &mut scalars.into_iter())
    }

    /// The scalars of the result, or `None` if the instruction stays whole.
    fn take_apart(&mut self, inst: Inst, data: &InstData) -> Option<Scalars> {
        let types = &self.builder.pool.types;
        Some(match (&data.op, &data.args[..]) {
            _ if is_elementwise(self.builder.function, self.builder.pool, data) => self.elementwise(data),
            (Op::Phi, _) => {
                self.phis.push(inst);
                scalar_types(types, data.ty).into_iter().map(|ty| self.like(data, Op::Phi, ty, &[])).collect()
            }
            (Op::Build, members) => members.iter().flat_map(|&member| self.scalars(member)).collect(),
            (Op::ExtractElement, &[vector, index]) => {
                [self.extract(vector, index, data.ty)].into_iter().collect()
            }
            (Op::InsertElement, &[vector, element, index]) => self.insert(vector, element, index),
            (Op::ShuffleVector(mask), &[first, second]) => {
                let poison = self.builder.pool.poison(self.builder.pool.types.scalar(data.ty));
                let both = [self.scalars(first), self.scalars(second)].concat();
                mask.iter().map(|index| index.map_or(poison, |index| both[index as usize])).collect()
            }
            (Op::ExtractValue(path), &[whole]) => {
                let range = self.scalars_at(whole, path);
                self.scalars(whole)[range].into()
            }
            (Op::InsertValue(path), &[whole, member]) => {
                let (range, mut scalars) = (self.scalars_at(whole, path), self.scalars(whole));
                scalars[range].copy_from_slice(&self.scalars(member));
                scalars
            }
            (&Op::Load(access), &[pointer]) if types.is_aggregate(data.ty) => {
                self.load(data.ty, pointer, access)
            }
            (&Op::Store(access), &[value, pointer]) if types.is_aggregate(self.builder.type_of(value)) => {
                let (ty, scalars) = (self.builder.type_of(value), self.scalars(value));
                self.store(ty, &mut scalars.into_iter(), pointer, access);
                Scalars::new()
            }
            _ => return None,
        })
    }

    /// An instruction with the flags and metadata of another.
    fn like(&mut self, model: &InstData, op: Op, ty: Type, args: &[Value]) -> Value {
        let (flags, name, annotations) = (model.flags, model.name.clone(), model.annotations.clone());
        self.builder.insert(InstData { flags, name, annotations, ..InstData::new(op, ty, args, model.line) })
    }

    fn elementwise(&mut self, data: &InstData) -> Scalars {
        let args: Vec<Scalars> = data.args.iter().map(|&arg| self.scalars(arg)).collect();
        // A scalar operand serves every element.
        let row = |index: usize| args.iter().map(|arg| arg[index.min(arg.len() - 1)]).collect::<Scalars>();
        let op = if let Op::Intrinsic(intrinsic) = &data.op {
            Op::Intrinsic(intrinsic.on_elements())
        } else {
            data.op.clone()
        };
        let types = scalar_types(&self.builder.pool.types, data.ty);
        if op.intrinsic().is_none() || !self.builder.pool.types.is_aggregate(data.ty) {
            return types
                .into_iter()
                .enumerate()
                .map(|(index, ty)| self.like(data, op.clone(), ty, &row(index)))
                .collect();
        }
        // A pair of vectors, as from `llvm.frexp`, is made of a pair for each element.
        let count = types.len() / 2;
        let fields = [types[0], types[count]].into();
        let pair_type = self.builder.pool.types.intern(TypeData::Struct { fields, packed: false });
        let calls: Vec<Value> =
            (0..count).map(|index| self.like(data, op.clone(), pair_type, &row(index))).collect();
        let pairs: Vec<Scalars> = calls.into_iter().map(|call| self.scalars(call)).collect();
        (0..2).flat_map(|field| pairs.iter().map(move |pair| pair[field])).collect()
    }

    fn extract(&mut self, vector: Value, index: Value, ty: Type) -> Value {
        let scalars = self.scalars(vector);
        if let Some(index) = self.builder.pool.as_bits(index) {
            return scalars.get(index as usize).copied().unwrap_or_else(|| self.builder.pool.poison(ty));
        }
        let index = self.builder.resize(CastOp::ZExt, index, Type::I32);
        (1..)
            .zip(&scalars[1..])
            .fold(scalars[0], |other, (position, &element)| self.pick(index, position, element, other))
    }

    fn insert(&mut self, vector: Value, element: Value, index: Value) -> Scalars {
        let mut scalars = self.scalars(vector);
        if let Some(index) = self.builder.pool.as_bits(index) {
            scalars.get_mut(index as usize).into_iter().for_each(|slot| *slot = element);
            return scalars;
        }
        let index = self.builder.resize(CastOp::ZExt, index, Type::I32);
        (0..).zip(scalars).map(|(position, other)| self.pick(index, position, element, other)).collect()
    }

    fn pick(&mut self, index: Value, position: u64, element: Value, other: Value) -> Value {
        let is_here = self.builder.compare_with(IntPredicate::Eq, index, position);
        self.builder.select(is_here, element, other)
    }

    /// Which of an aggregate's scalars make up the member at the end of a path.
    fn scalars_at(&self, whole: Value, path: &[u32]) -> std::ops::Range<usize> {
        let types = &self.builder.pool.types;
        let (mut ty, mut start) = (self.builder.type_of(whole), 0);
        for &index in path {
            let members = members(types, ty);
            start += members[..index as usize]
                .iter()
                .map(|&(member, _)| scalar_types(types, member).len())
                .sum::<usize>();
            ty = members[index as usize].0;
        }
        start..start + scalar_types(types, ty).len()
    }

    fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Scalars {
        if !self.builder.pool.types.is_aggregate(ty) {
            let value = self.builder.emit(Op::Load(access), ty, &[pointer]);
            return self.scalars(value);
        }
        let mut scalars = Scalars::new();
        for (member, offset) in members(&self.builder.pool.types, ty) {
            let pointer = self.builder.offset(pointer, offset);
            scalars.extend(self.load(member, pointer, access.at(offset)));
        }
        scalars
    }

    fn store(&mut self, ty: Type, scalars: &mut dyn Iterator<Item = Value>, pointer: Value, access: Access) {
        if !self.builder.pool.types.is_aggregate(ty) {
            let value = assemble(&mut self.builder, ty, scalars);
            self.builder.emit(Op::Store(access), Type::VOID, &[value, pointer]);
            return;
        }
        for (member, offset) in members(&self.builder.pool.types, ty) {
            let pointer = self.builder.offset(pointer, offset);
            self.store(member, scalars, pointer, access.at(offset));
        }
    }

    fn fill_phis(&mut self) {
        for phi in std::mem::take(&mut self.phis) {
            let pieces = self.scalars(phi.into());
            for (from, value) in self.builder.function[phi].clone().incoming() {
                self.builder.at(from);
                for (piece, scalar) in
                    pieces.iter().filter_map(|piece| piece.as_inst()).zip(self.scalars(value))
                {
                    self.builder.function[piece].add_incoming(from, scalar);
                }
            }
        }
    }
}
