//! Puts a mismatch into words, and finds the instruction that is to blame by running the code again.

use isa_spec::{Inst, Program, Reg};
use simulator::graphics::ExportTarget;
use simulator::{Dispatch, Finding, Group, Kind, Machine, MemorySnapshot, Status, WaveId};

use super::compare::{Mismatch, Spot};
use super::stage::Stage;
use crate::inputs::Inputs;
use crate::interpret::Races;
use crate::interpret::format::Format;
use crate::interpret::memory::{Byte, layout};
use crate::interpret::value::{Doubt, Scalar, each_lane, float_rank};

/// The most instructions to step through.
const LONGEST_REPLAY: u64 = 20_000_000;
const TURN: u64 = 1 << 14;

/// The last instruction that changed a value.
pub struct Writer {
    pub line: u32,
    exec: u64,
    wave: WaveId,
    /// Of the lanes that write there by themselves, the last.
    pub lane: Option<usize>,
}

impl Writer {
    /// Names its lane unless that is the one expected.
    pub fn describe(&self, expected: Option<usize>) -> String {
        let by = self
            .lane
            .filter(|_| self.lane != expected)
            .map_or(String::new(), |lane| format!(" in lane {lane}"));
        format!("line {} wrote it{by}, with EXEC = {:#018x}", self.line, self.exec)
    }
}

/// Runs a dispatch again from the memory that it had `before`. The spot ends up with `value`.
pub fn find_writer(
    program: &Program,
    (dispatch, before): (&Dispatch, &MemorySnapshot),
    spot: Spot,
    width: u32,
    value: u64,
) -> Option<Writer> {
    let mut replay =
        Replay { program, dispatch, machine: Machine::new(dispatch), spot, size: width.div_ceil(8) as usize };
    dispatch.restore_memory(before);
    replay.find_writer().or_else(|| replay.find_idle_writer(before, value))
}

fn read(spot: Spot, size: usize, dispatch: &Dispatch, group: &mut Group) -> ([u8; 8], [u8; 8]) {
    let (mut bytes, mut garbage) = ([0; 8], [0; 8]);
    for index in 0..size {
        (bytes[index], garbage[index]) = match spot {
            Spot::Global { address, .. } => {
                let (mut byte, mut unknown) = ([0], [0]);
                dispatch.read_memory(address + index as u64, &mut byte, &mut unknown);
                (byte[0], unknown[0])
            }
            Spot::Lds(address) => group.read_lds(address + index as u32),
            Spot::Private { lane, address } => {
                group.waves_mut()[0].read_private(lane, address + index as u32)
            }
            Spot::Result { reg, lane } => {
                let word = group.waves()[0].read(Reg { index: reg.index + index as u16 / 4, ..reg }, lane);
                (word.unwrap_or(0).to_le_bytes()[index % 4], 0)
            }
            Spot::Export { .. } | Spot::Survivors => (0, 0),
        };
    }
    (bytes, garbage)
}

fn may_write(inst: &Inst, spot: Spot) -> bool {
    matches!(spot, Spot::Result { .. })
        || ["store", "atomic", "ds_"].iter().any(|part| inst.spec.mnemonic.contains(part))
}

struct Replay<'a> {
    program: &'a Program,
    dispatch: &'a Dispatch<'a>,
    machine: Machine<'a>,
    spot: Spot,
    size: usize,
}

