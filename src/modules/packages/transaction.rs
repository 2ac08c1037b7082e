//! Running apt and dpkg so that nothing interrupts them, and so that they wait for each other.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use crate::modules::system::tools::with_system_path;
use crate::modules::{Call, arguments};
use crate::target::{Command, Output};
use crate::waiting::Deadline;

/// When to stop waiting for a transaction. It is left running even then.
const PATIENCE: Duration = Duration::from_secs(6 * 3600);
pub const USUAL_LOCK_TIMEOUT: u32 = 60;

/// A program that must not ask questions, and whose output will be parsed.
pub fn unattended(argv: impl IntoIterator<Item = impl Into<String>>) -> Command {
    Command::from_argv(argv)
        .env("DEBIAN_FRONTEND", "noninteractive")
        .env("DEBIAN_PRIORITY", "critical")
        .env("LC_ALL", "C.UTF-8")
        .env("LANGUAGE", "C")
}

/// Usage: CODE PROGRAM... It runs on the host, so that the old policy returns even if the connection does not.
/// The new policy is whole before the old one is touched, because the disk may be full.
const WITH_POLICY: &str = r#"policy=/usr/sbin/policy-rc.d
move() { if [ -e "$1" ] || [ -L "$1" ]; then mv -f "$1" "$2"; fi; }
printf '#!/bin/sh\n# Written for one rplay task.\nexit %s\n' "$1" >$policy.$$ && chmod 755 $policy.$$ &&
  { grep -qs 'for one rplay task' $policy || move $policy $policy.rplay; } && mv -f $policy.$$ $policy && shift && "$@"
rc=$?
rm -f $policy.$$
! grep -qs 'for one rplay task' $policy || rm $policy
move $policy.rplay $policy
exit $rc"#;

/// The start of a command during which /usr/sbin/policy-rc.d exits with `code`, if there is one.
pub fn under_policy(code: Option<u8>) -> Command {
    let code = code.map(|code| code.to_string());
    unattended(code.iter().flat_map(|code| ["sh", "-c", WITH_POLICY, "sh", code]))
}

/// Runs `command` so that it outlives a lost connection, and rplay itself.
pub async fn detached(call: &Call, command: Command) -> Result<Output> {
    let command = with_system_path(&call.target, command).await?;
    timeout(PATIENCE, call.target.run_detached(command)).await.unwrap_or_else(|_| {
        Err(Error::failed("the package transaction has run for six hours, and is still running"))
    })
}

/// The line in which apt or dpkg says that another process holds its lock.
pub fn lock_complaint(output: &Output) -> Option<String> {
    let is_complaint =
        |line: &&str| line.contains("Could not get lock") || line.contains("locked by another process");
    output.stderr_text().lines().find(is_complaint).filter(|_| !output.succeeded()).map(str::to_owned)
}

/// Runs `command` detached, as soon as the locks are free. apt's own option to wait covers only one of them.
pub async fn when_unlocked(call: &Call, command: Command, lock_timeout: u32) -> Result<Output> {
    let deadline = Deadline::after(Duration::from_secs(lock_timeout.into())).pausing(Duration::from_secs(1));
    loop {
        let output = detached(call, command.clone()).await?;
        let Some(complaint) = lock_complaint(&output) else { return Ok(output) };
        if deadline.has_passed() {
            return Err(Error::failed(format!(
                "Failed to lock apt within {lock_timeout} seconds: {complaint}"
            ))
            .with_hint("let the other package manager finish, or raise lock_timeout"));
        }
        call.report_progress(format!("waiting for another package manager: {complaint}"));
        deadline.pause().await;
    }
}

arguments! {
    pub struct CacheUpdate {
        /// How many times to try when a repository cannot be fetched.
        update_cache_retries: u32 = default("5"),
        /// The longest pause between tries, in seconds.
        update_cache_retry_max_delay: u32 = default("12"),
    }
}

impl CacheUpdate {
    pub async fn run(&self, call: &Call, lock_timeout: u32) -> Result<()> {
        let mut tries = 0;
        loop {
            let output = when_unlocked(call, unattended(["apt-get", "update", "-q"]), lock_timeout).await?;
            let complaints = output.stderr_text();
            // apt-get succeeds when a server is merely out of reach, leaving the old lists in place.
            let is_fetch_failure = complaints.contains("Failed to fetch");
            if output.succeeded() && !is_fetch_failure {
                return Ok(());
            }
            tries += 1;
            if tries >= self.update_cache_retries || !is_fetch_failure {
                return Err(Error::failed(format!("Failed to update apt cache: {}", complaints.trim())));
            }
            let pause = 2_u32.saturating_pow(tries - 1).min(self.update_cache_retry_max_delay);
            call.report_progress(format!(
                "a repository could not be fetched; trying again in {pause} seconds"
            ));
            sleep(Duration::from_secs(pause.into())).await;
        }
    }
}
