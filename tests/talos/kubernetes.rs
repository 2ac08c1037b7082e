//! With the real Kubernetes that bootstrap starts.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::lab::talos::{KUBERNETES_VERSION, Mishap, wait_until};
use crate::support::{run, tool};

#[test]
fn the_kubeconfig_works_and_nodes_are_drained_before_they_reboot() {
    // From nothing, so that the API server runs on keys that this run generated.
    let site = Site::new(Options { kubernetes: true, ..nodes(1, 1) });
    std::fs::remove_file(site.project.path("talos/talsecret.yaml")).unwrap();
    site.phase_a(&[]).succeeds();
    let kubectl = |arguments: &str| {
        let mut command = site.project.command(tool("kubectl"));
        run(command.args(["--kubeconfig", "talos/kubeconfig"]).args(arguments.split(' '))).succeeds()
    };
    kubectl("get nodes").prints("cp1").prints("worker1");
    site.phase_a(&[]).succeeds().recap("localhost", "changed=0");

    let cluster = site.lab.kubernetes();
    let is_cordoned =
        |name: &str| cluster.get(&format!("/api/v1/nodes/{name}")).unwrap()["spec"]["unschedulable"] == true;
    let (pod, budget) = (
        "/api/v1/namespaces/default/pods/web",
        "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web",
    );
    let metadata = json!({"name": "web", "labels": {"app": "web"}});
    wait_until("pods may be made", || {
        cluster.get("/api/v1/namespaces/default/serviceaccounts/default").is_some()
    });
    let spec = json!({"nodeName": "worker1", "containers": [{"name": "web", "image": "web"}]});
    cluster.apply(pod, json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    cluster.apply(
        budget,
        json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}),
    );
    wait_until("the pod runs", || cluster.get(pod).unwrap()["status"]["phase"] == "Running");

    // A drain that cannot finish leaves the node up, and in service.
    site.lab.forget_events();
    site.add_to_talconfig(NEEDS_A_REBOOT);
    site.phase_a(&["noble_talos_nodes=worker1", "noble_talos_drain_timeout=2"])
        .exits(2)
        .prints("default/web");
    site.assert_untouched();
    assert!(!is_cordoned("worker1") && cluster.get(pod).is_some());

    // Killed as the drained worker reboots. The next run uncordons it, and not what somebody else cordoned.
    cluster.delete(budget);
    kubectl("cordon cp1");
    site.lab.expect_outage();
    site.kill_during(PHASE_A, "worker1", "ApplyConfiguration", Mishap::HangAfterActing);
    assert!(is_cordoned("worker1") && cluster.get(pod).is_none());
    site.phase_a(&[]).succeeds().recap("localhost", "changed=1");
    assert!(!is_cordoned("worker1") && is_cordoned("cp1"));
    assert_eq!(site.lab.events(&["down"]), ["cp1 down", "worker1 down"]);

    kubectl("uncordon cp1");
    site.replace_in_talconfig("v1.12.6", "v1.12.7");
    site.lab.forget_events();
    let said = site.interrupt_during(upgrade::UPGRADE, "cp1", "Upgrade");
    let account =
        "interrupted at cp1 (done: none; untouched: worker1; left cordoned until the next run: cp1)";
    assert!(said.contains(account), "{said}");
    assert!(is_cordoned("cp1") && !is_cordoned("worker1"));
    site.run(upgrade::UPGRADE, &[]).succeeds();
    assert!(!is_cordoned("cp1") && !is_cordoned("worker1"));
    site.module("health", "nodes_ready: true", &[]).succeeds();
    assert_eq!(site.lab.machine("worker1", |machine| machine.image.version.clone()), "v1.12.7");

    // Its Node is still Ready from before the reboot when Talos says that it is back.
    let reboot = format!("nodes: [{}], timeout: 15", site.lab.address("worker1"));
    site.lab.machine("worker1", |machine| machine.delays.node_report = Duration::from_secs(3));
    wait_until("it is Ready", || site.module("health", "nodes_ready: true", &[]).code == Some(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("it is down", || site.lab.events(&["Reboot"]) == ["worker1 Reboot"]);
            site.lab.faults("worker1", |faults| faults.never_ready = true);
        });
        site.module("reboot", &reboot, &[])
            .exits(2)
            .prints("worker1 is not Ready")
            .prints("container runtime network not ready");
    });

    // Only Kubernetes still knows of a worker that has died and been taken off the list.
    site.lab.power_off("worker1");
    site.project.write(TALCONFIG, site.lab.talconfig(&["cp1"]).replace("v1.12.6", "v1.12.7"));
    site.phase_a(&["--check"])
        .succeeds()
        .prints("worker1 (")
        .prints("is in the cluster and not in the talconfig");
}

#[test]
fn a_bad_api_server_flag_stops_at_the_first_control_plane_and_is_taken_back() {
    let site = Site::new(Options { kubernetes: true, ..nodes(3, 0) });
    let whole = site.use_fixture("bad-api-flag.yaml").replace("v1.35.2", KUBERNETES_VERSION);
    site.replace_in_talconfig("v1.35.2", KUBERNETES_VERSION);
    site.phase_a(&[]).succeeds();
    let before = site.running_config("cp1");
    site.lab.forget_events();
    site.project.write(TALCONFIG, &whole);
    site.phase_a(&["noble_talos_timeout=60"])
        .exits(2)
        .prints("kube-apiserver is not ready")
        .prints("its previous config was put back");
    assert_eq!(site.lab.events(CHANGES), ["cp1 ApplyConfiguration"; 2]);
    assert!(site.running_config("cp1") == before && site.lab.serves_api("cp1"));

    // With API servers that are slow to start, the watcher sees whether each is awaited before the next.
    for name in site.lab.names() {
        site.lab.machine(&name, |machine| machine.delays.startup = Duration::from_secs(7));
    }
    site.project.write(TALCONFIG, whole.replace("no-such-flag", "profiling"));
    site.phase_a(&[]).succeeds();
    assert!(site.lab.names().iter().all(|name| site.lab.serves_api(name)));
}
