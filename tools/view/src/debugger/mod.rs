//! The debugger: a place in a recording, the commands that move it, and the screen that shows it.
//!
//! It takes keys and gives lines of text, and knows no terminal. The current step has just been executed.

mod commands;
mod panes;
mod screen;
mod watch;

use std::collections::BTreeSet;

use simulator::trace::{Place, WaveTrace};
use watch::Watch;

use crate::line::{BUG, Line};
use crate::trace::effects::Radix;
use crate::trace::{Remark, Run};

/// How many lines Page Up and Page Down move.
const PAGE: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Left,
    Right,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    Tab,
    Enter,
    Backspace,
    Escape,
    Interrupt,
}

#[derive(PartialEq, Eq)]
enum Mode {
    Keys,
    /// A command is being typed.
    Typing(String),
    Help,
    Quit,
}

pub struct Debugger<'a> {
    run: &'a Run,
    /// In the order in which they happened.
    remarks: Vec<Remark>,
    wave: usize,
    /// Each wave keeps its own place.
    steps: Vec<usize>,
    /// The line of the source that `b` and Enter mean.
    line: u32,
    lane: usize,
    radix: Radix,
    /// Registers that stay on the screen, with all their lanes.
    pinned: Vec<isa_spec::Reg>,
    breakpoints: BTreeSet<u32>,
    watches: Vec<Watch>,
    mode: Mode,
    /// What the last command answered.
    message: Line,
}

impl<'a> Debugger<'a> {
    /// There is none if the wave to follow has no steps.
    pub fn new(run: &'a Run) -> Option<Debugger<'a>> {
        let (recording, mut remarks) = (&run.recording, run.remarks());
        recording.waves[recording.focus].steps.first()?;
        remarks.sort_by_key(|remark| recording.waves[remark.place.wave].steps[remark.place.step].time);
        let mut debugger = Debugger {
            run,
            remarks,
            wave: recording.focus,
            steps: vec![0; recording.waves.len()],
            line: 0,
            lane: 0,
            radix: Radix::Auto,
            pinned: Vec::new(),
            breakpoints: BTreeSet::new(),
            watches: Vec::new(),
            mode: Mode::Keys,
            message: Line::default(),
        };
        debugger.go(debugger.place());
        debugger.lane = debugger.trace().steps[0].exec.trailing_zeros() as usize % 64;
        if let Some(finding) = run.report.findings.first() {
            let hint = if recording.marks.is_empty() { "" } else { "press f to follow " };
            debugger.message = Line::new(BUG, format!("{hint}{}: {}", finding.kind.name(), finding.message));
        }
        Some(debugger)
    }

    pub fn has_quit(&self) -> bool {
        self.mode == Mode::Quit
    }

    pub fn press(&mut self, key: Key) {
        match (std::mem::replace(&mut self.mode, Mode::Keys), key) {
            (Mode::Keys | Mode::Help, Key::Interrupt) | (Mode::Quit, _) => self.mode = Mode::Quit,
            (Mode::Help, _) | (Mode::Typing(_), Key::Escape | Key::Interrupt) => {}
            (Mode::Typing(text), Key::Enter) => self.answer(&text),
            (Mode::Typing(mut text), key) => {
                match key {
                    Key::Char(letter) => text.push(letter),
                    Key::Backspace => drop(text.pop()),
                    _ => {}
                }
                self.mode = Mode::Typing(text);
            }
            (Mode::Keys, key) => self.shortcut(key),
        }
    }

    fn shortcut(&mut self, key: Key) {
        let lanes = self.run.lanes(self.trace());
        match key {
            Key::Char(':') => self.mode = Mode::Typing(String::new()),
            Key::Char('w') => self.mode = Mode::Typing("watch ".into()),
            Key::Char('o') => self.mode = Mode::Typing("who ".into()),
            Key::Char('p') => self.mode = Mode::Typing("print ".into()),
            Key::Up | Key::Char('k') => self.move_line(-1),
            Key::Down | Key::Char('j') => self.move_line(1),
            Key::PageUp => self.move_line(-PAGE),
            Key::PageDown => self.move_line(PAGE),
            Key::Char('[') => self.lane = (self.lane + lanes - 1) % lanes,
            Key::Char(']') => self.lane = (self.lane + 1) % lanes,
            Key::Right | Key::Char('s' | ' ') => self.answer("step"),
            Key::Left | Key::Char('S') => self.answer("step back"),
            Key::Char('e') => self.answer("exec"),
            Key::Char('E') => self.answer("exec back"),
            Key::Char('c') => self.answer("continue"),
            Key::Char('C') => self.answer("continue back"),
            Key::Char('f') => self.answer("finding"),
            Key::Char('F') => self.answer("finding back"),
            Key::Home | Key::Char('g') => self.answer("start"),
            Key::End | Key::Char('G') => self.answer("end"),
            Key::Enter => self.answer("until"),
            Key::Tab => self.answer("wave"),
            Key::Char('b') => self.answer("break"),
            Key::Char('x') => self.answer("format"),
            Key::Char('?') => self.answer("help"),
            Key::Char('q') => self.answer("quit"),
            _ => {}
        }
    }

    fn answer(&mut self, command: &str) {
        if let Err(error) = self.command(command) {
            self.message = Line::new(BUG, error);
        }
    }

    fn move_line(&mut self, distance: i64) {
        let last = self.run.source.text.lines().count().max(1);
        self.line = (i64::from(self.line) + distance).clamp(1, last as i64) as u32;
    }

    fn trace(&self) -> &'a WaveTrace {
        &self.run.recording.waves[self.wave]
    }

    fn step(&self) -> usize {
        self.steps[self.wave]
    }

    fn place(&self) -> Place {
        Place { wave: self.wave, step: self.step() }
    }

    fn go(&mut self, Place { wave, step }: Place) {
        (self.wave, self.steps[wave]) = (wave, step);
        self.line = self.run.inst(self.trace(), step).line;
    }
}
