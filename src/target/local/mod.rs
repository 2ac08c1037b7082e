//! The primitives carried out in this process, on the controller itself.

mod accounts;
mod extended;
mod inspect;
mod process;
mod write;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

pub use accounts::{is_user, login, own_account};
pub use inspect::glob;
pub use write::close_everywhere;

use super::request::{Capture, Input, Reply, Request, os_error, unexpected_reply};
use super::{Links, TempKind};
use crate::error::{Context, Result};
use crate::files::Duty;
use crate::sync::lock;

/// The scratch folders that no task has removed yet.
static SCRATCH: Mutex<BTreeMap<PathBuf, Duty>> = Mutex::new(BTreeMap::new());

pub async fn perform(
    mut request: Request,
    input: Input,
    mut capture: Capture,
    folder: Option<&Path>,
) -> Result<(Reply, Capture)> {
    if let Some(folder) = folder {
        request.anchor(folder);
    }
    let base = folder.map(Path::to_owned).unwrap_or_default();
    match request {
        Request::Run { command, guard } => {
            let reply = match process::check_guard(&command, &guard).map_err(os_error)? {
                Some(skipped) => skipped,
                None => Reply::Exited(process::run(&command, input, &mut capture).await?),
            };
            Ok((reply, capture))
        }
        Request::Write { path, staging, source, options, validate } => {
            let staged = blocking(move || write::stage(&path, &staging, source, input, &options)).await?;
            let mut reply = Reply::Done;
            if let Some(mut command) = validate {
                for word in &mut command.argv {
                    *word = word.replace("%s", &staged.path().to_string_lossy());
                }
                reply = Reply::Exited(process::run(&command, Input::None, &mut capture).await?);
            }
            if matches!(reply, Reply::Done | Reply::Exited(0)) {
                blocking(move || staged.commit()).await?;
            }
            Ok((reply, capture))
        }
        request => blocking(move || Ok((perform_on_files(request, &base, &mut capture)?, capture))).await,
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("the operation was interrupted")?.map_err(os_error)
}

fn perform_on_files(request: Request, base: &Path, capture: &mut Capture) -> io::Result<Reply> {
    let text = |text: Option<String>| text.map_or(Reply::Missing, Reply::Text);
    match request {
        Request::Login => return Ok(Reply::Login((*login()).clone())),
        Request::Stat { path, links } => return inspect::stat(Path::new(&path), links),
        Request::Realpath { path } => return Ok(Reply::Text(lossy(&inspect::realpath(Path::new(&path))?))),
        Request::Read { path } => return inspect::read(&path, capture),
        Request::Hash { path, algorithm } => return inspect::hash(&path, algorithm).map(text),
        Request::List { path, depth, links } => return inspect::list(Path::new(&path), depth, links),
        Request::Glob { pattern } => return Ok(Reply::Texts(inspect::glob(base, &pattern))),
        Request::ReadGlob { pattern } => return Ok(inspect::read_glob(base, &pattern)),
        Request::Filesystem { path } => return inspect::filesystem(&path),
        Request::FindProgram { candidates } => {
            return Ok(text(candidates.into_iter().find(|path| inspect::is_program(Path::new(path)))));
        }
        Request::User { name } => return Ok(accounts::user(&name).map_or(Reply::Missing, Reply::User)),
        Request::Group { name } => {
            return Ok(accounts::group(&name).map_or(Reply::Missing, |(_, id)| Reply::Id(id)));
        }
        Request::Temp { folder, name, kind } => return temp(&folder, &name, kind).map(Reply::Text),
        Request::Rename { path, to } => fs::rename(path, to)?,
        Request::Mkdir { path, parents } => DirBuilder::new().recursive(parents).create(path)?,
        Request::Link { path, staging, to, hard } => link(&path, &staging, &to, hard)?,
        Request::Chmod { path, mode } => fs::set_permissions(path, Permissions::from_mode(mode))?,
        Request::Chown { path, owner, group, links } => {
            let (uid, gid) = accounts::ids(owner.as_deref(), group.as_deref())?;
            match links {
                Links::Follow => std::os::unix::fs::chown(path, uid, gid)?,
                Links::Keep => std::os::unix::fs::lchown(path, uid, gid)?,
            }
        }
        Request::SetTimes { path, atime, mtime } => {
            let times = Timestamps { last_access: timespec(atime), last_modification: timespec(mtime) };
            rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?;
        }
        Request::Remove { path } => {
            remove(&path)?;
            lock(&SCRATCH).remove(Path::new(&path));
        }
        Request::Bounded { .. } | Request::Fork { .. } => return Ok(Reply::Declined),
        Request::Run { .. } | Request::Write { .. } | Request::Quit => {
            return Err(io::Error::other(unexpected_reply()));
        }
    }
    Ok(Reply::Done)
}

fn lossy(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Treats a path that leads nowhere as an answer rather than an error.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn timespec(seconds: f64) -> Timespec {
    Timespec { tv_sec: seconds.floor() as _, tv_nsec: ((seconds - seconds.floor()) * 1e9) as _ }
}

fn temp(folder: &str, name: &str, kind: TempKind) -> io::Result<String> {
    let path = std::path::absolute(Path::new(folder).join(name))?;
    if kind == TempKind::Scratch {
        lock(&SCRATCH).insert(path.clone(), Duty::remove(&path));
    }
    match kind {
        TempKind::File => drop(OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?),
        TempKind::Directory | TempKind::Scratch => DirBuilder::new().mode(0o700).create(&path)?,
    }
    Ok(lossy(&path))
}

fn link(path: &str, staging: &str, to: &str, hard: bool) -> io::Result<()> {
    let staged = Path::new(path).with_file_name(staging);
    let _duty = Duty::remove(&staged);
    if hard { fs::hard_link(to, &staged) } else { std::os::unix::fs::symlink(to, &staged) }?;
    let renamed = fs::rename(&staged, path);
    // Renaming a hard link over another name of the same file succeeds and leaves both.
    if_present(fs::remove_file(&staged))?;
    renamed
}

fn remove(path: &str) -> io::Result<()> {
    match if_present(fs::symlink_metadata(path))? {
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}
