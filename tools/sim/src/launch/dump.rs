//! `--dump`: buffers written to files when the run ends.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use isa_spec::{ArgKind, FunctionKind, Program};
use simulator::{Arg, Contents, Report};
use view::{Element, counted};

use super::buffer::Layout;
use super::{npy, number};
use crate::input;

const NOT_A_BUFFER: &str = "it is not a buffer";

#[derive(Clone, Debug, PartialEq)]
pub struct Dump {
    pub index: usize,
    pub path: PathBuf,
}

impl FromStr for Dump {
    type Err = String;

    fn from_str(text: &str) -> Result<Dump, String> {
        match text.split_once('=') {
            Some((_, "-")) => Err("standard output carries the report, so a dump needs a file".into()),
            Some((index, path)) if !path.is_empty() => {
                Ok(Dump { index: number::count(index)?, path: path.into() })
            }
            _ => Err("expected an argument's index and a path, such as 0=out.npy".into()),
        }
    }
}

/// Refuses dumps that have nowhere to go, or that would overwrite each other or one of `sources`.
pub fn check_paths<'a>(dumps: &[Dump], sources: impl Iterator<Item = &'a PathBuf>) -> Result<(), String> {
    if dumps.is_empty() {
        return Ok(());
    }
    let sources: Vec<_> = sources.filter_map(|source| source.canonicalize().ok()).collect();
    let mut taken = HashSet::new();
    for dump in dumps {
        let folder = dump.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        if dump.path.is_dir() {
            return Err(dump.failure("that is a directory"));
        } else if !folder.is_dir() {
            return Err(dump.failure(format!("there is no directory {}", folder.display())));
        }
        let name = dump.path.file_name().unwrap_or_default();
        let place =
            dump.path.canonicalize().or_else(|_| folder.canonicalize().map(|folder| folder.join(name)));
        let place = place.map_err(|error| dump.failure(error))?;
        if sources.contains(&place) {
            return Err(dump.failure("that would overwrite the program or its launch file"));
        } else if !taken.insert(place) {
            return Err(dump.failure("another dump goes there"));
        }
    }
    Ok(())
}

impl Dump {
    fn failure(&self, cause: impl Display) -> String {
        format!("cannot dump argument {} to {}: {cause}", self.index, self.path.display())
    }

    fn past_the_last(&self, count: usize) -> String {
        self.failure(format!("the function has {}, counted from 0", counted(count as u64, "argument")))
    }

    pub fn check_given(&self, args: &[Arg]) -> Result<(), String> {
        match args.get(self.index) {
            Some(Arg::Value(_) | Arg::Lds(_)) => Err(self.failure(NOT_A_BUFFER)),
            _ => Ok(()),
        }
    }

    /// For an argument that was not given. What the metadata leaves open is found when writing.
    pub fn check_declared(&self, program: &Program, kernel: Option<&str>) -> Result<(), String> {
        let functions = program.functions.iter().filter(|function| match kernel {
            Some(name) => function.name == name,
            None => !matches!(function.kind, FunctionKind::Callable),
        });
        let kinds: Vec<_> = functions.map(|function| &function.kind).collect();
        let args = match kinds[..] {
            [FunctionKind::Entry(entry)] => entry.args.as_deref(),
            _ => None,
        };
        let Some(args) = args else { return Ok(()) };
        let explicit: Vec<_> = args.iter().filter(|arg| !matches!(arg.kind, ArgKind::Hidden(_))).collect();
        match explicit.get(self.index).map(|arg| &arg.kind) {
            None => Err(self.past_the_last(explicit.len())),
            Some(ArgKind::Value | ArgKind::Lds { .. }) => Err(self.failure(NOT_A_BUFFER)),
            Some(_) => Ok(()),
        }
    }

    pub fn write(&self, report: &Report, layout: Option<&Layout>) -> Result<(), String> {
        let arg = report.args.get(self.index).ok_or_else(|| self.past_the_last(report.args.len()))?;
        let Contents::Buffer { bytes, .. } = &arg.contents else {
            return Err(self.failure(NOT_A_BUFFER));
        };
        if !input::has_extension(&self.path, "npy") {
            return fs::write(&self.path, bytes).map_err(|error| self.failure(error));
        }
        let header = layout.and_then(|layout| layout.header.clone()).unwrap_or_else(|| {
            let element = Element::of_argument(arg, layout.and_then(|layout| layout.element));
            let element = element.unwrap_or(Element::U8);
            npy::Header::flat(element, bytes.len() / element.size())
        });
        let written = File::create(&self.path).and_then(|mut file| npy::write(&mut file, &header, bytes));
        written.map_err(|error| self.failure(error))
    }
}
