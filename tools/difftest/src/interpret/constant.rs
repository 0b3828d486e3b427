//! The values of constants.

use codegen::ir::{CastOp, Constant, ConstantData, Flags, Module, Op};
use smallvec::{SmallVec, smallvec};

use super::integer::{IntOp, Operation};
use super::memory::layout;
use super::shape::{Element, slot_widths};
use super::value::{Scalar, repack};
use super::{Stop, cast};

pub type Words = SmallVec<[Scalar; 2]>;

/// One scalar for each slot of the constant's type.
pub fn evaluate(module: &Module, constant: Constant) -> Result<Words, Stop> {
    let pool = &module.pool;
    let widths = || slot_widths(&pool.types, pool.type_of(constant));
    Ok(match &pool[constant] {
        ConstantData::Bits(bits) => smallvec![(*bits).into()],
        ConstantData::WideBits(words) => words.iter().map(|&word| word.into()).collect(),
        ConstantData::Zero => widths().map(|_| Scalar::ZERO).collect(),
        ConstantData::Undef => widths().map(Scalar::undef).collect(),
        ConstantData::Poison => widths().map(|_| Scalar::POISON).collect(),
        ConstantData::Bytes(bytes) => bytes.iter().map(|&byte| u64::from(byte).into()).collect(),
        ConstantData::Members(members) => {
            let mut words = Words::new();
            for &member in members {
                words.extend(evaluate(module, member)?);
            }
            words
        }
        ConstantData::Global(id) => smallvec![Scalar::address(layout::variable(module, *id)?)],
        ConstantData::Function(id) => smallvec![Scalar::address(layout::function(*id))],
        ConstantData::Expr { op: Op::Cast(CastOp::BitCast), args, .. } => {
            let pieces =
                evaluate(module, args[0])?.into_iter().zip(slot_widths(&pool.types, pool.type_of(args[0])));
            repack(pieces, widths()).collect()
        }
        ConstantData::Expr { op, flags, args } => smallvec![expression(module, constant, op, *flags, args)?],
        ConstantData::Metadata(_) => Words::new(),
        ConstantData::Other(text) => return Err(Stop::unsupported(format!("the constant `{text}`"))),
    })
}

fn expression(
    module: &Module,
    constant: Constant,
    op: &Op,
    flags: Flags,
    args: &[Constant],
) -> Result<Scalar, Stop> {
    let (pool, unsupported) = (&module.pool, || Stop::unsupported("this kind of constant expression"));
    let element = |constant| Element::of(&pool.types, pool.type_of(constant));
    let mut operands = SmallVec::<[(Scalar, u32); 3]>::new();
    for &arg in args {
        let [value] = evaluate(module, arg)?[..] else { return Err(unsupported()) };
        operands.push((value, element(arg).width));
    }
    let (from, to) = (element(*args.first().ok_or_else(unsupported)?), element(constant));
    let values = std::array::from_fn(|index| operands.get(index).map_or(Scalar::ZERO, |&(value, _)| value));
    let integer = |op| Operation { op, flags, width: from.width, result_width: to.width }.on_scalars(values);
    match *op {
        _ if to.width > 64 || from.format().is_some() || to.format().is_some() => Err(unsupported()),
        Op::Binary(op) => integer(IntOp::Binary(op)),
        Op::ICmp(predicate) => integer(IntOp::Compare(predicate)),
        Op::Cast(CastOp::SExt) => integer(IntOp::SignExtend),
        Op::Cast(CastOp::AddrSpaceCast) => cast::between_spaces(values[0], from, to, 0),
        Op::Cast(_) => integer(IntOp::Resize),
        Op::Select if values[0].is_sure() => Ok(values[2 - values[0].bits as usize]),
        Op::Select => Ok(values[1].or(values[2], to.width)),
        Op::GetElementPtr(ty) => Ok(cast::element_pointer(&pool.types, ty, flags, &operands)),
        _ => Err(unsupported()),
    }
}
