//! The operations of the texture unit, from registers to registers.

use fearless_simd::Simd;

use super::request::{Part, Request, Task, option};
use super::texture::TEXEL_BYTES;
use super::{Filter, Floats, Format, Level, Lookup, Sampler, Texture, per_lane};
use crate::alu::{F16, Kernel, Port, Rule};
use crate::lanes::{self, LANES, Words};
use crate::memory::{Descriptor, Env, Pointee, map};
use crate::op::{self, Body, Handler, Host, Op};
use crate::registers::{Place, Registers};
use crate::report::{Finding, Kind};
use crate::wave::Wave;

/// Among the scalar results of [`Task::Locate`] and [`Task::Describe`], which start with the format.
pub const DESCRIPTOR_RESULT: u16 = 1;
pub const SIZE_RESULT: u16 = 1;

/// No buffer descriptor here reaches this offset, so a load there reads zeros and a store is dropped.
const OUTSIDE: u32 = TEXEL_BYTES.wrapping_neg();

pub fn kernel(request: Request) -> Kernel {
    let handler: fn(Host) -> Handler = match request.task() {
        Task::Sample => Host::handler::<Sample>,
        _ => |_| op::baseline::<Other>,
    };
    Kernel::new(handler, &[], Port::NONE, Place::None).rule(Rule::Texture).with(request.0)
}

impl Op {
    fn descriptor(&self, registers: &Registers) -> [u32; 8] {
        let mut words: [u32; 8] = registers.scalars.words(self.sources[1].low);
        if Request(self.imm).has(option::SHORT_DESCRIPTOR) {
            words[4..].fill(0);
        }
        words
    }

    /// The texture of an image operation, and its request with the shape that the texture really has.
    pub(crate) fn texture(&self, registers: &Registers, env: &Env) -> (Texture, Request) {
        let request = Request(self.imm);
        let texture = env.memory.textures.texture(self.descriptor(registers), request.shape());
        (texture, request.with_shape(texture.shape))
    }

    /// The format of a conversion.
    pub(super) fn format(&self, registers: &Registers) -> Format {
        Format(registers.scalars.get(self.sources[1].low))
    }
}

/// Says what is not modelled. Returns false if the wave cannot go on.
#[cold]
fn vet(wave: &mut Wave, op: &Op, env: &mut Env, texture: &Texture) -> bool {
    let address = Texture::stated_address(op.descriptor(&wave.registers));
    let sampler = Sampler(wave.registers.scalars.words(op.sources[1].high));
    if texture.is_made_up {
        env.log.note(op.inst, |line| {
            format!("line {line} has an image descriptor of a kind that is not modelled, so one is made up")
        });
    } else if let Some(Pointee::Given(_)) = env.memory.arguments.get(map::argument_near(address)) {
        let message = "a texture in a buffer is not supported, since tiling is not modelled; use --texture";
        env.log.stop(wave, op.inst, Finding::new(Kind::Unsupported, message.into()));
        return false;
    } else if let Some(feature) = sampler.ignored_feature(texture).filter(|_| Request(op.imm).has_sampler()) {
        env.log.note(op.inst, |line| format!("line {line} samples without {feature}, which is not modelled"));
    }
    true
}

fn vetted_texture(wave: &mut Wave, op: &Op, env: &mut Env) -> Option<(Texture, Request)> {
    let (texture, request) = op.texture(&wave.registers, env);
    (!Texture::is_descriptor(op.descriptor(&wave.registers)) || vet(wave, op, env, &texture))
        .then_some((texture, request))
}

/// The address registers of an operation.
#[derive(Clone, Copy)]
struct Address<'a> {
    registers: &'a Registers,
    first: u16,
    request: Request,
}

impl Address<'_> {
    /// A part that the operand has no room for is zero.
    #[inline(always)]
    fn integers(self, part: Part) -> Words {
        let (register, bits) = self.request.place(part);
        if register >= self.request.operand_registers() {
            return [0; LANES];
        }
        lanes::map(self.registers.row(self.first + register), |word| (word & bits) >> bits.trailing_zeros())
    }

    /// Old integers in idle quads would be denormals, and slow.
    #[inline(always)]
    fn floats<S: Simd>(self, simd: S, part: Part) -> Floats {
        let quads = lanes::whole_quads(self.registers.exec());
        let words = lanes::select(simd, quads, &self.integers(part), &[0; LANES]);
        if self.request.place(part).1 == !0 { bytemuck::cast(words) } else { widen_halves(&words) }
    }

    #[inline(always)]
    fn lookup<S: Simd>(self, simd: S) -> Lookup {
        let mut lookup = Lookup::new(self.request.level());
        lookup.is_unnormalized = self.request.has(option::UNNORMALIZED);
        for part in self.request.parts() {
            let values = self.floats(simd, part);
            match part {
                Part::Offsets => lookup.offsets = bytemuck::cast(values),
                Part::Bias => lookup.lod = values,
                Part::Reference => lookup.reference = Some(values),
                Part::Gradient(direction, axis) => lookup.gradients[direction][axis] = values,
                Part::Body(index) if index < self.request.coordinates() => lookup.body[index.min(2)] = values,
                Part::Body(_) if self.request.level() == Level::Given => lookup.lod = values,
                Part::Body(_) => lookup.least_lod = Some(values),
            }
        }
        lookup
    }

    fn levels(self) -> Words {
        let is_given = self.request.level() == Level::Given;
        if is_given { self.integers(Part::Body(self.request.coordinates())) } else { [0; LANES] }
    }

    /// Where each lane's texel is in the texture's copy.
    fn offsets(self, texture: &Texture) -> Words {
        let (shape, levels) = (texture.shape, self.levels());
        let mut body = [[0; LANES]; 4];
        let lacks_layer = shape.has_layers() && !self.request.gives_layer();
        for index in 0..self.request.coordinates() {
            body[index + usize::from(lacks_layer && index >= shape.axes())] =
                self.integers(Part::Body(index));
        }
        per_lane(|lane| texture.offset(body.each_ref().map(|at| at[lane]), levels[lane]).unwrap_or(OUTSIDE))
    }
}

