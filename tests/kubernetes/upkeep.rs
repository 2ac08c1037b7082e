//! What `rplay.k8s.releases` does beyond running Helm.

use serde_json::{Value as Json, json};

use super::helm::with_both_helms;
use super::{Bench, Helm, releases, until};
use crate::support::{run, tool};

with_both_helms!(a_release_is_taken_back_from_argo_cd, crds_are_upgraded_first);

const ARGO: &str = "argocd-controller";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Applies as Argo CD does.
fn sync(bench: &Bench, values: &Json) {
    bench.project.write("git.json", values.to_string());
    let url = bench.charts.url();
    let rendered =
        bench.helm(&["template", "a", "demo", "--version=1.0.0", "--repo", &url, "-f", "git.json"]);
    let tracked = "\nmetadata:\n  annotations: {argocd.argoproj.io/tracking-id: a}\n";
    bench.project.write("git.yml", rendered.succeeds().stdout.replace("\nmetadata:\n", tracked));
    let apply = format!("apply --server-side --force-conflicts --field-manager={ARGO} -f git.yml -n");
    run(bench.command(tool("kubectl")).args(apply.split(' ')).arg(&bench.namespace)).succeeds();
}

fn a_release_is_taken_back_from_argo_cd(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("take-back-{suffix}"), helm);
    let play = |values: &Json, flags: &[&str]| {
        let entries = json!([{"name": "a", "wait": false, "values": values}]);
        bench.play(&releases::task(entries, &format!("take_back_from: [{ARGO}]")), flags).succeeds()
    };
    let ports = json!([{"name": "web", "port": 80}, {"name": "tls", "port": 443}]);
    let mut values = json!({"image": "web", "ports": ports});
    play(&values, &[]);
    for object in ["configmaps/a", "services/a", "deployments/a"] {
        let mut entries = bench.get(object)["metadata"]["managedFields"].take();
        for entry in entries.as_array_mut().unwrap().iter_mut().filter(|it| it["manager"] == "helm") {
            (entry["manager"], entry["operation"]) = (json!(ARGO), json!("Apply"));
        }
        bench.cluster.patch(&bench.path(object), json!({"metadata": {"managedFields": entries}}));
    }
    let others =
        json!([{"name": "web", "port": 8080}, {"name": "tls", "port": 443}, {"name": "ssh", "port": 22}]);
    sync(&bench, &json!({"image": "web", "replicas": 0, "ports": others}));
    let numbers = || -> Json {
        bench.get("services/a")["spec"]["ports"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["port"].clone())
            .collect()
    };
    let assert_is_helms = |objects: &[&str]| {
        for object in objects {
            let metadata = bench.get(object)["metadata"].to_string();
            assert!(!metadata.contains("argocd") && metadata.contains(r#""manager":"helm""#), "{metadata}");
        }
    };

    play(&values, &["--check", "--diff"])
        .prints("taken back from argocd-controller")
        .prints("-  replicas: 0");
    assert_eq!(numbers(), json!([8080, 443, 22]));
    play(&values, &[]).recap("localhost", "changed=1");
    assert_eq!((numbers(), &bench.get("deployments/a")["spec"]["replicas"]), (json!([80, 443]), &json!(1)));
    assert_is_helms(&["configmaps/a", "services/a", "deployments/a"]);
    play(&values, &[]).recap("localhost", "changed=0");

    // This time Helm still shares the fields, and Argo CD has added an object.
    values["password"] = json!("from-git");
    sync(&bench, &values);
    play(&values, &[]).recap("localhost", "changed=1");
    assert_is_helms(&["configmaps/a", "services/a", "deployments/a", "secrets/a"]);
    play(&json!({"image": "web", "ports": [ports[1]]}), &[]);
    assert_eq!((numbers(), bench.get("secrets/a")), (json!([443]), Json::Null));
}

fn crds_are_upgraded_first(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("crds-{suffix}"), helm);
    let group = format!("crds-{suffix}.test");
    let write_chart = |version: &str| {
        let crd = |kind: &str| {
            let (plural, schema) =
                (kind.to_lowercase() + "s", json!({"type": "object", "description": version}));
            let served =
                json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
            json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.{group}")},
                "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [served]},
            })
            .to_string()
        };
        let needs = ["used", "unused"]
            .map(|it| json!({"name": it, "version": "1.0.0", "condition": format!("{it}.enabled")}));
        let about = json!({"apiVersion": "v2", "name": "chart", "version": version, "dependencies": needs});
        bench.project.write("chart/Chart.yaml", about.to_string()).write("chart/crds/top.yaml", crd("Top"));
        bench.project.write("chart/values.yaml", "{used: {enabled: false}, unused: {enabled: false}}");
        for (name, kind) in [("used", "Inner"), ("unused", "Spare")] {
            bench.project.write(
                &format!("{name}/Chart.yaml"),
                format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"),
            );
            bench.project.write(&format!("{name}/crds/a.yaml"), crd(kind)).write("chart/charts/.keep", "");
            run(bench.command("tar").args(["czf", &format!("chart/charts/{name}-1.0.0.tgz"), name]))
                .succeeds();
        }
        if version == "3.0.0" {
            bench.project.write("chart/crds/late.yaml", crd("Late"));
            bench.project.write(
                "chart/templates/a.yaml",
                format!("{{apiVersion: {group}/v1, kind: Late, metadata: {{name: a}}}}"),
            );
        }
    };
    let versions = || {
        ["tops", "inners", "spares"].map(|plural| {
            let crd = bench.cluster.get(&format!("{CRDS}/{plural}.{group}")).unwrap_or_default();
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"]
                .as_str()
                .unwrap_or("")
                .to_owned()
        })
    };
    let play = |more: &str, flags: &[&str]| {
        let entry =
            "name: a, namespace: '{{ ns }}', chart_ref: chart, wait: false, values: {used: {enabled: true}}";
        bench.play(&format!("- rplay.k8s.releases: {{releases: [{{{entry}, {more}}}]}}"), flags).succeeds()
    };
    write_chart("1.0.0");
    play("", &[]);
    write_chart("2.0.0");
    play("skip_crds: true", &[]);
    assert_eq!(versions(), ["1.0.0", "1.0.0", ""]);
    play("", &[]).prints("has drifted: CustomResourceDefinition tops.");
    assert_eq!(versions(), ["2.0.0", "2.0.0", ""]);

    write_chart("3.0.0");
    play("", &["--check", "--diff"])
        .prints("+        description: 3.0.0")
        .prints("a 2.0.0 -> 3.0.0: 2 objects, 2 added, 2 changed");
    assert_eq!(versions(), ["2.0.0", "2.0.0", ""]);
    play("", &[]);
    assert_eq!(versions(), ["3.0.0", "3.0.0", ""]);

    // A newer copy from elsewhere is not put back.
    let path = format!("{CRDS}/tops.{group}");
    let newer = bench.cluster.get(&path).unwrap()["spec"].to_string().replace("3.0.0", "4.0.0");
    bench.cluster.patch(&path, json!({"spec": newer.parse::<Json>().unwrap()}));
    play("", &[]).recap("localhost", "changed=0");
}

