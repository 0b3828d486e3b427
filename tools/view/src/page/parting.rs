//! Finds where two runs on the same inputs part.

use std::collections::BTreeMap;

use isa_spec::{Format, Reg};
use simulator::trace::{Area, Ending, Motion, Place, WaveTrace};

use super::data::RemarkData;
use crate::trace::names::spell_address;
use crate::trace::{Run, effects};

/// The same point in both runs, and what each does there.
type Parting = [(Place, String); 2];

/// For each run, remarks on the steps at which it parts from the other. The page opens at the first.
pub(super) fn remarks(runs: [&Run; 2]) -> [Vec<RemarkData>; 2] {
    if runs.iter().any(|run| focus(run).steps.is_empty()) {
        return Default::default();
    }
    let partings = [(stores(runs).or_else(|| exports(runs)), false), (lanes(runs), true)];
    [0, 1].map(|side| {
        let remark = |(parting, is_cause): &(Option<Parting>, bool)| {
            let (place, text) = &parting.as_ref()?[side];
            Some(RemarkData::new(*place, None, *is_cause, text))
        };
        partings.iter().filter_map(remark).collect()
    })
}

fn focus(run: &Run) -> &WaveTrace {
    &run.recording.waves[run.recording.focus]
}

fn place(run: &Run, step: usize) -> Place {
    Place { wave: run.recording.focus, step: step.min(focus(run).steps.len() - 1) }
}

/// The last store to a byte.
#[derive(Clone, Copy)]
struct Stored {
    time: u64,
    place: Place,
    lane: u8,
    byte: u8,
    /// All that the lane stored with it, and where that starts.
    value: (u64, i64),
}

/// LDS and scratch are left out, since each program may lay them out in its own way.
fn stored_bytes(run: &Run) -> BTreeMap<(Area, i64), Stored> {
    let mut bytes = BTreeMap::new();
    for (wave, trace) in run.recording.waves.iter().enumerate() {
        for (step, time) in trace.steps.iter().map(|step| step.time).enumerate() {
            let stores =
                trace.touches(step).iter().filter(|touch| touch.motion != Motion::Load && touch.exists);
            for touch in stores.filter(|touch| matches!(touch.area, Area::Argument(_) | Area::Global)) {
                for (offset, byte) in (touch.offset..).zip(touch.value.to_le_bytes()).take(touch.size.into())
                {
                    let (place, value) = (Place { wave, step }, (touch.value, touch.offset));
                    let new = Stored { time, place, lane: touch.lane, byte, value };
                    let known = bytes.entry((touch.area, offset)).or_insert(new);
                    *known = if known.time <= time { new } else { *known };
                }
            }
        }
    }
    bytes
}

/// The earliest store whose bytes stay, and differ from what the other run leaves there.
fn stores(runs: [&Run; 2]) -> Option<Parting> {
    let is_whole = |trace: &WaveTrace| trace.skipped == 0 && trace.ending == Ending::Ended;
    if !runs.iter().all(|run| run.recording.waves.iter().all(is_whole)) {
        return None;
    }
    let bytes = runs.map(stored_bytes);
    let at = |address| bytes.each_ref().map(|bytes| bytes.get(address).copied());
    let pairs = bytes.iter().flat_map(BTreeMap::keys).map(|address| (address, at(address)));
    let differing = pairs.filter(|(_, [left, right])| left.map(|it| it.byte) != right.map(|it| it.byte));
    let (&(area, offset), pair) =
        differing.min_by_key(|(_, [left, right])| left.or(*right).map(|it| it.time))?;
    Some([0, 1].map(|side| match pair[side] {
        Some(Stored { place, lane, value: (value, start), .. }) => (
            place,
            format!("the results differ: lane {lane} leaves {value:#x} at {}", spell_address(area, start)),
        ),
        None => {
            let text = format!("the results differ: nothing is stored at {}", spell_address(area, offset));
            (place(runs[side], usize::MAX), text)
        }
    }))
}

/// The first exports that differ in their lanes or values.
fn exports(runs: [&Run; 2]) -> Option<Parting> {
    let [left, right] = runs.map(|run| {
        let trace = focus(run);
        let sent = move |step: usize| {
            let (inst, exec) = (run.inst(trace, step), trace.steps[step].exec);
            let sources = inst.uses(run.program.target).into_iter().filter(|used| used.reg != Reg::EXEC);
            let values =
                sources.flat_map(|used| effects::singles(used.reg)).filter_map(|reg| trace.value(reg, step));
            let words = values.flat_map(|value| {
                (0..64).filter(move |lane| exec >> lane & 1 != 0).map(move |lane| value.get(lane))
            });
            (step, (exec, words.collect::<Vec<_>>()))
        };
        (0..trace.steps.len()).filter(move |&step| run.inst(trace, step).spec.format == Format::Exp).map(sent)
    });
    let (left, right) = left.zip(right).find(|(left, right)| left.1 != right.1)?;
    let text = "the results differ: the other run exports something else";
    Some([(place(runs[0], left.0), text.into()), (place(runs[1], right.0), text.into())])
}

/// The first change of EXEC that the other run does not make. Changes do not depend on how registers are named.
fn lanes(runs: [&Run; 2]) -> Option<Parting> {
    let changes = runs.map(|run| {
        let trace = focus(run);
        let all = (0..trace.steps.len()).map(|step| (step, trace.exec_after(step)));
        all.filter(|&(step, exec)| exec != trace.steps[step].exec).collect::<Vec<_>>()
    });
    let exec = |side: usize, index: usize| changes[side].get(index).map(|&(_, exec)| exec);
    let index =
        (0..changes[0].len().max(changes[1].len())).find(|&index| exec(0, index) != exec(1, index))?;
    let goes_on = |trace: &WaveTrace| match trace.ending {
        Ending::Spins => trace.exec_after(trace.steps.len() - 1) != 0,
        ending => ending == Ending::Cut,
    };
    let is_cut = |side: usize| exec(side, index).is_none() && goes_on(focus(runs[side]));
    let is_late = |side: usize| focus(runs[side]).skipped > 0;
    (!(0..2).any(|side| is_cut(side) || is_late(side))).then(|| {
        [0, 1].map(|side| match changes[side].get(index) {
            Some(&(step, _)) => (
                place(runs[side], step),
                "the lanes differ: this is the first change of EXEC that is not alike".into(),
            ),
            None => {
                let last = changes[side].last().map_or(0, |&(step, _)| step);
                (
                    place(runs[side], last),
                    "the lanes differ: after this, only the other run changes EXEC".into(),
                )
            }
        })
    })
}
