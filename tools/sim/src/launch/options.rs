//! The launch options, which the command line and launch files spell alike.

use std::path::PathBuf;
use std::str::FromStr;

use isa_spec::Target;
use serde::Deserialize;
use simulator::{SimdLevel, timing};
use view::{Element, did_you_mean, listed};

use super::argument::ArgSpec;
use super::buffer::BufferSpec;
use super::dump::Dump;
use super::expect::Expectation;
use super::number;
use crate::console::Failure;

#[derive(Debug, Default, clap::Args, Deserialize)]
#[serde(rename = "Launch", default, deny_unknown_fields)]
pub struct LaunchOptions {
    /// Of the launch file's format.
    #[arg(skip)]
    #[serde(rename = "version")]
    _version: u32,
    /// The function to run [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The chip, by number or name [default: what the file says, else gfx900]
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<Chip>,
    /// Launch one wave with its first N lanes [default: 64]
    #[arg(long, value_name = "N", value_parser = number::count::<u32>, conflicts_with_all = ["groups", "group_size"])]
    pub lanes: Option<u32>,
    /// The live lanes at entry, such as 0xffff; for a pixel shader, the covered pixels
    #[arg(long, value_name = "MASK", value_parser = mask, allow_negative_numbers = true)]
    pub exec: Option<u64>,
    /// How many work-groups to launch
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub groups: Option<Extent>,
    /// How many work-items each group has
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub group_size: Option<Extent>,
    /// The next explicit argument; those left out are made up
    ///
    ///   u32:5  f32:1,2,3,4  bytes:0a00ff01   by value
    ///   lds:1024                             a pointer to this many bytes of LDS
    ///   buf:u32x64                           a buffer of zeros
    ///   buf:f32x64=rand                      or =iota, or one value for all
    ///   buf:u32=1,2,3                        these values
    ///   buf:@FILE  buf:f32@FILE              raw bytes, or a .npy file
    ///
    /// Types: u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64
    #[arg(long = "arg", value_name = "SPEC", verbatim_doc_comment)]
    pub args: Vec<ArgSpec>,
    /// Write the buffer of argument I (from 0) when the run ends: raw bytes, or .npy
    #[arg(long = "dump", value_name = "I=PATH")]
    pub dumps: Vec<Dump>,
    /// Read these options, and expected results, from a file; the command line overrides it
    #[arg(long, value_name = "FILE.ron")]
    #[serde(skip)]
    pub launch: Option<PathBuf>,
    /// LDS beyond the kernel's own, as HIP's dynamic shared memory
    #[arg(long, value_name = "BYTES", value_parser = number::count::<u32>)]
    pub dynamic_lds: Option<u32>,
    /// Run the function as a shader of this stage [default: what the file says]
    #[arg(long, value_name = "STAGE")]
    pub stage: Option<Stage>,
    /// The picture that every texture holds [default: made up, with another tint at each level]
    #[arg(long, value_name = "FILE.png")]
    pub texture: Option<PathBuf>,
    /// Draw a triangle with the pixel shader
    #[arg(long, value_name = "OUT.png")]
    pub render: Option<PathBuf>,
    /// How many pixels across that picture is [default: 256]
    #[arg(long, value_name = "N", value_parser = number::count::<u32>)]
    pub render_size: Option<u32>,
    /// Decides garbage, made-up inputs and =rand [default: 0]
    #[arg(long, value_name = "N", value_parser = number::count::<u64>)]
    pub seed: Option<u64>,
    /// How many host threads run work-groups [default: one for each core]
    #[arg(long, value_name = "N", value_parser = number::count::<usize>)]
    pub threads: Option<usize>,
    /// The most instructions that the waves of one work-group may execute together
    #[arg(long, value_name = "N", value_parser = number::count::<u64>)]
    pub max_steps: Option<u64>,
    /// Only execute: do not track garbage
    #[arg(long)]
    pub no_checks: bool,
    /// Look for races in global memory too, on one thread and many times more slowly
    #[arg(long, conflicts_with = "no_checks")]
    pub global_races: bool,
    /// Count the cycles that a chip would take, and say where they go
    #[arg(long)]
    pub timing: bool,
    /// The chip to time, built in or as a RON file; implies --timing [default: by the processor]
    #[arg(long, value_name = "NAME|FILE")]
    pub chip: Option<PathBuf>,
    /// Time it as if it had just run before, and left its data in the shared caches; implies --timing
    #[arg(long)]
    pub warm: bool,
    /// Shift what hardware only approximates (v_rcp, v_sqrt, v_sin...) by an ulp
    #[arg(long)]
    pub approximate_ulp: bool,
    /// The host instructions to compute with [default: the widest there are]
    #[arg(long, value_name = "LEVEL")]
    pub simd: Option<Simd>,
    #[arg(skip)]
    pub expect: Vec<Expectation>,
}

impl LaunchOptions {
    /// Chips that share a processor, such as fiji and polaris10, are told apart by the name given to `--mcpu`.
    pub fn timing_request(&self) -> Result<Option<timing::Request>, Failure> {
        let chip = match (&self.chip, &self.mcpu) {
            (Some(chip), _) => Some(crate::timing::load_chip(chip)?),
            _ if !self.timing && !self.warm => return Ok(None),
            (None, Some(Chip::Known(_, name))) => timing::Chip::built_in(name),
            (None, _) => None,
        };
        Ok(Some(timing::Request { chip, timeline: false, is_warm: self.warm }))
    }

    /// Those of the arguments and of the expected results.
    pub fn buffers(&self) -> impl Iterator<Item = &BufferSpec> {
        let given = self.args.iter().filter_map(|spec| match spec {
            ArgSpec::Buffer(buffer) => Some(buffer),
            _ => None,
        });
        given.chain(self.expect.iter().map(|expectation| &expectation.equals))
    }

