//! `fetch`

use std::fs::File;
use std::path::{Path, PathBuf};

use futures_util::try_join;

use super::paths::{self, HostPath};
use super::source::digest_local;
use crate::error::{Context as _, Error, Result};
use crate::modules::commands::http;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Algorithm, Links};
use crate::value::Value;

pub const MODULE: Module = Module::action::<Fetch>(
    "ansible.builtin.fetch",
    "Copy a file from the host to the controller.",
    Place::Host,
    Conduct::Converges,
);

arguments! {
    struct Fetch {
        /// The file on the host.
        src: HostPath = not_null(),
        /// A folder on the controller. The file is stored as `DEST/HOST/SRC`.
        dest: String = not_null(),
        /// Store the file as `dest` itself or, if that ends with a slash, inside it.
        flat: bool = default("false"),
        /// Fail if the file is missing or cannot be read.
        fail_on_missing: bool = default("true"),
        /// Fail if the copy differs from the file as it was first seen.
        validate_checksum: bool = default("true"),
    }
}

impl Action for Fetch {
    async fn run(self, call: &Call) -> Result<Outcome> {
        let (host, src) = (&call.observer, self.src.expand(call).await?);
        let shown = self.src.with_home(call).await?;
        let looked = try_join!(host.stat(&src, Links::Follow), host.hash(&src, Algorithm::Sha1));
        let (stat, checksum) = match looked {
            Err(error) if error.os_kind().is_some() => return Ok(self.missing(&shown, error.message())),
            looked => looked?,
        };
        let Some(remote_checksum) = checksum else {
            let problem = match stat {
                None => "the remote file does not exist",
                Some(stat) if stat.is_dir() => "remote file is a directory",
                Some(_) => "the remote file cannot be read",
            };
            return Ok(self.missing(&shown, &format!("{problem}: {src}")));
        };

        let dest = self.destination(call, &src)?;
        let digest = |algorithm| digest_local(dest.clone(), algorithm);
        let mut outcome = Outcome::ok().with("dest", dest.as_path()).with("file", shown);
        if dest.is_file() && digest(Algorithm::Sha1).await? == remote_checksum {
            return Ok(outcome
                .with("checksum", remote_checksum)
                .with("md5sum", digest(Algorithm::Md5).await?));
        }
        crate::gate::pass()?;
        if let Some(folder) = dest.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        if !store(call, &src, &dest).await? {
            return Err(Error::failed(format!("{src} has vanished")));
        }
        let checksum = digest(Algorithm::Sha1).await?;
        outcome.changed = true;
        if self.validate_checksum && checksum != remote_checksum {
            outcome.failed = true;
            outcome.set("msg", format!("checksum mismatch: {src} changed while it was fetched"));
        }
        Ok(outcome
            .with("checksum", checksum)
            .with("md5sum", digest(Algorithm::Md5).await?)
            .with("remote_checksum", remote_checksum)
            .with("remote_md5sum", Value::Null))
    }
}

/// False if `src` is missing. As in Ansible, an old file is overwritten, so it keeps its owner, ACL and other names.
async fn store(call: &Call, src: &str, dest: &Path) -> Result<bool> {
    if dest.symlink_metadata().is_err() {
        return call.observer.download(src, dest).await;
    }
    let spool = http::temp_file()?;
    if !call.observer.download(src, spool.path()).await? {
        return Ok(false);
    }
    let (whole, path) = (spool.path().to_owned(), dest.to_owned());
    let overwrite = move || std::io::copy(&mut File::open(whole)?, &mut File::create(path)?);
    let copied = tokio::task::spawn_blocking(overwrite).await.context("the copy was interrupted")?;
    copied.map(|_| true).with_context(|| format!("cannot write {}", dest.display()))
}

impl Fetch {
    fn missing(&self, src: &str, problem: &str) -> Outcome {
        let outcome = match self.fail_on_missing {
            true => Outcome::failure(problem),
            false => Outcome::ok().with("msg", format!("{problem}, ignored")),
        };
        outcome.with("file", src)
    }

    fn destination(&self, call: &Call, src: &str) -> Result<PathBuf> {
        let base = call.local_path(&self.dest);
        let dest = match (self.flat, self.dest.ends_with('/')) {
            (true, false) => base.clone(),
            (true, true) => base.join(paths::file_name(src)),
            (false, _) => base.join(&*call.host).join(src.trim_start_matches('/')),
        };
        // The source's name may have come from the host, which must not choose where it is stored.
        let dest = crate::files::absolute(&dest);
        if !dest.starts_with(&base) {
            return Err(Error::failed(format!("{src} would be stored outside {}", base.display()))
                .with_hint("give src without '..', or set flat"));
        }
        if dest.is_dir() {
            return Err(Error::failed(format!("{} is an existing directory", dest.display()))
                .with_hint("end dest with a slash to store the file inside it"));
        }
        Ok(dest)
    }
}
