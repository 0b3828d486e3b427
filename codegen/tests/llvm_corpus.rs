//! The compiler's front half on LLVM's own tests.

use std::path::{Path, PathBuf};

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
