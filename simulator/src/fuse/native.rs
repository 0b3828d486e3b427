//! A block's operations as pieces of host code and lists of handlers, and the calls into that code.
#![allow(unsafe_code)]

use memmap2::{Mmap, MmapMut};

use super::assemble::MIDDLE_ROW;
use super::site::{Site, Target};
use crate::lanes::Row;
use crate::memory::{Action, Env, Local};
use crate::registers::{Registers, Scalars, scalar};
use crate::translate::{List, Step};
use crate::wave::Wave;

/// Takes a wave's scalars, and its row [`MIDDLE_ROW`]. Returns false, having changed nothing, if a test fails.
#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*mut u32, *mut Row) -> bool;
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe fn(*mut u32, *mut Row) -> bool;

/// What a function does with LDS or with scratch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    #[default]
    None,
    Reads,
    Writes,
}

#[derive(Clone, Copy, Debug, Default)]
struct Views {
    lds: Use,
    scratch: Use,
    history: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Where the function starts in the code.
    entry: usize,
    /// How many of the pieces that follow do the same in its place, if it returns false.
    pub fallbacks: usize,
    /// The memories that it has to be shown, if there are any.
    views: Option<Views>,
}

impl Call {
    pub fn new(entry: usize, steps: &[Step], sites: &[Option<Site>]) -> Call {
        let mut views: Option<Views> = None;
        for (step, site) in steps.iter().zip(sites) {
            let usage = if step.op.access.action == Action::Load { Use::Reads } else { Use::Writes };
            let raise = |known: &mut Use| *known = usage.max(*known);
            match site.map(|site| site.target) {
                Some(Target::Lds) => raise(&mut views.get_or_insert_default().lds),
                Some(Target::Scratch) => raise(&mut views.get_or_insert_default().scratch),
                Some(Target::History(_)) => views.get_or_insert_default().history = true,
                Some(Target::Global(_)) | None => {}
            }
        }
        Call { entry, fallbacks: 0, views }
    }
}

#[derive(Debug)]
pub enum Piece {
    Native(Call),
    Handlers(List),
}

#[derive(Debug)]
pub struct Fused {
    /// A function that does all the work, unless it returns false. Then the pieces do.
    whole: Option<Call>,
    pieces: Vec<Piece>,
    code: Mmap,
    /// How many rows the wave had that the code was made for.
    rows: usize,
}

#[inline(always)]
fn set_view(scalars: &mut Scalars, slot: u16, view: [usize; 3]) {
    (0..3).for_each(|i| scalars.set_pair(slot + 2 * i, view[usize::from(i)] as u64));
}

/// Tells host code where a local memory is, and which of its offsets hold no garbage.
#[inline(always)]
fn show(local: &Local, usage: Use, scalars: &mut Scalars, slot: u16) {
    if usage != Use::None {
        let (bytes, clean) = (&local.region.bytes, local.clean_run());
        set_view(scalars, slot, [bytes.address(), clean.start, clean.end.min(bytes.len())]);
        if usage == Use::Writes {
            local.region.mark_written();
        }
    }
}

impl Fused {
    /// Returns nothing if the system allows no new code.
    pub(super) fn new(mut pieces: Vec<Piece>, code: &[u8], wave: &Wave) -> Option<Fused> {
        let mut writable = MmapMut::map_anon(code.len()).ok()?;
        writable.copy_from_slice(code);
        let whole = match pieces[..] {
            [Piece::Native(call), ref rest @ ..] if call.fallbacks == rest.len() => Some(call),
            _ => None,
        };
        pieces.drain(..usize::from(whole.is_some()));
        Some(Fused { whole, pieces, code: writable.make_exec().ok()?, rows: wave.registers.rows.len() })
    }

    /// As [`List::run`].
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, env: &mut Env) -> Option<u16> {
        if self.run_whole(wave, env) { None } else { self.run_pieces(wave, env) }
    }

    /// Returns false, having changed nothing, unless one function did everything.
    #[inline(always)]
    pub fn run_whole(&self, wave: &mut Wave, env: &mut Env) -> bool {
        matches!(&self.whole, Some(call) if self.call(call, wave, env))
    }

    #[inline(never)]
    fn run_pieces(&self, wave: &mut Wave, env: &mut Env) -> Option<u16> {
        let mut pieces = &self.pieces[..];
        while let [piece, rest @ ..] = pieces {
            pieces = rest;
            match piece {
                Piece::Native(call) if self.call(call, wave, env) => pieces = &rest[call.fallbacks..],
                Piece::Native(_) => {}
                Piece::Handlers(list) => {
                    if let Some(resume) = list.run(wave, env) {
                        return Some(resume);
                    }
                }
            }
        }
        None
    }

    #[inline(always)]
    fn call(&self, call: &Call, wave: &mut Wave, env: &mut Env) -> bool {
        let Registers { scalars, rows } = &mut wave.registers;
        assert!(rows.len() >= self.rows);
        if let Some(views) = call.views {
            show(env.lds, views.lds, scalars, scalar::LDS_VIEW);
            show(&wave.scratch, views.scratch, scalars, scalar::SCRATCH_VIEW);
            if views.history {
                let (table, touch) = env.history.view(wave.id.wave);
                set_view(
                    scalars,
                    scalar::HISTORY_VIEW,
                    table.map_or([0; 3], |it| [it.address(), 0, it.len()]),
                );
                scalars.set(scalar::TOUCH, touch);
            }
        }
        // SAFETY: A function of this type starts there, made only on a host that has its instructions. It touches
        // scalars, rows that the wave was just seen to have, and memory within bounds that it tests: those just shown, or
        // those of a region of the dispatch, which outlives its machines and so this code.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.as_ptr().add(call.entry));
            entry(scalars.0.as_mut_ptr(), rows.as_mut_ptr().wrapping_add(MIDDLE_ROW.into()))
        }
    }
}
