//! Gives the sections their addresses, fills in every value that waited for them, and builds the program.

use super::Assembler;
use super::code::CodeFixup;
use super::data::{DataFixup, little_endian};
use super::descriptor::Style;
use super::error::{Fault, Result};
use super::evaluate::{Base, Layout, Value};
use super::expression::{Expr, FormulaId};
use super::operators::Relocation;
use super::sections::{Flags, Position, image_too_large};
use super::symbols::{Definition, SymbolId};
use super::target_id::TargetId;
use crate::syntax::{apply_fixup, place};
use crate::{Feature, Function, FunctionKind, Inst, Label, Program, Role, Section};

/// Sections start on a boundary that suits a kernel's code.
const SECTION_ALIGNMENT: u64 = 256;
const DEFAULT_CODE_OBJECT_VERSION: u8 = 5;
/// Mesa's loader supplies these.
pub(super) const SCRATCH_SYMBOLS: [&str; 2] = ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"];

impl Assembler<'_> {
    /// The program is whole only if no error has been reported.
    pub(super) fn link(&mut self, id: &TargetId) -> Option<Program> {
        let got = self.lay_out();
        let got = self.diagnostics.check(self.origin.whole, got)?;
        let (mut insts, first_insts) = self.place_insts();
        let code_object_version = self.code_object_version_in_force();
        let mut functions = self.functions(&insts, id);
        self.lay_out_lds(&mut functions);
        self.define_scratch_descriptor();
        // What only a comment or a size mentions is no external.
        self.symbols.forget_externals();

        for fixup in std::mem::take(&mut self.code_fixups) {
            let outcome = self.fix_inst(&mut insts[first_insts[fixup.section.index()] + fixup.inst], &fixup);
            self.diagnostics.check(fixup.location, outcome);
            if self.diagnostics.stopped() {
                return None;
            }
        }
        for (slot, symbol) in self.symbols.got.clone().into_iter().enumerate() {
            let position = Position { offset: got.offset + 8 * slot as u64, ..got };
            let (value, location) = (self.symbols.reference(symbol), self.symbols[symbol].location);
            self.data_fixups.push(DataFixup { position, width: 8, value, location });
        }
        for fixup in std::mem::take(&mut self.data_fixups) {
            let outcome = self.fix_data(&fixup);
            self.diagnostics.check(fixup.location, outcome);
            if self.diagnostics.stopped() {
                return None;
            }
        }
        self.encode(&insts, &first_insts);
        let externals =
            self.symbols.externals.clone().into_iter().filter_map(|id| self.label_of(id)).collect();
        let labels = self.labels();

        // Before version 4, a target id that does not mention a feature means that it is off.
        let explicit =
            self.declarations.code_object_version.or(self.declarations.metadata.code_object_version);
        let unmentioned =
            |feature| (explicit.is_some_and(|v| v < 4) && id.target.has(feature)).then_some(false);
        Some(Program {
            target: self.target,
            xnack: id.xnack.or(unmentioned(Feature::Xnack)),
            sram_ecc: id.sram_ecc.or(unmentioned(Feature::SramEcc).filter(|_| code_object_version == 3)),
            code_object_version,
            sections: self.loaded_sections(),
            insts,
            labels,
            functions,
            externals,
            left_out: Vec::new(),
            index: Default::default(),
            may_have_graphics_calls: id.is_for_graphics,
        })
    }

    pub(super) fn code_object_version_in_force(&self) -> u8 {
        let declarations = &self.declarations;
        let has_old_descriptor =
            declarations.descriptors.iter().any(|descriptor| descriptor.style == Style::KernelCode);
        (declarations.code_object_version.or(declarations.metadata.code_object_version))
            .unwrap_or(if has_old_descriptor { 2 } else { DEFAULT_CODE_OBJECT_VERSION })
    }

    /// Returns where the global offset table starts.
    fn lay_out(&mut self) -> Result<Position> {
        let got = self.sections.open(".got", Flags::READ_ONLY);
        let got = self.sections.reserve(got, 8 * self.symbols.got.len() as u64)?;
        let mut section_addresses = vec![0; self.sections.all.len()];
        let mut end = Program::BASE;
        for (section, address) in self.sections.all.iter().zip(&mut section_addresses) {
            if section.flags.loaded {
                *address = end.next_multiple_of(section.alignment.max(SECTION_ALIGNMENT));
                // The gap keeps a label at the end of one section out of the next.
                end = *address + section.size + u64::from(section.size > 0);
            }
        }
        if end > Program::BASE + Program::MAX_IMAGE_SIZE {
            return Err(image_too_large());
        }
        let got_address = section_addresses[got.section.index()] + got.offset;
        self.symbols.layout = Some(Layout { section_addresses, got_address });
        Ok(got)
    }

    fn section_address(&self, index: usize) -> u64 {
        self.symbols.layout.as_ref().map_or(0, |layout| layout.section_addresses[index])
    }

    pub(super) fn address_of(&self, position: Position) -> u64 {
        self.section_address(position.section.index()) + position.offset
    }

    /// All instructions at their addresses, and the index of each section's first.
    fn place_insts(&mut self) -> (Vec<Inst>, Vec<usize>) {
        let mut all = Vec::new();
        let mut first_insts = Vec::new();
        for index in 0..self.sections.all.len() {
            let base = self.section_address(index);
            let mut insts = std::mem::take(&mut self.sections.all[index].insts);
            for inst in &mut insts {
                let offset = std::mem::take(&mut inst.address);
                place(inst, base + offset);
            }
            first_insts.push(all.len());
            if all.is_empty() { all = insts } else { all.append(&mut insts) }
        }
        (all, first_insts)
    }

    /// Writes the machine code into the sections, for programs that read their own.
    fn encode(&mut self, mut insts: &[Inst], first_insts: &[usize]) {
        for (index, &first) in first_insts.iter().enumerate().rev() {
            let base = self.section_address(index);
            let own;
            (insts, own) = insts.split_at(first);
            // Backwards, so that the section grows only once.
            for inst in own.iter().rev() {
                let code = inst.encode(self.target).expect("the parser takes only what the chip can encode");
                self.sections.all[index].bytes_at(inst.address - base, code.len()).copy_from_slice(&code);
            }
        }
    }

    /// Puts the `.amdgpu_lds` symbols that the file uses above every function's own LDS.
    fn lay_out_lds(&mut self, functions: &mut [Function]) {
        let mut wanted: Vec<(SymbolId, u64, u64)> = Vec::new();
        for id in self.symbols.ids().filter(|&id| self.symbols[id].referenced) {
            if let Definition::Lds { size, alignment } = self.symbols[id].definition {
                wanted.push((id, size, alignment));
            }
        }
        if wanted.is_empty() {
            return;
        }
        // A symbol with no size is the start of the LDS that a launch adds.
        wanted.sort_by_key(|&(_, size, _)| size == 0);
        let mut entries: Vec<_> = (functions.iter_mut())
            .filter_map(|function| match &mut function.kind {
                FunctionKind::Entry(entry) => Some(entry),
                _ => None,
            })
            .collect();
        let mut end = entries.iter().map(|entry| entry.lds_size).max().unwrap_or(0);
        for (id, size, alignment) in wanted {
            let offset = u64::from(end).next_multiple_of(alignment);
            self.symbols[id].definition = Definition::Known(Value::constant(offset as i64));
            let new_end =
                u32::try_from(offset + size).map_err(|_| Fault::new("LDS exceeds the limit of 4 GiB"));
            end = self.diagnostics.check(self.symbols[id].location, new_end).unwrap_or(end);
        }
        for entry in &mut entries {
            entry.lds_size = end;
        }
    }

    fn define_scratch_descriptor(&mut self) {
        for (name, word) in SCRATCH_SYMBOLS.iter().zip(Program::SCRATCH_DESCRIPTOR) {
            if let Some(id) = self.symbols.find(name).filter(|_| !self.symbols.is_defined(name)) {
                self.symbols[id].definition = Definition::Known(Value::constant(word.into()));
            }
        }
    }

    fn fix_inst(&mut self, inst: &mut Inst, CodeFixup { fixup, .. }: &CodeFixup) -> Result<()> {
        let value = self.symbols.evaluate(Expr::Formula(FormulaId(fixup.handle)))?;
        let is_branch = inst.operand(Role::Target).is_some();
        let place = inst.address + u64::from(fixup.literal_offset);
        let number = match (value.base, value.relocation) {
            // Without a relocation or a declaration, an unknown name is far likelier a mistake than a symbol.
            (Base::External(id), None) if is_branch || !self.symbols[id].declared => {
                return Err(self.symbols.undefined(id));
            }
            (Base::Address, None) if is_branch => value.number,
            _ if is_branch => return Err(Fault::new("a branch must go to a label")),
            (_, Some(relocation)) => relocation.apply(value.number, place),
            _ if value.is_address() => Relocation::IMPLIED.apply(value.number, place),
            _ => value.number,
        };
        apply_fixup(inst, fixup, number).map_err(Fault::new)
    }

    fn fix_data(&mut self, fixup: &DataFixup) -> Result<()> {
        let value = self.symbols.evaluate(fixup.value)?;
        let number = match value.relocation {
            Some(relocation) => relocation.apply(value.number, self.address_of(fixup.position)),
            // A pointer to 32-bit constant memory holds the low half of the address.
            None if value.is_address() && fixup.width == 4 => value.number & 0xffff_ffff,
            None => value.number,
        };
        let bytes = little_endian(number, fixup.width).map_err(|fault| match value.base {
            Base::External(id) => self.symbols.undefined(id),
            _ => fault,
        })?;
        self.sections[fixup.position.section]
            .bytes_at(fixup.position.offset, fixup.width)
            .copy_from_slice(&bytes);
        Ok(())
    }

    /// The symbol's address, if it has one. Reports a variable that has no value.
    fn label_of(&mut self, id: SymbolId) -> Option<Label> {
        let address = match self.symbols[id].definition {
            Definition::Label(position) => self.address_of(position),
            _ => {
                let value = self.symbols.evaluate_symbol(id);
                let value = self.diagnostics.check(self.symbols[id].location, value)?;
                Some(value).filter(|value| value.is_address() && value.relocation.is_none())?.number as u64
            }
        };
        Some(Label { name: self.symbols[id].name.to_string(), address })
    }

    /// The labels and aliases of everything that is loaded.
    fn labels(&mut self) -> Vec<Label> {
        let image = Program::BASE..Program::BASE + Program::MAX_IMAGE_SIZE;
        let mut labels = Vec::new();
        for id in self.symbols.ids() {
            let symbol = &self.symbols[id];
            let is_alias = match &symbol.definition {
                Definition::Label(_) if !symbol.is_numeric() => false,
                Definition::Known(value) if value.is_address() => true,
                Definition::Formula(_) if self.diagnostics.errors.is_empty() => true,
                _ => continue,
            };
            let line = symbol.location.line;
            let label = self.label_of(id).filter(|label| image.contains(&label.address));
            labels.extend(label.map(|label| ((label.address, is_alias, line), label)));
        }
        labels.sort_by_key(|&(order, _)| order);
        labels.into_iter().map(|(_, label)| label).collect()
    }

    fn loaded_sections(&mut self) -> Vec<Section> {
        let sections = std::mem::take(&mut self.sections.all).into_iter().enumerate();
        sections
            .filter(|(_, section)| section.flags.loaded && section.size > 0)
            .map(|(index, section)| Section {
                name: section.name,
                address: self.section_address(index),
                size: section.size,
                bytes: section.bytes.into(),
                writable: section.flags.writable,
            })
            .collect()
    }
}