impl Replay<'_> {
    fn find_writer(&mut self) -> Option<Writer> {
        let (mut writer, mut steps) = (None, 0);
        let groups = if matches!(self.spot, Spot::Global { .. }) { self.dispatch.group_count() } else { 1 };
        for index in 0..groups {
            let mut group = self.dispatch.start_group(index);
            while !group.is_over() {
                for wave in 0..group.waves().len() {
                    let end = steps + TURN;
                    while steps < end && group.waves()[wave].status() == Status::Ready {
                        let id = WaveId { group: self.dispatch.grid().group_id(index), wave: wave as u32 };
                        writer = self.step(&mut group, id).or(writer);
                        steps += 1;
                    }
                }
                if steps > LONGEST_REPLAY {
                    return None;
                }
            }
        }
        writer
    }

    /// Finds a store of the value that was there already.
    fn find_idle_writer(&mut self, before: &MemorySnapshot, value: u64) -> Option<Writer> {
        let Spot::Global { address, .. } = self.spot else { return None };
        self.dispatch.restore_memory(before);
        self.dispatch.write_memory(address, &(!value).to_le_bytes()[..self.size]);
        self.find_writer()
    }

    fn step(&mut self, group: &mut Group, id: WaveId) -> Option<Writer> {
        let (wave, state) = (id.wave as usize, &group.waves()[id.wave as usize]);
        let inst = state
            .next_inst()
            .map(|index| &self.program.insts[index])
            .filter(|inst| may_write(inst, self.spot));
        let (Some(inst), exec) = (inst, state.exec()) else {
            self.machine.step(group, wave);
            return None;
        };
        let (old, earlier) =
            (self.read(group), matches!(self.spot, Spot::Global { .. }).then(|| group.waves()[wave].clone()));
        self.machine.step(group, wave);
        let new = self.read(group);
        if new == old {
            return None;
        }
        // A plain store can be made again for one lane at a time, and then for all.
        let mut lane = None;
        if let (Some(earlier), Spot::Global { address, .. }) =
            (earlier.filter(|_| inst.spec.mnemonic.contains("store")), self.spot)
        {
            for lanes in each_lane(exec).map(|lane| 1 << lane).chain([exec]) {
                self.dispatch.write_memory(address, &old.0[..self.size]);
                group.waves_mut()[wave] = earlier.clone();
                group.waves_mut()[wave].set_exec(lanes);
                self.machine.step(group, wave);
                lane = if lanes.is_power_of_two() && self.read(group).0 != old.0 {
                    Some(lanes.ilog2() as usize)
                } else {
                    lane
                };
            }
        }
        Some(Writer { line: inst.line, exec, wave: id, lane })
    }

    fn read(&self, group: &mut Group) -> ([u8; 8], [u8; 8]) {
        read(self.spot, self.size, self.dispatch, group)
    }
}

pub fn number(bits: u64, width: u32) -> String {
    let hex = format!("{bits:#0digits$x}", digits = 2 + width.div_ceil(4) as usize);
    let float = match width {
        32 => Some(f64::from(f32::from_bits(bits as u32)).abs())
            .filter(|size| (1e-9..1e9).contains(size))
            .map(|_| f32::from_bits(bits as u32).to_string()),
        64 => Some(Format::Double.value(bits))
            .filter(|value| (1e-9..1e9).contains(&value.abs()))
            .map(|value| value.to_string()),
        _ => None,
    };
    match float {
        Some(float) => format!("{hex} ({float} as a float)"),
        None if (10..1 << 16).contains(&bits) => format!("{hex} ({bits})"),
        None => hex,
    }
}

fn allowed(value: Scalar, width: u32) -> String {
    match value.doubt {
        Doubt::None => number(value.bits, width),
        Doubt::Nan(_) => "a NaN".into(),
        Doubt::Between(low, high) => {
            let count = float_rank(high, width).abs_diff(float_rank(low, width)) + 1;
            format!("one of the {count} floats from {} to {}", number(low, width), number(high, width))
        }
        _ => format!("{}, apart from the bits {:#x}", number(value.bits, width), value.unknown(width)),
    }
}

/// An address by the variable that it is in, or by the nearest argument that points into its address space.
fn name_address(
    stage: &Stage,
    inputs: &Inputs,
    address: u64,
    lane: usize,
    space: Option<codegen::ir::AddressSpace>,
) -> Option<String> {
    if let Some((id, offset)) = layout::variable_at(stage.module, address) {
        return Some(format!("byte {offset} of @{}", stage.module.globals[id].name));
    }
    let pointers =
        stage.function.params.iter().zip(&inputs.args).enumerate().filter_map(|(index, (param, slots))| {
            let own = stage
                .module
                .pool
                .types
                .address_space(param.ty)
                .filter(|&own| space.map_or(own.pointer_bits() == 64, |space| space == own));
            own.map(|_| (address.wrapping_sub(slots[0].bits[lane]).cast_signed(), index, param))
        });
    let (offset, index, param) = pointers
        .filter(|(offset, ..)| offset.unsigned_abs() < 1 << 34)
        .min_by_key(|&(offset, ..)| (offset < 0, offset.unsigned_abs()))?;
    Some(if param.name.is_empty() {
        format!("byte {offset} of argument {index}")
    } else {
        format!("byte {offset} of %{}", param.name)
    })
}

