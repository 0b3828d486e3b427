//! Runs one instruction on seeded inputs, and checks what must hold for any instruction.

use isa_spec::{Flag, Format, Generation, Inst, Program, Reg, RegFile, Role, Target, Value};
use rand::RngExt;
use simulator::{Arg, Dispatch, Group, Launch, Machine, SimdLevel, Status};

use crate::inputs::{Row, Stock, pick};
use crate::table::UNSUPPORTED;
use crate::{LANES, Random, assemble, singles, write_pair};

/// Instructions that fill a window of each memory from `v[34:35]`, and as many that read them back.
fn window_accesses(target: &Target) -> [Vec<&'static str>; 2] {
    let count = if target.generation >= Generation::Gfx9 { 3 } else { 2 };
    let fill = [
        "buffer_store_dwordx2 v[34:35], v32, s[32:35], 0 offen",
        "ds_write_b64 v32, v[34:35]",
        "scratch_store_dwordx2 v33, v[34:35], off",
    ];
    let read = [
        "buffer_load_dwordx2 v[36:37], v32, s[32:35], 0 offen",
        "ds_read_b64 v[38:39], v32",
        "scratch_load_dwordx2 v[40:41], v33, off",
    ];
    [fill[..count].into(), read[..count].into()]
}

const WINDOW_CONTENTS: Reg = Reg::vector(34, 2);

/// Runs seeded trials of each line, and returns what went wrong.
pub fn try_lines(
    target: &'static Target,
    lines: &[String],
    trials: usize,
    random: &mut Random,
) -> Vec<String> {
    let mut accesses = window_accesses(target).concat();
    accesses.push("s_cselect_b32 s36, 1, 0");
    let program = assemble(&[accesses.join("\n"), lines.join("\n")].join("\n"), target);
    let dispatches: Vec<Dispatch> = SimdLevel::available()
        .into_iter()
        .map(|level| Launch {
            simd: Some(level),
            args: vec![Arg::Buffer(vec![0; 1024])],
            ..Launch::default()
        })
        .map(|launch| Dispatch::new(&program, launch).expect("the launch is valid"))
        .collect();
    let mut rigs: Vec<Rig> = dispatches.iter().map(|dispatch| Rig::new(&program, dispatch)).collect();
    let stock = Stock::new(random);
    let mut complaints = Vec::new();
    for (index, line) in (accesses.len()..).zip(lines) {
        let outcome = (0..trials).try_for_each(|_| {
            let trial = Trial::new(&program.insts[index], index, rigs[0].buffer, &stock, random);
            let rig = random.random_range(0..rigs.len());
            trial
                .check_clean(&mut rigs)
                .and_then(|()| trial.check_garbage(&mut rigs[rig], &stock, random))
                .map_err(|fault| format!("{}: `{line}` in mode {:#x}: {fault}", target.name, trial.mode))
        });
        complaints.extend(outcome.err());
    }
    complaints
}

/// What a register holds. A scalar has lane 0 only.
#[derive(Clone)]
struct Contents {
    reg: Reg,
    values: Row,
    garbage: Row,
    /// It is part of an address, where garbage is a finding of its own.
    is_address: bool,
}

impl Contents {
    fn lanes(&self) -> std::ops::Range<usize> {
        0..if self.reg.file == RegFile::Scalar { 1 } else { LANES }
    }
}

#[derive(Clone)]
struct Trial<'a> {
    inst: &'a Inst,
    index: usize,
    registers: Vec<Contents>,
    exec: u64,
    mode: u32,
    scc: bool,
}

/// The registers of a trial afterwards, and for a memory instruction the windows.
struct Outcome {
    registers: Vec<Contents>,
    rest: (Status, bool, u32),
}

fn is_memory(inst: &Inst) -> bool {
    inst.spec.format.is_flat() || matches!(inst.spec.format, Format::Ds | Format::Mubuf | Format::Smem)
}

fn descriptor(buffer: u64, bytes: u32) -> [u32; 4] {
    [buffer as u32, (buffer >> 32) as u32, bytes, 0x2_7fac]
}

