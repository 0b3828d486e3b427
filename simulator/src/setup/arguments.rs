//! Lays out the arguments, given and made up, and the runtime's objects that describe the dispatch.

use isa_spec::{Abi, ArgKind, Entry, KernelArg, Program};

use super::{Convention, Grid};
use crate::launch::{Arg, Launch, LaunchError, limits};
use crate::made_up::{Flavour, Inputs};
use crate::memory::{Pointee, Region, map};
use crate::report::{ArgReport, Contents};

/// Outside HSA, arguments follow nine words: the group counts, the grid's extent and the group size.
pub const LEGACY_PREFIX: u32 = 36;
/// Room for the hidden arguments, which LLVM may read even where the metadata lists none.
const HIDDEN_BYTES: usize = 256;
/// The part of LDS that each LDS argument gets if the user gives none.
const MADE_UP_LDS_SHARE: u32 = 4;

#[derive(Debug, Default)]
pub struct Arguments {
    /// The kernel argument segment. For other functions, the words that go in registers.
    pub segment: Vec<u8>,
    /// Nonzero for the bytes of the segment whose values were made up.
    pub made_up: Vec<u8>,
    pub pointees: Vec<Pointee>,
    /// Buffers have no contents yet.
    pub reports: Vec<ArgReport>,
    pub lds_size: u32,
    /// Nothing tells how much LDS the code needs, so it gets all.
    pub lds_is_unknown: bool,
    /// Where hidden arguments start.
    pub explicit_size: u32,
}

fn invalid<T>(message: String) -> Result<T, LaunchError> {
    Err(LaunchError::Invalid(message))
}

fn put(bytes: &mut [u8], offset: u32, value: &[u8]) {
    bytes[offset as usize..][..value.len()].copy_from_slice(value);
}

/// The places of arguments that no metadata describes: naturally aligned in memory, or a word at a time.
fn natural_places(args: &[Arg], mut offset: u32, convention: Convention) -> Vec<KernelArg> {
    let place = |arg: &Arg| {
        let (kind, size) = match arg {
            Arg::Value(bytes) => (ArgKind::Value, bytes.len().min(limits::KERNARG_BYTES as usize + 1) as u32),
            Arg::Lds(_) => (ArgKind::Lds { align: 16 }, 4),
            Arg::Buffer(_) => (ArgKind::Buffer, 8),
        };
        let align = match convention {
            Convention::Kernel(_) => {
                size.next_power_of_two().min(if size.is_power_of_two() || size == 12 { 128 } else { 4 })
            }
            // A pair of SGPRs must start at an even one.
            Convention::Bare if size >= 8 => 8,
            _ => 4,
        };
        offset = offset.next_multiple_of(align) + size;
        KernelArg { name: None, type_name: None, offset: offset - size, size, kind }
    };
    args.iter().map(place).collect()
}

impl Arguments {
    /// Whether the launch leaves any input to be made up.
    pub fn are_incomplete(convention: Convention, launch: &Launch) -> bool {
        match convention {
            Convention::Kernel(entry @ Entry { args: None, .. }) => {
                let given = natural_places(&launch.args, 0, convention)
                    .last()
                    .map_or(0, |last| last.offset + last.size);
                entry.kernarg_size.map_or(launch.args.is_empty(), |size| {
                    given == 0 && size > 0 || given.next_multiple_of(8) < size
                })
            }
            Convention::Kernel(Entry { args: Some(declared), .. }) => {
                explicit(declared).count() > launch.args.len()
            }
            Convention::Shader(_) | Convention::Function => true,
            Convention::Bare => false,
        }
    }

