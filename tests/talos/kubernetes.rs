//! With the real Kubernetes that bootstrap starts.

use serde_json::json;

use super::*;
use crate::lab::talos::{Mishap, wait_until};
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
    site.kill_during(PHASE_A, "worker1", "ApplyConfiguration", Mishap::HangAfterActing);
    assert!(is_cordoned("worker1") && cluster.get(pod).is_none());
    site.phase_a(&[]).succeeds().recap("localhost", "changed=1");
    assert!(!is_cordoned("worker1") && is_cordoned("cp1"));
    assert_eq!(site.lab.events(&["down"]), ["cp1 down", "worker1 down"]);

    kubectl("uncordon cp1");
    site.replace_in_talconfig("v1.12.6", "v1.12.7");
    site.lab.forget_events();
    site.kill_during(upgrade::UPGRADE, "cp1", "Upgrade", Mishap::Hang);
    assert!(is_cordoned("cp1") && !is_cordoned("worker1"));
    site.run(upgrade::UPGRADE, &[]).succeeds();
    assert!(!is_cordoned("cp1") && !is_cordoned("worker1"));
    site.module("health", "nodes_ready: true", &[]).succeeds();
    assert_eq!(site.lab.machine("worker1", |machine| machine.image.version.clone()), "v1.12.7");
}
