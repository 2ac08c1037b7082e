//! A bad week, with the real etcd and API server.

use serde_json::json;

use super::backup::{BACKUP, CONFIRMED, RESTORE};
use super::*;
use crate::lab::kubernetes::Cluster;
use crate::lab::talos::wait_until;
use crate::support::{run, tool};

const LONGHORN: &str = "/apis/longhorn.io/v1beta2/namespaces/default/replicas";

fn add_replicas(cluster: &Cluster, replicas: &[(&str, &str)]) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    cluster.apply(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/replicas.longhorn.io",
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "replicas.longhorn.io"},
            "spec": {
                "group": "longhorn.io", "scope": "Namespaced", "names": {"plural": "replicas", "kind": "Replica"},
                "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": schema}],
            },
        }),
    );
    wait_until("replicas are served", || cluster.get(LONGHORN).is_some());
    for (node, healthy_at) in replicas {
        let spec = json!({"volumeName": "photos", "nodeID": node, "healthyAt": healthy_at});
        cluster.apply(
            &format!("{LONGHORN}/{node}"),
            json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Replica", "metadata": {"name": node}, "spec": spec}),
        );
    }
}

#[test]
fn objects_outlive_every_control_plane_and_a_dead_one_is_replaced() {
    let site = Site::running(Options { kubernetes: true, ..nodes(3, 1) });
    let cluster = site.lab.kubernetes();
    let kubectl = |arguments: &str| {
        let mut command = site.project.command(tool("kubectl"));
        run(command.args(["--kubeconfig", "talos/kubeconfig"]).args(arguments.split(' '))).succeeds()
    };
    kubectl("create secret generic before --from-literal=word=kept");
    site.run(BACKUP, &[]).succeeds();
    kubectl("create secret generic after");

    let control_planes = ["cp1", "cp2", "cp3"];
    control_planes.iter().for_each(|name| site.wipe(name));
    site.become_fresh_clone();
    std::fs::remove_file(site.project.path("talos/talsecret.yaml")).unwrap();
    site.run(RESTORE, &[CONFIRMED]).succeeds();
    kubectl("get secrets -o yaml").prints("word: a2VwdA==").never_prints("name: after");
    assert_eq!(site.lab.etcd_clusters()[1..], [control_planes]);

    // A bare snapshot shows whose it is by the CA in it, so only the cluster's health stands in this one's way.
    site.module("etcd_snapshot", "path: bare.snapshot", &[]).succeeds();
    site.run(RESTORE, &[CONFIRMED, "noble_talos_restore_from=bare.snapshot"])
        .exits(2)
        .prints("etcd has a quorum");

    // From here on, the watcher fails the test if the API is ever down.
    let quick = "noble_talos_connect_timeout=2";
    site.while_cut_off("cp2", || site.remove("cp2", &[quick])).exits(2).prints("so it is not dead");
    add_replicas(&cluster, &[("cp2", "2026-01-01T00:00:00Z"), ("cp3", "")]);
    site.lab.power_off("cp2");
    site.remove("cp2", &[]).exits(2).prints("whole copy of the volumes photos");
    add_replicas(&cluster, &[("cp3", "2026-01-02T00:00:00Z")]);
    site.remove("cp2", &[quick]).succeeds();
    assert!(cluster.get("/api/v1/nodes/cp2").is_none() && site.lab.etcd_clusters()[1] == ["cp1", "cp3"]);
    site.wipe("cp2");
    site.run("playbooks/deploy.yml", &["--tags=talos"]).succeeds();
    assert!(cluster.get("/api/v1/nodes/cp2").is_some() && site.lab.etcd_clusters()[1] == control_planes);

    // A worker that runs, with a pod and a local volume.
    let (pod, volume) = ("/api/v1/namespaces/default/pods/web", "/api/v1/persistentvolumes/near");
    let spec = json!({"nodeName": "worker1", "containers": [{"name": "web", "image": "web"}]});
    cluster.apply(pod, json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}));
    let tie = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": ["worker1"]});
    let spec = json!({
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/var/near"},
        "claimRef": {"namespace": "default", "name": "near"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [tie]}]}},
    });
    cluster.apply(
        volume,
        json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "near"}, "spec": spec}),
    );
    site.remove("worker1", &[]).exits(2).prints("-e noble_talos_lose_volumes=near");
    site.remove("worker1", &["noble_talos_lose_volumes=near"]).succeeds();
    assert!(cluster.get(pod).is_none() && cluster.get("/api/v1/nodes/worker1").is_none());
    assert!(site.running_config("worker1").is_none());
}
