//! Starts the real Kubernetes once etcd is bootstrapped, with the keys in the applied config, and keeps
//! its nodes in step with the machines. One real API server stands behind every control plane's.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use super::components::KUBELET;
use super::pki::Pair;
use super::world::{Shared, TICK, World};
use super::{address, server};
use crate::lab::kubernetes::{Cluster, KeyPair, Keys, Node, Options, forward};

const PORT: u16 = 6443;
/// How long the Node of a machine that is down stays Ready. As on a real cluster, a reboot can be quicker.
const GRACE: Duration = Duration::from_secs(5);

/// Runs until the world drops its end of `wake`.
pub fn follow(
    shared: &Shared,
    wake: &mpsc::Receiver<()>,
    cluster: &OnceLock<Arc<Cluster>>,
    (network, cilium_vip): ([u8; 3], bool),
) {
    let mut reported: HashMap<String, (Node, Instant)> = HashMap::new();
    while wake.recv().is_ok() {
        wake.try_iter().for_each(drop);
        if cluster.get().is_none() {
            let Some((options, endpoint)) = options(&shared.lock(), network, cilium_vip) else { continue };
            let server = SocketAddr::new(options.address, PORT);
            let started = cluster.get_or_init(|| Arc::new(Cluster::start(options)));
            shared.lock().data.real = Some((0, Arc::downgrade(started)));
            open_doors(shared, server, (!cilium_vip).then_some(endpoint));
        }
        let cluster = cluster.get().unwrap();
        if follow_new_etcd(shared, cluster) {
            // Its Nodes are absent or outdated, so each is reported anew, as running or as missed.
            reported.values_mut().for_each(|(node, _)| (node.boot_id, node.is_ready) = (String::new(), true));
        }
        let nodes = nodes(&shared.lock());
        for (name, node) in nodes {
            match (node, reported.get_mut(&name)) {
                (Some(node), before) => {
                    if before.is_none_or(|(before, _)| *before != node) {
                        cluster.register_node(&node);
                        shared.lock().kubernetes_nodes.push(name.clone());
                    }
                    reported.insert(name, (node, Instant::now()));
                }
                (None, Some((node, seen))) if node.is_ready && seen.elapsed() > GRACE => {
                    node.is_ready = false;
                    cluster.set_node_ready(&node.name, false);
                }
                (None, _) => {}
            }
        }
    }
}

/// The real etcd holds the data of the newest cluster: nothing, or the snapshot that it started from.
fn follow_new_etcd(shared: &Shared, cluster: &Arc<Cluster>) -> bool {
    let (newest, origin) = {
        let mut world = shared.lock();
        let Some(newest) = world.etcd.len().checked_sub(1) else { return false };
        if world.data.real.as_ref().is_some_and(|(held, _)| *held == newest) {
            return false;
        }
        world.kubernetes_nodes.clear();
        (newest, world.data.origin.clone())
    };
    cluster.replace_etcd(origin.as_deref());
    shared.lock().data.real = Some((newest, Arc::downgrade(cluster)));
    true
}

/// Each control plane's port is open while its API server answers. An endpoint that is no machine's address
/// moves between them, as a VIP does.
fn open_doors(shared: &Shared, server: SocketAddr, endpoint: Option<IpAddr>) {
    let world = shared.lock();
    for index in 0..world.machines.len() {
        shared.runtime.spawn(keep_door(shared.clone(), server, vec![index], None));
    }
    if endpoint.is_some_and(|endpoint| world.machines.iter().all(|machine| machine.address() != endpoint)) {
        shared.runtime.spawn(keep_door(
            shared.clone(),
            server,
            (0..world.machines.len()).collect(),
            endpoint,
        ));
    }
}

async fn keep_door(shared: Shared, server: SocketAddr, holders: Vec<usize>, vip: Option<IpAddr>) {
    let serves = |index: usize| {
        let world = shared.lock();
        world.serves_api(index) && world.data.real_of(&world.machines[index]).is_some()
    };
    loop {
        tokio::time::sleep(TICK).await;
        let Some(holder) = holders.iter().copied().find(|index| serves(*index)) else { continue };
        let address = vip.unwrap_or_else(|| shared.lock().machines[holder].address());
        let listener = server::bind(address, PORT).await.into_std().unwrap();
        let stops = async {
            while serves(holder) {
                tokio::time::sleep(TICK).await;
            }
        };
        tokio::select! {
            () = forward(listener, server) => {}
            () = stops => {}
        }
    }
}

/// Also gives the endpoint's address.
fn options(world: &World, network: [u8; 3], cilium_vip: bool) -> Option<(Options, IpAddr)> {
    let config = world.machines.iter().find(|machine| machine.runs_etcd())?.running.as_ref()?;
    let endpoint = config.endpoint().expect("a lab's endpoint is an IP address and a port");
    assert!(endpoint.ip().is_loopback(), "a config gave the lab the endpoint {endpoint}");
    let options = Options {
        address: address(network, 253),
        port: Some(PORT),
        keys: Keys {
            ca: key_pair(config.kubernetes_authority()),
            aggregator_ca: key_pair(config.aggregator_authority()),
            service_account_key: config.service_account_key(),
        },
        extra_names: (10..20).map(|host| address(network, host).to_string()).collect(),
        other_addresses: Vec::new(),
        cilium_vip: cilium_vip.then_some(endpoint),
    };
    Some((options, endpoint.ip()))
}

fn key_pair(pair: Pair) -> KeyPair {
    KeyPair { certificate: pair.certificate, key: pair.key }
}

/// Each machine's name, and its node while its kubelet reports.
fn nodes(world: &World) -> Vec<(String, Option<Node>)> {
    let node = |index: usize| {
        let machine = &world.machines[index];
        let kubelet =
            machine.components.processes.get(KUBELET).filter(|_| machine.components.answers(KUBELET))?;
        world
            .working_control_plane(index)
            .filter(|_| kubelet.settles.elapsed() > machine.delays.node_report)?;
        Some(Node {
            name: machine.hostname().to_owned(),
            address: machine.address(),
            control_plane: machine.is_control_plane(),
            kubelet_version: machine.running.as_ref()?.kubernetes_version().to_owned(),
            os_image: format!("Talos ({})", machine.image.version),
            boot_id: machine.boot_id(),
            is_ready: !machine.faults.never_ready,
        })
    };
    world.machines.iter().enumerate().map(|(index, machine)| (machine.name.clone(), node(index))).collect()
}
