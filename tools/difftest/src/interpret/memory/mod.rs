//! The memory of a run. Made-up memory gets its contents from the first load that reads it, so that
//! they suit that load's type; the compiled code is then given the same.

mod initializer;
pub mod layout;
mod races;
mod store;

use codegen::ir::{AddressSpace, GlobalId, Linkage, Module};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use simulator::map;

use super::value::{Doubt, LANES, Scalar};
use super::{Racing, Stop};
use crate::inputs::Inputs;
use races::Party;
pub use races::{Byte, Races, Touch};
pub use store::{LINE, Line, Store};

/// The most made-up global memory that one run may touch.
const MADE_UP_BYTES: usize = 64 << 20;
/// How much there is of a variable that is defined elsewhere, at most.
const EXTERNAL_BYTES: u64 = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Who {
    pub wave: usize,
    pub lane: usize,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Home {
    Global,
    Lds,
    /// Private memory that the caller owns.
    Frame,
    Stack(usize),
}

/// What bytes hold before they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    MadeUp,
    Given(usize),
    /// The rest of an initializer. The code gets it from us if the variable's definition is elsewhere.
    Zero {
        is_lent: bool,
    },
    Undef,
}

/// Bytes that a lane may access.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    home: Home,
    /// In private memory, the lane is above the address.
    pub key: u64,
    origin: Origin,
    who: Who,
}

impl Place {
    /// In the copy of a texture, which is made-up memory like any other.
    pub fn of_texel(address: u64, who: Who) -> Place {
        Place { home: Home::Global, key: address, origin: Origin::MadeUp, who }
    }

    pub fn plus(self, offset: u64) -> Place {
        Place { key: self.key + offset, ..self }
    }

    pub fn is_private(self) -> bool {
        matches!(self.home, Home::Frame | Home::Stack(_))
    }

    pub fn is_in_lds(self) -> bool {
        self.home == Home::Lds
    }

    pub fn is_made_up(self) -> bool {
        self.origin == Origin::MadeUp
    }
}

/// An access that is about to be made.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub space: AddressSpace,
    pub size: u64,
    pub align: u64,
    pub writes: bool,
}

#[derive(Debug, Default)]
struct Stack {
    frame: Store,
    /// Each `alloca`, with its size in each lane.
    objects: Vec<(Store, Box<[u32; LANES]>)>,
    fences: u64,
}

#[derive(Debug)]
pub struct Memory<'a> {
    module: &'a Module,
    inputs: &'a Inputs,
    pub global: Store,
    /// Of the last work-group, as is the caller's frame.
    pub lds: Store,
    stacks: Vec<Stack>,
    initialized: FxHashSet<GlobalId>,
    /// How many writes have changed something.
    pub changes: u64,
    /// An address was used that belongs to no object, as one that was made from an integer.
    pub has_strays: bool,
    racing: Racing<'a>,
    pub races: Races,
    group: u64,
    barriers: u64,
}

fn outside(what: &str) -> Stop {
    Stop::undefined(format!("accesses memory outside {what}"))
}

#[inline(always)]
fn check_bounds(offset: u64, size: u64, limit: u64, what: &str) -> Result<(), Stop> {
    if offset <= limit && size <= limit - offset { Ok(()) } else { Err(outside(what)) }
}

#[inline(always)]
fn check_writing(request: Request, is_writable: bool) -> Result<(), Stop> {
    let is_allowed = !request.writes || is_writable && request.space != AddressSpace::CONSTANT;
    if is_allowed { Ok(()) } else { Err(Stop::undefined("writes to constant memory")) }
}

/// The address space that a flat address is in, and the address there.
#[inline(always)]
fn resolve_flat(space: AddressSpace, address: u64) -> (AddressSpace, u64) {
    match address & !0xffff_ffff {
        map::SHARED_APERTURE if space == AddressSpace::FLAT => (AddressSpace::LOCAL, address & 0xffff_ffff),
        map::PRIVATE_APERTURE if space == AddressSpace::FLAT => {
            (AddressSpace::PRIVATE, address & 0xffff_ffff)
        }
        _ => (space, address),
    }
}

