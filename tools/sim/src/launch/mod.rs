//! From launch options to a [`Launch`], and from its report to dumps and mismatches.

mod argument;
mod buffer;
mod dump;
mod expect;
mod file;
mod npy;
mod number;
mod options;
mod picture;
#[cfg(test)]
mod properties;

use std::path::{Path, PathBuf};

use isa_spec::Program;
use simulator::{Arg, Launch, Report, limits};
use view::{Element, counted};

use crate::console::Failure;
use buffer::{BufferSpec, Layout};
use dump::Dump;
use expect::Expected;
pub use options::{Chip, LaunchOptions};

/// The options merged with their launch file and checked, with all buffers loaded.
pub struct Plan {
    pub kernel: Option<String>,
    pub chip: Option<Chip>,
    launch: Launch,
    /// One for each given argument.
    layouts: Vec<Layout>,
    dumps: Vec<Dump>,
    expected: Vec<Expected>,
    stage: Option<isa_spec::Stage>,
    render: Option<PathBuf>,
}

impl Plan {
    pub fn new(
        mut options: LaunchOptions,
        programs: &[PathBuf],
        several_runs: bool,
    ) -> Result<Plan, Failure> {
        let launch_file = options.launch.take();
        if let Some(path) = &launch_file {
            options = options.over(file::read(path)?);
        }
        if several_runs && !options.dumps.is_empty() {
            return Err("a dump needs a single run, not --all or several files".to_string().into());
        }
        dump::check_paths(&options.dumps, programs.iter().chain(&launch_file))?;
        match &options.render {
            Some(_) if several_runs => {
                return Err("--render needs a single run, not --all or several files".to_string().into());
            }
            Some(path) => {
                let inputs = programs.iter().chain(&launch_file).chain(&options.texture);
                picture::check_path(path, inputs.map(PathBuf::as_path))?;
            }
            None if options.render_size.is_some() => {
                return Err("--render-size needs --render".to_string().into());
            }
            None => {}
        }
        check_sizes(&options)?;
        let timing = options.timing_request()?;

        let seed = options.seed.unwrap_or(0);
        let loaded = options.args.iter().enumerate().map(|(index, spec)| {
            spec.load(buffer::stream(seed, index)).map_err(|cause| format!("argument {index}: {cause}"))
        });
        let (args, layouts): (Vec<Arg>, Vec<Layout>) = loaded.collect::<Result<_, _>>()?;
        let expected = options.expect.iter().map(|expectation| expectation.load(&args, &layouts, seed));
        let expected = expected.collect::<Result<_, _>>()?;
        for dump in &options.dumps {
            dump.check_given(&args)?;
        }
        let launch = Launch {
            lanes: options.lanes,
            exec: options.exec,
            groups: options.groups.map(|extent| extent.sizes),
            group_size: options.group_size.map(|extent| extent.sizes),
            dimensions: options.groups.iter().chain(&options.group_size).map(|extent| extent.axes).max(),
            args,
            dynamic_lds: options.dynamic_lds,
            seed,
            threads: options.threads,
            max_steps: options.max_steps,
            checks: !options.no_checks,
            approximate_ulp: options.approximate_ulp,
            global_races: options.global_races,
            simd: options.simd.map(Into::into),
            render: options.render.as_ref().map(|_| options.render_size.unwrap_or(picture::DEFAULT_SIZE)),
            texture: options.texture.as_deref().map(picture::read).transpose()?,
            timing,
            ..Launch::default()
        };
        let LaunchOptions { kernel, mcpu: chip, dumps, stage, render, .. } = options;
        let stage = stage.map(Into::into);
        Ok(Plan { kernel, chip, launch, layouts, dumps, expected, stage, render })
    }

    /// Gives the functions that may be run the stage that was asked for.
    pub fn apply_stage(&self, program: &mut Program) {
        if let Some(stage) = self.stage {
            simulator::graphics::assume_stage(program, self.kernel.as_deref(), stage);
        }
    }

