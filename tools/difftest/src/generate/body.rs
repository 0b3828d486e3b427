//! Fills a skeleton's blocks.

use std::fmt::{self, Write};

use codegen::analysis::{Dominators, Graph};
use codegen::ir::Block as Node;
use isa_spec::Target;

use super::Program;
use super::dice::{Choice, Dice};
use super::features::Feature;
use super::frame::{Frame, Kind};
use super::skeleton::{Block, Context, Skeleton};
use super::value::{Source, Spread, Ty, Value};

/// Writes an instruction that has a result: `emit!(self, type, spread, "format", ...)`.
macro_rules! emit {
    ($body:expr, $ty:expr, $spread:expr, $($format:tt)*) => {
        $body.define($ty, $spread, format_args!($($format)*))
    };
}
pub(super) use emit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Hash,
    Counter(usize),
    Free,
}

pub struct Phi {
    pub role: Role,
    pub value: Value,
    /// The text of the incoming values so far.
    pub incoming: String,
}

#[derive(Clone, Copy)]
pub struct Counter {
    pub id: usize,
    pub value: Value,
    pub has_gone_up: bool,
}

/// What a block takes over from its dominator.
#[derive(Clone)]
pub struct Scope {
    /// How many entries of the pool dominate.
    available: usize,
    /// A hash of all that the lane has computed.
    pub hash: Value,
    /// The latest value of each counter.
    pub counters: Vec<Counter>,
}

pub struct Body<'a> {
    pub program: &'a mut Program,
    pub dice: &'a mut Dice,
    pub target: &'static Target,
    pub frame: Frame,
    pub blocks: Vec<Block>,
    pub phis: Vec<Vec<Phi>>,
    /// The types that this function computes in.
    pub types: Vec<Ty>,
    /// The values that dominate the point reached.
    pub pool: Vec<Value>,
    /// By register.
    pub is_used: Vec<bool>,
    pub scope: Scope,
    pub current: usize,
    text: String,
}

type Operation<'a> = fn(&mut Body<'a>) -> Option<Value>;

impl<'a> Body<'a> {
    /// Adds to the program a function of about `size` operations, each of which takes a few instructions.
    /// Returns its parameters that are numbers.
    pub fn write_function(
        program: &'a mut Program,
        dice: &'a mut Dice,
        target: &'static Target,
        name: &str,
        kind: Kind,
        size: usize,
    ) -> Vec<Value> {
        let block_count = size / dice.pick(&[2, 2, 3, 4, 8, 24]);
        let blocks = Skeleton::build(dice, kind.limit(program.features), kind != Kind::Helper, block_count);
        let mut body = Body {
            program,
            dice,
            target,
            frame: Frame::new(name, kind),
            blocks,
            phis: Vec::new(),
            types: Vec::new(),
            pool: Vec::new(),
            is_used: Vec::new(),
            scope: Scope { available: 0, hash: Value::i32(0), counters: Vec::new() },
            current: 0,
            text: String::new(),
        };
        body.choose_types();
        let signature = body.prologue();
        let blocks = body.fill_blocks(size);
        body.program.definitions += &format!("{signature} {{\n{blocks}}}\n\n");
        body.frame.params
    }

    fn fill_blocks(&mut self, size: usize) -> String {
        let node = |index: usize| Node::from_u32(index as u32);
        let edges = self
            .blocks
            .iter()
            .enumerate()
            .flat_map(|(from, block)| block.targets.iter().map(move |&to| (from, to)));
        let edges: Vec<(Node, Node)> = edges.map(|(from, to)| (node(from), node(to))).collect();
        let forward = Graph::new(self.blocks.len(), edges.iter().copied());
        let backward = Graph::new(self.blocks.len(), edges.iter().map(|&(from, to)| (to, from)));
        let dominators = Dominators::of_graph(node(0), &forward, &backward);
        let order = dominators.preorder(&forward.reverse_postorder(node(0)));
        let index = |node: Node| node.as_u32() as usize;
        for block in 0..self.blocks.len() {
            let sources: Vec<usize> = backward.edges(node(block)).iter().copied().map(index).collect();
            self.plan_phis(block, &sources);
        }

        let mut filled: Vec<Option<(Scope, String)>> = vec![None; self.blocks.len()];
        for &block in &order {
            if let Some((scope, _)) =
                dominators.parent(block).and_then(|parent| filled[index(parent)].as_ref())
            {
                self.scope = scope.clone();
            }
            let operation_count = self.dice.range(0..=(2 * size).div_ceil(order.len()));
            self.fill_block(index(block), operation_count);
            filled[index(block)] = Some((self.scope.clone(), std::mem::take(&mut self.text)));
        }
        let mut text = String::new();
        for block in order.into_iter().map(index) {
            let _ = writeln!(text, "b{block}:");
            for Phi { value, incoming, .. } in &self.phis[block] {
                let _ = writeln!(text, "  {value} = phi {} {}", value.ty, incoming.trim_end_matches(", "));
                self.program.instruction_count += 1;
            }
            text.extend(filled[block].take().map(|(_, code)| code));
        }
        text
    }

