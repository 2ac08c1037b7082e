//! The record of a run, from which `--resume` continues it.
//!
//! Each finished task appends its result. A resumed run starts from the top and takes those results
//! in place of running the tasks, which rebuilds every cursor, variable and pending handler.

mod codec;
mod format;
mod history;

use std::fs::{self, DirBuilder, File};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use format::{Line, Mark, Rewind, StoredRun, digest};
pub use history::{Entry, History, Recall};

use crate::error::{Context, Error, Result};
use crate::files;
use crate::secrets::Loader;

pub struct Journal {
    path: PathBuf,
    /// Locked for as long as the run lasts.
    file: File,
    loader: Arc<Loader>,
    is_broken: AtomicBool,
}

impl Journal {
    /// Runs with the same `identity` (playbooks, inventory, limit and tags) share one journal.
    pub fn path_for(identity: &str) -> PathBuf {
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        state
            .unwrap_or_else(|| files::expand_home("~/.local/state"))
            .join(format!("rplay/runs/{}.jsonl", digest(identity)))
    }

    /// Starts afresh, in place of any earlier run's journal.
    pub fn create(path: PathBuf, loader: Arc<Loader>) -> Result<Self> {
        let folder = path
            .parent()
            .filter(|folder| folder.is_absolute())
            .ok_or_else(|| Error::failed("there is no home folder"))?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let journal = Self::open(path, true, loader)?;
        journal.file.set_len(0).context("cannot clear the journal")?;
        journal.append(&Line::Header { format: format::VERSION });
        Ok(journal)
    }

    /// Reads what an earlier run left, to go on writing after it.
    pub fn resume(path: PathBuf, loader: Arc<Loader>) -> Result<(Self, History)> {
        if !path.exists() {
            return Err(Error::failed("there is no run to resume")
                .with_hint("a run that succeeded leaves nothing; give the same playbooks, inventory, --limit and tags as before"));
        }
        let journal = Self::open(path, false, loader)?;
        let mut content = Vec::new();
        (&journal.file).read_to_end(&mut content).context("cannot read the journal")?;
        // A kill or a full disk may have torn the last line.
        content.truncate(content.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        let lines = format::parse(&content)
            .map_err(|error| error.context(format!("cannot resume from {}", journal.path.display())))?;
        journal.file.set_len(content.len() as u64).context("cannot mend the journal")?;
        if lines.is_empty() {
            journal.append(&Line::Header { format: format::VERSION });
        }
        Ok((journal, History::of(lines)))
    }

    fn open(path: PathBuf, create: bool, loader: Arc<Loader>) -> Result<Self> {
        let opened = File::options().read(true).append(true).create(create).mode(0o600).open(&path);
        let file = opened.with_context(|| format!("cannot open {}", path.display()))?;
        // A run that ended just now may have removed or replaced the file between the opening and the lock.
        let inode = |metadata: std::io::Result<fs::Metadata>| metadata.ok().map(|metadata| metadata.ino());
        if file.try_lock().is_err() || inode(file.metadata()) != inode(path.metadata()) {
            return Err(Error::failed("the same run is in progress in another process"));
        }
        Ok(Self { path, file, loader, is_broken: AtomicBool::new(false) })
    }

    /// A journal with a gap would repeat finished work, so one that cannot be written is removed.
    pub fn append(&self, line: &Line) {
        if self.is_broken.load(Ordering::Relaxed) {
            return;
        }
        let text =
            codec::without_secrets(serde_json::to_string(line).unwrap_or_default(), self.loader.masker());
        if let Err(error) = (&self.file).write_all((text + "\n").as_bytes()) {
            self.is_broken.store(true, Ordering::Relaxed);
            self.remove();
            self.loader.warn(Error::failed(format!(
                "this run cannot be resumed: cannot write {}: {error}",
                self.path.display()
            )));
        }
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }

    /// Keeps the journal, less whatever has turned out to be secret since it was written. False if there is none to keep.
    pub fn keep(&self) -> bool {
        let kept = !self.is_broken.load(Ordering::Relaxed)
            && scrub(&self.path, &self.loader).is_ok()
            && self.file.sync_all().is_ok();
        if !kept {
            self.remove();
        }
        kept
    }
}

fn scrub(path: &Path, loader: &Loader) -> Result<()> {
    let text = fs::read_to_string(path).context("cannot read the journal")?;
    let scrubbed: String =
        text.lines().map(|line| codec::without_secrets(line.to_owned(), loader.masker()) + "\n").collect();
    if scrubbed == text { Ok(()) } else { files::write_atomically(path, scrubbed.as_bytes(), 0o600) }
}
