//! Expected values as data. `cases/README.md` describes the files.

use isa_spec::{Reg, RegFile, Target};
use simulator::{Arg, Contents, Dispatch, Launch, SimdLevel, Wave};

use crate::{LANES, assert_none, chip, run_wave, singles};

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check_file(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

files!(scalar, integer, float, convert, modifiers, lanes, lds, buffer, matrix, garbage);

fn check_file(text: &str) {
    let (mut chips, mut complaints) = (Vec::new(), Vec::new());
    let text = text.replace("\n  ", " ");
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(names) = line.strip_prefix("on ") {
            chips = names.split(' ').map(chip).collect();
            continue;
        }
        assert!(!chips.is_empty(), "no chips are named for `{line}`");
        for &target in &chips {
            complaints.extend(
                check_case(line, target).err().map(|fault| format!("{}: {line}\n    {fault}", target.name)),
            );
        }
    }
    assert_none(&complaints);
}

fn check_case(line: &str, target: &'static Target) -> Result<(), String> {
    let (before, outputs) = line.split_once(" => ").ok_or("it has no `=>`")?;
    let (code, inputs) = before.split_once(" :: ").unwrap_or((before, ""));
    let program = isa_spec::assemble(&code.replace("; ", "\n"), Some(target))
        .map_err(|errors| format!("{errors:?}"))?;
    // The baseline and the widest level have the two paths through an operation.
    for simd in [None, Some(SimdLevel::Baseline)] {
        let launch = Launch { simd, args: vec![Arg::Buffer((0..=255).collect())], ..Launch::default() };
        let dispatch = Dispatch::new(&program, launch).map_err(|error| error.to_string())?;
        let group = run_wave(&dispatch, |wave| {
            inputs.split_whitespace().for_each(|fact| Fact::new(fact).make_true(wave))
        });
        let Contents::Buffer { bytes, .. } = &dispatch.into_arguments()[0].contents else { unreachable!() };
        for text in outputs.split_whitespace() {
            Fact::new(text)
                .check(&group.waves()[0], bytes)
                .map_err(|found| format!("not {text}: {found}"))?;
        }
    }
    Ok(())
}

/// `PLACE=VALUES`.
struct Fact<'a> {
    place: &'a str,
    is_about_garbage: bool,
    /// A lane or an offset, with its value.
    values: Vec<(usize, u64)>,
}

impl Fact<'_> {
    fn new(text: &str) -> Fact<'_> {
        let (left, right) = text.split_once('=').unwrap_or_else(|| panic!("`{text}` has no `=`"));
        let (place, first) =
            left.split_once('@').map_or((left, None), |(place, at)| (place, Some(number(at, false))));
        let (place, is_about_garbage) = place.strip_suffix('?').map_or((place, false), |place| (place, true));
        let value = |text: &str, lane: usize| {
            let term = |term: &str| match term.strip_suffix("lane") {
                Some("") => lane as u64,
                Some(factor) => number(factor.trim_end_matches('*'), false).wrapping_mul(lane as u64),
                None => number(term, place.contains(':')),
            };
            text.split('+').map(term).fold(0, u64::wrapping_add)
        };
        let step = if place == "memory" { 4 } else { 1 };
        let values = match first {
            Some(first) => (first as usize..)
                .step_by(step)
                .zip(right.split(','))
                .map(|(at, text)| (at, value(text, at)))
                .collect(),
            None => (0..LANES).map(|lane| (lane, value(right, lane))).collect(),
        };
        Fact { place, is_about_garbage, values }
    }

    /// Each register, lane and word.
    fn words(&self) -> impl Iterator<Item = (Reg, usize, u32)> {
        let reg = register(self.place);
        let count = if reg.file == RegFile::Scalar { 1 } else { LANES };
        singles(reg).zip([0, 32]).flat_map(move |(reg, shift)| {
            self.values.iter().take(count).map(move |&(lane, value)| (reg, lane, (value >> shift) as u32))
        })
    }

    fn make_true(&self, wave: &mut Wave) {
        match self.place {
            "scc" => wave.set_scc(self.values[0].1 != 0),
            "mode" => wave.set_mode(self.values[0].1 as u32),
            _ => self.words().for_each(|(reg, lane, word)| {
                let exists = if self.is_about_garbage {
                    wave.set_garbage(reg, lane, word)
                } else {
                    wave.write(reg, lane, word)
                };
                assert!(exists, "the code does not name {reg}");
            }),
        }
    }

    fn check(&self, wave: &Wave, memory: &[u8]) -> Result<(), String> {
        let same =
            |found: u32, expected: u64| (found == expected as u32).then_some(()).ok_or(format!("{found:#x}"));
        match self.place {
            "scc" => same(wave.scc().into(), self.values[0].1),
            "mode" => same(wave.mode(), self.values[0].1),
            "memory" => self
                .values
                .iter()
                .try_for_each(|&(at, word)| same(u32::from_le_bytes(memory[at..].as_chunks().0[0]), word)),
            _ => self.words().try_for_each(|(reg, lane, word)| {
                let (value, garbage) =
                    wave.read(reg, lane).zip(wave.garbage(reg, lane)).ok_or("no such register")?;
                let holds =
                    if self.is_about_garbage { garbage == word } else { (value, garbage) == (word, 0) };
                holds
                    .then_some(())
                    .ok_or_else(|| format!("lane {lane} of {reg} is {value:#x}, garbage {garbage:#x}"))
            }),
        }
    }
}

fn register(name: &str) -> Reg {
    let file = match &name[..1] {
        _ if name == "vcc" => return Reg::VCC,
        _ if name == "exec" => return Reg::EXEC,
        _ if name == "m0" => return Reg::M0,
        "v" => RegFile::Vector,
        "a" => RegFile::Accumulator,
        _ => RegFile::Scalar,
    };
    let (first, count) = name[1..].split_once(':').map_or((&name[1..], 1), |(first, _)| (&first[1..], 2));
    Reg { file, index: number(first, false) as u16, count }
}

fn number(text: &str, is_wide: bool) -> u64 {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(&digits.replace('_', ""), 16).ok(),
        None if !text.contains(['.', 'i']) => text.parse().ok().map(i64::cast_unsigned),
        None if is_wide => text.parse().ok().map(f64::to_bits),
        None => text.parse().ok().map(|value: f32| value.to_bits().into()),
    };
    bits.unwrap_or_else(|| panic!("`{text}` is no number"))
}
