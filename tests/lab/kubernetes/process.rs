//! Programs and folders that cannot outlive this process.
//!
//! Each has a shell that waits on a pipe from us. The pipe closes however we end, even on SIGKILL.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::support::tool;

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Runs `program` in `folder`, in a process group of its own, which is all that `kill 0` reaches.
    pub fn start(program: &str, flags: &str, folder: &Path) -> Self {
        let log = folder.join(format!("{program}.log"));
        let output = File::create(&log).unwrap();
        let child = Command::new("/bin/sh")
            .args(["-c", r#"exec 3<&0; { read -r _ <&3; kill -KILL 0; } & exec "$@""#, "sh"])
            .arg(tool(program))
            .args(flags.split_whitespace())
            .current_dir(folder)
            .env_clear()
            // Fewer garbage collections: the lab is short of CPU, not of memory.
            .env("GOGC", "300")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        Self { child, log }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        self.child.wait().ok();
    }
}

pub struct Folder {
    scratch: tempfile::TempDir,
    janitor: Child,
}

impl Folder {
    pub fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("rplay-kube-").tempdir().unwrap();
        fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o700)).unwrap();
        // The pause lets the programs that write here die first.
        let janitor = Command::new("/bin/sh")
            .args(["-c", r#"read -r _ || { sleep 1; rm -rf -- "$1"; }"#, "sh"])
            .arg(scratch.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { scratch, janitor }
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Some(pipe) = &mut self.janitor.stdin {
            pipe.write_all(b"dismissed\n").ok();
        }
        self.janitor.wait().ok();
    }
}
