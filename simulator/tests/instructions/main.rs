//! What instructions compute: properties of every row of the table, and values from independent sources.

mod approximate;
mod cases;
mod fusing;
mod inputs;
mod llvm;
mod matrix;
mod sequences;
mod table;
mod trial;
mod variants;

use isa_spec::{Program, Reg, Target};
use simulator::{Dispatch, Group, Launch, Machine, Status, Wave};

const LANES: usize = 64;

type Random = rand::rngs::Xoshiro256PlusPlus;

fn chip(name: &str) -> &'static Target {
    Target::find(name).unwrap_or_else(|| panic!("there is no chip `{name}`"))
}

fn assemble(source: &str, target: &'static Target) -> Program {
    isa_spec::assemble(source, Some(target))
        .unwrap_or_else(|errors| panic!("{}: {errors:?} in\n{source}", target.name))
}

/// Each register of a run.
fn singles(reg: Reg) -> impl Iterator<Item = Reg> {
    (0..reg.count.into()).map(move |i: u16| Reg { index: reg.index + i, count: 1, ..reg })
}

fn write_pair(wave: &mut Wave, reg: Reg, value: u64) {
    for (half, word) in singles(reg).zip([value, value >> 32]) {
        wave.write(half, 0, word as u32);
    }
}

/// Runs the one wave of a dispatch to its end, from the state that `prepare` leaves.
fn run_wave(dispatch: &Dispatch, prepare: impl FnOnce(&mut Wave)) -> Group {
    let (mut machine, mut group) = (Machine::new(dispatch), dispatch.start_group(0));
    prepare(&mut group.waves_mut()[0]);
    let status = machine.run(&mut group, 0, 10_000);
    assert_eq!(status, Status::Ended, "{:?}", machine.findings().collect::<Vec<_>>());
    group
}

/// Runs a kernel on buffers, and returns the last of them.
fn run_kernel(program: &Program, name: &str, launch: Launch) -> Vec<u8> {
    let launch = Launch { function: Some(name.into()), threads: Some(1), ..launch };
    let mut report = simulator::run(program, launch, &Default::default()).expect("the launch is valid");
    assert_eq!(report.findings, [], "{name} on {}", program.target.name);
    match report.args.pop().map(|argument| argument.contents) {
        Some(simulator::Contents::Buffer { bytes, garbage, .. }) if garbage.is_empty() => bytes,
        _ => panic!("{name} on {} leaves no defined buffer", program.target.name),
    }
}

/// What a program, given with its arguments, prints for some input.
fn tool(command: &str, input: &str) -> String {
    use std::io::Write;
    use std::process::{Command, Stdio};
    let mut words = command.split_whitespace();
    let mut child = Command::new(words.next().expect("the command has a name"))
        .args(words)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start `{command}`: {error}"));
    let mut pipe = child.stdin.take().expect("it was asked for");
    let output = std::thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(input.as_bytes()));
        child.wait_with_output().expect("the child can be waited for")
    });
    assert!(output.status.success(), "`{command}` failed");
    String::from_utf8(output.stdout).expect("the output is text")
}

/// Fails with the first of some complaints, if there are any.
fn assert_none(complaints: &[String]) {
    assert!(
        complaints.is_empty(),
        "{} failed:\n{}",
        complaints.len(),
        complaints[..complaints.len().min(60)].join("\n")
    );
}
