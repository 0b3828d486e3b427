//! The `race` check: two waves touch the same byte with no barrier between, and one of them writes.
//!
//! Each word remembers one access. Assembly does not say which loads and stores are atomic, so order is
//! inferred generously: a wave that polls a word, or gets a value back from an atomic, comes after all that
//! the word's last writer has done. Two stores of one value do not conflict.

mod sites;
mod touch;

use std::sync::Mutex;

use fearless_simd::Simd;
use isa_spec::Program;
use rustc_hash::FxHashMap;
use sites::Site;
use touch::{Kind, Touch, tag};

use crate::lanes::low_bits;
use crate::memory::pieces::{self, Piece};
use crate::memory::{Access, Action, Addressing, Env, Part, SharedBytes, Space, Window, locate};
use crate::op::{self, Body, Handler, Host, Op};
use crate::registers::Slot;
use crate::report::{self, Finding};
use crate::vectors::Vectors;
use crate::wave::Wave;

const PAGE_WORDS: u64 = 64;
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

    /// The operation that has to run before an access, if it is watched. It has the site in place of a result.
    pub fn lookout(&self, access: &Op, host: Host) -> Option<Op> {
        let index = self.sites.binary_search_by_key(&access.inst, |site| site.inst).ok()?;
        let is_plain = self.global.is_none() && !self.sites[index].polls && !self.sites[index].returns;
        let run: Handler = match access.access {
            Access { bytes, .. } if !is_plain || !bytes.is_multiple_of(4) => op::general::<Lookout<false>>,
            Access { addressing: Addressing::Lds, .. } => host.handler::<Lookout<true>>(),
            _ => host.handler::<Lookout<false>>(),
        };
        Some(Op { run, result: Slot::at(index.min(tag::LAST_SITE as usize) as u16), ..*access })
    }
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

    #[inline(always)]
    fn lds_phase(&self) -> u32 {
        self.phase % tag::LAST_PHASE + 1
    }
}

#[inline(always)]
fn touch_of(wave: &Wave, op: &Op, phase: u32) -> Touch {
    let kind = match op.access.action {
        Action::Load => Kind::Read,
        Action::Store => Kind::Write,
        Action::Atomic(_) => Kind::Atomic,
    };
    Touch { phase, kind, several: false, bytes: 0xf, wave: wave.id.wave as u8, site: op.result.low.into() }
}

/// The packed touches after a new one, unless some lane needs a closer look.
#[inline(always)]
fn marked<S: Simd>(old: Vectors<S>, touch: Touch, exec: u64) -> Option<Vectors<S>> {
    const KIND: u32 = 3 << tag::KIND;
    let (mine, older) = (Vectors::splat(old.simd(), touch.packed()), (touch.phase << tag::PHASE) - 1);
    if old.are_at_most(older, exec) {
        return Some(mine);
    }
    let (current, difference) = (exec & !old.at_most(older), old ^ mine);
    let own = (difference & OWNER).equal_to(0);
    let harmless = match touch.kind {
        Kind::Write => own,
        // A read and an atomic differ in both bits.
        _ => own & !(difference & KIND).equal_to(KIND) | (difference & KIND).equal_to(0),
    };
    if current & !harmless != 0 {
        return None;
    }
    Some(if current & !own == 0 {
        old.max(mine)
    } else {
        (old | 1 << tag::SEVERAL).select(current & !own, old.max(mine))
    })
}

/// `PLAIN` says that the addressing is [`Addressing::Lds`].
struct Lookout<const PLAIN: bool>;

