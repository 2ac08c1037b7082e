//! Looking at the controller's files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Access, Mode, OFlags};

use super::accounts::Names;
use super::{if_present, lossy};
use crate::python::fnmatch::{self, Syntax};
use crate::target::request::{Capture, Reply};
use crate::target::{Algorithm, Entry, Filesystem, Links, OutputStream, Stat};

/// Linux gives up on a path after this many links.
const MAX_LINKS: u32 = 40;

pub fn stat(path: &Path, links: Links) -> io::Result<Reply> {
    let metadata = if links == Links::Follow { fs::metadata(path) } else { fs::symlink_metadata(path) };
    let stat = if_present(metadata)?.map(|metadata| describe(path, &metadata, &mut Names::default()));
    Ok(stat.map_or(Reply::Missing, Reply::Stat))
}

fn describe(path: &Path, metadata: &Metadata, names: &mut Names) -> Stat {
    let time = |seconds: i64, nanoseconds: i64| seconds as f64 + nanoseconds as f64 * 1e-9;
    let may = |access| rustix::fs::access(path, access).is_ok();
    Stat {
        raw_mode: metadata.mode(),
        uid: metadata.uid(),
        gid: metadata.gid(),
        owner: names.user(metadata.uid()),
        group: names.group(metadata.gid()),
        size: metadata.size(),
        inode: metadata.ino(),
        device: metadata.dev(),
        rdev: metadata.rdev(),
        nlink: metadata.nlink(),
        blocks: metadata.blocks(),
        block_size: metadata.blksize(),
        atime: time(metadata.atime(), metadata.atime_nsec()),
        mtime: time(metadata.mtime(), metadata.mtime_nsec()),
        ctime: time(metadata.ctime(), metadata.ctime_nsec()),
        link_target: metadata.is_symlink().then(|| fs::read_link(path).ok()).flatten().as_deref().map(lossy),
        readable: may(Access::READ_OK),
        writable: may(Access::WRITE_OK),
        executable: may(Access::EXEC_OK),
    }
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

pub fn realpath(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    resolve_onto(&mut resolved, path, &mut 0);
    Ok(resolved)
}

fn resolve_onto(resolved: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            name => match fs::read_link(resolved.join(name)) {
                Ok(target) if *links < MAX_LINKS => {
                    *links += 1;
                    resolve_onto(resolved, &target, links);
                }
                _ => resolved.push(name),
            },
        }
    }
}

/// Opens without blocking, which a FIFO would otherwise do for ever.
pub fn open(path: &str) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

pub fn read(path: &str, capture: &mut Capture) -> io::Result<Reply> {
    let Some(mut file) = if_present(open(path))? else { return Ok(Reply::Missing) };
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(Reply::Done),
            length => capture.accept(OutputStream::Stdout, &buffer[..length]).map_err(io::Error::other)?,
        }
    }
}

pub fn read_glob(base: &Path, pattern: &str) -> Reply {
    let text = |path: String| {
        let bytes =
            Some(base.join(&path)).filter(|file| file.is_file()).and_then(|file| fs::read(file).ok())?;
        Some((path, String::from_utf8_lossy(&bytes).into_owned()))
    };
    Reply::Files(glob(base, pattern).into_iter().filter_map(text).collect())
}

pub fn filesystem(path: &str) -> io::Result<Reply> {
    let found = rustix::fs::statvfs(path)?;
    Ok(Reply::Filesystem(Filesystem {
        block_size: found.f_bsize,
        fragment_size: found.f_frsize,
        blocks: found.f_blocks,
        blocks_available: found.f_bavail,
        inodes: found.f_files,
        inodes_available: found.f_favail,
    }))
}

pub fn hash(path: &str, algorithm: Algorithm) -> io::Result<Option<String>> {
    if !Path::new(path).is_file() || rustix::fs::access(path, Access::READ_OK).is_err() {
        return Ok(None);
    }
    algorithm.digest_reader(open(path)?).map(Some)
}

pub fn list(root: &Path, depth: u32, links: Links) -> io::Result<Reply> {
    let Some(top) = if_present(fs::metadata(root))?.filter(Metadata::is_dir) else {
        return Ok(Reply::Missing);
    };
    let (mut entries, mut names) = (Vec::new(), Names::default());
    // Each folder comes with the identities of those above it, so that a link cannot lead in a circle.
    let mut folders = vec![(PathBuf::new(), vec![(top.dev(), top.ino())])];
    while let Some((folder, above)) = folders.pop() {
        let children = match fs::read_dir(root.join(&folder)) {
            Err(_) if above.len() > 1 => continue,
            children => children?,
        };
        for child in children {
            let child = child?;
            let Ok(metadata) = child.metadata() else { continue };
            let relative = folder.join(child.file_name());
            entries
                .push(Entry { path: lossy(&relative), stat: describe(&child.path(), &metadata, &mut names) });
            let inner = if links == Links::Follow { fs::metadata(child.path()).ok() } else { Some(metadata) };
            let identity = inner.filter(Metadata::is_dir).map(|inner| (inner.dev(), inner.ino()));
            if let Some(identity) = identity.filter(|id| above.len() < depth as usize && !above.contains(id))
            {
                folders.push((relative, [above.as_slice(), &[identity]].concat()));
            }
        }
    }
    Ok(Reply::Entries(entries))
}

/// The paths that match `pattern`, which is relative to `base`.
pub fn glob(base: &Path, pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let name = part.trim_end_matches('/');
        if !name.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| path.push_str(part));
            continue;
        }
        let mut deeper = Vec::new();
        for folder in &found {
            for child in fs::read_dir(Path::new(".").join(base).join(folder)).into_iter().flatten().flatten()
            {
                let child = child.file_name().to_string_lossy().into_owned();
                let hidden = child.starts_with('.') && !name.starts_with('.');
                if !hidden && fnmatch::matches(name, &child, Syntax::Shell) {
                    deeper.push(format!("{folder}{child}{}", &part[name.len()..]));
                }
            }
        }
        found = deeper;
    }
    found.retain(|path| !path.is_empty() && fs::symlink_metadata(base.join(path)).is_ok());
    found
}
