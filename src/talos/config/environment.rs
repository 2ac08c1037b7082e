//! The variables of talenv files, their `${NAME}` substitution, and the reading of files that may be encrypted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dialect::{self, Raw, RawKind};
use crate::error::{Error, Result, Source, did_you_mean};
use crate::files;
use crate::secrets::{Loader, dotenv, vault};

#[derive(Clone)]
pub struct Environment {
    pub loader: Arc<Loader>,
    variables: HashMap<String, String>,
}

pub struct ClearText {
    pub text: String,
    /// Quotes its lines in errors only if the file is stored in the clear.
    pub source: Arc<Source>,
}

impl Environment {
    /// rplay's own variables, under `extra`, under those of each of `files` in turn.
    pub fn load(loader: Arc<Loader>, extra: &[(String, String)], files: &[PathBuf]) -> Result<Self> {
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut environment = Self { loader, variables: own.chain(extra.iter().cloned()).collect() };
        for path in files {
            let variables = read_variables(&environment.read(path)?.text, path)?;
            environment.variables.extend(variables);
        }
        Ok(environment)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Opens SOPS and Vault files, whatever their names.
    pub fn read(&self, path: &Path) -> Result<ClearText> {
        crate::inputs::note_file(path);
        let stored = files::read_text(path)?;
        let text = if vault::is_encrypted(stored.as_bytes()) {
            self.loader.text(path)?
        } else if has_sops_metadata(&stored) {
            self.loader.sops(path)?
        } else {
            return Ok(ClearText { source: Source::new(path, stored.as_str()), text: stored });
        };
        Ok(ClearText { text, source: Source::secret(path) })
    }

    /// Substitutes in each key and scalar, so comments are left alone and a value cannot break the YAML around it.
    pub fn substitute_yaml(&self, raw: &mut Raw) -> Result<()> {
        match &mut raw.kind {
            RawKind::Quoted(text) => {
                *text = self.substitute(text).map_err(|error| error.at(&raw.position))?
            }
            RawKind::Plain(text) if text.contains('$') => {
                *text = self.substitute(text).map_err(|error| error.at(&raw.position))?;
                // An unquoted variable may stand for a whole list or map.
                let source = Source::secret("");
                if text.starts_with(['[', '{'])
                    && let Ok(mut parsed) = dialect::parse_located(text, &source, &|_| raw.position.clone())
                    && let Some(collection) = parsed.pop()
                {
                    raw.kind = collection.kind;
                }
            }
            RawKind::Plain(_) => {}
            RawKind::List(items) => items.iter_mut().try_for_each(|item| self.substitute_yaml(item))?,
            RawKind::Map(entries) => {
                for entry in entries {
                    entry.key = self.substitute(&entry.key).map_err(|error| error.at(&entry.position))?;
                    self.substitute_yaml(&mut entry.value)?;
                }
            }
        }
        Ok(())
    }

    /// For a file that is embedded as it is: every line but the comment lines.
    pub fn substitute_lines(&self, text: &str) -> Result<String> {
        let line = |line: &str| {
            if line.trim_start().starts_with('#') { Ok(line.into()) } else { self.substitute(line) }
        };
        text.split_inclusive('\n').map(line).collect()
    }

    fn substitute(&self, mut text: &str) -> Result<String> {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once('$') {
            result += before;
            let (name, rest) = split_name(after);
            text = if let Some(rest) = after.strip_prefix('$') {
                result.push('$');
                rest
            } else if let Some(braced) = after.strip_prefix('{') {
                let (reference, rest) =
                    braced.split_once('}').ok_or_else(|| malformed("has no closing brace"))?;
                result += &self.expand(reference)?;
                rest
            } else if name.is_empty() {
                result.push('$');
                after
            } else {
                result += &self.expand(name)?;
                rest
            };
        }
        Ok(result + text)
    }

    /// The value of what stands between `${` and `}`.
    fn expand(&self, reference: &str) -> Result<String> {
        let (name, rest) = split_name(reference);
        let operation = rest.strip_prefix(':').unwrap_or(rest);
        let value = self.variable(name).filter(|value| !value.is_empty() || !rest.starts_with(':'));
        match (operation.split_at_checked(1), value) {
            _ if name.is_empty() => Err(malformed("names no variable")),
            (Some(("-" | "=", word)), None) | (Some(("+", word)), Some(_)) => self.substitute(word),
            (Some(("+", _)), None) => Ok(String::new()),
            _ if !rest.is_empty() && !operation.starts_with(['-', '=']) => {
                Err(malformed(&format!("around {name} has an operator other than -, =, +, :-, := and :+")))
            }
            (_, Some("")) => Err(Error::parse(format!("the variable {name} is empty"))
                .with_hint(format!("give it a value, or write ${{{name}:-}} if it may be empty"))),
            (_, Some(value)) => Ok(value.to_owned()),
            (_, None) => Err(Error::parse(format!("the variable {name} is not set"))
                .with_hint((name == "patch").then_some("write $$patch: delete"))
                .with_hint(did_you_mean(name, self.variables.keys()))
                .with_hint("set it in talenv.yaml or the environment, or write $$ for a dollar sign")),
        }
    }
}

fn malformed(fault: &str) -> Error {
    Error::parse(format!("a ${{...}} {fault}")).with_hint("write $$ for a dollar sign")
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len()),
    )
}

