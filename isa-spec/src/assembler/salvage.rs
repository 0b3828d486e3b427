//! Sets aside the functions that have an invalid instruction, and keeps the rest of the file.

use std::collections::HashSet;

use super::Assembler;
use super::error::{AsmError, Fault, Location, Result};
use super::limits::MAX_SET_ASIDE_ERRORS;
use super::sections::Position;
use crate::Program;

/// A function that [`assemble_valid_functions`](super::assemble_valid_functions) left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidFunction {
    /// Its symbol.
    pub name: String,
    /// One for each of its invalid instructions.
    pub errors: Vec<AsmError>,
}

impl Assembler<'_> {
    /// Keeps a fault for the function whose code is at `position`, or gives it back.
    pub(super) fn set_aside(&mut self, position: Position, location: Location, fault: Fault) -> Result<()> {
        match &mut self.set_aside {
            Some(errors) if errors.len() < MAX_SET_ASIDE_ERRORS => {
                errors.push((position, self.diagnostics.describe(location, fault)));
                Ok(())
            }
            _ => Err(fault),
        }
    }

    /// Removes the functions that have a fault, with their instructions, so that nothing can run them.
    pub(super) fn remove_invalid_functions(&mut self, program: &mut Program) -> Vec<InvalidFunction> {
        let faults = self.set_aside.take().unwrap_or_default();
        if faults.is_empty() {
            return Vec::new();
        }
        let mut errors_by_inst: Vec<(usize, AsmError)> = Vec::new();
        for (position, error) in faults {
            let address = self.address_of(position);
            errors_by_inst.push((program.insts.partition_point(|inst| inst.address < address), error));
        }
        errors_by_inst.sort_by_key(|&(index, _)| index);

        let mut invalid = Vec::new();
        let mut removed = vec![false; program.insts.len() + 1];
        program.functions.retain(|function| {
            let [first, end] = [function.insts.start, function.insts.end]
                .map(|bound| errors_by_inst.partition_point(|&(index, _)| index < bound));
            if first < end {
                let errors = errors_by_inst[first..end].iter().map(|(_, error)| error.clone()).collect();
                invalid.push(InvalidFunction { name: function.name.clone(), errors });
                removed[function.insts.clone()].fill(true);
            }
            first == end
        });
        let names: HashSet<&str> = invalid.iter().map(|function| function.name.as_str()).collect();
        program.left_out =
            program.labels.iter().filter(|label| names.contains(label.name.as_str())).cloned().collect();
        let outside = errors_by_inst.into_iter().filter(|&(index, _)| !removed[index]);
        self.diagnostics.add_all(outside.map(|(_, error)| error));

        let mut kept = 0..;
        let new_indices: Vec<usize> =
            removed.iter().map(|&gone| if gone { kept.start } else { kept.next().unwrap_or(0) }).collect();
        for function in &mut program.functions {
            function.insts = new_indices[function.insts.start]..new_indices[function.insts.end];
        }
        let mut flags = removed.iter();
        program.insts.retain(|_| flags.next() == Some(&false));
        invalid
    }
}
