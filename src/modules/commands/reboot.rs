//! `reboot`

use futures_util::future::try_join_all;
use futures_util::try_join;
use tokio::time::{Instant, sleep, timeout};

use super::reconnect::reconnect_until;
use crate::error::{Error, ErrorKind, Result};
use crate::modules::arguments::seconds;
use crate::modules::files::paths;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Command, quote, quote_all};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<Reboot>(
    "ansible.builtin.reboot",
    "Reboot the host, and wait until it is back.",
    Place::Host,
    Conduct::Unrepeatable,
);

/// A host may go down without closing the connection, so its reboot command may never return.
const COMMAND_SECONDS: u32 = 60;

arguments! {
    struct Reboot {
        /// Seconds to wait for the new boot, and as long again for `test_command` to succeed.
        reboot_timeout: u32 = default("600"),
        /// Seconds that one attempt to log in may take.
        connect_timeout: u32 = default("10"),
        /// Seconds of warning that users get, rounded down to whole minutes.
        pre_reboot_delay: u32 = default("0"),
        /// Seconds to wait after the reboot command, before the first attempt to log in.
        post_reboot_delay: u32 = default("0"),
        /// The warning that users get.
        msg: String = default("Reboot initiated by rplay"),
        /// A command line that reboots, instead of `shutdown -r`, or of `reboot` on a host without that.
        reboot_command: Option<String>,
        /// Where to look for the program that reboots.
        search_paths: Vec<String> = default("/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin"),
        /// A command line whose output differs after each boot.
        boot_time_command: String = default("cat /proc/sys/kernel/random/boot_id"),
        /// A command line that succeeds once the host is ready.
        test_command: String = default("whoami"),
    }
}

impl Action for Reboot {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let report = |outcome: Outcome, rebooted: bool, elapsed: u64| {
            Ok(outcome.with("rebooted", rebooted).with("elapsed", elapsed))
        };
        if let kind @ ("local" | "chroot") = call.target.address().transport.kind() {
            return report(
                Outcome::failure(format!("reboot with a {kind} connection would reboot the control node")),
                false,
                0,
            );
        }
        if call.check_mode {
            return report(Outcome::changed(), true, 0);
        }
        let (old_boot, line) = try_join!(self.boot(call), self.command_line(call))?;
        match timeout(seconds(COMMAND_SECONDS), call.target.run(Command::script(line))).await {
            // The shutdown itself may end the command with a signal, which a shell reports as 128 and more.
            Ok(Ok(output)) if (1..=128).contains(&output.rc) => {
                let complaint = format!("{}{}", output.stdout_text(), output.stderr_text());
                return report(
                    Outcome::failure(format!("Reboot command failed: {}", complaint.trim())),
                    false,
                    0,
                );
            }
            Ok(Err(error)) if error.kind() != ErrorKind::Unreachable => return Err(error),
            _ => {}
        }

        let started = Instant::now();
        call.report_progress("waiting for the host to come back");
        sleep(seconds(self.post_reboot_delay)).await;
        let outcome = match self.await_return(call, &old_boot).await {
            Ok(()) => Outcome::changed(),
            Err(message) => Outcome::failure(message),
        };
        report(outcome, true, started.elapsed().as_secs())
    }
}

impl Reboot {
    async fn boot(&self, call: &Call) -> Result<String> {
        let output = call.observer.query(Command::script(&self.boot_time_command)).await?;
        Ok(output.require_success("boot_time_command")?.stdout_text().trim().to_owned())
    }

    async fn command_line(&self, call: &Call) -> Result<String> {
        let missing = |name: &str| {
            Error::failed(format!(
                "Unable to find command \"{name}\" in search paths: {}",
                self.search_paths.join(", ")
            ))
        };
        if let Some(line) = &self.reboot_command {
            let (name, arguments) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            return Ok(format!(
                "{} {arguments}",
                quote(&self.find(call, name).await?.ok_or_else(|| missing(name))?)
            ));
        }
        match try_join!(self.find(call, "shutdown"), self.find(call, "reboot"))? {
            (Some(shutdown), _) => {
                Ok(quote_all([&shutdown, "-r", &format!("+{}", self.pre_reboot_delay / 60), &self.msg]))
            }
            (None, Some(reboot)) => Ok(quote(&reboot).into_owned()),
            (None, None) => Err(missing("shutdown")),
        }
    }

    async fn find(&self, call: &Call, name: &str) -> Result<Option<String>> {
        let candidates: Vec<_> = self.search_paths.iter().map(|folder| paths::join(folder, name)).collect();
        let found = try_join_all(candidates.iter().map(|path| call.observer.find_program(path))).await?;
        Ok(found.into_iter().flatten().next())
    }

    async fn await_return(&self, call: &Call, old_boot: &str) -> Result<(), String> {
        let patience = seconds(self.reboot_timeout);
        let deadline = || Deadline::after(patience).pausing(seconds(1));
        let late = |what: &str, last: Error| {
            format!("Timed out waiting for {what} (timeout={}): {last}", self.reboot_timeout)
        };
        let has_booted = || async {
            match self.boot(call).await? {
                boot if boot.is_empty() || boot == old_boot => {
                    Err(Error::failed("the host has not rebooted"))
                }
                _ => Ok(()),
            }
        };
        let is_ready = || async {
            call.target
                .run(Command::script(&self.test_command))
                .await?
                .require_success("test_command")
                .map(drop)
        };
        reconnect_until(call, deadline(), seconds(self.connect_timeout), has_booted)
            .await
            .map_err(|last| late("last boot time check", last))?;
        reconnect_until(call, deadline(), patience, is_ready)
            .await
            .map_err(|last| late("post-reboot test command", last))
    }
}
