//! A run of instructions shares copies of scalars, skips garbage tracking, and has operations joined or left
//! out. None of that may show.

use isa_spec::{FormKind, Format, Reg, RegFile, Spec, Target};
use rand::{RngExt, SeedableRng};
use simulator::{Dispatch, Group, Launch, Machine, Status};

use crate::inputs::{Stock, pick};
use crate::{LANES, Random, assemble, chip, singles, variants, write_pair};

/// Few, so that instructions depend on each other.
const REGISTERS: u8 = 6;

/// What compilers write most, and the translator therefore treats specially.
const IDIOMS: [&str; 9] = [
    "v_add_co_u32 v0, vcc, s0, v0\nv_addc_co_u32 v0, vcc, v0, v0, vcc",
    "v_add_co_u32 v0, vcc, v0, v0\nv_addc_co_u32 v0, vcc, 0, v0, vcc",
    "v_mov_b32 v0, s0",
    "v_mov_b32 v0, v0",
    "v_mul_f32 v0, s0, v0",
    "v_readfirstlane_b32 s0, v0",
    "v_writelane_b32 v0, s0, 3",
    "s_or_saveexec_b64 s[0:1], s[0:1]",
    "s_xor_b64 exec, exec, s[0:1]",
];

/// Gives each register another of its width.
fn renumber(text: &str, random: &mut Random) -> String {
    let piece = |piece: &str| {
        let (name, index) =
            (piece.trim_end_matches([' ', ',', '\n', '|', ')']), random.random_range(0..REGISTERS));
        let renamed = match name.split_at_checked(1) {
            Some((file @ ("v" | "s"), rest)) if rest.starts_with('[') => {
                format!("{file}[{}:{}]", index & !1, index | 1)
            }
            Some((file @ ("v" | "s"), rest)) if rest.parse::<u8>().is_ok() => format!("{file}{index}"),
            _ => return piece.to_owned(),
        };
        renamed + &piece[name.len()..]
    };
    text.split_inclusive([' ', '\n', '-', '|', '(']).map(piece).collect()
}

fn sequence(rows: &[(&'static Spec, FormKind)], target: &'static Target, random: &mut Random) -> String {
    let mut lines = Vec::new();
    while lines.len() < 16 {
        let (spec, form) = pick(random, rows);
        let line = if random.random() {
            pick(random, &IDIOMS).into()
        } else {
            variants::vary(spec, form, target, random)
        };
        lines.extend(
            Some(renumber(&line, random)).filter(|line| isa_spec::assemble(line, Some(target)).is_ok()),
        );
    }
    lines.join("\n")
}

fn state() -> impl Iterator<Item = (Reg, usize)> {
    let registers = [Reg::vector(0, REGISTERS), Reg::scalar(0, REGISTERS), Reg::VCC, Reg::EXEC]
        .into_iter()
        .flat_map(singles);
    registers
        .flat_map(|reg| (0..if reg.file == RegFile::Scalar { 1 } else { LANES }).map(move |lane| (reg, lane)))
}

fn prepare(group: &mut Group, stock: &Stock, random: &mut Random) {
    let (wave, rows) = (&mut group.waves_mut()[0], stock.values(random));
    for (reg, lane) in state() {
        wave.write(
            reg,
            lane,
            rows[usize::from(reg.index) % rows.len()][(lane + 7 * reg.file as usize) % LANES],
        );
    }
    let spoiled = Reg::vector(random.random_range(0..2 * u16::from(REGISTERS)), 1);
    stock
        .garbage(random)
        .into_iter()
        .enumerate()
        .for_each(|(lane, bits)| _ = wave.set_garbage(spoiled, lane, bits));
    write_pair(wave, Reg::EXEC, if random.random() { !0 } else { random.random() });
    wave.set_scc(random.random());
    wave.set_mode(pick(random, &[0x3f0, 0x3c0, 0]));
}

fn check_sequences(count: usize) {
    let mut random = Random::seed_from_u64(0);
    let stock = Stock::new(&mut random);
    for target in ["gfx900", "gfx950"].map(chip) {
        let is_plain = |spec: &&Spec| {
            matches!(spec.format, Format::Sop2 | Format::Vop1 | Format::Vop2 | Format::Vop3 | Format::Vop3p)
                && !["interp", "mfma", "accvgpr", "align", "rfe", "fork"]
                    .iter()
                    .any(|word| spec.mnemonic.contains(word))
        };
        let specs = Spec::all().iter().filter(is_plain).filter(|spec| spec.exists_on(target));
        let rows = specs.flat_map(|spec| FormKind::ALL.map(|form| (spec, form)));
        let rows: Vec<_> = rows.filter(|(spec, form)| spec.has_form(*form, target)).collect();
        for _ in 0..count {
            let source = sequence(&rows, target, &mut random);
            let program = assemble(&source, target);
            let dispatch = Dispatch::new(&program, Launch::default()).expect("the launch is valid");
            let mut whole = dispatch.start_group(0);
            prepare(&mut whole, &stock, &mut random);
            let (mut stepped, mut machine) = (whole.clone(), Machine::new(&dispatch));
            assert_eq!(machine.run(&mut whole, 0, 1000), Status::Ended, "{source}");
            let mut machine = Machine::new(&dispatch);
            while machine.step(&mut stepped, 0) == Status::Ready {}
            for (reg, lane) in state() {
                let seen =
                    |group: &Group| (group.waves()[0].read(reg, lane), group.waves()[0].garbage(reg, lane));
                assert_eq!(
                    seen(&whole),
                    seen(&stepped),
                    "lane {lane} of {reg} on {} after\n{source}",
                    target.name
                );
            }
        }
    }
}

#[test]
fn a_run_gives_what_its_steps_give() {
    check_sequences(50);
}

#[test]
#[ignore = "needs an optimised build"]
fn so_do_many_more() {
    check_sequences(5000);
}
