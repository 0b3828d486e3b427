//! Assembles what LLVM's compilers write, and compares the result with LLVM's own assembler.
//!
//! `LANESIM_EVERY=N` takes every Nth file of the corpus.

mod code_objects;
mod kinds;
mod object_file;
#[path = "../assembler/samples.rs"]
mod samples;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use isa_spec::{AsmError, FunctionKind, Target, assemble, assemble_valid_functions};
use tools::Compiler;

/// How often each thing was seen, and what went wrong.
#[derive(Default)]
pub struct Tally {
    counts: Mutex<BTreeMap<&'static str, usize>>,
    failures: Mutex<Vec<String>>,
}

impl Tally {
    fn count(&self, what: &'static str) {
        *self.counts.lock().unwrap().entry(what).or_default() += 1;
    }

    fn get(&self, what: &str) -> usize {
        self.counts.lock().unwrap().get(what).copied().unwrap_or(0)
    }
}

fn check_corpus(compiler: &Compiler, every: usize) {
    let every = every * std::env::var("LANESIM_EVERY").map_or(1, |text| text.parse().unwrap());
    let files: Vec<_> = tools::corpus().into_iter().step_by(every).collect();
    let (tally, next) = (Tally::default(), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if let Err(failure) = check_file(compiler, file, &tally) {
                        tally.failures.lock().unwrap().push(format!("{}: {failure}", file.display()));
                    }
                }
            });
        }
    });
    println!("{}: {:?}", compiler.name(), tally.counts.lock().unwrap());
    let failures = tally.failures.lock().unwrap().join("\n");
    assert!(failures.is_empty(), "{failures}");
    assert!(tally.get("files equal to llvm-mc's object") > 0, "nothing was compared");
}

fn check_file(compiler: &Compiler, file: &Path, tally: &Tally) -> Result<(), String> {
    let ir = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    let triple = compiler.triple_for(&ir);
    let Some(source) = compiler.compile(file, triple) else { return Ok(()) };
    tally.count("files compiled");
    let target = Target::find(compiler.chip).unwrap();
    let (program, errors): (_, Vec<AsmError>) = match assemble_valid_functions(&source, None) {
        Ok((program, invalid)) => {
            (Some(program), invalid.into_iter().flat_map(|function| function.errors).collect())
        }
        Err(errors) => (None, errors),
    };
    if let Some(program) = &program {
        if program.target != target {
            return Err(format!("the target is {}", program.target.name));
        }
        kinds::check(program, &ir, tally)?;
    }
    match (program, tools::llvm_mc(compiler.release, triple, compiler.chip, &source)) {
        (Some(program), Ok(object)) if errors.is_empty() => {
            object_file::compare(&program, &object)?;
            tally.count("files equal to llvm-mc's object");
        }
        (Some(_), Err(_)) if errors.is_empty() => tally.count("files that only llvm-mc refuses"),
        (program, verdict) => {
            let refused_lines: BTreeSet<u32> = verdict.err().unwrap_or_default();
            let is_wrong = |error: &&AsmError| !refused_lines.contains(&error.line) && !error.unsupported;
            if let Some(error) = errors.iter().find(is_wrong) {
                let text = source.lines().nth(error.line as usize - 1).unwrap();
                return Err(format!("llvm-mc takes `{}`, but: {error}", text.trim()));
            }
            tally.count(match program {
                Some(_) => "files with some functions that llvm-mc refuses too",
                None => "files with only functions that llvm-mc refuses too",
            });
        }
    }
    Ok(())
}

macro_rules! corpus_tests {
    ($($name:ident: $release:literal $chip:literal $triple:expr, $flags:expr, every $every:literal;)*) => {$(
        #[test]
        #[ignore = "needs llc, llvm-mc and ../shared"]
        fn $name() {
            check_corpus(&Compiler { release: $release, chip: $chip, triple: $triple, flags: $flags }, $every);
        }
    )*};
}

corpus_tests! {
    llc_19_gfx600: 19 "gfx600" None, &[], every 1;
    llc_19_gfx803: 19 "gfx803" None, &[], every 1;
    llc_19_gfx900: 19 "gfx900" None, &[], every 1;
    llc_19_gfx90a: 19 "gfx90a" None, &[], every 1;
    llc_19_gfx942: 19 "gfx942" None, &[], every 1;
    llc_22_gfx600: 22 "gfx600" None, &[], every 1;
    llc_22_gfx803: 22 "gfx803" None, &[], every 1;
    llc_22_gfx900: 22 "gfx900" None, &[], every 1;
    llc_22_gfx90a: 22 "gfx90a" None, &[], every 1;
    llc_22_gfx942: 22 "gfx942" None, &[], every 1;
    variant_llc_13: 13 "gfx900" None, &[], every 3;
    variant_llc_15_code_object_2: 15 "gfx803" None, &["--amdhsa-code-object-version=2"], every 7;
    variant_llc_15_code_object_3: 15 "gfx906" None, &["--amdhsa-code-object-version=3"], every 7;
    variant_mesa: 22 "gfx803" Some("amdgcn-mesa-mesa3d"), &[], every 7;
    variant_no_os: 19 "gfx700" Some("amdgcn--"), &[], every 7;
    variant_unoptimised: 22 "gfx950" None, &["-O0"], every 7;
}

/// Has debug information, a template in a section group, tables of pointers, and a string.
const HIP: &str = r#"
    __attribute__((device)) int one(int x) { return x + 1; }
    __attribute__((device)) int two(int x) { return x * 2; }
    __attribute__((device)) int (*steps[2])(int) = {one, two};
    __attribute__((device)) const char *text = "a;b//c/*";
    __attribute__((constant)) double weights[3] = {1.5, 2.5, 3.5};
    __attribute__((device)) int zeros[1000];
    template <class T> __attribute__((global)) void apply(T *out, int i) {
        __attribute__((shared)) T tile[64];
        tile[i] = out[1];
        out[0] = steps[i](zeros[i]++) + text[i] + weights[i] + tile[3];
    }
    template __attribute__((global)) void apply<float>(float *, int);
    template __attribute__((global)) void apply<long>(long *, int);
"#;

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn hip_with_debug_information_matches_llvm_mc() {
    for level in ["-O0", "-O2"] {
        let mut clang = Command::new("clang-22");
        clang.args(["-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc"]);
        let output = tools::pipe(clang.args([level, "-g", "-ffunction-sections", "-S", "-", "-o", "-"]), HIP);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let source = String::from_utf8(output.stdout).unwrap();
        let program = assemble(&source, None).unwrap();
        let kernels =
            program.functions.iter().filter(|function| matches!(function.kind, FunctionKind::Entry(_)));
        assert_eq!(kernels.count(), 2);
        let object = tools::llvm_mc(22, "amdgcn-amd-amdhsa", "gfx942", &source).unwrap();
        object_file::compare(&program, &object).unwrap();
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn samples_match_llvm_mc() {
    for (name, source) in samples::ALL {
        let program = assemble(source, None).unwrap_or_else(|errors| panic!("{name}: {errors:?}"));
        let os = ["amdhsa", "amdpal"].into_iter().find(|os| source.contains(os)).unwrap_or("mesa3d");
        let triple = format!("amdgcn-{}-{os}", if os == "mesa3d" { "mesa" } else { "amd" });
        let object = tools::llvm_mc(22, &triple, program.target.name, source)
            .unwrap_or_else(|lines| panic!("llvm-mc refuses lines {lines:?} of {name}"));
        object_file::compare(&program, &object).unwrap_or_else(|difference| panic!("{name}: {difference}"));
    }
}
