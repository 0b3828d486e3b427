//! The text of modules, functions and constants, as LLVM 19 and later read it.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::print_body::BodyPrinter;
use super::{
    Attributes, CallingConv, Constant, ConstantData, FLOAT_CLASSES, Flags, FloatKind, Function, Global, Inst,
    Linkage, Module, Op, Pool, Type, TypeData, ValueAttributes,
};

/// Prints what belongs to a module. The pool is the module's own, or a clone that has grown.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub module: &'a Module,
    pub pool: &'a Pool,
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer { module: self, pool: &self.pool }.module())
    }
}

impl Printer<'_> {
    fn module(self) -> String {
        let module = self.module;
        let mut lines: Vec<String> =
            module.triple.iter().map(|t| format!("target triple = {}", quote(t))).collect();
        lines.extend(module.assembly.iter().map(|line| format!("module asm {}", quote(line))));
        lines.extend(module.globals.values().map(|global| self.global(global)));
        let aliases = module.aliases.iter();
        lines.extend(
            aliases
                .map(|(name, target)| format!("{} = alias i8, {}", symbol('@', name), self.typed(*target))),
        );
        let mut intrinsics = BTreeMap::new();
        for function in module.functions.values().filter(|function| !function.name.starts_with("llvm.")) {
            lines.push(format!("\n{}", self.function(function, &|_| "")));
            if !function.is_declaration() {
                BodyPrinter::new(self, function).declare_intrinsics(&mut intrinsics);
            }
        }
        lines.extend(intrinsics.into_values());
        if !module.flags.is_empty() {
            let nodes = join((0..module.flags.len()).map(|index| format!("!{index}")));
            lines.push(format!("!llvm.module.flags = !{{{nodes}}}"));
            for (index, (name, value)) in module.flags.iter().enumerate() {
                lines.push(format!("!{index} = !{{i32 1, !{}, i32 {value}}}", quote(name)));
            }
        }
        lines.join("\n") + "\n"
    }

    fn global(self, global: &Global) -> String {
        let is_implied = global.linkage == Linkage::External && global.initializer.is_some();
        format!(
            "{} = {}addrspace({}) {}{} {}, align {}",
            symbol('@', &global.name),
            word(!is_implied, global.linkage.keyword()),
            global.space.0,
            word(global.is_externally_initialized, "externally_initialized"),
            if global.is_constant { "constant" } else { "global" },
            global.initializer.map_or_else(|| self.ty(global.ty), |value| self.typed(value)),
            global.align,
        )
    }

    /// `comment` gives what to say after each instruction, if anything.
    pub fn function(self, function: &Function, comment: &dyn Fn(Inst) -> &'static str) -> String {
        let body = BodyPrinter::new(self, function);
        let params = function.params.iter().zip(body.param_names()).map(|(param, name)| {
            format!("{} {}{name}", self.ty(param.ty), self.value_attributes(&param.attributes))
        });
        let mut text = format!(
            "{} {}{}{}{} {}({}){}",
            if function.is_declaration() { "declare" } else { "define" },
            word(function.linkage != Linkage::External, function.linkage.keyword()),
            word(function.calling_conv != CallingConv::C, function.calling_conv.keyword()),
            self.value_attributes(&function.return_attributes),
            self.ty(function.return_type),
            symbol('@', &function.name),
            join(params.chain(function.is_variadic.then(|| "...".into()))),
            attributes(&function.attributes),
        );
        if !function.is_declaration() {
            if let Some([x, y, z]) = function.required_group_size {
                text += &format!(" !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}");
            }
            text += &format!(" {{\n{}}}", body.blocks(comment));
        }
        text
    }

    /// One instruction of a function, for messages.
    pub fn instruction(self, function: &Function, inst: Inst) -> String {
        BodyPrinter::new(self, function).instruction(inst)
    }

    /// Each attribute is followed by a space.
    pub(super) fn value_attributes(self, a: &ValueAttributes) -> String {
        let switches = [
            (a.inreg, "inreg"),
            (a.zeroext, "zeroext"),
            (a.signext, "signext"),
            (a.noalias, "noalias"),
            (a.noundef, "noundef"),
            (a.nonnull, "nonnull"),
            (a.readnone, "readnone"),
            (a.readonly, "readonly"),
            (a.writeonly, "writeonly"),
        ];
        let mut text: String = switches.into_iter().map(|(is_set, keyword)| word(is_set, keyword)).collect();
        text.extend(a.align.map(|bytes| format!("align {bytes} ")));
        text.extend(a.dereferenceable.map(|bytes| format!("dereferenceable({bytes}) ")));
        for (name, ty) in
            [("byval", a.byval), ("byref", a.byref), ("sret", a.sret), ("elementtype", a.elementtype)]
        {
            text.extend(ty.map(|ty| format!("{name}({}) ", self.ty(ty))));
        }
        if let [(low, high)] = a.ranges[..] {
            text += &format!("range({}, {}) ", self.typed(low), self.constant(high));
        }
        if a.nofpclass != 0 {
            text += &format!("nofpclass({}) ", names_of_bits(a.nofpclass, FLOAT_CLASSES).trim_end());
        }
        text
    }

    pub(super) fn ty(self, ty: Type) -> String {
        self.pool.types.spell(ty)
    }

    pub(super) fn typed(self, constant: Constant) -> String {
        format!("{} {}", self.ty(self.pool.type_of(constant)), self.constant(constant))
    }

    pub(super) fn constant(self, constant: Constant) -> String {
        let ty = self.pool.type_of(constant);
        let list = |members: &[Constant]| join(members.iter().map(|&member| self.typed(member)));
        match (&self.pool[constant], &self.pool[ty]) {
            (&ConstantData::Bits(bits), TypeData::Int(1)) => (bits != 0).to_string(),
            (&ConstantData::Bits(bits), &TypeData::Float(kind)) => float(bits, kind),
            (ConstantData::Bits(_), _) => {
                self.pool.as_signed(constant.into()).unwrap_or_default().to_string()
            }
            (ConstantData::WideBits(words), ty) => wide_number(words, ty),
            (ConstantData::Zero, TypeData::Pointer(_)) => "null".into(),
            (ConstantData::Zero, TypeData::Other(name)) if name == "token" => "none".into(),
            (ConstantData::Zero, _) => "zeroinitializer".into(),
            (ConstantData::Undef, _) => "undef".into(),
            (ConstantData::Poison, _) => "poison".into(),
            (ConstantData::Members(members), TypeData::Vector { .. }) => format!("<{}>", list(members)),
            (ConstantData::Members(members), TypeData::Array { .. }) => format!("[{}]", list(members)),
            (ConstantData::Members(members), TypeData::Struct { packed: true, .. }) => {
                format!("<{{ {} }}>", list(members))
            }
            (ConstantData::Members(members), _) => format!("{{ {} }}", list(members)),
            (ConstantData::Bytes(bytes), _) => format!("c{}", quote(bytes)),
            (&ConstantData::Global(id), _) => symbol('@', &self.module.globals[id].name),
            (&ConstantData::Function(id), _) => symbol('@', &self.module.functions[id].name),
            (ConstantData::Expr { op, flags, args }, _) => {
                format!(
                    "{}({})",
                    computation_head(op, *flags),
                    self.computation_operands(op, &list(args), ty)
                )
            }
            (ConstantData::Metadata(name), _) => format!("!{}", quote(name)),
            (ConstantData::Other(text), _) => text.to_string(),
        }
    }

    /// Adds to typed operands what the operation itself holds.
    pub(super) fn computation_operands(self, op: &Op, args: &str, result: Type) -> String {
        match op {
            Op::Cast(_) => format!("{args} to {}", self.ty(result)),
            Op::GetElementPtr(source) => format!("{}, {args}", self.ty(*source)),
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                format!("{args}, {}", join(path.iter().map(u32::to_string)))
            }
            Op::ShuffleVector(mask) => {
                let index =
                    |index: &Option<u32>| index.map_or("i32 poison".into(), |index| format!("i32 {index}"));
                format!("{args}, <{} x i32> <{}>", mask.len(), join(mask.iter().map(index)))
            }
            _ => args.into(),
        }
    }
}