#[test]
fn one_port_for_two_protocols_is_no_drift() {
    let bench = Bench::new("two-protocols", Helm::V4);
    let ports = ["TCP", "UDP"].map(|it| json!({"name": it.to_lowercase(), "port": 7946, "protocol": it}));
    let task =
        releases::task(json!([{"name": "a", "wait": false, "values": {"ports": ports}}]), "drift: edited");
    bench.play(&task, &[]).succeeds();
    bench.play(&task, &[]).succeeds().recap("localhost", "changed=0");
    bench.cluster.patch(&bench.path("services/a"), json!({"spec": {"selector": {"app": "edited"}}}));
    bench.play(&task, &[]).succeeds().prints("1 changed (the cluster has drifted: Service two-protocols/a)");
    assert_eq!(bench.get("services/a")["spec"]["selector"]["app"], "a");
}

#[test]
fn pods_on_a_dead_node_are_not_waited_for() {
    let bench = Bench::new("dead-node", Helm::V4);
    // The taint keeps the other tests' pods away.
    let add_node = |name: &str, ready: &str| {
        let metadata = json!({"name": name, "labels": {"lab.test/agents": "true"}});
        let spec = json!({"taints": [{"key": "lab.test/agents", "effect": "NoExecute"}]});
        let path = format!("/api/v1/nodes/{name}");
        bench
            .cluster
            .apply(&path, json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec}));
        let status =
            json!({"allocatable": {"pods": "9"}, "conditions": [{"type": "Ready", "status": ready}]});
        bench.cluster.patch(&format!("{path}/status"), json!({"status": status}));
    };
    add_node("without-cni", "False");
    add_node("unplugged", "Unknown");
    let play = |image: &str, timeout: &str| {
        let waits = json!([{"api_version": "apps/v1", "kind": "DaemonSet", "name": "cni"}]);
        let cni = json!({"name": "cni", "values": {"agent": image}, "waits": waits, "timeout": timeout});
        bench.play(&releases::task(json!([cni, {"name": "other", "needs": ["cni"]}]), ""), &[])
    };
    play("one", "60s").succeeds().prints("the node unplugged is not reporting").never_prints("without-cni");
    play("one", "60s").succeeds().recap("localhost", "changed=0").prints("the node unplugged");
    // The stranded pod is never replaced, so Helm's own wait would not end.
    play("two", "60s").succeeds();
    until(|| bench.get("pods").to_string().contains("deletionTimestamp"));
    play("missing", "3s").exits(2).prints("DaemonSet dead-node/cni").prints("other was held back");
    assert_eq!(bench.revisions("cni"), ["superseded", "superseded", "failed"]);
    for node in ["without-cni", "unplugged"] {
        bench.cluster.delete(&format!("/api/v1/nodes/{node}"));
    }
}

