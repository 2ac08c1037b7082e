//! `validate_argument_spec`, which also checks the arguments of a role.

mod relations;

use crate::error::{Error, Result};
use crate::modules::arguments::Coerce;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::value::{Map, Value};
use relations::words;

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
        provided_arguments: Map = default("{}"),
        /// Passed on to the result, to say what was checked.
        validate_args_context: Map = default("{}"),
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
        let mut checker = Checker { call, way: Vec::new(), problems: Vec::new() };
        checker.check(options, supplied, &Value::Null)?;
        let problems = checker.problems;
        let outcome = if problems.is_empty() {
            Outcome::ok().with("msg", "The arg spec validation passed")
        } else {
            Outcome::failure(format!("Validation of arguments failed:\n{}", problems.join("\n")))
                .with("argument_errors", problems)
                .with("argument_spec_data", specification)
        };
        Ok(outcome.with("validate_args_context", self.validate_args_context))
    }
}

fn resolve(value: &Value, call: &Call) -> Result<Value> {
    call.services.templar.resolve(value, &call.scope).map(Option::unwrap_or_default)
}

struct Checker<'a> {
    call: &'a Call,
    /// The options that hold those being checked, outermost first.
    way: Vec<String>,
    problems: Vec<String>,
}

impl Checker<'_> {
    /// `holder` is the option that holds these `options`, and has the rules between them.
    fn check(&mut self, options: &Map, mut supplied: Map, holder: &Value) -> Result<()> {
        let mut known = Vec::new();
        for (name, option) in options {
            known.push(name.to_string());
            for alias in words(option.get("aliases")) {
                supplied.extend(supplied.get(&alias).cloned().map(|value| (name.clone(), value)));
                known.push(alias);
            }
        }
        let mut unknown =
            supplied.keys().map(Value::to_string).filter(|name| !known.contains(name)).collect::<Vec<_>>();
        self.report_all(relations::clashes(holder, &supplied));
        let mut missing = Vec::new();
        for (name, option) in options {
            let (name, default) = (name.to_string(), option.get("default").filter(|it| !it.is_null()));
            match (default, is_set(option, "required")) {
                (Some(_), true) => {
                    self.report(format!("required and default are mutually exclusive for {name}"))
                }
                _ if supplied.contains(&name) => {}
                (Some(default), false) => _ = supplied.insert(name, resolve(default, self.call)?),
                (None, true) => missing.push(name),
                (None, false) => {}
            }
        }
        missing.sort();
        self.report_all(
            (!missing.is_empty()).then(|| format!("missing required arguments: {}", missing.join(", "))),
        );
        for (name, option) in options {
            if let Some(value) = supplied.entries_mut().get_mut(name) {
                self.check_value(&name.to_string(), option, value)?;
            }
        }
        self.report_all(relations::gaps(holder, &supplied));
        for (name, option) in options {
            self.check_nested(name, option, supplied.entries().get(name))?;
        }
        if !unknown.is_empty() {
            unknown
                .iter_mut()
                .for_each(|name| *name = [&self.way[..], std::slice::from_ref(name)].concat().join("."));
            unknown.sort();
            known.sort();
            self.problems.push(format!(
                "{}. Supported parameters include: {}.",
                unknown.join(", "),
                known.join(", ")
            ));
        }
        Ok(())
    }

    /// Converts the value to the option's type, and compares it with the choices.
    fn check_value(&mut self, name: &str, option: &Value, value: &mut Value) -> Result<()> {
        if is_set(option, "no_log") {
            masker().add_value(value);
        }
        let has_default = option.get("default").is_some_and(|default| !default.is_null());
        if !value.is_null() || has_default || is_set(option, "required") {
            let converted = convert(value, kind(option, "type").unwrap_or("str")).and_then(|value| {
                match (kind(option, "elements"), value.as_list()) {
                    (None, _) => Ok(value),
                    (Some(kind), Some(items)) => items.iter().map(|item| convert(item, kind)).collect(),
                    (Some(_), None) => Err(Error::failed("only a list can have 'elements'")),
                }
            });
            match converted {
                Ok(converted) => *value = converted,
                Err(error) => {
                    self.report(format!("argument '{name}' is of type {}: {error}", value.type_name()))
                }
            }
        }
        match option.get("choices").map(|choices| resolve(choices, self.call)).transpose()? {
            None | Some(Value::Null) => {}
            Some(Value::List(choices)) => {
                if let Some(wrong) = outside(value, &choices) {
                    let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
                    self.report(format!(
                        "value of {name} must be one of: {}, got: {wrong}",
                        choices.join(", ")
                    ));
                }
            }
            Some(_) => self.report(format!("the choices of {name} must be a list")),
        }
        Ok(())
    }

    fn check_nested(&mut self, name: &Value, option: &Value, value: Option<&Value>) -> Result<()> {
        let holds_maps = matches!(
            (kind(option, "type"), kind(option, "elements")),
            (Some("dict"), _) | (Some("list"), Some("dict"))
        );
        let Some(options) = option.get("options").and_then(Value::as_map).filter(|_| holds_maps) else {
            return Ok(());
        };
        let absent = is_set(option, "apply_defaults").then(|| Value::from(Map::new()));
        let Some(value) = value.filter(|value| !value.is_null()).or(absent.as_ref()) else { return Ok(()) };
        self.way.push(name.to_string());
        for item in value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Value::as_map) {
            self.check(options, item.clone(), option)?;
        }
        self.way.pop();
        Ok(())
    }

    fn report(&mut self, problem: String) {
        self.problems.push(match self.way.is_empty() {
            true => problem,
            false => format!("{problem} found in {}", self.way.join(" -> ")),
        });
    }

    fn report_all(&mut self, problems: impl IntoIterator<Item = String>) {
        problems.into_iter().for_each(|problem| self.report(problem));
    }
}

