//! Where the interpreter puts variables and functions. They lie far apart, so that an address tells
//! which was meant. Compiled code has a layout of its own.

use codegen::ir::{AddressSpace, FunctionId, Global, GlobalId, Module};
use cranelift_entity::EntityRef;

use crate::interpret::Stop;

/// Objects at even distances, each with some room before it.
#[derive(Clone, Copy)]
pub struct Series {
    start: u64,
    spacing_bits: u32,
    pub count: u64,
}

pub const VARIABLES: Series = Series { start: 1 << 56, spacing_bits: 32, count: 1 << 24 };
const FUNCTIONS: Series = Series { start: 2 << 56, spacing_bits: 32, count: 1 << 24 };
pub const STACK: Series = Series { start: 1 << 28, spacing_bits: 20, count: 1792 };
/// The first is all dynamic LDS.
pub const LDS_VARIABLES: Series = STACK;

impl Series {
    pub fn address(self, index: usize) -> u64 {
        self.start + ((index as u64) << self.spacing_bits) + (1 << (self.spacing_bits - 2))
    }

    pub fn largest(self) -> u64 {
        3 << (self.spacing_bits - 2)
    }

    /// The nearest object, and the offset in it, which wraps if it is negative.
    pub fn find(self, address: u64) -> Option<(usize, u64)> {
        let index = address.checked_sub(self.start)? >> self.spacing_bits;
        (index < self.count).then(|| (index as usize, address.wrapping_sub(self.address(index as usize))))
    }
}

pub fn are_in_one_object(a: u64, b: u64) -> bool {
    let series = if a >= VARIABLES.start { VARIABLES } else { STACK };
    (a ^ b) >> series.spacing_bits == 0
}

pub fn is_dynamic_lds(module: &Module, global: &Global) -> bool {
    global.space == AddressSpace::LOCAL && module.pool.types.alloc_size(global.ty) == 0
}

pub fn variable(module: &Module, id: GlobalId) -> Result<u64, Stop> {
    let global = &module.globals[id];
    match global.space {
        _ if is_dynamic_lds(module, global) => Ok(LDS_VARIABLES.address(0)),
        AddressSpace::LOCAL if id.index() as u64 + 1 < LDS_VARIABLES.count => {
            Ok(LDS_VARIABLES.address(id.index() + 1))
        }
        AddressSpace::LOCAL => {
            Err(Stop::unsupported(format!("more than the limit of {} variables", LDS_VARIABLES.count)))
        }
        space if space.pointer_bits() == 64 => Ok(VARIABLES.address(id.index())),
        space => Err(Stop::unsupported(format!("a variable in address space {}", space.0))),
    }
}

/// The variable in global memory that is nearest to an address, and the offset in it.
pub fn variable_at(module: &Module, address: u64) -> Option<(GlobalId, u64)> {
    let (index, offset) = VARIABLES.find(address)?;
    (index < module.globals.len()).then(|| (GlobalId::new(index), offset))
}

pub fn function(id: FunctionId) -> u64 {
    FUNCTIONS.address(id.index())
}

pub fn function_at(module: &Module, address: u64) -> Option<FunctionId> {
    let (index, offset) = FUNCTIONS.find(address)?;
    (offset == 0 && index < module.functions.len()).then(|| FunctionId::new(index))
}
