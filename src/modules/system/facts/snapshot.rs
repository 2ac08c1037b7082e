//! The raw material of facts: files, links and command output, fetched in one batch.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::try_join;

use crate::error::{ErrorKind, Result};
use crate::modules::system::tools::{query, tool};
use crate::target::{Links, Login, Observer};

/// Paths and patterns are constants, so they can be handed to a shell as they are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    File(&'static str),
    /// The one-line files that match a pattern.
    Files(&'static str),
    Exists(&'static str),
    Link(&'static str),
    /// The symbolic links that match a pattern.
    Links(&'static str),
    Program(&'static str),
    Run(&'static [&'static str]),
    /// A script that calls `part NAME COMMAND...` for each program that a host may lack.
    Parts(&'static str),
    /// Has the host's Python describe itself.
    Python(Vec<String>),
    /// Asks the host's name service, which may never answer.
    Lookup {
        database: &'static str,
        key: String,
    },
}

/// Prints what a command printed, under its name, if it succeeded.
const PART: &str = r#"part() { name=$1; shift; command -v "$1" >/dev/null && said=$("$@") && printf '\036%s\n%s\n' "$name" "$said"; }"#;
const LOOKUP_LIMIT: Duration = Duration::from_secs(1);

/// What a probe could not find out is simply absent, as it is from Ansible's facts.
#[derive(Default)]
pub struct Snapshot {
    pub login: Arc<Login>,
    pub warnings: Vec<String>,
    /// The Pythons to try, best first.
    pub pythons: Vec<String>,
    answers: BTreeMap<Probe, String>,
    files: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
}

impl Snapshot {
    pub async fn add(&mut self, host: &Observer, probes: BTreeSet<Probe>, limit: Duration) -> Result<()> {
        self.login = host.login().await?;
        let (mut file_patterns, mut link_patterns, mut single) = (Vec::new(), Vec::new(), Vec::new());
        for probe in probes {
            match probe {
                Probe::Files(pattern) => file_patterns.push(pattern),
                Probe::Links(pattern) => link_patterns.push(pattern),
                other => single.push(other),
            }
        }
        let (answers, files, links) = try_join!(
            try_join_all(single.iter().map(|probe| tolerate(answer(host, probe, limit)))),
            tolerate(expand(host, "grep -s '' /dev/null", &file_patterns, limit)),
            tolerate(expand(host, "QUOTING_STYLE=literal ls -ld", &link_patterns, limit)),
        )?;
        for (probe, answer) in single.into_iter().zip(answers) {
            match (probe, self.accept(answer)) {
                (_, None) => None,
                (Probe::File(path), Some(text)) => self.files.insert(path.to_owned(), text),
                (Probe::Link(path), Some(text)) => self.links.insert(path.to_owned(), text),
                (probe, Some(text)) => self.answers.insert(probe, text),
            };
        }
        let (files, links) = (self.accept(files).unwrap_or_default(), self.accept(links).unwrap_or_default());
        for (path, line) in files.lines().filter_map(|line| line.split_once(':')) {
            self.files.insert(path.to_owned(), line.to_owned());
        }
        for (path, target) in links.lines().filter_map(|line| line.split_once(" /")?.1.split_once(" -> ")) {
            self.links.insert(format!("/{path}"), target.to_owned());
        }
        Ok(())
    }

    fn accept(&mut self, answer: Answer) -> Option<String> {
        answer.unwrap_or_else(|late| {
            self.warnings.push(format!("some facts are missing: {late}"));
            None
        })
    }

    pub fn file(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(String::as_str)
    }

    /// A file's text without the space around it, unless nothing is left.
    pub fn line(&self, path: &str) -> Option<&str> {
        self.file(path).map(str::trim).filter(|line| !line.is_empty())
    }

    pub fn number(&self, path: &str) -> Option<i64> {
        self.line(path)?.parse().ok()
    }

    pub fn files(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        starting_with(&self.files, prefix).into_iter()
    }

    pub fn link(&self, path: &str) -> Option<&str> {
        self.links.get(path).map(String::as_str)
    }

    pub fn links(&self, prefix: &str) -> std::vec::IntoIter<(&str, &str)> {
        starting_with(&self.links, prefix).into_iter()
    }

    pub fn answer(&self, probe: &Probe) -> Option<&str> {
        self.answers.get(probe).map(String::as_str)
    }

    pub fn exists(&self, path: &'static str) -> bool {
        self.answer(&Probe::Exists(path)).is_some()
    }

    pub fn program(&self, name: &'static str) -> Option<&str> {
        self.answer(&Probe::Program(name))
    }

    pub fn output(&self, argv: &'static [&'static str]) -> Option<&str> {
        self.answer(&Probe::Run(argv))
    }

    pub fn part(&self, script: &'static str, name: &str) -> Option<&str> {
        let mut parts = self.answer(&Probe::Parts(script))?.split('\x1e');
        parts.find_map(|part| part.strip_prefix(name)?.strip_prefix('\n'))
    }
}

fn starting_with<'a>(entries: &'a BTreeMap<String, String>, prefix: &str) -> Vec<(&'a str, &'a str)> {
    let from_prefix = entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    let inside = from_prefix.take_while(|(path, _)| path.starts_with(prefix));
    inside.map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

/// The text found, if any, or the message of a timeout.
type Answer = Result<Option<String>, String>;

async fn tolerate(question: impl Future<Output = Result<Option<String>>>) -> Result<Answer> {
    match question.await {
        Ok(text) => Ok(Ok(text)),
        Err(error) if error.kind() == ErrorKind::Unreachable => Err(error),
        Err(error) if error.os_kind() == Some(io::ErrorKind::TimedOut) => Ok(Err(error.to_string())),
        Err(_) => Ok(Ok(None)),
    }
}

async fn answer(host: &Observer, probe: &Probe, limit: Duration) -> Result<Option<String>> {
    match probe {
        Probe::File(path) => host.read_text(path).await,
        Probe::Exists(path) => Ok(host.exists(path).await?.then(String::new)),
        Probe::Link(path) => Ok(host.stat(path, Links::Keep).await?.and_then(|stat| stat.link_target)),
        Probe::Program(name) => host.find_program(name).await,
        Probe::Run(argv) => output(host, argv, limit).await,
        Probe::Parts(script) => output(host, &["sh", "-c", &format!("{PART}\n{script}")], limit).await,
        Probe::Python(pythons) => Ok(Some(
            host.query(super::interpreter::describing(pythons).deadline(limit).beside()).await?.stdout_text(),
        )),
        Probe::Lookup { database, key } => output(host, &["getent", database, key], LOOKUP_LIMIT).await,
        Probe::Files(_) | Probe::Links(_) => Ok(None),
    }
}

/// Serves all patterns with one program, since a second round trip would cost more.
async fn expand(
    host: &Observer,
    program: &str,
    patterns: &[&str],
    limit: Duration,
) -> Result<Option<String>> {
    if patterns.is_empty() {
        return Ok(None);
    }
    output(host, &["sh", "-c", &format!("{program} {}", patterns.join(" "))], limit).await
}

async fn output(host: &Observer, argv: &[&str], limit: Duration) -> Result<Option<String>> {
    let output = query(host, tool(argv.iter().copied()).deadline(limit).beside()).await?;
    Ok(Some(output.stdout_text()))
}

#[cfg(test)]
impl Snapshot {
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self { files, ..Self::default() }
    }

    pub fn with_kernel(mut self, system: &str, release: &str) -> Self {
        let uname = &mut Arc::make_mut(&mut self.login).uname;
        (uname.system, uname.release) = (system.to_owned(), release.to_owned());
        self
    }

    pub fn with_parts(mut self, script: &'static str, parts: &[(&str, &str)]) -> Self {
        self.answers.insert(
            Probe::Parts(script),
            parts.iter().map(|(name, text)| format!("\x1e{name}\n{text}")).collect(),
        );
        self
    }

    pub fn with_output(mut self, argv: &'static [&'static str], text: &str) -> Self {
        self.answers.insert(Probe::Run(argv), text.to_owned());
        self
    }
}
