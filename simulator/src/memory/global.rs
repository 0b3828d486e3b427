//! The memory that all waves share: the program, the arguments, and what is made up around them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use elsa::sync::FrozenMap;

use super::fixed::Fixed;
use super::region::Region;
use crate::graphics::Textures;
use crate::made_up::{Flavour, Inputs};

/// Where things are. Each buffer has 4 GiB to itself and far more around it, so that an address tells
/// which buffer was meant, and the lanes of an access share their high word.
#[doc(hidden)]
pub mod map {
    /// The runtime's own objects follow the program, each at a multiple of `RUNTIME_STRIDE`.
    pub const DISPATCH_PACKET: u64 = 0x3000_0000_0000;
    pub const QUEUE: u64 = DISPATCH_PACKET + RUNTIME_STRIDE;
    pub const KERNARGS: u64 = QUEUE + RUNTIME_STRIDE;
    const RUNTIME_STRIDE: u64 = 1 << 13;
    /// A function that was called from outside returns here.
    pub const RETURN_ADDRESS: u64 = 0x3100_0000_0000;
    /// What made-up descriptors and the runtime's other pointers point at.
    pub const RESOURCES: std::ops::Range<u64> = 0x3200_0000_0000..BUFFERS;
    const BUFFERS: u64 = 0x4000_0000_0000;
    const BUFFER_SPACING: u32 = 35;
    /// Not round numbers, so that made-up data which is used as a global pointer does not fall in them.
    pub const SHARED_APERTURE: u64 = 0x2a51 << 48;
    pub const PRIVATE_APERTURE: u64 = 0x2a52 << 48;

    /// The address of an argument's buffer.
    pub fn buffer(argument: usize) -> u64 {
        BUFFERS + ((argument as u64) << BUFFER_SPACING) + (1 << (BUFFER_SPACING - 1)) + (1 << 20)
    }

    /// The argument whose buffer would be nearest to an address.
    #[inline(always)]
    pub fn argument_near(address: u64) -> usize {
        (address.wrapping_sub(BUFFERS) >> BUFFER_SPACING) as usize
    }

    pub fn resource(identity: u64) -> u64 {
        RESOURCES.start + ((identity % ((RESOURCES.end - RESOURCES.start) >> 32)) << 32)
    }
}

const PAGE: u64 = 4096;
/// The most made-up memory that one run may touch.
pub const MADE_UP_BYTES: u64 = 1 << 30;

/// What an argument points at.
#[derive(Debug)]
pub enum Pointee {
    Nothing,
    Given(Region),
    /// Unbounded. `used` is the end of the highest access.
    MadeUp {
        flavour: Flavour,
        used: AtomicU64,
    },
}

#[derive(Debug)]
pub struct Memory {
    /// The program's sections and the runtime's objects, in address order.
    fixed: Vec<Fixed>,
    pub arguments: Vec<Pointee>,
    pages: FrozenMap<u64, Box<Region>>,
    pub inputs: Inputs,
    /// Made-up data may hold pointers, so an address near nothing that we know is made-up memory too.
    pub is_open: bool,
    /// Other threads run waves of this dispatch.
    pub is_contended: bool,
    externals: std::ops::Range<u64>,
    pub gds: Region,
    pub textures: Textures,
}

/// A copy of all that waves can change in global memory.
#[derive(Clone, Debug)]
pub struct MemorySnapshot(Vec<Region>);

impl Memory {
    pub fn new(
        mut fixed: Vec<Fixed>,
        arguments: Vec<Pointee>,
        externals: std::ops::Range<u64>,
        inputs: Inputs,
        textures: Textures,
    ) -> Memory {
        fixed.sort_by_key(|fixed| fixed.addresses.start);
        let gds = Region::new(0, vec![0; 1 << 16], true);
        Memory {
            fixed,
            arguments,
            pages: FrozenMap::new(),
            inputs,
            is_open: false,
            is_contended: false,
            externals,
            gds,
            textures,
        }
    }

    /// The region to which an access at `address` would go, though it may end before that.
    #[inline(always)]
    pub fn region(&self, address: u64) -> Option<&Region> {
        self.lasting_region(address).or_else(|| self.made_up_region(address))
    }

    /// The same, without making anything up.
    #[inline(always)]
    pub fn lasting_region(&self, address: u64) -> Option<&Region> {
        self.buffer(address).or_else(|| self.fixed_region(address))
    }

