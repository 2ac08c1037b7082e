//! What a task reads on the controller, so that a resumed run can tell whether that has changed.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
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

tokio::task_local! {
    /// Empty while nothing is to be noted.
    static READ: RefCell<Option<IndexSet<Input>>>;
}

pub async fn noting<T>(is_wanted: bool, work: impl Future<Output = T>) -> (T, IndexSet<Input>) {
    let noted = async { (work.await, READ.with(RefCell::take).unwrap_or_default()) };
    READ.scope(RefCell::new(is_wanted.then(IndexSet::new)), noted).await
}

/// What has been noted so far, which [`noting`] then leaves out.
pub fn take() -> IndexSet<Input> {
    READ.try_with(|read| read.borrow_mut().as_mut().map(std::mem::take)).ok().flatten().unwrap_or_default()
}

pub fn note(input: impl FnOnce() -> Input) {
    let _ = READ.try_with(|read| read.borrow_mut().as_mut().map(|read| read.insert(input())));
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
