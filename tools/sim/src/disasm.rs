//! `sim disasm`.

use std::path::PathBuf;

use isa_spec::Wanted;

use crate::console::{self, Failure, Status};
use crate::input;
use crate::launch::Chip;

#[derive(clap::Args)]
pub struct DisasmCommand {
    /// A code object, an offload bundle or a host object with one, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Where the assembly goes [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Of several code objects, take the one for this chip
    #[arg(long, value_name = "CPU")]
    mcpu: Option<Chip>,
    /// Of several code objects, take the one that has this function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

impl DisasmCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        let wanted =
            Wanted { target: Chip::supported(self.mcpu.as_ref())?, function: self.kernel.as_deref() };
        let bytes = input::read(&self.path)?;
        if !isa_spec::is_code_object(&bytes) {
            return Err(
                format!("{} is neither an ELF file nor an offload bundle", input::name(&self.path)).into()
            );
        }
        let source =
            input::program(&self.path, &bytes, wanted).map_err(|error| input::refusal(&self.path, error))?;
        match self.output.as_deref().filter(|output| !input::is_stdin(output)) {
            Some(output) => input::write(output, &self.path, source.text.as_bytes())?,
            None => console::print(&source.text)?,
        }
        Ok(Status::Ok)
    }
}
