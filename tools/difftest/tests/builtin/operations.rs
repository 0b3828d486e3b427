//! Each operation on each type, with operands in VGPRs, in SGPRs and as constants.

use std::collections::BTreeSet;

use codegen::OptLevel;

use crate::{CHIPS, assert_right, check};

const INTEGERS: [&str; 8] = ["i1", "i8", "i16", "i24", "i32", "i48", "i64", "i128"];
const FLOATS: [&str; 4] = ["half", "bfloat", "float", "double"];

/// Instructions that compute `%r` from `%a` and `%b`.
struct Case {
    name: String,
    operand: &'static str,
    result: String,
    body: String,
    declaration: String,
}

fn suffix(ty: &str) -> &str {
    FLOATS.iter().position(|&float| float == ty).map_or(ty, |index| ["f16", "bf16", "f32", "f64"][index])
}

fn plain(name: &str, operand: &'static str, result: &str, body: String) -> Case {
    let name = format!("{}.{operand}.{result}", name.replace(' ', "."));
    Case { name, operand, result: result.into(), body, declaration: String::new() }
}

/// Each letter of `shape` is an operand: `a`, `b`, `f` for the flag `false`, or `e` for an exponent.
fn intrinsic(name: &str, ty: &'static str, result: &str, shape: &str) -> Case {
    let operand = |letter| match letter {
        'f' => ("i1", "false".to_string()),
        'e' => ("i32", "-3".to_string()),
        value => (ty, format!("%{value}")),
    };
    let (types, values): (Vec<_>, Vec<_>) =
        shape.chars().map(operand).map(|(ty, value)| (ty, format!("{ty} {value}"))).unzip();
    let callee = format!("{result} @llvm.{name}.{}{}", suffix(ty), if name == "ldexp" { ".i32" } else { "" });
    let case = plain(name, ty, result, format!("%r = call {callee}({})", values.join(", ")));
    Case { declaration: format!("declare {callee}({})\n", types.join(", ")), ..case }
}

fn integer_cases(ty: &'static str) -> Vec<Case> {
    let bits: u32 = ty[1..].parse().unwrap();
    let mut cases = Vec::new();
    for op in ["add", "sub", "mul", "and", "or", "xor"] {
        cases.push(plain(op, ty, ty, format!("%r = {op} {ty} %a, %b")));
    }
    for op in ["shl", "lshr", "ashr"].into_iter().filter(|_| bits > 1) {
        cases.push(plain(op, ty, ty, format!("%n = trunc {ty} %b to i7\n%m = zext i7 %n to {ty}\n%s = and {ty} %m, {}\n%r = {op} {ty} %a, %s", bits - 1)));
    }
    for op in ["udiv", "urem", "sdiv", "srem"].into_iter().filter(|_| (2..=64).contains(&bits)) {
        let divisor = format!(
            "%c = add {ty} %b, 1\n%is.risky = icmp ult {ty} %c, 2\n%d = select i1 %is.risky, {ty} 7, {ty} %b"
        );
        cases.push(plain(op, ty, ty, format!("{divisor}\n%r = {op} {ty} %a, %d")));
    }
    for predicate in ["icmp eq", "icmp ne", "icmp ult", "icmp uge", "icmp sgt", "icmp sle"] {
        cases.push(plain(predicate, ty, "i1", format!("%r = {predicate} {ty} %a, %b")));
    }
    let shapes = [
        ("smin umax uadd.sat usub.sat sadd.sat ssub.sat", "ab"),
        ("abs ctlz cttz", "af"),
        ("ctpop bitreverse", "a"),
        ("fshl fshr", "aab"),
    ];
    for (names, shape) in shapes.into_iter().filter(|_| bits > 1) {
        cases.extend(names.split(' ').map(|name| intrinsic(name, ty, ty, shape)));
    }
    cases.extend(bits.is_multiple_of(16).then(|| intrinsic("bswap", ty, ty, "a")));
    for name in ["uadd", "usub", "umul", "sadd", "ssub", "smul"].into_iter().filter(|_| bits > 1) {
        let case = intrinsic(&format!("{name}.with.overflow"), ty, &format!("{{{ty}, i1}}"), "ab");
        let body =
            format!("{}\n%r = extractvalue {{{ty}, i1}} %both, 1", case.body.replace("%r =", "%both ="));
        cases.push(Case { declaration: case.declaration, ..plain(name, ty, "i1", body) });
    }
    for wider in INTEGERS.into_iter().filter(|other| other[1..].parse::<u32>().unwrap() > bits) {
        cases
            .extend(["zext", "sext"].map(|op| plain(op, ty, wider, format!("%r = {op} {ty} %a to {wider}"))));
        cases.push(plain("trunc", wider, ty, format!("%r = trunc {wider} %a to {ty}")));
    }
    for float in FLOATS.into_iter().filter(|&float| bits <= 32 || bits <= 64 && float != "bfloat") {
        cases.extend(
            ["uitofp", "sitofp"].map(|op| plain(op, ty, float, format!("%r = {op} {ty} %a to {float}"))),
        );
    }
    cases
}

