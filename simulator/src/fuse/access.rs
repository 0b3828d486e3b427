//! Adds a memory operation to a run, behind tests that it is like its [`Site`], in bounds, and away from garbage.

use super::assemble::LINE;
use super::graph::Term;
use super::operator::{Address, Comparison, Element, Operator, Passage, Reading, Relation, Width};
use super::run::{Check, Run};
use super::site::{Pattern, Site, Target};
use crate::check::race::Update;
use crate::lanes::{CHUNKS, LANES};
use crate::memory::{Action, Addressing, Region};
use crate::op::Op;
use crate::registers::{row, scalar};

/// The bytes that the accesses from one place reach, which one pair of tests covers.
pub struct Reach {
    /// Added to each displacement, it gives an offset in the memory.
    offset: Term,
    /// The offsets that may be used.
    usable: [Term; 2],
    displacements: std::ops::Range<i64>,
}

/// A row that has been seen to follow a pattern in some lanes, and what that makes its lane 0.
pub struct Lead {
    chunks: [Term; CHUNKS],
    pattern: Pattern,
    lanes: Term,
    word: Term,
}

fn word(value: u32) -> Term {
    Term::Constant(value.into())
}

fn wide(value: i64) -> Term {
    Term::Constant(value as u64)
}

impl Run<'_> {
    fn add(&self, width: Width, a: Term, b: Term) -> Term {
        self.apply(Operator::Add, width, &[a, b])
    }

    fn widened(&self, word: Term) -> Term {
        self.apply(Operator::Join, Width::Wide, &[word, Term::ZERO])
    }

    fn holds(&self, a: Term, relation: Relation, b: Term, (reading, operands): (Reading, Width)) -> Term {
        self.apply(
            Operator::Compare(Comparison { relation, is_negated: false, reading, operands }),
            Width::Bit,
            &[a, b],
        )
    }

    pub fn require(&mut self, a: Term, relation: Relation, b: Term) {
        let holds = self.holds(a, relation, b, (Reading::Unsigned, Width::Word));
        self.checks.push(Check::Holds(holds));
    }

    fn require_aligned(&mut self, offset: Term) {
        self.require(self.apply(Operator::And, Width::Word, &[offset, word(3)]), Relation::Equal, Term::ZERO);
    }

    /// The union of the active lanes of a row, in one chunk.
    pub fn any_bits(&self, chunk: impl Fn(u8) -> Term) -> Term {
        self.folded(Operator::Or, chunk)
    }

    fn folded(&self, operator: Operator, chunk: impl Fn(u8) -> Term) -> Term {
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| self.merged(chunk(i), Term::ZERO, i));
        let join = |a, b| self.apply(operator, Width::Word, &[a, b]);
        join(join(a, b), join(c, d))
    }

    /// What lane 0 of a row holds, or would if it were active, given that the row follows the pattern.
    fn lead(&mut self, row: u16, pattern: Pattern) -> Term {
        let (chunks, graph) = ([0, 1, 2, 3].map(|chunk| self.row(row, chunk)), self.graph.get_mut());
        let applies = |lead: &&Lead| {
            (lead.chunks, lead.pattern) == (chunks, pattern) && graph.is_within(self.exec, lead.lanes)
        };
        if let Some(known) = self.leads.iter().find(applies) {
            return known.word;
        }
        let word = self.test_pattern(row, pattern);
        self.leads.push(Lead { chunks, pattern, lanes: self.exec, word });
        word
    }

    fn test_pattern(&mut self, row: u16, Pattern { step, starts }: Pattern) -> Term {
        let ramp = match step {
            0 => Term::ZERO,
            _ => {
                self.apply(Operator::ShiftLeft, Width::Word, &[self.row(row::LANE_ID, 0), word(step.ilog2())])
            }
        };
        let rest = |chunk: u8| {
            let expected = self.add(Width::Word, ramp, word(starts[usize::from(chunk)]));
            self.apply(Operator::Subtract, Width::Word, &[self.row(row, chunk), expected])
        };
        let lead = match self.is_full() {
            true => self.row(row, 0),
            false if self.is_uniform(rest(0)) => rest(0),
            false => {
                let bits = self.any_bits(rest);
                let is_zero = self.holds(bits, Relation::Equal, Term::ZERO, (Reading::Unsigned, Width::Word));
                let is_set = self.apply(Operator::Xor, Width::Bit, &[is_zero, word(1)]);
                self.apply(Operator::Compress, Width::Word, &[is_set, bits])
            }
        };
        let lead = self.graph.borrow_mut().first_word(lead);
        let strays = self.any_bits(|chunk| self.apply(Operator::Xor, Width::Word, &[rest(chunk), lead]));
        self.require(strays, Relation::Equal, Term::ZERO);
        lead
    }

    /// What is added to the first address register, in all lanes, to give a global or an LDS address.
    fn base(&mut self, op: &Op, site: &Site) -> Term {
        let [rows, scalars, ..] = op.sources;
        match op.access.addressing {
            Addressing::Lds => Term::ZERO,
            Addressing::Based => self.pair(scalars.low),
            _ => {
                let strays = self.any_bits(|chunk| {
                    self.apply(Operator::Xor, Width::Word, &[self.row(rows.high, chunk), word(site.high)])
                });
                self.require(strays, Relation::Equal, Term::ZERO);
                wide(i64::from(site.high) << 32)
            }
        }
    }

    /// The address of lane 0 without the operation's own constant, and how many bytes each unit of that moves it.
    fn address(&mut self, op: &Op, site: &Site, pattern: Pattern) -> (Term, i64) {
        let ([rows, scalars, ..], size) = (op.sources, u32::from(op.access.bytes));
        if op.access.is_scalar() {
            let sum = self.add(Width::Wide, self.pair(scalars.low), self.widened(self.scalar(scalars.high)));
            return (self.apply(Operator::And, Width::Wide, &[sum, wide(!3)]), 1);
        }
        let lead = self.lead(rows.low, pattern);
        match (site.target, op.access.addressing) {
            (Target::Lds, _) => (self.widened(lead), 1),
            (Target::History(_), _) => {
                self.require_aligned(lead);
                (self.widened(lead), 1)
            }
            (Target::Global(_), _) => {
                // The low words must not wrap.
                self.require(lead, Relation::AtMost, word(!pattern.span(size)));
                let base = self.base(op, site);
                (self.add(Width::Wide, self.widened(lead), base), 1)
            }
            (Target::Scratch, Addressing::Buffer) => {
                for index in [1, 3] {
                    self.require(
                        self.scalar(scalars.low + index),
                        Relation::Equal,
                        word(site.scalars[usize::from(index)]),
                    );
                }
                let base = self.add(Width::Word, self.scalar(scalars.low), self.scalar(scalars.high));
                let within = self.interleaved(lead);
                (self.add(Width::Wide, within, self.widened(base)), LANES as i64)
            }
            (Target::Scratch, _) => {
                let offset = self.add(Width::Word, lead, self.scalar(scalars.high));
                (self.interleaved(offset), LANES as i64)
            }
        }
    }

    /// Where a whole dword of private memory starts in the wave's scratch.
    fn interleaved(&mut self, offset: Term) -> Term {
        self.require_aligned(offset);
        self.apply(Operator::ShiftLeft, Width::Wide, &[self.widened(offset), word(LANES.ilog2())])
    }

    /// The host's address of the memory's first byte, its own address, and the offsets that may be used.
    fn memory(&mut self, target: Target, action: Action) -> (Term, u64, [Term; 2]) {
        let slot = match target {
            Target::Lds => scalar::LDS_VIEW,
            Target::Scratch => scalar::SCRATCH_VIEW,
            Target::History(_) => scalar::HISTORY_VIEW,
            Target::Global(region) => {
                let marks = self.fetch(Element::Word, (wide(region.marks_address() as i64), 0), true);
                match action {
                    Action::Load => self.require(marks, Relation::Below, word(Region::SHADOWED)),
                    _ => self.require(marks, Relation::Equal, word(Region::WRITTEN)),
                }
                let usable = [Term::ZERO, wide(region.bytes.len() as i64)];
                return (wide(region.bytes.address() as i64), region.base, usable);
            }
        };
        let [bytes, start, end] =
            [0, 2, 4].map(|at| self.graph.borrow_mut().load(Address::scalar(slot + at), Width::Wide));
        (bytes, 0, [start, end])
    }

    fn reach(&mut self, wanted: Reach) {
        let known = self.checks.iter_mut().find_map(|check| match check {
            Check::Reaches(reach) if (reach.offset, reach.usable) == (wanted.offset, wanted.usable) => {
                Some(reach)
            }
            _ => None,
        });
        match known {
            Some(Reach { displacements: known, .. }) => {
                *known = known.start.min(wanted.displacements.start)..known.end.max(wanted.displacements.end);
            }
            None => self.checks.push(Check::Reaches(wanted)),
        }
    }

    /// What must hold for the bytes of a reach to be usable.
    pub fn bounds(&self, Reach { offset, usable: [start, end], displacements }: &Reach) -> [Term; 2] {
        let first = self.add(Width::Wide, *offset, wide(displacements.start));
        let last_start = self.add(Width::Wide, *end, wide(displacements.start - displacements.end));
        [(*start, first), (first, last_start)]
            .map(|(a, b)| self.holds(a, Relation::AtMost, b, (Reading::Signed, Width::Wide)))
    }

    /// Tests that each lane's word is usable. Returns what to add the first address register to, and the least
    /// offset that it could hold. The host takes offsets as signed, so all must be below 2^31.
    fn scattered(&mut self, op: &Op, site: &Site) -> (Term, Term) {
        let (lanes_base, (bytes, base, [start, end])) =
            (self.base(op, site), self.memory(site.target, Action::Load));
        let shift =
            self.add(Width::Wide, lanes_base, wide(i64::from(op.imm as i32).wrapping_sub_unsigned(base)));
        let below = |bound| self.apply(Operator::Subtract, Width::Wide, &[bound, shift]);
        let (least, most) = (below(start), below(self.add(Width::Wide, end, wide(-4))));
        let is_at_most = |a, b| self.holds(a, Relation::AtMost, b, (Reading::Signed, Width::Wide));
        let least =
            self.apply(Operator::Select, Width::Wide, &[is_at_most(least, Term::ZERO), least, Term::ZERO]);
        let fits = [is_at_most(least, most), is_at_most(most, wide(i32::MAX.into()))];
        self.checks.extend(fits.map(Check::Holds));
        let [least, most] = [least, most].map(|bound| self.apply(Operator::Low, Width::Word, &[bound]));
        let (offsets, above) =
            (op.sources[0].low, |word| self.apply(Operator::Subtract, Width::Word, &[word, least]));
        let (greatest, room) = (
            self.folded(Operator::Greater(Reading::Unsigned), |chunk| above(self.row(offsets, chunk))),
            above(most),
        );
        self.require(greatest, Relation::AtMost, room);
        (self.add(Width::Wide, bytes, shift), least)
    }

    /// An inactive lane adds nothing, to a word that is there.
    fn accumulate(&mut self, op: &Op, site: &Site) {
        let (pointer, least) = self.scattered(op, site);
        self.require_aligned(self.any_bits(|chunk| self.row(op.sources[0].low, chunk)));
        for chunk in 0..CHUNKS as u8 {
            let [offsets, addends] = [(0, least), (2, Term::ZERO)].map(|(source, inactive)| {
                self.merged(self.row(op.sources[source].low, chunk), inactive, chunk)
            });
            let sum = self.graph.get_mut().accumulate(self.puts.len() as u16, [pointer, offsets, addends]);
            self.puts.push(sum);
        }
    }

    fn gather(&mut self, op: &Op, site: &Site) {
        let ((pointer, _), offsets) = (self.scattered(op, site), op.sources[0].low);
        let chunks = [0, 1, 2, 3].map(|chunk| {
            let terms = [pointer, self.row(offsets, chunk), self.active(chunk)];
            self.graph.get_mut().gather(self.accesses, terms)
        });
        self.checks.extend(chunks.map(Check::Fetches));
        self.set_row(op.result.low, chunks);
    }

    pub fn access(&mut self, op: &Op, site: &Site) {
        self.accesses += 1;
        let Some(mut pattern) = site.pattern else {
            return if op.access.action == Action::Load {
                self.gather(op, site)
            } else {
                self.accumulate(op, site)
            };
        };
        let (address, unit) = self.address(op, site, pattern);
        let (bytes, base, usable) = self.memory(site.target, op.access.action);
        let offset = self.add(Width::Wide, address, Term::Constant(base.wrapping_neg()));
        let size = u32::from(op.access.bytes);
        if let Target::Scratch = site.target {
            pattern = Pattern::even(size);
        }
        let constant = i64::from(op.imm as i32) * unit;
        self.reach(Reach {
            offset,
            usable,
            displacements: constant..constant + i64::from(pattern.span(size)),
        });
        let pointer = self.add(Width::Wide, bytes, offset);
        let displacements = pattern.starts.map(|start| constant as i32 + start as i32);
        let is_shared = matches!(site.target, Target::Global(_));
        if is_shared && pattern == Pattern::even(size) {
            // The waves that follow this one are likely to go on where its lanes end.
            let ahead = (0..pattern.span(size))
                .step_by(LINE)
                .map(|line| displacements[0] + (3 * pattern.span(size) + line) as i32);
            ahead.for_each(|displacement| _ = self.fetch(Element::Nothing, (pointer, displacement), true));
        }
        if let Target::History(update) = site.target {
            return self.update_history(update, (pointer, displacements));
        }
        match op.access.action {
            Action::Load if op.access.is_scalar() => self.load_scalars(op, pointer, displacements[0]),
            Action::Load => self.load_rows(op, site.element, (pointer, displacements), is_shared),
            _ => self.put_row(
                [0, 1, 2, 3].map(|chunk| self.row(op.sources[2].low, chunk)),
                site.element,
                (pointer, displacements),
            ),
        }
    }

    /// Other threads may write global memory, so it is read in the program's order.
    fn fetch(&mut self, element: Element, (pointer, displacement): (Term, i32), is_shared: bool) -> Term {
        let value = self.graph.get_mut().fetch(Passage { element, displacement }, self.accesses, pointer);
        match is_shared {
            true => self.checks.push(Check::Fetches(value)),
            false => self.local_fetches.extend(value.id()),
        }
        value
    }

    fn load_scalars(&mut self, op: &Op, pointer: Term, first: i32) {
        if op.access.bytes == 4 {
            let value = self.fetch(Element::Word, (pointer, first), true);
            return self.set_scalar(op.result.low, value);
        }
        for words in (0..op.access.bytes / 4).step_by(2) {
            let value = self.fetch(Element::Pair, (pointer, first + 4 * i32::from(words)), true);
            self.set_pair(op.result.low + u16::from(words), value);
        }
    }

    fn load_rows(
        &mut self,
        op: &Op,
        element: Element,
        (pointer, starts): (Term, [i32; CHUNKS]),
        is_shared: bool,
    ) {
        for word in 0..op.access.bytes.div_ceil(4) {
            let chunks =
                starts.map(|start| self.fetch(element, (pointer, start + 4 * i32::from(word)), is_shared));
            self.set_row(op.result.low + u16::from(word), chunks);
        }
    }

    fn update_history(&mut self, Update { trace, site }: Update, (pointer, starts): (Term, [i32; CHUNKS])) {
        let touch = self.graph.get_mut().load(Address::scalar(scalar::TOUCH), Width::Word);
        let results = starts.map(|start| {
            let old = self.fetch(Element::Words, (pointer, start), false);
            self.call(trace, [old, touch, word(site), Term::ZERO].map(|term| [term, Term::ZERO]), 0).value
        });
        self.require(self.any_bits(|chunk| results[usize::from(chunk)][1]), Relation::Equal, Term::ZERO);
        self.put_row(results.map(|[new, _]| new), Element::Words, (pointer, starts));
    }

    fn put_row(
        &mut self,
        chunks: [Term; CHUNKS],
        element: Element,
        (pointer, starts): (Term, [i32; CHUNKS]),
    ) {
        for (chunk, displacement) in (0..).zip(starts) {
            let (value, is_active) = (chunks[usize::from(chunk)], self.active(chunk));
            let passage = Passage { element, displacement };
            let put = self.graph.get_mut().put(passage, self.puts.len() as u16, [pointer, value, is_active]);
            self.puts.push(put);
        }
    }
}
