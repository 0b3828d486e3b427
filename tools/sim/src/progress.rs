//! A line on the terminal that shows how far a long run has come.

use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use simulator::Progress;
use view::counted;

use crate::console;

const INTERVAL: Duration = Duration::from_millis(500);

pub fn watch<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        // If no thread can be had, the run goes on unwatched.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            let (start, mut width) = (Instant::now(), 0);
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let line = describe(progress, start.elapsed());
                width = line.len().max(width);
                console::tell(&format!("\r{line:width$}"));
            }
            if width > 0 {
                console::tell(&format!("\r{:width$}\r", ""));
            }
        });
        work(progress)
    })
}

fn describe(progress: &Progress, elapsed: Duration) -> String {
    let instructions = counted(progress.instructions.load(Relaxed), "instruction");
    let groups = match progress.groups.load(Relaxed) {
        0 | 1 => String::new(),
        all => format!(", {}% of {}", 100 * progress.groups_done.load(Relaxed) / all, counted(all, "group")),
    };
    format!("running for {} s: {instructions}{groups}", elapsed.as_secs())
}

/// A line that work on any thread keeps up to date, at most a few times a second.
pub struct StatusLine {
    /// When it was last drawn, and how wide it is. `None` if there is no terminal.
    drawn: Option<Mutex<(Instant, usize)>>,
}

impl Default for StatusLine {
    fn default() -> Self {
        Self { drawn: io::stderr().is_terminal().then(|| Mutex::new((Instant::now(), 0))) }
    }
}

impl StatusLine {
    pub fn show(&self, line: impl FnOnce() -> String) {
        let drawn = self.drawn.as_ref().and_then(|drawn| drawn.try_lock().ok());
        if let Some(mut drawn) = drawn.filter(|drawn| drawn.0.elapsed() >= INTERVAL) {
            let (line, width) = (line(), drawn.1);
            console::tell(&format!("\r{line:width$}"));
            *drawn = (Instant::now(), width.max(line.len()));
        }
    }

    pub fn clear(&self) {
        let drawn = self.drawn.as_ref().and_then(|drawn| drawn.lock().ok());
        if let width @ 1.. = drawn.map_or(0, |mut drawn| std::mem::take(&mut drawn.1)) {
            console::tell(&format!("\r{:width$}\r", ""));
        }
    }
}

/// Shows how many files are done, while their results are waited for.
pub struct Tally {
    total: usize,
    start: Instant,
}

impl Tally {
    pub fn new(total: usize) -> Tally {
        Tally { total, start: Instant::now() }
    }

    /// The next result, if any more can come. The line is gone again by then, so that results can be printed.
    pub fn wait<T>(&self, results: &mpsc::Receiver<T>, done: usize) -> Option<T> {
        let mut width = 0;
        loop {
            if self.start.elapsed() >= INTERVAL && io::stderr().is_terminal() {
                let line = format!(
                    "checking for {} s: {done} of {}",
                    self.start.elapsed().as_secs(),
                    counted(self.total as u64, "file")
                );
                width = line.len();
                console::tell(&format!("\r{line}"));
            }
            let result = results.recv_timeout(INTERVAL);
            if !matches!(result, Err(RecvTimeoutError::Timeout)) {
                (width > 0).then(|| console::tell(&format!("\r{:width$}\r", "")));
                return result.ok();
            }
        }
    }
}
