//! Removes the instructions and phis on which nothing visible depends.
//!
//! Selection relies on this: it emits every value in its plain form, and leaves that behind wherever a user
//! folds it into an address, a modifier or a branch.

use crate::mir::{Definitions, Effect, Function, Inst, Place, Reg, Site, state_sources};

pub fn run(function: &mut Function) {
    let definitions = Definitions::new(function);
    let mut is_needed = vec![false; definitions.site_count()];
    let mut pending = Vec::new();
    for (block, data) in &function.blocks {
        let roots = (0..).zip(&data.insts).filter(|(_, inst)| is_root(inst));
        pending.extend(roots.map(|(index, _)| Site::Inst(block, index)));
    }
    while let Some(site) = pending.pop() {
        if !std::mem::replace(&mut is_needed[definitions.number(site)], true) {
            definitions.for_each_source(function, site, |source| pending.push(source));
            pending.extend(state_sources(function, site).map(|(_, source)| source));
        }
    }
    let mut is_needed = is_needed.into_iter();
    for block in function.blocks.values_mut() {
        block.phis.retain(|_| is_needed.next() == Some(true));
        block.insts.retain(|_| is_needed.next() == Some(true));
    }
}

fn is_root(inst: &Inst) -> bool {
    inst.effect == Effect::Visible
        || inst.place != Place::Body
        || inst.writes().any(|reg| !reg.is_virtual() && reg != Reg::VCC)
}
