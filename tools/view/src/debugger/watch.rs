//! What `continue` stops for, beside breakpoints.

use std::fmt;

use isa_spec::Reg;
use simulator::trace::{Area, Motion, WaveTrace};

use crate::trace::masks::low_lanes;
use crate::trace::names::{self, spell_address};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Watch {
    /// A change of its value, in one lane or in any.
    Register(Reg, Option<usize>),
    /// A store or an atomic to the byte.
    Address(Area, i64),
    /// Its being switched on or off.
    Lane(usize),
}

impl Watch {
    /// `lane` reads the number of a lane.
    pub fn parse(words: &[&str], lane: impl Fn(&str) -> Result<usize, String>) -> Result<Watch, String> {
        match *words {
            ["lane", number] => Ok(Watch::Lane(lane(number)?)),
            [name, number] | [name, "lane", number] => {
                Ok(Watch::Register(names::register(name)?, Some(lane(number)?)))
            }
            [name] => match names::address(name) {
                Some((area, offset)) => Ok(Watch::Address(area, offset)),
                None => Ok(Watch::Register(names::register(name)?, None)),
            },
            _ => Err("watch what? Such as v1, v1 3, lane 3, arg0+16 or lds+4".into()),
        }
    }

    /// What a step did to the watched thing, if anything.
    pub fn event(self, trace: &WaveTrace, step: usize) -> Option<String> {
        match self {
            Watch::Register(reg, lane) => {
                let lanes = lane.map_or(low_lanes(64), |lane| 1 << lane);
                let mut written = trace.written(step).filter(|value| value.reg.overlaps(reg));
                let changes = written.any(|new| {
                    let old = trace.value(new.reg, step);
                    (0..64).any(|lane| {
                        lanes >> lane & 1 != 0 && old.map(|old| old.get(lane)) != Some(new.get(lane))
                    })
                });
                changes.then(|| format!("{self} changes"))
            }
            Watch::Address(area, offset) => {
                let mut stores = trace.touches(step).iter().filter(|touch| touch.motion != Motion::Load);
                let touch = stores.rfind(|touch| touch.covers(area, offset))?;
                Some(format!(
                    "lane {} leaves {:#x} at {}",
                    touch.lane,
                    touch.value,
                    spell_address(area, touch.offset)
                ))
            }
            Watch::Lane(lane) => {
                match [trace.steps[step].exec, trace.exec_after(step)].map(|exec| exec >> lane & 1) {
                    [0, 1] => Some(format!("lane {lane} is switched on")),
                    [1, 0] => Some(format!("lane {lane} is switched off")),
                    _ => None,
                }
            }
        }
    }
}

impl fmt::Display for Watch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Watch::Register(reg, None) => write!(f, "{reg}"),
            Watch::Register(reg, Some(lane)) => write!(f, "{reg} in lane {lane}"),
            Watch::Address(area, offset) => f.write_str(&spell_address(area, offset)),
            Watch::Lane(lane) => write!(f, "lane {lane}"),
        }
    }
}
