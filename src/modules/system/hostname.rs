//! `hostname`: the host's name, now and after a restart.

use futures_util::try_join;

use super::facts;
use super::steps::{Step, carry_out, decision};
use super::tools::{join_lines, read_editable};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::{Links, WriteOptions};
use crate::value::Map;

pub const MODULE: Module =
    Module::resource::<Hostname>("ansible.builtin.hostname", "Sets the host's name", Place::Host)
        .rehearsable();

choices! {
    enum Method {
        Systemd = "systemd" | "debian",
        File = "generic",
        Alpine = "alpine",
        RedHat = "redhat",
        Sles = "sles",
        OpenRc = "openrc",
    }
}

impl Method {
    /// The file that holds the name, and what comes before the name on its line.
    fn place(self) -> (&'static str, &'static str) {
        match self {
            Self::Systemd | Self::File | Self::Alpine => ("/etc/hostname", ""),
            Self::Sles => ("/etc/HOSTNAME", ""),
            Self::RedHat => ("/etc/sysconfig/network", "HOSTNAME="),
            Self::OpenRc => ("/etc/conf.d/hostname", "hostname="),
        }
    }

    async fn usual(context: &Context) -> Result<Self> {
        let family = facts::subset(context, "os_family").await?.get("os_family").map(ToString::to_string);
        match family.as_deref().unwrap_or_default() {
            "Debian" | "Void" => Ok(Self::File),
            "Alpine" => Ok(Self::Alpine),
            "RedHat" | "Altlinux" => Ok(Self::RedHat),
            "Gentoo" => Ok(Self::OpenRc),
            family => Err(Error::failed(format!(
                "rplay does not know where {family} keeps its name without systemd"
            ))
            .with_hint("choose a method with 'use'")),
        }
    }
}

arguments! {
    struct Hostname {
        /// The new name. /etc/hosts is not changed.
        name: String,
        /// By default `systemd` if it runs, or else the distribution's file. Only `systemd` and `alpine` rename the running host.
        r#use: Option<Method>,
    }
}

struct Names {
    facts: Map,
    method: Method,
    /// The text of the method's file.
    file: String,
}

fn name_facts(facts: &Map) -> Map {
    ["hostname", "nodename", "fqdn", "domain"]
        .iter()
        .map(|name| (format!("ansible_{name}"), facts.get(name)))
        .collect()
}

fn node_name(facts: &Map) -> String {
    facts.get("nodename").map(ToString::to_string).unwrap_or_default()
}

impl Resource for Hostname {
    type Observed = Names;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Names> {
        let host = &context.observer;
        let system = host.login().await?.uname.system.clone();
        if system != "Linux" {
            return Err(Error::failed(format!("the name of a {system} host cannot be set")));
        }
        let (usual_path, _) = Method::File.place();
        let (facts, mut file, has_systemd) = try_join!(
            facts::subset(context, "platform"),
            read_editable(host, usual_path),
            host.exists("/run/systemd/system")
        )?;
        let method = match self.r#use {
            Some(Method::File) => {
                return Err(Error::failed("'use: generic' sets no name").with_hint("leave 'use' out"));
            }
            Some(method) => method,
            None if has_systemd => Method::Systemd,
            None => Method::usual(context).await?,
        };
        if method.place().0 != usual_path {
            file = read_editable(host, method.place().0).await?;
        }
        Ok(Names { facts, method, file: file.unwrap_or_default() })
    }

    fn decide(&self, names: Names) -> Result<Decision<Vec<Step>>> {
        let name = self.name.as_str();
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        if !is_plain || !(1..=64).contains(&name.len()) || name.starts_with(['-', '.']) {
            return Err(Error::failed(format!("{name:?} cannot be the name of a host"))
                .with_hint("use up to 64 letters, digits, dashes and dots"));
        }
        let (method, (path, key)) = (names.method, names.method.place());
        let is_entry = |line: &&str| {
            line.trim().starts_with(key) && !line.trim().is_empty() && !line.trim().starts_with('#')
        };
        let entry = names.file.lines().find(is_entry);
        if entry.is_none() && !key.is_empty() {
            return Err(Error::failed(format!("{path} has no line that starts with {key}")));
        }
        let permanent = entry.unwrap_or_default().trim()[key.len()..].trim_matches('"').to_owned();
        let current = if method == Method::Systemd { node_name(&names.facts) } else { permanent.clone() };
        let mut steps = Vec::new();
        if permanent != name {
            let quote = if method == Method::OpenRc { "\"" } else { "" };
            let line = format!("{key}{quote}{name}{quote}");
            let text = match key {
                "" => join_lines([line]),
                _ => join_lines(names.file.lines().map(|old| if is_entry(&old) { &line } else { old })),
            };
            // Containers often have this file mounted, so that it cannot be replaced.
            let options =
                WriteOptions { links: Links::Follow, unsafe_writes: true, ..WriteOptions::default() };
            steps.push(match method {
                Method::Systemd => Step::run(["hostnamectl", "--pretty", "--static", "set-hostname", name]),
                _ => Step::write_with(path, &text, options),
            });
        }
        match method {
            _ if current == name => {}
            Method::Systemd => steps.push(Step::run(["hostnamectl", "--transient", "set-hostname", name])),
            Method::Alpine => steps.push(Step::run(["hostname", name])),
            _ => {}
        }
        let mut facts = name_facts(&names.facts);
        facts.insert("ansible_nodename", name);
        facts.insert("ansible_hostname", name.split('.').next());
        let mut outcome = Outcome::ok().with("name", name).with("ansible_facts", facts);
        if let Some(old) = [current, permanent].into_iter().find(|old| old != name) {
            outcome.diffs.push(Diff::new("", format!("hostname = {old}\n"), format!("hostname = {name}\n")));
        }
        Ok(decision(steps, outcome))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let renames_at_once = steps.iter().any(|step| matches!(step, Step::Run(_)));
        carry_out(steps, call).await?;
        if !renames_at_once {
            return Ok(());
        }
        let facts = facts::subset(call, "platform").await?;
        // systemd drops what it dislikes in a name, and still succeeds.
        if node_name(&facts) != self.name {
            return Err(Error::failed(format!(
                "the host took the name '{}' instead of '{}'",
                node_name(&facts),
                self.name
            )));
        }
        outcome.set("ansible_facts", name_facts(&facts));
        Ok(())
    }
}
