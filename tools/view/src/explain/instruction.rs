//! Puts a row of the instruction table into words.

use isa_spec::{
    Class, Cost, Flag, FormKind, Format, Generation, Implicit, OperandSpec, Role, Spec, Target, Type,
};
use simulator::timing::Chip;

use super::field;
use crate::line::{BOLD, DIM, Line, PLAIN, wrapped};

const SUFFIXES: [&str; 4] = ["_e32", "_e64", "_sdwa", "_dpp"];
const COLUMN: usize = 13;

/// What compilers use an instruction for, by how its mnemonic starts. The table says only what it does.
const IDIOMS: [(&str, &str); 12] = [
    (
        "s_and_saveexec",
        "Opens an `if`: lanes whose bit is clear are switched off, and the saved EXEC brings them back later.",
    ),
    (
        "s_or_saveexec",
        "Starts an `else`: the lanes that waited come back, and an `s_xor` then takes off those that ran. With -1, it switches all lanes on.",
    ),
    ("s_andn2_saveexec", "Starts an `else`: the lanes that waited take the place of those that ran."),
    (
        "s_cbranch_execz",
        "Skips code that no lane would execute. It may be left out only if that code does no harm with EXEC = 0.",
    ),
    ("s_cbranch_execnz", "Closes a divergent loop: the wave goes round again while any lane is left."),
    (
        "s_cbranch_vcc",
        "A branch of the whole wave on a vector comparison, so right only if all active lanes agree.",
    ),
    ("s_cbranch_scc", "A uniform branch: the whole wave goes one way, and EXEC stays as it is."),
    ("s_wqm", "On EXEC, it switches on the helper lanes that derivatives need."),
    ("s_waitcnt", "A load's register may not be used until a wait has covered it."),
    ("v_cmpx", "An `if` in one instruction, with nothing saved."),
    ("v_cmp", "Lanes that are off get 0 in the mask, whatever their values."),
    (
        "v_readfirstlane",
        "Moves a value that is the same in all lanes to the scalar unit. With EXEC = 0 it reads lane 0.",
    ),
];

pub(crate) fn idiom(spec: &Spec) -> Option<&'static str> {
    IDIOMS.iter().find(|(start, _)| spec.mnemonic.starts_with(start)).map(|&(_, idiom)| idiom)
}

/// One passage for each meaning that the mnemonic has on some chip.
pub(super) fn explain(word: &str, wanted: Option<&'static Target>, width: usize) -> Option<Vec<Line>> {
    let name = SUFFIXES.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    let mut rows: Vec<(&Spec, &Target)> = Vec::new();
    for target in wanted.into_iter().chain([Target::DEFAULT]).chain(Target::all()) {
        let spec = Spec::find(name, target);
        rows.extend(
            spec.filter(|spec| rows.iter().all(|(known, _)| known.index() != spec.index()))
                .map(|spec| (spec, target)),
        );
    }
    let mut lines = Vec::new();
    match wanted {
        Some(wanted) if rows.first()?.1.name == wanted.name => rows.truncate(1),
        Some(wanted) => {
            lines.extend([Line::new(BOLD, format!("{} has no `{name}`.", wanted.name)), Line::default()])
        }
        None => {}
    }
    for (spec, target) in rows {
        lines.extend(passage(spec, target, width));
        lines.push(Line::default());
    }
    lines.pop().map(|_| lines)
}

fn passage(spec: &'static Spec, target: &Target, width: usize) -> Vec<Line> {
    let mut lines = vec![Line::new(BOLD, spec.mnemonic), Line::default()];
    lines.extend(wrapped(PLAIN, &[spec.description, idiom(spec).unwrap_or("")].join(" "), width));
    lines.push(Line::default());
    let examples = FormKind::ALL.into_iter().filter(|&form| spec.has_form(form, target));
    let examples: Vec<String> = examples.filter_map(|form| spec.sample(form, target)).collect();
    let mut add = |heading: &str, texts: Vec<String>| {
        for (index, text) in texts.iter().filter(|text| !text.is_empty()).enumerate() {
            lines.extend(field(Line::new(DIM, if index == 0 { heading } else { "" }), COLUMN, text, width));
        }
    };
    add("written", examples);
    add("operands", spec.operands().iter().map(|operand| describe_operand(spec, operand)).collect());
    add("implicit", vec![implicit(spec, target)]);
    add("lanes", vec![lanes(spec).into()]);
    add("aliases", vec![spec.aliases.join(", ")]);
    add("chips", vec![chips(spec)]);
    add("cost", vec![cost(spec, target)]);
    let format = format!("{:?}", spec.format).to_uppercase();
    add(
        "encoding",
        spec.opcode(target)
            .map(|opcode| format!("{format}, opcode {opcode} on {}", target.name))
            .into_iter()
            .collect(),
    );
    lines
}

