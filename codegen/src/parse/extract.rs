//! Cuts one function out of a module's text.

use super::ParseError;
use super::lexer::Kind;
use super::outline::{ItemKind, Outline};

/// Gives the text of a module with only some of its functions, for compilers that fail on the whole.
pub struct Extractor<'t> {
    outline: Outline<'t>,
}

impl<'t> Extractor<'t> {
    pub fn new(text: &'t str) -> Result<Self, ParseError> {
        Ok(Self { outline: Outline::new(text)? })
    }

    /// The named functions with all that they refer to, callees included, and the module's settings and named
    /// metadata. What stays is unchanged and on its old line. `None` if a name is not in the module.
    pub fn functions(&self, names: &[&str]) -> Option<String> {
        let roots = names.iter().map(|name| self.outline.find_global(name)).collect::<Option<Vec<_>>>()?;
        let is_kept = self.reachable(roots);
        let (mut text, mut end_of_last) = (String::new(), 0);
        for (item, _) in self.outline.items.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept) {
            let span = self.outline.span(item);
            text.extend(self.outline.text[end_of_last..span.start].matches('\n'));
            if !text.is_empty() && !text.ends_with('\n') {
                text.push(' ');
            }
            end_of_last = span.end;
            text += &self.outline.text[span];
        }
        Some(text + "\n")
    }

    fn reachable(&self, mut pending: Vec<usize>) -> Vec<bool> {
        let Outline { items, tokens, .. } = &self.outline;
        let is_numbered = |at: usize| tokens[at].text[1..].starts_with(|c: char| c.is_ascii_digit());
        pending.extend((0..items.len()).filter(|&index| match items[index].kind {
            ItemKind::Setting | ItemKind::Type => true,
            ItemKind::Metadata => !is_numbered(items[index].tokens.start),
            // Unnamed globals must be numbered without gaps.
            _ => items[index].name.is_some_and(|at| tokens[at].kind == Kind::Global && is_numbered(at)),
        }));
        // A bare `comdat` refers to the one of its owner's name.
        pending
            .extend((0..items.len()).filter(|&index| tokens[items[index].tokens.start].kind == Kind::Comdat));
        let mut is_kept = vec![false; items.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_kept[index], true) {
                let references = tokens[items[index].tokens.clone()].iter().filter(|token| {
                    matches!(token.kind, Kind::Global | Kind::Metadata | Kind::AttributeGroup)
                });
                pending.extend(references.filter_map(|&token| self.outline.find(token)));
            }
        }
        is_kept
    }
}
