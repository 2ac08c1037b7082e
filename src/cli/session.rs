//! What playbooks and ad-hoc commands share: passwords, output, signals and exit codes.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use super::playbook_flags::RunFlags;
use super::{block_on, exit_code};
use crate::config::Config;
use crate::engine::{Event, Events, Options, Runner, Verdict};
use crate::error::{Error, Result};
use crate::playbook::Playbook;
use crate::report::{AdHoc, Reporter, Wishes};
use crate::secrets::{Loader, masker, prompt};
use crate::target::Password;
use crate::value::{Value, map};
use crate::vars::extra_vars;
use crate::waiting::interrupt;
use crate::{files, program};

pub const EXIT_CHANGED: u8 = 10;
const EXIT_INTERRUPTED: u8 = 99;

pub struct Session<'a> {
    flags: &'a RunFlags,
    pub config: Config,
    pub events: Events,
    loader: Arc<Loader>,
    reporter: Arc<Reporter>,
}

impl<'a> Session<'a> {
    /// Gives the exit code of `work`, whose error is reported as an event.
    pub fn run(
        flags: &'a RunFlags,
        config: Config,
        ad_hoc: Option<AdHoc>,
        work: impl FnOnce(&Self) -> Result<u8>,
    ) -> Result<u8> {
        let loader = Arc::new(flags.vault.loader(&config)?);
        let reporter = Arc::new(Reporter::new(
            &config,
            &Wishes { format: flags.output, is_dry_run: flags.check, ad_hoc },
        ));
        let heard = reporter.clone();
        let mut events = Events::new(move |event| heard.report(event), !flags.show_secrets);
        events.is_verbose = reporter.is_verbose;
        reporter.is_detailed.then(|| events.give_details());
        let session = Self { flags, config, events, loader, reporter };
        let code = work(&session).unwrap_or_else(|error| session.fatal(error));
        session.events.flush_warnings();
        Ok(code)
    }

    pub fn fatal(&self, error: Error) -> u8 {
        let code = exit_code(&error);
        self.events.emit(Event::Fatal(error.into()));
        code
    }

    /// Adds what the shared flags say to `options`. Passwords are asked for only if the run `connects`.
    pub fn runner(&self, options: Options, connects: bool) -> Result<Runner> {
        let (flags, config) = (self.flags, self.config.clone());
        let (connection_password, become_password) =
            if connects { passwords(&config)? } else { (None, None) };
        connection_password.iter().chain(&become_password).for_each(|password| masker().add(password));
        let options = Options {
            check_mode: flags.check,
            compat_2_18: flags.compat.as_deref() == Some("2.18"),
            limit: flags.limit.clone(),
            streams_output: self.reporter.streams_output,
            can_debug: std::io::stdin().is_terminal() && !self.reporter.is_under_runner,
            flush_cache: flags.flush_cache,
            connection_password: connection_password.map(Password),
            become_password: become_password.map(Password),
            ..options
        };
        let extra = extra_vars(&flags.extra_vars, &self.loader, config.hash_behaviour)?;
        Runner::new(config, self.loader.clone(), extra, options, self.events.clone())
    }

    pub fn play(&self, runner: &mut Runner, playbooks: &[Playbook]) -> Result<u8> {
        let config = &self.config;
        let flags_for_plugins = map! {
            "args" => playbooks.iter().map(|playbook| playbook.path.as_path()).collect::<Value>(),
            "check" => self.flags.check,
            "diff" => config.diff_always,
            "extra_vars" => Vec::<Value>::new(),
            "forks" => config.forks,
            "inventory" => config.inventory.clone(),
            "skip_tags" => config.skip_tags.clone(),
            "subset" => self.flags.limit.clone(),
            "tags" => config.tags.clone(),
            "verbosity" => config.verbosity,
        };
        self.reporter.start_plugins(runner.bridge(), flags_for_plugins).then(|| self.events.give_details());
        block_on(async {
            let signal = interrupt::listen(EXIT_INTERRUPTED)?;
            let work = async {
                let verdict = runner.run(playbooks).await;
                // The signal may have cut short a lookup, whose error is then of no interest.
                interrupt::checkpoint().await;
                runner.finish_jobs().await;
                verdict
            };
            let verdict = tokio::select! {
                biased;
                _ = signal => None,
                verdict = work => Some(verdict),
            };
            runner.disconnect().await;
            Ok(match verdict.transpose()? {
                Some(Verdict::Succeeded) if self.flags.fail_on_change && runner.has_changed() => EXIT_CHANGED,
                Some(Verdict::Succeeded) => 0,
                Some(Verdict::HostsFailed) => 2,
                Some(Verdict::HostsUnreachable) => 4,
                None => {
                    self.events.emit(Event::Fatal(Error::failed("User interrupted execution").into()));
                    EXIT_INTERRUPTED
                }
            })
        })
    }
}

/// The login password and the become password.
fn passwords(config: &Config) -> Result<(Option<String>, Option<String>)> {
    let login = match &config.connection_password_file {
        _ if config.ask_pass => Some(prompt::hidden("SSH password: ")?),
        file => file.as_deref().map(password_in).transpose()?,
    };
    let privileged = match &config.become_password_file {
        _ if config.become_ask_pass && config.ask_pass => {
            Some(prompt::hidden("BECOME password[defaults to SSH password]: ")?)
                .filter(|typed| !typed.is_empty())
                .or(login.clone())
        }
        _ if config.become_ask_pass => Some(prompt::hidden("BECOME password: ")?),
        file => file.as_deref().map(password_in).transpose()?,
    };
    Ok((login.filter(|password| !password.is_empty()), privileged.filter(|password| !password.is_empty())))
}

fn password_in(path: &Path) -> Result<String> {
    let text = if path == "-" {
        files::read_text(Path::new("/dev/stdin"))?
    } else if program::is_executable(path) {
        files::decode_text(program::ask(&mut std::process::Command::new(files::absolute(path)))?, path)?
    } else {
        files::read_text(path)?
    };
    let password = text.trim_matches(['\r', '\n']);
    if password.is_empty() {
        Err(Error::usage(format!("{} holds no password", path.display())))
    } else {
        Ok(password.to_owned())
    }
}
