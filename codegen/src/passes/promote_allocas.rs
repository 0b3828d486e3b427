//! Keeps private variables in SSA values instead of memory.
//!
//! An alloca qualifies if it is only loaded and stored, at constant offsets. It is cut into *slots* at every
//! edge of an access, so that each scalar access covers whole slots, and each slot is one variable.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::{assemble, members, split};
use super::tidy::remove_dead_code;
use crate::analysis::{Cfg, Dominators, Graph};
use crate::ir::{
    BinaryOp, Block, Builder, CastOp, Function, Inst, Op, Pool, Replacements, Type, Types, Value,
};
use crate::pipeline::{Changed, Unit};

/// An alloca, and a byte in it.
type Place = (Inst, u64);

struct Slot {
    start: Place,
    bytes: u64,
    ty: Type,
}

pub fn run(unit: &mut Unit) -> Changed {
    let function = &unit.function;
    if !function[function.entry()].insts.iter().any(|&inst| matches!(function[inst].op, Op::Alloca { .. })) {
        return Ok(false);
    }
    let cfg = Cfg::compute(function);
    let dominators = Dominators::compute(&cfg);
    let Some(frontiers) = dominators.frontiers(&cfg.backward, 100_000 + 64 * cfg.order.len()) else {
        return Ok(false);
    };
    let accesses = promotable_accesses(function, unit.pool, &cfg);
    let slots = cut_into_slots(unit.pool, accesses.values().copied());
    let current = slots.iter().map(|slot| unit.pool.undef(slot.ty)).collect();
    let mut pass = Promoter {
        builder: unit.builder(),
        accesses,
        slots,
        current,
        history: vec![],
        phis: SecondaryMap::new(),
    };
    pass.place_phis(&frontiers);
    pass.rename(&cfg, &dominators).apply(&mut unit.function);
    remove_dead_code(&mut unit.function);
    Ok(true)
}

/// The loads and stores of the allocas that qualify, each with its place and type.
fn promotable_accesses(function: &Function, pool: &Pool, cfg: &Cfg) -> FxHashMap<Inst, (Place, Type)> {
    let instructions =
        || cfg.order.iter().flat_map(|&block| &function[block].insts).map(|&inst| (inst, &function[inst]));
    let mut places = FxHashMap::<Value, Place>::default();
    for (inst, data) in instructions() {
        let base = data.args.first().and_then(|pointer| places.get(pointer).copied());
        let place = match data.op {
            Op::Alloca { .. } => Some((inst, 0)),
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => base,
            Op::GetElementPtr(_) => {
                base.zip(pool.as_signed(data.args[1])).map(|((a, at), by)| (a, at.wrapping_add_signed(by)))
            }
            _ => None,
        };
        places.extend(place.map(|place| (inst.into(), place)));
    }
    let (mut accesses, mut escaped) = (FxHashMap::default(), FxHashSet::default());
    for (inst, data) in instructions().filter(|&(inst, _)| !places.contains_key(&inst.into())) {
        for (index, &place) in
            data.args.iter().enumerate().filter_map(|(index, arg)| Some((index, places.get(arg)?)))
        {
            let ty = match (&data.op, index) {
                (Op::Load(access), 0) if access.is_plain() => Some(data.ty),
                (Op::Store(access), 1) if access.is_plain() => Some(function.type_of(pool, data.args[0])),
                _ => None,
            };
            let is_cut_at_bytes = |&ty: &Type| {
                pool.types.scalar(ty) == ty
                    || pool.types.store_size(pool.types.scalar(ty)) * 8
                        == pool.types.bits(pool.types.scalar(ty))
            };
            match ty.filter(is_cut_at_bytes).filter(|_| place.1 < 1 << 32) {
                Some(ty) => accesses.extend([(inst, (place, ty))]),
                None => escaped.extend([place.0]),
            }
        }
    }
    accesses.retain(|_, ((alloca, _), _)| !escaped.contains(alloca));
    accesses
}

/// The scalars of an access, each with its place.
fn scalar_places(types: &Types, (alloca, offset): Place, ty: Type) -> Vec<(Place, Type)> {
    let elements = types.vector_count(ty).map_or(vec![(ty, 0)], |_| members(types, ty));
    elements.into_iter().map(|(element, at)| ((alloca, offset + at), element)).collect()
}

/// The slots in order of their places. One that is accessed whole takes the type of such an access.
fn cut_into_slots(pool: &mut Pool, accesses: impl Iterator<Item = (Place, Type)>) -> Vec<Slot> {
    let mut scalars: Vec<_> =
        accesses.flat_map(|(place, ty)| scalar_places(&pool.types, place, ty)).collect();
    scalars.sort();
    // At each edge, the types of the accesses that start there.
    let mut edges = BTreeMap::<Place, Vec<Type>>::new();
    for ((alloca, offset), ty) in scalars {
        edges.entry((alloca, offset)).or_default().push(ty);
        edges.entry((alloca, offset + pool.types.store_size(ty))).or_default();
    }
    let mut slots = Vec::new();
    let mut covered_until = None;
    for ((&start, types), &(_, end)) in edges.iter().zip(edges.keys().skip(1)) {
        let ends = types.iter().map(|&ty| Some((start.0, start.1 + pool.types.store_size(ty))));
        covered_until = ends.fold(covered_until, Option::max);
        if covered_until > Some(start) {
            let bytes = end - start.1;
            let whole = types.iter().copied().find(|&ty| pool.types.bits(ty) == 8 * bytes);
            slots.push(Slot { start, bytes, ty: whole.unwrap_or_else(|| pool.types.int(8 * bytes as u32)) });
        }
    }
    slots
}

