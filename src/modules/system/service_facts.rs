//! `service_facts`: every service and its state.

use std::collections::BTreeMap;

use futures_util::try_join;

use super::tools::{query, query_if_installed, tool};
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Observer, Output};
use crate::value::{Map, map};

pub const MODULE: Module = Module::action::<ServiceFacts>(
    "ansible.builtin.service_facts",
    "Gathers the fact `services`",
    Place::Host,
    Conduct::Reads,
);

arguments! { struct ServiceFacts {} }

/// For each unit, its `state` and `status`.
type Units<'a> = BTreeMap<&'a str, (&'a str, &'a str)>;

const FAULTS: [&str; 3] = ["not-found", "masked", "failed"];

fn rows(listing: &str) -> impl Iterator<Item = Vec<&str>> {
    listing.lines().map(|line| line.split_whitespace().collect())
}

/// As in Ansible, a loaded unit is `running` or `stopped`, and any other has systemd's own word.
fn units<'a>(loaded: &'a str, files: &'a str) -> Units<'a> {
    let mut units = Units::new();
    for row in rows(loaded) {
        if let [name, load, active, sub, ..] = row[..] {
            let fault = [load, active].into_iter().find(|word| FAULTS.contains(word));
            units.insert(
                name,
                (if sub == "running" { "running" } else { "stopped" }, fault.unwrap_or(active)),
            );
        }
    }
    for row in rows(files) {
        if let [name, enablement, ..] = row[..] {
            let (_, status) =
                units.entry(name).or_insert((if name.contains("@.") { "unknown" } else { "inactive" }, ""));
            if !FAULTS.contains(status) {
                *status = enablement;
            }
        }
    }
    units
}

async fn systemd_services(host: &Observer, loaded: &str, files: &str) -> Result<Map> {
    let mut units = units(loaded, files);
    // An alias is never listed as loaded, though the unit behind it may be active.
    let is_alias = |(_, (state, status)): &(&&str, &(&str, &str))| {
        *state == "inactive" && matches!(*status, "alias" | "enabled")
    };
    let aliases: Vec<&str> = units.iter().filter(is_alias).map(|(name, _)| *name).collect();
    let command = tool(["systemctl", "is-active", "--"]).args(aliases.clone());
    let states = if aliases.is_empty() { String::new() } else { query(host, command).await?.stdout_text() };
    for (name, active) in aliases.into_iter().zip(states.lines()) {
        units.entry(name).and_modify(|(state, _)| *state = active);
    }
    let describe = |name, state, status| {
        map! { "name" => name, "state" => state, "status" => status, "source" => "systemd" }
    };
    Ok(units.into_iter().map(|(name, (state, status))| (name, describe(name, state, status))).collect())
}

/// Reads `service --status-all` and `rc-status`.
fn init_scripts(sysv: &str, openrc: &str) -> Map {
    let describe = |name: &str, state, source| {
        (name.to_owned(), map! { "name" => name, "state" => state, "source" => source })
    };
    let sysv = rows(sysv).filter_map(|row| match row[..] {
        ["[", "+", "]", name] => Some(describe(name, "running", "sysv")),
        ["[", "-", "]", name] => Some(describe(name, "stopped", "sysv")),
        _ => None,
    });
    let openrc = rows(openrc).filter_map(|row| match row[..] {
        [name, "[", state, ..] => Some(describe(name, state, "openrc")),
        _ => None,
    });
    sysv.chain(openrc).collect()
}

impl Action for ServiceFacts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let host = &call.observer;
        let list =
            |verb| tool(["systemctl", verb, "--type=service", "--all", "--plain", "--no-legend", "--full"]);
        let (has_systemd, loaded, files, sysv, openrc) = try_join!(
            host.exists("/run/systemd/system"),
            query_if_installed(host, list("list-units")),
            query_if_installed(host, list("list-unit-files")),
            query_if_installed(host, tool(["service", "--status-all"])),
            query_if_installed(host, tool(["rc-status", "--servicelist", "--nocolor"])),
        )?;
        let text = |output: Option<Output>| output.unwrap_or_default().stdout_text();
        let mut services = init_scripts(&text(sysv), &text(openrc));
        if has_systemd {
            let loaded = loaded.unwrap_or_default().require_success("systemctl")?.stdout_text();
            services.extend(systemd_services(host, &loaded, &text(files)).await?);
        }
        if services.is_empty() {
            return Ok(Outcome::skipped("no services were found; the user may lack the right to list them"));
        }
        Ok(Outcome::ok().with("ansible_facts", map! { "services" => services }))
    }
}
