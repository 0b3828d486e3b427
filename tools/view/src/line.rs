//! A line of styled text that knows its width.

use std::fmt;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::printable;

// Only the terminal's own sixteen colours are used, so that text suits light and dark backgrounds alike.
pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const INVERSE: Style = Style::new().invert();
pub(crate) const ON: Style = AnsiColor::Green.on_default();
pub(crate) const HELPER: Style = AnsiColor::Magenta.on_default();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
pub(crate) const CAUSE: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BUG: Style = AnsiColor::Red.on_default().bold();

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    pub(crate) fn new(style: Style, text: impl AsRef<str>) -> Line {
        Line::default().with(style, text)
    }

    /// Adds text, with its control characters spelled out.
    pub(crate) fn with(mut self, style: Style, text: impl AsRef<str>) -> Line {
        let text = printable(text.as_ref()).replace('\t', " ");
        match self.0.last_mut() {
            Some((last, earlier)) if *last == style => earlier.push_str(&text),
            _ => self.0.push((style, text)),
        }
        self
    }

    pub(crate) fn then(mut self, other: Line) -> Line {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn blank(width: usize) -> Line {
        Line::new(PLAIN, " ".repeat(width))
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// At least this wide.
    pub(crate) fn padded(self, width: usize) -> Line {
        let missing = width.saturating_sub(self.width());
        self.then(Line::blank(missing))
    }

    /// At most this wide, with an ellipsis if something is missing.
    pub(crate) fn clipped(mut self, width: usize) -> Line {
        if self.width() <= width {
            return self;
        }
        let mut room = Some(width.saturating_sub(1));
        for (_, text) in &mut self.0 {
            text.retain(|c| {
                room = room.and_then(|room| room.checked_sub(c.width().unwrap_or(0)));
                room.is_some()
            });
        }
        self.with(DIM, if width == 0 { "" } else { "…" })
    }

    /// Exactly this wide.
    pub(crate) fn fitted(self, width: usize) -> Line {
        self.clipped(width).padded(width)
    }

    pub(crate) fn restyled(self, style: Style) -> Line {
        Line(self.0.into_iter().map(|(_, text)| (style, text)).collect())
    }

    /// Keeps bold and inverse text.
    pub fn without_colour(self) -> Line {
        Line(self.0.into_iter().map(|(style, text)| (style.fg_color(None), text)).collect())
    }

    /// Without the spaces at its end.
    pub(crate) fn trimmed(mut self) -> Line {
        while let Some((_, text)) = self.0.last_mut() {
            text.truncate(text.trim_end().len());
            if !text.is_empty() {
                break;
            }
            self.0.pop();
        }
        self
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut spans = self.0.iter().filter(|(_, text)| !text.is_empty());
        spans.try_for_each(|(style, text)| write!(f, "{style}{text}{style:#}"))
    }
}

/// Breaks text between words into lines of at most `width`, as far as the words allow.
pub(crate) fn wrapped(style: Style, text: &str, width: usize) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for word in text.split_whitespace().map(|word| Line::new(style, word)) {
        match lines.pop_if(|last| last.width() + 1 + word.width() <= width) {
            Some(last) => lines.push(last.with(style, " ").then(word)),
            None => lines.push(word),
        }
    }
    lines
}

/// Each line without spaces at its end, and with a line break.
pub(crate) fn joined(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| format!("{}\n", line.trimmed())).collect()
}