impl<'a> Memory<'a> {
    pub(super) fn new(module: &'a Module, inputs: &'a Inputs, racing: Racing<'a>) -> Self {
        let (global, lds, stacks, initialized, races) = Default::default();
        Memory {
            module,
            inputs,
            global,
            lds,
            stacks,
            initialized,
            changes: 0,
            has_strays: false,
            racing,
            races,
            group: 0,
            barriers: 0,
        }
    }

    /// The private memory that the first wave's caller owns. Each address has its lane in the high word.
    pub fn caller_frame(&self) -> Option<&Store> {
        self.stacks.first().map(|stack| &stack.frame)
    }

    /// Whether the first contents of a byte of global memory are ours to choose.
    pub fn is_made_up(&self, address: u64) -> bool {
        match layout::variable_at(self.module, address) {
            Some((id, _)) => self.module.globals[id].initializer.is_none(),
            None => !self.inputs.given.iter().any(|given| given.is_near(address)),
        }
    }

    pub(super) fn start_group(&mut self, group: u64) {
        (self.group, self.lds) = (group, Store::default());
        self.stacks = (0..self.inputs.grid.waves_per_group()).map(|_| Stack::default()).collect();
    }

    pub(super) fn order_waves(&mut self) {
        self.barriers += 1;
    }

    pub(super) fn order_lanes(&mut self, wave: usize) {
        self.stacks[wave].fences += 1;
    }

    pub(super) fn stack_depth(&self, wave: usize) -> usize {
        self.stacks[wave].objects.len()
    }

    pub(super) fn pop_stack(&mut self, wave: usize, depth: usize) {
        self.stacks[wave].objects.truncate(depth);
    }

    pub(super) fn push_stack(&mut self, wave: usize, size: impl Fn(usize) -> u64) -> Result<Scalar, Stop> {
        let (objects, series) = (&mut self.stacks[wave].objects, layout::STACK);
        if objects.len() as u64 == series.count || (0..LANES).any(|lane| size(lane) > series.largest()) {
            return Err(Stop::unsupported(format!(
                "a stack past the limit of {} objects of {} bytes",
                series.count,
                series.largest()
            )));
        }
        objects.push((Store::default(), Box::new(std::array::from_fn(|lane| size(lane) as u32))));
        Ok(Scalar::address(series.address(objects.len() - 1)))
    }

    /// Makes a lane's stack object `undef` again.
    pub(super) fn forget(&mut self, place: Place) {
        if matches!(place.home, Home::Stack(_)) {
            self.store(place).forget(|key| key >> 32 == place.key >> 32);
        }
    }

    /// Whether a pointer is known to have left its object. The address just past the end has not.
    pub(super) fn is_outside_object(&mut self, space: AddressSpace, pointer: Scalar, who: Who) -> bool {
        let is_bounded =
            pointer.doubt == Doubt::Address || pointer.is_sure() && super::cast::aperture(space).is_some();
        let request = Request { space, size: 0, align: 1, writes: false };
        is_bounded
            && self.locate(request, pointer, who).is_err_and(|stop| stop.kind == super::StopKind::Undefined)
    }

