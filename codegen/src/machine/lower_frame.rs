//! Adds what depends on the allocation: spill code, the set-up of scratch, and the saving of registers.
//!
//! Private memory holds the function's own objects, then the spilled VGPRs, then the saved ones. Spilled and
//! saved SGPRs are in lanes of VGPRs.
//!
//! Provides: no spill slot and no `Return` is left.

use isa_spec::{Generation, Modifiers, Target};

use crate::mir::{Bank, Effect, Frame, Function, Input, Inst, Op, Place, Reg, Value};
use crate::{CompileError, Options};

/// The offset field of a buffer instruction holds less than this.
pub const BUFFER_OFFSET_LIMIT: u32 = 4096;
/// What the field for a wave's scratch size can describe, for each lane.
pub const MOST_STACK_BYTES: u32 = (1 << 17) - 16;

pub fn run(function: &mut Function, _: &Options) -> Result<(), CompileError> {
    let saved = Saved::find(function);
    let frame = &mut function.frame;
    let spill_area = frame.stack_size.next_multiple_of(4);
    frame.stack_size =
        spill_area + 4 * (frame.spill_slots[1] + (saved.vgprs.len() + saved.whole_wave.len()) as u32);
    frame.uses_scratch |= frame.stack_size > 0;
    if frame.stack_size > MOST_STACK_BYTES || frame.first_spill_vgpr + saved.lane_vgprs > 256 {
        let message =
            format!("the function needs more than 256 VGPRs or {MOST_STACK_BYTES} bytes of private memory");
        return Err(CompileError::unsupported(0, message));
    }
    let symbols = (frame.uses_scratch && frame.convention.is_shader())
        .then(|| ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"].map(|name| function.add_symbol(name.into())));
    let (frame, target) = (&function.frame, function.target);
    for (block, data) in &mut function.blocks {
        let concerns = |inst: &Inst| {
            matches!(inst.op, Op::Return)
                || matches!(inst.operands.first(), Some(o) if matches!(o.value, Value::Slot(_)))
        };
        if block != Function::ENTRY && frame.spill_slots == [0, 0] && !data.insts.iter().any(concerns) {
            continue;
        }
        let mut code = Code { frame, target, spill_area, insts: Vec::new() };
        if block == Function::ENTRY {
            code.prologue(&saved, symbols);
        }
        std::mem::take(&mut data.insts).into_iter().for_each(|inst| code.lower(inst, &saved));
        data.insts = code.insts;
    }
    Ok(())
}

/// The registers that a function must give back as it got them.
#[derive(Default)]
struct Saved {
    sgprs: Vec<Reg>,
    vgprs: Vec<Reg>,
    /// Saved in every lane, since even the caller's scratch registers keep their inactive lanes.
    whole_wave: Vec<Reg>,
    /// How many VGPRs hold SGPRs.
    lane_vgprs: u32,
}

impl Saved {
    fn find(function: &Function) -> Saved {
        let (frame, mut saved) = (&function.frame, Saved::default());
        if frame.is_callable() {
            let written = function.insts().flat_map(Inst::writes).filter(|reg| !reg.is_special());
            let words: std::collections::BTreeSet<Reg> =
                written.flat_map(|reg| (0..reg.count.into()).map(move |offset| reg.word(offset))).collect();
            for word in words.into_iter().filter(|&word| frame.is_callee_saved(word)) {
                match word.bank {
                    Bank::Scalar => saved.sgprs.push(word),
                    Bank::Vector if word.number() < frame.first_whole_wave_vgpr => saved.vgprs.push(word),
                    Bank::Vector => {}
                }
            }
        }
        saved.lane_vgprs =
            (frame.spill_slots[0] + saved.sgprs.len() as u32).div_ceil(function.target.wave_size);
        if frame.is_callable() {
            let numbers = frame.first_whole_wave_vgpr..(frame.first_spill_vgpr + saved.lane_vgprs).min(256);
            saved.whole_wave = numbers.map(|number| Reg::vgpr(number, 1)).collect();
        }
        saved
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Save,
    Restore,
}

struct Code<'a> {
    frame: &'a Frame,
    target: &'static Target,
    /// Where the first VGPR slot is, in a lane's private memory.
    spill_area: u32,
    insts: Vec<Inst>,
}

impl Code<'_> {
    fn emit(&mut self, mnemonic: &str, values: &[Value]) {
        self.insts.push(Inst::named(mnemonic, self.target, values));
    }

    fn lower(&mut self, inst: Inst, saved: &Saved) {
        let start = self.insts.len();
        let sides = (inst.operands.first().map(|to| to.value), inst.operands.last().map(|from| from.value));
        match (inst.op, sides) {
            (Op::Transfer, (Some(Value::Slot(slot)), Some(Value::Reg(reg)))) => {
                self.transfer_all(reg, slot, Direction::Save)
            }
            (Op::Transfer, (Some(Value::Reg(reg)), Some(Value::Slot(slot)))) => {
                self.transfer_all(reg, slot, Direction::Restore)
            }
            (Op::Copy, (Some(Value::Slot(_)), _)) => {}
            (Op::Return, _) => self.epilogue(saved),
            _ => return self.insts.push(inst),
        }
        self.insts[start..].iter_mut().for_each(|new| (new.line, new.place) = (inst.line, inst.place));
    }

    fn transfer_all(&mut self, reg: Reg, slot: Reg, direction: Direction) {
        (0..reg.count).for_each(|offset| {
            self.transfer(reg.word(offset.into()), slot.first + u32::from(offset), direction)
        });
    }

    fn transfer(&mut self, word: Reg, slot: u32, direction: Direction) {
        let wave_size = self.target.wave_size;
        if word.bank == Bank::Scalar {
            let (holder, lane) = (
                Reg::vgpr(self.frame.first_spill_vgpr + slot / wave_size, 1).into(),
                Value::word(slot % wave_size),
            );
            return match direction {
                Direction::Save => self.emit("v_writelane_b32", &[holder, word.into(), lane]),
                Direction::Restore => self.emit("v_readlane_b32", &[word.into(), holder, lane]),
            };
        }
        // Past the reach of the offset field, the descriptor itself is moved. SCC is dead around vector code.
        let offset = self.spill_area + 4 * slot;
        let (near, far) =
            (offset % BUFFER_OFFSET_LIMIT, Value::word((offset - offset % BUFFER_OFFSET_LIMIT) * wave_size));
        let (mnemonic, effect) = match direction {
            Direction::Save => ("buffer_store_dword", Effect::Visible),
            Direction::Restore => ("buffer_load_dword", Effect::Load),
        };
        let operands = [
            word.into(),
            Value::Off,
            self.frame.scratch_descriptor(self.target).into(),
            self.frame.stack_base(),
        ];
        let modifiers = Modifiers { offset: near as i32, ..Modifiers::default() };
        self.move_descriptor(["s_add_u32", "s_addc_u32"], far);
        self.insts.push(
            Inst::named(mnemonic, self.target, &operands).with_modifiers(modifiers).with_effect(effect),
        );
        self.move_descriptor(["s_sub_u32", "s_subb_u32"], far);
    }

    fn move_descriptor(&mut self, [low, high]: [&str; 2], distance: Value) {
        let descriptor = Value::Reg(self.frame.scratch_descriptor(self.target));
        if distance != Value::ZERO {
            self.emit(low, &[descriptor.part(0), descriptor.part(0), distance]);
            self.emit(high, &[descriptor.part(1), descriptor.part(1), Value::ZERO]);
        }
    }

    fn prologue(&mut self, saved: &Saved, descriptor_symbols: Option<[Value; 2]>) {
        if self.frame.is_callable() {
            // The caller may have loads of the arguments in flight.
            self.emit("s_waitcnt", &[Value::ZERO]);
            self.transfer_vgprs(saved, Direction::Save);
            return self.transfer_sgprs(saved, Direction::Save);
        }
        let wave_offset = Value::Reg(Reg::sgpr(self.frame.wave_offset, 1));
        if let Some(init) = self.frame.input(Input::FlatScratchInit) {
            self.initialize_flat_scratch(init.into(), wave_offset);
        }
        if let Some([low, high]) = descriptor_symbols {
            // No bounds; 64 lanes are interleaved, a word at a time, by the lane's number.
            let element_size = if self.target.generation < Generation::Gfx9 { 1 << 19 } else { 0 };
            let format = if self.target.generation < Generation::Gfx8 { 0xf000 } else { 0 };
            let words =
                [low, high, Value::word(u32::MAX), Value::word(1 << 23 | 3 << 21 | element_size | format)];
            let descriptor = self.frame.scratch_descriptor(self.target);
            (0..)
                .zip(words)
                .for_each(|(offset, word)| self.emit("s_mov_b32", &[descriptor.word(offset).into(), word]));
        }
        if self.frame.uses_scratch {
            self.move_descriptor(["s_add_u32", "s_addc_u32"], wave_offset);
        }
    }

    fn initialize_flat_scratch(&mut self, init: Value, wave_offset: Value) {
        let [low, high] = [0, 1].map(|offset| Value::Reg(Reg::FLAT_SCRATCH.word(offset)));
        if self.target.generation >= Generation::Gfx9 {
            self.emit("s_add_u32", &[low, init.part(0), wave_offset]);
            self.emit("s_addc_u32", &[high, init.part(1), Value::ZERO]);
        } else {
            // The size for each lane, and the offset in units of 256 bytes.
            self.emit("s_mov_b32", &[low, init.part(1)]);
            self.emit("s_add_u32", &[high, init.part(0), wave_offset]);
            self.emit("s_lshr_b32", &[high, high, Value::word(8)]);
        }
    }

    fn epilogue(&mut self, saved: &Saved) {
        self.transfer_sgprs(saved, Direction::Restore);
        self.transfer_vgprs(saved, Direction::Restore);
        self.insts
            .push(Inst::pseudo(Op::Fence, None, &[]).with_effect(Effect::Visible).with_place(Place::Tail));
        if self.frame.is_callable() {
            self.emit("s_setpc_b64", &[Frame::RETURN_ADDRESS.into()]);
        }
    }

    fn transfer_sgprs(&mut self, saved: &Saved, direction: Direction) {
        (self.frame.spill_slots[0]..)
            .zip(&saved.sgprs)
            .for_each(|(slot, &word)| self.transfer(word, slot, direction));
    }

    fn transfer_vgprs(&mut self, saved: &Saved, direction: Direction) {
        let mut slots = self.frame.spill_slots[1]..;
        saved.vgprs.iter().zip(&mut slots).for_each(|(&word, slot)| self.transfer(word, slot, direction));
        if !saved.whole_wave.is_empty() {
            self.emit("s_or_saveexec_b64", &[Reg::VCC.into(), Value::ALL_LANES]);
            saved.whole_wave.iter().zip(slots).for_each(|(&word, slot)| self.transfer(word, slot, direction));
            self.emit("s_mov_b64", &[Value::EXEC, Reg::VCC.into()]);
        }
    }
}
