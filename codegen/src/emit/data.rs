//! Global variables.

use rustc_hash::FxHashSet;

use super::{is_exported, symbol};
use crate::CompileError;
use crate::ir::{AddressSpace, Constant, ConstantData, Global, GlobalId, Module, Pool};

/// The largest variable that is accepted.
const MOST_BYTES: u64 = 1 << 30;

type Globals = FxHashSet<GlobalId>;

/// The definitions of these variables and of all that they point to, but for those already written.
pub fn variables(
    module: &Module,
    pool: &Pool,
    wanted: &[GlobalId],
    written: &Globals,
) -> Result<(String, Globals), CompileError> {
    let mut writer =
        Writer { module, pool, text: String::new(), pending: wanted.to_vec(), position: 0, line: 0 };
    let mut added = Globals::default();
    while let Some(id) = writer.pending.pop() {
        if let Some(initializer) =
            module.globals[id].initializer.filter(|_| !written.contains(&id) && added.insert(id))
        {
            writer.variable(&module.globals[id], initializer)?;
        }
    }
    Ok((writer.text, added))
}

struct Writer<'a> {
    module: &'a Module,
    pool: &'a Pool,
    text: String,
    pending: Vec<GlobalId>,
    /// How many bytes of the current variable are written.
    position: u64,
    line: u32,
}

impl Writer<'_> {
    fn variable(&mut self, global: &Global, initializer: Constant) -> Result<(), CompileError> {
        (self.position, self.line) = (0, global.line);
        let (name, size) = (symbol(&global.name, global.line)?, self.pool.types.alloc_size(global.ty));
        if size > MOST_BYTES {
            return Err(CompileError::unsupported(
                self.line,
                format!("a variable of more than {MOST_BYTES} bytes"),
            ));
        }
        self.text += match self.pool[initializer] {
            _ if global.is_constant => "\t.section .data.rel.ro,\"aw\",@progbits\n",
            ConstantData::Zero | ConstantData::Undef | ConstantData::Poison => {
                "\t.section .bss,\"aw\",@nobits\n"
            }
            _ => "\t.data\n",
        };
        // Code reaches it relative to itself, so no other definition may take its place.
        if is_exported(global.linkage) {
            self.text += &format!("\t.globl {name}\n\t.protected {name}\n");
        }
        self.text +=
            &format!("\t.type {name},@object\n\t.p2align {}\n{name}:\n", global.align.max(4).ilog2());
        self.constant(initializer, 0)?;
        // A scalar load reads whole words.
        self.skip_to(size.next_multiple_of(4));
        self.text += &format!("\t.size {name}, {size}\n");
        Ok(())
    }

    fn skip_to(&mut self, offset: u64) {
        if offset > self.position {
            self.text += &format!("\t.zero {}\n", offset - self.position);
            self.position = offset;
        }
    }

    fn put(&mut self, offset: u64, size: u64, directive: &str) {
        self.skip_to(offset);
        self.text += &format!("\t{directive}\n");
        self.position += size;
    }

    fn bytes(&mut self, offset: u64, bytes: &[u8]) {
        for (offset, line) in (offset..).step_by(16).zip(bytes.chunks(16)) {
            let numbers: Vec<_> = line.iter().map(u8::to_string).collect();
            self.put(offset, line.len() as u64, &format!(".byte {}", numbers.join(", ")));
        }
    }

    fn constant(&mut self, constant: Constant, offset: u64) -> Result<(), CompileError> {
        let (pool, ty) = (self.pool, self.pool.type_of(constant));
        let size = pool.types.store_size(ty);
        match &pool[constant] {
            ConstantData::Zero | ConstantData::Undef | ConstantData::Poison => {}
            ConstantData::Bits(bits) if size == 4 => self.put(offset, size, &format!(".long {bits:#x}")),
            ConstantData::Bits(bits) => self.bytes(offset, &bits.to_le_bytes()[..size as usize]),
            ConstantData::WideBits(words) => {
                self.bytes(
                    offset,
                    &words.iter().flat_map(|word| word.to_le_bytes()).take(size as usize).collect::<Vec<_>>(),
                );
            }
            ConstantData::Bytes(bytes) => self.bytes(offset, bytes),
            ConstantData::Members(members) if pool.types.bits(pool.types.scalar(ty)).is_multiple_of(8) => {
                for (index, &member) in (0..).zip(members) {
                    self.constant(
                        member,
                        offset + pool.types.member(ty, index).map_or(0, |(_, within)| within),
                    )?;
                }
            }
            &ConstantData::Global(id)
                if size == 8 && self.module.globals[id].space != AddressSpace::LOCAL =>
            {
                self.put(
                    offset,
                    size,
                    &format!(".quad {}", symbol(&self.module.globals[id].name, self.line)?),
                );
                self.pending.push(id);
            }
            _ => return Err(CompileError::unsupported(self.line, "this initializer")),
        }
        Ok(())
    }
}
