//! Puts the initializer of a variable in memory.

use codegen::ir::{Constant, ConstantData, Module};

use super::Store;
use crate::interpret::access::to_memory;
use crate::interpret::code::VALUE_SLOTS;
use crate::interpret::shape::{leaves, slot_count};
use crate::interpret::{Stop, constant};

/// Leaves out the parts that are all zero, and large ones that are all undefined.
pub fn write(
    module: &Module,
    store: &mut Store,
    address: u64,
    initializer: Constant,
    is_lent: bool,
) -> Result<(), Stop> {
    let (pool, types) = (&module.pool, &module.pool.types);
    let ty = pool.type_of(initializer);
    match &pool[initializer] {
        ConstantData::Zero => {}
        ConstantData::Undef | ConstantData::Poison if slot_count(types, ty) > VALUE_SLOTS => {}
        ConstantData::Bytes(bytes) => {
            (address..)
                .zip(bytes)
                .for_each(|(address, &byte)| store.fill(address, 1, u64::from(byte).into(), is_lent));
        }
        ConstantData::Members(members) if types.is_aggregate(ty) => {
            for (index, &member) in (0..).zip(members) {
                write(
                    module,
                    store,
                    address + types.member(ty, index).map_or(0, |(_, offset)| offset),
                    member,
                    is_lent,
                )?;
            }
        }
        _ => {
            let words = constant::evaluate(module, initializer)?;
            for leaf in leaves(types, ty) {
                to_memory(
                    leaf,
                    |slot| words[slot],
                    |offset, size, value| store.fill(address + offset, size, value, is_lent),
                );
            }
        }
    }
    Ok(())
}
