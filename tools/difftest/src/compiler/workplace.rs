//! A directory and a process group for one run of a compiler. Neither outlives the run, or this process.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;

pub struct Workplace {
    directory: TempDir,
    /// It leads the group. There is none on a system without process groups or `/bin/sh`.
    watchdog: Option<Child>,
}

impl Workplace {
    pub fn new() -> io::Result<Workplace> {
        let directory = tempfile::tempdir()?;
        Ok(Workplace { watchdog: start_watchdog(&directory), directory })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Starts a program, which is killed with all that it starts when the workplace is dropped.
    pub fn start(&self, command: &mut Command) -> io::Result<Child> {
        #[cfg(unix)]
        if let Some(watchdog) = &self.watchdog {
            std::os::unix::process::CommandExt::process_group(command, watchdog.id().cast_signed());
        }
        command.spawn()
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        if let Some(watchdog) = &mut self.watchdog {
            // Either fails only if the watchdog is gone already.
            let _ = watchdog.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
            let _ = watchdog.wait();
        }
    }
}

/// Ctrl-C does not reach another process group. So its leader waits on a pipe from this process, which closes
/// however that ends. Unlike a signal handler, this also covers SIGKILL, and leaves `nohup` working.
#[cfg(unix)]
fn start_watchdog(directory: &TempDir) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    const SCRIPT: &str = r#"read -r line || rm -rf -- "$1"; kill -s KILL 0"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT, "watchdog"]).arg(directory.path()).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn start_watchdog(_: &TempDir) -> Option<Child> {
    None
}
