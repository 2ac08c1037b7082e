//! Which of the packages that a task names apt must act on.

use std::collections::HashMap;

use super::dpkg::{Database, Policy};
use super::version;
use crate::error::{Error, Result};
use crate::modules::system::tools::check_name;
use crate::python::fnmatch::{Syntax, matches};

/// `NAME`, `NAME=VERSION` or `NAME>=VERSION`. A name or an exact version may be a shell pattern.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    version: Constraint,
}

#[derive(Clone, Debug)]
enum Constraint {
    Any,
    Matching(String),
    AtLeast(String),
}

impl Request {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        check_name("a package", text)?;
        let (name, version) = match (text.split_once(">="), text.split_once('=')) {
            (Some((name, version)), _) => (name, Constraint::AtLeast(version.to_owned())),
            (_, Some((name, version))) => (name, Constraint::Matching(version.to_owned())),
            _ => (text, Constraint::Any),
        };
        if name.is_empty()
            || name.contains(['<', '>'])
            || text.matches('=').count() > 1
            || text.ends_with('=')
        {
            return Err(Error::failed(format!("invalid package spec: {text}"))
                .with_hint("write NAME, NAME=VERSION or NAME>=VERSION"));
        }
        Ok(Self { name: name.to_owned(), version })
    }

    pub fn is_pattern(&self) -> bool {
        self.name.contains(['*', '?', '['])
    }

    /// This request for each of `names` that fits it. Only a pattern with a colon takes in foreign packages.
    pub fn expand<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Self> {
        if !self.is_pattern() {
            return vec![self.clone()];
        }
        let fits = |name: &&str| {
            name.contains(':') == self.name.contains(':') && matches(&self.name, name, Syntax::Shell)
        };
        names.filter(fits).map(|name| Self { name: name.to_owned(), version: self.version.clone() }).collect()
    }

    fn accepts(&self, found: &str) -> bool {
        match &self.version {
            Constraint::Any => true,
            Constraint::Matching(pattern) => matches(pattern, found, Syntax::Shell),
            Constraint::AtLeast(lowest) => version::compare(found, lowest).is_ge(),
        }
    }

    pub fn is_met(&self, database: &Database) -> bool {
        database
            .get(&self.name)
            .is_some_and(|package| package.is_installed() && self.accepts(&package.version))
    }

    pub fn needs_removal(&self, database: &Database, purge: bool) -> bool {
        database
            .get(&self.name)
            .is_some_and(|package| (purge || package.is_unpacked()) && self.accepts(&package.version))
    }

    /// What to ask `apt-get install` for, unless the best version is installed already.
    ///
    /// Only names that apt knows get through, for it would take any other as a regular expression,
    /// or as an order to remove a package if it ends in a dash.
    pub fn resolve(&self, database: &Database, policies: &HashMap<String, Policy>) -> Result<Option<String>> {
        let name = database.plain(&self.name);
        let policy = policies.get(name).ok_or_else(|| {
            Error::failed(format!("No package matching '{name}' is available"))
                .with_hint("check the name, or set update_cache if the package lists may be old")
        })?;
        if policy.versions.is_empty() && matches!(self.version, Constraint::Any) {
            return Ok(Some(name.to_owned()));
        }
        let best = match self.version {
            Constraint::Matching(_) => policy.versions.iter().find(|version| self.accepts(version)),
            _ => policy.candidate.as_ref().filter(|version| self.accepts(version)),
        };
        let installed =
            database.get(name).filter(|package| package.is_installed()).map(|package| &package.version);
        match best {
            Some(best) if installed == Some(best) => Ok(None),
            Some(best) => Ok(Some(format!("{name}={best}"))),
            None if self.is_met(database) => Ok(None),
            None => {
                Err(Error::failed(format!("no available installation candidate for {name} fits the request"))
                    .with_hint(format!("apt knows these versions: {}", policy.versions.join(", "))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(text: &str) -> Result<Option<String>> {
        let database = Database::parse("a\tall\t1.0\tinstall ok installed\t\n");
        let versions = ["2.0", "1.1", "1.0"].map(str::to_owned).to_vec();
        let policy = Policy { candidate: Some("2.0".to_owned()), versions, installed_from: None };
        Request::parse(text)?.resolve(&database, &HashMap::from([("a".to_owned(), policy)]))
    }

    #[test]
    fn picks_the_best_version_that_fits() {
        for (text, expected) in
            [("a", Some("a=2.0")), ("a=1.*", Some("a=1.1")), ("a=1.0", None), ("a>=1.5", Some("a=2.0"))]
        {
            assert_eq!(resolve(text).unwrap().as_deref(), expected);
        }
    }

    #[test]
    fn nothing_that_apt_would_reinterpret_reaches_it() {
        for text in ["a-", "a.", "-oAPT::x", "a b", "a=1=2", "a<=1", "a=", "a=3", "a>=3", ""] {
            assert!(resolve(text).is_err(), "{text}");
        }
    }
}
