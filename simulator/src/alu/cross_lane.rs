//! Operations that move values between lanes, or between a lane and a scalar register.

use fearless_simd::Simd;
use isa_spec::{DppControl, Generation};

use super::kernel::{Kernel, Port, Rule};
use super::value::{Control, Shift64};
use crate::lanes::{self, LANES, Row};
use crate::memory::Env;
use crate::op::{self, Body, Host, Op};
use crate::registers::Place;
use crate::vectors::Vectors;
use crate::wave::Wave;

const ROW: Port = Port::vector::<u32>();
const SCALAR: Port = Port::scalar::<u32>();
const LANE: Port = Port::scalar::<Shift64>();

/// In a map of source lanes: there is no such lane.
const NO_LANE: u8 = LANES as u8;

/// For each lane, the lane that it reads.
pub type LaneMap = [u8; LANES];

/// Each lane takes the first source from the lane in the second. The flag says whether that lane exists
/// and is active; if not, the result is 0.
pub fn gather() -> Kernel {
    struct Gather;
    impl Body for Gather {
        #[inline(always)]
        fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
            let registers = &mut wave.registers;
            let (exec, from) = (registers.exec(), registers.row(op.sources[1].low));
            let mut valid = Vectors::load(simd, from).at_most(LANES as u32 - 1) & exec;
            if exec != lanes::ALL_LANES {
                let active = bytemuck::cast(lanes::expand(simd, exec));
                valid &= lanes::signs(simd, &bytemuck::cast(lanes::look_up(simd, &active, from)));
            }
            let moved = lanes::look_up(simd, registers.row(op.sources[0].low), from);
            lanes::merge(
                simd,
                registers.row_mut(op.result.low),
                lanes::select(simd, valid, &moved, &Row::ZERO),
                exec,
            );
            registers.scalars.set_pair(op.flag, valid);
            true
        }
    }
    Kernel::new(Host::handler::<Gather>, &[ROW, Port::vector::<Control<127>>()], ROW, Place::LaneMask)
        .rule(Rule::Gather)
}

/// Each active lane sends the first source to the lane in the second. The highest sender wins.
pub fn scatter() -> Kernel {
    struct Scatter;
    impl Body for Scatter {
        fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
            let (registers, mut received) = (&mut wave.registers, Row::ZERO);
            let exec = registers.exec();
            for lane in lanes::each(exec) {
                let to = registers.row(op.sources[1].low)[lane] as usize % LANES;
                received[to] = registers.row(op.sources[0].low)[lane];
            }
            lanes::merge(simd, registers.row_mut(op.result.low), received.0, exec);
            true
        }
    }
    Kernel::new(|_| op::baseline::<Scatter>, &[ROW, Port::vector::<Shift64>()], ROW, Place::None)
        .rule(Rule::Scatter)
}

/// The lane that an operation reads or writes, for the three that name one.
pub fn selected_lane(rule: Rule, wave: &Wave, op: &Op) -> usize {
    match rule {
        Rule::ReadFirstLane => lanes::first(wave.registers.exec()),
        _ => wave.registers.scalars.get(op.sources[1].low) as usize % LANES,
    }
}

struct ReadLane<const FIRST: bool>;

impl<const FIRST: bool> Body for ReadLane<FIRST> {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let lane = selected_lane(if FIRST { Rule::ReadFirstLane } else { Rule::ReadLane }, wave, op);
        let word = wave.registers.row(op.sources[0].low)[lane];
        wave.registers.scalars.set(op.result.low, word);
        true
    }
}

pub fn read_lane() -> Kernel {
    Kernel::new(|_| op::baseline::<ReadLane<false>>, &[ROW, LANE], SCALAR, Place::None).rule(Rule::ReadLane)
}

pub fn read_first_lane() -> Kernel {
    Kernel::new(|_| op::baseline::<ReadLane<true>>, &[ROW], SCALAR, Place::None).rule(Rule::ReadFirstLane)
}

pub fn write_lane() -> Kernel {
    struct WriteLane;
    impl Body for WriteLane {
        #[inline(always)]
        fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
            let (lane, word) =
                (selected_lane(Rule::WriteLane, wave, op), wave.registers.scalars.get(op.sources[0].low));
            wave.registers.row_mut(op.result.low)[lane] = word;
            true
        }
    }
    Kernel::new(|_| op::baseline::<WriteLane>, &[SCALAR, LANE], ROW, Place::None).rule(Rule::WriteLane)
}

/// Four cycles for each instruction that the wave has executed.
pub fn clock() -> Kernel {
    struct Clock;
    impl Body for Clock {
        fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
            wave.registers.scalars.set_pair(op.result.low, 4 * wave.steps);
            true
        }
    }
    Kernel::new(|_| op::baseline::<Clock>, &[], Port::scalar::<u64>(), Place::None).rule(Rule::Clock)
}

pub fn dpp_map(control: DppControl) -> LaneMap {
    std::array::from_fn(|lane| {
        let lane = lane as u8;
        let (row, column) = (lane & !15, lane & 15);
        let source = match control {
            DppControl::QuadPerm(sources) => Some(lane & !3 | sources[usize::from(lane & 3)]),
            DppControl::RowShl(by) => (column + by < 16).then_some(lane + by),
            DppControl::RowShr(by) => column.checked_sub(by).map(|column| row + column),
            DppControl::RowRor(by) => Some(row + column.wrapping_sub(by) % 16),
            DppControl::WaveShl => Some(lane + 1),
            DppControl::WaveRol => Some((lane + 1) % NO_LANE),
            DppControl::WaveShr => lane.checked_sub(1),
            DppControl::WaveRor => Some(lane.wrapping_sub(1) % NO_LANE),
            DppControl::RowMirror => Some(lane ^ 15),
            DppControl::RowHalfMirror => Some(lane ^ 7),
            DppControl::RowBcast15 => Some(row.checked_sub(1).unwrap_or(lane)),
            DppControl::RowBcast31 => Some(lane.min(31)),
            DppControl::RowNewBcast(column) => Some(row + column),
        };
        source.unwrap_or(NO_LANE)
    })
}

/// The lanes that DPP's row and bank masks let through.
pub fn dpp_enabled(row_mask: u8, bank_mask: u8) -> u64 {
    lanes::mask_where(|lane| row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1 != 0)
}

pub fn swizzle_map(pattern: u16, generation: Generation) -> LaneMap {
    let field = |first_bit: u16| (pattern >> first_bit & 31) as u8;
    std::array::from_fn(|lane| {
        let (half, lane) = (lane as u8 & 32, lane as u8 & 31);
        let source = match pattern {
            0xe000.. if generation >= Generation::Gfx9 => {
                lane.reverse_bits() >> 3 >> field(0).count_ones() | lane & field(0)
            }
            0xc000.. if generation >= Generation::Gfx9 => {
                let by = if pattern & 1 << 10 != 0 { 32 - field(5) } else { field(5) };
                lane & field(0) | (lane + by) & !field(0)
            }
            0x8000.. => lane & !3 | field(2 * u16::from(lane & 3)) & 3,
            _ => (lane & field(0) | field(5)) ^ field(10),
        };
        half | source & 31
    })
}
