//! Lines that give a row's sample seeded modifiers and other operands.

use isa_spec::{Flag, FormKind, Format, Spec, Target};
use rand::RngExt;

use crate::Random;
use crate::inputs::pick;

/// Operands that coincide, constants, scalars, and source modifiers.
const REPLACEMENTS: [(&str, &str); 16] = [
    (" v4", " v0"),
    (" v8", " v0"),
    (" v16", " v0"),
    (" v[4:5]", " v[0:1]"),
    (" v[16:17]", " v[0:1]"),
    (" s4", " s0"),
    (" s[4:5]", " s[0:1]"),
    (" s[16:17]", " s[0:1]"),
    (", v0", ", s0"),
    (", v[0:1]", ", s[0:1]"),
    (", v0", ", 1.0"),
    (", v4", ", -3"),
    (", v0", ", -|v0|"),
    (", v4", ", -v4"),
    (", v[0:1]", ", |v[0:1]|"),
    (", v0", ", sext(v0)"),
];

const DPP_CONTROLS: [&str; 12] = [
    "quad_perm:[3,0,0,2]",
    "row_shl:3",
    "row_shr:1",
    "row_ror:7",
    "wave_shl:1",
    "wave_rol:1",
    "wave_shr:1",
    "wave_ror:1",
    "row_mirror",
    "row_half_mirror",
    "row_bcast:15",
    "row_bcast:31",
];

const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];

/// Makes some changes to a sample, and keeps those that the assembler takes.
pub fn vary(spec: &'static Spec, form: FormKind, target: &'static Target, random: &mut Random) -> String {
    let mut line = spec.sample(form, target).expect("the chip has this form");
    let keep_if_valid = |line: &mut String, changed: String| {
        if changed != *line && isa_spec::assemble(&changed, Some(target)).is_ok() {
            *line = changed;
        }
    };
    let is_alu =
        spec.format.is_vector_alu() || matches!(spec.format, Format::Sop1 | Format::Sop2 | Format::Sopc);
    for (old, new) in REPLACEMENTS.into_iter().filter(|_| is_alu) {
        if random.random_ratio(1, 5) {
            let changed = line.replacen(old, new, 1);
            keep_if_valid(&mut line, changed);
        }
    }
    line = line.replace("quad_perm:[0,1,2,3]", pick(random, &DPP_CONTROLS));
    for modifier in modifiers(spec, form, random) {
        if random.random() {
            let changed = format!("{line} {modifier}");
            keep_if_valid(&mut line, changed);
        }
    }
    line
}

fn modifiers(spec: &Spec, form: FormKind, random: &mut Random) -> Vec<String> {
    let mut bits = |name: &str, count: usize| {
        format!("{name}:{:?}", (0..count).map(|_| random.random_range(0..2)).collect::<Vec<u8>>())
    };
    let sources = spec.source_count();
    let selectors =
        if spec.has(Flag::ByteSelect) { 4 } else { sources + usize::from(spec.format == Format::Vop3) };
    let is_wide = form != FormKind::Dpp && (form != FormKind::Native || spec.format != Format::Vop2);
    let is_sdwa = form == FormKind::Sdwa;
    let candidates = [
        (spec.has(Flag::OpSel), bits("op_sel", selectors)),
        (spec.has(Flag::OpSelHi), bits("op_sel_hi", sources)),
        (spec.has(Flag::NegHalves), bits("neg_lo", sources)),
        (spec.has(Flag::NegHalves), bits("neg_hi", sources)),
        (spec.has(Flag::MatrixNeg), bits("neg", 3)),
        (is_wide && (spec.has(Flag::Clamp) || spec.has(Flag::ClampFromGfx8)), "clamp".into()),
        (is_wide && spec.has(Flag::Omod), pick(random, &["mul:2", "mul:4", "div:2"]).into()),
        (spec.has(Flag::TruthTable), format!("bitop3:{}", random.random::<u8>())),
        (spec.has(Flag::LaneControls), "fi:1".into()),
        (spec.has(Flag::LaneControls) || form == FormKind::Dpp, "bound_ctrl:1".into()),
        (form == FormKind::Dpp, format!("row_mask:{}", random.random_range(0..16))),
        (form == FormKind::Dpp, format!("bank_mask:{}", random.random_range(0..16))),
        (is_sdwa, format!("dst_sel:{}", pick(random, &SELECTS))),
        (is_sdwa, format!("dst_unused:UNUSED_{}", pick(random, &["PAD", "SEXT", "PRESERVE"]))),
        (is_sdwa, format!("src0_sel:{}", pick(random, &SELECTS))),
        (is_sdwa, format!("src1_sel:{}", pick(random, &SELECTS))),
        (spec.format == Format::Matrix, format!("cbsz:{}", random.random_range(0..5))),
        (spec.format == Format::Matrix, format!("abid:{}", random.random_range(0..16))),
        (spec.format == Format::Matrix, format!("blgp:{}", random.random_range(0..8))),
        (spec.has(Flag::Swizzle), format!("offset:{}", random.random::<u16>())),
        (spec.has(Flag::TwoOffsets), "offset1:1".into()),
        (spec.format == Format::Mubuf && spec.has(Flag::Atomic), pick(random, &["glc", "sc0"]).into()),
    ];
    candidates.into_iter().filter_map(|(applies, modifier)| applies.then_some(modifier)).collect()
}
