//! Finds the Python that the user's Ansible is installed in.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::program;

const OLDEST: (u32, u32) = (2, 16);
const INSTALL_HINT: &str = "install it, as with 'pipx install --include-deps ansible', or name the Python that has it in RPLAY_ANSIBLE_PYTHON";

/// Any of these may have been replaced by a link to rplay.
const PROGRAMS: [&str; 4] = ["ansible-playbook", "ansible", "ansible-galaxy", "ansible-doc"];
/// Where pipx and uv keep a tool's environment.
const TOOL_HOMES: [&str; 3] = ["~/.local/share/pipx/venvs", "~/.local/pipx/venvs", "~/.local/share/uv/tools"];

/// The working folder leaves the path first, since a repository may have its own `ansible` folder.
const PROBE: &str = "import sys
sys.path[:] = filter(None, sys.path)
import json, ansible.release as r
print(json.dumps(dict(python=sys.executable, version=r.__version__, package=r.__file__.rpartition('/')[0], path=sys.path)))";

#[derive(Deserialize)]
pub struct Installation {
    pub python: PathBuf,
    /// Of ansible-core.
    pub version: String,
    pub(super) package: PathBuf,
    /// Python's `sys.path`, where the `ansible` package keeps its collections.
    pub(super) path: Vec<PathBuf>,
}

impl Installation {
    pub(super) fn find(config: &Config) -> Result<Self> {
        let found = match &config.ansible_python {
            Some(python) => Self::probe(python).with_context(|| {
                format!("RPLAY_ANSIBLE_PYTHON names {}, which cannot load Ansible", python.display())
            }),
            None => Self::search().ok_or_else(|| Error::failed("ansible-core is not installed")),
        };
        found.and_then(Self::recent_enough).map_err(|error| error.with_hint(INSTALL_HINT))
    }

    fn search() -> Option<Self> {
        let programs = PROGRAMS
            .into_iter()
            .flat_map(|name| program::find_all(name, None))
            .filter_map(|program| python_of(&program));
        let tools = TOOL_HOMES.into_iter().flat_map(|home| {
            ["ansible", "ansible-core"].map(|tool| files::expand_home(home).join(tool).join("bin/python"))
        });
        let mut tried = std::collections::HashSet::new();
        (programs.chain(program::find_all("python3", None)).chain(tools))
            .filter(|python| tried.insert(python.clone()))
            .find_map(|python| Self::probe(&python).ok())
    }

    fn probe(python: &Path) -> Result<Self> {
        let output = program::output(Command::new(python).args(["-c", PROBE]))?;
        // A site's start-up file may print lines of its own.
        let answer = output.trim_ascii().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        serde_json::from_slice(answer).context("it is not Python")
    }

    fn recent_enough(self) -> Result<Self> {
        let mut numbers = self.version.split('.').map(|number| number.parse().unwrap_or(0));
        if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST {
            let (version, (major, minor)) = (&self.version, OLDEST);
            return Err(Error::failed(format!(
                "ansible-core is at {version}, and rplay needs {major}.{minor} or later"
            )));
        }
        Ok(self)
    }
}

/// The Python that runs one of Ansible's programs. A link to rplay is no script, and so has none.
fn python_of(program: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(program).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    named_python(&start).map(PathBuf::from).or_else(|| {
        // A shim, such as pyenv's, chooses its Python as it runs.
        let version = program::output(Command::new(program).arg("--version")).ok()?;
        let version = String::from_utf8_lossy(&version);
        let line = version.lines().find(|line| line.trim_start().starts_with("python version"))?;
        Some(line.trim_end().strip_suffix(')')?.rsplit_once('(')?.1.into())
    })
}

/// `script` starts after its `#!`. For a path that is long or has spaces, installers write a line for `sh`.
fn named_python(script: &str) -> Option<&str> {
    let mut lines = script.lines();
    let is_python = |word: &&str| word.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
    lines.next()?.split_whitespace().find(is_python).or_else(|| {
        let command = lines.next()?.strip_prefix("'''exec' ")?.split(" \"$0\"").next()?;
        Some(command.trim_matches(['"', '\''])).filter(|python| python.starts_with('/'))
    })
}
