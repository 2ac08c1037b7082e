//! Sees every change of the lab, and fails the test for harm that the test neither did nor expects.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    NoQuorum,
    /// In a cluster that has had one.
    NoApiServer,
}

/// Of one etcd cluster.
pub struct Vitals {
    pub has_quorum: bool,
    pub has_api_server: bool,
}

#[derive(Default)]
pub struct Watcher {
    pub expected: Vec<Harm>,
    pub violations: Vec<String>,
    present: BTreeSet<(usize, Harm)>,
    have_served: BTreeSet<usize>,
}

impl Watcher {
    /// Harm counts when it begins. With `is_excused`, it is the test's own doing.
    pub fn observe(&mut self, clusters: &[Vitals], is_excused: bool, events: &[String]) {
        let mut present = BTreeSet::new();
        self.have_served.retain(|cluster| *cluster < clusters.len());
        for (cluster, vitals) in clusters.iter().enumerate() {
            if vitals.has_api_server {
                self.have_served.insert(cluster);
            } else if self.have_served.contains(&cluster) {
                present.insert((cluster, Harm::NoApiServer));
            }
            if !vitals.has_quorum {
                present.insert((cluster, Harm::NoQuorum));
            }
        }
        for (_, harm) in present.difference(&self.present) {
            if !is_excused && !self.expected.contains(harm) {
                let is_action = |event: &&String| {
                    !["Version", "Resource", "Resources", "List", "Status"]
                        .iter()
                        .any(|read| event.ends_with(read))
                };
                let latest: Vec<_> = events.iter().rev().filter(is_action).take(8).collect();
                self.violations.push(format!("{harm:?}; the latest events, newest first: {latest:?}"));
            }
        }
        self.present = present;
    }
}
