//! The source position of each instruction, from DWARF's line tables.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::rc::Rc;

use gimli::{AttributeValue, ColumnType, DebugLine, DebugLineOffset, EndianSlice, LittleEndian};

const LONGEST_FILE_NAME: usize = 200;
/// A row can take a single byte of the file, and far more memory.
const MAX_ROWS: usize = 10_000_000;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

pub(super) struct Position {
    file: Rc<str>,
    line: u64,
    column: ColumnType,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.column {
            ColumnType::Column(column) => write!(f, "{}:{}:{column}", self.file, self.line),
            ColumnType::LeftEdge => write!(f, "{}:{}", self.file, self.line),
        }
    }
}

/// By the address from which each holds.
pub(super) struct SourceLines(BTreeMap<u64, Option<Position>>);

impl SourceLines {
    /// Reads as much of `.debug_line` as is sound. `strings` is `.debug_line_str`.
    pub fn read(tables: &[u8], strings: &[u8]) -> SourceLines {
        let mut lines = SourceLines(BTreeMap::new());
        let tables = DebugLine::new(tables, LittleEndian);
        let mut offset = 0;
        while let Some(size) = lines.read_table(tables, offset, strings) {
            offset += size;
        }
        lines
    }

    /// Returns the table's size.
    fn read_table(&mut self, tables: DebugLine<Slice>, offset: usize, strings: &[u8]) -> Option<usize> {
        let program = tables.program(DebugLineOffset(offset), 8, None, None).ok()?;
        let size =
            usize::from(program.header().format().initial_length_size()) + program.header().unit_length();
        let mut files: HashMap<u64, Option<Rc<str>>> = HashMap::new();
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row().ok().filter(|_| self.0.len() < MAX_ROWS)? {
            if row.end_sequence() {
                self.0.entry(row.address()).or_insert(None);
                continue;
            }
            let name = || file_name(row.file(header)?.path_name(), strings);
            let file = files.entry(row.file_index()).or_insert_with(name).clone();
            let position = |(file, line): (_, std::num::NonZeroU64)| Position {
                file,
                line: line.get(),
                column: row.column(),
            };
            self.0.insert(row.address(), file.zip(row.line()).map(position));
        }
        Some(size)
    }

    pub fn at(&self, address: u64) -> Option<&Position> {
        self.0.range(..=address).next_back()?.1.as_ref()
    }
}

/// The name without its folders, and with nothing that could end a comment.
fn file_name(path: AttributeValue<Slice>, strings: &[u8]) -> Option<Rc<str>> {
    let start = match path {
        AttributeValue::String(path) => path.slice(),
        AttributeValue::DebugLineStrRef(offset) => strings.get(offset.0..)?,
        _ => return None,
    };
    let path = start[..start.len().min(4096)].split(|&byte| byte == 0).next()?;
    let name = String::from_utf8_lossy(path.rsplit(|&byte| matches!(byte, b'/' | b'\\')).next()?);
    Some(name.chars().filter(|c| !c.is_control()).take(LONGEST_FILE_NAME).collect::<String>().into())
}
