//! What a step did, in words and values.

use isa_spec::{Reg, RegFile, Role, Type};
use simulator::trace::{Motion, Touch, Value, WaveTrace};

use super::Run;
use super::masks::{Mask, low_lanes};
use super::names::spell_address;
use crate::line::{BUG, DIM, Line, NAME, PLAIN};
use crate::series::Series;
use crate::{Element, counted};

/// Up to this many lanes, each has its value listed.
const FEW_LANES: usize = 16;

/// One register, or two that hold one value.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub low: Value<'a>,
    pub high: Option<Value<'a>>,
}

/// How to read a register's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Radix {
    /// As the instruction that wrote them means them, or else as they look.
    #[default]
    Auto,
    Integer,
    Float,
    Hex,
}

/// Joins the halves of 64-bit values.
pub(crate) fn paired<'a>(values: impl Iterator<Item = Value<'a>>) -> Vec<Contents<'a>> {
    let mut all: Vec<Contents> = Vec::new();
    for value in values {
        let continues = |Contents { low, high }: &&mut Contents| {
            let is_next = (low.reg.file, low.reg.index + 1) == (value.reg.file, value.reg.index);
            value.is_high
                && !low.is_high
                && high.is_none()
                && is_next
                && (low.step, low.ty) == (value.step, value.ty)
        };
        match all.last_mut().filter(continues) {
            Some(last) => last.high = Some(value),
            None => all.push(Contents { low: value, high: None }),
        }
    }
    all
}

/// What a run of registers holds after some steps.
pub(crate) fn contents(trace: &WaveTrace, reg: Reg, steps: usize) -> Vec<Contents<'_>> {
    paired(singles(reg).filter_map(|reg| trace.value(reg, steps)))
}

pub(crate) fn singles(reg: Reg) -> impl Iterator<Item = Reg> {
    (0..reg.count).map(move |offset| Reg { index: reg.index + u16::from(offset), count: 1, ..reg })
}

impl Contents<'_> {
    pub fn reg(&self) -> Reg {
        Reg { count: 1 + u8::from(self.high.is_some()), ..self.low.reg }
    }

    pub fn is_scalar(&self) -> bool {
        self.low.reg.file == RegFile::Scalar
    }

    /// The lanes, if it is a lane mask. Only in EXEC are helpers told from the other lanes.
    pub fn mask(&self, live: u64) -> Option<Mask> {
        let (low, high) = (self.low, self.high.filter(|_| self.low.ty == Type::LaneMask)?);
        let bits = u64::from(low.words[0]) | u64::from(high.words[0]) << 32;
        let live = if self.reg() == Reg::EXEC { live } else { u64::MAX };
        Some(Mask { garbage: low.garbage | high.garbage << 32, ..Mask::new(bits, live) })
    }

    fn get(&self, lane: usize) -> Option<u64> {
        let high = self.high.map_or(Some(0), |high| high.get(lane))?;
        Some(u64::from(self.low.get(lane)?) | u64::from(high) << 32)
    }

    /// The values of some lanes, all written in one way.
    pub fn texts(&self, lanes: &[usize], radix: Radix) -> Vec<String> {
        let values: Vec<Option<u64>> = lanes.iter().map(|&lane| self.get(lane)).collect();
        let (integer, float) =
            if self.high.is_some() { (Element::I64, Element::F64) } else { (Element::I32, Element::F32) };
        let is_small = |&bits: &u64| integer.integer(bits).abs() < 1 << 24;
        let element = match (radix, self.low.ty) {
            (Radix::Hex, _) => None,
            (Radix::Integer, _) => Some(integer),
            (Radix::Float, _) | (_, Type::F32) => Some(float),
            (_, Type::F64) if self.high.is_some() => Some(float),
            (_, Type::F16) => Some(Element::F16),
            _ if values.iter().flatten().all(is_small) => Some(integer),
            _ => Some(float).filter(|_| self.high.is_none() && looks_like_floats(&values)),
        };
        let show = |bits: u64| element.map_or_else(|| format!("{bits:#x}"), |element| element.show(bits));
        values.into_iter().map(|value| value.map_or("?".into(), show)).collect()
    }

    /// The values of the `shown` lanes, of a wave that is drawn with `lanes`.
    pub fn list(&self, shown: u64, lanes: usize, radix: Radix) -> Line {
        let numbers: Vec<usize> = (0..lanes).filter(|lane| shown >> lane & 1 != 0).collect();
        let texts = self.texts(if self.is_scalar() { &[0] } else { &numbers }, radix);
        let value = |text: &str| if text == "?" { Line::new(BUG, "garbage") } else { Line::new(PLAIN, text) };
        match &texts[..] {
            [] => Line::new(DIM, "unchanged"),
            [only] if self.is_scalar() => value(only),
            _ if lanes <= FEW_LANES => lane_by_lane(&texts, shown, lanes),
            [only] => value(only).with(DIM, format!(" in lane {}", numbers[0])),
            [first, rest @ ..] if rest.iter().all(|text| text == first) => {
                value(first).with(DIM, format!(" in {}", counted(texts.len() as u64, "lane")))
            }
            [first, second, third, .., last] if texts.len() > 6 && self.is_ramp(&numbers) => {
                Line::new(PLAIN, format!("{first}, {second}, {third}, ..., {last}"))
            }
            _ => Line::new(PLAIN, texts.join(", ")),
        }
    }

    fn is_ramp(&self, lanes: &[usize]) -> bool {
        let rise = |pair: &[usize]| Some((self.get(pair[1])?.wrapping_sub(self.get(pair[0])?)) as u32);
        lanes.windows(2).all(|pair| rise(pair).is_some() && rise(pair) == rise(lanes))
    }
}

