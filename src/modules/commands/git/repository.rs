//! Running git in one checkout.

use crate::error::{Error, Result};
use crate::modules::Call;
use crate::modules::commands::http::without_login;
use crate::modules::files::attributes::Attributes;
use crate::modules::files::managed::{AtLink, ManagedFile};
use crate::modules::files::paths;
use crate::modules::files::scratch::in_scratch_folder;
use crate::modules::files::source::Source;
use crate::target::{Algorithm, Command, Output};

pub struct Repository {
    /// The program, with the task's umask and SSH options.
    pub git: Command,
    pub url: String,
    pub dest: String,
}

impl Repository {
    pub fn inside(&self, words: &[&str]) -> Command {
        self.git.clone().args(["-C", &self.dest]).args(words.iter().copied())
    }

    /// Gives the output. `attempt` completes the phrase "Failed to ...".
    pub async fn run(&self, call: &Call, words: &[&str], attempt: &str) -> Result<String> {
        Ok(finished(call.target.run(self.inside(words)).await?, attempt)?.stdout_text().trim_end().to_owned())
    }

    /// An annotated tag must be signed itself, and otherwise the commit. With no `allowed` fingerprints, any known key will do.
    pub async fn verify(&self, call: &Call, reference: &str, allowed: &[String]) -> Result<()> {
        let attempt = format!("verify the signature of {reference}");
        let is_tag = self.run(call, &["cat-file", "-t", reference], &attempt).await? == "tag";
        let check = if is_tag { "verify-tag" } else { "verify-commit" };
        let report = finished(call.target.run(self.inside(&[check, "--raw", reference])).await?, &attempt)?
            .stderr_text();
        // The line starts with the signing key, and ends with that key's primary key.
        let valid = report.lines().filter_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG "));
        let mut signers = valid.flat_map(|line| [line.split(' ').next(), line.rsplit(' ').next()]).flatten();
        if allowed.is_empty()
            || signers.any(|signer| allowed.iter().any(|key| key.eq_ignore_ascii_case(signer)))
        {
            return Ok(());
        }
        Err(Error::failed(format!("Failed to {attempt}: its key is not in gpg_allowlist")))
    }

    /// Packs `revision` into `path`, and tells whether that changed the file.
    pub async fn archive(
        &self,
        call: &Call,
        revision: &str,
        path: &str,
        prefix: Option<&str>,
    ) -> Result<bool> {
        let format =
            ["zip", "tar", "tar.gz", "tgz"].into_iter().find(|format| path.ends_with(&format!(".{format}")));
        let format =
            format.ok_or_else(|| Error::failed("archive must end in .zip, .tar, .tar.gz or .tgz"))?;
        in_scratch_folder(call, async |folder| {
            let packed = paths::join(&folder, "archive");
            let words = [
                "archive",
                "--format",
                format,
                "--prefix",
                prefix.unwrap_or_default(),
                "--output",
                &packed,
                revision,
            ];
            self.run(call, &words, "make the archive").await?;
            let checksum = call.target.hash(&packed, Algorithm::Sha1).await?.unwrap_or_default();
            let old = ManagedFile::hash(call, path, AtLink::Replace, &Attributes::default().into()).await?;
            match old.decide_copy(&Source::on_host(&packed, checksum, 0)).plan {
                Some(plan) => plan.apply(call).await.map(|_| true),
                None => Ok(false),
            }
        })
        .await
    }
}

/// Turns git's failure into an error, without any login that its URLs hold.
pub fn finished(output: Output, attempt: &str) -> Result<Output> {
    output.require_success("git").map_err(|error| {
        let words: Vec<_> = error.message().split(' ').map(without_login).collect();
        Error::failed(format!("Failed to {attempt}: {}", words.join(" ")))
    })
}
