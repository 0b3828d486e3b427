//! Lessons: their Markdown, how they are shown, and how an answer is marked.
//!
//! A lesson is prose around one `asm` block, the example, whose fence carries its launch options. Its sections
//! `Exercise`, `Hint` and `Trials` follow. The exercise is a `diff` block from the starting point to the solution.

use isa_spec::Reg;
use simulator::trace::WaveTrace;

use crate::explain::WIDEST_PROSE;
use crate::line::{BOLD, DIM, Line, NAME, ON, PLAIN, joined, wrapped};
use crate::trace::masks::{Mask, in_words, low_lanes};
use crate::trace::{Filter, Run, TraceView};

/// Where an exercise that is no shader leaves its result.
const RESULT: Reg = Reg::vector(1, 1);

pub struct Lesson {
    /// Of its file, without the ending.
    pub name: &'static str,
    pub title: &'static str,
    pub example: &'static str,
    pub example_options: &'static str,
    /// Launch options, for each run that an answer must pass.
    pub trials: Vec<&'static str>,
    before_example: &'static str,
    after_example: &'static str,
    task: &'static str,
    diff: &'static str,
    hint: &'static str,
}

impl Lesson {
    pub fn parse(name: &'static str, text: &'static str) -> Option<Lesson> {
        let (title, rest) = text.strip_prefix("# ")?.split_once('\n')?;
        let (before_example, rest) = rest.split_once("```asm ")?;
        let (example_options, rest) = rest.split_once('\n')?;
        let (example, rest) = rest.split_once("```\n")?;
        let (after_example, rest) = rest.split_once("## Exercise\n")?;
        let (task, rest) = rest.split_once("```diff\n")?;
        let (diff, rest) = rest.split_once("```\n")?;
        let (hint, trials) = rest.split_once("## Hint\n")?.1.split_once("## Trials\n")?;
        let trials = trials.trim().lines().map(str::trim).collect();
        Some(Lesson {
            name,
            title,
            example,
            example_options,
            trials,
            before_example,
            after_example,
            task,
            diff,
            hint,
        })
    }

    /// One side of the diff.
    fn program(&self, left_out: char) -> String {
        let lines = self.diff.lines().filter(|line| !line.starts_with(left_out));
        lines.flat_map(|line| [line.get(1..).unwrap_or(""), "\n"]).collect()
    }

    /// The broken program, under its task as a comment.
    pub fn start(&self) -> String {
        let comment = |line: &str| format!("; {line}").trim_end().to_string() + "\n";
        let heading = [self.title, ""].into_iter().chain(self.task.trim_matches('\n').lines());
        heading.map(comment).collect::<String>() + "\n" + &self.program('+')
    }

    pub fn solution(&self) -> String {
        self.program('-')
    }

    pub fn hint(&self, width: usize) -> String {
        joined(prose(self.hint, width))
    }

    /// The whole lesson, with the trace of its example.
    pub fn show(&self, number: usize, example: &Run, width: usize) -> String {
        let heading = Line::new(BOLD, format!("Lesson {number}: {}", self.title));
        let blank = || vec![Line::default()];
        let opening = [vec![heading], blank(), prose(self.before_example, width), blank()];
        let numbered =
            |(line, number): (&str, u32)| Line::new(DIM, format!("{number:>4} ")).with(PLAIN, line);
        let closing = [
            prose(self.after_example, width),
            blank(),
            vec![Line::new(BOLD, "Exercise")],
            blank(),
            prose(self.task, width),
            blank(),
        ];
        let listing = joined(self.example.lines().zip(1..).map(numbered).chain(blank()));
        let trace = TraceView { run: example, filter: &Filter::default(), width }.steps();
        joined(opening.concat()) + &listing + &trace + &joined(closing.concat())
    }
}

/// Paragraphs are filled, with `code` set off. Indented ones stay as they are.
fn prose(text: &str, width: usize) -> Vec<Line> {
    let paragraph = |text: &str| match text.starts_with("    ") {
        true => text.lines().map(|line| Line::new(NAME, line)).collect(),
        false => wrapped(PLAIN, text, width.min(WIDEST_PROSE)),
    };
    text.trim_matches('\n').split("\n\n").map(paragraph).collect::<Vec<_>>().join(&Line::default())
}

