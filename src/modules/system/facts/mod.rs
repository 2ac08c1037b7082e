//! Facts about a host. Each collector names what it must know, all of that is fetched in one batch,
//! and pure functions turn it into Ansible's facts.

mod collector;
mod devices;
pub mod distribution;
mod hardware;
pub mod interpreter;
mod local;
mod lvm;
mod network;
pub mod platform;
mod releases;
mod settings;
mod snapshot;
mod storage;
mod virtualization;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::try_join;

use crate::error::Result;
use crate::modules::Context;
use crate::value::Map;
use snapshot::{Probe, Snapshot};

/// Facts by their names in `ansible_facts`, and warnings about those that could not be had.
pub async fn gather(
    context: &Context,
    subsets: &[String],
    local_folder: &str,
    limit: Duration,
) -> Result<(Map, Vec<String>)> {
    let host = &context.observer;
    let collectors = collector::select(subsets)?;
    let mut probes: BTreeSet<_> = collectors.iter().flat_map(|collector| collector.probes).cloned().collect();
    let mut snapshot = Snapshot::default();
    if collectors.iter().any(|collector| matches!(collector.names[0], "platform" | "python")) {
        snapshot.pythons = interpreter::candidates(context)?;
        probes.insert(Probe::Python(snapshot.pythons.clone()));
    }
    let wants_local = collectors.iter().any(|collector| collector.names == ["local"]);
    let local = async {
        if wants_local { local::gather(host, local_folder, limit).await.map(Some) } else { Ok(None) }
    };
    let ((), local) = try_join!(snapshot.add(host, probes, limit), local)?;
    let follow_up = collectors.iter().flat_map(|collector| (collector.follow_up)(&snapshot)).collect();
    snapshot.add(host, follow_up, limit).await?;
    if !context.environment.is_empty() {
        Arc::make_mut(&mut snapshot.login).environment.extend(context.environment.iter().cloned());
    }

    let mut facts = Map::new();
    for collector in collectors {
        (collector.collect)(&snapshot, &mut facts);
    }
    if let Some((local, warnings)) = local {
        facts.insert("local", local);
        snapshot.warnings.extend(warnings);
    }
    Ok((facts, snapshot.warnings))
}

/// `pkg_mgr` or `service_mgr`: as gathered earlier, or else asked for now.
pub async fn manager(context: &Context, name: &str) -> Result<String> {
    if let Some(known) = context.fact(name) {
        return Ok(known.to_string());
    }
    Ok(subset(context, name).await?.get(name).map(ToString::to_string).unwrap_or_default())
}

/// One subset of facts, for another module's use.
pub async fn subset(context: &Context, name: &str) -> Result<Map> {
    let subsets = ["!min".to_owned(), name.to_owned()];
    Ok(gather(context, &subsets, "", Duration::from_secs(30)).await?.0)
}
