use std::time::Duration;

use serde_json::{Value, json};

use super::{INVENTORY, Site, hosts};
use crate::lab::charts::ChartRepository;
use crate::lab::proxmox::{PASSWORD, ProxmoxApi, TOKEN_SECRET};
use crate::lab::talos::{self, TalosLab};
use crate::support::{Project, Run, tool};

const WITH_AGENT: &str = "controlPlane: &all\n  schematic:\n    customization:\n      systemExtensions:\n        \
                          officialExtensions: [siderolabs/qemu-guest-agent]\nworker: *all\n";

/// Runs one module, and never shows a secret even at full verbosity.
fn module(name: &str, api: &Value, mut arguments: Value, flags: &[&str]) -> Run {
    arguments["api"] = api.clone();
    let task = json!({format!("rplay.proxmox.{name}"): arguments});
    let playbook = json!([{"hosts": "localhost", "gather_facts": false, "tasks": [task]}]);
    let run = Project::new().play(&playbook.to_string(), &[flags, &["-vvv"]].concat());
    run.never_prints(TOKEN_SECRET).never_prints(PASSWORD)
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn iso(more: Value) -> Value {
    with(json!({"node": "pve1", "url": "https://factory.lab.test/a.iso", "filename": "a.iso"}), more)
}

fn vm(more: Value) -> Value {
    with(json!({"name": "cp1", "node": "pve1", "iso": "local:iso/a.iso"}), more)
}

#[test]
fn logins_certificates_and_downloads() {
    let api = ProxmoxApi::start();
    let download = |access: &Value, more: Value| module("iso", access, iso(more), &[]);
    let pinned = json!({"url": api.url, "password": PASSWORD, "fingerprint": api.fingerprint});
    download(&with(pinned.clone(), json!({"fingerprint": "00".repeat(32)})), json!({}))
        .exits(2)
        .prints("another fingerprint");
    let other_authority = ProxmoxApi::start();
    download(&with(other_authority.access(), json!({"url": api.url})), json!({}))
        .exits(2)
        .prints("certificate");
    download(&with(pinned.clone(), json!({"password": "mistaken"})), json!({})).exits(2).prints("401");
    download(&with(api.access(), json!({"token_secret": "mistaken"})), json!({})).exits(2).prints("401");
    download(&with(api.access(), json!({"url": api.url.replace("https", "http")})), json!({}))
        .exits(2)
        .prints("https://HOST:8006");
    download(&pinned, json!({"checksum": "sha256:00"})).exits(2).prints("the task failed: checksum mismatch");
    assert_eq!(api.take_events(), [""; 0]);

    let checksum = json!({"checksum": format!("sha256:{}", "ab".repeat(32))});
    download(&pinned, checksum).succeeds().recap("localhost", "changed=1");
    download(&api.access(), json!({})).succeeds().recap("localhost", "changed=0");
    assert_eq!(api.take_events(), ["download pve1 https://factory.lab.test/a.iso"]);
}

#[test]
fn a_vm_is_created_once_and_its_disks_only_grow() {
    let api = ProxmoxApi::start();
    api.state(|state| state["isos"] = json!(["pve1 local:iso/a.iso"]));
    let declare = |more: Value, flags: &[&str]| module("vm", &api.access(), vm(more), flags);
    declare(json!({}), &["--check", "--diff"]).succeeds().prints("virtio-scsi-pci");
    assert_eq!(api.take_events(), [""; 0]);

    api.state(|state| state["failing"]["qmstart"] = json!("not enough memory"));
    declare(json!({}), &[]).exits(2).prints("cannot start cp1 (VM 100)").prints("not enough memory");
    api.state(|state| state["failing"] = json!({}));
    declare(json!({}), &[]).succeeds();
    declare(json!({}), &[]).succeeds().recap("localhost", "changed=0").never_prints("network card");
    assert_eq!(api.take_events(), ["create 100", "start 100"]);
    assert_eq!(api.state(|state| state["guests"]["100"]["config"]["onboot"].clone()), 1);

    declare(json!({"disks": [32], "cores": 8}), &[]).exits(2).prints("never shrunk");
    declare(json!({"vmid": 200}), &[]).exits(2).prints("exists with the id 100");
    api.state(|state| state["guests"]["100"]["node"] = json!("pve2"));
    declare(json!({"disks": [80, 10], "cores": 8, "vlan": 7}), &[]).succeeds().prints("network card");
    assert_eq!(api.take_events(), ["set 100 cores scsi1", "resize 100 scsi0 80G"]);

    let ask = json!({"names": ["cp1"], "timeout": 1});
    module("addresses", &api.access(), ask, &[]).exits(2).prints("guest agent is not running");
}

#[test]
fn other_vms_are_never_touched() {
    let api = ProxmoxApi::start();
    let stranger =
        json!({"node": "pve2", "status": "stopped", "config": {"name": "mail", "tags": "rplay-old"}});
    api.state(|state| state["guests"]["100"] = stranger.clone());
    let declare = |more: Value| module("vm", &api.access(), vm(more), &[]).exits(2);
    declare(json!({"vmid": 100})).prints("the id 100 is in use by mail on pve2");
    declare(json!({"name": "mail"})).prints("lacks the tag rplay");
    declare(json!({"name": "no good"})).prints("valid DNS name");
    declare(json!({"bridge": "vmbr0,link_down=1"})).prints("not a single name");
    declare(json!({})).prints("volume 'local:iso/a.iso' does not exist");
    assert_eq!(api.take_events(), [""; 0]);
    assert_eq!(api.state(|state| state["guests"].clone()), json!({"100": stranger}));
}

/// The Talos machines are off until the API has started their VMs, and then come up at addresses from DHCP.
#[test]
fn deploy_goes_from_no_vms_to_a_cluster() {
    let options =
        talos::Options { control_planes: 1, kubernetes: true, static_addresses: true, ..Default::default() };
    let (talos, api, charts) = (TalosLab::start(options), ProxmoxApi::start(), ChartRepository::start());
    let site = Site::new(hosts(2));
    let project = &site.project;
    talos.configure(project);
    charts.configure(project.provide("helm", &tool("helm")));
    let vms = json!([{"name": "cp1", "node": "pve1"}, {"name": "worker1", "node": "pve2", "vmid": 300}]);
    site.lab.set_variables(project, "vms", &json!({"proxmox_api": api.access(), "proxmox_vms": vms}));
    let mut off = talos.names();
    for name in &off {
        talos.power_off(name);
        let address = talos.machine(name, |machine| machine.dhcp_address.to_string());
        api.state(|state| state["dhcp"][name] = json!(address));
    }
    site.play("vms").exits(2).prints("lacks siderolabs/qemu-guest-agent");
    project.write("talos/talconfig.yaml", project.read("talos/talconfig.yaml") + WITH_AGENT);

    let deploy = |flags: &[&str]| project.rplay(&[&INVENTORY[..], &["playbooks/deploy.yml"], flags].concat());
    let first = std::thread::scope(|scope| {
        let run = scope.spawn(|| deploy(&[]));
        while !off.is_empty() && !run.is_finished() {
            for name in off.extract_if(.., |name| api.is_running(name)) {
                talos.power_cycle(&name, |_| {});
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        run.join().unwrap()
    });
    first.succeeds().never_prints(TOKEN_SECRET);
    let events = api.take_events();
    assert!(events[..2].iter().all(|event| event.ends_with("/v1.12.6/metal-amd64.iso")), "{events:?}");
    assert_eq!(events[2..], ["create 100", "start 100", "create 300", "start 300"]);
    assert_eq!(talos.etcd_clusters(), [["cp1"]]);
    let mut helm = project.command(tool("helm"));
    crate::support::run(helm.args(["--kubeconfig", "talos/kubeconfig", "list", "-A"]))
        .succeeds()
        .prints("cilium");

    deploy(&["-t", "proxmox"]).succeeds().recap("localhost", "changed=0").recap("pve2", "changed=0");
    deploy(&["-t", "talos"]).succeeds().recap("localhost", "changed=0");
    assert_eq!(api.take_events(), [""; 0]);

    // A wiped VM comes back on DHCP, where only its guest agent can find it.
    let reset =
        ["playbooks/talos_reset.yml", "-e", "noble_talos_reset_confirm=noble noble_talos_nodes=worker1"];
    let reset = || project.rplay(&[&INVENTORY[..], &reset, &["-e", "noble_talos_timeout=30"]].concat());
    reset().succeeds().recap("localhost", "changed=1").never_prints(TOKEN_SECRET);
    reset().succeeds().recap("localhost", "changed=0");
    deploy(&["-t", "talos"]).succeeds();
    assert!(talos.machine("worker1", |machine| machine.running.is_some()));
}
