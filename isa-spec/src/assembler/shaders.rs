//! Works out the stage and setup of functions that `.AMDGPU.config` or PAL metadata describes.

use std::collections::HashMap;

use super::Assembler;
use super::error::{Fault, Location, Result};
use super::expression::Expr;
use super::functions::Extent;
use super::pal::Pal;
use super::registers::{DEFAULT_SHADER_MODE, Registers, STAGES, decode_stage};
use super::symbols::SymbolId;
use crate::{Abi, Entry, Inst, Reg, Role, Stage, Value};

pub(crate) const CONFIG_SECTION: &str = ".AMDGPU.config";

/// Divides the whole section among its functions. `llc` starts each one's registers with a `PGM_RSRC1`.
pub(crate) fn split_config(words: &[u32]) -> Vec<&[u32]> {
    let is_first = |&index: &usize| STAGES.iter().any(|&(_, rsrc1, _)| words[index] == 4 * rsrc1);
    let later_starts = (0..words.len()).step_by(2).filter(is_first).skip(1);
    let bounds: Vec<usize> = [0].into_iter().chain(later_starts).chain([words.len()]).collect();
    bounds.windows(2).map(|pair| &words[pair[0]..pair[1]]).filter(|group| !group.is_empty()).collect()
}

#[derive(Default)]
pub(super) struct Shaders {
    pub pal: Pal,
    /// Pairs of a register's byte address and its value, for the next label in the code.
    pending_config: Vec<(Expr, Location)>,
    /// Every word of the section, in order.
    pub all_config: Vec<(Expr, Location)>,
    configs: HashMap<SymbolId, Vec<(Expr, Location)>>,
}

#[derive(Clone)]
pub(super) struct Setup {
    pub entry: Entry,
    /// The file gives the float mode; the entry's is not just a default.
    pub states_mode: bool,
}

impl Shaders {
    pub fn add_config_word(&mut self, value: Expr, location: Location) {
        self.pending_config.push((value, location));
        self.all_config.push((value, location));
    }

    /// Returns whether there were settings waiting for a label.
    pub fn attach_config(&mut self, label: SymbolId) -> bool {
        let waiting = !self.pending_config.is_empty();
        if waiting {
            self.configs.insert(label, std::mem::take(&mut self.pending_config));
        }
        waiting
    }

    /// Settings that no label follows are for the file's only function.
    pub fn attach_last_config(&mut self, extents: &[Extent]) -> std::result::Result<(), Location> {
        let Some(&(_, location)) = self.pending_config.first() else { return Ok(()) };
        match extents {
            [only] if !self.configs.contains_key(&only.symbol) => _ = self.attach_config(only.symbol),
            _ => return Err(location),
        }
        Ok(())
    }

    pub fn describes(&self, id: SymbolId, name: &str) -> bool {
        self.configs.contains_key(&id) || self.pal_stage_named(name).is_some()
    }

    fn pal_stage_named(&self, name: &str) -> Option<usize> {
        self.pal.stages.iter().position(|stage| stage.symbol.as_deref() == Some(name))
    }
}

