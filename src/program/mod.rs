//! Finds and runs the controller's programs that supply inputs: lookups, password and inventory scripts, and `sops`.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Context, Error, Result};
use crate::files::{Duty, MAX_TEXT_BYTES};
use crate::waiting::{self, Deadline};

/// Long enough for somebody to unlock a password manager or touch a key.
const PATIENCE: Duration = Duration::from_secs(600);

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Each program of this name on the PATH, or on `search` in its place. An absolute name stands for itself.
pub fn find_all(name: impl AsRef<Path>, search: Option<&str>) -> impl Iterator<Item = PathBuf> {
    let search = search.map(Into::into).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let candidates: Vec<_> = std::env::split_paths(&search).map(|folder| folder.join(&name)).collect();
    candidates.into_iter().filter(|path| is_executable(path))
}

/// Ansible names its own Python in some variables. The nearest thing that rplay has is the one on PATH.
pub fn python() -> PathBuf {
    find_all("python3", None).next().unwrap_or_else(|| "/usr/bin/python3".into())
}

/// Returns what `command` prints. A failure quotes its standard error, never its output.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    ask(command.stdin(Stdio::null()).stderr(Stdio::piped()))
}

/// Like [`output`], but the program shares our standard input and error, so it can ask questions.
pub fn ask(command: &mut Command) -> Result<Vec<u8>> {
    run(command, false)
}

/// Like [`output`], for a task's program. All that it starts ends with it, if it is cut short or rplay is killed.
pub fn contained_output(command: &mut Command) -> Result<Vec<u8>> {
    run(command.stdin(Stdio::null()).stderr(Stdio::piped()).process_group(0), true)
}

fn run(command: &mut Command, leads_group: bool) -> Result<Vec<u8>> {
    waiting::blocking(|| {
        let name = command.get_program().to_string_lossy().into_owned();
        let (mut child, _duty) = start(command, leads_group).with_context(|| format!("cannot run {name}"))?;
        attend(&mut child, &name).inspect_err(|_| {
            if leads_group && matches!(child.try_wait(), Ok(None)) {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            }
            let _ = child.kill().and_then(|()| child.wait());
        })
    })
}

fn start(command: &mut Command, leads_group: bool) -> std::io::Result<(Child, Option<Duty>)> {
    let (stdout, writer) = std::io::pipe()?;
    let _starting = leads_group.then(|| Duty::kill_group_writing_to(&writer)).transpose()?;
    let spawned = command.stdout(writer).spawn();
    // This closes our copy of the writing end, without which the output would never end.
    command.stdout(Stdio::null());
    let mut child = spawned?;
    child.stdout = Some(OwnedFd::from(stdout).into());
    let duty = leads_group.then(|| Duty::kill_group(child.id()));
    Ok((child, duty))
}

fn attend(child: &mut Child, name: &str) -> Result<Vec<u8>> {
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let (deadline, mut output) = (Deadline::after(PATIENCE), None);
    while !deadline.has_passed() {
        waiting::check()?;
        let Some(printed) = &mut output else {
            output = stdout.recv_timeout(Duration::from_millis(10)).ok();
            continue;
        };
        if printed.len() as u64 > MAX_TEXT_BYTES {
            return Err(Error::failed(format!("{name} printed more than {} MiB", MAX_TEXT_BYTES >> 20)));
        }
        match child.try_wait().with_context(|| format!("cannot wait for {name}"))? {
            None => std::thread::sleep(Duration::from_millis(1)),
            Some(status) if status.success() => return Ok(std::mem::take(printed)),
            Some(status) => {
                let complaint = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
                let message = format!("{name} failed ({status}) {}", String::from_utf8_lossy(&complaint));
                return Err(Error::failed(message.trim_end()));
            }
        }
    }
    Err(Error::failed(format!("{name} did not finish within {} seconds", deadline.seconds())))
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(stream) = stream {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            if stream.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).is_ok() {
                let _ = sender.send(bytes);
            }
        });
    }
    receiver
}
