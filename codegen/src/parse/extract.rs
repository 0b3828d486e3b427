//! Cuts one function out of a module's text.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::ParseError;
use super::lexer::Kind;
use super::outline::{Item, ItemKind, Outline};

/// Gives the text of a module with only some of its functions, for compilers that fail on the whole.
pub struct Extractor<'t> {
    outline: Outline<'t>,
}

impl<'t> Extractor<'t> {
    pub fn new(text: &'t str) -> Result<Self, ParseError> {
        Ok(Self { outline: Outline::new(text)? })
    }

    /// The named functions with all that they refer to, callees included, and the module's settings and named
    /// metadata. What stays is on its old line, and unchanged but for one thing: a named function that loses a
    /// caller loses its `internal` or `private` too, since LLVM may drop it or crash if it is unused. `None` if a
    /// name is not in the module.
    pub fn functions(&self, names: &[&str]) -> Option<String> {
        let roots = names.iter().map(|name| self.outline.find_global(name)).collect::<Option<Vec<_>>>()?;
        let is_kept = self.reachable(roots.clone());
        let mut is_exported = vec![false; is_kept.len()];
        let hidden: FxHashSet<usize> =
            roots.into_iter().filter(|&root| self.local_linkage(root).is_some()).collect();
        for dropped in (0..is_kept.len()).filter(|&index| !hidden.is_empty() && !is_kept[index]) {
            self.references(dropped).for_each(|index| is_exported[index] = hidden.contains(&index));
        }
        let (mut text, mut end_of_last) = (String::new(), 0);
        for (index, item) in self.outline.items.iter().enumerate().filter(|&(index, _)| is_kept[index]) {
            let span = self.outline.span(item);
            text.extend(self.outline.text[end_of_last..span.start].matches('\n'));
            if !text.is_empty() && !text.ends_with('\n') {
                text.push(' ');
            }
            end_of_last = span.end;
            let cut = self.local_linkage(index).filter(|_| is_exported[index]).unwrap_or(span.end..span.end);
            text.extend([&self.outline.text[span.start..cut.start], &self.outline.text[cut.end..span.end]]);
        }
        Some(text + "\n")
    }

    /// Where a function says that it is `internal` or `private`.
    fn local_linkage(&self, item: usize) -> Option<Range<usize>> {
        let Item { kind, tokens, .. } = &self.outline.items[item];
        let word = self.outline.tokens[tokens.start + 1];
        (*kind == ItemKind::Function && matches!(word.text, "internal" | "private"))
            .then(|| word.start as usize..word.end())
    }

    /// The items that an item names.
    fn references(&self, item: usize) -> impl Iterator<Item = usize> {
        let tokens = self.outline.tokens[self.outline.items[item].tokens.clone()].iter();
        let names =
            tokens.filter(|token| matches!(token.kind, Kind::Global | Kind::Metadata | Kind::AttributeGroup));
        names.filter_map(|&token| self.outline.find(token))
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
                pending.extend(self.references(index));
            }
        }
        is_kept
    }
}
