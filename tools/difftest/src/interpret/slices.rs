//! What a value's users ask of it: to be computed in helper lanes or in all lanes, or to be a descriptor.

use codegen::ir::{CallingConv, Function, Inst, InstData, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use simulator::graphics::Shape;

use super::intrinsic::{BufferCall, ImageCall};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Buffer { is_indexed: bool },
    Image(Shape),
    Sampler,
}

#[derive(Debug, Default)]
pub struct Slices {
    /// The instructions that run in all lanes, each with a bit for each operand that is known in all.
    pub whole_wave: FxHashMap<Inst, u64>,
    pub computes_on_garbage: bool,
    /// The instructions that helper lanes have to execute.
    pub in_quads: FxHashSet<Inst>,
    pub needs_helpers: bool,
    pub descriptors: FxHashMap<Value, Descriptor>,
}

fn own_name(data: &InstData) -> &str {
    data.op.intrinsic().and_then(|name| name.strip_prefix("llvm.amdgcn.")).unwrap_or("")
}

/// The instructions that some values depend on, not looking past those for which `ends` holds.
fn sources(function: &Function, mut work: Vec<Value>, ends: impl Fn(&InstData) -> bool) -> FxHashSet<Inst> {
    let mut found = FxHashSet::default();
    while let Some(value) = work.pop() {
        if let Some(inst) = value.as_inst().filter(|&inst| found.insert(inst) && !ends(&function[inst])) {
            work.extend(&function[inst].args);
        }
    }
    found
}

/// Whether an instruction can run in lanes that the IR never sent there, and do no harm.
fn is_harmless(data: &InstData) -> bool {
    let touches_memory =
        |name: &str| ["load", "atomic", "image.", "ds.f"].iter().any(|part| name.contains(part));
    !matches!(data.op, Op::Phi | Op::Call(..) | Op::Alloca { .. })
        && data.op.access().is_none()
        && !touches_memory(own_name(data))
}

impl Slices {
    pub fn new(function: &Function) -> Slices {
        let mut slices = Slices { descriptors: descriptors(function), ..Slices::default() };
        let is_pixel_shader = function.calling_conv == CallingConv::Pixel;
        let (mut for_quads, mut for_wave) = (Vec::new(), Vec::new());
        for (_, inst) in function.instructions() {
            let (data, name) = (&function[inst], own_name(&function[inst]));
            match name {
                "wqm" if is_pixel_shader => for_quads.push(inst.into()),
                "wqm" | "wwm" | "strict.wwm" | "strict.wqm" => for_wave.extend(&data.args),
                _ if ImageCall::parse(name).is_some_and(|call| call.takes_derivatives()) => {
                    for_quads.extend(&data.args)
                }
                _ => {}
            }
        }
        slices.needs_helpers = is_pixel_shader && !for_quads.is_empty();
        slices.in_quads = sources(function, for_quads, |_| false);
        if !for_wave.is_empty() {
            slices.mark_whole_wave(function, for_wave);
        }
        slices
    }

    fn mark_whole_wave(&mut self, function: &Function, results: Vec<Value>) {
        let is_start = |data: &InstData| own_name(data) == "set.inactive";
        let members = sources(function, results, is_start);
        for &block in &function.layout {
            // What a block computed when it last ran may be stale in the lanes that reach another.
            let mut in_block = FxHashSet::default();
            for &inst in function[block].insts.iter().filter(|inst| members.contains(inst)) {
                let data = &function[inst];
                if !is_harmless(data) {
                    self.computes_on_garbage = true;
                    continue;
                }
                // A vote on a constant is a copy of EXEC, which may be taken in either mode.
                let is_vote = matches!(own_name(data), "ballot" | "icmp" | "fcmp");
                let is_known = |(position, arg): (usize, &Value)| match *arg {
                    Value::Inst(source) => in_block.contains(&source),
                    Value::Constant(_) => !is_vote || position >= 2,
                    Value::Param(index) => {
                        function.params[index as usize].attributes.inreg
                            || function.calling_conv == CallingConv::Kernel
                    }
                };
                let known = data.args.iter().enumerate().take(64).filter(|&arg| is_known(arg));
                self.whole_wave.insert(inst, known.map(|(position, _)| 1 << position).sum());
                in_block.insert(inst);
            }
        }
    }
}

/// The parameters and instructions whose values end up as descriptors, unchanged.
pub fn descriptors(function: &Function) -> FxHashMap<Value, Descriptor> {
    let mut work = Vec::new();
    for (_, inst) in function.instructions() {
        let (data, name) = (&function[inst], own_name(&function[inst]));
        let mut add = |index: Option<usize>, role| {
            work.extend(index.and_then(|index| data.args.get(index)).map(|&arg| (arg, role)))
        };
        if let Some(call) = BufferCall::parse(name) {
            add(Some(call.resource()), Descriptor::Buffer { is_indexed: call.is_indexed() });
        } else if let Some(call) = ImageCall::parse(name) {
            add(Some(call.resource()), Descriptor::Image(call.shape));
            add(call.has_sampler().then(|| call.resource() + 1), Descriptor::Sampler);
        }
    }
    work.reverse();
    let mut found = FxHashMap::default();
    while let Some((value, role)) = work.pop() {
        if found.contains_key(&value) {
            continue;
        }
        found.insert(value, role);
        if let Some(data) = function
            .definition(value)
            .filter(|data| matches!(data.op, Op::Phi | Op::Select | Op::Cast(_) | Op::Freeze))
        {
            work.extend(data.args.iter().skip(usize::from(data.op == Op::Select)).map(|&arg| (arg, role)));
        }
    }
    found
}
