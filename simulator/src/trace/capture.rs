//! Executes one instruction, and writes down what it did.

use isa_spec::{Direction, FormKind, Format, Inst, Program, Reg, RegFile, Role, Type};

use super::events::{Area, Ending, Motion, Step, Touch, WaveTrace, Write};
use super::nesting::Nesting;
use crate::alu::Rule;
use crate::check::undefined;
use crate::lanes::{self, ALL_LANES, LANES};
use crate::machine::{Machine, Observer};
use crate::memory::pieces::{self, Piece};
use crate::memory::{Action, Env, Space, map};
use crate::op::Op;
use crate::registers::{Cell, scalar};
use crate::translate::{Block, Exit};
use crate::wave::{Group, Wave};

/// An address this close to a buffer or to the kernel's arguments is counted from there.
const NEAR: u64 = 1 << 32;

/// Records one wave.
pub struct Camera {
    pub trace: WaveTrace,
    /// The wave as it was before its first recorded step.
    start: Wave,
    nesting: Nesting,
    is_pixel_shader: bool,
    /// The instructions whose registers have their starting values in the trace.
    introduced: Vec<bool>,
}

/// What the interpreter was seen to do in one step.
struct Shot<'a> {
    touches: &'a mut Vec<Touch>,
    written: Vec<Cell>,
    /// The lanes that it writes whatever EXEC is.
    lanes: Option<u64>,
    jumps: bool,
    sleeps: bool,
}

impl Observer for Shot<'_> {
    fn before(&mut self, _: &mut Wave, block: &Block, _: &mut Env) -> bool {
        self.written.extend(block.summary.written());
        self.jumps = matches!(block.exit, Exit::Jump { .. });
        self.sleeps = matches!(block.exit, Exit::Sleep);
        true
    }

    fn run(&mut self, wave: &mut Wave, block: &mut Block, env: &mut Env) {
        if env.tracks_garbage {
            undefined::check_entry(wave, block, env);
        }
        for (index, (op, kernel)) in block.ops.iter().zip(&block.kernels).enumerate() {
            let mut moved = Vec::new();
            match kernel.rule {
                Rule::Memory => moved = pieces::pieces(wave, op, env),
                Rule::Matrix => self.lanes = Some(ALL_LANES),
                Rule::WriteLane => {
                    self.lanes = Some(1 << (wave.registers.scalars.get(op.sources[1].low) as usize % LANES));
                }
                _ => {}
            }
            undefined::run_op(wave, block, index, env);
            self.touches.extend(moved.into_iter().map(|piece| touch(wave, env, op, piece)));
        }
        if env.tracks_garbage {
            undefined::check_exit(wave, block, env);
        }
    }
}

fn touch(wave: &mut Wave, env: &mut Env, op: &Op, piece: Piece) -> Touch {
    let Piece { address, size, space, .. } = piece;
    let argument = map::argument_near(address);
    let (area, offset) = match space {
        Space::Lds => (Area::Lds, address),
        Space::Gds => (Area::Gds, address),
        Space::Scratch => (Area::Scratch, address >> 6 & !3 | address & 3),
        Space::Global if address.wrapping_sub(map::KERNARGS) < NEAR => {
            (Area::KernelArguments, address - map::KERNARGS)
        }
        Space::Global
            if argument < env.log.arguments.len() && address.abs_diff(map::buffer(argument)) < NEAR =>
        {
            (Area::Argument(argument as u16), address.wrapping_sub(map::buffer(argument)))
        }
        Space::Global => (Area::Global, address),
    };
    let found =
        piece.in_range.then(|| pieces::resolve(&mut wave.scratch, env, space, address, size)).flatten();
    Touch {
        motion: match op.access.action {
            Action::Load => Motion::Load,
            Action::Store => Motion::Store,
            Action::Atomic(_) => Motion::Atomic,
        },
        lane: piece.lane as u8,
        size: size as u8,
        area,
        offset: offset as i64,
        value: found.map_or(0, |(region, at)| region.read(at, size).value),
        exists: found.is_some(),
    }
}

/// The 32-bit registers of a run.
fn singles(reg: Reg) -> impl Iterator<Item = Reg> {
    (reg.index..reg.index + u16::from(reg.count)).map(move |index| Reg { index, count: 1, ..reg })
}

