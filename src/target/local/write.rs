//! Replacing a file on the controller in one step.

use std::fs::{self, File, FileTimes, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{accounts, extended, inspect};
use crate::files::Duty;
use crate::target::request::Input;
use crate::target::{Inherit, Links, WriteOptions};

/// New content beside its destination. Dropping it removes it.
pub struct Staged {
    path: PathBuf,
    destination: PathBuf,
    options: WriteOptions,
    _duty: Duty,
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
    let create_in = |folder: &Path| {
        let path = folder.join(name);
        let _duty = Duty::remove(&path);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        io::Result::Ok((
            file,
            Staged { path, destination: destination.clone(), options: options.clone(), _duty },
        ))
    };
    let (mut file, staged) = match create_in(destination.parent().unwrap_or(Path::new("/"))) {
        Err(_) if options.unsafe_writes => {
            create_in(&std::env::temp_dir()).or_else(|_| create_in(Path::new("/var/tmp")))?
        }
        created => created?,
    };
    match (&source, input) {
        (Some(source), _) => drop(io::copy(&mut inspect::open(source)?, &mut file)?),
        (None, Input::File(mut source)) => drop(io::copy(&mut source, &mut file)?),
        (None, Input::Bytes(bytes)) => file.write_all(&bytes)?,
        (None, Input::None) => {}
    }
    let model = match options.inherit {
        Inherit::Old => Some(destination.as_path()),
        Inherit::Nothing => None,
        Inherit::Source => source.as_deref().map(Path::new),
    };
    set_attributes(&file, &staged.path, model, options)?;
    file.sync_all()?;
    close_everywhere(file, &staged.path);
    Ok(staged)
}

impl Staged {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(self) -> io::Result<()> {
        let has_old_label = self.options.inherit == Inherit::Old && self.destination.exists();
        if self.options.in_place {
            return self.overwrite();
        }
        match fs::rename(&self.path, &self.destination) {
            Err(_) if self.options.unsafe_writes => self.overwrite()?,
            renamed => renamed?,
        }
        if !has_old_label {
            extended::relabel(&self.destination);
        }
        Ok(())
    }

    fn overwrite(&self) -> io::Result<()> {
        let (mut content, mut destination) = (File::open(&self.path)?, File::create(&self.destination)?);
        set_given(&destination, &self.options)?;
        io::copy(&mut content, &mut destination)?;
        close_everywhere(destination, &self.destination);
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // After a rename there is nothing to remove.
        let _ = fs::remove_file(&self.path);
    }
}

/// A process that another thread is starting holds copies of all descriptors for a moment, and nobody
/// can run a file that is open for writing. A lock lasts until the last copy has been closed.
pub fn close_everywhere(file: File, path: &Path) {
    let (Ok(witness), Ok(())) = (File::open(path), file.try_lock()) else { return };
    drop(file);
    for _ in 0..5000 {
        if !matches!(witness.try_lock_shared(), Err(fs::TryLockError::WouldBlock)) {
            // Copies of this descriptor would hold its lock, too.
            let _ = witness.unlock();
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Takes over what was not given from `model`, as far as the filesystem and the user's rights allow.
fn set_attributes(file: &File, path: &Path, model: Option<&Path>, options: &WriteOptions) -> io::Result<()> {
    let allowing_refusal = |result: io::Result<()>| match result {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        other => other,
    };
    let ids = |metadata: &fs::Metadata| (metadata.uid(), metadata.gid());
    let model = model.and_then(|model| Some((model, fs::metadata(model).ok()?)));
    let (uid, gid) = match &model {
        Some((_, old)) if options.inherit == Inherit::Old => {
            allowing_refusal(fchown(file, options.owner.is_none().then(|| old.uid()), None))?;
            allowing_refusal(fchown(file, None, options.group.is_none().then(|| old.gid())))?;
            ids(old)
        }
        _ => ids(&file.metadata()?),
    };
    // The owner comes first, since the rights that follow may be meant for the new one alone.
    set_given(file, &WriteOptions { mode: None, ..options.clone() })?;
    match &model {
        Some((model, metadata)) if metadata.is_file() => {
            if !options.takes_default_acl {
                extended::drop_acl(file)?;
            }
            extended::copy(model, file)?;
        }
        _ if options.takes_default_acl => {}
        _ => extended::start_afresh(file, path)?,
    }
    if options.mode.is_none() {
        let mode = model.as_ref().map_or(0o666 & !accounts::login().umask, |(_, old)| old.mode() & 0o7777);
        allowing_refusal(file.set_permissions(Permissions::from_mode(mode)))?;
    }
    let Some((_, model)) = model else { return set_given(file, options) };
    let now = ids(&file.metadata()?);
    if now != (uid, gid) || options.drops_capabilities {
        // This has the system take away setuid and capabilities, which were granted under another owner.
        allowing_refusal(fchown(file, Some(now.0), None))?;
    }
    if options.inherit == Inherit::Source {
        allowing_refusal(
            file.set_times(FileTimes::new().set_accessed(model.accessed()?).set_modified(model.modified()?)),
        )?;
    }
    set_given(file, options)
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
