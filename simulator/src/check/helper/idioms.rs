//! What a pixel shader's instructions are for, as far as the way that compilers write them tells.

use isa_spec::{Direction, DppControl, Entry, Form, Function, Implicit, Inst, Program, Reg, Role, Value};

use crate::alu::cross_lane::swizzle_map;
use crate::graphics::request::Request;
use crate::graphics::{Level, interpolates};

/// How many instructions apart the parts of an idiom may be.
const REACH: usize = 256;

#[derive(Clone, Copy)]
pub struct Shader<'a> {
    pub program: &'a Program,
    function: &'a Function,
    /// Where its first instructions save the live mask, if it also goes back to exact mode with that.
    live_mask: Option<Reg>,
    enters_wqm: bool,
}

fn is(inst: &Inst, mnemonic: &str, destination: Reg) -> bool {
    inst.spec.mnemonic == mnemonic && inst.reg(Role::Dst) == Some(destination)
}

fn is_branch(inst: &Inst) -> bool {
    inst.operand(Role::Target).is_some()
        || inst.spec.mnemonic.ends_with("pc_b64") && !inst.spec.mnemonic.contains("get")
}

/// The mask of `s_and_b64 exec, exec, mask`.
fn narrowing_mask(inst: &Inst) -> Option<Reg> {
    let sources = [inst.reg(Role::Src0)?, inst.reg(Role::Src1)?];
    (is(inst, "s_and_b64", Reg::EXEC) && sources.contains(&Reg::EXEC))
        .then(|| sources[usize::from(sources[0] == Reg::EXEC)])
}

fn subtracts_floats(inst: &Inst) -> bool {
    let name = inst.spec.mnemonic;
    let negates = inst.operands.iter().any(|operand| operand.neg) || inst.modifiers.neg_lo != 0;
    ["v_sub_f", "v_subrev_f"].iter().any(|stem| name.starts_with(stem)) || name.contains("_add_f") && negates
}

/// Whether this is where a wave goes once all its pixels are dead: it clears EXEC, exports nothing and ends.
fn ends_early(insts: &[Inst]) -> bool {
    let [first, rest @ ..] = insts else { return false };
    let is_filler = |inst: &&Inst| matches!(inst.spec.mnemonic, "exp" | "s_waitcnt");
    is(first, "s_mov_b64", Reg::EXEC)
        && first.operand(Role::Src0).is_some_and(|source| source.value == Value::Const(0))
        && rest.iter().find(|inst| !is_filler(inst)).is_some_and(|end| end.spec.mnemonic == "s_endpgm")
}

