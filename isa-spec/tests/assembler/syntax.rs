//! Expressions, data, relocations and macros.

use isa_spec::{Program, Role, Value};

use crate::{program, samples};

fn address(program: &Program, name: &str) -> u64 {
    program.labels.iter().chain(&program.externals).find(|label| label.name == name).unwrap().address
}

/// The little-endian numbers of a section.
fn numbers(program: &Program, section: &str, width: usize) -> Vec<u64> {
    let section = program.sections.iter().find(|known| known.name == section).unwrap();
    let mut bytes = section.bytes.to_vec();
    bytes.resize(section.size as usize, 0);
    bytes
        .chunks(width)
        .map(|item| item.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        .collect()
}

fn value(program: &Program, index: usize, role: Role) -> u64 {
    match program.insts[index].operand(role).unwrap().value {
        Value::Const(number) | Value::Address(number) => number,
        other => panic!("{other:?}"),
    }
}

/// What `s_getpc_b64` at `index` and the two additions after it compute.
fn pc_relative(program: &Program, index: usize) -> u64 {
    let offset = value(program, index + 1, Role::Src1) | value(program, index + 2, Role::Src1) << 32;
    program.insts[index + 1].address.wrapping_add(offset)
}

#[test]
fn expressions_have_the_values_that_llvm_gives_them() {
    let lines: Vec<_> = samples::EXPRESSIONS.lines().filter(|line| line.contains(".quad")).collect();
    let values = numbers(&program(samples::EXPRESSIONS), ".data", 8);
    assert_eq!(values.len(), 2 * lines.len());
    for (line, pair) in lines.iter().zip(values.chunks(2)) {
        assert_eq!(pair[0], pair[1], "{line}");
    }
}

#[test]
fn macros_and_conditions_produce_what_the_comments_say() {
    let comments = samples::MACROS.lines().filter_map(|line| line.split_once("; "));
    let expected: Vec<u64> =
        comments.flat_map(|(_, words)| words.split(' ')).map(|word| word.parse().unwrap()).collect();
    assert_eq!(numbers(&program(samples::MACROS), ".data", 4), expected);
}

#[test]
fn an_instruction_from_a_macro_has_the_line_of_the_body() {
    let program = program(".macro stop\ns_endpgm\n.endm\ns_nop 1\nstop");
    assert_eq!(program.insts.iter().map(|inst| inst.line).collect::<Vec<_>>(), [4, 2]);
}

#[test]
fn relocations_lead_to_their_symbols() {
    let program = program(samples::DATA);
    let [table, elsewhere, pointers] = ["table", "elsewhere", "pointers"].map(|name| address(&program, name));
    assert_eq!(elsewhere, Program::EXTERNAL_BASE);
    assert_eq!(pc_relative(&program, 0), table);
    let got = program.sections.iter().find(|section| section.name == ".got").unwrap();
    assert_eq!(pc_relative(&program, 3), got.address);
    assert_eq!(numbers(&program, ".got", 8), [elsewhere]);
    assert_eq!(value(&program, 6, Role::Src0) | value(&program, 7, Role::Src0) << 32, table);
    assert_eq!(pc_relative(&program, 10), address(&program, "code"));
    assert_eq!(
        numbers(&program, ".data.pointers", 8),
        [table + 2, elsewhere, 16, table.wrapping_sub(pointers + 24)]
    );
    assert_eq!(address(&program, "alias"), address(&program, "aligned"));
    assert!(address(&program, "zeros").is_multiple_of(16));
    assert!(program.sections.iter().all(|section| section.name != ".debug_info"));
}

#[test]
fn data_in_code_leaves_a_gap_and_padding_is_s_nop() {
    let program = program("s_branch over\n.long 7\nover: s_nop 1\n.p2align 4\ns_endpgm\n.p2align 8");
    let offsets: Vec<_> = program.insts.iter().map(|inst| inst.address - Program::BASE).collect();
    assert_eq!(offsets, [0, 8, 12, 16]);
    assert_eq!(value(&program, 0, Role::Target), Program::BASE + 8);
    assert_eq!(numbers(&program, ".text", 4)[..5], [0xbf82_0001, 7, 0xbf80_0001, 0xbf80_0000, 0xbf81_0000]);
}

#[test]
fn a_constant_defined_later_is_a_literal() {
    let program = program("early = 5\ns_mov_b32 s0, early\ns_mov_b32 s0, late\nlate = 5");
    assert_eq!([program.insts[0].size, program.insts[1].size], [4, 8]);
    assert_eq!(value(&program, 1, Role::Src0), 5);
}

#[test]
fn a_long_chain_of_symbols_needs_no_stack() {
    let chain: String = (0..50_000).map(|index| format!("link{index} = link{} + 1\n", index + 1)).collect();
    let program = program(&format!(".data\n.long link0\n{chain}link50000 = 0"));
    assert_eq!(numbers(&program, ".data", 4), [50_000]);
}

#[test]
fn files_as_people_save_them_assemble_like_clean_ones() {
    let shout = |line: &str| match line.trim_start().split_once(' ') {
        Some((word, rest))
            if line.starts_with("        ")
                && (word.starts_with('.') || word.contains("_b"))
                && !word.ends_with(':') =>
        {
            format!("{} {rest}\n", word.to_uppercase())
        }
        _ => format!("{line}\n"),
    };
    let outside_strings = |source: &str, from: &str, to: &str| {
        let change =
            |line: &str| if line.contains(['"', '\'']) { line.into() } else { line.replace(from, to) };
        source.lines().map(change).collect::<Vec<String>>().join("\n")
    };
    for (name, source) in samples::ALL {
        let (code, metadata) = source.split_at(source.find("\n---").unwrap_or(source.len()));
        let variants = [
            source.replace('\n', "\r\n"),
            format!("\u{feff}{source}"),
            source.trim_end().into(),
            outside_strings(source, " ", "\u{a0}"),
            outside_strings(source, "  ", "\u{a0} "),
            outside_strings(code, " ", "\t") + metadata,
            code.lines().map(shout).collect::<String>().trim_end().to_string() + metadata,
        ];
        let clean = format!("{:?}", program(source));
        for (index, variant) in variants.iter().enumerate() {
            assert!(format!("{:?}", program(variant)) == clean, "{name}, variant {index}");
        }
    }
}
