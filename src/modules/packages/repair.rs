//! Finishing what dpkg left when a full disk or a power cut stopped it.

use futures_util::try_join;

use super::dpkg::{Database, policies};
use super::transaction::{detached, lock_complaint, unattended, when_unlocked};
use crate::error::{Error, Result};
use crate::modules::Call;
use crate::modules::system::tools::{query_text, tool};
use crate::target::{Command, Observer, Output};
use crate::warnings::warn;

/// dpkg empties its journal as it ends, so an open one means that it is at work or was stopped.
pub async fn is_journal_open(host: &Observer) -> Result<bool> {
    Ok(!host.glob("/var/lib/dpkg/updates/[0-9]*").await?.is_empty())
}

/// Whether apt refused to start because of an open journal.
pub fn is_refusal(output: &Output) -> bool {
    !output.succeeded() && output.stderr_text().contains("dpkg was interrupted")
}

async fn has_damaged_package(host: &Observer) -> Result<bool> {
    Ok(Database::read(host).await?.has_damaged_package())
}

async fn was_interrupted(call: &Call) -> Result<bool> {
    let host = &call.observer;
    if try_join!(is_journal_open(host), has_damaged_package(host))? == (false, false) {
        return Ok(false);
    }
    // Work in progress looks the same, until apt has looked under the lock.
    let check = detached(call, unattended(["apt-get", "-q", "check"])).await?;
    Ok(lock_complaint(&check).is_none() && (is_refusal(&check) || has_damaged_package(host).await?))
}

/// The commands carry the task's options and service policy.
pub struct Repair {
    pub dpkg: Command,
    pub apt_get_install: Command,
    pub lock_timeout: u32,
}

impl Repair {
    /// The output of the last step. `None` if dpkg was not interrupted, or is still at work.
    ///
    /// `wanted` is what the task is about to install. It joins in, so that its versions prevail.
    pub async fn run(&self, call: &Call, wanted: &[String]) -> Result<Option<Output>> {
        if !was_interrupted(call).await? {
            return Ok(None);
        }
        // This fails for a package that is not wholly unpacked, but closes the journal even so.
        let configure = self.dpkg.clone().args(["--configure", "-a"]);
        let configured = when_unlocked(call, configure, self.lock_timeout).await?;
        if !configured.succeeded() && is_journal_open(&call.observer).await? {
            return Ok(Some(configured));
        }
        let warning = format!("dpkg had been interrupted on {}, so rplay finishes its work", call.host);
        warn(Error::failed(warning));

        let output = self.reinstall(call, wanted).await?;
        if output.succeeded() || !output.stderr_text().contains("Unmet dependencies") {
            return Ok(Some(output));
        }
        // dpkg stopped between two packages that need each other's new versions.
        let fix = self.apt_get_install.clone().args(["--fix-broken", "--no-remove"]);
        when_unlocked(call, fix, self.lock_timeout).await?;
        self.reinstall(call, wanted).await.map(Some)
    }

    async fn reinstall(&self, call: &Call, wanted: &[String]) -> Result<Output> {
        let damaged = damaged_packages(&call.observer, wanted).await?;
        let command = self.apt_get_install.clone().arg("--reinstall").args(damaged).args(wanted);
        when_unlocked(call, command, self.lock_timeout).await
    }
}

/// `NAME=VERSION` of each package that apt must be told to unpack again. It takes a damaged package for
/// whole as long as a repository offers that version, and replaces any other by itself.
async fn damaged_packages(host: &Observer, wanted: &[String]) -> Result<Vec<String>> {
    let is_wanted = |name: &str| wanted.iter().any(|spec| spec.split('=').next() == Some(name));
    let mut damaged = Database::read(host).await?.packages;
    damaged.retain(|name, package| package.must_be_reinstalled && !is_wanted(name));
    if damaged.is_empty() {
        return Ok(Vec::new());
    }
    let policies = policies(&query_text(host, tool(["apt-cache", "policy"]).args(damaged.keys())).await?);
    damaged.retain(|name, _| {
        let source = policies.get(name).and_then(|policy| policy.installed_from.as_deref());
        source.is_some_and(|source| !source.ends_with("/dpkg/status"))
    });
    Ok(damaged.iter().map(|(name, package)| format!("{name}={}", package.version)).collect())
}
