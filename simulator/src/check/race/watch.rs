//! Takes an access word by word: works out what it comes after, and reports a conflict.

use std::sync::Mutex;

use super::touch::{Kind, Touch, tag};
use super::{GlobalTouch, PAGE_WORDS, touch_of};
use crate::lanes::low_bits;
use crate::memory::pieces::{self, Piece};
use crate::memory::{Env, SharedBytes, Space};
use crate::op::Op;
use crate::report::{self, Finding};
use crate::wave::Wave;

pub fn look_closely(wave: &mut Wave, op: &Op, env: &mut Env) {
    let Ok(index) = env.races.sites.binary_search_by_key(&op.inst, |site| site.inst) else { return };
    let mut watch = Watch { wave, op, env, site: index, conflict: None, lanes: 0 };
    for piece in pieces::pieces(watch.wave, op, watch.env).into_iter().filter(|piece| piece.in_range) {
        let end = piece.address.saturating_add(piece.size.into());
        for word in piece.address / 4..end.div_ceil(4) {
            let [from, to] = [piece.address, end].map(|at| at.saturating_sub(4 * word).min(4) as u32);
            watch.word(piece, word, (low_bits(to) & !low_bits(from)) as u8);
        }
    }
    watch.report();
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
        let touch = Touch { bytes, site: self.site as u32, ..touch_of(self.wave.id.wave, self.op, phase) };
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
        let kind = touch_of(self.wave.id.wave, self.op, 0).kind;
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
