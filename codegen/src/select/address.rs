//! Pointers, and the addressing modes of each kind of memory.

use isa_spec::{Generation, Modifiers, Role};
use smallvec::smallvec;

use super::builder::{Origin, all_scalar, halves, split};
use super::word::{IntOp, ONES};
use super::{Selected, Selector, Words};
use crate::ir::{self, AddressSpace, InstData, Type};
use crate::machine::lower_frame::{BUFFER_OFFSET_LIMIT, MOST_STACK_BYTES};
use crate::mir::{Bank, Effect, Frame, Inst, Lanes, Value};

/// The instructions that reach a kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Global,
    Flat,
    Buffer,
    Lds,
}

impl Family {
    pub fn prefix(self) -> &'static str {
        ["global", "flat", "buffer", "ds"][self as usize]
    }
}

/// The operands and modifiers that say where an access goes.
#[derive(Clone, Copy)]
pub struct Address {
    pub family: Family,
    pub lanes: Value,
    pub base: Value,
    pub scalar_offset: Value,
    pub sampler: Value,
    pub modifiers: Modifiers,
}

impl Address {
    pub fn new(family: Family, lanes: Value, base: Value, offset: i64) -> Address {
        let modifiers = Modifiers { offset: offset as i32, ..Modifiers::default() };
        Address { family, lanes, base, scalar_offset: Value::ZERO, sampler: Value::Off, modifiers }
    }
}

/// The last word of a descriptor for raw memory on gfx6: any valid format.
const RAW_FORMAT: Value = Value::word(0xf000);

