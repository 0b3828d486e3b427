//! What image and typed buffer instructions return. The expected values are worked out by hand, from Vulkan's
//! rules for texel filtering and format conversion and from the manual's descriptors.
//!
//! `;= v4 A B ...` gives lane 0 of `v4` and of the registers after it, and `;=5` lane 5. A value is hexadecimal
//! bits, a float, a float in 255ths as in `60/`, or `?` for garbage.

use isa_spec::Reg;
use simulator::graphics::Picture;
use simulator::{Arg, Kind, Launch, Report, SimdLevel};

use crate::{Case, assemble, cases, run};

/// `set` fills VGPRs, `image` makes a descriptor in `s[8:15]`, `sampler` one in `s[16:19]`, and `buffer` one in
/// `s[0:3]`. The words of `s[24:31]` are no descriptor.
const MACROS: &str = include_str!("macros.s");

/// Red is 60 times x, green 60 times y, and blue is full where their sum is odd. So the next level has 30
/// and 150 for red and green and 128 for blue, and the last 90, 90 and 128.
fn picture() -> Picture {
    let pixel = |i: u8| [60 * (i % 4), 60 * (i / 4), 255 * ((i % 4 + i / 4) % 2), 255];
    Picture { width: 4, height: 4, rgba: (0..16).flat_map(pixel).collect() }
}

impl Case {
    fn report(&self, simd: SimdLevel) -> Report {
        let program = assemble(&format!("{MACROS}{}", self.source), self.target, None);
        let args = vec![Arg::Buffer(vec![0; 256])];
        run(&program, Launch { args, texture: Some(picture()), simd: Some(simd), ..Launch::default() })
    }

    fn check(&self, report: &Report, expectation: &str) {
        let (lane, rest) = expectation.split_once(" v").unwrap();
        let (lane, mut words) = (lane.parse().unwrap_or(0), rest.split_whitespace());
        for (index, want) in (words.next().unwrap().parse().unwrap()..).zip(words) {
            let register =
                report.registers.iter().find(|register| register.reg == Reg::vector(index, 1)).unwrap();
            let (bits, is_garbage) = (register.values[lane], register.garbage >> lane & 1 != 0);
            let got = f32::from_bits(bits);
            let matches = match (want.strip_prefix("0x"), want.strip_suffix('/')) {
                _ if want == "?" || is_garbage => want == "?" && is_garbage,
                (Some(digits), _) => u32::from_str_radix(digits, 16) == Ok(bits),
                (_, Some(level)) => (255.0 * got - level.parse::<f32>().unwrap()).abs() < 1e-3,
                _ => want.parse() == Ok(got),
            };
            assert!(matches, "{}: v{index} is {bits:#x}, {got} or {}/, not {want}", self.name, 255.0 * got);
        }
    }
}

fn check_all(text: &str) {
    for case in cases(text) {
        let mut reports = SimdLevel::available().into_iter().map(|simd| case.report(simd));
        let report = reports.next().unwrap();
        let mut kinds = report.findings.iter().map(|finding| finding.kind);
        assert!(kinds.all(|kind| matches!(kind, Kind::Waitcnt | Kind::Hazard)), "{}: {report:#?}", case.name);
        let expectations: Vec<_> =
            case.source.lines().filter_map(|line| Some(line.split_once(";=")?.1)).collect();
        assert!(!expectations.is_empty(), "{} expects nothing", case.name);
        expectations.into_iter().for_each(|expectation| case.check(&report, expectation));
        assert!(reports.all(|other| other == report), "{} depends on the SIMD level", case.name);
    }
}

#[test]
fn images() {
    check_all(include_str!("images.txt"));
}

#[test]
fn typed_buffers() {
    check_all(include_str!("buffers.txt"));
}
