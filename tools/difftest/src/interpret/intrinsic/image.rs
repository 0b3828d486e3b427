//! The intrinsics on images. The textures and their filters are the simulator's.

use isa_spec::Feature;
use simulator::graphics::{Filter, Floats, Level, Lookup, Sampler, Shape, Texture};

use super::Handled;
use super::buffer::Action;
use crate::interpret::Stop;
use crate::interpret::memory::Place;
use crate::interpret::step::Cx;
use crate::interpret::value::{LANES, Scalar, each_lane, has_lane, whole_quads};

const SHAPE_NAMES: [&str; 8] = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Task {
    Sample,
    Gather,
    LevelOfDetail,
    Measure,
    Access(Action),
}

#[derive(Clone, Copy, Debug)]
pub struct ImageCall<'n> {
    pub shape: Shape,
    task: Task,
    /// The words between the task and the shape, such as `c.b.cl`.
    options: &'n str,
}

impl<'n> ImageCall<'n> {
    /// From a name without `llvm.amdgcn.`.
    pub fn parse(name: &'n str) -> Option<Self> {
        let (rest, shape) = name.strip_prefix("image.")?.rsplit_once('.')?;
        let shape = Shape::ALL[SHAPE_NAMES.iter().position(|&known| known == shape)?];
        let (task, options) = match rest.split_once('.').unwrap_or((rest, "")) {
            ("sample", options) => (Task::Sample, options),
            ("gather4", options) => (Task::Gather, options),
            ("getlod", "") => (Task::LevelOfDetail, ""),
            ("getresinfo", "") => (Task::Measure, "mip"),
            _ => Action::parse(rest).map(|(action, options)| (Task::Access(action), options))?,
        };
        let is_known = |option| ["", "o", "b", "c", "d", "cd", "l", "lz", "cl", "mip"].contains(&option);
        options.split('.').all(is_known).then_some(ImageCall { shape, task, options })
    }

    fn has(self, option: &str) -> bool {
        self.options.split('.').any(|word| word == option)
    }

    pub fn has_sampler(self) -> bool {
        matches!(self.task, Task::Sample | Task::Gather | Task::LevelOfDetail)
    }

    fn level(self) -> Level {
        match () {
            _ if self.has("l") || self.has("mip") => Level::Given,
            _ if self.has("d") || self.has("cd") => Level::Gradients,
            _ if self.has("lz") || !self.has_sampler() => Level::Zero,
            _ => Level::Implicit,
        }
    }

    pub fn takes_derivatives(self) -> bool {
        self.level() == Level::Implicit
    }

    /// The index of the first argument of the address. The channel mask is before it, except in an atomic.
    fn address(self) -> usize {
        match self.task {
            Task::Access(action @ (Action::Update(_) | Action::CompareExchange)) => action.data_operands(),
            Task::Access(Action::Store) => 2,
            _ => 1,
        }
    }

    /// The index of the first coordinate.
    fn body(self) -> usize {
        let gradients = if self.level() == Level::Gradients { 2 * self.shape.axes() } else { 0 };
        self.address() + ["o", "b", "c"].iter().filter(|option| self.has(option)).count() + gradients
    }

    fn coordinates(self) -> usize {
        let all =
            self.shape.axes() + usize::from(self.shape.has_layers()) + usize::from(self.shape.has_samples());
        if self.task == Task::Measure { 0 } else { all }
    }

    /// The index of the image descriptor. The sampler follows it.
    pub fn resource(self) -> usize {
        self.body() + self.coordinates() + usize::from(self.level() == Level::Given || self.has("cl"))
    }
}

impl Cx<'_, '_> {
    pub(super) fn image_access(&mut self, name: &str) -> Handled {
        let call = ImageCall::parse(name)?;
        let mut waiting = self.active;
        while waiting != 0 {
            match self.access_next_texture(call, waiting) {
                Ok(served) => waiting &= !served,
                Err(stop) => return Some(Err(stop)),
            }
        }
        Some(Ok(()))
    }

    fn descriptors(&self, call: ImageCall, lane: usize) -> Result<([u32; 8], [u32; 4]), Stop> {
        let image = self.known_dwords(self.arg(call.resource())?, lane, "a descriptor")?;
        let sampler = || self.known_dwords(self.arg(call.resource() + 1)?, lane, "a descriptor");
        Ok((image, if call.has_sampler() { sampler()? } else { [0; 4] }))
    }

    /// Serves the waiting lanes that have the descriptors of the first, and returns them.
    fn access_next_texture(&mut self, call: ImageCall, waiting: u64) -> Result<u64, Stop> {
        let first = waiting.trailing_zeros() as usize;
        let (image, sampler) = self.descriptors(call, first)?;
        let operands = &self.step.args[call.resource()..][..1 + usize::from(call.has_sampler())];
        let is_alike = |&lane: &usize| {
            operands
                .iter()
                .flat_map(|operand| operand.slots())
                .all(|slot| self.slots[slot].get(lane) == self.slots[slot].get(first))
        };
        let lanes = each_lane(waiting).filter(is_alike).map(|lane| 1 << lane).sum();
        let texture = self.world.inputs.textures.texture(image, call.shape);
        if texture.is_made_up || texture.shape != call.shape {
            self.world.choose(self.step.data.line, "uses a descriptor that is not one of such an image");
        }
        match call.task {
            Task::Access(action) => {
                each_lane(lanes).try_for_each(|lane| self.access_texel(call, action, &texture, lane))?
            }
            Task::Measure => {
                let (channels, levels) = (self.immediate(0)?, self.arg(1)?);
                for lane in each_lane(lanes) {
                    let level = self.get(levels, 0, lane);
                    let sizes = texture.measure(level.bits as u32).map(|size| Scalar::from(u64::from(size)));
                    self.deliver(
                        sizes.map(|size| if level.is_sure() { size } else { size.left_open(32) }),
                        texture.format,
                        channels,
                        lane,
                    );
                }
            }
            _ => self.filter(call, &texture, Sampler(sampler), lanes)?,
        }
        Ok(lanes)
    }

