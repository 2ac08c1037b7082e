//! `command`

use super::execution::Execution;
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::python::shlex;
use crate::target;

pub const MODULE: Module = Module::action::<Command>(
    "ansible.builtin.command",
    "Run a program, without a shell.",
    Place::Host,
    Conduct::Unrepeatable,
)
.starts_jobs()
.free_form("cmd");

arguments! {
    struct Command {
        execution: Execution,
        /// Expand `~` and `$NAME` in each argument.
        expand_argument_vars: bool = default("true"),
        /// Has no effect, and gives a warning. Use `shell` to choose a shell.
        executable: Option<String>,
    }
}

impl Action for Command {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        self.execution.check()?;
        let words = match &self.execution.argv {
            Some(argv) => argv.clone(),
            None => shlex::split(self.execution.cmd.as_deref().unwrap_or_default())?,
        };
        let mut command = target::Command::default();
        for word in &words {
            command = command.arg(if self.expand_argument_vars {
                call.observer.expand(word).await?
            } else {
                word.clone()
            });
        }
        let mut outcome = self.execution.run(call, command, words.into()).await?;
        if self.executable.is_some() {
            outcome
                .warnings
                .push("'executable' has no effect with command; use shell to choose a shell".into());
        }
        Ok(outcome)
    }
}