#[test]
fn each_release_has_a_line() {
    let bench = Bench::new("lines", Helm::V4);
    let play = |version: &str, flags: &[&str]| {
        let first =
            json!({"name": "first", "chart_version": version, "values": {"password": "line-password"}});
        let entries = json!([first, {"name": "second", "needs": ["first"]}, {"name": "apart"}]);
        bench.play(&releases::task(entries, ""), flags)
    };
    play("1.0.0", &["--check", "--diff"])
        .succeeds()
        .prints("Would change (3):\n  first 1.0.0: new, 3 objects [localhost]\n")
        .never_prints("kind: ConfigMap");
    play("1.0.0", &["--check", "--diff", "-v"]).succeeds().prints("+kind: ConfigMap");
    let events = play("1.0.0", &["--output", "json"]).succeeds().prints("first: running helm").stdout;
    let finished: Json = events.lines().find(|it| it.contains("task_finished")).unwrap().parse().unwrap();
    let first = &finished["result"]["releases"][0];
    assert_eq!((&first["status"]["chart"], &first["objects"]["added"]), (&json!("demo-1.0.0"), &json!(2)));
    play("1.1.0", &["--output", "live"])
        .succeeds()
        .prints("\nfirst 1.0.0 -> 1.1.0: 3 objects, 1 changed\nsecond 1.0.0: unchanged, 2 objects\n")
        .prints("Changed (1):\n  first 1.0.0 -> 1.1.0");
    play("9.9.9", &["--output", "live"])
        .exits(2)
        .prints("FAILED!\nfirst 1.1.0: failed\nsecond: held back\n")
        .prints("Failed (2):")
        .never_prints("apart");

    let report = "- rplay.builtin.report: {text: \"one 'line'\\nand another\\n\"}";
    for format in ["plain", "live"] {
        bench
            .play(report, &["--check", "--output", format])
            .prints("ok: [localhost]\none 'line'\nand another\n");
    }
}
