//! Where arguments, results and the hardware's inputs are: LLVM's conventions for shaders and for functions.

use isa_spec::{Feature, Generation, Target};
use smallvec::smallvec;

use super::address::{Address, Family};
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::{self, CallingConv, Type, ValueAttributes};
use crate::machine::lower_frame::BUFFER_OFFSET_LIMIT;
use crate::mir::{Bank, Effect, Exit, FloatMode, Frame, Function, Input, Inst, Lanes, Op, Place, Reg, Value};

/// The SGPRs and the VGPRs through which a shader can take and give values.
const SHADER_REGISTERS: [u32; 2] = [44, 136];
/// However many VGPRs hold arguments or results, there are this many more.
const WORKING_VGPRS: u32 = 16;
/// A called function finds the work-item ids here.
const ITEM_IDS_VGPR: u32 = 31;

/// The frame of a function, before its code has asked for anything.
pub fn frame(function: &ir::Function, target: &Target) -> Frame {
    let attribute = |key: &str| function.attributes.get(key);
    let number = |key: &str| {
        attribute(key)?.rsplit(',').next()?.trim().parse::<u32>().ok().filter(|&number| number > 0)
    };
    let denormals = |text: Option<&str>| {
        let (results, inputs) =
            text.map_or(("ieee", "ieee"), |text| text.split_once(',').unwrap_or((text, text)));
        let keeps = |mode: &str| u32::from(!matches!(mode, "preserve-sign" | "positive-zero"));
        keeps(inputs) | keeps(results) << 1
    };
    let is_shader = function.calling_conv.is_shader();
    let mode = FloatMode {
        denormals_32: denormals(attribute("denormal-fp-math-f32").or(attribute("denormal-fp-math"))),
        denormals_16_64: denormals(attribute("denormal-fp-math")),
        dx10_clamp: attribute("amdgpu-dx10-clamp") != Some("false"),
        ieee: attribute("amdgpu-ieee").map_or(!is_shader, |text| text == "true"),
    };
    let required = function.required_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let usual =
        if is_shader && function.calling_conv != CallingConv::Compute { target.wave_size } else { 1024 };
    let max_group_size = required.or(number("amdgpu-flat-work-group-size")).unwrap_or(usual).clamp(1, 1024);
    // A work-group's waves are spread over four SIMDs, and share the VGPRs of each.
    let file = if target.has(Feature::UnifiedVgprs) { 512 } else { 256 };
    let vgprs = (file / max_group_size.div_ceil(4 * target.wave_size) / 8 * 8).min(256);
    let sgprs = Frame::most_sgprs(target) - if is_shader { 4 } else { 0 };
    let limit = |key, most: u32| number(key).map_or(most, |asked| asked.clamp(16, most));
    Frame {
        convention: function.calling_conv,
        mode,
        inputs: Vec::new(),
        user_sgprs: 0,
        wave_offset: 0,
        pixel_inputs: 0,
        entry_registers: [0; 2],
        register_limits: [limit("amdgpu-num-sgpr", sgprs), limit("amdgpu-num-vgpr", vgprs)],
        arguments: Vec::new(),
        arguments_size: 0,
        reads_hidden_arguments: false,
        max_group_size,
        required_group_size: function.required_group_size,
        lds_size: 0,
        stack_size: 0,
        uses_scratch: false,
        spill_slots: [0; 2],
        first_spill_vgpr: 0,
        first_whole_wave_vgpr: 0,
        globals: Vec::new(),
    }
}

