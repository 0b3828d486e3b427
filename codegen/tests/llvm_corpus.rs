//! The compiler's front half on LLVM's own tests.

use std::path::{Path, PathBuf};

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
