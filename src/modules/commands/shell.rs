//! `shell`

use super::execution::Execution;
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Command, quote_all};

pub const MODULE: Module = Module::action::<Shell>(
    "ansible.builtin.shell",
    "Run a command line with a shell.",
    Place::Host,
    Conduct::Unrepeatable,
)
.starts_jobs()
.free_form("cmd");

arguments! {
    struct Shell {
        execution: Execution,
        /// The shell. The default is `ansible_shell_executable`, the setting `executable`, or else `/bin/sh`.
        executable: Option<String>,
    }
}

impl Action for Shell {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        self.execution.check()?;
        let (line, shown) = match &self.execution.argv {
            Some(argv) => (quote_all(argv), argv.clone().into()),
            None => (self.execution.cmd.clone().unwrap_or_default(), self.execution.cmd.clone().into()),
        };
        let command = match self.executable.clone().filter(|shell| !shell.is_empty()) {
            Some(shell) => Command::new(shell).arg("-c").arg(line),
            None => call.target.address().workplace.shell_command(line),
        };
        self.execution.run(call, command, shown).await
    }
}
