//! `rplay.talos.record`: reads rplay's record of nodes, and clears it of machines that are gone.

use crate::error::Result;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::talos::cluster::{KnownNodes, Node};

pub const MODULE: Module = Module::resource::<Record>(
    "rplay.talos.record",
    "Give the `hostnames` in known-nodes.json, and forget nodes whose machines no longer exist",
    Place::Controller,
);

arguments! {
    struct Record {
        /// The record lies beside this file, which need not exist.
        talosconfig: String,
        /// Host names. Whatever is in maintenance mode at their addresses then gets their configs.
        forget: Vec<String> = default(""),
    }
}

impl Resource for Record {
    type Observed = (KnownNodes, Vec<Node>);
    type Plan = Self::Observed;

    async fn observe(&self, context: &Context) -> Result<Self::Observed> {
        let known = KnownNodes::beside(&context.local_path(&self.talosconfig));
        let nodes = known.nodes()?;
        Ok((known, nodes))
    }

    fn decide(&self, (known, nodes): Self::Observed) -> Result<Decision<Self::Plan>> {
        let (gone, kept): (Vec<_>, Vec<_>) =
            nodes.into_iter().partition(|node| self.forget.iter().any(|name| node.is_called(name)));
        let hostnames: Vec<_> = kept.into_iter().filter_map(|node| node.hostname).collect();
        let outcome = Outcome::ok().with("hostnames", hostnames);
        Ok(if gone.is_empty() { Decision::keep(outcome) } else { Decision::change((known, gone), outcome) })
    }

    async fn apply(&self, (known, gone): Self::Plan, _: &Call, _: &mut Outcome) -> Result<()> {
        for node in &gone {
            known.forget(node).await?;
        }
        Ok(())
    }
}
