//! A launch file's expected results.

use serde::Deserialize;
use simulator::{Arg, ArgReport, Contents, Finding, Kind, Report};
use view::{Element, counted};

use super::buffer::{self, BufferSpec, Layout};

const MOST_DIFFERENCES_SHOWN: usize = 5;

/// As the file states it. An element matches if it is within any one of the three tolerances.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    arg: usize,
    pub equals: BufferSpec,
    /// The element where the values start. Without it they must be the whole buffer.
    #[serde(default)]
    from: Option<usize>,
    #[serde(default)]
    absolute: Tolerance,
    #[serde(default)]
    relative: Tolerance,
    #[serde(default)]
    ulps: u64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
struct Tolerance(f64);

impl TryFrom<f64> for Tolerance {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        let is_valid = (0.0..f64::INFINITY).contains(&value);
        is_valid.then_some(Tolerance(value)).ok_or("a tolerance must be finite and not negative")
    }
}

/// An expectation with its values loaded, and known to fit its buffer.
pub struct Expected {
    stated: Expectation,
    bytes: Vec<u8>,
    /// `None` if the values and the buffer are both raw files.
    element: Option<Element>,
}

impl Expectation {
    pub fn load(&self, args: &[Arg], layouts: &[Layout], seed: u64) -> Result<Expected, String> {
        let failure = |cause: String| format!("the expected result for argument {}: {cause}", self.arg);
        let Some(Arg::Buffer(buffer)) = args.get(self.arg) else {
            return Err(failure("that argument must be given, as a buffer (they are counted from 0)".into()));
        };
        let (bytes, layout) = self.equals.load(buffer::stream(seed, self.arg)).map_err(failure)?;
        let element = layout.element.or(layouts[self.arg].element);
        if element.is_none() && (self.from.is_some() || !self.is_exact()) {
            return Err(failure("a tolerance or `from` needs a type, as in f32@FILE".into()));
        }
        let size = element.map_or(1, Element::size);
        let end = self.from.unwrap_or(0).saturating_mul(size).saturating_add(bytes.len());
        if !bytes.len().is_multiple_of(size) {
            return Err(failure(format!("its {} bytes are not a whole number of elements", bytes.len())));
        } else if end > buffer.len() || (self.from.is_none() && end < buffer.len()) {
            let help = if end < buffer.len() { "; add `from: 0` to compare only the start" } else { "" };
            return Err(failure(format!("it ends at byte {end}, and the buffer at {}{help}", buffer.len())));
        }
        Ok(Expected { stated: self.clone(), bytes, element })
    }

    fn is_exact(&self) -> bool {
        self.absolute.0 == 0.0 && self.relative.0 == 0.0 && self.ulps == 0
    }

    fn accepts(&self, element: Element, want: u64, got: u64) -> bool {
        // Which NaN comes out differs between chips and compilers.
        if want == got || (element.is_nan(want) && element.is_nan(got)) {
            return true;
        }
        let (want_real, got_real) = (element.real(want), element.real(got));
        if self.is_exact() || !want_real.is_finite() || !got_real.is_finite() {
            return false;
        }
        let steps = element.rank(want).abs_diff(element.rank(got));
        let distance = if element.is_float() { (want_real - got_real).abs() } else { steps as f64 };
        steps <= u128::from(self.ulps) || distance <= self.absolute.0.max(self.relative.0 * want_real.abs())
    }
}

pub fn compare(expected: &[Expected], report: &mut Report) {
    // Results of a run that faulted or was cut short say nothing, and must not turn `inconclusive` into `bug`.
    let spoils_results = |kind| {
        use Kind::*;
        matches!(kind, Hang | Trap | MemoryFault | StepBudget | Unsupported | MadeUpInput)
    };
    if !expected.is_empty() && report.findings.iter().any(|finding| spoils_results(finding.kind)) {
        report
            .notes
            .push("the expected results were not compared, since the run faulted or did not finish".into());
        return;
    }
    let mismatches = expected.iter().filter_map(|expected| expected.mismatch(&report.args));
    report.findings.extend(mismatches);
}

impl Expected {
    fn mismatch(&self, args: &[ArgReport]) -> Option<Finding> {
        let arg = &args[self.stated.arg];
        let Contents::Buffer { bytes, garbage, .. } = &arg.contents else {
            unreachable!("a buffer that was given is reported as one");
        };
        let element = Element::of_argument(arg, self.element).or(self.element).unwrap_or(Element::U8);
        let (first, count) = (self.stated.from.unwrap_or(0), self.bytes.len() / element.size());
        let is_garbage = |index| !garbage.is_empty() && element.read(garbage, index) != 0;
        let values = |index| (element.read(&self.bytes, index - first), element.read(bytes, index));
        let mut wrong = (first..first + count).filter(|&index| {
            let (want, got) = values(index);
            is_garbage(index) || !self.stated.accepts(element, want, got)
        });
        let describe = |index| {
            let (want, got) = values(index);
            let show = |bits| format!("{} ({})", element.show(bits), element.show_bits(bits));
            let got =
                if is_garbage(index) { format!("garbage ({})", element.show_bits(got)) } else { show(got) };
            format!("element {index} is {got}, expected {}", show(want))
        };

        let name = arg.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let message = format!("argument {}{name}: {}", self.stated.arg, describe(wrong.next()?));
        let mut details: Vec<_> = wrong.by_ref().take(MOST_DIFFERENCES_SHOWN - 1).map(describe).collect();
        let different = 1 + details.len() + wrong.count();
        details
            .push(format!("wrong: {different} of {}", counted(count as u64, &format!("{element} element"))));
        if args.iter().any(|arg| arg.made_up) {
            details.push("some arguments were not given, and were made up".into());
        }
        Some(Finding { details, ..Finding::new(Kind::Mismatch, message) })
    }
}
