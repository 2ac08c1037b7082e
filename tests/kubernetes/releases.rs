//! `rplay.k8s.releases`

use serde_json::{Value as Json, json};

use super::helm::with_both_helms;
use super::{Bench, Helm};

with_both_helms!(releases_follow_their_needs_and_wait_for_a_late_crd, drift_is_planned_and_repaired);

/// A task that installs each entry from the `demo` chart.
pub fn task(mut entries: Json, options: &str) -> String {
    for entry in entries.as_array_mut().unwrap() {
        entry["namespace"] = entry.get("namespace").cloned().unwrap_or(json!("{{ ns }}"));
        entry["chart_ref"] = json!("demo");
        entry["chart_repo_url"] = json!("{{ charts }}");
        entry["chart_version"] = entry.get("chart_version").cloned().unwrap_or(json!("1.0.0"));
    }
    format!("- rplay.k8s.releases: {{releases: {entries}, {options}}}")
}

/// etcd counts every write, so this orders objects that nobody has changed since.
fn version(object: &Json) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

fn releases_follow_their_needs_and_wait_for_a_late_crd(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("order-{suffix}"), helm);
    let (group, own) = (format!("order-{suffix}.test"), format!("order-{suffix}-own"));
    bench.project.write(
        "files/widget.yml",
        format!("{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: w}}}}"),
    );
    let token = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "stringData": {"a": "planted-token"}});
    let entries = json!([
        {"name": "last", "needs": ["operator", "peer"]},
        {
            "name": "operator",
            "values": {"image": "operator", "lateCrd": [group, "v1", "Widget", "widgets", "Namespaced"]},
            "before": [token],
            // Only a release that runs at the same time can end this wait.
            "waits": [{"kind": "ConfigMap", "name": "peer", "namespace": own}],
            "manifests": [{"src": "widget.yml"}],
        },
        {"name": "peer", "namespace": own, "namespace_labels": {"pod-security.kubernetes.io/enforce": "privileged"}},
    ]);
    let task = task(entries, "");

    bench
        .play(&task, &["--check", "--diff"])
        .succeeds()
        .prints("+kind: Widget")
        .never_prints("planted-token");
    assert!(bench.get("secrets/token").is_null() && bench.revisions("operator").is_empty());
    bench.play(&task, &["-vvv"]).succeeds().recap("localhost", "changed=1").never_prints("planted-token");
    let widget =
        bench.cluster.get(&format!("/apis/{group}/v1/namespaces/{}/widgets/w", bench.namespace)).unwrap();
    let order =
        [bench.get("secrets/token"), bench.get("configmaps/operator"), widget, bench.get("configmaps/last")];
    assert!(order.iter().map(version).is_sorted());
    let namespace = bench.cluster.get(&format!("/api/v1/namespaces/{own}")).unwrap();
    assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "privileged");

    bench.take_helm_log();
    bench.play(&task, &[]).succeeds().recap("localhost", "changed=0");
    assert_eq!(bench.take_helm_log(), "");
}

fn drift_is_planned_and_repaired(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("drift-{suffix}"), helm);
    let extra = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}, "data": {"k": "wanted"}});
    let entries = json!([{"name": "a", "wait": false, "values": {"image": "web", "password": "p"}, "manifests": extra}]);
    let play = |drift: &str, arguments: &[&str], counter: &str| {
        bench
            .play(&task(entries.clone(), &format!("drift: {drift}")), arguments)
            .succeeds()
            .recap("localhost", counter)
    };
    play("edited", &[], "changed=1");
    play("edited", &[], "changed=0");

    bench.cluster.delete(&bench.path("secrets/a"));
    play("ignore", &[], "changed=0");
    play("missing", &["--check", "--diff"], "changed=1").prints("+kind: Secret");
    play("missing", &[], "changed=1");
    assert!(!bench.get("secrets/a").is_null());

    bench.cluster.patch(&bench.path("configmaps/a"), json!({"data": {"greeting": "edited"}}));
    play("missing", &[], "changed=0");
    bench.cluster.patch(&bench.path("configmaps/extra"), json!({"data": {"k": "edited"}}));
    play("edited", &["--check", "--diff"], "changed=1").prints("-  greeting: edited").prints("+  k: wanted");
    play("edited", &[], "changed=1");
    assert_eq!(bench.get("configmaps/a")["data"]["greeting"], "hello");
    assert_eq!(bench.get("configmaps/extra")["data"]["k"], "wanted");
    play("edited", &[], "changed=0");
}

#[test]
fn a_dry_run_tolerates_a_chart_that_needs_an_earlier_release() {
    let bench = Bench::new("provisional", Helm::V4);
    bench.copy_chart("first");
    bench.copy_chart("second");
    let demand = r#"{{ if not (lookup "v1" "ConfigMap" "provisional" "first") }}{{ fail "first is missing" }}{{ end }}"#;
    bench.project.write("second/templates/demand.yaml", demand);
    let first = "{name: first, namespace: provisional, chart_ref: first}";
    let second = "{name: second, namespace: provisional, chart_ref: second, needs: [first]}";
    let task =
        |list: &str| format!("- rplay.k8s.releases: {{releases: [{list}], ignore_unlisted_needs: true}}");
    let both = task(&format!("{first}, {second}"));
    bench.play(&task(second), &["--check"]).exits(2).prints("first is missing");
    bench.play(&both, &["--check"]).succeeds().prints("the changes of second are not known yet");
    bench.play(&both, &[]).succeeds();
    assert_eq!(bench.revisions("second"), ["deployed"]);
}

#[test]
fn a_failure_holds_back_only_its_dependants() {
    let bench = Bench::new("held-back", Helm::V4);
    let entries = json!([
        {"name": "broken", "chart_version": "9.9.9"},
        {"name": "child", "needs": ["broken"]},
        {"name": "grandchild", "needs": ["child", "free"]},
        {"name": "free"},
    ]);
    bench
        .play(&task(entries, "concurrency: 1"), &[])
        .exits(2)
        .prints("the release broken failed")
        .prints("9.9.9")
        .prints("grandchild was held back, because it needs child");
    assert_eq!(
        ["broken", "child", "grandchild", "free"].map(|name| bench.revisions(name).len()),
        [0, 0, 0, 1]
    );
}

#[test]
fn a_faulty_list_is_refused_before_anything_starts() {
    let bench = Bench::new("refused", Helm::V4);
    for (faulty, message) in [
        (
            json!([{"name": "a", "needs": ["b"]}, {"name": "b", "needs": ["c"]}, {"name": "c", "needs": ["b"]}]),
            "in a cycle: b -> c -> b",
        ),
        (json!([{"name": "a", "needs": ["a"]}]), "in a cycle: a -> a"),
        (json!([{"name": "a", "needs": ["fre"]}]), "a needs fre, which is not in the list"),
        (json!([{"name": "free"}]), "the release free is listed twice"),
        (json!([{"name": "a", "values_files": ["nowhere.yml"]}]), "nowhere.yml"),
        (json!([{"name": "a", "timeout": "soon"}]), "'soon' is not a timeout"),
        (
            json!([{"name": "a", "manifests": [{"metadata": {"name": "bare"}}]}]),
            "the object 'bare' has no apiVersion",
        ),
        (json!([{"name": "a", "need": ["free"]}]), "Unsupported parameters"),
    ] {
        let entries = [vec![json!({"name": "free"})], faulty.as_array().unwrap().clone()].concat();
        bench.play(&task(entries.into(), ""), &[]).exits(2).prints(message);
    }
    assert_eq!(bench.take_helm_log(), "");
}
