//! From a [`CodeObject`] to a relocatable ELF file.

use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

use super::model::*;
use crate::assembler::CONFIG_SECTION;

pub(super) const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);
pub(super) const STT_AMDGPU_HSA_KERNEL: elf::SymbolType = elf::SymbolType(10);
/// The name and type of the note that holds MessagePack.
pub(super) const METADATA_NOTE: (&[u8], u32) = (b"AMDGPU", 32);
/// Outside HSA, a note holds the target id.
const TARGET_NOTE: (&[u8], u32) = (b"AMD", 11);

/// A section of the file, other than its tables.
struct Part<'a> {
    name: &'a str,
    relocations_name: String,
    header: SectionHeader,
    /// The first bytes.
    bytes: &'a [u8],
    relocations: Vec<(u64, Relocation)>,
}

/// Where the writer put the pieces of a part.
struct Reserved {
    index: SectionIndex,
    name: StringId,
    offset: u64,
    /// The name and offset of its relocations.
    relocations: Option<(StringId, u64)>,
}

impl<'a> Part<'a> {
    fn new(name: &'a str, sh_type: elf::SectionType, flags: u64, bytes: &'a [u8]) -> Part<'a> {
        let (sh_flags, sh_size) = (elf::SectionFlags(flags), bytes.len() as u64);
        let header =
            SectionHeader { sh_type, sh_flags, sh_size, sh_addralign: 4, ..SectionHeader::default() };
        Part { name, relocations_name: format!(".rela{name}"), header, bytes, relocations: Vec::new() }
    }

    fn of(section: &'a Section) -> Part<'a> {
        let is_empty = section.bytes.is_empty() && section.relocations.is_empty();
        let ty = match section.name.split('.').nth(1) {
            Some("bss") if is_empty => elf::SHT_NOBITS,
            Some("init_array") => elf::SHT_INIT_ARRAY,
            Some("fini_array") => elf::SHT_FINI_ARRAY,
            _ => elf::SHT_PROGBITS,
        };
        let flags = elf::SHF_ALLOC.0
            | (elf::SHF_WRITE.0 * u64::from(section.flags.writable))
            | (elf::SHF_EXECINSTR.0 * u64::from(section.flags.executable));
        let mut part = Part::new(&section.name, ty, flags, &section.bytes);
        (part.header.sh_size, part.header.sh_addralign) = (section.size, section.alignment);
        part.relocations = section.relocations.clone().into_iter().collect();
        part
    }

    fn stored_size(&self) -> u64 {
        if self.header.sh_type == elf::SHT_NOBITS { 0 } else { self.header.sh_size }
    }
}

