//! Gives each group of one class its registers, or a spill slot.

use super::coalesce::{Group, Groups};
use super::liveness::Segment;
use crate::mir::{Class, Function, Reg, alignment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u32),
    Slot(u32),
}

pub struct Usage {
    pub registers: u32,
    pub slots: u32,
}

/// A stretch for which a register is taken.
#[derive(Clone, Copy)]
struct Tenancy<'a> {
    start: u32,
    end: u32,
    /// `None` for an argument or a result, which cannot be moved.
    tenant: Option<&'a Group>,
}

/// A row of registers or of slots, each with its tenancies in order.
struct Row<'a> {
    groups: &'a Groups,
    places: Vec<Vec<Tenancy<'a>>>,
}

impl<'a> Row<'a> {
    /// Each segment of a group, with the place that it would take.
    fn needs(&self, group: &Group, base: u32) -> impl Iterator<Item = (usize, Segment)> + use<'a> {
        let words = (base as usize..).zip(&self.groups.segments[group.host.indices()]);
        words.flat_map(|(place, segments)| segments.iter().map(move |&segment| (place, segment)))
    }

    fn in_the_way(&self, place: usize, segment: Segment) -> impl Iterator<Item = &Tenancy<'a>> {
        let tenancies = self.places.get(place).map_or(&[][..], Vec::as_slice);
        // Groups come in order, so usually only the last tenancy matters.
        let first = match tenancies.last() {
            Some(last) if last.start <= segment.start => {
                tenancies.len() - usize::from(last.end > segment.start)
            }
            _ => tenancies.partition_point(|other| other.end <= segment.start),
        };
        tenancies[first..].iter().take_while(move |other| other.start < segment.end)
    }

    fn is_free(&self, group: &Group, base: u32) -> bool {
        self.needs(group, base).all(|(place, segment)| self.in_the_way(place, segment).next().is_none())
    }

    fn occupy(&mut self, place: usize, segment: Segment, tenant: Option<&'a Group>) {
        if self.places.len() <= place {
            self.places.resize(place + 1, Vec::new());
        }
        let tenancies = &mut self.places[place];
        let index = tenancies.partition_point(|other| other.start < segment.start);
        tenancies.insert(index, Tenancy { start: segment.start, end: segment.end, tenant });
    }

    fn place(&mut self, group: &'a Group, base: u32) {
        self.needs(group, base).for_each(|(place, segment)| self.occupy(place, segment, Some(group)));
    }

    fn remove(&mut self, group: &Group, base: u32) {
        for (place, segment) in self.needs(group, base) {
            let tenancies = &mut self.places[place];
            tenancies.remove(tenancies.partition_point(|other| other.start < segment.start));
        }
    }

    fn tenants_in_the_way(&self, group: &Group, base: u32) -> impl Iterator<Item = Option<&'a Group>> {
        self.needs(group, base)
            .flat_map(|(place, segment)| self.in_the_way(place, segment))
            .map(|other| other.tenant)
    }
}

pub struct Assigner<'a> {
    function: &'a Function,
    class: Class,
    registers: Row<'a>,
    /// Whether each register may be handed out.
    is_usable: Vec<bool>,
    /// Those that need no saving come first.
    order: Vec<u32>,
}

impl<'a> Assigner<'a> {
    /// Hands out the registers below `limit`.
    pub fn new(function: &'a Function, groups: &'a Groups, class: Class, limit: u32) -> Self {
        let word = |number| Reg::physical(class.bank(), number, 1);
        let is_usable =
            (0..limit).map(|number| !function.frame.is_reserved(word(number), function.target)).collect();
        let mut order: Vec<u32> = (0..limit).collect();
        let mut registers = Row { groups, places: Vec::new() };
        if class != Class::WholeWave {
            order.sort_by_key(|&number| function.frame.is_callee_saved(word(number)));
            for number in 0..limit {
                let segments = &groups.segments[word(number).index()];
                segments.iter().for_each(|&segment| registers.occupy(number as usize, segment, None));
            }
        }
        Assigner { function, class, registers, is_usable, order }
    }

    /// Fails if registers run out and it may not spill.
    pub fn assign(&mut self, locations: &mut [Option<Location>], may_spill: bool) -> Option<Usage> {
        let groups = self.registers.groups;
        let (mut spilled, mut registers) = (Vec::new(), 0);
        for group in groups.of_class(self.class) {
            let free = self.candidates(group).find(|&base| self.registers.is_free(group, base));
            if free.is_none() && !may_spill {
                return None;
            }
            match free.or_else(|| self.make_room(group, locations, &mut spilled)) {
                Some(base) => {
                    self.registers.place(group, base);
                    locations[group.host.index()] = Some(Location::Register(base));
                    registers = registers.max(base + u32::from(group.host.count));
                }
                None => spilled.push(group),
            }
        }
        Some(Usage { registers, slots: assign_slots(groups, spilled, locations) })
    }

    fn candidates(&self, group: &Group) -> impl Iterator<Item = u32> {
        let (count, step) = (
            usize::from(group.host.count),
            alignment(group.host.bank, group.host.count, self.function.target),
        );
        let hint = group.hint.filter(|_| self.class != Class::WholeWave);
        hint.into_iter().chain(self.order.iter().copied()).filter(move |&base| {
            let run = self.is_usable.get(base as usize..base as usize + count);
            base & (step - 1) == 0 && run.is_some_and(|run| !run.contains(&false))
        })
    }

    /// Spills the cheapest groups that stand in the way, if they are cheaper than this one.
    fn make_room(
        &mut self,
        group: &Group,
        locations: &[Option<Location>],
        spilled: &mut Vec<&'a Group>,
    ) -> Option<u32> {
        let (mut best, mut least) = (None, group.weight);
        for base in self.candidates(group) {
            let mut weights = self.registers.tenants_in_the_way(group, base).map(|other| Some(other?.weight));
            if let Some(cost) =
                weights.try_fold(0.0_f32, |most, weight| Some(most.max(weight?)).filter(|&cost| cost < least))
            {
                (best, least) = (Some(base), cost);
            }
        }
        let base = best?;
        loop {
            let Some(victim) = self.registers.tenants_in_the_way(group, base).flatten().next() else {
                return best;
            };
            let Some(Location::Register(old)) = locations[victim.host.index()] else { return None };
            self.registers.remove(victim, old);
            spilled.push(victim);
        }
    }
}

/// Returns how many slots it took.
fn assign_slots<'a>(
    groups: &'a Groups,
    mut spilled: Vec<&'a Group>,
    locations: &mut [Option<Location>],
) -> u32 {
    /// Looking no further keeps the time linear when thousands of values are spilled at once.
    const MOST_TRIES: u32 = 256;
    spilled.sort_by_key(|group| group.start);
    let mut slots = Row { groups, places: Vec::new() };
    let (mut count, mut cursor) = (0, 0);
    for group in spilled {
        let tries = (cursor..count).chain(0..cursor).take(MOST_TRIES as usize);
        let free = tries.inspect(|&base| cursor = base).find(|&base| slots.is_free(group, base));
        let base = free.unwrap_or(count);
        slots.place(group, base);
        locations[group.host.index()] = Some(Location::Slot(base));
        count = count.max(base + u32::from(group.host.count));
    }
    count
}