/// A register's words, and its garbage as a [`Value`](super::Value) has it.
fn contents(wave: &Wave, cell: Cell) -> (&[u32], u64) {
    match cell {
        Cell::Scalar(slot) => {
            (&wave.registers.scalars.0[slot.into()..][..1], wave.shadow.get(cell, 0).into())
        }
        Cell::Row(row) => (&wave.registers.row(row).0, wave.shadow.lanes_using(cell, !0)),
    }
}

impl Camera {
    /// `entry_exec` is what EXEC was when the wave was launched.
    pub fn new(machine: &Machine, wave: &Wave, entry_exec: u64) -> Camera {
        let dispatch = machine.dispatch;
        let trace = WaveTrace {
            number: wave.id.wave,
            launched: dispatch.grid.launched_lanes(wave.id.wave),
            skipped: wave.steps,
            steps: Vec::new(),
            ending: Ending::Cut,
            writes: Vec::new(),
            words: Vec::new(),
            touches: Vec::new(),
            histories: Default::default(),
        };
        let mut camera = Camera {
            trace,
            start: wave.clone(),
            nesting: Nesting::new(entry_exec),
            is_pixel_shader: super::is_pixel_shader(dispatch),
            introduced: vec![false; dispatch.program.insts.len()],
        };
        camera.nesting.follow(u32::MAX, wave.exec(), camera.live(wave));
        singles(Reg::EXEC).chain(singles(Reg::VCC)).for_each(|reg| camera.introduce(reg));
        camera
    }

    fn live(&self, wave: &Wave) -> u64 {
        if self.is_pixel_shader { wave.tracker.live() } else { ALL_LANES }
    }

    /// Records the next step of a wave. Returns false if the wave then lets the others run.
    pub fn step(&mut self, machine: &mut Machine, group: &mut Group, index: usize, time: u64) -> bool {
        let (program, wave) = (machine.dispatch.program, &group.waves[index]);
        let (inst, exec, live) = (wave.pc, wave.exec(), self.live(wave));
        let first_touch = self.trace.touches.len() as u32;
        let mut shot = Shot {
            touches: &mut self.trace.touches,
            written: Vec::new(),
            lanes: None,
            jumps: false,
            sleeps: false,
        };
        machine.observe(group, index, 1, &mut shot);
        let Shot { mut written, lanes, jumps, sleeps, .. } = shot;
        let (wave, Some(instruction)) = (&group.waves[index], program.insts.get(inst as usize)) else {
            return true;
        };
        if !std::mem::replace(&mut self.introduced[inst as usize], true) {
            let used = instruction.uses(program.target);
            used.iter().flat_map(|used| singles(used.reg)).for_each(|reg| self.introduce(reg));
        }
        // A call to a function that is not in the file overwrites registers that the instruction does not name.
        if jumps {
            written.extend(self.clobbered(wave));
        }
        written.sort_unstable();
        written.dedup();
        // DPP leaves some active lanes alone, and only what changed tells which.
        let lanes = if jumps || instruction.form.kind() == FormKind::Dpp { 0 } else { lanes.unwrap_or(exec) };
        let registers: Vec<Reg> = written.iter().filter_map(|&cell| wave.layout.reg(cell)).collect();
        registers.iter().for_each(|&reg| self.introduce(reg));
        let types: Vec<_> = registers.iter().map(|&reg| self.type_of(program, instruction, reg)).collect();
        let first_write = self.trace.writes.len() as u32;
        for (reg, ty) in registers.into_iter().zip(types) {
            self.write(wave, reg, lanes, ty);
        }

        let depth = self.nesting.depth();
        if wave.exec() != exec {
            self.nesting.follow(inst, wave.exec(), self.live(wave));
        }
        let scc = Cell::Scalar(scalar::SCC);
        self.trace.steps.push(Step {
            inst,
            next: wave.next_inst().map(|next| next as u32),
            exec,
            live,
            // The instructions that open and close a level stand outside it.
            depth: depth.min(self.nesting.depth()),
            scc: (wave.shadow.get(scc, 0) & 1 == 0).then(|| wave.scc()),
            writes_scc: written.contains(&scc),
            time,
            writes: first_write..self.trace.writes.len() as u32,
            touches: first_touch..self.trace.touches.len() as u32,
        });
        !sleeps
    }