    /// For a command whose reference is the IR, and which makes many runs.
    pub fn for_comparison(options: LaunchOptions, programs: &[PathBuf]) -> Result<Plan, Failure> {
        let only_for_runs = [
            (!options.dumps.is_empty(), "--dump"),
            (options.render.is_some(), "--render"),
            (options.stage.is_some(), "--stage"),
        ];
        if let Some((_, option)) = only_for_runs.into_iter().find(|&(is_given, _)| is_given) {
            return Err(format!("{option} is an option of `sim run` only").into());
        }
        let plan = Plan::new(options, programs, false)?;
        if !plan.expected.is_empty() || !plan.dumps.is_empty() || plan.render.is_some() {
            let note =
                "the launch file's expected results and outputs are not used: the IR says what is right";
            crate::console::tell(&view::Diagnostic::note(note).render(None));
        }
        Ok(Plan { launch: Launch { render: None, ..plan.launch }, ..plan })
    }

    /// The last run takes the buffers themselves, and earlier ones get copies.
    pub fn launch(&mut self, function: Option<String>, is_last: bool) -> Launch {
        let launch = if is_last { std::mem::take(&mut self.launch) } else { self.launch.clone() };
        Launch { function, ..launch }
    }

    pub fn elements(&self) -> Vec<Option<Element>> {
        self.layouts.iter().map(|layout| layout.element).collect()
    }

    /// Checks the dumps of arguments that will be made up, as far as the program's metadata tells.
    pub fn check_dumps(&self, program: &Program) -> Result<(), String> {
        let mut made_up = self.dumps.iter().filter(|dump| dump.index >= self.layouts.len());
        made_up.try_for_each(|dump| dump.check_declared(program, self.kernel.as_deref()))
    }

    /// Adds a finding for each expected result that the run did not give.
    pub fn compare(&self, report: &mut Report) {
        expect::compare(&self.expected, report);
    }

    /// Writes every dump and picture that can be written, and says what stopped the others.
    pub fn write_dumps(&self, report: &Report) -> Vec<Failure> {
        let written = self.dumps.iter().map(|dump| dump.write(report, self.layouts.get(dump.index)));
        let drawn =
            self.render.iter().zip(&report.graphics.picture).map(|(path, drawn)| picture::write(path, drawn));
        written.chain(drawn).filter_map(Result::err).map(Failure::from).collect()
    }
}

/// For the fuzzer: reads a launch file or a `.npy` file, as far as that needs no other file and little memory.
pub fn check_launch_input(bytes: &[u8]) -> Result<(), String> {
    const LARGEST_BUFFER: u64 = 1 << 14;
    let check = || -> Result<(), Failure> {
        if bytes.starts_with(npy::MAGIC) {
            let array = npy::read(&mut &*bytes, bytes.len() as u64);
            return Ok(array.map(drop).map_err(|error| error.to_string())?);
        }
        let options = file::from_bytes(Path::new("launch.ron"), bytes)?;
        let is_at_hand = |buffer: &BufferSpec| {
            !matches!(buffer, BufferSpec::File { .. }) && buffer.size() <= LARGEST_BUFFER
        };
        if options.texture.is_none() && options.chip.is_none() && options.buffers().all(is_at_hand) {
            Plan::new(options, &[], false)?;
        }
        Ok(())
    };
    check().map_err(Failure::into_text)
}

/// Refuses what is too large, before any of it is allocated.
fn check_sizes(options: &LaunchOptions) -> Result<(), String> {
    if options.args.len() > limits::ARGUMENTS {
        return Err(format!(
            "there are {} arguments, and the limit is {}",
            options.args.len(),
            limits::ARGUMENTS
        ));
    }
    let total = options.buffers().fold(0, |total: u64, buffer| total.saturating_add(buffer.size()));
    if total > limits::TOTAL_BUFFER_BYTES {
        let (total, limit) = (counted(total, "byte"), counted(limits::TOTAL_BUFFER_BYTES, "byte"));
        return Err(format!("the buffers take {total} together, and the limit is {limit}"));
    }
    Ok(())
}
