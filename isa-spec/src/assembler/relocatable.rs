//! The file as an object for a linker: its symbols, and a relocation for each value that waits for an address.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Assembler;
use super::descriptor::Style;
use super::descriptor_fields::ENTRY_OFFSET;
use super::error::{Fault, Location, Result, quoted};
use super::evaluate::{Base, Value};
use super::expression::{Expr, FormulaId, Op};
use super::operators;
use super::sections::Position;
use super::symbols::{Definition, SymbolId};
use super::target_id::TargetId;
use crate::Role;
use crate::object::model::*;

/// What a value is written into.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Branch,
    Literal,
    Data { width: u64 },
}

/// What a value waits for.
#[derive(Clone, Copy)]
enum Awaited {
    Symbol(SymbolId),
    Position(Position),
}

struct Pending {
    at: Position,
    kind: RelocationKind,
    awaited: Awaited,
    addend: i64,
}

fn beyond_relocations() -> Fault {
    Fault::new("no relocation gives this value")
        .help("an object can hold one address, plus a number or less `.`")
}

impl Assembler<'_> {
    /// The object is whole only if no error has been reported.
    pub(super) fn relocatable(&mut self, id: &TargetId) -> Option<CodeObject> {
        // Until the sections have addresses, whatever can be evaluated needs no relocation.
        let pending = self.pending_relocations();
        let (symbols, indices) = self.object_symbols(&pending);
        let mut sections = self.object_sections();
        for Pending { at, kind, awaited, addend } in pending {
            let symbol = match awaited {
                Awaited::Symbol(id) => indices.get(&id).map(|&index| Anchor::Symbol(index)),
                Awaited::Position(_) => None,
            };
            let in_section = |at: Position| Some((Anchor::Section(self.object_index(at)?), at.offset as i64));
            let anchor = symbol.map(|symbol| (symbol, 0)).or_else(|| in_section(self.position_of(awaited)?));
            if let (Some((anchor, offset)), Some(section)) = (anchor, self.object_index(at)) {
                let relocation = Relocation { kind, anchor, addend: addend.wrapping_add(offset) };
                sections[section].relocations.insert(at.offset, relocation);
            }
        }
        let config = self.config_words();
        let system = self.system(id, !config.is_empty());
        let system = self.diagnostics.check(self.origin.whole, system)?;

        let program = self.link(id)?;
        let mut linked: HashMap<_, _> =
            program.sections.into_iter().map(|section| (section.name, section.bytes)).collect();
        for section in &mut sections {
            section.bytes = linked.remove(&section.name).map(Arc::unwrap_or_clone).unwrap_or_default();
            section.bytes.truncate(section.size as usize);
            for (&offset, relocation) in &section.relocations {
                let field =
                    section.bytes.iter_mut().skip(offset as usize).take(relocation.kind.width as usize);
                field.for_each(|byte| *byte = 0);
            }
        }
        let header = Header { system, target: self.target, xnack: program.xnack, sram_ecc: program.sram_ecc };
        let metadata = self.declarations.document.as_deref().and_then(super::yaml::message_pack);
        Some(CodeObject { header, is_linked: false, sections, symbols, metadata, config })
    }

    fn system(&self, id: &TargetId, has_config: bool) -> Result<System> {
        let declarations = &self.declarations;
        let pal = &declarations.shaders.pal;
        let version = self.code_object_version_in_force();
        match declarations.document.is_some() {
            false if !pal.stages.is_empty() => {
                Err(Fault::unsupported("PAL metadata of version 1 cannot be written"))
            }
            true if id.is_for_graphics || !pal.stages.is_empty() || !pal.callables.is_empty() => {
                Ok(System::Pal)
            }
            _ if id.is_for_graphics || has_config => Ok(System::Mesa),
            _ if version < 3 => Err(Fault::unsupported("code object version 2 cannot be written")),
            _ => Ok(System::Hsa(version)),
        }
    }

    fn config_words(&mut self) -> Vec<u32> {
        let words = std::mem::take(&mut self.declarations.shaders.all_config).into_iter();
        words
            .filter_map(|(expr, location)| self.diagnostics.check(location, self.symbols.constant(expr)))
            .map(|word| word as u32)
            .collect()
    }

    fn object_sections(&self) -> Vec<Section> {
        let section = |section: &super::sections::OpenSection| Section {
            name: section.name.clone(),
            flags: section.flags,
            address: 0,
            alignment: section.alignment.max(if section.flags.executable { 4 } else { 1 }),
            size: section.size,
            bytes: Vec::new(),
            relocations: BTreeMap::new(),
        };
        self.sections.all.iter().filter(|section| section.flags.loaded).map(section).collect()
    }

    /// The index among the object's sections, which are those that are loaded.
    fn object_index(&self, at: Position) -> Option<usize> {
        let section = &self.sections[at.section];
        section.flags.loaded.then_some(section.loaded_before)
    }

    fn position_of(&self, awaited: Awaited) -> Option<Position> {
        match awaited {
            Awaited::Position(at) => Some(at),
            Awaited::Symbol(id) => match self.symbols[id].definition {
                Definition::Label(at) => Some(at),
                Definition::Known(Value { base: Base::Section(section), number, .. }) => {
                    Some(Position { section, offset: number as u64 })
                }
                _ => None,
            },
        }
    }

    fn pending_relocations(&mut self) -> Vec<Pending> {
        let mut values: Vec<(Position, Slot, Expr, Location)> = Vec::new();
        for code in &self.code_fixups {
            let inst = &self.sections[code.section].insts[code.inst];
            let (slot, offset) = match inst.operand(Role::Target) {
                Some(_) => (Slot::Branch, 0),
                None => (Slot::Literal, code.fixup.literal_offset),
            };
            let at = Position { section: code.section, offset: inst.address + u64::from(offset) };
            values.push((at, slot, Expr::Formula(FormulaId(code.fixup.handle)), code.location));
        }
        for data in &self.data_fixups {
            values.push((data.position, Slot::Data { width: data.width as u64 }, data.value, data.location));
        }
        let mut pending = Vec::new();
        for (at, slot, value, location) in values {
            let Expr::Formula(formula) = value else { continue };
            let relocation = self.pending(at, slot, formula);
            pending.extend(self.diagnostics.check(location, relocation).flatten());
        }
        for descriptor in
            self.declarations.descriptors.iter().filter(|descriptor| descriptor.style == Style::Amdhsa)
        {
            let at =
                Position { offset: descriptor.position.offset + ENTRY_OFFSET as u64, ..descriptor.position };
            let awaited = Awaited::Symbol(descriptor.kernel);
            pending.push(Pending { at, kind: RelocationKind::REL64, awaited, addend: ENTRY_OFFSET as i64 });
        }
        pending
    }

    /// `None` if the value needs no linker.
    fn pending(&mut self, at: Position, slot: Slot, formula: FormulaId) -> Result<Option<Pending>> {
        if let Some(value) = self.symbols.evaluate_if_known(formula)?
            && (!value.is_address() || slot == Slot::Branch && value.base == Base::Section(at.section))
        {
            return Ok(None);
        }
        let mut ops = self.symbols.ops[self.symbols.formulas[formula.0 as usize].clone()].to_vec();
        let suffix =
            ops.iter().find_map(|op| if let Op::Relocate(suffix) = op { Some(*suffix) } else { None });
        ops.retain(|op| !matches!(op, Op::Relocate(_)));
        let (index, awaited) = self.first_address(&ops)?;
        let through_got = matches!(ops[index], Op::GotSlot(_));
        // The addend is the value with that address at zero or, in a distance, at the place being filled.
        for (stand_in, is_distance) in [(Op::Constant(0), false), (Op::Position(at), true)] {
            ops[index] = stand_in;
            let Some(addend) = self.symbols.evaluate_ops(&ops)?.filter(|value| !value.is_address()) else {
                continue;
            };
            let kind = match (suffix, is_distance) {
                (Some(suffix), false) => suffixed_kind(suffix, through_got, slot),
                (Some(_), true) => None,
                (None, _) => self.plain_kind(slot, is_distance, awaited),
            };
            return Ok(Some(Pending {
                at,
                kind: kind.ok_or_else(beyond_relocations)?,
                awaited,
                addend: addend.number,
            }));
        }
        Err(beyond_relocations())
    }

    /// The first operation that gives an address.
    fn first_address(&mut self, ops: &[Op]) -> Result<(usize, Awaited)> {
        for (index, &op) in ops.iter().enumerate() {
            let id = match op {
                Op::Position(at) => return Ok((index, Awaited::Position(at))),
                Op::GotSlot(slot) => self.symbols.got[slot as usize],
                Op::Symbol(id) => id,
                _ => continue,
            };
            if self.symbols.evaluate_ops(&[Op::Symbol(id)])?.is_some_and(|value| !value.is_address()) {
                continue;
            }
            let symbol = &self.symbols[id];
            if matches!(symbol.definition, Definition::Formula(_)) {
                let name = quoted(&symbol.name);
                return Err(Fault::unsupported(format!(
                    "an object cannot hold {name}, whose value waits for the linker"
                )));
            }
            return Ok((index, Awaited::Symbol(id)));
        }
        Err(beyond_relocations())
    }

    fn plain_kind(&self, slot: Slot, is_distance: bool, awaited: Awaited) -> Option<RelocationKind> {
        let symbol = if let Awaited::Symbol(id) = awaited { Some(&self.symbols[id]) } else { None };
        let is_lds = symbol.is_some_and(|symbol| matches!(symbol.definition, Definition::Lds { .. }));
        let is_scratch = symbol.is_some_and(|symbol| super::link::SCRATCH_SYMBOLS.contains(&&*symbol.name));
        match (slot, is_distance) {
            (Slot::Branch, false) => Some(RelocationKind::REL16),
            (Slot::Literal, false) if is_lds || is_scratch => Some(RelocationKind::ABS32_LO),
            (Slot::Literal, _) | (Slot::Data { width: 4 }, true) => Some(RelocationKind::REL32),
            (Slot::Data { width: 4 }, false) => Some(RelocationKind::ABS32),
            (Slot::Data { width: 8 }, false) => Some(RelocationKind::ABS64),
            (Slot::Data { width: 8 }, true) => Some(RelocationKind::REL64),
            _ => None,
        }
    }

    /// With the local ones first, and the index of each.
    fn object_symbols(&mut self, pending: &[Pending]) -> (Vec<Symbol>, HashMap<SymbolId, usize>) {
        self.settle_kernel_symbols();
        let mut is_needed = vec![false; self.symbols.ids().count()];
        let awaited = pending.iter().filter_map(|pending| match pending.awaited {
            Awaited::Symbol(id) if self.position_of(pending.awaited).is_none() => Some(id),
            _ => None,
        });
        awaited.chain(self.symbols.got.iter().copied()).for_each(|id| is_needed[id.index()] = true);
        let mut all: Vec<_> = self
            .symbols
            .ids()
            .filter_map(|id| Some((id, self.object_symbol(id, is_needed[id.index()])?)))
            .collect();
        // An alias is of the same type and size as the label in its place, unless it says otherwise.
        let labels = all.iter().filter(|(id, symbol)| !self.symbols[*id].variable && symbol.size > 0);
        let shapes: BTreeMap<_, _> =
            labels.map(|(_, symbol)| (symbol.place, (symbol.ty, symbol.size))).collect();
        for (_, alias) in all.iter_mut().filter(|(id, symbol)| self.symbols[*id].variable && symbol.size == 0)
        {
            if let Some(&(ty, size)) = shapes.get(&alias.place) {
                (alias.ty, alias.size) = (if alias.ty == SymbolType::Unstated { ty } else { alias.ty }, size);
            }
        }
        all.sort_by_key(|(_, symbol)| symbol.binding != Binding::Local);
        let indices = all.iter().enumerate().map(|(index, (id, _))| (*id, index)).collect();
        (all.into_iter().map(|(_, symbol)| symbol).collect(), indices)
    }

    /// A descriptor is linked as its kernel is, and its distance to the kernel must be final.
    fn settle_kernel_symbols(&mut self) {
        for descriptor in &self.declarations.descriptors {
            let kernel = &mut self.symbols[descriptor.kernel];
            if descriptor.style == Style::KernelCode {
                kernel.ty = SymbolType::KernelCode;
                continue;
            }
            let (name, binding, visibility) =
                (format!("{}.kd", kernel.name), kernel.binding, kernel.visibility);
            if visibility == Visibility::Default {
                kernel.visibility = Visibility::Protected;
            }
            let id = self.symbols.intern(&name);
            let own = &mut self.symbols[id];
            (own.ty, own.binding, own.visibility) = (SymbolType::Object, binding, visibility);
            own.size = Some(Expr::Constant(descriptor.style.size() as i64));
        }
    }

    /// `None` if the object leaves it out.
    fn object_symbol(&mut self, id: SymbolId, is_needed: bool) -> Option<Symbol> {
        let symbol = &self.symbols[id];
        let is_own = symbol.location.line > 0 && self.symbols.find(&symbol.name) == Some(id);
        if !is_needed && (symbol.is_temporary() || !is_own) {
            return None;
        }
        let value = self.symbols.evaluate_ops(&[Op::Symbol(id)]).ok().flatten();
        let stated_size = self.symbols[id].size.and_then(|size| self.symbols.constant(size).ok());
        let symbol = &self.symbols[id];
        let (mut ty, mut binding, mut size) = (symbol.ty, symbol.binding, stated_size.unwrap_or(0) as u64);
        let place = match (&symbol.definition, self.position_of(Awaited::Symbol(id))) {
            (_, Some(at)) => Place::At { section: self.object_index(at)?, offset: at.offset },
            (&Definition::Lds { size: bytes, alignment }, _) => {
                (ty, size) = (SymbolType::Object, bytes);
                Place::Lds { alignment }
            }
            (Definition::Undefined, _) if is_needed || symbol.declared => Place::Undefined,
            _ => Place::Absolute(value?.number as u64),
        };
        if binding == Binding::Local && matches!(place, Place::Undefined | Place::Lds { .. }) {
            binding = Binding::Global;
        }
        if ty == SymbolType::Unstated && self.declarations.shaders.describes(id, &symbol.name) {
            ty = SymbolType::Function;
        }
        Some(Symbol {
            name: symbol.name.to_string(),
            place,
            size,
            ty,
            binding,
            visibility: symbol.visibility,
        })
    }
}

fn suffixed_kind(suffix: operators::Relocation, through_got: bool, slot: Slot) -> Option<RelocationKind> {
    let is_meant = |kind: &RelocationKind| {
        let name = if *kind == RelocationKind::ABS64 { "@abs64" } else { kind.suffix };
        operators::Relocation::find(name) == Some((suffix, through_got))
    };
    let fits = |kind: &RelocationKind| {
        slot == Slot::Data { width: kind.width } || slot == Slot::Literal && kind.width == 4
    };
    RelocationKind::ALL.into_iter().find(is_meant).filter(fits)
}
