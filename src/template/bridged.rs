//! Filters, tests and lookups that run in the user's Ansible, and the variables that its plugins ask for.

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::Call;
use super::context::is_settled;
use super::term::{Entries, Term};
use super::{Scope, Templar, limits};
use crate::bridge::PluginKind;
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Map, Text, Value, map};

/// The key of a dict that stands for `omit` or a fault in a plugin's result. No data can know it.
static GAP: LazyLock<String> = LazyLock::new(|| format!("{:x}", rand::random::<u128>()));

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
        Ok(Ok(if self.kind == PluginKind::Test { result.is_truthy().into() } else { arrived(result) }))
    }

    pub fn look_up(&self, call: &Call<'_>) -> Result<Vec<Term>> {
        arrived(&self.ask("lookup", &Term::None, call)?).items_with_faults()
    }

    fn ask(&self, action: &str, input: &Term, call: &Call<'_>) -> Result<Value> {
        let named = call.named.iter().map(|(name, term)| Ok((name, departing(term)?)));
        let (services, scope) = (&call.context.services, &call.context.scope);
        let request = map! {
            "do" => action,
            "kind" => self.kind.name(),
            "name" => &self.name,
            "input" => departing(input)?,
            "positional" => call.positional.iter().map(departing).collect::<Result<Value>>()?,
            "named" => named.collect::<Result<Map>>()?,
            "gap" => GAP.as_str(),
            "folder" => scope.search_path().last().map_or(".".into(), |folder| Value::from(folder.as_path())),
        };
        let templar = Templar::sharing(services);
        super::plugins::with_effects(|| {
            services.bridge.call(request, |question| templar.answer(question, scope, scope))
        })
    }
}

/// `omit` and faults travel as templates, which Ansible evaluates only if the plugin reads them.
fn departing(term: &Term) -> Result<Value> {
    let _level = limits::descend()?;
    let expression = match term {
        Term::List(_) | Term::Range(_) => return term.items_with_faults()?.iter().map(departing).collect(),
        Term::Dict(dict) => {
            let entries =
                dict.entries_with_faults().into_iter().map(|(key, value)| Ok((key, departing(&value)?)));
            return entries.collect::<Result<Map>>().map(Value::from);
        }
        Term::Omit => "omit".to_owned(),
        Term::Fault(fault) => {
            let message = format!("'{}' | b64decode", BASE64_STANDARD.encode(fault.error().message()));
            if fault.is_undefined() {
                format!("undef({message})")
            } else {
                format!("undef() | mandatory({message})")
            }
        }
        _ => return term.to_value(),
    };
    Ok(Text::trusted(format!("{{{{ {expression} }}}}"), None).into())
}

fn arrived(value: &Value) -> Term {
    let message = || value.get("message").map(Value::to_string).unwrap_or_default();
    match (value, value.get(&GAP).and_then(Value::as_str)) {
        (_, Some("omit")) => Term::Omit,
        (_, Some("undefined")) => Error::undefined(message()).into(),
        (_, Some(_)) => Error::failed(message()).into(),
        (Value::List(items), _) => items.iter().map(arrived).collect(),
        (Value::Map(map), _) => {
            map.iter().map(|(key, value)| (key.clone(), arrived(value))).collect::<Entries>().into()
        }
        _ => Term::data(value),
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