fn looks_like_floats(values: &[Option<u64>]) -> bool {
    let bytes: Vec<u8> = values.iter().flatten().flat_map(|&bits| (bits as u32).to_le_bytes()).collect();
    Series::new(&bytes, &[], None).is_float()
}

/// A dot stands for each lane that is not shown.
fn lane_by_lane(texts: &[String], shown: u64, lanes: usize) -> Line {
    let mut texts = texts.iter();
    (0..lanes).fold(Line::default(), |line, lane| {
        let line = line.with(
            PLAIN,
            if lane == 0 {
                ""
            } else if lane % 4 == 0 {
                "  "
            } else {
                " "
            },
        );
        match (shown >> lane & 1 != 0).then(|| texts.next()).flatten() {
            Some(text) => line.with(if text == "?" { BUG } else { PLAIN }, text),
            None => line.with(DIM, "."),
        }
    })
}

pub(crate) enum Effect {
    Text(Line),
    /// A mask that takes a row of its own.
    Picture(Reg, Mask),
}

/// What a step wrote, stored and decided. If a lane is given, vector results are that lane's only.
pub(crate) fn of_step(run: &Run, trace: &WaveTrace, step: usize, lane: Option<usize>) -> Vec<Effect> {
    let lanes = run.lanes(trace);
    let assigned =
        |name: String, value: Line| Effect::Text(Line::new(NAME, name).with(DIM, " = ").then(value));
    let mut effects: Vec<Effect> =
        access(trace, step, lane).map(|text| Effect::Text(Line::new(PLAIN, text))).into_iter().collect();
    for result in paired(trace.written(step)) {
        let reg = result.reg();
        effects.push(match (result.mask(trace.live_after(step)), lane) {
            (Some(mask), _) => {
                mask.brief(lanes).map_or(Effect::Picture(reg, mask), |line| assigned(reg.to_string(), line))
            }
            (None, Some(lane)) if !result.is_scalar() && result.low.lanes >> lane & 1 != 0 => {
                assigned(reg.to_string(), Line::new(PLAIN, result.texts(&[lane], Radix::Auto).concat()))
            }
            (None, _) => match result.low.lanes & low_lanes(lanes) {
                written if written == 0 || lane.is_some() && !result.is_scalar() => {
                    Effect::Text(Line::new(DIM, format!("{reg} unchanged")))
                }
                written => assigned(reg.to_string(), result.list(written, lanes, Radix::Auto)),
            },
        });
    }
    if trace.steps[step].writes_scc {
        effects.push(assigned("scc".into(), scc(trace.steps[step].scc)));
    }
    effects.extend(decision(run, trace, step).map(|text| Effect::Text(Line::new(PLAIN, text))));
    effects
}

pub(crate) fn scc(scc: Option<bool>) -> Line {
    scc.map_or(Line::new(BUG, "garbage"), |scc| Line::new(PLAIN, u8::from(scc).to_string()))
}

/// Which way a conditional branch went.
pub(crate) fn decision(run: &Run, trace: &WaveTrace, step: usize) -> Option<&'static str> {
    let (inst, step) = (run.inst(trace, step), &trace.steps[step]);
    inst.operand(Role::Target).filter(|_| inst.spec.mnemonic.starts_with("s_cbranch"))?;
    Some(if step.next.is_none_or(|next| next == step.inst + 1) { "not taken" } else { "taken" })
}

/// The memory that a step used, such as `stores 256 bytes at arg0+0`.
pub(crate) fn access(trace: &WaveTrace, step: usize, lane: Option<usize>) -> Option<String> {
    let is_scalar = trace.written(step).any(|value| value.reg.file == RegFile::Scalar);
    let is_wanted = |touch: &&Touch| is_scalar || lane.is_none_or(|lane| lane == usize::from(touch.lane));
    let mut touches: Vec<&Touch> = trace.touches(step).iter().filter(is_wanted).collect();
    // What moves from memory to LDS is told by where it ends up.
    let motion = touches.last()?.motion;
    touches.retain(|touch| touch.motion == motion);
    let missing =
        touches.iter().filter(|touch| !touch.exists).fold(0u64, |lanes, touch| lanes | 1 << touch.lane);
    touches.sort_by_key(|touch| (touch.area, touch.offset));
    touches.dedup_by_key(|touch| (touch.area, touch.offset));
    let (first, last) = (touches.first()?, touches.last()?);
    let bytes = counted(touches.iter().map(|touch| u64::from(touch.size)).sum(), "byte");
    let is_adjacent =
        |pair: &[&Touch]| pair[1].covers(pair[0].area, pair[0].offset.wrapping_add(pair[0].size.into()));
    let [first, last] = [first, last].map(|touch| spell_address(touch.area, touch.offset));
    let place = if touches.windows(2).all(is_adjacent) {
        format!("at {first}")
    } else {
        format!("from {first} to {last}")
    };
    let verb = match motion {
        Motion::Load => "loads",
        Motion::Store => "stores",
        Motion::Atomic => "updates",
    };
    let outside =
        (missing != 0).then(|| format!(", out of range in {}", counted(missing.count_ones().into(), "lane")));
    Some(format!("{verb} {bytes} {place}{}", outside.unwrap_or_default()))
}
