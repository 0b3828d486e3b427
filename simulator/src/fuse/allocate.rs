//! Keeps track of where each value is, and frees the register whose value is needed last.

use iced_x86::Register;

use super::assemble::{Assembler, Memory, Operand};
use super::graph::{Graph, Id};
use super::operator::{Address, File, Operator, Width};

/// The registers that may be used, by file. Taking the highest vectors first often spares `vzeroupper`.
const USABLE: [u32; 3] = [0b1111_0000_0111, u32::MAX, 0b0111_1110];
/// No value is kept in it.
pub const SPARE_MASK: Register = Register::K7;
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Value {
    register: Option<u8>,
    /// Where it is in memory, if it is.
    home: Option<Memory>,
    /// The positions in the order of the next node that reads it, and of the last.
    next_use: u32,
    last_use: u32,
}

pub struct Allocator<'a> {
    graph: &'a Graph,
    pub assembler: Assembler,
    values: Vec<Value>,
    /// For each position in the order and each operand, the use after that one.
    later_uses: Vec<[u32; 3]>,
    holders: [[Option<Id>; 32]; 3],
    /// By file, the registers that hold no value, and those that the current node needs.
    free: [u32; 3],
    pinned: [u32; 3],
    /// Values that may be nowhere but in the wave's registers.
    loads: Vec<Id>,
    free_spill_slots: Vec<Memory>,
}

impl<'a> Allocator<'a> {
    pub fn new(graph: &'a Graph, order: &[Id]) -> Self {
        let mut values =
            vec![Value { register: None, home: None, next_use: NEVER, last_use: 0 }; graph.ids().len()];
        let mut later_uses = vec![[NEVER; 3]; order.len()];
        for (position, &id) in order.iter().enumerate().rev() {
            for (later, operand) in later_uses[position].iter_mut().zip(graph[id].operands()) {
                *later = values[operand.index()].next_use;
            }
            for operand in graph[id].operands() {
                let value = &mut values[operand.index()];
                (value.next_use, value.last_use) = (position as u32, value.last_use.max(position as u32));
            }
        }
        let (mut assembler, mut loads) = (Assembler::default(), Vec::new());
        for (id, value) in graph.ids().zip(&mut values).filter(|(_, value)| value.next_use != NEVER) {
            match graph[id].formula.operator {
                Operator::Literal(bits) => value.home = Some(assembler.constant(bits)),
                Operator::Load(address) => {
                    value.home = Some(Memory::Wave(address));
                    loads.push(id);
                }
                _ => {}
            }
        }
        let (holders, free_spill_slots) = ([[None; 32]; 3], Vec::new());
        Allocator {
            graph,
            assembler,
            values,
            later_uses,
            holders,
            free: USABLE,
            pinned: [0; 3],
            loads,
            free_spill_slots,
        }
    }

    fn file(&self, id: Id) -> usize {
        self.graph[id].formula.file as usize
    }

    fn name(&self, id: Id, number: u8) -> Register {
        let formula = &self.graph[id].formula;
        let first = match formula.file {
            File::General if formula.width == Width::Wide => Register::RAX,
            File::General => Register::EAX,
            File::Vector => Register::ZMM0,
            File::Mask => Register::K0,
        };
        first + u32::from(number)
    }

    /// Gives a value a register, and does not fill it.
    fn occupy(&mut self, id: Id) -> Register {
        let number = self.make_room(self.file(id));
        self.hold(id, number)
    }

    fn make_room(&mut self, file: usize) -> u8 {
        if self.free[file] & !self.pinned[file] == 0 {
            let unpinned = (0..32).filter(|number| self.pinned[file] >> number & 1 == 0);
            let holders = unpinned.filter_map(|number| self.holders[file][number]);
            let victim = holders.max_by_key(|holder| self.values[holder.index()].next_use);
            self.evict(victim.expect("no node needs a whole file"));
        }
        (self.free[file] & !self.pinned[file]).ilog2() as u8
    }

    fn hold(&mut self, id: Id, number: u8) -> Register {
        let file = self.file(id);
        self.free[file] &= !(1 << number);
        self.pinned[file] |= 1 << number;
        self.holders[file][usize::from(number)] = Some(id);
        self.values[id.index()].register = Some(number);
        self.assembler.uses_low_vectors |= file == File::Vector as usize && number < 16;
        self.name(id, number)
    }

    fn vacate(&mut self, id: Id) -> Option<u8> {
        let (file, number) = (self.file(id), self.values[id.index()].register.take()?);
        self.free[file] |= 1 << number;
        self.pinned[file] &= !(1 << number);
        self.holders[file][usize::from(number)] = None;
        Some(number)
    }

    fn evict(&mut self, id: Id) {
        let number = self.vacate(id).expect("it holds a register");
        if self.values[id.index()].home.is_none() {
            let slot = self.free_spill_slots.pop().unwrap_or_else(|| self.assembler.spill_slot());
            self.assembler.store(slot, self.name(id, number));
            self.values[id.index()].home = Some(slot);
        }
    }