fn note((name, ty): (&[u8], u32), contents: &[u8]) -> Vec<u8> {
    let mut note = [name.len() as u32 + 1, contents.len() as u32, ty].map(u32::to_le_bytes).concat();
    for piece in [&[name, b"\0"].concat(), contents] {
        note.extend(piece);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

impl CodeObject {
    /// Local symbols must come first.
    pub fn to_elf(&self) -> object::write::Result<Vec<u8>> {
        let notes = self.notes();
        let config: Vec<u8> = self.config.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut parts: Vec<Part> = self.sections.iter().map(Part::of).collect();
        // Only HSA's loader reads the note from memory.
        let note_flags = if matches!(self.header.system, System::Hsa(_)) { elf::SHF_ALLOC.0 } else { 0 };
        parts.extend((!notes.is_empty()).then(|| Part::new(".note", elf::SHT_NOTE, note_flags, &notes)));
        parts.extend((!config.is_empty()).then(|| Part::new(CONFIG_SECTION, elf::SHT_PROGBITS, 0, &config)));

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        let reserved: Vec<Reserved> = parts.iter().map(|part| reserve(&mut writer, part)).collect();
        let names = self.reserve_symbols(&mut writer, &reserved);
        writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();

        writer.write_file_header(&self.file_header())?;
        for (part, reserved) in parts.iter().zip(&reserved) {
            self.write_contents(&mut writer, part, reserved);
        }
        self.write_symbols(&mut writer, &reserved, &names);
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
        for (part, reserved) in parts.iter().zip(&reserved) {
            write_headers(&mut writer, part, reserved);
        }
        let locals = self.symbols.iter().filter(|symbol| symbol.binding == Binding::Local).count();
        writer.write_symtab_section_header((1 + self.sections.len() + locals) as u32);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(file)
    }

    fn notes(&self) -> Vec<u8> {
        let mut notes = match self.header.system {
            System::Hsa(_) => Vec::new(),
            _ => note(TARGET_NOTE, self.header.target_id().as_bytes()),
        };
        if let Some(metadata) = &self.metadata {
            let mut contents = Vec::new();
            rmpv::encode::write_value(&mut contents, metadata).expect("a vector takes any bytes");
            notes.extend(note(METADATA_NOTE, &contents));
        }
        notes
    }

    fn file_header(&self) -> FileHeader {
        let identity = self.header.encode();
        FileHeader {
            os_abi: elf::OsAbi(identity.os_abi),
            abi_version: identity.abi_version,
            e_type: elf::ET_REL,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(identity.flags),
        }
    }

    /// The table has the null symbol, one for each section, and then the object's own, whose names are returned.
    fn reserve_symbols<'a>(&'a self, writer: &mut Writer<'a>, reserved: &[Reserved]) -> Vec<StringId> {
        writer.reserve_null_symbol_index();
        for section in &reserved[..self.sections.len()] {
            writer.reserve_symbol_index(Some(section.index));
        }
        let reserve = |symbol: &'a Symbol| {
            writer.reserve_symbol_index(None);
            writer.add_string(symbol.name.as_bytes())
        };
        self.symbols.iter().map(reserve).collect()
    }

    fn write_symbols(&self, writer: &mut Writer, reserved: &[Reserved], names: &[StringId]) {
        writer.write_null_symbol();
        for section in &reserved[..self.sections.len()] {
            writer.write_symbol(&Sym {
                section: Some(section.index.0),
                st_name: 0,
                st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION),
                st_other: elf::SymbolOther(0),
                st_shndx: elf::SHN_UNDEF,
                st_value: 0,
                st_size: 0,
            });
        }
        for (symbol, &name) in self.symbols.iter().zip(names) {
            let (section, st_shndx, st_value) = match symbol.place {
                Place::At { section, offset } => (Some(reserved[section].index.0), elf::SHN_UNDEF, offset),
                Place::Undefined => (None, elf::SHN_UNDEF, 0),
                Place::Absolute(value) => (None, elf::SHN_ABS, value),
                Place::Common { alignment } => (None, elf::SHN_COMMON, alignment),
                Place::Lds { alignment } => (None, SHN_AMDGPU_LDS, alignment),
            };
            let ty =
                [elf::STT_NOTYPE, elf::STT_OBJECT, elf::STT_FUNC, STT_AMDGPU_HSA_KERNEL][symbol.ty as usize];
            writer.write_symbol(&Sym {
                section,
                st_name: writer.string_offset(Some(name)),
                st_info: elf::SymbolInfo::new(elf::SymbolBind(symbol.binding as u8), ty),
                st_other: elf::SymbolOther(symbol.visibility as u8),
                st_shndx,
                st_value,
                st_size: symbol.size,
            });
        }
    }

    fn write_contents(&self, writer: &mut Writer, part: &Part, reserved: &Reserved) {
        writer.pad_until(reserved.offset);
        writer.write(part.bytes);
        writer.pad_until(reserved.offset + part.stored_size());
        if reserved.relocations.is_some() {
            writer.write_align_relocation();
        }
        for &(r_offset, Relocation { kind, anchor, addend }) in &part.relocations {
            let r_sym = 1 + match anchor {
                Anchor::Section(index) => index,
                Anchor::Symbol(index) => self.sections.len() + index,
            } as u32;
            writer.write_relocation(
                true,
                &Rel { r_offset, r_sym, r_type: elf::RelocationType(kind.number), r_addend: addend },
            );
        }
    }
}

fn reserve<'a>(writer: &mut Writer<'a>, part: &'a Part) -> Reserved {
    let (index, name) = (writer.reserve_section_index(), writer.add_section_name(part.name.as_bytes()));
    let offset = writer.reserve(part.stored_size(), part.header.sh_addralign);
    let relocations = (!part.relocations.is_empty()).then(|| {
        writer.reserve_section_index();
        (
            writer.add_section_name(part.relocations_name.as_bytes()),
            writer.reserve_relocations(part.relocations.len(), true),
        )
    });
    Reserved { index, name, offset, relocations }
}

fn write_headers(writer: &mut Writer, part: &Part, reserved: &Reserved) {
    let sh_name = writer.section_name_offset(Some(reserved.name));
    writer.write_section_header(&SectionHeader { sh_name, sh_offset: reserved.offset, ..part.header });
    if let Some((name, offset)) = reserved.relocations {
        let symbols = writer.symtab_index();
        writer.write_relocation_section_header(
            name,
            reserved.index,
            symbols,
            offset,
            part.relocations.len(),
            true,
        );
    }
}
