//! Bytes as instructions.
//!
//! The opcode picks rows of the table, and the fields are read for each. The result is printed, parsed and
//! encoded again, and counts only if the same bytes come out. So the parser alone says what is valid, and
//! the text of a decoded instruction always assembles.

mod fields;
mod memory;
mod scalar;
mod vector;

use std::collections::HashMap;

use crate::assembler::InstParser;
use crate::encode::{DPP_MARKER, LOAD_SCALE, SDWA_MARKER, first_vop3_opcode};
use crate::{FormKind, Format, Generation, Inst, Reg, Role, Spec, Target};
use fields::{Fields, Word};

/// Reads the machine code of one chip.
pub struct Decoder {
    target: &'static Target,
    /// By the format and opcode that the first word shows.
    rows: HashMap<(Format, u32), Vec<&'static Spec>>,
    /// The index of the scalar register that each operand code names.
    scalars: [Option<u16>; 128],
    parser: InstParser,
}

impl Decoder {
    /// Sorts the chip's rows by opcode, so keep one decoder for many instructions.
    pub fn new(target: &'static Target) -> Decoder {
        let mut rows: HashMap<_, Vec<_>> = HashMap::new();
        // Of two rows with one opcode, the later is the name that LLVM prints.
        for spec in Spec::all().iter().rev() {
            let Some(opcode) = spec.opcode(target).map(u32::from) else { continue };
            match spec.format {
                // Its first half is also an instruction by itself, so it must be tried before that.
                Format::Matrix if spec.operand(Role::Src3).is_some() => {
                    rows.entry((Format::Vop3p, LOAD_SCALE)).or_default().insert(0, spec)
                }
                Format::Matrix => rows.entry((Format::Vop3p, opcode)).or_default().push(spec),
                format => rows.entry((format, opcode)).or_default().push(spec),
            }
            if spec.has_form(FormKind::E64, target) {
                let first = first_vop3_opcode(spec.format, target.generation < Generation::Gfx8);
                rows.entry((Format::Vop3, first + opcode)).or_default().push(spec);
            }
        }
        let mut scalars = [None; 128];
        for index in 0..Reg::TMA.index + 2 {
            if let Some(code) = Reg::scalar(index, 1).code(target) {
                scalars[usize::from(code)] = Some(index);
            }
        }
        Decoder { target, rows, scalars, parser: InstParser::new(target) }
    }

    /// The instruction that `bytes` start with, at address zero, if the chip has it.
    ///
    /// No encoding says how many address registers an image instruction has, so it gets the fewest.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<Inst> {
        let word = Word::new(bytes);
        let (format, opcode) = opcode_of(word, self.target.generation)?;
        self.rows.get(&(format, opcode))?.iter().find_map(|&spec| {
            let mut fields = Fields::new(spec, word, self.target);
            fields.read(form_of(word, format, spec))?;
            let text = fields.inst(&self.scalars)?.display(self.target).to_string();
            let inst = self.parser.parse(&text)?;
            let encoded = inst.encode(self.target)?;
            let differences = Word::new(bytes.get(..encoded.len())?).0 ^ Word::new(&encoded).0;
            (differences & !fields.unused == 0).then_some(inst)
        })
    }
}

fn opcode_of(word: Word, generation: Generation) -> Option<(Format, u32)> {
    use Format::*;
    let is_old = generation < Generation::Gfx8;
    let (format, low, width) = match (word.get(26, 6), word.get(23, 9)) {
        (_, 0xf8..=0xfb) => (Vopc, 17, 8),
        (_, 0xfc..=0xff) => (Vop1, 9, 8),
        (..0x20, _) => (Vop2, 25, 6),
        (_, 0x17d) => (Sop1, 8, 8),
        (_, 0x17e) => (Sopc, 16, 7),
        (_, 0x17f) => (Sopp, 16, 7),
        (0x20..0x2c, _) => (Sop2, 23, 7),
        (0x2c..0x30, _) => (Sopk, 23, 5),
        (0x30 | 0x31, _) if is_old => (Smem, 22, 5),
        (0x30, _) => (Smem, 18, 8),
        (0x31 | 0x3e, _) => (Exp, 0, 0),
        (0x32 | 0x35, _) => (Vintrp, 16, 2),
        (0x34, _) if is_old => (Vop3, 17, 9),
        (_, 0x1a7) => (Vop3p, 16, 7),
        (0x34, _) => (Vop3, 16, 10),
        (0x36, _) => (Ds, if is_old { 18 } else { 17 }, 8),
        (0x37, _) => (*[Flat, Scratch, Global].get(word.get(14, 2) as usize)?, 18, 7),
        (0x38, _) => (Mubuf, 18, 7),
        (0x3a, _) if is_old => (Mtbuf, 16, 3),
        (0x3a, _) => (Mtbuf, 15, 4),
        (0x3c, _) => (Mimg, 18, 7),
        _ => return None,
    };
    Some((format, word.get(low, width)))
}

fn form_of(word: Word, format: Format, spec: &Spec) -> FormKind {
    match (format, word.get(0, 9)) {
        (Format::Vop1 | Format::Vop2 | Format::Vopc, SDWA_MARKER) => FormKind::Sdwa,
        (Format::Vop1 | Format::Vop2 | Format::Vopc, DPP_MARKER) => FormKind::Dpp,
        (Format::Vop3, _) if spec.format != Format::Vop3 => FormKind::E64,
        _ => FormKind::Native,
    }
}
