//! `script`

use super::execution::exited;
use crate::error::{Error, Result};
use crate::modules::files::paths::{self, HostPath};
use crate::modules::files::scratch::in_scratch_folder;
use crate::modules::files::source::Source;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::python::shlex;
use crate::target::{WriteOptions, quote};

pub const MODULE: Module = Module::action::<Script>(
    "ansible.builtin.script",
    "Copy a script to the host, run it, and remove it.",
    Place::Host,
    Conduct::Unrepeatable,
)
.free_form("cmd");

arguments! {
    struct Script {
        /// The script, looked for in `files/`, and its arguments, which the host's shell reads.
        cmd: String = aliases(&["_raw_params"]),
        /// A command line that is given the script to run.
        executable: String = default(""),
        /// The folder to run in.
        chdir: Option<HostPath>,
        /// Skip the task if this path exists.
        creates: Option<HostPath>,
        /// Skip the task unless this path exists.
        removes: Option<HostPath>,
        /// Run the clear text of a Vault file.
        decrypt: bool = default("true"),
    }
}

impl Action for Script {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let guards = [
            (&self.creates, true, "exists, matching creates"),
            (&self.removes, false, "does not exist, matching removes"),
        ];
        for (guard, skip_if, state) in guards {
            if let Some(path) = HostPath::expand_optional(guard.as_ref(), call).await?
                && call.observer.exists(&path).await? == skip_if
            {
                return Ok(Outcome::skipped(format!("{path} {state} option")));
            }
        }
        let (name, arguments) = shlex::split_first(&self.cmd)?;
        if name.is_empty() {
            return Err(Error::failed("no script given"));
        }
        let source = Source::local(call, &call.find_file("files", &name)?, self.decrypt).await?;
        if call.check_mode {
            let guarded = self.creates.is_some() || self.removes.is_some();
            return Ok(if guarded {
                Outcome::changed()
            } else {
                Outcome::skipped("script needs creates or removes in check mode")
            });
        }

        let chdir = HostPath::expand_optional(self.chdir.as_ref(), call).await?;
        let output = in_scratch_folder(call, async |folder| {
            let path = paths::join(&folder, paths::file_name(&name));
            call.target
                .write(&path, source.content, &WriteOptions { mode: Some(0o700), ..WriteOptions::default() })
                .await?;
            call.target
                .run_line(&format!("{} {} {arguments}", self.executable, quote(&path)), chdir.as_deref())
                .await
        })
        .await?;
        let outcome = Outcome::ok().with("stdout", output.stdout_text()).with("stderr", output.stderr_text());
        Ok(exited(outcome, output.rc))
    }
}
