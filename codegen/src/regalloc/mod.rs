//! Register allocation.
//!
//! Each word gets a set of live segments. Copies whose two sides never hold different values at once are
//! coalesced, also into parts of tuples. The resulting groups take the first free registers, in the order in
//! which they start. If registers run out, a few are set aside as temporaries, and the groups that are used
//! least for their length live in spill slots.
//!
//! Provides: every register is physical. The instructions are those from before, copies included, with a
//! `Transfer` wherever one needs a spilled value.

mod assign;
mod checker;
mod coalesce;
mod liveness;
mod rewrite;

use crate::mir::{Bank, Class, Function, Reg};
use crate::{CompileError, Options};
use assign::{Assigner, Location};
use coalesce::Groups;

pub fn run(function: &mut Function, options: &Options) -> Result<(), CompileError> {
    let before = options.verify.then(|| function.blocks.clone());
    let groups = Groups::new(function, options.optimizes());
    let mut allocation =
        Allocation { locations: vec![None; function.registers.word_count()], temporaries: [0; 2] };
    allocation.assign_all(function, &groups)?;
    rewrite::run(function, &groups, &allocation);
    before.map_or(Ok(()), |before| checker::check(&before, function))
}

struct Allocation {
    /// Where each group is, by the first word of its host.
    locations: Vec<Option<Location>>,
    /// The first of the registers of each bank through which spilled values pass.
    temporaries: [u32; 2],
}

impl Allocation {
    fn assign_all(&mut self, function: &mut Function, groups: &Groups) -> Result<(), CompileError> {
        let [sgpr_limit, vgpr_limit] = function.frame.register_limits;
        self.assign_bank(function, groups, Class::Scalar, sgpr_limit)?;

        // These are numbered from 0 for now, and go above the ordinary VGPRs.
        let mut assigner = Assigner::new(function, groups, Class::WholeWave, vgpr_limit / 2);
        let whole_wave =
            assigner.assign(&mut self.locations, false).ok_or_else(too_many_registers)?.registers;
        let saved_sgprs = if function.frame.is_callable() { sgpr_limit } else { 0 };
        let spill_vgprs = (function.frame.spill_slots[0] + saved_sgprs).div_ceil(function.target.wave_size);
        let set_aside = (whole_wave + spill_vgprs).next_multiple_of(2);

        let limit = vgpr_limit.checked_sub(set_aside).ok_or_else(too_many_registers)?;
        let ordinary = self.assign_bank(function, groups, Class::Vector, limit)?.next_multiple_of(2);
        for group in groups.of_class(Class::WholeWave) {
            if let Some(Location::Register(number)) = &mut self.locations[group.host.index()] {
                *number += ordinary;
            }
        }
        function.frame.first_whole_wave_vgpr = ordinary;
        function.frame.first_spill_vgpr = ordinary + whole_wave;
        Ok(())
    }

    /// Returns how many registers it took.
    fn assign_bank(
        &mut self,
        function: &mut Function,
        groups: &Groups,
        class: Class,
        limit: u32,
    ) -> Result<u32, CompileError> {
        let bank = class.bank();
        let pinned = pinned_registers(function, bank);
        if let Some(usage) = Assigner::new(function, groups, class, limit).assign(&mut self.locations, false)
        {
            return Ok(usage.registers.max(pinned));
        }
        let needed = rewrite::temporaries_needed(function, bank).next_multiple_of(4);
        let floor =
            if bank == Bank::Scalar && function.frame.is_callable() { pinned.max(34) } else { pinned };
        let first = (limit.saturating_sub(needed) / 4 * 4).max(floor.next_multiple_of(4));
        let is_reserved =
            |number| function.frame.is_reserved(Reg::physical(bank, number, 1), function.target);
        let most = if bank == Bank::Scalar { crate::mir::Frame::most_sgprs(function.target) } else { 256 };
        if first + needed > most || (first..first + needed).any(is_reserved) {
            return Err(too_many_registers());
        }
        let usage = Assigner::new(function, groups, class, first).assign(&mut self.locations, true);
        self.temporaries[bank as usize] = first;
        function.frame.spill_slots[bank as usize] = usage.ok_or_else(too_many_registers)?.slots;
        Ok(first + needed)
    }
}

/// How many registers it takes to reach the last that holds an argument or a result.
fn pinned_registers(function: &Function, bank: Bank) -> u32 {
    let named =
        function.insts().flat_map(|inst| inst.writes()).filter(|reg| reg.bank == bank && !reg.is_virtual());
    let ends = named.filter(|reg| !reg.is_special()).map(|reg| reg.number() + u32::from(reg.count));
    ends.fold(function.frame.entry_registers[bank as usize], u32::max)
}

fn too_many_registers() -> CompileError {
    CompileError::unsupported(0, "the function needs more registers than the chip has, even with spilling")
}
