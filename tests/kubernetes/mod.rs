//! The Kubernetes modules, against a real API server.

use serde_json::json;

use crate::lab::kubernetes::{Cluster, Node, Options};
use crate::support::{Project, run, tool};

#[test]
fn the_lab_runs_a_deployment_across_a_restart() {
    let cluster = Cluster::start(Options::default());
    cluster.register_node(&Node::worker("node1"));
    cluster.restart_api_server();
    let project = Project::new();
    let kubectl = |line: &str| {
        run(project.command(tool("kubectl")).env("KUBECONFIG", cluster.kubeconfig()).args(line.split(' ')))
    };
    kubectl("create deployment web --image=web").succeeds();
    kubectl("rollout status deployment web --timeout=200s").succeeds();
    assert_eq!(
        cluster.get("/apis/apps/v1/namespaces/default/deployments/web").unwrap()["status"]["readyReplicas"],
        json!(1)
    );
}
