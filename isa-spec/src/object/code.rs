//! Finds the instructions in an object's sections.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::model::{CodeObject, Place, RelocationKind, Section, SymbolType};
use crate::assembler::{S_NOP, Style};
use crate::{Decoder, Inst, Role, syntax};

/// What one section holds besides plain data.
#[derive(Default)]
pub(super) struct Contents {
    /// In order, each with its offset for an address.
    pub insts: Vec<Inst>,
    /// By offset, with the index of its own symbol.
    pub descriptors: BTreeMap<u64, (Style, usize)>,
}

/// How a section's symbols divide it.
#[derive(Default)]
struct Outline {
    /// No instruction crosses these offsets.
    cuts: BTreeSet<u64>,
    /// The end of each function and each piece of data, by its start.
    functions: BTreeMap<u64, u64>,
    data: BTreeMap<u64, u64>,
}

/// The contents of each section.
pub(super) fn decode(object: &CodeObject) -> Vec<Contents> {
    let mut all: Vec<(Contents, Outline)> = object.sections.iter().map(|_| Default::default()).collect();
    let is_defined = |place| matches!(place, Place::At { .. });
    let defined: HashSet<&str> =
        object.symbols.iter().filter(|symbol| is_defined(symbol.place)).map(|symbol| &*symbol.name).collect();
    for (index, symbol) in object.symbols.iter().enumerate() {
        let Place::At { section, offset } = symbol.place else { continue };
        let (contents, outline) = &mut all[section];
        let room = (object.sections[section].bytes.len() as u64).saturating_sub(offset);
        let end = offset + symbol.size.min(room);
        let style = match symbol.name.strip_suffix(".kd") {
            _ if symbol.ty == SymbolType::KernelCode => Some(Style::KernelCode),
            Some(kernel) if defined.contains(kernel) => Some(Style::Amdhsa),
            _ => None,
        };
        let data_end = match style.filter(|style| style.size() as u64 <= room) {
            Some(style) => {
                contents.descriptors.insert(offset, (style, index));
                offset + style.size() as u64
            }
            None if symbol.ty == SymbolType::Object => end,
            None => offset,
        };
        outline.cuts.extend([offset, end, data_end]);
        outline.data.extend((data_end > offset).then_some((offset, data_end)));
        outline.functions.extend((symbol.ty.is_function() && end > offset).then_some((offset, end)));
    }
    let mut decoder = Decoder::new(object.header.target);
    for (section, (contents, outline)) in object.sections.iter().zip(&mut all) {
        if section.flags.executable {
            outline.cuts.extend([0, section.bytes.len() as u64]);
            contents.insts = instructions(section, outline, &mut decoder);
        }
    }
    all.into_iter().map(|(contents, _)| contents).collect()
}

fn instructions(section: &Section, outline: &Outline, decoder: &mut Decoder) -> Vec<Inst> {
    let mut insts = Vec::new();
    let is_in =
        |ranges: &BTreeMap<u64, u64>, at| ranges.range(..=at).next_back().is_some_and(|(_, &end)| at < end);
    for (&start, &end) in outline.cuts.iter().zip(outline.cuts.iter().skip(1)) {
        let Some(bytes) = section.bytes.get(start as usize..end as usize) else { break };
        let is_padding = || bytes.chunks(4).all(|word| word == S_NOP || word.iter().all(|&byte| byte == 0));
        if is_in(&outline.data, start) || !is_in(&outline.functions, start) && is_padding() {
            continue;
        }
        let mut offset = start.next_multiple_of(4);
        while offset < end {
            let inst = decoder.decode(&bytes[(offset - start) as usize..]);
            let Some(mut inst) = inst.filter(|inst| can_hold_relocations(inst, offset, section)) else {
                offset += 4;
                continue;
            };
            syntax::place(&mut inst, offset);
            offset += u64::from(inst.size);
            insts.push(inst);
        }
    }
    insts
}

/// The offset of the field that a relocation may fill, in an instruction that has one.
pub(super) fn relocatable_field(inst: &Inst) -> Option<u64> {
    if inst.operand(Role::Target).is_some() { Some(0) } else { inst.literal().map(|_| 4) }
}

fn can_hold_relocations(inst: &Inst, offset: u64, section: &Section) -> bool {
    let nearby = section.relocations.range(offset.saturating_sub(7)..offset + u64::from(inst.size));
    nearby.filter(|&(at, relocation)| at + relocation.kind.width > offset).all(|(&at, relocation)| {
        let field = if relocation.kind == RelocationKind::REL16 { 0 } else { 4 };
        relocation.kind.width <= 4 && at == offset + field && relocatable_field(inst) == Some(field)
    })
}
