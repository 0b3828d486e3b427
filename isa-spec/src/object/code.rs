//! Finds the instructions in an object's sections.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::model::{CodeObject, Place, RelocationKind, Section, Symbol, SymbolType};
use crate::assembler::{S_NOP, Style};
use crate::{Decoder, Inst, Role, Value, syntax};

/// What one section holds besides plain data.
#[derive(Default)]
pub(super) struct Contents {
    /// In order, each with its offset for an address.
    pub insts: Vec<Inst>,
    /// The offsets of the words that execution can come to, but that are no instruction.
    pub undecoded: BTreeSet<u64>,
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
            contents.undecoded = undecoded(&contents.insts, outline);
        }
    }
    all.into_iter().map(|(contents, _)| contents).collect()
}

/// Stripping takes the symbols of local functions. Code before the first kernel would then pass for an entry.
pub(super) fn name_stripped_code(object: &mut CodeObject, code: &[Contents]) {
    let mut sections = code.iter().enumerate();
    let first = sections.find_map(|(section, contents)| Some((section, contents.insts.first()?.address)));
    let Some((section, offset)) = first.filter(|_| object.is_compiled_for_hsa()) else { return };
    let place = Place::At { section, offset };
    let start = Place::At { section, offset: 0 };
    if !object.symbols.iter().any(|symbol| (start..=place).contains(&symbol.place)) {
        let (binding, visibility) = Default::default();
        object.symbols.push(Symbol {
            name: "unnamed".into(),
            place,
            size: 0,
            ty: SymbolType::Function,
            binding,
            visibility,
        });
    }
}

fn instructions(section: &Section, outline: &Outline, decoder: &mut Decoder) -> Vec<Inst> {
    let mut insts = Vec::new();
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

pub(super) fn branch_target(inst: &Inst) -> Option<u64> {
    let Value::Address(offset) = inst.operand(Role::Target)?.value else { return None };
    Some(offset)
}

pub(super) fn falls_through(inst: &Inst) -> bool {
    !matches!(inst.spec.mnemonic, "s_endpgm" | "s_branch" | "s_setpc_b64")
}

fn is_in(ranges: &BTreeMap<u64, u64>, offset: u64) -> bool {
    ranges.range(..=offset).next_back().is_some_and(|(_, &end)| offset < end)
}

fn undecoded(insts: &[Inst], outline: &Outline) -> BTreeSet<u64> {
    let end_of = |inst: &Inst| inst.address + u64::from(inst.size);
    let is_decoded = |offset: u64| {
        insts[..insts.partition_point(|inst| inst.address <= offset)]
            .last()
            .is_some_and(|inst| offset < end_of(inst))
    };
    let next = insts.iter().filter(|inst| falls_through(inst)).map(end_of);
    let reached = next.chain(insts.iter().filter_map(branch_target)).chain(outline.functions.keys().copied());
    let is_code = |offset: u64| {
        offset.is_multiple_of(4) && is_in(&outline.functions, offset) && !is_in(&outline.data, offset)
    };
    reached.filter(|&offset| !is_decoded(offset) && is_code(offset)).collect()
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
