//! Files and folders that go when they are dropped, and also when rplay is killed.
//!
//! The guardian learns each name before it exists. Fields drop in order, so it is released last.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

use super::Duty;

pub struct TempFile {
    file: NamedTempFile,
    _duty: Duty,
}

/// Private to the user.
pub struct TempFolder {
    folder: TempDir,
    _duty: Duty,
}

fn random_name(prefix: &str) -> String {
    format!("{prefix}{:016x}", rand::random::<u64>())
}

impl TempFile {
    /// A hidden file from which `destination` can be replaced in one step. The umask applies to `mode`.
    pub fn beside(destination: &Path, mode: u32) -> io::Result<Self> {
        let folder = destination.parent().filter(|parent| !parent.as_os_str().is_empty());
        Self::named(folder.unwrap_or(Path::new(".")), &random_name(".rplay-"), mode)
    }

    pub fn private() -> io::Result<Self> {
        Self::named(&std::env::temp_dir(), &random_name("rplay-"), 0o600)
    }

    pub fn named(folder: &Path, name: &str, mode: u32) -> io::Result<Self> {
        let _duty = Duty::remove(&folder.join(name));
        let open =
            |path: &Path| File::options().read(true).write(true).create_new(true).mode(mode).open(path);
        Ok(Self { file: Builder::new().prefix(name).rand_bytes(0).make_in(folder, open)?, _duty })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    pub fn replace(self, destination: &Path) -> io::Result<()> {
        self.file.persist(destination).map(drop).map_err(|failure| failure.error)
    }

    /// Fails with `AlreadyExists` rather than replace `destination`.
    pub fn create(self, destination: &Path) -> io::Result<()> {
        self.file.persist_noclobber(destination).map(drop).map_err(|failure| failure.error)
    }
}

impl Write for TempFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl TempFolder {
    pub fn new(parent: &Path, prefix: &str) -> io::Result<Self> {
        let name = random_name(prefix);
        let _duty = Duty::remove(&parent.join(&name));
        let private = Permissions::from_mode(0o700);
        Ok(Self {
            folder: Builder::new().prefix(&name).rand_bytes(0).permissions(private).tempdir_in(parent)?,
            _duty,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
