//! How values of each type are cut into slots of at most 64 bits.

use codegen::ir::{AddressSpace, Type, TypeData, Types};

use super::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Also whatever is only moved, such as an `fp128`.
    Integer,
    Float(Format),
    Pointer(AddressSpace),
}

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub class: Class,
    pub width: u32,
}

impl Element {
    pub const FLOAT: Element = Element { class: Class::Float(Format::Single), width: 32 };

    pub const fn integer(width: u32) -> Element {
        Element { class: Class::Integer, width }
    }

    /// Of a scalar or vector type. Other types count as one word.
    pub fn of(types: &Types, ty: Type) -> Element {
        let ty = types.scalar(ty);
        let class = match types[ty] {
            TypeData::Int(_) => Class::Integer,
            TypeData::Float(kind) => Format::of(kind).map_or(Class::Integer, Class::Float),
            TypeData::Pointer(space) => Class::Pointer(space),
            _ => return Element::integer(64),
        };
        Element { class, width: types.bits(ty) as u32 }
    }

    /// How many slots it takes.
    pub fn words(self) -> usize {
        self.width.div_ceil(64) as usize
    }

    /// The width of each of those slots.
    pub fn word_widths(self) -> impl Iterator<Item = u32> + Clone {
        (0..self.width).step_by(64).map(move |first| (self.width - first).min(64))
    }

    pub fn format(self) -> Option<Format> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }

    pub fn space(self) -> Option<AddressSpace> {
        if let Class::Pointer(space) = self.class { Some(space) } else { None }
    }
}

/// A scalar or a vector that is a value, or a member of one.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub element: Element,
    pub count: usize,
    pub is_vector: bool,
    /// Its first slot, counted from the value's.
    pub slot: usize,
    /// Where it is in memory, in bytes from the value.
    pub offset: u64,
}

impl Leaf {
    pub fn slots(self) -> std::ops::Range<usize> {
        self.slot..self.slot + self.count * self.element.words()
    }

    pub fn word_widths(self) -> impl Iterator<Item = u32> {
        (0..self.count).flat_map(move |_| self.element.word_widths())
    }
}

pub fn slot_count(types: &Types, ty: Type) -> u64 {
    match &types[ty] {
        TypeData::Void | TypeData::Other(_) => 0,
        TypeData::Vector { element, count } => slot_count(types, *element).saturating_mul((*count).into()),
        TypeData::Array { element, count } => slot_count(types, *element).saturating_mul(*count),
        // Without this, empty structs that each hold the last one twice would take exponential time.
        TypeData::Struct { .. } if types.bits(ty) == 0 => 0,
        TypeData::Struct { .. } if types.bits(ty) > LARGEST_VALUE_BITS => u64::MAX,
        TypeData::Struct { fields, .. } => {
            fields.iter().fold(0, |sum: u64, &field| sum.saturating_add(slot_count(types, field)))
        }
        _ => types.bits(ty).div_ceil(64),
    }
}

const LARGEST_VALUE_BITS: u64 = 1 << 24;

/// The first slot of the member that a path of indices leads to.
pub fn member_slot(types: &Types, mut ty: Type, path: &[u32]) -> usize {
    let mut slot = 0;
    for &index in path {
        let Some((member, _)) = types.member(ty, index.into()) else { break };
        slot += match &types[ty] {
            TypeData::Struct { fields, .. } => {
                fields[..index as usize].iter().map(|&field| slot_count(types, field)).sum()
            }
            _ => slot_count(types, member) * u64::from(index),
        };
        ty = member;
    }
    slot as usize
}

pub type Leaves = smallvec::SmallVec<[Leaf; 1]>;

/// In the order of their slots.
pub fn leaves(types: &Types, ty: Type) -> Leaves {
    fn collect(types: &Types, ty: Type, offset: u64, found: &mut Leaves) {
        if types.bits(ty) == 0 {
            return;
        }
        if types.is_aggregate(ty) {
            let members =
                (0..types.member_count(ty).unwrap_or(0)).filter_map(|index| types.member(ty, index));
            return members.for_each(|(member, at)| collect(types, member, offset + at, found));
        }
        let count = types.vector_count(ty);
        found.push(Leaf {
            element: Element::of(types, ty),
            count: count.unwrap_or(1) as usize,
            is_vector: count.is_some(),
            slot: found.last().map_or(0, |last| last.slots().end),
            offset,
        });
    }
    let mut found = Leaves::new();
    collect(types, ty, 0, &mut found);
    found
}

/// The width of each slot of a value.
pub fn slot_widths(types: &Types, ty: Type) -> impl Iterator<Item = u32> + use<> {
    leaves(types, ty).into_iter().flat_map(Leaf::word_widths)
}
