//! Links an object file from `llvm-mc` at a program's addresses, and compares the two.

use std::collections::HashMap;

use isa_spec::Program;
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind,
};

struct Linker<'a> {
    program: &'a Program,
    file: ElfFile64<'a, Endianness>,
    labels: HashMap<&'a str, u64>,
    /// Where each loaded section of the object is, by index. Those with one name follow each other.
    bases: HashMap<usize, u64>,
}

pub fn compare(program: &Program, object: &[u8]) -> Result<(), String> {
    let file = ElfFile64::parse(object).unwrap();
    let labels =
        program.labels.iter().chain(&program.externals).map(|label| (&*label.name, label.address)).collect();
    let mut linker = Linker { program, file, labels, bases: HashMap::new() };
    linker.place_sections()?;
    for symbol in linker.file.symbols().filter(|symbol| symbol.kind() != object::SymbolKind::Section) {
        let Some(base) = symbol.section_index().and_then(|index| linker.bases.get(&index.0)) else {
            continue;
        };
        let (name, expected) = (symbol.name().unwrap(), base + symbol.address());
        match linker.labels.get(name) {
            Some(&address) if address == expected => {}
            // LLVM makes up names for numeric labels, `.` and `.loc`, which can clash with the file's.
            _ if name.starts_with(".Ltmp") => {}
            found => return Err(format!("{name} is at {found:x?}, not {expected:#x}")),
        }
    }
    linker.file.sections().try_for_each(|section| linker.compare_section(&section))
}

impl Linker<'_> {
    fn place_sections(&mut self) -> Result<(), String> {
        let mut ends: HashMap<&str, u64> = HashMap::new();
        for section in self.file.sections().filter(|section| section.size() > 0) {
            use SectionKind::*;
            let name = section.name().unwrap();
            let ours = self.program.sections.iter().find(|ours| ours.name == name);
            let Some(ours) = ours else {
                if matches!(section.kind(), Text | Data | ReadOnlyData | ReadOnlyString | UninitializedData) {
                    return Err(format!("section {name} is missing"));
                }
                continue;
            };
            let base =
                ends.get(name).map_or(ours.address, |end| end.next_multiple_of(section.align().max(1)));
            ends.insert(name, base + section.size());
            self.bases.insert(section.index().0, base);
        }
        // Common symbols are the linker's to place, and the offset table is its to build.
        if self.file.symbols().any(|symbol| symbol.is_common()) {
            self.bases.retain(|&index, _| {
                self.file.section_by_index(object::SectionIndex(index)).unwrap().name() != Ok(".bss")
            });
        }
        for ours in self.program.sections.iter().filter(|ours| !matches!(&*ours.name, ".got" | ".bss")) {
            if ends.get(&*ours.name) != Some(&(ours.address + ours.size)) {
                return Err(format!("section {} has the wrong size, {}", ours.name, ours.size));
            }
        }
        Ok(())
    }

    fn loaded(&self, address: u64, size: usize) -> Vec<u8> {
        let section = self.program.sections.iter().rfind(|section| section.address <= address).unwrap();
        let stored = section.bytes.get((address - section.address) as usize..).unwrap_or_default();
        stored.iter().copied().chain(std::iter::repeat(0)).take(size).collect()
    }

    fn compare_section(&self, section: &ElfSection64<Endianness>) -> Result<(), String> {
        let Some(&base) = self.bases.get(&section.index().0) else { return Ok(()) };
        let mut expected = section.data().unwrap().to_vec();
        let actual = self.loaded(base, expected.len());
        for (offset, relocation) in section.relocations() {
            let RelocationFlags::Elf { r_type } = relocation.flags() else { unreachable!() };
            let RelocationTarget::Symbol(index) = relocation.target() else { unreachable!() };
            let at = offset as usize;
            let Some(symbol) = self.address(&self.file.symbol_by_index(index).unwrap()) else {
                expected[at..at + 4].copy_from_slice(&actual[at..at + 4]);
                continue;
            };
            // Some releases leave the addend in the bytes to be relocated.
            let mut addend = relocation.addend();
            if relocation.has_implicit_addend() {
                addend = i32::from_le_bytes(expected[at..at + 4].try_into().unwrap()).into();
            }
            let bytes = self.relocate(r_type.0, symbol, addend, base + offset)?;
            expected[at..at + bytes.len()].copy_from_slice(&bytes);
        }
        let Some(at) = expected.iter().zip(&actual).position(|(expected, actual)| expected != actual) else {
            return Ok(());
        };
        let before = self.program.insts.iter().rfind(|inst| inst.address <= base + at as u64);
        let word = |bytes: &[u8]| bytes[at & !3..].iter().take(4).copied().collect::<Vec<_>>();
        Err(format!(
            "{}+{at:#x} has {:02x?}, not {:02x?}, at or after line {:?}",
            section.name().unwrap(),
            word(&actual),
            word(&expected),
            before.map(|inst| inst.line)
        ))
    }

    /// `None` where the choice is the linker's and the program does not record it: LDS, and parts of `.bss`.
    fn address(&self, symbol: &ElfSymbol64<Endianness>) -> Option<u64> {
        match (symbol.section_index().and_then(|index| self.bases.get(&index.0)), symbol.name().unwrap()) {
            (Some(base), _) => Some(base + symbol.address()),
            (_, "SCRATCH_RSRC_DWORD0") => Some(Program::SCRATCH_DESCRIPTOR[0].into()),
            (_, "SCRATCH_RSRC_DWORD1") => Some(Program::SCRATCH_DESCRIPTOR[1].into()),
            (_, name) if symbol.is_undefined() || symbol.is_common() => Some(self.labels[name]),
            (_, name) => self.labels.get(name).copied(),
        }
    }

    /// The relocation types are those of LLVM's "User Guide for AMDGPU Backend".
    fn relocate(&self, kind: u32, symbol: u64, addend: i64, place: u64) -> Result<Vec<u8>, String> {
        let target = if matches!(kind, 7..=9) { self.got_slot(symbol)? } else { symbol };
        let absolute = target.wrapping_add_signed(addend);
        let relative = absolute.wrapping_sub(place);
        Ok(match kind {
            1 | 6 => absolute.to_le_bytes()[..4].to_vec(),
            2 => absolute.to_le_bytes()[4..].to_vec(),
            3 => absolute.to_le_bytes().to_vec(),
            4 | 7 | 8 | 10 => relative.to_le_bytes()[..4].to_vec(),
            9 | 11 => relative.to_le_bytes()[4..].to_vec(),
            5 => relative.to_le_bytes().to_vec(),
            14 => (relative.wrapping_sub(4) / 4).to_le_bytes()[..2].to_vec(),
            _ => return Err(format!("unknown relocation type {kind}")),
        })
    }

    fn got_slot(&self, address: u64) -> Result<u64, String> {
        let got =
            self.program.sections.iter().find(|section| section.name == ".got").ok_or("no offset table")?;
        let slot = got.bytes.chunks(8).position(|slot| slot == address.to_le_bytes());
        Ok(got.address + 8 * slot.ok_or(format!("{address:#x} is not in the offset table"))? as u64)
    }
}
