//! A file's metadata, as `stat` and `find` report it.

use crate::modules::choices;
use crate::target::{Algorithm, FileKind, Stat};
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

pub fn fields(path: &str, stat: &Stat) -> Map {
    let mut fields = map! { "path" => path, "mode" => format!("{:04o}", stat.mode()) };
    fields.extend(KINDS.map(|(name, kind)| (name.into(), (stat.kind() == kind).into())));
    fields.extend(map! {
        "uid" => stat.uid,
        "gid" => stat.gid,
        "size" => stat.size,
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
