//! Runs one of Ansible's Python modules in a fork of an interpreter that stays on the host for the run.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::error::Result;
use crate::modules::Call;
use crate::python::shlex;
use crate::sync::lock;
use crate::target::{Address, Algorithm, Command, Output};

/// As in Ansible's script, nothing is imported from the working folder.
const RESIDENT: &str = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv[1])";
/// How ansible-core 2.19 and later put the archive of a module's code into its script.
const ARCHIVE_START: &str = "\nzip_data='";
const ARCHIVE_END: &str = "',\n";

/// The archives that each host's user has been sent. A new resident lacks them, and says so.
#[derive(Default)]
struct Sent(Mutex<HashSet<(Address, Option<String>, String)>>);

/// Stands in for `line` with the input `script`. `None` if that is no such module, or nothing has run.
pub async fn run(call: &Call, line: &str, script: &[u8]) -> Result<Option<Output>> {
    let Some((command, archive)) = take_apart(line, script) else { return Ok(None) };
    let digest = Algorithm::Sha1.digest(archive.as_bytes());
    let user = call.task.privileges.as_ref().map(|(_, user)| user.clone());
    let is_new =
        lock(&call.services.shared::<Sent>().0).insert((call.target.address().clone(), user, digest.clone()));
    // A resident that is out of date ends, and the next attempt starts another.
    for with_archive in [is_new, true] {
        let order = if with_archive { format!("{digest} {archive}") } else { digest.clone() };
        if let Some(output) = call.target.fork(command.clone(), order).await? {
            return Ok(Some(output));
        }
    }
    Ok(None)
}

fn take_apart<'a>(line: &str, script: &'a [u8]) -> Option<(Command, &'a str)> {
    let (head, rest) = str::from_utf8(script).ok()?.rsplit_once(ARCHIVE_START)?;
    let (archive, tail) = rest.split_once(ARCHIVE_END).filter(|_| head.contains("_ANSIBALLZ_WRAPPER"))?;
    let [shell, flag, inner] = shlex::split(line).ok()?.try_into().ok()?;
    let python = inner.strip_suffix(" && sleep 0")?;
    let start = format!(r#"exec {python} -c "$1" "$2""#);
    let command = Command::from_argv([&shell, &flag, &start, "sh", RESIDENT, include_str!("resident.py")]);
    Some((command.stdin(format!("{head}\nzip_data=rplay_archive,\n{tail}")), archive))
}
