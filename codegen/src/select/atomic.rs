//! Atomic operations, and the waits and cache operations that order memory.

use isa_spec::{Feature, Generation};

use super::address::{Address, Family};
use super::builder::split;
use super::{Selected, Selector, Words};
use crate::ir::{Access, AddressSpace, InstData, IntPredicate, Ordering, RmwOp, ScopeLevel, SyncScope, Type};
use crate::mir::{self, Bank, Effect, Inst, Lanes, Op, Value};

impl Selector<'_> {
    /// Emits an access between the fences that its ordering needs.
    pub(super) fn ordered<T>(
        &mut self,
        access: Access,
        space: AddressSpace,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let level = if space == AddressSpace::LOCAL {
            access.scope.level.min(ScopeLevel::Workgroup)
        } else {
            access.scope.level
        };
        let ordering = access.ordering.unwrap_or(Ordering::Unordered);
        self.release(ordering, level);
        let result = emit(self);
        self.acquire(ordering, level);
        result
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) -> Words {
        self.release(ordering, scope.level);
        self.acquire(ordering, scope.level);
        Words::new()
    }

    pub(super) fn wait_for_memory(&mut self) {
        self.push(Inst::pseudo(Op::Fence, None, &[]).with_effect(Effect::Visible));
    }

    fn release(&mut self, ordering: Ordering, level: ScopeLevel) {
        if ordering >= Ordering::Release && level >= ScopeLevel::Workgroup {
            if level == ScopeLevel::System && self.target.has(Feature::Gfx90aInsts) {
                self.for_effect("buffer_wbl2", &[]);
            }
            self.wait_for_memory();
        }
    }

    /// The waves of a work-group share their L1 cache, and no others do.
    fn acquire(&mut self, ordering: Ordering, level: ScopeLevel) {
        if ordering < Ordering::Acquire || ordering == Ordering::Release || level < ScopeLevel::Workgroup {
            return;
        }
        self.wait_for_memory();
        if level == ScopeLevel::System && self.target.has(Feature::Gfx90aInsts) {
            self.for_effect("buffer_invl2", &[]);
        }
        if level > ScopeLevel::Workgroup {
            self.for_effect(
                if self.is_from(Generation::Gfx7) { "buffer_wbinvl1_vol" } else { "buffer_wbinvl1" },
                &[],
            );
        }
    }

    /// The space and the address of an atomic on a value of 32 or 64 bits.
    fn atomic_address(&mut self, inst: &InstData, access: Access) -> Selected<(AddressSpace, Address)> {
        let (ty, (space, pointer)) = (self.type_of(inst.args[1]), self.pointer(inst.args[0])?);
        let bits = self.scalar_bits(ty)?;
        if !matches!(bits, 32 | 64) || access.align < u64::from(bits / 8) {
            return self.refuse(format!(
                "an atomic on `{}` with alignment {}",
                self.pool.types.spell(ty),
                access.align
            ));
        }

        Ok((space, self.address(space, &pointer, 0)))
    }

    pub(super) fn atomic_rmw(
        &mut self,
        op: RmwOp,
        access: Access,
        inst: &InstData,
        is_used: bool,
    ) -> Selected {
        use RmwOp::*;
        let ((space, address), data) = (self.atomic_address(inst, access)?, self.words(inst.args[1])?);
        let (name, lds_name, lds_type) = match op {
            Xchg => ("swap", "wrxchg", 'b'),
            Add | Sub => (op.keyword(), op.keyword(), 'u'),
            And | Or | Xor => (op.keyword(), op.keyword(), 'b'),
            Max => ("smax", "max", 'i'),
            Min => ("smin", "min", 'i'),
            UMax => ("umax", "max", 'u'),
            UMin => ("umin", "min", 'u'),
            UIncWrap => ("inc", "inc", 'u'),
            UDecWrap => ("dec", "dec", 'u'),
            // Only the LDS instruction keeps denormals as the float mode says.
            FAdd if address.family == Family::Lds && inst.ty == Type::FLOAT => ("", "add", 'f'),
            _ => return self.refuse(format!("`atomicrmw {}` in this address space", op.keyword())),
        };
        let returns = is_used || op == Xchg && address.family == Family::Lds;
        let mnemonic = match address.family {
            Family::Lds => {
                format!("ds_{lds_name}{}_{lds_type}{}", if returns { "_rtn" } else { "" }, 32 * data.len())
            }
            family => wide_atomic(family.prefix(), name, data.len()),
        };
        let count = data.len();
        Ok(self.ordered(access, space, |selector| {
            let data = selector.tuple(Bank::Vector, &data);
            selector.atomic(&mnemonic, address, [data, Value::Off], count, returns)
        }))
    }

    pub(super) fn compare_exchange(
        &mut self,
        access: Access,
        failure: Ordering,
        inst: &InstData,
    ) -> Selected {
        let (space, address) = self.atomic_address(inst, access)?;
        let (expected, new) = (self.words(inst.args[1])?, self.words(inst.args[2])?);
        let (mnemonic, data) = match address.family {
            Family::Lds => (
                format!("ds_cmpst_rtn_b{}", 32 * new.len()),
                [self.tuple(Bank::Vector, &expected), self.tuple(Bank::Vector, &new)],
            ),
            family => {
                let both = self.tuple(Bank::Vector, &[&new[..], &expected[..]].concat());
                (wide_atomic(family.prefix(), "cmpswap", new.len()), [both, Value::Off])
            }
        };
        let access = Access {
            ordering: if failure >= Ordering::Acquire { Some(Ordering::SeqCst) } else { access.ordering },
            ..access
        };
        let mut result = self
            .ordered(access, space, |selector| selector.atomic(&mnemonic, address, data, new.len(), true));
        let succeeded = self.compare(IntPredicate::Eq, &result, &expected);
        result.push(succeeded);
        Ok(result)
    }

    /// Returns the `count` words that were in memory, which are undefined unless asked for.
    pub(super) fn atomic(
        &mut self,
        mnemonic: &str,
        mut address: Address,
        data: [Value; 2],
        count: usize,
        returns: bool,
    ) -> Words {
        address.modifiers.glc = returns && address.family != Family::Lds;
        // A buffer or image atomic returns its result in its data's registers.
        let in_place = data[0].reg().filter(|_| address.family == Family::Buffer);
        let result = self.register(Bank::Vector, in_place.map_or(count, |data| data.count.into()));
        let Some(mut inst) =
            self.access(mnemonic, address, if returns { result.into() } else { Value::Off }, data)
        else {
            return smallvec::smallvec![Value::Undef; count];
        };
        if returns && in_place.is_some() {
            inst.operands[0].access = mir::Access::Tied;
            inst.operands.push(mir::Operand::new(isa_spec::Role::Dst, result.into()));
        }
        self.push(inst.with_effect(Effect::Visible).with_lanes(Lanes::Exact));
        split(result).into_iter().take(count).map(|word| if returns { word } else { Value::Undef }).collect()
    }
}

pub fn wide_atomic(prefix: &str, name: &str, words: usize) -> String {
    format!("{prefix}_atomic_{name}{}", if words == 2 { "_x2" } else { "" })
}
