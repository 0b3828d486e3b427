//! Records what the waves of one work-group do, an instruction at a time, through the debugger's interface.

use std::hash::{DefaultHasher, Hash, Hasher};

use isa_spec::{Cost, Flag, Format, Inst, Program, Reg, RegFile, Role};
use simulator::{Dispatch, Launch, Machine, Status, Wave, map};

pub const MAX_STEPS: u64 = 200_000;
/// How many registers a function or shader can return values in.
const RESULT_VGPRS: u8 = 32;
const RESULT_SGPRS: u8 = 16;

pub struct Step {
    pub inst: usize,
    /// Before the instruction.
    pub exec: u64,
    /// The LDS words that it touches.
    pub lds_words: Vec<u32>,
    /// It goes through the vector memory unit.
    pub reaches_memory: bool,
}

pub struct Trace {
    pub waves: Vec<Vec<Step>>,
    /// A hash of each store, atomic, export and message, with its lanes and their values.
    pub effects: Vec<u64>,
    /// A hash of the registers in which it may return values, unless it ends with `s_endpgm`.
    pub results: Option<u64>,
    pub is_clean: bool,
}

pub fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| mask >> lane & 1 != 0)
}

fn hash_registers(wave: &Wave, reg: Reg, mask: u64, hasher: &mut DefaultHasher) {
    for index in reg.index..reg.index + u16::from(reg.count) {
        let mask = if reg.file == RegFile::Scalar { 1 } else { mask };
        lanes(mask).for_each(|lane| wave.read(Reg { index, ..reg }, lane).hash(hasher));
    }
}

fn effect(wave: &Wave, inst: &Inst) -> Option<u64> {
    let is_scalar = matches!(inst.spec.cost, Cost::ScalarMemory | Cost::Message);
    let is_visible = writes_memory(inst) || matches!(inst.spec.cost, Cost::Export | Cost::Message);
    let mask = if is_scalar { 1 } else { wave.exec() };
    (is_visible && (mask != 0 || inst.modifiers.vm)).then(|| {
        let mut hasher = DefaultHasher::new();
        (inst.line, mask).hash(&mut hasher);
        let sources = inst.operands.iter().filter(|operand| operand.role != Role::Dst);
        for reg in sources.filter_map(|operand| inst.reg(operand.role)) {
            hash_registers(wave, reg, mask, &mut hasher);
        }
        hasher.finish()
    })
}

pub fn writes_memory(inst: &Inst) -> bool {
    let name = inst.spec.mnemonic;
    inst.spec.has(Flag::Atomic) || name.contains("_store") || name.starts_with("ds_write")
}

impl Step {
    fn new(wave: &Wave, index: usize, inst: &Inst) -> Step {
        let (exec, modifiers) = (wave.exec(), inst.modifiers);
        let address = inst.reg(Role::Address).filter(|_| !inst.spec.mnemonic.contains("permute"));
        let word =
            |part: u16, lane| address.and_then(|reg| wave.read(Reg { index: reg.index + part, ..reg }, lane));
        let is_in_lds = |&lane: &usize| match inst.spec.format {
            Format::Flat => word(1, lane) == Some((map::SHARED_APERTURE >> 32) as u32),
            format => format == Format::Ds && !modifiers.gds,
        };
        let mut count = inst.reg(Role::Data0).or(inst.reg(Role::Dst)).map_or(1, |reg| u32::from(reg.count));
        let mut offsets = [modifiers.offset as u32; 2];
        if inst.spec.has(Flag::TwoOffsets) {
            count /= if inst.reg(Role::Data0).is_none() { 2 } else { 1 };
            let unit = 4 * count * if inst.spec.mnemonic.contains("st64") { 64 } else { 1 };
            offsets = [modifiers.offset0, modifiers.offset1].map(|offset| u32::from(offset) * unit);
        }
        let starts = lanes(exec).filter(is_in_lds).filter_map(|lane| word(0, lane));
        let starts = starts.flat_map(|start| offsets.map(|offset| start.wrapping_add(offset) / 4));
        let mut lds_words: Vec<u32> = starts.flat_map(|start| start..start + count).collect();
        lds_words.sort_unstable();
        lds_words.dedup();
        let is_vector_memory = matches!(inst.spec.cost, Cost::VectorMemory | Cost::Sample);
        let reaches_memory = is_vector_memory && (exec == 0 || !lanes(exec).all(|lane| is_in_lds(&lane)));
        Step { inst: index, exec, lds_words, reaches_memory }
    }
}

impl Trace {
    /// `None` if the launch does not start, or does not end within [`MAX_STEPS`].
    pub fn record(program: &Program, launch: &Launch) -> Option<Trace> {
        let dispatch = Dispatch::new(program, launch.clone()).ok()?;
        let (mut machine, mut group) = (Machine::new(&dispatch), dispatch.start_group(0));
        let mut waves: Vec<Vec<Step>> = group.waves().iter().map(|_| Vec::new()).collect();
        let (mut effects, entry_lanes) = (Vec::new(), group.waves()[0].exec());
        while !group.is_over() {
            (group.steps() < MAX_STEPS).then_some(())?;
            let ready = group.waves().iter().position(|wave| wave.status() == Status::Ready)?;
            let wave = &group.waves()[ready];
            if let Some(index) = wave.next_inst() {
                waves[ready].push(Step::new(wave, index, &program.insts[index]));
                effects.extend(effect(wave, &program.insts[index]));
            }
            machine.step(&mut group, ready);
        }
        let returns =
            waves[0].last().is_some_and(|step| program.insts[step.inst].spec.mnemonic != "s_endpgm");
        let results = returns.then(|| {
            let mut hasher = DefaultHasher::new();
            for reg in [Reg::vector(0, RESULT_VGPRS), Reg::scalar(0, RESULT_SGPRS), Reg::EXEC] {
                hash_registers(&group.waves()[0], reg, entry_lanes, &mut hasher);
            }
            hasher.finish()
        });
        Some(Trace { waves, effects, results, is_clean: machine.findings().next().is_none() })
    }
}
