//! Puts a proof, or the lack of one, into words.

use isa_spec::{Program, Role, Value};

use super::{BranchRecord, Spin};
use crate::check::undefined::register_name;
use crate::log::Log;
use crate::memory::{Memory, Space};
use crate::registers::{Cell, scalar};
use crate::report::{Finding, Kind};
use crate::wave::{Group, Status};

impl Spin {
    fn contains(&self, inst: u32) -> bool {
        self.blocks.range(..=inst).any(|(_, &last)| inst <= last)
    }

    /// The first instruction of the outermost loop, and the branch that goes back to it.
    fn extent(&self) -> (u32, u32) {
        let back_edges =
            self.branches.iter().filter(|&(&inst, branch)| branch.taken && branch.target <= inst);
        let widest = back_edges
            .map(|(&inst, branch)| (branch.target, inst))
            .max_by_key(|&(target, inst)| inst - target);
        let ends = self.blocks.first_key_value().zip(self.blocks.last_key_value());
        widest.or(ends.map(|((&first, _), (_, &last))| (first, last))).unwrap_or_default()
    }

    /// The conditional branches that could lead out of the loop.
    fn exits(&self, program: &Program) -> Vec<(u32, BranchRecord)> {
        let (header, back_edge) = self.extent();
        let other_way =
            |inst: u32, branch: &BranchRecord| if branch.taken { inst + 1 } else { branch.target };
        let one_way = self.branches.iter().filter(|&(&inst, branch)| {
            program.insts[inst as usize].spec.mnemonic != "s_branch"
                && !self.contains(other_way(inst, branch))
        });
        let (leaving, inner): (Vec<_>, Vec<_>) = one_way
            .map(|(&inst, &branch)| (inst, branch))
            .partition(|(inst, branch)| !(header..=back_edge).contains(&other_way(*inst, branch)));
        if leaving.is_empty() { inner } else { leaving }
    }
}

/// What stays true of the register that a branch tests.
fn constant_condition(mnemonic: &str, taken: bool) -> String {
    let condition = mnemonic.trim_start_matches("s_cbranch_");
    let is_nonzero = (condition.ends_with("nz") || condition.ends_with('1')) == taken;
    match condition.trim_end_matches(['n', 'z', '0', '1']) {
        "scc" => format!("SCC is always {}", u8::from(is_nonzero)),
        register => {
            format!("{} is {} 0", register.to_uppercase(), if is_nonzero { "never" } else { "always" })
        }
    }
}

fn list(mut names: Vec<String>) -> String {
    const MOST: usize = 6;
    if names.len() > MOST {
        let more = names.len() - MOST + 1;
        names.splice(MOST - 1.., [format!("{more} more")]);
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The finding for a work-group in which `spins` were proved, and the instruction that it belongs to.
/// `other_groups` are stuck too.
pub fn hang_finding(
    log: &Log,
    memory: &Memory,
    group: &Group,
    spins: &[Spin],
    other_groups: usize,
) -> (u32, Finding) {
    let (spin, program) = (&spins[0], log.program);
    let (wave, (header, back_edge)) = (&group.waves[spin.wave], spin.extent());
    let address = program.insts[header as usize].address;
    let label = program.labels.iter().rfind(|label| label.address == address);
    let name =
        label.map_or_else(|| format!("line {}", log.line(header)), |label| format!("`{}`", label.name));
    let exec = spin.branches.get(&back_edge).map_or(spin.lanes, |branch| branch.exec);
    let awaited = spin.depends_on.iter().min_by_key(|&(&byte, &(_, inst))| (inst, byte));
    let message = match awaited {
        _ if spin.lanes == 0 => format!("the loop at {name} never ends: it spins with EXEC = 0"),
        Some(_) if other_groups > 0 => {
            format!("the loop at {name} never ends: {} work-groups all wait for each other", other_groups + 1)
        }
        Some(_) => format!("the loop at {name} never ends: it waits for memory that no wave will change"),
        None => format!("the loop at {name} never ends"),
    };
    let mut finding = Finding { lanes: Some(exec), ..Finding::new(Kind::Hang, message) };
    finding.related.extend((header != back_edge).then(|| (log.line(header), "the loop starts here".into())));
    let exits = spin.exits(program);
    for &(inst, branch) in &exits {
        let why = constant_condition(program.insts[inst as usize].spec.mnemonic, branch.taken);
        finding.related.push((log.line(inst), format!("this exit is never taken: {why}")));
    }
    if exits.is_empty() {
        finding.details.push("the loop has no exit".into());
    }
    if spin.lanes == 0 {
        finding
            .details
            .push("with no lane active, vector instructions change nothing and every compare gives 0".into());
    }
    if let Some((&(space, address), &(_, inst))) = awaited {
        finding.related.push((log.line(inst), "this read always gives the same value".into()));
        finding.details.push(match space {
            Space::Global => format!(
                "it reads address {address:#x}; {}",
                memory.describe(address, |i| log.argument_name(i))
            ),
            Space::Gds => format!("it reads GDS address {address:#x}"),
            _ => format!("it reads LDS address {address:#x}"),
        });
    }
    let held = group.waves.iter().filter(|other| other.status == Status::AtBarrier && !spin.has_barrier);
    if let Some(other) = held.clone().next() {
        finding.related.push((
            log.line(other.pc.wrapping_sub(1)),
            format!("{} of the other waves wait at this barrier", held.count()),
        ));
    }
    let drifting = spin.drifting.iter().filter(|&&cell| cell != Cell::Scalar(scalar::SCC));
    finding.details.push(match drifting.map(|&cell| register_name(wave, cell)).collect::<Vec<_>>() {
        names if names.is_empty() => {
            "the registers come back to the same values, so the same branches follow for ever".into()
        }
        names => {
            let (verb, decides) = if names.len() == 1 { ("keeps", "decides") } else { ("keep", "decide") };
            format!(
                "{} {verb} changing but {decides} no branch, and all that does comes back to the same values",
                list(names)
            )
        }
    });
    (back_edge, finding)
}

/// The finding for a work-group that has used its budget, mostly around the instruction `hottest`.
pub fn out_of_steps(log: &Log, budget: u64, hottest: u32) -> (u32, Finding) {
    let program = log.program;
    let here = program.insts.get(hottest as usize).map_or(0, |inst| inst.address);
    let later = program.insts.iter().zip(0..).skip(hottest as usize);
    let mut back_edges = later.filter_map(|(inst, index)| match inst.operand(Role::Target)?.value {
        Value::Address(target) if target <= here && inst.spec.mnemonic != "s_call_b64" => {
            Some((program.inst_at(target)? as u32, index))
        }
        _ => None,
    });
    let (header, inst) = back_edges.next().unwrap_or((hottest, hottest));
    let place = if header == inst {
        format!("line {}", log.line(inst))
    } else {
        format!("the loop of lines {} to {}", log.line(header), log.line(inst))
    };
    let message =
        format!("the work-group has not ended after {budget} instructions, most of them in {place}");
    let mut finding = Finding::new(Kind::StepBudget, message);
    finding.related.extend((header != inst).then(|| (log.line(header), "the loop starts here".into())));
    finding.details.push("it could not be proved to hang; --max-steps allows more".into());
    (inst, finding)
}