impl Assembler<'_> {
    /// An entry for each of these functions that the file describes. None of them is callable.
    pub(super) fn shader_entries(&mut self, extents: &[&Extent], insts: &[Inst]) -> Vec<Option<Entry>> {
        let stages = self.assign_pal_stages(extents, insts);
        let mut sharers = [0; STAGES.len()];
        for &(index, _) in stages.iter().flatten() {
            sharers[index] += 1;
        }
        let mut entries = Vec::new();
        for (extent, stage) in extents.iter().zip(stages) {
            let shared = stage.is_some_and(|(index, _)| sharers[index] > 1);
            let setup = match stage {
                Some((index, guessed)) => {
                    let mut setup = self.declarations.shaders.pal.stages[index].setup.clone();
                    setup.entry.guessed.stage = guessed;
                    Some(setup)
                }
                None => self.config_setup(extent.symbol),
            };
            entries.push(setup.map(|setup| self.refine(setup, shared, extent, insts)));
        }
        entries
    }

    fn config_setup(&mut self, function: SymbolId) -> Option<Setup> {
        let words = self.declarations.shaders.configs.remove(&function)?;
        let mut registers = Registers::new();
        for pair in words.chunks(2) {
            let register = self.config_register(pair);
            registers.extend(self.diagnostics.check(pair[0].1, register));
        }
        let &(stage, rsrc1, _) = STAGES.iter().find(|(_, rsrc1, _)| registers.contains_key(rsrc1))?;
        let mut entry = decode_stage(stage, rsrc1, Abi::Mesa, &registers, self.target);
        // For graphics, `llc` leaves the mode to the driver.
        let states_mode = stage == Stage::Compute || entry.mode != 0;
        if !states_mode {
            entry.mode = DEFAULT_SHADER_MODE;
        }
        Some(Setup { entry, states_mode })
    }

    fn config_register(&mut self, pair: &[(Expr, Location)]) -> Result<(u32, u32)> {
        let &[(address, _), (value, _)] = pair else {
            return Err(Fault::new("this register of `.AMDGPU.config` has no value"));
        };
        Ok((self.symbols.constant(address)? as u32 / 4, self.symbols.constant(value)? as u32))
    }

    /// Adds what is known of this function alone to a setup that others may share.
    fn refine(&mut self, setup: Setup, shared: bool, extent: &Extent, insts: &[Inst]) -> Entry {
        let Setup { mut entry, states_mode } = setup;
        let remarks = self.declarations.remarks.of(extent.symbol);
        if let Some(remarks) = remarks {
            remarks.set_resources(&mut entry, shared, &mut self.symbols);
            if shared || !states_mode {
                remarks.set_mode(&mut entry, &mut self.symbols);
            }
        }
        entry.has_epilogue = self.declarations.remarks.returning.contains(&extent.symbol)
            || remarks.is_some() && branches_to_epilogue(&insts[extent.insts.clone()]);
        entry.guessed.resources = shared && remarks.is_none();
        entry.guessed.mode = (shared || !states_mode) && remarks.is_none();
        entry.guessed.pixel_inputs = shared && entry.stage == Stage::Pixel;
        entry.scratch_enabled |= entry.scratch_size > 0;

        let name = self.symbols[extent.symbol].name.clone();
        let stack_flags = ["has_dyn_sized_stack", "has_recursion"].map(|flag| {
            let id = self.symbols.find(&format!("{name}.{flag}"))?;
            self.symbols.evaluate_symbol(id).ok().map(|value| value.number != 0)
        });
        entry.dynamic_stack = match stack_flags {
            [Some(dynamic), Some(recursive)] => dynamic || recursive,
            _ => insts[extent.insts.clone()].iter().any(|inst| inst.spec.mnemonic == "s_swappc_b64"),
        };
        entry
    }

    /// For each function, its index among the PAL stages and whether that is a guess.
    fn assign_pal_stages(&mut self, extents: &[&Extent], insts: &[Inst]) -> Vec<Option<(usize, bool)>> {
        let shaders = &self.declarations.shaders;
        let stages = &shaders.pal.stages;
        let stage_at = |index: usize| stages[index].setup.entry.stage;
        let named: Vec<_> =
            extents.iter().map(|extent| shaders.pal_stage_named(&self.symbols[extent.symbol].name)).collect();
        // The metadata names the last function of each stage. So, going backwards, a stage is possible
        // only once that function has been passed; and neighbours are the likeliest to be alike.
        let mut possible: Vec<usize> =
            (0..stages.len()).filter(|index| !named.contains(&Some(*index))).collect();
        let mut assigned = vec![None; extents.len()];
        for (at, extent) in extents.iter().enumerate().rev() {
            let every: Vec<usize> = (0..stages.len()).collect();
            let candidates = if possible.is_empty() { &every } else { &possible };
            let remarks = self.declarations.remarks.of(extent.symbol);
            let is_kernel = remarks.is_some_and(|remarks| remarks.describes_kernel(&mut self.symbols));
            let shown =
                if is_kernel { Some(Stage::Compute) } else { stage_shown(&insts[extent.insts.clone()]) };
            let matching = candidates.iter().copied().find(|&index| Some(stage_at(index)) == shown);
            assigned[at] = match (named[at], matching) {
                (Some(index), _) => Some((index, false)),
                (None, Some(index)) => Some((index, !is_kernel && candidates.len() > 1)),
                (None, None) => candidates.last().map(|&index| (index, candidates.len() > 1)),
            };
            if let Some((index, _)) = assigned[at].filter(|_| !is_kernel || named[at].is_some()) {
                possible.retain(|&other| other != index);
                // A kernel says nothing about the shaders around it.
                possible.insert(if is_kernel { 0 } else { possible.len() }, index);
            }
        }
        assigned
    }
}

/// The stage that the instructions point to, if any.
fn stage_shown(insts: &[Inst]) -> Option<Stage> {
    insts.iter().find_map(|inst| match inst.spec.mnemonic {
        "exp" => match inst.operand(Role::Imm)?.value {
            // Colours, depth and null come before positions and parameters.
            Value::Const(target) => Some(if target < 12 { Stage::Pixel } else { Stage::Vertex }),
            _ => None,
        },
        "s_wqm_b64" if inst.reg(Role::Dst) == Some(Reg::EXEC) => Some(Stage::Pixel),
        "s_barrier" => Some(Stage::Compute),
        mnemonic => mnemonic.starts_with("v_interp").then_some(Stage::Pixel),
    })
}

/// A return that is not last becomes a branch to the shader's end, with no comment. A branch to `unreachable`
/// looks the same, but such a shader also ends by itself, and not only when all its pixels are killed.
fn branches_to_epilogue(insts: &[Inst]) -> bool {
    let is_end_a_target =
        insts.last().is_some_and(|last| matches!(last.spec.mnemonic, "s_branch" | "s_endpgm"));
    let ends_itself =
        |three: &[Inst]| three[2].spec.mnemonic == "s_endpgm" && three[0].reg(Role::Dst) != Some(Reg::EXEC);
    insts.len() >= 3 && is_end_a_target && !insts.windows(3).any(ends_itself)
}
