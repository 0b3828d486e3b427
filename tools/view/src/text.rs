//! Small pieces of wording, and the filter that all foreign text passes through.

use std::fmt::{self, Display};

/// Whether a terminal might act on this character instead of showing it. Includes changes of direction.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters, other than tabs, spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A number with commas between its thousands.
pub(crate) fn grouped(count: u64) -> String {
    let mut digits = count.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// A count and its noun: `1 wave`, `12,345 waves`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The first `most` items with commas, and how many more there are.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Each row is cells that are set flush right, and then free text.
pub(crate) fn write_table<const N: usize>(
    f: &mut fmt::Formatter,
    rows: &[([String; N], String)],
) -> fmt::Result {
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row.0[i].len()).max().unwrap_or(0));
    for (cells, text) in rows {
        let cells: String =
            cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}  ")).collect();
        writeln!(f, "{}", (cells + text).trim_end())?;
    }
    Ok(())
}

/// Asks whether the closest candidate was meant, if one is close.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // Edit distance is quadratic, and mangled names can be very long.
    let start = |name: &str| name.chars().take(100).collect::<String>().to_lowercase();
    let typed = start(typed);
    let length = typed.chars().count();
    let close = candidates.into_iter().filter_map(|candidate| {
        let name = start(candidate);
        let distance = strsim::osa_distance(&typed, &name);
        // A C++ kernel's name is a part of its symbol, and a chip's is a part of a target id.
        let is_part = length.min(name.len()) >= 3 && (name.contains(&typed) || typed.contains(&name));
        (distance <= length.div_ceil(4) || is_part).then_some((distance, candidate))
    });
    close.min_by_key(|&(distance, _)| distance).map(|(_, name)| format!("did you mean `{name}`?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\r\n\tb\u{202e}é"), "a\\u{1b}[2J\\u{9b}\\r\\n\tb\\u{202e}é");
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        let shown = [0, 1, 999, 1000, 123_456, 1_234_567].map(|count| counted(count, "wave"));
        assert_eq!(
            shown,
            ["0 waves", "1 wave", "999 waves", "1,000 waves", "123,456 waves", "1,234,567 waves"]
        );
    }

    #[test]
    fn only_close_names_are_suggested() {
        let suggest = |typed| did_you_mean(typed, ["saxpy", "_Z6reducePfi", "k"]);
        assert_eq!(suggest("sapxy").unwrap(), "did you mean `saxpy`?");
        assert_eq!(suggest("reduce").unwrap(), "did you mean `_Z6reducePfi`?");
        assert_eq!(suggest("kernel"), None);
    }
}
