//! The state in which each wave of a dispatch starts.

use isa_spec::{Abi, Entry, Feature, Function, Generation, Program, Stage, UserSgpr};

use super::{Arguments, Convention, Grid};
use crate::abi;
use crate::alu::Mode;
use crate::check::race::History;
use crate::check::waits::Waits;
use crate::graphics::{Pixels, ScratchSource};
use crate::lanes::{ALL_LANES, LANES, Row};
use crate::launch::{Launch, LaunchError, limits};
use crate::made_up::{Flavour, Inputs};
use crate::memory::{Descriptor, Local, Region, map};
use crate::registers::{Cell, Layout, Registers, row, scalar};
use crate::report::WaveId;
use crate::shadow::Shadow;
use crate::translate::{NOWHERE, Stock};
use crate::wave::{Group, Status, Wave};

/// The registers in which LLVM can pass arguments to a shader.
const SHADER_SGPRS: u16 = 44;
const SHADER_VGPRS: u16 = 136;
/// The most user SGPRs that hardware loads.
const USER_SGPRS: u16 = 32;

/// Places for the generator of made-up values, apart from any address.
mod place {
    pub const SCALARS: u64 = 1 << 60;
    pub const ROWS: u64 = 2 << 60;
    pub const LDS: u64 = 3 << 60;
    pub const SCRATCH: u64 = 4 << 60;
}

/// The first work-group, and what differs in the others.
#[derive(Debug)]
pub struct Start {
    pub group: Group,
    /// The SGPR that takes each coordinate of the work-group.
    group_ids: [Option<u16>; 3],
    grid: Grid,
    pub pixels: Option<Pixels>,
    /// Memory that only the start-up code of this kind of function reads.
    pub regions: Vec<(Region, String)>,
}

struct Setup<'a> {
    program: &'a Program,
    arguments: &'a Arguments,
    grid: &'a Grid,
    inputs: &'a Inputs,
    wave: Wave,
    group_ids: [Option<u16>; 3],
    regions: Vec<(Region, String)>,
}

impl Start {
    pub fn new(
        (program, function, convention): (&Program, &Function, Convention),
        (layout, grid, arguments): (Layout, &Grid, &Arguments),
        launch: &Launch,
        inputs: &Inputs,
    ) -> Result<Start, LaunchError> {
        // A function's caller, like the stages before a shader, leaves data in memory for it.
        let inherits = |is_inherited: bool, place: u64, limit: u32| match is_inherited {
            true => Local::new(limit, inputs.row(place, Flavour::Integer), inputs.count_as_garbage),
            false => Local::new(limit, inputs.garbage(place), launch.checks),
        };
        let is_function = matches!(convention, Convention::Function);
        let is_graphics = convention.entry().is_some_and(|entry| entry.stage != Stage::Compute);
        let lds = inherits(is_function || is_graphics, place::LDS, lds_limit(program, arguments));
        let blank = Wave {
            trace: Vec::new(),
            registers: Registers::new(layout),
            shadow: Shadow::new(layout),
            scratch: inherits(is_function, place::SCRATCH, scratch_limit(convention)?),
            pc: if function.insts.is_empty() { NOWHERE } else { function.insts.start as u32 },
            status: Status::Ready,
            steps: 0,
            faults: 0,
            id: WaveId::default(),
            group_index: 0,
            layout,
            stock: Stock::default(),
            waits: Waits::at_entry(program, function, convention),
            covered: 0,
            tracker: Default::default(),
            exports: Vec::new(),
        };
        let mut setup = Setup {
            program,
            arguments,
            grid,
            inputs,
            wave: blank,
            group_ids: [None; 3],
            regions: Vec::new(),
        };
        setup.fill_with_garbage(launch.checks);
        let common = setup.wave.clone();
        let mut waves = Vec::new();
        for index in 0..grid.waves_per_group() {
            setup.wave = Wave { id: WaveId { group: [0; 3], wave: index }, ..common.clone() };
            let usual =
                if is_function && launch.lanes.is_none() { abi::caller_exec(inputs) } else { ALL_LANES };
            setup.set_pair(scalar::EXEC, grid.launched_lanes(index) & launch.exec.unwrap_or(usual));
            setup.set(scalar::MODE, &[convention.entry().map_or(Mode::COMPUTE.0, |entry| entry.mode)]);
            match convention {
                Convention::Kernel(entry) => setup.kernel(entry),
                Convention::Shader(entry) => setup.shader(entry, &program.insts[function.insts.clone()])?,
                Convention::Function => setup.function()?,
                Convention::Bare => setup.bare()?,
            }
            waves.push(setup.wave.clone());
        }
        Ok(Start {
            group: Group { waves, lds, history: History::default(), index: 0 },
            group_ids: setup.group_ids,
            grid: *grid,
            pixels: None,
            regions: setup.regions,
        })
    }

