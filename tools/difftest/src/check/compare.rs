//! Compares what the code left with what the IR allows: memory, the result, and exports.

use codegen::ir::{CallingConv, Linkage};
use isa_spec::{Program, Reg, RegFile};
use simulator::{Dispatch, Group, MemorySnapshot, graphics};

use super::convention::{Field, Filling, Location};
use super::stage::Stage;
use crate::inputs::Inputs;
use crate::interpret::memory::{Byte, LINE, Store, layout};
use crate::interpret::shape::leaves;
use crate::interpret::value::{Doubt, Scalar, each_lane, has_lane};
use crate::interpret::{Export, Outcome, Races, to_memory};

/// Where the code has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// With the address that the IR knows it by.
    Global {
        address: u64,
        in_source: u64,
    },
    Lds(u32),
    Private {
        lane: usize,
        address: u32,
    },
    Result {
        reg: Reg,
        lane: usize,
    },
    /// The line is that of the code's export, if it has one for this.
    Export {
        target: u8,
        channel: usize,
        lane: usize,
        line: Option<u32>,
    },
    Survivors,
}

#[derive(Clone, Copy, Debug)]
pub struct Mismatch {
    pub spot: Spot,
    pub width: u32,
    /// `None` if the IR writes nothing there.
    pub expected: Option<Scalar>,
    pub actual: u64,
    pub is_garbage: bool,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub first: Option<Mismatch>,
    pub mismatches: u64,
    /// The values that the IR settles, at least in part.
    pub compared: u64,
    /// Some value was right although it is marked as garbage.
    pub has_lucky_garbage: bool,
}

/// What a run of the code left.
pub struct Remains<'a> {
    pub dispatch: &'a Dispatch<'a>,
    /// Global memory before the run.
    pub before: &'a MemorySnapshot,
    pub group: &'a mut Group,
}

struct Comparer<'a> {
    stage: &'a Stage<'a>,
    inputs: &'a Inputs,
    outcome: &'a Outcome<'a>,
    races: Option<&'a Races>,
    comparison: Comparison,
}

pub fn compare(
    stage: &Stage,
    inputs: &Inputs,
    outcome: &Outcome,
    races: Option<&Races>,
    remains: &mut Remains,
) -> Comparison {
    let mut comparer = Comparer { stage, inputs, outcome, races, comparison: Comparison::default() };
    comparer.global_memory(remains.dispatch);
    comparer.stray_writes(remains);
    comparer.local_memory(remains.group);
    comparer.result(remains.group);
    if stage.function.calling_conv.is_shader() {
        comparer.exports(remains.group);
    }
    comparer.comparison
}

/// Little-endian bytes, each with its garbage bits, as a number and its garbage bits.
fn assemble(bytes: impl DoubleEndedIterator<Item = (u8, u8)>) -> (u64, u64) {
    bytes.rev().fold((0, 0), |(bits, garbage), byte| {
        (bits << 8 | u64::from(byte.0), garbage << 8 | u64::from(byte.1))
    })
}

