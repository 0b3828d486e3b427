//! Turns copies and the last pseudo-instructions that compute something into real instructions.
//!
//! Provides: only `Fence` and `EndIfNoneLive` are not real.

use isa_spec::{Constant, Target, Type};

use crate::mir::{Bank, Function, Inst, Op, Reg, Value};

pub fn run(function: &mut Function) {
    let Function { blocks, symbols, target, .. } = function;
    for block in blocks.values_mut() {
        block.rewrite(|inst, insts| {
            let mut code = Code { target, original: &inst, insts };
            match (inst.op, inst.as_copy()) {
                (_, Some((to, from))) => code.copy(to, from),
                (Op::SetInactive, _) => code.set_inactive(),
                (Op::AddressOf, _) => code.address_of(symbols),
                _ => insts.push(inst),
            }
        });
        fuse_else(&mut block.insts, target);
    }
}

struct Code<'a> {
    target: &'static Target,
    original: &'a Inst,
    insts: &'a mut Vec<Inst>,
}

impl Code<'_> {
    fn emit(&mut self, mnemonic: &str, values: &[Value]) {
        self.insts.push(Inst::named(mnemonic, self.target, values).standing_for(self.original));
    }

    fn copy(&mut self, to: Reg, from: Value) {
        if from == to.into() || from == Value::Undef {
            return;
        }
        let is_pair_source = match from {
            Value::Const(bits) => Constant::inline(bits, Type::B64, self.target).is_some(),
            _ => from.reg().is_some_and(|reg| reg.first.is_multiple_of(2)),
        };
        if to.bank == Bank::Scalar && to.count == 2 && is_pair_source {
            return self.emit("s_mov_b64", &[to.into(), from]);
        }
        let (count, mnemonic) =
            (usize::from(to.count), if to.bank == Bank::Scalar { "s_mov_b32" } else { "v_mov_b32" });
        let moves_up = from.reg().is_some_and(|reg| reg.first < to.first && reg.overlaps(to));
        for offset in (0..count).map(|step| if moves_up { count - 1 - step } else { step }) {
            self.emit(mnemonic, &[to.word(offset).into(), from.part(offset)]);
        }
    }

    fn set_inactive(&mut self) {
        for source in [1, 2] {
            self.emit("v_mov_b32", &[self.original.value(0), self.original.value(source)]);
            self.emit("s_not_b64", &[Value::EXEC, Value::EXEC]);
        }
    }

    /// A relocation is relative to its own literal, which lies 4 or 12 bytes after what `s_getpc` returns.
    fn address_of(&mut self, symbols: &mut Vec<String>) {
        let (result, Value::Symbol(symbol)) = (self.original.value(0), self.original.value(1)) else {
            return;
        };
        self.emit("s_getpc_b64", &[result]);
        for (offset, (mnemonic, suffix)) in
            [("s_add_u32", "@lo+4"), ("s_addc_u32", "@hi+12")].into_iter().enumerate()
        {
            symbols.push(format!("{}{suffix}", symbols[symbol as usize]));
            self.emit(
                mnemonic,
                &[result.part(offset), result.part(offset), Value::Symbol(symbols.len() as u32 - 1)],
            );
        }
    }
}

/// When no copy is left between the two halves of an `else`, one instruction does both.
fn fuse_else(insts: &mut Vec<Inst>, target: &Target) {
    if let [begin, end] = &insts[..]
        && (begin.mnemonic(), end.mnemonic()) == ("s_or_saveexec_b64", "s_xor_b64")
        && [end.value(0), end.value(1), end.value(2)] == [Value::EXEC, Value::EXEC, begin.value(0)]
    {
        *insts = vec![
            Inst::named("s_andn2_saveexec_b64", target, &[begin.value(0), begin.value(1)]).standing_for(end),
        ];
    }
}
