//! Intrinsics through which lanes see each other.

use codegen::ir::{BinaryOp, FloatPredicate, IntPredicate};

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::code::Operand;
use crate::interpret::integer::{IntOp, Operation};
use crate::interpret::shape::slot_widths;
use crate::interpret::step::Cx;
use crate::interpret::value::{ALL_LANES, LANES, Scalar, each_lane, has_lane, low_bits, whole_quads};

/// The number that LLVM gives `icmp eq`.
const FIRST_INTEGER_PREDICATE: usize = 32;

/// The lane from which a DPP control makes a lane read, if there is one.
fn dpp_source(control: usize, lane: usize) -> Result<Option<usize>, Stop> {
    let (row, column, count) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < 16).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - count) % 16),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + count),
        _ => return Err(Stop::unsupported(format!("DPP control {control:#x}"))),
    })
}

/// The rows that a broadcast does not reach. The manuals do not say what they read.
pub fn unspecified_dpp_rows(control: usize) -> usize {
    match control {
        0x142 => 0b1,
        0x143 => 0b11,
        _ => 0,
    }
}

fn swizzle_source(pattern: usize, lane: usize) -> Result<usize, Stop> {
    match pattern {
        0..0x8000 => Ok(lane & 32 | (lane & pattern | pattern >> 5) & 31 ^ pattern >> 10),
        0x8000..0xc000 => Ok(lane & !3 | pattern >> (2 * (lane & 3)) & 3),
        _ => Err(Stop::unsupported(format!("swizzle pattern {pattern:#x}"))),
    }
}

impl Cx<'_, '_> {
    /// The lanes that are sure to take part. Helpers do only where a derivative needs them.
    fn present(&self) -> u64 {
        let is_sure = self.step.is_in_quads || self.step.whole_wave.is_some();
        if is_sure { self.active } else { self.active & self.lanes.live }
    }

    pub(super) fn lane_operation(&mut self, name: &str) -> Handled {
        let done = match name {
            "mbcnt.lo" | "mbcnt.hi" => {
                return Some(self.count_below(if name == "mbcnt.hi" { 32 } else { 0 }));
            }
            "inverse.ballot" => return Some(self.inverse_ballot()),
            "set.inactive" | "wwm" | "strict.wwm" | "strict.wqm" | "wqm" | "softwqm" => {
                return Some(self.copy_first_operand());
            }
            "readlane" => return Some(self.read_lane()),
            "writelane" => return Some(self.write_lane()),
            "readfirstlane" => self.read_first_lane(),
            "ballot" => self.arg(0).and_then(|truth| self.ballot(|cx, lane| Ok(cx.get(truth, 0, lane)))),
            "icmp" | "fcmp" => self.compare_all(name == "fcmp"),
            "wqm.vote" => self.vote_in_quads(),
            "mov.dpp" | "update.dpp" => self.dpp(usize::from(name == "update.dpp")),
            "ds.swizzle" => self.immediate(1).and_then(|pattern| {
                self.gather(self.arg(0)?, |_, lane| swizzle_source(pattern as usize, lane).map(Some))
            }),
            "ds.bpermute" => self.args().and_then(|[address, data]| {
                self.gather(data, |cx, lane| Ok(cx.addressed_lane(address, lane)))
            }),
            "ds.permute" => self.permute(),
            _ => self.reduce_wave(name.strip_prefix("wave.reduce.")?),
        };
        if self.is_irreducible && self.lanes.running.count_ones() > 1 {
            return Some(done.and_then(|()| self.leave_open()));
        }
        Some(done)
    }

    /// In whole-wave mode, where the result has a value in the lanes that are not active too.
    pub fn set_inactive(&mut self) -> Result<(), Stop> {
        let ([value, other], result) = (self.args()?, self.step.result);
        self.copy_lanes(result, other, ALL_LANES);
        self.copy(result, value);
        let unsure = if self.is_irreducible { ALL_LANES } else { self.active & !self.lanes.live };
        for (index, width) in slot_widths(self.types(), result.ty).enumerate() {
            each_lane(unsure).for_each(|lane| self.set(result, index, lane, Scalar::open(width)));
        }
        Ok(())
    }

    fn count_below(&mut self, first: u32) -> Result<(), Stop> {
        let add = Operation::new(IntOp::Binary(BinaryOp::Add), 32);
        self.try_map_to(self.step.result, self.args()?, |[mask, base], lane| {
            let below = low_bits(lane as u32) >> first;
            let unknown = if mask.unknown(32) & below == 0 { 0 } else { 63 };
            add.on_scalars([
                Scalar::derived((mask.bits & below).count_ones().into(), unknown, &[mask]),
                base,
                Scalar::ZERO,
            ])
        })
    }

