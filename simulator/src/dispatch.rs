//! A launch made ready to run: its memory, and the state in which its work-groups start.

use isa_spec::{Function, Program};

use crate::check::race::{History, Races};
use crate::check::waits::States;
use crate::graphics::{Pixels, Textures};
use crate::launch::{Launch, LaunchError, limits};
use crate::log::{Entries, Log};
use crate::made_up::Inputs;
use crate::memory::{Env, Fixed, Local, Memory, MemorySnapshot, Pointee};
use crate::op::Host;
use crate::registers::Layout;
use crate::report::{ArgReport, Contents};
use crate::setup::{self, Arguments, Convention, Grid, Start};
use crate::wave::Group;

/// What all the work-groups of one launch share. [`Machine`](crate::Machine)s on any number of threads run them.
#[derive(Debug)]
pub struct Dispatch<'a> {
    pub(crate) program: &'a Program,
    pub(crate) function: &'a Function,
    pub(crate) convention: Convention<'a>,
    pub(crate) host: Host,
    pub(crate) layout: Layout,
    pub(crate) grid: Grid,
    pub(crate) memory: Memory,
    pub(crate) start: Start,
    pub(crate) threads: usize,
    pub(crate) checks: bool,
    pub(crate) races: Races,
    pub(crate) wait_states: States,
    pub(crate) approximate_ulp: bool,
    /// The LDS that a work-group is known to need.
    pub(crate) lds_size: u32,
    pub(crate) timing: Option<crate::timing::Lookouts>,
    arguments: Vec<ArgReport>,
    pub(crate) is_incomplete: bool,
    group_count: u64,
}

impl<'a> Dispatch<'a> {
    /// Takes the launch's buffers, which [`Dispatch::into_arguments`] gives back.
    pub fn new(program: &'a Program, launch: Launch) -> Result<Self, LaunchError> {
        let inputs = Inputs { seed: launch.seed, attempt: 0, count_as_garbage: false };
        Self::with_inputs(program, launch, inputs)
    }

    pub(crate) fn with_inputs(
        program: &'a Program,
        mut launch: Launch,
        inputs: Inputs,
    ) -> Result<Self, LaunchError> {
        let invalid = |message: String| LaunchError::Invalid(message);
        let function = setup::choose_function(program, launch.function.as_deref())?;
        let convention = Convention::of(program, function, &launch);
        let host = Host::new(launch.simd)
            .ok_or_else(|| invalid("this processor lacks the SIMD level that was asked for".into()))?;
        let pixels = Pixels::new(convention, &program.insts[function.insts.clone()], &mut launch, &inputs)?;
        let grid = Grid::new(&launch, convention.entry())?;
        let threads = match launch.threads {
            Some(threads) if !(1..=limits::THREADS).contains(&threads) => {
                return Err(invalid(format!(
                    "{threads} threads are outside the limits of 1 to {}",
                    limits::THREADS
                )));
            }
            _ if grid.group_count() == 1 || launch.global_races => 1,
            Some(threads) => threads,
            None => std::thread::available_parallelism().map_or(1, usize::from),
        };
        let is_incomplete = Arguments::are_incomplete(convention, &launch);
        let arguments = Arguments::new(program, convention, &grid, &mut launch, &inputs)?;
        let code = setup::reachable_code(program, function, convention);
        let layout = setup::layout(program, code.clone(), convention);
        let shares_lds = grid.waves_per_group() > 1 && (arguments.lds_size > 0 || arguments.lds_is_unknown);
        let races = match launch.checks && (shares_lds || launch.global_races) {
            true => Races::new(program, code, launch.global_races),
            false => Races::default(),
        };
        let mut start =
            Start::new((program, function, convention), (layout, &grid, &arguments), &launch, &inputs)?;
        start.pixels = pixels;

        let mut fixed = arguments.runtime_objects(
            &grid,
            convention.entry().map_or(0, |entry| entry.scratch_size),
            &inputs,
        );
        fixed.append(&mut start.regions);
        let sections = program.sections.iter().filter(|section| section.size > 0).map(Fixed::section);
        let fixed = fixed.into_iter().map(Fixed::object).chain(sections).collect();
        let externals = Program::EXTERNAL_BASE
            ..Program::EXTERNAL_BASE + program.externals.len() as u64 * Program::EXTERNAL_STRIDE;
        let has_made_up_values =
            arguments.made_up.iter().any(|&byte| byte != 0) || !matches!(convention, Convention::Kernel(_));
        launch.texture.iter().try_for_each(|picture| picture.check_as_texture()).map_err(invalid)?;
        let textures = Textures::new(inputs.seed, program.target.generation, launch.texture.as_ref());
        let mut memory = Memory::new(fixed, arguments.pointees, externals, inputs, textures);
        memory.is_open = is_incomplete && has_made_up_values || !program.externals.is_empty();
        memory.is_contended = threads > 1;
        let (checks, lds_size, arguments) = (launch.checks, arguments.lds_size, arguments.reports);
        Ok(Dispatch {
            program,
            function,
            convention,
            host,
            layout,
            grid,
            memory,
            start,
            threads,
            checks,
            races,
            wait_states: States::default(),
            approximate_ulp: launch.approximate_ulp,
            lds_size,
            timing: None,
            arguments,
            is_incomplete,
            group_count: grid.group_count(),
        })
    }

    /// Along all axes together.
    pub fn group_count(&self) -> u64 {
        self.group_count
    }

    /// A work-group before its first instruction. They are numbered along x first.
    pub fn start_group(&self, index: u64) -> Group {
        let mut group = self.start.group.clone();
        self.start.restart(&mut group, index);
        group
    }

    /// With clones of the running [`Group`]s, this is a snapshot of the whole dispatch.
    pub fn snapshot_memory(&self) -> MemorySnapshot {
        self.memory.snapshot()
    }

    /// Puts global memory back as it was.
    pub fn restore_memory(&self, snapshot: &MemorySnapshot) {
        self.memory.restore(snapshot);
    }

    /// The explicit arguments, with what their buffers hold now.
    pub fn into_arguments(mut self) -> Vec<ArgReport> {
        for (index, argument) in self.arguments.iter_mut().enumerate() {
            let Contents::Buffer { bytes, written, garbage, .. } = &mut argument.contents else { continue };
            let made_up = self.memory.made_up_contents(index);
            let mut region = match std::mem::replace(&mut self.memory.arguments[index], Pointee::Nothing) {
                Pointee::Given(region) => region,
                _ => made_up,
            };
            *written = region.was_written();
            *garbage = region
                .shadow
                .take()
                .map(|shadow| shadow.into_vec())
                .filter(|bits| bits.iter().any(|&byte| byte != 0))
                .unwrap_or_default();
            *bytes = region.bytes.into_vec();
        }
        self.arguments
    }

    pub(crate) fn has_made_up_inputs(&self) -> bool {
        self.is_incomplete || !self.program.externals.is_empty()
    }

    pub(crate) fn log<'b>(&'b self, entries: &'b mut Entries) -> Log<'b> {
        let has_several_waves = self.group_count > 1 || self.grid.waves_per_group() > 1;
        Log { entries, program: self.program, arguments: &self.arguments, has_several_waves }
    }

    pub(crate) fn env<'b>(
        &'b self,
        (lds, history): (&'b mut Local, &'b mut History),
        entries: &'b mut Entries,
    ) -> Env<'b> {
        let generation = self.program.target.generation;
        Env {
            memory: &self.memory,
            lds,
            races: &self.races,
            history,
            log: self.log(entries),
            host: self.host,
            group_count: self.group_count,
            generation,
            tracks_garbage: self.checks,
        }
    }
}
