//! `validate_argument_spec`, which also checks the arguments of a role.

use crate::error::{Error, Result};
use crate::modules::arguments::{Coerce, choose};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::value::{Map, Value};

pub const MODULE: Module = Module::action::<Validate>(
    "ansible.builtin.validate_argument_spec",
    "Check variables against an argument specification.",
    Place::Engine,
    Conduct::Reads,
)
.derived();

arguments! {
    struct Validate {
        /// The options, as in a role's `meta/argument_specs.yml`.
        argument_spec: Value = verbatim(),
        /// Values to check in place of the variables of the same names.
        provided_arguments: Map = default(""),
        /// Passed on to the result, to say what was checked.
        validate_args_context: Map = default(""),
    }
}

impl Action for Validate {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        // Descriptions may show templates, so a specification is templated only where it is used.
        let specification = if self.argument_spec.as_str().is_some() {
            resolve(&self.argument_spec, call)?
        } else {
            self.argument_spec
        };
        let options =
            specification.as_map().ok_or_else(|| Error::failed("'argument_spec' must be a mapping"))?;
        let mut supplied = Map::new();
        for name in
            options.keys().map(Value::to_string).filter(|name| !self.provided_arguments.contains(name))
        {
            supplied.extend(call.variable(&name)?.map(|value| (name.into(), value)));
        }
        supplied.extend(self.provided_arguments);
        let mut problems = Vec::new();
        check(options, &supplied, "", call, &mut problems)?;
        let outcome = if problems.is_empty() {
            Outcome::ok().with("msg", "The arg spec validation passed")
        } else {
            Outcome::failure(format!("Validation of arguments failed:\n{}", problems.join("\n")))
                .with("argument_errors", problems)
        };
        Ok(outcome.with("validate_args_context", self.validate_args_context))
    }
}

fn resolve(value: &Value, call: &Call) -> Result<Value> {
    call.services.templar.resolve(value, &call.scope).map(Option::unwrap_or_default)
}

/// `place` says which option holds these ones, if any.
fn check(options: &Map, supplied: &Map, place: &str, call: &Call, problems: &mut Vec<String>) -> Result<()> {
    let names = |name: &Value, option: &Value| {
        [std::slice::from_ref(name), option.get("aliases").and_then(Value::as_list).unwrap_or_default()]
            .concat()
    };
    let given = |name, option| names(name, option).iter().find_map(|name| supplied.entries().get(name));
    let is_required = |option: &Value| option.get("required").and_then(Value::to_flag) == Some(true);
    let missing =
        options.iter().filter(|(name, option)| is_required(option) && given(name, option).is_none());
    let mut missing: Vec<_> = missing.map(|(name, _)| name.to_string()).collect();
    missing.sort();
    problems.extend(
        (!missing.is_empty()).then(|| format!("missing required arguments: {}{place}", missing.join(", "))),
    );
    for (name, option) in options {
        let has_default = option.get("default").is_some_and(|default| !default.is_null());
        if let Some(value) =
            given(name, option).filter(|value| !value.is_null() || is_required(option) || has_default)
        {
            check_value(&name.to_string(), option, value, place, call, problems)?;
        }
    }
    let known: Vec<_> = options.iter().flat_map(|(name, option)| names(name, option)).collect();
    let unknown: Vec<_> =
        supplied.keys().filter(|name| !known.contains(name)).map(Value::to_string).collect();
    if !unknown.is_empty() {
        let known: Vec<_> = known.iter().map(Value::to_string).collect();
        problems.push(format!(
            "{}{place}. Supported parameters include: {}.",
            unknown.join(", "),
            known.join(", ")
        ));
    }
    Ok(())
}

fn check_value(
    name: &str,
    option: &Value,
    value: &Value,
    place: &str,
    call: &Call,
    problems: &mut Vec<String>,
) -> Result<()> {
    if option.get("no_log").and_then(Value::to_flag) == Some(true) {
        masker().add_value(value);
    }
    let kind = |key, default| option.get(key).and_then(Value::as_str).unwrap_or(default);
    let converted = convert(value, kind("type", "str")).and_then(|value| match value.as_list() {
        Some(items) if kind("type", "str") == "list" => {
            items.iter().map(|item| convert(item, kind("elements", "raw"))).collect()
        }
        _ => Ok(vec![value]),
    });
    let items: Vec<Value> = match converted {
        Ok(items) => items,
        Err(error) => {
            problems.push(format!("argument '{name}'{place} is of type {}: {error}", value.type_name()));
            return Ok(());
        }
    };
    if let Some(Value::List(choices)) =
        option.get("choices").map(|choices| resolve(choices, call)).transpose()?
    {
        let words: Vec<_> = choices.iter().map(Value::to_string).collect();
        let table: Vec<_> = words.iter().map(|word| (word.as_str(), ())).collect();
        if let Some(wrong) = items.iter().find(|item| {
            !choices.contains(item)
                && choose(item, &table).and(Ok(())).or_else(|_| choose(value, &table)).is_err()
        }) {
            problems
                .push(format!("value of {name} must be one of: {}, got: {wrong}{place}", words.join(", ")));
        }
    }
    if let Some(options) = option.get("options").and_then(Value::as_map) {
        for item in items.iter().filter_map(Value::as_map) {
            check(options, item, &format!(" found in {name}"), call, problems)?;
        }
    }
    Ok(())
}

fn convert(value: &Value, kind: &str) -> Result<Value> {
    let value = value.clone();
    match kind {
        "str" | "path" => String::coerce(value).map(Value::from),
        "bool" => bool::coerce(value).map(Value::from),
        "int" => i64::coerce(value).map(Value::from),
        "float" => f64::coerce(value).map(Value::from),
        "list" | "dict" if value.is_null() => {
            Err(Error::failed(format!("null cannot be converted to a {kind}")))
        }
        "list" if value.as_map().is_some() => Err(Error::failed("a dict cannot be converted to a list")),
        "list" => Vec::<Value>::coerce(value).map(Value::from),
        "dict" => Map::coerce(value).map(Value::from),
        "raw" | "json" | "jsonarg" | "bytes" | "bits" => Ok(value),
        _ => Err(Error::failed(format!("the specification names the unknown type '{kind}'"))),
    }
}
