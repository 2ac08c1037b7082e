//! `raw`

use super::execution::exited;
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::quote_all;

pub const MODULE: Module = Module::action::<Raw>(
    "ansible.builtin.raw",
    "Give a command line to the host's login shell.",
    Place::Login,
    Conduct::Unrepeatable,
)
.free_form("cmd");

arguments! {
    struct Raw {
        /// The command line, which may also follow the module's name.
        cmd: String = aliases(&["_raw_params"]),
        /// A shell to run it with.
        executable: Option<String>,
    }
}

impl Action for Raw {
    async fn run(self, call: &Call) -> Result<Outcome> {
        let line = match &self.executable {
            Some(shell) => quote_all([shell.as_str(), "-c", &self.cmd]),
            None => self.cmd,
        };
        let output = call.target.raw(&line).await?;
        let mut outcome =
            Outcome::ok().with("stdout", output.stdout_text()).with("stderr", output.stderr_text());
        if !call.environment.is_empty() {
            outcome.warnings.push("'environment' has no effect with raw".into());
        }
        Ok(exited(outcome, output.rc))
    }
}
