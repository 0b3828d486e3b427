//! AMDGPU code objects: ELF files, and the bundles that clang wraps them in.
//!
//! An object is read by writing it out as assembly. So the assembler alone knows what descriptors, metadata
//! and relocations mean, and whatever is said about an object can point at a line.

mod addresses;
mod bundle;
mod code;
mod compression;
mod header;
mod lines;
mod listing;
mod metadata;
pub(crate) mod model;
mod names;
mod read;
mod write;

use crate::{Format, Target};

/// The most that a bundle may expand to, and the longest disassembly.
const MAX_BYTES: usize = 512 << 20;

/// Why a file could not be disassembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ObjectError {
    /// The cause, in one sentence.
    pub message: String,
    /// The file may well be valid, but it needs something that is not implemented here.
    pub unsupported: bool,
}

impl ObjectError {
    fn new(message: impl Into<String>) -> ObjectError {
        ObjectError { message: message.into(), unsupported: false }
    }

    fn unsupported(message: impl Into<String>) -> ObjectError {
        ObjectError { message: message.into(), unsupported: true }
    }

    fn damaged(cause: impl std::fmt::Display) -> ObjectError {
        ObjectError::new(format!("this object is damaged or cut short: {cause}"))
    }

    fn too_large(what: &str) -> ObjectError {
        ObjectError::new(format!("{what} is larger than the limit of {} MiB", MAX_BYTES >> 20))
    }
}

impl From<::object::read::Error> for ObjectError {
    fn from(error: ::object::read::Error) -> Self {
        ObjectError::damaged(error)
    }
}

type Result<T> = std::result::Result<T, ObjectError>;

/// What to look for in a file that holds several code objects.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    /// The chip that it must be for.
    pub target: Option<&'static Target>,
    /// A code object that mentions this name is preferred.
    pub function: Option<&'a str>,
}

/// A code object as text.
#[derive(Clone, Debug)]
pub struct Disassembly {
    /// Assembles to the program that the object holds.
    pub text: String,
    /// Says which code object was taken, if others suited too.
    pub choice: Option<String>,
    /// It has an image instruction, whose number of address registers no object states.
    pub has_images: bool,
}

/// Whether the file starts like ELF or like an offload bundle.
pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(&::object::elf::ELFMAG) || bundle::is_bundle(bytes)
}

/// Reads a relocatable or linked code object, an offload bundle, or a host object with a bundle in it.
pub fn disassemble(bytes: &[u8], wanted: Wanted) -> std::result::Result<Disassembly, ObjectError> {
    let bundles = if bundle::is_bundle(bytes) { Some(bytes) } else { read::embedded_bundles(bytes)? };
    let Some(bundles) = bundles else { return disassemble_elf(bytes) };
    let (object, choice) = bundle::choose(bundles, wanted)?;
    Ok(Disassembly { choice, ..disassemble_elf(&object)? })
}

fn disassemble_elf(bytes: &[u8]) -> Result<Disassembly> {
    let (mut object, lines) = read::read(bytes)?;
    let code = code::decode(&object);
    if object.is_linked {
        addresses::restore_relocations(&mut object, &code);
    }
    code::name_stripped_code(&mut object, &code);
    let has_images =
        code.iter().flat_map(|contents| &contents.insts).any(|inst| inst.spec.format == Format::Mimg);
    Ok(Disassembly { text: listing::write(&object, &code, &lines)?, choice: None, has_images })
}
