//! Writes a code object as assembly.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::{Display, Write};

use super::code::{Contents, branch_target, falls_through, relocatable_field};
use super::lines::SourceLines;
use super::model::*;
use super::names::{Names, local_label, spelled};
use super::{MAX_BYTES, ObjectError, Result, metadata};
use crate::Inst;
use crate::assembler::{CONFIG_SECTION, Style, descriptor_statements, split_config};

/// What `llc` writes for a function that is no entry: `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2` as zero.
const FUNCTION_CONFIG: [u32; 4] = [0xb848, 0, 0xb84c, 0];
const BYTES_IN_A_LINE: usize = 32;
/// The column of a source position, not counting the indentation.
const COMMENT_COLUMN: usize = 52;

pub(super) fn write(object: &CodeObject, code: &[Contents], lines: &SourceLines) -> Result<String> {
    let configs = configs(object)?;
    let kernels = object.symbols.iter().filter_map(|symbol| symbol.name.strip_suffix(".kd")).collect();
    let mut listing =
        Listing { object, names: Names::new(object), lines, configs, kernels, text: String::new() };
    listing.line(object.header.directives())?;
    let mut stops: Vec<BTreeMap<u64, Stop>> = code.iter().map(branch_targets).collect();
    for (index, symbol) in object.symbols.iter().enumerate() {
        let Place::At { section, offset } = symbol.place else {
            listing.unplaced_symbol(index)?;
            continue;
        };
        stops[section].entry(offset).or_default().starts.push(index);
        if symbol.ty.is_function() && symbol.size > 0 {
            stops[section].entry(offset.saturating_add(symbol.size)).or_default().ends.push(index);
        }
    }
    for (index, (contents, stops)) in code.iter().zip(&stops).enumerate() {
        listing.section(index, contents, stops)?;
    }
    if let Some(root) = &object.metadata {
        let name =
            if object.header.system == System::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        listing.line(format_args!("\n\t.{name}\n---\n{}...\n\t.end_{name}", metadata::yaml(root)))?;
    }
    Ok(listing.text)
}

/// The registers of each function, by its symbol. Only their order tells which are whose.
fn configs(object: &CodeObject) -> Result<HashMap<usize, &[u32]>> {
    let groups = split_config(&object.config);
    let key = |&index: &usize| (object.symbols[index].place, object.symbols[index].size);
    let is_function = |&index: &usize| {
        let Symbol { place: Place::At { section, .. }, ty, binding, .. } = object.symbols[index] else {
            return false;
        };
        let is_bare_label = ty == SymbolType::Unstated && binding != Binding::Local;
        object.symbols[index].ty.is_function() || is_bare_label && object.sections[section].flags.executable
    };
    let mut functions: Vec<usize> = (0..object.symbols.len()).filter(is_function).collect();
    functions.sort_by_key(key);
    if functions.len() > groups.len() {
        functions.dedup_by_key(|index| key(index));
    }
    if functions.len() > groups.len() {
        functions.retain(|&index| object.symbols[index].ty != SymbolType::KernelCode);
    }
    if !groups.is_empty() && groups.len() != functions.len() {
        return Err(ObjectError::unsupported(format!(
            "`{CONFIG_SECTION}` describes {} functions and the symbols name {}, so they cannot be matched",
            groups.len(),
            functions.len()
        )));
    }
    Ok(functions.into_iter().zip(groups).collect())
}

/// What is said at one offset, before what lies there.
#[derive(Default)]
struct Stop {
    /// Functions.
    ends: Vec<usize>,
    /// Symbols.
    starts: Vec<usize>,
    is_branch_target: bool,
}

/// The places where an instruction starts or ends and a branch goes. A branch elsewhere keeps its number.
fn branch_targets(Contents { insts, .. }: &Contents) -> BTreeMap<u64, Stop> {
    let is_boundary = |&offset: &u64| {
        let last = insts[..insts.partition_point(|inst| inst.address <= offset)].last();
        last.is_some_and(|inst| offset == inst.address || offset == inst.address + u64::from(inst.size))
    };
    let targets = insts.iter().filter_map(branch_target).filter(is_boundary);
    targets.map(|offset| (offset, Stop { is_branch_target: true, ..Stop::default() })).collect()
}