    fn inverse_ballot(&mut self) -> Result<(), Stop> {
        let mask = self.uniform(0)?;
        self.fill(|_, lane| mask.field(64, lane as u32, 1))
    }

    /// Gives each lane the value of another, or an open one if that is unknown or takes no part.
    fn gather(
        &mut self,
        data: Operand,
        source: impl Fn(&Self, usize) -> Result<Option<usize>, Stop>,
    ) -> Result<(), Stop> {
        let (result, present) = (self.step.result, self.present());
        for lane in each_lane(self.active) {
            let source = source(self, lane)?.filter(|&source| has_lane(present, source));
            self.world.used_garbage |= source.is_none();
            for (index, width) in (0..result.count).zip(result.element.word_widths().cycle()) {
                self.set(
                    result,
                    index,
                    lane,
                    source.map_or(Scalar::open(width), |source| self.get(data, index, source)),
                );
            }
        }
        Ok(())
    }

    fn chosen_lane(&self) -> Result<Option<usize>, Stop> {
        let choice = self.uniform(1)?;
        Ok((choice.is_sure() && choice.bits < LANES as u64).then_some(choice.bits as usize))
    }

    fn read_lane(&mut self) -> Result<(), Stop> {
        let (data, source) = (self.arg(0)?, self.chosen_lane()?);
        let is_settled = !self.is_irreducible;
        self.gather(data, |_, lane| Ok(source.filter(|&source| is_settled || source == lane)))
    }

    fn write_lane(&mut self) -> Result<(), Stop> {
        let ([value, _, old], result) = (self.args()?, self.step.result);
        let target = self.chosen_lane()?;
        if !target.is_some_and(|target| has_lane(self.active, target)) {
            self.world.choose(self.step.data.line, "may write a lane that is not active");
        }
        let Some(target) = target else { return self.leave_open() };
        self.copy(result, old);
        for (index, width) in slot_widths(self.types(), result.ty)
            .enumerate()
            .filter(|_| has_lane(self.active, target))
            .collect::<Vec<_>>()
        {
            self.set(result, index, target, self.any_of(value, index, self.active, width));
        }
        Ok(())
    }

    /// A value that is that of one of some lanes.
    fn any_of(&self, operand: Operand, index: usize, lanes: u64, width: u32) -> Scalar {
        let values = each_lane(lanes).map(|lane| self.get(operand, index, lane));
        values.reduce(|all, value| all.or(value, width)).unwrap_or(Scalar::open(width))
    }

    fn read_first_lane(&mut self) -> Result<(), Stop> {
        let (data, result) = (self.arg(0)?, self.step.result);
        let candidates = match self.step.whole_wave {
            // The compiler may read the lane before it switches the others on.
            Some(known) if known & 1 == 0 => ALL_LANES,
            _ => self.active & low_bits(self.present().trailing_zeros() + 1),
        };
        for (index, width) in slot_widths(self.types(), result.ty).enumerate() {
            let value = self.any_of(data, index, candidates, width);
            each_lane(self.active).for_each(|lane| self.set(result, index, lane, value));
        }
        Ok(())
    }

    /// The lanes in which something holds, and those of which that is not known.
    fn poll(&mut self, truth: impl Fn(&Self, usize) -> Result<Scalar, Stop>) -> Result<(u64, u64), Stop> {
        let (present, mut holds, mut unknown) = (self.present(), 0, 0);
        for lane in each_lane(self.active) {
            let value = truth(self, lane)?;
            self.world.used_garbage |= value.may_be_garbage();
            holds |= (value.bits & 1) << lane;
            unknown |= if value.is_poison() { ALL_LANES } else { value.unknown(1) << lane };
        }
        Ok((holds & present, unknown | holds & !present))
    }

    fn ballot(&mut self, truth: impl Fn(&Self, usize) -> Result<Scalar, Stop>) -> Result<(), Stop> {
        let (holds, unknown) = self.poll(truth)?;
        self.fill(|width, _| Scalar::partly_open(holds & low_bits(width), unknown & low_bits(width)))
    }

