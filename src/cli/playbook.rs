//! The main command: run playbooks.

use std::path::Path;
use std::sync::Arc;

use super::playbook_flags::Arguments;
use super::{block_on, exit_code, listing};
use crate::config::Config;
use crate::engine::{Event, Events, Options, Runner, Verdict};
use crate::error::{Error, Result};
use crate::files;
use crate::program;
use crate::report::{self, Format};
use crate::secrets::MASK;
use crate::secrets::masker;
use crate::secrets::{Loader, prompt};
use crate::target::Password;
use crate::value::Value;
use crate::vars::extra_vars;
use crate::waiting::interrupt;
use std::io::IsTerminal;

const EXIT_CHANGED: u8 = 10;
const EXIT_INTERRUPTED: u8 = 99;

pub fn run(arguments: Arguments) -> Result<u8> {
    let mut config = Config::load()?;
    arguments.apply_to(&mut config);
    let loader = Arc::new(arguments.vault.loader(&config)?);
    let reporter = report::reporter(arguments.output, &config, arguments.check);
    let events = Events::new(reporter, !arguments.show_secrets);
    let code =
        run_playbooks(&arguments, config, loader, &events).unwrap_or_else(|error| fatal(error, &events));
    events.flush_warnings();
    Ok(code)
}

fn fatal(error: Error, events: &Events) -> u8 {
    let code = exit_code(&error);
    events.emit(Event::Fatal(error.into()));
    code
}

fn run_playbooks(arguments: &Arguments, config: Config, loader: Arc<Loader>, events: &Events) -> Result<u8> {
    if arguments.resume && arguments.extra_vars.iter().any(|variables| variables.contains(MASK)) {
        return Err(Error::usage(format!(
            "-e '{MASK}' stands for variables that rplay did not print, as they may be secret"
        ))
        .with_hint("put the earlier run's variables in its place"));
    }
    if !arguments.only_lists() {
        for playbook in &arguments.playbooks {
            files::absolute(playbook)
                .ancestors()
                .skip(1)
                .take(2)
                .try_for_each(super::init::refuse_conflicts)?;
        }
    }
    let (connection_password, become_password) =
        if arguments.only_lists() { (None, None) } else { passwords(&config)? };
    connection_password.iter().chain(&become_password).for_each(|password| masker().add(password));
    let options = Options {
        playbooks: arguments.playbooks.clone(),
        check_mode: arguments.check,
        compat_2_18: arguments.compat.as_deref() == Some("2.18"),
        limit: arguments.limit.clone(),
        start_at_task: arguments.start_at_task.clone(),
        step: arguments.step,
        journal_identity: (!arguments.check && !arguments.only_lists()).then(|| identity(arguments, &config)),
        resume: arguments.resume,
        in_flight: arguments.in_flight,
        streams_output: arguments
            .output
            .map_or(std::io::stdout().is_terminal(), |format| !matches!(format, Format::Plain)),
        connection_password: connection_password.map(Password),
        become_password: become_password.map(Password),
    };
    let extra = extra_vars(&arguments.extra_vars, &loader, config.hash_behaviour)?;
    let mut runner = Runner::new(config, loader, extra, options, events.clone())?;
    let code = play(arguments, &mut runner, events).unwrap_or_else(|error| fatal(error, events));
    if runner.close_journal([0, EXIT_CHANGED].contains(&code)) {
        events.emit(Event::Notice(format!("To continue from here: {}", resume_command(arguments))));
    }
    Ok(code)
}

fn play(arguments: &Arguments, runner: &mut Runner, events: &Events) -> Result<u8> {
    let playbooks = arguments.playbooks.iter().map(|path| runner.load(path)).collect::<Result<Vec<_>>>()?;
    if arguments.only_lists() {
        return playbooks
            .iter()
            .try_for_each(|playbook| listing::print(playbook, arguments, runner))
            .map(|()| 0);
    }
    block_on(async {
        let signal = interrupt::listen(EXIT_INTERRUPTED)?;
        let work = async {
            let verdict = runner.run(&playbooks).await;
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
            Some(Verdict::Succeeded) if arguments.fail_on_change && runner.has_changed() => EXIT_CHANGED,
            Some(Verdict::Succeeded) => 0,
            Some(Verdict::HostsFailed) => 2,
            Some(Verdict::HostsUnreachable) => 4,
            None => {
                events.emit(Event::Fatal(Error::failed("User interrupted execution").into()));
                EXIT_INTERRUPTED
            }
        })
    })
}

/// Variables are left out, so that the user may mend one before resuming.
fn identity(arguments: &Arguments, config: &Config) -> String {
    let playbooks: Value =
        arguments.playbooks.iter().map(|path| Value::from(files::absolute(path).as_path())).collect();
    let lists = [&config.inventory, &config.tags, &config.skip_tags].map(|list| Value::from(list.clone()));
    [playbooks, arguments.limit.clone().into()].into_iter().chain(lists).collect::<Value>().repr()
}

/// This run's own command with `--resume`. Logs outlive a run, so variables that are or look secret are left out.
fn resume_command(arguments: &Arguments) -> String {
    let is_secret = |variables: &&String| {
        let names =
            variables.rsplit_once(['=', ':']).map_or(String::new(), |(names, _)| names.to_lowercase());
        let looks_secret = ["pass", "secret", "token", "key"].iter().any(|part| names.contains(part));
        !variables.starts_with('@') && (looks_secret || masker().mask(variables) != **variables)
    };
    let secrets: Vec<_> = arguments.extra_vars.iter().filter(is_secret).collect();
    let mut words = Vec::new();
    let mut given = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = given.next() {
        let flag = secrets
            .iter()
            .filter_map(|secret| word.strip_suffix(secret.as_str()))
            .min_by_key(|flag| flag.len());
        if word == "--in-flight" {
            given.next();
        } else if word != "--resume" && !word.starts_with("--in-flight=") {
            words.push(flag.map_or_else(|| word.clone(), |flag| format!("{flag}{MASK}")));
        }
    }
    words.insert(words.len().min(1), "--resume".to_owned());
    crate::target::quote_all(words)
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
