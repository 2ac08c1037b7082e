//! Facts come in groups, which `gather_subset` chooses among.

use super::snapshot::{Probe, Snapshot};
use super::{distribution, hardware, interpreter, lvm, network, platform, settings, storage, virtualization};
use crate::error::{Error, Result, did_you_mean};
use crate::value::Map;

pub struct Collector {
    /// What `gather_subset` may call it. The first is its own name.
    pub names: &'static [&'static str],
    /// Whether it belongs to the subset `min`.
    pub minimal: bool,
    /// The collectors that are gathered with it. They come earlier in [`ALL`].
    pub needs: &'static [&'static str],
    pub probes: &'static [Probe],
    /// What to ask once the first answers are in. On an ordinary Linux host that is nothing.
    pub follow_up: fn(&Snapshot) -> Vec<Probe>,
    pub collect: fn(&Snapshot, &mut Map),
}

impl Collector {
    pub const fn of(collect: fn(&Snapshot, &mut Map)) -> Self {
        Self { names: &[], minimal: false, needs: &[], probes: &[], follow_up: |_| Vec::new(), collect }
    }

    fn is_in(&self, subset: &str) -> bool {
        subset == "all" || (subset == "min" && self.minimal) || self.names.contains(&subset)
    }
}

const ALL: &[Collector] = &[
    platform::PLATFORM,
    distribution::DISTRIBUTION,
    distribution::LSB,
    distribution::PACKAGE_MANAGER,
    distribution::SERVICE_MANAGER,
    platform::USER,
    platform::ENVIRONMENT,
    platform::DATE_TIME,
    interpreter::PYTHON,
    settings::CAPABILITIES,
    settings::APPARMOR,
    settings::SELINUX,
    settings::FIPS,
    settings::CMDLINE,
    settings::DNS,
    settings::SSH_KEYS,
    settings::ISCSI,
    settings::NVME,
    settings::FIBRE_CHANNEL,
    settings::SYSTEMD,
    hardware::LOAD,
    hardware::HARDWARE,
    storage::STORAGE,
    lvm::LVM,
    network::NETWORK,
    virtualization::VIRTUALIZATION,
    virtualization::CHROOT,
    LOCAL,
];

/// Stands for the files in `fact_path`, which the module reads itself.
const LOCAL: Collector = Collector { names: &["local"], minimal: true, ..Collector::of(|_, _| {}) };

/// Ansible's subsets that have no facts here. Playbooks mostly name them to turn them off.
const EMPTY: &[&str] = &["facter", "ohai"];

/// As in Ansible, `min` is always implied, and a subset named outright survives an exclusion.
pub fn select(subsets: &[String]) -> Result<Vec<&'static Collector>> {
    let (excluded, wanted): (Vec<&str>, Vec<&str>) =
        subsets.iter().map(|subset| subset.trim()).partition(|subset| subset.starts_with('!'));
    let known =
        || ALL.iter().flat_map(|collector| collector.names).chain(EMPTY).chain(&["all", "min"]).copied();
    if let Some(unknown) = wanted.iter().find(|subset| !known().any(|name| name == **subset)) {
        return Err(Error::failed(format!("there is no subset of facts called '{unknown}'"))
            .with_hint(did_you_mean(unknown, known()))
            .with_hint("the usual ones are all, min, hardware, network and virtual"));
    }
    let is_chosen = |collector: &Collector| {
        let is_named = wanted.iter().any(|subset| collector.names.contains(subset));
        let is_excluded = excluded.iter().any(|subset| match &subset[1..] {
            "all" => !collector.minimal,
            "min" => collector.minimal,
            name => collector.names.first() == Some(&name),
        });
        is_named
            || (!is_excluded && (collector.minimal || wanted.iter().any(|subset| collector.is_in(subset))))
    };
    let needed: Vec<&str> = ALL
        .iter()
        .filter(|collector| is_chosen(collector))
        .flat_map(|collector| collector.needs)
        .copied()
        .collect();
    Ok(ALL
        .iter()
        .filter(|collector| is_chosen(collector) || needed.iter().any(|name| collector.is_in(name)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(subsets: &[&str]) -> Vec<&'static str> {
        let subsets: Vec<String> = subsets.iter().map(ToString::to_string).collect();
        select(&subsets).unwrap().iter().map(|collector| collector.names[0]).collect()
    }

    #[test]
    fn subsets_add_to_and_subtract_from_the_minimum() {
        assert_eq!(names(&["all"]).len(), ALL.len());
        assert_eq!(names(&["!all"]), names(&["min"]));
        assert_eq!(names(&["!all", "!min"]), [""; 0]);
        assert_eq!(names(&["!all", "!min", "default_ipv4"]), ["platform", "distribution", "network"]);
        assert!(!names(&["all", "!hardware"]).contains(&"hardware"));
    }

    #[test]
    fn a_misspelt_subset_is_refused() {
        let error = select(&["netwrok".to_owned()]).err().unwrap();
        assert!(error.hint().unwrap().contains("network"));
    }
}
