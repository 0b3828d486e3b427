//! A compiler that is another program. Its command is a list of words, and no shell sees it.

use std::path::Path;
use std::process::{self, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{fs, io};

use codegen::Extractor;
use codegen::ir::{Flags, FunctionId, Module};
use isa_spec::Target;
use process_control::{ChildExt, Control};
use simulator::{Finding, Kind};

use super::failure::{Failure, needs_feature};
use super::workplace::Workplace;
use super::{Batch, Dialect, Output, Source};
use crate::check::CheckError;
use crate::interpret::Liberties;

/// What the time limit is divided by once a function of the batch has reached it, since many more may follow.
const HASTE: u32 = 10;

#[derive(Debug)]
pub struct Command {
    words: Vec<String>,
    /// It takes `llc`'s options, and needs no `{in}`.
    is_llc: bool,
    time_limit: Duration,
    /// Why it fails even on an empty module.
    defect: OnceLock<Option<String>>,
    dialects: Mutex<Vec<(&'static Target, Dialect)>>,
}

impl Command {
    pub fn new(words: Vec<String>, time_limit: Duration) -> Result<Command, String> {
        let program = words.first().ok_or("the compiler's command is empty")?;
        let name = Path::new(program).file_name().map(|name| name.to_string_lossy()).unwrap_or_default();
        let is_llc = name.split(|c: char| !c.is_alphabetic()).any(|part| part == "llc");
        if !is_llc && !words.iter().any(|word| word.contains("{in}")) {
            return Err(format!(
                "`{program}` is not `llc`, so its command has to say where the input goes with {{in}}"
            ));
        }
        Ok(Command { words, is_llc, time_limit, defect: OnceLock::new(), dialects: Mutex::default() })
    }

    /// The value of an option, written with one dash or two, and with `=` or as the next word.
    fn option(&self, name: &str) -> Option<&str> {
        self.words.iter().enumerate().skip(1).rev().find_map(|(index, word)| {
            match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => Some(self.words.get(index + 1).map_or("", String::as_str)),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// The chip that the command names.
    pub(super) fn chip(&self) -> Option<&str> {
        self.option("mcpu")
            .or(self.option("offload-arch"))
            .and_then(|id| id.split(':').next())
            .filter(|name| *name != "{cpu}")
    }

    /// Whether neither the command nor the module names an operating system.
    pub(super) fn chooses_triple(&self, module: &Module) -> bool {
        let has_own = module
            .triple
            .as_ref()
            .is_some_and(|triple| ["amdhsa", "amdpal", "mesa3d"].iter().any(|os| triple.contains(os)));
        let adds = self.is_llc && self.option("mtriple").or(self.option("march")).is_none();
        adds && !has_own || self.words.iter().any(|word| word.contains("{triple}"))
    }

    pub(super) fn liberties(&self) -> Liberties {
        let is_on = |name: &str| self.option(name).is_some_and(|value| !["false", "0"].contains(&value));
        let options = [
            ("enable-unsafe-fp-math", Flags::FAST - Flags::NNAN - Flags::NINF),
            ("enable-no-nans-fp-math", Flags::NNAN),
            ("enable-no-infs-fp-math", Flags::NINF),
            ("enable-no-signed-zeros-fp-math", Flags::NSZ),
            ("enable-approx-func-fp-math", Flags::AFN),
            ("ffast-math", Flags::FAST),
        ];
        let mut flags =
            options.into_iter().filter(|(name, _)| is_on(name)).map(|(_, flags)| flags).collect::<Flags>();
        flags.set(
            Flags::CONTRACT,
            flags.contains(Flags::CONTRACT)
                || self.option("fp-contract").or(self.option("ffp-contract")) == Some("fast"),
        );
        let general = self.option("denormal-fp-math");
        let modes = [self.option("denormal-fp-math-f32").or(general), general];
        let flushes = modes.map(|mode| mode.is_some_and(|mode| mode != "ieee"));
        Liberties { flags, flushes, flushes_to_positive: modes.contains(&Some("positive-zero")) }
    }

    pub(super) fn dialect(&self, target: &'static Target) -> Dialect {
        let mut known = self.dialects.lock().unwrap_or_else(PoisonError::into_inner);
        known.iter().find(|(known, _)| *known == target).map(|&(_, dialect)| dialect).unwrap_or_else(|| {
            let dialect = Dialect::probe(target, |text| self.run(text, target, Some(false)).ok()?.ok());
            known.push((target, dialect));
            dialect
        })
    }

    /// Halves a batch that fails, until the functions that are to blame stand alone.
    pub(super) fn compile(
        &self,
        source: Source,
        batch: Batch,
        wanted: &(dyn Fn(FunctionId) -> bool + Sync),
    ) -> Result<Vec<Output>, CheckError> {
        let (module, mut extractor) = (source.module, None);
        let (mut work, mut outputs, mut time_limit) = (vec![batch], Vec::new(), self.time_limit);
        while let Some(batch) = work.pop() {
            if !batch.functions.iter().any(|&id| wanted(id)) {
                continue;
            }
            let mut part = None;
            if batch.functions.len() < module.definitions().count() {
                let names: Vec<&str> =
                    batch.functions.iter().map(|&id| module.functions[id].name.as_str()).collect();
                let extractor = extractor.get_or_insert_with(|| Extractor::new(source.text).ok());
                part = extractor.as_ref().and_then(|extractor| extractor.functions(&names));
            }
            let triple = self.chooses_triple(module).then_some(batch.is_graphics);
            let input = Input::Text(part.as_deref().unwrap_or(source.text));
            let outcome = self.execute(input, batch.target, triple, time_limit);
            match outcome.map_err(|error| self.cannot_run(error))?.0 {
                Ok(assembly) => outputs.push(Output { batch, assembly: Ok(assembly.into()) }),
                Err(failure) => {
                    self.check_works(batch.target)?;
                    if let [only] = batch.functions[..] {
                        let function = &module.functions[only];
                        let finding = if failure.is_out_of_time && time_limit < self.time_limit {
                            out_of_reduced_time(time_limit)
                        } else {
                            failure.finding(batch.target, needs_feature(module, function, batch.target))
                        };
                        if failure.is_out_of_time {
                            time_limit = self.time_limit / HASTE;
                        }
                        let assembly = Err(Finding { line: Some(function.line), ..finding });
                        outputs.push(Output { batch, assembly });
                    } else {
                        work.extend(parts(&batch).rev());
                    }
                }
            }
        }
        Ok(outputs)
    }

    fn cannot_run(&self, error: impl std::fmt::Display) -> CheckError {
        CheckError::Compiler(format!("cannot run `{}`: {error}", self.words[0]))
    }

    /// A wrong option would otherwise look like a fault of each function.
    fn check_works(&self, target: &'static Target) -> Result<(), CheckError> {
        let try_empty = || match self.run("", target, Some(false)) {
            Ok(outcome) => outcome
                .err()
                .map(|failure| format!("on an empty module it {}: {}", failure.ending, failure.cause())),
            Err(error) => Some(error.to_string()),
        };
        self.defect.get_or_init(try_empty).as_ref().map_or(Ok(()), |defect| Err(self.cannot_run(defect)))
    }

    /// For a source in any language. A compiler that fails gives a finding.
    pub(crate) fn compile_file(
        &self,
        path: &Path,
        target: &'static Target,
    ) -> Result<Result<String, Finding>, CheckError> {
        let outcome = self
            .execute(Input::File(path), target, Some(false), self.time_limit)
            .map_err(|error| self.cannot_run(error))?;
        Ok(outcome.0.map_err(|failure| failure.finding(target, false)))
    }

    /// The same command, with only so many of LLVM's optional passes. With -1, all run and are listed.
    pub(crate) fn with_pass_limit(&self, limit: i64) -> Command {
        let option =
            ["-mllvm".into(), format!("-opt-bisect-limit={limit}")].into_iter().skip(self.is_llc.into());
        let dialects = Mutex::new(self.dialects.lock().unwrap_or_else(PoisonError::into_inner).clone());
        Command {
            words: self.words.iter().cloned().chain(option).collect(),
            defect: OnceLock::new(),
            dialects,
            ..*self
        }
    }

    /// Each run of a pass that can be left out, in order, as far as the compiler gets.
    pub(crate) fn optional_passes(
        &self,
        text: &str,
        module: &Module,
        function: FunctionId,
        target: &'static Target,
    ) -> Result<Vec<String>, CheckError> {
        let triple = self.chooses_triple(module).then_some(super::is_graphics(&module.functions[function]));
        let (_, stderr) = self
            .with_pass_limit(-1)
            .execute(Input::Text(text), target, triple, self.time_limit)
            .map_err(|error| self.cannot_run(error))?;
        let passes: Vec<String> = stderr
            .lines()
            .filter_map(|line| Some(line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.into()))
            .collect();
        if passes.is_empty() {
            return Err(CheckError::Compiler(format!(
                "`{}` lists no passes for -opt-bisect-limit=-1",
                self.words[0]
            )));
        }
        Ok(passes)
    }

    /// `is_graphics` is given if the triple is ours to choose.
    fn arguments(
        &self,
        [input, output]: [&Path; 2],
        target: &Target,
        is_graphics: Option<bool>,
    ) -> Vec<String> {
        let triple = if is_graphics == Some(true) { "amdgcn-amd-amdpal" } else { "amdgcn-amd-amdhsa" };
        let fill = |word: &String| {
            let word = word.replace("{cpu}", target.name).replace("{triple}", triple);
            word.replace("{in}", &input.to_string_lossy()).replace("{out}", &output.to_string_lossy())
        };
        let mut arguments: Vec<String> = self.words[1..].iter().map(fill).collect();
        if self.is_llc {
            let lacks_triple =
                is_graphics.is_some() && self.option("mtriple").or(self.option("march")).is_none();
            arguments.extend(lacks_triple.then(|| format!("-mtriple={triple}")));
            arguments.extend(self.option("mcpu").is_none().then(|| format!("-mcpu={}", target.name)));
            arguments.extend(self.option("o").is_none().then(|| "-o=-".to_string()));
            arguments.extend(input.extension().is_some_and(|end| end == "mir").then(|| "-x=mir".to_string()));
        }
        arguments
    }

    fn run(
        &self,
        text: &str,
        target: &Target,
        is_graphics: Option<bool>,
    ) -> io::Result<Result<String, Failure>> {
        self.execute(Input::Text(text), target, is_graphics, self.time_limit).map(|(assembly, _)| assembly)
    }

    /// The source is on standard input too. Without `{out}`, the assembly is taken from standard output.
    /// Standard error is returned beside it.
    fn execute(
        &self,
        source: Input,
        target: &Target,
        is_graphics: Option<bool>,
        time_limit: Duration,
    ) -> io::Result<(Result<String, Failure>, String)> {
        let workplace = Workplace::new()?;
        let [copy, output, stdout, stderr] =
            ["in.ll", "out.s", "stdout", "stderr"].map(|name| workplace.file(name));
        let input = match source {
            Input::Text(text) => fs::write(&copy, text).map(|()| copy.clone())?,
            Input::File(path) => std::path::absolute(path)?,
        };
        // Files rather than pipes, which a grandchild could hold open past the time limit.
        let mut command = process::Command::new(&self.words[0]);
        command
            .args(self.arguments([&input, &output], target, is_graphics))
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(Stdio::from(fs::File::open(&input)?))
            .stdout(fs::File::create(&stdout)?)
            .stderr(fs::File::create(&stderr)?);
        let mut child = workplace.start(&mut command)?;
        let status = child.controlled().time_limit(time_limit).terminate_for_timeout().wait()?;
        let read = |path: &Path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let stderr = read(&stderr)?.replace(&*copy.to_string_lossy(), "<stdin>");
        let assembly = if self.words.iter().any(|word| word.contains("{out}")) { output } else { stdout };
        let (ending, is_abnormal) = match status.map(|status| status.code()) {
            Some(Some(0)) if assembly.exists() => return Ok((Ok(read(&assembly)?), stderr)),
            Some(Some(0)) => ("wrote nothing to {out}".into(), false),
            // LLVM's own crash handler gives 70, and a wrapper script passes on a signal as 128 and more.
            Some(Some(code @ 1..70)) => {
                (format!("exited with status {code}"), stderr.contains("Stack dump:"))
            }
            Some(_) => ("crashed".into(), true),
            None => (format!("was still running at the time limit of {} s", time_limit.as_secs_f64()), true),
        };
        Ok((
            Err(Failure { ending, is_abnormal, is_out_of_time: status.is_none(), stderr: stderr.clone() }),
            stderr,
        ))
    }
}

/// Failures come in runs, so that halving a small batch would save nothing.
fn parts(batch: &Batch) -> impl DoubleEndedIterator<Item = Batch> {
    let size = if batch.functions.len() <= 8 { 1 } else { batch.functions.len().div_ceil(2) };
    batch.functions.chunks(size).map(|part| Batch { functions: part.into(), ..*batch })
}

fn out_of_reduced_time(limit: Duration) -> Finding {
    let message = format!(
        "the compiler was stopped after {} s, since it has reached the time limit on another function of the file",
        limit.as_secs_f64()
    );
    Finding::new(Kind::Unsupported, message)
}

#[derive(Clone, Copy)]
enum Input<'a> {
    Text(&'a str),
    File(&'a Path),
}
