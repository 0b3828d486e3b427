//! Writes the command that gives a finding again.

use clap::ArgMatches;
use clap::parser::ValueSource;
use difftest::FunctionReport;

/// The options that were on the command line, each as one word, but for those with these ids.
pub fn options<Command: clap::Args>(matches: &ArgMatches, left_out: &[&str]) -> Vec<String> {
    chosen_options::<Command>(matches, |id| !left_out.contains(&id))
}

pub fn chosen_options<Command: clap::Args>(
    matches: &ArgMatches,
    is_chosen: impl Fn(&str) -> bool,
) -> Vec<String> {
    let command = Command::augment_args(clap::Command::new(""));
    let mut words = Vec::new();
    for arg in command.get_arguments().filter(|arg| is_chosen(arg.get_id().as_str())) {
        let id = arg.get_id().as_str();
        let name = arg
            .get_long()
            .map(|long| format!("--{long}="))
            .or(arg.get_short().map(|short| format!("-{short}")));
        let (Some(name), Some(ValueSource::CommandLine)) = (name, matches.value_source(id)) else { continue };
        if arg.get_action().takes_values() {
            words.extend(
                matches.get_raw(id).into_iter().flatten().map(|value| format!("{name}{}", value.display())),
            );
        } else {
            words.push(name.trim_end_matches('=').into());
        }
    }
    words
}

fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(String::from).unwrap_or_default()
}

/// A file's name as a word of a command.
pub fn file(name: &str) -> String {
    match name {
        "<stdin>" => "-".into(),
        _ if name.starts_with('-') => quote(&format!("./{name}")),
        _ => quote(name),
    }
}

/// For one function, and the one launch that its findings come from.
pub fn of_report(subcommand: &str, name: &str, options: &[String], report: &FunctionReport) -> String {
    let mut own: Vec<_> =
        (!report.name.is_empty()).then(|| format!("--kernel={}", report.name)).into_iter().collect();
    own.extend(report.seed.into_iter().flat_map(|seed| [format!("--seed={seed}"), "--launches=1".into()]));
    command(subcommand, name, options.iter().chain(&own))
}

/// Quoted for a POSIX shell.
pub fn command<'a>(subcommand: &str, name: &str, options: impl Iterator<Item = &'a String>) -> String {
    let option = |word: &String| match word.split_once('=') {
        Some((name, value)) if value.starts_with('-') => format!("{name}={}", quote(value)),
        Some((name, value)) => format!("{name} {}", quote(value)),
        None => quote(word),
    };
    let words: Vec<String> =
        ["sim".into(), subcommand.into(), file(name)].into_iter().chain(options.map(option)).collect();
    words.join(" ")
}
