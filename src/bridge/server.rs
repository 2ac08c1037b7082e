//! The one Python process. It ends, and removes its folder, when rplay's end of its input closes.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Installation;
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files::TempFolder;
use crate::sync::lock;
use crate::value::Map;

const SOURCES: [(&str, &str); 14] = [
    ("__init__.py", include_str!("python/__init__.py")),
    ("caches.py", include_str!("python/caches.py")),
    ("callbacks.py", include_str!("python/callbacks.py")),
    ("channel.py", include_str!("python/channel.py")),
    ("connection.py", include_str!("python/connection.py")),
    ("inventories.py", include_str!("python/inventories.py")),
    ("manuals.py", include_str!("python/manuals.py")),
    ("packing.py", include_str!("python/packing.py")),
    ("server.py", include_str!("python/server.py")),
    ("tasks.py", include_str!("python/tasks.py")),
    ("templating.py", include_str!("python/templating.py")),
    ("variables.py", include_str!("python/variables.py")),
    ("vars_plugins.py", include_str!("python/vars_plugins.py")),
    // Ansible loads a lookup only from a file of that name.
    ("lookups/rplay_variable.py", "from rplay_bridge.variables import LookupModule\n"),
];
/// Nothing that is loaded at the start is garbage, so none is looked for until then.
const START: &str = "import gc, sys
gc.disable()
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
from rplay_bridge.server import serve
serve(sys.argv[1])";
/// A socket's whole path must fit in about 100 bytes.
const LONGEST_TEMP_PATH: usize = 60;
const EXIT_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Server {
    process: Child,
    /// Private to the user: whoever can reach the socket can run code.
    folder: TempFolder,
    /// Workers that wait for a request, each with what it was set up with.
    idle: Mutex<Vec<(Map, UnixStream)>>,
}

impl Server {
    /// Returns at once: the socket exists before Python does, so connections simply wait.
    pub fn start(installation: &Installation, config: &Config) -> Result<Self> {
        let launch = || {
            let parent =
                Some(std::env::temp_dir()).filter(|parent| parent.as_os_str().len() <= LONGEST_TEMP_PATH);
            let folder = TempFolder::new(&parent.unwrap_or_else(|| PathBuf::from("/tmp")), "rplay-bridge-")?;
            let package = folder.path().join("rplay_bridge");
            fs::create_dir_all(package.join("lookups"))?;
            SOURCES.iter().try_for_each(|(name, source)| fs::write(package.join(name), source))?;
            let process = Command::new(&installation.python)
                .args(["-c", START])
                .arg(folder.path())
                .env("ANSIBLE_LOCAL_TEMP", folder.path().join("tmp"))
                // The echo of its arguments tells which a module takes for secret. From 2.21 on, it must be asked for.
                .env("ANSIBLE_INJECT_INVOCATION", "true")
                // Only rplay writes the log, because only rplay knows what to mask.
                .env("ANSIBLE_LOG_PATH", "/dev/null")
                .envs(config.path.iter().map(|path| ("ANSIBLE_CONFIG", path)))
                .stdin(Stdio::piped())
                .stdout(OwnedFd::from(UnixListener::bind(folder.path().join("socket"))?))
                .stderr(File::create(folder.path().join("log"))?)
                .process_group(0)
                .spawn()?;
            std::io::Result::Ok(Self { process, folder, idle: Mutex::default() })
        };
        launch().with_context(|| format!("cannot start {}", installation.python.display()))
    }

    /// Asks for a new worker.
    pub fn connect(&self) -> Result<UnixStream> {
        UnixStream::connect(self.folder.path().join("socket")).map_err(|_| self.ended())
    }

    /// Workers with another `setup` are let go: they have cached where plugins are.
    pub fn take_idle(&self, setup: &Map) -> Option<UnixStream> {
        let mut idle = lock(&self.idle);
        idle.retain(|(theirs, _)| theirs == setup);
        idle.pop().map(|(_, stream)| stream)
    }

    pub fn keep_idle(&self, setup: Map, stream: UnixStream) {
        lock(&self.idle).push((setup, stream));
    }

    /// The error for a process that went away, with its last words.
    pub fn ended(&self) -> Error {
        let log = fs::read(self.folder.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let last = log.lines().rfind(|line| !line.trim().is_empty());
        Error::failed(format!(
            "Ansible's process ended unexpectedly{}",
            last.map(|line| format!(": {line}")).unwrap_or_default()
        ))
        .with_hint("check that 'ansible --version' works in this folder")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        lock(&self.idle).clear();
        drop(self.process.stdin.take());
        let started = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && started.elapsed() < EXIT_LIMIT {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
