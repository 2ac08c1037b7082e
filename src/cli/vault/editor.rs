//! Hands clear text to the user's editor or pager.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tokio::signal::unix::{SignalKind, signal};

use crate::cli::streams;
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files::{self, TempFolder};

const COMMAND_NOT_FOUND: i32 = 127;

/// Returns `clear` as the user edits it. The draft and the editor's swap files are in a private folder.
pub fn edit(clear: &[u8], file: &Path, config: &Config) -> Result<Vec<u8>> {
    outlive_the_editor().context("cannot watch for signals")?;
    let folder = TempFolder::new(&std::env::temp_dir(), "rplay-vault-");
    let folder = folder.context("cannot create a folder for the editor")?;
    let draft = folder.path().join(file.file_name().unwrap_or("vault".as_ref()));
    files::write_atomically(&draft, clear, 0o600)?;
    let status = shell(&config.editor).arg(&draft).status().context("cannot start the editor")?;
    if !status.success() {
        let message =
            format!("the editor '{}' failed ({status}), so {} is unchanged", config.editor, file.display());
        return Err(Error::failed(message).with_hint("EDITOR chooses the editor"));
    }
    fs::read(&draft).context("cannot read what the editor wrote")
}

/// Ctrl-C and a closed terminal reach us too, and must not end us while a draft exists.
fn outlive_the_editor() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    // Tokio's handlers stay in place after their streams are dropped.
    [SignalKind::interrupt(), SignalKind::hangup()].into_iter().try_for_each(|kind| signal(kind).map(drop))
}

pub fn page(mut clear: Vec<u8>, config: &Config) -> Result<()> {
    if !clear.ends_with(b"\n") {
        clear.push(b'\n');
    }
    if io::stdout().is_terminal() {
        let mut command = shell(&config.pager);
        command.env("LESS", std::env::var_os("LESS").unwrap_or("FRSX".into()));
        let mut pager = command.stdin(Stdio::piped()).spawn().context("cannot start the pager")?;
        // The reader may quit before the end.
        let _ = pager.stdin.take().map(|mut input| input.write_all(&clear));
        if pager.wait().context("cannot wait for the pager")?.code() != Some(COMMAND_NOT_FOUND) {
            return Ok(());
        }
    }
    streams::write(None, &clear, 0)
}

/// The user's own command line, such as `code --wait`, ready for more arguments.
fn shell(command_line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("exec {command_line} \"$@\"")).arg("sh");
    command
}