    /// The given buffer that is nearest to an address.
    #[inline(always)]
    pub fn buffer(&self, address: u64) -> Option<&Region> {
        match self.arguments.get(map::argument_near(address)) {
            Some(Pointee::Given(region)) => Some(region),
            _ => None,
        }
    }

    #[inline(always)]
    fn fixed_region(&self, address: u64) -> Option<&Region> {
        // Most accesses go to the runtime's objects, which are last.
        let below = self.fixed.iter().rev().take(3).find(|fixed| fixed.addresses.start <= address);
        below
            .or_else(|| self.search_fixed(address))
            .filter(|fixed| address < fixed.addresses.end)
            .map(Fixed::region)
    }

    #[inline(never)]
    fn search_fixed(&self, address: u64) -> Option<&Fixed> {
        self.fixed[..self.fixed.partition_point(|fixed| fixed.addresses.start <= address)].last()
    }

    #[inline(never)]
    fn made_up_region(&self, address: u64) -> Option<&Region> {
        let flavour = self.flavour_at(address)?;
        let base = address / PAGE * PAGE;
        if let Some(page) = self.pages.get(&base) {
            return Some(page);
        }
        (!self.is_full()).then(|| {
            let page = Region::new(base, self.first_contents(base, PAGE as usize, flavour), true).made_up();
            let is_garbage = self.inputs.count_as_garbage;
            self.pages.insert(
                base,
                Box::new(if is_garbage { page.with_shadow(vec![0xff; PAGE as usize]) } else { page }),
            )
        })
    }

    fn first_contents(&self, address: u64, len: usize, flavour: Flavour) -> Vec<u8> {
        self.textures.first_contents(address, len).unwrap_or_else(|| self.inputs.bytes(address, len, flavour))
    }

    pub fn is_full(&self) -> bool {
        self.pages.len() as u64 * PAGE >= MADE_UP_BYTES
    }

    pub fn has_made_up_any(&self) -> bool {
        !self.pages.is_empty()
    }

    /// What kind of values are made up at an address, if any are.
    pub fn flavour_at(&self, address: u64) -> Option<Flavour> {
        match self.arguments.get(map::argument_near(address)) {
            Some(Pointee::MadeUp { flavour, .. }) => Some(*flavour),
            Some(Pointee::Given(_)) => None,
            _ if self.is_stray(address) && !(self.is_open || self.has_made_up_any()) => None,
            _ if self.fixed.iter().any(|Fixed { addresses, .. }| {
                (addresses.start / PAGE..=addresses.end / PAGE).contains(&(address / PAGE))
            }) =>
            {
                None
            }
            _ => Some(Flavour::Integer),
        }
    }

    /// The address is in no object at all, given or made up.
    pub fn is_stray(&self, address: u64) -> bool {
        matches!(self.arguments.get(map::argument_near(address)), None | Some(Pointee::Nothing))
            && !map::RESOURCES.contains(&address)
            && !self.externals.contains(&address)
            && self.fixed_region(address).is_none()
            && self.textures.copy_at(address).is_none()
    }

    pub fn note_use(&self, end: u64) {
        if let Some(Pointee::MadeUp { used, .. }) = self.arguments.get(map::argument_near(end)) {
            used.fetch_max(end, Relaxed);
        }
    }

    /// Says where an address is, by the nearest object.
    pub fn describe(&self, address: u64, argument_name: impl Fn(usize) -> String) -> String {
        let buffers = self.arguments.iter().enumerate().filter_map(|(index, pointee)| match pointee {
            Pointee::Given(region) => Some((region, argument_name(index))),
            _ => None,
        });
        let distance =
            |region: &Region| region.base.saturating_sub(address).max(address.saturating_sub(region.end()));
        let mut objects: Vec<_> = buffers.collect();
        let fixed = self.fixed.iter().filter(|fixed| distance(fixed.region()) < 1 << 20);
        objects.extend(fixed.map(|fixed| (fixed.region(), fixed.name.clone())));
        let Some((region, name)) = objects.into_iter().min_by_key(|(region, _)| distance(region)) else {
            return "no buffer is near that address".into();
        };
        let place = match address.checked_sub(region.base) {
            None => format!("{} bytes before the start of", distance(region)),
            Some(offset) if offset < 1 << 32 => format!("at offset {offset} of"),
            Some(_) => format!("{:#x} bytes past the end of", distance(region)),
        };
        format!("that is {place} {name}, which has {} bytes at {:#x}", region.bytes.len(), region.base)
    }

