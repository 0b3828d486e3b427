//! The names of registers and special sources, and their operand codes on each chip.

use std::fmt::{self, Write};

use crate::{Feature, Generation, Reg, RegFile, Special, Target};

/// The register pairs whose halves are `NAME_lo` and `NAME_hi`.
const PAIRS: [(&str, Reg); 6] = [
    ("vcc", Reg::VCC),
    ("exec", Reg::EXEC),
    ("flat_scratch", Reg::FLAT_SCRATCH),
    ("xnack_mask", Reg::XNACK_MASK),
    ("tba", Reg::TBA),
    ("tma", Reg::TMA),
];

/// Each may also be written with `src_` in front.
const SPECIALS: [(&str, Special); 9] = [
    ("scc", Special::Scc),
    ("vccz", Special::Vccz),
    ("execz", Special::Execz),
    ("shared_base", Special::SharedBase),
    ("shared_limit", Special::SharedLimit),
    ("private_base", Special::PrivateBase),
    ("private_limit", Special::PrivateLimit),
    ("pops_exiting_wave_id", Special::PopsExitingWaveId),
    ("lds_direct", Special::LdsDirect),
];

impl Reg {
    /// The register with this lower-case name, such as `vcc_lo` or `m0`.
    pub fn named(name: &str) -> Option<Reg> {
        if name == "m0" {
            return Some(Reg::M0);
        }
        PAIRS.iter().find_map(|&(stem, pair)| match name.strip_prefix(stem)? {
            "" => Some(pair),
            "_lo" => Some(Reg::scalar(pair.index, 1)),
            "_hi" => Some(Reg::scalar(pair.index + 1, 1)),
            _ => None,
        })
    }

    fn is_within(self, outer: Reg) -> bool {
        let end = |reg: Reg| reg.index + u16::from(reg.count);
        self.file == outer.file && self.index >= outer.index && end(self) <= end(outer)
    }

    /// Its operand code on a chip that has all of it. VGPRs and AGPRs both start at 256.
    pub fn code(self, target: &Target) -> Option<u16> {
        let generation = target.generation;
        let gfx9 = generation >= Generation::Gfx9;
        let at = |block: Reg, code: u16| self.is_within(block).then(|| code + self.index - block.index);
        match self.file {
            RegFile::Accumulator if !target.has(Feature::Agprs) => None,
            RegFile::Vector | RegFile::Accumulator => {
                (self.index + u16::from(self.count) <= 256).then_some(256 + self.index)
            }
            RegFile::Scalar => match self.index {
                ..104 => at(Reg::scalar(0, target.sgpr_count() as u8), 0),
                104..106 if generation >= Generation::Gfx7 => {
                    at(Reg::FLAT_SCRATCH, if generation == Generation::Gfx7 { 104 } else { 102 })
                }
                106..108 => at(Reg::VCC, 106),
                108..124 if gfx9 => at(Reg::TTMP, 108),
                108..124 => at(Reg { count: 12, ..Reg::TTMP }, 112),
                124 => at(Reg::M0, 124),
                126..128 => at(Reg::EXEC, 126),
                128..130 if target.has(Feature::Xnack) => at(Reg::XNACK_MASK, 104),
                130..132 if !gfx9 => at(Reg::TBA, 108),
                132..134 if !gfx9 => at(Reg::TMA, 110),
                _ => None,
            },
        }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Reg::M0 {
            return f.write_str("m0");
        }
        if let Some((stem, pair)) = PAIRS.iter().find(|(_, pair)| self.is_within(*pair)) {
            let half = if self == pair { "" } else { ["_lo", "_hi"][usize::from(self.index - pair.index)] };
            return write!(f, "{stem}{half}");
        }
        let (prefix, first) = match self.file {
            RegFile::Scalar if self.is_within(Reg::TTMP) => ("ttmp", self.index - Reg::TTMP.index),
            RegFile::Scalar => ("s", self.index),
            RegFile::Vector => ("v", self.index),
            RegFile::Accumulator => ("a", self.index),
        };
        f.write_str(prefix)?;
        if self.count <= 1 {
            return write_number(f, first);
        }
        f.write_char('[')?;
        write_number(f, first)?;
        f.write_char(':')?;
        write_number(f, first + u16::from(self.count) - 1)?;
        f.write_char(']')
    }
}

/// Most of an assembly file is registers, and `write!` takes several times as long.
fn write_number(f: &mut fmt::Formatter, number: u16) -> fmt::Result {
    if number >= 10 {
        write_number(f, number / 10)?;
    }
    f.write_char(char::from(b'0' + (number % 10) as u8))
}

impl Special {
    /// The source with this lower-case name, such as `scc` or `src_shared_base`.
    pub fn named(name: &str) -> Option<Special> {
        let name = name.strip_prefix("src_").unwrap_or(name);
        SPECIALS.iter().find(|(known, _)| *known == name).map(|&(_, special)| special)
    }

    pub(crate) fn with_code(code: u16, target: &Target) -> Option<Special> {
        SPECIALS.iter().map(|&(_, special)| special).find(|special| special.code(target) == Some(code))
    }

    /// Its operand code on a chip that has it.
    pub fn code(self, target: &Target) -> Option<u16> {
        let from_gfx9 = |code| (target.generation >= Generation::Gfx9).then_some(code);
        match self {
            Special::SharedBase => from_gfx9(235),
            Special::SharedLimit => from_gfx9(236),
            Special::PrivateBase => from_gfx9(237),
            Special::PrivateLimit => from_gfx9(238),
            Special::PopsExitingWaveId => from_gfx9(239),
            Special::Vccz => Some(251),
            Special::Execz => Some(252),
            Special::Scc => Some(253),
            Special::LdsDirect => (!target.has(Feature::Gfx90aInsts)).then_some(254),
        }
    }
}

impl fmt::Display for Special {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "src_{}", SPECIALS[*self as usize].0)
    }
}
