//! Running LLVM's assembler on many lines at once.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use isa_spec::Target;

pub struct Assembled {
    /// As LLVM prints it.
    pub text: String,
    /// Missing if it waits for a relocation.
    pub bytes: Option<Vec<u8>>,
}

/// Reads `[0x01,0x02]` from the end of a line.
pub fn byte_list(line: &str) -> Option<Vec<u8>> {
    let list = line.rsplit_once('[')?.1.split_once(']')?.0;
    list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
}

/// What llvm-mc-22 makes of each line: `None` if it rejects it. A symbol assignment gives `None` too.
pub fn assemble(lines: &[String], target: &Target) -> Vec<Option<Assembled>> {
    let cpu = if target.name == "gfx940" { "gfx942" } else { target.name };
    let mut child = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-show-encoding", &format!("-mcpu={cpu}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is installed");
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all((lines.join("\n") + "\n").as_bytes()).unwrap());
        child.wait_with_output().unwrap()
    });
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.code().is_some(), "llvm-mc-22 crashed on {cpu}");

    let line_number =
        |message: &str| message.strip_prefix("<stdin>:")?.split(':').next()?.parse::<usize>().ok();
    let rejected: HashSet<usize> =
        stderr.lines().filter(|line| line.contains(": error: ")).filter_map(line_number).collect();
    let mut encodings = stdout.lines().filter_map(|line| line.split_once("; encoding:"));
    let results = (1..).zip(lines).map(|(number, line)| {
        (!rejected.contains(&number) && !is_assignment(line)).then(|| {
            let (text, bytes) = encodings.next().expect("each accepted line has an encoding");
            Assembled { text: text.trim().to_owned(), bytes: byte_list(bytes) }
        })
    });
    let results = results.collect();
    assert!(encodings.next().is_none(), "llvm-mc-22 encoded more lines than it accepted on {cpu}");
    results
}

pub fn is_assignment(line: &str) -> bool {
    let is_name = |name: &str| !name.trim().contains(' ');
    line.starts_with(".set") || line.split_once('=').is_some_and(|(name, _)| is_name(name))
}
