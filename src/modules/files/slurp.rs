//! `slurp`

use std::io::ErrorKind;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::paths::HostPath;
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<Slurp>(
    "ansible.builtin.slurp",
    "Read a file of the host, as base64.",
    Place::Host,
    Conduct::Reads,
)
.rehearsable();

arguments! {
    struct Slurp {
        /// The file to read. For a large one, use `fetch`.
        src: HostPath = aliases(&["path"]),
        /// Report the content as base64. Otherwise it must be UTF-8 text.
        armor: bool = default("true"),
    }
}

impl Action for Slurp {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let path = self.src.expand(call).await?;
        let problem = match call.observer.read(&path).await {
            Ok(Some(bytes)) => {
                let (encoding, content) = match self.armor {
                    true => ("base64", Ok(BASE64_STANDARD.encode(bytes))),
                    false => ("utf-8", String::from_utf8(bytes)),
                };
                let content = content.map_err(|_| {
                    Error::failed(format!("{path} is not UTF-8 text")).with_hint("set armor to true")
                })?;
                return Ok(Outcome::ok()
                    .with("content", content)
                    .with("source", path)
                    .with("encoding", encoding));
            }
            Ok(None) => "File not found",
            Err(error) => match error.os_kind() {
                Some(ErrorKind::PermissionDenied) => "File is not readable",
                Some(ErrorKind::IsADirectory) => "Source is a directory and must be a file",
                _ => return Err(error),
            },
        };
        Ok(Outcome::failure(format!("{problem}: {path}")))
    }
}
