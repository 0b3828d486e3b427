//! The compiler's front half on LLVM's own tests.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use codegen::pipeline::{self, Unit};
use codegen::{ErrorKind, OptLevel, Options};

fn corpus() -> Vec<(PathBuf, String)> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let entries =
        ["llvm-tests/codegen", "miscompiles"].map(|folder| std::fs::read_dir(shared.join(folder)).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|e| e == "ll")).collect();
    paths.sort();
    assert!(paths.len() > 1000);
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_file_parses() {
    let failures: Vec<_> = corpus()
        .iter()
        .filter_map(|(path, text)| Some(format!("{}: {}", path.display(), codegen::parse(text).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs ../shared"]
fn every_function_passes_the_verifier_or_is_unsupported() {
    let (mut failures, mut unsupported) = (Vec::new(), 0);
    for (path, text) in corpus() {
        let module = codegen::parse(&text).unwrap();
        let mut pool = module.pool.clone();
        for opt_level in [OptLevel::O0, OptLevel::O1] {
            let options = Options { opt_level, stop_after: Some("lcssa".into()), ..Options::default() };
            for (id, function) in module.definitions() {
                match pipeline::run(&mut Unit::new(&module, id, &options, &mut pool)) {
                    Err(error) if error.kind == ErrorKind::Unsupported => unsupported += 1,
                    Err(error) => failures.push(format!("{} {}: {error}", path.display(), function.name)),
                    Ok(()) => {}
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(unsupported < 200, "{unsupported} are unsupported");
}

#[test]
#[ignore = "needs ../shared and opt-19"]
fn llvm_accepts_what_is_printed() {
    // Starting LLVM takes most of the time, so this is a sample, with all files that have a switch or a `...`.
    let is_sampled = |(index, (_, text)): &(usize, (PathBuf, String))| {
        index % 8 == 0 || text.contains("switch ") || text.contains("...")
    };
    let failures = corpus().into_iter().enumerate().filter(is_sampled).filter_map(|(_, (path, text))| {
        let printed = codegen::parse(&text).unwrap().to_string();
        // Exceptions are read only to be refused.
        let complaint = complaint_of_llvm(&printed).filter(|_| !text.contains("landingpad"));
        complaint.map(|complaint| format!("{}: {complaint}", path.display()))
    });
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn complaint_of_llvm(text: &str) -> Option<String> {
    let mut command = Command::new("opt-19");
    command.args(["-mtriple=amdgcn--", "-disable-output"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("opt-19 is installed");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into())
}
