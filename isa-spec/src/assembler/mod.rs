//! From a file of assembly to a linked [`Program`].
//!
//! One pass reads the statements. An instruction's size never depends on a later line, so every label
//! has its offset at once; values that do depend on one are kept as formulas, which `link` fills in.

mod code;
mod conditions;
mod cursor;
mod data;
mod descriptor;
mod descriptor_fields;
mod descriptor_text;
mod directives;
mod error;
mod evaluate;
mod expression;
mod foreign;
mod functions;
mod hsa_metadata;
mod input;
mod limits;
mod lines;
mod link;
mod macros;
mod operators;
mod pal;
mod registers;
mod relocatable;
mod remarks;
mod salvage;
mod sections;
mod shaders;
mod symbols;
mod target_id;
mod yaml;

pub(crate) use code::S_NOP;
pub(crate) use descriptor::Style;
pub(crate) use descriptor_text::descriptor_statements;
pub use error::AsmError;
pub use salvage::InvalidFunction;
pub(crate) use sections::Flags;
pub(crate) use shaders::{CONFIG_SECTION, split_config};

use crate::syntax::parse_inst;
use crate::{Inst, Program, Target};
use conditions::{CONDITIONALS, Condition};
use cursor::Cursor;
use error::{Diagnostics, Fault, Location, Result};
use lines::{Dialect, Line, Origin};
use symbols::{Definition, SymbolId};

/// Assembles and links one file, for `target` if given, else for the chip that the file names, else gfx900.
pub fn assemble(source: &str, target: Option<&'static Target>) -> Assembled<Program> {
    run(source, target, false).map(|(program, _)| program)
}

/// Like [`assemble`], but a function with an instruction that the chip cannot take is left out and
/// returned beside the program. `llc` writes such functions among valid ones: from inline assembly,
/// from intrinsics that the chip lacks, and for a `target-cpu` attribute that names another chip.
///
/// The labels of a function that is left out remain, but no instruction starts there. A file with no
/// valid function is an error.
pub fn assemble_valid_functions(
    source: &str,
    target: Option<&'static Target>,
) -> Assembled<(Program, Vec<InvalidFunction>)> {
    run(source, target, true)
}

/// Assembles one file to a relocatable ELF object, for the chip that [`assemble`] would choose.
pub fn assemble_object(source: &str, target: Option<&'static Target>) -> Assembled<Vec<u8>> {
    let (mut assembler, id) = read(source, target, false)?;
    if assembler.diagnostics.errors.is_empty()
        && let Some(object) = assembler.relocatable(&id).filter(|_| assembler.diagnostics.errors.is_empty())
    {
        let unwritable = |error| Fault::new(format!("the object cannot be written: {error}"));
        return object.to_elf().map_err(|error| only((assembler.origin.whole, unwritable(error))));
    }
    Err(assembler.errors(source))
}

/// Parses instructions that stand alone, outside any file.
pub(crate) struct InstParser(symbols::Symbols);

impl InstParser {
    pub fn new(target: &'static Target) -> InstParser {
        InstParser(symbols::Symbols::new(target))
    }

    pub fn parse(&mut self, text: &str) -> Option<Inst> {
        parse_inst(text, self.0.target, &mut self.0).ok().map(|(inst, _)| inst)
    }
}

type Assembled<T> = std::result::Result<T, Vec<AsmError>>;

fn run(
    source: &str,
    target: Option<&'static Target>,
    salvage: bool,
) -> Assembled<(Program, Vec<InvalidFunction>)> {
    let (mut assembler, id) = read(source, target, salvage)?;
    if assembler.diagnostics.errors.is_empty()
        && let Some(mut program) = assembler.link(&id)
    {
        let invalid = assembler.remove_invalid_functions(&mut program);
        if assembler.diagnostics.errors.is_empty() && (invalid.is_empty() || !program.functions.is_empty()) {
            return Ok((program, invalid));
        }
        assembler.diagnostics.add_all(invalid.into_iter().flat_map(|function| function.errors));
    }
    Err(assembler.errors(source))
}

fn only((location, fault): (Location, Fault)) -> Vec<AsmError> {
    vec![Diagnostics::default().describe(location, fault)]
}

fn read<'a>(
    source: &'a str,
    target: Option<&'static Target>,
    salvage: bool,
) -> Assembled<(Assembler<'a>, target_id::TargetId)> {
    foreign::check_text(source)
        .map_err(|fault| only((Location { line: 1, ..Location::default() }, fault)))?;
    let id = target_id::choose(source, target).map_err(only)?;
    let mut assembler = Assembler::new(source, id.target, salvage);
    assembler.read();
    Ok((assembler, id))
}

struct Assembler<'a> {
    target: &'static Target,
    input: input::Input<'a>,
    /// Where the statement being read comes from.
    origin: Origin,
    /// `.end` has been read.
    ended: bool,
    diagnostics: Diagnostics,
    /// The errors that spoil only the function at their position, if the caller wants the others.
    set_aside: Option<Vec<(sections::Position, AsmError)>>,
    macros: macros::Macros<'a>,
    conditions: Vec<Condition>,
    symbols: symbols::Symbols,
    sections: sections::Sections,
    padding: code::Padding,
    code_fixups: Vec<code::CodeFixup>,
    data_fixups: Vec<data::DataFixup>,
    declarations: Declarations<'a>,
}

