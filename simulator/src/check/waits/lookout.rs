//! Extra operations that tell the `waitcnt` check the two things that only addresses can: whether a flat
//! access goes to LDS, and whether an LDS access touches what a load from memory is filling.

use fearless_simd::Simd;
use isa_spec::Inst;

use super::counters::{Route, loads_into_lds};
use crate::Dispatch;
use crate::lanes::{self, LANES};
use crate::memory::{Addressing, Env, map};
use crate::op::{self, Body, Handler, Host, Op};
use crate::wave::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    pub inst: u32,
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Seen {
    /// Left out for a flat access that stays clear of LDS.
    Route(Route),
    NewFill,
    /// The access touches a fill that has this many after it.
    Fill {
        later: u8,
    },
}

/// The LDS bytes that one load from memory writes: `size` for each of its lanes, `stride` apart.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    start: u32,
    size: u32,
    stride: u32,
    lanes: u64,
}

impl Fill {
    fn has(&self, address: u32) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset % self.stride < self.size && self.lanes.checked_shr(offset / self.stride).unwrap_or(0) & 1 != 0
    }
}

/// Which accesses of a dispatch are watched.
#[derive(Clone, Copy, Debug)]
pub struct Lookouts {
    flat: bool,
    lds: bool,
    host: Host,
}

impl Lookouts {
    pub fn new(dispatch: &Dispatch) -> Lookouts {
        let insts = &dispatch.program.insts[dispatch.function.insts.clone()];
        let lds = dispatch.checks && insts.iter().any(loads_into_lds);
        Lookouts { flat: dispatch.checks, lds, host: dispatch.host }
    }

    /// The operation that has to run before an access, if it needs one.
    pub fn lookout(self, access: &Op, inst: &Inst) -> Option<Op> {
        Some(Op { run: self.handler(access, inst)?(self.host), ..*access })
    }

    fn handler(self, op: &Op, inst: &Inst) -> Option<fn(Host) -> Handler> {
        match op.access.addressing {
            Addressing::Flat if self.flat => Some(Host::handler::<FlatAccess>),
            Addressing::Lds if self.lds && loads_into_lds(inst) => Some(|_| op::baseline::<NewFill>),
            // A store from LDS to memory is in order with the fills.
            Addressing::Lds | Addressing::AlignedLds if self.lds && !inst.modifiers.lds => {
                Some(|_| op::baseline::<LdsAccess>)
            }
            _ => None,
        }
    }
}

fn address(wave: &Wave, op: &Op, lane: usize) -> u32 {
    wave.registers.row(op.sources[0].low)[lane].wrapping_add(op.imm)
}

fn see(wave: &mut Wave, op: &Op, seen: Seen) {
    wave.waits.sightings.push(Sighting { inst: op.inst, seen });
}

fn look_for_fills(wave: &mut Wave, op: &Op, active: u64) {
    let size = u32::from(op.access.bytes);
    let touches = |fill: &Fill| {
        lanes::each(active).any(|lane| {
            let mut bytes = (0..size).step_by(4).chain([size - 1]);
            bytes.any(|byte| fill.has(address(wave, op, lane).wrapping_add(byte)))
        })
    };
    if let Some(later) = wave.waits.fills.iter().rev().position(touches) {
        see(wave, op, Seen::Fill { later: later.min(u8::MAX.into()) as u8 });
    }
}

/// Negative for the lanes, active or not, whose flat address is in LDS.
#[inline(always)]
fn in_aperture(wave: &Wave, op: &Op) -> [i32; LANES] {
    let high = wave.registers.row(op.sources[0].high);
    bytemuck::cast(lanes::map(high, |high| if high == (map::SHARED_APERTURE >> 32) as u32 { !0 } else { 0 }))
}

struct FlatAccess;

impl Body for FlatAccess {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        !lanes::any_negative(simd, &in_aperture(wave, op))
    }

    fn general(wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let in_lds = lanes::signs(op::baseline_simd(), &in_aperture(wave, op)) & wave.exec();
        if in_lds != 0 {
            see(wave, op, Seen::Route(if in_lds == wave.exec() { Route::Lds } else { Route::Both }));
            look_for_fills(wave, op, in_lds);
        }
        true
    }
}

struct LdsAccess;

impl Body for LdsAccess {
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        look_for_fills(wave, op, wave.exec());
        true
    }
}

struct NewFill;

impl Body for NewFill {
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let (lanes, size) = (wave.exec(), u32::from(op.access.bytes));
        let (leader, stride) = (lanes::first(lanes), size.next_power_of_two());
        let start = address(wave, op, leader).wrapping_sub(leader as u32 * stride);
        wave.waits.fills.push(Fill { start, size, stride, lanes });
        see(wave, op, Seen::NewFill);
        true
    }
}
