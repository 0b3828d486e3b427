//! One work-group's run as a list of events, which traces, pages and the debugger all read.
//!
//! [`record`] first makes an ordinary run, so that a trace never changes a verdict, and then steps the same
//! interpreter through the same inputs. Ordinary runs know nothing of this module.

mod capture;
mod events;
mod marks;
mod nesting;
mod record;

pub use events::{Area, Cause, Ending, Mark, Motion, Place, Recording, Step, Touch, Value, WaveTrace};
pub use record::{Scope, record, replay};

/// The most steps of one wave that a recording may hold.
pub const MOST_STEPS: u64 = 2_000_000;

fn is_pixel_shader(dispatch: &crate::Dispatch) -> bool {
    dispatch.convention.entry().is_some_and(|entry| entry.stage == isa_spec::Stage::Pixel)
}