fn float_cases(ty: &'static str) -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend(
        ["fadd", "fsub", "fmul", "fdiv"].map(|op| plain(op, ty, ty, format!("%r = {op} {ty} %a, %b"))),
    );
    for predicate in
        ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"]
    {
        cases.push(plain(
            predicate,
            ty,
            "i1",
            format!("%n = fneg {ty} %a\n%r = fcmp {predicate} {ty} %n, %b"),
        ));
    }
    let elementary = if ty == "double" { "fabs" } else { "fabs exp exp2 log log2 log10" };
    let shapes = [
        (elementary, "a"),
        ("sqrt floor ceil trunc rint round", "a"),
        ("minnum maxnum minimum copysign", "ab"),
        ("fma", "aba"),
        ("ldexp", "ae"),
    ];
    for (names, shape) in shapes {
        cases.extend(names.split(' ').map(|name| intrinsic(name, ty, ty, shape)));
    }
    for integer in ["i8", "i32", "i64"] {
        cases.extend(
            ["fptoui", "fptosi"].map(|op| plain(op, ty, integer, format!("%r = {op} {ty} %a to {integer}"))),
        );
    }
    for wider in ["float", "double"].into_iter().filter(|&wider| wider != ty && ty != "double") {
        cases.push(plain("fpext", ty, wider, format!("%r = fpext {ty} %a to {wider}")));
        cases.push(plain("fptrunc", wider, ty, format!("%r = fptrunc {wider} %a to {ty}")));
    }
    cases
}

/// Three kernels. The last has a constant for `%b`.
fn kernels(case: &Case) -> String {
    let Case { name, operand: ty, result, body, .. } = case;
    let constant = if FLOATS.contains(ty) {
        "-3.0"
    } else if *ty == "i1" {
        "true"
    } else {
        "-37"
    };
    let load = |name| {
        format!(
            "%{name}.at = getelementptr i128, ptr addrspace(1) %{name}s, i32 %lane\n%{name} = load {ty}, ptr addrspace(1) %{name}.at\n"
        )
    };
    let pointers = "ptr addrspace(1) noalias %as, ptr addrspace(1) noalias %bs";
    let kinds = [
        ("vector", pointers.into(), load("a") + &load("b"), body.clone()),
        ("scalar", format!("{ty} %a, {ty} %b"), String::new(), body.clone()),
        ("constant", pointers.into(), load("a"), body.replace("%both", "%pair").replace("%b", constant)),
    ];
    let kernel = |(kind, params, loads, body): (&str, String, String, String)| {
        format!(
            "define amdgpu_kernel void @{name}.{kind}(ptr addrspace(1) noalias %out, {params}) {{\n\
             %lane = call i32 @llvm.amdgcn.workitem.id.x()\n{loads}{body}\n\
             %r.at = getelementptr i128, ptr addrspace(1) %out, i32 %lane\n\
             store {result} %r, ptr addrspace(1) %r.at\nret void\n}}\n"
        )
    };
    kinds.map(kernel).concat()
}

/// Every `step`th case from `first`.
fn module(first: usize, step: usize) -> String {
    let all = INTEGERS.into_iter().flat_map(integer_cases).chain(FLOATS.into_iter().flat_map(float_cases));
    let cases: Vec<Case> = all.skip(first).step_by(step).collect();
    let declarations: BTreeSet<&str> = cases.iter().map(|case| case.declaration.as_str()).collect();
    let text: String = cases.iter().map(kernels).chain(declarations.into_iter().map(String::from)).collect();
    text + "declare i32 @llvm.amdgcn.workitem.id.x()\n"
}

#[test]
fn a_sample_of_the_operations_is_right_on_each_chip() {
    for (first, chip) in CHIPS.into_iter().enumerate() {
        assert_right(&check(&module(first, 41), chip, OptLevel::O1, 2));
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn every_operation_is_right_on_each_chip() {
    let text = module(0, 1);
    assert_right(&CHIPS.into_iter().flat_map(|chip| check(&text, chip, OptLevel::O1, 6)).collect::<Vec<_>>());
}
