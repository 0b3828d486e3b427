//! Sets up the simulator with the inputs that the IR had.

use std::cell::OnceCell;

use codegen::ir::{Callee, CallingConv, Function, Linkage, Module, Op};
use cranelift_entity::EntityRef;
use isa_spec::{Entry, Feature, Label, Program, Reg, RegFile};
use rustc_hash::FxHashMap;
use simulator::{Arg, Dispatch, Execution, Group, Launch, LaunchError, Wave, map};

use super::convention::{Field, Filling, Location, Placement, vgpr};
use crate::inputs::{Given, Inputs, kernel_layout};
use crate::interpret::memory::{Line, layout};
use crate::interpret::shape::leaves;
use crate::interpret::value::{LANES, each_lane};
use crate::interpret::{Liberties, Memory, Slot, to_memory};

const STACK_POINTER: u16 = 32;
/// The runtime's arguments that follow a kernel's own.
const HIDDEN_BYTES: usize = 256;

/// A compiled function, and how to call it.
pub struct Stage<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub program: &'a Program,
    /// The function's name in the program.
    pub symbol: &'a str,
    pub entry: Option<&'a Entry>,
    pub placement: Placement,
    pub liberties: Liberties,
    /// Where the code has each variable and function, by the address that the IR knows it by.
    pub addresses: OnceCell<FxHashMap<u64, u64>>,
}

/// Looks up each name that something of the IR may have in the assembly.
fn find_symbol<T>(name: &str, linkage: Linkage, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    let name = name.trim_start_matches('\u{1}');
    find(name).or_else(|| (linkage == Linkage::Private).then(|| find(&format!(".L{name}")))?)
}

pub fn code_of<'p>(function: &Function, program: &'p Program) -> Option<&'p isa_spec::Function> {
    find_symbol(&function.name, function.linkage, |symbol| program.function(symbol))
}

/// Calls `put` with each run of a line's bytes that the code has to be given, and its address. With `is_ours`,
/// those that the IR only writes start as something else, so that a store which is missing shows.
fn for_first_contents(line: &Line, is_ours: bool, mut put: impl FnMut(u64, &[u8])) {
    let (mut bytes, unread) = (line.initial, if is_ours { line.written & !line.made_up } else { 0 });
    each_lane(unread).for_each(|at| bytes[at] = !line.bytes[at]);
    let chosen = line.made_up | unread;
    for start in each_lane(chosen & !(chosen << 1)) {
        put(line.address + start as u64, &bytes[start..][..(chosen >> start).trailing_ones() as usize]);
    }
}

/// The simulator notes each call of a function that is not there.
fn has_called(execution: &Execution, external: &Label) -> bool {
    let words = format!("calls `{}`", external.name);
    execution.notes.iter().any(|note| note.contains(&words))
}

impl<'a> Stage<'a> {
    /// Where the code has the byte of global memory that the IR has at an address.
    pub fn translate(&self, address: u64) -> Option<u64> {
        let offset = match layout::variable_at(self.module, address) {
            Some((_, offset)) => offset,
            None if layout::function_at(self.module, address).is_some() => 0,
            None => return Some(address),
        };
        let start =
            self.addresses.get_or_init(|| self.find_addresses()).get(&address.wrapping_sub(offset))?;
        Some(start.wrapping_add(offset))
    }

    fn find_addresses(&self) -> FxHashMap<u64, u64> {
        let labels = self.program.labels.iter().chain(&self.program.externals);
        let labels: FxHashMap<&str, u64> =
            labels.rev().map(|label| (label.name.as_str(), label.address)).collect();
        let variables = (self.module.globals.iter())
            .map(|(id, global)| (layout::VARIABLES.address(id.index()), &global.name, global.linkage));
        let functions = (self.module.functions.iter())
            .map(|(id, function)| (layout::function(id), &function.name, function.linkage));
        let in_code = |name, linkage| find_symbol(name, linkage, |symbol| labels.get(symbol).copied());
        (variables.chain(functions))
            .filter_map(|(in_source, name, linkage)| Some((in_source, in_code(name.as_str(), linkage)?)))
            .collect()
    }

