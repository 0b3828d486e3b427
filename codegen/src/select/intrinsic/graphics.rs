//! Interpolation, exports and kills.

use isa_spec::Modifiers;
use smallvec::smallvec;

use super::{Attempt, Call};
use crate::ir::CallingConv;
use crate::mir::{Bank, Effect, Function, Inst, Lanes, Op, Place, Reg, Value};
use crate::select::{Selected, Selector, Words};

impl Selector<'_> {
    pub(super) fn graphics_intrinsic(&mut self, call: Call) -> Attempt {
        Ok(Some(match call.name {
            "interp.p1" | "interp.p2" | "interp.mov" => smallvec![self.interpolate(call)?],
            "exp" | "exp.compr" => self.export(call)?,
            "kill" | "wqm.demote" if self.out.frame.is_callable() => {
                return self.refuse("a kill outside a shader");
            }
            "kill" | "wqm.demote" => {
                // Only pixels have helpers to become.
                let demotes = call.name != "kill" && self.source.calling_conv == CallingConv::Pixel;
                let kill =
                    Inst::pseudo(if demotes { Op::Demote } else { Op::Kill }, None, &[self.mask(call, 0)?]);
                self.push(kill.with_effect(Effect::Visible).with_lanes(Lanes::QuadsIfFollowed));
                Words::new()
            }
            "init.exec" => {
                let is_at_start = self.source.calling_conv.is_shader() && self.block.id == Function::ENTRY;
                let Some(lanes) = self.pool.as_bits(self.argument(call, 0)?).filter(|_| is_at_start) else {
                    return self
                        .refuse("`llvm.amdgcn.init.exec` that is not a constant at the start of a shader");
                };
                // It takes effect before all else, wherever it stands in the block.
                let init = Inst::copy(Reg::EXEC, Value::Const(lanes)).with_place(Place::Prologue);
                self.block.insts.insert(0, Inst { line: self.line, ..init });
                Words::new()
            }
            "ps.live" | "live.mask" => {
                let live = self.register(Bank::Scalar, 2).into();
                self.push(Inst::pseudo(Op::LiveMask, Some(live), &[]).with_effect(Effect::Anchored));
                smallvec![live]
            }
            _ => return Ok(None),
        }))
    }

    fn interpolate(&mut self, call: Call) -> Selected<Value> {
        let is_second = call.name == "interp.p2";
        let first = usize::from(is_second);
        let source = if call.name == "interp.mov" {
            Value::word(self.immediate(call, 0, 2)?)
        } else {
            self.word(call, first)?
        };
        let attribute =
            Value::word(self.immediate(call, first + 1, 3)? + 4 * self.immediate(call, first + 2, 32)?);
        let (partial, primitives) = (self.word(call, 0)?, self.word(call, first + 3)?);
        self.set_m0(primitives);
        Ok(self.emit(&format!("v_{}_f32", call.name.replace('.', "_")), &[source, attribute], |inst| {
            let inst = inst.with_effect(Effect::Anchored);
            if is_second { inst.with_tied(partial) } else { inst }
        }))
    }

    fn export(&mut self, call: Call) -> Selected {
        let (target, enabled, compr) =
            (self.immediate(call, 0, 63)?, self.immediate(call, 1, 15)?, call.name != "exp");
        // Colours, depth and null; positions; parameters.
        if !matches!(target, 0..=9 | 12..=15 | 32..) {
            return self.refuse(format!("export target {target} on {}", self.target.name));
        }
        let mut sources = vec![Value::word(target)];
        for channel in 0..4 {
            let (index, channels) =
                if compr { (channel / 2, 3 << (channel & 2)) } else { (channel, 1 << channel) };
            let (words, ty) = self.data(call, 2 + index)?;
            let [word] = self.pack(&words, ty)[..] else { return self.malformed(call) };
            sources.push(if enabled & channels == 0 {
                Value::Off
            } else {
                self.tuple(Bank::Vector, &[word])
            });
        }
        let flags = if compr { 4 } else { 6 };
        let (done, vm) = (self.immediate(call, flags, 1)? == 1, self.immediate(call, flags + 1, 1)? == 1);
        let modifiers = Modifiers { compr, done, vm, ..Modifiers::default() };
        self.emit("exp", &sources, |inst| {
            inst.with_modifiers(modifiers).with_effect(Effect::Visible).with_lanes(Lanes::Exact)
        });
        Ok(Words::new())
    }
}
