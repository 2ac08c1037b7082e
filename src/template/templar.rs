//! What the rest of rplay asks of templates.

use std::path::Path;
use std::sync::Arc;

use super::compile::Mode;
use super::context::{Context, MADE_LIST_LIKE_TEXT, Services, is_list_like, is_settled};
use super::file::{self, FileOptions};
use super::machine::Machine;
use super::memo::Memo;
use super::term::Term;
use super::{Scope, limits, lookups, plugins};
use crate::bridge::{Bridge, PluginKind};
use crate::error::{Error, ErrorKind, Position, Result};
use crate::secrets::Loader;
use crate::value::{Map, Text, Value};
use crate::warnings::warn;

const LIST_LIKE_HINT: &str =
    "a template built text that only looks like a list, dict or boolean; --compat 2.18 reads it as one";
const BROKEN_CONDITIONAL_HINT: &str = "--compat 2.18 or ALLOW_BROKEN_CONDITIONALS would accept it";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Accept what ansible-core 2.18 accepted: truthy conditionals, and list-like text as a list.
    pub compat_2_18: bool,
    pub allow_broken_conditionals: bool,
}

/// Evaluates templates, compiling each once. A lookup that waits holds up only its own task.
pub struct Templar(Arc<Services>);

/// The hint to give when a list or dict was needed and `value` is text that looks like one.
pub fn compat_hint(value: &Value) -> Option<&'static str> {
    value.as_str().is_some_and(is_list_like).then_some(LIST_LIKE_HINT)
}

impl Templar {
    pub fn new(loader: Arc<Loader>, bridge: Arc<Bridge>, options: Options) -> Arc<Self> {
        let config = bridge.config().clone();
        let (machine, memo) = (Machine::new(), Memo::default());
        Arc::new(Self(Arc::new(Services { loader, config, bridge, options, machine, memo })))
    }

    pub(super) fn sharing(services: &Arc<Services>) -> Self {
        Self(services.clone())
    }

    /// Templates all trusted text in `value`, and opens Vault values. `None` is `omit`, which
    /// lists and maps drop.
    pub fn resolve(&self, value: &Value, scope: &Arc<dyn Scope>) -> Result<Option<Value>> {
        match value {
            _ if is_settled(value) => Ok(Some(value.clone())),
            Value::List(items) => {
                let items = items.iter().filter_map(|item| self.resolve(item, scope).transpose());
                items.collect::<Result<Value>>().map(Some)
            }
            Value::Map(map) => {
                let mut resolved = Map::new();
                for (key, value) in map.iter() {
                    if let Some(value) = self.resolve(value, scope)? {
                        resolved.insert(key, value);
                    }
                }
                Ok(Some(resolved.into()))
            }
            _ if let Some(lines) = value.awaited_lines() => Ok(Some(lines.clone())),
            Value::Vault(text) => Ok(Some(self.0.loader.open_vault(text)?.into())),
            Value::Str(text) => {
                self.evaluate(scope, text.position(), |context| context.render(text).finish())
            }
            _ => Ok(Some(value.clone())),
        }
    }

    /// Evaluates an expression without braces, as in `debug: var=`.
    pub fn expression(&self, text: &Text, scope: &Arc<dyn Scope>) -> Result<Value> {
        self.evaluate(scope, text.position(), |context| {
            let value = context.evaluate(trusted(text)?, Mode::Expression)?.finish()?;
            value.ok_or_else(|| Error::undefined("the expression's value is omit"))
        })
    }

    /// Evaluates one entry of `when`, `until`, `that` and the like.
    pub fn condition(&self, value: &Value, scope: &Arc<dyn Scope>) -> Result<bool> {
        if let Value::Bool(flag) = value {
            return Ok(*flag);
        }
        let position = value.as_text().and_then(Text::position);
        self.evaluate(scope, position, |context| {
            let mut result = match value.as_text() {
                Some(text) if text.is_trusted() && is_wrapped(text.trim()) => {
                    context.render(&text.derive(text.trim()))
                }
                Some(text) => Term::Str(text.clone()),
                None => context.origin("").read(value),
            };
            match &result {
                Term::Str(text) if !text.trim().is_empty() => {
                    result = context.evaluate(trusted(text)?.trim(), Mode::Condition)?;
                }
                Term::Str(_) | Term::None => {
                    return self.tolerate(Error::failed("the condition is empty").at(position), true);
                }
                _ => {}
            }
            if let Term::Bool(flag) = result {
                return Ok(flag);
            }
            let truth = result.is_true()?;
            let message =
                format!("a condition must give a boolean, and this one gives {}", result.type_name());
            self.tolerate(Error::failed(message).at(position), truth)
        })
    }

