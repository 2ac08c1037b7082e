//! `tempfile`

use super::attributes::describe;
use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::target::{Links, TempKind};

pub const MODULE: Module = Module::action::<Tempfile>(
    "ansible.builtin.tempfile",
    "Create a private file or folder with a new name.",
    Place::Host,
    Conduct::Converges,
);

choices! { enum State { File = "file", Directory = "directory" } }

arguments! {
    struct Tempfile {
        /// What to create.
        state: State = default("file"),
        /// The folder to create it in; by default the host's temporary folder.
        path: Option<HostPath>,
        /// The start of the name.
        prefix: String = default("ansible."),
        /// The end of the name.
        suffix: String = default(""),
    }
}

impl Action for Tempfile {
    async fn run(self, call: &Call) -> Result<Outcome> {
        if self.prefix.contains('/') || self.suffix.contains('/') {
            return Err(Error::failed("prefix and suffix cannot hold a slash")
                .with_hint("name the folder with 'path'"));
        }
        let kind = if self.state == State::File { TempKind::File } else { TempKind::Directory };
        let folder = HostPath::expand_optional(self.path.as_ref(), call).await?;
        // An empty path is the working folder.
        let folder = folder.or(self.path.and(Some(call.observer.login().await?.cwd.clone())));
        let path = call.target.temp(kind, folder.as_deref(), &self.prefix, &self.suffix).await?;
        let stat = call.target.stat(&path, Links::Keep).await?;
        Ok(Outcome::changed().with("path", path).with_fields(describe(stat.as_ref())))
    }
}
