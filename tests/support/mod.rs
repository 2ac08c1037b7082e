//! Runs rplay, and the reference programs, in a scratch folder with a clean environment.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const RPLAY: &str = env!("CARGO_BIN_EXE_rplay");
const DEADLINE: Duration = Duration::from_secs(600);
const LONGEST_NAP: Duration = Duration::from_millis(100);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder that `scripts/setup` fills.
pub fn tools() -> PathBuf {
    repository().join(".tools")
}

/// A reference program, such as `talosctl` or `ansible-playbook`.
pub fn tool(name: &str) -> PathBuf {
    ["conda/bin", "python/bin"]
        .iter()
        .map(|folder| tools().join(folder).join(name))
        .find(|path| path.exists())
        .unwrap_or_else(|| panic!("{name} is not installed; run scripts/setup"))
}

/// A temporary working folder with a home of its own.
pub struct Project {
    scratch: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("rplay-test-").tempdir().unwrap();
        for folder in ["work", "home", "tmp", "bin"] {
            fs::create_dir(scratch.path().join(folder)).unwrap();
        }
        Self { scratch }
    }

    /// A project that holds a copy of the shipped site.
    pub fn site() -> Self {
        let project = Self::new();
        for entry in ["ansible.cfg", "playbooks", "roles", "inventory", "clusters", "talos/talconfig.yaml"] {
            project.copy(&repository().join(entry), entry);
        }
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.scratch.path().join("work").join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn write_executable(&self, relative: &str, content: &str) -> &Self {
        self.write(relative, content);
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// Copies a file, or the content of a folder, to `relative`.
    pub fn copy(&self, source: &Path, relative: &str) -> &Self {
        let destination = self.path(relative);
        fs::create_dir_all(destination.parent().unwrap()).unwrap();
        let source = if source.is_dir() { source.join(".") } else { source.to_owned() };
        run(Command::new("cp").arg("-RP").arg(source).arg(destination)).succeeds();
        self
    }

    /// Puts `program` on this project's PATH, which otherwise holds only the system's programs.
    pub fn provide(&self, name: &str, program: &Path) -> &Self {
        std::os::unix::fs::symlink(program, self.scratch.path().join("bin").join(name)).unwrap();
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let scratch = self.scratch.path();
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", format!("{}/bin:/usr/sbin:/usr/bin:/sbin:/bin", scratch.display()))
            .env("HOME", self.home())
            .env("TMPDIR", scratch.join("tmp"))
            .env("LC_ALL", "C.UTF-8")
            .env("TZ", "UTC")
            .stdin(Stdio::null());
        command
    }

    pub fn rplay(&self, arguments: &[&str]) -> Run {
        run(self.command(RPLAY).args(arguments))
    }

    /// Writes `playbook` to play.yml and runs it.
    pub fn play(&self, playbook: &str, arguments: &[&str]) -> Run {
        run(self.write("play.yml", playbook).command(RPLAY).args(arguments).arg("play.yml"))
    }
}

/// A finished program. The checks return `self`, so that they chain.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end, and kills it at the deadline.
pub fn run(command: &mut Command) -> Run {
    let mut logs = [tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap()];
    let mut child =
        command.stdout(logs[0].try_clone().unwrap()).stderr(logs[1].try_clone().unwrap()).spawn().unwrap();
    let started = Instant::now();
    let status = loop {
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None if started.elapsed() > DEADLINE => child.kill().unwrap(),
            // Many tests wait at once, and waking costs time that the others need.
            None => std::thread::sleep((started.elapsed() / 50).clamp(Duration::from_millis(3), LONGEST_NAP)),
        }
    };
    let [stdout, stderr] = logs.each_mut().map(|log| {
        let mut bytes = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    assert!(
        !stderr.contains("has bypassed the gate") && !stdout.contains("has bypassed the gate"),
        "{stdout}{stderr}"
    );
    Run { code: status.code(), stdout, stderr }
}

impl Run {
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "wrong exit code:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Ended with an error of its own: not by a panic, which exits 101, nor by a signal.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(matches!(self.code, Some(1..=100)), "exit code {:?}:\n{}", self.code, self.output());
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_prints(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "did not expect {text:?} in:\n{}", self.output());
        self
    }

    /// Checks counters on a host's recap line: `recap("web", "ok=3 changed=0")`.
    #[track_caller]
    pub fn recap(self, host: &str, counters: &str) -> Self {
        let recap = self.stdout.rsplit("PLAY RECAP").next().unwrap();
        let line = recap.lines().find(|line| line.split_whitespace().next() == Some(host)).unwrap_or("");
        for counter in counters.split_whitespace() {
            assert!(
                line.split_whitespace().any(|word| word == counter),
                "{host} lacks {counter}:\n{}",
                self.output()
            );
        }
        self
    }
}
