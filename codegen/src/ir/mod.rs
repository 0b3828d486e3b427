//! LLVM IR as data.
//!
//! A [`Module`] holds globals and functions, and a [`Pool`] of the types and constants that they name.
//! Every instruction has the same shape, [`InstData`]: an [`Op`], operands and blocks.
//!
//! The text's variety is evened out on reading. Pointers are opaque and structs have no names. A use of an
//! alias is a use of what it names. Alignments are explicit. Attribute groups and metadata are resolved.
//! Debug records and `llvm.dbg.*` calls are gone. The data layout is always AMDGPU's, as in `llc`.

/// Declares an enum of IR keywords, with the spelling of each.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn from_keyword(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

mod attributes;
mod builder;
mod constant;
mod effects;
mod function;
mod inst;
mod intrinsic;
mod module;
mod op;
mod print;
mod print_body;
mod types;

pub use attributes::*;
pub use builder::*;
pub use constant::*;
pub use effects::Effects;
pub use function::*;
pub use inst::*;
pub use intrinsic::*;
pub use module::*;
pub use op::*;
pub use print::Printer;
pub use types::*;

/// A name from the text, without its sigil or quotes. It is cheap to clone, and empty if there is none.
pub type Name = smol_str::SmolStr;
