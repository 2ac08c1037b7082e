//! Telling a revision that our own dead run left pending from one that somebody is still working on.
//!
//! Each revision that rplay makes is labelled with the name of a locked file on this machine. The file is
//! also Helm's standard error, so the lock lasts until both rplay and Helm have ended, however they end.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use super::Record;
use crate::error::{Context, Result};
use crate::files;

const LABEL: &str = "rplay-run";

/// Dropping it keeps the file, for the next run to find.
pub(super) struct Claim {
    name: String,
    pub log: File,
}

#[derive(PartialEq)]
pub(super) enum Maker {
    /// Helm by hand, or rplay as another user or on another machine.
    Unknown,
    Running,
    Dead,
}

impl Claim {
    pub fn stake(revision: u64) -> Result<Self> {
        let name = format!("{revision}-{}", hex::encode(rand::random::<[u8; 16]>()));
        let lasting = || {
            fs::create_dir_all(folder())?;
            let mut options = File::options();
            let log =
                options.read(true).write(true).create_new(true).mode(0o600).open(folder().join(&name))?;
            log.lock().map(|()| log)
        };
        // Without a home to write to, only the recovery by a later run is lost.
        let log = lasting().or_else(|_| tempfile::tempfile()).context("cannot keep helm's output")?;
        Ok(Self { name, log })
    }

    pub fn flag(&self) -> String {
        format!("--labels={LABEL}={}", self.name)
    }

    pub fn has_made(&self, record: &Record) -> bool {
        claim_of(record) == Some(&self.name)
    }

    pub fn give_up(self) {
        fs::remove_file(folder().join(self.name)).ok();
    }
}

pub(super) fn maker(record: &Record) -> Maker {
    let log = claim_of(record).and_then(|name| File::open(folder().join(name)).ok());
    match log.map(|log| log.try_lock_shared()) {
        Some(Ok(())) => Maker::Dead,
        Some(Err(fs::TryLockError::WouldBlock)) => Maker::Running,
        _ => Maker::Unknown,
    }
}

/// Removes what an interrupted run left behind, once its revision is no longer pending.
pub(super) fn forget(record: &Record) {
    claim_of(record).map(|name| fs::remove_file(folder().join(name)));
}

/// Helm copies labels to later revisions, so a claim counts only for the one that it names.
fn claim_of(record: &Record) -> Option<&str> {
    let name = record.label(LABEL)?;
    let token = name.strip_prefix(&format!("{}-", record.revision()))?;
    hex::decode(token).ok().map(|_| name)
}

fn folder() -> PathBuf {
    files::state_folder().join("helm")
}
