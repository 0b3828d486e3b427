//! Interned types, and AMDGPU's data layout.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::Name;

/// A type in [`Types`]. Equal types have equal handles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);
entity_impl!(Type, "type");

impl Type {
    pub const VOID: Type = Type(0);
    pub const I1: Type = Type(1);
    pub const I8: Type = Type(2);
    pub const I16: Type = Type(3);
    pub const I32: Type = Type(4);
    pub const I64: Type = Type(5);
    pub const HALF: Type = Type(6);
    pub const BFLOAT: Type = Type(7);
    pub const FLOAT: Type = Type(8);
    pub const DOUBLE: Type = Type(9);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    /// GDS.
    pub const REGION: Self = Self(2);
    /// LDS.
    pub const LOCAL: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    /// Scratch.
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32BIT: Self = Self(6);
    /// A buffer descriptor above a 32-bit offset.
    pub const BUFFER_FAT: Self = Self(7);
    /// A buffer descriptor.
    pub const BUFFER_RESOURCE: Self = Self(8);
    /// A buffer descriptor above a 32-bit index and a 32-bit offset.
    pub const BUFFER_STRIDED: Self = Self(9);

    pub fn pointer_bits(self) -> u32 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32BIT => 32,
            Self::BUFFER_FAT => 160,
            Self::BUFFER_RESOURCE => 128,
            Self::BUFFER_STRIDED => 192,
            _ => 64,
        }
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(self) -> u32 {
        match self {
            Self::BUFFER_FAT | Self::BUFFER_STRIDED => 32,
            Self::BUFFER_RESOURCE => 48,
            _ => self.pointer_bits(),
        }
    }
}

keywords! {
    /// A floating-point format. No AMD GPU computes in the last three.
    FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Float = "float",
        Double = "double",
        Fp128 = "fp128",
        X86Fp80 = "x86_fp80",
        PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    Void,
    /// An integer of so many bits.
    Int(u32),
    Float(FloatKind),
    Pointer(AddressSpace),
    /// Integers, floats or pointers, packed without padding.
    Vector {
        element: Type,
        count: u32,
    },
    Array {
        element: Type,
        count: u64,
    },
    Struct {
        fields: Box<[Type]>,
        packed: bool,
    },
    /// A type that has no size here, as it is spelled: `token`, `metadata`, `label`, `target(...)`, a
    /// scalable vector, or `opaque`.
    Other(Name),
}

#[derive(Clone, Debug)]
struct Entry {
    data: TypeData,
    /// The width of a value; for an aggregate, with its padding.
    bits: u64,
    align: u64,
    field_offsets: Box<[u64]>,
    shape: Shape,
}

/// How a type is built, for refusing absurd ones. Counts saturate.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Whether it can be in memory.
    pub is_sized: bool,
    pub depth: u32,
    /// How many types it takes to spell it.
    pub words: u64,
    /// How many scalars, vectors and aggregates a value consists of, itself included.
    pub parts: u64,
}

/// The types of a module. Sizes saturate; the parser refuses types that come near that.
#[derive(Clone, Debug)]
pub struct Types {
    entries: PrimaryMap<Type, Entry>,
    handles: FxHashMap<TypeData, Type>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self { entries: PrimaryMap::new(), handles: FxHashMap::default() };
        // In the order of the constants of `Type`.
        types.intern(TypeData::Void);
        for bits in [1, 8, 16, 32, 64] {
            types.intern(TypeData::Int(bits));
        }
        for &kind in &FloatKind::ALL[..4] {
            types.intern(TypeData::Float(kind));
        }
        types
    }
}

impl Index<Type> for Types {
    type Output = TypeData;

    fn index(&self, ty: Type) -> &TypeData {
        &self.entries[ty].data
    }
}

impl Types {
    pub fn intern(&mut self, data: TypeData) -> Type {
        if let Some(&ty) = self.handles.get(&data) {
            return ty;
        }
        let ty = self.entries.push(self.lay_out(data.clone()));
        self.handles.insert(data, ty);
        ty
    }

    pub fn int(&mut self, bits: u32) -> Type {
        match bits {
            1 => Type::I1,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern(TypeData::Int(bits)),
        }
    }

    pub fn pointer(&mut self, space: AddressSpace) -> Type {
        self.intern(TypeData::Pointer(space))
    }

    pub fn vector(&mut self, element: Type, count: u32) -> Type {
        self.intern(TypeData::Vector { element, count })
    }

    /// `scalar`, or a vector of it if `like` is a vector.
    pub fn shaped_like(&mut self, scalar: Type, like: Type) -> Type {
        self.vector_count(like).map_or(scalar, |count| self.vector(scalar, count))
    }

