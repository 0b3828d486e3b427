//! Shaders, textures and the `helper-lane` check, on the cases in the text files beside this one.
//!
//! A case starts with `== name | chips`. The modules say what else is marked in theirs.

mod helper_lanes;
mod pixels;
mod values;

use isa_spec::{Program, Stage, Target};
use simulator::graphics::assume_stage;
use simulator::{Launch, Progress, Report};

struct Case {
    name: String,
    target: &'static Target,
    source: String,
}

fn cases(text: &str) -> Vec<Case> {
    let of_text = |text: &str| {
        let (heading, source) = text.split_once('\n').unwrap();
        let (name, chips) = heading.split_once('|').unwrap();
        let on = |chip| Case {
            name: format!("{name}on {chip}"),
            target: Target::find(chip).unwrap(),
            source: format!("{source}\n"),
        };
        chips.split_whitespace().map(on).collect::<Vec<_>>()
    };
    text.split("\n== ").skip(1).flat_map(of_text).collect()
}

fn assemble(source: &str, target: &'static Target, stage: Option<Stage>) -> Program {
    let mut program =
        isa_spec::assemble(source, Some(target)).unwrap_or_else(|errors| panic!("{errors:?} in\n{source}"));
    stage.into_iter().for_each(|stage| assume_stage(&mut program, None, stage));
    program
}

fn run(program: &Program, launch: Launch) -> Report {
    simulator::run(program, launch, &Progress::default()).unwrap()
}
