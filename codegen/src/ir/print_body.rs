//! The text of instructions.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::print::{attributes, computation_head, flag_words, join, quote, symbol, word};
use super::{
    Access, Annotations, Block, Callee, CallingConv, ConstantData, Effects, Function, Inst, InstData, Op,
    Printer, SyncScope, Type, Value,
};

pub(super) struct BodyPrinter<'a> {
    printer: Printer<'a>,
    function: &'a Function,
    /// Unique names, without sigils.
    params: Vec<String>,
    insts: SecondaryMap<Inst, String>,
    blocks: SecondaryMap<Block, String>,
    homes: SecondaryMap<Inst, Block>,
    edge_counts: FxHashMap<(Block, Block), usize>,
}

impl<'a> BodyPrinter<'a> {
    pub fn new(printer: Printer<'a>, function: &'a Function) -> Self {
        let mut next_suffix = FxHashMap::<String, u32>::default();
        let mut unique = |name: &str, prefix: &str| {
            let is_named = name.starts_with(|c: char| !c.is_ascii_digit());
            let base = if is_named { name.replace(":", "_") } else { format!("{prefix}{name}") };
            let mut name = base.clone();
            while next_suffix.contains_key(&name) {
                name = format!("{base}.{}", next_suffix[&base]);
                next_suffix.entry(base.clone()).and_modify(|suffix| *suffix += 1);
            }
            next_suffix.insert(name.clone(), 1);
            name
        };
        let params = function.params.iter().map(|param| unique(&param.name, "arg")).collect();
        let (mut insts, mut blocks) = (SecondaryMap::new(), SecondaryMap::new());
        let (mut homes, mut edge_counts) =
            (SecondaryMap::with_default(Block::from_u32(0)), FxHashMap::default());
        for &block in &function.layout {
            function.phis(block).iter().for_each(|&phi| homes[phi] = block);
            function
                .successors(block)
                .iter()
                .for_each(|&to| *edge_counts.entry((block, to)).or_default() += 1);
            blocks[block] = unique(&function[block].name, "bb");
            for &inst in function[block].insts.iter().filter(|&&inst| function[inst].ty != Type::VOID) {
                insts[inst] = unique(&function[inst].name, "v");
            }
        }
        Self { printer, function, params, insts, blocks, homes, edge_counts }
    }

    pub fn param_names(&self) -> impl Iterator<Item = String> {
        self.params.iter().map(|name| symbol('%', name))
    }

    pub fn blocks(&self, comment: &dyn Fn(Inst) -> &'static str) -> String {
        let mut text = String::new();
        for &block in &self.function.layout {
            text += &format!("{}:\n", &self.block(block)[1..]);
            for &inst in &self.function[block].insts {
                let separator = if comment(inst).is_empty() { "" } else { " ; " };
                text += &format!("  {}{separator}{}\n", self.instruction(inst), comment(inst));
            }
        }
        text
    }

    /// Adds the declarations that the function's text needs, by name.
    pub fn declare_intrinsics(&self, declarations: &mut BTreeMap<String, String>) {
        for (_, inst) in self.function.instructions() {
            let data = &self.function[inst];
            if let Some((name, result)) = self.intrinsic(data) {
                let types = || join(data.args.iter().map(|&arg| self.printer.ty(self.type_of(arg))));
                let params = self.variadic_params(data).unwrap_or_else(types);
                declarations.insert(name.clone(), format!("declare {result} {name}({params})"));
            }
        }
    }

    /// The parameter types of the callee, if it is declared to take more.
    fn variadic_params(&self, data: &InstData) -> Option<String> {
        let module = self.printer.module;
        let callee = match &data.op {
            Op::Call(Callee::Function(id), _) => &module.functions[*id],
            Op::Intrinsic(intrinsic) if intrinsic.effects() == Effects::Visible => {
                &module.functions[module.find_function(intrinsic.name())?]
            }
            _ => return None,
        };
        let types = callee.params.iter().map(|param| self.printer.ty(param.ty));
        callee.is_variadic.then(|| join(types.chain(["...".into()])))
    }

    /// The symbol and the return type of the intrinsic that stands for an instruction.
    fn intrinsic(&self, data: &InstData) -> Option<(String, String)> {
        let (name, result) = match &data.op {
            Op::Intrinsic(intrinsic) => {
                return Some((symbol('@', intrinsic.name()), self.printer.ty(data.ty)));
            }
            Op::If => ("if.i64", "{ i1, i64 }"),
            Op::Else => ("else.i64.i64", "{ i1, i64 }"),
            Op::IfBreak => ("if.break.i64", "i64"),
            Op::Loop => ("loop.i64", "i1"),
            Op::EndCf => ("end.cf.i64", "void"),
            _ => return None,
        };
        Some((format!("@llvm.amdgcn.{name}"), result.into()))
    }

