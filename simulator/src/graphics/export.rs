//! `exp`, which sends registers out of the shader.

use std::fmt;

use fearless_simd::Simd;

use super::per_lane;
use crate::alu::{F16, Kernel, Port};
use crate::lanes::{LANES, Words, whole_quads};
use crate::memory::Env;
use crate::op::{Body, Host, Op};
use crate::registers::{Cell, Place, row, scalar};
use crate::wave::Wave;

/// Where an export goes, as the instruction numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportTarget(pub u8);

impl fmt::Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            number @ 0..8 => write!(f, "mrt{number}"),
            8 => f.write_str("mrtz"),
            9 => f.write_str("null"),
            number @ 12..16 => write!(f, "pos{}", number - 12),
            number @ 32.. => write!(f, "param{}", number - 32),
            number => write!(f, "invalid_target_{number}"),
        }
    }
}

/// One execution of `exp`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    pub line: u32,
    pub target: ExportTarget,
    /// Bit `i` is set if channel `i` was sent.
    pub enabled: u8,
    /// The values have 16 bits.
    pub compressed: bool,
    pub done: bool,
    /// `lanes` says which pixels survive.
    pub valid_mask: bool,
    /// EXEC.
    pub lanes: u64,
    /// For each channel, what each lane's register held.
    pub values: [[u32; 64]; 4],
    /// For each channel, the lanes that sent garbage.
    pub garbage: [u64; 4],
}

impl Export {
    /// A value as a float. Only the driver knows if 16-bit values are anything else.
    #[inline(always)]
    pub fn float(&self, channel: usize, lane: usize) -> f32 {
        let bits = self.values[channel][lane];
        if self.compressed { F16::from_bits(bits).to_f32() } else { f32::from_bits(bits) }
    }
}

/// The bits of its register that a channel sends.
fn sent_bits(channel: usize, compressed: bool) -> u32 {
    if compressed { 0xffff << (16 * (channel % 2)) } else { !0 }
}

/// Takes a source for each channel, which is the zero row unless the channel is in `enabled`.
pub(crate) fn kernel(target: u8, enabled: u8, compressed: bool) -> Kernel {
    let ports = [0, 1, 2, 3]
        .map(|channel| Port { used: sent_bits(channel, compressed).into(), ..Port::vector::<u32>() });
    Kernel::new(Host::handler::<Send>, &ports, Port::NONE, Place::None)
        .with(u32::from(target) << 4 | u32::from(enabled))
}

struct Send;

impl Body for Send {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let inst = &env.log.program.insts[op.inst as usize];
        let (modifiers, lanes) = (&inst.modifiers, wave.exec());
        if lanes == 0 && !modifiers.done && !modifiers.vm {
            return true;
        }
        let mut export = Export {
            line: inst.line,
            target: ExportTarget((op.imm >> 4) as u8),
            enabled: op.imm as u8 & 15,
            compressed: modifiers.compr,
            done: modifiers.done,
            valid_mask: modifiers.vm,
            lanes,
            values: [[0; LANES]; 4],
            garbage: [0; 4],
        };
        for channel in (0..4).filter(|channel| op.imm >> channel & 1 != 0) {
            let (row, bits) = (op.sources[channel].low, sent_bits(channel, modifiers.compr));
            let words = wave.registers.row(row);
            export.values[channel] = per_lane(|lane| (words[lane] & bits) >> bits.trailing_zeros());
            export.garbage[channel] = wave.shadow.lanes_using(Cell::Row(row), bits) & lanes
                | wave.shadow.scalars.pair(scalar::EXEC);
        }
        let helpers = whole_quads(wave.covered) & !wave.covered;
        if export.garbage.iter().any(|&lanes| lanes & !helpers != 0) {
            env.log.note(op.inst, |line| format!("line {line} exports garbage to {}", export.target));
        }
        wave.exports.retain(|earlier| (earlier.line, earlier.target) != (export.line, export.target));
        wave.exports.push(export);
        true
    }
}

/// The covered pixels that the last valid mask kept. A shader that sends none leaves that to its epilogue.
pub(crate) fn surviving(wave: &Wave) -> u64 {
    wave.covered
        & wave.exports.iter().rfind(|export| export.valid_mask).map_or(wave.exec(), |export| export.lanes)
}

/// The opaque colours that a wave leaves, and the lanes that have one: from its export to the first render
/// target, or if it exports nothing, from `v0` up.
pub(crate) fn colours(wave: &Wave) -> (Words, u64) {
    let colour = wave.exports.iter().rfind(|export| export.target.0 == 0);
    let mut colours = [0xff00_0000; LANES];
    for channel in 0..3 {
        let values = match colour {
            Some(export) => per_lane(|lane| export.float(channel, lane)),
            None => wave.registers.row(row::VGPRS + channel as u16).map(f32::from_bits),
        };
        for (colour, value) in colours.iter_mut().zip(values) {
            // Adding 2^23 leaves the rounded integer in the low bits.
            let level = if value > 0.0 { value.min(1.0) } else { 0.0 } * 255.0 + 8_388_608.0;
            *colour |= (level.to_bits() & 0xff) << (8 * channel);
        }
    }
    (colours, colour.map_or(if wave.exports.is_empty() { wave.exec() } else { 0 }, |export| export.lanes))
}
