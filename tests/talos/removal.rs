//! Removing nodes, as far as that needs no Kubernetes.

use super::*;
use crate::lab::talos::Mishap;

pub const REMOVE: &str = "playbooks/talos_remove.yml";

impl Site {
    pub(super) fn remove(&self, names: &str, more: &[&str]) -> Run {
        let nodes = format!("noble_talos_nodes={names}");
        self.run(REMOVE, &[&[&nodes, "noble_talos_remove_confirm=noble"], more].concat())
    }
}

#[test]
fn keeps_the_quorum_and_wipes_a_dead_node_that_comes_back() {
    let site = Site::running(talos_1_13(nodes(3, 1)));
    let quick = "noble_talos_connect_timeout=1";
    site.run(REMOVE, &["noble_talos_remove_confirm=noble"]).exits(2).prints("Name the nodes");
    site.remove("cp33", &[]).exits(2).prints("knows a node 'cp33'");
    site.remove("cp1,cp2,cp3", &[]).exits(2).prints("no control plane that stays");
    site.remove("cp3", &["noble_talos_remove_vm=true"]).exits(2).prints("-i inventory/proxmox.yml");
    site.typing(&[REMOVE, "-e", "noble_talos_nodes=cp3"], "yes")
        .exits(2)
        .prints("cp3: deletes its etcd member, its record; wipes STATE, EPHEMERAL; keeps Talos")
        .prints("Nothing was removed");
    site.lab.power_off("cp3");
    site.remove("cp2", &[]).exits(2).prints("1 working members of 2").prints("first repair or remove cp3");
    site.remove("cp3", &["--check"]).succeeds().recap("localhost", "changed=1");
    assert_eq!(site.lab.events(&["Reset", "EtcdRemoveMemberByID"]), [""; 0]);

    for name in ["cp1", "cp2"] {
        site.lab.arrange(name, "EtcdRemoveMemberByID", Mishap::LoseReply);
    }
    site.remove("cp3", &[quick]).succeeds().prints("cp3 was not wiped");
    assert_eq!(site.lab.etcd_clusters(), [["cp1", "cp2"]]);
    site.remove("cp3", &[]).succeeds().recap("localhost", "changed=0");
    site.lab.power_cycle("cp3", |_| {});
    site.phase_a(&[]).exits(2).prints("is no longer a member").prints("talos_remove.yml");
    site.remove("cp3", &[]).succeeds();
    site.phase_a(&[]).succeeds();
    site.assert_one_cluster();

    // Running, no longer listed, and killed as it leaves.
    site.project.write(TALCONFIG, site.lab.talconfig(&["cp2", "cp3", "worker1"]));
    site.set_variables("noble_talos_remove_confirm: noble\nnoble_talos_nodes: cp1\n");
    site.kill_during(REMOVE, "cp1", "Reset", Mishap::HangAfterActing);
    site.run(REMOVE, &[]).succeeds().prints("cp1 is out of the cluster");
    site.run(REMOVE, &[]).succeeds().recap("localhost", "changed=0");
    assert!(
        site.running_config("cp1").is_none()
            && !site.project.read("talos/out/known-nodes.json").contains("cp1")
    );
    assert_eq!(site.lab.etcd_clusters(), [["cp2", "cp3"]]);

    // Its address has gone to another node.
    site.set_variables("{}");
    let talconfig = site.lab.talconfig(&site.lab.names()).replace("hostname: cp1", "hostname: successor");
    site.project.write(TALCONFIG, talconfig);
    site.phase_a(&[]).succeeds();
    site.lab.forget_events();
    site.remove("cp1", &[]).succeeds().recap("localhost", "changed=0");
    site.assert_untouched();
    assert_eq!(site.lab.etcd_clusters(), [["cp2", "cp3", "successor"]]);
}