    pub fn new(
        program: &Program,
        convention: Convention,
        grid: &Grid,
        launch: &mut Launch,
        inputs: &Inputs,
    ) -> Result<Self, LaunchError> {
        check_limits(&launch.args)?;
        let kernel = convention.entry().filter(|_| matches!(convention, Convention::Kernel(_)));
        let prefix = if kernel.is_some_and(|entry| entry.abi == Abi::Mesa) { LEGACY_PREFIX } else { 0 };
        let declared = kernel.and_then(|entry| entry.args.clone());
        let is_open_ended = declared.is_none() && Self::are_incomplete(convention, launch);
        let places = declared.unwrap_or_else(|| natural_places(&launch.args, prefix, convention));
        let wanted = explicit(&places).count();
        if launch.args.len() > wanted || wanted > limits::ARGUMENTS {
            return invalid(format!(
                "the kernel takes {wanted} arguments, and {} were given",
                launch.args.len()
            ));
        }
        let end = |place: &KernelArg| u64::from(place.offset) + u64::from(place.size);
        let size = places
            .iter()
            .map(end)
            .chain(kernel.and_then(|entry| entry.kernarg_size).map(u64::from))
            .max()
            .unwrap_or(0);
        if size > limits::KERNARG_BYTES.into() {
            return invalid(format!(
                "{size} bytes of arguments are past the limit of {}",
                limits::KERNARG_BYTES
            ));
        }
        let mut arguments = Arguments {
            lds_size: convention.entry().map_or(0, |entry| entry.lds_size),
            explicit_size: explicit(&places).map(end).max().unwrap_or(0) as u32,
            ..Arguments::default()
        };
        let room = if is_open_ended { 4096 } else { HIDDEN_BYTES };
        let len = if kernel.is_some() {
            (size as usize + room).next_multiple_of(64)
        } else {
            size.next_multiple_of(4) as usize
        };
        (arguments.segment, arguments.made_up) = (vec![0; len], vec![0; len]);
        if is_open_ended && kernel.is_some() {
            let start = arguments.explicit_size.max(prefix).next_multiple_of(4) as usize;
            arguments.segment[start..].copy_from_slice(&inputs.argument(
                map::KERNARGS,
                len - start,
                Flavour::Integer,
            ));
            arguments.made_up[start..].fill(0xff);
        }
        let lds_arguments =
            places.iter().filter(|place| matches!(place.kind, ArgKind::Lds { .. })).count() as u32;
        let made_up_lds = program.target.lds_size.saturating_sub(arguments.lds_size)
            / lds_arguments.max(MADE_UP_LDS_SHARE)
            / 256
            * 256;
        let mut given = std::mem::take(&mut launch.args).into_iter();
        for place in explicit(&places) {
            arguments.add(place, given.next(), inputs, made_up_lds)?;
        }
        arguments.add_dynamic_lds(program, launch, &places, kernel.is_some() && !is_open_ended)?;
        arguments.add_hidden(&places, grid, prefix, launch.dynamic_lds.unwrap_or(0));
        Ok(arguments)
    }

    fn add(
        &mut self,
        place: &KernelArg,
        given: Option<Arg>,
        inputs: &Inputs,
        made_up_lds: u32,
    ) -> Result<(), LaunchError> {
        let (index, made_up) = (self.reports.len(), given.is_none());
        let flavour = Flavour::of_type(place.type_name.as_deref().unwrap_or(""));
        let address = map::buffer(index);
        let buffer = Contents::Buffer { address, bytes: Vec::new(), written: false, garbage: Vec::new() };
        let mut pointee = Pointee::Nothing;
        let (value, contents) = match (given, &place.kind) {
            (
                Some(Arg::Buffer(bytes)),
                ArgKind::Buffer | ArgKind::Value | ArgKind::Image | ArgKind::Sampler | ArgKind::Opaque,
            ) => {
                pointee = Pointee::Given(Region::new(address, bytes, true));
                (address.to_le_bytes().into(), buffer)
            }
            (Some(Arg::Buffer(_)), _) => {
                return invalid(format!("argument {index} is a pointer to LDS: give it as lds:BYTES"));
            }
            // OpenCL passes LDS as a size with no buffer, which for a global pointer means null.
            (Some(Arg::Lds(_)), ArgKind::Buffer) => {
                (vec![0; place.size as usize], Contents::Value(vec![0; place.size as usize]))
            }
            (Some(Arg::Lds(size)), _) => self.allocate_lds(size, &place.kind),
            (Some(Arg::Value(bytes)), _) => (bytes.clone(), Contents::Value(bytes)),
            (None, ArgKind::Lds { .. }) => self.allocate_lds(made_up_lds, &place.kind),
            (None, kind) if *kind != ArgKind::Value && place.size == 8 => {
                pointee = Pointee::MadeUp { flavour, used: 0.into() };
                (address.to_le_bytes().into(), buffer)
            }
            (None, _) => {
                let flavour =
                    if place.size <= 2 && flavour == Flavour::Integer { Flavour::Short } else { flavour };
                let bytes = inputs.argument(map::KERNARGS + index as u64, place.size as usize, flavour);
                put(&mut self.made_up, place.offset, &vec![0xff; bytes.len()]);
                (bytes.clone(), Contents::Value(bytes))
            }
        };
        let (size, got) = (place.size as usize, value.len());
        let is_padded = matches!(contents, Contents::Value(_))
            && got < size
            && (size > 8 && got > size / 2 || 4 * got == 3 * size);
        if got != size && !is_padded {
            let of_type = place.type_name.as_ref().map_or(String::new(), |name| format!(" (`{name}`)"));
            return invalid(format!(
                "argument {index}{of_type} takes {size} bytes, but what was given has {got}"
            ));
        }
        put(&mut self.segment, place.offset, &value);
        self.pointees.push(pointee);
        self.reports.push(ArgReport {
            name: place.name.clone(),
            type_name: place.type_name.clone(),
            made_up,
            contents,
        });
        Ok(())
    }

