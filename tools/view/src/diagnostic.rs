//! Messages with an excerpt of the source, as a compiler prints them.

use std::cell::OnceCell;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use isa_spec::AsmError;
use simulator::{Finding, Verdict};

use crate::{lanes, printable};

/// Longer lines and messages are cut: nobody reads them, and they cost time to lay out.
const LONGEST_TEXT: usize = 2000;

/// A file that messages point into.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
    /// The lines that say where the code after them comes from, or that end a function.
    landmarks: OnceCell<Vec<u32>>,
}

impl Source {
    pub fn new(name: String, text: String) -> Self {
        Source { name, text, line_starts: OnceCell::new(), landmarks: OnceCell::new() }
    }

    /// A line, counted from 1, without its ending.
    pub fn line(&self, number: u32) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let start = *starts.get(number.checked_sub(1)? as usize)?;
        Some(self.text[start..].lines().next().unwrap_or(""))
    }

    /// What a line of assembly was compiled from, as LLVM's comment on the latest `.loc` says.
    fn origin(&self, number: u32) -> Option<&str> {
        let landmarks = self.landmarks.get_or_init(|| {
            let is_landmark =
                |line: &str| matches!(line.split_ascii_whitespace().next(), Some(".loc" | ".size"));
            (1..)
                .zip(self.text.lines())
                .filter(|(_, line)| is_landmark(line))
                .map(|(number, _)| number)
                .collect()
        });
        let latest = landmarks[..landmarks.partition_point(|&line| line < number)].last()?;
        let (_, comment) = self.line(*latest)?.trim_start().strip_prefix(".loc")?.split_once(';')?;
        // Line 0 marks code that belongs to no line.
        Some(comment.trim()).filter(|place| !place.contains(":0:"))
    }
}

#[derive(Debug)]
struct Mark {
    line: u32,
    /// Bytes in the line. By default, its code without the comment.
    columns: Option<Range<usize>>,
    /// Only the place where the problem shows has none.
    label: Option<String>,
}

