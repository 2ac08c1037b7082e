//! Keeps two runs from rewriting the same file at once.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use crate::error::{Context, Error, Result};
use crate::waiting::Deadline;

const PATIENCE: Duration = Duration::from_secs(20);

/// Creates and locks the folder that holds `file`, until the result is dropped. The file itself cannot
/// carry the lock, because each write replaces it.
pub async fn lock_folder(file: &Path) -> Result<File> {
    // Writes go through a link, so runs that reach the file by different names must meet at one lock.
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("/"));
    let attempt = || format!("cannot lock {}", folder.display());
    DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(attempt)?;
    let handle = File::open(folder).with_context(attempt)?;
    let deadline = Deadline::after(PATIENCE);
    while !deadline.has_passed() {
        match handle.try_lock() {
            Err(TryLockError::WouldBlock) => deadline.pause().await,
            // Some network file systems cannot lock a folder. The write is still atomic there.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(handle),
        }
    }
    Err(Error::failed(format!("{}: another run holds it", attempt())))
}
