//! The commands, which keys stand for too.

use isa_spec::{Reg, RegFile};
use simulator::trace::{Place, WaveTrace};

use super::watch::Watch;
use super::{Debugger, Mode};
use crate::line::{CAUSE, Line};
use crate::trace::effects::{Radix, singles};
use crate::trace::{beginning, ending, names, step_number};
use crate::{did_you_mean, listed};

/// Each command's keys, its form, and what it does.
pub(super) const HELP: [(&str, &str, &str); 17] = [
    ("→ ←", "step [back] [N]", "one step forwards or backwards"),
    ("e E", "exec [back]", "to the next change of EXEC"),
    ("f F", "finding [back]", "to where a finding begins or shows"),
    ("c C", "continue [back]", "to a breakpoint or a watch"),
    ("↑ ↓ Enter", "until [LINE]", "choose a line, and run to it"),
    ("g G", "start, end", "to the first or the last step"),
    ("", "goto STEP", "to a step by its number"),
    ("b", "break [LINE|LABEL]", "set or clear a breakpoint"),
    ("w", "watch WHAT", "v1, v1 LANE, lane 3, arg0+16, lds+4"),
    ("", "delete", "clear breakpoints, watches and prints"),
    ("o", "who REG [LANE]", "back to the last write of a lane"),
    ("p", "print REG", "keep all its lanes on the screen"),
    ("[ ]", "lane N", "choose the lane"),
    ("Tab", "wave [N]", "switch waves"),
    ("x", "format", "auto, integer, float or hex"),
    ("?", "help", "this list; `:` starts a command"),
    ("q", "quit", ""),
];

type Answer = Result<String, String>;

fn number<T: std::str::FromStr>(word: &str, what: &str) -> Result<T, String> {
    word.replace(',', "").parse().map_err(|_| format!("`{word}` is no {what}"))
}

