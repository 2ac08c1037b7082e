//! What dpkg has installed, and what apt could install.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::modules::system::tools::{query_text, tool};
use crate::target::{Command, Observer};

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub architecture: String,
    pub version: String,
    /// Such as `installed`, `half-configured` or `config-files`.
    pub status: String,
    /// dpkg was stopped while it unpacked the package.
    pub must_be_reinstalled: bool,
    pub section: String,
}

impl Package {
    pub fn is_installed(&self) -> bool {
        matches!(self.status.as_str(), "installed" | "triggers-pending" | "triggers-awaited")
    }

    /// Also true after an installation that broke off.
    pub fn is_unpacked(&self) -> bool {
        self.status != "config-files"
    }
}

/// Packages by the names that apt shows: with `:ARCHITECTURE` only if that is a foreign one.
#[derive(Debug, Default)]
pub struct Database {
    native: String,
    pub packages: BTreeMap<String, Package>,
}

impl Database {
    pub fn listing() -> Command {
        tool(["dpkg-query", "-W", "-f", "${Package}\t${Architecture}\t${Version}\t${Status}\t${Section}\n"])
    }

    pub async fn read(host: &Observer) -> Result<Self> {
        let listing = query_text(host, Self::listing()).await;
        Ok(Self::parse(&listing.map_err(|error| match error.os_kind() {
            Some(_) => error.with_hint("apt is for Debian and its relatives"),
            None => error,
        })?))
    }

    pub fn parse(listing: &str) -> Self {
        let rows = || {
            listing
                .lines()
                .filter_map(|line| <[&str; 5]>::try_from(line.split('\t').collect::<Vec<_>>()).ok())
        };
        let native =
            rows().find(|[name, ..]| *name == "dpkg").map(|[_, architecture, ..]| architecture.to_owned());
        let mut database = Self { native: native.unwrap_or_default(), ..Self::default() };
        for [name, architecture, version, status, section] in
            rows().filter(|row| !row[3].ends_with("not-installed"))
        {
            let package = Package {
                architecture: architecture.to_owned(),
                version: version.to_owned(),
                status: status.rsplit(' ').next().unwrap_or(status).to_owned(),
                must_be_reinstalled: status.contains("reinstreq"),
                section: section.to_owned(),
            };
            database.packages.insert(database.plain(&format!("{name}:{architecture}")).to_owned(), package);
        }
        database
    }

    /// Drops an architecture that goes without saying.
    pub fn plain<'a>(&self, name: &'a str) -> &'a str {
        match name.split_once(':') {
            Some((plain, architecture)) if ["all", "any", "native", &self.native].contains(&architecture) => {
                plain
            }
            _ => name,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Package> {
        self.packages.get(self.plain(name))
    }

    pub fn has_damaged_package(&self) -> bool {
        self.packages.values().any(|package| package.must_be_reinstalled)
    }

    /// The packages that apt installed only for the sake of others, given its `extended_states`.
    pub fn automatic(&self, states: &str) -> Vec<String> {
        let name = |stanza: &str| {
            let field = |name| stanza.lines().find_map(|line| line.strip_prefix(name));
            let full_name = format!("{}:{}", field("Package: ")?, field("Architecture: ").unwrap_or("all"));
            (field("Auto-Installed: ")? == "1").then(|| self.plain(&full_name).to_owned())
        };
        states.split("\n\n").filter_map(name).collect()
    }
}

/// What `apt-cache policy` says of one package.
#[derive(Debug, Default)]
pub struct Policy {
    pub candidate: Option<String>,
    /// Empty for a name that other packages provide.
    pub versions: Vec<String>,
    /// The first index that offers the installed version.
    pub installed_from: Option<String>,
}

pub fn policies(report: &str) -> HashMap<String, Policy> {
    let mut policies: Vec<(String, Policy)> = Vec::new();
    let mut is_installed_version = false;
    for line in report.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|name| !name.contains(' ')) {
            policies.push((name.to_owned(), Policy::default()));
        } else if let Some((_, policy)) = policies.last_mut() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["Candidate:", version] if version != "(none)" => policy.candidate = Some(version.to_owned()),
                // Versions start in the sixth column, and their indexes further right.
                [_, ref index @ ..] if line.starts_with("      ") => {
                    let source = std::mem::take(&mut is_installed_version).then(|| index.join(" "));
                    policy.installed_from = source.or(policy.installed_from.take());
                }
                ["***", version, ..] | [version, ..]
                    if line.starts_with(" *** ") || line.starts_with("     ") =>
                {
                    is_installed_version = line.starts_with(" *** ");
                    policy.versions.push(version.to_owned());
                }
                _ => {}
            }
        }
    }
    policies.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_foreign_architecture_is_part_of_a_name() {
        let database = Database::parse(
            "dpkg\tamd64\t1\tinstall ok installed\tadmin\n\
             libc6\ti386\t2\thold ok installed\tlibs\n\
             old\tall\t3\tdeinstall ok config-files\t\n",
        );
        assert_eq!(Vec::from_iter(database.packages.keys()), ["dpkg", "libc6:i386", "old"]);
        assert!(database.get("dpkg:amd64").is_some() && database.get("libc6").is_none());
        assert!(!database.get("old").unwrap().is_installed());
    }

    #[test]
    fn reads_apts_policy() {
        let report = "\
a:
  Installed: 1
  Candidate: 2
  Version table:
     2 500
        500 file:/new ./ Packages
 *** 1 500
        500 file:/old ./ Packages
        100 /var/lib/dpkg/status
b:
  Candidate: (none)
  Version table:
";
        let policies = policies(report);
        assert_eq!(
            (policies["a"].candidate.as_deref(), policies["a"].versions.join(" ")),
            (Some("2"), "2 1".into())
        );
        assert_eq!(policies["a"].installed_from.as_deref(), Some("file:/old ./ Packages"));
        assert!(policies["b"].candidate.is_none() && policies["b"].versions.is_empty());
    }
}
