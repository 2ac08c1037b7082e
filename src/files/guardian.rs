//! Tidies up on the controller if rplay is killed.
//!
//! The guardian is a shell that reads commands from a pipe. Each line redefines what it does when
//! the pipe closes, which happens however rplay ends.

use std::collections::BTreeMap;
use std::io::{PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::sync::lock;

/// Something that the guardian does unless this is dropped first.
#[must_use]
pub struct Duty(u64);

struct Guardian {
    /// Without a shell, rplay still works, and only loses this protection.
    pipe: Option<ChildStdin>,
    commands: BTreeMap<u64, Vec<u8>>,
    duties_given: u64,
}

impl Duty {
    pub fn remove(path: &Path) -> Self {
        let path = super::absolute(path);
        let pieces: Vec<_> = path.as_os_str().as_bytes().split(|byte| *byte == b'\'').collect();
        Self::give([b"rm -rf '", &pieces.join(&br"'\''"[..])[..], b"'"].concat())
    }

    /// What a command that has ended left running is meant to stay.
    pub fn kill_group(leader: u32) -> Self {
        Self::give(format!("kill -0 {leader} && kill -KILL -{leader}").into())
    }

    /// For a group that is about to start, and has no id yet. Its leader is known by the `pipe` that it prints to.
    pub fn kill_group_writing_to(pipe: &PipeWriter) -> std::io::Result<Self> {
        let inode = rustix::fs::fstat(pipe)?.st_ino;
        let writers = format!("find /proc/[0-9]*/fd/1 -lname 'pipe:?{inode}?' | cut -d/ -f3");
        Ok(Self::give(format!("for leader in $({writers}); do kill -KILL -$leader; done").into()))
    }

    pub fn terminate_group(leader: u32) -> Self {
        Self::give(format!("kill -TERM -{leader}").into())
    }

    fn give(command: Vec<u8>) -> Self {
        let mut guardian = guardian();
        guardian.duties_given += 1;
        let id = guardian.duties_given;
        guardian.commands.insert(id, command);
        guardian.instruct();
        Self(id)
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        let mut guardian = guardian();
        guardian.commands.remove(&self.0);
        guardian.instruct();
    }
}

impl Guardian {
    /// The latest duty comes first, so a command is stopped before its files go. A line that is cut
    /// short lacks its closing brace, and so does nothing.
    fn instruct(&mut self) {
        let commands = self.commands.values().rev().flat_map(|command| [command, &b"; "[..]]);
        let line: Vec<&[u8]> =
            [&b"tidy() { "[..]].into_iter().chain(commands).chain([&b":; }\n"[..]]).collect();
        self.pipe.take_if(|pipe| pipe.write_all(&line.concat()).is_err());
    }
}

fn guardian() -> MutexGuard<'static, Guardian> {
    static GUARDIAN: LazyLock<Mutex<Guardian>> =
        LazyLock::new(|| Mutex::new(Guardian { pipe: start(), commands: BTreeMap::new(), duties_given: 0 }));
    lock(&GUARDIAN)
}

/// In a process group of its own, it survives a signal to rplay's.
fn start() -> Option<ChildStdin> {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-s").env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
    let mut pipe =
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?.stdin?;
    pipe.write_all(b"trap '' HUP INT TERM; trap tidy EXIT; tidy() { :; }\n").ok()?;
    Some(pipe)
}