/// What the file says about its functions.
#[derive(Default)]
struct Declarations<'a> {
    code_object_version: Option<u8>,
    open_descriptor: Option<descriptor::Descriptor>,
    descriptors: Vec<descriptor::Descriptor>,
    metadata: hsa_metadata::Metadata,
    /// The YAML of the metadata, for HSA or PAL.
    document: Option<String>,
    shaders: shaders::Shaders,
    remarks: remarks::Remarks<'a>,
    latest_label: Option<SymbolId>,
}

impl<'a> Assembler<'a> {
    fn new(source: &'a str, target: &'static Target, salvage: bool) -> Self {
        Assembler {
            target,
            input: input::Input::new(source),
            origin: Origin::default(),
            ended: false,
            diagnostics: Diagnostics::default(),
            set_aside: salvage.then(Vec::new),
            macros: macros::Macros::default(),
            conditions: Vec::new(),
            symbols: symbols::Symbols::new(target),
            sections: sections::Sections::new(),
            padding: code::Padding::default(),
            code_fixups: Vec::new(),
            data_fixups: Vec::new(),
            declarations: Declarations::default(),
        }
    }

    fn errors(self, source: &str) -> Vec<AsmError> {
        foreign::recognise(source).map_or(self.diagnostics.errors, only)
    }

    fn read(&mut self) {
        while !self.ended && !self.diagnostics.stopped() {
            let outcome = match self.input.next_line(Dialect::Assembly) {
                Ok(Some(line)) => self.line(&line),
                Ok(None) => return self.report_unclosed(),
                Err(fault) => Err(fault),
            };
            if let Err(fault) = outcome {
                self.diagnostics.report(self.origin.locate(fault.span.clone()), fault);
            }
        }
    }

    fn report_unclosed(&mut self) {
        let (location, message) = if let Some(comment) = self.input.open_comment() {
            (comment, "this comment has no `*/`".into())
        } else if let Some(condition) = self.conditions.last() {
            (condition.location, "this condition has no `.endif`".into())
        } else if let Some(descriptor) = &self.declarations.open_descriptor {
            (descriptor.location, format!("this block has no `{}`", descriptor.style.end()))
        } else {
            return;
        };
        self.diagnostics.report(location, Fault::new(message));
    }

    fn line(&mut self, line: &Line<'a>) -> Result<()> {
        self.origin = line.origin;
        let mut cursor = Cursor::new(&line.text);
        if cursor.at_end() {
            self.declarations.remarks.read(line.comment);
            return foreign::refuse_preprocessor(line.comment);
        }
        self.declarations.remarks.interrupt();
        self.symbols.location = line.origin.whole;
        self.symbols.position = self.sections.position();
        while !self.skipping() && self.label(&mut cursor)? {}
        if cursor.at_end() {
            return Ok(());
        }
        self.statement(&mut cursor)
    }

    /// Defines the label that comes next, if one does.
    fn label(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let mut ahead = *cursor;
        let start = ahead.token_start();
        let name = if ahead.peek() == Some(b'"') { ahead.name()? } else { ahead.word().into() };
        let span = ahead.since(start);
        if name.is_empty() || !ahead.eat(":") {
            return Ok(false);
        }
        if cursor.at_number() {
            let number = name.parse().map_err(|_| Fault::new("a name cannot start with a digit").at(span))?;
            self.symbols.define_numeric_label(number);
        } else {
            let definition = Definition::Label(self.sections.position());
            let id = self.symbols.define(&name, definition).map_err(|fault| fault.at(span))?;
            if self.sections.current().flags.executable && !self.symbols[id].is_temporary() {
                self.declarations.latest_label = Some(id);
                if self.declarations.shaders.attach_config(id) {
                    self.declarations.remarks.subject = Some(id);
                }
            }
        }
        *cursor = ahead;
        Ok(true)
    }

    fn statement(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut after = *cursor;
        let word = after.word();
        if word.starts_with('.')
            && let Some(&(_, conditional)) =
                CONDITIONALS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
        {
            return self.conditional(conditional, &mut after);
        }
        if self.skipping() {
            return Ok(());
        }
        let assigns = after.peek() == Some(b'=') || cursor.peek() == Some(b'"');
        if self.macros.contains(word) && !assigns {
            self.use_macro(word, &mut after)?;
        } else if self.declarations.open_descriptor.is_some() {
            self.descriptor_statement(word, &mut after)?;
        } else if assigns {
            after = *cursor;
            let name = after.name()?;
            after.expect("=")?;
            self.assign(&name, &mut after)?;
        } else if word.starts_with('.') {
            self.directive(word, &mut after)?;
        } else if word.is_empty() {
            return Err(cursor.expected("an instruction, a directive or a label"));
        } else {
            return self.instruction(cursor);
        }
        after.expect_end()
    }

    /// Reads an expression whose value is needed at once.
    fn constant(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let start = cursor.token_start();
        let expr = self.symbols.expression(cursor)?;
        self.symbols.constant(expr).map_err(|fault| fault.at(cursor.since(start)))
    }

    fn count(&mut self, cursor: &mut Cursor) -> Result<u64> {
        let start = cursor.token_start();
        let number = self.constant(cursor)?;
        u64::try_from(number).map_err(|_| {
            Fault::new(format!("this cannot be negative, but is {number}")).at(cursor.since(start))
        })
    }
}