impl<'a> Trial<'a> {
    fn new(inst: &'a Inst, index: usize, buffer: u64, stock: &Stock, random: &mut Random) -> Trial<'a> {
        let (bits, rows): ([u64; 2], _) = (random.random(), stock.values(random));
        let mut trial = Trial {
            inst,
            index,
            registers: Vec::new(),
            exec: pick(random, &[!0, !0, bits[0], bits[0], bits[0] & bits[1], 0xffff_ffff, 0]),
            mode: pick(random, &[0x3f0, 0x3f0, 0x3c0, 0x0c0, 0, bits[1] as u32 & 0x80_03ff]),
            scc: random.random(),
        };
        let named = inst.operands.iter().filter_map(|operand| match operand.value {
            Value::Reg(reg) => Some(reg),
            _ => None,
        });
        for reg in named.chain([Reg::VCC]).chain(is_memory(inst).then_some(WINDOW_CONTENTS)).flat_map(singles)
        {
            trial.set(reg, pick(random, rows), false);
        }
        for (half, word) in singles(Reg::EXEC).zip([trial.exec, trial.exec >> 32]) {
            trial.set(half, [word as u32; LANES], is_memory(inst));
        }
        trial.set(Reg::M0, [if inst.spec.has(Flag::BoundedByM0) { 400 } else { 0 }; LANES], true);
        if is_memory(inst) && !inst.spec.mnemonic.contains("permute") && !inst.spec.has(Flag::Swizzle) {
            trial.aim_at_window(buffer, random);
        }
        trial
    }

    fn set(&mut self, reg: Reg, values: Row, is_address: bool) {
        self.registers.retain(|contents| contents.reg != reg);
        self.registers.push(Contents { reg, values, garbage: [0; LANES], is_address });
    }

    /// Lanes go side by side, to one place or anywhere, and some past the end of a descriptor.
    fn aim_at_window(&mut self, buffer: u64, random: &mut Random) {
        let (format, step) = (self.inst.spec.format, pick(random, &[0, 1, 1, 2, 27]));
        let base = if matches!(format, Format::Flat | Format::Global) { buffer } else { 0 };
        let data = [Role::Dst, Role::Data0].into_iter().filter_map(|role| self.inst.reg(role));
        let (unit, size) = match data.map(|reg| reg.count).max() {
            _ if format == Format::Scratch => (0, 1),
            Some(1) => (4, 512),
            Some(3..) => (16, 512),
            _ => (8, 512),
        };
        let address = |lane: usize| base + unit * step * lane as u64 % size;
        for (reg, shift) in self.inst.reg(Role::Address).into_iter().flat_map(singles).zip([0, 32]) {
            self.set(reg, std::array::from_fn(|lane| (address(lane) >> shift) as u32), true);
        }
        for (reg, word) in
            self.inst.reg(Role::Base).into_iter().flat_map(singles).zip(descriptor(buffer, 404))
        {
            self.set(reg, [word; LANES], true);
        }
        self.inst.reg(Role::Offset).into_iter().for_each(|reg| self.set(reg, [8; LANES], true));
    }

    /// Every level gives the same bits, none of them garbage, and leaves inactive lanes alone.
    fn check_clean(&self, rigs: &mut [Rig]) -> Result<(), String> {
        let outcomes: Vec<Outcome> = rigs.iter_mut().map(|rig| rig.run(self)).collect();
        let first = &outcomes[0];
        for (other, level) in outcomes.iter().zip(SimdLevel::available()).skip(1) {
            let differs = |a: &Contents, b: &Contents, lane: usize| {
                a.values[lane] ^ b.values[lane] | a.garbage[lane] ^ b.garbage[lane]
            };
            self.compare(&first.registers, &other.registers, differs)
                .map_err(|at| format!("{level:?} differs {at}"))?;
            if other.rest != first.rest {
                return Err(format!("{level:?} leaves {:?}, not {:?}", other.rest, first.rest));
            }
        }
        if !is_memory(self.inst) {
            let garbage = |_: &Contents, after: &Contents, lane: usize| after.garbage[lane];
            self.compare(&self.registers, &first.registers, garbage)
                .map_err(|at| format!("garbage appears {at}"))?;
        } else if first.rest.0 == Status::Stopped && !UNSUPPORTED.iter().any(|(start, _)| self.is(start)) {
            return Err("the wave stops".into());
        }
        let ignores_exec = self.inst.spec.format == Format::Matrix || self.is("v_writelane");
        let touched = |before: &Contents, after: &Contents, lane: usize| {
            let is_inactive = before.reg.file != RegFile::Scalar && self.exec >> lane & 1 == 0;
            if is_inactive && !ignores_exec { before.values[lane] ^ after.values[lane] } else { 0 }
        };
        self.compare(&self.registers, &first.registers, touched)
            .map_err(|at| format!("an inactive lane changes {at}"))
    }

    fn is(&self, start: &str) -> bool {
        self.inst.spec.mnemonic.starts_with(start)
    }

    /// Other values in the garbage bits of the inputs change only bits that are marked as garbage.
    fn check_garbage(&self, rig: &mut Rig, stock: &Stock, random: &mut Random) -> Result<(), String> {
        // Garbage beside a byte that is swapped in a loop must not spoil the byte, so the comparison is trusted.
        let compares = self.inst.spec.has(Flag::CompareSwap) || self.is("ds_cmpst");
        let (mut one, mut other) = (self.clone(), self.clone());
        for (one, other) in one.registers.iter_mut().zip(&mut other.registers) {
            let odds = if one.reg.overlaps(Reg::EXEC) { 8 } else { 2 };
            if !one.is_address && !compares && random.random_ratio(1, odds) {
                one.garbage = stock.garbage(random);
                one.garbage[0] = one.garbage.iter().copied().find(|&bits| bits != 0).unwrap_or(!0);
                other.garbage = one.garbage;
                let flips: u32 = random.random();
                (0..LANES).for_each(|lane| {
                    other.values[lane] ^= one.garbage[lane] & flips.rotate_left(lane as u32)
                });
            }
        }
        let leaks =
            |a: &Contents, b: &Contents, lane: usize| (a.values[lane] ^ b.values[lane]) & !a.garbage[lane];
        let (first, second) = (rig.run(&one), rig.run(&other));
        one.compare(&first.registers, &second.registers, leaks)
            .map_err(|at| format!("garbage goes unmarked {at}"))
    }

    /// Describes the first place where `faulty` returns any bits.
    fn compare(
        &self,
        some: &[Contents],
        others: &[Contents],
        faulty: impl Fn(&Contents, &Contents, usize) -> u32,
    ) -> Result<(), String> {
        for (a, b) in some.iter().zip(others) {
            let Some(lane) = a.lanes().find(|&lane| faulty(a, b, lane) != 0) else { continue };
            let input = |contents: &Contents| {
                let lane = lane % contents.lanes().end;
                format!("{}={:#x}/{:#x}", contents.reg, contents.values[lane], contents.garbage[lane])
            };
            let inputs: Vec<String> = self.registers.iter().take(10).map(input).collect();
            return Err(format!("in lane {lane}: {} and {}, from {}", input(a), input(b), inputs.join(" ")));
        }
        Ok(())
    }
}

/// Runs trials at one SIMD level.
struct Rig<'a> {
    machine: Machine<'a>,
    start: Group,
    buffer: u64,
    /// How many memories have a window.
    windows: usize,
    /// The instruction that copies SCC, with its garbage, to `s36`.
    scc_reader: usize,
}

