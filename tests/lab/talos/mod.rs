//! Simulated Talos machines, each on its own loopback address at port 50000.
//!
//! Real: TLS, gRPC, `talosctl validate --strict` on every config, and (if asked for) the Kubernetes that
//! bootstrap starts. Simulated: installing, booting, Talos's services and etcd's membership.
//!
//! A lab fails its test, when it is dropped, if rplay has cost it its quorum or its last API server, or has
//! used the other cluster that `~/.kube/config` names.
//!
//! ```text
//! let lab = TalosLab::start(Options { kubernetes: true, ..Options::default() });
//! let project = Project::site();
//! lab.configure(&project);
//! project.rplay(&["playbooks/talos_phase_a.yml"]).succeeds();
//! ```

mod actions;
mod api;
mod components;
mod config;
mod delays;
mod hardware;
mod kubernetes;
mod layout;
mod logs;
mod machine;
mod manifests;
mod network;
mod pki;
mod power;
mod repair;
mod resources;
mod server;
mod snapshot;
mod watcher;
mod wire;
mod world;

use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rand::SeedableRng;

use super::charts::KUBE_VIP;
use super::kubernetes::{Cluster, Stranger};
use crate::support::Project;
use config::Config;
use delays::Delays;
pub use hardware::Disk;
pub use machine::{Faults, Machine, Mishap, Stage, UpgradeFault};
pub use power::Power;
pub use watcher::Harm;
pub use wire::{Code, Status};
use world::{Shared, World};

pub const CLUSTER_NAME: &str = "noble";
/// The version of the lab's real API server.
pub const KUBERNETES_VERSION: &str = "v1.34.3";

#[derive(Clone, Copy)]
pub struct Options {
    pub talos_version: &'static str,
    /// Named cp1, cp2 and so on.
    pub control_planes: u8,
    /// Named worker1, worker2 and so on.
    pub workers: u8,
    /// Whether bootstrap starts a real Kubernetes, which takes many seconds.
    pub kubernetes: bool,
    /// Whether the talconfig moves each node away from the address that it has in maintenance mode.
    pub static_addresses: bool,
    /// Whether the endpoint is an address of Cilium's, and so is down until Cilium announces it.
    pub cilium_vip: bool,
    /// Gives each machine delays of its own.
    pub seed: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            talos_version: "v1.12.6",
            control_planes: 3,
            workers: 1,
            kubernetes: false,
            static_addresses: false,
            cilium_vip: false,
            seed: None,
        }
    }
}

pub struct TalosLab {
    options: Options,
    network: [u8; 3],
    shared: Shared,
    runtime: Option<tokio::runtime::Runtime>,
    cluster: Arc<OnceLock<Arc<Cluster>>>,
    cluster_keeper: Option<JoinHandle<()>>,
    pub stranger: Stranger,
    /// Keeps other labs out of this network.
    _claim: TcpListener,
}

impl TalosLab {
    /// Returns once every machine waits in maintenance mode.
    pub fn start(options: Options) -> Self {
        let (network, claim) = claim_network();
        let control_planes = (1..=options.control_planes).map(|number| (format!("cp{number}"), 10 + number));
        let workers = (1..=options.workers).map(|number| (format!("worker{number}"), 20 + number));
        let mut random = options.seed.map(rand::rngs::StdRng::seed_from_u64);
        let machines = control_planes.chain(workers).map(|(name, host)| {
            let host = if options.static_addresses { host + 100 } else { host };
            let delays = random.as_mut().map(Delays::drawn).unwrap_or_default();
            Machine { delays, ..Machine::new(name, address(network, host), options.talos_version) }
        });
        let (wake, woken) = mpsc::channel();
        let world = World {
            machines: machines.collect(),
            etcd: Vec::new(),
            data: Default::default(),
            events: Vec::new(),
            kubernetes_wake: options.kubernetes.then_some(wake),
            kubernetes_nodes: Vec::new(),
            watcher: Default::default(),
            accepted: Vec::new(),
        };
        let count = world.machines.len();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let shared = Shared::new(world, runtime.handle().clone());
        for index in 0..count {
            runtime.spawn(server::serve(shared.clone(), index));
        }
        runtime.spawn(shared.clone().keep_time());
        let (cluster, stranger) = (Arc::new(OnceLock::new()), Stranger::start());
        let cluster_keeper = options.kubernetes.then(|| {
            let (shared, cluster) = (shared.clone(), cluster.clone());
            std::thread::spawn(move || {
                kubernetes::follow(&shared, &woken, &cluster, (network, options.cilium_vip))
            })
        });
        let lab = Self {
            options,
            network,
            shared,
            runtime: Some(runtime),
            cluster,
            cluster_keeper,
            stranger,
            _claim: claim,
        };
        lab.start_afresh();
        lab
    }

