//! The MessagePack note of HSA and PAL, as the YAML that assembly has in its place.

use std::fmt::Write;

use rmpv::Value;

use super::{ObjectError, Result};

/// The reader counts two for each level.
const MAX_DEPTH: usize = 32;
/// Each value takes far more memory than its bytes.
const MAX_NOTE_BYTES: usize = 32 << 20;

/// Reads a note. An object linked from several has one for each, and their kernels add up.
pub(super) fn add(metadata: &mut Option<Value>, mut note: &[u8]) -> Result<()> {
    if note.len() > MAX_NOTE_BYTES {
        return Err(ObjectError::new(format!(
            "the metadata is larger than the limit of {} MiB",
            MAX_NOTE_BYTES >> 20
        )));
    }
    let mut new = rmpv::decode::read_value_with_max_depth(&mut note, MAX_DEPTH)
        .map_err(|error| ObjectError::damaged(format_args!("its metadata cannot be read: {error}")))?;
    match metadata.as_mut().and_then(kernels) {
        Some(known) => known.append(kernels(&mut new).unwrap_or(&mut Vec::new())),
        None => *metadata = Some(new),
    }
    Ok(())
}

fn kernels(root: &mut Value) -> Option<&mut Vec<Value>> {
    let Value::Map(pairs) = root else { return None };
    match pairs.iter_mut().find(|(key, _)| key.as_str() == Some("amdhsa.kernels"))? {
        (_, Value::Array(kernels)) => Some(kernels),
        _ => None,
    }
}

/// Whole lines.
pub(super) fn yaml(root: &Value) -> String {
    let mut text = String::new();
    block(&mut text, root, 0);
    text
}

/// Writes a value from where the text ends, which is at column `indent` if it is a collection.
fn block(text: &mut String, value: &Value, indent: usize) {
    let start_line = |text: &mut String| {
        if text.ends_with('\n') {
            text.extend(std::iter::repeat_n(' ', indent));
        }
    };
    match value {
        Value::Array(items) if is_block(value) => {
            for item in items {
                start_line(text);
                text.push_str("- ");
                block(text, item, indent + 2);
            }
        }
        Value::Map(pairs) if is_block(value) => {
            for (key, value) in pairs {
                start_line(text);
                scalar(text, key);
                text.push_str(if is_block(value) { ":\n" } else { ": " });
                block(text, value, indent + 2);
            }
        }
        _ => {
            scalar(text, value);
            text.push('\n');
        }
    }
}

fn is_block(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_map().is_some_and(|pairs| !pairs.is_empty())
}

fn scalar(text: &mut String, value: &Value) {
    match value {
        Value::String(string) => string_scalar(text, &String::from_utf8_lossy(string.as_bytes())),
        Value::Boolean(_) | Value::Integer(_) | Value::F32(_) | Value::F64(_) => _ = write!(text, "{value}"),
        Value::Array(_) => text.push_str("[]"),
        Value::Map(_) => text.push_str("{}"),
        Value::Nil | Value::Binary(_) | Value::Ext(..) => text.push_str("\"\""),
    }
}

fn string_scalar(text: &mut String, string: &str) {
    // What LLVM would take for something else, even in quotes.
    let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let is_ambiguous = words.iter().any(|word| word.eq_ignore_ascii_case(string))
        || string.trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit());
    if is_ambiguous {
        text.push_str("!str ");
    }
    let is_plain = string.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    if is_plain && string.bytes().any(|byte| byte != b'.') && !string.starts_with(".end_") {
        return text.push_str(string);
    }
    text.push('"');
    for c in string.chars() {
        match c {
            '"' | '\\' => text.extend(['\\', c]),
            ' '..='~' => text.push(c),
            _ => _ = write!(text, "\\U{:08x}", u32::from(c)),
        }
    }
    text.push('"');
}
