//! Loads and stores, cut into the pieces that their alignment and the chip allow.

use cranelift_entity::SecondaryMap;
use isa_spec::Generation;
use smallvec::smallvec;

use super::address::{Address, Family};
use super::builder::{all_scalar, halves};
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::{self, Access, AddressSpace, CallingConv, InstData, Op, Pool, ScopeLevel};
use crate::mir::{Bank, Effect, Input, Lanes, Value};

/// Whether an instruction may change global memory, or let another wave's changes show.
pub fn may_clobber(function: &ir::Function, pool: &Pool, inst: &InstData) -> bool {
    let is_global = |pointer| {
        let space = pool.types.address_space(function.type_of(pool, pointer));
        !matches!(space, Some(AddressSpace::LOCAL | AddressSpace::PRIVATE))
    };
    match &inst.op {
        Op::Store(access) if access.ordering.is_none() => is_global(inst.args[1]),
        Op::Intrinsic(intrinsic) => {
            ["store", "atomic", "barrier"].iter().any(|word| intrinsic.base().contains(word))
        }
        op => {
            matches!(op, Op::Fence(..) | Op::Call(..))
                || op.access().is_some_and(|access| access.ordering.is_some())
        }
    }
}

/// The blocks before which global memory may have changed in a way that the scalar cache has not seen.
pub fn clobbered_blocks(function: &ir::Function, pool: &Pool) -> SecondaryMap<ir::Block, bool> {
    if function.calling_conv != CallingConv::Kernel {
        return SecondaryMap::with_default(true);
    }
    let mut clobbered = SecondaryMap::new();
    let clobbers = |block: &ir::Block| {
        function[*block].insts.iter().any(|&inst| may_clobber(function, pool, &function[inst]))
    };
    let mut pending: Vec<ir::Block> = function.layout.iter().copied().filter(clobbers).collect();
    while let Some(block) = pending.pop() {
        pending.extend(
            function.successors(block).iter().filter(|&&next| !std::mem::replace(&mut clobbered[next], true)),
        );
    }
    clobbered
}

/// The end of the mnemonic of a load or a store of so many bytes.
pub fn transfer_name(family: Family, is_load: bool, bytes: u32) -> String {
    let index = [1, 2, 4, 8, 12, 16].iter().position(|&size| size == bytes).unwrap_or(0);
    let (verb, sizes) = match (family, is_load) {
        (Family::Lds, true) => ("_read_", ["u8", "u16", "b32", "b64", "b96", "b128"]),
        (Family::Lds, false) => ("_write_", ["b8", "b16", "b32", "b64", "b96", "b128"]),
        (_, true) => ("_load_", ["ubyte", "ushort", "dword", "dwordx2", "dwordx3", "dwordx4"]),
        (_, false) => ("_store_", ["byte", "short", "dword", "dwordx2", "dwordx3", "dwordx4"]),
    };
    [family.prefix(), verb, sizes[index]].concat()
}