impl<'a> Rig<'a> {
    fn new(program: &Program, dispatch: &'a Dispatch<'a>) -> Rig<'a> {
        let mut start = dispatch.start_group(0);
        let wave = &mut start.waves_mut()[0];
        let words = singles(Reg::scalar(0, 2)).filter_map(|reg| wave.read(reg, 0));
        let buffer = words.zip([0, 32]).map(|(word, shift)| u64::from(word) << shift).sum();
        for (reg, word) in singles(Reg::scalar(32, 4)).zip(descriptor(buffer, 512)) {
            wave.write(reg, 0, word);
        }
        for lane in 0..LANES {
            wave.write(Reg::vector(32, 1), lane, 8 * lane as u32);
            wave.write(Reg::vector(33, 1), lane, 0);
        }
        let windows = window_accesses(program.target)[0].len();
        Rig { machine: Machine::new(dispatch), start, buffer, windows, scc_reader: 2 * windows }
    }

    fn run(&mut self, trial: &Trial) -> Outcome {
        let mut group = self.start.clone();
        let load = |group: &mut Group| {
            let wave = &mut group.waves_mut()[0];
            for contents in &trial.registers {
                for lane in contents.lanes() {
                    wave.write(contents.reg, lane, contents.values[lane]);
                    if contents.garbage[lane] != 0 {
                        wave.set_garbage(contents.reg, lane, contents.garbage[lane]);
                    }
                }
            }
        };
        if is_memory(trial.inst) {
            load(&mut group);
            self.run_helpers(&mut group, 0, self.windows);
        }
        load(&mut group);
        let wave = &mut group.waves_mut()[0];
        wave.set_mode(trial.mode);
        wave.set_scc(trial.scc);
        wave.resume_at(trial.index);
        let status = self.machine.step(&mut group, 0);
        let rest = (status, group.waves()[0].scc(), group.waves()[0].mode());
        let mut registers: Vec<Contents> =
            trial.registers.iter().map(|input| observe(&group, input.reg)).collect();
        if is_memory(trial.inst) {
            self.run_helpers(&mut group, self.windows, self.windows);
            registers
                .extend(singles(Reg::vector(36, 2 * self.windows as u8)).map(|reg| observe(&group, reg)));
        } else if !trial.inst.spec.format.is_vector_alu() {
            self.run_helpers(&mut group, self.scc_reader, 1);
            registers.push(observe(&group, Reg::scalar(36, 1)));
        }
        Outcome { registers, rest }
    }

    fn run_helpers(&mut self, group: &mut Group, first: usize, count: usize) {
        let wave = &mut group.waves_mut()[0];
        write_pair(wave, Reg::EXEC, !0);
        wave.write(Reg::M0, 0, !0);
        wave.resume_at(first);
        self.machine.run(group, 0, count as u64);
    }
}

fn observe(group: &Group, reg: Reg) -> Contents {
    let wave = &group.waves()[0];
    let mut contents = Contents { reg, values: [0; LANES], garbage: [0; LANES], is_address: false };
    for lane in contents.lanes() {
        contents.values[lane] = wave.read(reg, lane).expect("the program names it");
        contents.garbage[lane] = wave.garbage(reg, lane).expect("the program names it");
    }
    contents
}
