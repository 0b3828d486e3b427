//! From an ELF file to a [`CodeObject`].

use std::collections::{BTreeMap, HashMap};

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{CompressionHeader, FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

use super::compression::Method;
use super::header::Identity;
use super::lines::SourceLines;
use super::model::*;
use super::write::{METADATA_NOTE, SHN_AMDGPU_LDS, STT_AMDGPU_HSA_KERNEL};
use super::{MAX_BYTES, ObjectError, Result, metadata};
use crate::Program;
use crate::assembler::CONFIG_SECTION;

type Elf = FileHeader64<LE>;

const R_AMDGPU_NONE: u32 = 0;
/// The loader adds its base address to the addend.
const R_AMDGPU_RELATIVE64: u32 = 13;
/// The name and type of the note that holds PAL's registers as pairs.
const PAL_PAIRS_NOTE: (&[u8], u32) = (b"AMD", 12);

fn file_header(bytes: &[u8]) -> Result<&Elf> {
    match bytes {
        _ if super::bundle::is_bundle(bytes) || !super::is_code_object(bytes) => {
            Err(ObjectError::unsupported(
                "this bundle holds bitcode or text, not a code object: compile without `-fgpu-rdc` and `-emit-llvm`",
            ))
        }
        [_, _, _, _, 1, ..] | [_, _, _, _, _, 2, ..] => {
            Err(ObjectError::new("this object is 32-bit or big-endian, so it is not for a GCN chip"))
        }
        _ => Ok(Elf::parse(bytes)?),
    }
}

/// The bundles in an object for the host. `None` for a code object.
pub(super) fn embedded_bundles(bytes: &[u8]) -> Result<Option<&[u8]>> {
    let header = file_header(bytes)?;
    if header.e_machine(LE) == elf::EM_AMDGPU {
        return Ok(None);
    }
    match header.sections(LE, bytes)?.section_by_name(LE, b".hip_fatbin") {
        Some((_, section)) => Ok(Some(section.data(LE, bytes)?)),
        None => Err(ObjectError::new("this object is not for an AMD GPU, and has no `.hip_fatbin` section")),
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<(CodeObject, SourceLines)> {
    let file = file_header(bytes)?;
    if file.e_machine(LE) != elf::EM_AMDGPU {
        return Err(ObjectError::new("this object is not for an AMD GPU"));
    }
    let (os_abi, abi_version) = (file.e_ident.os_abi.0, file.e_ident.abi_version);
    let object = CodeObject {
        header: Header::decode(Identity { os_abi, abi_version, flags: file.e_flags(LE).0 })?,
        is_linked: file.e_type(LE) != elf::ET_REL,
        sections: Vec::new(),
        symbols: Vec::new(),
        metadata: None,
        config: Vec::new(),
    };
    let table = file.sections(LE, bytes)?;
    let stored = table.iter().filter_map(|section| section.file_range(LE));
    if table.is_empty() || stored.fold(0u64, |sum, (_, size)| sum.saturating_add(size)) > bytes.len() as u64 {
        return Err(ObjectError::damaged("its sections are missing, or larger than the file"));
    }
    let (loaded, by_address, symbols, by_name) = Default::default();
    let mut reader = Reader { bytes, table, object, loaded, by_address, symbols, by_name, name_bytes: 0 };
    reader.sections()?;
    reader.symbols()?;
    reader.relocations()?;
    // Debug information that cannot be read takes nothing from the program.
    let [line, strings] =
        [".debug_line", ".debug_line_str"].map(|name| reader.debug_section(name).unwrap_or_default());
    Ok((reader.object, SourceLines::read(&line, &strings)))
}

struct Reader<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Elf>,
    object: CodeObject,
    /// These lead from the file's indices, addresses and names to indices in `object`.
    loaded: HashMap<SectionIndex, usize>,
    by_address: BTreeMap<u64, usize>,
    symbols: HashMap<SymbolIndex, usize>,
    by_name: HashMap<String, usize>,
    /// Names can share their bytes, so the file's size does not bound this.
    name_bytes: usize,
}

/// A relocation as the file has it. Without an addend, that is in the bytes to be filled.
struct Entry {
    offset: u64,
    number: u32,
    symbol: SymbolIndex,
    addend: Option<i64>,
}

impl Entry {
    fn addend(&self, field: &[u8]) -> i64 {
        let stored = field.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte));
        let unused = 64 - 8 * field.len();
        self.addend.unwrap_or(if field.len() < 4 { 0 } else { stored << unused >> unused })
    }
}

fn field(bytes: &mut [u8], offset: u64, width: u64) -> Result<&mut [u8]> {
    let field = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..width as usize));
    field.ok_or_else(|| ObjectError::damaged("a relocation is outside its section"))
}

fn kind_numbered(number: u32) -> Result<RelocationKind> {
    let kind = RelocationKind::ALL.into_iter().find(|kind| kind.number == number);
    kind.ok_or_else(|| ObjectError::unsupported(format!("relocations of type {number} are not supported")))
}

