//! Hosts that carry the site's Talos nodes. The watcher fails these tests if etcd loses its quorum.

use serde_json::{Value, json};

use super::INVENTORY;
use crate::lab::site::Site;
use crate::support::{Run, run};

const VOLUME: &str = "/apis/longhorn.io/v1beta2/namespaces/default/volumes/data";
pub const PLACES: [(&str, &str); 4] = [("100", "pve1"), ("101", "pve2"), ("102", "pve3"), ("103", "pve1")];

/// With Ceph, and a Deployment of two pods.
pub fn running_cluster() -> Site {
    let site = Site::on_proxmox();
    run(site.deploy().args(["-t", "proxmox,talos"])).succeeds().never_prints("planted-token");
    site.hosts().add_ceph(&[1, 2, 3]);
    run(site.client("kubectl").args("create deployment web --image web --replicas 2".split(' '))).succeeds();
    site.hosts().take_events();
    power_events(&site);
    site
}

pub fn play(site: &Site, name: &str, flags: &str) -> Run {
    let line = format!("playbooks/proxmox_{name}.yml {flags}");
    site.project.rplay(&[&INVENTORY[..], &Vec::from_iter(line.split_whitespace())].concat())
}

pub fn cordoned(site: &Site) -> Vec<String> {
    let nodes = site.talos.kubernetes().get("/api/v1/nodes").unwrap();
    let is_cordoned = |node: &&Value| node["spec"]["unschedulable"] == true;
    nodes["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_cordoned)
        .map(|node| node["metadata"]["name"].to_string())
        .collect()
}

pub fn power_events(site: &Site) -> Vec<String> {
    site.hypervisor.as_ref().unwrap().take_events()
}

fn reboots(site: &Site) -> Vec<String> {
    site.hosts()
        .take_events()
        .into_iter()
        .filter(|event| event.ends_with("reboot") || event.contains("HARM"))
        .collect()
}

fn set_volume(site: &Site, robustness: &str) {
    let version = json!({
        "name": "v1beta2", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
    });
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "volumes.longhorn.io"},
        "spec": {"group": "longhorn.io", "scope": "Namespaced", "names": {"kind": "Volume", "plural": "volumes"}, "versions": [version]},
    });
    let cluster = site.talos.kubernetes();
    cluster.apply("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/volumes.longhorn.io", definition);
    crate::lab::talos::wait_until("volumes are served", || {
        cluster.get("/apis/longhorn.io/v1beta2/volumes").is_some()
    });
    let volume = json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Volume", "metadata": {"name": "data"}, "status": {"robustness": robustness}});
    cluster.apply(VOLUME, volume);
}

#[test]
fn a_node_that_does_not_return_stops_every_later_run() {
    let site = running_cluster();
    let (hosts, impatient) = (site.hosts(), "-e noble_talos_timeout=8");
    let first = std::thread::scope(|scope| {
        let run = scope.spawn(|| play(&site, "upgrade", impatient));
        let is_off = || hosts.state(|state| state["guests"]["100"]["status"] == "stopped");
        crate::lab::talos::wait_until("cp1 is off", || is_off() || run.is_finished());
        hosts.set(&["guests", "100", "hangs"], json!(true));
        run.join().unwrap()
    });
    first.exits(2).prints("cp1");
    assert_eq!(reboots(&site), ["pve1 reboot"]);
    assert_eq!(power_events(&site), ["worker1 off, drained", "cp1 off, drained", "worker1 on"]);
    play(&site, "upgrade", &format!("-l pve2 {impatient}")).exits(2).prints("cp1");

    // Nor does a run that knows nothing of that go on.
    hosts.hosts[0].run("mv /etc/pve/rplay-upgrade.json /etc/pve/kept").succeeds();
    play(&site, "upgrade", impatient).exits(2).prints("did not take cp2 down");
    hosts.hosts[0].run("mv /etc/pve/kept /etc/pve/rplay-upgrade.json").succeeds();
    hosts.set(&["guests", "100", "hangs"], json!(false));
    set_volume(&site, "degraded");
    play(&site, "upgrade", impatient).exits(2).prints("Volume data is degraded");
    assert_eq!(reboots(&site), [""; 0]);

    // A fresh clone goes on from there, and leaves the operator's own cordon.
    set_volume(&site, "healthy");
    run(site.client("kubectl").args(["cordon", "cp3"])).succeeds();
    std::fs::remove_dir_all(site.project.path("talos/out")).unwrap();
    play(&site, "upgrade", "").succeeds();
    assert_eq!(reboots(&site), ["pve2 reboot", "pve3 reboot"]);
    assert_eq!(power_events(&site), ["cp1 on", "cp2 off, drained", "cp2 on", "cp3 off, drained", "cp3 on"]);
    assert_eq!((hosts.leftovers(&PLACES), cordoned(&site)), (vec![], vec!["\"cp3\"".to_owned()]));
}

#[test]
fn a_majority_is_refused_and_vms_restart_one_at_a_time() {
    let site = running_cluster();
    let hosts = site.hosts();
    play(&site, "upgrade", "--check").succeeds().prints("cp2 (101) would be drained and shut down");
    // One that was made by hand has no tag.
    hosts.set(&["guests", "101", "node"], json!("pve1"));
    hosts.set(&["guests", "101", "config", "tags"], json!(""));
    play(&site, "upgrade", "").exits(2).prints("that would leave 1 of etcd's 3 members");
    assert_eq!(hosts.take_events(), [""; 0]);
    hosts.set(&["guests", "101", "node"], json!("pve2"));
    hosts.set(&["guests", "101", "config", "tags"], json!("rplay-noble"));

    hosts.set(&["guests", "102", "deaf"], json!(true));
    play(&site, "upgrade", "-l pve3").exits(2).prints("cp3 (102) did not shut down");
    assert_eq!((reboots(&site), hosts.leftovers(&PLACES), cordoned(&site)), (vec![], vec![], vec![]));
    hosts.set(&["guests", "102", "deaf"], json!(false));

    let wishes = json!({"cores": 2, "mtu": 9000, "start_order": 3, "pci": ["gpu"]});
    hosts.set_variables(&site.project, "wishes", &json!({"proxmox_vm_defaults": wishes}));
    play(&site, "vms", "").succeeds().prints("cp1 needs a restart for cores, hostpci0, net0");
    play(&site, "vms", "--check -e proxmox_vm_restart=true").succeeds();
    assert_eq!(power_events(&site), [""; 0]);
    play(&site, "vms", "-e proxmox_vm_restart=true").succeeds();
    let turns =
        ["cp1", "cp2", "cp3", "worker1"].map(|name| [format!("{name} off, drained"), format!("{name} on")]);
    assert_eq!(power_events(&site), turns.concat());
    assert_eq!((reboots(&site), cordoned(&site)), (vec![], vec![]));
    play(&site, "vms", "-e proxmox_vm_restart=true").succeeds().recap("localhost", "changed=0");
}
