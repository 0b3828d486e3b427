//! What programs can be made of.

use std::fmt;
use std::str::FromStr;

use super::dice::Dice;

macro_rules! features {
    ($($variant:ident = $name:literal, $percent:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($variant,)*
        }

        /// Each feature, its name, and the percentage of programs that may use it.
        const TABLE: &[(Feature, &str, usize)] = &[$((Feature::$variant, $name, $percent),)*];
    };
}

features! {
    Branches = "branches", 90;
    Loops = "loops", 85;
    Unstructured = "unstructured", 45;
    Irreducible = "irreducible", 50;
    Switches = "switches", 40;
    Breaks = "breaks", 60;
    EarlyReturns = "early-returns", 35;
    EndlessLoops = "endless-loops", 10;
    NoReturn = "no-return", 3;
    Unreachable = "unreachable", 10;
    BoolPhis = "i1-phis", 60;
    Pressure = "pressure", 3;
    FewRegisters = "few-registers", 5;
    Arguments = "arguments", 20;
    Narrow = "narrow", 45;
    Wide = "wide", 45;
    OddWidths = "odd-widths", 12;
    Vectors = "vectors", 30;
    Division = "division", 25;
    Intrinsics = "intrinsics", 45;
    TargetIntrinsics = "target-intrinsics", 20;
    Idioms = "idioms", 40;
    Floats = "floats", 35;
    Doubles = "doubles", 30;
    Halves = "halves", 20;
    FloatLimits = "float-limits", 40;
    SignedZeros = "signed-zeros", 30;
    SaturatingCasts = "saturating-casts", 50;
Memory = "memory", 65;
    Pointers = "pointers", 35;
    Unaligned = "unaligned", 25;
    Copies = "copies", 12;
    Private = "private", 15;
    Lds = "lds", 20;
    Barriers = "barriers", 50;
    Atomics = "atomics", 20;
    LaneOperations = "lane-operations", 35;
    WholeWave = "whole-wave", 25;
    Calls = "calls", 8;
    Functions = "functions", 10;
    PixelShaders = "pixel-shaders", 25;
    Samples = "samples", 85;
    Kills = "kills", 35;
}

impl Feature {
    pub fn all() -> impl Iterator<Item = Feature> {
        TABLE.iter().map(|&(feature, ..)| feature)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }
}

impl FromStr for Feature {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("unknown feature `{name}`; the features are {}", Features::ALL);
        Feature::all().find(|feature| feature.name() == name).ok_or_else(unknown)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub const ALL: Features = Features((1 << TABLE.len()) - 1);

    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub fn without(self, features: impl IntoIterator<Item = Feature>) -> Features {
        Features(self.0 & !Features::from_iter(features).0)
    }

    /// A random subset.
    pub(super) fn draw(self, dice: &mut Dice) -> Features {
        TABLE
            .iter()
            .filter(|&&(feature, _, chance)| dice.percent(chance) && self.has(feature))
            .map(|row| row.0)
            .collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Features(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Feature::all().filter(|&feature| self.has(feature)).map(Feature::name).collect();
        f.write_str(&names.join(", "))
    }
}
