//! `sim asm`.

use std::path::PathBuf;

use isa_spec::Wanted;
use tracing::info_span;
use view::Diagnostic;

use crate::console::{self, Failure, Status};
use crate::input;
use crate::launch::Chip;

#[derive(clap::Args)]
pub struct AsmCommand {
    /// Assembly, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Where the object goes
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The chip [default: what the file says, else gfx900]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<Chip>,
}

impl AsmCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        if input::is_stdin(&self.output) {
            return Err("an object is not text, so `-o` needs the name of a file".to_string().into());
        }
        let target = Chip::supported(self.mcpu.as_ref())?;
        let source = input::load(&self.path, Wanted { target, function: None })?;
        match info_span!("assemble").in_scope(|| isa_spec::assemble_object(&source.text, target)) {
            Ok(object) => input::write(&self.output, &self.path, &object)?,
            Err(errors) => {
                let texts: Vec<_> =
                    errors.iter().map(|error| Diagnostic::from(error).render(Some(&source))).collect();
                console::tell(&texts.join("\n"));
                let is_unsupported = errors.first().is_some_and(|error| error.unsupported);
                return Ok(if is_unsupported { Status::Inconclusive } else { Status::BadInput });
            }
        }
        Ok(Status::Ok)
    }
}
