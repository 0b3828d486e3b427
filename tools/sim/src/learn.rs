//! `sim learn`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Parser};
use simulator::Verdict;
use simulator::trace::{Ending, Scope};
use view::lesson::{self, Lesson};
use view::trace::Run;
use view::{Diagnostic, Source, printable};

use crate::console::{self, Failure, Status};
use crate::launch::{LaunchOptions, Plan};
use crate::{input, trace};

macro_rules! lessons {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../lessons/", $name, ".md")))),*]
    };
}

const LESSONS: [(&str, &str); 14] = lessons![
    "01-lanes",
    "02-conditions",
    "03-if-else",
    "04-loops",
    "05-uniform",
    "06-exec-zero",
    "07-quads",
    "08-kill",
    "09-waitcnt",
    "10-endcf-in-loop-header",
    "11-endcf-phi-copy",
    "12-drop-loop-exit-execz",
    "13-infinite-loop-no-exit",
    "14-wqm-ignores-vcc",
];

/// Far more than any answer needs, and enough to prove a hang.
const MOST_STEPS: u64 = 20_000;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("action").requires("lesson"))]
pub struct LearnCommand {
    /// The lesson to read [default: list them]
    #[arg(value_name = "NUMBER", value_parser = clap::value_parser!(u8).range(1..=LESSONS.len() as i64))]
    lesson: Option<u8>,
    /// Write its exercise to a file in this directory
    #[arg(long, group = "action")]
    start: bool,
    /// Mark an answer by running it [default: the file that --start wrote]
    #[arg(long, group = "action", value_name = "FILE")]
    check: Option<Option<PathBuf>>,
    /// Print a hint
    #[arg(long, group = "action")]
    hint: bool,
    /// Print a solution
    #[arg(long, group = "action")]
    solution: bool,
    /// Print its example, to run or to change
    #[arg(long, group = "action")]
    example: bool,
}

/// Launch options as a lesson writes them.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct Trial {
    #[command(flatten)]
    options: LaunchOptions,
}

impl LearnCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        let parse = |(name, text)| Lesson::parse(name, text).expect("the tests read every lesson");
        let lessons = LESSONS.map(parse);
        let Some(number) = self.lesson.map(usize::from) else { return list(&lessons) };
        let lesson = &lessons[number - 1];
        let text = match self.check {
            Some(path) => return check(lesson, number, &path.unwrap_or_else(|| file_of(lesson))),
            None if self.start => start(lesson, number)?,
            None if self.hint => lesson.hint(console::width()),
            None if self.solution => lesson.solution(),
            None if self.example => {
                format!("; sim trace FILE {}\n{}", lesson.example_options, lesson.example)
            }
            None => show(lesson, number)?,
        };
        console::print(&text).map(|()| Status::Ok)
    }
}

fn file_of(lesson: &Lesson) -> PathBuf {
    format!("{}.s", lesson.name).into()
}

fn read(path: &Path) -> Result<Source, Failure> {
    input::load(path, isa_spec::Wanted::default())
}

/// Progress is kept nowhere but in the exercises themselves, which are marked anew.
fn list(lessons: &[Lesson]) -> Result<Status, Failure> {
    let passes = |lesson| {
        let answer = read(&file_of(lesson)).ok()?;
        Some(matches!(first_failure(lesson, &answer), Ok(None)))
    };
    let marked: Vec<_> = lessons.iter().map(|lesson| (lesson, passes(lesson))).collect();
    let next = marked.iter().position(|&(_, passes)| passes != Some(true));
    let next = next.map(|index| {
        format!("\n{}", lesson::commands(&[(format!("sim learn {}", index + 1), "read the next one")]))
    });
    console::print(&(lesson::contents(&marked) + &next.unwrap_or_default())).map(|()| Status::Ok)
}

fn show(lesson: &Lesson, number: usize) -> Result<String, Failure> {
    let example = run(&Source::new("example".into(), lesson.example.into()), lesson.example_options)?;
    let commands = [
        (
            format!("sim learn {number} --start"),
            &*format!("write the program to {}", file_of(lesson).display()),
        ),
        (format!("sim learn {number} --check"), "mark it, once you have edited it"),
        (format!("sim learn {number} --hint"), "or --solution"),
    ];
    Ok(lesson.show(number, &example, console::width()) + &lesson::commands(&commands))
}

fn start(lesson: &Lesson, number: usize) -> Result<String, Failure> {
    let path = file_of(lesson);
    let written = File::create_new(&path).and_then(|mut file| file.write_all(lesson.start().as_bytes()));
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            format!("{} is already there; delete it to start again", path.display())
        }
        _ => format!("cannot write {}: {error}", path.display()),
    })?;
    let commands = [
        (format!("sim trace {} {}", path.display(), lesson.trials[0]), "see what it does"),
        (format!("sim learn {number} --check"), "mark it"),
    ];
    Ok(format!("Edit {}, and then:\n\n{}", path.display(), lesson::commands(&commands)))
}

fn check(lesson: &Lesson, number: usize, path: &Path) -> Result<Status, Failure> {
    if path == file_of(lesson) && !path.exists() {
        let error = Diagnostic::error(format!("there is no {} here", path.display()));
        return Err(Failure::new(error.help(format!("`sim learn {number} --start` writes it")), None));
    }
    let Some((trial, faults)) = first_failure(lesson, &read(path)?)? else {
        let next = match LESSONS.get(number) {
            Some(_) => format!("Go on with `sim learn {}`.", number + 1),
            None => "That was the last lesson.".into(),
        };
        return console::print(&format!("Lesson {number} is passed. {next}\n")).map(|()| Status::Ok);
    };
    let file = printable(&path.display().to_string());
    let commands = [
        (format!("sim trace {} {trial}", shlex::try_quote(&file).unwrap_or_default()), "see it happen"),
        (format!("sim learn {number} --hint"), "get a hint"),
    ];
    console::print(&format!("Not yet. With {trial}:\n\n{faults}\n{}", lesson::commands(&commands)))
        .map(|()| Status::Bug)
}

/// The first trial that an answer fails, and how.
fn first_failure(lesson: &Lesson, answer: &Source) -> Result<Option<(&'static str, String)>, Failure> {
    let solution = Source::new("solution".into(), lesson.solution());
    for &trial in &lesson.trials {
        let got = run(answer, trial)?;
        let faults = match got.report.verdict() {
            Verdict::Ok if got.recording.waves[0].ending == Ending::Ended => {
                lesson::faults(&got, &run(&solution, trial)?)
            }
            _ => Some(got.summary()),
        };
        if let Some(faults) = faults {
            return Ok(Some((trial, faults)));
        }
    }
    Ok(None)
}

fn run(source: &Source, options: &str) -> Result<Run, Failure> {
    let Trial { options } = Trial::try_parse_from(options.split(' ')).map_err(|error| error.to_string())?;
    let mut plan = Plan::new(options, &[], false)?;
    let mut program = isa_spec::assemble(&source.text, None)
        .map_err(|errors| Failure::new((&errors[0]).into(), Some(source)))?;
    plan.apply_stage(&mut program);
    let launch = simulator::Launch { max_steps: Some(MOST_STEPS), ..plan.launch(None, true) };
    let scope = Scope { steps: MOST_STEPS, ..trace::SCOPE };
    trace::record(source, &program, launch, scope)
}
