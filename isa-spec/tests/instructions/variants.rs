//! Lines made from the table: each row's samples, and those with one thing changed.

use isa_spec::{Class, FormKind, Role, Spec, Target};

/// Each row's samples in each form.
pub fn samples(target: &'static Target) -> impl Iterator<Item = (&'static Spec, FormKind, String)> {
    let forms = move |spec: &'static Spec| {
        FormKind::ALL.into_iter().filter_map(move |form| Some((spec, form, spec.sample(form, target)?)))
    };
    Spec::all().iter().flat_map(forms)
}

const OPERANDS: &str = "v41 v[42:43] v[41:42] v[44:46] v[44:47] a16 a41 a[42:43] a[44:47] s41 s[42:43] s[41:42] s[44:47] \
    s103 vcc vcc_hi m0 exec exec_lo flat_scratch_lo ttmp[4:5] ttmp13 tba_lo off src_shared_base lds_direct \
    0 -16 65 -17 0.5 0.15915494 3.5 0x3c00 0xffff 0x3f800000 0x100000 0xfffffff0 lit(1) -|2.0| neg(1)";

const FIELDS: &str = "0 1 15 16 127 128 0x7fff 0xffff -1 0x10000 1.0";

const MODIFIERS: &str = "clamp mul:2 div:2 op_sel:[1,0] op_sel:[0,1,1] op_sel:[0,0,0,1] op_sel_hi:[0,1] \
    op_sel_hi:[1,0,0] neg_lo:[0,1] neg_hi:[1,0,1] bitop3:0xa7 high fi:1 bound_ctrl:0 row_mask:3 bank_mask:5 \
    dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:WORD_1 src1_sel:BYTE_3 cbsz:1 abid:3 blgp:1 neg:[1,0,1] \
    offset:0 offset:4095 offset:4096 offset:-1 offset:65535 offset0:255 offset1:7 gds glc slc scc sc0 sc1 nt \
    noglc lds tfe addr64 unorm da r128 a16 lwe d16 done vm";

/// Splits a sample into its mnemonic, its operands and its modifiers.
fn split<'a>(spec: &Spec, line: &'a str) -> (&'a str, Vec<&'a str>, &'a str) {
    let (mnemonic, mut rest) = line.split_once(' ').unwrap_or((line, ""));
    let mut next = |class| {
        let end = match class {
            Class::WaitCounts => rest.len(),
            Class::HardwareReg => rest.find(')').unwrap() + 1,
            _ => rest.find([',', ' ']).unwrap_or(rest.len()),
        };
        let operand = &rest[..end];
        rest = rest[end..].trim_start_matches([',', ' ']);
        operand
    };
    let operands = spec.operands().iter().map(|slot| next(slot.class)).collect();
    (mnemonic, operands, rest)
}

/// The samples with an operand replaced, modified or dropped, or a modifier added. Valid or not.
///
/// Rows that agree in all that the parser looks at are varied only once.
pub fn changed(target: &'static Target) -> Vec<String> {
    let mut seen: Vec<(&Spec, FormKind)> = Vec::new();
    let mut lines = Vec::new();
    for (spec, form, sample) in samples(target) {
        if seen
            .iter()
            .any(|&(other, its)| its == form && other.has_syntax_of(spec) && other.reads == spec.reads)
        {
            continue;
        }
        seen.push((spec, form));
        let (mnemonic, operands, modifiers) = split(spec, &sample);
        let join = |operands: &[&str]| format!("{mnemonic} {} {modifiers}", operands.join(", "));
        for (index, slot) in spec.operands().iter().enumerate() {
            let own = operands[index];
            let is_register = !matches!(slot.role, Role::Imm | Role::Target);
            let wrapped = [format!("-{own}"), format!("|{own}|"), format!("sext({own})")];
            let wrapped = wrapped
                .iter()
                .map(String::as_str)
                .filter(|_| is_register && slot.class != Class::InterpParameter);
            for other in if is_register { OPERANDS } else { FIELDS }.split_whitespace().chain(wrapped) {
                lines.push(join(&[&operands[..index], &[other], &operands[index + 1..]].concat()));
            }
            lines.push(join(&[&operands[..index], &operands[index + 1..]].concat()));
        }
        for modifier in MODIFIERS.split_whitespace() {
            // LLVM wants its modifiers in order.
            lines.push(
                match modifier.starts_with("offset") && !modifiers.is_empty() && modifiers != "offen" {
                    true => sample.replace(&format!(" {modifiers}"), &format!(" {modifier} {modifiers}")),
                    false => format!("{sample} {modifier}"),
                },
            );
        }
    }
    lines
}
