//! The symbol table: labels, variables, and what the directives say about them.

use std::collections::HashMap;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use super::error::{Fault, Location, Result, quoted};
use super::evaluate::{Layout, Value};
use super::expression::{Expr, FormulaId, Op};
use super::sections::Position;
use super::target_id::version_of;
pub(super) use crate::object::model::{Binding, SymbolType, Visibility};
use crate::{Inst, Reg, RegFile, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SymbolId(u32);

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub(super) enum Definition {
    Undefined,
    Label(Position),
    Known(Value),
    /// Becomes `Known` once it has been evaluated.
    Formula(FormulaId),
    /// `.amdgpu_lds`. Becomes `Known` when LDS is laid out.
    Lds {
        size: u64,
        alignment: u64,
    },
    /// A formula that can never be evaluated.
    Broken(Box<Fault>),
}

pub(super) struct Symbol {
    pub name: Rc<str>,
    pub definition: Definition,
    /// Its definition, or else its first mention.
    pub location: Location,
    pub ty: SymbolType,
    pub size: Option<Expr>,
    pub binding: Binding,
    /// `.local` names it.
    pub stated_local: bool,
    pub visibility: Visibility,
    /// A directive such as `.globl` or `.hidden` names it, so it is no typing mistake.
    pub declared: bool,
    /// Defined by assignment, so it can be assigned again.
    pub variable: bool,
    /// A formula refers to it.
    pub referenced: bool,
    pub being_evaluated: bool,
    pub got_slot: Option<u32>,
}

impl Symbol {
    pub fn is_numeric(&self) -> bool {
        self.name.starts_with(|c: char| c.is_ascii_digit()) && self.name.ends_with(':')
    }

    /// Such a symbol cannot come from another file.
    pub fn is_temporary(&self) -> bool {
        self.name.starts_with(".L") || self.is_numeric()
    }
}

#[derive(Default)]
struct NumericLabel {
    previous: Option<SymbolId>,
    next: Option<SymbolId>,
}

/// The predefined symbols that count the registers used so far. They come first in the table.
const REGISTER_COUNTERS: [(&str, RegFile); 5] = [
    (".amdgcn.next_free_vgpr", RegFile::Vector),
    (".amdgcn.next_free_sgpr", RegFile::Scalar),
    (".kernel.vgpr_count", RegFile::Vector),
    (".kernel.sgpr_count", RegFile::Scalar),
    (".kernel.agpr_count", RegFile::Accumulator),
];

const VERSION_SYMBOLS: [[&str; 3]; 2] = [
    [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"],
    [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"],
];

pub(super) struct Symbols {
    pub target: &'static Target,
    /// The value of `.`.
    pub position: Position,
    /// The statement being read.
    pub location: Location,
    table: Vec<Symbol>,
    /// A variable that is assigned again after a formula has referred to it gets a new entry.
    by_name: HashMap<Rc<str>, SymbolId>,
    numeric_labels: HashMap<u64, NumericLabel>,
    /// Every formula, in postfix order.
    pub ops: Vec<Op>,
    pub formulas: Vec<Range<usize>>,
    pub got: Vec<SymbolId>,
    pub externals: Vec<SymbolId>,
    /// Present once the whole file has been read.
    pub layout: Option<Layout>,
    pub wasted_steps: usize,
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.table[id.0 as usize]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.table[id.0 as usize]
    }
}

impl Symbols {
    pub fn new(target: &'static Target) -> Symbols {
        let mut symbols = Symbols {
            target,
            position: Position::default(),
            location: Location::default(),
            table: Vec::with_capacity(64),
            by_name: HashMap::with_capacity(64),
            numeric_labels: HashMap::new(),
            ops: Vec::new(),
            formulas: Vec::new(),
            got: Vec::new(),
            externals: Vec::new(),
            layout: None,
            wasted_steps: 0,
        };
        let counters = REGISTER_COUNTERS.map(|(name, _)| (name, 0));
        let versions =
            VERSION_SYMBOLS.into_iter().flat_map(|names| names.into_iter().zip(version_of(target)));
        for (name, value) in counters.into_iter().chain(versions) {
            let id = symbols.intern(name);
            symbols[id].definition = Definition::Known(Value::constant(value.into()));
            symbols[id].variable = true;
        }
        symbols
    }

    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.table.len() as u32).map(SymbolId)
    }

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.find(name).is_some_and(|id| !matches!(self[id].definition, Definition::Undefined))
    }

    pub fn intern(&mut self, name: &str) -> SymbolId {
        self.find(name).unwrap_or_else(|| self.add_named(name.into()))
    }

    fn add_named(&mut self, name: Rc<str>) -> SymbolId {
        let id = self.add(name.clone());
        self.by_name.insert(name, id);
        id
    }

    /// Adds a symbol that cannot be found by its name.
    pub fn add(&mut self, name: Rc<str>) -> SymbolId {
        self.table.push(Symbol {
            name,
            definition: Definition::Undefined,
            location: self.location,
            ty: SymbolType::Unstated,
            size: None,
            binding: Binding::Local,
            stated_local: false,
            visibility: Visibility::Default,
            declared: false,
            variable: false,
            referenced: false,
            being_evaluated: false,
            got_slot: None,
        });
        SymbolId(self.table.len() as u32 - 1)
    }

    /// Gives a symbol its one definition.
    pub fn define(&mut self, name: &str, definition: Definition) -> Result<SymbolId> {
        let id = self.intern(name);
        if !matches!(self[id].definition, Definition::Undefined) {
            let fault = Fault::new(format!("{} is already defined", quoted(name)));
            let first = self[id].location;
            return Err(if first.line == self.location.line && first.expansion.is_some() {
                fault.help("a label in a macro needs `\\@` in its name, or a number for a name")
            } else if first.line > 0 {
                fault.help(format!("the first definition is on line {}", first.line))
            } else {
                fault
            });
        }
        self[id].definition = definition;
        self[id].location = self.location;
        Ok(id)
    }

    pub fn assign(&mut self, name: &str, value: Expr) -> Result<()> {
        let definition = match value {
            Expr::Constant(number) => Definition::Known(Value::constant(number)),
            Expr::Formula(formula) => Definition::Formula(formula),
        };
        let id = match self.find(name).filter(|&id| self[id].variable) {
            None => self.define(name, Definition::Undefined)?,
            Some(id) if (id.0 as usize) < REGISTER_COUNTERS.len() => {
                self[id].definition = Definition::Known(Value::constant(self.constant(value)?));
                return Ok(());
            }
            Some(id) if self[id].referenced => self.add_named(name.into()),
            Some(id) => id,
        };
        let location = self.location;
        let symbol = &mut self[id];
        (symbol.definition, symbol.location, symbol.variable) = (definition, location, true);
        Ok(())
    }

    pub fn define_numeric_label(&mut self, number: u64) {
        let id = self.next_numeric_label(number);
        self[id].definition = Definition::Label(self.position);
        self.numeric_labels.insert(number, NumericLabel { previous: Some(id), next: None });
    }

    pub fn next_numeric_label(&mut self, number: u64) -> SymbolId {
        let known = self.numeric_labels.get(&number).and_then(|label| label.next);
        let id = known.unwrap_or_else(|| self.add(format!("{number}:").into()));
        self.numeric_labels.entry(number).or_default().next = Some(id);
        id
    }

    pub fn previous_numeric_label(&self, number: u64) -> Option<SymbolId> {
        self.numeric_labels.get(&number)?.previous
    }

    pub fn got_slot(&mut self, id: SymbolId) -> u32 {
        let next = self.got.len() as u32;
        let slot = *self[id].got_slot.get_or_insert(next);
        if slot == next {
            self.got.push(id);
        }
        slot
    }

    pub fn forget_externals(&mut self) {
        for id in std::mem::take(&mut self.externals) {
            self[id].definition = Definition::Undefined;
        }
    }

    pub fn count_registers(&mut self, inst: &Inst) {
        for operand in &inst.operands {
            let crate::Value::Reg(reg) = operand.value else { continue };
            if reg.file == RegFile::Scalar && reg.index >= Reg::FLAT_SCRATCH.index {
                continue;
            }
            for (counter, (_, file)) in self.table.iter_mut().zip(REGISTER_COUNTERS) {
                if let Definition::Known(count) = &mut counter.definition
                    && file == reg.file
                {
                    count.number = count.number.max(i64::from(reg.index) + i64::from(reg.count));
                }
            }
        }
    }

    /// The `.kernel.` counters start again with each `.amdgpu_hsa_kernel`.
    pub fn reset_kernel_counters(&mut self) {
        for counter in &mut self.table[..REGISTER_COUNTERS.len()] {
            if counter.name.starts_with(".kernel.") {
                counter.definition = Definition::Known(Value::constant(0));
            }
        }
    }

    pub fn undefined(&self, id: SymbolId) -> Fault {
        let name = &self[id].name;
        if self[id].is_numeric() {
            return Fault::new(format!("there is no label `{name}` after this line"));
        }
        let fault = Fault::new(format!("{} is not defined", quoted(name)));
        let defined = self.table.iter().filter(|symbol| match symbol.definition {
            Definition::Known(_) => symbol.variable,
            Definition::Undefined => false,
            _ => !symbol.is_numeric(),
        });
        // Enough for any file written by hand, and a bound on the time that an error can take.
        fault.suggest(name, defined.take(2000).map(|symbol| &*symbol.name))
    }
}