    fn allocate_lds(&mut self, size: u32, kind: &ArgKind) -> (Vec<u8>, Contents) {
        let align = if let ArgKind::Lds { align } = kind { (*align).max(1) } else { 16 };
        let address = self.lds_size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        self.lds_size = address.saturating_add(size);
        (address.to_le_bytes().into(), Contents::Lds(size))
    }

    fn add_dynamic_lds(
        &mut self,
        program: &Program,
        launch: &Launch,
        places: &[KernelArg],
        is_described: bool,
    ) -> Result<(), LaunchError> {
        let asks = places
            .iter()
            .any(|place| matches!(&place.kind, ArgKind::Hidden(name) if name == "dynamic_lds_size"));
        self.lds_is_unknown = launch.dynamic_lds.is_none() && (self.lds_size == 0 || asks || !is_described);
        let (total, most) =
            (u64::from(self.lds_size) + u64::from(launch.dynamic_lds.unwrap_or(0)), program.target.lds_size);
        if total > most.into() {
            return invalid(format!(
                "{total} bytes of LDS are past the limit of {most} for a work-group on {}",
                program.target.name
            ));
        }
        self.lds_size = total as u32;
        Ok(())
    }

    fn add_hidden(&mut self, places: &[KernelArg], grid: &Grid, prefix: u32, dynamic_lds: u32) {
        let extents = [0, 1, 2].map(|axis| grid.extent(axis));
        put(
            &mut self.segment,
            0,
            &bytemuck::cast_slice(&[grid.groups, extents, grid.size])[..prefix as usize],
        );
        for place in places {
            let ArgKind::Hidden(name) = &place.kind else { continue };
            let (stem, axis) = ["_x", "_y", "_z"]
                .iter()
                .enumerate()
                .find_map(|(axis, end)| Some((name.strip_suffix(end)?, axis)))
                .unwrap_or((name, 0));
            let value = match stem {
                "block_count" => grid.groups[axis].into(),
                "group_size" => grid.size[axis].into(),
                "grid_dims" => grid.dimensions.into(),
                "dynamic_lds_size" => dynamic_lds.into(),
                "private_base" => map::PRIVATE_APERTURE >> 32,
                "shared_base" => map::SHARED_APERTURE >> 32,
                "queue_ptr" => map::QUEUE,
                "remainder" | "global_offset" | "none" => 0,
                // The runtime's other buffers, such as that of printf.
                _ => map::resource(place.offset.into()),
            };
            put(&mut self.segment, place.offset, &u64::to_le_bytes(value)[..place.size.min(8) as usize]);
        }
    }

    /// The kernel's arguments, its dispatch packet and its queue.
    pub fn runtime_objects(&self, grid: &Grid, scratch_size: u32, inputs: &Inputs) -> Vec<(Region, String)> {
        let mut packet = vec![0; 64];
        let [x, y, z] = grid.size.map(|size| size as u16);
        put(&mut packet, 0, bytemuck::cast_slice(&[2, grid.dimensions.into(), x, y, z]));
        put(
            &mut packet,
            12,
            bytemuck::cast_slice(&[
                grid.extent(0),
                grid.extent(1),
                grid.extent(2),
                scratch_size,
                self.lds_size,
            ]),
        );
        put(&mut packet, 40, &map::KERNARGS.to_le_bytes());
        let mut queue = vec![0; 256];
        put(
            &mut queue,
            0x40,
            bytemuck::cast_slice(
                &[map::SHARED_APERTURE, map::PRIVATE_APERTURE].map(|base| (base >> 32) as u32),
            ),
        );
        let segment = Region::new(map::KERNARGS, self.segment.clone(), false);
        let segment =
            if inputs.count_as_garbage { segment.with_shadow(self.made_up.clone()) } else { segment };
        vec![
            (Region::new(map::DISPATCH_PACKET, packet, false), "the dispatch packet".into()),
            (Region::new(map::QUEUE, queue, false), "the queue".into()),
            (segment, "the kernel arguments".into()),
        ]
    }
}

fn explicit(places: &[KernelArg]) -> impl Iterator<Item = &KernelArg> {
    places.iter().filter(|place| !matches!(place.kind, ArgKind::Hidden(_)))
}

fn check_limits(args: &[Arg]) -> Result<(), LaunchError> {
    let sizes = || args.iter().map(|arg| if let Arg::Buffer(bytes) = arg { bytes.len() as u64 } else { 0 });
    if args.len() > limits::ARGUMENTS {
        invalid(format!("{} arguments are past the limit of {}", args.len(), limits::ARGUMENTS))
    } else if let Some(size) = sizes().find(|&size| size > limits::BUFFER_BYTES) {
        invalid(format!("a buffer of {size} bytes is past the limit of {}", limits::BUFFER_BYTES))
    } else {
        Ok(())
    }
}
