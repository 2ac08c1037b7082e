//! Runs that are disturbed while they are under way.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Bench, Helm, releases, start_cluster, until};
use crate::support::run;

#[test]
fn a_run_survives_a_restart_of_the_api_server() {
    let cluster = start_cluster();
    let benches = [("helm-3", Helm::V3), ("helm-4", Helm::V4)]
        .map(|(name, helm)| Bench::on(cluster.clone(), name, helm));
    let entries = json!([
        {"name": "waiting", "values": {"image": "web"}},
        {"name": "watching", "waits": [{"kind": "ConfigMap", "name": "signal"}]},
        {"name": "last", "needs": ["waiting", "watching"]},
    ]);
    let tasks = releases::task(entries, "") + "\n- k8s: {kind: ConfigMap, name: end, namespace: '{{ ns }}'}";
    // While no pod can be scheduled, Helm stays in its wait.
    cluster.patch("/api/v1/nodes/node1", json!({"spec": {"unschedulable": true}}));
    std::thread::scope(|scope| {
        let runs = benches.each_ref().map(|bench| scope.spawn(|| bench.play(&tasks, &[])));
        for bench in &benches {
            until(|| {
                !bench.get("deployments/waiting").is_null() && bench.revisions("watching") == ["deployed"]
            });
        }
        cluster.restart_api_server();
        cluster.patch("/api/v1/nodes/node1", json!({"spec": {"unschedulable": false}}));
        for (bench, running) in benches.iter().zip(runs) {
            let signal = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "signal"}});
            cluster.apply(&bench.path("configmaps/signal"), signal);
            running.join().unwrap().succeeds().recap("localhost", "changed=2");
            assert_eq!(bench.revisions("waiting").last().unwrap(), "deployed");
            bench.play(&tasks, &[]).succeeds().recap("localhost", "changed=0");
        }
    });
}

#[test]
fn a_release_that_an_outage_left_pending_is_finished_in_the_same_run() {
    let bench = Bench::new("outage", Helm::V4);
    // The first upgrade dies after it has written its record, as when the server goes away then.
    let script = format!(
        r#"#!/bin/sh
cd '{folder}' || exit
if [ "$1" = upgrade ] && mkdir once 2>/dev/null; then
    shift
    '{helm}' upgrade --set=image=missing "$@" >/dev/null 2>&1 &
    until [ -e kill ]; do sleep 0.1; done
    kill -KILL $!
    echo 'Error: Get "{server}/api": connect: connection refused' >&2
    exit 1
fi
exec '{helm}' "$@"
"#,
        folder = bench.project.path("").display(),
        helm = Helm::V4.program().display(),
        server = bench.cluster.server(),
    );
    bench.project.write_executable("dying-helm", &script);
    let task = releases::task(json!([{"name": "a"}]), "binary_path: ./dying-helm");
    std::thread::scope(|scope| {
        let running = scope.spawn(|| bench.play(&task, &[]));
        until(|| running.is_finished() || !bench.get("deployments/a").is_null());
        bench.project.write("kill", "");
        running.join().unwrap().succeeds();
    });
    assert_eq!(bench.revisions("a"), ["superseded", "deployed"]);
}

#[test]
fn a_webhook_that_is_not_ready_is_retried_until_the_deadline() {
    let bench = Bench::new("webhook", Helm::V4);
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/unready";
    let webhook = json!({
        "name": "unready.lab.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        // The Service does not exist, so the server has nothing to dial.
        "clientConfig": {"service": {"namespace": "webhook", "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "webhook"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "unready"},
        "webhooks": [webhook],
    });
    bench.cluster.apply(path, configuration);
    let impatient = "- k8s: {kind: ConfigMap, name: probe, namespace: webhook, wait_timeout: 1}";
    until(|| bench.play(impatient, &["--check"]).output().contains("failed calling webhook"));
    bench.play(impatient, &[]).exits(2).prints("unready.lab.test");

    let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "plain"}});
    let task = releases::task(json!([{"name": "charted"}, {"name": "other", "before": manifest}]), "");
    std::thread::scope(|scope| {
        let running = scope.spawn(|| bench.play(&task, &[]));
        until(|| running.is_finished() || bench.revisions("charted").contains(&"failed".to_owned()));
        bench.cluster.delete(path);
        running.join().unwrap().succeeds();
    });
    assert!(!bench.get("configmaps/charted").is_null() && !bench.get("configmaps/plain").is_null());
}

#[test]
fn a_change_that_was_cut_off_notifies_its_handler_when_resumed() {
    let object = "- k8s: {kind: ConfigMap, name: a, namespace: '{{ ns }}', wait: '{{ waits }}', wait_condition: {type: Never}}";
    let release = releases::task(
        json!([{"name": "a", "waits": "{{ [{'kind': 'Secret', 'name': 'never'}] if waits else [] }}"}]),
        "",
    );
    for (name, task) in [("cut-object", object), ("cut-release", &release)] {
        let bench = Bench::new(name, Helm::V4);
        let playbook = |flags: &[&str]| {
            let command = bench.playing(&format!("{task}\n  notify: Restart"), flags);
            let handlers = "  handlers:\n    - {name: Restart, command: touch restarted}\n";
            bench.project.write("play.yml", bench.project.read("play.yml") + handlers);
            command
        };
        let mut rplay =
            playbook(&["-e", "{waits: true}"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        until(|| {
            if task == object {
                !bench.get("configmaps/a").is_null()
            } else {
                bench.revisions("a") == ["deployed"]
            }
        });
        kill_process(Pid::from_child(&rplay), Signal::TERM).unwrap();
        assert_eq!(rplay.wait().unwrap().code(), Some(99));
        run(&mut playbook(&["-e", "{waits: false}", "--resume"])).succeeds().recap("localhost", "changed=2");
        assert!(bench.project.path("restarted").exists());
    }
}