    pub fn instruction(&self, inst: Inst) -> String {
        let data = &self.function[inst];
        let text = match data.op {
            Op::Build => return self.build(inst),
            Op::If | Op::Else | Op::Loop => return self.divergent_branch(inst),
            Op::Intrinsic(_) | Op::Call(..) | Op::IfBreak | Op::EndCf => self.call(data),
            _ if data.op.is_terminator() => self.terminator(data),
            _ => self.memory(data).unwrap_or_else(|| self.computation(inst)),
        };
        let metadata = data.annotations.as_ref().map(|notes| self.metadata(data, notes)).unwrap_or_default();
        if data.ty == Type::VOID {
            text + &metadata
        } else {
            format!("{} = {text}{metadata}", self.value(inst.into()))
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.printer.pool, value)
    }

    fn value(&self, value: Value) -> String {
        match value {
            Value::Inst(inst) => symbol('%', &self.insts[inst]),
            Value::Param(index) => symbol('%', &self.params[index as usize]),
            Value::Constant(constant) => self.printer.constant(constant),
        }
    }

    fn typed(&self, values: &[Value]) -> String {
        join(
            values
                .iter()
                .map(|&value| format!("{} {}", self.printer.ty(self.type_of(value)), self.value(value))),
        )
    }

    fn block(&self, block: Block) -> String {
        symbol('%', &self.blocks[block])
    }

    fn labels(&self, blocks: &[Block]) -> String {
        join(blocks.iter().map(|&block| format!("label {}", self.block(block))))
    }

    /// A name for a step of an instruction that takes several lines. No other name has a colon.
    fn step(base: &str, step: impl std::fmt::Display) -> String {
        symbol('%', &format!("{base}:{step}"))
    }

