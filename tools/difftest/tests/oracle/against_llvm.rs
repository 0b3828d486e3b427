//! The interpreter against `lli`, and the verdicts on `llc`'s known miscompiles.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use difftest::{Command, Compiler, Ending, Options};
use isa_spec::Target;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use simulator::{Arg, Kind, Launch, Verdict};

use crate::{interpret, parse};

const WIDTHS: [u32; 9] = [1, 7, 8, 16, 24, 32, 64, 100, 128];
const FLOATS: [(&str, &str, u32); 3] = [("half", "f16", 16), ("float", "f32", 32), ("double", "f64", 64)];

/// A chain of scalar instructions, each on the last one's result and on earlier ones.
struct Program {
    random: Xoshiro256PlusPlus,
    text: String,
    values: Vec<(u32, String)>,
    declarations: Vec<String>,
    count: u32,
}

impl Program {
    fn emit(&mut self, inst: String) -> String {
        self.count += 1;
        self.text += &format!("  %v{} = {inst}\n", self.count);
        format!("%v{}", self.count)
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        words.split(' ').collect::<Vec<_>>().choose(&mut self.random).unwrap()
    }

    fn integer(&mut self, width: u32, is_last: bool) -> String {
        let (own, name) =
            if is_last { self.values.last() } else { self.values.choose(&mut self.random) }.unwrap().clone();
        let cast = if own > width { "trunc" } else { self.pick("zext sext") };
        if own == width { name } else { self.emit(format!("{cast} i{own} {name} to i{width}")) }
    }

    fn call(&mut self, result: &str, name: &str, args: &[(&str, &str)]) -> String {
        let (types, args): (Vec<_>, Vec<_>) =
            args.iter().map(|&(ty, value)| (ty, format!("{ty} {value}"))).unzip();
        self.declarations.push(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        self.emit(format!("call {result} @llvm.{name}({})", args.join(", ")))
    }

    fn integer_step(&mut self) -> (u32, String) {
        let width = *WIDTHS[1..].choose(&mut self.random).unwrap();
        let (ty, a, b, c) = (
            &*format!("i{width}"),
            self.integer(width, true),
            self.integer(width, false),
            self.integer(width, false),
        );
        let args = [(ty, &*a), (ty, &*b), (ty, &*c)];
        let (kind, op) = self.pick("0add 0sub 0mul 0and 0or 0xor 1shl 1lshr 1ashr 2udiv 2sdiv 2urem 2srem 3smin 3umax 3uadd.sat 3ssub.sat 3sadd.sat 3usub.sat 4ctpop 4bitreverse 5ctlz 5cttz 5abs 6fshl 6fshr 7sadd 7usub 7umul 8slt 8uge 8ne").split_at(1);
        let name = format!("{op}.{ty}");
        let result = match kind {
            "0" => self.emit(format!("{op} {ty} {a}, {b}")),
            "1" | "2" => {
                let safe = self.emit(if kind == "1" {
                    format!("urem {ty} {b}, {width}")
                } else {
                    format!("or {ty} {b}, 1")
                });
                self.emit(format!("{op} {ty} {a}, {safe}"))
            }
            "3" => self.call(ty, &name, &args[..2]),
            "4" => self.call(ty, &name, &args[..1]),
            "5" => self.call(ty, &name, &[args[0], ("i1", "false")]),
            "6" => self.call(ty, &name, &args),
            _ => {
                let test = if kind == "8" {
                    format!("icmp {op} {ty} {a}, {b}")
                } else {
                    let pair =
                        self.call(&format!("{{{ty}, i1}}"), &format!("{op}.with.overflow.{ty}"), &args[..2]);
                    format!("extractvalue {{{ty}, i1}} {pair}, 1")
                };
                let test = self.emit(test);
                self.emit(format!("select i1 {test}, {ty} {b}, {ty} {c}"))
            }
        };
        (width, result)
    }

    fn float_step(&mut self) -> (u32, String) {
        let (ty, suffix, width) = *FLOATS.choose(&mut self.random).unwrap();
        let [a, b, c] = [true, false, false].map(|is_last| {
            let (bits, cast) = (self.integer(width, is_last), self.pick("bitcast sitofp uitofp"));
            self.emit(format!("{cast} i{width} {bits} to {ty}"))
        });
        let (kind, op) = self.pick("0fadd 0fsub 0fmul 0fdiv 0frem 1floor 1ceil 1trunc 1rint 1round 1fabs 1sqrt 2copysign 2minnum 3fma 4olt 4une 5narrow").split_at(1);
        let (args, name) = ([(ty, &*a), (ty, &*b), (ty, &*c)], format!("{op}.{suffix}"));
        let result = match (kind, width) {
            ("1", _) => self.call(ty, &name, &args[..1]),
            ("2", _) => self.call(ty, &name, &args[..2]),
            // LLVM rounds a fused `half` twice on x86.
            ("3", 32..) => self.call(ty, &name, &args),
            ("4", _) => return (1, self.emit(format!("fcmp {op} {ty} {a}, {b}"))),
            ("5", 64) => {
                let narrow = self.emit(format!("fptrunc double {a} to float"));
                self.emit(format!("fpext float {narrow} to double"))
            }
            ("0", _) => self.emit(format!("{op} {ty} {a}, {b}")),
            _ => return (32, self.call("i32", &format!("fptosi.sat.i32.{suffix}"), &args[..1])),
        };
        (width, self.emit(format!("bitcast {ty} {result} to i{width}")))
    }

    fn add_function(&mut self, index: usize) {
        self.text += &format!("define i64 @f{index}() {{\n");
        let mut constant = |width: u32| {
            self.random.random::<i128>()
                >> (128 - width + self.random.random_range(0..width) % 8 * (width / 8))
        };
        self.values = WIDTHS[1..].iter().rev().map(|&width| (width, constant(width).to_string())).collect();
        for _ in 0..self.random.random_range(1..6) {
            let value = if self.random.random_ratio(1, 3) { self.float_step() } else { self.integer_step() };
            self.values.push(value);
        }
        let result = self.integer(128, true);
        let high = self.emit(format!("lshr i128 {result}, 64"));
        let both = self.emit(format!("xor i128 {result}, {high}"));
        let folded = self.emit(format!("trunc i128 {both} to i64"));
        self.text += &format!("  ret i64 {folded}\n}}\n");
    }
}

#[test]
#[ignore = "needs lli-19"]
fn the_interpreter_agrees_with_lli_on_seeded_scalar_programs() {
    const PROGRAMS: usize = 3000;
    let random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut program =
        Program { random, text: String::new(), values: Vec::new(), declarations: Vec::new(), count: 0 };
    (0..PROGRAMS).for_each(|index| program.add_function(index));
    program.declarations.sort();
    program.declarations.dedup();
    let text = program.text + &program.declarations.concat();
    let module = parse(&text);
    let results = (0..PROGRAMS).map(|index| (index, interpret(&module, &format!("f{index}"))));
    let defined: Vec<_> = results
        .filter(|(_, (ending, _))| *ending == Ending::Returned)
        .map(|(index, (_, slots))| (index, slots[0].get(0)))
        .collect();

    let print = |&(index, _): &(usize, _)| {
        format!("%r{index} = call i64 @f{index}()\ncall i32 (ptr, ...) @printf(ptr @format, i64 %r{index})\n")
    };
    let calls: String = defined.iter().map(print).collect();
    let main = format!(
        "@format = constant [6 x i8] c\"%llu\\0a\\00\"\ndeclare i32 @printf(ptr, ...)\ndefine i32 @main() {{\n{calls}ret i32 0\n}}"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text + &main).unwrap();
    let output =
        std::process::Command::new("lli-19").arg("-O0").arg(file.path()).output().expect("lli-19 is needed");
    let theirs: Vec<u64> =
        String::from_utf8_lossy(&output.stdout).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(theirs.len(), defined.len(), "{}", String::from_utf8_lossy(&output.stderr));
    for (&(index, ours), &theirs) in defined.iter().zip(&theirs) {
        assert!(ours.allows(theirs, 64), "@f{index}: lli gives {theirs:#x}, and the interpreter {ours:x?}");
    }
    let exact = defined.iter().filter(|(_, value)| value.is_sure()).count();
    assert!(exact > PROGRAMS * 9 / 10, "only {exact} results are exact");
}

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(path)
}

