//! The `race` check: two waves touch the same byte with no barrier between, and one of them writes.
//!
//! Each word remembers one access. Assembly does not say which loads and stores are atomic, so order is
//! inferred generously: a wave that polls a word, or gets a value back from an atomic, comes after all that
//! the word's last writer has done. Two stores of one value do not conflict.

mod sites;
mod touch;
mod watch;

use std::sync::Mutex;

use fearless_simd::Simd;
use isa_spec::Program;
use rustc_hash::FxHashMap;
use sites::Site;
use touch::{Kind, Touch, tag};

use crate::alu::number::{Word, choose};
use crate::alu::value::Halves;
use crate::fuse::{Sources, Trace};
use crate::lanes::{LANES, Words, low_bits};
use crate::memory::{Action, Addressing, Env, Part, SharedBytes, Space, Window, locate};
use crate::op::{self, Body, Handler, Host, Op};
use crate::registers::Slot;
use crate::vectors::Vectors;
use crate::wave::Wave;

const PAGE_WORDS: u64 = 64;
const POLLS: u16 = 2;
/// The bits of a packed touch that say whose it is.
const OWNER: u32 = 1 << tag::SEVERAL | 0xf << tag::WAVE;

/// What the check knows about a whole dispatch.
#[derive(Debug, Default)]
pub struct Races {
    /// In program order.
    sites: Vec<Site>,
    /// Present if global memory is watched.
    global: Option<Mutex<FxHashMap<u64, Box<[GlobalTouch; PAGE_WORDS as usize]>>>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct GlobalTouch {
    touch: Touch,
    group: u32,
    /// Other work-groups did the same.
    several_groups: bool,
}

impl Races {
    pub fn new(program: &Program, code: std::ops::Range<usize>, watches_global: bool) -> Races {
        Races {
            sites: sites::sites(program, code, watches_global),
            global: watches_global.then(Mutex::default),
        }
    }

    /// Whether an instruction looks like a wait for a flag or a lock.
    pub fn polls(&self, inst: u32) -> bool {
        self.sites.binary_search_by_key(&inst, |site| site.inst).is_ok_and(|index| self.sites[index].polls)
    }

    /// The operation that has to run before an access, if it is watched. In place of a result it has the site, and
    /// [`POLLS`] or whether it returns a value.
    pub fn lookout(&self, access: &Op, host: Host) -> Option<Op> {
        let index = self.sites.binary_search_by_key(&access.inst, |site| site.inst).ok()?;
        let Site { polls, returns, .. } = self.sites[index];
        let run: Handler = match access.access.addressing {
            _ if self.global.is_some() => op::general::<Lookout<false>>,
            Addressing::Lds => host.handler::<Lookout<true>>(),
            _ => host.handler::<Lookout<false>>(),
        };
        Some(Op {
            run,
            result: Slot {
                low: index.min(tag::LAST_SITE as usize) as u16,
                high: if polls { POLLS } else { u16::from(returns) },
            },
            ..*access
        })
    }

    /// What a lookout does to each word of the table, if that is all it does until it has doubts.
    pub fn update(&self, lookout: &Op) -> Option<Update> {
        fn trace<const WRITES: bool>(sources: &mut Sources) -> crate::fuse::Results {
            let (old, wave) = (sources.take::<u32>(), sources.take::<u32>());
            followed::<_, WRITES>(old, wave | sources.take::<u32>()).into()
        }
        let trace = if lookout.access.action == Action::Store { trace::<true> } else { trace::<false> };
        let is_plain =
            self.global.is_none() && lookout.result.high == 0 && lookout.access.addressing == Addressing::Lds;
        is_plain.then(|| Update { trace, site: touch_of(0, lookout, 0).packed() })
    }
}

/// The common case of a lookout, for host code.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// Takes a word of the table, the wave's part of a touch and the site's. Returns the new word, and a doubt.
    pub trace: Trace,
    pub site: u32,
}

/// What the check knows about one work-group.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// A packed [`Touch`] for each word of LDS, from the first access on.
    lds: Option<SharedBytes>,
    /// Counts barriers. It goes on from one work-group to the next, so that the table is seldom cleared.
    phase: u32,
    /// For each wave, the waves that it is known to come after in this phase.
    follows: [u16; 16],
    follows_other_groups: bool,
}

impl History {
    #[inline]
    pub fn pass_barrier(&mut self) {
        (self.phase, self.follows) = (self.phase.wrapping_add(1), [0; _]);
        if let Some(lds) = self.lds.as_mut().filter(|_| self.phase.is_multiple_of(tag::LAST_PHASE)) {
            lds.as_mut_slice().fill(0);
        }
    }

    pub fn restart(&mut self) {
        self.pass_barrier();
        self.follows_other_groups = false;
    }

    /// The table for LDS, and a wave's part of the touches that it makes now.
    #[inline(always)]
    pub fn view(&self, wave: u32) -> (Option<&SharedBytes>, u32) {
        (self.lds.as_ref(), Touch { phase: self.lds_phase(), wave: wave as u8, ..Touch::default() }.packed())
    }

