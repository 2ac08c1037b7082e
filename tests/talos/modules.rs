//! The smaller modules, with nothing but a talosconfig.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::{run, tool};

#[test]
fn kubeconfig_merges_and_keeps_what_is_good() {
    let site = Site::running(nodes(1, 1));
    let kubectl = |arguments: &str| {
        run(site
            .project
            .command(tool("kubectl"))
            .args(["--kubeconfig", "merged", "config"])
            .args(arguments.split(' ')))
        .succeeds()
    };
    kubectl("set-cluster noble --server https://192.0.2.9");
    kubectl("set-context work --cluster noble --namespace no");
    kubectl("use-context work");
    let before = site.project.read("merged");
    let arguments = format!("path: merged, context: lab, server: 'https://{}:6443'", site.lab.address("cp1"));
    site.module("kubeconfig", &arguments, &["--check", "--diff"]).succeeds().prints("write the context lab");
    assert_eq!(site.project.read("merged"), before);

    site.module("kubeconfig", &arguments, &[]).succeeds().recap("localhost", "changed=1");
    kubectl("view --minify").prints("https://192.0.2.9").prints("namespace: \"no\"");
    kubectl("view --minify --context lab").prints(&site.lab.address("cp1")).prints("client-key-data");
    // kubectl rewrites the file in its own layout.
    kubectl("use-context lab");
    site.module("kubeconfig", &arguments, &[]).succeeds().recap("localhost", "changed=0");

    let (path, before) = (site.project.path("merged"), site.project.read("merged"));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    site.module("kubeconfig", &arguments, &[]).succeeds().recap("localhost", "changed=1");
    assert!(
        site.project.read("merged") == before
            && path.metadata().unwrap().permissions().mode() & 0o777 == 0o600
    );
    site.module("kubeconfig", &format!("{arguments}, force: true"), &[]).succeeds();
    assert!(site.project.read("merged") != before);

    site.module("kubeconfig", "path: talos/talconfig.yaml", &[]).exits(2).prints("it is not a kubeconfig");
    site.module("kubeconfig", "path: merged, server: 192.0.2.9", &[]).exits(2).prints("not an https URL");
}

#[test]
fn health_says_what_it_is_waiting_for() {
    let site = Site::running(nodes(3, 1));
    let arguments = "check_kubernetes: false, timeout: 1";
    site.module("health", arguments, &[]).succeeds().prints("worker1");
    site.lab.faults("cp2", |faults| faults.etcd_stuck = true);
    site.lab.power_off("worker1");
    site.module("health", arguments, &[])
        .exits(2)
        .prints(&format!("{}: its stage is booting, etcd is Preparing", site.lab.address("cp2")))
        .prints(&format!("{}: the Talos API does not answer", site.lab.address("worker1")));

    let only_cp1 = format!("{arguments}, nodes: [{}]", site.lab.address("cp1"));
    site.module("health", &only_cp1, &[]).exits(2).prints("etcd member cp2");
    site.lab.faults("cp2", |faults| faults.etcd_stuck = false);
    site.module("health", &only_cp1, &[]).succeeds();
    site.module("health", &only_cp1.replace("false", "true"), &[]).exits(2).prints("the Kubernetes API");
}

#[test]
fn facts_tell_the_four_states_apart() {
    let site = Site::new(nodes(2, 2));
    site.phase_a(&["noble_talos_nodes=cp1"]).succeeds();
    site.lab.move_to_another_cluster("cp2");
    site.lab.power_off("worker2");
    let [cp1, cp2, worker1, worker2] =
        ["cp1", "cp2", "worker1", "worker2"].map(|name| site.lab.address(name));
    let playbook = format!(
        "- hosts: localhost
  gather_facts: false
  tasks:
    - rplay.talos.facts:
      environment: {{TALOSCONFIG: talos/out/talosconfig}}
    - assert:
        that:
          - ours.state == 'configured' and ours.role == 'controlplane' and ours.version == 'v1.12.6'
          - ours.node_name == 'cp1' and ours.stage == 'running' and ours.services.etcd.healthy
          - talos_nodes['{cp2}'].state == 'foreign' and talos_nodes['{worker2}'].state == 'unreachable'
      vars: {{ours: \"{{{{ talos_nodes['{cp1}'] }}}}\"}}
    - rplay.talos.facts: {{nodes: [{worker1}]}}
    - assert:
        that: new.state == 'maintenance' and new.fingerprint == '{}' and new.disks[0].dev_path == '/dev/sda'
      vars: {{new: \"{{{{ talos_nodes['{worker1}'] }}}}\"}}
",
        site.lab.fingerprint("worker1")
    );
    site.project.play(&playbook, &[]).succeeds();
}

#[test]
fn reboots_one_node_at_a_time() {
    let site = Site::running(nodes(1, 1));
    let arguments = "drain: false, check_kubernetes: false";
    site.module("reboot", arguments, &["--check"]).succeeds().recap("localhost", "changed=1");
    site.assert_untouched();
    site.module("reboot", "check_kubernetes: false", &[]).exits(2).prints("to take it down without a drain");
    site.assert_untouched();
    site.lab.expect_outage();
    site.module("reboot", arguments, &[]).succeeds();
    assert_eq!(site.lab.events(&["down", "up"]), ["cp1 down", "cp1 up", "worker1 down", "worker1 up"]);
}

#[test]
fn real_etcdctl_reads_the_snapshot() {
    let site = Site::running(nodes(1, 1));
    site.module("etcd_snapshot", "path: saved/etcd.db", &[]).succeeds().recap("localhost", "changed=1");
    run(site.project.command(tool("etcdctl")).args(["snapshot", "status", "saved/etcd.db"])).succeeds();
    assert_eq!(site.project.path("saved/etcd.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