    /// Notes what a register held at the start, unless that has been done.
    fn introduce(&mut self, reg: Reg) {
        let Some(cell) = self.start.cell(reg).filter(|_| !self.trace.histories.contains_key(&reg)) else {
            return;
        };
        let (words, garbage) = contents(&self.start, cell);
        let is_mask = reg.overlaps(Reg::EXEC) || reg.overlaps(Reg::VCC);
        let (ty, is_high) = if is_mask { (Type::LaneMask, reg.index % 2 == 1) } else { (Type::B32, false) };
        self.trace.push(Write { reg, step: None, ty, is_high, lanes: 0, garbage, first_word: 0 }, words);
    }

    /// The lanes in which a register differs from what was last recorded.
    fn changed_lanes(&self, wave: &Wave, reg: Reg, cell: Cell) -> u64 {
        let (words, garbage) = contents(wave, cell);
        let recorded = self.trace.value(reg, usize::MAX).map(|value| (value.words, value.garbage));
        let (old_words, old_garbage) = recorded.unwrap_or_else(|| contents(&self.start, cell));
        let differs =
            if words == old_words { 0 } else { lanes::mask_where(|i| words.get(i) != old_words.get(i)) };
        differs | (garbage ^ old_garbage)
    }

    fn clobbered(&self, wave: &Wave) -> Vec<Cell> {
        let cells = (0..scalar::SCC).map(Cell::Scalar).chain(wave.layout.state().map(Cell::Row));
        let has_changed =
            |&cell: &Cell| wave.layout.reg(cell).is_some_and(|reg| self.changed_lanes(wave, reg, cell) != 0);
        cells.filter(has_changed).collect()
    }

    fn write(&mut self, wave: &Wave, reg: Reg, lanes: u64, (ty, is_high): (Type, bool)) {
        let Some(cell) = wave.cell(reg) else { return };
        let lanes = match reg.file {
            RegFile::Scalar => ALL_LANES,
            _ => lanes | self.changed_lanes(wave, reg, cell),
        };
        let ((words, garbage), step) = (contents(wave, cell), Some(self.trace.steps.len() as u32));
        self.trace.push(Write { reg, step, ty, is_high, lanes, garbage, first_word: 0 }, words);
    }

    /// The type of the result that a register is part of, and whether it is the upper half of one.
    fn type_of(&self, program: &Program, inst: &Inst, reg: Reg) -> (Type, bool) {
        let named = [Role::Dst, Role::CarryOut].into_iter().find_map(|role| {
            let whole = inst.reg(role).filter(|whole| whole.overlaps(reg))?;
            Some((inst.operand(role)?.ty, whole))
        });
        let implicit = [Reg::EXEC, Reg::VCC].into_iter().find(|pair| pair.overlaps(reg));
        match (named, implicit) {
            (Some((_, whole)), _)
                if whole.count == 2 && (implicit.is_some() || self.combines_masks(program, inst)) =>
            {
                (Type::LaneMask, reg.index != whole.index)
            }
            (Some((ty, whole)), _) if ty.bits() == 64 && ty != Type::PackedF32 && ty != Type::PackedB32 => {
                (ty, (reg.index - whole.index) % 2 == 1)
            }
            (Some((ty, _)), _) => (if ty == Type::PackedF32 { Type::F32 } else { ty }, false),
            (None, Some(pair)) => (Type::LaneMask, reg.index != pair.index),
            (None, None) => (Type::B32, false),
        }
    }

    /// To the scalar unit a lane mask is a number like any other, so only the sources tell.
    fn combines_masks(&self, program: &Program, inst: &Inst) -> bool {
        let holds_mask = |reg: Reg| {
            let low = self.trace.value(Reg { count: 1, ..reg }, usize::MAX);
            reg.count == 2 && low.is_some_and(|value| value.ty == Type::LaneMask)
        };
        matches!(inst.spec.format, Format::Sop1 | Format::Sop2)
            && inst
                .uses(program.target)
                .iter()
                .any(|used| used.direction == Direction::Read && holds_mask(used.reg))
    }
}

impl WaveTrace {
    fn push(&mut self, write: Write, words: &[u32]) {
        self.histories.entry(write.reg).or_default().push(self.writes.len() as u32);
        self.writes.push(Write { first_word: self.words.len(), ..write });
        self.words.extend_from_slice(words);
    }
}
