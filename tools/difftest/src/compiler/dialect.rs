//! The parts of the calling convention that LLVM has changed, found by compiling tiny functions.

use isa_spec::{Generation, Program, RegFile, Target, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// A bit for each SGPR that a plain function's `inreg` arguments take. Old versions pass them in VGPRs.
    pub inreg_sgprs: u64,
    /// A `half` or `bfloat` travels as a `float`.
    pub widens_short_floats: bool,
    /// Two 16-bit elements of a vector share a register.
    pub packs_pairs: bool,
}

const PROBES: &str = "
define <8 x i32> @inreg(<8 x i32> inreg %x) {
  ret <8 x i32> %x
}
define i16 @half(half %x) {
  %bits = bitcast half %x to i16
  ret i16 %bits
}
define i16 @pair(<2 x i16> %x) {
  %second = extractelement <2 x i16> %x, i32 1
  ret i16 %second
}
";

/// The argument SGPRs from one on. The return address follows them.
pub fn up_to_last(first: u16) -> u64 {
    (1 << 30) - (1 << first.min(30))
}

impl Dialect {
    /// As in LLVM 20, for a compiler that cannot be asked.
    pub fn usual(target: &Target) -> Dialect {
        let has_16_bits = target.generation >= Generation::Gfx8;
        Dialect { inreg_sgprs: up_to_last(16), widens_short_floats: !has_16_bits, packs_pairs: has_16_bits }
    }

    pub(super) fn probe(target: &'static Target, compile: impl Fn(&str) -> Option<String>) -> Dialect {
        let usual = Dialect::usual(target);
        let Some(program) =
            compile(PROBES).and_then(|assembly| isa_spec::assemble(&assembly, Some(target)).ok())
        else {
            return usual;
        };
        let sources = |name, file| {
            let copies = vector_instructions(&program, name)?.flat_map(|inst| inst.operands.iter().skip(1));
            let registers = copies
                .filter_map(|operand| if let Value::Reg(reg) = operand.value { Some(reg) } else { None });
            Some(registers.filter(|reg| reg.file == file).map(|reg| reg.index).collect::<Vec<_>>())
        };
        let converts = |mut insts: Box<dyn Iterator<Item = &isa_spec::Inst>>| {
            insts.any(|inst| inst.spec.mnemonic.starts_with("v_cvt_f16"))
        };
        Dialect {
            inreg_sgprs: sources("inreg", RegFile::Scalar).map_or(usual.inreg_sgprs, |sgprs| {
                let rest = sgprs.iter().max().map_or(0, |&highest| up_to_last(highest));
                sgprs.iter().fold(rest, |mask, &index| mask | 1 << index.min(63))
            }),
            widens_short_floats: vector_instructions(&program, "half")
                .map_or(usual.widens_short_floats, converts),
            packs_pairs: usual.packs_pairs
                || sources("pair", RegFile::Vector).is_some_and(|vgprs| !vgprs.contains(&1)),
        }
    }
}

fn vector_instructions<'p>(
    program: &'p Program,
    name: &str,
) -> Option<Box<dyn Iterator<Item = &'p isa_spec::Inst> + 'p>> {
    let function = program.function(name)?;
    Some(Box::new(
        program.insts[function.insts.clone()].iter().filter(|inst| inst.spec.mnemonic.starts_with("v_")),
    ))
}
