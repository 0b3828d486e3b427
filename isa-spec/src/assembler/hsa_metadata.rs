//! The kernels' arguments and launch limits, from the metadata of code object versions 2 to 6.

use std::collections::HashMap;

use super::Assembler;
use super::error::{Fault, Result, quoted};
use super::yaml::{Node, YamlResult};
use crate::{ArgKind, Entry, KernelArg};

#[derive(Default)]
pub(super) struct Metadata {
    /// By the name of the kernel's label.
    pub kernels: HashMap<String, KernelMetadata>,
    /// The earliest code object version that has this form of metadata.
    pub code_object_version: Option<u8>,
}

pub(super) struct KernelMetadata {
    args: Vec<KernelArg>,
    kernarg_size: Option<u32>,
    required_group_size: Option<[u32; 3]>,
    max_group_size: Option<u32>,
    dynamic_stack: bool,
}

impl KernelMetadata {
    pub fn add_to(self, entry: &mut Entry) {
        entry.kernarg_size = entry.kernarg_size.max(self.kernarg_size);
        // Metadata written by hand often leaves out arguments that the kernel has.
        let described = !self.args.is_empty() || entry.kernarg_size.unwrap_or(0) == 0;
        entry.args = described.then_some(self.args);
        entry.required_group_size = self.required_group_size;
        entry.max_group_size = self.max_group_size;
        entry.dynamic_stack |= self.dynamic_stack;
    }
}

/// Version 2 has the same facts as later versions, under other names.
struct Keys {
    kernels: &'static str,
    name: &'static str,
    symbol: &'static str,
    args: &'static str,
    type_name: &'static str,
    size: &'static str,
    value_kind: &'static str,
    pointee_align: &'static str,
    kernarg_size: &'static str,
    required_group_size: &'static str,
    max_group_size: &'static str,
    dynamic_stack: &'static str,
}

const CURRENT: Keys = Keys {
    kernels: "amdhsa.kernels",
    name: ".name",
    symbol: ".symbol",
    args: ".args",
    type_name: ".type_name",
    size: ".size",
    value_kind: ".value_kind",
    pointee_align: ".pointee_align",
    kernarg_size: ".kernarg_segment_size",
    required_group_size: ".reqd_workgroup_size",
    max_group_size: ".max_flat_workgroup_size",
    dynamic_stack: ".uses_dynamic_stack",
};

const VERSION_2: Keys = Keys {
    kernels: "Kernels",
    name: "Name",
    symbol: "SymbolName",
    args: "Args",
    type_name: "TypeName",
    size: "Size",
    value_kind: "ValueKind",
    pointee_align: "PointeeAlign",
    kernarg_size: "KernargSegmentSize",
    required_group_size: "ReqdWorkGroupSize",
    max_group_size: "MaxFlatWorkGroupSize",
    dynamic_stack: "IsDynamicCallStack",
};

impl Assembler<'_> {
    pub(super) fn hsa_metadata(&mut self, end: &str) -> Result<()> {
        self.yaml_block(end, |this, root| this.declarations.metadata.read(root))
    }
}

impl Metadata {
    fn read(&mut self, root: &Node) -> YamlResult<()> {
        let is_version_2 = root.get("Version").or(root.get(VERSION_2.kernels)).is_some();
        let keys = if is_version_2 { &VERSION_2 } else { &CURRENT };
        self.code_object_version = match root.items_of("amdhsa.version") {
            [_, minor] => Some(3 + minor.number()?.min(2) as u8),
            _ => is_version_2.then_some(2),
        };
        for kernel in root.items_of(keys.kernels) {
            let symbol = kernel.get(keys.symbol).map_or("", Node::text);
            let name = match symbol.strip_suffix(".kd") {
                Some(name) => name,
                None => kernel.require(keys.name)?.text(),
            };
            self.kernels.insert(name.into(), read_kernel(kernel, keys)?);
        }
        Ok(())
    }
}

fn read_kernel(kernel: &Node, keys: &Keys) -> YamlResult<KernelMetadata> {
    let attributes = kernel.get("Attrs").unwrap_or(kernel);
    let properties = kernel.get("CodeProps").unwrap_or(kernel);
    let mut args = Vec::new();
    let mut end = 0u32;
    for arg in kernel.items_of(keys.args) {
        let size = arg.require(keys.size)?.number()?;
        let offset = match arg.number_of("Align")? {
            Some(alignment) => end.checked_next_multiple_of(alignment.max(1)),
            None => Some(arg.require(".offset")?.number()?),
        };
        end = offset
            .and_then(|offset| offset.checked_add(size))
            .ok_or_else(|| arg.fault(Fault::new("this argument ends past the limit of 4 GiB")))?;
        let text = |key: &str| arg.get(key).map(|node| node.text().to_string());
        let kind = read_kind(arg, keys)?;
        args.push(KernelArg {
            name: text(keys.name),
            type_name: text(keys.type_name),
            offset: end - size,
            size,
            kind,
        });
    }
    args.sort_by_key(|arg| arg.offset);
    Ok(KernelMetadata {
        args,
        kernarg_size: properties.number_of(keys.kernarg_size)?,
        required_group_size: attributes.dimensions_of(keys.required_group_size)?,
        max_group_size: properties.number_of(keys.max_group_size)?.filter(|&size| size > 0),
        dynamic_stack: properties.number_of(keys.dynamic_stack)?.is_some_and(|flag| flag != 0),
    })
}

fn read_kind(arg: &Node, keys: &Keys) -> YamlResult<ArgKind> {
    let node = arg.require(keys.value_kind)?;
    let name = snake_case(node.text()).replace("multi_grid", "multigrid");
    if let Some(hidden) = name.strip_prefix("hidden_") {
        return Ok(ArgKind::Hidden(hidden.into()));
    }
    let kinds = [
        ("by_value", ArgKind::Value),
        ("global_buffer", ArgKind::Buffer),
        (
            "dynamic_shared_pointer",
            ArgKind::Lds { align: arg.number_of(keys.pointee_align)?.unwrap_or(1).max(1) },
        ),
        ("image", ArgKind::Image),
        ("sampler", ArgKind::Sampler),
        ("pipe", ArgKind::Opaque),
        ("queue", ArgKind::Opaque),
    ];
    kinds.iter().find(|(known, _)| *known == name).map(|(_, kind)| kind.clone()).ok_or_else(|| {
        let fault = Fault::new(format!("unknown kind of argument {}", quoted(node.text())));
        node.fault(fault.suggest(&name, kinds.iter().map(|(known, _)| *known)))
    })
}

fn snake_case(name: &str) -> String {
    let mut result = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_ascii_uppercase() && !result.is_empty() {
            result.push('_');
        }
        result.push(c.to_ascii_lowercase());
    }
    result
}
