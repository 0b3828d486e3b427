//! Adds instructions to the current section.

use std::collections::HashMap;
use std::ops::Range;

use super::Assembler;
use super::cursor::Cursor;
use super::error::{Fault, Location, Result, quoted};
use super::limits::MAX_PADDING_INSTS;
use super::sections::{Position, SectionId};
use crate::Inst;
use crate::syntax::{Fixup, parse_inst};

/// The encoding of `s_nop 0` on every chip.
pub(crate) const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

pub(super) struct CodeFixup {
    pub section: SectionId,
    /// The index among the section's instructions.
    pub inst: usize,
    pub fixup: Fixup,
    pub location: Location,
}

/// The `s_nop` instructions that stand for padding.
#[derive(Default)]
pub(super) struct Padding {
    count: usize,
    /// The length of each gap between instructions, by where it ends.
    gaps: HashMap<Position, u64>,
}

impl Padding {
    /// The bytes between the instruction at `position` and the one before it.
    pub fn before(&self, position: Position) -> u64 {
        self.gaps.get(&position).copied().unwrap_or(0)
    }
}

impl Assembler<'_> {
    pub(super) fn instruction(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.token_start();
        let text = cursor.take_rest();
        let (inst, fixups) = match parse_inst(text, self.target, &mut self.symbols) {
            Ok(parsed) => parsed,
            Err(error) => {
                let fault = Fault::from_syntax(error, start);
                let fault = self.suggest_macro(text, fault);
                self.set_aside(self.sections.position(), self.origin.locate(fault.span.clone()), fault)?;
                (self.nop(), Vec::new())
            }
        };
        self.add_instruction(inst, fixups)
    }

    /// What the disassembler writes for a word that is no instruction, but would be executed as one.
    pub(super) fn undecoded(&mut self, cursor: &mut Cursor) -> Result<()> {
        let message =
            format!("{:#010x} starts no instruction known on {}", self.constant(cursor)?, self.target.name);
        self.set_aside(self.sections.position(), self.origin.whole, Fault::unsupported(message))?;
        let nop = self.nop();
        self.add_instruction(nop, Vec::new())
    }

    fn add_instruction(&mut self, mut inst: Inst, fixups: Vec<Fixup>) -> Result<()> {
        let section = self.sections.current();
        if !section.flags.loaded {
            let message = format!("this instruction is in {}, which is not loaded", quoted(&section.name));
            return Err(Fault::fatal(message).help("put `.text` before it"));
        }
        if !section.size.is_multiple_of(4) {
            return Err(Fault::fatal("this instruction does not start at a multiple of 4 bytes")
                .help("put `.p2align 2` after the data before it"));
        }
        let gap = section.insts.last().map_or(0, |last| last.address + u64::from(last.size))..section.size;
        if !gap.is_empty() {
            self.pad(gap)?;
        }
        let position = self.sections.reserve(self.sections.current, inst.size.into())?;
        inst.address = position.offset;
        inst.line = self.origin.whole.line;
        self.symbols.count_registers(&inst);
        let insts = &mut self.sections[position.section].insts;
        self.code_fixups.extend(fixups.into_iter().map(|fixup| CodeFixup {
            section: position.section,
            inst: insts.len(),
            fixup,
            location: self.origin.whole,
        }));
        insts.push(inst);
        Ok(())
    }

    fn suggest_macro(&self, text: &str, fault: Fault) -> Fault {
        if fault.has_help() { fault } else { fault.suggest(Cursor::new(text).word(), self.macros.names()) }
    }

    fn nop(&mut self) -> Inst {
        parse_inst("s_nop 0", self.target, &mut self.symbols).expect("every chip has s_nop").0
    }

    /// Makes an instruction of each `s_nop` word in a gap, since execution can run through it.
    fn pad(&mut self, gap: Range<u64>) -> Result<()> {
        let nop = self.nop();
        let id = self.sections.current;
        let section = &mut self.sections[id];
        let words = section.bytes.get(gap.start as usize..).unwrap_or_default().chunks_exact(4);
        let offsets = gap.clone().step_by(4).zip(words).filter(|(_, word)| *word == S_NOP);
        self.padding.count += offsets.clone().take(MAX_PADDING_INSTS + 1).count();
        if self.padding.count > MAX_PADDING_INSTS {
            return Err(Fault::fatal(format!(
                "the padding between instructions exceeds the limit of {MAX_PADDING_INSTS} words"
            )));
        }
        let line = section.data_line;
        section.insts.extend(offsets.map(|(address, _)| Inst { address, line, ..nop.clone() }));
        self.padding.gaps.insert(Position { section: id, offset: gap.end }, gap.end - gap.start);
        Ok(())
    }
}