#[derive(Debug)]
pub struct Diagnostic {
    level: Level<'static>,
    kind: Option<&'static str>,
    message: String,
    marks: Vec<Mark>,
    /// A heading and its lines.
    footers: Vec<(&'static str, Vec<String>)>,
}

impl Diagnostic {
    fn new(level: Level<'static>, message: impl Into<String>) -> Self {
        Diagnostic { level, kind: None, message: message.into(), marks: Vec::new(), footers: Vec::new() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Diagnostic::new(Level::ERROR, message)
    }

    pub fn note(message: impl Into<String>) -> Self {
        Diagnostic::new(Level::NOTE, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Diagnostic { kind: Some("unsupported"), ..Diagnostic::new(inconclusive(), message) }
    }

    /// Points at some bytes of a line.
    pub fn at(mut self, line: u32, columns: Range<usize>) -> Self {
        self.marks.push(Mark { line, columns: Some(columns), label: None });
        self
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        self.footers("help", help.into())
    }

    fn footers(mut self, heading: &'static str, texts: impl IntoIterator<Item = String>) -> Self {
        self.footers.extend(texts.into_iter().map(|text| (heading, vec![text])));
        self
    }

    fn related(mut self, lines: impl IntoIterator<Item = (u32, String)>) -> Self {
        self.marks.extend(lines.into_iter().map(|(line, label)| Mark {
            line,
            columns: None,
            label: Some(label),
        }));
        self
    }

    /// Ends with a new line.
    pub fn render(&self, source: Option<&Source>) -> String {
        let title = self.level.clone().primary_title(shown(&self.message));
        let mut group = Group::with_title(match self.kind {
            Some(kind) => title.id(kind),
            None => title,
        });
        if let Some(source) = source {
            group = match excerpt(source, &self.marks) {
                Some(excerpt) => group.element(excerpt),
                None => group.element(Origin::path(printable(&source.name))),
            };
        }
        let place = self.marks.iter().find(|mark| mark.label.is_none() && mark.columns.is_none());
        let origin = source.zip(place).and_then(|(source, mark)| source.origin(mark.line));
        let origin = origin.map(|place| ("source", vec![place.to_string()]));
        let footers = origin.iter().chain(&self.footers).map(|(heading, lines)| {
            let lines: Vec<_> = lines.iter().map(|line| shown(line)).collect();
            Level::NOTE.with_name(*heading).message(lines.join("\n"))
        });
        Renderer::styled().render(&[group.elements(footers)]) + "\n"
    }
}

fn inconclusive() -> Level<'static> {
    Level::WARNING.with_name("inconclusive")
}

fn shown(text: &str) -> String {
    match text.floor_char_boundary(LONGEST_TEXT) {
        end if end < text.len() => printable(&text[..end]) + "...",
        _ => printable(text),
    }
}

impl From<&AsmError> for Diagnostic {
    fn from(error: &AsmError) -> Self {
        let start = if error.unsupported { Diagnostic::unsupported } else { Diagnostic::error };
        let mut uses = error.expanded_from.clone();
        // A recursive macro names the same lines again and again.
        uses.sort_unstable();
        uses.dedup();
        start(error.message.clone())
            .at(error.line, error.columns.clone())
            .related(uses.into_iter().map(|line| (line, "expanded from here".to_string())))
            .help(error.help.clone())
    }
}

impl From<&Finding> for Diagnostic {
    fn from(finding: &Finding) -> Self {
        let level = match finding.kind.verdict() {
            Verdict::Bug => Level::ERROR.with_name("bug"),
            _ => inconclusive(),
        };
        let mut diagnostic = Diagnostic::new(level, &finding.message);
        diagnostic.kind = Some(finding.kind.name());
        diagnostic.marks.extend(finding.line.map(|line| Mark { line, columns: None, label: None }));
        let heading = if finding.kind == simulator::Kind::Hang { "EXEC" } else { "lanes" };
        diagnostic.footers.extend(finding.lanes.map(|mask| (heading, lanes::picture(mask).to_vec())));
        let wave = finding.wave.map(|id| {
            let [x, y, z] = id.group;
            format!("first in wave {} of work-group ({x}, {y}, {z})", id.wave)
        });
        diagnostic
            .related(finding.related.clone())
            .footers("note", wave)
            .footers("note", finding.details.clone())
    }
}

/// The marked lines, made printable. Lines that the renderer will fold away are left empty.
fn excerpt(
    source: &Source,
    marks: &[Mark],
) -> Option<Snippet<'static, annotate_snippets::Annotation<'static>>> {
    let mut marks: Vec<_> = marks.iter().filter_map(|mark| Some((mark, source.line(mark.line)?))).collect();
    marks.sort_by_key(|(mark, _)| mark.line);
    let first = marks.first()?.0.line;
    let (mut text, mut next_line, mut line_start) = (String::new(), first, 0);
    let mut annotations = Vec::new();
    for (mark, line) in marks {
        while next_line <= mark.line {
            line_start = text.len();
            // A gap of one line is shown, since folding it would save nothing.
            if mark.line - next_line <= 1 {
                text += &shown(source.line(next_line).unwrap_or(""));
            }
            text.push('\n');
            next_line += 1;
        }
        let columns = mark.columns.clone().unwrap_or_else(|| code_of(line));
        let offset = |column: usize| {
            line_start + printable(&line[..line.floor_char_boundary(column.min(LONGEST_TEXT))]).len()
        };
        let span = offset(columns.start)..offset(columns.end.max(columns.start));
        annotations.push(match &mark.label {
            None => AnnotationKind::Primary.span(span),
            Some(label) => AnnotationKind::Context.span(span).label(shown(label)),
        });
    }
    Some(
        Snippet::source(text)
            .path(printable(&source.name))
            .line_start(first as usize)
            .annotations(annotations),
    )
}

pub(crate) fn code_of(line: &str) -> Range<usize> {
    let comment = [";", "//"].iter().filter_map(|start| line.find(start)).min();
    let code = line[..comment.unwrap_or(line.len())].trim_end();
    code.len() - code.trim_start().len()..code.len()
}
