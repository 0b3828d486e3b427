//! The table of directives, and those that only describe a symbol or the file.

use super::Assembler;
use super::conditions::CONDITIONALS;
use super::cursor::Cursor;
use super::data::Unit::{Bytes, PowerOfTwo};
use super::descriptor::Style;
use super::error::{Fault, Result, quoted};
use super::symbols::{Binding, Definition, Symbol, SymbolType, Visibility};

/// Reads what follows the directive's name.
type Handler = fn(&mut Assembler, &mut Cursor) -> Result<()>;

/// What `llc` writes for every function comes first.
const DIRECTIVES: &[(&[&str], Handler)] = &[
    (&[".set", ".equ"], |asm, cursor| asm.set(cursor, true)),
    (&[".text"], |asm, cursor| asm.standard_section(".text", cursor)),
    (&[".section"], |asm, cursor| asm.section(cursor)),
    (&[".p2align"], |asm, cursor| asm.align(cursor, PowerOfTwo, 1)),
    (&[".globl", ".global"], |asm, cursor| asm.declare(cursor, |symbol| symbol.binding = Binding::Global)),
    (&[".type"], |asm, cursor| asm.symbol_type(cursor)),
    (&[".size"], |asm, cursor| asm.symbol_size(cursor)),
    (&[".long", ".int", ".4byte"], |asm, cursor| asm.integers(cursor, 4)),
    (&[".byte"], |asm, cursor| asm.integers(cursor, 1)),
    (&[".short", ".hword", ".value", ".2byte"], |asm, cursor| asm.integers(cursor, 2)),
    (&[".quad", ".8byte"], |asm, cursor| asm.integers(cursor, 8)),
    (&[".protected"], |asm, cursor| asm.declare(cursor, |symbol| symbol.visibility = Visibility::Protected)),
    (&[".hidden"], |asm, cursor| asm.declare(cursor, |symbol| symbol.visibility = Visibility::Hidden)),
    (&[".internal"], |asm, cursor| asm.declare(cursor, |symbol| symbol.visibility = Visibility::Internal)),
    (&[".extern"], |asm, cursor| asm.declare(cursor, |_| {})),
    (&[".weak"], |asm, cursor| asm.declare(cursor, |symbol| symbol.binding = Binding::Weak)),
    (&[".local"], |asm, cursor| {
        asm.declare(cursor, |symbol| (symbol.binding, symbol.stated_local) = (Binding::Local, true))
    }),
    (&[".amdhsa_kernel"], |asm, cursor| asm.open_descriptor(Style::Amdhsa, cursor)),
    (&[".amd_kernel_code_t"], |asm, cursor| asm.open_descriptor(Style::KernelCode, cursor)),
    (FOR_OTHER_TOOLS, skip),
    // The target was chosen before the first line was read.
    (&[".amdgcn_target", ".amd_amdgpu_isa", ".hsa_code_object_isa"], skip),
    (&[".amdhsa_code_object_version"], |asm, cursor| asm.code_object_version(cursor)),
    (&[".hsa_code_object_version"], |asm, cursor| asm.code_object_version(cursor).and(skip(asm, cursor))),
    (&[".amdgpu_hsa_kernel"], |asm, cursor| asm.hsa_kernel(cursor)),
    (&[".amdgpu_lds"], |asm, cursor| asm.lds_symbol(cursor)),
    (&[".amdgpu_metadata"], |asm, _| asm.hsa_metadata(".end_amdgpu_metadata")),
    (&[".amd_amdgpu_hsa_metadata"], |asm, _| asm.hsa_metadata(".end_amd_amdgpu_hsa_metadata")),
    (&[".amdgpu_pal_metadata"], |asm, _| asm.pal_metadata()),
    (&[".amd_amdgpu_pal_metadata"], |asm, cursor| asm.pal_register_pairs(cursor)),
    (&[".equiv"], |asm, cursor| asm.set(cursor, false)),
    (&[".data"], |asm, cursor| asm.standard_section(".data", cursor)),
    (&[".rodata"], |asm, cursor| asm.standard_section(".rodata", cursor)),
    (&[".bss"], |asm, cursor| asm.standard_section(".bss", cursor)),
    (&[".hsatext"], |asm, cursor| asm.standard_section(".hsatext", cursor)),
    (&[".subsection"], |asm, cursor| asm.subsection(cursor)),
    (&[".pushsection"], |asm, cursor| {
        asm.sections.push();
        asm.section(cursor)
    }),
    (&[".popsection"], |asm, _| asm.sections.pop()),
    (&[".previous"], |asm, _| asm.sections.go_back()),
    (&[".float", ".single"], |asm, cursor| asm.floats(cursor, 4)),
    (&[".double"], |asm, cursor| asm.floats(cursor, 8)),
    (&[".ascii"], |asm, cursor| asm.strings(cursor, false)),
    (&[".asciz", ".string"], |asm, cursor| asm.strings(cursor, true)),
    (&[".uleb128"], |asm, cursor| asm.leb128(cursor, false)),
    (&[".sleb128"], |asm, cursor| asm.leb128(cursor, true)),
    (&[".zero", ".space", ".skip"], |asm, cursor| asm.space(cursor)),
    (&[".fill"], |asm, cursor| asm.fill(cursor)),
    (&[".org"], |asm, cursor| asm.origin(cursor)),
    (&[".comm", ".common"], |asm, cursor| asm.common(cursor, Binding::Weak)),
    (&[".lcomm"], |asm, cursor| asm.common(cursor, Binding::Local)),
    (&[".p2alignw"], |asm, cursor| asm.align(cursor, PowerOfTwo, 2)),
    (&[".p2alignl"], |asm, cursor| asm.align(cursor, PowerOfTwo, 4)),
    (&[".align", ".balign"], |asm, cursor| asm.align(cursor, Bytes, 1)),
    (&[".balignw"], |asm, cursor| asm.align(cursor, Bytes, 2)),
    (&[".balignl"], |asm, cursor| asm.align(cursor, Bytes, 4)),
    (&[".macro"], |asm, cursor| asm.define_macro(cursor)),
    (&[".purgem"], |asm, cursor| asm.purge_macro(cursor)),
    (&[".exitm"], |asm, _| asm.exit_macro()),
    (&[".rept", ".rep"], |asm, cursor| asm.repeat(cursor)),
    (&[".irp"], |asm, cursor| asm.repeat_over(cursor, false)),
    (&[".irpc"], |asm, cursor| asm.repeat_over(cursor, true)),
    (&[".undecoded"], |asm, cursor| asm.undecoded(cursor)),
    (&[".error", ".err", ".abort"], user_error),
    (&[".end"], |asm, _| {
        asm.ended = true;
        Ok(())
    }),
    (BLOCK_ENDS, |_, _| Err(Fault::new("this ends a block, but none of its kind is open"))),
    (&[".include", ".incbin"], |_, _| {
        Err(Fault::unsupported("`.include` and `.incbin` are not supported")
            .help("put the other file's contents in this one"))
    }),
    (&[".word", ".dword"], |_, _| {
        Err(Fault::new("AMDGPU assembly has no `.word` or `.dword`")
            .help("`.short`, `.long` and `.quad` hold 16, 32 and 64 bits"))
    }),
];

