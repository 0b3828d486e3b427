//! Intrinsics, by family. Each family's function says whether the name was one of its own.

mod bits;
mod buffer;
mod float;
mod generic;
mod image;
mod lanes;
mod launch;
mod pixel;

use codegen::ir::RmwOp;

use super::step::Cx;
use super::value::{Scalar, each_lane, low_bits};
use super::{Stop, StopKind};
pub use buffer::BufferCall;
pub use image::ImageCall;
pub use lanes::unspecified_dpp_rows;
pub use pixel::Export;

/// `None` if the intrinsic belongs to another family.
type Handled = Option<Result<(), Stop>>;

/// They order or pace the hardware, or talk to parts of it that are not modelled.
const WITHOUT_EFFECT: [&str; 14] = [
    "s.waitcnt",
    "s.sleep",
    "s.nop",
    "s.setprio",
    "s.sendmsg",
    "s.dcache.",
    "buffer.wbinvl1",
    "sched.",
    "iglp.opt",
    "s.incperflevel",
    "s.decperflevel",
    "s.ttracedata",
    "s.icache.inv",
    "wave.reconverge",
];

/// The update that ends the name of an atomic intrinsic, and whether it compares instead.
fn atomic_operation(name: &str) -> Option<Option<RmwOp>> {
    Some(Some(match name {
        "cmpswap" => return Some(None),
        "swap" => RmwOp::Xchg,
        "smin" => RmwOp::Min,
        "smax" => RmwOp::Max,
        "inc" => RmwOp::UIncWrap,
        "dec" => RmwOp::UDecWrap,
        other => RmwOp::from_keyword(other)?,
    }))
}

impl Cx<'_, '_> {
    pub fn intrinsic(&mut self, base: &str) -> Result<(), Stop> {
        // LLVM takes any suffix for the types that an intrinsic is overloaded on.
        let name = base.trim_start_matches("llvm.").trim_end_matches(".half").trim_end_matches(".float");
        let handled = match name.strip_prefix("amdgcn.") {
            Some(own) => (self.launch_value(own))
                .or_else(|| self.lane_operation(own))
                .or_else(|| self.buffer_access(own))
                .or_else(|| self.image_access(own))
                .or_else(|| self.pixel_operation(own))
                .or_else(|| self.own_bits(own))
                .or_else(|| self.own_float(own))
                .or_else(|| self.own_other(own)),
            None => self
                .generic_integer(name)
                .or_else(|| self.generic_float(name))
                .or_else(|| self.generic_other(name)),
        };
        handled.unwrap_or_else(|| Err(Stop::unsupported(format!("`{base}`"))))
    }

    fn own_other(&mut self, name: &str) -> Handled {
        let atomic = ["atomic.", "ds.", "global.atomic.", "flat.atomic."]
            .iter()
            .find_map(|start| name.strip_prefix(start));
        if let Some(op) = atomic.and_then(atomic_operation).flatten() {
            return Some(self.atomic_update(op, 1));
        }
        match name {
            "s.barrier" => self.lanes.status = super::control::Status::AtBarrier,
            "wave.barrier" => self.world.memory.order_lanes(self.lanes.wave),
            "endpgm" | "s.sendmsghalt" | "s.sethalt" => return Some(self.end_wave(name == "endpgm")),
            "unreachable" => return Some(Err(Stop::undefined("is `unreachable`, and is reached"))),
            _ if WITHOUT_EFFECT.iter().any(|start| name.starts_with(start)) => {}
            _ => return None,
        }
        Some(Ok(()))
    }

    fn end_wave(&mut self, is_for_good: bool) -> Result<(), Stop> {
        if !is_for_good {
            return Err(Stop::unsupported("halting a wave"));
        }
        if self.active != self.lanes.running {
            self.world.choose(self.step.data.line, "ends the wave while other lanes wait");
        }
        (self.lanes.running, self.lanes.live) = (0, 0);
        Ok(())
    }

    /// The value of an operand that hardware takes from a scalar register.
    fn uniform(&self, index: usize) -> Result<Scalar, Stop> {
        let operand = self.arg(index)?;
        let mut values = each_lane(self.active).map(|lane| self.get(operand, 0, lane));
        let first = values.next().unwrap_or_default();
        Ok(values.fold(first, |all, value| all.or(value, operand.element.width.min(64))))
    }

    /// Applies a function of bits. If anything about its operands is in doubt, so is all of its result.
    fn map_bits<const N: usize>(&mut self, function: impl Fn([u64; N]) -> u64) -> Result<(), Stop> {
        let all = low_bits(self.step.result.element.width);
        self.map(|operands| {
            let unknown = if operands.iter().all(|operand| operand.is_sure()) { 0 } else { all };
            Scalar::derived(function(operands.map(|operand| operand.bits)) & all, unknown, &operands)
        })
    }

    fn trap(&self) -> Result<(), Stop> {
        Err(Stop::new(StopKind::Trap, "traps"))
    }
}
