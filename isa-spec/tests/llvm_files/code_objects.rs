//! Reads the objects that LLVM writes, and has LLVM read ours.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use isa_spec::{Abi, Entry, FunctionKind, Program, Target, Wanted, assemble, assemble_object, disassemble};

use crate::tools::{self, Compiler};

/// What a tool prints, or else its complaint.
fn run(folder: &Path, line: &str) -> Result<String, String> {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{line}: {}", text(&output.stderr)))
    }
}

fn first_difference(what: &str, ours: &str, theirs: &str) -> Result<(), String> {
    match ours.lines().chain(["the end"]).zip(theirs.lines().chain(["the end"])).find(|(a, b)| a != b) {
        Some((ours, theirs)) => Err(format!("{what} has `{ours:.300}`, not `{theirs:.300}`")),
        None => Ok(()),
    }
}

/// All that a program has and an object can say. `is_placed_alike` adds what depends on the layout.
fn describe(program: &Program, is_placed_alike: bool) -> String {
    let mut lines = vec![program.target.name.to_string()];
    for function in program.functions.iter().filter(|function| !function.insts.is_empty()) {
        lines.push(match &function.kind {
            // Without a size in its descriptor, a kernel has no arguments either way.
            FunctionKind::Entry(entry) if entry.abi == Abi::Hsa => {
                format!("{:#?}", Entry { kernarg_size: entry.kernarg_size.or(Some(0)), ..*entry.clone() })
            }
            FunctionKind::Entry(_) => "a shader".into(),
            _ if program.may_have_graphics_calls => "a shader".into(),
            kind => format!("{kind:?}"),
        });
        lines.push(function.name.clone());
        for inst in &program.insts[function.insts.clone()] {
            let bytes = inst.encode(program.target).unwrap();
            let is_compared = is_placed_alike && !inst.modifiers.compr;
            lines.push(format!(
                "{} {:x?}",
                inst.spec.mnemonic,
                &bytes[..if is_compared { bytes.len() } else { 4 }]
            ));
        }
    }
    let data =
        program.sections.iter().filter(|section| is_placed_alike && !section.name.starts_with(".text"));
    lines.extend(data.map(|section| {
        let stored = section.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        format!("{} {} {:x?}", section.name, section.size, &section.bytes[..stored])
    }));
    lines.join("\n")
}

/// An object does not tell a function from an alias of it, so those that `source` lacks are dropped.
fn read_back(path: &Path, source: &Program) -> Result<Program, String> {
    let disassembly =
        disassemble(&std::fs::read(path).unwrap(), Wanted::default()).map_err(|error| error.message)?;
    let mut program =
        assemble(&disassembly.text, None).map_err(|errors| format!("{}: {}", path.display(), errors[0]))?;
    let is_alias = |name: &str| {
        source.labels.iter().any(|label| label.name == name)
            && source.functions.iter().all(|function| function.name != name)
    };
    program.functions.retain(|function| !is_alias(&function.name));
    Ok(program)
}

/// What LLVM's tools see in a linked object, apart from the addresses.
fn as_llvm_sees(folder: &Path, name: &str) -> Result<String, String> {
    let notes = run(folder, &format!("llvm-readelf-22 --file-header --notes --dyn-symbols {name}"))?;
    let is_kept = |line: &&str| {
        !["section header", "Section header", "program header"].iter().any(|part| line.contains(part))
    };
    let symbol = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        (words.len() == 8 && words[1].len() == 16).then(|| [&words[2..6], &words[7..]].concat().join(" "))
    };
    let symbols: BTreeSet<String> = notes.lines().filter_map(symbol).collect();
    let rest = notes.lines().filter(is_kept).filter(|line| symbol(line).is_none()).map(String::from);
    Ok(rest.chain(symbols).collect::<Vec<_>>().join("\n"))
}