impl Selector<'_> {
    /// The offset and the size of each access that it takes to move `size` bytes.
    pub(super) fn pieces(&self, space: AddressSpace, size: u32, align: u64) -> Vec<(u32, u32)> {
        let is_from_gfx7 = self.is_from(Generation::Gfx7);
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < size {
            let align = 1 << (align | u64::from(offset) | 16).trailing_zeros();
            let is_allowed = |&bytes: &u32| match (space, bytes) {
                (_, 1..=4) => align >= bytes,
                // Scratch interleaves the lanes a word at a time.
                (AddressSpace::PRIVATE, _) => false,
                (AddressSpace::LOCAL, _) => {
                    align >= bytes.next_power_of_two() && (bytes == 8 || is_from_gfx7)
                }
                _ => align >= 4 && (bytes != 12 || is_from_gfx7),
            };
            let bytes = [16, 12, 8, 4, 2]
                .into_iter()
                .filter(|&bytes| offset + bytes <= size)
                .find(is_allowed)
                .unwrap_or(1);
            pieces.push((offset, bytes));
            offset += bytes;
        }
        pieces
    }

    /// The size of a value that is loaded or stored. An atomic one must go in one piece.
    fn transfer_size(&self, ty: ir::Type, access: Access) -> Selected<u32> {
        let size = self.pool.types.store_size(ty);
        let is_torn = access.ordering.is_some() && (size > 8 || access.align < size);
        if self.pool.types.is_aggregate(ty) || is_torn { self.refuse_type(ty) } else { Ok(size as u32) }
    }

    pub(super) fn load(&mut self, inst: &InstData, access: Access) -> Selected {
        let (size, (space, pointer)) = (self.transfer_size(inst.ty, access)?, self.pointer(inst.args[0])?);
        let is_unchanged = !self.block.is_memory_clobbered
            || inst.has_metadata("amdgpu.noclobber")
            || inst.has_metadata("invariant.load");
        let is_cacheable =
            space == AddressSpace::CONSTANT || space == AddressSpace::GLOBAL && is_unchanged && size % 4 == 0;
        if is_cacheable
            && access.is_plain()
            && all_scalar(&pointer)
            && let Some(skew) = self.skew(&pointer, access.align)
        {
            let (base, offset) = self.split_wide_offset([pointer[0], pointer[1]]);
            let start =
                self.add(&base, &halves(Value::Const(offset.wrapping_sub(skew.into()).cast_unsigned())));
            let packed = self.scalar_load(&start, 0, (skew + size).div_ceil(4));
            return Ok(self.unpack(&packed, 8 * skew, inst.ty));
        }
        let packed =
            self.ordered(access, space, |selector| selector.load_bytes(space, &pointer, size, access));
        Ok(self.unpack(&packed, 0, inst.ty))
    }

    /// How many bytes past the start of a word a pointer is, if that is known.
    fn skew(&self, pointer: &[Value], align: u64) -> Option<u32> {
        let (base, offset) = self.split_wide_offset([pointer[0], pointer[1]]);
        let is_aligned = |&(input, reg): &(Input, crate::mir::Reg)| {
            input <= Input::ImplicitArgPtr && base[0] == reg.word(0).into()
        };
        if align >= 4 { Some(0) } else { self.inputs.iter().any(is_aligned).then_some(offset as u32 % 4) }
    }

    pub(super) fn load_bytes(
        &mut self,
        space: AddressSpace,
        pointer: &[Value],
        size: u32,
        access: Access,
    ) -> Words {
        let bypasses_cache =
            access.volatile || access.ordering.is_some() && access.scope.level > ScopeLevel::Workgroup;
        let effect = if access.is_plain() { Effect::Load } else { Effect::Visible };
        let mut packed = Words::new();
        for (offset, bytes) in self.pieces(space, size, access.align) {
            let mut address = self.address(space, pointer, offset);
            address.modifiers.glc = bypasses_cache && address.family != Family::Lds;
            self.load_piece(address, (offset, bytes), effect, &mut packed);
        }
        packed
    }

    /// Adds the next piece to the words loaded so far.
    pub(super) fn load_piece(
        &mut self,
        address: Address,
        (offset, bytes): (u32, u32),
        effect: Effect,
        packed: &mut Words,
    ) {
        let shape = (Bank::Vector, bytes.div_ceil(4) as usize);
        let result = self.read(&transfer_name(address.family, true, bytes), address, shape, |load| {
            load.with_effect(effect)
        });
        if bytes < 4 {
            self.facts.set_width(result[0], 8 * bytes);
        }
        match packed.last_mut().filter(|_| offset % 4 != 0) {
            Some(word) => {
                let shifted = self.int(IntOp::Shl, result[0], Value::word(8 * (offset % 4)));
                *word = self.int(IntOp::Or, shifted, *word);
            }
            None => packed.extend(result),
        }
    }

    /// Whether the immediate of a scalar load can hold an offset.
    pub(super) fn fits_scalar_offset(&self) -> impl Fn(i64) -> bool + use<> {
        let limit = if self.is_from(Generation::Gfx8) { 1 << 20 } else { 1 << 10 };
        move |offset| (0..limit).contains(&offset) && offset % 4 == 0
    }

    /// Loads `count` words, from `offset` bytes past a pointer that is in SGPRs.
    pub(super) fn scalar_load(&mut self, pointer: &[Value], offset: u32, count: u32) -> Words {
        let mut words = Words::new();
        while let left @ 1.. = count - words.len() as u32 {
            let (base, offset) =
                self.fold_wide_offset(pointer, offset + 4 * words.len() as u32, self.fits_scalar_offset());
            let address = Address::new(Family::Global, Value::Off, self.tuple(Bank::Scalar, &base), offset);
            words.extend(self.scalar_transfer("s_load", address, 1 << left.ilog2().min(3)));
        }
        words
    }

    pub(super) fn scalar_transfer(&mut self, stem: &str, address: Address, count: usize) -> Words {
        let mnemonic = if count == 1 { format!("{stem}_dword") } else { format!("{stem}_dwordx{count}") };
        self.read(&mnemonic, address, (Bank::Scalar, count), |load| load.with_effect(Effect::Load))
    }

    pub(super) fn store(&mut self, inst: &InstData, access: Access) -> Selected {
        let ty = self.type_of(inst.args[0]);
        let (size, (space, pointer)) = (self.transfer_size(ty, access)?, self.pointer(inst.args[1])?);
        let words = self.words(inst.args[0])?;
        let packed = self.pack(&words, ty);
        // A helper lane's private memory is its own, and it may need what it put there.
        let lanes = if space == AddressSpace::PRIVATE { Lanes::QuadsIfFollowed } else { Lanes::Exact };
        self.ordered(access, space, |selector| {
            for (offset, bytes) in selector.pieces(space, size, access.align) {
                let address = selector.address(space, &pointer, offset);
                selector.store_piece(address, (offset, bytes), lanes, &packed);
            }
        });
        Ok(smallvec![])
    }

    pub(super) fn store_piece(
        &mut self,
        address: Address,
        (offset, bytes): (u32, u32),
        lanes: Lanes,
        packed: &[Value],
    ) {
        let mut words =
            Words::from_slice(&packed[offset as usize / 4..(offset + bytes).div_ceil(4) as usize]);
        words[0] = self.int(IntOp::LShr, words[0], Value::word(8 * (offset % 4)));
        self.write(&transfer_name(address.family, false, bytes), address, &words, lanes);
    }
}
