//! The stream of lines to assemble: the file's own, and those that macros and repetitions produce.

use std::rc::Rc;

use super::cursor::is_name_byte;
use super::error::{Fault, Location, Result};
use super::limits::{MAX_EXPANDED_BYTES, MAX_EXPANDED_LINES, MAX_EXPANSION_DEPTH};
use super::lines::{Dialect, Line, SourceLines};

/// A body to be read some number of times, with values for its parameters.
#[derive(Default)]
pub(super) struct Expansion<'a> {
    pub body: Rc<[Line<'a>]>,
    pub rounds: usize,
    pub parameters: Rc<[String]>,
    /// One for each parameter, round after round.
    pub values: Vec<String>,
    /// The value of `\@`.
    pub serial: Option<usize>,
    /// The value of `\+` in the first round.
    pub first_count: usize,
    pub macro_use: Option<u32>,
    /// How many conditions were open when it began.
    pub condition_depth: usize,
}

struct Frame<'a> {
    expansion: Expansion<'a>,
    lines_read: usize,
}

pub(super) struct Input<'a> {
    source: SourceLines<'a>,
    frames: Vec<Frame<'a>>,
    expanded_lines: usize,
    expanded_bytes: usize,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a str) -> Self {
        Input { source: SourceLines::new(source), frames: Vec::new(), expanded_lines: 0, expanded_bytes: 0 }
    }

    pub fn open_comment(&self) -> Option<Location> {
        self.source.open_comment
    }

    pub fn push(&mut self, expansion: Expansion<'a>) -> Result<()> {
        if self.frames.len() >= MAX_EXPANSION_DEPTH {
            return Err(Fault::fatal(format!(
                "macros and repetitions nest deeper than the limit of {MAX_EXPANSION_DEPTH}"
            )));
        }
        let lines = expansion.rounds.saturating_mul(expansion.body.len().max(1));
        self.expanded_lines = self.expanded_lines.saturating_add(lines);
        if self.expanded_lines > MAX_EXPANDED_LINES {
            return Err(Fault::fatal(format!(
                "macros and repetitions expand to more than the limit of {MAX_EXPANDED_LINES} lines"
            )));
        }
        self.frames.push(Frame { expansion, lines_read: 0 });
        Ok(())
    }

    /// Abandons the innermost expansion, and returns its `condition_depth`.
    pub fn leave(&mut self) -> Option<usize> {
        self.frames.pop().map(|frame| frame.expansion.condition_depth)
    }

    pub fn next_line(&mut self, dialect: Dialect) -> Result<Option<Line<'a>>> {
        while let Some(Frame { expansion, lines_read }) = self.frames.last_mut() {
            let length = expansion.body.len();
            if *lines_read == expansion.rounds * length {
                self.frames.pop();
                continue;
            }
            let mut line = expansion.body[*lines_read % length].clone();
            line.origin.whole.expansion = expansion.macro_use;
            self.expanded_bytes += line.text.len();
            if line.text.contains('\\') {
                let room = MAX_EXPANDED_BYTES.saturating_sub(self.expanded_bytes);
                let text = expansion.substitute(&line.text, *lines_read / length, room);
                self.expanded_bytes += text.len().saturating_sub(line.text.len());
                line.origin.rewritten |= text != line.text;
                line.text = text.into();
            }
            if self.expanded_bytes >= MAX_EXPANDED_BYTES {
                return Err(Fault::fatal(format!(
                    "macros and repetitions expand to more than the limit of {} MiB",
                    MAX_EXPANDED_BYTES >> 20
                )));
            }
            *lines_read += 1;
            return Ok(Some(line));
        }
        Ok(self.source.next_line(dialect))
    }
}

impl Expansion<'_> {
    /// Gives up once the text has grown by more than `room`.
    fn substitute(&self, text: &str, round: usize, room: usize) -> String {
        let mut result = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('\\')
            && result.len() <= text.len() + room
        {
            result.push_str(before);
            let name = &after[..after.bytes().take_while(|&byte| is_name_byte(byte)).count()];
            let consumed = if let Some(index) = self.parameters.iter().position(|known| known == name) {
                result.push_str(&self.values[round * self.parameters.len() + index]);
                name.len()
            } else if let Some(serial) = self.serial.filter(|_| after.starts_with('@')) {
                result.push_str(&serial.to_string());
                1
            } else if after.starts_with('+') {
                result.push_str(&(self.first_count + round).to_string());
                1
            } else if after.starts_with("()") {
                2
            } else {
                result.push('\\');
                0
            };
            rest = &after[consumed..];
        }
        result + rest
    }
}