    /// Where the stack pointer and a result in memory are, in each lane's private memory.
    pub fn frame(&self, inputs: &Inputs) -> (u32, u32) {
        let result = inputs.caller_frame.max(1).next_multiple_of(256);
        let size = if self.placement.returns_in_memory {
            self.module.pool.types.alloc_size(self.function.return_type)
        } else {
            0
        };
        ((result + size as u32).next_multiple_of(256), result)
    }

    /// A dispatch with the kernel's arguments and the given buffers.
    pub fn dispatch(&self, inputs: &Inputs) -> Result<Dispatch<'a>, LaunchError> {
        let buffer = |index| {
            inputs
                .given
                .iter()
                .find(|given| given.address == map::buffer(index))
                .map(|given| Arg::Buffer(given.bytes.clone()))
        };
        let args = if self.function.calling_conv == CallingConv::Kernel {
            self.kernel_arguments(inputs, buffer)?
        } else {
            // These only make the buffers exist. The registers are set later.
            let count =
                (0..inputs.args.len()).rfind(|&index| buffer(index).is_some()).map_or(0, |last| last + 1);
            (0..count).map(|index| buffer(index).unwrap_or(Arg::Value(vec![0; 4]))).collect()
        };
        Dispatch::new(
            self.program,
            Launch { args, function: Some(self.symbol.into()), ..inputs.launch.clone() },
        )
    }

    fn kernel_arguments(
        &self,
        inputs: &Inputs,
        buffer: impl Fn(usize) -> Option<Arg>,
    ) -> Result<Vec<Arg>, LaunchError> {
        let (types, layout) =
            (&self.module.pool.types, kernel_layout(&self.module.pool.types, self.function));
        let mut segment =
            vec![0; layout.last().map_or(0, |&(offset, size)| offset + size).next_multiple_of(4) as usize];
        for ((param, slots), &(start, _)) in self.function.params.iter().zip(&inputs.args).zip(&layout) {
            let mut put = |offset: u64, bytes: &[u8]| {
                segment[(start + offset) as usize..][..bytes.len()].copy_from_slice(bytes)
            };
            if param.attributes.byref.is_some() {
                inputs
                    .given
                    .iter()
                    .filter(|given| given.address == slots[0].bits[0] && given.reach == 0)
                    .take(1)
                    .for_each(|given| put(0, &given.bytes));
                continue;
            }
            for leaf in leaves(types, param.ty) {
                to_memory(
                    leaf,
                    |slot| slots[slot].get(0),
                    |offset, size, value| put(offset, &value.bits.to_le_bytes()[..size as usize]),
                );
            }
        }
        let value =
            |&(offset, size): &(u64, u64)| Arg::Value(segment[offset as usize..][..size as usize].to_vec());
        if self.entry.is_some_and(|entry| entry.args.is_some()) {
            return Ok(layout
                .iter()
                .enumerate()
                .map(|(index, place)| buffer(index).unwrap_or_else(|| value(place)))
                .collect());
        }
        if (0..layout.len()).any(|index| buffer(index).is_some()) {
            return Err(LaunchError::Invalid(
                "buffers can be given only to a kernel that has HSA metadata".into(),
            ));
        }
        Ok(segment.chunks(4).chain([&[0; 4][..]]).map(|word| Arg::Value(word.to_vec())).collect())
    }

    /// Adds to the inputs what follows from the way that the code is called.
    pub fn complete(&self, inputs: &mut Inputs, dispatch: &Dispatch) {
        self.share_runtime_objects(inputs, dispatch);
        for (fields, slots) in self.placement.params.iter().zip(&mut inputs.args) {
            for field in fields {
                let (Filling::Widened(format), slot) = (field.filling, &mut slots[field.slot]) else {
                    continue;
                };
                (0..LANES).for_each(|lane| slot.set(lane, self.liberties.converted(format, slot.get(lane))));
            }
        }
    }

    /// Lets the IR read the objects that the runtime has made.
    fn share_runtime_objects(&self, inputs: &mut Inputs, dispatch: &Dispatch) {
        let arguments =
            (inputs.hidden_arguments.wrapping_sub(map::KERNARGS) as usize).saturating_add(HIDDEN_BYTES);
        let is_kernel = self.function.calling_conv == CallingConv::Kernel;
        for (address, len) in [
            (map::DISPATCH_PACKET, 64),
            (map::QUEUE, 256),
            (map::KERNARGS, if is_kernel { arguments } else { 0 }),
        ] {
            let (mut bytes, mut garbage) = (vec![0; len], vec![0; len]);
            dispatch.read_memory(address, &mut bytes, &mut garbage);
            inputs.given.push(Given { address, bytes, is_writable: false, reach: 0 });
        }
        if !self.function.calling_conv.is_entry() {
            let mut bytes = vec![0; HIDDEN_BYTES];
            let mut put = |offset: usize, value: &[u8]| bytes[offset..][..value.len()].copy_from_slice(value);
            for axis in 0..3 {
                put(4 * axis, &inputs.grid.groups[axis].to_le_bytes());
                put(12 + 2 * axis, &(inputs.grid.size[axis] as u16).to_le_bytes());
            }
            put(192, &(map::PRIVATE_APERTURE >> 32 | map::SHARED_APERTURE).to_le_bytes());
            put(200, &map::QUEUE.to_le_bytes());
            inputs.given.push(Given {
                address: inputs.hidden_arguments,
                bytes,
                is_writable: false,
                reach: 0,
            });
        }
    }

    /// Puts the arguments in place, and all the memory that was made up for the IR.
    pub fn prepare(&self, dispatch: &mut Dispatch, inputs: &Inputs, memory: &Memory) {
        dispatch.prepare(|group| self.prepare_group(group, inputs, memory));
        for given in inputs.given.iter().filter(|given| map::RESOURCES.contains(&given.address)) {
            dispatch.write_memory(given.address, &given.bytes);
        }
        for line in &memory.global.lines {
            for_first_contents(line, memory.is_made_up(line.address), |address, bytes| {
                self.translate(address)
                    .into_iter()
                    .for_each(|address| _ = dispatch.write_memory(address, bytes));
            });
        }
    }

    /// Something that the code needed and could not be given, so that it was bound to differ.
    pub fn missing_part(&self, memory: &Memory, execution: &Execution) -> Option<String> {
        let mut lines = memory
            .global
            .lines
            .iter()
            .filter(|line| line.made_up != 0 && self.translate(line.address).is_none());
        if let Some((id, _)) = lines.find_map(|line| layout::variable_at(self.module, line.address)) {
            return Some(format!(
                "the assembly has no symbol by which to give @{} its contents",
                self.module.globals[id].name
            ));
        }
        // LLVM removes a function whose features the chip lacks, and with it what follows each call.
        let is_removed = |callee: &Function| {
            !callee.is_declaration()
                && callee.linkage == Linkage::External
                && callee.attributes.has("target-features")
                && self.program.function(&callee.name).is_none()
        };
        let mut callees = self.function.instructions().filter_map(|(_, inst)| match self.function[inst].op {
            Op::Call(Callee::Function(id), _) => Some(&self.module.functions[id]),
            _ => None,
        });
        if let Some(callee) = callees.find(|&callee| is_removed(callee)) {
            return Some(format!("the compiler has left out `{}`, which it calls", callee.name));
        }
        // A function that the IR only declares does nothing on either side.
        let is_declared = |name: &str| {
            self.module.find_function(name).is_some_and(|id| self.module.functions[id].is_declaration())
        };
        let mut unknown = self.program.externals.iter().filter(|external| has_called(execution, external));
        let callee =
            unknown.find(|external| external.name.starts_with("llvm.") || !is_declared(&external.name))?;
        Some(format!("the code calls `{}`, which the compiler's output does not have", callee.name))
    }

    fn prepare_group(&self, group: &mut Group, inputs: &Inputs, memory: &Memory) {
        for line in &memory.lds.lines {
            for_first_contents(line, false, |address, bytes| {
                (address as u32..).zip(bytes).for_each(|(address, &byte)| group.write_lds(address, byte))
            });
        }
        for wave in group.waves_mut().iter_mut().filter(|_| self.function.calling_conv != CallingConv::Kernel)
        {
            if self.entry.is_none_or(|entry| entry.guessed.mode) {
                wave.set_mode(mode(self.function));
            }
            match self.entry {
                // The wave's offset in scratch follows a shader's arguments.
                Some(_) => (self.placement.free_sgpr..)
                    .take(8)
                    .for_each(|index| _ = wave.write(Reg::scalar(index, 1), 0, 0)),
                None => self.prepare_stack(wave, inputs, memory),
            }
            for (fields, slots) in self.placement.params.iter().zip(&inputs.args) {
                fields
                    .iter()
                    .for_each(|field| pass(wave, field, &slots[field.slot], inputs, self.frame(inputs).0));
            }
        }
    }

    fn prepare_stack(&self, wave: &mut Wave, inputs: &Inputs, memory: &Memory) {
        let (stack_pointer, result) = self.frame(inputs);
        // With buffer instructions, the stack pointer counts the bytes of all lanes.
        let is_per_lane = self.program.target.has(Feature::ArchitectedFlatScratch)
            || self.program.insts.iter().any(|inst| inst.spec.format == isa_spec::Format::Scratch);
        wave.write(
            Reg::scalar(STACK_POINTER, 1),
            0,
            stack_pointer * if is_per_lane { 1 } else { LANES as u32 },
        );
        for lane in (0..LANES).filter(|_| self.placement.returns_in_memory) {
            wave.write(vgpr(0), lane, result);
        }
        let mut put = |start: u64, bytes: &[u8]| {
            let lane = (start >> 32) as usize;
            for (address, &byte) in (start as u32..).zip(bytes) {
                wave.write_private(lane, address, byte);
                for &(param, offset, size) in &self.placement.copies {
                    let within = address.wrapping_sub(inputs.args[param][0].bits[lane] as u32);
                    (within < size).then(|| wave.write_private(lane, stack_pointer + offset + within, byte));
                }
            }
        };
        memory
            .caller_frame()
            .iter()
            .flat_map(|frame| &frame.lines)
            .for_each(|line| for_first_contents(line, true, &mut put));
    }
}

