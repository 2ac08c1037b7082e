//! `package_facts`: every installed package.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use futures_util::try_join;
use indexmap::IndexMap;

use super::dpkg::{self, Database};
use crate::error::{Error, Result};
use crate::modules::system::tools::{query, query_if_installed, tool};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::target::{Command, Observer, Output};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<PackageFacts>(
    "ansible.builtin.package_facts",
    "Gathers the fact `packages`",
    Place::Host,
    Conduct::Reads,
);

choices! {
    enum Manager {
        Auto = "auto",
        Apt = "apt",
        Rpm = "rpm" | "dnf" | "dnf5" | "yum" | "zypper",
        Apk = "apk",
        Pacman = "pacman",
    }
}
choices! { enum Strategy { First = "first", All = "all" } }

arguments! {
    struct PackageFacts {
        /// The package managers to ask. `auto` is all of them.
        manager: Vec<Manager> = default("auto"),
        /// Whether to keep the packages of the first manager that has any, or of all.
        strategy: Strategy = default("first"),
    }
}

/// The origin of each index, from the list that `apt-cache policy` prints without a package.
fn origins(report: &str) -> HashMap<String, &str> {
    let origin = |(index, release): (&str, _)| {
        let fields = str::trim(release).strip_prefix("release ")?;
        let index = index.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
        Some((index, fields.split(',').find_map(|field| field.strip_prefix("o="))?))
    };
    report.lines().zip(report.lines().skip(1)).filter_map(origin).collect()
}

/// The output of a listing, which is empty if the host lacks its program.
async fn list(host: &Observer, command: Command) -> Result<String> {
    let program = command.argv().first().cloned().unwrap_or_default();
    Ok(query_if_installed(host, command).await?.unwrap_or_default().require_success(&program)?.stdout_text())
}

async fn apt_packages(host: &Observer) -> Result<Vec<Map>> {
    // Only the origins come from apt, so a host with broken sources still has its packages listed.
    let ask = |script| async move {
        query(host, tool(["sh", "-c", script])).await.as_ref().map(Output::stdout_text).map_err(Clone::clone)
    };
    let (listing, indexes, policies) = try_join!(
        list(host, Database::listing()),
        ask("apt-cache policy"),
        ask(r"apt-cache policy $(dpkg-query -W -f '${binary:Package}\n')"),
    )?;
    let (origins, policies) = (origins(&indexes), dpkg::policies(&policies));
    let installed =
        Database::parse(&listing).packages.into_iter().filter(|(_, package)| package.is_unpacked());
    let describe = |(name, package): (String, dpkg::Package)| {
        let origin = policies.get(&name).and_then(|policy| origins.get(policy.installed_from.as_ref()?));
        map! {
            "name" => name, "version" => package.version, "arch" => package.architecture,
            "category" => package.section, "origin" => origin.copied().unwrap_or_default(),
        }
    };
    Ok(installed.map(describe).collect())
}

fn describe(manager: Manager, line: &str) -> Option<Map> {
    match (manager, &line.split(' ').collect::<Vec<_>>()[..]) {
        (Manager::Rpm, &[name, version, release, epoch, architecture]) => Some(map! {
            "name" => name, "version" => version, "release" => release, "epoch" => epoch.parse::<u32>().ok(),
            "arch" => Some(architecture).filter(|architecture| *architecture != "(none)"),
        }),
        (Manager::Pacman, &[name, version]) => Some(map! { "name" => name, "version" => version }),
        (Manager::Apk, &[package]) => {
            let (rest, release) = package.rsplit_once('-')?;
            let (name, version) = rest.rsplit_once('-')?;
            Some(map! { "name" => name, "version" => version, "release" => release })
        }
        _ => None,
    }
}

async fn packages(host: &Observer, manager: Manager) -> Result<Vec<Map>> {
    let command = match manager {
        Manager::Auto | Manager::Apt => return apt_packages(host).await,
        Manager::Rpm => tool(["rpm", "-qa", "--qf", "%{NAME} %{VERSION} %{RELEASE} %{EPOCH} %{ARCH}\n"]),
        Manager::Pacman => tool(["pacman", "-Q"]),
        Manager::Apk => tool(["apk", "info", "-v"]),
    };
    // A manager that is installed but not in use may fail for want of a database.
    let listing = query_if_installed(host, command).await?.unwrap_or_default().stdout_text();
    Ok(listing.lines().filter_map(|line| describe(manager, line)).collect())
}

impl Action for PackageFacts {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let mut managers = Vec::new();
        for manager in &self.manager {
            let all = [Manager::Apt, Manager::Rpm, Manager::Apk, Manager::Pacman];
            let named = all
                .into_iter()
                .filter(|known| [*known, Manager::Auto].contains(manager) && !managers.contains(known));
            managers.extend(named.collect::<Vec<_>>());
        }
        let lists = try_join_all(managers.iter().map(|manager| packages(&call.observer, *manager))).await?;
        let in_use = managers.iter().zip(lists).filter(|(_, list)| !list.is_empty());
        let mut by_name = IndexMap::<Value, Vec<Map>>::new();
        for (manager, list) in in_use.take(if self.strategy == Strategy::First { 1 } else { usize::MAX }) {
            for mut package in list {
                package.insert("source", manager.as_str());
                by_name.entry(package.get("name").into()).or_default().push(package);
            }
        }
        if by_name.is_empty() {
            return Err(Error::failed(
                "none of the package managers in 'manager' has any package on this host",
            ));
        }
        Ok(Outcome::ok().with("ansible_facts", map! { "packages" => Map::from_iter(by_name) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_listings_of_other_managers() {
        for (manager, line, expected) in [
            (Manager::Apk, "ca-certificates-20240705-r0", "ca-certificates 20240705 r0"),
            (Manager::Rpm, "bash 5.1.8 9.el9 (none) x86_64", "bash 5.1.8 9.el9 None x86_64"),
            (Manager::Pacman, "bash 5.2.026-2", "bash 5.2.026-2"),
        ] {
            assert_eq!(
                describe(manager, line)
                    .unwrap()
                    .values()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(" "),
                expected
            );
        }
    }
}