    fn lay_out(&self, data: TypeData) -> Entry {
        let natural = |bits: u64| (bits, bits.div_ceil(8).next_power_of_two());
        let mut field_offsets = Vec::new();
        let (bits, align) = match data {
            TypeData::Void | TypeData::Other(_) => (0, 1),
            TypeData::Int(bits) => (bits.into(), natural(bits.into()).1.min(8)),
            TypeData::Float(kind) => natural(kind.bits().into()),
            TypeData::Pointer(space) => natural(space.pointer_bits().into()),
            TypeData::Vector { element, count } => natural(self.bits(element) * u64::from(count)),
            TypeData::Array { element, count } => {
                (self.alloc_size(element).saturating_mul(count).saturating_mul(8), self.align(element))
            }
            TypeData::Struct { ref fields, packed } => {
                let (mut size, mut align) = (0, 1);
                for &field in fields {
                    let field_align = if packed { 1 } else { self.align(field) };
                    let offset = round_up(size, field_align);
                    field_offsets.push(offset);
                    size = offset.saturating_add(self.alloc_size(field));
                    align = align.max(field_align);
                }
                (round_up(size, align).saturating_mul(8), align)
            }
        };
        Entry { shape: self.measure(&data), data, bits, align, field_offsets: field_offsets.into() }
    }

    fn measure(&self, data: &TypeData) -> Shape {
        let (members, repeats) = match data {
            TypeData::Vector { element, count } => (std::slice::from_ref(element), u64::from(*count)),
            TypeData::Array { element, count } => (std::slice::from_ref(element), *count),
            TypeData::Struct { fields, .. } => (&fields[..], 1),
            _ => (&[][..], 0),
        };
        let is_sized = !matches!(data, TypeData::Void | TypeData::Other(_));
        let leaf = Shape { is_sized, depth: 1, words: 1, parts: 1 };
        members.iter().map(|&member| self.shape(member)).fold(leaf, |whole, member| Shape {
            is_sized: whole.is_sized && member.is_sized,
            depth: whole.depth.max(member.depth + 1),
            words: whole.words.saturating_add(member.words),
            parts: whole.parts.saturating_add(member.parts.saturating_mul(repeats)),
        })
    }

    pub fn shape(&self, ty: Type) -> Shape {
        self.entries[ty].shape
    }

    /// The type of the member at the end of an `extractvalue` path, if there is one.
    pub fn member_at(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, &index| {
            let exists = self.is_aggregate(ty) && u64::from(index) < self.member_count(ty)?;
            self.member(ty, index.into()).filter(|_| exists).map(|(member, _)| member)
        })
    }

    /// The type as LLVM spells it.
    pub fn spell(&self, ty: Type) -> String {
        match &self[ty] {
            TypeData::Void => "void".into(),
            TypeData::Int(bits) => format!("i{bits}"),
            TypeData::Float(kind) => kind.keyword().into(),
            TypeData::Pointer(AddressSpace::FLAT) => "ptr".into(),
            TypeData::Pointer(space) => format!("ptr addrspace({})", space.0),
            TypeData::Vector { element, count } => format!("<{count} x {}>", self.spell(*element)),
            TypeData::Array { element, count } => format!("[{count} x {}]", self.spell(*element)),
            TypeData::Struct { fields, packed } => {
                let fields = fields.iter().map(|&field| self.spell(field)).collect::<Vec<_>>().join(", ");
                if *packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
            }
            TypeData::Other(name) => name.to_string(),
        }
    }

    /// The width of a value; for an aggregate, with its padding.
    pub fn bits(&self, ty: Type) -> u64 {
        self.entries[ty].bits
    }

    /// How many bytes a store writes.
    pub fn store_size(&self, ty: Type) -> u64 {
        self.bits(ty).div_ceil(8)
    }

    /// The distance in bytes between neighbours in an array.
    pub fn alloc_size(&self, ty: Type) -> u64 {
        round_up(self.store_size(ty), self.align(ty))
    }

    /// The ABI alignment in bytes.
    pub fn align(&self, ty: Type) -> u64 {
        self.entries[ty].align
    }

    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        if let TypeData::Int(bits) = self[ty] { Some(bits) } else { None }
    }

    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        if let TypeData::Float(kind) = self[ty] { Some(kind) } else { None }
    }

    pub fn address_space(&self, ty: Type) -> Option<AddressSpace> {
        if let TypeData::Pointer(space) = self[ty] { Some(space) } else { None }
    }

    pub fn vector_count(&self, ty: Type) -> Option<u32> {
        if let TypeData::Vector { count, .. } = self[ty] { Some(count) } else { None }
    }

    /// A vector's element type, or any other type itself.
    pub fn scalar(&self, ty: Type) -> Type {
        if let TypeData::Vector { element, .. } = self[ty] { element } else { ty }
    }

    /// Whether this is an array or a struct.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self[ty], TypeData::Array { .. } | TypeData::Struct { .. })
    }

    /// How many members a vector, array or struct has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self[ty] {
            TypeData::Vector { count, .. } => Some(count.into()),
            TypeData::Array { count, .. } => Some(count),
            TypeData::Struct { ref fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type of a member of a vector, array or struct, and its offset in bytes as `getelementptr`
    /// computes it. Only a struct's index must be in range.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        match self[ty] {
            TypeData::Vector { element, .. } => Some((element, self.store_size(element).wrapping_mul(index))),
            TypeData::Array { element, .. } => Some((element, self.alloc_size(element).wrapping_mul(index))),
            TypeData::Struct { ref fields, .. } => {
                let index = usize::try_from(index).ok()?;
                Some((*fields.get(index)?, self.entries[ty].field_offsets[index]))
            }
            _ => None,
        }
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
