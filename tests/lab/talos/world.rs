//! All the machines of a lab, their etcd, and the sequences that take them down and up.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use tokio::time::sleep;

use super::machine::{Machine, Stage, UpgradeFault};
use super::pki::{Listener, Pair};

/// Long enough for a client to see each stage of a boot.
const STEP: Duration = Duration::from_millis(60);

pub struct EtcdMember {
    pub id: u64,
    pub hostname: String,
    pub address: IpAddr,
}

pub struct World {
    pub machines: Vec<Machine>,
    /// The members of every etcd cluster that was ever started.
    pub etcd: Vec<Vec<EtcdMember>>,
    /// Lines such as `cp1 Bootstrap` for calls, and `cp1 down` or `cp1 up`.
    pub events: Vec<String>,
    /// Wakes the thread that runs the real Kubernetes, if the lab has one.
    pub kubernetes_wake: Option<mpsc::Sender<()>>,
    /// The nodes that the real Kubernetes knows.
    pub kubernetes_nodes: Vec<String>,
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
        result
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
            sleep(STEP).await;
            shared.change(|world| {
                world.stop(index);
                while_down(&mut world.machines[index]);
            });
            sleep(STEP).await;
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
            sleep(STEP).await;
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
            sleep(STEP).await;
            shared.change(|world| {
                let machine = &mut world.machines[index];
                machine.listen(None);
                // A machine that has Talos on its disk ignores the config's installer.
                if !std::mem::replace(&mut machine.installed, true) {
                    let installer = machine.saved.as_ref().unwrap().text_at("/machine/install/image");
                    machine.image = machine.image.replaced_by(installer);
                }
            });
            sleep(STEP).await;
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
            machine.running = machine.saved.clone();
            machine.stage = if machine.running.is_some() { Stage::Starting } else { Stage::Maintenance };
            if machine.running.is_none() {
                machine
                    .listen(Some(Listener::maintenance(machine.dhcp_address, machine.faults.clock_offset)));
            }
            machine.running.is_some()
        });
        if configured {
            while !self.change(|world| world.serve_config(index)) {
                sleep(STEP).await;
            }
            sleep(STEP).await;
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
        let offset = machine.faults.clock_offset;
        machine.listen(Some(Listener::configured(machine.address(), machine.hostname(), &authority, offset)));
        true
    }

    fn authority(&self, index: usize) -> Option<Pair> {
        let own = self.machines[index].running.as_ref()?;
        let others = self.machines.iter().filter(|other| other.stage == Stage::Up);
        let mut configs = [own].into_iter().chain(others.filter_map(|other| other.running.as_ref()));
        let signer = configs.find(|config| config.is_control_plane() && config.is_in_cluster_of(own))?;
        Some(signer.pair_at("/machine/ca"))
    }

    /// The members of the machine's etcd cluster that run, if they are a majority.
    pub fn quorum(&self, index: usize) -> Option<Vec<u64>> {
        let (cluster, _) = self.machines[index].etcd_data.filter(|_| self.machines[index].runs_etcd())?;
        let is_running = |id: &u64| {
            self.machines
                .iter()
                .any(|machine| machine.runs_etcd() && machine.etcd_data == Some((cluster, *id)))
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

    fn settle(&mut self) {
        let is_waiting = |machine: &Machine| machine.can_start_etcd() && machine.etcd_data.is_none();
        for index in 0..self.machines.len() {
            if is_waiting(&self.machines[index]) && std::mem::take(&mut self.machines[index].bootstrapping) {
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
        if let Some(wake) = &self.kubernetes_wake {
            let _ = wake.send(());
        }
    }
}
