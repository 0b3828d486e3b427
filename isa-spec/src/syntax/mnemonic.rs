//! Finding the row for a mnemonic, and saying what to write when there is none.

use super::cursor::Cursor;
use super::{Parsed, SyntaxError};
use crate::{FormKind, Format, Spec, Target, table};

/// In the order of `FormKind`.
pub(super) const SUFFIXES: [&str; 4] = ["_e32", "_e64", "_sdwa", "_dpp"];

fn split_suffix(word: &str) -> (&str, Option<FormKind>) {
    let split = |(suffix, form): (&str, FormKind)| {
        let (stem, end) = word.split_at_checked(word.len().checked_sub(suffix.len())?)?;
        end.eq_ignore_ascii_case(suffix).then_some((stem, Some(form)))
    };
    SUFFIXES.into_iter().zip(FormKind::ALL).find_map(split).unwrap_or((word, None))
}

/// Reads the mnemonic: its row, and the form that its suffix demands.
pub(super) fn parse(cursor: &mut Cursor) -> Parsed<(&'static Spec, Option<FormKind>)> {
    let word = cursor.word();
    let (name, form) = split_suffix(word);
    let Some(spec) = Spec::find(name, cursor.target) else {
        return Err(not_found(cursor, name));
    };
    let is_wide = spec.is_wide(FormKind::Native);
    let form = match form {
        Some(FormKind::E64) if is_wide => Some(FormKind::Native),
        Some(FormKind::Native) if is_wide => {
            let message = format!("`{}` has no 32-bit encoding on {}", spec.mnemonic, cursor.target.name);
            return Err(cursor.error(message).with_help("leave out `_e32`"));
        }
        form => form,
    };
    cursor.advance(word.len());
    Ok((spec, form))
}

/// The chip nearest to `target` that `suits`, preferring later chips to earlier ones.
pub(super) fn nearest_chip(target: &Target, suits: impl Fn(&Target) -> bool) -> Option<&'static Target> {
    let distance =
        |chip: &&Target| (chip.family < target.family, (chip.family as u8).abs_diff(target.family as u8));
    Target::all().iter().filter(|chip| suits(chip)).min_by_key(distance)
}

/// An error for something that `target` lacks, with a chip that has it.
pub(super) fn on_another_chip(
    error: SyntaxError,
    target: &Target,
    has_it: impl Fn(&Target) -> bool,
) -> SyntaxError {
    match nearest_chip(target, has_it) {
        Some(chip) => error.with_help(format!("`--mcpu {}` has it", chip.name)),
        None => error,
    }
}

fn not_found(cursor: &Cursor, name: &str) -> SyntaxError {
    let target = cursor.target;
    if name.is_empty() {
        return cursor.error("expected an instruction");
    }
    let Some(elsewhere) = table::rows_named(name).next() else {
        let error = cursor.error(format!("unknown instruction `{}`", cursor.word()));
        let here = Spec::all().iter().filter(|spec| spec.exists_on(target));
        return match closest(name, here.map(|spec| spec.mnemonic)) {
            Some(similar) => error.with_help(format!("did you mean `{similar}`?")),
            None => error,
        };
    };
    let error = cursor.error(format!("{} has no instruction `{name}`", target.name));
    let mut error = on_another_chip(error, target, |chip| Spec::find(name, chip).is_some());
    let is_renamed = |spec: &&Spec| spec.exists_on(target) && spec.description == elsewhere.description;
    if let (Some(help), Some(renamed)) = (&mut error.help, Spec::all().iter().find(is_renamed))
        && renamed.format != Format::Matrix
    {
        help.push_str(&format!("; {} calls it `{}`", target.name, renamed.mnemonic));
    }
    error
}

/// The name that `word` is most likely a slip for: one a few edits away, else one that it begins.
pub(super) fn closest(word: &str, names: impl Iterator<Item = &'static str> + Clone) -> Option<&'static str> {
    let word = word.to_ascii_lowercase();
    let limit = (word.len() / 4).clamp(1, 3);
    let comparable = names.clone().filter(|name| name.len().abs_diff(word.len()) <= limit);
    let nearest =
        comparable.map(|name| (strsim::osa_distance(&word, name), name)).min_by_key(|&(edits, _)| edits);
    let completions = names.filter(|name| name.strip_prefix(&word).is_some_and(|rest| rest.starts_with('_')));
    let completion = completions.min_by_key(|name| (name.len(), !name.ends_with("32")));
    completion.or(nearest.filter(|&(edits, _)| edits <= limit).map(|(_, name)| name))
}
