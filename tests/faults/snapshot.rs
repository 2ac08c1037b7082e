//! What some folders hold at one moment, read behind rplay's back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, PartialEq)]
struct Entry {
    mode: u32,
    owner: (u32, u32),
    /// A link's target, and `None` for a folder.
    content: Option<Vec<u8>>,
}

#[derive(Clone, Default)]
pub struct Snapshot(BTreeMap<String, Entry>);

impl Snapshot {
    /// `paths` start with a slash, and lie under `root`.
    pub fn of(root: &Path, paths: &[&str]) -> Self {
        let mut snapshot = Self::default();
        for path in paths {
            snapshot.add(root, path);
        }
        snapshot
    }

    /// What vanishes meanwhile is left out.
    fn add(&mut self, root: &Path, path: &str) -> Option<()> {
        let place = root.join(&path[1..]);
        let metadata = place.symlink_metadata().ok()?;
        let content = if metadata.is_dir() {
            for child in fs::read_dir(&place).ok()?.flatten() {
                self.add(root, &format!("{path}/{}", child.file_name().display()));
            }
            None
        } else if metadata.is_file() {
            Some(fs::read(&place).ok()?)
        } else {
            Some(fs::read_link(&place).ok()?.into_os_string().into_vec())
        };
        let entry = Entry { mode: metadata.mode(), owner: (metadata.uid(), metadata.gid()), content };
        self.0.insert(path.to_owned(), entry);
        Some(())
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// The paths at which the two differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        paths.into_iter().filter(|path| self.0.get(*path) != other.0.get(*path)).cloned().collect()
    }

    /// The files and links that are neither wholly as in `old` nor wholly as in `new`. A folder is
    /// made first and given its mode afterwards, so folders are not held to that.
    pub fn torn(&self, old: &Self, new: &Self) -> Vec<String> {
        let is_torn = |path: &String| {
            let entry = self.0.get(path);
            entry != old.0.get(path) && entry.is_none_or(|entry| entry.content.is_some())
        };
        self.differences(new).into_iter().filter(is_torn).collect()
    }

    /// The files that hold `secret`.
    pub fn holding(&self, secret: &str) -> Vec<String> {
        let holds = |content: &Vec<u8>| String::from_utf8_lossy(content).contains(secret);
        let found = self.0.iter().filter(|(_, entry)| entry.content.as_ref().is_some_and(holds));
        found.map(|(path, _)| path.clone()).collect()
    }

    /// rplay's staged files and scratch folders. The output of a package transaction may stay.
    pub fn litter(&self) -> Vec<String> {
        let is_litter = |path: &&String| {
            let name = path.rsplit('/').next().unwrap().trim_start_matches('.');
            name.starts_with("rplay-") && !name.starts_with("rplay-job-")
        };
        self.0.keys().filter(is_litter).cloned().collect()
    }
}