/// Returns whether the file could be linked too, or `None` if it is not valid for the chip.
fn check_file(compiler: &Compiler, file: &Path) -> Result<Option<bool>, String> {
    let triple = compiler.triple_for(&String::from_utf8_lossy(&std::fs::read(file).unwrap()));
    let Some(source) = compiler.compile(file, triple) else { return Ok(None) };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("k.s"), &source).unwrap();
    let llvm_mc =
        format!("llvm-mc-22 -triple={triple} -mcpu={} -filetype=obj k.s -o theirs.o", compiler.chip);
    let target = Target::find(compiler.chip);
    let (Ok(program), Ok(_)) = (assemble(&source, target), run(folder, &llvm_mc)) else { return Ok(None) };
    std::fs::write(
        folder.join("ours.o"),
        assemble_object(&source, target).map_err(|errors| errors[0].to_string())?,
    )
    .unwrap();

    // The order of a linker's LDS symbols is its own.
    let is_placed_alike = !source.contains(".amdgpu_lds");
    for name in ["theirs.o", "ours.o"] {
        first_difference(
            name,
            &describe(&read_back(&folder.join(name), &program)?, is_placed_alike),
            &describe(&program, is_placed_alike),
        )?;
    }
    let [ours, theirs] = ["ours", "theirs"].map(|name| {
        let listing = run(folder, &format!("llvm-objdump-22 -d --mcpu={} {name}.o", compiler.chip));
        listing.map(|listing| listing.replace(&format!("{name}.o"), ""))
    });
    // LLVM leaves addends in the code outside HSA, and cannot disassemble gfx6 and gfx7.
    if let (true, Ok(theirs)) = (triple.ends_with("hsa"), theirs) {
        first_difference("objdump", &ours?, &theirs)?;
    }
    if run(folder, "ld.lld-22 -shared theirs.o -o theirs.co").is_err() {
        return Ok(Some(false));
    }
    run(folder, "ld.lld-22 -shared ours.o -o ours.co")?;
    first_difference("readelf", &as_llvm_sees(folder, "ours.co")?, &as_llvm_sees(folder, "theirs.co")?)?;
    // Linking merges the sections of functions, in an order of its own.
    let sorted = |program: &Program| {
        describe(program, false).lines().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join("\n")
    };
    first_difference(
        "theirs.co",
        &sorted(&read_back(&folder.join("theirs.co"), &program)?),
        &sorted(&program),
    )?;
    Ok(Some(true))
}

#[test]
#[ignore = "needs llc-22, llvm-mc-22, llvm-objdump-22, llvm-readelf-22, ld.lld-22 and ../shared"]
fn objects_agree_with_llvm_both_ways() {
    let every = std::env::var("LANESIM_EVERY").map_or(60, |text| text.parse().unwrap());
    let (mut compared, mut linked, mut failures) = (0, 0, Vec::new());
    let settings = [
        ("gfx600", None),
        ("gfx900", None),
        ("gfx90a", None),
        ("gfx942", None),
        ("gfx803", Some("amdgcn-mesa-mesa3d")),
    ];
    for (index, (chip, triple)) in settings.into_iter().enumerate() {
        let compiler = Compiler { release: 22, chip, triple, flags: &[] };
        for file in tools::corpus().into_iter().skip(11 * index).step_by(every) {
            match check_file(&compiler, &file) {
                Ok(None) => {}
                Ok(Some(was_linked)) => (compared, linked) = (compared + 1, linked + usize::from(was_linked)),
                Err(failure) => failures.push(format!("{} for {chip}: {failure}", file.display())),
            }
        }
    }
    println!("{compared} files agree, and {linked} of them can be linked");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(linked > 0);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_chip_has_the_header_that_llvm_gives_it() {
    let header = |object: &[u8]| [&object[..24], &object[48..52]].concat();
    for target in Target::all().iter().filter(|target| !matches!(target.name, "gfx940" | "gfx941")) {
        let source = ".amdhsa_code_object_version 6\ns_endpgm\n";
        let theirs = tools::llvm_mc(22, "amdgcn-amd-amdhsa", target.name, source).unwrap();
        assert_eq!(
            header(&assemble_object(source, Some(target)).unwrap()),
            header(&theirs),
            "{}",
            target.name
        );
    }
}