impl Selector<'_> {
    /// A pointer's address space and words. Constant memory counts as global, which it is part of.
    pub(super) fn pointer(&mut self, value: ir::Value) -> Selected<(AddressSpace, Words)> {
        let (ty, words) = (self.type_of(value), self.words(value)?);
        match self.pool.types.address_space(ty) {
            Some(AddressSpace::CONSTANT_32BIT) => {
                Ok((AddressSpace::CONSTANT, self.widen_constant_pointer(words[0])))
            }
            Some(AddressSpace::FLAT) if !self.is_from(Generation::Gfx7) => {
                self.refuse("flat memory, which gfx6 lacks")
            }
            Some(space) if space.0 <= 5 && space != AddressSpace::REGION => Ok((space, words)),
            _ => self.refuse(format!("an access through `{}`", self.pool.types.spell(ty))),
        }
    }

    pub(super) fn widen_constant_pointer(&self, low: Value) -> Words {
        let text = self.source.attributes.get("amdgpu-32bit-address-high-bits").unwrap_or("0");
        let high = text.strip_prefix("0x").map_or(text.parse(), |digits| u32::from_str_radix(digits, 16));
        smallvec![low, Value::word(high.unwrap_or(0))]
    }

    pub(super) fn offset_pointer(&mut self, inst: &InstData) -> Selected {
        let (ir::Op::GetElementPtr(Type::I8), &[pointer, offset]) = (&inst.op, &inst.args[..]) else {
            return self.refuse("a `getelementptr` that has not been scalarised");
        };
        if self.scalar_bits(inst.ty)? > 64 {
            return self.refuse_type(inst.ty);
        }
        let base = self.words(pointer)?;
        let offset = self.extended(offset, base.len(), true)?;
        Ok(self.add(&base, &offset))
    }

    pub(super) fn alloca(&mut self, inst: &InstData, allocated: Type, align: u64) -> Selected {
        let count = self.pool.as_bits(inst.args[0]).filter(|_| self.block.id == crate::mir::Function::ENTRY);
        let (Some(count), Some(AddressSpace::PRIVATE)) = (count, self.pool.types.address_space(inst.ty))
        else {
            return self.refuse("an `alloca` that is dynamic, or not in private memory");
        };
        // A caller aligns the stack to 16 bytes. More takes room to round the address up in.
        let slack = if self.out.frame.is_callable() && align > 16 { align - 1 } else { 0 };
        let offset = self.reserve_stack(
            self.pool.types.alloc_size(allocated).saturating_mul(count).saturating_add(slack),
            align,
        )?;
        let address = self.stack_address(offset + slack as u32);
        Ok(smallvec![self.int(IntOp::And, address, Value::word(!(slack as u32)))])
    }

    /// Returns where the bytes start in the function's private memory.
    pub(super) fn reserve_stack(&mut self, size: u64, align: u64) -> Selected<u32> {
        let offset = u64::from(self.out.frame.stack_size).next_multiple_of(align.max(4));
        if offset.saturating_add(size) > MOST_STACK_BYTES.into() {
            return self.refuse(format!("more than {MOST_STACK_BYTES} bytes of private memory"));
        }
        self.out.frame.stack_size = (offset + size) as u32;
        Ok(offset as u32)
    }

    pub(super) fn stack_address(&mut self, offset: u32) -> Value {
        if !self.out.frame.is_callable() {
            return Value::word(offset);
        }
        let start =
            self.int(IntOp::LShr, Frame::STACK_POINTER.into(), Value::word(self.target.wave_size.ilog2()));
        self.int(IntOp::Add, start, Value::word(offset))
    }

    pub(super) fn address(&mut self, space: AddressSpace, pointer: &[Value], offset: u32) -> Address {
        match space {
            AddressSpace::LOCAL => {
                if !self.is_from(Generation::Gfx9) {
                    self.set_m0(ONES);
                }
                let (lanes, offset) = self.fold_offset(pointer[0], offset, 1 << 16, Generation::Gfx7);
                Address::new(Family::Lds, lanes, Value::Off, offset)
            }
            AddressSpace::PRIVATE => {
                self.out.frame.uses_scratch = true;
                let (lanes, offset) =
                    self.fold_offset(pointer[0], offset, BUFFER_OFFSET_LIMIT, Generation::Gfx9);
                let lanes = if lanes == Value::ZERO { Value::Off } else { lanes };
                let mut address = Address::new(
                    Family::Buffer,
                    lanes,
                    self.out.frame.scratch_descriptor(self.target).into(),
                    offset,
                );
                address.modifiers.offen = lanes != Value::Off;
                address
            }
            _ if space == AddressSpace::FLAT
                || matches!(self.target.generation, Generation::Gfx7 | Generation::Gfx8) =>
            {
                let (base, _) = self.fold_wide_offset(pointer, offset, |_| false);
                Address::new(Family::Flat, self.tuple(Bank::Vector, &base), Value::Off, 0)
            }
            _ if self.is_from(Generation::Gfx9) => self.global_address_mode(pointer, offset),
            _ => self.buffer_address_mode(pointer, offset),
        }
    }

    /// Splits `pointer + extra` into a base and a constant below `limit`. Before `wraps_from`, the hardware
    /// checks the base by itself, so that may not be negative.
    fn fold_offset(
        &mut self,
        pointer: Value,
        extra: u32,
        limit: u32,
        wraps_from: Generation,
    ) -> (Value, i64) {
        let (base, amount) = match (pointer, self.facts.origin(pointer)) {
            (Value::Const(address), _) => (Value::ZERO, address as u32),
            (_, Some(Origin::Offset { base, amount })) => (base, amount.cast_unsigned()),
            _ => (pointer, 0),
        };
        let amount = amount.wrapping_add(extra);
        if amount < limit && (self.is_from(wraps_from) || self.facts.width(base) < 32) {
            (base, amount.into())
        } else {
            (self.int(IntOp::Add, base, Value::word(amount)), 0)
        }
    }

    pub(super) fn fold_wide_offset(
        &mut self,
        pointer: &[Value],
        extra: u32,
        fits: impl Fn(i64) -> bool,
    ) -> (Words, i64) {
        let (base, amount) = self.split_wide_offset([pointer[0], pointer[1]]);
        match amount.wrapping_add(extra.into()) {
            amount if fits(amount) => (Words::from_slice(&base), amount),
            _ if extra == 0 || fits(extra.into()) => (Words::from_slice(pointer), extra.into()),
            _ => (self.add(pointer, &halves(Value::word(extra))), 0),
        }
    }

    fn global_address_mode(&mut self, pointer: &[Value], offset: u32) -> Address {
        let (pointer, offset) =
            self.fold_wide_offset(pointer, offset, |amount| (-4096..4096).contains(&amount));
        let (lanes, base) = match self.facts.origin(pointer[0]) {
            Some(Origin::Indexed { high, base, index }) if high == pointer[1] => {
                (index, self.tuple(Bank::Scalar, &base))
            }
            _ if all_scalar(&pointer) => (Value::ZERO, self.tuple(Bank::Scalar, &pointer)),
            _ => (self.tuple(Bank::Vector, &pointer), Value::Off),
        };
        Address::new(Family::Global, lanes, base, offset)
    }

    /// gfx6 reaches global memory through a descriptor, to whose base it can add 64 bits for each lane.
    fn buffer_address_mode(&mut self, pointer: &[Value], offset: u32) -> Address {
        let fits = |amount| (0..BUFFER_OFFSET_LIMIT.into()).contains(&amount);
        let (pointer, offset) = self.fold_wide_offset(pointer, offset, fits);
        let lanes = self.tuple(Bank::Vector, &pointer);
        let descriptor = self.tuple(Bank::Scalar, &[Value::ZERO, Value::ZERO, Value::ZERO, RAW_FORMAT]);
        let mut address = Address::new(Family::Buffer, lanes, descriptor, offset);
        address.modifiers.addr64 = true;
        address
    }

    /// A memory instruction, given its result and its data.
    pub(super) fn access(
        &mut self,
        mnemonic: &str,
        address: Address,
        result: Value,
        data: [Value; 2],
    ) -> Option<Inst> {
        let mut inst = Inst::real(self.spec(mnemonic)?, &[Value::Off; 5]);
        for operand in &mut inst.operands {
            operand.value = match operand.role {
                Role::Dst => result,
                Role::Data0 => data[0],
                Role::Data1 => data[1],
                Role::Address => address.lanes,
                Role::Base => address.base,
                Role::Sampler => address.sampler,
                _ => address.scalar_offset,
            };
        }
        Some(inst.with_modifiers(address.modifiers))
    }

    /// Emits a load of so many words of a bank, once `adjust` has given it its effect.
    pub(super) fn read(
        &mut self,
        mnemonic: &str,
        address: Address,
        (bank, count): (Bank, usize),
        adjust: impl FnOnce(Inst) -> Inst,
    ) -> Words {
        let result = self.register(bank, count);
        if let Some(load) = self.access(mnemonic, address, result.into(), [Value::Off; 2]) {
            self.push(adjust(load));
        }
        split(result)
    }

    pub(super) fn write(&mut self, mnemonic: &str, address: Address, words: &[Value], lanes: Lanes) {
        let data = self.tuple(Bank::Vector, words);
        if let Some(store) = self.access(mnemonic, address, Value::Off, [data, Value::Off]) {
            self.push(store.with_effect(Effect::Visible).with_lanes(lanes));
        }
    }
}
