//! `sim explain`.

use crate::console::{self, Failure, Status};
use crate::launch::Chip;

#[derive(clap::Args)]
pub struct ExplainCommand {
    /// A mnemonic, a kind of finding such as `hang`, or a term such as `exec` [default: list them]
    #[arg(value_name = "WORD")]
    word: Option<String>,
    /// Explain an instruction as this chip has it [default: every meaning that it has]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<Chip>,
}

impl ExplainCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        if let Some(refusal) = self.mcpu.as_ref().and_then(Chip::refusal) {
            console::tell(&view::Diagnostic::unsupported(refusal).render(None));
            return Ok(Status::Inconclusive);
        }
        let (target, width) = (self.mcpu.as_ref().and_then(Chip::target), console::width());
        // A whole line of assembly may be pasted in.
        let text = match self.word.as_deref().and_then(|word| word.split_whitespace().next()) {
            Some(word) => {
                view::explain::explain(word, target, width).map_err(|error| Failure::new(error, None))?
            }
            None => view::explain::contents(width),
        };
        console::print(&text).map(|()| Status::Ok)
    }
}