/// The keyword, flags and predicate of an operation that constant expressions share, and a space.
pub(super) fn computation_head(op: &Op, flags: Flags) -> String {
    let (keyword, predicate) = match op {
        Op::Binary(op) => (op.keyword(), ""),
        Op::Cast(op) => (op.keyword(), ""),
        Op::ICmp(predicate) => ("icmp", predicate.keyword()),
        Op::FCmp(predicate) => ("fcmp", predicate.keyword()),
        Op::FNeg => ("fneg", ""),
        Op::Select => ("select", ""),
        Op::Freeze => ("freeze", ""),
        Op::ExtractElement => ("extractelement", ""),
        Op::InsertElement => ("insertelement", ""),
        Op::ShuffleVector(_) => ("shufflevector", ""),
        Op::ExtractValue(_) => ("extractvalue", ""),
        Op::InsertValue(_) => ("insertvalue", ""),
        _ => ("getelementptr", ""),
    };
    format!("{keyword} {}{}", flag_words(flags), word(!predicate.is_empty(), predicate))
}

/// Each flag is followed by a space.
pub(super) fn flag_words(flags: Flags) -> String {
    names_of_bits(flags.bits(), Flags::KEYWORDS.map(|(name, flag)| (name, flag.bits())))
}

fn names_of_bits(mut bits: u16, names: [(&str, u16); 16]) -> String {
    let mut text = String::new();
    for (name, mask) in names {
        if bits & mask == mask {
            bits &= !mask;
            text += &word(true, name);
        }
    }
    text
}

