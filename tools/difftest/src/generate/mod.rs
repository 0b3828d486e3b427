//! Random programs that have no undefined behaviour, and that end or else provably never do.
//!
//! A program starts as a random control-flow graph (`skeleton`), in which every cycle that is meant to end
//! passes a test of a counter. Its blocks are then filled, in dominator order, with operations on the values
//! that dominate them. What nothing else uses goes into a running hash, which is the program's result. Each seed
//! picks its own subset of the features, so that rare combinations get programs to themselves.

mod addresses;
mod arithmetic;
mod body;
mod control;
mod dice;
mod features;
mod floats;
mod frame;
mod idioms;
mod lanes;
mod memory;
mod operands;
mod pixel;
mod skeleton;
mod value;
mod vectors;

use std::collections::BTreeSet;

use isa_spec::Target;

use dice::Dice;
pub use features::{Feature, Features};
use frame::Kind;

/// One random function, with the helpers and variables that only it uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub name: String,
    pub is_shader: bool,
    /// What was drawn for it. Not all need have come to be used.
    pub features: Features,
    pub instruction_count: usize,
    definitions: String,
    declarations: BTreeSet<String>,
}

impl Program {
    /// The program of a seed. It uses only the allowed features, and only what the chip has.
    pub fn generate(seed: u64, allowed: Features, target: &'static Target) -> Program {
        let mut dice = Dice::new(seed);
        let has_no_exports = target.has(isa_spec::Feature::Gfx90aInsts);
        let features = allowed.without(has_no_exports.then_some(Feature::PixelShaders)).draw(&mut dice);
        let kind = match () {
            _ if features.has(Feature::PixelShaders) => Kind::PixelShader,
            _ if features.has(Feature::Functions) => Kind::Function,
            _ => Kind::Kernel,
        };
        let name = format!("fuzz_{seed:x}");
        let mut program = Program {
            name: name.clone(),
            is_shader: kind == Kind::PixelShader,
            features,
            ..Program::default()
        };
        let size = dice.pick(&[4, 4, 6, 8, 12, 12, 16, 16, 24, 48]);
        body::Body::write_function(&mut program, &mut dice, target, &name, kind, size);
        program
    }

    /// The text of a module of several programs, which LLVM reads from version 15 on.
    pub fn module(programs: &[Program]) -> String {
        let declarations: BTreeSet<&str> =
            programs.iter().flat_map(|p| &p.declarations).map(String::as_str).collect();
        programs.iter().map(|program| program.definitions.as_str()).chain(declarations).collect()
    }

    pub fn text(&self) -> String {
        Self::module(std::slice::from_ref(self))
    }
}