#[inline(never)]
fn widen_halves(words: &Words) -> Floats {
    words.map(|half| F16::from_bits(half).to_f32())
}

#[inline(never)]
fn narrow(format: Format, channels: &mut [Words; 4]) {
    channels.as_flattened_mut().iter_mut().for_each(|value| *value = format.narrow(*value));
}

/// Writes the channels that have a register.
#[inline(always)]
fn deliver<S: Simd>(simd: S, registers: &mut Registers, op: &Op, channels: &[Words; 4]) {
    let exec = registers.exec();
    for (row, channel) in (op.result.low..).zip(Request(op.imm).result_channels()) {
        lanes::merge(simd, registers.row_mut(row), channels[channel], exec);
    }
}

struct Sample;

impl Body for Sample {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        if wave.exec() == 0 {
            return true;
        }
        let Some((texture, request)) = vetted_texture(wave, op, env) else { return false };
        let registers = &mut wave.registers;
        let lookup = Address { registers, first: op.sources[0].low, request }.lookup(simd);
        let sampler = Sampler(registers.scalars.words(op.sources[1].high));
        let mut channels = Filter::new(&env.memory.textures, &texture, sampler, &lookup).sample();
        if request.has(option::D16) {
            narrow(texture.format, &mut channels);
        }
        deliver(simd, registers, op, &channels);
        true
    }
}

/// The rarer tasks, which are compiled only once.
struct Other;

impl Body for Other {
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let channels = match Request(op.imm).task() {
            Task::Describe => {
                let descriptor = Descriptor(wave.registers.scalars.words(op.sources[1].low));
                let format = Format::of_buffer(descriptor.or_made_up(env.memory).0);
                wave.registers.scalars.set_words(op.flag, &[format.0, format.bytes()]);
                return true;
            }
            Task::Decode | Task::Encode => convert(&wave.registers, op),
            _ => match vetted_texture(wave, op, env) {
                Some((texture, request)) => query(simd, &mut wave.registers, op, env, (&texture, request)),
                None => return false,
            },
        };
        deliver(simd, &mut wave.registers, op, &channels);
        true
    }
}

fn transpose(lane: impl Fn(usize) -> [u32; 4]) -> [Words; 4] {
    let lanes = per_lane(lane);
    [0, 1, 2, 3].map(|channel| per_lane(|lane| lanes[lane][channel]))
}

fn query<S: Simd>(
    simd: S,
    registers: &mut Registers,
    op: &Op,
    env: &Env,
    (texture, request): (&Texture, Request),
) -> [Words; 4] {
    let (address, textures) =
        (Address { registers, first: op.sources[0].low, request }, &env.memory.textures);
    if request.task() == Task::Measure {
        let levels = address.levels();
        return transpose(|lane| texture.measure(levels[lane]));
    }
    if request.task() == Task::Locate {
        let (offsets, base) = (address.offsets(texture), texture.base());
        textures.map(texture);
        let raw_dwords = 4 << 15;
        registers
            .scalars
            .set_words(op.flag, &[texture.format.0, 0, (base >> 32) as u32, OUTSIDE, raw_dwords]);
        return [offsets; 4];
    }
    let lookup = address.lookup(simd);
    let filter =
        Filter::new(textures, texture, Sampler(registers.scalars.words(op.sources[1].high)), &lookup);
    if request.task() == Task::Lod {
        return bytemuck::cast([filter.level_of_detail(), [[0.0; LANES]; 2]]);
    }
    let mut texels = filter.gather(request.channels().next().unwrap_or(0));
    if request.has(option::D16) {
        narrow(texture.format, &mut texels);
    }
    texels
}

/// The four words that a conversion takes in a lane, given a way to read its rows.
pub(super) fn conversion_input(op: &Op, read: impl Fn(u16) -> u32) -> [u32; 4] {
    let mut input = [0; 4];
    for (row, channel) in (op.sources[0].low..).zip(Request(op.imm).source_channels()) {
        input[channel] = read(row);
    }
    input
}

/// The words of an element as the `pck` forms move them: cut to its size, and extended.
pub(super) fn unconverted(element: [u32; 4], format: Format, is_signed: bool) -> [u32; 4] {
    let [first, second, third, fourth] = format.pack(format.unpack(element));
    let spare = 32u32.saturating_sub(8 * format.bytes()) % 32;
    [if is_signed { ((first << spare) as i32 >> spare) as u32 } else { first }, second, third, fourth]
}

fn convert(registers: &Registers, op: &Op) -> [Words; 4] {
    let (request, format) = (Request(op.imm), op.format(registers));
    let is_half = request.has(option::D16);
    transpose(|lane| {
        let input = conversion_input(op, |row| registers.row(row)[lane]);
        match request.task() {
            _ if request.has(option::PACKED) => unconverted(input, format, request.has(option::SIGNED)),
            Task::Decode if is_half => format.decode(input).map(|channel| format.narrow(channel)),
            Task::Decode => format.decode(input),
            _ if is_half => format.encode(input.map(|half| format.widen(half))),
            _ => format.encode(input),
        }
    })
}