    /// Writes the lab's talconfig and variables into a copy of the shipped site.
    pub fn configure(&self, project: &Project) {
        let mut variables = String::from("noble_talos_offline: true\n");
        if !self.options.kubernetes {
            variables += "noble_talos_check_kubernetes: false\nnoble_talos_drain: false\n";
        }
        project.write("talos/talconfig.yaml", self.talconfig(&self.names()));
        project.write("inventory/host_vars/localhost/talos.yml", variables);
        self.stranger.become_default_of(project);
    }

    /// A talconfig for some of the machines. More top-level keys can be appended to it.
    pub fn talconfig(&self, names: &[impl AsRef<str>]) -> String {
        let mut text = format!(
            "clusterName: {CLUSTER_NAME}\ntalosVersion: {}\nkubernetesVersion: {KUBERNETES_VERSION}\n\
             endpoint: {}\ncniConfig:\n  name: none\nnodes:\n",
            self.options.talos_version,
            self.endpoint(),
        );
        let own = format!("[127.0.0.0/8, '!{KUBE_VIP}/32']");
        for name in names.iter().map(AsRef::as_ref) {
            let (address, control_plane) = (self.address(name), name.starts_with("cp"));
            text += &format!("  - hostname: {name}\n    ipAddress: {address}\n");
            text += &format!("    controlPlane: {control_plane}\n    installDisk: /dev/sda\n");
            if self.options.kubernetes && control_plane && config::minor(self.options.talos_version) >= 14 {
                text += &format!(
                    "    patches:\n      - |-\n        cluster: {{etcd: {{advertisedSubnets: {own}}}}}\n      - |-\n        \
                     {{apiVersion: v1alpha1, kind: KubeNodeConfig, nodeIP: {{validSubnets: {own}}}}}\n      - |-\n        \
                     {{apiVersion: v1alpha1, kind: KubeAPIServerConfig, certExtraSANs: [{KUBE_VIP}]}}\n"
                );
            } else if self.options.kubernetes && control_plane {
                text += &format!(
                    "    patches:\n      - |-\n        machine: {{kubelet: {{nodeIP: {{validSubnets: {own}}}}}}}\n        \
                     cluster: {{etcd: {{advertisedSubnets: {own}}}, apiServer: {{certSANs: [{KUBE_VIP}]}}}}\n"
                );
            }
            if self.options.static_addresses {
                text += &format!(
                    "    networkInterfaces:\n      - interface: eth0\n        addresses: [{address}/24]\n"
                );
            }
        }
        text
    }

    pub fn names(&self) -> Vec<String> {
        self.shared.lock().machines.iter().map(|machine| machine.name.clone()).collect()
    }

    /// The machine's address in the talconfig.
    pub fn address(&self, name: &str) -> String {
        let IpAddr::V4(dhcp) = self.machine(name, |machine| machine.dhcp_address) else { unreachable!() };
        address(self.network, dhcp.octets()[3] % 100).to_string()
    }

    /// An address of the machines' network. Their endpoint is at 10.
    pub fn network_address(&self, host: u8) -> String {
        address(self.network, host).to_string()
    }

    pub fn endpoint(&self) -> String {
        format!("https://{}:6443", self.network_address(10))
    }

    /// The real Kubernetes. Waits for bootstrap to have started it.
    pub fn kubernetes(&self) -> Arc<Cluster> {
        wait_until("Kubernetes runs", || self.cluster.get().is_some());
        self.cluster.get().unwrap().clone()
    }

    /// Reads or alters one machine.
    pub fn machine<T>(&self, name: &str, visit: impl FnOnce(&mut Machine) -> T) -> T {
        self.shared.meddle(|world| {
            let index = world.index(name);
            visit(&mut world.machines[index])
        })
    }

    pub fn faults(&self, name: &str, set: impl FnOnce(&mut Faults)) {
        self.machine(name, |machine| set(&mut machine.faults));
    }

    /// Makes `mishap` strike the machine's next call of `method`.
    pub fn arrange(&self, name: &str, method: &str, mishap: Mishap) {
        self.faults(name, |faults| faults.mishaps.push((method.to_owned(), mishap)));
    }

    /// Lets the nodes take this config without judging it.
    pub fn accept(&self, config: &str) {
        self.shared.lock().accepted.push(config.to_owned());
    }

    /// What the machine's console shows in maintenance mode.
    pub fn fingerprint(&self, name: &str) -> String {
        self.machine(name, |machine| machine.listener.borrow().as_ref().unwrap().fingerprint.clone())
    }

    pub fn power(&self) -> Power {
        Power { shared: self.shared.clone(), cluster: self.cluster.clone() }
    }

    pub fn power_off(&self, name: &str) {
        self.shared.meddle(|world| {
            let index = world.index(name);
            world.machines[index].sequence.take().inspect(|sequence| sequence.abort());
            world.stop(index);
        });
    }

