//! How to run a kernel from a Rust test. `docs/library.md` shows the first of these.

use isa_spec::Wanted;
use simulator::{Arg, Kind, Launch, Progress, Report, Verdict};

const SAXPY: &str = include_str!("../../programs/examples/saxpy.s");

#[test]
fn saxpy_adds_a_multiple() {
    let program = isa_spec::assemble(SAXPY, None).unwrap();
    let x: Vec<f32> = (0..100u8).map(f32::from).collect();
    let launch = Launch {
        groups: Some([2, 1, 1]),
        args: vec![Arg::buffer(&[1.0f32; 100]), Arg::buffer(&x), Arg::value(0.5f32), Arg::value(100u32)],
        ..Launch::default()
    };
    let report = simulator::run(&program, launch, &Progress::default()).unwrap();

    assert_eq!(report.verdict(), Verdict::Ok, "{:#?}", report.findings);
    let expected: Vec<u8> = x.iter().flat_map(|x| (1.0 + 0.5 * x).to_le_bytes()).collect();
    assert_eq!(report.buffer(0), Some(&expected[..]));
}

fn run_on_made_up_inputs(assembly: &str) -> Report {
    let program = isa_spec::assemble(assembly, None).unwrap();
    simulator::run(&program, Launch::default(), &Progress::default()).unwrap()
}

#[test]
fn a_missing_wait_is_found_on_its_line() {
    let broken = SAXPY.replace("s_waitcnt vmcnt(0)", "");
    let finding = &run_on_made_up_inputs(&broken).findings[0];
    assert_eq!(finding.kind, Kind::Waitcnt);
    assert!(broken.lines().nth(finding.line.unwrap() as usize - 1).unwrap().contains("v_fma_f32"));
}

#[test]
fn a_code_object_runs_through_its_disassembly() {
    let object = isa_spec::assemble_object(SAXPY, None).unwrap();
    let disassembly = isa_spec::disassemble(&object, Wanted::default()).unwrap();
    assert_eq!(run_on_made_up_inputs(&disassembly.text).verdict(), Verdict::Ok);
}
