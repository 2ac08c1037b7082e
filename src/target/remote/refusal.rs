//! Recognises a host's reason for a failure. Error numbers differ between systems; the words hardly do.

use std::io::ErrorKind::{self, *};

use crate::error::Error;
use crate::target::session::printable;

/// Each kind's usual wording comes first, then what other tools say for it.
const REASONS: &[(ErrorKind, &[&str])] = &[
    (NotFound, &["No such file or directory", "Directory nonexistent", "nonexistent directory"]),
    (PermissionDenied, &["Permission denied"]),
    (PermissionDenied, &["Operation not permitted"]),
    (AlreadyExists, &["File exists"]),
    (NotADirectory, &["Not a directory"]),
    (IsADirectory, &["Is a directory", "is a directory", "with non-directory"]),
    (DirectoryNotEmpty, &["Directory not empty"]),
    (ReadOnlyFilesystem, &["Read-only file system"]),
    (StorageFull, &["No space left on device"]),
    (ResourceBusy, &["Device or resource busy", "Resource busy"]),
    (CrossesDevices, &["Invalid cross-device link", "Cross-device link"]),
    (Unsupported, &["Operation not supported", "Not supported", "Function not implemented"]),
    (ConnectionRefused, &["Connection refused"]),
    (HostUnreachable, &["No route to host"]),
];

pub fn refusal(words: &[u8]) -> Error {
    let words = printable(words);
    match REASONS.iter().find(|(_, wordings)| wordings.iter().any(|wording| words.ends_with(wording))) {
        Some((kind, wordings)) => Error::failed(wordings[0]).with_os_kind(*kind),
        None if words.is_empty() => Error::failed("the host gave no reason"),
        None => Error::failed(words),
    }
}
