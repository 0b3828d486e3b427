//! The ways to spell an address inside an area.

use std::fmt;

use isa_spec::Generation;

use super::body::Body;
use super::features::Feature;
use super::value::{Spread, Ty, Value};

/// No area's base is aligned to more.
const MOST_ALIGNMENT: usize = 16;
/// Around the limits of the offsets that instructions can hold.
const DETOURS: [i64; 10] = [4, -4, 16, -32, 1020, 4092, 4096, -4096, 65532, 1 << 17];

/// The bytes from `start` on behind a pointer. Their number is a power of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Area {
    pub space: u32,
    pub base: &'static str,
    pub start: usize,
    pub size: usize,
}

#[derive(Clone)]
pub struct Pointer {
    space: u32,
    pub name: String,
    /// Of its distance from the base.
    pub spread: Spread,
}

impl Pointer {
    pub fn new(space: u32, name: &str) -> Self {
        Self { space, name: name.into(), spread: Spread::Same }
    }

    pub fn ty(&self) -> String {
        format!("ptr addrspace({})", self.space)
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ptr addrspace({}) {}", self.space, self.name)
    }
}

impl Body<'_> {
    pub fn alignment(&mut self, size: usize) -> usize {
        let is_less = self.has(Feature::Unaligned) && self.dice.percent(50);
        size.min(if is_less { self.dice.pick(&[1, 2, 4]) } else { MOST_ALIGNMENT })
    }

    /// A multiple of `align` up to `most`, which is one too.
    pub fn offset(&mut self, most: usize, align: usize, spread: Spread) -> Value {
        if most == 0 || self.dice.percent(60) {
            return Value::i32(self.dice.range(0..=most / align) * align);
        }
        let any = self.register_operand(Ty::I32, spread);
        self.binary("and", any, Value::i32((1 << (most + align).ilog2()) - align))
    }

    pub fn advance(&mut self, base: Pointer, flags: &str, offset: Value) -> Pointer {
        let name = self.define_other(format_args!("getelementptr {flags}i8, {base}, {offset:#}"));
        Pointer { name, spread: base.spread.max(offset.spread), ..base }
    }

    /// Somewhere in an area, with room for `size` bytes.
    pub fn place(&mut self, area: Area, size: usize, align: usize, spread: Spread) -> Pointer {
        let mut offset = self.offset(area.size - size, align, spread);
        let mut fixed = area.start as i64;
        let has_forms = self.has(Feature::Pointers);
        let takes_detour = has_forms && self.dice.percent(30);
        if takes_detour {
            let detour = self.dice.pick(&DETOURS);
            offset = self.binary("sub", offset, Value::splat(Ty::I32, detour));
            fixed += detour;
        }
        if has_forms && area.space == 1 && self.dice.percent(40) {
            offset = self.cast(if takes_detour { "sext" } else { "zext" }, offset, Ty::I64);
        }
        let flags = if has_forms && !takes_detour { "inbounds " } else { "" };
        let pointer = self.advance(Pointer::new(area.space, area.base), flags, offset);
        if fixed == 0 { pointer } else { self.advance(pointer, flags, Value::splat(Ty::I32, fixed)) }
    }

    /// One of two pointers, as a flat one if their spaces differ and the chip has those.
    pub fn either(&mut self, first: Pointer, second: Pointer, spread: Spread) -> Pointer {
        let mut choices = [first, second];
        if self.target.generation > Generation::Gfx6
            && (choices[0].space != choices[1].space || self.dice.percent(30))
        {
            choices = choices.map(|pointer| {
                let name = self.define_other(format_args!("addrspacecast {pointer} to ptr"));
                Pointer { space: 0, name, ..pointer }
            });
        }
        let [first, second] = choices;
        if first.space != second.space {
            return first;
        }
        let condition = self.condition(spread);
        let name = self.define_other(format_args!("select {condition:#}, {first}, {second}"));
        Pointer { name, spread: Spread::Varying, ..first }
    }
}
