//! `os.path` and `glob`, on text, as Python spells their results.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::python::fnmatch::{self, Syntax};
use crate::python::regex::{self, Flags};

const MAX_LINKS: usize = 40;

/// The folder and the last name.
pub fn split(path: &str) -> (&str, &str) {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let trimmed = folder.trim_end_matches('/');
    (if trimmed.is_empty() { folder } else { trimmed }, name)
}

pub fn join(base: &str, name: &str) -> String {
    match base {
        _ if name.starts_with('/') => name.to_owned(),
        _ if base.is_empty() || base.ends_with('/') => format!("{base}{name}"),
        _ => format!("{base}/{name}"),
    }
}

pub fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

pub fn normalize(path: &str) -> String {
    // POSIX lets exactly two leading slashes mean something else.
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for name in names(path) {
        if name != ".." || (root.is_empty() && kept.last().is_none_or(|last| *last == "..")) {
            kept.push(name);
        } else {
            kept.pop();
        }
    }
    if root.is_empty() && kept.is_empty() { ".".to_owned() } else { format!("{root}{}", kept.join("/")) }
}

pub fn relative(path: &str, start: &str) -> String {
    let [path, start] =
        [path, start].map(|path| files::absolute(Path::new(path)).to_string_lossy().into_owned());
    let shared = names(&path).zip(names(&start)).take_while(|(left, right)| left == right).count();
    let steps: Vec<_> = names(&start).skip(shared).map(|_| "..").chain(names(&path).skip(shared)).collect();
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}

/// Follows links as far as they go, so the path need not exist.
pub fn real(path: &str) -> PathBuf {
    let mut resolved =
        if path.starts_with('/') { PathBuf::from("/") } else { files::absolute(Path::new(".")) };
    let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
    let mut links = 0;
    while let Some(name) = pending.pop() {
        match (name.as_str(), resolved.join(&name).read_link()) {
            ("" | ".", _) => {}
            ("..", _) => drop(resolved.pop()),
            (_, Ok(target)) if links < MAX_LINKS => {
                links += 1;
                if target.is_absolute() {
                    resolved = PathBuf::from("/");
                }
                pending.extend(target.to_string_lossy().rsplit('/').map(str::to_owned));
            }
            _ => resolved.push(name),
        }
    }
    resolved
}

pub fn expand_variables(path: &str) -> Result<String> {
    let (mut out, mut copied) = (String::new(), 0);
    for found in regex::compile(r"(?a)\$(?:(\w+)|\{([^}]*)\})", Flags::default())?.find_all(path, 0)? {
        let value = found.group(1).or(found.group(2)).and_then(|name| std::env::var(name).ok());
        out.extend([&path[copied..found.range().start], value.as_deref().unwrap_or(found.as_str())]);
        copied = found.range().end;
    }
    Ok(out + &path[copied..])
}

/// The files that match, in order of name. A wildcard never matches a leading dot.
pub fn glob_files(base: &str, pattern: &str) -> Vec<String> {
    let mut found = vec![if pattern.starts_with('/') { "/" } else { base }.to_owned()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        if !part.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|folder| *folder = join(folder, part));
            continue;
        }
        let matches = |folder: &String| {
            let entries = std::fs::read_dir(if folder.is_empty() { "." } else { folder })
                .into_iter()
                .flatten()
                .flatten();
            let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
            let names = names.filter(|name| {
                fnmatch::matches(part, name, Syntax::Shell)
                    && (part.starts_with('.') || !name.starts_with('.'))
            });
            names.map(|name| join(folder, &name)).collect::<Vec<_>>()
        };
        found = found.iter().flat_map(matches).collect();
    }
    found.retain(|path| !pattern.ends_with('/') && Path::new(path).is_file());
    found.sort();
    found
}
