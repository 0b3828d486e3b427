//! Which values are the same in all active lanes.
//!
//! Divergence spreads in three ways: from an operand to its user, from a branch to the phis where its lanes
//! meet again, and from a loop that lanes leave at different times to whatever uses its values outside.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::joins::{Consequence, Joins};
use super::{ControlFlow, Graph, Loop};
use crate::ir::{AddressSpace, Block, Callee, CallingConv, Function, Inst, InstData, Op, Pool, Value};

/// Undefined inputs do not make a phi divergent. Such a phi stays uniform only if it is held once for the
/// whole wave, so that the lanes which came without a value see it too.
#[derive(Clone, Debug)]
pub struct Uniformity {
    insts: Vec<bool>,
    params: Vec<bool>,
    has_divergent_branch: bool,
    /// By header: the loops that lanes leave at different times.
    divergent_exits: SecondaryMap<Block, bool>,
    /// By header: the loops whose lanes take different back edges.
    divergent_latches: SecondaryMap<Block, bool>,
}

impl Uniformity {
    /// The function's control flow must be reducible.
    pub fn compute(function: &Function, pool: &Pool) -> Self {
        let mut solver = Solver::new(function, pool);
        if solver.result.has_divergent_branch {
            solver.follow_branches(&ControlFlow::compute(function));
        }
        solver.result
    }

    /// Whether any branch diverges, whatever the shape of the control flow.
    pub fn any_branch_diverges(function: &Function, pool: &Pool) -> bool {
        Solver::new(function, pool).result.has_divergent_branch
    }

    /// A terminator stands for its choice of successor, unless it yields a mask.
    pub fn is_divergent(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => self.insts[inst.index()],
            Value::Param(index) => self.params[index as usize],
            Value::Constant(_) => false,
        }
    }

    pub fn has_divergent_branch(&self) -> bool {
        self.has_divergent_branch
    }

    /// Whether lanes can leave the loop with this header in different iterations.
    pub fn has_divergent_exit(&self, header: Block) -> bool {
        self.divergent_exits[header]
    }

    /// Whether lanes can come back to this header by different edges in one iteration.
    pub fn has_divergent_latches(&self, header: Block) -> bool {
        self.divergent_latches[header]
    }
}

/// Where an instruction's divergence comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Always,
    Never,
    Operands,
}

struct Solver<'a> {
    function: &'a Function,
    pool: &'a Pool,
    /// Without the users that are never divergent.
    users: Graph<Inst>,
    pending: Vec<Inst>,
    /// Divergent branches whose joins are yet to be found.
    branches: Vec<Inst>,
    result: Uniformity,
}

impl<'a> Solver<'a> {
    /// Spreads divergence through operands alone.
    fn new(function: &'a Function, pool: &'a Pool) -> Self {
        let is_kernel = function.calling_conv == CallingConv::Kernel;
        let params: Vec<bool> =
            function.params.iter().map(|param| !is_kernel && !param.attributes.inreg).collect();
        let (mut uses, mut pending, mut branches) =
            (Vec::with_capacity(2 * function.insts.len()), vec![], vec![]);
        for (_, inst) in function.instructions() {
            let data = &function[inst];
            match source(function, pool, data) {
                Source::Always => pending.push(inst),
                Source::Never => branches.extend(matches!(data.op, Op::If | Op::Else).then_some(inst)),
                Source::Operands => data.args.iter().for_each(|&arg| match arg {
                    Value::Inst(definition) => uses.push((definition, inst)),
                    Value::Param(index) if params[index as usize] => pending.push(inst),
                    _ => {}
                }),
            }
        }
        let result = Uniformity {
            insts: vec![false; function.insts.len()],
            params,
            has_divergent_branch: false,
            divergent_exits: SecondaryMap::new(),
            divergent_latches: SecondaryMap::new(),
        };
        let users = Graph::new(function.insts.len(), uses.into_iter());
        let mut solver = Self { function, pool, users, pending, branches, result };
        solver.follow_operands();
        solver.result.has_divergent_branch = !solver.branches.is_empty();
        solver
    }