fn place(stage: &Stage, inputs: &Inputs, spot: Spot, lane: usize) -> String {
    use codegen::ir::AddressSpace;
    let named = |kind: &str, address: u64, in_source: u64, space| match name_address(
        stage, inputs, in_source, lane, space,
    ) {
        Some(name) => format!("{name} ({kind} {address:#x})"),
        None => format!("{kind} {address:#x}"),
    };
    match spot {
        Spot::Global { address, in_source } => named("address", address, in_source, None),
        Spot::Lds(address) => named("LDS address", address.into(), address.into(), Some(AddressSpace::LOCAL)),
        Spot::Private { address, .. }
            if stage.placement.returns_in_memory && address >= stage.frame(inputs).1 =>
        {
            format!("byte {} of the result", address - stage.frame(inputs).1)
        }
        Spot::Private { address, .. } => {
            named("private address", address.into(), address.into(), Some(AddressSpace::PRIVATE))
        }
        Spot::Result { reg, .. } => format!("the result in {reg}"),
        Spot::Export { target, channel, .. } => format!("channel {channel} of {}", ExportTarget(target)),
        Spot::Survivors => "the mask of the pixels that survive".into(),
    }
}

/// `before` is the memory of the dispatch before it ran, and `races` come from a run of the IR.
pub fn explain(
    stage: &Stage,
    inputs: &Inputs,
    run: (&Dispatch, &MemorySnapshot),
    races: &Races,
    mismatch: Mismatch,
    count: u64,
) -> Finding {
    let Mismatch { spot, width, expected, actual, is_garbage } = mismatch;
    let in_source = match spot {
        Spot::Global { in_source, .. } => races.last_writer(Byte { lds_of_group: None, address: in_source }),
        Spot::Lds(address) => races.last_writer(Byte { lds_of_group: Some(0), address: address.into() }),
        _ => None,
    };
    let is_replayed = !matches!(spot, Spot::Export { .. } | Spot::Survivors);
    let writer = is_replayed.then(|| find_writer(stage.program, run, spot, width, actual)).flatten();
    let lane = match spot {
        Spot::Private { lane, .. } | Spot::Result { lane, .. } | Spot::Export { lane, .. } => Some(lane),
        _ => in_source.map(|(_, who)| who.lane).or(writer.as_ref().and_then(|writer| writer.lane)),
    };
    let has = match spot {
        Spot::Export { line: None, .. } => "is not exported".into(),
        _ if is_garbage => format!("is garbage, here {}", number(actual, width)),
        _ => format!("is {}", number(actual, width)),
    };
    let wanted =
        expected.map_or("writes nothing there".into(), |value| format!("gives {}", allowed(value, width)));
    let (who, place) = (
        lane.map_or(String::new(), |lane| format!("in lane {lane}, ")),
        place(stage, inputs, spot, lane.unwrap_or(0)),
    );
    let mut finding = Finding::new(Kind::Mismatch, format!("{who}{place} {has}, but the IR {wanted}"));
    finding.lanes = lane.map(|lane| 1 << lane);
    finding.line =
        if let Spot::Export { line, .. } = spot { line } else { writer.as_ref().map(|writer| writer.line) };
    let has_several_waves = inputs.grid.group_count() > 1 || inputs.grid.waves_per_group() > 1;
    let source_wave =
        in_source.map(|(group, who)| WaveId { group: inputs.grid.group_id(group), wave: who.wave as u32 });
    finding.wave = source_wave.or(writer.as_ref().map(|writer| writer.wave)).filter(|_| has_several_waves);
    match writer {
        Some(writer) => finding.details.push(writer.describe(lane)),
        None if is_replayed => finding.details.push("no instruction was seen to write it".into()),
        None => {}
    }
    finding
        .details
        .extend(in_source.map(|(_, who)| format!("the IR writes it at line {} of the source", who.line)));
    finding.details.extend((count > 1).then(|| format!("{count} values differ in all")));
    finding
}
