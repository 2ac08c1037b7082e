use serde_json::{Value, json};

use super::{INVENTORY, Site, hosts, with};
use crate::lab::charts::ChartRepository;
use crate::lab::proxmox::{Hypervisor, PASSWORD, ProxmoxApi, TOKEN_SECRET};
use crate::lab::site::WITH_AGENT;
use crate::lab::talos::{self, TalosLab};
use crate::support::{Project, Run, tool};

/// Runs one module, and never shows a secret even at full verbosity.
fn module(name: &str, api: &Value, mut arguments: Value, flags: &[&str]) -> Run {
    arguments["api"] = api.clone();
    let task = json!({format!("rplay.proxmox.{name}"): arguments});
    let playbook = json!([{"hosts": "localhost", "gather_facts": false, "tasks": [task]}]);
    let run = Project::new().play(&playbook.to_string(), &[flags, &["-vvv"]].concat());
    run.never_prints(TOKEN_SECRET).never_prints(PASSWORD)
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
        .prints("ca_file did not sign it");
    download(&with(api.access(), json!({"url": api.url.replace("127.0.0.1", "localhost")})), json!({}))
        .exits(2)
        .prints("trusted, but for other names")
        .never_prints("give ca_file");
    download(&with(pinned.clone(), json!({"password": "mistaken"})), json!({})).exits(2).prints("401");
    download(&with(api.access(), json!({"token_secret": "mistaken"})), json!({})).exits(2).prints("401");
    download(&with(api.access(), json!({"url": api.url.replace("https", "http")})), json!({}))
        .exits(2)
        .prints("https://HOST:8006");
    download(&pinned, json!({"checksum": "sha256:00"})).exits(2).prints("the task failed: checksum mismatch");
    assert_eq!(api.take_events(), [""; 0]);

    let checksum = json!({"checksum": format!("sha256:{}", "ab".repeat(32))});
    download(&pinned, checksum).succeeds().recap("localhost", "changed=1");
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let first_is_down =
        json!({"url": format!("https://{}", silent.local_addr().unwrap()), "fallback_urls": [api.url]});
    download(&with(api.access(), first_is_down), json!({})).succeeds().recap("localhost", "changed=0");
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
    api.state(|state| state["isos"] = json!(["pve2 local:iso/a.iso"]));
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

#[test]
fn a_vm_that_is_being_created_or_is_locked_is_waited_for() {
    let api = ProxmoxApi::start();
    api.state(|state| state["isos"] = json!(["pve1 local:iso/a.iso"]));
    let declare = |more: Value| module("vm", &with(api.access(), json!({"task_timeout": 5})), vm(more), &[]);
    declare(json!({})).succeeds();
    let config = api.state(|state| state["guests"]["100"]["config"].clone());
    let lock = |config_meanwhile: Value, queries: u32| {
        let later = json!({"queries": queries, "config": config});
        let guest = json!({"node": "pve1", "status": "stopped", "config": config_meanwhile, "later": later, "unnamed": 99});
        api.state(|state| state["guests"]["100"] = guest);
    };
    api.take_events();
    lock(json!({"lock": "create"}), 4);
    declare(json!({})).succeeds();
    lock(with(config.clone(), json!({"lock": "backup"})), 12);
    declare(json!({})).succeeds();
    assert_eq!(api.take_events(), ["start 100", "start 100"]);
    lock(json!({"lock": "create"}), 100_000);
    declare(json!({})).exits(2).prints("it is still being created").prints("qm unlock 100");
    assert_eq!(api.take_events(), [""; 0]);
}

#[test]
fn a_node_that_is_off_matters_only_for_the_sites_own_vms() {
    let api = ProxmoxApi::start();
    api.state(|state| {
        state["isos"] = json!(["pve1 local:iso/a.iso"]);
        state["nodes"]["pve3"]["online"] = json!(false);
        state["guests"]["500"] = json!({"node": "pve3", "status": "stopped", "config": {"name": "mail"}});
    });
    module("vm", &api.access(), vm(json!({})), &[]).succeeds();
    api.state(|state| state["guests"]["500"]["config"] = json!({"name": "cp2", "tags": "rplay"}));
    module("vm", &api.access(), vm(json!({})), &[]).succeeds().recap("localhost", "changed=0");
    module("vm", &api.access(), vm(json!({"name": "cp2"})), &[]).exits(2).prints("VM 500 may be cp2");
    assert_eq!(api.take_events(), ["create 100", "start 100"]);
}

#[test]
fn a_vm_whose_iso_was_deleted_still_starts() {
    let api = ProxmoxApi::start();
    api.state(|state| state["isos"] = json!(["pve1 local:iso/a.iso"]));
    module("vm", &api.access(), vm(json!({})), &[]).succeeds();
    api.state(|state| (state["isos"], state["guests"]["100"]["status"]) = (json!([]), json!("stopped")));
    module("vm", &api.access(), vm(json!({})), &[]).succeeds();
    assert_eq!(api.take_events(), ["create 100", "start 100", "set 100 ide2", "start 100"]);
}

#[test]
fn hardware_is_as_declared_and_a_restart_keeps_what_is_not() {
    let api = ProxmoxApi::start();
    api.state(|state| state["isos"] = json!(["pve1 local:iso/a.iso"]));
    let hardware = json!({
        "cpu": "x86-64-v3", "mtu": 9000, "nics": [{"bridge": "vmbr1", "vlan": 7}], "start_order": 2,
        "disks": [64, {"size": 200, "storage": "tank"}], "pci": ["gpu", "0000:02:00"],
    });
    let declare = |more: Value| module("vm", &api.access(), vm(with(hardware.clone(), more)), &[]);
    let setting =
        |name: &str| api.state(|state| state["guests"]["100"]["config"][name].as_str().map(str::to_owned));
    declare(json!({})).succeeds();
    declare(json!({"restart": true})).succeeds().recap("localhost", "changed=0");
    assert_eq!(
        ["cpu", "net0", "net1", "startup", "hostpci0", "hostpci1"].map(|name| setting(name).unwrap()),
        [
            "x86-64-v3",
            "virtio=BC:24:11:00:00:64,bridge=vmbr0,mtu=9000",
            "virtio=BC:24:11:00:01:64,bridge=vmbr1,tag=7",
            "order=2",
            "mapping=gpu,pcie=1",
            "0000:02:00,pcie=1"
        ]
    );
    assert!(
        setting("scsi1")
            .is_some_and(|disk| disk.starts_with("tank:") && disk.contains("-scsi1,wwn=0x572706c"))
    );

    api.state(|state| {
        state["guests"]["100"]["config"]["net1"] =
            json!("virtio=AA:00:00:00:00:01,bridge=vmbr1,firewall=1,tag=7")
    });
    api.take_events();
    let changed = json!({"nics": [{"bridge": "vmbr2"}], "pci": ["gpu"]});
    declare(changed.clone()).succeeds().prints("needs a restart for hostpci1, net1");
    declare(changed.clone())
        .succeeds()
        .recap("localhost", "changed=0")
        .prints("needs a restart for hostpci1, net1");
    declare(with(changed, json!({"restart": true}))).succeeds().never_prints("needs a restart");
    assert_eq!(api.take_events(), ["set 100 delete", "shutdown 100", "set 100 net1", "start 100"]);
    assert_eq!(
        (setting("net1").unwrap().as_str(), setting("hostpci1")),
        ("virtio=AA:00:00:00:00:01,bridge=vmbr2,firewall=1", None)
    );
    declare(json!({"nics": [{"bridge": "vmbr1,link_down=1"}]})).exits(2).prints("not a single name");
    declare(json!({"disks": [{"gigabytes": 1}]})).exits(2).prints("gigabytes");
}

/// The Talos machines are off until the API has started their VMs, and then come up at addresses from DHCP.
#[test]
fn deploy_goes_from_no_vms_to_a_cluster() {
    let options =
        talos::Options { control_planes: 1, kubernetes: true, static_addresses: true, ..Default::default() };
    let (talos, charts, site) = (TalosLab::start(options), ChartRepository::start(), Site::new(hosts(2)));
    let (project, api) = (&site.project, &site.lab.api);
    talos.configure(project);
    charts.configure(project.provide("helm", &tool("helm")));
    let worker = json!({"name": "worker1", "node": "pve2", "vmid": 300, "disks": [64, 200]});
    let vms = json!([{"name": "cp1", "node": "pve1"}, worker]);
    site.lab.set_variables(project, "vms", &json!({"proxmox_vms": vms}));
    let _hypervisor = Hypervisor::start(api, &talos);
    site.run("vms", json!({}), &["--check"]).exits(2).prints("lacks siderolabs/qemu-guest-agent");
    site.play("vms").exits(2).prints("lacks siderolabs/qemu-guest-agent");
    project.write("talos/talconfig.yaml", project.read("talos/talconfig.yaml") + WITH_AGENT);

    let deploy = |flags: &[&str]| project.rplay(&[&INVENTORY[..], &["playbooks/deploy.yml"], flags].concat());
    deploy(&["-t", "proxmox"]).exits(2).prints("worker1 has several disks, so /dev/sda may be any of them");
    let talconfig = project.read("talos/talconfig.yaml");
    let selector = "false\n    installDiskSelector: {wwid: 'naa.572706c*00'}";
    project.write("talos/talconfig.yaml", talconfig.replace("false\n    installDisk: /dev/sda", selector));
    api.take_events();

    deploy(&["-vvv"]).succeeds().never_prints("planted-token");
    let events = api.take_events();
    assert!(events[..2].iter().all(|event| event.ends_with("/v1.12.6/metal-amd64.iso")), "{events:?}");
    assert_eq!(
        events[2..],
        ["create 100", "start 100", "create 300", "start 300", "set 100 ide2", "set 300 ide2"]
    );
    assert_eq!(talos.machine("worker1", |machine| machine.hardware.system_disk()), Some("/dev/sdb"));
    assert_eq!(talos.etcd_clusters(), [["cp1"]]);
    let mut helm = project.command(tool("helm"));
    crate::support::run(helm.args(["--kubeconfig", "talos/kubeconfig", "list", "-A"]))
        .succeeds()
        .prints("cilium");

    // Nothing needs the ISO any more.
    api.state(|state| state["isos"] = json!([]));
    deploy(&["-t", "proxmox"]).succeeds().recap("localhost", "changed=0").recap("pve2", "changed=0");
    deploy(&["-t", "talos"]).succeeds().recap("localhost", "changed=0");
    assert_eq!(api.take_events(), [""; 0]);

    // A wiped VM comes back on DHCP, where only its guest agent can find it.
    let reset =
        ["playbooks/talos_reset.yml", "-e", "noble_talos_reset_confirm=noble noble_talos_nodes=worker1"];
    let reset = || project.rplay(&[&INVENTORY[..], &reset, &["-e", "noble_talos_timeout=30"]].concat());
    reset().succeeds().recap("localhost", "changed=1").never_prints("planted-token");
    reset().succeeds().recap("localhost", "changed=0");
    deploy(&["-t", "talos"]).succeeds();
    assert!(talos.machine("worker1", |machine| machine.running.is_some()));
}