fn describe_operand(spec: &Spec, operand: &OperandSpec) -> String {
    let role = match operand.role {
        Role::CarryOut => "carry".into(),
        role => format!("{role:?}").to_lowercase(),
    };
    let size = match (operand.ty, operand.count) {
        (Type::LaneMask, _) => "one bit for each lane".into(),
        (Type::Words, _) if spec.format == Format::Mimg && operand.class != Class::Sgpr => {
            "as many words as it takes".into()
        }
        (Type::Words, 1) | (Type::B32, _) => "32 bits".into(),
        (Type::Words, count) => format!("{count} words"),
        (Type::B16 | Type::B64 | Type::I64, _) => format!("{} bits", operand.ty.bits()),
        (ty, _) => format!("{ty:?}").to_lowercase().replace("packed", "two of "),
    };
    let place = match operand.class {
        Class::Sgpr => "scalar registers",
        Class::Vgpr | Class::VgprOrLds => "VGPRs",
        Class::Agpr => "AGPRs",
        Class::VgprOrAgpr => "VGPRs or AGPRs",
        Class::Data => "VGPRs, or AGPRs from gfx90a on",
        Class::Accumulator => "AGPRs, or VGPRs from gfx90a on",
        Class::AccumulatorOrInline => "accumulators or an inline constant",
        Class::Source => "VGPRs, scalar registers or a constant",
        Class::ScalarSource | Class::SmemOffset => "scalar registers or a constant",
        Class::ScalarOrInline => "scalar registers or an inline constant",
        Class::VgprOrInline => "VGPRs or an inline constant",
        Class::Literal => "a literal",
        class => return format!("{role}: {}", describe_field(class)),
    };
    let is_read = operand.role == Role::Dst && spec.has(Flag::ReadsDst);
    format!("{role}: {size}, in {place}{}", if is_read { "; its old value matters" } else { "" })
}

/// An operand that is a part of the instruction itself.
fn describe_field(class: Class) -> &'static str {
    match class {
        Class::Branch => "a label",
        Class::WaitCounts => {
            "how many accesses of each kind may still be in flight: vmcnt(N), lgkmcnt(N), expcnt(N)"
        }
        Class::HardwareReg => "hwreg(NAME, FIRST_BIT, BITS)",
        Class::Message => "sendmsg(...)",
        Class::GprIndexMode => "gpr_idx(...), the operands that are indexed",
        Class::Attribute => "an attribute and its channel, such as attr0.x",
        Class::InterpParameter => "p0, p10 or p20",
        Class::ExportTarget => "where the values go, such as mrt0, pos0 or null",
        Class::Imm7 => "a 7-bit number",
        _ => "a 16-bit number",
    }
}

fn implicit(spec: &Spec, target: &Target) -> String {
    let names = |states: &[Implicit]| {
        states.iter().map(|state| format!("{state:?}").to_uppercase()).collect::<Vec<_>>()
    };
    let mut reads = names(spec.reads);
    if spec.has(Flag::BoundedByM0) && !spec.reads.contains(&Implicit::M0) {
        reads.push(if target.generation < Generation::Gfx9 { "M0" } else { "M0 (before gfx9)" }.into());
    }
    let list = |names: Vec<String>| if names.is_empty() { "nothing".into() } else { names.join(", ") };
    format!("reads {}; writes {}", list(reads), list(names(spec.writes)))
}

fn lanes(spec: &Spec) -> &'static str {
    let writes_scalar =
        spec.operand(Role::Dst).is_some_and(|dst| dst.class == Class::Sgpr && dst.ty != Type::LaneMask);
    match spec.format {
        _ if spec.mnemonic.starts_with("s_") => "runs once for the wave, even if EXEC is 0",
        Format::Matrix => "works on all lanes together, whatever EXEC is",
        _ if writes_scalar || spec.mnemonic.starts_with("v_writelane") => {
            "moves one lane's value, even if EXEC is 0"
        }
        _ if spec.operands().is_empty() => "",
        _ => "runs in each lane that is on in EXEC",
    }
}

/// Runs of chips that have the instruction.
fn chips(spec: &Spec) -> String {
    let mut targets: Vec<&Target> = Target::all().iter().collect();
    targets.sort_by_key(|target| target.family as usize);
    let runs = targets.split(|target| !spec.exists_on(target)).filter_map(|run| match run {
        [] => None,
        [first, _, .., last] => Some(format!("{} to {}", first.name, last.name)),
        few => Some(few.iter().map(|target| target.name).collect::<Vec<_>>().join(", ")),
    });
    runs.collect::<Vec<_>>().join(", ")
}

fn cost(spec: &Spec, target: &Target) -> String {
    let unit = match spec.cost {
        Cost::Internal => "needs no execution unit",
        Cost::Branch => "the branch unit; more if it is taken",
        Cost::Message => "a message to hardware outside the compute unit",
        Cost::Salu => "the scalar ALU, one issue slot of 4 cycles",
        Cost::SaluSlow => "the scalar ALU, two issue slots of 4 cycles",
        Cost::ScalarMemory => "the scalar cache; counted by lgkmcnt, and done in any order",
        Cost::Matrix2 => "the matrix unit, 2 passes of 4 cycles",
        Cost::Matrix4 => "the matrix unit, 4 passes of 4 cycles",
        Cost::Matrix8 => "the matrix unit, 8 passes of 4 cycles",
        Cost::Matrix16 => "the matrix unit, 16 passes of 4 cycles",
        Cost::Lds => "LDS; counted by lgkmcnt, and slower if lanes meet in a bank",
        Cost::VectorMemory => "vector memory; counted by vmcnt",
        Cost::Sample => "the texture unit; counted by vmcnt",
        Cost::Export => "the export unit; counted by expcnt",
        _ => "the vector ALU, however few lanes are on",
    };
    let cycles = Chip::for_target(target).vector_cycles(spec);
    cycles.map_or(unit.into(), |cycles| format!("on {}, {cycles} cycles of {unit}", target.name))
}