    /// Makes a work-group of this dispatch into another one that has not run yet.
    pub fn restart(&self, group: &mut Group, index: u64) {
        let id = self.grid.group_id(index);
        group.index = index;
        group.lds.reset(&self.group.lds);
        group.history.restart();
        for (wave, first) in group.waves.iter_mut().zip(&self.group.waves) {
            let rows = usize::from(row::VGPRS)..first.registers.rows.len();
            wave.registers.rows[rows.clone()].copy_from_slice(&first.registers.rows[rows]);
            wave.registers.scalars.set_words(0, &first.registers.scalars.0[..scalar::STATE.into()]);
            wave.shadow.reset(&first.shadow);
            wave.scratch.reset(&first.scratch);
            wave.waits.reset(&first.waits);
            wave.exports.clear();
            (wave.pc, wave.status, wave.steps, wave.faults) = (first.pc, first.status, 0, 0);
            (wave.id.group, wave.group_index) = (id, index);
            for (slot, coordinate) in self.group_ids.into_iter().zip(id) {
                slot.into_iter().for_each(|slot| wave.registers.scalars.set(slot, coordinate));
            }
        }
        if let Some(pixels) = &self.pixels {
            pixels.start(group, &self.grid);
        }
    }
}

/// The high word of the address of PAL's global information table.
pub const TABLE_BASE: u64 = Program::BASE >> 32 << 32;

/// It ends inside its page, so that the next can be made up.
const TABLE_BYTES: usize = 4095;

fn lds_limit(program: &Program, arguments: &Arguments) -> u32 {
    let granule = if program.target.generation == Generation::Gfx6 { 256 } else { 512 };
    let most = program.target.lds_size;
    if arguments.lds_is_unknown { most } else { arguments.lds_size.next_multiple_of(granule).min(most) }
}

/// For the whole wave. Only an HSA kernel's own figure can be relied on.
fn scratch_limit(convention: Convention) -> Result<u32, LaunchError> {
    const GRANULE: u32 = 16;
    let most = limits::SCRATCH_BYTES_PER_LANE;
    match convention.entry() {
        Some(entry) if entry.scratch_size > most => Err(LaunchError::Invalid(format!(
            "{} bytes of scratch for each lane are past the limit of {most}",
            entry.scratch_size
        ))),
        Some(entry) if entry.abi == Abi::Hsa && !entry.dynamic_stack => {
            Ok(entry.scratch_size.next_multiple_of(GRANULE) * LANES as u32)
        }
        _ => Ok(most * LANES as u32),
    }
}

