//! Sees how a block's memory operations lay out their lanes, so that host code can be made for just that.

use super::operator::Element;
use crate::alu::Shape;
use crate::check::race::Update;
use crate::lanes::{self, ALL_LANES, CHUNK, CHUNKS, Row};
use crate::memory::{Access, Action, Addressing, Atomic, Env, Memory, Part, Region, Space, locate, pieces};
use crate::op::{self, Op, baseline_simd};
use crate::registers::{Cell, Registers, row};
use crate::translate::Step;
use crate::wave::Wave;

/// These keep every displacement within the host's 32 bits.
const FARTHEST_CONSTANT: u32 = 1 << 21;
const WIDEST_PATTERN: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// One that lasts as long as the dispatch.
    Global(&'a Region),
    Lds,
    Scratch,
    /// The race check's table, which has a word for each of LDS.
    History(Update),
}

/// How the words in the first address register differ from lane to lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pattern {
    /// From each lane of a chunk to the next.
    pub step: u32,
    /// From lane 0 to the first lane of each chunk.
    pub starts: [u32; CHUNKS],
}

/// What an access was like once. The host code tests that it is still so.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub target: Target<'a>,
    /// Without one, each lane loads a word from anywhere, or adds to one.
    pub pattern: Option<Pattern>,
    pub element: Element,
    /// The word in all lanes of the second address register.
    pub high: u32,
    /// The four scalars from the first that the address names.
    pub scalars: [u32; 4],
}

impl Pattern {
    pub const SAME: Pattern = Pattern::even(0);

    pub const fn even(step: u32) -> Pattern {
        let chunk = CHUNK as u32 * step;
        Pattern { step, starts: [0, chunk, 2 * chunk, 3 * chunk] }
    }

    fn of(words: &Row, exec: u64, size: u32) -> Option<Pattern> {
        let starts = std::array::from_fn(|chunk| words[CHUNK * chunk].wrapping_sub(words[0]));
        let by_chunks = [size, 0].map(|step| Pattern { step, starts });
        let by_chunks = by_chunks
            .into_iter()
            .filter(|_| exec == ALL_LANES && starts.iter().all(|&start| start < WIDEST_PATTERN));
        [Pattern::even(size), Pattern::SAME].into_iter().chain(by_chunks).find(|it| it.fits(words, exec))
    }

    fn fits(self, words: &Row, exec: u64) -> bool {
        let lead = |lane: usize| {
            words[lane].wrapping_sub(self.starts[lane / CHUNK] + (lane % CHUNK) as u32 * self.step)
        };
        lanes::each(exec).all(|lane| lead(lane) == lead(lanes::first(exec)))
    }

    /// From lane 0's first byte to the end of the last lane's.
    pub fn span(self, size: u32) -> u32 {
        self.starts.into_iter().fold(0, u32::max) + (CHUNK as u32 - 1) * self.step + size
    }
}

/// The site of each step that is a simple enough access. It tries the steps on the wave's registers, without
/// any that could have another effect, and then restores them. A wrong guess only costs time.
pub fn survey<'a>(
    steps: &[Step],
    wave: &mut Wave,
    env: &mut Env,
    memory: &'a Memory,
) -> Vec<Option<Site<'a>>> {
    let Some(last) = steps.iter().rposition(Step::is_access) else { return vec![None; steps.len()] };
    let saved = wave.registers.clone();
    let mut try_step = |index: usize| {
        let step = &steps[index];
        let site = || site(&step.op, &wave.registers, env, memory);
        let site = match step.kernel.update {
            Some(update) => site()
                .filter(|site| {
                    site.pattern.is_some() && site.element == Element::Words && step.op.imm.is_multiple_of(4)
                })
                .map(|site| Site { target: Target::History(update), ..site }),
            None if !step.is_access() => None,
            None if !matches!(step.op.access.action, Action::Atomic(_)) => site(),
            None => is_sum_into_lds(steps, index).then_some(Site {
                target: Target::Lds,
                pattern: None,
                element: Element::Words,
                high: 0,
                scalars: [0; 4],
            }),
        };
        match site {
            Some(site) if step.op.access.action == Action::Load => peek(&step.op, site.target, wave, env),
            _ if step.kernel.shape != Shape::Other => _ = op::run(wave, &[step.op], env),
            _ => {}
        }
        site
    };
    let mut sites: Vec<_> = (0..=last).map(&mut try_step).collect();
    sites.resize(steps.len(), None);
    wave.registers = saved;
    sites
}