impl Debugger<'_> {
    /// Runs a command as if it had been typed.
    pub fn command(&mut self, text: &str) -> Result<(), String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let answer = match words[..] {
            [] => String::new(),
            [name @ ("step" | "exec" | "finding" | "continue"), "back", ref rest @ ..] => {
                self.travel(name, false, rest)?
            }
            [name @ ("step" | "exec" | "finding" | "continue"), ref rest @ ..] => {
                self.travel(name, true, rest)?
            }
            ["start"] => self.go_to_edge(false),
            ["end"] => self.go_to_edge(true),
            ["goto", step] => self.go_to_number(number(step, "step")?)?,
            ["until", ref place @ ..] if place.len() < 2 => self.run_until(self.code_line(place.first())?)?,
            ["break", ref place @ ..] if place.len() < 2 => {
                self.toggle_breakpoint(self.code_line(place.first())?)
            }
            ["watch", ref what @ ..] => {
                self.toggle_watch(Watch::parse(what, |word| self.lane_number(word))?)?
            }
            ["who", name] => self.who(names::register(name)?, self.lane)?,
            ["who", name, lane] | ["who", name, "lane", lane] => {
                self.who(names::register(name)?, self.lane_number(lane)?)?
            }
            ["print", name] => self.toggle_pin(names::register(name)?)?,
            ["lane", lane] => {
                self.lane = self.lane_number(lane)?;
                String::new()
            }
            ["wave"] => self.switch_wave(None)?,
            ["wave", wave] => self.switch_wave(Some(number(wave, "wave")?))?,
            ["delete"] => {
                (self.breakpoints, self.watches, self.pinned) = Default::default();
                "breakpoints, watches and prints are cleared".into()
            }
            ["format"] => self.next_radix(),
            [name @ ("help" | "quit")] => {
                self.mode = if name == "help" { Mode::Help } else { Mode::Quit };
                String::new()
            }
            [name, ..] => return Err(misuse(name)),
        };
        self.message = Line::new(CAUSE, answer);
        Ok(())
    }

    fn travel(&mut self, name: &str, forwards: bool, rest: &[&str]) -> Answer {
        let (trace, here) = (self.trace(), self.step());
        let found = match (name, rest) {
            ("finding", []) => return self.next_remark(forwards),
            ("step", [] | [_]) => {
                let count = rest.first().map_or(Ok(1), |count| number(count, "number of steps"))?;
                let step = if forwards { here.checked_add(count) } else { here.checked_sub(count) };
                step.filter(|&step| step < trace.steps.len()).map(|step| (step, String::new()))
            }
            ("exec", []) => self.search(forwards, |step| {
                (trace.steps[step].exec != trace.exec_after(step)).then(String::new)
            }),
            ("continue", []) => return Ok(self.resume(forwards)),
            _ => return Err(misuse(name)),
        };
        Ok(self.arrive(found, forwards))
    }

    /// The nearest other step of this wave about which `test` has something to say.
    fn search(&self, forwards: bool, test: impl Fn(usize) -> Option<String>) -> Option<(usize, String)> {
        let test = |step| Some((step, test(step)?));
        match forwards {
            true => (self.step() + 1..self.trace().steps.len()).find_map(test),
            false => (0..self.step()).rev().find_map(test),
        }
    }

    fn arrive(&mut self, found: Option<(usize, String)>, forwards: bool) -> String {
        let Some((step, answer)) = found else { return self.go_to_edge(forwards) };
        self.go(Place { wave: self.wave, step });
        answer
    }

    fn go_to_edge(&mut self, is_end: bool) -> String {
        let trace = self.trace();
        self.go(Place { wave: self.wave, step: if is_end { trace.steps.len() - 1 } else { 0 } });
        match is_end {
            true => format!("the last step: {}", ending(trace).unwrap_or("the wave has ended".into())),
            false => beginning(trace).unwrap_or("the first step".into()),
        }
    }

    fn go_to_number(&mut self, number: u64) -> Answer {
        let [first, last] = [0, self.trace().steps.len() - 1].map(|step| step_number(self.trace(), step));
        if !(first..=last).contains(&number) {
            return Err(format!("the steps are {first} to {last}"));
        }
        Ok(self.arrive(Some(((number - first) as usize, String::new())), true))
    }

    /// Breakpoints, registers and lanes belong to this wave. An address is watched in all of them.
    fn resume(&mut self, forwards: bool) -> String {
        let trace = self.trace();
        let own = self.search(forwards, |step| {
            let line = self.run.inst(trace, step).line;
            let at_breakpoint =
                self.breakpoints.contains(&line).then(|| format!("the breakpoint at line {line}"));
            self.watches.iter().find_map(|watch| watch.event(trace, step)).or(at_breakpoint)
        });
        let own = own.map(|(step, answer)| (Place { wave: self.wave, step }, answer));
        let stops = own.into_iter().chain(self.foreign_stores(forwards));
        match stops.min_by_key(|&(place, _)| self.time(place).abs_diff(self.time(self.place()))) {
            Some((place, answer)) => {
                self.go(place);
                answer
            }
            None => self.go_to_edge(forwards),
        }
    }

    /// For each other wave, its nearest store to a watched address. Scratch is a wave's own.
    fn foreign_stores(&self, forwards: bool) -> Vec<(Place, String)> {
        let is_shared = |watch: &&Watch| matches!(watch, Watch::Address(area, _) if *area != simulator::trace::Area::Scratch);
        let nearest = |(wave, trace): (usize, &WaveTrace)| {
            let now = trace.steps.partition_point(|step| step.time < self.time(self.place()));
            let test = |step| {
                Some((
                    Place { wave, step },
                    self.watches.iter().filter(is_shared).find_map(|watch| watch.event(trace, step))?,
                ))
            };
            if forwards { (now..trace.steps.len()).find_map(test) } else { (0..now).rev().find_map(test) }
        };
        self.run
            .recording
            .waves
            .iter()
            .enumerate()
            .filter(|&(wave, _)| wave != self.wave)
            .filter_map(nearest)
            .collect()
    }

    fn time(&self, place: Place) -> u64 {
        self.run.recording.waves[place.wave].steps[place.step].time
    }

    /// Goes round, so that one key reaches them all.
    fn next_remark(&mut self, forwards: bool) -> Answer {
        let (now, mut places) = (self.time(self.place()), self.remarks.iter().map(|remark| remark.place));
        let place = match forwards {
            true => places.clone().find(|&place| self.time(place) > now).or(places.next()),
            false => places.clone().rfind(|&place| self.time(place) < now).or(places.next_back()),
        };
        let missing = if self.run.report.findings.is_empty() {
            "the run has no finding"
        } else {
            "no finding showed in the recorded steps"
        };
        self.go(place.ok_or(missing)?);
        Ok(String::new())
    }

    fn run_until(&mut self, line: u32) -> Answer {
        let is_there = |step| (self.run.inst(self.trace(), step).line == line).then(String::new);
        let earlier =
            || self.search(false, is_there).map(|(step, _)| (step, format!("line {line} last ran here")));
        let found = self.search(true, is_there).or_else(earlier);
        let found = found.ok_or_else(|| format!("the wave reaches line {line} in no other step"))?;
        Ok(self.arrive(Some(found), true))
    }

    /// The first line with an instruction, from a number, a label or else the chosen line on.
    fn code_line(&self, place: Option<&&str>) -> Result<u32, String> {
        let program = &self.run.program;
        let label = program.labels.iter().find(|label| Some(&label.name.as_str()) == place);
        let line = match (label.and_then(|label| program.inst_at(label.address)), place) {
            (Some(inst), _) => program.insts[inst].line,
            (None, Some(word)) => number(word, "line or label")?,
            (None, None) => self.line,
        };
        let lines = program.insts.iter().map(|inst| inst.line).filter(|&other| other >= line);
        lines.min().ok_or_else(|| format!("there is no instruction from line {line} on"))
    }

    fn lane_number(&self, word: &str) -> Result<usize, String> {
        let lanes = self.run.lanes(self.trace());
        number(word, "lane")
            .ok()
            .filter(|&lane| lane < lanes)
            .ok_or_else(|| format!("the lanes are 0 to {}", lanes - 1))
    }

    fn check_used(&self, reg: Reg) -> Result<(), String> {
        let is_used = singles(reg).any(|reg| self.trace().value(reg, 0).is_some());
        if is_used { Ok(()) } else { Err(format!("the recorded steps do not use {reg}")) }
    }

    fn toggle_breakpoint(&mut self, line: u32) -> String {
        if self.breakpoints.remove(&line) {
            return format!("the breakpoint at line {line} is cleared");
        }
        self.breakpoints.insert(line);
        format!("a breakpoint is at line {line}; c runs to it")
    }

    fn toggle_watch(&mut self, watch: Watch) -> Answer {
        if let Watch::Register(reg, _) = watch {
            self.check_used(reg)?;
        }
        toggle(&mut self.watches, watch);
        Ok(match self.watches.is_empty() {
            true => "nothing is watched".into(),
            false => format!("watching {}; c runs to a change", listed(&self.watches, usize::MAX)),
        })
    }

    fn toggle_pin(&mut self, reg: Reg) -> Answer {
        self.check_used(reg)?;
        toggle(&mut self.pinned, reg);
        Ok(String::new())
    }

    /// Looks before the current step, so that it finds the source of an operand and can be repeated.
    fn who(&mut self, reg: Reg, lane: usize) -> Answer {
        self.check_used(reg)?;
        let trace = self.trace();
        let what = Watch::Register(reg, Some(lane).filter(|_| reg.file != RegFile::Scalar));
        self.lane = lane;
        let Some(step) = singles(reg).filter_map(|reg| trace.last_writer(reg, lane, self.step())).max()
        else {
            let is_garbage =
                singles(reg).any(|reg| trace.value(reg, 0).is_some_and(|value| value.get(lane).is_none()));
            let holds = if is_garbage { "garbage" } else { "what it started with" };
            let others = singles(reg).filter_map(|reg| trace.value(reg, self.step())?.step).max();
            let missed =
                others.map(|step| format!("; step {} wrote only other lanes", step_number(trace, step)));
            return Ok(format!(
                "no earlier step wrote {what}, which holds {holds}{}",
                missed.unwrap_or_default()
            ));
        };
        let from = step_number(trace, self.step());
        Ok(self.arrive(Some((step, format!("this is the last write of {what} before step {from}"))), false))
    }

    fn switch_wave(&mut self, number: Option<u32>) -> Answer {
        let waves = &self.run.recording.waves;
        let mut candidates = (1..=waves.len()).map(|distance| (self.wave + distance) % waves.len());
        let is_wanted = |&wave: &usize| {
            !waves[wave].steps.is_empty() && number.is_none_or(|number| waves[wave].number == number)
        };
        let numbers = || listed(waves.iter().map(|trace| trace.number), usize::MAX);
        let wave =
            candidates.find(is_wanted).ok_or_else(|| format!("the recorded waves are {}", numbers()))?;
        self.go(Place { wave, step: self.steps[wave] });
        self.lane = self.lane.min(self.run.lanes(self.trace()) - 1);
        Ok(if waves.len() == 1 { "this is the only wave".into() } else { String::new() })
    }

    fn next_radix(&mut self) -> String {
        let (radix, name) = match self.radix {
            Radix::Auto => (Radix::Integer, "integers"),
            Radix::Integer => (Radix::Float, "floats"),
            Radix::Float => (Radix::Hex, "hexadecimal"),
            Radix::Hex => (Radix::Auto, "what they were written as"),
        };
        self.radix = radix;
        format!("values are shown as {name}")
    }
}

/// Puts an item first, or takes it out if it is there.
fn toggle<T: PartialEq>(items: &mut Vec<T>, item: T) {
    match items.iter().position(|other| *other == item) {
        Some(index) => drop(items.remove(index)),
        None => items.insert(0, item),
    }
}

fn misuse(name: &str) -> String {
    let forms = || HELP.iter().flat_map(|(_, form, _)| form.split(", "));
    let first_word = |form: &'static str| form.split(' ').next().unwrap_or(form);
    match forms().find(|&form| first_word(form) == name) {
        Some(form) => format!("write it as: {form}"),
        None => {
            let help = did_you_mean(name, forms().map(first_word)).unwrap_or("? lists them".into());
            format!("`{name}` is no command; {help}")
        }
    }
}
