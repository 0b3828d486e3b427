//! Taking vectors and aggregates apart into scalars, and putting them together again.

use smallvec::SmallVec;

use crate::ir::{Builder, ConstantData, Op, Type, Types, Value};

/// The scalars of a value, in the order of its type.
pub type Scalars = SmallVec<[Value; 4]>;

pub fn is_compound(types: &Types, ty: Type) -> bool {
    types.member_count(ty).is_some()
}

/// Each member's type and offset.
pub fn members(types: &Types, ty: Type) -> Vec<(Type, u64)> {
    (0..types.member_count(ty).unwrap_or(0)).filter_map(|index| types.member(ty, index)).collect()
}

pub fn scalar_types(types: &Types, ty: Type) -> Vec<Type> {
    if !is_compound(types, ty) {
        return vec![ty];
    }
    members(types, ty).into_iter().flat_map(|(member, _)| scalar_types(types, member)).collect()
}

/// Reads the scalars out of a value.
pub fn split(builder: &mut Builder, value: Value) -> Scalars {
    let ty = builder.type_of(value);
    if !is_compound(&builder.pool.types, ty) {
        return [value].into_iter().collect();
    }
    let mut scalars = Scalars::new();
    for (index, (member_type, _)) in (0..).zip(members(&builder.pool.types, ty)) {
        let member = member(builder, value, index, member_type);
        scalars.extend(split(builder, member));
    }
    scalars
}

fn member(builder: &mut Builder, whole: Value, index: u32, ty: Type) -> Value {
    if let Some(constant) =
        whole.as_constant().and_then(|constant| builder.pool.member(constant, index.into()))
    {
        return constant.into();
    }
    match builder.function.definition(whole) {
        Some(data) if data.op == Op::Build => data.args[index as usize],
        _ if builder.pool.types.is_aggregate(builder.type_of(whole)) => {
            builder.emit(Op::ExtractValue([index].into()), ty, &[whole])
        }
        _ => {
            let index = builder.pool.int(Type::I32, index.into());
            builder.emit(Op::ExtractElement, ty, &[whole, index])
        }
    }
}

/// Makes a value of a type from as many scalars as that takes.
pub fn assemble(builder: &mut Builder, ty: Type, scalars: &mut dyn Iterator<Item = Value>) -> Value {
    if !is_compound(&builder.pool.types, ty) {
        return scalars.next().expect("there is a value for each scalar of the type");
    }
    let member_types = members(&builder.pool.types, ty);
    let args: Vec<Value> =
        member_types.into_iter().map(|(member, _)| assemble(builder, member, scalars)).collect();
    let is_data = |c| !matches!(builder.pool[c], ConstantData::Global(_) | ConstantData::Function(_));
    match args.iter().map(|arg| arg.as_constant().filter(|&c| is_data(c))).collect() {
        Some(constants) => builder.pool.intern(ty, ConstantData::Members(constants)).into(),
        None => builder.emit(Op::Build, ty, &args),
    }
}
