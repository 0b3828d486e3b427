//! Replaces runs in a list of operations by calls of host code, and owns that code.
#![allow(unsafe_code)]

use memmap2::{Mmap, MmapMut};

use super::assemble::{Function, LINE, MIDDLE_ROW};
use super::run::Run;
use super::{schedule, select};
use crate::lanes::{ALL_LANES, Row};
use crate::memory::Env;
use crate::op::{self, Op, Outcome};
use crate::registers::{Cell, Layout, Registers, Slot, row, scalar};
use crate::translate::Step;
use crate::wave::Wave;

/// Takes a wave's scalars, and its row [`MIDDLE_ROW`].
#[cfg(target_arch = "x86_64")]
pub type Entry = unsafe extern "sysv64" fn(*mut u32, *mut Row);
#[cfg(not(target_arch = "x86_64"))]
pub type Entry = unsafe fn(*mut u32, *mut Row);

/// The host code that some operations call. It must outlive them.
#[derive(Debug)]
pub struct Fused {
    _code: Mmap,
}

impl Fused {
    /// Changes nothing if no run is worth it, or the system allows no new code. The host must have AVX-512.
    pub fn new(steps: &mut Vec<Step>, wave: &Wave) -> Option<Fused> {
        // Functions that all began at the start of a page would fight over the same sets of the caches.
        let mut bytes = vec![0; steps.first()?.op.inst as usize * 5 % 48 * LINE];
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in steps.chunk_by(|a, b| a.kernel.trace.is_some() && b.kernel.trace.is_some()) {
            let range = start..start + run.len();
            start = range.end;
            // What follows a change of EXEC is scalar, but has to read the new value.
            let is_full = wave.exec() == ALL_LANES && !steps[..range.start].iter().any(Step::may_change_exec);
            let compiled = (run[0].kernel.trace.is_some() && (run.len() > 1 || steps.len() == 1))
                .then(|| compile(run, &steps[range.end..], (&wave.registers, wave.layout), is_full));
            if let Some(function) = compiled.flatten() {
                bytes.resize(bytes.len().next_multiple_of(LINE), 0);
                runs.push((range, bytes.len() + function.entry));
                bytes.extend(function.bytes);
            }
        }
        runs.first()?;
        let mut writable = MmapMut::map_anon(bytes.len()).ok()?;
        writable.copy_from_slice(&bytes);
        let code = writable.make_exec().ok()?;
        for (range, entry) in runs.into_iter().rev() {
            // SAFETY: A function of this type starts there.
            let entry = unsafe { std::mem::transmute::<*const u8, Entry>(code[entry..].as_ptr()) };
            let last = &steps[range.end - 1];
            let rows = steps[range.clone()].iter().flat_map(Step::rows).max().unwrap_or(0);
            let op = Op { run: call, native: Some(entry), result: Slot::at(rows), ..last.op };
            steps.splice(range, [last.opaque(op)]);
        }
        Some(Fused { _code: code })
    }
}

fn compile(
    run: &[Step],
    later: &[Step],
    (registers, layout): (&Registers, Layout),
    is_full: bool,
) -> Option<Function> {
    let mut traced = Run::new(registers, layout, is_full, run.len());
    for step in run {
        traced.execute(&step.op, &step.kernel, step.kernel.trace?);
    }
    let (graph, stores) = traced.finish(|cell| match cell {
        Cell::Row(row) if row::BROADCASTS.contains(&row) => true,
        Cell::Row(row::VGPRS..) | Cell::Scalar(..scalar::STATE) => true,
        temporary => Step::may_need(later, run, temporary),
    });
    select::compile(&graph, &schedule::schedule(&graph, &stores))
}

/// The handler of a fused run. In place of a result, the operation has the last row that the run names.
fn call(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op @ Op { native: Some(entry), .. }, rest @ ..] = ops else { return Outcome::Finished };
    let Registers { scalars, rows } = &mut wave.registers;
    assert!(usize::from(op.result.low) < rows.len());
    // SAFETY: The code is mapped while its list exists, and the host has its instructions. It touches only
    // scalars, and rows up to the one that was just checked.
    unsafe { entry(scalars.0.as_mut_ptr(), rows.as_mut_ptr().wrapping_add(MIDDLE_ROW.into())) };
    op::run(wave, rest, env)
}
