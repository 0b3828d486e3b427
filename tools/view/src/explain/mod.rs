//! Answers to `sim explain`: instructions from the table, and findings and terms from `topics.txt`.

mod instruction;

use isa_spec::{Spec, Target};

pub(crate) use instruction::idiom;

use crate::line::{BOLD, Line, NAME, PLAIN, joined, wrapped};
use crate::{Diagnostic, did_you_mean, listed};

const TOPICS: &str = include_str!("topics.txt");
const MOST_LISTED: usize = 24;
/// Prose is hard to read in longer lines.
pub(crate) const WIDEST_PROSE: usize = 96;

/// A kind of finding, or a term. In the file it is `## name, alias: summary` and then paragraphs.
struct Topic {
    names: Vec<&'static str>,
    summary: &'static str,
    text: &'static str,
}

/// The sections of the file, each with its title.
fn topics() -> impl Iterator<Item = (&'static str, Vec<Topic>)> {
    let topic = |entry: &'static str| {
        let (heading, text) = entry.split_once('\n')?;
        let (names, summary) = heading.split_once(": ")?;
        Some(Topic { names: names.split(", ").collect(), summary, text })
    };
    TOPICS.trim_start_matches("# ").split("\n# ").filter_map(move |section| {
        let mut entries = section.split("\n## ");
        Some((entries.next()?.trim(), entries.filter_map(topic).collect()))
    })
}

/// What can be explained.
pub fn contents(width: usize) -> String {
    let mut lines = wrapped(
        PLAIN,
        "Name an instruction, as in `sim explain s_and_saveexec_b64`, or one of these.",
        width,
    );
    for (title, topics) in topics() {
        lines.extend([Line::default(), Line::new(BOLD, title)]);
        for topic in topics {
            lines.extend(field(Line::new(NAME, topic.names[0]), 20, topic.summary, width));
        }
    }
    joined(lines)
}

/// Explains a mnemonic, a kind of finding or a term. A mnemonic is taken as the chip has it, if one is given.
pub fn explain(word: &str, target: Option<&'static Target>, width: usize) -> Result<String, Diagnostic> {
    let (word, width) = (word.to_lowercase(), width.min(WIDEST_PROSE));
    let topics: Vec<Topic> = topics().flat_map(|(_, topics)| topics).collect();
    if let Some(topic) = topics.iter().find(|topic| topic.names.contains(&word.as_str())) {
        let mut lines = wrapped(BOLD, &format!("{}: {}", topic.names[0], topic.summary), width);
        for paragraph in topic.text.trim().split("\n\n") {
            lines.push(Line::default());
            lines.extend(wrapped(PLAIN, paragraph, width));
        }
        return Ok(joined(lines));
    }
    if let Some(lines) = instruction::explain(&word, target, width) {
        return Ok(joined(lines));
    }
    let mut names: Vec<&str> = Spec::all().iter().map(|spec| spec.mnemonic).collect();
    names.extend(topics.iter().flat_map(|topic| &topic.names));
    names.sort_unstable();
    names.dedup();
    let containing: Vec<_> = names.iter().filter(|name| word.len() > 2 && name.contains(&word)).collect();
    let help = match containing.len() {
        0 | 1 => did_you_mean(&word, names.iter().copied()),
        _ => Some(format!("these contain it: {}", listed(containing, MOST_LISTED))),
    };
    let help = help.unwrap_or_else(|| "`sim explain` lists the findings and terms".into());
    Err(Diagnostic::error(format!("`{word}` is no instruction, finding or term")).help(help))
}

/// A heading, and text that starts at a column beside it.
fn field(heading: Line, column: usize, text: &str, width: usize) -> Vec<Line> {
    let mut heading = Some(Line::blank(2).then(heading));
    let lines = wrapped(PLAIN, text, width.saturating_sub(column));
    lines.into_iter().map(|line| heading.take().unwrap_or_default().padded(column).then(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_table_is_explained() {
        for spec in Spec::all() {
            let target = Target::all().iter().find(|target| spec.exists_on(target));
            let text = explain(spec.mnemonic, target, usize::MAX).unwrap();
            let first_word = spec.description.split(' ').next().unwrap();
            assert!(text.contains(first_word) && text.contains(target.unwrap().name), "{text}");
        }
    }

    /// The names are read from the simulator's source, so that a new kind cannot be forgotten.
    #[test]
    fn every_kind_of_finding_is_explained() {
        let source = include_str!("../../../../simulator/src/report.rs");
        let arms = source.lines().filter(|line| line.trim_start().starts_with("Kind::"));
        let names: Vec<&str> = arms.filter_map(|line| line.split('"').nth(1)).collect();
        assert!(names.len() >= 16);
        for name in names {
            assert!(explain(name, None, 80).is_ok(), "{name}");
        }
    }
}
