//! The intrinsics that look across lanes, or choose which lanes compute a value.

use isa_spec::{Dpp, DppControl, Feature, Generation, Modifiers};
use smallvec::smallvec;

use super::{Attempt, Call};
use crate::ir::{FloatPredicate, IntPredicate};
use crate::mir::{Bank, Effect, Extras, Inst, Lanes, Op, Reg, Value};
use crate::select::mask::across_lanes;
use crate::select::{Selected, Selector};

/// LLVM numbers its integer predicates from here.
const FIRST_INT_PREDICATE: u32 = 32;

impl Selector<'_> {
    pub(super) fn lane_intrinsic(&mut self, call: Call) -> Attempt {
        Ok(Some(match call.name {
            "ballot" | "icmp" | "fcmp" => {
                let mask = self.voted_mask(call)?;
                self.ballot(mask).into_iter().take(self.word_count(call.inst.ty)?).collect()
            }
            "inverse.ballot" => {
                let [low, high] = self.data(call, 0)?.0[..] else { return self.malformed(call) };
                let words = [low, high].map(|word| self.scalar(word));
                smallvec![self.tuple(Bank::Scalar, &words)]
            }
            "wqm.vote" => {
                let mask = self.mask(call, 0)?;
                let votes = self.emit("s_and_b64", &[mask, Value::EXEC], across_lanes);
                smallvec![self.op("s_wqm_b64", &[votes])]
            }
            "readfirstlane" => self.map_words(call, 1, |selector, [word]| match word.is_vector() {
                true => selector.emit("v_readfirstlane_b32", &[word], across_lanes),
                false => word,
            })?,
            "readlane" => {
                let lane = self.lane_number(call)?;
                self.map_words(call, 2, |selector, [word]| match word.is_vector() {
                    true => selector.emit("v_readlane_b32", &[word, lane], across_lanes),
                    false => word,
                })?
            }
            "writelane" => self.write_lane(call)?,
            "update.dpp" | "mov.dpp" => self.move_by_dpp(call)?,
            "ds.swizzle" => {
                let (word, offset) = (self.word(call, 0)?, self.immediate(call, 1, u16::MAX.into())? as i32);
                let swizzle = |inst: Inst| {
                    across_lanes(inst).with_modifiers(Modifiers { offset, ..Modifiers::default() })
                };
                smallvec![self.emit("ds_swizzle_b32", &[word], swizzle)]
            }
            "ds.permute" | "ds.bpermute" => {
                let sources = [self.word(call, 0)?, self.word(call, 1)?];
                smallvec![self.emit(&format!("{}_b32", call.name.replace('.', "_")), &sources, across_lanes)]
            }
            "wqm" => self.computed_in(call, Lanes::Quads)?,
            "softwqm" => self.computed_in(call, Lanes::QuadsIfUsed)?,
            "strict.wqm" => self.computed_in(call, Lanes::FromStrictQuads)?,
            "wwm" | "strict.wwm" => self.computed_in(call, Lanes::FromWholeWave)?,
            "set.inactive" => self.map_words(call, 2, |selector, sources: [Value; 2]| {
                let result = selector.register(Bank::Vector, 1).into();
                let sources = sources.map(|word| if word == Value::Undef { Value::ZERO } else { word });
                selector.push(
                    Inst::pseudo(Op::SetInactive, Some(result), &sources).with_effect(Effect::Anchored),
                );
                result
            })?,
            _ => return Ok(None),
        }))
    }

    fn voted_mask(&mut self, call: Call) -> Selected<Value> {
        if call.name == "ballot" {
            return self.mask(call, 0);
        }
        let (left, right, number) =
            (self.argument(call, 0)?, self.argument(call, 1)?, self.immediate(call, 2, u32::MAX)?);
        let integer =
            number.checked_sub(FIRST_INT_PREDICATE).and_then(|index| IntPredicate::ALL.get(index as usize));
        match (call.name, integer, FloatPredicate::ALL.get(number as usize)) {
            _ if self.type_of(left) != self.type_of(right) => self.malformed(call),
            ("icmp", Some(&predicate), _) => self.integer_compare(predicate, left, right),
            ("fcmp", _, Some(&predicate)) => self.float_compare(predicate, left, right),
            _ => self.malformed(call),
        }
    }

    /// Applies an operation to each word of the first `N` of `count` operands, which are of the result's type.
    fn map_words<const N: usize>(
        &mut self,
        call: Call,
        count: usize,
        mut each: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Selected {
        let operands = (0..N).map(|index| self.data(call, index)).collect::<Selected<Vec<_>>>()?;
        if call.inst.args.len() != count || operands.iter().any(|&(_, ty)| ty != call.inst.ty) {
            return self.malformed(call);
        }
        Ok((0..operands[0].0.len())
            .map(|word| each(self, std::array::from_fn(|index| operands[index].0[word])))
            .collect())
    }

    fn lane_number(&mut self, call: Call) -> Selected<Value> {
        Ok(match self.word(call, 1)? {
            Value::Const(lane) => Value::Const(lane % u64::from(self.target.wave_size)),
            lane => self.scalar(lane),
        })
    }

    fn write_lane(&mut self, call: Call) -> Selected {
        let (mut lane, (old, ty), (new, own)) =
            (self.lane_number(call)?, self.data(call, 2)?, self.data(call, 0)?);
        if own != ty {
            return self.malformed(call);
        }
        // The value takes the constant bus, and M0 does not need it.
        if lane.reg().is_some() {
            self.set_m0(lane);
            lane = Reg::M0.into();
        }
        let written = new.into_iter().zip(old).map(|(new, old)| {
            let new = self.scalar(new);
            let result = self.emit("v_writelane_b32", &[new, lane], |inst| across_lanes(inst).with_tied(old));
            // The lane may be an inactive one.
            result.reg().into_iter().for_each(|reg| self.out.registers.make_whole_wave(reg));
            result
        });
        Ok(written.collect())
    }

    fn move_by_dpp(&mut self, call: Call) -> Selected {
        let first = if call.name == "mov.dpp" { 1 } else { 2 };
        let control = dpp_control(self.immediate(call, first, 0x1ff)?).filter(|control| match control {
            DppControl::RowNewBcast(_) => self.target.has(Feature::Gfx90aInsts),
            _ => self.is_from(Generation::Gfx8),
        });
        let Some(control) = control else {
            return self.refuse(format!("this DPP pattern on {}", self.target.name));
        };
        let (row_mask, bank_mask) =
            (self.immediate(call, first + 1, 15)? as u8, self.immediate(call, first + 2, 15)? as u8);
        let dpp =
            Some(Dpp { control, row_mask, bank_mask, bound_ctrl: self.immediate(call, first + 3, 1)? == 1 });
        let step = |selector: &mut Self, old: Value, source: Value| {
            let source = selector.tuple(Bank::Vector, &[source]);
            let extras = Some(Box::new(Extras { dpp, ..Extras::default() }));
            selector.emit("v_mov_b32", &[source], |inst| Inst { extras, ..across_lanes(inst).with_tied(old) })
        };
        match first {
            1 => self.map_words(call, 5, |selector, [source]| step(selector, source, source)),
            _ => self.map_words(call, 6, |selector, [old, source]| step(selector, old, source)),
        }
    }

    /// A copy that tells the whole-quad mode pass in which lanes to compute the value.
    fn computed_in(&mut self, call: Call, lanes: Lanes) -> Selected {
        let argument = self.argument(call, 0)?;
        if self.type_of(argument) != call.inst.ty {
            return self.malformed(call);
        }
        let copied = self.words(argument)?.into_iter().map(|word| {
            let Value::Reg(reg) = word else { return word };
            let copy = self.register(reg.bank, reg.count.into());
            self.push(Inst::copy(copy, word).with_effect(Effect::Anchored).with_lanes(lanes));
            copy.into()
        });
        Ok(copied.collect())
    }
}

fn dpp_control(field: u32) -> Option<DppControl> {
    use DppControl::*;
    let low = (field & 15) as u8;
    Some(match field {
        ..=0xff => QuadPerm([0, 2, 4, 6].map(|shift| (field >> shift & 3) as u8)),
        0x101..=0x10f => RowShl(low),
        0x111..=0x11f => RowShr(low),
        0x121..=0x12f => RowRor(low),
        0x130 => WaveShl,
        0x134 => WaveRol,
        0x138 => WaveShr,
        0x13c => WaveRor,
        0x140 => RowMirror,
        0x141 => RowHalfMirror,
        0x142 => RowBcast15,
        0x143 => RowBcast31,
        0x150..=0x15f => RowNewBcast(low),
        _ => return None,
    })
}