/// These speak to debuggers, linkers and whoever reads the log, and change nothing that is loaded.
const FOR_OTHER_TOOLS: &[&str] = &[
    ".loc",
    ".file",
    ".ident",
    ".addrsig",
    ".addrsig_sym",
    ".no_dead_strip",
    ".cg_profile",
    ".loc_label",
    ".print",
    ".warning",
    ".noaltmacro",
];

const BLOCK_ENDS: &[&str] = &[
    ".endm",
    ".endmacro",
    ".endr",
    ".end_amdhsa_kernel",
    ".end_amd_kernel_code_t",
    ".end_amdgpu_metadata",
    ".end_amd_amdgpu_hsa_metadata",
    ".end_amdgpu_pal_metadata",
];

/// LLVM takes these, but no compiler writes them for these chips.
const UNSUPPORTED: &[&str] =
    &[".altmacro", ".octa", ".reloc", ".symver", ".weakref", ".macros_on", ".macros_off"];

fn skip(_: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    cursor.take_rest();
    Ok(())
}

fn user_error(_: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    Err(Fault::new(match cursor.peek() {
        Some(b'"') => String::from_utf8_lossy(&cursor.string()?).into_owned(),
        _ => "the file asks for assembly to stop here".into(),
    }))
}

impl Assembler<'_> {
    /// The cursor is just after the name.
    pub(super) fn directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        if let Some((_, handler)) = DIRECTIVES.iter().find(|(names, _)| among(names)) {
            return handler(self, cursor);
        }
        if name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(".cfi_")) {
            return skip(self, cursor);
        }
        let fault = if among(UNSUPPORTED) {
            Fault::unsupported(format!("`{name}` is not supported"))
        } else if Style::Amdhsa.has_field(name) {
            Fault::new(format!("`{name}` belongs between `.amdhsa_kernel` and `.end_amdhsa_kernel`"))
        } else {
            let known = DIRECTIVES.iter().flat_map(|(names, _)| names.iter().copied());
            let known = known.chain(CONDITIONALS.iter().map(|(name, _)| *name));
            Fault::new(format!("unknown directive {}", quoted(name)))
                .suggest(name, known.chain(self.macros.names()))
        };
        Err(fault.at(cursor.since(cursor.position() - name.len())))
    }

    fn set(&mut self, cursor: &mut Cursor, may_redefine: bool) -> Result<()> {
        let name = cursor.name()?;
        cursor.expect(",")?;
        if !may_redefine {
            self.symbols.define(&name, Definition::Undefined)?;
        }
        self.assign(&name, cursor)
    }

    pub(super) fn assign(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        if name == "." {
            return self.origin(cursor);
        }
        let value = self.symbols.expression(cursor)?;
        self.symbols.assign(name, value)
    }

    fn declare(&mut self, cursor: &mut Cursor, change: fn(&mut Symbol)) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let id = this.symbols.intern(&cursor.name()?);
            this.symbols[id].declared = true;
            change(&mut this.symbols[id]);
            Ok(())
        })
    }

    fn symbol_type(&mut self, cursor: &mut Cursor) -> Result<()> {
        let id = self.symbols.intern(&cursor.name()?);
        cursor.eat(",");
        let before = *cursor;
        let ty = match cursor.take_rest().trim_matches(['@', '%', '#', '"']).to_ascii_lowercase().as_str() {
            "function" | "stt_func" | "gnu_indirect_function" => SymbolType::Function,
            "object" | "stt_object" | "common" | "tls_object" | "gnu_unique_object" => SymbolType::Object,
            "notype" | "stt_notype" => SymbolType::Unstated,
            _ => return Err(before.expected("`@function`, `@object` or `@notype`")),
        };
        (self.symbols[id].ty, self.symbols[id].declared) = (ty, true);
        if ty == SymbolType::Function {
            self.declarations.remarks.subject = Some(id);
        }
        Ok(())
    }

    fn symbol_size(&mut self, cursor: &mut Cursor) -> Result<()> {
        let id = self.symbols.intern(&cursor.name()?);
        cursor.expect(",")?;
        self.symbols[id].size = Some(self.symbols.expression(cursor)?);
        Ok(())
    }

    fn hsa_kernel(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.symbols.reset_kernel_counters();
        let id = self.symbols.intern(&cursor.loose_name()?);
        self.symbols[id].ty = SymbolType::Function;
        Ok(())
    }

    fn lds_symbol(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.loose_name()?;
        cursor.expect(",")?;
        let size = self.count(cursor)?;
        let alignment = if cursor.eat(",") { self.alignment(cursor, Bytes)? } else { 4 };
        self.symbols.define(&name, Definition::Lds { size, alignment }).map(drop)
    }

    fn code_object_version(&mut self, cursor: &mut Cursor) -> Result<()> {
        match self.constant(cursor)? {
            version @ 1..=6 => self.declarations.code_object_version = Some(version.max(2) as u8),
            version => {
                return Err(Fault::unsupported(format!("code object version {version} is not supported")));
            }
        }
        Ok(())
    }
}