    fn access_texel(
        &mut self,
        call: ImageCall,
        action: Action,
        texture: &Texture,
        lane: usize,
    ) -> Result<(), Stop> {
        let mut body = [0; 4];
        for (index, coordinate) in body.iter_mut().enumerate().take(call.coordinates()) {
            *coordinate = self.known(call.body() + index, lane, "a coordinate")?;
        }
        let level = if call.has("mip") { self.known(call.resource() - 1, lane, "a level")? } else { 0 };
        let may_act = action == Action::Load || has_lane(self.lanes.live, lane);
        let address =
            texture.offset(body, level).filter(|_| may_act).map(|offset| texture.base() + u64::from(offset));
        let place = address.map(|address| Place::of_texel(address, self.who(lane)));
        match action {
            Action::Load | Action::Store => {
                self.access_element(action, place, texture.format, self.immediate(call.address() - 1)?, lane)
            }
            _ => self.atomic_size(self.arg(0)?).and_then(|_| self.access_atomically(action, place, lane)),
        }
    }

    /// An argument in all lanes, and the active lanes in which it is in doubt.
    fn floats(&mut self, arg: usize) -> Result<(Floats, u64), Stop> {
        let operand = self.arg(arg)?;
        let doubtful = self.note_garbage(&[operand.first]);
        let value = |bits: u64| {
            operand.element.format().map_or(f32::from_bits(bits as u32), |format| format.value(bits) as f32)
        };
        Ok((self.slots[operand.first].bits.map(value), doubtful))
    }

    /// Returns the lanes whose result is open too.
    fn lookup(&mut self, call: ImageCall) -> Result<(Lookup, u64), Stop> {
        let (mut lookup, mut open, mut next) = (Lookup::new(call.level()), 0, call.address());
        let (active, axes) = (self.active, call.shape.axes());
        // From gfx90a on there are no levels of detail, and the one sampling instruction reads the first.
        if self.world.inputs.target.has(Feature::Gfx90aInsts) {
            lookup.level = Level::Zero;
        }
        lookup.is_unnormalized = self.immediate(call.resource() + 2)? != 0;
        if call.has("o") {
            let offsets = self.arg(next)?.first;
            (lookup.offsets, open, next) =
                (self.slots[offsets].bits.map(|bits| bits as u32), self.note_garbage(&[offsets]), next + 1);
        }
        let mut take = |is_differenced: bool| {
            let (values, doubtful) = self.floats(next)?;
            open |= if is_differenced { whole_quads(doubtful | !active) } else { doubtful };
            next += 1;
            Ok::<_, Stop>(values)
        };
        if call.has("b") {
            lookup.lod = take(false)?;
        }
        lookup.reference = call.has("c").then(|| take(false)).transpose()?;
        for index in (0..2 * axes).filter(|_| call.level() == Level::Gradients) {
            lookup.gradients[index / axes][index % axes] = take(false)?;
        }
        for index in 0..call.coordinates() {
            lookup.body[index.min(2)] = take(call.takes_derivatives() && index < axes)?;
        }
        if call.level() == Level::Given {
            lookup.lod = take(false)?;
        }
        lookup.least_lod = call.has("cl").then(|| take(false)).transpose()?;
        Ok((lookup, open))
    }

    fn filter(
        &mut self,
        call: ImageCall,
        texture: &Texture,
        sampler: Sampler,
        lanes: u64,
    ) -> Result<(), Stop> {
        let (channels, (lookup, mut open)) = (self.immediate(0)?, self.lookup(call)?);
        if call.takes_derivatives() && (self.is_irreducible || lanes != self.active) {
            open = lanes;
        }
        self.world.has_open_derivative |= call.takes_derivatives() && open & lanes != 0;
        let filter = Filter::new(&self.world.inputs.textures, texture, sampler, &lookup);
        let (values, channels) = match call.task {
            Task::Gather => {
                (filter.gather(channels.trailing_zeros() as usize % 4), if channels == 0 { 0 } else { 15 })
            }
            Task::Sample => (filter.sample(), channels),
            _ => {
                let [clamped, raw] = filter.level_of_detail().map(|levels| levels.map(f32::to_bits));
                ([clamped, raw, [0; LANES], [0; LANES]], channels)
            }
        };
        for lane in each_lane(lanes) {
            let unknown = if has_lane(open, lane) { u32::MAX.into() } else { 0 };
            self.deliver(
                values.each_ref().map(|channel| Scalar::partly_open(channel[lane].into(), unknown)),
                texture.format,
                channels,
                lane,
            );
        }
        Ok(())
    }
}