impl Selector<'_> {
    /// Something that arrives in registers. Where, is settled once all that the function needs is known.
    pub(super) fn input(&mut self, input: Input) -> Selected<Value> {
        if let Some(&(_, reg)) = self.inputs.iter().find(|(known, _)| *known == input) {
            return Ok(reg.into());
        }
        if !matches!(
            self.source.calling_conv,
            CallingConv::Kernel | CallingConv::C | CallingConv::Fast | CallingConv::Cold
        ) {
            return self.refuse("a value that only kernels and their functions are given");
        }
        let reg = match input {
            Input::ItemIds(_) => self.register(Bank::Vector, 1),
            Input::GroupId(_) => self.register(Bank::Scalar, 1),
            _ => self.register(Bank::Scalar, 2),
        };
        self.inputs.push((input, reg));
        Ok(reg.into())
    }

    pub(super) fn work_item_id(&mut self, axis: u8) -> Selected<Value> {
        let is_packed = self.out.frame.is_callable() || self.target.has(Feature::PackedWorkItemIds);
        let ids = self.input(Input::ItemIds(axis))?;
        let id = if is_packed {
            self.op("v_bfe_u32", &[ids, Value::word(10 * u32::from(axis)), Value::word(10)])
        } else {
            ids
        };
        Ok(self.facts.set_width(id, 10))
    }

    pub(super) fn place_inputs(&mut self) {
        self.inputs.sort();
        let places = if self.source.calling_conv == CallingConv::Kernel {
            self.kernel_inputs()
        } else {
            self.function_inputs()
        };
        let copies = self.inputs.iter().zip(&places).map(|(&(_, reg), &place)| Inst::copy(reg, place.into()));
        self.out.blocks[Function::ENTRY].prepend_to_body(copies);
        for (&(input, _), place) in self.inputs.iter().zip(places) {
            let taken = &mut self.out.frame.entry_registers[place.bank as usize];
            *taken = (place.number() + u32::from(place.count)).max(*taken);
            self.out.frame.inputs.push((input, place));
        }
    }

    fn function_inputs(&self) -> Vec<Reg> {
        let place = |input| match input {
            Input::DispatchPtr => Reg::sgpr(4, 2),
            Input::QueuePtr => Reg::sgpr(6, 2),
            Input::GroupId(axis) => Reg::sgpr(12 + u32::from(axis), 1),
            Input::ItemIds(_) => Reg::vgpr(ITEM_IDS_VGPR, 1),
            Input::DispatchId => Reg::sgpr(10, 2),
            _ => Reg::sgpr(8, 2),
        };
        self.inputs.iter().map(|&(input, _)| place(input)).collect()
    }

    pub(super) fn receive_arguments(&mut self) -> Selected<()> {
        use CallingConv::*;
        let source = self.source;
        let (mut next, limits) = match source.calling_conv {
            _ if source.is_variadic => return self.refuse("a variadic function"),
            Kernel => return self.load_kernel_arguments(),
            C | Fast | Cold => ([16, 0], [Frame::RETURN_ADDRESS.first, ITEM_IDS_VGPR]),
            Gfx => ([4, 0], [Frame::RETURN_ADDRESS.first, ITEM_IDS_VGPR + 1]),
            shader if shader.is_shader() => ([0, 0], SHADER_REGISTERS),
            other => return self.refuse(format!("the convention `{}`", other.keyword())),
        };
        let mut is_passed = self.choose_pixel_inputs(&mut next[1])?.into_iter();
        for param in &source.params {
            self.word_count(param.ty)?;
            let mut words = Words::new();
            if let Some(ty) = param.attributes.byval.filter(|_| self.out.frame.is_callable()) {
                let align = param.attributes.align.unwrap_or(self.pool.types.align(ty));
                let offset = self.reserve_stack(self.pool.types.alloc_size(ty).max(4), align)?;
                let address = self.stack_address(offset);
                self.params.push(smallvec![address]);
                continue;
            }
            for (field, _) in self.fields(param.ty) {
                let bank = if param.attributes.inreg { Bank::Scalar } else { Bank::Vector };
                if bank == Bank::Vector && is_passed.next() == Some(false) {
                    words.extend(std::iter::repeat_n(Value::Undef, self.word_count(field)?));
                    continue;
                }
                // Graphics functions take each `i1` on the stack.
                let limits = if source.calling_conv == Gfx && field == Type::I1 { [0; 2] } else { limits };
                let passed =
                    (0..self.passed_count(field)?).map(|_| self.next_argument(bank, &mut next, limits));
                let passed = passed.collect::<Selected>()?;
                words.extend(self.take_passed(&passed, field, &param.attributes));
            }
            self.params.push(words);
        }
        let frame = &mut self.out.frame;
        let is_merged_stage =
            matches!(frame.convention, Hull | Geometry) && self.target.generation >= Generation::Gfx9;
        (frame.user_sgprs, frame.wave_offset) = (next[0], if is_merged_stage { 5 } else { next[0] });
        frame.entry_registers = [next[0].max(frame.wave_offset + 1), next[1]];
        frame.register_limits[1] = frame.register_limits[1].max(next[1] + WORKING_VGPRS);
        Ok(())
    }

    /// A pixel shader's first sixteen values in VGPRs are the hardware's inputs, and it gets only those that it
    /// uses. Returns whether it gets each.
    fn choose_pixel_inputs(&mut self, first_vgpr: &mut u32) -> Selected<Vec<bool>> {
        let (source, mut is_passed) = (self.source, Vec::new());
        if source.calling_conv != CallingConv::Pixel {
            return Ok(is_passed);
        }
        let mut inputs: u32 =
            source.attributes.get("InitialPSInputAddr").and_then(|text| text.parse().ok()).unwrap_or(0);
        for (index, param) in (0..).zip(&source.params).filter(|(_, param)| !param.attributes.inreg) {
            self.word_count(param.ty)?;
            for _ in 0..self.fields(param.ty).len().min(16 - is_passed.len()) {
                inputs |= u32::from(self.used.contains(&ir::Value::Param(index))) << is_passed.len();
                is_passed.push(inputs >> is_passed.len() & 1 == 1);
            }
        }
        // Hardware hangs without an interpolation mode, or with the position's w and no perspective one.
        if inputs & 0x7f == 0 || inputs & 0x80f == 0x800 {
            (inputs, *first_vgpr) = (inputs | 1, 2);
        }
        self.out.frame.pixel_inputs = inputs & 0xffff;
        Ok(is_passed)
    }

    fn next_argument(&mut self, bank: Bank, next: &mut [u32; 2], limits: [u32; 2]) -> Selected<Value> {
        let number = &mut next[bank as usize];
        if *number < limits[bank as usize] {
            let reg = self.register(bank, 1);
            self.push(Inst::copy(reg, Reg::physical(bank, *number, 1).into()));
            *number += 1;
            return Ok(reg.into());
        }
        let offset = self.reserve_stack(4, 4)?;
        if bank == Bank::Scalar || !self.out.frame.is_callable() || offset >= BUFFER_OFFSET_LIMIT {
            return self.refuse("more arguments than there are registers for");
        }
        let descriptor = self.out.frame.scratch_descriptor(self.target).into();
        let address = Address {
            scalar_offset: Frame::STACK_POINTER.into(),
            ..Address::new(Family::Buffer, Value::Off, descriptor, offset.into())
        };
        let mut word = Words::new();
        self.load_piece(address, (0, 4), Effect::Load, &mut word);
        Ok(word[0])
    }

    /// From gfx8, 16-bit elements go two to a register.
    fn is_passed_packed(&self, ty: Type) -> bool {
        let types = &self.pool.types;
        types.vector_count(ty).is_some()
            && types.bits(types.scalar(ty)) == 16
            && self.is_from(Generation::Gfx8)
    }

    fn passed_count(&self, ty: Type) -> Selected<usize> {
        Ok(self.word_count(ty)?.div_ceil(if self.is_passed_packed(ty) { 2 } else { 1 }))
    }

    /// Before gfx8, 16-bit floats are passed as f32.
    fn take_passed(&mut self, passed: &[Value], ty: Type, attributes: &ValueAttributes) -> Words {
        if self.is_passed_packed(ty) {
            return self.unpack(passed, 0, ty);
        }
        let (element, is_promoted) = (self.pool.types.scalar(ty), !self.is_from(Generation::Gfx8));
        let taken = passed.iter().map(|&word| match element {
            Type::I1 => self.low_bit(word),
            Type::HALF if is_promoted => self.op("v_cvt_f16_f32", &[word]),
            Type::BFLOAT if is_promoted => self.int(IntOp::LShr, word, Value::word(16)),
            Type::I8 | Type::I16 if attributes.zeroext && element == ty => {
                self.facts.set_width(word, self.pool.types.bits(ty) as u32)
            }
            _ => word,
        });
        taken.collect()
    }

    fn pass(&mut self, words: &[Value], ty: Type) -> Words {
        if self.is_passed_packed(ty) {
            return self.pack(words, ty);
        }
        let (attributes, element, is_promoted) =
            (&self.source.return_attributes, self.pool.types.scalar(ty), !self.is_from(Generation::Gfx8));
        if let Some(bits @ 2..) =
            self.pool.types.int_bits(ty).filter(|_| attributes.zeroext || attributes.signext)
        {
            return self.extend(words, bits, words.len(), attributes.signext);
        }
        let passed = words.iter().map(|&word| match element {
            Type::I1 => self.choose_word(
                word,
                Value::word(if attributes.signext { u32::MAX } else { 1 }),
                Value::ZERO,
            ),
            Type::HALF if is_promoted => self.op("v_cvt_f32_f16", &[word]),
            Type::BFLOAT if is_promoted => self.int(IntOp::Shl, word, Value::word(16)),
            _ => word,
        });
        passed.collect()
    }

    pub(super) fn leave(&mut self, result: Option<ir::Value>) -> Selected<Exit> {
        let is_shader = !self.out.frame.is_callable();
        let Some(result) = result else { return Ok(self.give_up()) };
        if self.source.calling_conv == CallingConv::Kernel {
            return self.refuse("a kernel that returns a value");
        }
        let (ty, words) = (self.type_of(result), self.words(result)?);
        let (mut rest, mut passed) = (&words[..], Vec::new());
        for (field, _) in self.fields(ty) {
            if field == Type::I1 && self.source.calling_conv == CallingConv::Gfx {
                return self.refuse("a result that is returned in memory");
            }
            // A shader hands on in SGPRs whatever LLVM cuts into integers.
            let element = self.pool.types.scalar(field);
            let is_float = matches!(element, Type::HALF | Type::FLOAT)
                || element == Type::BFLOAT && !self.is_passed_packed(field);
            let bank = if is_shader && !is_float { Bank::Scalar } else { Bank::Vector };
            let (own, later) = rest.split_at(self.word_count(field)?);
            for word in self.pass(own, field) {
                passed.push((bank, if bank == Bank::Scalar { self.scalar(word) } else { word }));
            }
            rest = later;
        }
        let limits = if is_shader { SHADER_REGISTERS } else { [0, ITEM_IDS_VGPR + 1] };
        let lanes =
            if self.source.attributes.has("amdgpu-ps-wqm-outputs") { Lanes::Quads } else { Lanes::Any };
        let (mut next, mut registers) = ([0; 2], Vec::new());
        for (bank, word) in passed {
            if next[bank as usize] == limits[bank as usize] {
                return self.refuse("more results than there are registers for");
            }
            let reg = Reg::physical(bank, next[bank as usize], 1);
            next[bank as usize] += 1;
            self.push(Inst::copy(reg, word).with_lanes(lanes));
            registers.push(reg.into());
        }
        let limit = &mut self.out.frame.register_limits[1];
        *limit = (*limit).max(next[1] + WORKING_VGPRS);
        self.push(Inst::pseudo(Op::Return, None, &registers).with_place(Place::Tail));
        Ok(if is_shader { Exit::Epilog } else { Exit::Stop })
    }

    /// Leaves with no result.
    pub(super) fn give_up(&mut self) -> Exit {
        let end = match self.out.frame.is_callable() {
            true => Inst::pseudo(Op::Return, None, &[]),
            false => Inst::named("s_endpgm", self.target, &[Value::ZERO]),
        };
        self.push(end.with_effect(Effect::Visible).with_place(Place::Tail));
        Exit::Stop
    }
}
