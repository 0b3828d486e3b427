//! What the machine passes promise, and the checks that hold them to it.

use cranelift_entity::SecondaryMap;
use isa_spec::{Class, Implicit};

use crate::CompileError;
use crate::mir::{Access, Bank, Block, Condition, Exit, Function, Inst, Op, Place, Reg, Value};

/// A property of a machine function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// Each virtual word has one definition, and each phi a value for each predecessor.
    SingleDefinitions,
    /// SCC and VCC are written in a block before it reads them.
    LocalState,
    /// Each operand is in the bank that its instruction takes.
    LegalOperands,
    NoMaskPhis,
    NoKills,
    NoPhis,
    /// A block's EXEC restore comes first, apart from what it needs, and needs nothing that comes after it.
    RestoreFirst,
    NoControlFlowPseudos,
    Physical,
    NoSlots,
    NoCopies,
    AllReachable,
}

type Checked = Result<(), CompileError>;

impl Promise {
    pub fn check(self, function: &Function) -> Checked {
        let no_phi = |only_masks: bool| {
            let mut phis = function.blocks.values().flat_map(|block| &block.phis);
            match phis.find(|phi| phi.is_lane_mask || !only_masks) {
                Some(phi) => {
                    Err(CompileError::verifier(0, format!("the phi of {} should be gone", phi.result)))
                }
                None => Ok(()),
            }
        };
        match self {
            Promise::SingleDefinitions => single_definitions(function),
            Promise::LocalState => function.layout.iter().try_for_each(|&block| local_state(function, block)),
            Promise::LegalOperands => function.insts().try_for_each(legal_operands),
            Promise::NoMaskPhis => {
                no_phi(true).and_then(|()| has_no(function, |inst| matches!(inst.op, Op::IfBreak)))
            }
            Promise::NoKills => {
                has_no(function, |inst| matches!(inst.op, Op::Kill | Op::Demote | Op::LiveMask))
            }
            Promise::NoPhis => no_phi(false),
            Promise::RestoreFirst => restore_first(function),
            Promise::NoControlFlowPseudos => has_no(function, |inst| {
                matches!(inst.op, Op::If | Op::BeginElse | Op::Else | Op::Loop | Op::EndCf)
            }),
            Promise::Physical => {
                has_no(function, |inst| inst.reads().chain(inst.writes()).any(Reg::is_virtual))
            }
            Promise::NoSlots => has_no(function, |inst| matches!(inst.op, Op::Transfer | Op::Return)),
            Promise::NoCopies => {
                has_no(function, |inst| matches!(inst.op, Op::Copy | Op::AddressOf | Op::SetInactive))
            }
            Promise::AllReachable => all_reachable(function),
        }
    }
}

fn has_no(function: &Function, is_banned: impl Fn(&Inst) -> bool) -> Checked {
    function.insts().find(|inst| is_banned(inst)).map_or(Ok(()), |inst| Err(fault(inst, "should be gone")))
}

fn fault(inst: &Inst, problem: &str) -> CompileError {
    CompileError::verifier(inst.line, format!("`{inst}` {problem}"))
}

fn single_definitions(function: &Function) -> Checked {
    let mut counts = vec![0_u32; function.registers.word_count()];
    let predecessors = function.predecessors();
    for (block, data) in &function.blocks {
        let results = data.phis.iter().map(|phi| phi.result).chain(data.insts.iter().flat_map(Inst::writes));
        results.flat_map(Reg::indices).for_each(|word| counts[word] += 1);
        if let Some(phi) = data.phis.iter().find(|phi| phi.incoming.len() != predecessors[block].len()) {
            return Err(CompileError::verifier(0, format!("the phi of {} lacks a predecessor", phi.result)));
        }
    }
    let is_wrong = |reg: Reg| reg.is_virtual() && reg.indices().any(|word| counts[word] != 1);
    match function.insts().find(|inst| inst.reads().chain(inst.writes()).any(is_wrong)) {
        Some(inst) => Err(fault(inst, "names a register that has no definition, or several")),
        None => Ok(()),
    }
}

fn local_state(function: &Function, block: Block) -> Checked {
    let data = &function.blocks[block];
    for (state, tests) in [
        (Implicit::Scc, [Condition::Scc0, Condition::Scc1]),
        (Implicit::Vcc, [Condition::Vccz, Condition::Vccnz]),
    ] {
        let first = data.insts.iter().find(|inst| inst.reads_state(state) || inst.writes_state(state));
        if let Some(inst) = first.filter(|inst| inst.reads_state(state)) {
            return Err(fault(inst, "reads a flag that its block has not written"));
        }
        let is_tested = matches!(data.exit, Exit::Branch { condition, .. } if tests.contains(&condition));
        if is_tested && !data.insts[data.body_end()..].iter().any(|inst| inst.writes_state(state)) {
            return Err(CompileError::verifier(
                0,
                format!("{block} branches on a flag that it has not prepared"),
            ));
        }
    }
    Ok(())
}

fn legal_operands(inst: &Inst) -> Checked {
    let slots = inst.spec().map_or(&[][..], |spec| spec.operands());
    let is_illegal = |(slot, operand): (&isa_spec::OperandSpec, &crate::mir::Operand)| match slot.class {
        _ if operand.value == Value::Off => false,
        Class::Vgpr | Class::Data | Class::VgprOrLds => !operand.value.is_vector(),
        Class::Sgpr => operand.value.reg().is_none_or(|reg| reg.bank != Bank::Scalar),
        Class::ScalarSource | Class::ScalarOrInline | Class::SmemOffset => operand.value.is_vector(),
        _ => false,
    };
    let copies_lanes_to_scalar =
        inst.as_copy().is_some_and(|(to, from)| to.bank == Bank::Scalar && from.is_vector());
    if copies_lanes_to_scalar || slots.iter().zip(&inst.operands).any(is_illegal) {
        return Err(fault(inst, "has an operand of the wrong kind"));
    }
    Ok(())
}

fn restore_first(function: &Function) -> Checked {
    for block in function.blocks.values() {
        let (prologue, rest) = block.insts.split_at(block.body_start());
        if let Some(late) = rest.iter().find(|inst| inst.place == Place::Prologue) {
            return Err(fault(late, "restores EXEC after other instructions of its block have run"));
        }
        let needs =
            prologue.iter().flat_map(|inst| &inst.operands).filter(|operand| operand.access == Access::Read);
        for mask in needs.filter_map(|operand| operand.value.reg()).filter(|reg| reg.is_virtual()) {
            if let Some(writer) = rest
                .iter()
                .find(|inst| inst.place == Place::Body && inst.writes().any(|reg| reg.overlaps(mask)))
            {
                let line = prologue[0].line;
                return Err(CompileError::verifier(
                    line,
                    format!("`{writer}` comes after `{}`, which reads its result", prologue[0]),
                ));
            }
        }
    }
    Ok(())
}

fn all_reachable(function: &Function) -> Checked {
    let mut is_reached: SecondaryMap<Block, bool> = SecondaryMap::new();
    let mut pending = vec![Function::ENTRY];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(function.blocks[block].exit.successors());
        }
    }
    let Some(&lost) = function.layout.iter().find(|&&block| !is_reached[block]) else { return Ok(()) };
    let line = function.blocks[lost].insts.first().map_or(0, |inst| inst.line);
    Err(CompileError::verifier(line, format!("no branch is left that leads to {lost}")))
}