struct Listing<'a> {
    object: &'a CodeObject,
    names: Names,
    lines: &'a SourceLines,
    configs: HashMap<usize, &'a [u32]>,
    /// The names that have a descriptor.
    kernels: HashSet<&'a str>,
    text: String,
}

impl Listing<'_> {
    fn line(&mut self, text: impl Display) -> Result<()> {
        _ = writeln!(self.text, "{text}");
        if self.text.len() > MAX_BYTES { Err(ObjectError::too_large("the disassembly")) } else { Ok(()) }
    }

    fn statement(&mut self, text: impl Display) -> Result<()> {
        self.line(format_args!("\t{text}"))
    }

    /// Says how the symbol is linked.
    fn declare(&mut self, index: usize) -> Result<()> {
        let (symbol, name) = (&self.object.symbols[index], self.names.symbols[index].clone());
        let binding = [None, Some(".globl"), Some(".weak")][symbol.binding as usize];
        let visibility =
            [None, Some(".internal"), Some(".hidden"), Some(".protected")][symbol.visibility as usize];
        binding
            .into_iter()
            .chain(visibility)
            .try_for_each(|word| self.statement(format_args!("{word} {name}")))
    }

    fn unplaced_symbol(&mut self, index: usize) -> Result<()> {
        let (Symbol { place, size, .. }, name) =
            (&self.object.symbols[index], self.names.symbols[index].clone());
        self.declare(index)?;
        match *place {
            Place::Absolute(value) => self.statement(format_args!(".set {name}, {}", value as i64)),
            Place::Common { alignment } => {
                self.statement(format_args!(".comm {name}, {size}, {}", alignment.max(1).ilog2()))
            }
            Place::Lds { alignment } => {
                self.statement(format_args!(".amdgpu_lds {name}, {size}, {alignment}"))
            }
            Place::Undefined | Place::At { .. } => Ok(()),
        }
    }

    fn section(&mut self, index: usize, contents: &Contents, stops: &BTreeMap<u64, Stop>) -> Result<()> {
        let section = &self.object.sections[index];
        let letters = [
            "a",
            if section.flags.writable { "w" } else { "" },
            if section.flags.executable { "x" } else { "" },
        ];
        let ty = if section.bytes.is_empty() && section.size > 0 { "nobits" } else { "progbits" };
        self.line(format_args!("\n\t.section {},\"{}\",@{ty}", spelled(&section.name), letters.concat()))?;
        self.statement(format_args!(".p2align {}", section.alignment.ilog2()))?;
        if !stops.get(&0).is_some_and(|stop| stop.is_branch_target) {
            self.line(format_args!("{}:", local_label(index, 0)))?;
        }
        let (mut offset, mut insts, mut ahead) =
            (0, contents.insts.iter().peekable(), stops.iter().peekable());
        loop {
            while let Some((&at, stop)) = ahead.next_if(|&(&at, _)| at <= offset) {
                self.stop(index, contents, stop, at, offset - at)?;
            }
            while insts.next_if(|inst| inst.address < offset).is_some() {}
            if offset >= section.size {
                return Ok(());
            }
            offset += if let Some(&(style, symbol)) = contents.descriptors.get(&offset) {
                self.descriptor(style, symbol, &section.bytes[offset as usize..])?
            } else if let Some(inst) = insts.next_if(|inst| inst.address == offset) {
                self.instruction(index, inst, stops)?
            } else if let Some(relocation) = section.relocations.get(&offset) {
                self.relocated_data(relocation)?
            } else if contents.undecoded.contains(&offset)
                && let Some(&word) = section.bytes[offset as usize..].first_chunk()
            {
                self.numbers(".undecoded", [u32::from_le_bytes(word)].into_iter())?;
                4
            } else {
                let next_undecoded = contents.undecoded.range(offset + 1..).next().copied();
                let next_relocation = section.relocations.range(offset..).next().map(|(&at, _)| at);
                let next = [
                    ahead.peek().map(|&(&at, _)| at),
                    insts.peek().map(|inst| inst.address),
                    next_relocation,
                    next_undecoded,
                ];
                let end = next.into_iter().flatten().fold(section.size, u64::min);
                self.data(section.bytes.get(offset as usize..end as usize).unwrap_or_default(), end - offset)?
            };
        }
    }

    /// `overshoot` is how far past the offset the last statement ended.
    fn stop(
        &mut self,
        section: usize,
        contents: &Contents,
        stop: &Stop,
        offset: u64,
        overshoot: u64,
    ) -> Result<()> {
        let define = |name: &str| {
            if overshoot == 0 { format!("{name}:") } else { format!("\t.set {name}, . - {overshoot}") }
        };
        let symbols = &self.object.symbols;
        if stop.is_branch_target {
            self.line(define(&local_label(section, offset)))?;
        }
        for &function in &stop.ends {
            self.end_function(function, contents, stop, offset)?;
        }
        // A function of no size is empty if another starts in its place, and otherwise was given none.
        let is_shared =
            stop.starts.iter().any(|&index| symbols[index].ty.is_function() && symbols[index].size > 0);
        let descriptor = contents.descriptors.get(&offset).filter(|_| overshoot == 0);
        // Another name for a kernel has no descriptor, and is no function.
        let kernel = stop.starts.iter().find(|&&index| self.is_kernel(index) && symbols[index].size > 0);
        let mut starts = stop.starts.clone();
        starts.sort_by_key(|&index| (symbols[index].size, descriptor.is_some_and(|&(_, own)| own == index)));
        for index in starts.into_iter().filter(|&index| descriptor != Some(&(Style::Amdhsa, index))) {
            let Symbol { ty, size, .. } = symbols[index];
            if let Some(&kernel) =
                kernel.filter(|&&kernel| size == symbols[kernel].size && !self.is_kernel(index))
            {
                self.declare(index)?;
                self.statement(format!(
                    ".set {}, {}",
                    self.names.symbols[index], self.names.symbols[kernel]
                ))?;
                continue;
            }
            self.describe(index, is_shared)?;
            self.line(define(&self.names.symbols[index]))?;
            if ty.is_function() && size == 0 && self.is_callable(index) {
                self.line("; Function info:")?;
            }
        }
        Ok(())
    }

    /// What comes before a symbol's label.
    fn describe(&mut self, index: usize, states_no_size: bool) -> Result<()> {
        let (symbol, name) = (&self.object.symbols[index], self.names.symbols[index].clone());
        if symbol.ty != SymbolType::Unstated {
            self.line("")?;
        }
        if let Some(&words) = self.configs.get(&index) {
            self.statement(format_args!(".pushsection {CONFIG_SECTION}"))?;
            words.chunks(2).try_for_each(|pair| self.numbers(".long", pair.iter().copied()))?;
            self.statement(".popsection")?;
        }
        self.declare(index)?;
        match symbol.ty {
            SymbolType::Unstated => return Ok(()),
            SymbolType::Object => self.statement(format_args!(".type {name},@object"))?,
            SymbolType::Function => self.statement(format_args!(".type {name},@function"))?,
            SymbolType::KernelCode => self.statement(format_args!(".amdgpu_hsa_kernel {name}"))?,
        }
        if symbol.size > 0 || states_no_size {
            self.statement(format_args!(".size {name}, {}", symbol.size as i64))?;
        }
        Ok(())
    }

    fn is_callable(&self, function: usize) -> bool {
        self.object.is_compiled_for_hsa() && !self.is_kernel(function)
            || self.configs.get(&function).is_some_and(|words| words.starts_with(&FUNCTION_CONFIG))
    }

    fn is_kernel(&self, symbol: usize) -> bool {
        self.kernels.contains(&*self.object.symbols[symbol].name)
    }

    /// Writes the comments that `llc` has here and that the assembler heeds.
    fn end_function(&mut self, function: usize, contents: &Contents, stop: &Stop, end: u64) -> Result<()> {
        let last = contents.insts[..contents.insts.partition_point(|inst| inst.address < end)].last();
        let is_graphics = !matches!(self.object.header.system, System::Hsa(_));
        if self.is_callable(function) {
            self.line("; Function info:")
        } else if is_graphics && (stop.is_branch_target || last.is_none_or(falls_through)) {
            self.line("; return to shader part epilog")
        } else {
            Ok(())
        }
    }

    /// This and the next three return how many bytes they wrote.
    fn descriptor(&mut self, style: Style, symbol: usize, bytes: &[u8]) -> Result<u64> {
        match self.object.symbols[symbol].name.strip_suffix(".kd").filter(|_| style == Style::Amdhsa) {
            Some(kernel) => self.line(format_args!("\n\t.amdhsa_kernel {}", spelled(kernel)))?,
            None => self.statement(".amd_kernel_code_t")?,
        }
        for statement in descriptor_statements(style, bytes, self.object.header.target) {
            self.statement(format_args!("\t{statement}"))?;
        }
        self.statement(style.end())?;
        Ok(style.size() as u64)
    }

    fn instruction(&mut self, index: usize, inst: &Inst, stops: &BTreeMap<u64, Stop>) -> Result<u64> {
        let (section, target) = (&self.object.sections[index], self.object.header.target);
        let relocation =
            relocatable_field(inst).and_then(|field| section.relocations.get(&(inst.address + field)));
        let has_label = |offset: &u64| stops.get(offset).is_some_and(|stop| stop.is_branch_target);
        let label = branch_target(inst).filter(has_label).map(|offset| local_label(index, offset));
        let text = match relocation.map(|relocation| self.names.expression(relocation)).or(label) {
            Some(label) => inst.display_with_label(target, &label).to_string(),
            None => inst.display(target).to_string(),
        };
        match self.lines.at(section.address.wrapping_add(inst.address)) {
            Some(position) => self.statement(format_args!("{text:COMMENT_COLUMN$} ; {position}"))?,
            None => self.statement(text)?,
        }
        Ok(inst.size.into())
    }

    fn relocated_data(&mut self, relocation: &Relocation) -> Result<u64> {
        let directive = match relocation.kind.width {
            8 => ".quad",
            4 => ".long",
            _ => return Err(ObjectError::damaged("the relocation of a branch is not at one")),
        };
        self.statement(format_args!("{directive} {}", self.names.expression(relocation)))?;
        Ok(relocation.kind.width)
    }

    /// `bytes` is empty in a section that stores none.
    fn data(&mut self, bytes: &[u8], size: u64) -> Result<u64> {
        let (words, rest) = bytes.as_chunks::<4>();
        if bytes.iter().all(|&byte| byte == 0) {
            self.statement(format_args!(".zero {size}"))?;
            return Ok(size);
        } else if words.len() > 1 && words.iter().all(|word| *word == words[0]) {
            self.statement(format_args!(".fill {}, 4, {:#x}", words.len(), u32::from_le_bytes(words[0])))?;
        } else {
            for line in words.chunks(BYTES_IN_A_LINE / 4) {
                self.numbers(".long", line.iter().map(|&word| u32::from_le_bytes(word)))?;
            }
        }
        if !rest.is_empty() {
            self.numbers(".byte", rest.iter().map(|&byte| byte.into()))?;
        }
        Ok(size)
    }

    fn numbers(&mut self, directive: &str, numbers: impl Iterator<Item = u32>) -> Result<()> {
        let numbers: Vec<_> = numbers.map(|number| format!("{number:#x}")).collect();
        self.statement(format_args!("{directive} {}", numbers.join(", ")))
    }
}