    /// Switches the machine off, does `alter` to it, and waits until it has booted.
    pub fn power_cycle(&self, name: &str, alter: impl FnOnce(&mut Machine) + Send + 'static) {
        self.begin_power_cycle(name, alter);
        self.wait_for_boot(name);
    }

    pub fn begin_power_cycle(&self, name: &str, alter: impl FnOnce(&mut Machine) + Send + 'static) {
        self.power_off(name);
        self.shared.meddle(|world| self.shared.restart(world, world.index(name), Stage::Off, alter));
    }

    pub fn wait_for_boot(&self, name: &str) {
        let has_booted = |machine: &mut Machine| {
            machine.listening && [Stage::Maintenance, Stage::Up].contains(&machine.stage)
        };
        wait_until(&format!("{name} has booted"), || self.machine(name, has_booted));
    }

    pub fn move_to_another_cluster(&self, name: &str) {
        self.power_cycle(name, |machine| machine.saved = Some(Config::of_another_cluster()));
    }

    /// Gives every machine an empty disk, and forgets what has happened.
    pub fn start_afresh(&self) {
        let names = self.names();
        names.iter().for_each(|name| self.power_off(name));
        self.shared.meddle(|world| {
            for index in 0..names.len() {
                let machine = &mut world.machines[index];
                machine.wipe();
                (machine.hardware.partitions, machine.faults) = (Vec::new(), Faults::default());
                self.shared.restart(world, index, Stage::Off, |_| {});
            }
            world.etcd.clear();
            world.events.clear();
        });
        names.iter().for_each(|name| self.wait_for_boot(name));
    }

    /// The sorted member names of every etcd cluster that was ever started.
    pub fn etcd_clusters(&self) -> Vec<Vec<String>> {
        let mut clusters = Vec::new();
        for members in &self.shared.lock().etcd {
            let mut names: Vec<_> = members.iter().map(|member| member.hostname.clone()).collect();
            names.sort();
            clusters.push(names);
        }
        clusters
    }

    /// The snapshot that the newest etcd cluster was started from.
    pub fn etcd_origin(&self) -> Option<Vec<u8>> {
        self.shared.lock().data.origin.clone()
    }

    /// What has happened, in order: calls such as `cp1 Bootstrap`, and `cp1 down`, `cp1 up`, `cp1 hangs`.
    /// With `kinds`, only those events.
    pub fn events(&self, kinds: &[&str]) -> Vec<String> {
        let is_wanted =
            |event: &&String| kinds.is_empty() || kinds.contains(&event.split_once(' ').unwrap().1);
        self.shared.lock().events.iter().filter(is_wanted).cloned().collect()
    }

    /// The address at which the other members reach the machine's etcd.
    pub fn peer_address(&self, name: &str) -> String {
        let (cluster, id) = self.machine(name, |machine| machine.etcd_data.unwrap());
        self.shared.lock().etcd[cluster].iter().find(|member| member.id == id).unwrap().address.to_string()
    }

    pub fn has_quorum(&self, name: &str) -> bool {
        let world = self.shared.lock();
        world.quorum(world.index(name)).is_some()
    }

    /// Whether the machine's API server answers now, whatever Talos reports.
    pub fn serves_api(&self, name: &str) -> bool {
        let world = self.shared.lock();
        world.serves_api(world.index(name))
    }

    /// Tells the watcher that the test is about to ask for an outage, as a lone control plane's reboot is.
    pub fn expect_outage(&self) {
        self.shared.lock().watcher.expected = vec![Harm::NoQuorum, Harm::NoApiServer];
    }

    pub fn expect(&self, harm: Harm) {
        self.shared.lock().watcher.expected.push(harm);
    }

    /// What the watcher has held against rplay since the last call.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.lock().watcher.violations)
    }

    #[track_caller]
    pub fn assert_unharmed(&self) {
        assert_eq!(self.take_violations(), [""; 0], "the watcher saw harm");
        self.stranger.assert_untouched();
    }

    pub fn forget_events(&self) {
        self.shared.lock().events.clear();
    }
}

impl Drop for TalosLab {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_timeout(Duration::from_secs(30));
        self.shared.lock().kubernetes_wake = None;
        let _ = self.cluster_keeper.take().map(JoinHandle::join);
        if !std::thread::panicking() {
            self.assert_unharmed();
        }
    }
}

fn address([a, b, c]: [u8; 3], host: u8) -> IpAddr {
    Ipv4Addr::new(a, b, c, host).into()
}

fn claim_network() -> ([u8; 3], TcpListener) {
    let claim = |_| {
        let network = [127, rand::random_range(16..=250), rand::random()];
        Some((network, TcpListener::bind((address(network, 254), server::PORT)).ok()?))
    };
    (0..100).find_map(claim).expect("the Talos lab needs port 50000 free on a 127.x.y.0/24 network")
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
