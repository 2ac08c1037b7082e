//! What a new `kubernetesVersion` brings besides new configs.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::lab::talos::{Harm, KUBERNETES_VERSION, Mishap, wait_until};

impl Site {
    /// Whether the node's config has the new API server, controller manager, scheduler, proxy and kubelet.
    fn upgraded(&self, name: &str) -> [bool; 5] {
        let config = self.running_config(name).unwrap();
        let programs =
            ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"];
        programs.map(|program| config.contains(&format!("{program}:{KUBERNETES_VERSION}")))
    }
}

#[test]
fn a_program_goes_first_only_if_it_stays_down() {
    for (recovers, expected) in
        [(true, [true, false, false, false, false]), (false, [false, false, true, false, false])]
    {
        let site = Site::new(nodes(2, 0));
        site.replace_in_talconfig(KUBERNETES_VERSION, "v1.33.6");
        site.phase_a(&[]).succeeds();
        site.add_to_talconfig("");
        site.project.write("inventory/host_vars/localhost/patience.yml", "noble_talos_timeout: 30\n");
        let set_down = |is_down| {
            site.lab.machine("cp1", |machine| {
                machine.components.processes.get_mut("kube-scheduler").unwrap().is_broken = is_down;
            })
        };
        set_down(true);
        wait_until("Talos sees it", || site.lab.machine("cp1", |it| !it.components.unready().is_empty()));
        site.lab.forget_events();
        std::thread::scope(|scope| {
            scope.spawn(|| site.kill_during(PHASE_A, "cp1", "ApplyConfiguration", Mishap::HangAfterActing));
            wait_until("etcd is saved", || site.snapshots() > 0);
            std::thread::sleep(Duration::from_secs(3));
            set_down(!recovers);
        });
        assert_eq!(site.upgraded("cp1"), expected);
    }
}

#[test]
fn images_are_pulled_first_and_no_program_gets_ahead_of_an_api_server() {
    let site = Site::new(Options { talos_version: "v1.14.0", ..nodes(2, 1) });
    site.replace_in_talconfig(KUBERNETES_VERSION, "v1.33.6");
    site.phase_a(&[]).succeeds();
    site.lab.forget_events();

    let removed = "{apiVersion: v1alpha1, kind: KubeletConfig, config: {featureGates: {LegacySidecarContainers: true}}}";
    site.add_to_talconfig(&format!("patches:\n  - |-\n    {removed}\n"));
    site.phase_a(&["--check"]).exits(2).prints("feature gate LegacySidecarContainers, which Kubernetes 1.34");
    site.add_to_talconfig("");
    site.phase_a(&["--check"]).succeeds();
    assert_eq!(site.lab.events(&["ImagePull"]), [""; 0]);
    site.lab.faults("worker1", |faults| faults.missing.push(KUBERNETES_VERSION.to_owned()));
    site.phase_a(&[]).exits(2).prints("no version was changed: Talos node worker1").prints("not found");
    site.assert_untouched();
    let stores =
        site.lab.machine("cp2", |machine| Vec::from_iter(machine.images.iter().map(|(store, _)| *store)));
    assert_eq!(stores, [2, 2, 2, 1]);

    site.lab.faults("worker1", |faults| faults.missing.clear());
    // Talos will go on reporting cp2's old API server.
    let report_every = |period| site.lab.machine("cp2", |machine| machine.delays.refresh = period);
    report_every(Duration::from_secs(3600));
    site.lab.machine("cp2", |machine| machine.delays.controllers = Duration::from_secs(1));
    site.kill_during(PHASE_A, "cp2", "ApplyConfiguration", Mishap::HangAfterActing);
    assert_eq!([site.upgraded("cp1"), site.upgraded("cp2")], [[true, false, false, false, false]; 2]);
    site.lab.forget_events();
    site.phase_a(&["noble_talos_timeout=5"]).exits(2).prints("kube-apiserver still runs the old config");
    site.assert_untouched();

    // It comes right only after the next run has found it ailing, and has then no claim to go first.
    site.lab.forget_events();
    std::thread::scope(|scope| {
        let run = scope.spawn(|| site.phase_a(&[]));
        wait_until("images are pulled", || !site.lab.events(&["ImagePull"]).is_empty());
        report_every(Duration::from_millis(300));
        run.join()
            .unwrap()
            .succeeds()
            .prints("the bootstrap manifests, such as kube-proxy's, stay as they are");
    });
    let order =
        ["cp1", "cp2", "cp1", "cp2", "cp1", "cp2", "worker1"].map(|it| format!("{it} ApplyConfiguration"));
    assert_eq!(site.lab.events(CHANGES), order);
    site.assert_one_cluster();
}

