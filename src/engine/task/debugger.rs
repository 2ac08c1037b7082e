//! The task debugger. It takes the commands of Ansible's, with Jinja expressions in place of Python.

use std::sync::Arc;

use rustix::process::{Signal, getpid, kill_process};

use super::{Assignment, Run};
use crate::engine::{Event, Status};
use crate::error::{Error, Result};
use crate::inputs;
use crate::playbook::TaskArguments;
use crate::secrets::{masker, prompt};
use crate::template::{Scope, with_variables};
use crate::value::{Map, Text, Value, map};

const FREE_FORM: &str = "_raw_params";
const HELP: &str = "p EXPRESSION             print task.args, task_vars['NAME'], result._result or host
task.args['NAME'] = X    set an argument; del(task.args['NAME']) removes one
task_vars['NAME'] = X    set a variable for this task
r, c, q                  run the task again, continue, or quit";

#[derive(PartialEq)]
pub(super) enum Verdict {
    Continue,
    Redo,
}

/// What the user has changed at the prompt.
#[derive(Default)]
pub struct Edits {
    arguments: Option<Box<TaskArguments>>,
    variables: Map,
}

impl Edits {
    pub(super) fn laid_over(&self, scope: Arc<dyn Scope>) -> Arc<dyn Scope> {
        if self.variables.is_empty() { scope } else { with_variables(&scope, self.variables.clone()) }
    }
}

impl Assignment {
    pub(super) fn written_arguments(&self) -> &TaskArguments {
        self.edits.arguments.as_deref().unwrap_or(&self.task.arguments)
    }

    pub(super) fn needs_debugger(&self, run: &Run) -> bool {
        if !self.shared.options.can_debug || self.task.implicit {
            return false;
        }
        let (config, status) = (&self.shared.services.config, run.status());
        let has_failed = status == Status::Failed && !(run.ignored && config.task_debugger_ignore_errors);
        let asked =
            || inputs::unnoted(|| self.settings(&self.own_scope().ok()?).get::<String>("debugger").ok()?);
        match self.task.inherited.setting("debugger").next().and_then(|_| asked()).as_deref() {
            Some("always") => true,
            Some("never") => false,
            Some("on_failed") if has_failed => true,
            Some("on_unreachable") if status == Status::Unreachable => true,
            Some("on_skipped") if status == Status::Skipped => true,
            _ => {
                (self.is_debugged || config.enable_task_debugger)
                    && (has_failed || status == Status::Unreachable)
            }
        }
    }

    pub(super) async fn debug(&mut self, result: Map) -> Verdict {
        static TERMINAL: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let (_turn, _still) = (TERMINAL.lock().await, crate::terminal::hold());
        let question =
            masker().mask(&format!("[{}] TASK: {} (debug)> ", self.host, self.info.title)).into_owned();
        loop {
            let line = prompt::ask(question.clone(), true).await.unwrap_or_else(|_| "quit".to_owned());
            let answer = match line.trim() {
                "c" | "continue" => return Verdict::Continue,
                "r" | "redo" => return Verdict::Redo,
                "q" | "quit" => {
                    // The run then ends as it does on Ctrl-C, and can be resumed.
                    let _ = kill_process(getpid(), Signal::INT);
                    return std::future::pending().await;
                }
                // Each run templates the task anew.
                "" | "u" | "update_task" => continue,
                "h" | "help" | "?" => Ok(Some(HELP.to_owned())),
                line => inputs::unnoted(|| self.obey(line, &result)),
            };
            if let Some(text) = answer.unwrap_or_else(|error| Some(format!("***{error}"))) {
                self.shared.events.emit(Event::Notice(masker().mask(&text).into_owned()));
            }
        }
    }

    fn obey(&mut self, line: &str, result: &Map) -> Result<Option<String>> {
        if let Some(name) = line.strip_prefix("del").and_then(|rest| key_of(rest, "task.args")) {
            self.edit_argument(name, None);
            return Ok(None);
        }
        if let Some((place, expression)) = line.split_once('=').filter(|(_, rest)| !rest.starts_with('=')) {
            if let Some(name) = key_of(place, "task.args") {
                self.edit_argument(name, Some(self.evaluate(expression, result)?));
                return Ok(None);
            } else if let Some(name) = key_of(place, "task_vars") {
                let value = self.evaluate(expression, result)?;
                self.edits.variables.insert(name, value);
                return Ok(None);
            }
        }
        let expression = line.strip_prefix("p ").or(line.strip_prefix("pprint ")).unwrap_or(line).trim();
        Ok(Some(match expression {
            "task" => format!("TASK: {}", self.info.title),
            "host" => self.host.to_string(),
            _ => self.evaluate(&format!("({expression}) | pprint"), result)?.to_string(),
        }))
    }

    fn edit_argument(&mut self, name: &str, value: Option<Value>) {
        let arguments = self.edits.arguments.get_or_insert_with(|| Box::new(self.task.arguments.clone()));
        match value {
            _ if name == FREE_FORM => arguments.free_form = value.map(|line| line.to_string().into()),
            Some(value) => drop(arguments.named.insert(name, value)),
            None => drop(arguments.named.remove(name)),
        }
    }

    fn evaluate(&self, expression: &str, result: &Map) -> Result<Value> {
        // The arguments are shown as they are written, since it may be their templates that fail.
        let arguments = Value::from(self.written_arguments().of_statement(FREE_FORM));
        let arguments =
            crate::python::json::loads(&crate::python::json::dumps(&arguments, None, false, false))?;
        let names = map! {
            "task" => map! { "name" => &self.info.title, "action" => self.task.action_name.clone(), "args" => arguments },
            "host" => map! { "name" => &*self.host },
            "result" => map! { "result" => result.clone() },
        };
        let scope = with_variables(&self.edits.laid_over(self.own_scope()?), names);
        let renames = [("task_vars", "vars"), ("._result", ".result"), ("._return_data", ".result")];
        let expression =
            renames.iter().fold(expression.trim().to_owned(), |text, (old, new)| text.replace(old, new));
        let value = self.templar().expression(&Text::trusted(expression, None), &scope);
        value.map_err(|error| Error::failed(error.message()))
    }
}

/// The `NAME` in `container['NAME']`.
fn key_of<'a>(place: &'a str, container: &str) -> Option<&'a str> {
    let key =
        place.trim_matches([' ', '(', ')']).strip_prefix(container)?.strip_prefix('[')?.strip_suffix(']')?;
    Some(key.trim_matches(['\'', '"']))
}
