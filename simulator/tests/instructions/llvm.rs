//! Runs what `llc` makes of single operations, and compares with what LLVM's constant folder says they give.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use simulator::{Arg, Launch};

use crate::inputs::{Stock, pick};
use crate::{Random, assemble, assert_none, chip, run_kernel, tool};

const INPUTS: usize = 192;

/// Where the code that `llc-22` writes is itself wrong: the chips, and a part of the operation.
const MISCOMPILED: [(&str, &str); 5] = [
    // It subtracts a fraction that it has limited to just under 1.
    ("gfx600", "double @llvm.floor"),
    // Both end with a sum, which turns -0 into +0.
    ("gfx600", "double @llvm.ceil"),
    ("gfx600", "double @llvm.roundeven"),
    // It drops the low half without rounding.
    ("gfx600 gfx701", "to bfloat"),
    // It rounds `v_sqrt_f32` again, which goes wrong if that is an ulp off.
    ("gfx600 gfx701", "half @llvm.sqrt"),
];

struct Operation {
    operand: String,
    result: String,
    /// Defines `%r` from `%a`, `%b` and `%c`.
    code: String,
    inputs: Vec<[u64; 3]>,
}

/// The bits of an element, and the number of elements.
fn shape(type_name: &str) -> (usize, usize) {
    if let Some((count, element)) = type_name.trim_matches(['<', '>']).split_once(" x ") {
        return (shape(element).0, count.parse().expect("a number"));
    }
    let bits = match type_name {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        integer => integer[1..].parse().expect("a width"),
    };
    (bits, 1)
}

fn operations() -> Vec<Operation> {
    let mut random = Random::seed_from_u64(0);
    let stock = Stock::new(&mut random);
    let mut input = || {
        let rows = stock.values(&mut random);
        [0; 3].map(|_| {
            let [low, high] = [0; 2].map(|_| u64::from(pick(&mut random, rows)[random.random_range(0..64)]));
            high << 32 | pick(&mut random, &[0, low, low])
        })
    };
    let mut all = Vec::new();
    for line in include_str!("operations.txt").lines().filter(|line| !line.starts_with('#')) {
        let [result, operands, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("`{line}` is short")
        };
        for operand in operands.split(',').map(|name| name.replace('x', " x ")) {
            let result = if result == "=" { operand.clone() } else { result.replace('x', " x ") };
            let mut steps: Vec<String> = text.split("; ").map(String::from).collect();
            steps.last_mut().expect("there is a step").insert_str(0, "%r = ");
            let fifteen = if shape(&operand).1 > 1 { "splat (i16 15)" } else { "15" };
            let code = steps.join("\n").replace('T', &operand).replace('R', &result).replace('@', "@llvm.");
            let (bits, count) = shape(&operand);
            let narrow = |wide: u64| if bits * count < 64 { wide >> 32 } else { wide };
            let inputs = (0..INPUTS).map(|_| input().map(narrow)).collect();
            all.push(Operation { code: code.replace("splat(15)", fifteen), operand, result, inputs });
        }
    }
    all
}

impl Operation {
    /// Takes three i64 values, and defines the i64 `%out`.
    fn body(&self, inputs: [String; 3]) -> String {
        let width = |type_name| shape(type_name).0 * shape(type_name).1;
        let cast = |narrowing: &'static str, bits: usize| if bits == 64 { "bitcast" } else { narrowing };
        let (Operation { operand, result, code, .. }, mut text) = (self, String::new());
        let (from, to) = (width(operand), width(result));
        for (name, input) in ["a", "b", "c"].into_iter().zip(inputs) {
            text += &format!("%{name}.bits = {} i64 {input} to i{from}\n", cast("trunc", from));
            text += &format!("%{name} = bitcast i{from} %{name}.bits to {operand}\n");
        }
        format!(
            "{text}{code}\n%bits = bitcast {result} %r to i{to}\n%out = {} i{to} %bits to i64\n",
            cast("zext", to)
        )
    }

