//! The main command: run playbooks.

use std::ffi::OsString;

use super::listing;
use super::playbook_flags::Arguments;
use super::session::{EXIT_CHANGED, Session};
use crate::config::Config;
use crate::engine::{Event, Options, Runner};
use crate::error::{Error, Result};
use crate::files;
use crate::secrets::{MASK, masker};
use crate::value::Value;

/// `words` are the command that `arguments` were read from.
pub fn run(arguments: &Arguments, words: &[OsString]) -> Result<u8> {
    let mut config = Config::load()?;
    arguments.apply_to(&mut config);
    Session::run(&arguments.run, config, None, |session| {
        if arguments.resume && arguments.run.extra_vars.iter().any(|variables| variables.contains(MASK)) {
            return Err(Error::usage(format!(
                "-e '{MASK}' stands for variables that rplay did not print, as they may be secret"
            ))
            .with_hint("put the earlier run's variables in its place"));
        }
        for playbook in arguments.playbooks.iter().filter(|_| !arguments.only_lists()) {
            files::absolute(playbook)
                .ancestors()
                .skip(1)
                .take(2)
                .try_for_each(super::init::refuse_conflicts)?;
        }
        let is_recorded = !arguments.run.check && !arguments.only_lists();
        let options = Options {
            playbooks: arguments.playbooks.clone(),
            start_at_task: arguments.start_at_task.clone(),
            step: arguments.step,
            journal_identity: is_recorded.then(|| identity(arguments, &session.config)),
            resume: arguments.resume,
            in_flight: arguments.in_flight,
            ..Options::default()
        };
        let mut runner = session.runner(options, !arguments.only_lists())?;
        let code = play(arguments, &mut runner, session).unwrap_or_else(|error| session.fatal(error));
        if runner.close_journal([0, EXIT_CHANGED].contains(&code)) {
            let command = resume_command(words, arguments);
            session.events.emit(Event::Notice(format!("To continue from here: {command}")));
        }
        Ok(code)
    })
}

fn play(arguments: &Arguments, runner: &mut Runner, session: &Session<'_>) -> Result<u8> {
    let playbooks = arguments.playbooks.iter().map(|path| runner.load(path)).collect::<Result<Vec<_>>>()?;
    if arguments.only_lists() {
        return playbooks
            .iter()
            .try_for_each(|playbook| listing::print(playbook, arguments, runner))
            .map(|()| 0);
    }
    session.play(runner, &playbooks)
}

/// Variables are left out, so that the user may mend one before resuming.
fn identity(arguments: &Arguments, config: &Config) -> String {
    let playbooks: Value =
        arguments.playbooks.iter().map(|path| Value::from(files::absolute(path).as_path())).collect();
    let lists = [&config.inventory, &config.tags, &config.skip_tags].map(|list| Value::from(list.clone()));
    [playbooks, arguments.run.limit.clone().into()].into_iter().chain(lists).collect::<Value>().repr()
}

/// This run's own command with `--resume`.
fn resume_command(words: &[OsString], arguments: &Arguments) -> String {
    let (mut given, mut kept) = (without_secrets(words, &arguments.run.extra_vars).into_iter(), Vec::new());
    while let Some(word) = given.next() {
        if word == "--in-flight" {
            given.next();
        } else if word != "--resume" && !word.starts_with("--in-flight=") {
            kept.push(word);
        }
    }
    kept.insert(kept.len().min(1), "--resume".to_owned());
    crate::target::quote_all(kept)
}

/// Logs outlive a run, so a command is printed without the variables that are or look secret.
pub fn without_secrets(words: &[OsString], extra_vars: &[String]) -> Vec<String> {
    let is_secret = |variables: &&String| {
        let names =
            variables.rsplit_once(['=', ':']).map_or(String::new(), |(names, _)| names.to_lowercase());
        let looks_secret = ["pass", "secret", "token", "key"].iter().any(|part| names.contains(part));
        !variables.starts_with('@') && (looks_secret || masker().mask(variables) != **variables)
    };
    let secrets: Vec<_> = extra_vars.iter().filter(is_secret).collect();
    let shown = |word: &OsString| {
        let word = word.to_string_lossy();
        let flags = secrets.iter().filter_map(|secret| word.strip_suffix(secret.as_str()));
        flags.min_by_key(|flag| flag.len()).map_or_else(|| word.to_string(), |flag| format!("{flag}{MASK}"))
    };
    words.iter().map(shown).collect()
}
