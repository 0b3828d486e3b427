//! The hazard table, on the pairs in hazards.txt.

use std::collections::BTreeSet;

use isa_spec::{Footprint, Hazard, Target};

#[test]
fn each_rule_asks_for_what_the_manuals_and_llvm_do() {
    let mut exercised = BTreeSet::new();
    for row in include_str!("hazards.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let [first, second, expected] = row.split(" | ").collect::<Vec<_>>()[..] else { panic!("{row}") };
        for (chip, count) in expected.split_whitespace().map(|word| word.split_once('=').unwrap()) {
            let target = Target::find(&format!("gfx{chip}")).unwrap();
            let program = isa_spec::assemble(&format!("{first}\n{second}\n"), Some(target));
            let program = program.unwrap_or_else(|errors| panic!("{row}: gfx{chip}: {errors:?}"));
            let [first, second] = [0, 1].map(|index| Footprint::new(&program.insts[index], target));
            let conflicts: Vec<_> = first.conflicts(&second).collect();
            let needed = first.wait_states_before(&second);
            let is_sure =
                conflicts.iter().any(|each| each.wait_states == needed && each.hazard.doubt.is_none());
            assert_eq!(
                format!("{needed}{}", if is_sure || needed == 0 { "" } else { "?" }),
                count,
                "{row}: gfx{chip}"
            );
            assert!(first.reach >= needed, "{row}: gfx{chip}");
            let deciding = conflicts.iter().filter(|conflict| conflict.wait_states == needed);
            exercised.extend(deciding.map(|conflict| std::ptr::from_ref(conflict.hazard)));
        }
    }
    let untested: Vec<_> =
        Hazard::all().iter().filter(|&rule| !exercised.contains(&std::ptr::from_ref(rule))).collect();
    assert!(untested.is_empty(), "{untested:#?}");
}
