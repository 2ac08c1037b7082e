//! Files on a host: what is known about one, and how to write one.

use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Link,
    Fifo,
    Socket,
    BlockDevice,
    CharacterDevice,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Stat {
    /// The system's `st_mode`; see [`Stat::kind`] and [`Stat::mode`].
    pub raw_mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    /// The device that a device file stands for.
    pub rdev: u64,
    pub nlink: u64,
    pub blocks: u64,
    pub block_size: u64,
    pub atime: f64,
    pub mtime: f64,
    pub ctime: f64,
    /// The text of a symbolic link.
    pub link_target: Option<String>,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
}

impl Stat {
    pub fn kind(&self) -> FileKind {
        match self.raw_mode & 0o170_000 {
            0o040_000 => FileKind::Directory,
            0o120_000 => FileKind::Link,
            0o010_000 => FileKind::Fifo,
            0o140_000 => FileKind::Socket,
            0o060_000 => FileKind::BlockDevice,
            0o020_000 => FileKind::CharacterDevice,
            _ => FileKind::File,
        }
    }

    /// The permission bits, with setuid, setgid and sticky.
    pub fn mode(&self) -> u32 {
        self.raw_mode & 0o7777
    }

    pub fn is_file(&self) -> bool {
        self.kind() == FileKind::File
    }

    pub fn is_dir(&self) -> bool {
        self.kind() == FileKind::Directory
    }

    pub fn is_link(&self) -> bool {
        self.kind() == FileKind::Link
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Entry {
    /// Relative to the folder that was listed.
    pub path: String,
    /// Describes a symbolic link itself.
    pub stat: Stat,
}

/// The fields of `statvfs`. The counts of blocks are in units of `fragment_size`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Filesystem {
    pub block_size: u64,
    pub fragment_size: u64,
    pub blocks: u64,
    pub blocks_available: u64,
    pub inodes: u64,
    pub inodes_available: u64,
}

/// Whether an operation acts on what a symbolic link points to, or on the link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Links {
    Follow,
    #[default]
    Keep,
}

impl Links {
    pub fn follow_if(follow: bool) -> Self {
        if follow { Self::Follow } else { Self::Keep }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TempKind {
    File,
    Directory,
    /// A folder that also goes when the agent ends, however that happens.
    Scratch,
}

/// Where the new content of a file comes from. Files are streamed.
#[derive(Clone, Debug)]
pub enum Content {
    Bytes(Vec<u8>),
    /// A file on the controller.
    LocalFile(PathBuf),
    /// Another file on the same host.
    HostFile(String),
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Bytes(text.into())
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

/// What is not given is inherited; a new file gets the host's defaults. With a new owner or group,
/// the setuid bit and capabilities are not inherited.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WriteOptions {
    pub mode: Option<u32>,
    /// A name or a number.
    pub owner: Option<String>,
    pub group: Option<String>,
    /// `Follow` writes to the file that a link points to; `Keep` replaces the link.
    pub links: Links,
    /// Overwrites the file in place if it cannot be replaced, as with a bind mount.
    pub unsafe_writes: bool,
    /// Always overwrites in place, so that the file's other names get the content too.
    pub in_place: bool,
    pub inherit: Inherit,
    /// Capabilities are not inherited, whoever owns the file.
    pub drops_capabilities: bool,
    /// Unless an ACL is inherited, the file has the one that its folder hands down.
    pub takes_default_acl: bool,
}

/// Where a written file gets the mode, ACL and extended attributes that were not given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Inherit {
    /// From the file that it replaces, with that file's owner and group.
    #[default]
    Old,
    /// It is made as a new file is.
    Nothing,
    /// From the [`Content::HostFile`], with that file's times but not its owner.
    Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512]
            .into_iter()
            .find(|algorithm| algorithm.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha224",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }

    /// The digest in hexadecimal.
    pub fn digest(self, bytes: &[u8]) -> String {
        // Reading from memory cannot fail.
        self.digest_reader(bytes).unwrap_or_default()
    }

    pub fn digest_reader(self, reader: impl Read) -> io::Result<String> {
        match self {
            Self::Md5 => digest::<md5::Md5>(reader),
            Self::Sha1 => digest::<sha1::Sha1>(reader),
            Self::Sha224 => digest::<sha2::Sha224>(reader),
            Self::Sha256 => digest::<sha2::Sha256>(reader),
            Self::Sha384 => digest::<sha2::Sha384>(reader),
            Self::Sha512 => digest::<sha2::Sha512>(reader),
        }
    }
}

fn digest<D: Digest>(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = D::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}
