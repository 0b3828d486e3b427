//! Puts missing waits into words.

use std::fmt;

use isa_spec::{Reg, RegFile};

use super::Site;
use super::counters::{Counter, Wait};
use crate::report::{Finding, Kind};

const MOST_CAUSES_SHOWN: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Problem {
    Reads(Reg),
    Overwrites(Reg),
    OverwritesSource(Reg),
    /// A callee uses a register before it has waited for its caller's loads.
    Inherited(Reg),
    UsesFill,
    Barrier,
    Vccz,
    Returns,
    ReturnsInherited,
}

pub struct Fault {
    pub problem: Problem,
    /// The instruction that is still in flight.
    pub cause: Option<u32>,
    /// The weakest wait that would do.
    pub wait: Wait,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("s_waitcnt")?;
        let mut counts = Counter::ALL.into_iter().zip(self.0).filter(|&(_, count)| count != u8::MAX);
        counts.try_for_each(|(counter, count)| write!(f, " {}({count})", counter.name()))
    }
}

impl Problem {
    fn message(self) -> String {
        match self {
            Problem::Reads(reg) => format!("{reg} is read before its load is sure to have finished"),
            Problem::Overwrites(reg) => format!("{reg} is overwritten while a load may still write it"),
            Problem::OverwritesSource(reg) => {
                format!("{reg} is overwritten before an earlier instruction is sure to have read it")
            }
            Problem::Inherited(reg) => format!("{reg} is used while a load of the caller may still write it"),
            Problem::UsesFill => "LDS is used before the load that fills it is sure to have finished".into(),
            Problem::Barrier => "the wave reaches a barrier before its LDS write is sure to be done".into(),
            Problem::Vccz => "this branch reads VCCZ while a scalar load is in flight".into(),
            Problem::Returns => "the function returns with memory operations in flight".into(),
            Problem::ReturnsInherited => "the function returns without waiting for its caller's loads".into(),
        }
    }

    fn reason(self) -> Option<&'static str> {
        match self {
            Problem::Inherited(_) => {
                Some("a caller does not wait before a call, so a function must at its entry")
            }
            Problem::Barrier => {
                Some("`s_barrier` waits for no counter, so another wave may read the old value")
            }
            Problem::Vccz => Some("on gfx6 and gfx7, a scalar load corrupts VCCZ when it finishes"),
            Problem::Returns | Problem::ReturnsInherited => {
                Some("the code that it returns to takes all earlier operations as finished")
            }
            _ => None,
        }
    }

    fn role_of_cause(self) -> String {
        match self {
            Problem::Reads(reg) | Problem::Overwrites(reg) => format!("this loads {reg}"),
            Problem::OverwritesSource(reg) => format!("this reads {reg} some time after it is issued"),
            Problem::UsesFill => "this loads into LDS".into(),
            _ => "this may still be in flight".into(),
        }
    }

    fn concerns_lanes(self) -> bool {
        match self {
            Problem::Reads(reg)
            | Problem::Overwrites(reg)
            | Problem::OverwritesSource(reg)
            | Problem::Inherited(reg) => reg.file != RegFile::Scalar || reg.overlaps(Reg::EXEC),
            Problem::Vccz => false,
            _ => true,
        }
    }
}

/// Makes one finding of the faults of an instruction, and returns the wait that cures them all.
pub fn report(faults: &[Fault], site: &mut Site) -> Wait {
    let wait = faults.iter().fold(Wait::NONE, |wait, fault| wait.and(fault.wait));
    let problem = faults[0].problem;
    let mut finding = Finding::new(Kind::Waitcnt, problem.message());
    finding.lanes = problem.concerns_lanes().then_some(site.exec);
    for fault in faults {
        let Some(line) = fault.cause.map(|cause| site.log.line(cause)) else { continue };
        if finding.related.len() < MOST_CAUSES_SHOWN
            && finding.related.iter().all(|&(shown, _)| shown != line)
        {
            finding.related.push((line, fault.problem.role_of_cause()));
        }
    }
    finding.details.extend(problem.reason().map(String::from));
    finding.details.push(format!("`{wait}` is missing before line {}", site.log.line(site.inst)));
    site.log.report(site.wave, site.inst, finding);
    wait
}

/// For the chips on which a barrier may rightly have memory operations in flight.
pub fn note_barrier(fault: &Fault, site: &mut Site) {
    let (cause, wait) = (fault.cause.map_or(0, |cause| site.log.line(cause)), fault.wait);
    site.log.note(site.inst, |line| {
        format!(
            "the LDS write of line {cause} may not be done at the barrier of line {line}; \
             if another wave reads it next, `{wait}` is missing"
        )
    });
}