impl<'a> Shader<'a> {
    /// There is none if the file leaves in doubt that hardware's coverage is the function's live mask.
    pub fn new(program: &'a Program, function: &'a Function, entry: &Entry) -> Option<Shader<'a>> {
        let insts = &program.insts[function.insts.clone()];
        let enters_wqm = insts.iter().any(|inst| is(inst, "s_wqm_b64", Reg::EXEC));
        let mut shader = Shader { program, function, live_mask: None, enters_wqm };
        let names_exec =
            |inst: &&Inst| inst.operands.iter().any(|operand| operand.value == Value::Reg(Reg::EXEC));
        let first = insts.iter().take_while(|inst| !is_branch(inst)).find(names_exec);
        let saved =
            first.filter(|inst| inst.spec.mnemonic == "s_mov_b64").and_then(|inst| inst.reg(Role::Dst));
        shader.live_mask =
            saved.filter(|&saved| insts.iter().any(|inst| narrowing_mask(inst) == Some(saved)));
        // This is `llvm.amdgcn.init.exec`.
        let sets_own_exec = first.is_some_and(|inst| {
            (is(inst, "s_mov_b64", Reg::EXEC) && inst.reg(Role::Src0).is_none())
                || is(inst, "s_bfm_b64", Reg::EXEC)
        });
        let is_certain =
            !entry.guessed.stage || enters_wqm || interpolates(insts) || shader.live_mask.is_some();
        (is_certain && !sets_own_exec).then_some(shader)
    }

    fn insts(&self) -> &'a [Inst] {
        &self.program.insts[self.function.insts.clone()]
    }

    fn after(&self, index: u32) -> impl Iterator<Item = &'a Inst> + use<'a> {
        self.program.insts[index as usize + 1..].iter().take(REACH)
    }

    fn uses(&self, inst: &Inst, reg: Reg, direction: Direction) -> bool {
        inst.uses(self.program.target)
            .iter()
            .any(|used| used.direction == direction && used.reg.overlaps(reg))
    }

    /// The index after the last instruction from which a derivative can be reached.
    pub fn horizon(&self) -> usize {
        let (insts, range) = (&self.program.insts, self.function.insts.clone());
        let target = |inst: &Inst| match inst.operand(Role::Target)?.value {
            Value::Address(address) => self.program.inst_at(address),
            _ => None,
        };
        let leaves =
            |inst: &Inst| is_branch(inst) && target(inst).is_none_or(|index| !range.contains(&index));
        if self.insts().iter().any(leaves) {
            return insts.len();
        }
        let is_derivative = |&index: &usize| {
            Request::of(&insts[index], self.program.target)
                .is_some_and(|request| request.level() == Level::Implicit)
                || self.differences_quads(index as u32)
        };
        let last = range.clone().rfind(is_derivative).map_or(0, |last| last + 1);
        range.clone().fold(last, |horizon, index| match target(&insts[index]) {
            Some(target) if target < horizon => horizon.max(index + 1),
            _ => horizon,
        })
    }

    /// Whether an instruction moves values inside quads for a derivative. Other moves, such as a reduction's,
    /// may leave out helper lanes. So the result must be subtracted, or the shader must return to exact mode
    /// without ever having left it.
    pub fn differences_quads(&self, index: u32) -> bool {
        let (inst, generation) = (&self.program.insts[index as usize], self.program.target.generation);
        let stays_in_quad = match inst.form {
            Form::Dpp(dpp) => matches!(dpp.control, DppControl::QuadPerm(_)),
            _ if inst.spec.mnemonic == "ds_swizzle_b32" => {
                let map = swizzle_map(inst.modifiers.offset as u16, generation);
                map.iter().zip(0..).all(|(from, lane)| from / 4 == lane / 4)
            }
            _ => false,
        };
        let Some(result) = inst.reg(Role::Dst).filter(|_| stays_in_quad) else { return false };
        let subtracts = |later: &Inst| subtracts_floats(later) && self.uses(later, result, Direction::Read);
        let next =
            || self.after(index).find(|later| subtracts(later) || self.uses(later, result, Direction::Write));
        let lost_its_wqm = || {
            let has_kill = self.function.insts.clone().any(|index| self.kills(index as u32));
            !self.enters_wqm && self.live_mask.is_some() && !has_kill
        };
        subtracts_floats(inst) || next().is_some_and(subtracts) || lost_its_wqm()
    }

    /// Whether a conjunction with EXEC is of a form that switches to exact mode. A branch of the source
    /// restores EXEC by a disjunction, and a switch by a move.
    pub fn may_switch_to_exact(&self, index: u32) -> bool {
        let inst = &self.program.insts[index as usize];
        match inst.reg(Role::Dst).filter(|_| inst.spec.mnemonic == "s_and_saveexec_b64") {
            Some(saved) => (self.after(index).find(|later| self.uses(later, saved, Direction::Read)))
                .is_some_and(|restore| is(restore, "s_mov_b64", Reg::EXEC)),
            None => narrowing_mask(inst).is_some(),
        }
    }

    /// Whether a write of EXEC is that of a loop or a branch, which only switches lanes off.
    pub fn only_narrows_exec(&self, index: u32) -> bool {
        let inst = &self.program.insts[index as usize];
        is(inst, "s_andn2_b64", Reg::EXEC) && inst.reg(Role::Src0) == Some(Reg::EXEC)
            || inst.spec.mnemonic == "s_and_saveexec_b64" && !self.may_switch_to_exact(index)
    }

    /// Whether an instruction takes pixels out of the live mask, for a kill or a demotion.
    pub fn kills(&self, index: u32) -> bool {
        let inst = &self.program.insts[index as usize];
        if inst.spec.mnemonic != "s_andn2_b64" {
            return false;
        }
        let Some(mask) = inst.reg(Role::Dst) else { return false };
        let ends_if_none_is_left = self.after(index).find(|later| is_branch(later)).is_some_and(|branch| {
            let mut between = self.after(index).take_while(|later| !is_branch(later));
            let is_decided_here = !between.any(|later| later.spec.writes.contains(&Implicit::Scc));
            is_decided_here
                && self.taken_without_scc(branch).is_some_and(|to| ends_early(&self.program.insts[to..]))
        });
        let next_use = || {
            let is_settled = |later: &&Inst| {
                narrowing_mask(later) == Some(mask) || self.uses(later, mask, Direction::Write)
            };
            self.after(index).find(is_settled).and_then(narrowing_mask)
        };
        let updates_live_mask = self.live_mask == Some(mask) && inst.reg(Role::Src0) == Some(mask);
        ends_if_none_is_left || updates_live_mask && next_use() == Some(mask)
    }

    /// How many instructions come between a kill's update of the live mask and its effect. Compilers schedule
    /// earlier stores there.
    pub fn grace(&self, kill: u32) -> u32 {
        let takes_effect = |inst: &Inst| is_branch(inst) || self.uses(inst, Reg::EXEC, Direction::Write);
        self.after(kill).position(takes_effect).unwrap_or(0) as u32
    }

    /// Where a branch on SCC goes if that is clear.
    fn taken_without_scc(&self, branch: &Inst) -> Option<usize> {
        match (branch.spec.mnemonic, branch.operand(Role::Target)?.value) {
            ("s_cbranch_scc0", Value::Address(address)) => self.program.inst_at(address),
            ("s_cbranch_scc1", _) => self.program.inst_at(branch.address + u64::from(branch.size)),
            _ => None,
        }
    }
}
