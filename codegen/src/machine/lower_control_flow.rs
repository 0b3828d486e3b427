//! Turns the pseudo-instructions of divergent control flow into arithmetic on EXEC.
//!
//! Provides: no `If`, `Else`, `Loop` or `EndCf` is left.

use crate::mir::{Exit, Function, Inst, Op, Place, Value};

pub fn run(function: &mut Function) {
    let target = function.target;
    // A mask that also holds the lanes which enter would bring back those that are killed inside.
    let has_kills = function.insts().any(|inst| matches!(inst.op, Op::EndIfNoneLive));
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if [data.insts.first(), data.insts.last()].into_iter().flatten().all(|inst| inst.place == Place::Body)
        {
            continue;
        }
        let has_else = matches!(data.exit, Exit::Branch { taken, .. }
            if function.blocks[taken].insts.first().is_some_and(|inst| matches!(inst.op, Op::BeginElse)));
        function.blocks[block].rewrite(|inst, insts| {
            let real = |mnemonic, values: &[Value]| Inst::named(mnemonic, target, values).standing_for(&inst);
            let on_exec = |mnemonic| real(mnemonic, &[Value::EXEC, Value::EXEC, inst.value(0)]);
            match inst.op {
                Op::If => {
                    let saved = inst.value(0);
                    insts.push(real("s_and_saveexec_b64", &[saved, inst.value(1)]));
                    if has_else || has_kills {
                        insts.push(real("s_xor_b64", &[saved, Value::EXEC, saved]));
                    }
                }
                Op::BeginElse => insts.push(real("s_or_saveexec_b64", &[inst.value(0), inst.value(1)])),
                Op::Else => insts.push(on_exec("s_xor_b64")),
                Op::Loop => insts.push(on_exec("s_andn2_b64")),
                Op::EndCf => insts.push(on_exec("s_or_b64")),
                _ => insts.push(inst),
            }
        });
    }
}
