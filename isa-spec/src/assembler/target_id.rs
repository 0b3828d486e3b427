//! Finds the chip that a file is for. Some files say so only on their last line.

use super::cursor::{Cursor, integer};
use super::error::{Fault, Location, Result, quoted};
use super::lines::{Dialect, SourceLines};
use crate::Target;

pub(super) struct TargetId {
    pub target: &'static Target,
    pub xnack: Option<bool>,
    pub sram_ecc: Option<bool>,
    /// It names a system other than HSA.
    pub is_for_graphics: bool,
}

/// The major, minor and stepping numbers: 9, 0 and 10 for gfx90a.
pub(super) fn version_of(target: &Target) -> [u8; 3] {
    let digits = target.name.trim_start_matches("gfx").trim_end_matches("-generic");
    let mut digits = digits.chars().filter_map(|digit| digit.to_digit(16));
    std::array::from_fn(|_| digits.next().unwrap_or(0) as u8)
}

pub(super) fn choose(
    source: &str,
    given: Option<&'static Target>,
) -> std::result::Result<TargetId, (Location, Fault)> {
    let unstated = TargetId {
        target: given.unwrap_or(Target::DEFAULT),
        xnack: None,
        sram_ecc: None,
        is_for_graphics: false,
    };
    let Some((location, stated)) = stated_id(source) else { return Ok(unstated) };
    let is_for_graphics = stated.starts_with("amdgcn") && !stated.contains("amdhsa");
    match (parse_id(&stated), given) {
        (Ok(Some(id)), _) => Ok(TargetId { target: given.unwrap_or(id.target), is_for_graphics, ..id }),
        (Err(fault), None) => Err((location, fault)),
        _ => Ok(TargetId { is_for_graphics, ..unstated }),
    }
}

/// A target id from the most direct statement that the file has.
fn stated_id(source: &str) -> Option<(Location, String)> {
    let mut lines = SourceLines::new(source);
    let mut fallback = None;
    let mut version = [None; 3];
    while let Some(line) = lines.next_line(Dialect::Assembly) {
        let mut cursor = Cursor::new(&line.text);
        if !matches!(cursor.peek(), Some(b'.' | b'a' | b'm')) {
            continue;
        }
        let word = cursor.word();
        let is = |name: &str| name.eq_ignore_ascii_case(word);
        let location = line.origin.whole;
        let mut id = || cursor.take_rest().trim_matches([':', ' ', '\t', '"', '\'']).to_string();
        if is(".amdgcn_target") || is(".amd_amdgpu_isa") {
            return Some((location, id()));
        } else if is("amdhsa.target") {
            fallback.get_or_insert((location, id()));
        } else if is(".hsa_code_object_isa") {
            let mut numbers = cursor.rest().split(',').map(|number| integer(number.trim()));
            version = std::array::from_fn(|_| numbers.next().flatten());
        } else if let Some(part) = word.trim_start_matches("amd_").strip_prefix("machine_version_")
            && let Some(index) = ["major", "minor", "stepping"].iter().position(|&known| known == part)
            && cursor.eat("=")
        {
            version[index] = integer(cursor.word());
        }
        if let [Some(major @ 1..), Some(minor), Some(stepping)] = version {
            fallback.get_or_insert_with(|| (location, format!("gfx{major}{minor:x}{stepping:x}")));
        }
    }
    fallback
}

/// Reads `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`, or the older `...--gfx906+xnack+sram-ecc`.
fn parse_id(id: &str) -> Result<Option<TargetId>> {
    let after_triple = if id.starts_with("gfx") { Some(id) } else { id.splitn(5, '-').nth(4) };
    let Some(rest) = after_triple else {
        return Err(Fault::new(format!("{} is not a target id", quoted(id)))
            .help("write it like \"amdgcn-amd-amdhsa--gfx900\""));
    };
    let (chip, features) = rest.split_at(rest.find([':', '+']).unwrap_or(rest.len()));
    // Without `-mcpu`, llc writes code for no chip in particular.
    if matches!(chip, "" | "gfx000" | "generic" | "generic-hsa") {
        return Ok(None);
    }
    let setting = |name: &str, old_name: &str| {
        let on = features.contains(&format!(":{name}+")) || features.contains(old_name);
        (on || features.contains(&format!(":{name}-"))).then_some(on)
    };
    // Code object version 2 has a separate number for a chip with XNACK on.
    let renamed = [("gfx901", "gfx900"), ("gfx903", "gfx902"), ("gfx905", "gfx904"), ("gfx907", "gfx906")];
    let with_xnack = renamed.iter().find(|(old, _)| *old == chip).map(|&(_, name)| name);
    let target = Target::find(with_xnack.unwrap_or(chip)).ok_or_else(|| unknown_chip(id, chip))?;
    let xnack = with_xnack.map(|_| true).or(setting("xnack", "+xnack"));
    Ok(Some(TargetId { target, xnack, sram_ecc: setting("sramecc", "+sram-ecc"), is_for_graphics: false }))
}

fn unknown_chip(id: &str, chip: &str) -> Fault {
    let rdna = chip.strip_prefix("gfx1").is_some_and(|rest| rest.len() >= 3);
    if rdna || id.starts_with("r600") {
        return Fault::unsupported(format!("this file is for {}, which is not supported", quoted(chip)))
            .help("the supported chips are gfx6 to gfx9, with gfx908, gfx90a, gfx942 and gfx950");
    }
    Fault::new(format!("unknown chip {}", quoted(chip)))
        .suggest(chip, Target::all().iter().map(|known| known.name))
}
