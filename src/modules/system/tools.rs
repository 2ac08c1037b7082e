//! Running the host's administration programs, and reading its settings.

use std::io;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::files::encoding;
use crate::target::{Command, Observer, Output};

/// Stopping a service or moving a home folder can take long; nothing here should take longer.
const LIMIT: Duration = Duration::from_secs(3600);
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin";

/// A program whose output will be parsed, so it must speak English.
pub fn tool(argv: impl IntoIterator<Item = impl Into<String>>) -> Command {
    Command::from_argv(argv).env("LC_ALL", "C").deadline(LIMIT)
}

/// Adds the `sbin` folders, which the PATH of a login or of `su` often lacks.
pub async fn with_system_path(host: &Observer, command: Command) -> Result<Command> {
    let own = host.variable("PATH").await?.filter(|path| !path.is_empty());
    Ok(command.env("PATH", own.map_or_else(|| SYSTEM_PATH.to_owned(), |own| format!("{own}:{SYSTEM_PATH}"))))
}

pub async fn query(host: &Observer, command: Command) -> Result<Output> {
    host.query(with_system_path(host, command).await?).await
}

/// The output of a program that must succeed.
pub async fn query_text(host: &Observer, command: Command) -> Result<String> {
    let program = command.argv().first().cloned().unwrap_or_default();
    Ok(query(host, command).await?.require_success(&program)?.stdout_text())
}

/// `None` if the host lacks the program.
pub async fn query_if_installed(host: &Observer, command: Command) -> Result<Option<Output>> {
    match query(host, command).await {
        Err(error) if error.os_kind() == Some(io::ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

/// Turns a refusal to be read into nothing, for a file that is only consulted in passing.
pub fn unless_forbidden<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(error) if error.os_kind() == Some(io::ErrorKind::PermissionDenied) => Ok(None),
        other => other,
    }
}

/// A file's text, in a form that [`Step::write`](super::steps::Step::write) puts back byte for byte.
pub async fn read_editable(host: &Observer, path: &str) -> Result<Option<String>> {
    Ok(host.read(path).await?.map(|bytes| encoding::to_text(&bytes)))
}

/// The path and editable text of each file that matches one of the shell `patterns`, in one round trip.
pub async fn read_matching(host: &Observer, patterns: &'static str) -> Result<Vec<(String, String)>> {
    let script = format!(
        r#"for file in {patterns}; do
            [ -f "$file" ] || continue
            printf '%s\0' "$file" && tr -d '\000' <"$file" && printf '\0' || exit
        done"#
    );
    let output = query(host, tool(["sh", "-c", &script])).await?.require_success("reading the settings")?;
    let parts: Vec<String> = output.stdout.split(|byte| *byte == 0).map(encoding::to_text).collect();
    Ok(parts.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}

/// Refuses a name that a program would take for an option, or a file for two fields.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty()
        || name.starts_with('-')
        || name.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        return Err(Error::failed(format!("{name:?} cannot be the name of {what}"))
            .with_hint("a name is one word that does not start with a dash"));
    }
    Ok(())
}

/// Refuses text that would spill into the next line of a file.
pub fn check_one_line(argument: &str, text: &str) -> Result<()> {
    if text.contains(['\n', '\r', '\0']) {
        return Err(Error::failed(format!("argument '{argument}' must be a single line")));
    }
    Ok(())
}

/// Lines as the text of a file.
pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}
