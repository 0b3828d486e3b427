//! `.amdhsa_kernel` and `.amd_kernel_code_t`: their bytes, and the [`Entry`] that those describe.

use super::Assembler;
use super::cursor::Cursor;
use super::descriptor_fields::{
    AMDHSA, ENTRY_OFFSET, Field, KERNEL_CODE, PROPERTIES, RSRC1, RSRC2, RSRC3, WORKING_SIZE,
};
use super::error::{Fault, Location, Result, quoted};
use super::expression::Expr;
use super::operators::extra_sgprs;
use super::registers::{decode_resources, vgpr_granule};
use super::sections::Position;
use super::symbols::{Definition, SymbolId, SymbolType};
use super::target_id::{TargetId, version_of};
use crate::{Abi, Entry, Feature, Stage, Target, UserSgpr};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Code object version 3 and later: 64 bytes, anywhere.
    Amdhsa,
    /// Version 2 and Mesa: 256 bytes, between the kernel's label and its code.
    KernelCode,
}

impl Style {
    pub fn end(self) -> &'static str {
        match self {
            Style::Amdhsa => ".end_amdhsa_kernel",
            Style::KernelCode => ".end_amd_kernel_code_t",
        }
    }

    pub fn size(self) -> usize {
        match self {
            Style::Amdhsa => 64,
            Style::KernelCode => 256,
        }
    }

    pub(super) fn fields(self) -> &'static [Field] {
        match self {
            Style::Amdhsa => AMDHSA,
            Style::KernelCode => KERNEL_CODE,
        }
    }

    fn find(self, name: &str) -> Option<usize> {
        let fields = self.fields();
        let exact = fields.iter().position(|field| field.name == name);
        exact.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    }

    pub fn has_field(self, name: &str) -> bool {
        self.find(name).is_some()
    }
}

pub(super) struct Descriptor {
    pub style: Style,
    pub location: Location,
    pub kernel: SymbolId,
    pub position: Position,
    /// Each field written, by its index, with its value.
    settings: Vec<(usize, Expr, Location)>,
}

/// The bit of the code properties that asks for each user SGPR, and how many registers it takes.
const USER_SGPRS: [(UserSgpr, u8); 10] = [
    (UserSgpr::PrivateSegmentBuffer, 4),
    (UserSgpr::DispatchPtr, 2),
    (UserSgpr::QueuePtr, 2),
    (UserSgpr::KernargSegmentPtr, 2),
    (UserSgpr::DispatchId, 2),
    (UserSgpr::FlatScratchInit, 2),
    (UserSgpr::PrivateSegmentSize, 1),
    (UserSgpr::GridWorkGroupCount(0), 1),
    (UserSgpr::GridWorkGroupCount(1), 1),
    (UserSgpr::GridWorkGroupCount(2), 1),
];

/// A kernel that preloads arguments starts with this many bytes of code for firmware that cannot.
const PRELOAD_PROLOGUE_SIZE: u64 = 256;

/// A kernel, and the offset from its label at which hardware starts it.
pub(super) struct Kernel {
    pub entry: Entry,
    pub code_offset: u64,
}