fn llc(name: &str) -> Compiler {
    Compiler::Outside(Command::new(vec![name.into()], Duration::from_secs(60)).unwrap())
}

#[test]
#[ignore = "needs ../shared, and llc-15, llc-16, llc-19 and llc-22"]
fn known_miscompiles_are_bugs_with_exactly_the_versions_that_have_them() {
    let paths = fs::read_dir(shared("miscompiles")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "ll")).collect();
    let mut missed = Vec::new();
    for path in &paths {
        let case: Value = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let list = |key: &str| case[key].as_array().unwrap();
        let input =
            list("in").iter().flat_map(|word| (word.as_u64().unwrap() as u32).to_le_bytes()).collect();
        let given = vec![Arg::Buffer(vec![0; 4 * list("expected").len()]), Arg::Buffer(input)];
        let verdict = |version: &Value, args: Vec<Arg>| {
            let options = Options {
                target: Target::find(case["mcpu"].as_str().unwrap()),
                launch: Launch { args, ..Launch::default() },
                ..Options::default()
            };
            difftest::check(&fs::read_to_string(path).unwrap(), &llc(version.as_str().unwrap()), &options)
                .unwrap()[0]
                .verdict()
        };
        for version in list("good") {
            assert_eq!(
                [verdict(version, given.clone()), verdict(version, Vec::new())],
                [Verdict::Ok; 2],
                "{path:?} {version}"
            );
        }
        for version in list("bad") {
            assert_eq!(verdict(version, given.clone()), Verdict::Bug, "{path:?} {version}");
        }
        missed.extend(
            list("bad").iter().any(|version| verdict(version, Vec::new()) != Verdict::Bug).then_some(path),
        );
    }
    assert!(paths.len() > 10 && missed.len() <= 1, "not found without their inputs: {missed:?}");
}

#[test]
#[ignore = "needs ../shared and llc-15"]
fn a_crash_of_llc_is_a_finding() {
    let text = fs::read_to_string(shared("llvm-tests/codegen/si-annotate-nested-control-flows.ll")).unwrap();
    assert_eq!(
        difftest::check(&text, &llc("llc-15"), &Options::default()).unwrap()[0].kind(),
        Some(Kind::CompilerCrash)
    );
}