#[test]
fn removed_apis_stop_it_and_the_manifests_follow_even_after_a_kill() {
    let site = Site::new(talos_1_13(Options { kubernetes: true, ..nodes(1, 0) }));
    let set = |version: &str, objects: &[(&str, &str)]| {
        let documents = objects.iter().map(|(kind, name)| {
            let metadata = json!({"name": name, "labels": {"release": version}});
            json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}).to_string()
        });
        let manifest = json!([{"name": "own", "contents": Vec::from_iter(documents).join("\n---\n")}]);
        site.add_to_talconfig(&format!("inlineManifests: {manifest}\n"));
        site.replace_in_talconfig(KUBERNETES_VERSION, version);
    };
    let kept = [("ConfigMap", "kept"), ("ConfigMap", "adopted")];
    set("v1.34.3", &[kept, [("ConfigMap", "dropped"), ("Namespace", "data")]].concat());
    site.phase_a(&[]).succeeds();
    // The simulator leaves the making of these objects to the sync, too.
    site.phase_a(&["noble_talos_sync_manifests=always"]).succeeds();
    let cluster = site.lab.kubernetes();
    let map = |name: &str| format!("/api/v1/namespaces/default/configmaps/{name}");
    let proxy = || cluster.get("/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy").unwrap();
    let image = || proxy()["spec"]["template"]["spec"]["containers"][0]["image"].to_string();
    let helm = json!([{"manager": "helm", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:labels": {"f:release": {}}}}}]);
    cluster.patch(&map("adopted"), json!({"metadata": {"managedFields": helm}}));

    // The lab's API server has this alpha API switched off.
    let name = "storageversionmigrations.storagemigration.k8s.io";
    let definition = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}");
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    cluster.apply(
        &definition,
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {"group": "storagemigration.k8s.io", "scope": "Cluster", "versions": [version],
                "names": {"kind": "StorageVersionMigration", "plural": "storageversionmigrations"}},
        }),
    );
    let objects = "/apis/storagemigration.k8s.io/v1alpha1/storageversionmigrations";
    wait_until("the API is served", || cluster.get(objects).is_some());
    let object = json!({"apiVersion": "storagemigration.k8s.io/v1alpha1", "kind": "StorageVersionMigration", "metadata": {"name": "old"}});
    cluster.apply(&format!("{objects}/old"), object);
    set("v1.35.2", &kept);
    site.lab.forget_events();
    site.phase_a(&["--check"])
        .exits(2)
        .prints("of which the cluster has 1, such as StorageVersionMigration old");
    cluster.delete(&format!("{objects}/old"));
    site.phase_a(&["--check"]).succeeds();
    site.assert_untouched();

    // Every version has changed when this run is killed, so only the cluster can tell the next what is left.
    site.lab.expect(Harm::NoApiServer);
    site.lab.faults("cp1", |faults| faults.missing.push("own".to_owned()));
    let mut rplay = site.start(PHASE_A);
    wait_until("the kubelet is upgraded", || {
        assert!(rplay.try_wait().unwrap().is_none(), "rplay has not waited for the manifest");
        cluster.get("/api/v1/nodes/cp1").unwrap()["status"]["nodeInfo"]["kubeletVersion"] == "v1.35.2"
    });
    rplay.kill().and_then(|()| rplay.wait()).unwrap();
    site.become_fresh_clone();
    site.phase_a(&["noble_talos_timeout=5"]).exits(2).prints("it has not loaded the manifest own");
    site.lab.faults("cp1", |faults| faults.missing.clear());
    let token = site.lab.machine("cp1", |machine| {
        machine.running.as_ref().unwrap().text_at("/cluster/token")[7..].to_owned()
    });
    site.phase_a(&["--check", "--diff"]).succeeds().prints("kube-proxy:v1.35.2").never_prints(&token);
    assert!(image().contains("v1.34.3") && cluster.get(&map("dropped")).is_some());

    site.phase_a(&[]).succeeds().prints("is now managed by helm").prints("Namespace data is no longer");
    assert!(image().contains("v1.35.2") && proxy()["status"]["updatedNumberScheduled"] == 1);
    let release =
        |name| cluster.get(&map(name)).map(|object| object["metadata"]["labels"]["release"].clone());
    assert_eq!(
        ["kept", "adopted", "dropped"].map(release),
        [Some(json!("v1.35.2")), Some(json!("v1.34.3")), None]
    );
    assert_eq!(cluster.get("/api/v1/namespaces/data").unwrap()["status"]["phase"], "Active");
    let inventory =
        cluster.get("/api/v1/namespaces/kube-system/configmaps/talos-bootstrap-manifests-inventory");
    assert_eq!(inventory.unwrap()["data"]["_system__coredns_rbac.authorization.k8s.io_ClusterRole"], "");
    assert!(cluster.get("/api/v1/namespaces/kube-system/configmaps/rplay-manifests-due").is_none());
    site.phase_a(&["noble_talos_sync_manifests=always"]).succeeds().recap("localhost", "changed=0");
}
