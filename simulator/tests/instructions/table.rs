//! Walks the instruction table, so that a new row is tested as soon as it exists.

use isa_spec::{FormKind, Format, Reg, Spec, Target};
use rand::SeedableRng;
use simulator::{Dispatch, Kind, Launch, Machine, SimdLevel};

use crate::inputs::pick;
use crate::trial::try_lines;
use crate::{Random, assemble, assert_none, chip, variants, write_pair};

/// Every family, and the chips that have rows of their own.
const CHIPS: [&str; 10] =
    ["gfx600", "gfx701", "gfx803", "gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"];

/// The only rows that are not executed, by how their names start, and a word of the reason.
pub const UNSUPPORTED: [(&str, &str); 11] = [
    ("s_sethalt", "halts"),
    ("s_sendmsghalt", "halts"),
    ("s_rfe", "trap handlers"),
    ("s_cbranch_g_fork", "branch stack"),
    ("s_cbranch_i_fork", "branch stack"),
    ("s_cbranch_join", "branch stack"),
    ("s_scratch", "scalar access"),
    ("ds_gws", "wave sync"),
    ("ds_ordered_count", "ordered counters"),
    ("image_gather4h", "four texels"),
    ("v_mfma_ld_scale", "first half"),
];

/// These need descriptors and a pixel shader's inputs, which the trials do not make.
fn is_graphics(spec: &Spec) -> bool {
    matches!(spec.format, Format::Vintrp | Format::Mimg | Format::Exp | Format::Mtbuf)
        || spec.mnemonic.starts_with("v_interp")
        || spec.mnemonic.contains("_format_")
}

fn forms(spec: &Spec, target: &Target) -> impl Iterator<Item = FormKind> {
    FormKind::ALL.into_iter().filter(move |&form| spec.exists_on(target) && spec.has_form(form, target))
}

#[test]
fn every_row_has_semantics_or_a_stated_reason() {
    let (mut complaints, mut unused) = (Vec::new(), UNSUPPORTED.to_vec());
    assert!(Spec::all().iter().all(|spec| CHIPS.iter().any(|&name| spec.exists_on(chip(name)))));
    for target in CHIPS.map(chip) {
        let samples = Spec::all().iter().flat_map(|spec| FormKind::ALL.map(|form| spec.sample(form, target)));
        let program = assemble(&samples.flatten().collect::<Vec<_>>().join("\n"), target);
        let launch = Launch { checks: false, simd: Some(SimdLevel::Baseline), ..Launch::default() };
        let dispatch = Dispatch::new(&program, launch).expect("the launch is valid");
        let (mut machine, mut group) = (Machine::new(&dispatch), dispatch.start_group(0));
        for index in 0..program.insts.len() {
            let wave = &mut group.waves_mut()[0];
            write_pair(wave, Reg::EXEC, 1);
            wave.set_mode(0x3f0);
            wave.resume_at(index);
            machine.step(&mut group, 0);
        }
        for finding in machine.findings().filter(|finding| finding.kind == Kind::Unsupported) {
            let spec = program.insts[finding.line.expect("it has a line") as usize - 1].spec;
            let is_stated = |&(start, reason): &(&str, &str)| {
                spec.mnemonic.starts_with(start) && finding.message.contains(reason)
            };
            unused.retain(|entry| !is_stated(entry));
            if !UNSUPPORTED.iter().any(is_stated) {
                complaints.push(format!("{}: {}", target.name, finding.message));
            }
        }
    }
    assert_none(&complaints);
    assert_eq!(unused, [], "these are executed");
}

/// Each row on one of its chips, in one of its forms.
#[test]
fn levels_agree_and_garbage_is_sound() {
    let mut random = Random::seed_from_u64(0);
    let mut lines = CHIPS.map(|_| Vec::new());
    for spec in Spec::all().iter().filter(|spec| !is_graphics(spec)) {
        let homes = (0..CHIPS.len()).flat_map(|i| forms(spec, chip(CHIPS[i])).map(move |form| (i, form)));
        let (i, form) = pick(&mut random, &homes.collect::<Vec<_>>());
        lines[i].push(variants::vary(spec, form, chip(CHIPS[i]), &mut random));
    }
    let complaints =
        CHIPS.iter().zip(lines).flat_map(|(name, lines)| try_lines(chip(name), &lines, 4, &mut random));
    assert_none(&complaints.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs an optimised build"]
fn levels_agree_and_garbage_is_sound_in_every_form_on_every_chip() {
    let (mut random, mut complaints) = (Random::seed_from_u64(1), Vec::new());
    for target in CHIPS.map(chip) {
        let mut lines = Vec::new();
        for spec in Spec::all().iter().filter(|spec| !is_graphics(spec)) {
            for form in forms(spec, target) {
                lines.extend(spec.sample(form, target));
                lines.extend((0..2).map(|_| variants::vary(spec, form, target, &mut random)));
            }
        }
        complaints.extend(try_lines(target, &lines, 3, &mut random));
    }
    assert_none(&complaints);
}
