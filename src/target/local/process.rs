//! Running a command on the controller.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdout};

use super::inspect;
use crate::error::Result;
use crate::files::Duty;
use crate::target::request::{Capture, Input, Reply, os_error, timed_out};
use crate::target::session::read;
use crate::target::{Command, Guard, OutputStream};

/// A daemon that a command leaves behind may keep its output open. Like Ansible, stop listening
/// after this much silence.
const LINGER: Duration = Duration::from_secs(1);

/// The reply to give instead of running the command, if any.
pub fn check_guard(command: &Command, guard: &Guard) -> io::Result<Option<Reply>> {
    let base = Path::new(command.cwd.as_deref().unwrap_or("."));
    std::fs::metadata(base)?;
    let found =
        |pattern: &Option<String>| pattern.as_ref().map(|pattern| !inspect::glob(base, pattern).is_empty());
    Ok(match (found(&guard.creates), found(&guard.removes)) {
        (Some(true), _) => Some(Reply::AlreadyCreated),
        (_, Some(false)) => Some(Reply::AlreadyRemoved),
        _ => None,
    })
}

pub async fn run(command: &Command, input: Input, capture: &mut Capture) -> Result<i32> {
    let input = if let Input::Bytes(bytes) = input { bytes } else { Vec::new() };
    let (stdout, writer) = io::pipe().map_err(os_error)?;
    // On a busy machine, the command may be well under way before this thread learns its id.
    let starting = Duty::kill_group_writing_to(&writer).map_err(os_error)?;
    let mut process = tokio::process::Command::new(command.program());
    process
        .args(command.argv.iter().skip(1))
        .envs(command.env.iter().map(|(name, value)| (name, value)))
        .stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() })
        .stdout(writer)
        .stderr(Stdio::piped())
        .process_group(0);
    if let Some(folder) = &command.cwd {
        process.current_dir(folder);
    }
    let mut group = Group(process.spawn().map_err(os_error)?);
    let _duty = group.0.id().map(Duty::kill_group);
    drop((starting, process));
    group.0.stdout = Some(ChildStdout::from_std(OwnedFd::from(stdout).into()).map_err(os_error)?);
    let attended = attend(&mut group.0, &input, capture);
    let status = match command.deadline {
        Some(limit) => tokio::time::timeout(limit, attended).await.map_err(|_| timed_out(limit))?,
        None => attended.await,
    }?;
    Ok(status.code().unwrap_or_else(|| -status.signal().unwrap_or(1)))
}

/// Kills the process group when dropped, unless its leader has ended.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(pid) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It may have ended this instant.
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}

async fn attend(child: &mut Child, input: &[u8], capture: &mut Capture) -> Result<ExitStatus> {
    let (stdin, mut stdout, mut stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let mut feed = std::pin::pin!(async move {
        if let Some(mut stdin) = stdin {
            // A program may end without reading all of its input.
            let _ = stdin.write_all(input).await;
        }
        std::future::pending::<()>().await;
    });
    let mut status = None;
    loop {
        if let (Some(status), None, None) = (status, &stdout, &stderr) {
            return Ok(status);
        }
        tokio::select! {
            bytes = read(&mut stdout) => capture.accept(OutputStream::Stdout, &bytes)?,
            bytes = read(&mut stderr) => capture.accept(OutputStream::Stderr, &bytes)?,
            ended = child.wait(), if status.is_none() => status = Some(ended.map_err(os_error)?),
            () = tokio::time::sleep(LINGER), if status.is_some() => (stdout, stderr) = (None, None),
            () = &mut feed => {}
        }
    }
}
