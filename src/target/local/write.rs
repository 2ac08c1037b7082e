//! Replacing a file on the controller in one step.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::{accounts, if_present, inspect};
use crate::files::TempFile;
use crate::target::request::Input;
use crate::target::{Links, WriteOptions};

/// New content beside its destination. Dropping it removes it.
pub struct Staged {
    file: TempFile,
    destination: PathBuf,
    options: WriteOptions,
}

pub fn stage(
    path: &str,
    name: &str,
    source: Option<String>,
    input: Input,
    options: &WriteOptions,
) -> io::Result<Staged> {
    let destination = match options.links {
        Links::Follow => inspect::realpath(Path::new(path))?,
        Links::Keep => std::path::absolute(path)?,
    };
    let create_in = |folder: &Path| TempFile::named(folder, name, 0o600);
    let file = match create_in(destination.parent().unwrap_or(Path::new("/"))) {
        Err(_) if options.unsafe_writes => create_in(&std::env::temp_dir())?,
        created => created?,
    };
    match (source, input) {
        (Some(source), _) => drop(io::copy(&mut inspect::open(&source)?, &mut file.as_file())?),
        (None, Input::File(mut source)) => drop(io::copy(&mut source, &mut file.as_file())?),
        (None, Input::Bytes(bytes)) => file.as_file().write_all(&bytes)?,
        (None, Input::None) => {}
    }
    inherit(file.as_file(), &destination, options)?;
    set_given(file.as_file(), options)?;
    file.as_file().sync_all()?;
    Ok(Staged { file, destination, options: options.clone() })
}

impl Staged {
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn commit(self) -> io::Result<()> {
        let mut content = self.file.as_file().try_clone()?;
        match self.file.replace(&self.destination) {
            Err(_) if self.options.unsafe_writes => {
                let mut destination = File::create(&self.destination)?;
                set_given(&destination, &self.options)?;
                content.rewind()?;
                io::copy(&mut content, &mut destination).map(drop)
            }
            replaced => replaced,
        }
    }
}

/// Takes over what was not given from the old file, as far as the filesystem and the user's rights allow.
fn inherit(file: &File, destination: &Path, options: &WriteOptions) -> io::Result<()> {
    let allowing_refusal = |result: io::Result<()>| match result {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        other => other,
    };
    let old = if_present(fs::metadata(destination)).unwrap_or_default();
    if let Some(old) = &old {
        allowing_refusal(fchown(file, options.owner.is_none().then(|| old.uid()), None))?;
        allowing_refusal(fchown(file, None, options.group.is_none().then(|| old.gid())))?;
    }
    if options.mode.is_some() {
        return Ok(());
    }
    // The owner comes first: changing it clears setuid, and the mode may be meant for the new one alone.
    set_given(file, options)?;
    let mode = old.map_or(0o666 & !accounts::login().umask, |old| old.mode() & 0o7777);
    allowing_refusal(file.set_permissions(Permissions::from_mode(mode)))
}

/// Asks only for what differs, because filesystems such as /etc/pve refuse every such request.
fn set_given(file: &File, options: &WriteOptions) -> io::Result<()> {
    let (uid, gid) = accounts::ids(options.owner.as_deref(), options.group.as_deref())?;
    let now = file.metadata()?;
    if uid.is_some_and(|uid| uid != now.uid()) || gid.is_some_and(|gid| gid != now.gid()) {
        fchown(file, uid, gid)?;
    }
    match options.mode {
        Some(mode) if mode != file.metadata()?.mode() & 0o7777 => {
            file.set_permissions(Permissions::from_mode(mode))
        }
        _ => Ok(()),
    }
}
