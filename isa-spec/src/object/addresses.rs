//! Turns the distances that a linker wrote into code back into relocations.
//!
//! The assembler places the sections anew, so a distance from one to another would no longer hold. Compilers
//! form such an address in one way: `s_getpc_b64`, then `s_add_u32` and `s_addc_u32` of its two halves.

use std::collections::BTreeMap;

use super::code::Contents;
use super::model::{Anchor, CodeObject, Relocation, RelocationKind};
use crate::{Inst, Reg, Role, Value};

/// How many instructions after `s_getpc_b64` are searched for the additions.
const REACH: usize = 16;

pub(super) fn restore_relocations(object: &mut CodeObject, code: &[Contents]) {
    let sections = object.sections.iter().enumerate().filter(|(_, section)| section.size > 0);
    let extents: BTreeMap<u64, (u64, usize)> =
        sections.map(|(index, section)| (section.address, (section.size, index))).collect();
    for (section, contents) in object.sections.iter_mut().zip(code) {
        for start in 0..contents.insts.len() {
            let Some(Sum { pc, distance, halves }) = Sum::at_start_of(&contents.insts[start..]) else {
                continue;
            };
            let address = section.address.wrapping_add(pc).wrapping_add(distance);
            let Some((base, index)) = nearest(&extents, address) else { continue };
            for (inst, kind) in halves.into_iter().zip([RelocationKind::REL32_LO, RelocationKind::REL32_HI]) {
                let place = inst.address + 4;
                let addend = address.wrapping_sub(base).wrapping_add(place - pc) as i64;
                if inst.literal().is_some() {
                    section
                        .relocations
                        .insert(place, Relocation { kind, anchor: Anchor::Section(index), addend });
                }
            }
        }
    }
}

/// The start and index of the section that an address is in, or else closest to.
fn nearest(extents: &BTreeMap<u64, (u64, usize)>, address: u64) -> Option<(u64, usize)> {
    let (before, after) = (extents.range(..=address).next_back(), extents.range(address..).next());
    let gap = |start: u64, size: u64| {
        start.saturating_sub(address) + address.saturating_sub(start).saturating_sub(size - 1)
    };
    let closest = before.into_iter().chain(after).min_by_key(|&(&start, &(size, _))| gap(start, size));
    closest.map(|(&start, &(_, index))| (start, index))
}

struct Sum<'a> {
    /// The offset that `s_getpc_b64` returns.
    pc: u64,
    distance: u64,
    halves: [&'a Inst; 2],
}

impl Sum<'_> {
    fn at_start_of(insts: &[Inst]) -> Option<Sum<'_>> {
        let get_pc = insts.first().filter(|inst| inst.spec.mnemonic == "s_getpc_b64")?;
        let pair = get_pc.reg(Role::Dst)?;
        let mut rest = insts[1..].iter().take(REACH);
        let mut addition = |mnemonic: &str, half: Reg| {
            let inst = rest.find(|inst| inst.operands.iter().any(|operand| is_part(operand.value, half)))?;
            let sources =
                [Role::Src0, Role::Src1].map(|role| inst.operand(role).map(|operand| operand.value));
            match sources {
                _ if inst.spec.mnemonic != mnemonic => None,
                [Some(Value::Reg(reg)), Some(Value::Const(word))]
                | [Some(Value::Const(word)), Some(Value::Reg(reg))]
                    if reg == half =>
                {
                    Some((inst, word))
                }
                _ => None,
            }
        };
        let (low, low_word) = addition("s_add_u32", Reg::scalar(pair.index, 1))?;
        let (high, high_word) = addition("s_addc_u32", Reg::scalar(pair.index + 1, 1))?;
        Some(Sum { pc: get_pc.address + 4, distance: high_word << 32 | low_word, halves: [low, high] })
    }
}

fn is_part(value: Value, half: Reg) -> bool {
    matches!(value, Value::Reg(reg) if reg.overlaps(half))
}
