//! Finds the file's functions, and tells what kind each is.

use std::collections::HashMap;
use std::ops::Range;

use super::Assembler;
use super::descriptor::Kernel;
use super::error::Fault;
use super::sections::Position;
use super::symbols::{Binding, Definition, SymbolId, SymbolType};
use super::target_id::TargetId;
use crate::{Function, FunctionKind, Inst};

/// The instructions that belong to a label.
pub(super) struct Extent {
    pub symbol: SymbolId,
    pub insts: Range<usize>,
    /// A directive says that it is a function.
    declared: bool,
}

/// A label that may start a function.
struct Start {
    symbol: SymbolId,
    position: Position,
    address: u64,
    /// It is more than a global label, which could also be data or a place inside a function.
    certain: bool,
}

impl Assembler<'_> {
    pub(super) fn functions(&mut self, insts: &[Inst], id: &TargetId) -> Vec<Function> {
        let mut kernels = HashMap::new();
        for descriptor in std::mem::take(&mut self.declarations.descriptors) {
            kernels.extend(self.finish_descriptor(&descriptor, id).map(|kernel| (descriptor.kernel, kernel)));
        }
        let mut extents = self.declared_extents(insts, &kernels);
        self.add_undeclared_extent(&mut extents, insts);
        if let Err(location) = self.declarations.shaders.attach_last_config(&extents) {
            self.diagnostics.report(location, Fault::new("no function follows this `.AMDGPU.config`"));
        }

        let mut kinds: Vec<Option<FunctionKind>> = extents
            .iter()
            .map(|extent| self.evident_kind(extent, kernels.remove(&extent.symbol), insts))
            .collect();
        let open: Vec<usize> = (0..extents.len()).filter(|&index| kinds[index].is_none()).collect();
        let shaders: Vec<&Extent> = open.iter().map(|&index| &extents[index]).collect();
        for (entry, &index) in self.shader_entries(&shaders, insts).into_iter().zip(&open) {
            kinds[index] = entry.map(|entry| FunctionKind::Entry(Box::new(entry)));
        }

        let functions = extents.into_iter().zip(kinds).map(|(extent, kind)| {
            let symbol = &self.symbols[extent.symbol];
            let kind = kind.unwrap_or(FunctionKind::Bare);
            Function { name: symbol.name.to_string(), insts: extent.insts, line: symbol.location.line, kind }
        });
        functions.collect()
    }

    /// `None` for a shader or for bare code.
    fn evident_kind(
        &mut self,
        extent: &Extent,
        kernel: Option<Kernel>,
        insts: &[Inst],
    ) -> Option<FunctionKind> {
        let name = &*self.symbols[extent.symbol].name;
        if let Some(Kernel { mut entry, .. }) = kernel {
            if let Some(metadata) = self.declarations.metadata.kernels.remove(name) {
                metadata.add_to(&mut entry);
            }
            return Some(FunctionKind::Entry(Box::new(entry)));
        }
        let has =
            |mnemonic: &str| insts[extent.insts.clone()].iter().any(|inst| inst.spec.mnemonic == mnemonic);
        let callable = match self.declarations.remarks.of(extent.symbol) {
            _ if self.declarations.shaders.pal.callables.contains(name) => true,
            Some(remarks) => !remarks.is_entry,
            None => extent.declared && has("s_setpc_b64") && !has("s_endpgm"),
        };
        callable.then_some(FunctionKind::Callable)
    }

    fn starts(&self) -> Vec<Start> {
        let mut starts = Vec::new();
        for id in self.symbols.ids() {
            let symbol = &self.symbols[id];
            let Definition::Label(position) = symbol.definition else { continue };
            let certain = symbol.ty.is_function() || self.declarations.shaders.describes(id, &symbol.name);
            let flags = self.sections[position.section].flags;
            if certain && flags.loaded
                || symbol.binding != Binding::Local && symbol.ty == SymbolType::Unstated && flags.executable
            {
                starts.push(Start { symbol: id, position, address: self.address_of(position), certain });
            }
        }
        starts.sort_by_key(|start| (start.address, !start.certain, self.symbols[start.symbol].location.line));
        starts
    }

    fn declared_extents(&mut self, insts: &[Inst], kernels: &HashMap<SymbolId, Kernel>) -> Vec<Extent> {
        let index_of = |address: u64| insts.partition_point(|inst| inst.address < address);
        let starts = self.starts();
        let mut extents = Vec::new();
        let mut covered_up_to = 0;
        for start in &starts {
            if !start.certain && start.address < covered_up_to {
                continue;
            }
            let next = starts.get(starts.partition_point(|other| other.address <= start.address));
            let stated_end = self.stated_end(start);
            let end = stated_end.unwrap_or_else(|| self.end_of_code(start.position, next));
            covered_up_to = covered_up_to.max(stated_end.unwrap_or(start.address + 1));
            let code_offset = kernels.get(&start.symbol).map_or(0, |kernel| kernel.code_offset);
            let range = index_of(start.address.saturating_add(code_offset).min(end))..index_of(end);
            if start.certain || !range.is_empty() {
                extents.push(Extent { symbol: start.symbol, insts: range, declared: true });
            }
        }
        extents
    }

    /// Where `.size` says that the function ends.
    fn stated_end(&mut self, start: &Start) -> Option<u64> {
        let size = self.symbols.constant(self.symbols[start.symbol].size?);
        let size = self.diagnostics.check(self.symbols[start.symbol].location, size)?;
        let room = self.sections[start.position.section].size - start.position.offset;
        Some(start.address + (size as u64).min(room))
    }

    /// The address of the next function, less the padding before it, or else the end of the section.
    fn end_of_code(&self, from: Position, next: Option<&Start>) -> u64 {
        let offset = match next.map(|next| next.position).filter(|next| next.section == from.section) {
            Some(next) => next.offset - self.padding.before(next),
            None => self.sections[from.section].size,
        };
        self.address_of(Position { offset: offset.max(from.offset), ..from })
    }

    /// Code that comes before every declared function is a function too.
    fn add_undeclared_extent(&mut self, extents: &mut Vec<Extent>, insts: &[Inst]) {
        let Some(first) = insts.first() else { return };
        let end = match extents.first().map(|extent| &self.symbols[extent.symbol].definition) {
            Some(&Definition::Label(next)) => self.address_of(next) - self.padding.before(next),
            _ => u64::MAX,
        };
        let range = 0..insts.partition_point(|inst| inst.address < end);
        if range.is_empty() {
            return;
        }
        let label = self.symbols.ids().find(|&id| {
            let at_first = |position| self.address_of(position) == first.address;
            let symbol = &self.symbols[id];
            !symbol.is_temporary()
                && matches!(symbol.definition, Definition::Label(position) if at_first(position))
        });
        let symbol = label.unwrap_or_else(|| {
            self.symbols.location.line = first.line;
            self.symbols.add("main".into())
        });
        extents.insert(0, Extent { symbol, insts: range, declared: false });
    }
}
