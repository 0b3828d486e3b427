//! Files that use all of the syntax between them. `llvm-mc-22` takes each, and gives the same bytes.

pub const EXPRESSIONS: &str = include_str!("samples/expressions.s");
pub const DATA: &str = include_str!("samples/data.s");
pub const MACROS: &str = include_str!("samples/macros.s");
pub const HSA: &str = include_str!("samples/hsa.s");
pub const MESA: &str = include_str!("samples/mesa.s");
pub const PAL: &str = include_str!("samples/pal.s");

pub const ALL: [(&str, &str); 6] = [
    ("expressions", EXPRESSIONS),
    ("data", DATA),
    ("macros", MACROS),
    ("hsa", HSA),
    ("mesa", MESA),
    ("pal", PAL),
];