    /// Each work-item, or each work-group so that the operands are scalars, takes one input.
    fn kernel(&self, name: &str, id: &str) -> String {
        let load = |i: usize| {
            format!(
                "%p{i} = getelementptr [3 x i64], ptr addrspace(4) %in, i32 %id, i32 {i}\n%x{i} = load i64, ptr addrspace(4) %p{i}\n"
            )
        };
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(4) %in, ptr addrspace(1) %to) {{
            %id = call i32 @llvm.amdgcn.{id}.id.x()\n{}{}
            %at = getelementptr i64, ptr addrspace(1) %to, i32 %id
            store i64 %out, ptr addrspace(1) %at
            ret void\n}}\n",
            (0..3).map(load).collect::<String>(),
            self.body([0, 1, 2].map(|i| format!("%x{i}")))
        )
    }

    /// LLVM leaves open which NaN an operation returns.
    fn agree(&self, one: u64, other: u64) -> bool {
        let (bits, count) = shape(&self.result);
        let exponent = [("bfloat", 8), ("half", 5), ("float", 8), ("double", 11)]
            .into_iter()
            .find(|(name, _)| self.result.contains(name));
        (0..count).all(|i| {
            let [one, other] = [one, other].map(|packed| packed >> (bits * i) << (64 - bits));
            one == other
                || exponent.is_some_and(|(_, exponent)| (one << 1).min(other << 1) > !(u64::MAX >> exponent))
        })
    }
}

/// For each input of each operation, its value unless that is poison.
fn fold(operations: &[Operation]) -> Vec<Option<u64>> {
    let mut module = String::new();
    for (i, (operation, inputs)) in
        operations.iter().flat_map(|one| one.inputs.iter().map(move |inputs| (one, inputs))).enumerate()
    {
        let body = operation.body(inputs.map(|input| input.cast_signed().to_string()));
        writeln!(module, "define i64 @f{i}() {{\n{body}ret i64 %out\n}}").expect("a string takes it");
    }
    let folded = tool(
        "opt-22 -S -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -passes=instcombine<no-verify-fixpoint>",
        &module,
    );
    let returned = folded.lines().filter_map(|line| line.trim().strip_prefix("ret i64 "));
    returned.map(|value| value.parse().ok().map(i64::cast_unsigned)).collect()
}

#[test]
#[ignore = "needs llc-22 and opt-22"]
fn compiled_operations_give_what_llvm_folds_them_to() {
    let (operations, mut complaints) = (operations(), Vec::new());
    let folded = fold(&operations);
    assert_eq!(folded.len(), operations.len() * INPUTS);
    let kernels = operations.iter().enumerate().flat_map(|(i, operation)| {
        ["workitem", "workgroup"].map(|id| operation.kernel(&format!("{id}{i}"), id))
    });
    let module: String = kernels.collect();
    for name in ["gfx600", "gfx701", "gfx803", "gfx900", "gfx90a", "gfx950"] {
        let program =
            assemble(&tool(&format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={name}"), &module), chip(name));
        for (i, (operation, expected)) in operations.iter().zip(folded.chunks(INPUTS)).enumerate() {
            assert!(expected.iter().flatten().count() >= INPUTS / 8, "`{}` is seldom folded", operation.code);
            if MISCOMPILED.iter().any(|(chips, part)| chips.contains(name) && operation.code.contains(part)) {
                continue;
            }
            let input: Vec<u8> =
                operation.inputs.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
            // LLVM's divisions and roots must hold for any approximation that hardware may give.
            for (id, approximate_ulp) in [("workitem", false), ("workitem", true), ("workgroup", false)] {
                let [groups, items] = if id == "workitem" { [1, INPUTS as u32] } else { [INPUTS as u32, 1] };
                let launch = Launch {
                    groups: Some([groups, 1, 1]),
                    group_size: Some([items, 1, 1]),
                    args: vec![Arg::Buffer(input.clone()), Arg::Buffer(vec![0; 8 * INPUTS])],
                    approximate_ulp,
                    ..Launch::default()
                };
                let bytes = run_kernel(&program, &format!("{id}{i}"), launch);
                let found = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
                let mut wrong =
                    found.zip(expected).zip(&operation.inputs).filter(|((found, expected), _)| {
                        expected.is_some_and(|expected| !operation.agree(*found, expected))
                    });
                complaints.extend(wrong.next().map(|((found, expected), inputs)| {
                    let code = operation.code.replace('\n', "; ");
                    format!("{name} {id} {approximate_ulp}: `{code}` of {inputs:x?} is {found:x}, not {expected:x?}")
                }));
            }
        }
    }
    assert_none(&complaints);
}
