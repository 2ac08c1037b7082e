//! Filters, tests and lookups that run in the user's Ansible, and the variables that its plugins ask for.

use std::sync::Arc;

use super::call::Call;
use super::context::is_settled;
use super::term::Term;
use super::{Scope, Templar};
use crate::bridge::PluginKind;
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Map, Value, map};

/// A plugin that is not native, and may not exist at all.
pub struct Bridged {
    pub kind: PluginKind,
    pub name: String,
    /// What to say if Ansible lacks it too.
    pub absence: Error,
}

impl Bridged {
    /// A filter's or a test's result. The outer error is for one that Ansible lacks.
    pub fn apply(&self, input: &Term, call: &Call<'_>) -> Result<Result<Term>> {
        let found = match self.ask("apply", input, call) {
            Ok(found) => found,
            Err(error) => return Ok(Err(error)),
        };
        let result = found.as_list().and_then(<[Value]>::first).ok_or_else(|| self.absence.clone())?;
        Ok(Ok(if self.kind == PluginKind::Test { result.is_truthy().into() } else { Term::data(result) }))
    }

    pub fn look_up(&self, call: &Call<'_>) -> Result<Vec<Term>> {
        Term::data(&self.ask("lookup", &Term::None, call)?).items()
    }

    fn ask(&self, action: &str, input: &Term, call: &Call<'_>) -> Result<Value> {
        let named = call.named.iter().map(|(name, term)| Ok((name, term.to_value()?)));
        let (services, scope) = (&call.context.services, &call.context.scope);
        let request = map! {
            "do" => action,
            "kind" => self.kind.name(),
            "name" => &self.name,
            "input" => input.to_value()?,
            "positional" => call.positional.iter().map(Term::to_value).collect::<Result<Value>>()?,
            "named" => named.collect::<Result<Map>>()?,
            "folder" => scope.search_path().last().map_or(".".into(), |folder| Value::from(folder.as_path())),
        };
        let templar = Templar::sharing(services);
        services.bridge.call(request, |question| templar.answer(question, scope, scope))
    }
}

impl Templar {
    /// Answers a plugin's question about variables. `python/variables.py` in the bridge asks them.
    pub fn answer(
        &self,
        question: &Value,
        task: &Arc<dyn Scope>,
        delegate: &Arc<dyn Scope>,
    ) -> Result<Value> {
        let text = |name| question.get(name).and_then(Value::as_str).unwrap_or_default();
        let scope = match text("scope").strip_prefix("host:") {
            Some(host) => task.host(host),
            None => Some(if text("scope") == "delegate" { delegate } else { task }.clone()),
        };
        match (text("ask"), scope) {
            ("hosts", _) => Ok(task.host_names().into()),
            ("has_host", scope) => Ok(scope.is_some().into()),
            ("variables", Some(scope)) => {
                Ok(variables(&*scope, question.get("for_module").is_some_and(Value::is_truthy)))
            }
            ("variable", Some(scope)) => {
                match self.resolve(&scope.variable(text("name")).unwrap_or_default(), &scope) {
                    Err(error) if error.kind() == ErrorKind::Undefined => Ok(Vec::<Value>::new().into()),
                    resolved => Ok(resolved?.into_iter().collect()),
                }
            }
            (other, _) => {
                Err(Error::failed(format!("Ansible asked for '{other}', which rplay cannot answer")))
            }
        }
    }
}

/// The values that need no templating, and the names of those that do.
fn variables(scope: &dyn Scope, for_module: bool) -> Value {
    let is_wanted =
        |name: &String| !for_module || name.ends_with("_interpreter") || name == "ansible_syslog_facility";
    let (mut plain, mut deferred) = (Map::new(), Vec::new());
    // A module gets only settings of the connection.
    let names = if for_module { crate::inputs::unnoted(|| scope.names()) } else { scope.names() };
    for name in names.into_iter().chain(["ansible_search_path".to_owned()]).filter(is_wanted) {
        match scope.variable(&name) {
            Some(value) if is_settled(&value) => drop(plain.insert(name, value)),
            value => deferred.extend(value.map(|_| name)),
        }
    }
    map! { "plain" => plain, "deferred" => deferred }.into()
}
