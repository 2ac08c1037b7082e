//! Host patterns, such as `web:&prod:!web[0]`.

use std::path::Path;
use std::sync::Arc;

use fancy_regex::Regex;
use indexmap::{IndexMap, IndexSet};

use super::{Inventory, address};
use crate::config::Strictness;
use crate::error::{Error, Result, did_you_mean};
use crate::files;
use crate::python::fnmatch::{self, Syntax};

#[derive(Debug, Default)]
pub struct Selection {
    pub hosts: Vec<Arc<str>>,
    /// The parts of the pattern that name nothing, for a warning.
    pub unmatched: Vec<String>,
}

impl Inventory {
    pub fn select(&self, pattern: &str) -> Result<Selection> {
        self.evaluate(&split(pattern))
    }

    /// For a play whose `hosts` is a list.
    pub fn select_all(&self, patterns: &[String]) -> Result<Selection> {
        self.evaluate(&patterns.iter().flat_map(|pattern| split(pattern)).collect::<Vec<_>>())
    }

    /// For `--limit`, where `@file` stands for the lines of that file.
    pub fn select_limit(&self, pattern: &str) -> Result<Selection> {
        let mut terms = Vec::new();
        for term in if pattern.starts_with('@') && !pattern.contains([',', ':']) {
            vec![pattern]
        } else {
            split(pattern)
        } {
            match term.strip_prefix('@') {
                Some(file) => terms
                    .extend(files::read_text(Path::new(file))?.lines().map(|line| line.trim().to_owned())),
                None => terms.push(term.to_owned()),
            }
        }
        let terms: Vec<_> = terms.iter().map(String::as_str).filter(|term| !term.is_empty()).collect();
        // As in Ansible, no term is no limit. An empty file still leaves no host.
        self.evaluate(if split(pattern).is_empty() { &["all"] } else { &terms })
    }

    /// Unions come first, then intersections and exclusions, wherever they are written.
    fn evaluate(&self, terms: &[&str]) -> Result<Selection> {
        let (filters, mut unions): (Vec<&str>, Vec<&str>) =
            terms.iter().partition(|term| term.starts_with(['&', '!']));
        if unions.is_empty() && !filters.is_empty() {
            unions.push("all");
        }
        let mut unmatched = Vec::new();
        let mut hosts = IndexSet::new();
        for term in unions {
            match self.hosts.get_key_value(term) {
                Some((name, _)) => drop(hosts.insert(name.clone())),
                None => hosts.extend(self.matches(term, &mut unmatched)?),
            }
        }
        for term in filters {
            let (operator, term) = term.split_at(1);
            let matches = IndexSet::<_>::from_iter(self.matches(term, &mut unmatched)?);
            hosts.retain(|host| matches.contains(host) == (operator == "&"));
        }
        match (self.config.host_pattern_mismatch, unmatched.first()) {
            (Strictness::Fail, Some(term)) => {
                return Err(Error::failed(format!("Could not match supplied host pattern: {term}"))
                    .with_hint(did_you_mean(term, self.groups.keys().chain(self.host_names()))));
            }
            (Strictness::Ignore, _) => unmatched.clear(),
            _ => {}
        }
        Ok(Selection { hosts: hosts.into_iter().collect(), unmatched })
    }

    fn matches(&self, term: &str, unmatched: &mut Vec<String>) -> Result<Vec<Arc<str>>> {
        let (name, subscript) = split_subscript(term);
        let groups = find(&self.groups, name)?;
        let mut ids: Vec<_> = groups.iter().flat_map(|group| self.members(*group)).collect();
        if groups.is_empty() || is_wildcard(name) || name.contains('.') {
            let hosts = find(&self.hosts, name)?;
            ids.extend(hosts.into_iter().filter(|host| !self.hosts[*host].implicit));
        }
        let mut hosts: Vec<_> = ids.into_iter().map(|host| self.host_name(host).clone()).collect();
        if hosts.is_empty() && super::LOCALHOST_NAMES.contains(&name) {
            hosts.extend(self.canonical_name(name));
        }
        if hosts.is_empty() && groups.is_empty() {
            unmatched.push(name.to_owned());
        }
        match subscript {
            Some(subscript) if !hosts.is_empty() => subscript
                .apply(&hosts)
                .ok_or_else(|| Error::failed(format!("No hosts matched the subscripted pattern '{term}'"))),
            _ => Ok(hosts),
        }
    }
}

/// Commas separate terms. Without any, colons and blanks do, outside brackets and addresses.
fn split(pattern: &str) -> Vec<&str> {
    let mut in_brackets = false;
    let terms: Vec<_> = match pattern {
        _ if pattern.contains(',') => pattern.split(',').collect(),
        _ if address::is_address(pattern) => vec![pattern],
        _ => pattern
            .split(|character: char| {
                in_brackets = character == '[' || (in_brackets && character != ']');
                !in_brackets && (character == ':' || character.is_whitespace())
            })
            .collect(),
    };
    terms.into_iter().map(str::trim).filter(|term| !term.is_empty()).collect()
}

enum Subscript {
    One(isize),
    /// Both ends count.
    Range(usize, Option<usize>),
}

impl Subscript {
    fn apply(&self, hosts: &[Arc<str>]) -> Option<Vec<Arc<str>>> {
        match *self {
            Self::One(index) => {
                let index =
                    if index < 0 { hosts.len().checked_add_signed(index)? } else { index.unsigned_abs() };
                hosts.get(index).map(|host| vec![host.clone()])
            }
            // Ansible reads an end of zero as no range at all.
            Self::Range(first, Some(0)) => hosts.get(first).map(|host| vec![host.clone()]),
            Self::Range(first, last) => {
                let end = last.map_or(hosts.len(), |last| last.saturating_add(1));
                Some(hosts.iter().take(end).skip(first).cloned().collect())
            }
        }
    }
}

fn split_subscript(term: &str) -> (&str, Option<Subscript>) {
    let parse = || {
        let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
        let subscript = match (inside.parse(), inside.split_once([':', '-'])) {
            (Ok(index), _) => Subscript::One(index),
            (_, Some((first, ""))) => Subscript::Range(first.parse().ok()?, None),
            (_, Some((first, last))) => Subscript::Range(first.parse().ok()?, Some(last.parse().ok()?)),
            _ => return None,
        };
        (!name.is_empty() && !name.starts_with('~')).then_some((name, Some(subscript)))
    };
    parse().unwrap_or((term, None))
}

fn is_wildcard(name: &str) -> bool {
    name.starts_with('~') || name.contains(['*', '?', '['])
}

/// The entries that a name, a `~regex` or a shell pattern stands for.
fn find<T>(entries: &IndexMap<Arc<str>, T>, name: &str) -> Result<Vec<usize>> {
    if !is_wildcard(name) {
        return Ok(entries.get_index_of(name).into_iter().collect());
    }
    let expression = name.strip_prefix('~').map(|expression| Regex::new(&format!("^(?:{expression})")));
    let expression =
        expression.transpose().map_err(|_| Error::failed(format!("Invalid host list pattern: {name}")))?;
    let mut found = Vec::new();
    for (index, candidate) in entries.keys().enumerate() {
        let matches = match &expression {
            Some(expression) => expression
                .is_match(&**candidate)
                .map_err(|error| Error::failed(format!("cannot match {name}: {error}")))?,
            None => fnmatch::matches(name, candidate, Syntax::Shell),
        };
        found.extend(matches.then_some(index));
    }
    Ok(found)
}