impl<'a> Reader<'a> {
    fn name(&mut self, name: &[u8]) -> Result<String> {
        self.name_bytes += name.len();
        if self.name_bytes > MAX_BYTES {
            return Err(ObjectError::too_large("the text of this object's names"));
        }
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    fn sections(&mut self) -> Result<()> {
        for (index, section) in self.table.enumerate().skip(1) {
            let name = self.name(self.table.section_name(LE, section)?)?;
            let (ty, data) = (section.sh_type(LE), section.data(LE, self.bytes)?);
            let has = |flag: elf::SectionFlags| section.sh_flags(LE).0 & flag.0 != 0;
            let is_contents =
                [elf::SHT_PROGBITS, elf::SHT_NOBITS, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY].contains(&ty);
            if name == CONFIG_SECTION {
                self.object.config.extend(data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
            } else if has(elf::SHF_ALLOC) && is_contents && !name.starts_with(".eh_frame") {
                let (count, size) = (self.object.sections.len(), section.sh_size(LE));
                if size > Program::MAX_IMAGE_SIZE {
                    let limit = Program::MAX_IMAGE_SIZE >> 20;
                    return Err(ObjectError::new(format!(
                        "a section is larger than the limit of {limit} MiB"
                    )));
                }
                // Before linking, any distinct addresses will do for the source lines.
                let address =
                    if self.object.is_linked { section.sh_addr(LE) } else { (count as u64 + 1) << 32 };
                self.loaded.insert(index, count);
                self.by_address.extend((size > 0).then_some((address, count)));
                self.object.sections.push(Section {
                    name,
                    flags: Flags {
                        loaded: true,
                        writable: has(elf::SHF_WRITE),
                        executable: has(elf::SHF_EXECINSTR),
                    },
                    address,
                    alignment: section.sh_addralign(LE).max(1),
                    size,
                    bytes: data.to_vec(),
                    relocations: BTreeMap::new(),
                });
            }
            self.notes(section)?;
        }
        Ok(())
    }

    fn notes(&mut self, section: &SectionHeader64<LE>) -> Result<()> {
        for note in section.notes(LE, self.bytes)?.into_iter().flatten() {
            let note = note?;
            match (note.name(), note.n_type(LE).0) {
                METADATA_NOTE => metadata::add(&mut self.object.metadata, note.desc())?,
                PAL_PAIRS_NOTE => {
                    return Err(ObjectError::unsupported("PAL metadata of version 1 is not supported"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `None` if it is in a section that is not loaded.
    fn place(&self, table: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Result<Option<Place>> {
        let symbol = table.symbol(index)?;
        let value = symbol.st_value(LE);
        Ok(match symbol.st_shndx(LE) {
            elf::SHN_UNDEF => Some(Place::Undefined),
            elf::SHN_ABS => Some(Place::Absolute(value)),
            elf::SHN_COMMON => Some(Place::Common { alignment: value }),
            SHN_AMDGPU_LDS => Some(Place::Lds { alignment: value }),
            _ => {
                let section =
                    table.symbol_section(LE, symbol, index)?.and_then(|index| self.loaded.get(&index));
                let Some(&section) = section else { return Ok(None) };
                let Section { address, size, .. } = self.object.sections[section];
                let offset = if self.object.is_linked { value.wrapping_sub(address) } else { value };
                (offset <= size).then_some(Place::At { section, offset })
            }
        })
    }

    fn symbols(&mut self) -> Result<()> {
        let mut table = self.table.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = self.table.symbols(LE, self.bytes, elf::SHT_DYNSYM)?;
        }
        for (index, symbol) in table.enumerate().skip(1) {
            let (name, place) = (self.name(table.symbol_name(LE, symbol)?)?, self.place(&table, index)?);
            let (Some(ty), Some(place), false) = (type_of(symbol), place, name.is_empty()) else { continue };
            self.symbols.insert(index, self.object.symbols.len());
            self.by_name.insert(name.clone(), self.object.symbols.len());
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            };
            let visibility =
                [Visibility::Default, Visibility::Internal, Visibility::Hidden, Visibility::Protected]
                    [usize::from(symbol.st_visibility().0 & 3)];
            self.object.symbols.push(Symbol {
                name,
                place,
                size: symbol.st_size(LE),
                ty,
                binding,
                visibility,
            });
        }
        Ok(())
    }

    /// The entries of a section of relocations. Any other section has none.
    fn entries(&self, section: &SectionHeader64<LE>) -> Result<Vec<Entry>> {
        let entry = |rela: &Rela64<LE>, has_addend: bool| Entry {
            offset: rela.r_offset(LE),
            number: Rela::r_type(rela, LE, false).0,
            symbol: SymbolIndex(Rela::r_sym(rela, LE, false) as usize),
            addend: has_addend.then(|| rela.r_addend(LE)),
        };
        let mut entries = match (section.rela(LE, self.bytes)?, section.rel(LE, self.bytes)?) {
            (Some((all, _)), _) => all.iter().map(|rela| entry(rela, true)).collect(),
            (_, Some((all, _))) => all.iter().map(|rel| entry(&(*rel).into(), false)).collect(),
            _ if [elf::SHT_CREL, elf::SHT_RELR].contains(&section.sh_type(LE)) => {
                return Err(ObjectError::unsupported("packed relocations (CREL and RELR) are not supported"));
            }
            _ => Vec::new(),
        };
        entries.retain(|entry| entry.number != R_AMDGPU_NONE);
        Ok(entries)
    }

    fn relocations(&mut self) -> Result<()> {
        // Those that are left after linking are the loader's, and name its symbols.
        let ty = if self.object.is_linked { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        let table = self.table.symbols(LE, self.bytes, ty)?;
        for section in self.table.iter() {
            let subject = self.loaded.get(&section.info_link(LE)).copied();
            let is_for_loader = section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0;
            let applies = if self.object.is_linked { is_for_loader } else { subject.is_some() };
            if applies {
                for entry in self.entries(section)? {
                    let (section, offset) = match subject.filter(|_| !self.object.is_linked) {
                        Some(section) => (section, entry.offset),
                        None => self.locate(entry.offset)?,
                    };
                    self.relocation(&table, &entry, section, offset)?;
                }
            }
        }
        Ok(())
    }

    /// The section that an address is in or after, and the offset there.
    fn locate(&self, address: u64) -> Result<(usize, u64)> {
        let found =
            self.by_address.range(..=address).next_back().map(|(start, &section)| (section, address - start));
        found.ok_or_else(|| ObjectError::damaged("a relocation is outside every section"))
    }

    fn relocation(
        &mut self,
        table: &SymbolTable<'a, Elf>,
        entry: &Entry,
        section: usize,
        offset: u64,
    ) -> Result<()> {
        let is_relative = entry.number == R_AMDGPU_RELATIVE64;
        let kind = if is_relative { RelocationKind::ABS64 } else { kind_numbered(entry.number)? };
        let addend = entry.addend(field(&mut self.object.sections[section].bytes, offset, kind.width)?);
        let (anchor, addend) = if is_relative {
            self.locate(addend as u64).map(|(section, offset)| (Anchor::Section(section), offset as i64))?
        } else {
            let named = match self.object.is_linked {
                true => {
                    let name = self.name(table.symbol_name(LE, table.symbol(entry.symbol)?)?)?;
                    self.by_name.get(&name)
                }
                false => self.symbols.get(&entry.symbol),
            };
            match (named, self.place(table, entry.symbol)?) {
                (Some(&symbol), _) => (Anchor::Symbol(symbol), addend),
                (_, Some(Place::At { section, offset })) => {
                    (Anchor::Section(section), addend.wrapping_add(offset as i64))
                }
                _ => {
                    return Err(ObjectError::unsupported(
                        "a relocation refers to something that is not loaded",
                    ));
                }
            }
        };
        self.object.sections[section].relocations.insert(offset, Relocation { kind, anchor, addend });
        Ok(())
    }

    /// A section's contents, whether or not they are compressed.
    fn expanded(&self, section: &SectionHeader64<LE>) -> Result<Vec<u8>> {
        let data = section.data(LE, self.bytes)?;
        let Some((header, ..)) = section.compression(LE, self.bytes)? else { return Ok(data.to_vec()) };
        let method = if header.ch_type(LE) == elf::ELFCOMPRESS_ZSTD { Method::Zstd } else { Method::Zlib };
        let expanded = method.expand(&data[size_of_val(header)..], header.ch_size(LE).min(MAX_BYTES as u64));
        expanded.ok_or_else(|| ObjectError::damaged("a section cannot be decompressed"))
    }

    /// Its contents, relocated.
    fn debug_section(&self, name: &str) -> Result<Vec<u8>> {
        let Some((index, section)) = self.table.section_by_name(LE, name.as_bytes()) else {
            return Ok(Vec::new());
        };
        let mut bytes = self.expanded(section)?;
        let table = self.table.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        for relocations in
            self.table.iter().filter(|other| !self.object.is_linked && other.info_link(LE) == index)
        {
            for entry in self.entries(relocations)? {
                let symbol = match self.place(&table, entry.symbol)? {
                    Some(Place::At { section, offset }) => self.object.sections[section].address + offset,
                    _ => table.symbol(entry.symbol)?.st_value(LE),
                };
                let field = field(&mut bytes, entry.offset, kind_numbered(entry.number)?.width)?;
                let value = symbol.wrapping_add_signed(entry.addend(field)).to_le_bytes();
                field.copy_from_slice(&value[..field.len()]);
            }
        }
        Ok(bytes)
    }
}

/// `None` for the symbol of a section or a file.
fn type_of(symbol: &Sym64<LE>) -> Option<SymbolType> {
    match symbol.st_type() {
        elf::STT_SECTION | elf::STT_FILE => None,
        elf::STT_FUNC => Some(SymbolType::Function),
        STT_AMDGPU_HSA_KERNEL => Some(SymbolType::KernelCode),
        elf::STT_NOTYPE => Some(SymbolType::Unstated),
        _ => Some(SymbolType::Object),
    }
}
