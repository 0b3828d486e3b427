//! Tests of the IR interpreter, and of the comparison with compiled code.

mod against_llvm;
mod meaning;
mod verdicts;
mod waves;

use codegen::ir::Module;
use difftest::{Ending, Inputs, Interpreter, Liberties, Racing, Scalar, Slot, Survey};
use isa_spec::Target;
use simulator::Launch;

/// The intrinsics that test functions may call without declaring them.
const DECLARATIONS: &str = "
declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare void @llvm.amdgcn.s.barrier()
";

fn parse(text: &str) -> Module {
    codegen::parse(&format!("{text}\n{DECLARATIONS}")).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Runs a function in all lanes of a wave, and gives what it returned.
fn interpret(module: &Module, name: &str) -> (Ending, Vec<Slot>) {
    let survey = Survey::new(module, module.find_function(name).unwrap());
    let inputs = Inputs::new(module, &survey, Target::DEFAULT, &Launch::default(), None).unwrap();
    let interpreter = Interpreter::new(module, Liberties::default());
    let outcome = interpreter.run(&inputs, Racing::Ignore);
    (outcome.ending, outcome.returned)
}

/// What each lane of `@f` returns.
#[track_caller]
fn lanes_of(text: &str) -> Vec<Scalar> {
    let (ending, returned) = interpret(&parse(text), "f");
    assert_eq!(ending, Ending::Returned);
    (0..64).map(|lane| returned[0].get(lane)).collect()
}
