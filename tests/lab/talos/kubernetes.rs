//! Starts the real Kubernetes once etcd is bootstrapped, with the keys in the applied config, and keeps
//! its nodes in step with the machines.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, mpsc};

use super::config::Config;
use super::machine::Stage;
use super::world::{Shared, World};
use crate::lab::kubernetes::{Cluster, KeyPair, Keys, Node, Options};

const PORT: u16 = 6443;

/// Runs until the world drops its end of `wake`.
pub fn follow(
    shared: &Shared,
    wake: &mpsc::Receiver<()>,
    cluster: &OnceLock<Arc<Cluster>>,
    cilium_vip: bool,
) {
    let mut reported = HashMap::new();
    while wake.recv().is_ok() {
        wake.try_iter().for_each(drop);
        if cluster.get().is_none() {
            let Some(options) = options(&shared.lock(), cilium_vip) else { continue };
            cluster.get_or_init(|| Arc::new(Cluster::start(options)));
        }
        let (cluster, nodes) = (cluster.get().unwrap(), nodes(&shared.lock()));
        for (name, node) in nodes {
            let state = node
                .as_ref()
                .map(|node| (node.name.clone(), node.kubelet_version.clone(), node.os_image.clone()));
            match (&node, reported.insert(name.clone(), state.clone()).flatten()) {
                (_, before) if before == state => {}
                (Some(node), _) => {
                    cluster.register_node(node);
                    cluster.set_node_ready(&node.name, true);
                    shared.lock().kubernetes_nodes.push(name);
                }
                (None, before) => cluster.set_node_ready(&before.unwrap().0, false),
            }
        }
    }
}

fn options(world: &World, cilium_vip: bool) -> Option<Options> {
    let config = world.machines.iter().find(|machine| machine.runs_etcd())?.running.as_ref()?;
    let endpoint = config.text_at("/cluster/controlPlane/endpoint").trim_start_matches("https://");
    let endpoint: SocketAddr = endpoint.parse().expect("a lab's endpoint is an IP address and a port");
    assert!(endpoint.ip().is_loopback(), "a config gave the lab the endpoint {endpoint}");
    let control_planes = world.machines.iter().filter(|machine| machine.is_control_plane());
    let others: Vec<_> = control_planes.map(|machine| SocketAddr::new(machine.address(), PORT)).collect();
    let address = if cilium_vip { others[0] } else { endpoint };
    Some(Options {
        address: address.ip(),
        port: Some(address.port()),
        keys: Keys {
            ca: key_pair(config, "/cluster/ca"),
            aggregator_ca: key_pair(config, "/cluster/aggregatorCA"),
            service_account_key: config.pem_at("/cluster/serviceAccount/key"),
        },
        extra_names: others.iter().map(|other| other.ip().to_string()).collect(),
        other_addresses: others,
        cilium_vip: cilium_vip.then_some(endpoint),
    })
}

fn key_pair(config: &Config, pointer: &str) -> KeyPair {
    let pair = config.pair_at(pointer);
    KeyPair { certificate: pair.certificate, key: pair.key }
}

/// Each machine's name, and its node while its kubelet runs.
fn nodes(world: &World) -> Vec<(String, Option<Node>)> {
    let node = |index: usize| {
        let machine = &world.machines[index];
        let config = machine.running.as_ref().filter(|_| machine.stage == Stage::Up)?;
        world.working_control_plane(index)?;
        Some(Node {
            name: machine.hostname().to_owned(),
            address: machine.address(),
            control_plane: machine.is_control_plane(),
            kubelet_version: config.kubernetes_version().to_owned(),
            os_image: format!("Talos ({})", machine.image.version),
        })
    };
    world.machines.iter().enumerate().map(|(index, machine)| (machine.name.clone(), node(index))).collect()
}
