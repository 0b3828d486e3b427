//! A line on the terminal that shows how far a long run has come.

use std::io::{self, IsTerminal};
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
