//! Seeded property tests of the readers of `--arg`, launch files and `.npy` files.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use simulator::Arg;
use view::{Element, Source};

use super::argument::ArgSpec;
use super::{buffer, file, npy};

fn cases(count: u64) -> impl Iterator<Item = Xoshiro256PlusPlus> {
    (0..count).map(Xoshiro256PlusPlus::seed_from_u64)
}

fn pick<T: Copy>(random: &mut impl Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn load(spec: &str, seed: u64, index: usize) -> Vec<u8> {
    let spec: ArgSpec = spec.parse().unwrap_or_else(|error| panic!("{spec}: {error}"));
    match spec.load(buffer::stream(seed, index)).unwrap().0 {
        Arg::Value(bytes) | Arg::Buffer(bytes) => bytes,
        Arg::Lds(_) => panic!("{spec:?} has no bytes"),
    }
}

/// The text with a few parts cut out or replaced by things that readers trip over.
fn damaged(random: &mut impl Rng, text: &str) -> String {
    let pieces = [
        "",
        "",
        ",",
        ":",
        "=",
        "x",
        "@",
        "-",
        "0x",
        "0",
        "p",
        "e",
        ".",
        "(",
        ")",
        "[",
        "]",
        "\"",
        "'",
        "\\",
        "\n",
        "\r",
        "é",
        "\u{1b}[2J",
        "\u{9b}",
        "\0",
        "nan",
        "18446744073709551616",
        "4294967295",
        "/*",
        "rand",
    ];
    let mut text = text.to_string();
    for _ in 0..random.random_range(1..4) {
        let start = text.floor_char_boundary(random.random_range(0..=text.len()));
        let end = text.floor_char_boundary(start + random.random_range(0..4));
        text.replace_range(start..end, pick(random, &pieces));
    }
    text
}

#[test]
fn values_read_back_as_they_are_shown() {
    for mut random in cases(3000) {
        let element = pick(&mut random, &Element::ALL);
        let bytes: Vec<u8> =
            (0..element.size() * random.random_range(1..5)).map(|_| random.random()).collect();
        let shown = (0..bytes.len() / element.size()).map(|index| match element.read(&bytes, index) {
            bits if element.real(bits).is_nan() || random.random_ratio(1, 4) => element.show_bits(bits),
            bits => element.show(bits),
        });
        let list = shown.collect::<Vec<_>>().join(pick(&mut random, &[",", ", "]));
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        for spec in [format!("{element}:{list}"), format!("buf:{element}={list}"), format!("bytes:{hex}")] {
            assert_eq!(load(&spec, 0, 0), bytes, "{spec}");
        }
    }
}

#[test]
fn generated_buffers_hold_what_they_promise() {
    for element in Element::ALL {
        let reals = |fill: &str, seed, index| {
            let bytes = load(&format!("buf:{element}x100{fill}"), seed, index);
            assert_eq!(bytes.len(), 100 * element.size());
            (0..100).map(|index| element.real(element.read(&bytes, index))).collect::<Vec<_>>()
        };
        assert_eq!(reals("", 0, 0), [0.0; 100]);
        assert_eq!(reals("=7", 0, 0), [7.0; 100]);
        assert_eq!(reals("=iota", 0, 0), (0..100).map(f64::from).collect::<Vec<_>>());
        let random = reals("=rand", 1, 0);
        assert_eq!(random, reals("=rand", 1, 0));
        assert!(random != reals("=rand", 0, 1) && random != reals("=rand", 1, 1));
        assert!(!element.is_float() || random.iter().all(|value| (0.0..1.0).contains(value)));
    }
}

#[test]
fn a_damaged_argument_is_refused_or_within_the_limit() {
    let specs = [
        "u32:5",
        "f16:1,-2.5e3,0x1p-4",
        "bytes:0a00",
        "lds:1024",
        "buf:f64x64=rand",
        "buf:i8=1,2",
        "buf:u8@f",
    ];
    let mut accepted = 0;
    for mut random in cases(20_000) {
        let spec = pick(&mut random, &specs);
        if let Ok(ArgSpec::Buffer(buffer)) = damaged(&mut random, spec).parse() {
            assert!(buffer.size() <= simulator::limits::BUFFER_BYTES);
            accepted += 1;
        }
    }
    assert!(accepted > 100);
}

#[test]
fn a_damaged_launch_file_is_refused_in_printable_text() {
    let clean = r#"Launch(
        version: 1, kernel: "é", mcpu: "tonga", exec: 0xff, groups: [2, 2], simd: avx2, no_checks: true,
        args: ["buf:f32x4=1", "u8:3"], dumps: ["0=out.npy"], // a comment
        expect: [(arg: 0, from: 1, equals: "f32=1,2", relative: 1e-6, absolute: 0, ulps: 2)],
    )"#;
    file::parse(&Source::new("clean.ron".into(), clean.into())).unwrap();
    let mut refused = 0;
    for mut random in cases(2000) {
        let source = Source::new("damaged.ron".into(), damaged(&mut random, clean));
        if let Err(diagnostic) = file::parse(&source) {
            let text = diagnostic.render(Some(&source));
            assert!(text.contains("damaged.ron"), "{text}");
            assert!(!text.contains("\u{1b}[2J") && !text.contains(['\u{9b}', '\0', '\r']), "{text:?}");
            refused += 1;
        }
    }
    assert!(refused > 1000);
}

#[test]
fn a_damaged_npy_header_never_changes_the_data() {
    let (mut clean, data) = (Vec::new(), [7; 24]);
    let header = npy::Header::flat(Element::F32, 6);
    npy::write(&mut clean, &header, &data).unwrap();
    assert_eq!(npy::read(&mut clean.as_slice(), 0).unwrap(), (header, data.to_vec()));
    for mut random in cases(5000) {
        let mut bytes = clean.clone();
        bytes[random.random_range(0..clean.len() - data.len())] = pick(&mut random, b"\0\xff(),'9:1 >");
        bytes.truncate(clean.len() - pick(&mut random, &[0, 0, 0, 1, 140]));
        if let Ok((_, read)) = npy::read(&mut bytes.as_slice(), 0) {
            assert_eq!(read, data);
        }
    }
}

/// Stored launch files depend on it. The value is from a separate SplitMix64 and xoshiro256++.
#[test]
fn random_values_never_change() {
    assert_eq!(load("buf:u64x1=rand", 5, 2), 0xcf3_0b90_dae1_9005_u64.to_le_bytes());
}
