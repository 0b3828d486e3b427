//! What the disassembly calls an object's symbols and places.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use super::model::{Anchor, Binding, CodeObject, Place, Relocation};
use crate::syntax::is_register;

pub(super) struct Names {
    /// For each symbol, quoted if need be.
    pub symbols: Vec<String>,
    /// The symbols that a reference to their section may be written with.
    landmarks: BTreeMap<(usize, u64), usize>,
}

/// The label of a place that has no symbol.
pub(super) fn local_label(section: usize, offset: u64) -> String {
    format!(".L{section}_{offset:x}")
}

/// A name as the assembler reads it.
pub(super) fn spelled(name: &str) -> String {
    let is_plain =
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'));
    let starts_like_a_name = name.trim_start_matches('.').starts_with(|c: char| !c.is_ascii_digit());
    if is_plain && starts_like_a_name && !is_register(name) {
        return name.into();
    }
    let mut text = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => text.extend(['\\', c]),
            _ if c.is_ascii_control() => _ = write!(text, "\\{:03o}", u32::from(c)),
            _ => text.push(c),
        }
    }
    text + "\""
}

impl Names {
    pub fn new(object: &CodeObject) -> Names {
        // Linking can leave several local symbols with one name. A global one keeps its own.
        let is_global = |index: &usize| object.symbols[*index].binding != Binding::Local;
        let (globals, locals): (Vec<_>, Vec<_>) = (0..object.symbols.len()).partition(is_global);
        let mut taken = HashSet::from(["."]);
        let mut names =
            Names { symbols: vec![String::new(); object.symbols.len()], landmarks: BTreeMap::new() };
        for index in globals.into_iter().chain(locals) {
            let symbol = &object.symbols[index];
            names.symbols[index] = match taken.insert(&symbol.name) {
                true => spelled(&symbol.name),
                false => spelled(&format!("{}.{index}", symbol.name)),
            };
            if let (Place::At { section, offset }, true) = (symbol.place, symbol.is_final()) {
                names.landmarks.entry((section, offset)).or_insert(index);
            }
        }
        names
    }

    /// The expression that makes this relocation.
    pub fn expression(&self, relocation: &Relocation) -> String {
        let (name, addend) = match relocation.anchor {
            Anchor::Symbol(index) => (self.symbols[index].clone(), relocation.addend),
            Anchor::Section(section) => {
                let before = (section, 0)..=(section, relocation.addend.max(0) as u64);
                match self.landmarks.range(before).next_back() {
                    Some((&(_, offset), &index)) => {
                        (self.symbols[index].clone(), relocation.addend - offset as i64)
                    }
                    None => (local_label(section, 0), relocation.addend),
                }
            }
        };
        let addend = if addend == 0 { String::new() } else { format!("{addend:+}") };
        format!("{name}{}{addend}", relocation.kind.suffix)
    }
}