    /// These options, with `file`'s wherever they say nothing.
    pub fn over(self, mut file: LaunchOptions) -> LaunchOptions {
        // One wave and a dispatch exclude each other, so asking for either overrides both.
        if self.lanes.is_some() {
            (file.groups, file.group_size) = (None, None);
        } else if self.groups.is_some() || self.group_size.is_some() {
            file.lanes = None;
        }
        LaunchOptions {
            kernel: self.kernel.or(file.kernel),
            mcpu: self.mcpu.or(file.mcpu),
            lanes: self.lanes.or(file.lanes),
            exec: self.exec.or(file.exec),
            groups: self.groups.or(file.groups),
            group_size: self.group_size.or(file.group_size),
            args: if self.args.is_empty() { file.args } else { self.args },
            dumps: if self.dumps.is_empty() { file.dumps } else { self.dumps },
            dynamic_lds: self.dynamic_lds.or(file.dynamic_lds),
            stage: self.stage.or(file.stage),
            texture: self.texture.or(file.texture),
            render: self.render.or(file.render),
            render_size: self.render_size.or(file.render_size),
            seed: self.seed.or(file.seed),
            threads: self.threads.or(file.threads),
            max_steps: self.max_steps.or(file.max_steps),
            no_checks: self.no_checks || file.no_checks,
            global_races: self.global_races || file.global_races,
            timing: self.timing || file.timing,
            chip: self.chip.or(file.chip),
            warm: self.warm || file.warm,
            approximate_ulp: self.approximate_ulp || file.approximate_ulp,
            simd: self.simd.or(file.simd),
            ..file
        }
    }
}

fn mask(text: &str) -> Result<u64, String> {
    number::parse(Element::U64, text)
}

#[derive(Clone, Debug)]
pub enum Chip {
    /// With the name that it was given by.
    Known(&'static Target, String),
    /// A real chip, and so no mistake, but not one that is implemented.
    Rdna(String),
}

impl Chip {
    /// Why there is no code for it.
    pub fn refusal(&self) -> Option<String> {
        let Chip::Rdna(name) = self else { return None };
        Some(format!("{name} is not implemented: the chips are gfx6 to gfx9, with CDNA"))
    }

    /// The chip of an `--mcpu` that may be absent.
    pub fn supported(chip: Option<&Chip>) -> Result<Option<&'static Target>, Failure> {
        match chip.and_then(Chip::refusal) {
            Some(refusal) => Err(Failure::unsupported(refusal, None)),
            None => Ok(chip.and_then(Chip::target)),
        }
    }

    pub fn target(&self) -> Option<&'static Target> {
        match self {
            Chip::Known(target, _) => Some(target),
            Chip::Rdna(_) => None,
        }
    }
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(name: &str) -> Result<Chip, String> {
        let name = name.trim();
        if let Some(target) = Target::find(name) {
            return Ok(Chip::Known(target, name.to_string()));
        }
        if name.len() >= "gfx1010".len() && name.to_lowercase().starts_with("gfx1") {
            return Ok(Chip::Rdna(name.to_string()));
        }
        let numbers = || Target::all().iter().map(|target| target.name);
        let aliases = Target::all().iter().flat_map(|target| target.aliases).copied();
        let help = did_you_mean(name, numbers().chain(aliases))
            .unwrap_or_else(|| format!("the chips are {}", listed(numbers(), usize::MAX)));
        Err(format!("there is no such chip; {help}"))
    }
}

/// Sizes along x, and perhaps y and z.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub struct Extent {
    pub sizes: [u32; 3],
    /// How many were written, which a kernel can ask for.
    pub axes: u8,
}

impl TryFrom<Vec<u32>> for Extent {
    type Error = String;

    fn try_from(sizes: Vec<u32>) -> Result<Extent, String> {
        if !(1..=3).contains(&sizes.len()) || sizes.contains(&0) {
            return Err("expected one to three sizes, each at least 1".into());
        }
        let axes = sizes.len() as u8;
        Ok(Extent { sizes: std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)), axes })
    }
}

impl FromStr for Extent {
    type Err = String;

    fn from_str(text: &str) -> Result<Extent, String> {
        number::items(text).map(number::count).collect::<Result<Vec<u32>, _>>()?.try_into()
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Simd {
    Baseline,
    Avx2,
    Avx512,
    /// As avx512, but code is fused from its first run, which tests the fusing
    #[value(hide = true)]
    Avx512AtOnce,
}

impl From<Simd> for SimdLevel {
    fn from(simd: Simd) -> Self {
        match simd {
            Simd::Baseline => SimdLevel::Baseline,
            Simd::Avx2 => SimdLevel::Avx2,
            Simd::Avx512 => SimdLevel::Avx512,
            Simd::Avx512AtOnce => SimdLevel::Avx512AtOnce,
        }
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[value(alias = "ps", alias = "fragment")]
    Pixel,
    #[value(alias = "vs")]
    Vertex,
    #[value(alias = "cs")]
    Compute,
    #[value(alias = "gs")]
    Geometry,
    #[value(alias = "hs")]
    Hull,
    #[value(alias = "es")]
    Export,
    #[value(alias = "ls")]
    Local,
}

impl From<Stage> for isa_spec::Stage {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Pixel => Self::Pixel,
            Stage::Vertex => Self::Vertex,
            Stage::Compute => Self::Compute,
            Stage::Geometry => Self::Geometry,
            Stage::Hull => Self::Hull,
            Stage::Export => Self::Export,
            Stage::Local => Self::Local,
        }
    }
}