impl Assembler<'_> {
    pub(super) fn open_descriptor(&mut self, style: Style, cursor: &mut Cursor) -> Result<()> {
        if !self.sections.current().flags.loaded {
            return Err(Fault::fatal("a kernel descriptor must be in a section that is loaded"));
        }
        let position = self.sections.position();
        let kernel = match style {
            Style::Amdhsa => self.name_descriptor(cursor),
            Style::KernelCode => self
                .declarations
                .latest_label
                .filter(|&id| matches!(self.symbols[id].definition, Definition::Label(at) if at == position))
                .ok_or_else(|| {
                    Fault::new("`.amd_kernel_code_t` must come straight after the kernel's label")
                }),
        };
        // Each line of the block would be another error.
        let kernel = kernel.map_err(Fault::into_fatal)?;
        self.symbols[kernel].ty = SymbolType::Function;
        self.sections.reserve(position.section, style.size() as u64)?;
        let settings = Vec::with_capacity(AMDHSA.len());
        self.declarations.open_descriptor =
            Some(Descriptor { style, location: self.origin.whole, kernel, position, settings });
        Ok(())
    }

    fn name_descriptor(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        let name = cursor.loose_name()?;
        self.symbols.define(&format!("{name}.kd"), Definition::Label(self.sections.position()))?;
        Ok(self.symbols.intern(&name))
    }

    /// A line inside a descriptor. The cursor is just after its first word.
    pub(super) fn descriptor_statement(&mut self, word: &str, cursor: &mut Cursor) -> Result<()> {
        let Some(descriptor) = &mut self.declarations.open_descriptor else { return Ok(()) };
        let style = descriptor.style;
        if word.eq_ignore_ascii_case(style.end()) {
            self.declarations.descriptors.extend(self.declarations.open_descriptor.take());
            return Ok(());
        }
        let span = cursor.since(cursor.position() - word.len());
        let Some(index) = style.find(word) else {
            let fault =
                Fault::new(format!("{} is not a field of a kernel descriptor", quoted(word))).at(span);
            let looks_like_field = word.starts_with(".amdhsa_") || cursor.peek() == Some(b'=');
            return Err(if looks_like_field {
                fault.suggest(word, style.fields().iter().map(|field| field.name))
            } else {
                fault.help(format!("is `{}` missing before this line?", style.end())).into_fatal()
            });
        };
        if style == Style::KernelCode {
            cursor.expect("=")?;
        } else if descriptor.settings.iter().any(|&(set, ..)| set == index) {
            return Err(Fault::new(format!("`{word}` is set twice")).at(span));
        }
        let start = cursor.token_start();
        let value = self.symbols.expression(cursor)?;
        descriptor.settings.push((index, value, self.origin.locate(Some(cursor.since(start)))));
        Ok(())
    }

    /// Writes the descriptor's bytes into its section. Errors are reported.
    pub(super) fn finish_descriptor(&mut self, descriptor: &Descriptor, id: &TargetId) -> Option<Kernel> {
        let mut image = Image::new(descriptor.style, id);
        for &(index, expr, location) in &descriptor.settings {
            let set = self.symbols.constant(expr).and_then(|value| image.set(index, value));
            self.diagnostics.check(location, set)?;
        }
        let kernel = match (descriptor.style, &self.symbols[descriptor.kernel].definition) {
            (Style::Amdhsa, &Definition::Label(label)) => {
                let offset = self.address_of(label).wrapping_sub(self.address_of(descriptor.position));
                image.write(8 * ENTRY_OFFSET, 64, offset);
                image.finish_amdhsa(self.target)
            }
            (Style::Amdhsa, _) => Err(self.symbols.undefined(descriptor.kernel).with_message(format!(
                "there is no label {} for this descriptor",
                quoted(&self.symbols[descriptor.kernel].name)
            ))),
            (Style::KernelCode, _) => image.finish_kernel_code(self.target),
        };
        let size = descriptor.style.size();
        let Position { section, offset } = descriptor.position;
        self.sections[section].bytes_at(offset, size).copy_from_slice(&image.bytes[..size]);
        let kernel = match (kernel, &self.symbols[descriptor.kernel].definition) {
            (Err(fault), &Definition::Label(label)) if fault.is_unsupported() => {
                self.set_aside(label, descriptor.location, fault).map(|()| None)
            }
            (kernel, _) => kernel.map(Some),
        };
        self.diagnostics.check(descriptor.location, kernel)?
    }
}

/// A descriptor's bytes while they are being worked out.
pub(super) struct Image {
    style: Style,
    bytes: [u8; WORKING_SIZE],
    /// A bit for each field that the file sets.
    stated: u128,
}

