//! `fetch`

use std::path::{Path, PathBuf};

use futures_util::try_join;

use super::paths::{self, HostPath};
use super::source::digest_local;
use crate::error::{Context as _, Error, Result};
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
        src: HostPath,
        /// A folder on the controller. The file is stored as `DEST/HOST/SRC`.
        dest: String,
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
        let (stat, checksum) = try_join!(host.stat(&src, Links::Follow), host.hash(&src, Algorithm::Sha1))?;
        let Some(remote_checksum) = checksum else {
            let problem = match stat {
                None => "the remote file does not exist",
                Some(stat) if stat.is_dir() => "remote file is a directory",
                Some(_) => "the remote file cannot be read",
            };
            let outcome = Outcome::failure(format!("{problem}: {src}")).with("file", src);
            return Ok(Outcome { failed: self.fail_on_missing, ..outcome });
        };

        let dest = self.destination(call, &src)?;
        let digest = |algorithm| digest_local(dest.clone(), algorithm);
        let mut outcome = Outcome::ok().with("dest", dest.as_path()).with("file", &src);
        if dest.is_file() && digest(Algorithm::Sha1).await? == remote_checksum {
            return Ok(outcome
                .with("checksum", remote_checksum)
                .with("md5sum", digest(Algorithm::Md5).await?));
        }
        crate::gate::pass()?;
        if let Some(folder) = dest.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        // Ansible writes through a link.
        if !host.download(&src, &beyond_links(&dest)).await? {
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

/// Where `path` leads, be there no file yet.
fn beyond_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

impl Fetch {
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