/// Bits that the convention leaves unsettled are garbage, as are the lanes that make no call.
fn pass(wave: &mut Wave, field: &Field, values: &Slot, inputs: &Inputs, stack_pointer: u32) {
    for (half, location) in (0..).step_by(32).zip(field.locations) {
        let is_scalar = matches!(location, Location::Register(reg) if reg.file == RegFile::Scalar);
        for lane in 0..if is_scalar { 1 } else { LANES } {
            let (settled, bits) = field.encode(values.bits[lane]);
            let (settled, bits): (u32, u32) = ((settled >> half) as u32, (bits >> half) as u32);
            let rest = |old: Option<u32>| {
                if field.shift == 0 {
                    inputs.maker.random(inputs.launch.seed ^ lane as u64) as u32
                } else {
                    old.unwrap_or(0)
                }
            };
            match location {
                Location::Register(reg) => {
                    wave.write(reg, lane, bits | rest(wave.read(reg, lane)) & !settled);
                    wave.set_garbage(reg, lane, if field.shift == 0 { !settled } else { 0 });
                }
                Location::Stack(offset) => {
                    let bytes = (stack_pointer + offset..).zip((bits | rest(None) & !settled).to_le_bytes());
                    bytes
                        .skip(field.shift as usize / 8)
                        .for_each(|(address, byte)| wave.write_private(lane, address, byte));
                }
                Location::Nowhere => {}
            }
        }
    }
}

/// The MODE register that a function's attributes say it runs with.
fn mode(function: &Function) -> u32 {
    let attributes = &function.attributes;
    let denormals = |text: Option<&str>| {
        let (output, input) =
            text.map_or(("ieee", "ieee"), |text| text.split_once(',').unwrap_or((text, text)));
        let keeps = |half: &str| u32::from(half == "ieee" || half == "dynamic");
        keeps(input) | keeps(output) << 1
    };
    let general = attributes.get("denormal-fp-math");
    let flag =
        |name: &str, default: bool| u32::from(attributes.get(name).map_or(default, |value| value == "true"));
    denormals(attributes.get("denormal-fp-math-f32").or(general)) << 4
        | denormals(general) << 6
        | flag("amdgpu-dx10-clamp", true) << 8
        | flag("amdgpu-ieee", !function.calling_conv.is_shader()) << 9
}
