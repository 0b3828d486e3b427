//! What each pass promises the later ones.

use cranelift_entity::SecondaryMap;

use super::{Flaw, require};
use crate::analysis::{Cfg, ControlFlow, Uniformity};
use crate::ir::{Block, Function, Inst, InstData, Op, Pool, Type, Value};
use crate::passes::shape::{Shape, divergent_branches};
use crate::passes::{expand, inline, lcssa, scalarize, unify_exits, unify_loop_exits};
use crate::pipeline::Unit;

/// The pass that provides each describes it in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contract {
    Inlined,
    Expanded,
    Scalar,
    ByteOffsets,
    NoSwitch,
    OneExit,
    Reducible,
    OneLoopExit,
    Structured,
    Annotated,
    Lcssa,
}

impl Contract {
    pub fn check(self, unit: &mut Unit) -> Result<(), Flaw> {
        let (function, pool) = (&unit.function, &*unit.pool);
        match self {
            Self::Inlined => {
                all(function, "a call must have been inlined", |data| {
                    inline::inlinable(unit.module, data).is_none()
                })?;
                check_entry(function, pool)
            }
            Self::Expanded => all(function, "this must have been expanded", |data| is_expanded(pool, data)),
            Self::Scalar => {
                all(function, "this must have been taken apart", |data| is_scalar(function, pool, data))
            }
            Self::ByteOffsets => {
                all(function, "an address must add bytes", |data| adds_bytes(function, pool, data))
            }
            Self::NoSwitch => all(function, "a branch must have two distinct targets, and no more", |data| {
                data.op != Op::Switch && (data.op != Op::CondBr || data.blocks[0] != data.blocks[1])
            }),
            Self::OneExit => check_one_exit(function, pool),
            Self::Reducible => {
                let block = ControlFlow::compute(function).irreducible_edge();
                blame_branch(function, block, "a cycle must have one entry")
            }
            Self::OneLoopExit | Self::Structured | Self::Annotated => {
                let uniformity = unit.take_uniformity();
                let result = self.check_divergent_flow(&unit.function, &uniformity);
                unit.uniformity = Some(uniformity);
                result
            }
            Self::Lcssa => check_lcssa(unit),
        }
    }

    fn check_divergent_flow(self, function: &Function, uniformity: &Uniformity) -> Result<(), Flaw> {
        if !uniformity.has_divergent_branch() {
            return Ok(());
        }
        let flow = ControlFlow::compute(function);
        if self == Self::OneLoopExit {
            let header = unify_loop_exits::first_loop_to_unify(&flow, uniformity);
            return blame_branch(
                function,
                header,
                "the divergent loop that starts here must have one latch and exit",
            );
        }
        let branches = divergent_branches(function, &flow, uniformity);
        let shapeless = branches.iter().find(|(_, shape)| *shape == Shape::Other).map(|&(block, _)| block);
        blame_branch(function, shapeless, "a divergent branch must be structured")?;
        if self == Self::Annotated { check_restores(function, &flow, &branches) } else { Ok(()) }
    }
}

fn all(function: &Function, message: &str, holds: impl Fn(&InstData) -> bool) -> Result<(), Flaw> {
    function.instructions().try_for_each(|(_, inst)| require(holds(&function[inst]), inst, message))
}

fn blame_branch(function: &Function, block: Option<Block>, message: &str) -> Result<(), Flaw> {
    block.map_or(Ok(()), |block| require(false, function.terminator(block), message))
}

fn check_entry(function: &Function, pool: &Pool) -> Result<(), Flaw> {
    let cfg = Cfg::compute(function);
    let unreachable = function.layout.iter().copied().find(|&block| !cfg.is_reachable(block));
    blame_branch(function, unreachable, "every block must be reachable")?;
    function.instructions().filter(|&(_, inst)| matches!(function[inst].op, Op::Alloca { .. })).try_for_each(
        |(block, inst)| {
            let is_static = block == function.entry() && pool.as_bits(function[inst].args[0]).is_some();
            require(is_static, inst, "an `alloca` must be in the entry block, with a constant count")
        },
    )
}