    #[inline]
    pub(super) fn locate(&mut self, request: Request, pointer: Scalar, who: Who) -> Result<Place, Stop> {
        let is_variable = match pointer.doubt {
            Doubt::None => false,
            Doubt::Address => true,
            _ => return Err(Stop::not_known(pointer, "an address")),
        };
        if pointer.bits & (request.align - 1) != 0 {
            return Err(Stop::undefined(format!(
                "uses an address that is not aligned to {} bytes",
                request.align
            )));
        }
        let (space, address) = resolve_flat(request.space, pointer.bits);
        let (home, key, origin) = match space {
            AddressSpace::LOCAL => {
                (Home::Lds, address, self.locate_in_lds(address, request.size, is_variable)?)
            }
            AddressSpace::PRIVATE if is_variable => {
                let objects = &self.stacks[who.wave].objects;
                let found = layout::STACK.find(address).filter(|&(index, _)| index < objects.len());
                let (index, offset) = found.ok_or_else(|| outside("the live `alloca`s"))?;
                check_bounds(offset, request.size, objects[index].1[who.lane].into(), "its `alloca`")?;
                (Home::Stack(index), (who.lane as u64) << 32 | offset, Origin::Undef)
            }
            AddressSpace::PRIVATE => {
                check_bounds(address, request.size, self.inputs.caller_frame.into(), "the stack")?;
                (Home::Frame, (who.lane as u64) << 32 | address, Origin::MadeUp)
            }
            _ if space.pointer_bits() != 64 => {
                return Err(Stop::unsupported(format!("memory in address space {}", space.0)));
            }
            _ if is_variable => (Home::Global, address, self.locate_in_variable(address, request)?),
            _ => (Home::Global, address, self.locate_in_buffer(address, request)?),
        };
        Ok(Place { home, key, origin, who })
    }

    fn locate_in_lds(&self, address: u64, size: u64, is_variable: bool) -> Result<Origin, Stop> {
        let inputs = self.inputs;
        if !is_variable {
            let shared = &inputs.argument_lds;
            check_bounds(
                address.wrapping_sub(shared.start.into()),
                size,
                shared.len() as u64,
                "the LDS that it was given",
            )?;
            return Ok(if inputs.inherits_lds() { Origin::MadeUp } else { Origin::Undef });
        }
        if !self.module.functions[inputs.function].calling_conv.is_entry() {
            return Err(Stop::unsupported("LDS variables without a kernel to allocate them"));
        }
        let (index, offset) = layout::LDS_VARIABLES.find(address).ok_or_else(|| outside("its variable"))?;
        let variable = index.checked_sub(1).map(|index| self.module.globals.get(GlobalId::new(index)));
        let limit = variable.map_or(inputs.dynamic_lds.into(), |global| {
            global.map_or(0, |global| self.module.pool.types.alloc_size(global.ty))
        });
        check_bounds(offset, size, limit, "its variable").map(|()| Origin::Undef)
    }

    fn locate_in_variable(&mut self, address: u64, request: Request) -> Result<Origin, Stop> {
        let (id, offset) =
            layout::variable_at(self.module, address).ok_or_else(|| outside("every variable"))?;
        let global = &self.module.globals[id];
        let limit = match self.module.pool.types.alloc_size(global.ty) {
            size if global.initializer.is_some() || (1..EXTERNAL_BYTES).contains(&size) => size,
            _ => EXTERNAL_BYTES,
        };
        check_bounds(offset, request.size, limit, "its variable")?;
        check_writing(request, !global.is_constant && global.space != AddressSpace::CONSTANT)?;
        let Some(constant) = global.initializer else { return Ok(Origin::MadeUp) };
        let is_lent = global.linkage == Linkage::AvailableExternally;
        if self.initialized.insert(id) {
            initializer::write(self.module, &mut self.global, address - offset, constant, is_lent)?;
        }
        Ok(if self.module.pool.is_undefined(constant.into()) {
            Origin::Undef
        } else {
            Origin::Zero { is_lent }
        })
    }

    #[inline]
    fn locate_in_buffer(&mut self, address: u64, request: Request) -> Result<Origin, Stop> {
        if let Some(index) = self.inputs.given.iter().position(|given| given.is_near(address)) {
            let given = &self.inputs.given[index];
            check_bounds(
                address.wrapping_sub(given.address),
                request.size,
                given.bytes.len() as u64,
                "its buffer",
            )?;
            return check_writing(request, given.is_writable).map(|()| Origin::Given(index));
        }
        if !map::RESOURCES.contains(&address) {
            if address == 0 && request.space == AddressSpace::FLAT {
                return Err(Stop::undefined("accesses memory through a null pointer"));
            }
            check_bounds(address, request.size, isa_spec::Program::BASE >> 32 << 32, "every object")?;
            self.has_strays = true;
        }
        if self.global.lines.len() * LINE as usize > MADE_UP_BYTES + self.inputs.given_bytes() {
            return Err(Stop::unsupported(format!(
                "more than the limit of {} MiB of made-up memory",
                MADE_UP_BYTES >> 20
            )));
        }
        check_writing(request, true).map(|()| Origin::MadeUp)
    }

