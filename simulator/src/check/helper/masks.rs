//! Follows withheld and stale bits through the scalar operations on lane masks, and notes what EXEC does.

use super::{EXEC, pair_key};
use crate::memory::Env;
use crate::op::Op;
use crate::registers::scalar;
use crate::wave::Wave;

/// A function of two masks. The low four bits are its truth table, indexed by the first plus twice the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Logic(pub u32);

impl Logic {
    pub const MOVE: Logic = Logic(0b1010);
    pub const AND: Logic = Logic(0b1000);
    /// A conjunction that switches to exact mode, if its other operand is the mask of live pixels.
    pub const TO_EXACT: Logic = Logic(1 << 4 | Logic::AND.0);
    const OR: Logic = Logic(0b1110);
    const NOT: Logic = Logic(0b0101);
    const SELECT: Logic = Logic(2 << 4);
    const SECOND: Logic = Logic(0b1100);

    /// From the stem of a mnemonic. Any other operation, such as `s_wqm`, gives a mask without marks.
    pub fn named(stem: &str) -> Option<Logic> {
        Some(match stem {
            "mov" => Logic::MOVE,
            "cselect" | "cmov" => Logic::SELECT,
            "not" => Logic::NOT,
            "and" => Logic::AND,
            "or" => Logic::OR,
            "xor" => Logic(0b0110),
            "andn1" => Logic(0b0100),
            "andn2" => Logic(0b0010),
            "orn1" => Logic(0b1101),
            "orn2" => Logic(0b1011),
            "nand" => Logic(0b0111),
            "nor" => Logic(0b0001),
            "xnor" => Logic(0b1001),
            _ => return None,
        })
    }

    #[inline(always)]
    fn of(self, a: u64, b: u64) -> u64 {
        let entry = |index: u32| u64::from(self.0 >> index & 1).wrapping_neg();
        !a & !b & entry(0) | a & !b & entry(1) | !a & b & entry(2) | a & b & entry(3)
    }
}

/// Unlike `array::map`, this is always inlined.
#[inline(always)]
fn both<T>(operand: impl Fn(usize) -> T) -> [T; 2] {
    [operand(0), operand(1)]
}

/// Runs before an operation whose `Logic` is in the immediate.
pub fn combine(wave: &mut Wave, op: &Op, _: &mut Env) {
    let (tracker, scalars) = (&mut wave.tracker, &wave.registers.scalars);
    let logic = match Logic(op.imm) {
        Logic::SELECT if scalars.get(scalar::SCC) & 1 != 0 => Logic::MOVE,
        Logic::SELECT => Logic::SECOND,
        logic => logic,
    };
    let (slots, result) = ([op.sources[0].low, op.sources[1].low], pair_key(op.result.low));
    let (keys, values) = (both(|i| pair_key(slots[i])), both(|i| scalars.pair(slots[i])));
    // What the operands would be in whole-quad mode. In a condition of the source, the live mask is just data.
    let whole = both(|i| match logic {
        Logic::TO_EXACT if keys[i] != EXEC && values[i] == tracker.live => values[i] | tracker.helpers,
        _ => values[i] | tracker.withheld(keys[i]),
    });
    let [a, b] = both(|i| if logic == Logic::AND && keys[i] != EXEC { values[i] } else { whole[i] });
    let value = logic.of(values[0], values[1]);
    // Inverting EXEC twice is how inactive lanes are set, and does not leave exact mode.
    let is_flip = logic == Logic::NOT && (keys[0], result) == (EXEC, EXEC);
    let withheld = if is_flip { tracker.withheld(EXEC) } else { logic.of(a, b) & !value & tracker.helpers };
    tracker.withhold(result, withheld);
    if !tracker.has_stale {
        return;
    }
    let ([a, b], [doubt_a, doubt_b]) = (whole, both(|i| tracker.stale(keys[i])));
    let differs = |flip_a: u64, flip_b: u64| logic.of(a ^ flip_a, b ^ flip_b) ^ logic.of(a, b);
    let by_first = differs(doubt_a, 0);
    let mut stale = by_first | differs(0, doubt_b) | differs(doubt_a, doubt_b);
    // Where control flow joins, a lane is back whichever way it went.
    if logic == Logic::OR && result == EXEC {
        stale &= !(value | withheld);
    }
    let cause = tracker.causes[usize::from(keys[usize::from(by_first == 0 && doubt_b != 0)])];
    tracker.mark(result, 0, stale, cause);
}

/// Runs before the operation that takes killed pixels out of the live mask. The immediate is their grace.
pub fn kill(wave: &mut Wave, op: &Op, _: &mut Env) {
    let [mask, doomed] = [0, 1].map(|i| wave.registers.scalars.pair(op.sources[i].low));
    let tracker = &mut wave.tracker;
    tracker.dying = (0, 0..0);
    if mask == tracker.live && mask & doomed != 0 {
        tracker.dying = (mask & doomed, op.inst..op.inst + op.imm + 1);
        tracker.set_live(mask & !doomed);
        tracker.killed_at = Some(op.inst);
        tracker.extra |= mask & doomed & wave.registers.exec();
    }
}

/// Runs after each write of EXEC that can switch lanes on, or return to exact mode.
pub fn note_switch(wave: &mut Wave, op: &Op, _: &mut Env) {
    let (exec, tracker) = (wave.exec(), &mut wave.tracker);
    let extra = exec & !tracker.live;
    if extra & !tracker.extra != 0 {
        tracker.switched_on = Some(op.inst);
    } else if extra == 0 && tracker.extra != 0 {
        tracker.switched_off = Some(op.inst);
    }
    tracker.extra = extra;
}
