//! IR values as lists of words: constants, members, and the packing of their bits into memory's dense form.

use smallvec::smallvec;

use super::builder::{Origin, all_scalar, halves};
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::{self, AddressSpace, Constant, ConstantData, GlobalId, Type, TypeData};
use crate::mir::{Bank, Inst, Op, Value};

/// No value may be larger than this, in words.
const MOST_WORDS: u64 = 4096;
const WIDEST_INTEGER: u32 = 256;

impl Selector<'_> {
    pub(super) fn word_count(&self, ty: Type) -> Selected<usize> {
        let count = match self.pool[ty] {
            TypeData::Void => 0,
            TypeData::Int(bits) if bits > WIDEST_INTEGER => {
                return self.refuse(format!("an integer of more than {WIDEST_INTEGER} bits"));
            }
            TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) => {
                self.pool.types.bits(ty).div_ceil(32)
            }
            TypeData::Vector { element, count } => self.word_count(element)? as u64 * u64::from(count),
            TypeData::Array { element, count } => {
                (self.word_count(element)?.max(1) as u64).saturating_mul(count)
            }
            TypeData::Struct { ref fields, .. } => {
                fields.iter().map(|&field| Ok(self.word_count(field)? as u64)).sum::<Selected<u64>>()?
            }
            TypeData::Other(_) => return self.refuse_type(ty),
        };
        if count > MOST_WORDS {
            return self.refuse(format!("a value of more than {MOST_WORDS} words"));
        }
        Ok(if self.pool.types.bits(ty) == 0 { 0 } else { count as usize })
    }

    /// The width of a scalar type.
    pub(super) fn scalar_bits(&self, ty: Type) -> Selected<u32> {
        match self.pool[ty] {
            TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) => {
                Ok(self.pool.types.bits(ty) as u32)
            }
            _ => self.refuse_type(ty),
        }
    }

    /// The scalars and vectors of a type, each with its offset in bytes.
    pub(super) fn fields(&self, ty: Type) -> Vec<(Type, u64)> {
        let types = &self.pool.types;
        match types.member_count(ty).filter(|_| types.is_aggregate(ty)) {
            _ if types.bits(ty) == 0 => Vec::new(),
            None => vec![(ty, 0)],
            Some(count) => {
                let members = (0..count).filter_map(|index| types.member(ty, index));
                let inner = |(member, start)| {
                    self.fields(member).into_iter().map(move |(ty, offset)| (ty, start + offset))
                };
                members.flat_map(inner).collect()
            }
        }
    }

    pub(super) fn words(&mut self, value: ir::Value) -> Selected {
        match value {
            ir::Value::Constant(constant) => self.constant(constant),
            ir::Value::Param(index) => Ok(self.params[index as usize].clone()),
            ir::Value::Inst(inst) => self.results[inst].clone().ok_or_else(|| {
                crate::CompileError::failure(
                    self.line,
                    "a value is used in a block that comes before its own",
                )
            }),
        }
    }

    /// The words of a value that an instruction takes only in SGPRs.
    pub(super) fn uniform_words(&mut self, value: ir::Value, what: &str) -> Selected {
        let words = self.words(value)?;
        if !all_scalar(&words) && self.uniformity.is_divergent(value) {
            return self.refuse(format!("{what} that may differ between lanes"));
        }
        Ok(words.into_iter().map(|word| self.scalar(word)).collect())
    }

    pub(super) fn member(&mut self, whole: ir::Value, path: &[u32]) -> Selected {
        let (mut ty, mut start) = (self.type_of(whole), 0);
        for &index in path {
            let Some((member, _)) = self.pool.types.member(ty, index.into()) else {
                return self.refuse_type(ty);
            };
            start += match &self.pool[ty] {
                TypeData::Struct { fields, .. } => fields[..index as usize]
                    .iter()
                    .map(|&field| self.word_count(field))
                    .sum::<Selected<usize>>()?,
                _ => self.word_count(member)? * index as usize,
            };
            ty = member;
        }
        let count = self.word_count(ty)?;
        Ok(self
            .words(whole)?
            .get(start..start + count)
            .map_or(smallvec![Value::Undef; count], Words::from_slice))
    }

    /// An undefined word may read differently in each lane, and each time; a frozen one may not.
    pub(super) fn freeze(&mut self, value: ir::Value) -> Selected {
        Ok(self
            .words(value)?
            .into_iter()
            .map(|word| if word == Value::Undef { Value::ZERO } else { word })
            .collect())
    }

    fn constant(&mut self, constant: Constant) -> Selected {
        let ty = self.pool.type_of(constant);
        let count = self.word_count(ty)?;
        let words_of =
            |bits: &[u64]| bits.iter().flat_map(|&bits| halves(Value::Const(bits))).take(count).collect();
        Ok(match &self.pool[constant] {
            ConstantData::Bits(bit) if ty == Type::I1 => smallvec![Value::Const(bit.wrapping_neg())],
            ConstantData::Bits(bits) => words_of(&[*bits]),
            ConstantData::WideBits(bits) => words_of(bits),
            ConstantData::Zero => smallvec![Value::ZERO; count],
            ConstantData::Undef | ConstantData::Poison => smallvec![Value::Undef; count],
            ConstantData::Bytes(bytes) => bytes.iter().map(|&byte| Value::word(byte.into())).collect(),
            ConstantData::Members(members) => members
                .clone()
                .iter()
                .map(|&member| self.constant(member))
                .collect::<Selected<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
            &ConstantData::Global(global) => self.global_address(global)?,
            ConstantData::Function(_) => return self.refuse("the address of a function"),
            _ => return self.refuse("this kind of constant"),
        })
    }

    fn global_address(&mut self, id: GlobalId) -> Selected {
        let global = &self.module.globals[id];
        match global.space {
            AddressSpace::LOCAL => return Ok(smallvec![Value::word(self.lds_address(id)?)]),
            AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT => {}
            AddressSpace(space) => return self.refuse(format!("a global variable in address space {space}")),
        }
        self.out.frame.globals.push(id);
        let name = crate::emit::symbol(&global.name, global.line)?;
        let relocation = if global.initializer.is_some() { "rel32" } else { "gotpcrel32" };
        let symbol = self.out.add_symbol(format!("{name}@{relocation}"));
        let address = self.register(Bank::Scalar, 2).into();
        self.push(Inst::pseudo(Op::AddressOf, Some(address), &[symbol]));
        if global.initializer.is_some() {
            return Ok(halves(address));
        }
        Ok(self.scalar_load(&halves(address), 0, 2))
    }

    /// Variables of no size stand for the LDS that the launch adds, after all the others.
    fn lds_address(&mut self, id: GlobalId) -> Selected<u32> {
        if let Some(&address) = self.lds_addresses.get(&id) {
            return Ok(address);
        }
        let global = &self.module.globals[id];
        if global.initializer.is_some_and(|initializer| !self.pool.is_undefined(initializer.into())) {
            return self.refuse(format!("an initializer for `{}`, which is in LDS", global.name));
        }
        let (size, mut align) = (self.pool.types.alloc_size(global.ty), global.align);
        if size == 0 {
            let others = self.module.globals.values().filter(|other| other.space == AddressSpace::LOCAL);
            align = others.map(|other| other.align).fold(align, u64::max);
            self.static_lds_size()?;
        }
        let address = u64::from(self.out.frame.lds_size).next_multiple_of(align);
        if address.saturating_add(size) > self.target.lds_size.into() {
            return self.refuse(format!(
                "more than the {} bytes of LDS that {} has",
                self.target.lds_size, self.target.name
            ));
        }
        self.out.frame.lds_size = (address + size) as u32;
        self.lds_addresses.insert(id, address as u32);
        Ok(address as u32)
    }

    /// Places every variable in LDS that the function names.
    pub(super) fn static_lds_size(&mut self) -> Selected<u32> {
        let source = self.source;
        let operands = source.instructions().flat_map(|(_, inst)| &source[inst].args);
        let mut pending: Vec<Constant> = operands.filter_map(|operand| operand.as_constant()).collect();
        while let Some(constant) = pending.pop() {
            match self.pool[constant] {
                ConstantData::Members(ref members) => pending.extend(members),
                ConstantData::Global(id) => {
                    let global = &self.module.globals[id];
                    if global.space == AddressSpace::LOCAL && self.pool.types.alloc_size(global.ty) > 0 {
                        self.lds_address(id)?;
                    }
                }
                _ => {}
            }
        }
        Ok(self.out.frame.lds_size)
    }

    /// The width of each word of a scalar or a vector.
    fn piece_widths(&self, ty: Type) -> impl Iterator<Item = u32> + use<> {
        let bits = self.pool.types.bits(self.pool.types.scalar(ty)) as u32;
        let pieces = move |_| (0..bits).step_by(32).map(move |done| (bits - done).min(32));
        (0..self.pool.types.vector_count(ty).unwrap_or(1)).flat_map(pieces)
    }

    /// The bits of a scalar or a vector without gaps, as in memory. The last word may end in garbage.
    pub(super) fn pack(&mut self, words: &[Value], ty: Type) -> Words {
        let (total, is_mask) = (self.pool.types.bits(ty) as u32, self.pool.types.scalar(ty) == Type::I1);
        if let Some(original) = self.unpacked_from(words, ty) {
            return original;
        }
        let mut packed: Words = smallvec![Value::Undef; total.div_ceil(32) as usize];
        let mut position = 0;
        for (&word, width) in words.iter().zip(self.piece_widths(ty)) {
            let (index, shift) = (position as usize / 32, position % 32);
            position += width;
            let piece = match word {
                Value::Undef => continue,
                _ if is_mask => self.choose_word(word, Value::word(1), Value::ZERO),
                _ if position == total || shift + width == 32 => word,
                _ => self.zero_extend_word(word, width),
            };
            let shifted = self.int(IntOp::Shl, piece, Value::word(shift));
            packed[index] = self.int(IntOp::Or, shifted, packed[index]);
            if shift + width > 32 {
                packed[index + 1] = self.int(IntOp::LShr, piece, Value::word(32 - shift));
            }
        }
        packed
    }

    /// The words that narrow elements were taken from, if they are still all in their places.
    fn unpacked_from(&self, elements: &[Value], ty: Type) -> Option<Words> {
        let width = self.piece_widths(ty).next().filter(|width| matches!(width, 8 | 16))?;
        let word = |group: &[Value]| {
            let is_in_place = |(index, &element): (u32, &Value)| matches!(self.facts.origin(element), Some(Origin::Shifted(word, amount)) if (word, amount) == (group[0], index * width));
            (1..).zip(&group[1..]).all(is_in_place).then_some(group[0])
        };
        elements.chunks(32 / width as usize).map(word).collect()
    }

    /// The scalar or vector whose bits start at `position` in these words.
    pub(super) fn unpack(&mut self, packed: &[Value], mut position: u32, ty: Type) -> Words {
        let is_mask = self.pool.types.scalar(ty) == Type::I1;
        let pieces = self.piece_widths(ty).map(|width| {
            let (index, shift) = (position as usize / 32, position % 32);
            position += width;
            let piece = match packed[index] {
                word if shift == 0 => word,
                word if shift + width <= 32 => self.int(IntOp::LShr, word, Value::word(shift)),
                word => self.funnel_right(packed[index + 1], word, Value::word(shift)),
            };
            if is_mask { self.low_bit(piece) } else { piece }
        });
        pieces.collect()
    }
}
