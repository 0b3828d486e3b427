//! One launch of a function, made up from a seed as far as the user did not give it.

mod arguments;
mod maker;
pub(crate) mod promises;
mod survey;

use std::ops::Range;

use codegen::ir::{CallingConv, Function, FunctionId, Module};
use isa_spec::{Entry, Target};
use simulator::graphics::{Textures, made_up_coverage};
use simulator::{Grid, Launch, LaunchError, map};

use crate::interpret::value::{ALL_LANES, LANES, low_bits};
use crate::interpret::{Slot, VALUE_SLOTS};
pub(crate) use arguments::kernel_layout;
use maker::{Maker, Numbers};
pub use survey::Survey;

/// Which lanes run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Crowd {
    /// One lane, which cannot race.
    Single,
    Partial,
    Wave,
    /// Several waves and work-groups, for a kernel.
    Several,
}

/// Seeds take these in turn.
const KINDS: [(Numbers, Crowd); 12] = [
    (Numbers::Small, Crowd::Wave),
    (Numbers::Mixed, Crowd::Wave),
    (Numbers::Positive, Crowd::Partial),
    (Numbers::Random, Crowd::Single),
    (Numbers::Random, Crowd::Wave),
    (Numbers::Tiny, Crowd::Several),
    (Numbers::Mixed, Crowd::Single),
    (Numbers::Aligned, Crowd::Partial),
    (Numbers::Small, Crowd::Single),
    (Numbers::Mixed, Crowd::Partial),
    (Numbers::Positive, Crowd::Several),
    (Numbers::Tiny, Crowd::Single),
];

/// The steps that the IR may take: on given inputs, on small made-up ones, and on large ones, with which a
/// long run only means a large count.
const STEPS_ON_GIVEN: u64 = 1_000_000_000;
const STEPS_ON_SMALL: u64 = 200_000;
const STEPS_ON_LARGE: u64 = 10_000;
const MADE_UP_DYNAMIC_LDS: u32 = 4096;

/// Memory whose contents and bounds are fixed.
#[derive(Clone, Debug)]
pub struct Given {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub is_writable: bool,
    /// An address this near is meant for it.
    pub reach: u64,
}

impl Given {
    pub fn is_near(&self, address: u64) -> bool {
        address.wrapping_sub(self.address).wrapping_add(self.reach) < 2 * self.reach + self.bytes.len() as u64
    }

