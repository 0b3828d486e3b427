//! Divides a text into its top-level items, so that each can be read when it is first needed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ParseError;
use super::lexer::{Kind, Token, tokenize};
use crate::ir::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ItemKind {
    Function,
    Variable,
    Alias,
    Type,
    Attributes,
    Metadata,
    /// `target`, `source_filename` and `module asm`.
    Setting,
    /// Comdats, summaries and use-list orders.
    Linking,
}

pub(super) struct Item {
    pub kind: ItemKind,
    pub tokens: Range<usize>,
    /// The token that names it, if any.
    pub name: Option<usize>,
}

pub(super) struct Outline<'t> {
    pub text: &'t str,
    pub tokens: Vec<Token<'t>>,
    pub items: Vec<Item>,
    by_name: FxHashMap<(u8, Name), usize>,
}

impl<'t> Outline<'t> {
    pub fn new(text: &'t str) -> Result<Self, ParseError> {
        let mut outline =
            Self { text, tokens: tokenize(text)?, items: Vec::new(), by_name: FxHashMap::default() };
        outline.divide()?;
        for index in 0..outline.items.len() {
            outline.enter_name(index)?;
        }
        Ok(outline)
    }

    /// The index of the item that a token names.
    pub fn find(&self, token: Token) -> Option<usize> {
        self.by_name.get(&key(token)).copied()
    }

    pub fn find_global(&self, name: &str) -> Option<usize> {
        self.by_name.get(&(b'@', name.into())).copied()
    }

    pub fn span(&self, item: &Item) -> Range<usize> {
        self.tokens[item.tokens.start].start as usize..self.tokens[item.tokens.end - 1].end()
    }

    pub fn error(&self, token: Token, message: impl Into<String>) -> ParseError {
        ParseError::at(self.text, token.start as usize, message.into())
    }

    fn divide(&mut self) -> Result<(), ParseError> {
        let mut open: Vec<Token> = Vec::new();
        for (index, &token) in self.tokens[..self.tokens.len() - 1].iter().enumerate() {
            if open.is_empty()
                && let Some(kind) = item_starting(&self.tokens[index..])
            {
                self.items.push(Item { kind, tokens: index..index, name: None });
            }
            let Some(item) = self.items.last_mut() else {
                return Err(self.error(token, "expected a definition or declaration of LLVM IR"));
            };
            item.tokens.end = index + 1;
            match token.kind {
                Kind::Open => open.push(token),
                Kind::Close => match open.pop() {
                    Some(opener) if closer_of(opener) == token.text => {}
                    Some(opener) => return Err(self.unclosed(opener)),
                    None => return Err(self.error(token, format!("this `{}` closes nothing", token.text))),
                },
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |opener| Err(self.unclosed(opener)))
    }

    fn unclosed(&self, opener: Token) -> ParseError {
        self.error(opener, format!("this `{}` has no `{}`", opener.text, closer_of(opener)))
    }

    fn enter_name(&mut self, index: usize) -> Result<(), ParseError> {
        let Item { kind, ref tokens, .. } = self.items[index];
        let first = self.tokens[tokens.start];
        let name = match kind {
            ItemKind::Function => {
                let name = tokens.clone().find(|&at| self.tokens[at].kind == Kind::Global);
                name.ok_or_else(|| self.error(first, "this function has no name"))?
            }
            ItemKind::Attributes => tokens.start + 1,
            _ if first.kind == Kind::Word => return Ok(()),
            _ => tokens.start,
        };
        self.items[index].name = Some(name);
        let token = self.tokens[name];
        // LLVM lets attribute groups and named metadata be given again.
        let may_repeat = matches!(kind, ItemKind::Attributes | ItemKind::Metadata);
        if self.by_name.insert(key(token), index).is_some() && !may_repeat {
            return Err(self.error(token, format!("`{}` is defined twice", token.text)));
        }
        Ok(())
    }
}

fn key(token: Token) -> (u8, Name) {
    (token.text.bytes().next().unwrap_or_default(), token.name())
}

fn closer_of(opener: Token) -> &'static str {
    match opener.text {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        _ => ">",
    }
}

fn item_starting(tokens: &[Token]) -> Option<ItemKind> {
    Some(match (tokens[0].kind, tokens[0].text, tokens[1].text) {
        (Kind::Word, "define" | "declare", _) => ItemKind::Function,
        (Kind::Word, "attributes", _) => ItemKind::Attributes,
        (Kind::Word, "target", "triple" | "datalayout") => ItemKind::Setting,
        (Kind::Word, "source_filename" | "module", _) => ItemKind::Setting,
        (Kind::Word, "uselistorder" | "uselistorder_bb", _) => ItemKind::Linking,
        (Kind::Comdat | Kind::Summary, _, "=") => ItemKind::Linking,
        (Kind::Local, _, "=") => ItemKind::Type,
        (Kind::Metadata, _, "=") => ItemKind::Metadata,
        (Kind::Global, _, "=") => {
            let mut words = tokens[2..].iter().map(|token| token.text);
            match words.find(|word| matches!(*word, "global" | "constant" | "alias" | "ifunc" | "=")) {
                Some("alias" | "ifunc") => ItemKind::Alias,
                _ => ItemKind::Variable,
            }
        }
        _ => return None,
    })
}
