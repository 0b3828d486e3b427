//! `memcpy`, `memmove` and `memset` as loads and stores.

use crate::ir::{
    Access, Annotations, BinaryOp, Builder, CastOp, Flags, InstData, IntPredicate, Intrinsic, Op, Type,
    Value, ValueAttributes,
};

/// A constant length that takes more accesses than this gets a loop.
const MAX_UNROLLED: u64 = 32;

/// Emits a call of `llvm.memcpy`.
pub fn memcpy(builder: &mut Builder, to: Value, from: Value, bytes: u64, align: u64) {
    let space = |pointer| builder.pool.types.address_space(builder.type_of(pointer)).unwrap_or_default().0;
    let op = Op::Intrinsic(Intrinsic::new(&format!("llvm.memcpy.p{}.p{}.i64", space(to), space(from))));
    let call_args = [to, from, builder.pool.int(Type::I64, bytes), builder.pool.bool(false)];
    let mut args = vec![ValueAttributes::default(); 4];
    args[..2].iter_mut().for_each(|pointer| pointer.align = Some(align));
    let annotations = Some(Box::new(Annotations { args, ..Annotations::default() }));
    builder.insert(InstData { annotations, ..InstData::new(op, Type::VOID, &call_args, builder.line) });
}

struct Transfer {
    to: Value,
    /// A pointer, or for `memset` the byte.
    from: Value,
    is_fill: bool,
    /// The alignment of both pointers.
    align: u64,
    volatile: bool,
}

/// Leaves the builder in the block where the code goes on. `None` if the operands are not the intrinsic's.
pub fn expand(builder: &mut Builder, call: &InstData) -> Option<()> {
    let name = call.op.intrinsic()?;
    let is_fill = name.contains("memset");
    let declared = |index: usize| call.annotations.as_ref()?.args.get(index)?.align;
    let (to, from, length, align, volatile) = match call.args[..] {
        [to, from, length, volatile] => {
            (to, from, length, if is_fill { declared(0) } else { declared(0).min(declared(1)) }, volatile)
        }
        // Up to LLVM 6 the alignment was an argument.
        [to, from, length, align, volatile] => (to, from, length, builder.pool.as_bits(align), volatile),
        _ => return None,
    };
    let types = &builder.pool.types;
    types.address_space(builder.type_of(to)).and(types.int_bits(builder.type_of(length)))?;
    (if is_fill {
        builder.type_of(from) == Type::I8
    } else {
        types.address_space(builder.type_of(from)).is_some()
    })
    .then_some(())?;
    let align = align.filter(|align| align.is_power_of_two()).unwrap_or(1);
    let transfer = Transfer { to, from, is_fill, align, volatile: builder.pool.as_bits(volatile) != Some(0) };
    let may_overlap = name.contains("memmove");
    let widest = if align >= 4 { 16 } else { align };
    match builder.pool.as_bits(length) {
        Some(bytes) if bytes / widest <= MAX_UNROLLED => transfer.unrolled(builder, 0, bytes),
        Some(bytes) if !may_overlap => {
            let whole = builder.pool.int(builder.type_of(length), bytes - bytes % widest);
            transfer.looped(builder, whole, widest, None);
            transfer.unrolled(builder, bytes - bytes % widest, bytes);
        }
        _ => {
            let is_backward = may_overlap.then(|| transfer.is_target_above(builder));
            transfer.looped(builder, length, 1, is_backward);
        }
    }
    Some(())
}

impl Transfer {
    /// Loads all before it stores any, so the two sides may overlap.
    fn unrolled(&self, builder: &mut Builder, mut offset: u64, end: u64) {
        let mut pieces = Vec::new();
        while offset < end {
            let size = 1 << (end - offset).min(if self.align >= 4 { 16 } else { self.align }).ilog2();
            let from = if self.is_fill { self.from } else { builder.offset(self.from, offset) };
            pieces.push((offset, size, self.read(builder, from, size)));
            offset += size;
        }
        for (offset, size, value) in pieces {
            let to = builder.offset(self.to, offset);
            builder.emit(Op::Store(self.access(size)), Type::VOID, &[value, to]);
        }
    }

    fn looped(&self, builder: &mut Builder, length: Value, step: u64, is_backward: Option<Value>) {
        let (before, ty) = (builder.block, builder.type_of(length));
        let [body, after] = ["transfer", "transfer.end"].map(|name| builder.function.add_block(name));
        let is_empty = builder.compare_with(IntPredicate::Eq, length, 0);
        builder.branch(is_empty, after, body);
        let zero = builder.pool.int(ty, 0);
        let done = builder.at(body).phi(body, ty, [(before, zero)]);
        let next = builder.binary_with(BinaryOp::Add, done.into(), step);
        builder.function[done].add_incoming(body, next);
        let offset = is_backward.map_or(done.into(), |is_backward| {
            let from_end = builder.binary(BinaryOp::Sub, length, next);
            builder.select(is_backward, from_end, done.into())
        });
        let mut advance = |pointer| {
            let index_type = builder.index_type(pointer);
            let offset = builder.resize(CastOp::ZExt, offset, index_type);
            builder.offset_by(pointer, offset, Flags::INBOUNDS)
        };
        let (to, from) = (advance(self.to), if self.is_fill { self.from } else { advance(self.from) });
        let value = self.read(builder, from, step);
        builder.emit(Op::Store(self.access(step)), Type::VOID, &[value, to]);
        let is_done = builder.compare(IntPredicate::Eq, next, length);
        builder.branch(is_done, after, body);
        builder.at(after);
    }

    fn is_target_above(&self, builder: &mut Builder) -> Value {
        let is_one_space = builder.type_of(self.to) == builder.type_of(self.from);
        let ty = if is_one_space {
            builder.type_of(self.to)
        } else {
            builder.pool.types.pointer(Default::default())
        };
        let [to, from] = [self.to, self.from].map(|pointer| builder.cast(CastOp::AddrSpaceCast, pointer, ty));
        builder.compare(IntPredicate::Ugt, to, from)
    }

    fn access(&self, size: u64) -> Access {
        Access { volatile: self.volatile, ..Access::plain(self.align.min(size)) }
    }

    /// The next `size` bytes to be stored: one integer, or a vector of `i32`.
    fn read(&self, builder: &mut Builder, from: Value, size: u64) -> Value {
        let element = builder.pool.types.int(8 * size.min(4) as u32);
        let ty = if size > 4 { builder.pool.types.vector(element, size as u32 / 4) } else { element };
        if !self.is_fill {
            return builder.emit(Op::Load(self.access(size)), ty, &[from]);
        }
        let word = match builder.pool.as_bits(from) {
            Some(byte) => builder.pool.int(element, byte * 0x0101_0101),
            None => {
                let byte = builder.cast(CastOp::ZExt, from, element);
                builder.binary_with(BinaryOp::Mul, byte, 0x0101_0101)
            }
        };
        if size > 4 { builder.emit(Op::Build, ty, &vec![word; size as usize / 4]) } else { word }
    }
}
