//! Carries unknown bits through an operation of the texture unit.

use super::request::{Request, Task, option};
use super::unit::{conversion_input, unconverted};
use crate::lanes::{self, ALL_LANES};
use crate::memory::Env;
use crate::op::Op;
use crate::registers::{Cell, Registers, scalar};
use crate::shadow::Shadow;
use crate::wave::Wave;

/// Updates a shadow, by default the wave's own, for an operation that is about to run.
///
/// Garbage in the idle lanes of a quad is left to the `helper-lane` check, which knows whose fault it is.
pub fn propagate(other: Option<&mut Shadow>, wave: &mut Wave, env: &Env, op: &Op) {
    let (exec, registers) = (wave.exec(), &wave.registers);
    let neighbours = if other.is_some() { ALL_LANES } else { exec };
    let shadow = other.unwrap_or(&mut wave.shadow);
    let is_conversion = matches!(Request(op.imm).task(), Task::Decode | Task::Encode);
    let request = if Request(op.imm).has_image() { op.texture(registers, env).1 } else { Request(op.imm) };
    let in_row = |(register, used): (u16, u32)| {
        let cell = Cell::Row(op.sources[0].low + register);
        (cell, shadow.lanes_using(cell, used))
    };
    let across_quad = |(cell, lanes): (Cell, u64)| (cell, lanes::whole_quads(lanes & neighbours));
    let (mut unknown, mut origin) = (0, None);
    let causes = request.source_registers().map(in_row);
    for (cell, lanes) in causes.chain(request.derivative_registers().map(in_row).map(across_quad)) {
        unknown |= lanes & exec;
        origin = origin.or_else(|| (lanes & exec != 0).then(|| shadow.origin(cell, op.inst)));
    }
    let descriptor = op.descriptor_cells().find(|&cell| shadow.lanes_using(cell, !0) != 0);
    let unsure = shadow.scalars.pair(scalar::EXEC);
    let exec_cell = (unsure != 0).then_some(Cell::Scalar(scalar::EXEC + u16::from(unsure as u32 == 0)));
    let origin = descriptor.or(exec_cell).map(|cell| shadow.origin(cell, op.inst)).or(origin);
    let whole = unsure | if descriptor.is_some() { exec } else { 0 };
    let in_part = if is_conversion { unknown & !whole } else { 0 };
    for cell in op.texture_results() {
        match cell {
            Cell::Row(row) => shadow.set_lanes(row, exec | unsure, whole | unknown),
            Cell::Scalar(_) => shadow.set(cell, 0, if descriptor.is_some() { !0 } else { 0 }),
        }
        origin.into_iter().for_each(|origin| shadow.set_origin(cell, origin));
    }
    lanes::each(in_part).for_each(|lane| convert(shadow, registers, op, lane));
}

/// A component with an unknown bit becomes wholly unknown, and leaves the others alone.
fn convert(shadow: &mut Shadow, registers: &Registers, op: &Op, lane: usize) {
    let (request, format) = (Request(op.imm), op.format(registers));
    let input = conversion_input(op, |row| shadow.get(Cell::Row(row), lane));
    let used = if request.has(option::D16) { 0xffff } else { !0 };
    let spread = |bits: u32, to: u32| if bits != 0 { to } else { 0 };
    let output = match request.task() {
        _ if request.has(option::PACKED) => unconverted(input, format, request.has(option::SIGNED)),
        Task::Decode => [0, 1, 2, 3].map(|channel| {
            format.component(channel).map_or(0, |component| spread(format.unpack(input)[component], used))
        }),
        _ => format.pack(format.deselect(input.map(|bits| spread(bits & used, !0)))),
    };
    for (row, channel) in (op.result.low..).zip(request.result_channels()) {
        shadow.set(Cell::Row(row), lane, output[channel]);
    }
}