    #[inline(always)]
    fn lds_phase(&self) -> u32 {
        self.phase % tag::LAST_PHASE + 1
    }
}

#[inline(always)]
fn touch_of(wave: u32, op: &Op, phase: u32) -> Touch {
    let kind = match op.access.action {
        Action::Load => Kind::Read,
        Action::Store => Kind::Write,
        Action::Atomic(_) => Kind::Atomic,
    };
    Touch { phase, kind, several: false, bytes: 0xf, wave: wave as u8, site: op.result.low.into() }
}

/// [`Touch::followed_by`] for a packed touch of a whole word, and 1 if that needs a closer look.
#[inline(always)]
fn followed<W: Word, const WRITES: bool>(old: W, new: W) -> Halves<W> {
    let (bits, kind) = (|mask: u32| W::of(mask.into()), W::of(3 << tag::KIND));
    let is_current = (new & bits(!0 << tag::PHASE)).is_at_most(old);
    let (is_other, kinds) = (((old ^ new) & bits(OWNER)).is_nonzero(), (old ^ new) & kind);
    // A read and an atomic differ in both bits.
    let is_doubtful = if WRITES { is_other } else { is_other & kinds.is_nonzero() | kinds.equals(kind) };
    let joined = old | choose(is_other, bits(1 << tag::SEVERAL), bits(0xf << tag::BYTES));
    let kept = choose(is_current & !kinds.is_nonzero(), joined, old.greater(new));
    Halves { low: kept, high: W::one_if(is_current & is_doubtful) }
}

/// The packed touches after a new one, unless some lane needs a closer look.
#[inline(always)]
fn marked<S: Simd>(old: Vectors<S>, touch: Touch, exec: u64) -> Option<Vectors<S>> {
    let (simd, new) = (old.simd(), touch.packed());
    if old.are_at_most((touch.phase << tag::PHASE) - 1, exec) {
        return Some(Vectors::splat(simd, new));
    }
    let (mut words, mut doubts) = (old.words(), [0; LANES]);
    for (word, doubt) in words.iter_mut().zip(&mut doubts) {
        let after = if touch.kind == Kind::Write {
            followed::<_, true>(*word, new)
        } else {
            followed::<_, false>(*word, new)
        };
        (*word, *doubt) = (after.low, after.high);
    }
    Vectors::load(simd, &doubts).are_zero(exec).then_some(Vectors::load(simd, &words))
}

/// Records accesses to parts of words. Returns false if some lane needs a closer look.
#[inline(always)]
fn mark_bytes<S: Simd>(window: &Window<S, u32, 1>, offsets: &Words, size: u32, touch: Touch) -> bool {
    let mut is_harmless = true;
    window.replace_each(|lane, [packed]| {
        let (old, new) = (
            Touch::unpacked(packed),
            Touch { bytes: (low_bits(size) << (offsets[lane] % 4)) as u8, ..touch },
        );
        let is_other = old.wave != new.wave || old.several;
        [match old.phase == new.phase {
            // The closer look has to find the later lanes as they were.
            _ if !is_harmless => packed,
            false => new.packed(),
            true if is_other && old.conflicts_with(new) => {
                is_harmless = false;
                packed
            }
            true => old.followed_by(new, is_other).packed(),
        }]
    });
    is_harmless
}

/// `PLAIN` says that the addressing is [`Addressing::Lds`].
struct Lookout<const PLAIN: bool>;

impl<const PLAIN: bool> Body for Lookout<PLAIN> {
    /// Takes words of LDS that no other wave has touched in this phase, or only in the same harmless way.
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (exec, size) = (wave.registers.exec(), op.access.bytes.into());
        if exec == 0 {
            return true;
        }
        let addresses = locate(
            simd,
            &wave.registers,
            (op, if PLAIN { Addressing::Lds } else { op.access.addressing }),
            env,
            Part { byte: 0, size },
            exec,
        );
        if addresses.space != Space::Lds {
            return addresses.elsewhere.are_zero(exec);
        }
        let Some(table) = env.history.lds.as_ref() else { return false };
        if op.result.high == POLLS
            || !addresses.are_plain(exec)
            || !(addresses.offsets & (size.min(4) - 1)).are_zero(exec)
        {
            return false;
        }
        let touch = touch_of(wave.id.wave, op, env.history.lds_phase());
        if size < 4 {
            let Some(window) = Window::new(table, 0, addresses.offsets & !3, exec) else { return false };
            return mark_bytes(&window, &addresses.offsets.words(), size, touch);
        }
        for byte in (0..size).step_by(4) {
            let Some(window) = Window::<S, u32, 1>::new(table, byte.into(), addresses.offsets, exec) else {
                return false;
            };
            let Some(new) = marked(window.load()[0], touch, exec) else { return false };
            window.store([new], false);
            if op.result.high != 0 && !(new & 1 << tag::SEVERAL).are_zero(exec) {
                env.history.follows[usize::from(touch.wave)] = !0;
            }
        }
        true
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        watch::look_closely(wave, op, env);
        true
    }
}
