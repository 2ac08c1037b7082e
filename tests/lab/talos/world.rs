//! All the machines of a lab, their etcd, and the sequences that take them down and up.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use tokio::time::sleep;

use super::components::{API_SERVER, Components};
use super::machine::{Machine, Stage, UpgradeFault};
use super::pki::{Listener, Pair};
use super::watcher::{Vitals, Watcher};

/// How often the lab looks for what has fallen due.
pub const TICK: Duration = Duration::from_millis(20);

pub struct EtcdMember {
    pub id: u64,
    pub hostname: String,
    pub address: IpAddr,
}

pub struct World {
    pub machines: Vec<Machine>,
    /// The members of every etcd cluster that was ever started.
    pub etcd: Vec<Vec<EtcdMember>>,
    pub data: super::snapshot::Data,
    /// Lines such as `cp1 Bootstrap` for calls, and `cp1 down` or `cp1 up`.
    pub events: Vec<String>,
    /// Wakes the thread that runs the real Kubernetes, if the lab has one.
    pub kubernetes_wake: Option<mpsc::Sender<()>>,
    /// The nodes that the real Kubernetes knows.
    pub kubernetes_nodes: Vec<String>,
    pub watcher: Watcher,
    /// Configs that pass without validation.
    pub accepted: Vec<String>,
}

#[derive(Clone)]
pub struct Shared {
    world: Arc<Mutex<World>>,
    pub runtime: tokio::runtime::Handle,
}

impl Shared {
    pub fn new(world: World, runtime: tokio::runtime::Handle) -> Self {
        Self { world: Arc::new(Mutex::new(world)), runtime }
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Changes the world, and lets etcd and Kubernetes react.
    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.lock();
        let result = change(&mut world);
        world.settle();
        world.watch(false);
        result
    }

    /// A change by the test's own hand, which the watcher does not hold against rplay.
    pub fn meddle<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.lock();
        let result = change(&mut world);
        world.watch(true);
        world.settle();
        world.watch(false);
        result
    }

    pub async fn keep_time(self) {
        loop {
            sleep(TICK).await;
            self.change(|_| {});
        }
    }

    async fn step(&self, index: usize) {
        let step = self.lock().machines[index].delays.step;
        sleep(step).await;
    }

    /// Answers as `stage` for a moment, goes down, does `while_down` to the machine, and boots.
    pub fn restart(
        &self,
        world: &mut World,
        index: usize,
        stage: Stage,
        while_down: impl FnOnce(&mut Machine) + Send + 'static,
    ) {
        let shared = self.clone();
        world.machines[index].stage = stage;
        let sequence = self.runtime.spawn(async move {
            shared.step(index).await;
            shared.change(|world| {
                world.stop(index);
                while_down(&mut world.machines[index]);
            });
            shared.step(index).await;
            shared.boot(index).await;
        });
        if let Some(earlier) = world.machines[index].sequence.replace(sequence.abort_handle()) {
            earlier.abort();
        }
    }

    /// Leaves maintenance mode with the config that has just been saved.
    pub fn install(&self, world: &mut World, index: usize) {
        let shared = self.clone();
        let machine = &mut world.machines[index];
        machine.stage = Stage::Installing;
        let sequence = self.runtime.spawn(async move {
            shared.step(index).await;
            shared.change(|world| {
                world.stop(index);
                let machine = &mut world.machines[index];
                machine.running = machine.saved.clone();
                // From 1.13 the API starts before the installer, so it answers ahead of the reboot.
                if machine.is_1_13_or_newer() {
                    machine.stage = Stage::Installing;
                    world.serve_config(index);
                }
            });
            shared.step(index).await;
            shared.change(|world| {
                let machine = &mut world.machines[index];
                machine.listen(None);
                if !machine.install() {
                    machine.saved = None;
                }
            });
            shared.step(index).await;
            shared.boot(index).await;
        });
        machine.sequence = Some(sequence.abort_handle());
    }

    async fn boot(&self, index: usize) {
        let configured = self.change(|world| {
            let machine = &mut world.machines[index];
            if let Some(image) = machine.next_image.take()
                && machine.faults.upgrade != Some(UpgradeFault::RollsBack)
            {
                machine.image = image;
            }
            machine.boots += 1;
            (machine.running, machine.booted_with) = (machine.saved.clone(), machine.saved.clone());
            machine.provision();
            machine.stage = if machine.running.is_some() { Stage::Starting } else { Stage::Maintenance };
            if machine.running.is_none() {
                machine.listen(Some(Listener::maintenance(machine.dhcp_address, machine.clock_offset())));
            }
            machine.running.is_some()
        });
        if configured {
            while !self.change(|world| world.serve_config(index)) {
                self.step(index).await;
            }
            self.step(index).await;
            self.change(|world| {
                world.machines[index].stage = Stage::Up;
                world.note(index, "up");
            });
        }
    }
}

impl World {
    pub fn index(&self, name: &str) -> usize {
        let found = self.machines.iter().position(|machine| machine.name == name);
        found.unwrap_or_else(|| panic!("the lab has no machine {name}"))
    }

    pub fn note(&mut self, index: usize, event: &str) {
        self.events.push(format!("{} {event}", self.machines[index].name));
    }

    pub fn stop(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        machine.listen(None);
        (machine.stage, machine.bootstrapping) = (Stage::Off, false);
        if machine.running.take().is_some() {
            self.note(index, "down");
        }
    }

    /// Opens the API with the running config's CA. A worker cannot until a control plane signs for it.
    pub fn serve_config(&mut self, index: usize) -> bool {
        let Some(authority) = self.authority(index) else { return false };
        let machine = &mut self.machines[index];
        let listener =
            Listener::configured(machine.address(), machine.hostname(), &authority, machine.clock_offset());
        let has_address = machine.running.as_ref().is_some_and(|config| config.fits(&machine.hardware));
        machine.listen(has_address.then_some(listener));
        true
    }