/// The commonest atomic: no other thread sees it, and its result is not wanted.
fn is_sum_into_lds(steps: &[Step], index: usize) -> bool {
    let (op, (earlier, later)) = (&steps[index].op, steps.split_at(index + 1));
    op.access == Access { addressing: Addressing::Lds, action: Action::Atomic(Atomic::Add), bytes: 4 }
        && op.result.low < row::VGPRS
        && !Step::may_need(later, earlier, Cell::Row(op.result.low))
        && op.imm.is_multiple_of(4)
}

/// Loads what is in bounds, and reports nothing.
fn peek(op: &Op, target: Target, wave: &mut Wave, env: &Env) {
    let region = match target {
        Target::Global(region) => region,
        Target::Lds => &env.lds.region,
        Target::Scratch => &wave.scratch.region,
        Target::History(_) => return,
    };
    for piece in pieces::pieces(wave, op, env) {
        let Some(offset) = region.offset(piece.address, piece.size) else { continue };
        let cell = op.access.cell(op.result.low).plus(piece.position().0);
        wave.registers.set(cell, piece.lane, region.read(offset, piece.size).value as u32);
    }
}

fn site<'a>(op: &Op, registers: &Registers, env: &Env, memory: &'a Memory) -> Option<Site<'a>> {
    use Addressing::*;
    let (access, size) = (op.access, u32::from(op.access.bytes));
    let exec = if access.is_scalar() { ALL_LANES } else { registers.exec() };
    let is_aligned = op.imm.is_multiple_of(4);
    let is_private = match access.addressing {
        _ if op.is_typed() || (op.imm as i32).unsigned_abs() > FARTHEST_CONSTANT => return None,
        Wide | Flat | Based | Lds => false,
        Scalar if access.action == Action::Load && is_aligned => false,
        Private if is_aligned => true,
        Buffer if is_aligned && op.buffer_descriptor(registers).is_usual_scratch(env.generation) => true,
        _ => return None,
    };
    let addresses =
        locate(baseline_simd(), registers, (op, access.addressing), env, Part { byte: 0, size }, exec);
    let target = match addresses.space {
        Space::Global => {
            let address = addresses.base.wrapping_add(addresses.offsets.leader(exec).into());
            let region = memory.lasting_region(address).filter(|region| region.shadow.get().is_none())?;
            region.offset(address, size).filter(|_| region.writable || access.action == Action::Load)?;
            Target::Global(region)
        }
        Space::Lds if access.addressing == Lds => Target::Lds,
        Space::Scratch if is_private && size == 4 => Target::Scratch,
        _ => return None,
    };
    let [low, high] = [op.sources[0].low, op.sources[0].high].map(|row| registers.row(row));
    let pattern = match access.is_scalar() || is_private {
        true => Some(Some(Pattern::SAME).filter(|same| same.fits(low, exec))?),
        false => Pattern::of(low, exec, size),
    };
    let element = match (size, pattern.map(|pattern| pattern.step), access.action) {
        (4, ..) if is_private => Element::Words,
        (1, Some(1), _) => Element::Bytes,
        (2, Some(2), _) => Element::Shorts,
        (4, Some(4), _) | (4, None, Action::Load) => Element::Words,
        (4.., Some(0), Action::Load) => Element::OneWord,
        _ => return None,
    };
    let scalars = registers.scalars.words(op.sources[1].low);
    Some(Site { target, pattern, element, high: high[lanes::first(exec)], scalars })
}
