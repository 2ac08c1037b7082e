//! What `command` and `shell` share: the guards, the input and the result.

use std::io::ErrorKind;

use jiff::Zoned;

use crate::error::{Error, Result};
use crate::files::encoding;
use crate::modules::arguments::at_most_one;
use crate::modules::files::paths::HostPath;
use crate::modules::{Call, Outcome, arguments, jobs};
use crate::target::{Command, Guard, Guarded, Links, Output};
use crate::value::{Value, map};

arguments! {
    #[derive(Clone)]
    pub struct Execution {
        /// The command line, which may also follow the module's name.
        pub cmd: Option<String> = aliases(&["_raw_params"]),
        /// The program and its arguments as a list, which needs no quoting.
        pub argv: Option<Vec<String>>,
        /// The folder to run in.
        chdir: Option<HostPath>,
        /// Do not run if a path matches this pattern.
        creates: Option<HostPath>,
        /// Run only if a path matches this pattern.
        removes: Option<HostPath>,
        /// Text for the command's standard input.
        stdin: String = default(""),
        /// Add a newline to `stdin`.
        stdin_add_newline: bool = default("true"),
        /// Remove final newlines from `stdout` and `stderr`.
        strip_empty_ends: bool = default("true"),
    }
}

impl Execution {
    pub fn check(&self) -> Result<()> {
        at_most_one(&[("cmd", self.cmd.is_some()), ("argv", self.argv.is_some())])?;
        let blank = self.cmd.as_ref().is_none_or(|line| line.trim().is_empty());
        if blank && self.argv.as_ref().is_none_or(Vec::is_empty) {
            return Err(Error::failed("no command given"));
        }
        Ok(())
    }

    /// `shown` is the result's `cmd`.
    pub async fn run(&self, call: &Call, command: Command, shown: Value) -> Result<Outcome> {
        let expand = |path| HostPath::expand_optional(Option::as_ref(path), call);
        let guard = Guard { creates: expand(&self.creates).await?, removes: expand(&self.removes).await? };
        let (folder, guarded) =
            (expand(&self.chdir).await?, guard.creates.is_some() || guard.removes.is_some());
        let idle = Outcome::ok().with_fields(map! {
            "cmd" => shown, "rc" => 0, "stdout" => "", "stderr" => "", "msg" => "",
            "start" => Value::Null, "end" => Value::Null, "delta" => Value::Null,
        });
        let would_run = |idle: Outcome| idle.with("msg", "Command would have run if not in check mode");
        if call.check_mode && !guarded {
            return Ok(Outcome { skipped: true, ..would_run(idle) });
        }

        // A dry run puts the same guard in front of a command that does nothing.
        let mut command =
            if call.check_mode { Command::script(":") } else { call.watched(command.stdin(self.input())) };
        if let Some(folder) = &folder {
            command = command.cwd(folder);
        }
        let (start, is_strict) = (Zoned::now(), call.services.config.module_strict_utf8_response);
        let not_run = |idle: Outcome, pattern: Option<String>, state: &str| {
            let (verb, pattern) =
                (if call.check_mode { "Would" } else { "Did" }, pattern.unwrap_or_default());
            idle.with("msg", format!("{verb} not run command since '{pattern}' {state}"))
                .with("stdout", format!("skipped, since {pattern} {state}"))
        };
        let background = call.background.map(|limit| command.clone().deadline(limit));
        if background.is_some() {
            command = folder.iter().fold(Command::script(":"), Command::cwd);
        }
        let (is_idle, running) =
            (call.check_mode || background.is_some(), call.target.run_guarded(command, guard.clone()));
        match if is_idle { crate::gate::aside(running).await } else { running.await } {
            Ok(Guarded::AlreadyCreated) => Ok(not_run(idle, guard.creates, "exists")),
            Ok(Guarded::AlreadyRemoved) => Ok(not_run(idle, guard.removes, "does not exist")),
            Ok(Guarded::Ran(_)) if call.check_mode => Ok(Outcome { changed: true, ..would_run(idle) }),
            Ok(Guarded::Ran(_)) if let Some(job) = background => {
                let execution = self.clone();
                jobs::start(call, job, move |output| {
                    execution.report(idle.clone(), output, &start, is_strict)
                })
                .await
            }
            Ok(Guarded::Ran(output)) => Ok(self.report(idle, &output, &start, is_strict)),
            Err(error) => not_started(call, idle, folder.as_deref(), error).await,
        }
    }

    fn input(&self) -> Vec<u8> {
        let mut input = encoding::to_bytes(&self.stdin);
        if self.stdin_add_newline && !input.is_empty() {
            input.push(b'\n');
        }
        input
    }

    fn report(&self, idle: Outcome, output: &Output, start: &Zoned, is_strict: bool) -> Outcome {
        // With its stray bytes replaced, the text could go on to damage a file.
        if is_strict && [&output.stdout, &output.stderr].iter().any(|bytes| str::from_utf8(bytes).is_err()) {
            return Outcome::failure(
                "the command ran, but its output is not UTF-8; pipe it through base64 or iconv, or turn off module_strict_utf8_response",
            );
        }
        let end = Zoned::now();
        let text = |bytes| {
            let text = String::from_utf8_lossy(bytes);
            Value::from(if self.strip_empty_ends { text.trim_end_matches(['\r', '\n']) } else { &text })
        };
        let moment = |time: &Zoned| time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
        let took = start.duration_until(&end).unsigned_abs();
        let seconds = took.as_secs();
        let delta = format!(
            "{}:{:02}:{:02}.{:06}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            took.subsec_micros()
        );
        let ran = idle.with_fields(map! {
            "stdout" => text(&output.stdout), "stderr" => text(&output.stderr),
            "start" => moment(start), "end" => moment(&end), "delta" => delta,
        });
        exited(ran, output.rc)
    }
}

/// Completes the result of a program that ran.
pub fn exited(outcome: Outcome, rc: i32) -> Outcome {
    let outcome = Outcome { changed: true, failed: rc != 0, ..outcome }.with("rc", rc);
    if rc == 0 { outcome } else { outcome.with("msg", "non-zero return code") }
}

/// Ansible reports the system's error number as `rc`, and playbooks test for 2.
async fn not_started(call: &Call, idle: Outcome, folder: Option<&str>, error: Error) -> Result<Outcome> {
    let Some(kind) = error.os_kind() else { return Err(error) };
    let failure = Outcome { failed: true, ..idle };
    if let Some(folder) = folder {
        let stat = call.target.stat(folder, Links::Follow).await.unwrap_or_default();
        if !stat.is_some_and(|stat| stat.is_dir() && stat.executable) {
            let message = format!("Unable to change directory before execution: {error}");
            return Ok(failure.with("rc", Value::Null).with("msg", message));
        }
    }
    let rc = match kind {
        ErrorKind::NotFound => 2,
        ErrorKind::ArgumentListTooLong => 7,
        ErrorKind::PermissionDenied => 13,
        ErrorKind::NotADirectory => 20,
        _ => 8,
    };
    Ok(failure.with("rc", rc).with("msg", format!("Error executing command: {error}")))
}