struct Promoter<'a> {
    builder: Builder<'a>,
    accesses: FxHashMap<Inst, (Place, Type)>,
    slots: Vec<Slot>,
    /// What each slot holds at the point reached, and what slots held before, to be put back.
    current: Vec<Value>,
    history: Vec<(usize, Value)>,
    phis: SecondaryMap<Block, Vec<(usize, Inst)>>,
}

impl Promoter<'_> {
    fn slots_of(&self, (alloca, offset): Place, ty: Type) -> Range<usize> {
        let index = |place: Place| self.slots.partition_point(|slot| slot.start < place);
        index((alloca, offset))..index((alloca, offset + self.builder.pool.types.store_size(ty)))
    }

    /// Puts phis where stores meet, for the slots that some block reads before it writes them.
    fn place_phis(&mut self, frontiers: &Graph<Block>) {
        let mut writers = vec![Vec::new(); self.slots.len()];
        let mut crosses_blocks = vec![false; self.slots.len()];
        for (block, inst) in self.builder.function.instructions() {
            for slot in self.accesses.get(&inst).map_or(0..0, |&(place, ty)| self.slots_of(place, ty)) {
                match self.builder.function[inst].op {
                    _ if writers[slot].last() == Some(&block) => {}
                    Op::Store(_) => writers[slot].push(block),
                    _ => crosses_blocks[slot] = true,
                }
            }
        }
        for (slot, mut pending) in writers.into_iter().enumerate().filter(|&(slot, _)| crosses_blocks[slot]) {
            while let Some(block) = pending.pop() {
                for &join in frontiers.edges(block) {
                    if self.phis[join].last().is_none_or(|&(last, _)| last != slot) {
                        self.phis[join]
                            .push((slot, self.builder.at(join).phi(join, self.slots[slot].ty, [])));
                        pending.push(join);
                    }
                }
            }
        }
    }

    fn rename(&mut self, cfg: &Cfg, dominators: &Dominators) -> Replacements {
        let mut replacements = Replacements::default();
        let mut scopes: Vec<(Block, usize)> = Vec::new();
        for block in dominators.preorder(&cfg.order) {
            while let Some((_, length)) = scopes.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
                self.history.drain(length..).rev().for_each(|(slot, value)| self.current[slot] = value);
            }
            scopes.push((block, self.history.len()));
            self.phis[block].clone().into_iter().for_each(|(slot, phi)| self.set(slot, phi.into()));
            for inst in self.builder.reopen(block) {
                self.rewrite(inst, &mut replacements);
            }
            for &(slot, phi) in cfg.successors(block).iter().flat_map(|&successor| &self.phis[successor]) {
                self.builder.function[phi].add_incoming(block, self.current[slot]);
            }
        }
        replacements
    }

    fn set(&mut self, slot: usize, value: Value) {
        self.history.push((slot, std::mem::replace(&mut self.current[slot], value)));
    }

    fn rewrite(&mut self, inst: Inst, replacements: &mut Replacements) {
        let Some(&(place, ty)) = self.accesses.get(&inst) else { return self.builder.place(inst) };
        let places = scalar_places(&self.builder.pool.types, place, ty);
        let data = &self.builder.function[inst];
        self.builder.line = data.line;
        if let (Op::Store(_), value) = (&data.op, data.args[0]) {
            let scalars = split(&mut self.builder, value);
            places.into_iter().zip(scalars).for_each(|((place, _), scalar)| self.store(place, scalar));
        } else {
            let scalars: Vec<Value> = places.into_iter().map(|(place, ty)| self.load(place, ty)).collect();
            replacements.insert(inst, assemble(&mut self.builder, ty, &mut scalars.into_iter()));
        }
    }

    fn store(&mut self, place: Place, value: Value) {
        let ty = self.builder.type_of(value);
        for slot in self.slots_of(place, ty) {
            let mut part = value;
            if let shift @ 1.. = 8 * (self.slots[slot].start.1 - place.1) {
                let bits = to_integer(&mut self.builder, value);
                part = self.builder.binary_with(BinaryOp::LShr, bits, shift);
            }
            let part = reinterpret(&mut self.builder, part, self.slots[slot].ty);
            self.set(slot, part);
        }
    }

    fn load(&mut self, place: Place, ty: Type) -> Value {
        let slots = self.slots_of(place, ty);
        let mut whole = self.current[slots.start];
        for slot in slots.skip(1) {
            let shift = 8 * (self.slots[slot].start.1 - place.1);
            let wide = self.builder.pool.types.int((shift + 8 * self.slots[slot].bytes) as u32);
            let [low, high] =
                [whole, self.current[slot]].map(|part| reinterpret(&mut self.builder, part, wide));
            let high = self.builder.binary_with(BinaryOp::Shl, high, shift);
            whole = self.builder.binary(BinaryOp::Or, low, high);
        }
        reinterpret(&mut self.builder, whole, ty)
    }
}

fn to_integer(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.type_of(value);
    let integer = builder.pool.types.int(builder.pool.types.bits(ty) as u32);
    let is_pointer = builder.pool.types.address_space(ty).is_some();
    builder.cast(if is_pointer { CastOp::PtrToInt } else { CastOp::BitCast }, value, integer)
}

/// The scalar of another type that has the same low bits.
fn reinterpret(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if builder.type_of(value) == ty {
        return value;
    }
    let (bits, integer) =
        (to_integer(builder, value), builder.pool.types.int(builder.pool.types.bits(ty) as u32));
    let bits = builder.resize(CastOp::ZExt, bits, integer);
    let is_pointer = builder.pool.types.address_space(ty).is_some();
    builder.cast(if is_pointer { CastOp::IntToPtr } else { CastOp::BitCast }, bits, ty)
}