impl<const PLAIN: bool> Body for Lookout<PLAIN> {
    /// Takes whole words of LDS that no other wave has touched in this phase, or only in the same harmless way.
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
        if !addresses.are_plain(exec) || !(addresses.offsets & 3).are_zero(exec) {
            return false;
        }
        let touch = touch_of(wave, op, env.history.lds_phase());
        for byte in (0..size).step_by(4) {
            let Some(window) = Window::<S, u32, 1>::new(table, byte.into(), addresses.offsets, exec) else {
                return false;
            };
            let Some(new) = marked(window.load()[0], touch, exec) else { return false };
            window.store([new], false);
        }
        true
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let Ok(index) = env.races.sites.binary_search_by_key(&op.inst, |site| site.inst) else { return true };
        let mut watch = Watch { wave, op, env, site: index, conflict: None, lanes: 0 };
        for piece in pieces::pieces(watch.wave, op, watch.env).into_iter().filter(|piece| piece.in_range) {
            let end = piece.address.saturating_add(piece.size.into());
            for word in piece.address / 4..end.div_ceil(4) {
                let [from, to] = [piece.address, end].map(|at| at.saturating_sub(4 * word).min(4) as u32);
                watch.word(piece, word, (low_bits(to) & !low_bits(from)) as u8);
            }
        }
        watch.report();
        true
    }
}

struct Watch<'a, 'env> {
    wave: &'a mut Wave,
    op: &'a Op,
    env: &'a mut Env<'env>,
    site: usize,
    /// The first piece that conflicts, with the earlier access and its work-group if that is another.
    conflict: Option<(Piece, Touch, Option<u32>)>,
    lanes: u64,
}

impl Watch<'_, '_> {
    fn touch(&self, phase: u32, bytes: u8) -> Touch {
        let touch = Touch { bytes, site: self.site as u32, ..touch_of(self.wave, self.op, phase) };
        if self.env.races.sites[self.site].polls { Touch { kind: Kind::Poll, ..touch } } else { touch }
    }

    fn word(&mut self, piece: Piece, word: u64, bytes: u8) {
        match piece.space {
            Space::Lds if word < u64::from(self.env.lds.limit / 4) => {
                self.lds_word(piece, 4 * word as usize, bytes)
            }
            Space::Global => self.global_word(piece, word, bytes),
            _ => {}
        }
    }

    fn lds_word(&mut self, piece: Piece, offset: usize, bytes: u8) {
        let (new, size) = (self.touch(self.env.history.lds_phase(), bytes), self.env.lds.limit as usize);
        let mut table = self.env.history.lds.take().unwrap_or_else(|| SharedBytes::new(vec![0; size]));
        let tag = &mut table.as_mut_slice().as_chunks_mut().0[offset / 4];
        *tag =
            self.within_group(piece, Touch::unpacked(u32::from_le_bytes(*tag)), new).packed().to_le_bytes();
        self.env.history.lds = Some(table);
    }

    fn global_word(&mut self, piece: Piece, word: u64, bytes: u8) {
        let Some(Ok(mut pages)) = self.env.races.global.as_ref().map(Mutex::lock) else { return };
        let page = pages.entry(word / PAGE_WORDS).or_insert_with(|| Box::new([GlobalTouch::default(); _]));
        let old = &mut page[(word % PAGE_WORDS) as usize];
        let (new, group) =
            (self.touch(self.env.history.phase | 1 << 31, bytes), self.wave.group_index as u32);
        if old.touch.phase == 0 || old.group == group && !old.several_groups {
            *old =
                GlobalTouch { touch: self.within_group(piece, old.touch, new), group, several_groups: false };
            return;
        }
        self.env.history.follows_other_groups |= self.acquires(old.touch);
        if !self.env.history.follows_other_groups {
            self.judge(piece, (old.touch, Some(old.group)), new);
        }
        *old = match old.touch.followed_by(new, true) {
            kept if kept == new => GlobalTouch { touch: new, group, several_groups: false },
            kept => GlobalTouch { touch: kept, several_groups: kept.several, ..*old },
        };
    }

