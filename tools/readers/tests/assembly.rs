//! Damaged files give a sound program or sound errors, and never a panic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

#[path = "../../../isa-spec/tests/assembler/samples.rs"]
mod samples;

const FRAGMENTS: &[&str] = &[
    "-1",
    "0",
    "0x7fffffffffffffff",
    "0x8000000000000000",
    "4294967295",
    "65",
    "1.5",
    "1f",
    ".",
    "\"",
    "'",
    "\\",
    "(",
    ")",
    "[",
    ",",
    ":",
    "=",
    "@abs64",
    "@gotpcrel",
    "/*",
    "*/",
    ";",
    "#",
    "\n",
    "\r",
    " ",
    "é",
    "\u{a0}",
    "\u{1500}",
    "\n.endm\n",
    "\n.endr\n",
    "\n.exitm\n",
    "\n.else\n",
    "\n.rept 3\n",
    "\n.data\n",
    "\n.text\n",
    "\n.section .got\n",
    "\n.size code, -1\n",
    "\n.p2align 9\n",
    "\n.type table,@function\n",
    "unknown",
    "{",
    "- ",
];

fn mutate(source: &mut String, rng: &mut Xoshiro256PlusPlus) {
    let (_, donor) = samples::ALL[rng.random_range(0..samples::ALL.len())];
    let at = source.floor_char_boundary(rng.random_range(0..=source.len()));
    let around = |is_end: fn(char) -> bool| {
        let start = source[..at].trim_end_matches(|c| !is_end(c)).len();
        start..source[at..].find(is_end).map_or(source.len(), |length| at + length)
    };
    let (word, line) = (around(|c| !c.is_alphanumeric() && c != '_'), around(|c| c == '\n'));
    let fragment = FRAGMENTS[rng.random_range(0..FRAGMENTS.len())];
    let donated = donor.lines().nth(rng.random_range(0..donor.lines().count())).unwrap();
    match rng.random_range(0..5) {
        0 => source.insert_str(at, fragment),
        1 => source.replace_range(word, fragment),
        2 => source.replace_range(line, ""),
        3 => source.insert_str(line.start, &format!("{donated}\n")),
        _ => source.replace_range(line, donated),
    }
}

#[test]
fn mutated_samples_never_panic() {
    let cases = std::env::var("LANESIM_CASES").map_or(3000, |text| text.parse().unwrap());
    let mut assembled = 0;
    for seed in 0..cases {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut source = samples::ALL[seed as usize % samples::ALL.len()].1.to_string();
        for _ in 0..rng.random_range(1..4) {
            mutate(&mut source, &mut rng);
        }
        let outcome = std::panic::catch_unwind(|| readers::assembles(&source));
        assembled += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")));
    }
    assert!(assembled > cases / 20, "only {assembled} cases reached the linker");
}