    /// A worker finds a control plane's trustd through discovery or at the endpoint. An endpoint that is no
    /// machine's address is a VIP, which takes etcd.
    fn authority(&self, index: usize) -> Option<Pair> {
        let own = self.machines[index].running.as_ref()?;
        if own.is_control_plane() {
            return Some(own.pair_at("/machine/ca"));
        }
        let signs = |other: usize| {
            let machine = &self.machines[other];
            let config = machine.running.as_ref().filter(|_| machine.stage == Stage::Up)?;
            let is_endpoint = own.endpoint().is_some_and(|endpoint| endpoint.ip() == machine.address());
            let is_found = own.has_discovery() || is_endpoint || self.quorum(other).is_some();
            (config.is_control_plane() && config.is_in_cluster_of(own) && is_found)
                .then(|| config.pair_at("/machine/ca"))
        };
        (0..self.machines.len()).find_map(signs)
    }

    pub fn serves_api(&self, index: usize) -> bool {
        self.machines[index].components.answers(API_SERVER) && self.quorum(index).is_some()
    }

    fn watch(&mut self, is_excused: bool) {
        let vitals = |cluster: usize| {
            let is_member =
                |index: &usize| self.machines[*index].etcd_data.is_some_and(|(own, _)| own == cluster);
            let members = || (0..self.machines.len()).filter(is_member);
            Vitals {
                has_quorum: members().any(|index| self.quorum(index).is_some()),
                has_api_server: members().any(|index| self.serves_api(index)),
            }
        };
        let clusters: Vec<_> = (0..self.etcd.len()).map(vitals).collect();
        self.watcher.observe(&clusters, is_excused, &self.events);
    }

    /// The members of the machine's etcd cluster that run, if they are a majority.
    pub fn quorum(&self, index: usize) -> Option<Vec<u64>> {
        let (cluster, _) = self.machines[index].etcd_data.filter(|_| self.machines[index].runs_etcd())?;
        let is_running = |id: &u64| {
            let is_heard = |machine| super::network::carries_etcd(&self.machines[index], machine);
            self.machines.iter().any(|machine| {
                machine.runs_etcd() && machine.etcd_data == Some((cluster, *id)) && is_heard(machine)
            })
        };
        let running: Vec<_> = self.etcd[cluster].iter().map(|member| member.id).filter(is_running).collect();
        (running.len() * 2 > self.etcd[cluster].len()).then_some(running)
    }

    /// A control plane of the same Talos cluster whose etcd has a quorum.
    pub fn working_control_plane(&self, index: usize) -> Option<usize> {
        let own = self.machines[index].running.as_ref()?;
        (0..self.machines.len()).find(|&other| {
            let config = self.machines[other].running.as_ref();
            config.is_some_and(|config| config.is_in_cluster_of(own)) && self.quorum(other).is_some()
        })
    }

    pub fn leave_etcd(&mut self, index: usize) {
        if let Some((cluster, id)) = self.machines[index].etcd_data.take() {
            self.etcd[cluster].retain(|member| member.id != id);
        }
    }

    fn join_etcd(&mut self, index: usize, cluster: usize) {
        let machine = &mut self.machines[index];
        let member = EtcdMember {
            id: rand::random(),
            hostname: machine.hostname().into(),
            address: machine.address(),
        };
        machine.etcd_data = Some((cluster, member.id));
        // Talos removes the member that an earlier installation of this host left behind.
        self.etcd[cluster].retain(|other| other.hostname != member.hostname);
        self.etcd[cluster].push(member);
    }

    fn run_controllers(&mut self, index: usize) {
        let has_etcd = self.quorum(index).is_some();
        let machine = &mut self.machines[index];
        let clock = time::OffsetDateTime::now_utc() + machine.clock_offset();
        let Some(config) = machine.running.as_ref().filter(|_| machine.stage == Stage::Up) else {
            return machine.components = Components::default();
        };
        machine.components.advance(config, has_etcd, &machine.delays, clock);
        if let Some((cluster, id)) = machine.etcd_data
            && let Some(member) = self.etcd[cluster].iter_mut().find(|member| member.id == id)
        {
            let held = [machine.address()].into_iter().chain(machine.floating_address);
            member.address = config.peer_address(held).unwrap_or(member.address);
        }
    }

    fn settle(&mut self) {
        let is_waiting = |machine: &Machine| machine.can_start_etcd() && machine.etcd_data.is_none();
        for index in 0..self.machines.len() {
            if is_waiting(&self.machines[index]) && std::mem::take(&mut self.machines[index].bootstrapping) {
                let machine = &mut self.machines[index];
                let snapshot = machine.uploaded.take_if(|_| machine.recovering);
                // The reply has long gone, so only the node's log tells of a snapshot that is absent or damaged.
                if machine.recovering && !snapshot.as_deref().is_some_and(super::snapshot::is_whole) {
                    continue;
                }
                self.data.origin = snapshot;
                self.etcd.push(Vec::new());
                self.join_etcd(index, self.etcd.len() - 1);
            }
        }
        for index in 0..self.machines.len() {
            if is_waiting(&self.machines[index])
                && let Some(other) = self.working_control_plane(index)
            {
                self.join_etcd(index, self.machines[other].etcd_data.unwrap().0);
            }
        }
        (0..self.machines.len()).for_each(|index| self.run_controllers(index));
        if let Some(wake) = &self.kubernetes_wake {
            let _ = wake.send(());
        }
    }
}
