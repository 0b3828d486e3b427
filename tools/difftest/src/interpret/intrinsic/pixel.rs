//! The intrinsics of pixel shaders: interpolation, kill and demote, and exports.

use codegen::ir::CallingConv;
use simulator::graphics::{P0, P10, P20, attribute};

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::format::Format;
use crate::interpret::real::{Accuracy, Real, Slope};
use crate::interpret::step::Cx;
use crate::interpret::value::{Scalar, Slot, has_lane, whole_quads};

/// The last execution of one call of `llvm.amdgcn.exp`.
#[derive(Clone, Debug)]
pub struct Export {
    pub line: u32,
    pub target: u8,
    /// The values have 16 bits.
    pub is_compressed: bool,
    /// `lanes` tells the hardware which pixels survive.
    pub is_valid_mask: bool,
    pub lanes: u64,
    /// Those that are sent.
    pub channels: [Option<Slot>; 4],
}

impl Cx<'_, '_> {
    pub(super) fn pixel_operation(&mut self, name: &str) -> Handled {
        let lanes = *self.lanes;
        Some(match name {
            "kill" | "wqm.demote" => self.discard(name == "kill"),
            "ps.live" => self.fill(|_, lane| {
                // LLVM's versions differ on whether a demoted lane counts.
                Scalar::partly_open(
                    has_lane(lanes.covered, lane).into(),
                    has_lane(lanes.covered & !lanes.live, lane).into(),
                )
            }),
            "live.mask" => self.fill(|_, lane| has_lane(lanes.live, lane).into()),
            "exp" | "exp.compr" => self.export(name == "exp.compr"),
            "interp.mov" => self.parameter(),
            "interp.p1" | "interp.p2" | "interp.p1.f16" | "interp.p2.f16" => {
                self.interpolate(name.contains("p2"), name.ends_with("f16"))
            }
            _ => return None,
        })
    }

    /// A killed lane stops. A demoted one goes on as a helper while its quad has a live lane.
    fn discard(&mut self, stops: bool) -> Result<(), Stop> {
        let convention = self.code.function.calling_conv;
        if !convention.is_shader() || !stops && convention != CallingConv::Pixel {
            return Err(Stop::unsupported("discarding lanes outside a shader"));
        }
        let keeps = self.arg(0)?;
        self.decide(keeps, "the condition of a kill")?;
        let discarded = self.active & !self.slots[keeps.first].truths();
        self.lanes.live &= !discarded;
        self.lanes.running &=
            if self.code.needs_helpers { whole_quads(self.lanes.live) } else { self.lanes.live };
        self.lanes.running &= if stops { !discarded } else { !0 };
        Ok(())
    }

    fn export(&mut self, is_compressed: bool) -> Result<(), Stop> {
        let (target, enabled) = (self.immediate(0)? as u8, self.immediate(1)?);
        let (line, lanes) = (self.step.data.line, self.active & self.lanes.live);
        let is_valid_mask = self.immediate(if is_compressed { 5 } else { 7 })? != 0;
        if self.world.group != 0 || self.lanes.wave != 0 || lanes == 0 {
            return Ok(());
        }
        let channels = std::array::from_fn(|channel| {
            let (arg, index) = if is_compressed { (channel / 2, channel % 2) } else { (channel, 0) };
            has_lane(enabled, channel).then(|| self.slots[self.step.args[2 + arg].slot(index)].clone())
        });
        self.world.exports.retain(|earlier| (earlier.line, earlier.target) != (line, target));
        self.world.exports.push(Export { line, target, is_compressed, is_valid_mask, lanes, channels });
        Ok(())
    }

    /// For each lane, the bits of one of the three numbers that describe an attribute. `first` is the index of
    /// the channel among the arguments; the attribute follows it, and M0 is last.
    fn attribute(&mut self, first: usize) -> Result<impl Fn(usize, u32) -> u64 + use<>, Stop> {
        let channel = (self.immediate(first + 1)? << 2 | self.immediate(first)?) as u32;
        let (m0, seed) = (self.uniform(self.step.args.len() - 1)?, self.world.inputs.launch.seed);
        if !m0.is_sure() {
            self.world.used_garbage = true;
            self.world.choose(self.step.data.line, "interpolates with an M0 that the IR leaves open");
        }
        Ok(move |lane, which| attribute(seed, m0.bits as u32, lane, channel, which).into())
    }

    fn parameter(&mut self) -> Result<(), Stop> {
        let (which, attribute) = (self.immediate(0)? as u32, self.attribute(1)?);
        self.fill(|width, lane| {
            if which <= P0 && width == 32 { attribute(lane, which).into() } else { Scalar::open(width) }
        })
    }

    /// The first step takes I, and the second the first's result and J.
    fn interpolate(&mut self, is_second: bool, is_half: bool) -> Result<(), Stop> {
        let first = 1 + usize::from(is_second);
        let (attribute, start, weight) = (self.attribute(first)?, self.arg(0)?, self.arg(first - 1)?);
        let shift = if is_half { 16 * self.immediate(first + 2)?.min(1) } else { 0 };
        let number = |lane, which| match is_half {
            true => {
                Format::Single.nearest(Format::Half.value(attribute(lane, which) >> shift & 0xffff)).into()
            }
            false => Scalar::from(attribute(lane, which)),
        };
        let narrowing = self.real()?.flushing();
        let real = Real { output: narrowing.input, ..narrowing };
        self.try_map_to(self.step.result, [start, weight], |[start, weight], lane| {
            let (slope, start) =
                if is_second { (number(lane, P20), start) } else { (number(lane, P10), number(lane, P0)) };
            let sum = real.fma([slope, weight, start]);
            let is_narrowed = narrowing.output != real.output;
            Ok(if is_narrowed {
                narrowing.compute([sum], Slope::Monotonic, Accuracy::Ulps(1.0), |[sum]| sum)
            } else {
                sum
            })
        })
    }
}