fn is_set(option: &Value, flag: &str) -> bool {
    option.get(flag).is_some_and(Value::is_truthy)
}

fn kind<'a>(option: &'a Value, key: &str) -> Option<&'a str> {
    option.get(key).and_then(Value::as_str)
}

/// The value, or the first of its items, that is none of the `choices`.
fn outside<'a>(value: &'a Value, choices: &[Value]) -> Option<&'a Value> {
    // YAML has made a boolean of `yes` or `no`, and the option's type has made text of that.
    let is_meant = || {
        let flag = value.to_flag().filter(|_| matches!(value.as_str(), Some("True" | "False")));
        flag.is_some() && choices.iter().filter(|choice| choice.to_flag() == flag).count() == 1
    };
    match value.as_list() {
        Some(items) => items.iter().find(|item| !choices.contains(item)),
        None => Some(value).filter(|value| !choices.contains(value) && !is_meant()),
    }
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
        "json" | "jsonarg" if !matches!(value, Value::Str(_) | Value::List(_) | Value::Map(_)) => {
            Err(Error::failed("it cannot be converted to JSON text"))
        }
        "bytes" | "bits" if !is_size(&value.to_string(), kind) => {
            Err(Error::failed("it is not a size such as 10M"))
        }
        "raw" | "json" | "jsonarg" | "bytes" | "bits" => Ok(value),
        _ => Err(Error::failed(format!("the specification names the unknown type '{kind}'"))),
    }
}

/// `unit` is `bytes` or `bits`.
fn is_size(text: &str, unit: &str) -> bool {
    let number = text.trim_end().trim_end_matches(|symbol: char| symbol.is_ascii_alphabetic());
    let written = text[number.len()..].trim_end();
    let (symbol, word) = if unit == "bits" { ("b", "bit") } else { ("B", "byte") };
    let is_unit = written.is_empty()
        || (written.starts_with(|first: char| "BKMGTPEZY".contains(first.to_ascii_uppercase()))
            && (written.len() == 1 || &written[1..] == symbol || written.to_lowercase().ends_with(word)));
    is_unit && number.trim_end().parse::<f64>().is_ok() && !number.starts_with(['-', '+'])
}