    /// Returns what to remember.
    fn within_group(&mut self, piece: Piece, old: Touch, new: Touch) -> Touch {
        if old.phase != new.phase {
            return new;
        }
        let is_other = old.wave != new.wave || old.several;
        let (acquires, follows) = (self.acquires(old), &mut self.env.history.follows);
        if is_other && acquires {
            let before = if old.several { !0 } else { follows[usize::from(old.wave)] | 1 << old.wave };
            follows[usize::from(new.wave)] |= before;
        }
        let followed = follows[usize::from(new.wave)];
        if is_other && followed & if old.several { !0 } else { 1 << old.wave } == 0 {
            self.judge(piece, (old, None), new);
        }
        old.followed_by(new, is_other)
    }

    /// Whether this access learns from an earlier one how far its wave has come.
    fn acquires(&self, old: Touch) -> bool {
        let site = self.env.races.sites[self.site];
        site.polls && old.kind != Kind::Read || site.returns && old.kind == Kind::Atomic
    }

    fn judge(&mut self, piece: Piece, (old, group): (Touch, Option<u32>), new: Touch) {
        if old.conflicts_with(new)
            && !(old.kind == Kind::Write && new.kind == Kind::Write && self.changes_nothing(piece))
        {
            self.lanes |= 1 << piece.lane;
            self.conflict.get_or_insert((piece, old, group));
        }
    }

    fn changes_nothing(&mut self, piece: Piece) -> bool {
        let first = self.op.access.cell(self.op.sources[2].low);
        let data = piece.bits_of(first, |cell| self.wave.registers.get(cell, piece.lane));
        let place = pieces::resolve(&mut self.wave.scratch, self.env, piece.space, piece.address, piece.size);
        place.is_some_and(|(region, offset)| region.read(offset, piece.size).value == data)
    }

    fn report(&mut self) {
        let Some((piece, old, group)) = self.conflict else { return };
        if !self.env.log.is_new(report::Kind::Race, self.op.inst) {
            return;
        }
        let is_known = piece.space == Space::Global || old.site < tag::LAST_SITE;
        let cause = self.env.races.sites.get(old.site as usize).filter(|_| is_known);
        let kind = touch_of(self.wave, self.op, 0).kind;
        // A read that was kept as a write also stands for an atomic, whose place is forgotten.
        let (cause, earlier) = match cause {
            Some(site) if site.only_reads && kind == Kind::Read => (None, Kind::Atomic),
            Some(site) if site.only_reads => (cause, Kind::Read),
            _ => (cause, old.kind),
        };
        let ((verb, _), (earlier_verb, past)) = (verbs(kind), verbs(earlier));
        let other = match group {
            Some(group) if u64::from(group) == self.wave.group_index => "another work-group".into(),
            Some(group) => format!("work-group {group}"),
            None if u32::from(old.wave) == self.wave.id.wave => "another wave".into(),
            None => format!("wave {}", old.wave),
        };
        let space = if piece.space == Space::Lds { "LDS address" } else { "address" };
        let gap = if group.is_some() { "and nothing orders work-groups" } else { "with no barrier between" };
        let message = format!(
            "wave {} {verb} {space} {:#x}, which {other} {past} {gap}",
            self.wave.id.wave, piece.address
        );
        let mut finding = Finding { lanes: Some(self.lanes), ..Finding::new(report::Kind::Race, message) };
        finding.related.extend(
            cause.map(|site| (self.env.log.line(site.inst), format!("{other} {earlier_verb} it here"))),
        );
        if piece.space == Space::Global {
            finding
                .details
                .push(self.env.memory.describe(piece.address, |index| self.env.log.argument_name(index)));
        }
        finding.details.extend(group.is_none().then(|| "an `s_barrier` is missing between the two".into()));
        self.env.log.report(self.wave, self.op.inst, finding);
    }
}

fn verbs(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Poll | Kind::Read => ("reads", "read"),
        Kind::Atomic => ("updates", "updated"),
        Kind::Write => ("writes", "wrote"),
    }
}