    fn follow_operands(&mut self) {
        while let Some(inst) = self.pending.pop() {
            if !std::mem::replace(&mut self.result.insts[inst.index()], true) {
                self.pending.extend(self.users.edges(inst));
                let data = &self.function[inst];
                self.branches.extend((data.blocks.len() > 1 && !data.is_phi()).then_some(inst));
            }
        }
    }

    fn follow_branches(&mut self, flow: &ControlFlow) {
        let homes = self.function.homes();
        let outside_users = self.users_outside_loops(flow, &homes);
        let (mut joins, mut found) = (Joins::new(flow), Vec::new());
        while let Some(branch) = self.branches.pop() {
            joins.follow(homes[branch], &mut found);
            for consequence in found.drain(..) {
                match consequence {
                    Consequence::Join(block) => self.mix_phis(block, |from| !flow.is_back_edge(from, block)),
                    Consequence::JoinOfLatches(id) => {
                        let header = flow.loops.header(id);
                        self.result.divergent_latches[header] = true;
                        self.mix_phis(header, |from| flow.is_back_edge(from, header));
                    }
                    Consequence::Exit(id) => {
                        self.result.divergent_exits[flow.loops.header(id)] = true;
                        self.pending.extend(&outside_users[id]);
                    }
                }
            }
            self.follow_operands();
        }
    }

    fn users_outside_loops(
        &self,
        flow: &ControlFlow,
        homes: &SecondaryMap<Inst, Block>,
    ) -> SecondaryMap<Loop, Vec<Inst>> {
        let mut outside = SecondaryMap::<Loop, Vec<Inst>>::new();
        for (block, inst) in self.function.instructions() {
            // A break mask is complete when the last lane has left.
            if flow.loops.innermost(block).is_some() && !matches!(self.function[inst].op, Op::IfBreak) {
                for &user in self.users.edges(inst) {
                    flow.loops.left_between(block, homes[user]).for_each(|id| outside[id].push(user));
                }
            }
        }
        outside
    }

    /// Lanes arrive together by the edges that `is_meeting` picks.
    fn mix_phis(&mut self, block: Block, is_meeting: impl Fn(Block) -> bool) {
        for &phi in self.function.phis(block) {
            let incoming = self.function[phi].incoming();
            let mut values =
                incoming.filter(|&(from, value)| is_meeting(from) && !self.pool.is_undefined(value));
            if values.next().is_some_and(|(_, first)| values.any(|(_, value)| value != first)) {
                self.pending.push(phi);
            }
        }
    }
}

fn source(function: &Function, pool: &Pool, data: &InstData) -> Source {
    match &data.op {
        Op::Load(_) => match pool.types.address_space(function.type_of(pool, data.args[0])) {
            Some(AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT) => {
                Source::Operands
            }
            Some(AddressSpace::LOCAL | AddressSpace::REGION) => Source::Operands,
            _ => Source::Always,
        },
        Op::Call(Callee::Asm(asm), _) => {
            let mut outputs = asm.constraints.split(',').filter(|constraint| constraint.starts_with('='));
            let is_scalar = |output: &str| output.trim_start_matches(['=', '&', '{']).starts_with('s');
            if outputs.all(is_scalar) { Source::Never } else { Source::Always }
        }
        Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Call(..) | Op::Other(_) | Op::Loop => Source::Always,
        Op::If | Op::Else | Op::IfBreak => Source::Never,
        Op::Intrinsic(intrinsic) => {
            intrinsic.base().strip_prefix("llvm.amdgcn.").map_or(Source::Operands, own_source)
        }
        _ => Source::Operands,
    }
}

/// For the name of an intrinsic after `llvm.amdgcn.`.
fn own_source(name: &str) -> Source {
    match name.split('.').next().unwrap_or_default() {
        "readfirstlane" | "readlane" | "ballot" | "icmp" | "fcmp" | "wave" => Source::Never,
        "workitem" | "mbcnt" | "interp" | "ps" | "live" | "inverse" | "init" => Source::Always,
        "ds" | "mov" | "update" | "writelane" | "set" | "permlane16" | "permlane32" | "mfma" | "smfmac" => {
            Source::Always
        }
        // A descriptor can have each lane's number added to its index.
        "raw" | "struct" | "buffer" | "tbuffer" | "image" => Source::Always,
        "atomic" | "global" | "flat" => Source::Always,
        _ => Source::Operands,
    }
}