impl Setup<'_> {
    fn fill_with_garbage(&mut self, is_tracked: bool) {
        let wave = &mut self.wave;
        for (first, place) in (0..scalar::SCC).step_by(LANES).zip(place::SCALARS..) {
            let count = usize::from(scalar::SCC - first).min(LANES);
            wave.registers.scalars.set_words(first, &self.inputs.garbage(place)[..count]);
        }
        wave.registers.scalars.set(scalar::SCC, wave.registers.scalars.get(0) & 1);
        for row in wave.layout.state() {
            *wave.registers.row_mut(row) = self.inputs.garbage(place::ROWS + u64::from(row));
        }
        if is_tracked {
            (0..scalar::SCC).for_each(|slot| wave.shadow.set(Cell::Scalar(slot), 0, !0));
            wave.shadow.set(Cell::Scalar(scalar::SCC), 0, 1);
            wave.layout.state().for_each(|row| wave.shadow.set_lanes(row, ALL_LANES, ALL_LANES));
        }
    }

    /// Returns the slot after the words.
    fn set(&mut self, slot: u16, words: &[u32]) -> u16 {
        self.wave.registers.scalars.set_words(slot, words);
        self.wave.shadow.scalars.set_words(slot, &vec![0; words.len()]);
        slot + words.len() as u16
    }

    fn set_pair(&mut self, slot: u16, value: u64) -> u16 {
        self.set(slot, &[value as u32, (value >> 32) as u32])
    }

    /// Lanes that are not launched keep their garbage.
    fn set_vgpr(&mut self, index: u16, word: impl Fn(usize) -> u32) {
        let (row, launched) = (row::VGPRS + index, self.grid.launched_lanes(self.wave.id.wave));
        if index < self.wave.layout.vgprs {
            crate::lanes::each(launched).for_each(|lane| self.wave.registers.row_mut(row)[lane] = word(lane));
            self.wave.shadow.set_lanes(row, launched, 0);
        }
    }

    fn make_up_arguments(&mut self, sgprs: std::ops::Range<u16>, vgprs: u16) {
        let words = self.inputs.argument(place::SCALARS, 4 * sgprs.len(), Flavour::Integer);
        self.set(sgprs.start, &words_of(&words));
        for index in 0..vgprs.min(self.wave.layout.vgprs) {
            let made_up = self.inputs.row(place::ROWS + (u64::from(index) << 12), Flavour::Integer);
            *self.wave.registers.row_mut(row::VGPRS + index) = made_up;
            self.wave.shadow.set_lanes(
                row::VGPRS + index,
                ALL_LANES,
                if self.inputs.count_as_garbage { ALL_LANES } else { 0 },
            );
        }
        if self.inputs.count_as_garbage {
            sgprs.for_each(|slot| self.wave.shadow.set(Cell::Scalar(slot), 0, !0));
        }
    }

    /// The words of the arguments that go in registers.
    fn given_words(&self, room: u16, file: &str) -> Result<Vec<u32>, LaunchError> {
        let words = words_of(&self.arguments.segment);
        if words.len() > room.into() {
            return Err(LaunchError::Invalid(format!(
                "the arguments need {} {file}, past the limit of {room}",
                words.len()
            )));
        }
        Ok(words)
    }

    fn bare(&mut self) -> Result<(), LaunchError> {
        let after = self.set(0, &self.given_words(2 * USER_SGPRS, "SGPRs")?);
        if self.grid.group_count() > 1 {
            self.add_group_ids(after, [0, 1, 2].map(|axis| axis < self.grid.dimensions));
        }
        let first_item = self.wave.id.wave * LANES as u32;
        self.set_vgpr(0, |lane| first_item + lane as u32);
        Ok(())
    }

    fn add_group_ids(&mut self, mut slot: u16, wanted: [bool; 3]) -> u16 {
        for axis in (0..3).filter(|&axis| wanted[axis]) {
            self.group_ids[axis] = Some(slot);
            slot = self.set(slot, &[0]);
        }
        slot
    }

    fn scratch_descriptor(&self) -> [u32; 4] {
        Descriptor::scratch(self.program.target.generation).0
    }

    fn kernel(&mut self, entry: &Entry) {
        use UserSgpr::*;
        // Outside HSA the file gives only their number, which tells if LLVM asked for more than the arguments.
        let implied: &[UserSgpr] = match entry.user_sgpr_count {
            _ if entry.abi == Abi::Hsa => &entry.user_sgprs,
            8.. => &[DispatchPtr, QueuePtr, KernargSegmentPtr, DispatchId],
            _ => &[KernargSegmentPtr; 3],
        };
        let mut slot = 0;
        for &value in implied {
            slot = match value {
                PrivateSegmentBuffer => self.set(slot, &self.scratch_descriptor()),
                DispatchPtr => self.set_pair(slot, map::DISPATCH_PACKET),
                QueuePtr => self.set_pair(slot, map::QUEUE),
                KernargSegmentPtr => self.set_pair(slot, map::KERNARGS),
                DispatchId => self.set_pair(slot, 0),
                FlatScratchInit => self.set(slot, &Program::SCRATCH_DESCRIPTOR),
                PrivateSegmentSize => self.set(slot, &[entry.scratch_size.next_multiple_of(4)]),
                GridWorkGroupCount(axis) => self.set(slot, &[self.grid.groups[usize::from(axis)]]),
                KernargPreload { offset, length } => self.preload(slot, offset.into(), length.into()),
            };
        }
        self.compute_inputs(entry);
    }

    fn preload(&mut self, slot: u16, offset: usize, length: usize) -> u16 {
        let part = |bytes: &[u8]| {
            words_of(bytes)
                .into_iter()
                .chain(std::iter::repeat(0))
                .skip(offset)
                .take(length.min(USER_SGPRS.into()))
                .collect::<Vec<_>>()
        };
        let after = self.set(slot, &part(&self.arguments.segment));
        if self.inputs.count_as_garbage {
            self.wave.shadow.scalars.set_words(slot, &part(&self.arguments.made_up));
        }
        after
    }

    /// The system SGPRs and the work-item ids.
    fn compute_inputs(&mut self, entry: &Entry) {
        let (wave, grid) = (self.wave.id.wave, self.grid);
        let mut slot =
            self.add_group_ids(u16::from(entry.user_sgpr_count).min(USER_SGPRS), entry.work_group_ids);
        if entry.work_group_info {
            slot = self.set(slot, &[u32::from(wave == 0) << 31 | wave << 6 | grid.waves_per_group()]);
        }
        if self.program.target.has(Feature::ArchitectedFlatScratch) {
            self.set_pair(isa_spec::Reg::FLAT_SCRATCH.index, Descriptor(self.scratch_descriptor()).base());
        } else if entry.scratch_enabled {
            self.set(slot, &[0]);
        }
        let axes = usize::from(entry.work_item_ids).clamp(1, 3);
        if self.program.target.has(Feature::PackedWorkItemIds) {
            self.set_vgpr(0, |lane| packed(&grid.item_id(wave, lane)[..axes]));
        } else {
            (0..axes).for_each(|axis| self.set_vgpr(axis as u16, |lane| grid.item_id(wave, lane)[axis]));
        }
    }

    /// Nothing in the file says which registers are arguments, so all that could be are made up.
    fn shader(&mut self, entry: &Entry, insts: &[isa_spec::Inst]) -> Result<(), LaunchError> {
        self.make_up_arguments(0..SHADER_SGPRS, SHADER_VGPRS);
        if entry.stage == Stage::Compute
            && self.grid.group_count() * u64::from(self.grid.waves_per_group()) > 1
        {
            self.compute_inputs(entry);
        }
        self.set(0, &self.given_words(USER_SGPRS, "SGPRs")?);
        if let Some(source) = ScratchSource::of(insts, entry) {
            self.provide_scratch(source);
        }
        Ok(())
    }

    fn provide_scratch(&mut self, source: ScratchSource) {
        let descriptor = self.scratch_descriptor();
        let offset = match source {
            ScratchSource::Words => {
                self.set(0, &descriptor[..2]);
                return;
            }
            ScratchSource::Pointer => {
                self.set_pair(0, TABLE_BASE);
                0
            }
            ScratchSource::Table(slot) => (self.wave.registers.scalars.get(slot) as usize).min(512) / 4 * 4,
        };
        if self.regions.is_empty() {
            // A compute shader takes the second entry.
            let mut table = vec![0; TABLE_BYTES];
            table[offset..][..32].copy_from_slice(bytemuck::cast_slice(&[descriptor; 2]));
            self.regions
                .push((Region::new(TABLE_BASE, table, false), "the driver's table of descriptors".into()));
        }
    }

    fn function(&mut self) -> Result<(), LaunchError> {
        self.make_up_arguments(0..abi::RETURN_ADDRESS, abi::ARGUMENT_VGPRS);
        for (index, word) in self.given_words(abi::ARGUMENT_VGPRS - 1, "VGPRs")?.into_iter().enumerate() {
            *self.wave.registers.row_mut(row::VGPRS + index as u16) = Row::splat(word);
            self.wave.shadow.set_lanes(row::VGPRS + index as u16, ALL_LANES, 0);
        }
        if !self.program.target.has(Feature::ArchitectedFlatScratch) {
            self.set(0, &self.scratch_descriptor());
        }
        // The hidden arguments of the kernel further up are made up too. Graphics code has its own arguments there.
        if !self.program.may_have_graphics_calls {
            let slot = [map::DISPATCH_PACKET, map::QUEUE, map::resource(0), 0]
                .into_iter()
                .fold(4, |slot, value| self.set_pair(slot, value));
            self.add_group_ids(slot, [true; 3]);
        }
        let slot = self.set_pair(abi::RETURN_ADDRESS, map::RETURN_ADDRESS);
        self.set(slot, &[abi::STACK_POINTER_AT_ENTRY]);
        self.set_pair(isa_spec::Reg::FLAT_SCRATCH.index, Descriptor(self.scratch_descriptor()).base());
        let (wave, grid) = (self.wave.id.wave, self.grid);
        self.set_vgpr(abi::ARGUMENT_VGPRS - 1, |lane| packed(&grid.item_id(wave, lane)));
        Ok(())
    }
}

fn packed(ids: &[u32]) -> u32 {
    ids.iter().rev().fold(0, |word, id| word << 10 | id)
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
