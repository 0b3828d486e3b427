//! Comparisons with LLVM's assembler and with its tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use isa_spec::{Decoder, FormKind, Spec, Target};

use crate::llvm_mc::{self, Assembled};
use crate::{CHIPS, assert_none, chip, decoding, encode, parse, variants};

/// LLVM leaves the suffix off a few instructions, even where that loses their encoding.
fn without_suffix(text: &str) -> String {
    ["_e64", "_sdwa", "_dpp"].iter().fold(text.to_owned(), |text, suffix| text.replacen(suffix, "", 1))
}

#[derive(Debug, PartialEq)]
enum Difference {
    /// With our message.
    WeReject(String),
    WeAccept,
    Bytes {
        ours: Vec<u8>,
        theirs: Vec<u8>,
    },
    Text {
        ours: String,
        theirs: String,
    },
}

fn difference(source: &str, theirs: Option<Assembled>, target: &'static Target) -> Option<Difference> {
    match (parse(source, target), theirs) {
        (Err(_), None) | (Ok(_), Some(Assembled { bytes: None, .. })) => None,
        // The line alone lacks the labels that it uses.
        (Err(error), Some(Assembled { bytes: None, .. })) if error.message.contains("is not defined") => None,
        (Err(error), Some(_)) => Some(Difference::WeReject(error.message)),
        (Ok(_), None) => Some(Difference::WeAccept),
        (Ok(inst), Some(Assembled { text, bytes: Some(bytes) })) => {
            let (our_bytes, our_text) = (encode(&inst, target), inst.display(target).to_string());
            if our_bytes != bytes {
                return Some(Difference::Bytes { ours: our_bytes, theirs: bytes });
            }
            (our_text != text && without_suffix(&our_text) != text)
                .then_some(Difference::Text { ours: our_text, theirs: text })
        }
    }
}