    fn compare_all(&mut self, is_float: bool) -> Result<(), Stop> {
        let ([a, b], code) = (self.args()?, self.immediate(2)? as usize);
        let operands = move |cx: &Self, lane| [a, b].map(|operand| cx.get(operand, 0, lane));
        if is_float && let Some(&predicate) = FloatPredicate::ALL.get(code) {
            let real = self.real()?;
            return self.ballot(|cx, lane| Ok(real.compare(predicate, operands(cx, lane))));
        }
        match IntPredicate::ALL
            .get(code.wrapping_sub(FIRST_INTEGER_PREDICATE))
            .filter(|_| !is_float && a.count == 1)
        {
            Some(&predicate) => self.ballot(|cx, lane| {
                let [left, right] = operands(cx, lane);
                Operation { result_width: 1, ..Operation::new(IntOp::Compare(predicate), a.element.width) }
                    .on_scalars([left, right, Scalar::ZERO])
            }),
            None => self.leave_open(),
        }
    }

    /// The code may take the vote on a lane mask that has stale bits in the lanes which are not active.
    fn vote_in_quads(&mut self) -> Result<(), Stop> {
        let truth = self.arg(0)?;
        let (holds, unknown) = self.poll(|cx, lane| Ok(cx.get(truth, 0, lane)))?;
        let (sure, possible) = (whole_quads(holds & !unknown), whole_quads(unknown | !self.present()));
        self.fill(|_, lane| {
            Scalar::partly_open(has_lane(sure, lane).into(), has_lane(possible & !sure, lane).into())
        })
    }

    /// `source` is the index of the operand that moves. Before it there may be the value for lanes not written.
    fn dpp(&mut self, source: usize) -> Result<(), Stop> {
        let (data, result) = (self.arg(source)?, self.step.result);
        let (control, rows, banks) =
            (self.immediate(source + 1)?, self.immediate(source + 2)?, self.immediate(source + 3)?);
        let zeroes = self.immediate(source + 4)? != 0;
        self.gather(data, |_, lane| dpp_source(control as usize, lane))?;
        for lane in each_lane(self.active) {
            let is_enabled = has_lane(rows, lane / 16) && has_lane(banks, lane / 4 % 4);
            if is_enabled
                && dpp_source(control as usize, lane)?.is_some_and(|from| has_lane(self.active, from))
            {
                continue;
            }
            for (index, width) in (0..result.count).zip(result.element.word_widths().cycle()) {
                let old =
                    if source == 0 { Scalar::open(width) } else { self.get(self.step.args[0], index, lane) };
                let value = match is_enabled {
                    true if has_lane(unspecified_dpp_rows(control as usize) as u64, lane / 16) => {
                        Scalar::open(width)
                    }
                    true if zeroes => Scalar::ZERO,
                    _ => old,
                };
                self.set(result, index, lane, value);
            }
        }
        Ok(())
    }

    fn addressed_lane(&self, address: Operand, lane: usize) -> Option<usize> {
        let address = self.get(address, 0, lane);
        address.is_sure().then_some(address.bits as usize / 4 % LANES)
    }

    /// Of several lanes that send to one, the highest wins. A lane that none sends to gets zero.
    fn permute(&mut self) -> Result<(), Stop> {
        let ([address, data], mut received) = (self.args()?, [Scalar::ZERO; LANES]);
        for lane in each_lane(self.active) {
            let Some(target) = self.addressed_lane(address, lane).filter(|_| has_lane(self.present(), lane))
            else {
                return self.leave_open();
            };
            received[target] = self.get(data, 0, lane);
        }
        self.fill(|_, lane| received[lane])
    }

    fn reduce_wave(&mut self, name: &str) -> Result<(), Stop> {
        let data = self.arg(0)?;
        let op = match name {
            _ if data.count > 1 => None,
            "umin" => Some(IntOp::Pick(IntPredicate::Ult)),
            "umax" => Some(IntOp::Pick(IntPredicate::Ugt)),
            "min" => Some(IntOp::Pick(IntPredicate::Slt)),
            "max" => Some(IntOp::Pick(IntPredicate::Sgt)),
            "add" | "and" | "or" | "xor" => BinaryOp::from_keyword(name).map(IntOp::Binary),
            _ => None,
        };
        let operation = Operation::new(
            op.ok_or_else(|| Stop::unsupported(format!("the wave reduction `{name}`")))?,
            data.element.width,
        );
        let mut values = each_lane(self.active).map(|lane| self.get(data, 0, lane));
        let first = values.next().unwrap_or_default();
        let total = values.try_fold(first, |all, next| operation.on_scalars([all, next, Scalar::ZERO]))?;
        let has_helpers = self.present() != self.active;
        self.fill(|width, _| if has_helpers { total.left_open(width) } else { total })
    }
}