fn is_expanded(pool: &Pool, data: &InstData) -> bool {
    let mut constants = data.args.iter().filter_map(|arg| arg.as_constant());
    !matches!(data.op, Op::Other(_) | Op::OtherTerminator(_))
        && expand::expansion(data).is_none()
        && !constants.any(|constant| expand::needs_instructions(pool, constant))
}

fn is_scalar(function: &Function, pool: &Pool, data: &InstData) -> bool {
    match data.op {
        Op::InsertElement | Op::InsertValue(_) | Op::ShuffleVector(_) => false,
        Op::ExtractElement => pool.as_bits(data.args[1]).is_some(),
        Op::Phi => pool.types.member_count(data.ty).is_none(),
        Op::Load(_) => !pool.types.is_aggregate(data.ty),
        Op::Store(_) => !pool.types.is_aggregate(function.type_of(pool, data.args[0])),
        _ => !scalarize::is_elementwise(function, pool, data),
    }
}

fn adds_bytes(function: &Function, pool: &Pool, data: &InstData) -> bool {
    let index_bits = || pool.types.address_space(data.ty).map(|space| space.index_bits());
    match (&data.op, &data.args[..]) {
        (Op::GetElementPtr(Type::I8), &[_, bytes]) => {
            pool.types.int_bits(function.type_of(pool, bytes)) == index_bits()
        }
        (op, _) => !matches!(op, Op::GetElementPtr(_)),
    }
}

fn check_one_exit(function: &Function, pool: &Pool) -> Result<(), Flaw> {
    let exits = unify_exits::exits(function);
    let endless = unify_exits::edges_of_endless_loops(function, &exits).first().map(|&(block, _)| block);
    let mut others = exits
        .iter()
        .copied()
        .filter(|&exit| exit != exits[0] || function[function.terminator(exit)].op != Op::Ret);
    let culprit = endless.or(others.next()).filter(|_| Uniformity::any_branch_diverges(function, pool));
    blame_branch(
        function,
        culprit,
        "with divergent branches, every block must lead to the function's one `ret`",
    )
}

/// Selection comes next, so this also checks again the earlier contracts that a pass could have broken since.
fn check_lcssa(unit: &mut Unit) -> Result<(), Flaw> {
    if let Some(escape) = lcssa::escapes(&unit.function, unit.options.optimizes()).first() {
        return require(false, escape.user, "a value must leave a divergent loop by a phi");
    }
    [Contract::Scalar, Contract::ByteOffsets].into_iter().try_for_each(|contract| contract.check(unit))
}

fn check_restores(function: &Function, flow: &ControlFlow, branches: &[(Block, Shape)]) -> Result<(), Flaw> {
    let mut is_matched = SecondaryMap::<Inst, bool>::new();
    for &(block, shape) in branches {
        let branch = function.terminator(block);
        let (place, mask) = match (&function[branch].op, shape) {
            (Op::If | Op::Else, Shape::If { join, .. }) => (join, Value::from(branch)),
            (Op::Loop, Shape::Latch { exit, .. }) => (exit, function[branch].args[0]),
            _ => return require(false, branch, "a divergent branch must be annotated"),
        };
        let restore = function[place].insts[function.phis(place).len()];
        let restores_mask =
            matches!(function[restore].op, Op::EndCf | Op::Else) && function[restore].args[0] == mask;
        require(restores_mask, branch, "the mask must be restored first thing where its lanes wait")?;
        require(
            flow.loops.headed_by(place).is_none(),
            restore,
            "a mask must not be restored in a loop's header",
        )?;
        is_matched[restore] = true;
    }
    let mut restores =
        function.instructions().filter(|&(_, inst)| matches!(function[inst].op, Op::EndCf | Op::Else));
    restores.try_for_each(|(_, inst)| require(is_matched[inst], inst, "no branch leaves lanes waiting here"))
}
