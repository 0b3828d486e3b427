//! Objects written and read back, and damaged ones.

use isa_spec::{FunctionKind, Program, Target, Wanted, assemble, assemble_object, disassemble};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::samples::{HSA, MESA, PAL};

fn text_of(object: &[u8]) -> String {
    disassemble(object, Wanted::default()).unwrap().text
}

fn object_for(chip: &str, source: &str) -> Vec<u8> {
    assemble_object(source, Target::find(chip)).unwrap()
}

/// An offload bundle of these chips' objects.
fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    const STRIDE: usize = 4096;
    let mut bytes = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(entries.len() as u64).to_le_bytes()].concat();
    for (index, (chip, object)) in (1..).zip(entries) {
        let id = format!("hipv4-amdgcn-amd-amdhsa--{chip}");
        bytes.extend(
            [index * STRIDE, object.len(), id.len()].map(|number| (number as u64).to_le_bytes()).concat(),
        );
        bytes.extend(id.bytes());
    }
    for (index, (_, object)) in (1..).zip(entries) {
        bytes.resize(index * STRIDE, 0);
        bytes.extend(*object);
    }
    bytes
}

/// Version 2 of the header, with zlib.
fn compressed(bundle: &[u8], stated_size: u32) -> Vec<u8> {
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(bundle, 6);
    let sizes = [24 + packed.len() as u32, stated_size].map(u32::to_le_bytes).concat();
    [&b"CCOB\x02\0\0\0"[..], &sizes, &[0; 8], &packed].concat()
}

#[test]
fn an_object_holds_the_program_of_its_source() {
    let summary = |program: Program| {
        let sections = program
            .sections
            .iter()
            .map(|section| format!("{} {} {:x?}", section.name, section.size, section.bytes));
        let functions = program.functions.iter().map(|function| match &function.kind {
            FunctionKind::Entry(entry) => {
                format!("{} {:?} {:?} {:?}", function.name, entry.stage, entry.user_sgprs, entry.args)
            }
            kind => format!("{} {kind:?}", function.name),
        });
        (program.target.name, sections.chain(functions).collect::<Vec<_>>())
    };
    for source in [HSA, MESA, PAL] {
        let text = text_of(&assemble_object(source, None).unwrap());
        let again = assemble(&text, None).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
        assert_eq!(summary(again), summary(assemble(source, None).unwrap()), "{text}");
    }
}

#[test]
fn every_chip_and_awkward_names_survive() {
    let source = r#"
        .type "v0",@function
        "v0": s_add_u32 s0, s0, "a;\"b\n"@rel32@lo+4
        s_endpgm
        .data
        "a;\"b\n": .quad "v0" + 8
    "#;
    for target in Target::all() {
        let program = assemble(&text_of(&object_for(target.name, source)), None).unwrap();
        assert_eq!((program.target, &*program.functions[0].name), (target, "v0"));
        assert!(program.labels.iter().any(|label| label.name == "a;\"b\n"));
        assert_eq!(*program.sections[1].bytes, (Program::BASE + 8).to_le_bytes());
    }
}

#[test]
fn a_word_that_would_be_executed_is_unsupported_and_other_data_is_kept() {
    let function = |body: &str| {
        text_of(&object_for("gfx900", &format!(".type f,@function\nf:\n{body}\n.size f, . - f")))
    };
    let errors = assemble(&function("s_nop 1\n.long 0xffffffff\ns_endpgm"), None).unwrap_err();
    assert!(errors[0].unsupported && errors[0].message.contains("0xffffffff"), "{errors:?}");
    assert_eq!(
        assemble(&function("s_endpgm\n.long 0xffffffff"), None).unwrap().sections[0].bytes[4..],
        [0xff; 4]
    );
}

#[test]
fn a_value_that_no_relocation_gives_is_an_error() {
    let errors = assemble_object("a: s_endpgm\n.data\nb: .zero 4\n.rodata\n.long a - b", None).unwrap_err();
    assert_eq!((errors[0].line, &*errors[0].message), (5, "no relocation gives this value"));
}

#[test]
fn a_bundle_gives_the_chip_and_function_that_are_wanted() {
    let [vega, cdna, other] = [("gfx900", "a"), ("gfx90a", "a"), ("gfx90a", "later")]
        .map(|(chip, name)| object_for(chip, &format!("{name}: s_endpgm")));
    let first = bundle(&[("gfx1100", b"?"), ("gfx900", &vega), ("gfx90a:xnack-", &cdna)]);
    let second = bundle(&[("gfx90a", &other)]);
    let both = [compressed(&first, first.len() as u32), vec![0; 99], second].concat();
    let find = |chip, function| disassemble(&both, Wanted { target: Target::find(chip), function });
    for (chip, function, object, is_open) in [
        ("", None, &vega, true),
        ("gfx900", None, &vega, false),
        ("gfx90a", None, &cdna, true),
        ("", Some("later"), &other, false),
    ] {
        let found = find(chip, function).unwrap();
        assert_eq!((found.text, found.choice.is_some()), (text_of(object), is_open));
    }
    assert!(find("gfx803", None).unwrap_err().message.ends_with("gfx90a:xnack-, gfx90a, not gfx803"));
    assert!(disassemble(&bundle(&[("gfx1100", b"?")]), Wanted::default()).unwrap_err().unsupported);
    let absurd = disassemble(&compressed(&first, u32::MAX), Wanted::default());
    assert!(absurd.unwrap_err().message.contains("limit of 512 MiB"));
}

/// `LANESIM_ROUNDS=N` damages each object N times, and `LANESIM_OBJECTS=FOLDER` adds a folder's files.
#[test]
fn damaged_objects_get_an_error_or_a_disassembly() {
    let rounds = std::env::var("LANESIM_ROUNDS").map_or(100, |text| text.parse().unwrap());
    let folder =
        std::env::var_os("LANESIM_OBJECTS").into_iter().flat_map(|path| std::fs::read_dir(path).unwrap());
    let others = folder.map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let [hsa, mesa, pal] = [HSA, MESA, PAL].map(|source| assemble_object(source, None).unwrap());
    let mut linked = hsa.clone();
    linked[16] = 3;
    let bundled = bundle(&[("gfx900", &hsa)]);
    for object in others.chain([compressed(&bundled, bundled.len() as u32), hsa, mesa, pal, linked]) {
        for length in (0..object.len()).step_by(61) {
            assert!(disassemble(&object[..length], Wanted::default()).is_err());
        }
        for _ in 0..rounds {
            let mut damaged = object.clone();
            for _ in 0..rng.random_range(1..4) {
                let (start, byte) =
                    (rng.random_range(0..object.len()), [0, 0xff, rng.random()][rng.random_range(0..3)]);
                damaged[start..]
                    .iter_mut()
                    .take([1, 1, 8][rng.random_range(0..3)])
                    .for_each(|old| *old = byte);
            }
            if let Ok(disassembly) = disassemble(&damaged, Wanted::default()) {
                drop(assemble(&disassembly.text, None));
            }
        }
    }
}
