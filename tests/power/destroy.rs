use serde_json::{Value, json};

use super::{kill_when, play};
use crate::lab::proxmox::{self, Hypervisor, ProxmoxLab};
use crate::lab::site::WITH_AGENT;
use crate::lab::talos::{self, TalosLab};
use crate::support::Project;

const DEPLOY: &str = "deploy -t proxmox,talos";
const DESTROY: &str = "destroy -e noble_destroy_confirm=noble";

fn ids(hosts: &ProxmoxLab) -> Vec<String> {
    hosts.state(|state| state["guests"].as_object().unwrap().keys().cloned().collect())
}

fn guest(config: Value) -> Value {
    json!({"node": "pve1", "status": "running", "config": config})
}

#[test]
fn only_the_sites_vms_go_and_a_deploy_then_makes_a_new_cluster() {
    let hosts = ProxmoxLab::start(proxmox::Options { hosts: 1, ..Default::default() });
    let lab = TalosLab::start(talos::Options { control_planes: 1, workers: 2, ..Default::default() });
    let project = Project::site();
    hosts.configure(&project);
    lab.configure(&project);
    project.write("talos/talsecret.yaml", crate::talos::secrets());
    let declare = |names: &[&str]| {
        let vms: Vec<_> = names.iter().map(|name| json!({"name": name, "node": "pve1"})).collect();
        hosts.set_variables(&project, "vms", &json!({"proxmox_vms": vms}));
        project.write("talos/talconfig.yaml", lab.talconfig(names) + WITH_AGENT);
    };
    declare(&["cp1", "worker1", "worker2"]);
    let _hypervisor = Hypervisor::start(&hosts.api, &lab);
    play(&project, DEPLOY).succeeds();

    // worker2 has left the site's files, and its VM runs on. The others only look like the site's.
    declare(&["cp1", "worker1"]);
    hosts.set(&["guests", "200"], guest(json!({"name": "worker2", "tags": "rplay-noble-staging"})));
    hosts.set(&["guests", "201"], guest(json!({"name": "copy-of-cp1", "tags": "rplay-noble"})));
    hosts.set(&["guests", "202"], guest(json!({"name": "nas"})));
    hosts.set(&["guests", "101", "ha"], json!("started"));
    hosts.take_events();
    play(&project, "destroy --check")
        .succeeds()
        .prints("worker2 (VM 102 on pve1, running): local-lvm:vm-102-disk")
        .prints("Left alone: copy-of-cp1 (VM 201)");
    play(&project, "destroy").exits(2).prints("Nothing was deleted");
    play(&project, "destroy -e noble_destroy_confirm=staging").exits(2).prints("Nothing was deleted");
    play(&project, &format!("{DESTROY} -e noble_talos_nodes=cp1")).exits(2).prints("talos_remove.yml");
    hosts.set(&["guests", "102", "config", "protection"], json!(1));
    play(&project, DESTROY).exits(2).prints("no VM was deleted: worker2 (VM 102) is protected");
    hosts.set(&["guests", "102", "config", "protection"], json!(0));
    hosts.set(&["nodes", "pve2"], json!({"home": "pve1", "online": false}));
    hosts.set(&["guests", "102", "node"], json!("pve2"));
    play(&project, DESTROY).exits(2).prints("no VM was deleted").prints("pve2 is offline");
    hosts.state(|state| drop(state["nodes"].as_object_mut().unwrap().remove("pve2")));
    hosts.set(&["guests", "102", "node"], json!("pve1"));
    assert_eq!(hosts.take_events(), [""; 0]);
    lab.assert_unharmed();

    // A backup of worker2 is under way.
    hosts.state(|state| {
        let guest = &mut state["guests"]["102"];
        guest["later"] = json!({"queries": 60, "config": guest["config"]});
        guest["config"]["lock"] = json!("backup");
    });
    lab.expect_outage();
    kill_when(&project, DESTROY, || !ids(&hosts).contains(&"100".to_owned()));
    play(&project, DESTROY).succeeds();
    let deletions: Vec<_> = hosts.take_events().into_iter().filter(|it| it.starts_with("destroy")).collect();
    assert_eq!(deletions, ["destroy 100", "destroy 101 with purge", "destroy 102"]);
    assert_eq!(ids(&hosts), ["200", "201", "202"]);
    assert!(
        hosts.state(|state| state["guests"]
            .as_object()
            .unwrap()
            .values()
            .all(|it| it["status"] == "running"))
    );
    play(&project, "destroy").succeeds().recap("localhost", "changed=0").prints("noble has no VMs");

    play(&project, DEPLOY).succeeds();
    assert_eq!(lab.etcd_clusters(), [["cp1"], ["cp1"]]);
    assert_eq!(lab.machine("cp1", |machine| machine.etcd_data.unwrap().0), 1);

    // One node goes with its VM, and a restore finds the other through its guest agent.
    let remove = "talos_remove -e noble_talos_nodes=worker1 -e noble_talos_remove_vm=true";
    play(&project, &format!("{remove} -e noble_talos_remove_confirm=noble")).succeeds();
    assert_eq!(ids(&hosts), ["200", "201", "202", "100"]);
    play(&project, "talos_backup").succeeds();
    lab.power_cycle("cp1", |machine| machine.wipe());
    play(&project, "talos_restore -e noble_talos_restore_confirm=noble -e noble_talos_reinstalled=cp1")
        .succeeds();
    assert!(lab.etcd_origin().is_some());
}
