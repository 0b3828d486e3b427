//! Launch files: the launch options and expected results, in RON.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::str::FromStr;

use ron::error::{Position, SpannedError};
use ron::extensions::Extensions;
use serde::de::{self, Deserialize, Deserializer};
use view::{Diagnostic, Source, did_you_mean, listed};

use super::argument::ArgSpec;
use super::buffer::BufferSpec;
use super::dump::Dump;
use super::options::{Chip, LaunchOptions};
use crate::console::Failure;
use crate::input;

/// Raise it when a file that was valid would mean something else, and keep reading the older ones.
const VERSION: u32 = 1;

/// All that can be relied on in a file of any version.
#[derive(serde::Deserialize)]
#[serde(rename = "Launch")]
struct Versioned {
    version: Option<u32>,
}

pub fn read(path: &Path) -> Result<LaunchOptions, Failure> {
    from_bytes(path, &input::read(path)?)
}

pub fn from_bytes(path: &Path, bytes: &[u8]) -> Result<LaunchOptions, Failure> {
    let source = input::decode(path, bytes);
    let mut options = parse(&source).map_err(|diagnostic| Failure::new(*diagnostic, Some(&source)))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    for spec in &mut options.args {
        if let ArgSpec::Buffer(buffer) = spec {
            buffer.rebase(folder);
        }
    }
    options.expect.iter_mut().for_each(|expectation| expectation.equals.rebase(folder));
    options.dumps.iter_mut().for_each(|dump| dump.path = folder.join(&dump.path));
    options.texture.iter_mut().chain(&mut options.render).for_each(|path| *path = folder.join(&*path));
    options
        .chip
        .iter_mut()
        .filter(|chip| crate::timing::is_chip_file(chip))
        .for_each(|path| *path = folder.join(&*path));
    Ok(options)
}

pub fn parse(source: &Source) -> Result<LaunchOptions, Box<Diagnostic>> {
    let ron = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    let options = ron.from_str::<LaunchOptions>(&source.text);
    let message = match ron.from_str(&source.text) {
        Ok(Versioned { version: None }) if options.is_ok() => {
            format!("the launch file does not state its format: add `version: {VERSION},`")
        }
        Ok(Versioned { version: Some(other) }) if other != VERSION => {
            format!("the launch file has version {other}, and this sim reads version {VERSION}")
        }
        _ => return options.map_err(|error| Box::new(locate(&error, source))),
    };
    Err(Box::new(Diagnostic::error(message)))
}

fn locate(error: &SpannedError, source: &Source) -> Diagnostic {
    let diagnostic = match &error.code {
        ron::Error::NoSuchStructField { expected, found, .. } => {
            let help = did_you_mean(found, expected.iter().copied())
                .unwrap_or_else(|| format!("the fields are {}", listed(*expected, usize::MAX)));
            Diagnostic::error(format!("there is no field `{found}`")).help(help)
        }
        ron::Error::ExpectedNamedStructLike("Launch") => Diagnostic::error("this is not a launch file")
            .help(format!(r#"one looks like (version: {VERSION}, args: ["buf:u32x64"])"#)),
        other => Diagnostic::error(other.to_string()),
    };
    let (start, end) = (error.span.start, error.span.end);
    let line = source.line(end.line as u32).unwrap_or("");
    let offset = |at: Position| line.char_indices().nth(at.col - 1).map_or(line.len(), |(offset, _)| offset);
    let start = if start.line == end.line { offset(start) } else { line.len() - line.trim_start().len() };
    diagnostic.at(end.line as u32, start.min(offset(end))..offset(end))
}

/// Reads a string as the command line would.
struct Spelled<T>(PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for Spelled<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

macro_rules! deserialize_as_spelled {
    ($($type:ty),*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Spelled(PhantomData))
            }
        }
    )*};
}

deserialize_as_spelled!(ArgSpec, BufferSpec, Chip, Dump);
