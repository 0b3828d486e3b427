//! What `--help` shows after the options.

use clap::Command;

const EXIT_STATUS: &str =
    "Exit status: 0 nothing wrong, 1 a bug was found, 2 bad usage or unreadable input, 3 inconclusive.";

/// A command's arguments, and what it then does.
const EXAMPLES: &[(&str, &str)] = &[
    ("run kernel.s", "Run it on made-up inputs, with every check on"),
    (
        "run add.hsaco --groups 4 --group-size 256 --arg buf:f32x1024 --arg buf:@x.npy --dump 0=out.npy",
        "Run a whole dispatch, and keep the first buffer",
    ),
    ("run kernel.s --launch case.ron", "Take the options and the expected results from a file"),
    ("run library.co --all --json", "Run every function, and print a line of JSON for each"),
    ("run kernel.s --timing", "Estimate its cycles"),
    ("compile test.ll --mcpu gfx90a -o test.s", "Compile with the built-in compiler"),
    ("compile test.ll --stop-after structurize", "Show the IR as a pass leaves it"),
    ("check test.ll --compiler llc-22", "See whether llc's code does what the IR means"),
    ("check tests/ --compiler 'llc-22 -O0' --mcpu gfx942 --junit out.xml", "Check a directory in CI"),
    ("check test.ll --compiler 'mycc {in} -o {out}'", "Check any other compiler"),
    ("fuzz --compiler llc-22 --seconds 60", "Look for miscompiles for a minute"),
    ("fuzz --inject drop-loop-exit-execz --no-verify", "Watch it find a bug that LLVM once had"),
    ("reduce big.ll --compiler llc-19 -o small.ll", "Shrink a failing function"),
    ("diff tests/ --old llc-19 --new llc-22", "See whether a change to the compiler broke anything"),
    ("diff old.s new.hsaco", "Give two programs the same inputs"),
    ("bisect test.ll --compiler llc-19", "Find the pass that breaks a function"),
    ("trace kernel.s --lanes 8", "Show which lanes each instruction ran in"),
    ("trace kernel.s --lane 3 --reg v1", "Follow one register of one lane"),
    ("trace kernel.s --html run.html", "Write a page to step through in a browser"),
    ("debug kernel.s", "Step through a run"),
    ("debug kernel.s -x 'break 12' -x continue", "Start at line 12"),
    ("explain s_and_saveexec_b64", "Look up an instruction"),
    ("explain waitcnt", "Look up a kind of finding"),
    ("learn 1", "Read the first lesson"),
    ("learn 1 --start", "Write its exercise to this directory"),
    ("learn 1 --check", "Mark your answer"),
    ("asm kernel.s -o kernel.o", "Make an object for `ld.lld -shared`"),
    ("disasm kernel.hsaco", "Show the text that findings in a code object point into"),
    ("disasm program --mcpu gfx942 -o kernel.s", "Take one chip's code out of a HIP program"),
    ("completions bash > ~/.local/share/bash-completion/completions/sim", "Complete commands in bash"),
    ("completions fish > ~/.config/fish/completions/sim.fish", "The same for fish"),
];

/// The commands whose first example `sim --help` shows.
const FIRST_STEPS: [&str; 5] = ["run", "check", "diff", "trace", "learn"];

fn examples_of(name: &str) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().filter(move |(line, _)| line.split(' ').next() == Some(name))
}

pub fn add_to(command: Command) -> Command {
    let header = *command.get_styles().get_header();
    let text = |examples: Vec<&(&str, &str)>| {
        let entries = examples.iter().map(|(line, effect)| format!("  # {effect}\n  sim {line}\n\n"));
        format!("{header}Examples:{header:#}\n{}{EXIT_STATUS}", entries.collect::<String>())
    };
    let first_steps = FIRST_STEPS.into_iter().filter_map(|name| examples_of(name).next());
    command.after_help(text(first_steps.collect())).mut_subcommands(|subcommand| {
        let examples = examples_of(subcommand.get_name()).collect();
        subcommand.after_help(text(examples))
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        let command = crate::Cli::command();
        for name in command.get_subcommands().map(Command::get_name) {
            assert!(examples_of(name).next().is_some(), "`sim {name}` has no example");
        }
        for (line, _) in EXAMPLES {
            let words = shlex::split(&format!("sim {line}")).unwrap();
            let parsed = command.clone().try_get_matches_from(words.iter().take_while(|word| *word != ">"));
            assert!(parsed.is_ok(), "{line}: {parsed:?}");
        }
    }
}
