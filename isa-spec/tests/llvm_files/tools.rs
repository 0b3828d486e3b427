//! Runs `llc` and `llvm-mc`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub struct Compiler {
    pub release: u32,
    pub chip: &'static str,
    /// Without one, HSA for kernels and PAL for shaders.
    pub triple: Option<&'static str>,
    pub flags: &'static [&'static str],
}

pub fn corpus() -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/llvm-tests/codegen");
    let entries = std::fs::read_dir(&directory).unwrap_or_else(|error| panic!("{directory:?}: {error}"));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

impl Compiler {
    pub fn name(&self) -> String {
        format!("llc-{}-{}{}{}", self.release, self.chip, self.triple.unwrap_or(""), self.flags.concat())
    }

    pub fn triple_for(&self, ir: &str) -> &'static str {
        let conventions =
            ["ps", "vs", "gs", "cs", "hs", "es", "ls", "gfx"].map(|name| format!(" amdgpu_{name} "));
        let is_shader =
            |line: &str| line.contains("define") && conventions.iter().any(|name| line.contains(name));
        self.triple.unwrap_or(if ir.lines().any(is_shader) {
            "amdgcn-amd-amdpal"
        } else {
            "amdgcn-amd-amdhsa"
        })
    }

    /// `None` if `llc` fails or does not finish. The cache has an empty file for those.
    pub fn compile(&self, file: &Path, triple: &str) -> Option<String> {
        let home = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache");
        let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
        let directory = cache.join("lanesim").join(self.name());
        let cached = directory.join(file.file_name().unwrap()).with_extension("s");
        if !cached.exists() {
            let output = Command::new("timeout")
                .args([
                    "60",
                    &format!("llc-{}", self.release),
                    "-mtriple",
                    triple,
                    "-mcpu",
                    self.chip,
                    "-o",
                    "-",
                ])
                .args(self.flags)
                .arg(file)
                .output()
                .unwrap();
            assert_ne!(output.status.code(), Some(127), "llc-{} is not installed", self.release);
            std::fs::create_dir_all(&directory).unwrap();
            let partial = cached.with_extension(std::process::id().to_string());
            std::fs::write(&partial, if output.status.success() { &output.stdout[..] } else { &[] }).unwrap();
            std::fs::rename(&partial, &cached).unwrap();
        }
        Some(String::from_utf8_lossy(&std::fs::read(&cached).unwrap()).into_owned())
            .filter(|text| !text.is_empty())
    }
}

/// The object file, or the lines that have errors.
pub fn llvm_mc(release: u32, triple: &str, chip: &str, source: &str) -> Result<Vec<u8>, BTreeSet<u32>> {
    let mut command = Command::new(format!("llvm-mc-{release}"));
    command.args(["-triple", triple, "-mcpu", chip, "-filetype=obj", "-save-temp-labels", "-o", "-"]);
    // Older releases must be told what the file plainly says.
    if source.contains(".hsa_code_object_version") {
        command.arg("--amdhsa-code-object-version=2");
    } else if source.contains("amdhsa.version:\n  - 1\n  - 0") {
        command.arg("--amdhsa-code-object-version=3");
    }
    let output = pipe(&mut command, source);
    if output.status.success() {
        return Ok(output.stdout);
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    let errors = messages.lines().filter(|line| line.contains(": error: "));
    Err(errors.filter_map(|line| line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()).collect())
}

/// Runs a tool that reads all of its input before it writes.
pub fn pipe(command: &mut Command, input: &str) -> Output {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}
