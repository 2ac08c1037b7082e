//! Lookups of variables, hosts, settings and the environment.

use super::Lookup;
use super::lists::terms;
use crate::bridge::PluginKind;
use crate::error::{Error, Result};
use crate::inputs::{self, Input};
use crate::python::regex::{self, Flags};
use crate::template::bridged::Bridged;
use crate::template::call::Call;
use crate::template::context::Context;
use crate::template::filters::flatten;
use crate::template::limits;
use crate::template::term::{Fault, Operator, Term};
use crate::warnings::warn;

pub const LOOKUPS: &[(&str, Lookup)] = &[
    ("vars", |call| {
        let [default] = call.options(["default"])?;
        let read = |name: &Term| {
            let name = name.string()?;
            let undefined =
                || Fault::Variable { name: name.to_owned(), scope: call.context.scope.clone() }.into();
            Ok(call
                .context
                .variable_or_view(name)
                .map(Term::looked_up)
                .or_else(|| default.given().cloned())
                .unwrap_or_else(undefined))
        };
        call.positional.iter().map(read).collect()
    }),
    ("varnames", |call| {
        let found = terms(call)?.iter().map(|pattern| names_matching(call.context, pattern.string()?));
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(Term::from).collect())
    }),
    ("env", |call| {
        let [default] = call.options(["default"])?;
        let read = |name: &Term| {
            let name = name.string()?.split_whitespace().next().unwrap_or_default();
            inputs::note(|| Input::Environment(name.to_owned()));
            let value = std::env::var_os(name);
            Ok(value.map_or_else(
                || default.or(""),
                |value| crate::files::encoding::to_text(value.as_encoded_bytes()).into(),
            ))
        };
        call.positional.iter().map(read).collect()
    }),
    ("inventory_hostnames", |call| {
        let patterns = flatten(terms(call)?.to_vec(), 1, false)?;
        let pattern = patterns.iter().map(Term::string).collect::<Result<Vec<_>>>()?.join(",");
        Ok(call
            .context
            .scope
            .select_hosts(&pattern)
            .unwrap_or_default()
            .into_iter()
            .map(Term::from)
            .collect())
    }),
    ("config", config),
];

fn names_matching(context: &Context, pattern: &str) -> Result<Vec<String>> {
    let (regex, mut names) = (regex::compile(pattern, Flags::default())?, Vec::new());
    for name in context.scope.names() {
        if regex.is_match(&name)? {
            names.push(name);
        }
    }
    Ok(names)
}

fn config(call: &Call<'_>) -> Result<Vec<Term>> {
    let [on_missing, beyond_rplay @ ..] =
        call.options(["on_missing", "plugin_type", "plugin_name", "show_origin"])?;
    let services = &call.context.services;
    let is_known = |name: &Term| name.as_str().is_none_or(|name| services.config.lookup(name).is_some());
    let needs_ansible = beyond_rplay.iter().any(|option| !matches!(option.flag(false), Ok(false)));
    if needs_ansible || !call.positional.iter().all(is_known) {
        let absence = Error::failed("only Ansible knows the settings of its plugins, and their origins");
        match services.bridge.usable() {
            Ok(_) => {
                return Bridged {
                    kind: PluginKind::Lookup,
                    name: "ansible.builtin.config".to_owned(),
                    absence,
                }
                .look_up(call);
            }
            Err(reason) if needs_ansible => {
                return Err(Error::failed(format!("{absence}, and {reason}")).with_hint(reason.hint()));
            }
            Err(_) => {}
        }
    }
    let (on_missing, mut found) = (on_missing.choice(&["error", "warn", "skip"])?, Vec::new());
    for name in &call.positional {
        let name = name.string()?;
        let complaint = format!("rplay has no setting named '{name}'");
        match (services.config.lookup(name), on_missing) {
            (Some(value), _) => found.push(Term::data(&value)),
            (None, "error") => return Err(Error::failed(complaint)),
            (None, "warn") => warn(Error::failed(complaint)),
            (None, _) => {}
        }
    }
    Ok(found)
}

/// community.general.merge_variables.
pub fn merge_variables(call: &Call<'_>) -> Result<Vec<Term>> {
    let [kind, initial, on_override, groups] =
        call.options(["pattern_type", "initial_value", "override", "groups"])?;
    let (kind, on_override) =
        (kind.choice(&["regex", "prefix", "suffix"])?, on_override.choice(&["error", "warn", "ignore"])?);
    let mut contexts = vec![call.context.clone()];
    if groups.flag(false)? {
        let groups = flatten(vec![groups.or(Term::None)], 1, true)?;
        let scope = &call.context.scope;
        let mut hosts: Vec<_> = scope.host_names().iter().filter_map(|name| scope.host(name)).collect();
        hosts.retain(|host| {
            let own = Term::data(&host.variable("group_names").unwrap_or_default());
            groups.iter().any(|group| group.as_str() == Some("all") || own.contains(group).unwrap_or(false))
        });
        contexts = hosts.into_iter().map(|host| call.context.with_scope(host)).collect();
    }
    let merge_all = |term: &Term| {
        let pattern = match (kind, term.string()?) {
            ("prefix", prefix) => format!("^{}", regex::escape(prefix)),
            ("suffix", suffix) => format!("{}$", regex::escape(suffix)),
            (_, pattern) => pattern.to_owned(),
        };
        let mut merged = initial.or(Term::None);
        for context in &contexts {
            let mut names = names_matching(context, &pattern)?;
            names.sort();
            for name in names {
                merged = match (&merged, context.variable(&name).unwrap_or_default().checked()?) {
                    (Term::None, value @ (Term::List(_) | Term::Dict(_))) => value,
                    (Term::List(_), value @ Term::List(_)) | (Term::Dict(_), value @ Term::Dict(_)) => {
                        merge(&merged, value, &name, on_override)?
                    }
                    _ => {
                        return Err(Error::failed(format!(
                            "'{name}' does not fit: the variables must be all lists or all dicts"
                        )));
                    }
                };
            }
        }
        Ok(merged)
    };
    call.positional.iter().map(merge_all).collect()
}

fn merge(old: &Term, new: Term, path: &str, on_override: &str) -> Result<Term> {
    let _level = limits::descend()?;
    match (old, &new) {
        (Term::List(_), Term::List(_)) => return Operator::Add.apply(old, &new),
        (Term::Dict(old), Term::Dict(new)) => {
            let mut merged = old.entries()?;
            for (key, value) in new.entries()? {
                let value = match merged.get(&key) {
                    Some(old) => merge(old, value, &format!("{path}.{key}"), on_override)?,
                    None => value,
                };
                merged.insert(key, value);
            }
            return Ok(merged.into());
        }
        _ if on_override == "ignore" || old.equals(&new)? => {}
        _ if on_override == "warn" => warn(Error::failed(format!("'{path}' overrides an earlier value"))),
        _ => {
            return Err(Error::failed(format!("'{path}' would override an earlier value"))
                .with_hint("pass override='ignore'"));
        }
    }
    Ok(new)
}
