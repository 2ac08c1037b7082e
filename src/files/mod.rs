//! The controller's own files: reading text as people save it, and writing without torn results.

pub mod encoding;
pub mod gitignore;
mod guardian;
mod home;
mod temporary;

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};

pub use guardian::Duty;
pub use home::{accounts, expand_home, expand_user, state_folder};
pub use temporary::{TempFile, TempFolder};

/// The largest playbook, inventory, vars file or template that rplay reads.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Reads a UTF-8 file, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(Error::parse(format!("{} is larger than {} MiB", path.display(), MAX_TEXT_BYTES >> 20)));
    }
    decode_text(bytes, path)
}

/// Decodes the content of `path`, naming the cause when it is not UTF-8.
pub fn decode_text(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let refuse = |cause: String| {
        Error::parse(format!("{} {cause}", path.display())).with_hint("save the file as UTF-8")
    };
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(refuse("is encoded as UTF-16".to_owned()));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        refuse(format!("is not valid UTF-8 at line {}", valid.split(|byte| *byte == b'\n').count()))
    })?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Replaces `path` in one step, so readers see the old content or the new. Writes through a link.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    stage(&path, content, mode)?.replace(&path).with_context(|| format!("cannot write {}", path.display()))
}

/// Creates `path` in one step. Returns false, and changes nothing, if it exists.
pub fn create_atomically(path: &Path, content: &[u8], mode: u32) -> Result<bool> {
    match stage(path, content, mode)?.create(path) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|()| true).with_context(|| format!("cannot create {}", path.display())),
    }
}

fn stage(path: &Path, content: &[u8], mode: u32) -> Result<TempFile> {
    let write = || {
        let mut file = TempFile::beside(path, 0o600)?;
        file.write_all(content)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.as_file().sync_all()?;
        std::io::Result::Ok(file)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// An absolute path with `.` and `..` folded away, leaving links as they are.
pub fn absolute(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == std::path::Component::ParentDir {
            folded.pop();
        } else {
            folded.push(part);
        }
    }
    folded
}
