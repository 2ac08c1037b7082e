//! `k8s_drain`, where it goes beyond kubernetes.core.

use serde_json::json;

use super::objects::deployment;
use super::{Bench, Helm, until};
use crate::lab::kubernetes::Node;

#[test]
fn a_drain_waits_for_a_disruption_budget_and_names_it_on_timeout() {
    let bench = Bench::new("drain", Helm::V4);
    // The taint keeps other tests' pods away.
    let taints = json!([{"key": "reserved", "effect": "NoSchedule"}]);
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "drained"}, "spec": {"taints": taints}});
    bench.cluster.apply("/api/v1/nodes/drained", node);
    bench.cluster.register_node(&Node::worker("drained"));
    let mut guarded = deployment("guarded", "web");
    guarded["spec"]["template"]["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "drained"});
    guarded["spec"]["template"]["spec"]["tolerations"] = json!([{"key": "reserved", "operator": "Exists"}]);
    let budget_path = "/apis/policy/v1/namespaces/drain/poddisruptionbudgets/guard";
    let budget = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}});
    let budget = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "guard"}, "spec": budget});
    bench.cluster.apply(budget_path, budget);
    bench.cluster.apply(&bench.path("deployments/guarded"), guarded);
    until(|| bench.cluster.get(budget_path).unwrap()["status"]["currentHealthy"] == 1);
    let is_cordoned = || bench.cluster.get("/api/v1/nodes/drained").unwrap()["spec"]["unschedulable"] == true;
    let pods = || bench.get("pods?fieldSelector=spec.nodeName%3Ddrained")["items"].as_array().unwrap().len();
    let task =
        |seconds: u32| format!("- k8s_drain: {{name: drained, delete_options: {{wait_timeout: {seconds}}}}}");

    bench.play(&task(1), &["--check"]).succeeds().recap("localhost", "changed=1");
    assert!(!is_cordoned());
    bench.play(&task(1), &[]).exits(2).prints("could not be evicted").prints("disruption budget guard");
    assert_eq!((is_cordoned(), pods()), (true, 1));

    bench.cluster.patch("/api/v1/nodes/drained", json!({"spec": {"unschedulable": false}}));
    std::thread::scope(|scope| {
        let running = scope.spawn(|| bench.play(&task(200), &[]));
        until(is_cordoned);
        bench.cluster.delete(budget_path);
        running.join().unwrap().succeeds().recap("localhost", "changed=1");
    });
    assert_eq!(pods(), 0);
}
