//! Which lanes run together, and when the IR is proved never to end.

use difftest::{Doubt, Ending, Scalar};

use crate::{interpret, lanes_of, parse};

fn in_each_lane(ty: &str, body: &str) -> String {
    format!("define {ty} @f() {{\nentry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}\n}}\n")
}

#[test]
fn lanes_part_at_a_branch_and_meet_after_it() {
    let lanes = lanes_of(&in_each_lane(
        "i64",
        "%low = icmp ult i32 %id, 8
        br i1 %low, label %then, label %join
        join:
          %inside = phi i64 [%few, %then], [0, %entry]
          %all = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          %r = xor i64 %inside, %all
          ret i64 %r
        then:
          %few = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          br label %join",
    ));
    assert_eq!([lanes[7], lanes[8]], [Scalar::from(!0xffu64), Scalar::from(u64::MAX)]);
}

#[test]
fn a_lane_that_leaves_a_loop_keeps_its_values_and_phis_swap_at_once() {
    let lanes = lanes_of(&in_each_lane(
        "i64",
        "br label %loop
        loop:
          %n = phi i32 [0, %entry], [%next, %loop]
          %a = phi i64 [0, %entry], [%b, %loop]
          %b = phi i64 [-1, %entry], [%a, %loop]
          %left = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          %next = add i32 %n, 1
          %done = icmp eq i32 %n, %id
          br i1 %done, label %exit, label %loop
        exit:
          %r = xor i64 %left, %a
          ret i64 %r",
    ));
    let expected =
        (0..64).map(|lane| Scalar::from(u64::MAX << lane ^ if lane % 2 == 0 { 0 } else { u64::MAX }));
    assert_eq!(lanes, expected.collect::<Vec<_>>());
}

#[test]
fn a_ballot_in_an_irreducible_cycle_is_open() {
    let lanes = lanes_of(&in_each_lane(
        "i64",
        "%odd = trunc i32 %id to i1
        br i1 %odd, label %a, label %b
        a:
          br label %b
        b:
          %vote = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          br i1 false, label %a, label %exit
        exit:
          ret i64 %vote",
    ));
    assert_eq!(lanes[0].doubt, Doubt::Open(u64::MAX));
}

#[test]
fn an_inactive_lane_has_a_value_only_in_whole_wave_mode() {
    let read = |source: &str| {
        let body = format!(
            "%low = icmp ult i32 %id, 32
            br i1 %low, label %half, label %done
            half:
              %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 3, i32 50)
              %sum = add i32 {source}, 2
              %far = call i32 @llvm.amdgcn.readlane(i32 %sum, i32 40)
              %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %far)
              ret i32 %r
            done:
              ret i32 0"
        );
        let declarations = "declare i32 @llvm.amdgcn.set.inactive.i32(i32, i32)
            declare i32 @llvm.amdgcn.readlane(i32, i32)
            declare i32 @llvm.amdgcn.strict.wwm.i32(i32)";
        lanes_of(&(in_each_lane("i32", &body) + declarations))[0]
    };
    assert_eq!(read("%filled"), Scalar::from(52u64));
    assert_eq!(read("%id").doubt, Doubt::Open(0xffff_ffff));
}

#[test]
fn calls_recurse_and_part_by_their_target() {
    let callees = "define i32 @factorial(i32 %n) {
          %ends = icmp eq i32 %n, 0
          br i1 %ends, label %one, label %more
        one:
          ret i32 1
        more:
          %less = sub i32 %n, 1
          %rest = call i32 @factorial(i32 %less)
          %r = mul i32 %n, %rest
          ret i32 %r
        }
        define i32 @same(i32 %n) {
          ret i32 %n
        }";
    let body = "%low = icmp ult i32 %id, 6
        %callee = select i1 %low, ptr @factorial, ptr @same
        %r = call i32 %callee(i32 %id)
        ret i32 %r";
    let lanes = lanes_of(&(in_each_lane("i32", body) + callees));
    assert_eq!(lanes[..8].iter().map(|value| value.bits).collect::<Vec<_>>(), [1, 1, 2, 6, 24, 120, 6, 7]);
}

#[test]
fn a_loop_is_endless_only_if_what_decides_it_recurs() {
    let ending = |test: &str| {
        let body = format!(
            "%p = alloca i32, addrspace(5)
            store i32 0, ptr addrspace(5) %p
            br label %loop
            loop:
              %ticks = phi i32 [0, %entry], [%next, %loop]
              %even = phi i4 [0, %entry], [%later, %loop]
              %kept = load i32, ptr addrspace(5) %p
              %next = add i32 %ticks, 1
              %later = add i4 %even, 2
              store i32 %next, ptr addrspace(5) %p
              %done = icmp eq {test}
              br i1 %done, label %exit, label %loop
            exit:
              ret void"
        );
        interpret(&parse(&in_each_lane("void", &body)), "f").0
    };
    assert_eq!(ending("i4 %even, 3"), Ending::Never { line: 15, is_certain: true });
    assert_eq!(ending("i32 %ticks, 300"), Ending::Returned);
    assert_eq!(ending("i32 %kept, 300"), Ending::Returned);
}