/// In any of SOPS's formats. A manifest may hold an encrypted document further in; that one stays closed.
fn has_sops_metadata(text: &str) -> bool {
    let starts_metadata =
        |line: &str| ["sops:", "sops_mac=", "[sops]"].iter().any(|key| line.starts_with(key));
    let is_json = text.trim_start().starts_with('{') && text.contains("\"sops\"");
    text.contains("ENC[AES256_GCM,") && (is_json || text.lines().any(starts_metadata))
}

/// talhelper takes both `NAME: value` and `NAME=value` lines.
fn read_variables(text: &str, path: &Path) -> Result<Vec<(String, String)>> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    if first.and_then(|line| line.matches(['=', ':']).next()) == Some("=") {
        return dotenv::parse(text, path);
    }
    let mut variables = Vec::<(String, String)>::new();
    for document in dialect::parse(text, &Source::secret(path))? {
        let RawKind::Map(entries) = document.kind else {
            return Err(Error::parse("a talenv file must hold NAME: value lines").at(&document.position));
        };
        for entry in entries {
            let value = entry.value.text().ok_or_else(|| {
                Error::parse(format!("the variable {} must be a single value", entry.key))
                    .at(&entry.position)
                    .with_hint("put it in quotes")
            })?;
            // A value may use those above it. Any other dollar sign is likely part of a password.
            let expand = |value: String, (name, earlier): &(String, String)| {
                value.replace(&format!("${{{name}}}"), earlier)
            };
            let value = variables.iter().fold(value.to_owned(), expand);
            variables.push((entry.key, value));
        }
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutes_as_a_shell_does() {
        let variables = [("A", "one"), ("EMPTY", "")].map(|(name, value)| (name.into(), value.into())).into();
        let environment = Environment { loader: Arc::default(), variables };
        for (text, expected) in [
            ("$A ${A}x $$A $$$A 5$ $-", Ok("one onex $A $one 5$ $-")),
            ("${B-d} ${B=d} ${B:-$A} ${EMPTY:=d} ${A:-d} ${B:-}", Ok("d d one d one ")),
            ("${A+p} ${A:+p} ${EMPTY+p} [${EMPTY:+p}${B+p}]", Ok("p p p []")),
            ("$B", Err("B is not set")),
            ("${EMPTY}", Err("EMPTY is empty")),
            ("${EMPTY-d}", Err("EMPTY is empty")),
            ("${A", Err("no closing brace")),
            ("${}", Err("names no variable")),
            ("${A/o/x}", Err("operator")),
            ("${Aé}", Err("operator")),
        ] {
            match (environment.substitute(text), expected) {
                (Ok(result), Ok(expected)) => assert_eq!(result, expected),
                (Err(error), Err(expected)) => assert!(error.message().contains(expected), "{text}: {error}"),
                (result, _) => panic!("{text}: {result:?}"),
            }
        }
    }
}
