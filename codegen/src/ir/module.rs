//! Modules and their global variables.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{AddressSpace, Constant, Function, Name, Pool, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub triple: Option<String>,
    pub pool: Pool,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Definitions and declarations, intrinsics among them, in the order of the text.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// Each alias, with what it names.
    pub aliases: Vec<(Name, Constant)>,
    /// The module flags whose values are integers, such as `amdhsa_code_object_version`.
    pub flags: Vec<(Name, u64)>,
    /// The lines of `module asm`.
    pub assembly: Vec<String>,
}

impl Module {
    pub fn find_function(&self, name: &str) -> Option<FunctionId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| !function.is_declaration())
    }

    pub fn flag(&self, name: &str) -> Option<u64> {
        self.flags.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }
}

/// A global variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: Name,
    pub linkage: Linkage,
    pub space: AddressSpace,
    /// The type of what it holds.
    pub ty: Type,
    /// `None` if it is defined elsewhere.
    pub initializer: Option<Constant>,
    pub is_constant: bool,
    pub is_externally_initialized: bool,
    /// In bytes: as given, or else the type's.
    pub align: u64,
    /// From 1.
    pub line: u32,
}

keywords! {
    Linkage {
        External = "external",
        Private = "private",
        Internal = "internal",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
    }
}