impl Image {
    fn new(style: Style, id: &TargetId) -> Image {
        let mut image = Image { style, bytes: [0; WORKING_SIZE], stated: 0 };
        for field in style.fields().iter().filter(|field| field.default != 0) {
            image.write(field.offset, field.width, field.default as u64);
        }
        if style == Style::Amdhsa {
            let xnack = id.target.has(Feature::Xnack) && id.xnack != Some(false);
            image.put(".amdhsa_reserve_xnack_mask", xnack.into());
        } else {
            let names =
                ["amd_machine_version_major", "amd_machine_version_minor", "amd_machine_version_stepping"];
            for (name, number) in names.into_iter().zip(version_of(id.target)) {
                image.put(name, number.into());
            }
        }
        image
    }

    /// The descriptor that `bytes` start with.
    pub fn of(style: Style, bytes: &[u8]) -> Image {
        let mut image = Image { style, bytes: [0; WORKING_SIZE], stated: 0 };
        image.bytes[..style.size()].copy_from_slice(&bytes[..style.size()]);
        image
    }

    /// The 16 bytes that start with the one holding bit `offset`.
    fn window(&self, offset: usize) -> u128 {
        u128::from_le_bytes(std::array::from_fn(|index| self.bytes[offset / 8 + index]))
    }

    pub fn read(&self, offset: usize, width: usize) -> u64 {
        (self.window(offset) >> (offset % 8) & ((1 << width) - 1)) as u64
    }

    fn write(&mut self, offset: usize, width: usize, value: u64) {
        let mask = ((1u128 << width) - 1) << (offset % 8);
        let window = self.window(offset) & !mask | u128::from(value) << (offset % 8) & mask;
        self.bytes[offset / 8..][..16].copy_from_slice(&window.to_le_bytes());
    }

    fn set(&mut self, index: usize, value: i64) -> Result<()> {
        let field = self.style.fields()[index];
        let largest = u64::MAX >> (64 - field.width);
        let signed = field.default < 0 && i32::try_from(value).is_ok();
        if value as u64 > largest && !signed {
            return Err(Fault::new(format!("`{}` is {value}, but must be 0 to {largest}", field.name)));
        }
        self.write(field.offset, field.width, value as u64);
        self.stated |= 1 << index;
        Ok(())
    }

    fn index(&self, name: &str) -> usize {
        self.style.find(name).expect("the name is in this style's table")
    }

    fn get(&self, name: &str) -> u64 {
        let field = self.style.fields()[self.index(name)];
        self.read(field.offset, field.width)
    }

    fn put(&mut self, name: &str, value: u64) {
        let field = self.style.fields()[self.index(name)];
        self.write(field.offset, field.width, value);
    }

    fn stated(&self, name: &str) -> Option<u64> {
        (self.stated >> self.index(name) & 1 != 0).then(|| self.get(name))
    }

    fn required(&self, name: &str) -> Result<u64> {
        self.stated(name).ok_or_else(|| Fault::new(format!("this descriptor needs `{name}`")))
    }

    fn enabled_user_sgprs(&self) -> impl Iterator<Item = (UserSgpr, u8)> {
        let properties = self.read(8 * PROPERTIES, 16);
        USER_SGPRS
            .into_iter()
            .enumerate()
            .filter(move |(bit, _)| properties >> bit & 1 != 0)
            .map(|(_, row)| row)
    }

    /// What the two styles have in common.
    fn entry(&self, target: &Target) -> Result<Entry> {
        if self.read(8 * PROPERTIES + 10, 1) != 0 {
            return Err(Fault::unsupported("waves of 32 lanes are not supported"));
        }
        let resources = [RSRC1, RSRC2].map(|byte| self.read(8 * byte, 32) as u32);
        let mut entry = decode_resources(Stage::Compute, Abi::Hsa, resources, target);
        entry.user_sgprs = self.enabled_user_sgprs().map(|(sgpr, _)| sgpr).collect();
        Ok(entry)
    }

    fn finish_kernel_code(&self, target: &Target) -> Result<Kernel> {
        let mut entry = self.entry(target)?;
        entry.lds_size = entry.lds_size.max(self.get("workgroup_group_segment_byte_size") as u32);
        entry.scratch_size = self.get("workitem_private_segment_byte_size") as u32;
        entry.dynamic_stack = self.get("is_dynamic_callstack") != 0;
        entry.kernarg_size = self.stated("kernarg_segment_byte_size").and_then(|size| size.try_into().ok());
        Ok(Kernel { entry, code_offset: self.get("kernel_code_entry_byte_offset") })
    }