/// Commands to type, each with what it does.
pub fn commands(commands: &[(String, &str)]) -> String {
    let column = commands.iter().map(|(command, _)| command.len()).max().unwrap_or(0) + 5;
    joined(
        commands
            .iter()
            .map(|(command, does)| Line::new(NAME, format!("  {command}")).padded(column).with(DIM, does)),
    )
}

/// The lessons, each with whether its exercise has been started and whether it passes.
pub fn contents(lessons: &[(&Lesson, Option<bool>)]) -> String {
    let row = |(&(lesson, passes), number): (&(&Lesson, Option<bool>), u32)| {
        let line = Line::new(BOLD, format!("{number:>3}  ")).with(PLAIN, lesson.title).padded(56);
        passes.map_or(
            line.clone(),
            |passes| if passes { line.with(ON, "passed") } else { line.with(DIM, "started") },
        )
    };
    joined(lessons.iter().zip(1..).map(row))
}

/// What is wrong with an answer, beside its findings, given the solution's run on the same inputs.
pub fn faults(answer: &Run, solution: &Run) -> Option<String> {
    let lines = match solution.recording.is_pixel_shader {
        true => shader_faults(answer, solution),
        false => register_faults(
            &answer.recording.waves[0],
            &solution.recording.waves[0],
            solution.lanes(&solution.recording.waves[0]),
        ),
    };
    (!lines.is_empty()).then(|| joined(lines))
}

fn compared(what: &str, got: Line, wanted: Line) -> Vec<Line> {
    vec![
        Line::new(PLAIN, what),
        Line::new(DIM, "  it is        ").then(got),
        Line::new(DIM, "  should be    ").then(wanted),
    ]
}

fn mask_fault(what: &str, got: u64, wanted: u64, lanes: usize) -> Vec<Line> {
    let row = |bits| Mask::new(bits, u64::MAX).row(0..lanes);
    match got ^ wanted {
        0 => Vec::new(),
        wrong if wrong & low_lanes(lanes) == 0 => {
            vec![Line::new(PLAIN, format!("{what} has lanes on that were never launched"))]
        }
        _ => compared(&format!("{what} is wrong"), row(got), row(wanted)),
    }
}

fn register_faults(answer: &WaveTrace, solution: &WaveTrace, lanes: usize) -> Vec<Line> {
    let [got, wanted] = [answer, solution].map(|trace| {
        let value = trace.value(RESULT, usize::MAX);
        (0..lanes).map(|lane| value?.get(lane)).collect::<Vec<_>>()
    });
    let row = |values: &[Option<u32>]| {
        let texts =
            values.iter().map(|value| value.map_or("  ?".into(), |value| format!("{:>3}", value as i32)));
        Line::new(PLAIN, texts.collect::<Vec<_>>().join(" "))
    };
    let wrong = (0..lanes).filter(|&lane| got[lane] != wanted[lane]).fold(0, |mask, lane| mask | 1 << lane);
    let values = (wrong != 0)
        .then(|| compared(&format!("{RESULT} is wrong in {}", in_words(wrong)), row(&got), row(&wanted)));
    let [got, wanted] =
        [answer, solution].map(|trace| trace.mask(Reg::EXEC, usize::MAX).map_or(0, |(exec, _)| exec));
    [values.unwrap_or_default(), mask_fault("EXEC at the end", got, wanted, lanes)].concat()
}

fn shader_faults(answer: &Run, solution: &Run) -> Vec<Line> {
    let lanes = solution.lanes(&solution.recording.waves[0]);
    let (Some(got), Some(wanted)) =
        (answer.report.graphics.exports.last(), solution.report.graphics.exports.last())
    else {
        return vec![Line::new(PLAIN, "the shader exports nothing")];
    };
    let differs =
        |&lane: &usize| (0..4).any(|channel| got.values[channel][lane] != wanted.values[channel][lane]);
    let wrong = (0..lanes).filter(differs).fold(0, |mask, lane| mask | 1 << lane) & got.lanes & wanted.lanes;
    let colours =
        (wrong != 0).then(|| Line::new(PLAIN, format!("the colour is wrong in {}", in_words(wrong))));
    mask_fault("the export's EXEC", got.lanes, wanted.lanes, lanes).into_iter().chain(colours).collect()
}
