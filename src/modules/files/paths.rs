//! Paths on a host. They are text, because the controller's rules for paths need not be the host's.

use crate::error::{Error, Result};
use crate::modules::Context;
use crate::modules::arguments::{Coerce, Kind};
use crate::value::Value;

/// An argument that names a path, in which `~` and `$NAME` mean what they do on the host.
#[derive(Clone, Debug)]
pub struct HostPath(String);

impl HostPath {
    pub async fn expand(&self, context: &Context) -> Result<String> {
        context.observer.expand(&self.0).await
    }

    pub async fn expand_optional(path: Option<&Self>, context: &Context) -> Result<Option<String>> {
        match path.filter(|path| !path.0.is_empty()) {
            Some(path) => path.expand(context).await.map(Some),
            None => Ok(None),
        }
    }

    /// With `~` resolved and variables left alone, as Ansible's controller sees a path.
    pub async fn with_home(&self, context: &Context) -> Result<String> {
        if self.0.starts_with('~') { self.expand(context).await } else { Ok(self.0.clone()) }
    }

    /// With a final slash.
    pub fn as_folder(&self) -> Self {
        Self(join(&self.0, ""))
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }
}

impl Coerce for HostPath {
    fn kind() -> Kind {
        Kind::Named("path")
    }

    fn coerce(value: Value) -> Result<Self> {
        match value {
            Value::List(_) | Value::Map(_) => {
                Err(Error::failed(format!("a {} is not a path", value.type_name()))
                    .with_hint("use a loop to act on several paths"))
            }
            other => String::coerce(other).map(Self),
        }
    }
}

/// An absolute `name` stands for itself.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.starts_with('/') {
        name.to_owned()
    } else {
        format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder))
    }
}

/// What follows the last slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What precedes the last slash; `.` without one.
pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => ".",
    }
}

/// `path` and the folders above it, outermost first.
pub fn lineage(path: &str) -> Vec<&str> {
    let ends = path.match_indices('/').map(|(index, _)| index).chain([path.len()]);
    ends.map(|end| &path[..end]).filter(|folder| !matches!(file_name(folder), "" | "." | "..")).collect()
}

/// Folds away `.`, `..` and doubled slashes, without asking the host.
pub fn normalize(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            ("..", None) if absolute => {}
            _ => parts.push(part),
        }
    }
    match (absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".to_owned(),
        (false, joined) => joined,
    }
}

/// Spells a path so that no program takes it for an option.
pub fn operand(path: &str) -> String {
    join(".", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_come_apart_and_together() {
        assert_eq!(lineage("/a//b/./c/"), ["/a", "/a//b", "/a//b/./c"]);
        assert_eq!([parent("/a"), parent("a"), parent("a/b/")], ["/", ".", "a/b"]);
        assert_eq!(
            [join("/", "a"), join("a/", "b"), join("a", "/b"), operand("-x")],
            ["/a", "a/b", "/b", "./-x"]
        );
        assert_eq!(
            ["./a//b/../c/", "/../a", "../../a", "a/.."].map(normalize),
            ["a/c", "/a", "../../a", "."]
        );
    }
}
