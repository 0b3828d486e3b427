//! Tests of the binary, called as users call it.

mod bugs;
mod check;
mod compile;
mod diff;
mod docs;
mod files;
mod findings;
mod fuzzing;
mod launch_files;
mod lessons;
mod objects;
mod output;
mod screens;
mod shaders;
mod timing;
mod traces;
mod usage;
mod workflows;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// The top of the repository.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A folder to run `sim` in, which starts with a copy of the examples.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        for entry in fs::read_dir(root().join("programs/examples")).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The words of `line` are split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sim"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").env_remove("COLUMNS");
        command
    }

    fn sim(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }
}

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    fn exits(self, status: i32) -> Outcome {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Outcome {
        let (stdout, stderr) = (&self.stdout, &self.stderr);
        assert!(stdout.contains(words) || stderr.contains(words), "no `{words}` in\n{stdout}{stderr}");
        self
    }

    /// Calls it bad input, and runs nothing.
    #[track_caller]
    fn refuses(self, cause: &str) {
        assert_eq!(self.exits(2).says(cause).stdout, "");
    }

    fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// Callable functions with these names and bodies.
fn functions(bodies: &[(&str, &str)]) -> String {
    bodies.iter().map(|(name, body)| format!(".type {name},@function\n{name}:\n{body}\ns_endpgm\n")).collect()
}

/// Spins with EXEC = 0, which no input excuses.
const HANG: &str = "s_mov_b64 exec, 0\n.Lspin:\ns_cbranch_execz .Lspin";
/// Ends, but only after 300,000 instructions.
const LONG_LOOP: &str =
    "s_mov_b32 s4, 100000\n.Lcount:\ns_sub_u32 s4, s4, 1\ns_cmp_lg_u32 s4, 0\ns_cbranch_scc1 .Lcount";