    #[inline(always)]
    fn store(&mut self, place: Place) -> &mut Store {
        match place.home {
            Home::Global => &mut self.global,
            Home::Lds => &mut self.lds,
            Home::Frame => &mut self.stacks[place.who.wave].frame,
            Home::Stack(index) => &mut self.stacks[place.who.wave].objects[index].0,
        }
    }

    /// The size of the next value to take from here so that none that is in doubt is cut apart.
    pub(super) fn natural_size(&mut self, place: Place, most: u64) -> u32 {
        let intact = self.store(place).intact_size(place.key);
        intact.unwrap_or(4 - place.key as u32 % 4).min(most.min(8) as u32)
    }

    /// What up to eight bytes hold, whoever else may touch them. `made_up` gives a value for a key.
    #[inline(always)]
    pub(super) fn peek(&mut self, place: Place, size: u32, made_up: impl FnOnce(u64) -> u64) -> Scalar {
        if let Some(value) = self.store(place).read(place.key, size) {
            return value;
        }
        let first = match place.origin {
            Origin::MadeUp => made_up(place.key).into(),
            Origin::Given(index) => self.inputs.given[index].read(place.key, size).into(),
            Origin::Zero { .. } => Scalar::ZERO,
            Origin::Undef => Scalar::undef(8 * size),
        };
        let store = self.store(place);
        store.fill(
            place.key,
            size,
            first,
            matches!(place.origin, Origin::MadeUp | Origin::Zero { is_lent: true }),
        );
        store.read(place.key, size).unwrap_or(first)
    }

    #[inline(always)]
    pub(super) fn read(&mut self, place: Place, size: u32, made_up: impl FnOnce(u64) -> u64) -> Scalar {
        let value = self.peek(place, size, made_up);
        if self.touch(place, size, Touch::Read) { value.left_open(8 * size) } else { value }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, place: Place, size: u32, value: Scalar) {
        let changes = self.poke(place, size, value);
        self.touch(place, size, Touch::Write { changes });
    }

    /// Writes without a thought of races, and says whether that changed anything.
    #[inline(always)]
    pub(super) fn poke(&mut self, place: Place, size: u32, value: Scalar) -> bool {
        let changes = self.store(place).write(place.key, size, value);
        self.changes += u64::from(changes);
        changes
    }

    /// Records an access, and says whether what it reads depends on the order of lanes.
    #[inline(always)]
    pub(super) fn touch(&mut self, place: Place, size: u32, touch: Touch) -> bool {
        !matches!(self.racing, Racing::Ignore) && !place.is_private() && self.touch_shared(place, size, touch)
    }

    #[inline(never)]
    fn touch_shared(&mut self, place: Place, size: u32, touch: Touch) -> bool {
        let (who, lds_of_group) = (place.who, (place.home == Home::Lds).then_some(self.group));
        let mut bytes =
            (place.key..place.key + u64::from(size)).map(|address| Byte { lds_of_group, address });
        if let Racing::Allow(races) = self.racing {
            return bytes.any(|byte| {
                races.is_unsettled(byte) || matches!(touch, Touch::Commuting(_)) && races.is_reordered(byte)
            });
        }
        let (barriers, fences) = (self.barriers, self.stacks[who.wave].fences);
        let party =
            Party { group: Some(self.group), wave: Some(who.wave), lane: Some(who.lane), barriers, fences };
        bytes.for_each(|byte| self.races.note(byte, touch, party, who));
        false
    }
}
