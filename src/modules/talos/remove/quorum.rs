//! The etcd of the control planes that stay, and whether it can do without some members.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::identify::{Leaver, Trace};
use crate::error::{Error, Result};
use crate::talos::api::{Cause, Client, Code, EtcdMember};
use crate::talos::cluster::{Cluster, etcd};

pub struct Etcd {
    pub members: Vec<EtcdMember>,
    /// The members that have answered, and have a leader.
    working: Vec<u64>,
    client: Client,
}

impl Etcd {
    /// `cluster` has only the nodes that stay.
    pub async fn read(cluster: &Cluster, patience: Duration) -> Result<Self> {
        let ask = |client: Client| async { etcd::view(&client).await.map(|view| (client, view)) };
        let (first, (client, view)) =
            cluster.ask_any_control_plane(patience, ask).await.map_err(|error| {
                Error::failed(format!("no control plane that stays has a working etcd: {error}")).with_hint(
                "if etcd has lost its quorum, run playbooks/talos_restore.yml; to wipe the whole cluster, \
                 playbooks/talos_reset.yml",
            )
            })?;
        let ids = |members: &[EtcdMember]| members.iter().map(|member| member.id).collect::<BTreeSet<_>>();
        let views = cluster.possible_control_planes().map(|node| async move {
            Some((node, etcd::view(&cluster.connect(&node.address).await.ok()?).await.ok()?))
        });
        let mut working = Vec::new();
        for (node, own) in join_all(views).await.into_iter().flatten() {
            if ids(&own.members).is_disjoint(&ids(&view.members)) {
                return Err(Error::failed(format!("{first} and {node} are in different etcd clusters"))
                    .with_hint("remove all the control planes of the outdated one together"));
            }
            working.push(own.id);
        }
        Ok(Self { members: view.members, working, client })
    }

    pub fn members_of<'a>(&'a self, leaver: &'a Leaver) -> impl Iterator<Item = &'a EtcdMember> {
        self.members.iter().filter(|member| leaver.owns(&Trace::of_member(member)))
    }

    pub async fn require_quorum_without(&self, cluster: &Cluster, leavers: &[&Leaver]) -> Result<()> {
        let leaving: Vec<_> =
            leavers.iter().flat_map(|it| self.members_of(it)).map(|member| member.id).collect();
        let staying: Vec<_> =
            self.members.iter().filter(|it| !it.is_learner && !leaving.contains(&it.id)).collect();
        let mut silent = Vec::new();
        for member in
            staying.iter().filter(|member| !leaving.is_empty() && !self.working.contains(&member.id))
        {
            if !etcd::answers(cluster, member).await {
                silent.push(member.hostname.as_str());
            }
        }
        let (all, left) = (staying.len(), staying.len() - silent.len());
        if left * 2 > all {
            return Ok(());
        }
        Err(Error::failed(format!("etcd would have {left} working members of {all}, which is no quorum"))
            .with_hint(format!("first repair or remove {}", silent.join(", "))))
    }

    /// Does nothing if etcd no longer lists it.
    pub async fn expel(cluster: &Cluster, leaver: &Leaver, timeout: Duration) -> Result<()> {
        let mut wait = cluster.wait(format!("etcd to drop {}", leaver.name()), timeout);
        loop {
            let etcd = Self::read(cluster, timeout).await?;
            let Some(member) = etcd.members_of(leaver).next() else { return Ok(()) };
            // etcd refuses while its members have been connected for only a few seconds.
            match etcd.client.remove_etcd_member(member.id).await {
                Ok(()) => wait.again(Error::failed("it is still listed")).await?,
                Err(failure) if failure.is_passing() || failure.cause == Cause::Refused(Code::Unknown) => {
                    wait.again(failure).await?;
                }
                Err(failure) => return Err(failure.into()),
            }
        }
    }
}