    fn fill_block(&mut self, block: usize, operation_count: usize) {
        self.current = block;
        if block != 0 {
            self.pool.truncate(self.scope.available);
        }
        let first = self.scope.available;
        self.start_block();
        (0..operation_count).for_each(|_| self.operation());
        let test = self.test_value();
        for index in first..self.pool.len() {
            if let Source::Register(number) = self.pool[index].source
                && !self.is_used[number]
            {
                self.absorb(self.pool[index]);
            }
        }
        self.end_block(test);
        self.scope.available = self.pool.len();
    }

    fn operation(&mut self) {
        let Context { is_converged, is_orderly, is_endless, .. } = *self.context();
        let (kind, has) = (self.frame.kind, |feature| self.has(feature));
        let is_shader = kind == Kind::PixelShader;
        let choices: [Choice<Operation<'_>>; 13] = [
            (true, 60, Self::arithmetic),
            (true, 6, Self::mark_path),
            (has(Feature::Memory) && kind.has_buffers(), 12, Self::global_access),
            (has(Feature::Private) && !is_endless, 8, Self::private_access),
            (has(Feature::Lds) && !is_endless, 10, Self::lds_access),
            (has(Feature::Copies) && !is_endless, 6, Self::copy),
            (has(Feature::Atomics) && !is_endless, 8, Self::atomic),
            (has(Feature::LaneOperations) && (is_converged || is_orderly), 12, Self::lane_operation),
            (has(Feature::Samples) && is_shader && is_converged, 25, Self::sample),
            (has(Feature::Samples) && is_shader && is_converged, 4, Self::derivative),
            (has(Feature::Memory) && is_shader, 20, Self::store_to_buffer),
            (has(Feature::Kills) && is_shader, 4, Self::kill),
            (has(Feature::Calls), 4, Self::call_helper),
        ];
        let result = self.dice.weighted(&choices).and_then(|operation| operation(self));
        self.pool.extend(result);
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.frame.kind.limit(self.program.features).has(feature)
    }

    pub fn context(&self) -> &Context {
        &self.blocks[self.current].context
    }

    pub fn register(&mut self, ty: Ty, spread: Spread) -> Value {
        self.is_used.push(false);
        Value { ty, source: Source::Register(self.is_used.len() - 1), spread }
    }

    pub fn define(&mut self, ty: Ty, spread: Spread, instruction: fmt::Arguments) -> Value {
        let least = if self.context().is_converged { Spread::Same } else { Spread::Likely };
        let value = self.register(ty, spread.max(least));
        self.line(format_args!("{value} = {instruction}"));
        value
    }

    /// An instruction whose result is not a number, by the name of that result.
    pub fn define_other(&mut self, instruction: fmt::Arguments) -> String {
        self.define(Ty::I64, Spread::Varying, instruction).to_string()
    }

    pub fn line(&mut self, instruction: fmt::Arguments) {
        let _ = writeln!(self.text, "  {instruction}");
        self.program.instruction_count += 1;
    }

    /// The text of a call of an intrinsic, which this declares.
    pub fn call_text(&mut self, name: &str, result: impl fmt::Display, args: &[Value]) -> String {
        let args: Vec<_> = args.iter().map(|arg| (arg.ty.to_string(), arg.to_string())).collect();
        self.spell_call(name, result, &args)
    }

    /// The same for arguments of any kind, each as a type and an operand.
    pub fn spell_call(&mut self, name: &str, result: impl fmt::Display, args: &[(String, String)]) -> String {
        self.declare(format!("{result} @llvm.{name}({})", list(args.iter().map(|(ty, _)| ty))));
        format!(
            "call {result} @llvm.{name}({})",
            list(args.iter().map(|(ty, operand)| format!("{ty} {operand}")))
        )
    }

    pub fn declare(&mut self, signature: String) {
        self.program.declarations.insert(format!("declare {signature}\n"));
    }

    /// Calls an intrinsic whose result varies as much as its arguments.
    pub fn call(&mut self, name: &str, ty: Ty, args: &[Value]) -> Value {
        let spread = args.iter().map(|arg| arg.spread).max().unwrap_or(Spread::Same);
        let call = self.call_text(name, ty, args);
        emit!(self, ty, spread, "{call}")
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, and returns that type.
    pub fn call_overloaded(&mut self, name: &str, args: &[Value]) -> Value {
        self.call(&format!("{name}.{}", args[0].ty.mangled()), args[0].ty, args)
    }

    pub fn call_void(&mut self, name: &str, args: &[Value]) {
        let call = self.call_text(name, "void", args);
        self.line(format_args!("{call}"));
    }
}

pub fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
