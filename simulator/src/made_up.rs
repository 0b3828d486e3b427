//! Inputs that the user left out, and garbage. Each value is a function of the seed and of its place only.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::alu::{F16, Float};
use crate::lanes::Row;

/// What kind of number suits a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// A word of unknown use. It may be a count, so it is small.
    Integer,
    Byte,
    Short,
    Long,
    Half,
    Float,
    Double,
}

impl Flavour {
    /// From a source language's name for a type, or for a pointer to it.
    pub fn of_type(name: &str) -> Flavour {
        let name = name.trim_end_matches(|c: char| c == '*' || c == ' ' || c.is_ascii_digit());
        match name.rsplit(' ').next().unwrap_or(name) {
            "char" | "uchar" | "bool" => Flavour::Byte,
            "short" | "ushort" => Flavour::Short,
            "long" | "ulong" => Flavour::Long,
            "half" => Flavour::Half,
            "float" => Flavour::Float,
            "double" => Flavour::Double,
            _ => Flavour::Integer,
        }
    }

    fn size(self) -> usize {
        match self {
            Flavour::Byte => 1,
            Flavour::Short | Flavour::Half => 2,
            Flavour::Integer | Flavour::Float => 4,
            Flavour::Long | Flavour::Double => 8,
        }
    }
}

/// One set of made-up inputs.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub seed: u64,
    /// Later attempts are tried when the first goes wrong, and have smaller numbers.
    pub attempt: u32,
    /// Tracks them as garbage, to see what they decide.
    pub count_as_garbage: bool,
}

/// Made-up values come in runs of this many bytes, each from its own generator.
const RUN: usize = 4096;

fn generator(seed: u64, place: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(Xoshiro256PlusPlus::seed_from_u64(seed).next_u64() ^ place)
}

/// A number that stands for some words, whatever the seed.
pub fn identity(words: &[u32]) -> u64 {
    words.iter().fold(0, |sum, &word| generator(sum, word.into()).next_u64())
}

impl Inputs {
    pub fn generator(&self, place: u64) -> Xoshiro256PlusPlus {
        generator(self.seed.wrapping_add(u64::from(self.attempt) << 56), place)
    }

    /// The bytes from `place` on.
    pub fn bytes(&self, place: u64, len: usize, flavour: Flavour) -> Vec<u8> {
        let mut bytes = vec![0; len];
        for (run, start) in bytes.chunks_mut(RUN).zip((place..).step_by(RUN)) {
            let mut random = self.generator(start);
            // Words are by far the commonest, and get a loop of their own.
            let (words, rest) =
                if flavour == Flavour::Integer { run.as_chunks_mut() } else { (&mut [][..], run) };
            words.fill_with(|| (self.value(random.next_u32(), Flavour::Integer) as u32).to_le_bytes());
            for element in rest.chunks_mut(flavour.size()) {
                let bits = self.value(random.next_u32(), flavour);
                element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
            }
        }
        bytes
    }

    pub fn row(&self, place: u64, flavour: Flavour) -> Row {
        Row(bytemuck::pod_read_unaligned(&self.bytes(place, size_of::<Row>(), flavour)))
    }

    /// A by-value argument. Most are sizes, so the first attempt keeps them away from zero.
    pub fn argument(&self, place: u64, len: usize, flavour: Flavour) -> Vec<u8> {
        let flavour = if flavour == Flavour::Integer && len == 8 { Flavour::Long } else { flavour };
        let mut bytes = self.bytes(place, len, flavour);
        if self.attempt == 0 && matches!(flavour, Flavour::Integer | Flavour::Long) {
            bytes.iter_mut().step_by(flavour.size()).for_each(|low| *low = 16 + *low % 48);
        }
        bytes
    }

    #[inline(always)]
    fn value(&self, random: u32, flavour: Flavour) -> u64 {
        let (kind, number) = (random % 8, random >> 3);
        let largest = 64 >> (2 * self.attempt).min(6);
        let [small, any] = [largest.min(8), largest].map(|limit: u32| number & (limit - 1));
        let integer = [0, 1, largest - number % 2, small, small, any, any, any][kind as usize];
        // A number may be an offset for an atomic, so one attempt keeps all of them aligned.
        let aligned =
            if self.attempt == 2 && matches!(flavour, Flavour::Integer | Flavour::Long) { 8 } else { 1 };
        let real = if kind < 3 { f64::from(integer.min(2)) } else { f64::from(number % 257) / 16.0 - 8.0 };
        match flavour {
            Flavour::Half => F16::nearest(real).bits(),
            Flavour::Float => f32::nearest(real).bits(),
            Flavour::Double => real.bits(),
            _ => (integer * aligned).into(),
        }
    }

    /// Garbage, which does not change with the attempt.
    pub fn garbage(&self, place: u64) -> Row {
        let mut random = generator(!self.seed, place);
        Row::from_fn(|_| random.next_u32())
    }
}
