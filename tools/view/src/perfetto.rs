//! The waves of a timed run in the Trace Event format, which ui.perfetto.dev opens.
//!
//! A compute unit is a process, and each of its wave slots a thread. Waits nest inside their wave.

use std::collections::BTreeSet;
use std::io::{self, Write};

use isa_spec::Program;
use serde_json::{Value, json};
use simulator::timing::{Span, Timeline};

use crate::timing::stall_names;

/// Orders slots by SIMD. Viewers treat 0 as special, and take a thread that has a process's number for its main one.
fn thread(span: &Span) -> u32 {
    let (simd, slot) = span.place();
    100_000 + 100 * span.unit + 20 * simd + slot
}

pub fn write(mut out: impl Write, timeline: &Timeline, clock_mhz: u32, program: &Program) -> io::Result<()> {
    // Viewers round to nanoseconds. Rounding the ends alike keeps what nests in cycles nested.
    let nanoseconds = |cycle: u64| cycle * 1000 / u64::from(clock_mhz);
    let slice = |span: &Span, name: &str, args: Value| {
        let (start, end) = (nanoseconds(span.start), nanoseconds(span.end));
        let (ts, dur) = (start as f64 / 1e3, (end - start) as f64 / 1e3);
        json!({"ph": "X", "pid": span.unit + 1, "tid": thread(span), "ts": ts, "dur": dur, "name": name, "args": args})
    };
    let places: BTreeSet<_> =
        timeline.waves.iter().map(|span| (span.unit, thread(span), span.place())).collect();
    let units: BTreeSet<_> = places.iter().map(|&(unit, ..)| unit).collect();
    let units = units.into_iter().map(|unit| {
        json!({"ph": "M", "pid": unit + 1, "name": "process_name", "args": {"name": format!("compute unit {unit}")}})
    });
    let slots = places.iter().map(|(unit, thread, (simd, slot))| {
        let args = json!({"name": format!("SIMD {simd} slot {slot}")});
        json!({"ph": "M", "pid": unit + 1, "tid": thread, "name": "thread_name", "args": args})
    });
    let waves = timeline.waves.iter().map(|span| {
        slice(
            span,
            &format!("group {} wave {}", span.group, span.wave),
            json!({"cycles": span.end - span.start}),
        )
    });
    let waits = timeline.waits.iter().map(|wait| {
        let args = json!({"cycles": wait.span.end - wait.span.start, "line": program.insts[wait.inst as usize].line});
        slice(&wait.span, stall_names(wait.cause).1, args)
    });
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (index, event) in units.chain(slots).chain(waves).chain(waits).enumerate() {
        write!(out, "{}\n{event}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