impl Comparer<'_> {
    fn note(&mut self, mismatch: Mismatch) {
        self.comparison.first.get_or_insert(mismatch);
        self.comparison.mismatches += 1;
    }

    #[inline]
    fn value(&mut self, spot: Spot, width: u32, mut expected: Scalar, (actual, garbage): (u64, u64)) {
        // Pointers compare by object and offset. Only objects with a symbol have a known place in the code.
        if expected.doubt == Doubt::Address
            && let Some(address) =
                self.stage.translate(expected.bits).filter(|&address| width == 64 && address != expected.bits)
        {
            expected = address.into();
        }
        let is_garbage = garbage & !expected.unknown(width) != 0;
        self.comparison.compared += u64::from(
            expected.unknown(width).count_ones() < width || matches!(expected.doubt, Doubt::Between(..)),
        );
        if expected.allows(actual, width) {
            self.comparison.has_lucky_garbage |= is_garbage;
        } else {
            self.note(Mismatch { spot, width, expected: Some(expected), actual, is_garbage });
        }
    }

    fn is_raced(&self, lds_of_group: Option<u64>, address: u64, size: u32) -> bool {
        self.races.is_some_and(|races| {
            (address..).take(size as usize).any(|address| races.is_unsettled(Byte { lds_of_group, address }))
        })
    }

    fn global_memory(&mut self, dispatch: &Dispatch) {
        let (module, store) = (self.stage.module, &self.outcome.memory.global);
        for line in store.lines.iter().filter(|line| line.written != 0) {
            // No one else can see these, so a compiler may drop their stores.
            let is_local = |(id, _)| {
                matches!(
                    module.globals[id as codegen::ir::GlobalId].linkage,
                    Linkage::Internal | Linkage::Private
                )
            };
            let Some(start) = self
                .stage
                .translate(line.address)
                .filter(|_| !layout::variable_at(module, line.address).is_some_and(is_local))
            else {
                continue;
            };
            // A value may reach into the next line.
            let (mut bytes, mut garbage) = ([0; LINE as usize + 8], [0; LINE as usize + 8]);
            let len = (LINE - u64::from(line.written.leading_zeros())) as usize
                + if line.doubtful == 0 { 0 } else { 8 };
            let first = line.written.trailing_zeros() as usize;
            dispatch.read_memory(start + first as u64, &mut bytes[first..len], &mut garbage[first..len]);
            for (in_source, size, expected) in store.written_values(line) {
                if !self.is_raced(None, in_source, size) {
                    let offset = (in_source - line.address) as usize;
                    let actual =
                        assemble((offset..offset + size as usize).map(|at| (bytes[at], garbage[at])));
                    self.value(
                        Spot::Global { address: start + offset as u64, in_source },
                        8 * size,
                        expected,
                        actual,
                    );
                }
            }
        }
    }

    /// The bytes that the code has changed, and the IR never writes.
    fn stray_writes(&mut self, remains: &Remains) {
        let (store, module) = (&self.outcome.memory.global, self.stage.module);
        let mut variables: Vec<(u64, u64, u64)> = (module.globals.iter())
            .filter(|(_, global)| global.space.pointer_bits() == 64)
            .filter_map(|(id, global)| {
                let in_source = layout::variable(module, id).ok()?;
                Some((self.stage.translate(in_source)?, module.pool.types.alloc_size(global.ty), in_source))
            })
            .collect();
        variables.sort_unstable();
        for change in remains.dispatch.changes_since(remains.before) {
            let mut line = None;
            for address in change {
                let below = variables[..variables.partition_point(|&(start, ..)| start <= address)].last();
                let in_source = match below.filter(|&&(start, size, _)| address - start < size) {
                    Some(&(start, _, in_source)) => in_source + (address - start),
                    None if address >> 32 == Program::BASE >> 32 => continue,
                    None => address,
                };
                line = line
                    .filter(|line: &&crate::interpret::memory::Line| line.address == in_source / LINE * LINE)
                    .or_else(|| store.line(in_source));
                if !line.is_some_and(|line| has_lane(line.written, (in_source % LINE) as usize)) {
                    let (mut byte, mut garbage) = ([0], [0]);
                    remains.dispatch.read_memory(address, &mut byte, &mut garbage);
                    let spot = Spot::Global { address, in_source };
                    self.note(Mismatch {
                        spot,
                        width: 8,
                        expected: None,
                        actual: byte[0].into(),
                        is_garbage: garbage[0] != 0,
                    });
                }
            }
        }
    }

    /// The LDS and the private memory that arguments point at, as far as the IR has touched them.
    fn local_memory(&mut self, group: &mut Group) {
        let (memory, shared) = (&self.outcome.memory, &self.inputs.argument_lds);
        if self.inputs.inherits_lds() && !shared.is_empty() {
            let spot = |key: u64| shared.contains(&(key as u32)).then_some(Spot::Lds(key as u32));
            self.local_store(&memory.lds, Some(0), spot, |key| group.read_lds(key as u32));
        }
        if let Some(frame) = memory.caller_frame() {
            let spot = |key: u64| Some(Spot::Private { lane: (key >> 32) as usize, address: key as u32 });
            self.local_store(frame, None, spot, |key| {
                group.waves_mut()[0].read_private((key >> 32) as usize, key as u32)
            });
        }
    }

    fn local_store(
        &mut self,
        store: &Store,
        lds_of_group: Option<u64>,
        spot: impl Fn(u64) -> Option<Spot>,
        mut read: impl FnMut(u64) -> (u8, u8),
    ) {
        for line in &store.lines {
            let kept = each_lane(line.made_up & !line.written)
                .map(|at| (line.address + at as u64, 1, u64::from(line.initial[at]).into()));
            for (key, size, expected) in store.written_values(line).chain(kept) {
                if let Some(spot) =
                    spot(key).filter(|_| lds_of_group.is_none() || !self.is_raced(lds_of_group, key, size))
                {
                    self.value(
                        spot,
                        8 * size,
                        expected,
                        assemble((key..key + u64::from(size)).map(&mut read)),
                    );
                }
            }
        }
    }

    fn result(&mut self, group: &mut Group) {
        let (stage, outcome, wave) = (self.stage, self.outcome, &mut group.waves_mut()[0]);
        for field in stage.placement.result.iter().filter(|_| outcome.returned_lanes != 0) {
            self.result_field(field, |reg, lane| {
                (wave.read(reg, lane).unwrap_or(0), wave.garbage(reg, lane).unwrap_or(!0))
            });
        }
        let (_, start) = stage.frame(self.inputs);
        for leaf in leaves(&stage.module.pool.types, stage.function.return_type)
            .into_iter()
            .filter(|_| stage.placement.returns_in_memory)
        {
            for lane in each_lane(outcome.returned_lanes) {
                to_memory(
                    leaf,
                    |slot| outcome.returned[slot].get(lane),
                    |offset, size, expected| {
                        let address = start + offset as u32;
                        let actual = assemble(
                            (address..address + size).map(|address| wave.read_private(lane, address)),
                        );
                        self.value(Spot::Private { lane, address }, 8 * size, expected, actual);
                    },
                );
            }
        }
    }

    fn result_field(&mut self, field: &Field, read: impl Fn(Reg, usize) -> (u32, u32)) {
        let (values, lanes) = (&self.outcome.returned[field.slot], self.outcome.returned_lanes);
        let Location::Register(reg) = field.locations[0] else { return };
        let in_scalar =
            each_lane(lanes).map(|lane| values.get(lane)).reduce(|all, value| all.or(value, field.width));
        // A helper lane may be the one that a scalar register is read from.
        let is_one_of_ours = self.stage.function.calling_conv != CallingConv::Pixel
            || values.bits.iter().all(|&bits| bits == values.bits[0])
            || !self.outcome.has_helpers;
        for lane in each_lane(lanes) {
            let expected = match in_scalar.filter(|_| reg.file == RegFile::Scalar) {
                Some(_) if !is_one_of_ours => return,
                Some(value) => value,
                None => values.get(lane),
            };
            let [low, high] = field.locations.map(|location| {
                if let Location::Register(reg) = location { read(reg, lane) } else { (0, 0) }
            });
            let (actual, garbage) =
                (u64::from(high.0) << 32 | u64::from(low.0), u64::from(high.1) << 32 | u64::from(low.1));
            let (spot, (settled, extended)) = (Spot::Result { reg, lane }, field.encode(expected.bits));
            match field.filling {
                Filling::Zeros | Filling::Sign if expected.is_sure() => {
                    self.value(spot, settled.count_ones(), extended.into(), (actual, garbage))
                }
                Filling::Widened(format) => self.value(
                    spot,
                    field.width,
                    self.stage.liberties.converted(format, expected),
                    (field.decode(actual), (garbage >> 16).min(1) * 0xffff),
                ),
                _ => self.value(spot, field.width, expected, (field.decode(actual), field.decode(garbage))),
            }
        }
    }

    fn exports(&mut self, group: &Group) {
        let (outcome, wave) = (self.outcome, &group.waves()[0]);
        for (index, export) in outcome.exports.iter().enumerate() {
            let again = |later: &&Export| later.target == export.target;
            for (channel, values) in export.channels.iter().enumerate() {
                let Some(values) = values else { continue };
                let later = outcome.exports[index + 1..]
                    .iter()
                    .filter(again)
                    .filter(|later| later.channels[channel].is_some());
                for lane in each_lane(
                    later.fold(export.lanes & outcome.survivors, |lanes, later| lanes & !later.lanes),
                ) {
                    self.exported(export, wave.exports(), (channel, lane), values.get(lane));
                }
            }
        }
        for sent in wave.exports().iter().filter(|sent| {
            sent.enabled != 0 && outcome.exports.iter().all(|export| export.target != sent.target.0)
        }) {
            let channel = sent.enabled.trailing_zeros() as usize;
            for lane in each_lane(sent.lanes & outcome.survivors).take(1) {
                let spot = Spot::Export { target: sent.target.0, channel, lane, line: Some(sent.line) };
                self.note(Mismatch {
                    spot,
                    width: 32,
                    expected: None,
                    actual: sent.values[channel][lane].into(),
                    is_garbage: false,
                });
            }
        }
        // The last export with a valid mask decides who survives, and without exports an epilogue does.
        let is_told = match outcome.exports.iter().rfind(|export| export.is_valid_mask) {
            Some(export) => export.lanes == outcome.survivors,
            None => outcome.exports.is_empty() && !self.stage.placement.result.is_empty(),
        };
        // A chip with no exports cannot say that all were killed.
        let can_tell = outcome.survivors != 0 || self.inputs.target.has_exports();
        if is_told && can_tell && self.stage.function.calling_conv == CallingConv::Pixel {
            self.value(Spot::Survivors, 64, outcome.survivors.into(), (wave.surviving_pixels(), 0));
        }
    }

    fn exported(
        &mut self,
        export: &Export,
        all_sent: &[graphics::Export],
        (channel, lane): (usize, usize),
        expected: Scalar,
    ) {
        let (target, width) = (export.target, if export.is_compressed { 16 } else { 32 });
        let is_for_it = |sent: &&graphics::Export| {
            sent.target.0 == target && has_lane(sent.enabled.into(), channel) && has_lane(sent.lanes, lane)
        };
        let sent = all_sent.iter().rfind(is_for_it);
        let spot = Spot::Export { target, channel, lane, line: sent.map(|sent| sent.line) };
        match sent {
            Some(sent) => self.value(
                spot,
                width,
                expected,
                (
                    sent.values[channel][lane].into(),
                    if has_lane(sent.garbage[channel], lane) { !0 >> (64 - width) } else { 0 },
                ),
            ),
            None if expected.may_be_garbage() => {}
            None => {
                self.note(Mismatch { spot, width, expected: Some(expected), actual: 0, is_garbage: true })
            }
        }
    }
}
