//! What leaves the process: text on its two streams, and its exit status.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use simulator::Verdict;
use view::{Diagnostic, Source};

/// Over several runs, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Inconclusive,
    BadInput,
    Bug,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Status::Ok,
            Verdict::Inconclusive => Status::Inconclusive,
            Verdict::Bug => Status::Bug,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        ExitCode::from(match status {
            Status::Ok => 0,
            Status::Bug => 1,
            Status::BadInput => 2,
            Status::Inconclusive => 3,
        })
    }
}

/// Bad usage, or input that is unreadable or unsupported, rendered for the user.
#[derive(Debug)]
pub struct Failure(String, Status);

impl Failure {
    pub fn new(diagnostic: Diagnostic, source: Option<&Source>) -> Self {
        Failure(diagnostic.render(source), Status::BadInput)
    }

    pub fn unsupported(message: String, source: Option<&Source>) -> Self {
        Failure(Diagnostic::unsupported(message).render(source), Status::Inconclusive)
    }

    pub fn into_text(self) -> String {
        self.0
    }

    pub fn show(self) -> Status {
        tell(&self.0);
        self.1
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Failure::new(Diagnostic::error(message), None)
    }
}

/// The fewest columns that text is laid out for.
pub const NARROWEST: usize = 50;
/// The columns of text that goes to a file or a pipe.
const PIPE_WIDTH: usize = 110;

/// How many columns standard output has: as `COLUMNS` says, else as the terminal does.
pub fn width() -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    let measured = || io::stdout().is_terminal().then(crossterm::terminal::size)?.ok().map(|size| size.0);
    stated.or_else(measured).filter(|&columns| columns > 0).map_or(PIPE_WIDTH, usize::from).max(NARROWEST)
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes results to standard output. A reader that has left changes neither the runs nor their status.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}