    fn computation(&self, inst: Inst) -> String {
        let data = &self.function[inst];
        let ty = self.printer.ty(data.ty);
        let args = match (&data.op, &data.args[..]) {
            (Op::Phi, _) => {
                // LLVM wants a value for each edge.
                let pairs = data.incoming().flat_map(|(from, value)| {
                    let pair = format!("[ {}, {} ]", self.value(value), self.block(from));
                    std::iter::repeat_n(
                        pair,
                        self.edge_counts.get(&(from, self.homes[inst])).map_or(1, |&count| count),
                    )
                });
                return format!("phi {}{ty} {}", flag_words(data.flags), join(pairs));
            }
            (Op::Other(keyword), _) => {
                return format!("{keyword} {}", join([self.typed(&data.args), ty].into_iter()));
            }
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[a, b]) => {
                format!("{}, {}", self.typed(&[a]), self.value(b))
            }
            (_, args) => self.typed(args),
        };
        computation_head(&data.op, data.flags) + &self.printer.computation_operands(&data.op, &args, data.ty)
    }

    fn build(&self, inst: Inst) -> String {
        let data = &self.function[inst];
        let ty = self.printer.ty(data.ty);
        let is_aggregate = self.printer.pool.types.is_aggregate(data.ty);
        let (keyword, index_type) =
            if is_aggregate { ("insertvalue", "") } else { ("insertelement", "i32 ") };
        let mut whole = String::from("poison");
        let lines = data.args.iter().enumerate().map(|(index, &member)| {
            let is_last = index + 1 == data.args.len();
            let name = if is_last { self.value(inst.into()) } else { Self::step(&self.insts[inst], index) };
            let before = std::mem::replace(&mut whole, name.clone());
            format!("{name} = {keyword} {ty} {before}, {}, {index_type}{index}", self.typed(&[member]))
        });
        lines.collect::<Vec<_>>().join("\n  ")
    }

    fn divergent_branch(&self, inst: Inst) -> String {
        let data = &self.function[inst];
        let base =
            if data.op == Op::Loop { format!("loop{}", inst.as_u32()) } else { self.insts[inst].clone() };
        let (pair, taken) = (Self::step(&base, "pair"), Self::step(&base, "taken"));
        let (call, branch) = (self.call(data), format!("br i1 {taken}, {}", self.labels(&data.blocks)));
        if data.op == Op::Loop {
            return format!("{taken} = {call}\n  {branch}");
        }
        let (member, mask) = (format!("extractvalue {{ i1, i64 }} {pair}"), self.value(inst.into()));
        format!("{pair} = {call}\n  {taken} = {member}, 0\n  {mask} = {member}, 1\n  {branch}")
    }

    fn terminator(&self, data: &InstData) -> String {
        match &data.op {
            Op::Ret if data.args.is_empty() => "ret void".into(),
            Op::Ret => format!("ret {}", self.typed(&data.args)),
            Op::Br => format!("br {}", self.labels(&data.blocks)),
            Op::CondBr => format!("br {}, {}", self.typed(&data.args), self.labels(&data.blocks)),
            Op::Switch => {
                let mut cases = data
                    .incoming()
                    .map(|(to, case)| format!("{}, {}", self.typed(&[case]), self.labels(&[to])));
                let head = cases.next().unwrap_or_default();
                format!("switch {head} [ {} ]", cases.collect::<Vec<_>>().join(" "))
            }
            Op::OtherTerminator(keyword) => {
                format!("{keyword} {}, [{}]", self.typed(&data.args), self.labels(&data.blocks))
            }
            _ => "unreachable".into(),
        }
    }

    fn memory(&self, data: &InstData) -> Option<String> {
        let args = || self.typed(&data.args);
        let plain = |a: Access| word(a.ordering.is_some(), "atomic") + &word(a.volatile, "volatile");
        let order =
            |a: Access| a.ordering.map(|o| format!(" {}{}", scope(a.scope), o.keyword())).unwrap_or_default();
        let text = match data.op {
            Op::Alloca { allocated, align } => {
                let space = self.printer.pool.types.address_space(data.ty)?.0;
                return Some(format!(
                    "alloca {}, {}, align {align}, addrspace({space})",
                    self.printer.ty(allocated),
                    args()
                ));
            }
            Op::Fence(ordering, fence_scope) => {
                return Some(format!("fence {}{}", scope(fence_scope), ordering.keyword()));
            }
            Op::Load(a) => format!("load {}{}, {}{}", plain(a), self.printer.ty(data.ty), args(), order(a)),
            Op::Store(a) => format!("store {}{}{}", plain(a), args(), order(a)),
            Op::AtomicRmw(op, a) => {
                format!("atomicrmw {}{} {}{}", word(a.volatile, "volatile"), op.keyword(), args(), order(a))
            }
            Op::CmpXchg { access: a, failure, weak } => {
                let words = word(weak, "weak") + &word(a.volatile, "volatile");
                format!("cmpxchg {words}{}{} {}", args(), order(a), failure.keyword())
            }
            _ => return None,
        };
        Some(format!("{text}, align {}", data.op.access()?.align))
    }

    fn call(&self, data: &InstData) -> String {
        let (mut args, mut convention) = (&data.args[..], CallingConv::C);
        let (mut callee, result) =
            self.intrinsic(data).unwrap_or_else(|| (String::new(), self.printer.ty(data.ty)));
        if let Op::Call(target, calling_conv) = &data.op {
            convention = *calling_conv;
            callee = match target {
                Callee::Function(id) => symbol('@', &self.printer.module.functions[*id].name),
                Callee::Indirect => {
                    args.split_off_last().map(|&pointer| self.value(pointer)).unwrap_or_default()
                }
                Callee::Asm(asm) => {
                    let effects = word(asm.has_side_effects, "sideeffect");
                    format!("asm {effects}{}, {}", quote(&asm.text), quote(&asm.constraints))
                }
            };
        }
        let params = self.variadic_params(data).map(|params| format!("({params}) ")).unwrap_or_default();
        let none = Annotations::default();
        let notes = data.annotations.as_deref().unwrap_or(&none);
        let args = args.iter().enumerate().map(|(index, &arg)| {
            let attributes =
                notes.args.get(index).map(|a| self.printer.value_attributes(a)).unwrap_or_default();
            format!("{} {attributes}{}", self.printer.ty(self.type_of(arg)), self.argument(data, arg))
        });
        format!(
            "call {}{}{}{result} {params}{callee}({}){}",
            flag_words(data.flags),
            word(convention != CallingConv::C, convention.keyword()),
            self.printer.value_attributes(&notes.result),
            join(args),
            attributes(&notes.attributes),
        )
    }

    fn argument(&self, call: &InstData, arg: Value) -> String {
        let is_metadata =
            arg.as_constant().is_some_and(|c| matches!(self.printer.pool[c], ConstantData::Metadata(_)));
        let takes_string =
            call.op.intrinsic().is_some_and(|name| name.contains("constrained") || name.contains("round"));
        if is_metadata && !takes_string { format!("!{{{}}}", self.value(arg)) } else { self.value(arg) }
    }

    fn metadata(&self, data: &InstData, notes: &Annotations) -> String {
        let mut text: String = notes.metadata.iter().map(|kind| format!(", !{kind} !{{}}")).collect();
        text.extend(
            notes.fpmath.map(|ulps| format!(", !fpmath !{{float 0x{:016X}}}", f64::from(ulps).to_bits())),
        );
        let (result, is_load) = (&notes.result, matches!(data.op, Op::Load(_)));
        if result.ranges.len() > usize::from(!is_load) {
            let bounds = result.ranges.iter().flat_map(|&(low, high)| [low, high]);
            text += &format!(", !range !{{{}}}", join(bounds.map(|bound| self.printer.typed(bound))));
        }
        if is_load {
            text.extend(result.noundef.then_some(", !noundef !{}"));
            text.extend(result.nonnull.then_some(", !nonnull !{}"));
            text.extend(result.align.map(|bytes| format!(", !align !{{i64 {bytes}}}")));
            text.extend(result.dereferenceable.map(|bytes| format!(", !dereferenceable !{{i64 {bytes}}}")));
        }
        text
    }
}

fn scope(scope: SyncScope) -> String {
    let parts = [scope.level.keyword(), if scope.one_address_space { "one-as" } else { "" }].join("-");
    if scope == SyncScope::SYSTEM {
        String::new()
    } else {
        format!("syncscope(\"{}\") ", parts.trim_matches('-'))
    }
}
