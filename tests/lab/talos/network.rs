//! A machine's network: configs that are tried and taken back, its firewall, and the calls that it passes on.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use serde_json::Value;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::config::Config;
use super::machine::{Machine, Stage};
use super::server::PORT;
use super::wire::{Code, Status, refuse};
use super::world::{Shared, World};

#[derive(Default)]
pub struct Network {
    revert: Option<AbortHandle>,
    /// The config whose network is in force, while the controllers have yet to act on a newer one.
    outgoing: Option<Config>,
    /// The nodes that it has failed to dial, with the error that it repeats until it dials again.
    backoff: HashMap<String, (Instant, Status)>,
    /// When etcd will have found the others again, after a network that cut it off.
    rejoins: Option<Instant>,
    /// Whether this boot has seen a config taken back.
    pub reverted_in: Option<u32>,
}

impl Network {
    pub fn cancel_revert(&mut self) {
        self.revert.take().inspect(|timer| timer.abort());
    }
}

/// Makes `config` the running one. The network follows a moment later, so the old one still answers.
pub fn run_config(shared: &Shared, world: &mut World, index: usize, config: Config) {
    let machine = &mut world.machines[index];
    let outgoing = machine.running.replace(config);
    machine.network.outgoing = machine.network.outgoing.take().or(outgoing);
    machine.provision();
    let (later, boot, lag) = (shared.clone(), machine.boots, machine.delays.controllers);
    shared.runtime.spawn(async move {
        sleep(lag).await;
        later.change(|world| {
            let machine = &mut world.machines[index];
            if machine.network.outgoing.take().is_some_and(|config| has_jumbo_frames(&config)) {
                machine.network.rejoins = Some(Instant::now() + machine.delays.rejoin);
            }
            let fits = machine.running.as_ref().is_some_and(|config| config.fits(&machine.hardware));
            let held = machine.listener.borrow().as_ref().map(|listener| listener.address);
            if is_still_up(machine, boot) && held != fits.then(|| machine.address()) {
                world.serve_config(index);
            }
        });
    });
}

/// Back to what runs now, even if that is being tried itself.
pub fn revert_after(shared: &Shared, world: &mut World, index: usize, length: Duration) {
    let machine = &mut world.machines[index];
    machine.network.cancel_revert();
    let (later, boot, previous) = (shared.clone(), machine.boots, machine.running.clone().unwrap());
    let timer = shared.runtime.spawn(async move {
        sleep(length).await;
        later.change(|world| {
            if is_still_up(&world.machines[index], boot) {
                world.machines[index].network.reverted_in = Some(boot);
                world.note(index, "reverts");
                run_config(&later, world, index, previous);
            }
        });
    });
    machine.network.revert = Some(timer.abort_handle());
}

fn is_still_up(machine: &Machine, boot: u32) -> bool {
    machine.boots == boot && machine.running.is_some()
}

fn in_force(machine: &Machine) -> Option<&Config> {
    machine.network.outgoing.as_ref().or(machine.running.as_ref()).filter(|_| machine.stage != Stage::Off)
}

/// Whether a new connection from `source` reaches the machine's API.
pub fn admits(machine: &Machine, source: IpAddr) -> bool {
    let is_node = source != IpAddr::from([127, 0, 0, 1]);
    (is_node || !machine.faults.out_of_reach)
        && in_force(machine).is_none_or(|config| lets_in(config, source))
}

fn lets_in(config: &Config, source: IpAddr) -> bool {
    let has_port = |rule: &&Value| {
        rule["portSelector"]["ports"].as_array().unwrap().iter().any(|ports| {
            let text = ports.as_str().map_or_else(|| ports.to_string(), str::to_owned);
            let (low, high) = text.split_once('-').unwrap_or((&text, &text));
            (low.parse().unwrap()..=high.parse().unwrap()).contains(&PORT)
        })
    };
    let holds =
        |subnet: &Value| subnet.as_str().is_some_and(|it| it.parse::<IpNet>().unwrap().contains(&source));
    let has_source = |rule: &Value| {
        let entries = rule["ingress"].as_array().unwrap();
        entries.iter().any(|entry| holds(&entry["subnet"]))
            && !entries.iter().any(|entry| holds(&entry["except"]))
    };
    let mut rules = config.of_kind("NetworkRuleConfig").filter(has_port);
    match config.of_kind("NetworkDefaultActionConfig").any(|default| default["ingress"] == "block") {
        true => rules.any(has_source),
        false => rules.all(has_source),
    }
}

/// The lab's switch drops jumbo frames. The API's small calls still get through, and etcd's traffic does not.
pub fn carries_etcd(one: &Machine, other: &Machine) -> bool {
    let is_connected = |machine: &Machine| {
        in_force(machine).is_none_or(|config| config.fits(&machine.hardware) && !has_jumbo_frames(config))
            && machine.network.rejoins.is_none_or(|moment| moment <= Instant::now())
    };
    one.name == other.name || (is_connected(one) && is_connected(other))
}

fn has_jumbo_frames(config: &Config) -> bool {
    config.of_kind("LinkConfig").any(|link| link["mtu"].as_u64().is_some_and(|mtu| mtu > 1500))
}

/// The machine that answers a call which `relay` has been asked to pass on to `target`.
pub fn route(world: &mut World, relay: usize, target: &str) -> Result<usize, Status> {
    let is_target = |machine: &Machine| {
        let held = machine.listener.borrow().as_ref().map(|listener| listener.address.to_string());
        held.is_some_and(|held| held == target) || (machine.running.is_some() && machine.hostname() == target)
    };
    let found = world.machines.iter().position(is_target);
    let own = &world.machines[relay];
    if found == Some(relay) || (own.is_control_plane() && ["localhost", "127.0.0.1"].contains(&target)) {
        return Ok(relay);
    }
    if !own.is_control_plane() {
        return refuse(Code::PermissionDenied, "no request forwarding");
    }
    if target.is_empty() || target.parse::<std::net::SocketAddr>().is_ok() {
        return refuse(Code::Internal, format!("invalid target {target:?}"));
    }
    if let Some((_, status)) = own.network.backoff.get(target).filter(|(until, _)| Instant::now() < *until) {
        return Err(status.clone());
    }
    let is_ours = |machine: &Machine| {
        machine.running.as_ref().zip(own.running.as_ref()).is_some_and(|(its, own)| its.is_in_cluster_of(own))
    };
    let dial = format!("Error while dialing: dial tcp {target}:{PORT}");
    let reason = match found.map(|index| (index, &world.machines[index])) {
        None => format!("{dial}: connect: connection refused"),
        Some((_, machine)) if !admits(machine, own.address()) => format!("{dial}: i/o timeout"),
        Some((index, machine)) if is_ours(machine) => {
            world.note(index, "relayed");
            return Ok(index);
        }
        Some(_) => "authentication handshake failed: tls: failed to verify certificate: x509: certificate \
                    signed by unknown authority"
            .to_owned(),
    };
    let status = Status(Code::Unavailable, format!("connection error: desc = \"transport: {reason}\""));
    let until = Instant::now() + own.delays.refresh;
    world.machines[relay].network.backoff.insert(target.to_owned(), (until, status.clone()));
    Err(status)
}
