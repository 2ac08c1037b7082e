//! `hostname`: the host's name, now and after a restart.

use futures_util::try_join;

use super::facts;
use super::steps::{Step, carry_out, decision};
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::{Links, WriteOptions};
use crate::value::Map;

pub const MODULE: Module =
    Module::resource::<Hostname>("ansible.builtin.hostname", "Sets the host's name", Place::Host)
        .rehearsable();

const FILE: &str = "/etc/hostname";

choices! {
    enum Method {
        Systemd = "systemd" | "debian",
        File = "generic" | "alpine" | "redhat" | "sles" | "openrc",
    }
}

arguments! {
    struct Hostname {
        /// The new name. /etc/hosts is not changed.
        name: String,
        /// `systemd` asks `hostnamectl`, and the others write /etc/hostname. By default systemd, if it runs.
        r#use: Option<Method>,
    }
}

struct Names {
    facts: Map,
    permanent: String,
    has_systemd: bool,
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
        let (facts, file, has_systemd) = try_join!(
            facts::subset(context, "platform"),
            host.read_text(FILE),
            host.exists("/run/systemd/system")
        )?;
        let file = file.unwrap_or_default();
        let permanent = file.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        Ok(Names { facts, permanent: permanent.unwrap_or_default().to_owned(), has_systemd })
    }

    fn decide(&self, names: Names) -> Result<Decision<Vec<Step>>> {
        let name = self.name.as_str();
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        if !is_plain || !(1..=64).contains(&name.len()) || name.starts_with(['-', '.']) {
            return Err(Error::failed(format!("{name:?} cannot be the name of a host"))
                .with_hint("use up to 64 letters, digits, dashes and dots"));
        }
        let current = node_name(&names.facts);
        let uses_systemd = self.r#use.map_or(names.has_systemd, |method| method == Method::Systemd);
        let mut steps = Vec::new();
        if names.permanent != name {
            // Containers often have this file mounted, so that it cannot be replaced.
            let options =
                WriteOptions { links: Links::Follow, unsafe_writes: true, ..WriteOptions::default() };
            steps.push(match uses_systemd {
                true => Step::run(["hostnamectl", "--pretty", "--static", "set-hostname", name]),
                false => Step::write_with(FILE, &format!("{name}\n"), options),
            });
        }
        if current != name {
            steps.push(match uses_systemd {
                true => Step::run(["hostnamectl", "--transient", "set-hostname", name]),
                false => Step::run(["hostname", name]),
            });
        }
        let mut facts = name_facts(&names.facts);
        facts.insert("ansible_nodename", name);
        facts.insert("ansible_hostname", name.split('.').next());
        let mut outcome = Outcome::ok().with("name", name).with("ansible_facts", facts);
        if let Some(old) = [current, names.permanent].into_iter().find(|old| old != name) {
            outcome.diffs.push(Diff::new("", format!("hostname = {old}\n"), format!("hostname = {name}\n")));
        }
        Ok(decision(steps, outcome))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        carry_out(steps, call).await?;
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
