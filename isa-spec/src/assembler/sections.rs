//! The sections being filled, and the directives that choose among them.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::Assembler;
use super::cursor::Cursor;
use super::error::{Fault, Result};
use crate::{Inst, Program};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct SectionId(u32);

impl SectionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub section: SectionId,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flags {
    pub loaded: bool,
    pub writable: bool,
    pub executable: bool,
}

impl Flags {
    pub const READ_ONLY: Flags = Flags { loaded: true, writable: false, executable: false };

    /// What a section's name implies, whatever flags are written.
    fn for_name(name: &str) -> Flags {
        let among = |families: &[&str]| {
            let suffix = |family: &&str| name.strip_prefix(family);
            families.iter().filter_map(suffix).any(|suffix| suffix.is_empty() || suffix.starts_with('.'))
        };
        let executable = among(&[".text", ".hsatext", ".init", ".fini"]);
        let writable = among(&[".data", ".bss", ".init_array", ".fini_array", ".preinit_array"]);
        Flags { loaded: executable || writable || among(&[".rodata"]), writable, executable }
    }
}

#[derive(Default)]
pub(super) struct OpenSection {
    pub name: String,
    pub flags: Flags,
    /// How many of the sections opened before it are loaded.
    pub loaded_before: usize,
    pub size: u64,
    pub alignment: u64,
    /// The first bytes; the rest are zero. A section that is not loaded keeps none.
    pub bytes: Vec<u8>,
    /// Until they are linked, their addresses are offsets in the section.
    pub insts: Vec<Inst>,
    /// The line of the latest directive that added to it.
    pub data_line: u32,
}

impl OpenSection {
    /// The bytes of a range that has been reserved.
    pub fn bytes_at(&mut self, offset: u64, length: usize) -> &mut [u8] {
        let start = offset as usize;
        if self.bytes.len() < start + length {
            self.bytes.resize(start + length, 0);
        }
        &mut self.bytes[start..start + length]
    }
}

pub(super) struct Sections {
    pub all: Vec<OpenSection>,
    by_name: HashMap<String, SectionId>,
    pub current: SectionId,
    previous: Option<SectionId>,
    /// `current` and `previous` at each `.pushsection`.
    stack: Vec<(SectionId, Option<SectionId>)>,
    total_size: u64,
}

impl Index<SectionId> for Sections {
    type Output = OpenSection;

    fn index(&self, id: SectionId) -> &OpenSection {
        &self.all[id.index()]
    }
}

impl IndexMut<SectionId> for Sections {
    fn index_mut(&mut self, id: SectionId) -> &mut OpenSection {
        &mut self.all[id.index()]
    }
}

pub(super) fn image_too_large() -> Fault {
    Fault::fatal(format!("code and data exceed the limit of {} MiB", Program::MAX_IMAGE_SIZE >> 20))
}

impl Sections {
    pub fn new() -> Sections {
        let mut sections = Sections {
            all: Vec::new(),
            by_name: HashMap::new(),
            current: SectionId::default(),
            previous: None,
            stack: Vec::new(),
            total_size: 0,
        };
        sections.open(".text", Flags::default());
        sections
    }

    pub fn current(&self) -> &OpenSection {
        &self[self.current]
    }

    pub fn position(&self) -> Position {
        Position { section: self.current, offset: self.current().size }
    }

    /// Finds the section, or creates it with these flags and those that its name implies.
    pub fn open(&mut self, name: &str, written: Flags) -> SectionId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let implied = Flags::for_name(name);
        let flags = Flags {
            loaded: written.loaded || written.executable || implied.loaded,
            writable: written.writable || implied.writable,
            executable: written.executable || implied.executable,
        };
        let id = SectionId(self.all.len() as u32);
        let loaded_before =
            self.all.last().map_or(0, |last| last.loaded_before + usize::from(last.flags.loaded));
        self.all.push(OpenSection {
            name: name.into(),
            flags,
            loaded_before,
            alignment: 1,
            ..OpenSection::default()
        });
        self.by_name.insert(name.into(), id);
        id
    }

    pub fn switch(&mut self, name: &str, flags: Flags) {
        let id = self.open(name, flags);
        self.previous = Some(std::mem::replace(&mut self.current, id));
    }

    /// Adds zeros to a section, and returns where they start.
    pub fn reserve(&mut self, section: SectionId, size: u64) -> Result<Position> {
        self.total_size = self.total_size.saturating_add(size);
        if self.total_size > Program::MAX_IMAGE_SIZE {
            return Err(image_too_large());
        }
        let offset = self[section].size;
        self[section].size += size;
        Ok(Position { section, offset })
    }

    /// Adds `size` bytes to the current section, repeating `pattern` through them.
    pub fn fill(&mut self, size: u64, pattern: &[u8], line: u32) -> Result<Position> {
        let at = self.reserve(self.current, size)?;
        let section = &mut self[at.section];
        section.data_line = line;
        if section.flags.loaded && size > 0 && pattern.iter().any(|&byte| byte != 0) {
            for chunk in section.bytes_at(at.offset, size as usize).chunks_mut(pattern.len()) {
                chunk.copy_from_slice(&pattern[..chunk.len()]);
            }
        }
        Ok(at)
    }

    pub fn go_back(&mut self) -> Result<()> {
        let previous = self.previous.as_mut().ok_or_else(|| Fault::new("there is no previous section"))?;
        std::mem::swap(previous, &mut self.current);
        Ok(())
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub fn pop(&mut self) -> Result<()> {
        (self.current, self.previous) =
            self.stack.pop().ok_or_else(|| Fault::new("`.popsection` has no `.pushsection`"))?;
        Ok(())
    }
}

impl Assembler<'_> {
    /// `.text`, `.data` and the like.
    pub(super) fn standard_section(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        self.sections.switch(name, Flags::default());
        self.subsection(cursor)
    }

    pub(super) fn subsection(&mut self, cursor: &mut Cursor) -> Result<()> {
        if !cursor.at_end() && self.constant(cursor)? != 0 {
            return Err(Fault::unsupported("numbered subsections are not supported"));
        }
        Ok(())
    }

    pub(super) fn section(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.loose_name()?;
        let mut letters = Vec::new();
        if cursor.eat(",") && cursor.peek() == Some(b'"') {
            letters = cursor.string()?;
        }
        // The type, entry size and group matter only to a linker that merges several files.
        let rest = cursor.take_rest();
        let has = |letter: u8, word: &str| letters.contains(&letter) || rest.contains(word);
        let flags = Flags {
            loaded: has(b'a', "#alloc"),
            writable: has(b'w', "#write"),
            executable: has(b'x', "#execinstr"),
        };
        self.sections.switch(&name, flags);
        Ok(())
    }
}