    pub fn read(&self, address: u64, size: u32) -> u64 {
        let bytes = self.bytes.iter().skip((address - self.address) as usize).take(size as usize);
        bytes.rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

#[derive(Debug)]
pub struct Inputs {
    pub function: FunctionId,
    pub target: &'static Target,
    /// Without arguments. Its seed decides garbage, textures and attributes.
    pub launch: Launch,
    pub grid: Grid,
    /// The slots of each parameter, which are the same in every wave.
    pub args: Vec<Vec<Slot>>,
    pub max_steps: u64,
    pub(crate) is_hasty: bool,
    pub(crate) maker: Maker,
    pub(crate) given: Vec<Given>,
    pub(crate) textures: Textures,
    /// The bytes of dynamic LDS, and the LDS after them that pointers from outside may point at.
    pub(crate) dynamic_lds: u32,
    pub(crate) argument_lds: Range<u32>,
    /// How much private memory such pointers may point at.
    pub(crate) caller_frame: u32,
    pub(crate) kernel_arguments: u64,
    pub(crate) hidden_arguments: u64,
}

/// The least and the most work-items that a function was compiled for.
fn group_sizes(function: &Function) -> Option<(u32, u32)> {
    let (least, most) = function.attributes.get("amdgpu-flat-work-group-size")?.split_once(',')?;
    Some((least.trim().parse().ok()?, most.trim().parse().ok()?))
        .filter(|&(least, most)| 0 < least && least <= most)
}

/// Fills in the grid and EXEC, unless the user has given some of them.
fn choose_lanes(launch: &mut Launch, function: &Function, survey: &Survey, crowd: Crowd, random: u64) {
    let is_given =
        launch.lanes.is_some() || launch.exec.is_some() || launch.groups.or(launch.group_size).is_some();
    let (least, most) = group_sizes(function).unwrap_or((1, simulator::limits::GROUP_SIZE));
    if function.calling_conv != CallingConv::Kernel {
        let usable = low_bits(launch.lanes.unwrap_or(most));
        let lanes = match crowd {
            _ if is_given => ALL_LANES,
            Crowd::Single => 1 << (random % u64::from(most.min(LANES as u32))),
            Crowd::Wave if function.calling_conv != CallingConv::Pixel => ALL_LANES,
            _ if function.calling_conv == CallingConv::Pixel => made_up_coverage(launch.seed, 0),
            _ => random & !1 | 2,
        };
        launch.exec = launch.exec.or(Some(if lanes & usable == 0 { 1 } else { lanes & usable }));
        launch.group_size =
            launch.group_size.or((!is_given && survey.uses_several_axes).then_some([8, 4, 2]));
        return;
    }
    if is_given {
        return;
    }
    // Hardware launches the first lanes of a kernel's waves, so only its group size can leave lanes out.
    let size = match (crowd, survey.uses_several_axes) {
        (Crowd::Single, _) => [1, 1, 1],
        (Crowd::Partial, true) => [5, 3, 2],
        (Crowd::Partial, false) => [2 + random as u32 % 61, 1, 1],
        (Crowd::Several, true) => [16, 4, 2],
        (Crowd::Several, false) => [128, 1, 1],
        (Crowd::Wave, _) => [64, 1, 1],
    };
    let items = size.iter().product::<u32>();
    let allowed = if (least..=most).contains(&items) { size } else { [items.clamp(least, most), 1, 1] };
    launch.group_size = Some(function.required_group_size.unwrap_or(allowed));
    if crowd == Crowd::Several && !survey.takes_lds_pointers {
        launch.groups = Some(if survey.uses_several_axes { [1, 2, 2] } else { [2, 1, 1] });
    }
}

impl Inputs {
    /// How many seeds it takes to try each kind of launch once.
    pub const KINDS: u64 = KINDS.len() as u64;

    /// `request` has the seed, and what the user gave. `entry` is what the compiled code says of itself.
    pub fn new(
        module: &Module,
        survey: &Survey,
        target: &'static Target,
        request: &Launch,
        entry: Option<&Entry>,
    ) -> Result<Inputs, LaunchError> {
        let function = &module.functions[survey.function];
        let (numbers, crowd) = KINDS[(request.seed % Self::KINDS) as usize];
        let (integers, floats) = (survey.integers.clone(), survey.floats.clone());
        let maker = Maker { seed: request.seed, numbers, integers, floats, lds: 0..0, frame: 0..0 };
        let mut launch =
            Launch { function: Some(function.name.to_string()), threads: Some(1), ..request.clone() };
        let given_args = std::mem::take(&mut launch.args);
        // Buffers that were given are meant for the launch that `run` would make.
        choose_lanes(
            &mut launch,
            function,
            survey,
            if given_args.is_empty() { crowd } else { Crowd::Wave },
            maker.random(0),
        );
        let max_steps = match numbers {
            _ if Self::are_all_given(function, request) => STEPS_ON_GIVEN,
            Numbers::Mixed | Numbers::Random => STEPS_ON_LARGE,
            _ => STEPS_ON_SMALL,
        };
        let mut inputs = Inputs {
            function: survey.function,
            target,
            grid: Grid::new(&launch, entry)?,
            args: Vec::new(),
            max_steps: request.max_steps.unwrap_or(max_steps),
            is_hasty: false,
            maker,
            given: Vec::new(),
            textures: Textures::new(launch.seed, target.generation, launch.texture.as_ref()),
            dynamic_lds: 0,
            argument_lds: 0..0,
            caller_frame: 0,
            kernel_arguments: map::KERNARGS
                + if entry.is_some_and(|entry| entry.abi == isa_spec::Abi::Mesa) { 36 } else { 0 },
            hidden_arguments: map::resource(0),
            launch,
        };
        inputs.divide_lds(module, survey, entry);
        inputs.add_arguments(module, survey, given_args)?;
        Ok(inputs)
    }

    /// Whether nothing is left to be made up but garbage.
    pub fn are_all_given(function: &Function, request: &Launch) -> bool {
        !request.args.is_empty() && request.args.len() >= function.params.len()
    }

    fn divide_lds(&mut self, module: &Module, survey: &Survey, entry: Option<&Entry>) {
        let (total, is_kernel) =
            (self.target.lds_size, module.functions[self.function].calling_conv == CallingConv::Kernel);
        let has_variables =
            module.globals.values().any(|global| global.space == codegen::ir::AddressSpace::LOCAL);
        // Only a kernel is sure to state its LDS.
        let own = entry
            .map_or(0, |entry| entry.lds_size)
            .max(if has_variables && !is_kernel { total / 2 } else { 0 })
            .min(total);
        let made_up = if survey.has_dynamic_lds { MADE_UP_DYNAMIC_LDS.min(total - own) } else { 0 };
        self.dynamic_lds = self.launch.dynamic_lds.unwrap_or(made_up);
        let start = own.saturating_add(self.dynamic_lds).min(total).next_multiple_of(256);
        self.argument_lds = start..if survey.takes_lds_pointers { total } else { start };
        self.maker.lds = self.argument_lds.clone();
        if is_kernel {
            self.launch.dynamic_lds = Some(self.dynamic_lds.max(self.argument_lds.end - own));
        }
    }

    /// With a single work-group, the LDS that arguments point at is made up and compared like other memory.
    pub(crate) fn inherits_lds(&self) -> bool {
        self.grid.group_count() == 1
    }

    pub(crate) fn given_bytes(&self) -> usize {
        self.given.iter().map(|given| given.bytes.len()).sum()
    }

    /// For one of very many runs, which are all meant to be short.
    pub(crate) fn hurry(&mut self) {
        (self.max_steps, self.is_hasty) = (self.max_steps.min(STEPS_ON_LARGE), true);
    }

    /// Keeps the inputs, and changes the garbage.
    pub(crate) fn stir_garbage(&mut self) {
        self.launch.seed = self.maker.random(self.launch.seed);
        self.textures = Textures::new(self.launch.seed, self.target.generation, self.launch.texture.as_ref());
    }
}
