//! The intrinsics that stand for one instruction, or for something that hardware provides.

use isa_spec::Type as OperandType;
use smallvec::{SmallVec, smallvec};

use super::{Attempt, Call};
use crate::ir::{AddressSpace, IntPredicate, Type};
use crate::mir::{Bank, Effect, Input, Value};
use crate::select::builder::{Source, halves, split};
use crate::select::float::Width;
use crate::select::{Selected, Selector, Words};

/// The mnemonic of an intrinsic that is one vector instruction. A final `_` stands for its first operand's format.
fn mnemonic(name: &str) -> Option<&'static str> {
    Some(match name {
        "rcp" => "v_rcp_",
        "rsq" => "v_rsq_",
        "sqrt" => "v_sqrt_",
        "sin" => "v_sin_",
        "cos" => "v_cos_",
        "log" => "v_log_",
        "exp2" => "v_exp_",
        "fract" => "v_fract_",
        "ldexp" => "v_ldexp_",
        "fmed3" => "v_med3_",
        "fmad.ftz" => "v_mad_",
        "div.fixup" => "v_div_fixup_",
        "frexp.mant" => "v_frexp_mant_",
        "frexp.exp" => "v_frexp_exp_i32_",
        "trig.preop" => "v_trig_preop_",
        "rcp.legacy" => "v_rcp_legacy_",
        "rsq.legacy" => "v_rsq_legacy_",
        "rsq.clamp" => "v_rsq_clamp_",
        "log.clamp" => "v_log_clamp_",
        "fmul.legacy" => "v_mul_legacy_",
        "cubeid" => "v_cubeid_",
        "cubema" => "v_cubema_",
        "cubesc" => "v_cubesc_",
        "cubetc" => "v_cubetc_",
        "cvt.pkrtz" => "v_cvt_pkrtz_f16_",
        "cvt.pknorm.i16" => "v_cvt_pknorm_i16_",
        "cvt.pknorm.u16" => "v_cvt_pknorm_u16_",
        "cvt.pk.u8.f32" => "v_cvt_pk_u8_",
        "cvt.pk.i16" => "v_cvt_pk_i16_i32",
        "cvt.pk.u16" => "v_cvt_pk_u16_u32",
        "mul.u24" => "v_mul_u32_u24",
        "mul.i24" => "v_mul_i32_i24",
        "mulhi.u24" => "v_mul_hi_u32_u24",
        "mulhi.i24" => "v_mul_hi_i32_i24",
        "ubfe" => "v_bfe_u32",
        "sbfe" => "v_bfe_i32",
        "sffbh" => "v_ffbh_i32",
        "alignbit" => "v_alignbit_b32",
        "alignbyte" => "v_alignbyte_b32",
        "perm" => "v_perm_b32",
        "lerp" => "v_lerp_u8",
        "sad.u8" => "v_sad_u8",
        "sad.hi.u8" => "v_sad_hi_u8",
        "sad.u16" => "v_sad_u16",
        "msad.u8" => "v_msad_u8",
        "mbcnt.lo" => "v_mbcnt_lo_u32_b32",
        "mbcnt.hi" => "v_mbcnt_hi_u32_b32",
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn hardware_intrinsic(&mut self, call: Call) -> Attempt {
        let axis = |prefix: &str| {
            ["x", "y", "z"].into_iter().position(|axis| call.name.strip_prefix(prefix) == Some(axis))
        };
        if let Some(axis) = axis("workitem.id.") {
            return Ok(Some(smallvec![self.work_item_id(axis as u8)?]));
        } else if let Some(axis) = axis("workgroup.id.") {
            return Ok(Some(smallvec![self.input(Input::GroupId(axis as u8))?]));
        }
        let spelled = || call.name.replace('.', "_");
        Ok(Some(match call.name {
            "dispatch.ptr" => halves(self.input(Input::DispatchPtr)?),
            "queue.ptr" => halves(self.input(Input::QueuePtr)?),
            "dispatch.id" => halves(self.input(Input::DispatchId)?),
            "kernarg.segment.ptr" if self.out.frame.is_callable() => halves(Value::ZERO),
            "kernarg.segment.ptr" => halves(self.input(Input::KernargPtr)?),
            "implicitarg.ptr" => self.hidden_arguments()?,
            "groupstaticsize" => smallvec![Value::word(self.static_lds_size()?)],
            "wavefrontsize" => smallvec![Value::word(self.target.wave_size)],
            "class" => smallvec![self.class_test(call)?],
            "is.shared" => self.is_in_aperture(call, AddressSpace::LOCAL)?,
            "is.private" => self.is_in_aperture(call, AddressSpace::PRIVATE)?,
            "s.barrier" => {
                self.wait_for_memory();
                self.for_effect("s_barrier", &[])
            }
            // There is no scheduler for these to hold back.
            "wave.barrier" | "sched.barrier" | "sched.group.barrier" | "iglp.opt" => Words::new(),
            "s.sleep" | "s.nop" | "s.setprio" | "s.waitcnt" => {
                self.for_effect(&spelled(), &[Value::word(self.immediate(call, 0, u16::MAX.into())?)])
            }
            "s.dcache.inv" | "s.dcache.wb" | "s.dcache.inv.vol" | "s.dcache.wb.vol" => {
                self.for_effect(&spelled(), &[])
            }
            "buffer.wbinvl1" | "buffer.wbinvl1.vol" => self.for_effect(&spelled(), &[]),
            "s.sendmsg" | "s.sendmsghalt" => {
                let (message, payload) = (self.immediate(call, 0, u16::MAX.into())?, self.word(call, 1)?);
                self.set_m0(payload);
                self.for_effect(&spelled(), &[Value::word(message)])
            }
            "s.memtime" | "s.memrealtime" => {
                halves(self.emit(&spelled(), &[], |inst| inst.with_effect(Effect::Visible)))
            }
            "div.scale" => self.division_scale(call)?,
            "div.fmas" => self.division_fmas(call)?,
            name => match mnemonic(name) {
                Some(mnemonic) => self.one_instruction(call, mnemonic)?,
                None => return Ok(None),
            },
        }))
    }

    fn is_in_aperture(&mut self, call: Call, space: AddressSpace) -> Selected {
        let [_, high] = self.data(call, 0)?.0[..] else { return self.malformed(call) };
        let aperture = self.aperture(space)?;
        Ok(smallvec![self.compare(IntPredicate::Eq, &[high], &[aperture])])
    }

    /// The format of the first operand, which the chip must be able to compute in.
    fn own_width(&self, call: Call) -> Selected<Width> {
        match self.type_of(self.argument(call, 0)?) {
            Type::HALF => Ok(Width::Half),
            Type::FLOAT => Ok(Width::Single),
            Type::DOUBLE => Ok(Width::Double),
            _ => self.malformed(call),
        }
    }

    fn one_instruction(&mut self, call: Call, stem: &str) -> Selected {
        let name = match stem.strip_suffix('_') {
            Some(stem) => [stem, self.own_width(call)?.suffix()].concat(),
            None => stem.into(),
        };
        let Some(spec) = self.spec(&name) else { return Ok(Words::new()) };
        let slots = spec.operands().iter().filter(|slot| slot.role.source_index().is_some());
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (index, slot) in slots.enumerate() {
            let argument = self.argument(call, index)?;
            sources.push(match (slot.ty, self.type_of(argument)) {
                (OperandType::F16, Type::HALF) => self.real(argument, Width::Half)?,
                (OperandType::F32, Type::FLOAT) => self.real(argument, Width::Single)?,
                (OperandType::F64, Type::DOUBLE) => self.real(argument, Width::Double)?,
                (OperandType::B32, Type::I32) => self.word(call, index)?.into(),
                _ => return self.malformed(call),
            });
        }
        let result = self.compute(spec, &sources).reg().map_or(Words::new(), split);
        if call.name.starts_with("mbcnt") {
            self.facts.set_width(result[0], self.facts.width(sources[1].value).max(5) + 1);
        }
        let (ty, types) = (call.inst.ty, &self.pool.types);
        if types.bits(ty).div_ceil(32) != result.len() as u64 || types.is_aggregate(ty) {
            return self.malformed(call);
        }
        Ok(self.unpack(&result, 0, ty))
    }

    /// The first `count` operands, in VGPRs and without modifiers.
    fn division_operands(&mut self, call: Call, count: usize) -> Selected<(Width, Vec<Value>)> {
        let (width, ty) = (self.own_width(call)?, self.data(call, 0)?.1);
        let operands = (0..count).map(|index| match self.data(call, index)? {
            (words, own) if own == ty => Ok(self.tuple(Bank::Vector, &words)),
            _ => self.malformed(call),
        });
        Ok((width, operands.collect::<Selected<_>>()?))
    }

    fn division_scale(&mut self, call: Call) -> Selected {
        let ((width, operands), scales_top) =
            (self.division_operands(call, 2)?, self.immediate(call, 2, 1)? == 1);
        let (top, bottom, flag) = (operands[0], operands[1], self.register(Bank::Scalar, 2).into());
        let sources = [if scales_top { top } else { bottom }, bottom, top];
        let scaled =
            self.emit(&["v_div_scale", width.suffix()].concat(), &sources, |inst| inst.with_carry(flag));
        Ok(width.words(scaled).into_iter().chain([flag]).collect())
    }

    fn division_fmas(&mut self, call: Call) -> Selected {
        let ((width, operands), flag) = (self.division_operands(call, 3)?, self.mask(call, 3)?);
        self.set_vcc(flag);
        Ok(width.words(self.anchored(&["v_div_fmas", width.suffix()].concat(), &operands)))
    }
}