    /// The value's register, which it keeps until the current node is done.
    pub fn register(&mut self, id: Id) -> Register {
        let Value { register, home, .. } = self.values[id.index()];
        if let Some(number) = register {
            return self.hold(id, number);
        }
        let register = self.occupy(id);
        self.assembler.load(register, home.expect("a value is somewhere"), &self.graph[id].formula);
        register
    }

    /// For the operand that an instruction can take from memory, where its elements are `width` wide.
    pub fn register_or_memory(&mut self, id: Id, position: usize, width: Width) -> Operand {
        let (Value { register, home, .. }, formula) = (self.values[id.index()], &self.graph[id].formula);
        let is_worth_keeping = !self.ends_at(id, position) && self.free[self.file(id)].count_ones() > 2;
        match home.filter(|_| register.is_none() && !is_worth_keeping) {
            Some(home) if formula.file == File::Vector && !home.holds_one_element() => Operand::Memory(home),
            Some(home) if formula.file == File::Vector && formula.width == width => Operand::Broadcast(home),
            Some(home) if formula.file == File::General && formula.width == width => Operand::Memory(home),
            _ => Operand::Register(self.register(id)),
        }
    }

    /// Whether the node at this position is the last to read the value.
    pub fn ends_at(&self, id: Id, position: usize) -> bool {
        self.values[id.index()].last_use == position as u32
    }

    /// Moves on past a node's reads, and frees what they were the last of.
    pub fn retire_operands(&mut self, id: Id, position: usize) {
        for (&operand, later) in self.graph[id].operands().iter().zip(self.later_uses[position]) {
            self.values[operand.index()].next_use = later;
            if later == NEVER {
                self.vacate(operand);
                let slot =
                    self.values[operand.index()].home.take().filter(|home| matches!(home, Memory::Stack(_)));
                self.free_spill_slots.extend(slot);
            }
        }
    }

    /// The register for the result of an instruction that reads all its operands before it writes.
    pub fn result(&mut self, id: Id, position: usize) -> Register {
        // Making room may spill, which must not go to a slot that the instruction is about to read.
        let reusable = self.free_spill_slots.len();
        self.retire_operands(id, position);
        let just_freed = self.free_spill_slots.split_off(reusable);
        let register = self.occupy(id);
        self.free_spill_slots.extend(just_freed);
        register
    }

    /// A general register that holds nothing, until the current node is done.
    pub fn scratch(&mut self) -> Register {
        let number = self.make_room(File::General as usize);
        self.pinned[File::General as usize] |= 1 << number;
        Register::RAX + u32::from(number)
    }

    /// The register for a result that must not be where any operand is.
    pub fn result_apart(&mut self, id: Id, position: usize) -> Register {
        let register = self.occupy(id);
        self.retire_operands(id, position);
        register
    }

    /// The register for the result of an instruction that overwrites its operand `first`, holding that operand.
    pub fn result_over(&mut self, id: Id, position: usize, first: Id) -> Register {
        let (Value { register, home, .. }, formula) =
            (self.values[first.index()], &self.graph[first].formula);
        let result = match register {
            Some(number) if self.ends_at(first, position) => {
                self.vacate(first);
                self.hold(id, number)
            }
            Some(_) => {
                let original = self.register(first);
                let result = self.occupy(id);
                self.assembler.copy(result, original);
                result
            }
            None => {
                let result = self.occupy(id);
                self.assembler.load(result, home.expect("a value is somewhere"), formula);
                result
            }
        };
        self.retire_operands(id, position);
        result
    }

    /// Saves what is still needed of the old contents of a place, before a store to it.
    pub fn rescue(&mut self, address: Address, width: Width) {
        let overlaps = |other: Address| match (address, other) {
            (Address::Scalars(start), Address::Scalars(other)) => {
                other < start + width.bits() as u16 / 8 && start < other + 8
            }
            _ => address == other,
        };
        let is_at_risk = |value: &Value| matches!(value.home, Some(Memory::Wave(home)) if overlaps(home));
        let values = &self.values;
        self.loads.retain(|id| values[id.index()].next_use != NEVER);
        let endangered: Vec<Id> = self.loads.extract_if(.., |id| is_at_risk(&values[id.index()])).collect();
        for id in endangered {
            self.register(id);
            self.values[id.index()].home = None;
            self.pinned = [0; 3];
        }
    }

    /// A vector that has just been stored need never be spilled, since no place is stored to twice.
    pub fn note_stored(&mut self, id: Id, address: Address) {
        let home = &mut self.values[id.index()].home;
        if home.is_none() && matches!(address, Address::Chunk { .. }) {
            *home = Some(Memory::Wave(address));
        }
    }

    pub fn finish(&mut self, id: Id) {
        if self.values[id.index()].next_use == NEVER {
            self.vacate(id);
        }
        self.pinned = [0; 3];
    }
}
