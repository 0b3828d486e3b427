//! Instructions on memory.

use super::instruction::inst;
use super::{Parser, Result};
use crate::ir::{
    Access, AddressSpace, InstData, Op, Ordering, RmwOp, ScopeLevel, SyncScope, Type, TypeData, Value,
};

impl Parser<'_, '_> {
    /// `T, ptr %p`, or up to LLVM 3.6 `T* %p`.
    fn type_and_pointer(&mut self) -> Result<(Type, Value)> {
        let spelled = self.spelled_type()?;
        match spelled.pointee {
            Some(pointee) if self.at_value() => Ok((pointee, self.value(spelled.ty)?)),
            _ => Ok((spelled.ty, self.next_operand()?)),
        }
    }

    pub(super) fn element_pointer(&mut self) -> Result<InstData> {
        let (source, pointer) = self.type_and_pointer()?;
        let mut data = inst(Op::GetElementPtr(source), self.type_of(pointer), &[pointer]);
        while self.eat_operand_comma() {
            self.eat("inrange");
            let index = self.typed_value()?;
            if self.module.pool.types.address_space(data.ty).is_some() {
                let index_type = self.type_of(index);
                data.ty = self.module.pool.types.shaped_like(data.ty, index_type);
            }
            data.args.push(index);
        }
        Ok(data)
    }

    pub(super) fn alloca(&mut self) -> Result<InstData> {
        self.eat("inalloca");
        let allocated = self.ty()?;
        let mut count = self.module.pool.int(Type::I32, 1);
        let (mut align, mut space) = (self.module.pool.types.align(allocated), AddressSpace::FLAT);
        while self.eat_operand_comma() {
            if self.eat("align") {
                align = self.alignment()?;
            } else if let Some(given) = self.address_space()? {
                space = given;
            } else {
                count = self.typed_value()?;
            }
        }
        Ok(inst(Op::Alloca { allocated, align }, self.module.pool.types.pointer(space), &[count]))
    }

    pub(super) fn load(&mut self) -> Result<InstData> {
        let (is_atomic, volatile) = (self.eat("atomic"), self.eat("volatile"));
        let (ty, pointer) = self.type_and_pointer()?;
        Ok(inst(Op::Load(self.access(ty, is_atomic, volatile)?), ty, &[pointer]))
    }

    pub(super) fn store(&mut self) -> Result<InstData> {
        let (is_atomic, volatile) = (self.eat("atomic"), self.eat("volatile"));
        let args = [self.typed_value()?, self.next_operand()?];
        Ok(inst(Op::Store(self.access(self.type_of(args[0]), is_atomic, volatile)?), Type::VOID, &args))
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<InstData> {
        let volatile = self.eat("volatile");
        let op = self.keyword("an atomic operation", RmwOp::from_keyword)?;
        let args = [self.typed_value()?, self.next_operand()?];
        let ty = self.type_of(args[1]);
        Ok(inst(Op::AtomicRmw(op, self.access(ty, true, volatile)?), ty, &args))
    }

    pub(super) fn cmpxchg(&mut self) -> Result<InstData> {
        let (weak, volatile) = (self.eat("weak"), self.eat("volatile"));
        let args = [self.typed_value()?, self.next_operand()?, self.next_operand()?];
        let ty = self.type_of(args[1]);
        let mut access = self.access(ty, true, volatile)?;
        let failure = self.ordering()?;
        self.align(&mut access)?;
        let result =
            self.module.pool.types.intern(TypeData::Struct { fields: [ty, Type::I1].into(), packed: false });
        Ok(inst(Op::CmpXchg { access, failure, weak }, result, &args))
    }

    pub(super) fn fence(&mut self) -> Result<InstData> {
        let scope = self.sync_scope()?;
        Ok(inst(Op::Fence(self.ordering()?, scope), Type::VOID, &[]))
    }

    /// What follows the operands: scope, ordering and alignment.
    fn access(&mut self, ty: Type, is_atomic: bool, volatile: bool) -> Result<Access> {
        let types = &self.module.pool.types;
        let align = if is_atomic { types.store_size(ty).next_power_of_two() } else { types.align(ty) };
        let mut access = Access { volatile, ..Access::plain(align) };
        if is_atomic {
            access.scope = self.sync_scope()?;
            access.ordering = Some(self.ordering()?);
        }
        self.align(&mut access).map(|()| access)
    }

    fn align(&mut self, access: &mut Access) -> Result<()> {
        if self.eat_after_comma("align") {
            access.align = self.alignment()?;
        }
        Ok(())
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.keyword("an ordering such as `seq_cst`", Ordering::from_keyword)
    }

    fn sync_scope(&mut self) -> Result<SyncScope> {
        if self.eat("singlethread") {
            return Ok(SyncScope { level: ScopeLevel::SingleThread, one_address_space: false });
        }
        let token = self.peek();
        let name = if self.eat("syncscope") { self.parenthesized(Self::string)? } else { "".into() };
        let narrowed = name.strip_suffix("one-as").map(|level| level.trim_end_matches('-'));
        let level = ScopeLevel::from_keyword(narrowed.unwrap_or(&name));
        let level = level.ok_or_else(|| self.error(token, format!("AMDGPU has no scope {name:?}")))?;
        Ok(SyncScope { level, one_address_space: narrowed.is_some() })
    }
}
