//! `getent`: entries of the host's name service, as facts.

use indexmap::IndexMap;

use super::tools::{query, tool};
use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<Getent>(
    "ansible.builtin.getent",
    "Gathers a name service database as the fact `getent_DATABASE`",
    Place::Host,
    Conduct::Reads,
);

arguments! {
    struct Getent {
        /// Such as `passwd`, `group` or `hosts`.
        database: String,
        /// The entry to look up. Without one, the whole database is listed.
        key: Option<String>,
        /// The only source to ask, such as `files`.
        service: Option<String>,
        /// What separates the fields, if not a colon (for users and groups) or spaces.
        split: Option<String>,
        /// Whether a missing key is a failure. Otherwise its value is null.
        fail_key: bool = default("true"),
    }
}

impl Getent {
    /// A key that occurs more than once has a list of entries.
    fn entries(&self, listing: &str) -> Map {
        let has_colons = matches!(self.database.as_str(), "passwd" | "shadow" | "group" | "gshadow");
        let separator = self.split.as_deref().filter(|split| !split.is_empty()).or(has_colons.then_some(":"));
        let mut entries = IndexMap::<&str, Vec<Value>>::new();
        for line in listing.lines() {
            let fields: Vec<&str> =
                separator.map_or_else(|| line.split_whitespace().collect(), |at| line.split(at).collect());
            if let Some((key, values)) = fields.split_first() {
                entries.entry(key).or_default().push(values.to_vec().into());
            }
        }
        entries
            .into_iter()
            .map(|(key, mut all)| (key, if all.len() == 1 { all.remove(0) } else { all.into() }))
            .collect()
    }
}

impl Action for Getent {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let service = self.service.iter().flat_map(|service| ["-s", service]);
        // musl's getent does not know `--`.
        let guard =
            [&self.database].into_iter().chain(&self.key).any(|word| word.starts_with('-')).then_some("--");
        let command = tool(["getent"]).args(service).args(guard).arg(&self.database).args(&self.key);
        let output = query(&call.observer, command).await?;
        let facts = |entries: Map| {
            Outcome::ok().with("ansible_facts", map! { format!("getent_{}", self.database) => entries })
        };
        let key = self.key.as_deref().unwrap_or_default();
        let missing = format!("the key '{key}' could not be found in the database {}", self.database);
        match output.rc {
            2 if self.fail_key => Err(Error::failed(missing)),
            2 => Ok(facts(map! { key => Value::Null }).with("msg", missing)),
            _ => Ok(facts(self.entries(&output.require_success("getent")?.stdout_text()))),
        }
    }
}
