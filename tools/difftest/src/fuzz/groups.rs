//! Decides which failures are worth reducing, so that a frequent bug neither takes all the time nor hides others.
//!
//! Reduction only takes operations away. So a program that lacks some operation of each reduced case must lead to
//! a new one, while a program that has all those of a case is suspected of being that case again.

use std::collections::BTreeSet;

use codegen::analysis::cycles_among;
use codegen::ir::{BinaryOp, CastOp, Function, InstData, Module, Op, Type};

use crate::reduce::{Case, Symptom};

/// The reduced cases so far, in the order in which they were found.
#[derive(Default)]
pub struct Groups(Vec<Group>);

pub struct Group {
    pub symptom: Symptom,
    /// Where its case is kept.
    pub file: String,
    pub pass: Option<String>,
    traits: BTreeSet<String>,
    /// The failures that have all its traits, its own included.
    suspects: u64,
}

impl Groups {
    /// Of the suspects of one case, the first `keep` are wanted, and then one each time that their number doubles.
    pub fn wants(&mut self, symptom: &Symptom, case: &Case, keep: u64) -> bool {
        let own = traits(&case.module);
        let explains = |group: &&mut Group| group.symptom == *symptom && group.traits.is_subset(&own);
        let Some(group) = self.0.iter_mut().find(explains) else { return true };
        group.suspects += 1;
        group.suspects <= keep || group.suspects.is_power_of_two()
    }

    /// Returns false if there is such a case already.
    pub fn add(&mut self, symptom: Symptom, case: &Case, pass: Option<String>, file: String) -> bool {
        let new = Group { symptom, file, pass, traits: traits(&case.module), suspects: 1 };
        let is_alike =
            |old: &Group| (&old.symptom, &old.pass, &old.traits) == (&new.symptom, &new.pass, &new.traits);
        let is_new = !self.0.iter().any(is_alike);
        self.0.extend(is_new.then_some(new));
        is_new
    }

    pub fn all(&self) -> &[Group] {
        &self.0
    }
}

fn traits(module: &Module) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (_, function) in module.definitions() {
        found.insert(function.calling_conv.keyword().to_string());
        found.extend((!cycles_among(function, &function.layout).is_empty()).then(|| "cycle".into()));
        found.extend(
            function.instructions().filter_map(|(_, inst)| describe(module, function, &function[inst])),
        );
    }
    found
}

/// An operation with its types. `None` for those that only bring values in and out, or that any program has.
fn describe(module: &Module, function: &Function, data: &InstData) -> Option<String> {
    use BinaryOp::{Add, And, Or, Sub, Xor};
    let types = || data.args.iter().map(|&arg| function.type_of(&module.pool, arg));
    let is_word =
        |ty: Type| ty == Type::I32 || module.pool.types.address_space(ty).is_some_and(|space| space.0 == 1);
    let name = match &data.op {
        Op::Br | Op::Ret | Op::GetElementPtr(_) | Op::Cast(CastOp::Trunc | CastOp::BitCast) => return None,
        Op::Binary(Add | Sub | And | Or | Xor) | Op::ICmp(_) | Op::Store(_) | Op::Phi
            if types().all(is_word) =>
        {
            return None;
        }
        Op::Load(_) if types().chain([data.ty]).all(is_word) => return None,
        Op::Intrinsic(intrinsic) => {
            let is_plain = ["llvm.amdgcn.workitem.id.x", "llvm.amdgcn.exp"].contains(&intrinsic.base());
            return (!is_plain).then(|| intrinsic.name().into());
        }
        Op::Binary(op) => op.keyword(),
        Op::Cast(op) => op.keyword(),
        Op::Switch => return Some("switch".into()),
        Op::Call(..) => return Some("call".into()),
        Op::Phi => return Some(format!("phi {}", module.pool.types.spell(data.ty))),
        other => &format!("{:?}", std::mem::discriminant(other)),
    };
    let spelled: Vec<String> = types().chain([data.ty]).map(|ty| module.pool.types.spell(ty)).collect();
    Some(format!("{name} {}", spelled.join(" ")))
}

#[cfg(test)]
mod tests {
    use simulator::Kind;

    use super::*;
    use crate::check::{FunctionReport, Located};

    fn case(operations: &[&str]) -> (Symptom, Case) {
        let lines: String = operations.iter().map(|op| format!("%{op} = {op} i16 %x, 3\n")).collect();
        let text = format!("define void @f(i16 %x) {{\n{lines}ret void\n}}");
        let findings = vec![Located::in_source(Kind::Mismatch, 1, String::new())];
        let report = FunctionReport { findings, ..FunctionReport::default() };
        (Symptom::of(&report).unwrap(), Case { module: codegen::parse(&text).unwrap(), text, report })
    }

    #[test]
    fn a_frequent_bug_is_sampled_and_hides_no_other() {
        let (mut groups, (symptom, known)) = (Groups::default(), case(&["ashr"]));
        assert!(groups.add(symptom.clone(), &known, None, "first".into()));
        assert!(!groups.add(symptom.clone(), &known, None, "again".into()));
        assert!(groups.add(symptom.clone(), &known, Some("another pass".into()), "other".into()));

        let (suspect, stranger) = (case(&["mul", "ashr"]).1, case(&["mul", "lshr"]).1);
        let wanted: Vec<_> = (2..=20).filter(|_| groups.wants(&symptom, &suspect, 3)).collect();
        assert_eq!(wanted, [2, 3, 4, 8, 16]);
        assert!((0..20).all(|_| groups.wants(&symptom, &stranger, 3)));
    }
}