    /// The first bytes of a made-up buffer, as far as they were used, as one region.
    pub fn made_up_contents(&self, argument: usize) -> Region {
        const MOST: u64 = 64 << 20;
        let base = map::buffer(argument);
        let Pointee::MadeUp { flavour, used } = &self.arguments[argument] else {
            return Region::new(base, Vec::new(), true);
        };
        let used = used.load(Relaxed).saturating_sub(base);
        let touched =
            (0..used.min(MOST).div_ceil(PAGE)).filter_map(|page| self.pages.get(&(base + page * PAGE)));
        let touched: Vec<&Region> = touched.collect();
        let len = used.min(touched.last().map_or(0, |page| page.end() - base)) as usize;
        let contents = Region::new(base, self.inputs.bytes(base, len, *flavour), true);
        for page in touched.into_iter().filter(|page| page.was_written()) {
            let start = (page.base - base) as usize;
            for offset in (0..PAGE as usize).step_by(8).take_while(|offset| start + offset < len) {
                let size = (len - start - offset).min(8) as u32;
                contents.write(start + offset, size, page.read(offset, size));
            }
        }
        contents
    }

    fn writable_regions(&self) -> impl Iterator<Item = &Region> {
        let buffers = self.arguments.iter().filter_map(|pointee| match pointee {
            Pointee::Given(region) => Some(region),
            _ => None,
        });
        let pages = self.pages.keys_cloned().into_iter().filter_map(|base| self.pages.get(&base));
        let fixed = self.fixed.iter().filter(|fixed| fixed.writable).map(Fixed::region);
        std::iter::once(&self.gds).chain(fixed).chain(buffers).chain(pages)
    }

    pub fn snapshot(&self) -> MemorySnapshot {
        MemorySnapshot(self.writable_regions().cloned().collect())
    }

    /// Each region that waves can change, with its state in a snapshot unless it was made up after that.
    fn with_saved<'a>(
        &'a self,
        MemorySnapshot(saved): &'a MemorySnapshot,
    ) -> impl Iterator<Item = (&'a Region, Option<&'a Region>)> {
        let by_base: rustc_hash::FxHashMap<u64, &Region> =
            saved[1..].iter().map(|old| (old.base, old)).collect();
        let old = move |index, base| if index == 0 { saved.first() } else { by_base.get(&base).copied() };
        self.writable_regions().enumerate().map(move |(index, region)| (region, old(index, region.base)))
    }

    fn saved_bytes(&self, region: &Region, old: Option<&Region>) -> Vec<u8> {
        let flavour = self.flavour_at(region.base).unwrap_or(Flavour::Integer);
        old.map_or_else(
            || self.first_contents(region.base, region.bytes.len(), flavour),
            |old| old.bytes.to_vec(),
        )
    }

    /// Pages that were made up after the snapshot get their first contents back.
    pub fn restore(&self, snapshot: &MemorySnapshot) {
        for (region, old) in self.with_saved(snapshot) {
            region.bytes.write(0, &self.saved_bytes(region, old));
            if let Some(shadow) = region.shadow.get() {
                let old = old.and_then(|old| old.shadow.get());
                shadow.write(0, &old.map_or_else(|| vec![0; shadow.len()], |old| old.to_vec()));
            }
        }
    }

    /// In address order, and without GDS.
    pub fn changes_since(&self, snapshot: &MemorySnapshot) -> Vec<std::ops::Range<u64>> {
        const STEP: usize = 64;
        let mut changes: Vec<std::ops::Range<u64>> = Vec::new();
        for (region, old) in self.with_saved(snapshot).skip(1).filter(|(region, _)| region.was_written()) {
            let (before, now) = (self.saved_bytes(region, old), region.bytes.to_vec());
            let lines = (region.base..).step_by(STEP).zip(before.chunks(STEP).zip(now.chunks(STEP)));
            for (start, (before, now)) in lines.filter(|(_, (before, now))| before != now) {
                for (address, _) in
                    (start..).zip(before.iter().zip(now)).filter(|(_, (before, now))| before != now)
                {
                    match changes.last_mut() {
                        Some(last) if last.end == address => last.end += 1,
                        _ => changes.push(address..address + 1),
                    }
                }
            }
        }
        changes.sort_by_key(|change| change.start);
        changes
    }
}