    fn finish_amdhsa(&mut self, target: &Target) -> Result<Kernel> {
        let vgpr_count = self.count_vgprs(target)?;
        self.count_sgprs(target)?;
        let preloaded = self.get(".amdhsa_user_sgpr_kernarg_preload_length");
        if preloaded > 0 && !target.has(Feature::KernargPreload) {
            return Err(Fault::new(format!("{} cannot preload kernel arguments", target.name)));
        }
        let needed = preloaded + self.enabled_user_sgprs().map(|(_, count)| u64::from(count)).sum::<u64>();
        let count = self.stated(".amdhsa_user_sgpr_count").unwrap_or(needed.min(31));
        if count < needed {
            return Err(Fault::new(format!(
                "this descriptor enables {needed} user SGPRs, but has room for {count}"
            )));
        }
        self.put(".amdhsa_user_sgpr_count", count);

        let mut entry = self.entry(target)?;
        entry.vgpr_count = vgpr_count.or(entry.vgpr_count);
        entry.lds_size = self.get(".amdhsa_group_segment_fixed_size") as u32;
        entry.scratch_size = self.get(".amdhsa_private_segment_fixed_size") as u32;
        entry.dynamic_stack = self.get(".amdhsa_uses_dynamic_stack") != 0;
        entry.kernarg_size = self.stated(".amdhsa_kernarg_size").map(|size| size as u32);
        if preloaded > 0 {
            let offset = self.get(".amdhsa_user_sgpr_kernarg_preload_offset") as u16;
            entry.user_sgprs.push(UserSgpr::KernargPreload { offset, length: preloaded as u8 });
        }
        Ok(Kernel { entry, code_offset: if preloaded > 0 { PRELOAD_PROLOGUE_SIZE } else { 0 } })
    }

    /// Returns where the AGPRs start, on a chip that keeps them in the same file.
    fn count_vgprs(&mut self, target: &Target) -> Result<Option<u16>> {
        let granule = u64::from(vgpr_granule(target));
        let count = self.required(".amdhsa_next_free_vgpr")?.max(1);
        if count > 64 * granule {
            return Err(Fault::new(format!(
                "this kernel asks for {count} VGPRs, more than {} has",
                target.name
            )));
        }
        self.write(8 * RSRC1, 6, count.div_ceil(granule) - 1);
        if !target.has(Feature::UnifiedVgprs) {
            return Ok(None);
        }
        let most = count.next_multiple_of(4).min(256);
        let offset = self.stated(".amdhsa_accum_offset").unwrap_or(most);
        if !(4..=most).contains(&offset) || !offset.is_multiple_of(4) {
            return Err(Fault::new(format!(
                "`.amdhsa_accum_offset` must be a multiple of 4 from 4 to {most}"
            )));
        }
        self.write(8 * RSRC3, 6, offset / 4 - 1);
        Ok(Some(offset as u16))
    }

    fn count_sgprs(&mut self, target: &Target) -> Result<()> {
        let numbered = self.required(".amdhsa_next_free_sgpr")?;
        let [vcc, flat_scratch, xnack] =
            [".amdhsa_reserve_vcc", ".amdhsa_reserve_flat_scratch", ".amdhsa_reserve_xnack_mask"]
                .map(|name| self.get(name) != 0);
        let count = numbered + u64::from(extra_sgprs(target, vcc, flat_scratch, xnack));
        if count > 128 {
            return Err(Fault::new(format!(
                "this kernel asks for {count} SGPRs, more than {} has",
                target.name
            )));
        }
        let count = if target.has(Feature::SgprInitBug) { 96 } else { count.max(1) };
        self.write(8 * RSRC1 + 6, 4, count.div_ceil(8) - 1);
        Ok(())
    }
}
