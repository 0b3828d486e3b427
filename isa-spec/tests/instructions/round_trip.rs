//! Properties of the whole table, and of printing and parsing again.

use isa_spec::{Flag, Format, Implicit, Inst, Role, Spec, Target, Value};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{CHIPS, chip, encode, parse, variants};

fn assert_round_trip(inst: &Inst, target: &'static Target) {
    let text = inst.display(target).to_string();
    let again = parse(&text, target).unwrap_or_else(|error| panic!("{}: `{text}`: {error}", target.name));
    // The unused upper half of a 16-bit literal is not printed.
    let values = |inst: &Inst| {
        inst.operands.iter().map(|op| (op.role, op.value, op.neg, op.abs, op.sext)).collect::<Vec<_>>()
    };
    assert_eq!(values(&again), values(inst), "{text}");
    assert_eq!(
        (again.spec.index(), again.form, again.modifiers),
        (inst.spec.index(), inst.form, inst.modifiers),
        "{text}"
    );
    assert_eq!(encode(&again, target).len(), usize::from(inst.size), "{text}");
}

fn parse_all(lines: impl Iterator<Item = String>, target: &'static Target) -> Vec<Inst> {
    let lines: Vec<_> = lines.collect();
    let program = isa_spec::assemble(&lines.join("\n"), Some(target));
    let line_of = |error: &isa_spec::AsmError| &lines[error.line as usize - 1];
    program.unwrap_or_else(|errors| panic!("{}: `{}`: {}", target.name, line_of(&errors[0]), errors[0])).insts
}

#[test]
fn samples_assemble_to_their_row_and_print_back() {
    for target in CHIPS.map(chip) {
        let samples: Vec<_> = variants::samples(target).collect();
        let insts = parse_all(samples.iter().map(|(_, _, line)| line.clone()), target);
        assert_eq!(insts.len(), samples.len());
        for (inst, (spec, form, line)) in insts.iter().zip(&samples) {
            assert_eq!((inst.spec.index(), inst.form.kind()), (spec.index(), *form), "{line}");
        }
        assert!(insts == parse_all(insts.iter().map(|inst| inst.display(target).to_string()), target));
    }
}

#[test]
fn the_registers_of_a_sample_do_not_overlap() {
    for target in ["gfx600", "gfx803", "gfx950"].map(chip) {
        for (spec, _, line) in variants::samples(target) {
            let inst = parse(&line, target).unwrap();
            let registers = spec.operands().iter().filter_map(|slot| inst.reg(slot.role));
            let numbered: Vec<_> = registers.filter(|&reg| reg != isa_spec::Reg::VCC).collect();
            for (index, reg) in numbered.iter().enumerate() {
                assert!(!numbered[..index].iter().any(|other| other.overlaps(*reg)), "{line}");
            }
        }
    }
}

#[test]
fn changed_lines_print_back_if_they_parse() {
    for target in ["gfx700", "gfx950"].map(chip) {
        for inst in variants::changed(target).iter().step_by(5).filter_map(|line| parse(line, target).ok()) {
            assert_round_trip(&inst, target);
        }
    }
}

#[test]
fn every_field_value_prints_back() {
    let target = Target::DEFAULT;
    for prefix in ["s_waitcnt ", "s_sendmsg ", "s_getreg_b32 s0, ", "ds_swizzle_b32 v0, v1 offset:"] {
        for value in (0..1024).chain((1024..=u16::MAX).step_by(127)) {
            assert_round_trip(&parse(&format!("{prefix}{value}"), target).unwrap(), target);
        }
    }
}

#[test]
fn mangled_lines_get_an_error_inside_the_line() {
    let pieces = [
        "[",
        "]",
        "(",
        ")",
        "|",
        "-",
        ",",
        ":",
        " ",
        "\"",
        "é",
        "99999999999",
        "0x",
        "1e999",
        "v[",
        "s[3:",
        "neg(",
        "lit(",
        "offset:",
        "hwreg(",
        "swizzle(",
        "quad_perm:[",
        "op_sel:[",
        "format:[",
        "attr",
        "_e64",
        "ttmp",
    ];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let target = chip("gfx908");
    for (spec, _, sample) in variants::samples(target) {
        for _ in 0..2 {
            let start = rng.random_range(sample.len().min(spec.mnemonic.len() + 1)..=sample.len());
            let end = (start + rng.random_range(0..4)).min(sample.len());
            let line = [&sample[..start], pieces.choose(&mut rng).unwrap(), &sample[end..]].concat();
            for error in isa_spec::assemble(&line, Some(target)).err().unwrap_or_default() {
                assert!(line.get(error.columns.clone()).is_some(), "`{line}`: {error:?}");
            }
        }
    }
}

#[test]
fn a_name_has_one_meaning_on_each_chip() {
    for (index, spec) in Spec::all().iter().enumerate() {
        assert_eq!(spec.index(), index);
        let chips: Vec<_> = Target::all().iter().filter(|target| spec.exists_on(target)).collect();
        assert!(!chips.is_empty(), "no chip has {}", spec.mnemonic);
        for target in chips {
            for name in spec.aliases.iter().chain([&spec.mnemonic]) {
                assert_eq!(
                    Spec::find(name, target).map(Spec::index),
                    Some(index),
                    "{name} on {}",
                    target.name
                );
            }
        }
    }
}

#[test]
fn vector_instructions_read_exec_and_only_cmpx_writes_it() {
    let unmasked = ["v_readlane_b32", "v_writelane_b32", "v_nop", "v_clrexcp", "ds_nop"];
    for spec in Spec::all().iter().filter(|spec| !spec.mnemonic.starts_with("s_")) {
        let is_cache_control = spec.format == Format::Mubuf && spec.operands().is_empty();
        let is_masked = !unmasked.contains(&spec.mnemonic) && !is_cache_control;
        assert_eq!(spec.reads.contains(&Implicit::Exec), is_masked, "{}", spec.mnemonic);
        let is_cmpx = spec.mnemonic.starts_with("v_cmpx") || spec.mnemonic.starts_with("v_cmpsx");
        assert_eq!(spec.writes, if is_cmpx { &[Implicit::Exec][..] } else { &[] }, "{}", spec.mnemonic);
        assert!(!spec.has(Flag::ReadsDst) || spec.operand(Role::Dst).is_some(), "{}", spec.mnemonic);
    }
}

#[test]
fn a_numeric_branch_moves_with_its_instruction() {
    let inst = parse("s_nop 0\ns_branch -2", Target::DEFAULT).unwrap();
    assert_eq!(inst.operands[0].value, Value::Address(inst.address - 4));
    assert_eq!(inst.display_with_label(Target::DEFAULT, "top").to_string(), "s_branch top");
}
