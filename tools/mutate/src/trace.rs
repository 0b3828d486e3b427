//! Records what the waves of one work-group do, an instruction at a time, through the debugger's interface.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use isa_spec::{Cost, Flag, Format, FunctionKind, Inst, Program, Reg, Role, Stage};
use simulator::{Dispatch, Launch, Machine, Status, Wave, map};

pub const MAX_STEPS: u64 = 200_000;
/// Where a function or shader can return values.
const RESULT_REGISTERS: [Reg; 3] = [Reg::vector(0, 32), Reg::scalar(0, 16), Reg::EXEC];

/// A store, atomic, export or message, with its lanes and their values.
#[derive(PartialEq, Eq)]
pub struct Effect {
    is_in_lds: bool,
    hash: u64,
}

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
    /// Without those on a kernel's LDS, which ends with the work-group.
    pub effects: Vec<Effect>,
    /// A hash of the registers in which it may return values, unless it ends with `s_endpgm`.
    pub results: Option<u64>,
    /// A hash of what any epilog takes from a shader: EXEC and its first result.
    pub epilog_inputs: Option<u64>,
    pub is_clean: bool,
}

pub fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| mask >> lane & 1 != 0)
}

fn hash(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn words(wave: &Wave, regs: &[Reg], lane: usize) -> Vec<Option<u32>> {
    let singles = regs
        .iter()
        .flat_map(|&reg| (0..reg.count.into()).map(move |i: u16| Reg { index: reg.index + i, ..reg }));
    singles.map(|reg| wave.read(reg, lane)).collect()
}

fn effect(wave: &Wave, inst: &Inst) -> Option<Effect> {
    let is_scalar = matches!(inst.spec.cost, Cost::ScalarMemory | Cost::Message);
    let is_visible = writes_memory(inst) || matches!(inst.spec.cost, Cost::Export | Cost::Message);
    let mask = if is_scalar { 1 } else { wave.exec() };
    if !is_visible || mask == 0 && !inst.modifiers.vm {
        return None;
    }
    let sources = inst.operands.iter().filter(|operand| operand.role != Role::Dst);
    let sources: Vec<Reg> = sources.filter_map(|operand| inst.reg(operand.role)).collect();
    // Where the registers alone give the address, it does not matter which lanes store a value, or how many.
    let is_anonymous = !inst.spec.has(Flag::Atomic)
        && (inst.spec.format == Format::Global
            || inst.spec.format == Format::Ds && inst.reg(Role::Address).is_some());
    let mut by_lane: Vec<_> =
        lanes(mask).map(|lane| ((!is_anonymous).then_some(lane), words(wave, &sources, lane))).collect();
    by_lane.dedup();
    Some(Effect {
        is_in_lds: inst.spec.format == Format::Ds && !inst.modifiers.gds,
        hash: hash(&(inst.line, by_lane)),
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
        let last = waves[0].last().map_or("", |step| program.insts[step.inst].spec.mnemonic);
        let of_lanes = |regs: &[Reg]| {
            hash(&lanes(entry_lanes).map(|lane| words(&group.waves()[0], regs, lane)).collect::<Vec<_>>())
        };
        let results = (last != "s_endpgm").then(|| of_lanes(&RESULT_REGISTERS));
        let epilog_inputs =
            results.filter(|_| last != "s_setpc_b64").map(|_| of_lanes(&[Reg::vector(0, 1), Reg::EXEC]));
        let function =
            program.functions.iter().find(|function| Some(&function.name) == launch.function.as_ref())?;
        if matches!(&function.kind, FunctionKind::Entry(entry) if entry.stage == Stage::Compute) {
            effects.retain(|effect: &Effect| !effect.is_in_lds);
        }
        Some(Trace { waves, effects, results, epilog_inputs, is_clean: machine.findings().next().is_none() })
    }
}
