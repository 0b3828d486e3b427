//! The comments that `llc` writes after each function.
//!
//! Outside HSA they are the only record of some facts: PAL metadata merges all the shaders of a stage,
//! and `.AMDGPU.config` has no float mode for graphics and describes plain functions like kernels.

use std::collections::{HashMap, HashSet};

use super::cursor::Cursor;
use super::registers::{MODE_FLOAT, MODE_IEEE, set_bits};
use super::symbols::{SymbolId, Symbols};
use crate::{Entry, Stage};

#[derive(Default)]
pub(super) struct Remarks<'a> {
    /// The function that the next block of comments is about.
    pub subject: Option<SymbolId>,
    blocks: HashMap<SymbolId, Block<'a>>,
    /// The function whose block is being read.
    open: Option<SymbolId>,
    /// The shaders that say where they return to an epilogue.
    pub returning: HashSet<SymbolId>,
}

pub(super) struct Block<'a> {
    pub is_entry: bool,
    lines: Vec<&'a str>,
}

impl<'a> Remarks<'a> {
    /// Takes the comment of a line that has nothing else.
    pub fn read(&mut self, comment: &'a str) {
        let text = comment.trim();
        match text.strip_suffix("info:").map(str::trim_end) {
            Some(heading @ ("Kernel" | "Function")) => {
                self.open = self.subject.take();
                let block = Block { is_entry: heading == "Kernel", lines: Vec::new() };
                self.blocks.extend(self.open.map(|id| (id, block)));
            }
            _ if text == "return to shader part epilog" => self.returning.extend(self.subject),
            _ => {
                if let Some(block) = self.open.and_then(|id| self.blocks.get_mut(&id)) {
                    block.lines.push(text);
                }
            }
        }
    }

    /// A statement ends the block.
    pub fn interrupt(&mut self) {
        self.open = None;
    }

    pub fn of(&self, function: SymbolId) -> Option<&Block<'a>> {
        self.blocks.get(&function)
    }
}

impl Block<'_> {
    /// A comment is never an error, so one that cannot be read says nothing.
    fn number(&self, key: &str, symbols: &mut Symbols) -> Option<u32> {
        let text = self.lines.iter().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        let expr = symbols.expression(&mut Cursor::new(text.trim_start())).ok()?;
        symbols.constant(expr).ok()?.try_into().ok()
    }

    /// Only kernels get work-group ids from `llc` without asking.
    pub fn describes_kernel(&self, symbols: &mut Symbols) -> bool {
        self.number("COMPUTE_PGM_RSRC2:TGID_X_EN", symbols) == Some(1)
    }

    pub fn set_mode(&self, entry: &mut Entry, symbols: &mut Symbols) {
        for (key, mask) in [("FloatMode", MODE_FLOAT), ("IeeeMode", MODE_IEEE)] {
            if let Some(value) = self.number(key, symbols) {
                set_bits(&mut entry.mode, mask, value);
            }
        }
    }

    /// Gives the entry at least what the function uses; or, if `exact`, just that.
    pub fn set_resources(&self, entry: &mut Entry, exact: bool, symbols: &mut Symbols) {
        let mut merge = |key: &str, old: u32| match self.number(key, symbols) {
            Some(new) if exact => new,
            new => old.max(new.unwrap_or(0)),
        };
        entry.scratch_size = merge("ScratchSize", entry.scratch_size);
        entry.lds_size = merge("LDSByteSize", entry.lds_size);
        let mut field =
            |name: &str, old: u8| merge(&format!("COMPUTE_PGM_RSRC2:{name}"), old.into()).min(32) as u8;
        entry.scratch_enabled = field("SCRATCH_EN", entry.scratch_enabled.into()) != 0;
        entry.user_sgpr_count = field("USER_SGPR", entry.user_sgpr_count);
        if entry.stage == Stage::Compute {
            for (enabled, name) in
                entry.work_group_ids.iter_mut().zip(["TGID_X_EN", "TGID_Y_EN", "TGID_Z_EN"])
            {
                *enabled = field(name, (*enabled).into()) != 0;
            }
            entry.work_item_ids = field("TIDIG_COMP_CNT", entry.work_item_ids - 1).min(2) + 1;
        }
    }
}
