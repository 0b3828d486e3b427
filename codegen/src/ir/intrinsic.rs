//! The names of intrinsics.

use super::effects::classify;
use super::{Effects, Name};

/// An intrinsic's name, split into its base and the types that it is overloaded on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    name: Name,
    base_len: u32,
    effects: Effects,
    is_elementwise: bool,
}

/// Intrinsics that are not overloaded, although their names end in what looks like a type.
const UNMANGLED_PREFIXES: [&str; 8] =
    ["cvt.", "interp.", "fdot2.", "mfma.", "smfmac.", "ashr.pk.", "mulhi.i24", "sat.pk4."];

impl Intrinsic {
    /// From the whole name, such as `llvm.fabs.v2f32`.
    pub fn new(name: &str) -> Self {
        let mut base = name;
        let own = name.strip_prefix("llvm.amdgcn.").unwrap_or_default();
        if own.starts_with("mul.i24") {
            base = "llvm.amdgcn.mul.i24";
        } else if !UNMANGLED_PREFIXES.iter().any(|prefix| own.starts_with(prefix)) {
            while let Some((rest, _)) = base.rsplit_once('.').filter(|(_, last)| is_mangled_type(last)) {
                base = rest;
            }
        }
        let (effects, is_elementwise) = classify(base);
        Self { name: name.into(), base_len: base.len() as u32, effects, is_elementwise }
    }

    /// The whole name, such as `llvm.fabs.v2f32`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name without the types, such as `llvm.fabs`.
    pub fn base(&self) -> &str {
        &self.name[..self.base_len as usize]
    }

    pub fn effects(&self) -> Effects {
        self.effects
    }

    /// Whether it works on each element of a vector by itself.
    pub fn is_elementwise(&self) -> bool {
        self.is_elementwise
    }

    /// The same intrinsic on the elements of the vectors that this one is overloaded on.
    pub fn on_elements(&self) -> Self {
        let types = self.name[self.base_len as usize..].split('.').map(|ty| {
            ty.strip_prefix('v')
                .map_or(ty, |counted| counted.trim_start_matches(|c: char| c.is_ascii_digit()))
        });
        Self {
            name: format!("{}{}", self.base(), types.collect::<Vec<_>>().join(".")).into(),
            ..self.clone()
        }
    }
}

fn is_mangled_type(word: &str) -> bool {
    let numbered =
        |prefix| word.strip_prefix(prefix).is_some_and(|r| r.starts_with(|c: char| c.is_ascii_digit()));
    ["i", "f", "bf", "v", "nxv", "p", "a"].into_iter().any(numbered) || word.starts_with("sl_")
}
