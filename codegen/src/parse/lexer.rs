//! Tokens.

use logos::Logos;

use super::ParseError;
use crate::ir::Name;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub(super) enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_.]*")]
    Word,
    #[regex(r#"([-a-zA-Z$._0-9]+|"[^"]*"):"#)]
    Label,
    #[regex(r#"%([-a-zA-Z$._0-9\\]+|"[^"]*")"#)]
    Local,
    #[regex(r#"@([-a-zA-Z$._0-9\\]+|"[^"]*")"#)]
    Global,
    #[regex(r#"\$([-a-zA-Z$._0-9\\]+|"[^"]*")"#)]
    Comdat,
    #[regex(r"![-a-zA-Z$._0-9\\]+")]
    Metadata,
    #[regex(r"#[0-9]+")]
    AttributeGroup,
    #[regex(r"#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"-?[0-9]+")]
    #[regex(r"[us]0x[0-9a-fA-F]+", priority = 20)]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(r"0x[HRKLM]?[0-9a-fA-F]+")]
    Float,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[=,*!|:]|\.\.\.")]
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    /// The offset of the first byte.
    pub start: u32,
    pub line: u32,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start as usize + self.text.len()
    }

    /// The name or string without its sigil, colon, quotes and escapes.
    pub fn name(&self) -> Name {
        let raw = self.unquoted();
        if raw.contains('\\') { String::from_utf8_lossy(&self.bytes()).into() } else { raw.into() }
    }

    /// As [`Token::name`], for strings that need not be text.
    pub fn bytes(&self) -> Vec<u8> {
        let mut rest = self.unquoted().as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: u8| char::from(byte).to_digit(16);
        while let [first, ..] = *rest {
            let escape = match *rest {
                [b'\\', b'\\', ..] => Some((b'\\', 2)),
                [b'\\', high, low, ..] => digit(high).zip(digit(low)).map(|(h, l)| ((h << 4 | l) as u8, 3)),
                _ => None,
            };
            let (byte, length) = escape.unwrap_or((first, 1));
            bytes.push(byte);
            rest = &rest[length..];
        }
        bytes
    }

    fn unquoted(&self) -> &str {
        let bare = match self.kind {
            Kind::Label => &self.text[..self.text.len() - 1],
            Kind::String | Kind::Word | Kind::End => self.text,
            _ => &self.text[1..],
        };
        bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(bare)
    }
}

const MAX_TEXT_BYTES: usize = 1 << 28;

/// The tokens of a text, the last of which is [`Kind::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>, ParseError> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(ParseError::at(text, 0, format!("the limit on IR text is {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let mut tokens = Vec::with_capacity(text.len() / 5);
    let mut line_ends = text.match_indices('\n').map(|(offset, _)| offset).peekable();
    let mut line = 1;
    for (kind, span) in Kind::lexer(text).spanned() {
        let kind = kind.map_err(|()| ParseError::at(text, span.start, complaint(&text[span.start..])))?;
        while line_ends.next_if(|&end| end < span.start).is_some() {
            line += 1;
        }
        tokens.push(Token { kind, start: span.start as u32, text: &text[span], line });
    }
    let start = tokens.last().map_or(0, Token::end) as u32;
    tokens.push(Token { kind: Kind::End, text: "", start, line });
    Ok(tokens)
}

fn complaint(rest: &str) -> String {
    if rest.trim_start_matches(['%', '@', '$']).starts_with('"') {
        return "this string has no closing quote".into();
    }
    format!("unexpected character {:?}", rest.chars().next().unwrap_or_default())
}
