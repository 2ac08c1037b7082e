//! A file's metadata, as `stat` and `find` report it.

use crate::error::Result;
use crate::modules::{Context, choices};
use crate::target::{Algorithm, FileKind, Links, Stat};
use crate::value::{Map, map};

choices! {
    pub enum Checksum {
        Md5 = "md5", Sha1 = "sha1", Sha224 = "sha224", Sha256 = "sha256", Sha384 = "sha384", Sha512 = "sha512",
    }
}

impl Checksum {
    pub fn algorithm(self) -> Algorithm {
        Algorithm::parse(self.as_str()).unwrap_or(Algorithm::Sha1)
    }
}

const KINDS: [(&str, FileKind); 7] = [
    ("isdir", FileKind::Directory),
    ("ischr", FileKind::CharacterDevice),
    ("isblk", FileKind::BlockDevice),
    ("isreg", FileKind::File),
    ("isfifo", FileKind::Fifo),
    ("islnk", FileKind::Link),
    ("issock", FileKind::Socket),
];

#[rustfmt::skip]
const BITS: [(&str, u32); 11] = [
    ("wusr", 0o200), ("rusr", 0o400), ("xusr", 0o100),
    ("wgrp", 0o020), ("rgrp", 0o040), ("xgrp", 0o010),
    ("woth", 0o002), ("roth", 0o004), ("xoth", 0o001),
    ("isuid", 0o4000), ("isgid", 0o2000),
];

/// `stat` for which a path through a circle of links leads nowhere, as it does for Ansible's modules.
pub async fn look_up(context: &Context, path: &str, links: Links) -> Result<Option<Stat>> {
    match context.observer.stat(path, links).await {
        Err(error) if error.message().contains("Too many levels of symbolic links") => Ok(None),
        answer => answer,
    }
}

/// Fails if `path` is a link that leads in a circle.
pub async fn refuse_circle(context: &Context, path: &str) -> Result<()> {
    context.observer.stat(path, Links::Follow).await.map(drop)
}

pub fn fields(path: &str, stat: &Stat) -> Map {
    let mut fields = map! { "path" => path, "mode" => format!("{:04o}", stat.mode()) };
    fields.extend(KINDS.map(|(name, kind)| (name.into(), (stat.kind() == kind).into())));
    fields.extend(map! {
        "uid" => stat.uid,
        "gid" => stat.gid,
        "size" => stat.size,
        "blocks" => stat.blocks,
        "disk_usage_bytes" => stat.blocks.saturating_mul(512),
        "inode" => stat.inode,
        "dev" => stat.device,
        "nlink" => stat.nlink,
        "atime" => stat.atime,
        "mtime" => stat.mtime,
        "ctime" => stat.ctime,
    });
    fields.extend(BITS.map(|(name, bit)| (name.into(), (stat.mode() & bit != 0).into())));
    fields
}
