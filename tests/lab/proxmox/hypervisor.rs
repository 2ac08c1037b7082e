//! Makes the Talos lab's machines the guests of the same names: they run while Proxmox says so.
//!
//! A machine that halts stops its VM, which HA starts again. One whose VM is deleted loses its disks.
//! A guest that `hangs` has a process, but does not boot. Its disks are named in reverse, as Linux may name them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use super::{ProxmoxApi, visit_state};
use crate::lab::talos::{Disk, Power, TalosLab};

const PATHS: [&str; 3] = ["/dev/sda", "/dev/sdb", "/dev/sdc"];

pub struct Hypervisor {
    stop: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
    events: Arc<Mutex<Vec<String>>>,
}

impl Hypervisor {
    /// Switches every machine off, until it has a VM that runs.
    pub fn start(api: &ProxmoxApi, talos: &TalosLab) -> Self {
        let mut boots = HashMap::new();
        for name in talos.names() {
            talos.power_off(&name);
            let address = talos.machine(&name, |machine| machine.dhcp_address.to_string());
            api.state(|state| state["dhcp"][&name] = json!(address));
            boots.insert(name, None);
        }
        let (file, power, events) = (api.state_file.clone(), talos.power(), Arc::<Mutex<_>>::default());
        let ((stop, stopped), log) = (mpsc::channel(), events.clone());
        let thread = std::thread::spawn(move || {
            let mut ids = HashMap::new();
            while stopped.recv_timeout(Duration::from_millis(30)) == Err(mpsc::RecvTimeoutError::Timeout) {
                let guests = visit_state(&file, |state| {
                    let guests = state["guests"].as_object_mut().unwrap();
                    guests.values_mut().for_each(|guest| notice_halt(guest, &boots, &power));
                    guests.clone()
                });
                // The first VM of a name is the machine. Any other only shares the name.
                for (id, guest) in &guests {
                    if let Some(name) = guest["config"]["name"].as_str().filter(|it| boots.contains_key(*it))
                    {
                        ids.entry(name.to_owned()).or_insert_with(|| id.clone());
                    }
                }
                ids.retain(|name, id| {
                    let gone = json!({"config": {"name": name}});
                    follow(guests.get(id).unwrap_or(&gone), &mut boots, &power, &log);
                    if !guests.contains_key(id) {
                        power.discard_disks(name);
                    }
                    guests.contains_key(id)
                });
            }
        });
        Self { stop: Some(stop), thread: Some(thread), events }
    }

    /// Since the last call: `cp1 off`, `cp1 off, drained` and `cp1 on`.
    pub fn take_events(&self) -> Vec<String> {
        std::mem::take(&mut self.events.lock().unwrap())
    }
}

fn notice_halt(guest: &mut Value, boots: &HashMap<String, Option<u64>>, power: &Power) {
    let name = guest["config"]["name"].as_str().unwrap_or_default();
    if boots.get(name).is_some_and(Option::is_some) && guest["status"] == "running" && power.take_halt(name) {
        guest["status"] = json!("stopped");
        if guest["ha"] == "started" && guest["ha_request"].is_null() {
            guest["starting"] = json!(2);
        }
    }
}

fn follow(guest: &Value, boots: &mut HashMap<String, Option<u64>>, power: &Power, log: &Mutex<Vec<String>>) {
    let name = guest["config"]["name"].as_str().unwrap_or_default();
    let Some(boot) = boots.get_mut(name) else { return };
    let runs = guest["status"] == "running" && guest["hangs"] != true;
    let wanted = runs.then(|| guest["starts"].as_u64().unwrap_or_default());
    if *boot == wanted {
        return;
    }
    if boot.is_some() {
        power.switch_off(name);
        let note = if power.is_drained(name) { ", drained" } else { "" };
        log.lock().unwrap().push(format!("{name} off{note}"));
    }
    if runs {
        power.switch_on(name, disks(&guest["config"]));
        log.lock().unwrap().push(format!("{name} on"));
    }
    *boot = wanted;
}

/// Linux shows no serial for a virtio-scsi disk, but does show its world-wide name.
fn disks(config: &Value) -> Vec<Disk> {
    let drives =
        (0..PATHS.len()).rev().filter_map(|place| Some((place, config[format!("scsi{place}")].as_str()?)));
    let disk = |((place, drive), path): ((usize, &str), &'static str)| {
        let wwn = drive.split(',').find_map(|part| part.strip_prefix("wwn=0x"));
        Disk {
            path,
            gigabytes: 64,
            wwid: wwn.map(|wwn| format!("naa.{wwn}")).unwrap_or_default(),
            boots: place == 0,
        }
    };
    drives.zip(PATHS).map(disk).collect()
}

impl Drop for Hypervisor {
    fn drop(&mut self) {
        self.stop.take();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
