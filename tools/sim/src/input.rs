//! Finds and reads the files that the command line names, and writes those that it asks for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use isa_spec::{ObjectError, Wanted};
use view::{Diagnostic, Source, counted, listed};

use crate::console::{self, Failure};

pub const SOURCE_BYTES: u64 = 256 << 20;
/// What a directory's programs end in.
const PROGRAM_EXTENSIONS: [&str; 8] = ["s", "asm", "amdgcn", "ll", "bc", "o", "co", "hsaco"];

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

pub fn cannot_read(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

/// Says why a file cannot or must not be written, before the work that would fill it.
pub fn check_output<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<(), String> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let place = path.canonicalize().ok();
    let cause = match () {
        _ if is_stdin(path) => "standard output carries the report".into(),
        _ if path.is_dir() => "that is a directory".into(),
        _ if !folder.is_dir() => format!("there is no directory {}", folder.display()),
        _ if place.is_some() && inputs.any(|input| input.canonicalize().ok() == place) => {
            "that would overwrite an input".into()
        }
        _ => return Ok(()),
    };
    Err(cause)
}

/// Replaces each directory by the programs in it, in the order of their names.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    expand_to(paths, &PROGRAM_EXTENSIONS)
}

/// As [`expand`], taking only files with these endings from directories.
pub fn expand_to(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<PathBuf>, String> {
    let mut files = Vec::new();
    for path in paths {
        if is_stdin(path) || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(|error| cannot_read(path, error))?;
        entries.sort();
        let (programs, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            entry.is_file() && extensions.iter().any(|extension| has_extension(entry, extension))
        });
        if programs.is_empty() {
            let endings = extensions.join(", .");
            return Err(format!("{} has no file that ends in .{endings}", path.display()));
        }
        if !others.is_empty() {
            let names = listed(others.iter().map(|other| other.display()), 3);
            console::tell(&Diagnostic::note(format!("not taken for programs: {names}")).render(None));
        }
        files.extend(programs);
    }
    Ok(files)
}

/// Reads to the end, unless there is more than `limit`. `expected` saves growing the vector.
pub fn read_at_most(reader: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {}", counted(limit, "byte")));
    if expected > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected as usize)?;
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads a program or a launch file.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = if is_stdin(path) {
        read_at_most(io::stdin().lock(), 0, SOURCE_BYTES)
    } else {
        File::open(path).and_then(|file| read_at_most(&file, file.metadata()?.len(), SOURCE_BYTES))
    };
    bytes.map_err(|error| cannot_read(path, error))
}

/// Writes a command's result, unless that would destroy what it read.
pub fn write(output: &Path, input: &Path, bytes: &[u8]) -> Result<(), String> {
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(format!("{} is the input, and would be overwritten", output.display()));
    }
    fs::write(output, bytes).map_err(|error| format!("cannot write {}: {error}", output.display()))
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_string() } else { path.display().to_string() }
}

/// As in LLVM, a carriage return ends a line even by itself.
pub fn decode(path: &Path, bytes: &[u8]) -> Source {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let text =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    Source::new(name(path), text)
}

/// For the commands that need a program's source.
pub fn refuse_code_object(path: &Path, bytes: &[u8]) -> Result<(), String> {
    match isa_spec::is_code_object(bytes) {
        true => {
            Err(format!("{} is a code object, not LLVM IR; `sim run` and `sim diff` take it", name(path)))
        }
        false => Ok(()),
    }
}

/// A program's text. For a code object that is its disassembly, which `sim disasm` writes with the same lines.
pub fn program(path: &Path, bytes: &[u8], wanted: Wanted) -> Result<Source, ObjectError> {
    if !isa_spec::is_code_object(bytes) {
        return Ok(decode(path, bytes));
    }
    let disassembly = tracing::info_span!("disassemble").in_scope(|| isa_spec::disassemble(bytes, wanted))?;
    if let Some(choice) = disassembly.choice {
        let note = Diagnostic::note(format!("{}: {choice}", name(path)));
        console::tell(&note.help("--mcpu and --kernel choose another".to_string()).render(None));
    }
    if disassembly.has_images {
        let note = format!("{}: an object does not say how many coordinates an image has", name(path));
        let help = "each image instruction gets the fewest; the assembly has them all".to_string();
        console::tell(&Diagnostic::note(note).help(help).render(None));
    }
    Ok(Source::new(format!("{} (disassembled)", name(path)), disassembly.text))
}

pub fn refusal(path: &Path, error: ObjectError) -> Failure {
    let source = decode(path, &[]);
    match error.unsupported {
        true => Failure::unsupported(error.message, Some(&source)),
        false => Failure::new(Diagnostic::error(error.message), Some(&source)),
    }
}

/// Reads a [`program`].
pub fn load(path: &Path, wanted: Wanted) -> Result<Source, Failure> {
    program(path, &read(path)?, wanted).map_err(|error| refusal(path, error))
}
