//! How far work that takes nodes in turn has got. However it ends early, the user is told.

use crate::error::{Error, Result};
use crate::talos::cluster::{Cluster, Node};
use crate::warnings::warn;

pub struct Course<'a> {
    /// Such as `the upgrade`.
    work: &'static str,
    cluster: &'a Cluster,
    nodes: Vec<&'a Node>,
    done: usize,
    has_failed: bool,
}

impl<'a> Course<'a> {
    pub fn new(work: &'static str, cluster: &'a Cluster, nodes: Vec<&'a Node>) -> Self {
        Self { work, cluster, nodes, done: 0, has_failed: false }
    }

    /// Takes the result for the next node.
    pub fn record<T>(&mut self, result: Result<T>) -> Result<T> {
        self.has_failed = result.is_err();
        let value = result.map_err(|error| error.context(self.account("stopped")))?;
        self.done += 1;
        Ok(value)
    }

    fn account(&self, verb: &str) -> String {
        let names = |nodes: &[&Node]| match nodes {
            [] => "none".to_owned(),
            _ => nodes.iter().map(|node| node.name()).collect::<Vec<_>>().join(", "),
        };
        let (done, rest) = self.nodes.split_at(self.done);
        let (present, untouched) = rest.split_at(rest.len().min(1));
        let mut lists = format!("done: {}; untouched: {}", names(done), names(untouched));
        let is_cordoned = |node: &&Node| self.cluster.known.get(node).is_ok_and(|record| record.cordoned);
        let cordoned: Vec<_> = self.cluster.nodes.iter().filter(is_cordoned).collect();
        if !cordoned.is_empty() {
            lists += &format!("; left cordoned until the next run: {}", names(&cordoned));
        }
        format!("{} {verb} at {} ({lists})", self.work, names(present))
    }
}

/// A signal ends a task by dropping it.
impl Drop for Course<'_> {
    fn drop(&mut self) {
        if self.done < self.nodes.len() && !self.has_failed {
            let hint = "that node may still be restarting; run the same command again to finish";
            warn(Error::failed(self.account("was interrupted")).with_hint(hint));
        }
    }
}