/// Compares acceptance, bytes and printed text, and lists the differences that are not `is_known`.
fn differences(
    lines: &[String],
    target: &'static Target,
    is_known: impl Fn(&str, &Difference) -> bool,
) -> Vec<String> {
    let mut prelude = String::new();
    let mut differences = Vec::new();
    for (line, theirs) in lines.iter().zip(llvm_mc::assemble(lines, target)) {
        if llvm_mc::is_assignment(line) {
            prelude += &format!("{line}\n");
        } else if let Some(difference) = difference(&format!("{prelude}{line}"), theirs, target)
            && !is_known(line, &difference)
        {
            differences.push(format!("{}: {line} => {difference:02x?}", target.name));
        }
    }
    differences
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// On gfx6 and gfx7, LLVM knows `v_add_co_u32` and its kin only in the longer encoding.
fn is_shorter_alias(line: &str, difference: &Difference) -> bool {
    line.contains("_co_u32")
        && matches!(difference, Difference::Bytes { ours, theirs } if ours.len() < theirs.len())
}

/// Where we differ on purpose. docs/instruction-table.md gives the kinds.
fn is_intended(line: &str, difference: &Difference) -> bool {
    match difference {
        Difference::WeReject(message) => {
            let is_cut_to_fit =
                has_any(message, &["must be from", "must be an integer", "does not fit in this 16-bit"]);
            let is_dropped = has_any(line, &["lit(", "buffer_wbl2 nt"])
                || line.starts_with("v_div_scale") && has_any(line, &["clamp", "|"]);
            let is_not_a_register = has_any(line, &["src_", "scc", "lds_direct"]);
            let has_wrong_width = line.contains("_dpp") && has_any(line, &["v41", "v[42:43]"]);
            let takes_off_for_a_symbol = has_any(&line[..2], &["s_", "v_"]) && line.contains(" off");
            is_cut_to_fit
                || is_dropped
                || message.starts_with("expected")
                    && (is_not_a_register || has_wrong_width || takes_off_for_a_symbol)
        }
        // LLVM wants parentheses around a sum between bars.
        Difference::WeAccept if line.contains('|') && line.contains('+') => true,
        // Earlier releases of LLVM take these, or `llc` writes them.
        Difference::WeAccept => {
            line.ends_with(" lds")
                || line.starts_with("image_store")
                || line.starts_with("s_") && line.ends_with("glc")
                || line.contains("lane_b32 m0")
                || line.starts_with("v_cndmask") && has_any(line, &["sext", "neg(1)"])
        }
        Difference::Bytes { .. } => line.contains("atomic") && line.ends_with(" scc"),
        // We write a number where LLVM's notation would lose bits, and `lit` only where it matters.
        Difference::Text { ours, theirs } => {
            has_any(theirs, &["branch", "s_call", "lit("]) || has_any(ours, &["s_waitcnt 0x", "offset:65535"])
        }
    }
}

/// Corners where LLVM's operand types disagree with themselves, so that it is no guide.
fn is_unsettled(line: &str) -> bool {
    let is_16_bit =
        has_any(line, &["16_sdwa", "v_ldexp_f16", "v_madmk_f16", "v_madak_f16", "v_cvt_f32_f16_e64"]);
    let is_scaled = has_any(line, &["v_mfma_scale", "v_cvt_scalef32_sr_pk_fp4_f32"]);
    let has_constant = has_any(line, &[" 0", " -1", " -0", " 3.5", " 65", "|2.0|", "neg(1)"]);
    line.starts_with("v_pk_fmac_f16")
        || line.starts_with("s_cbranch_join src_shared_base")
        || line.starts_with("v_interp_p2_f16") && line.ends_with("op_sel:[0,1,1]")
        || (is_16_bit || is_scaled) && has_constant
        || line.starts_with("s_setreg_imm32") && line.contains('.')
        || line.starts_with("v_ldexp_f16_dpp") && line.contains("sext")
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_row_is_on_the_chips_that_llvm_says() {
    let mut lines = BTreeSet::new();
    for target in CHIPS.map(chip) {
        lines.extend(variants::samples(target).map(|(_, _, line)| line));
        for spec in Spec::all() {
            let Some(sample) = spec.sample(FormKind::Native, target) else { continue };
            lines.extend(spec.aliases.iter().map(|alias| sample.replace(spec.mnemonic, alias)));
        }
    }
    let lines = Vec::from_iter(lines);
    let differences_on = |name: &str| {
        // llc-19 writes these for gfx942 and llvm-mc-19 takes them. Later releases do neither.
        let is_from_llvm_19 = |line: &str| {
            matches!(name, "gfx942" | "gfx9-4-generic")
                && matches!(line, "buffer_wbinvl1" | "buffer_wbinvl1_vol")
        };
        differences(&lines, chip(name), |line: &str, difference: &Difference| {
            is_shorter_alias(line, difference) || *difference == Difference::WeAccept && is_from_llvm_19(line)
        })
    };
    assert_none(&CHIPS.map(differences_on).concat());
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn changed_operands_and_modifiers_agree_with_llvm() {
    let is_known = |line: &str, difference: &Difference| {
        matches!(difference, Difference::Text { .. }) || is_unsettled(line) || is_intended(line, difference)
    };
    let chips = ["gfx600", "gfx700", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx950"].map(chip);
    assert_none(&chips.map(|target| differences(&variants::changed(target), target, is_known)).concat());
}

/// A file of LLVM's tests.
struct TestFile {
    name: String,
    text: String,
}

impl TestFile {
    fn all() -> Vec<TestFile> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/llvm-tests/mc");
        let paths =
            fs::read_dir(folder).expect("../shared has LLVM's tests").map(|entry| entry.unwrap().path());
        let read = |path: &Path| TestFile {
            name: path.file_name().unwrap().to_string_lossy().into(),
            text: fs::read_to_string(path).unwrap(),
        };
        let files: Vec<_> =
            paths.map(|path| read(&path)).filter(|file| file.text.contains("-show-encoding")).collect();
        assert!(!files.is_empty());
        files
    }

    /// Each chip whose bytes the file checks, with the prefixes of its checks.
    fn runs(&self) -> impl Iterator<Item = (&'static Target, Vec<&str>)> {
        fn option<'a>(line: &'a str, name: &str) -> Option<&'a str> {
            line.split(' ').find(|word| word.contains(name))?.split('=').nth(1)
        }
        self.text.lines().filter(|line| line.contains("RUN:") && line.contains("-show-encoding")).filter_map(
            |line| {
                let prefixes = option(line, "-check-prefix").unwrap_or("CHECK").split(',').collect();
                Some((chip(option(line, "-mcpu")?), prefixes))
            },
        )
    }
}

fn statements(text: &str) -> impl Iterator<Item = String> {
    let code = text.lines().filter_map(|line| line.split("//").next()?.split(';').next()).map(str::trim);
    code.filter(|line| {
        !line.is_empty() && !line.ends_with(':') && (!line.starts_with('.') || llvm_mc::is_assignment(line))
    })
    .map(str::to_owned)
}

#[test]
#[ignore = "needs llvm-mc-22 and ../shared"]
fn every_line_of_llvm_tests_agrees_with_llvm() {
    let mut failures = Vec::new();
    for file in TestFile::all() {
        let lines: Vec<_> = statements(&file.text).collect();
        failures.extend(file.runs().flat_map(|(target, _)| differences(&lines, target, is_intended)));
    }
    assert_none(&failures);
}

#[test]
#[ignore = "needs llvm-mc-22 and ../shared"]
fn every_line_of_llvm_tests_decodes_back() {
    let (mut decoded, mut failures) = (0, Vec::new());
    for file in TestFile::all() {
        let lines: Vec<_> = statements(&file.text).collect();
        for (target, _) in file.runs() {
            let mut decoder = Decoder::new(target);
            for Assembled { text, bytes } in llvm_mc::assemble(&lines, target).into_iter().flatten() {
                let Some(bytes) = bytes else { continue };
                // What we refuse or encode otherwise on purpose is the business of the test above.
                let Some(ours) = parse(&text, target).ok().filter(|ours| encode(ours, target) == bytes)
                else {
                    continue;
                };
                match decoding::failure(&mut decoder, &ours, target) {
                    Some(failure) => failures.push(failure),
                    None => decoded += 1,
                }
            }
        }
    }
    println!("{decoded} encodings decode back");
    assert_none(&failures);
    assert!(decoded > 100_000);
}

/// The files are LLVM 18's, so bytes are excused where LLVM 22 no longer gives them either.
#[test]
#[ignore = "needs llvm-mc-22 and ../shared"]
fn llvm_tests_encode_to_their_expected_bytes() {
    let (mut matched, mut excused, mut failures) = (0, 0, Vec::new());
    for file in TestFile::all() {
        for (target, prefixes) in file.runs() {
            let mut prelude: Vec<String> = Vec::new();
            let mut missed = Vec::new();
            // A check is in the same paragraph as its instruction, before it or after it.
            for paragraph in file.text.split("\n\n") {
                let (assignments, lines): (Vec<_>, Vec<_>) =
                    statements(paragraph).partition(|line| llvm_mc::is_assignment(line));
                prelude.extend(assignments);
                let ours = |line: &String| parse(&format!("{}\n{line}", prelude.join("\n")), target).ok();
                let ours: Vec<_> = lines.iter().filter_map(ours).map(|inst| encode(&inst, target)).collect();
                let is_check =
                    |line: &&str| prefixes.iter().any(|prefix| line.starts_with(&format!("// {prefix}:")));
                for expected in paragraph.lines().filter(is_check).filter_map(llvm_mc::byte_list) {
                    if ours.contains(&expected) {
                        matched += 1;
                    } else {
                        assert!(!lines.is_empty(), "{}: no instruction goes with {paragraph}", file.name);
                        missed.push(([&prelude[..], &lines].concat(), expected));
                    }
                }
            }
            let lines: Vec<_> = missed.iter().flat_map(|(lines, _)| lines.clone()).collect();
            let mut theirs = llvm_mc::assemble(&lines, target).into_iter();
            for (lines, expected) in missed {
                let results: Vec<_> = theirs.by_ref().take(lines.len()).flatten().collect();
                if results.iter().any(|result| result.bytes.as_ref() == Some(&expected)) {
                    failures.push(format!(
                        "{} on {}: {:?} => not {expected:02x?}",
                        file.name,
                        target.name,
                        lines.last()
                    ));
                } else {
                    excused += 1;
                }
            }
        }
    }
    println!("{matched} encodings match, and {excused} have changed since LLVM 18");
    assert_none(&failures);
    assert!(matched > 50 * excused);
}
