//! The YAML between a metadata directive and its end, as a tree.

use std::borrow::Cow;

use rmpv::Value;
use saphyr_parser::{Event, Parser};

use super::Assembler;
use super::cursor::{Cursor, integer};
use super::error::{Fault, Location, Result, quoted};
use super::limits::MAX_YAML_DEPTH;
use super::lines::Dialect;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// As in LLVM, it is whatever its text looks like, even in quotes.
    Scalar,
    /// A scalar with a tag, such as `!str`.
    String,
    Sequence,
    Mapping,
}

pub(super) struct Node<'a> {
    kind: Kind,
    /// The line of the block, from 1.
    line: usize,
    /// A collection has none.
    text: Option<Cow<'a, str>>,
    /// A sequence's items, or a mapping's keys and values in turn.
    children: Vec<Node<'a>>,
}

/// A fault, and its line in the block.
pub(super) type YamlResult<T> = std::result::Result<T, (usize, Fault)>;

impl<'a> Node<'a> {
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    pub fn items(&self) -> &[Node<'a>] {
        &self.children
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&Node<'a>, &Node<'a>)> {
        self.children.chunks_exact(2).map(|pair| (&pair[0], &pair[1]))
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.pairs().find(|(known, _)| known.text() == key).map(|(_, value)| value)
    }

    pub fn items_of(&self, key: &str) -> &[Node<'a>] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn require(&self, key: &str) -> YamlResult<&Node<'a>> {
        self.get(key).ok_or_else(|| self.fault(Fault::new(format!("this entry has no `{key}`"))))
    }

    pub fn fault(&self, fault: Fault) -> (usize, Fault) {
        (self.line, fault)
    }

    /// Truth values count as 0 and 1. A register's name may follow its number.
    pub fn number(&self) -> YamlResult<u32> {
        let number = match self.without_register_name() {
            "true" => Some(1),
            "false" => Some(0),
            text => integer(text).and_then(|number| u32::try_from(number).ok()),
        };
        number.ok_or_else(|| {
            self.fault(Fault::new(format!("expected a 32-bit number, found {}", quoted(self.text()))))
        })
    }

    pub fn number_of(&self, key: &str) -> YamlResult<Option<u32>> {
        self.get(key).map(Node::number).transpose()
    }

    /// A size in three dimensions. Zeros mean that none is given.
    pub fn dimensions_of(&self, key: &str) -> YamlResult<Option<[u32; 3]>> {
        let Some(node) = self.get(key) else { return Ok(None) };
        let [x, y, z] = node.items() else {
            return Err(node.fault(Fault::new(format!("`{key}` needs three numbers"))));
        };
        Ok(Some([x.number()?, y.number()?, z.number()?]).filter(|size| !size.contains(&0)))
    }

    fn to_message_pack(&self) -> Value {
        let text = self.text();
        match self.kind {
            Kind::Sequence => Value::Array(self.children.iter().map(Node::to_message_pack).collect()),
            Kind::Mapping => {
                let mut pairs: Vec<_> = self
                    .pairs()
                    .map(|(key, value)| (key.to_message_pack(), value.to_message_pack()))
                    .collect();
                // LLVM's order.
                pairs.sort_by(|(a, _), (b, _)| (a.as_str(), a.as_u64()).cmp(&(b.as_str(), b.as_u64())));
                Value::Map(pairs)
            }
            Kind::String => text.into(),
            Kind::Scalar => {
                match (text.parse::<bool>(), text.parse::<i64>(), integer(self.without_register_name())) {
                    (Ok(truth), ..) => truth.into(),
                    (_, Ok(number), _) => number.into(),
                    (.., Some(number)) => (number as u64).into(),
                    _ => text.into(),
                }
            }
        }
    }

    fn without_register_name(&self) -> &str {
        let (text, before) = (self.text(), self.text().split('(').next());
        before.and_then(|before| before.strip_suffix(' ')).unwrap_or(text)
    }
}

/// The form that a document has in an object's note.
pub(super) fn message_pack(document: &str) -> Option<Value> {
    parse(document).ok().map(|root| root.to_message_pack())
}

fn parse(text: &str) -> YamlResult<Node<'_>> {
    let mut root = Node { kind: Kind::Mapping, line: 1, text: None, children: Vec::new() };
    let mut open: Vec<Node> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            (error.marker().line(), Fault::new(format!("the metadata is not valid YAML: {}", error.info())))
        })?;
        let line = span.start.line();
        let finished = match event {
            Event::Scalar(text, .., tag) => {
                let kind = if tag.is_some() { Kind::String } else { Kind::Scalar };
                Some(Node { kind, line, text: Some(text), children: Vec::new() })
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_YAML_DEPTH => {
                let message = format!("the metadata nests deeper than the limit of {MAX_YAML_DEPTH}");
                return Err((line, Fault::new(message)));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                let kind =
                    if matches!(event, Event::MappingStart(..)) { Kind::Mapping } else { Kind::Sequence };
                open.push(Node { kind, line, text: None, children: Vec::with_capacity(8) });
                None
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop(),
            Event::Alias(_) => return Err((line, Fault::unsupported("YAML aliases are not supported"))),
            _ => None,
        };
        match (finished, open.last_mut()) {
            (Some(node), Some(parent)) => parent.children.push(node),
            (Some(node), None) => root = node,
            (None, _) => {}
        }
    }
    Ok(root)
}

impl Assembler<'_> {
    /// Reads the lines up to `end`, and hands their tree to `read`.
    pub(super) fn yaml_block(
        &mut self,
        end: &str,
        read: impl FnOnce(&mut Self, &Node) -> YamlResult<()>,
    ) -> Result<()> {
        let mut text = String::new();
        let mut locations: Vec<Location> = Vec::new();
        loop {
            let line = self.input.next_line(Dialect::Yaml)?;
            let line = line.ok_or_else(|| Fault::fatal(format!("this block has no `{end}`")))?;
            if Cursor::new(&line.text).word().eq_ignore_ascii_case(end) {
                break;
            }
            // The markers around the document are often indented like the directives around them.
            if !matches!(line.text.trim_ascii(), "---" | "..." | "") {
                text.push_str(line.text.trim_ascii_end());
                text.push('\n');
                locations.push(line.origin.whole);
            }
        }
        if let Err((line, fault)) = parse(&text).and_then(|root| read(self, &root)) {
            let location = locations.get(line.saturating_sub(1)).or(locations.last());
            self.diagnostics.report(location.copied().unwrap_or(self.origin.whole), fault);
        }
        self.declarations.document = Some(text);
        Ok(())
    }
}