    /// Renders a template file, for the template module.
    pub fn render_file(&self, path: &Path, options: &FileOptions, scope: &Arc<dyn Scope>) -> Result<String> {
        self.evaluate(scope, None, |context| {
            let mut out = String::new();
            file::render_for_module(context, path, options)?.print(&mut out)?;
            Ok(out)
        })
    }

    /// The items of `with_NAME`. `terms` is raw. `action` is the task's module, by which
    /// `first_found` chooses a folder.
    pub fn lookup_items(
        &self,
        name: &str,
        terms: &Value,
        action: &str,
        scope: &Arc<dyn Scope>,
    ) -> Result<Vec<Value>> {
        let position = terms.as_text().and_then(Text::position);
        self.evaluate(scope, position, |context| {
            let terms = match terms {
                Value::Str(text) if text.trim() != text.as_str() => {
                    context.origin("").read(&text.derive(text.trim()).into())
                }
                _ => context.origin("").read(terms),
            };
            let items = lookups::for_loop(context, name, &terms, action)?;
            items.iter().filter_map(|item| item.finish().transpose()).collect()
        })
    }

    /// Fails if `source` cannot be parsed. It is a template, in a file if there is a `path`, or else an expression.
    pub fn check_syntax(&self, source: &str, is_expression: bool, path: Option<&Path>) -> Result<()> {
        let mode = if is_expression { Mode::Expression } else { path.map_or(Mode::Inline, |_| Mode::File) };
        self.0.machine.compile(source, mode, super::Syntax::standard(), path).map(drop)
    }

    /// Succeeds if a lookup is native, or else has files for the bridge to run.
    pub fn find_lookup(&self, name: &str) -> Result<()> {
        plugins::lookup(&self.0, name)
            .map(drop)
            .or_else(|_| self.0.bridge.find(PluginKind::Lookup, name).map(drop))
    }

    /// Whether a filter, test or lookup is native or bridged. `Err` says why it is neither.
    pub fn is_native(&self, kind: PluginKind, name: &str) -> Result<bool> {
        match kind {
            PluginKind::Filter => plugins::filter(&self.0, name)?.is_native(&self.0),
            PluginKind::Test => plugins::test(&self.0, name)?.is_native(&self.0),
            _ => plugins::lookup(&self.0, name)?.is_native(&self.0),
        }
    }

    fn evaluate<T>(
        &self,
        scope: &Arc<dyn Scope>,
        position: Option<&Position>,
        evaluate: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let _level = limits::descend()?;
        MADE_LIST_LIKE_TEXT.set(false);
        evaluate(&Context { services: self.0.clone(), scope: scope.clone() }).map_err(|error| {
            let may_need_compat = MADE_LIST_LIKE_TEXT.get() && error.kind() != ErrorKind::Undefined;
            let error = error.with_hint(may_need_compat.then_some(LIST_LIKE_HINT));
            match (error.position(), position) {
                (Some(inner), Some(outer)) if inner.to_string() != outer.to_string() => {
                    error.with_note("needed here", outer)
                }
                _ => error.at(position),
            }
        })
    }

    /// Gives `outcome` for a conditional that only older releases of Ansible accepted, if the user allows it.
    fn tolerate(&self, fault: Error, outcome: bool) -> Result<bool> {
        match self.0.options {
            Options { compat_2_18: true, .. } => {}
            Options { allow_broken_conditionals: true, .. } => warn(fault),
            _ => {
                let hint =
                    format!("write a comparison, or add '| bool' or 'is truthy'; {BROKEN_CONDITIONAL_HINT}");
                return Err(fault.with_hint(hint));
            }
        }
        Ok(outcome)
    }
}

fn is_wrapped(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|start| text.starts_with(start))
        && ["}}", "%}", "#}"].iter().any(|end| text.ends_with(end))
}

fn trusted(text: &Text) -> Result<&str> {
    if text.is_trusted() {
        return Ok(text);
    }
    Err(Error::failed(
        "the expression is untrusted: it was computed or came from a host, so it is not evaluated",
    )
    .with_hint("write the expression itself, without {{ }} around it or its parts"))
}