/// Each attribute follows a space.
pub(super) fn attributes(attributes: &Attributes) -> String {
    let keywords = attributes.keywords.iter().map(|keyword| format!(" {keyword}"));
    keywords
        .chain(attributes.strings.iter().map(|(key, value)| format!(" {}={}", quote(key), quote(value))))
        .collect()
}

fn float(bits: u64, kind: FloatKind) -> String {
    let double = match kind {
        FloatKind::Half => return format!("0xH{bits:04X}"),
        FloatKind::BFloat => return format!("0xR{bits:04X}"),
        // A conversion would quiet a NaN.
        FloatKind::Float if f32::from_bits(bits as u32).is_nan() => {
            bits >> 31 << 63 | 0x7ff << 52 | bits << 41 >> 12
        }
        FloatKind::Float => f64::from(f32::from_bits(bits as u32)).to_bits(),
        _ => bits,
    };
    let value = f64::from_bits(double);
    let is_short = value.abs() < 1e6 && (value * 64.0).fract() == 0.0;
    if is_short { format!("{value:?}") } else { format!("0x{double:016X}") }
}

fn wide_number(words: &[u64], ty: &TypeData) -> String {
    match ty {
        TypeData::Float(FloatKind::X86Fp80) => format!("0xK{:04X}{:016X}", words[1], words[0]),
        TypeData::Float(FloatKind::Fp128) => format!("0xL{:016X}{:016X}", words[0], words[1]),
        TypeData::Float(_) => format!("0xM{:016X}{:016X}", words[0], words[1]),
        _ => words.iter().rev().fold("u0x".into(), |text, word| text + &format!("{word:016X}")),
    }
}

/// The word and a space, or nothing.
pub(super) fn word(is_present: bool, word: &str) -> String {
    if is_present { format!("{word} ") } else { String::new() }
}

pub(super) fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

pub(super) fn quote(text: impl AsRef<[u8]>) -> String {
    let mut quoted = String::from('"');
    for &byte in text.as_ref() {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:02X}");
        }
    }
    quoted + "\""
}

pub(super) fn symbol(sigil: char, name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    if is_plain { format!("{sigil}{name}") } else { format!("{sigil}{}", quote(name)) }
}
