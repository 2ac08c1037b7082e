//! What a task does, and the several ways of writing its arguments.

use std::sync::Arc;

use super::fields::Fields;
use super::{Inherited, Reader, Role};
use crate::error::{Error, Position, Result, did_you_mean};
use crate::template::is_template;
use crate::value::{Map, Text, Value};
use crate::vars::parse_key_values;

/// Actions that belong to the language and are no modules.
pub const STATEMENTS: [&str; 5] = ["import_role", "import_tasks", "include_role", "include_tasks", "meta"];

/// The name that free-form text has among named arguments.
const FREE_FORM: &str = "_raw_params";

const META_ACTIONS: [(&str, Meta); 10] = [
    ("clear_facts", Meta::ClearFacts),
    ("clear_host_errors", Meta::ClearHostErrors),
    ("end_batch", Meta::EndBatch),
    ("end_host", Meta::EndHost),
    ("end_play", Meta::EndPlay),
    ("end_role", Meta::EndRole),
    ("flush_handlers", Meta::FlushHandlers),
    ("noop", Meta::Noop),
    ("refresh_inventory", Meta::RefreshInventory),
    ("reset_connection", Meta::ResetConnection),
];

pub enum Action {
    /// The module that the task's `action_name` names.
    Module,
    /// The included tasks inherit from what surrounds the include, not from the include itself.
    IncludeTasks {
        surroundings: Inherited,
    },
    IncludeRole {
        surroundings: Inherited,
    },
    Meta(Meta),
    /// Closes a role's tasks, so that it does not run a second time.
    RoleComplete(Arc<Role>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meta {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

impl Meta {
    pub(super) fn named(arguments: &TaskArguments, position: &Position) -> Result<Self> {
        let name = arguments.free_form.as_deref().unwrap_or_default().trim();
        META_ACTIONS.iter().find(|(known, _)| *known == name).map(|(_, meta)| *meta).ok_or_else(|| {
            Error::parse(format!("invalid meta action requested: {name}"))
                .at(position)
                .with_hint(did_you_mean(name, META_ACTIONS.map(|(known, _)| known)))
        })
    }
}

#[derive(Clone, Default)]
pub struct TaskArguments {
    /// The `args` keyword: a mapping, or a template that yields one. `named` wins over it.
    pub fallback: Option<Value>,
    pub named: Map,
    /// A command, a file name, or a template that yields a mapping of arguments.
    pub free_form: Option<Text>,
}

/// A task's action as written.
pub(super) struct Invocation {
    pub name: Text,
    pub arguments: TaskArguments,
    /// From `local_action`.
    pub on_controller: bool,
}

impl Invocation {
    /// The statement that this is, whichever of its names was used.
    pub fn statement(&self) -> Option<&'static str> {
        let short = without_builtin_prefix(&self.name);
        STATEMENTS.into_iter().find(|statement| *statement == short)
    }

    /// Reads the action from what is left of `fields` once all keywords have been taken.
    pub fn take(fields: &mut Fields, inherited: &Inherited, reader: &Reader) -> Result<Self> {
        let fallback = fields.value("args");
        let (action, local_action) = (fields.take("action"), fields.take("local_action"));
        let mut candidates = Vec::new();
        for node in action.into_iter().chain(local_action) {
            candidates.push(split_action(node.to_value()).map_err(|error| error.at(&node.position))?);
        }
        while let Some((_, key, value)) = fields.take_matching(|name| reader.is_action(name, inherited)) {
            candidates.push((key.to_value().as_text().cloned().unwrap_or_default(), value.to_value()));
        }
        if let Some((name, key, _)) = fields.remaining().first() {
            return Err(if candidates.is_empty() {
                reader.unknown_action(name).at(&key.position).with_hint(fields.suggest(name))
            } else {
                fields
                    .refusal(name, key)
                    .with_hint("if this is an argument of the module, indent it under the module's name")
            });
        }
        let (name, value) = match candidates.as_slice() {
            [] => return Err(Error::parse("no module/action detected in task").at(fields.position)),
            [only] => only.clone(),
            [(first, _), (second, _), ..] => {
                let error = Error::parse(format!("conflicting action statements: {first}, {second}"));
                return Err(error
                    .at(second.position())
                    .at(fields.position)
                    .with_hint(fields.suggest(second)));
            }
        };
        if !is_template(&name) && !reader.is_action(&name, inherited) {
            return Err(reader.unknown_action(&name).at(fields.position));
        }
        let arguments = read_arguments(&name, value, fallback).map_err(|error| error.at(fields.position))?;
        Ok(Self { name, arguments, on_controller: local_action.is_some() })
    }
}

pub(super) fn without_builtin_prefix(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or_else(|| name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

/// `action: copy src=a`, or `action: {module: copy, src: a}`.
fn split_action(value: Value) -> Result<(Text, Value)> {
    let (line, named) = match value {
        Value::Map(map) => {
            let mut map = Arc::unwrap_or_clone(map);
            (map.remove("module").unwrap_or_default(), Some(map))
        }
        other => (other, None),
    };
    let line = line.as_text().ok_or_else(|| Error::parse("'action' must name a module"))?;
    let text = line.trim_start();
    let after_template = if text.starts_with("{{") { text.find("}}").unwrap_or(0) } else { 0 };
    let end = text[after_template..].find(char::is_whitespace).map_or(text.len(), |at| at + after_template);
    let (name, rest) = (line.derive(&text[..end]), line.derive(text[end..].trim_start()));
    let Some(mut named) = named else { return Ok((name, rest.into())) };
    let add_text = |named: &mut Map, text: &Text| {
        let (pairs, free_form) = parse_key_values(text, is_command(&name))?;
        named.extend(pairs);
        named.extend(free_form.map(|text| (FREE_FORM.into(), text.into())));
        Result::<_>::Ok(())
    };
    add_text(&mut named, &rest)?;
    match named.remove("args") {
        Some(Value::Map(nested)) => named.extend(Arc::unwrap_or_clone(nested)),
        Some(Value::Str(text)) => add_text(&mut named, &text)?,
        _ => {}
    }
    Ok((name, named.into()))
}

fn is_command(name: &str) -> bool {
    ["command", "shell", "script", "raw"].contains(&without_builtin_prefix(name))
}

fn read_arguments(name: &str, value: Value, fallback: Option<Value>) -> Result<TaskArguments> {
    let (named, free_form) = match value {
        Value::Null => (Map::new(), None),
        Value::Map(map) => {
            let mut named = Arc::unwrap_or_clone(map);
            let free_form = named
                .remove(FREE_FORM)
                .map(|text| text.as_text().cloned().unwrap_or_else(|| text.to_string().into()));
            (named, free_form)
        }
        Value::Str(text) => parse_key_values(&text, is_command(name))?,
        other => {
            let error = Error::parse(format!("unexpected parameter type in action: {}", other.type_name()));
            return Err(error.with_hint("quote the text, or give the arguments as a mapping"));
        }
    };
    if fallback
        .as_ref()
        .is_some_and(|args| args.as_map().is_none() && !args.as_str().is_some_and(is_template))
    {
        return Err(Error::parse("'args' must be a mapping, or a template that yields one"));
    }
    Ok(TaskArguments { fallback, named, free_form })
}
