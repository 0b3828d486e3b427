//! What a function needs of its launch, and which numbers matter to it.

use codegen::ir::{
    AddressSpace, Callee, CastOp, ConstantData, Function, FunctionId, InstData, Module, Op, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::interpret::memory::layout::is_dynamic_lds;
use crate::interpret::shape::{Element, leaves, slot_count};
use crate::interpret::slices::{self, Descriptor};
use crate::interpret::value::sign_extend;

const MOST_CONSTANTS: usize = 64;

/// About a function and all that it calls.
#[derive(Debug)]
pub struct Survey {
    pub(super) function: FunctionId,
    pub(super) uses_several_axes: bool,
    /// It may get a pointer into LDS or the stack from outside.
    pub(super) takes_lds_pointers: bool,
    pub(super) takes_private_pointers: bool,
    pub(super) has_dynamic_lds: bool,
    /// The most that any access promises, or that an intrinsic may need.
    pub(super) alignment: u64,
    pub(super) integers: Vec<i64>,
    pub(super) floats: Vec<f64>,
    pub(super) descriptors: FxHashMap<Value, Descriptor>,
}

impl Survey {
    pub fn new(module: &Module, id: FunctionId) -> Survey {
        let mut survey = Survey {
            function: id,
            uses_several_axes: false,
            takes_lds_pointers: false,
            takes_private_pointers: false,
            has_dynamic_lds: module.globals.values().any(|global| is_dynamic_lds(module, global)),
            alignment: 1,
            integers: Vec::new(),
            floats: Vec::new(),
            descriptors: slices::descriptors(&module.functions[id]),
        };
        module.functions[id].params.iter().for_each(|param| survey.note_input(module, param.ty));
        let (mut work, mut seen) = (vec![id], FxHashSet::from_iter([id]));
        while let Some(id) = work.pop() {
            let function = &module.functions[id];
            for (_, inst) in function.instructions() {
                survey.note_instruction(module, function, &function[inst]);
                if let Op::Call(Callee::Function(callee), _) = function[inst].op {
                    work.extend(seen.insert(callee).then_some(callee));
                }
            }
        }
        survey
    }

    fn note_input(&mut self, module: &Module, ty: Type) {
        let types = &module.pool.types;
        if slot_count(types, ty) <= super::VALUE_SLOTS {
            for leaf in leaves(types, ty) {
                self.takes_lds_pointers |= leaf.element.space() == Some(AddressSpace::LOCAL);
                self.takes_private_pointers |= leaf.element.space() == Some(AddressSpace::PRIVATE);
            }
        }
    }

    fn note_instruction(&mut self, module: &Module, function: &Function, data: &InstData) {
        let pool = &module.pool;
        if matches!(data.op, Op::Load(_) | Op::Cast(CastOp::IntToPtr)) {
            self.note_input(module, data.ty);
        }
        let takes_pointer =
            || data.args.iter().any(|&arg| pool.types.address_space(function.type_of(pool, arg)).is_some());
        let align = match data.op {
            Op::Load(access) | Op::Store(access) if access.ordering.is_none() => access.align,
            Op::GetElementPtr(_) | Op::Phi | Op::Select | Op::ICmp(_) => 1,
            _ => {
                if takes_pointer() {
                    256
                } else {
                    1
                }
            }
        };
        self.alignment = self.alignment.max(align);
        self.uses_several_axes |=
            data.op.intrinsic().is_some_and(|name| name.ends_with(".id.y") || name.ends_with(".id.z"));
        for constant in data.args.iter().filter_map(|arg| arg.as_constant()) {
            let ty = pool.type_of(constant);
            let element = Element::of(&pool.types, ty);
            match (&pool[constant], element.format()) {
                (ConstantData::Zero | ConstantData::Expr { op: Op::Cast(CastOp::IntToPtr), .. }, _) => {
                    self.note_input(module, ty)
                }
                (&ConstantData::Bits(bits), Some(format)) => remember(&mut self.floats, format.value(bits)),
                (&ConstantData::Bits(bits), None) => {
                    remember(&mut self.integers, sign_extend(bits, element.width))
                }
                _ => {}
            }
        }
    }
}

fn remember<T: PartialEq>(known: &mut Vec<T>, value: T) {
    if known.len() < MOST_CONSTANTS && !known.contains(&value) {
        known.push(value);
    }
}
