//! What a task reads on the controller, so that a resumed run can tell whether that has changed.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

/// The journal stores these.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Variable(String),
    /// A variable in `hostvars`, of these hosts or else of all.
    OfHosts(String, Option<Vec<Arc<str>>>),
    VariableNames,
    HostNames,
    HostsMatching(String),
    /// The keywords that the task inherits.
    Keywords,
    Environment(String),
    /// A file's content, or all that a folder holds.
    Content(PathBuf),
    Presence(PathBuf),
    /// The names in a folder that match a pattern.
    Listing(PathBuf, String),
}

/// A variable that was read on more hosts than this counts as read on all.
const MOST_HOSTS_NAMED: usize = 8;

#[derive(Default)]
struct Read {
    inputs: IndexSet<Input>,
    of_hosts: IndexMap<String, Vec<Arc<str>>>,
}

tokio::task_local! {
    /// Empty while nothing is to be noted.
    static READ: RefCell<Option<Read>>;
}

pub async fn noting<T>(is_wanted: bool, work: impl Future<Output = T>) -> (T, Vec<Input>) {
    READ.scope(RefCell::new(is_wanted.then(Read::default)), async { (work.await, take()) }).await
}

/// What has been noted so far, which [`noting`] then leaves out.
pub fn take() -> Vec<Input> {
    let Read { inputs, of_hosts } = with_read(std::mem::take).unwrap_or_default();
    let few = |hosts: Vec<_>| (hosts.len() <= MOST_HOSTS_NAMED).then_some(hosts);
    inputs
        .into_iter()
        .chain(of_hosts.into_iter().map(|(name, hosts)| Input::OfHosts(name, few(hosts))))
        .collect()
}

fn with_read<T>(visit: impl FnOnce(&mut Read) -> T) -> Option<T> {
    READ.try_with(|read| read.borrow_mut().as_mut().map(visit)).ok().flatten()
}

pub fn note(input: impl FnOnce() -> Input) {
    with_read(|read| read.inputs.insert(input()));
}

pub fn note_of_host(host: &Arc<str>, variable: &str) {
    with_read(|read| match read.of_hosts.get_mut(variable) {
        Some(hosts) if hosts.len() > MOST_HOSTS_NAMED || hosts.contains(host) => {}
        Some(hosts) => hosts.push(host.clone()),
        None => drop(read.of_hosts.insert(variable.to_owned(), vec![host.clone()])),
    });
}

pub fn note_file(path: &Path) {
    note(|| Input::Content(absolute(path)));
}

/// A resumed run may start in another folder.
pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// For what has no bearing on the task's result, such as how to log in.
pub fn unnoted<T>(read: impl FnOnce() -> T) -> T {
    READ.sync_scope(RefCell::new(None), read)
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "the variable '{name}'"),
            Self::OfHosts(name, _) => write!(formatter, "a host's variable '{name}'"),
            Self::VariableNames => write!(formatter, "the list of variables"),
            Self::HostNames | Self::HostsMatching(_) => write!(formatter, "the list of hosts"),
            Self::Keywords => write!(formatter, "a keyword of its block, role or play"),
            Self::Environment(name) => write!(formatter, "the environment variable {name}"),
            Self::Content(path) | Self::Presence(path) => write!(formatter, "{}", path.display()),
            Self::Listing(folder, pattern) => write!(formatter, "{}", folder.join(pattern).display()),
        }
    }
}
