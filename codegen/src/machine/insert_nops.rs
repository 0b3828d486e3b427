//! Inserts `s_nop` where the hazard table asks for wait states, and between memory instructions that could not
//! be replayed together.

use cranelift_entity::SecondaryMap;
use isa_spec::{Footprint, Target};
use rustc_hash::FxHashSet;

use crate::mir::{Block, Function, Inst, Predecessors, Value};

pub fn run(function: &mut Function) {
    let target = function.target;
    let mut real: SecondaryMap<Block, Vec<Option<isa_spec::Inst>>> = SecondaryMap::new();
    for &block in &function.layout {
        real[block] = function.blocks[block].insts.iter().map(|inst| inst.to_isa(target)).collect();
    }
    let mut code = Code { predecessors: function.predecessors(), steps: SecondaryMap::new(), reach: 0 };
    for &block in &function.layout {
        let footprints = real[block].iter().map(|inst| Some(Footprint::new(inst.as_ref()?, target)));
        code.steps[block] = footprints.map(|footprint| Step { footprint, nops_before: 0 }).collect();
        code.reach = code.steps[block]
            .iter()
            .flat_map(|step| &step.footprint)
            .fold(code.reach, |most, step| most.max(step.reach));
    }
    let mut clause: Vec<(Block, usize)> = Vec::new();
    for &block in &function.layout {
        for index in 0..code.steps[block].len() {
            code.steps[block][index].nops_before = code.nops_before(block, index, &mut clause);
        }
    }
    for (block, data) in &mut function.blocks {
        if code.steps[block].iter().any(|step| step.nops_before > 0) {
            let mut counts = code.steps[block].iter().map(|step| step.nops_before);
            data.rewrite(|inst, insts| {
                insts.extend(nops(counts.next().unwrap_or(0), target).map(|nop| nop.standing_for(&inst)));
                insts.push(inst);
            });
        }
    }
}

fn nops(wait_states: u8, target: &Target) -> impl Iterator<Item = Inst> {
    let longest = target.longest_nop();
    (0..wait_states).step_by(longest.into()).map(move |done| {
        Inst::named("s_nop", target, &[Value::Const(((wait_states - done).min(longest) - 1).into())])
    })
}

#[derive(Clone)]
struct Step<'a> {
    /// `None` for a pseudo-instruction, which is at least a branch.
    footprint: Option<Footprint<'a>>,
    nops_before: u8,
}

/// The branches at the ends of blocks are not counted as wait states, since some will not be written.
struct Code<'a> {
    predecessors: Predecessors,
    steps: SecondaryMap<Block, Vec<Step<'a>>>,
    /// The most wait states that any instruction of the function asks for.
    reach: u8,
}

impl Code<'_> {
    /// `clause` is the run of memory instructions that ends just before this one.
    fn nops_before(&self, block: Block, index: usize, clause: &mut Vec<(Block, usize)>) -> u8 {
        let Some(later) = &self.steps[block][index].footprint else { return 0 };
        let needed = self.missing(later, (block, index), 0, &mut FxHashSet::default());
        let members = || clause.iter().flat_map(|&(block, index)| &self.steps[block][index].footprint);
        let continues = needed == 0 && members().next_back().is_some_and(|last| later.continues_clause(last));
        let clashes = |member: &Footprint| {
            let pairs = [(later, member), (member, later), (member, member), (later, later)];
            pairs.iter().any(|(writer, reader)| writer.overwrites_source_of(reader).is_some())
        };
        /// Longer clauses are cut, so that checking each new member takes constant time.
        const LONGEST_CLAUSE: usize = 64;
        let is_cut = continues && (clause.len() >= LONGEST_CLAUSE || members().any(clashes));
        if is_cut || !continues {
            clause.clear();
        }
        clause.push((block, index));
        needed.max(is_cut.into())
    }

    /// How many more wait states `later` needs on the worst path to a place, `passed` of them before it.
    fn missing(
        &self,
        later: &Footprint,
        (block, end): (Block, usize),
        mut passed: u8,
        seen: &mut FxHashSet<(Block, u8)>,
    ) -> u8 {
        let mut missing = 0;
        for step in self.steps[block][..end].iter().rev() {
            if passed >= self.reach {
                return missing;
            }
            let needed = step
                .footprint
                .as_ref()
                .filter(|earlier| earlier.reach > passed)
                .map(|earlier| earlier.wait_states_before(later));
            missing = missing.max(needed.unwrap_or(0).saturating_sub(passed));
            passed += 1 + step.nops_before;
        }
        for &from in self.predecessors[block].iter().filter(|_| passed < self.reach) {
            if seen.insert((from, passed)) {
                missing = missing.max(self.missing(later, (from, self.steps[from].len()), passed, seen));
            }
        }
        missing
    }
}
