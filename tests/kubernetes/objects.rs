//! `k8s`, `k8s_info` and the preflight, where they go beyond kubernetes.core.

use std::net::TcpListener;

use serde_json::{Value as Json, json};

use super::{Bench, Helm, until};
use crate::support::{run, tool};

pub fn crd(group: &str) -> Json {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub fn deployment(name: &str, image: &str) -> Json {
    let labels = json!({"app": name});
    let pod =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn a_crd_its_namespace_and_its_object_work_in_one_task_in_any_order() {
    let bench = Bench::new("one-task", Helm::V4);
    let widget = json!({"apiVersion": "one-task.test/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "one-task-new"}});
    let objects =
        json!([widget, crd("one-task.test"), {"kind": "Namespace", "metadata": {"name": "one-task-new"}}]);
    let task = |state: &str| format!("- k8s: {{state: {state}, wait: true, definition: {objects}}}");
    let path = "/apis/one-task.test/v1/namespaces/one-task-new/widgets/w";

    bench
        .play(&task("present"), &["--check"])
        .succeeds()
        .recap("localhost", "changed=1")
        .prints("was not checked");
    assert_eq!(bench.cluster.get("/api/v1/namespaces/one-task-new"), None);
    bench.play(&task("present"), &[]).succeeds().recap("localhost", "changed=1");
    assert!(bench.cluster.get(path).is_some());
    bench.play(&task("present"), &[]).succeeds().recap("localhost", "changed=0");
    bench.play(&task("absent"), &[]).succeeds().recap("localhost", "changed=1");
    assert_eq!(bench.cluster.get(path), None);
    bench.play(&task("absent"), &[]).succeeds().recap("localhost", "changed=0");
}

#[test]
fn a_wait_outlasts_a_kind_and_an_object_that_do_not_exist_yet() {
    let bench = Bench::new("late-kind", Helm::V4);
    let tasks = "
- k8s: {kind: ConfigMap, name: started, namespace: '{{ ns }}'}
- k8s_info: {api_version: late-kind.test/v1, kind: Widget, name: w, namespace: '{{ ns }}', wait: true, wait_condition: {type: Ready}}
  register: found
- assert: {that: \"found.resources[0].status.conditions[0].status == 'True'\"}";
    std::thread::scope(|scope| {
        let running = scope.spawn(|| bench.play(tasks, &[]));
        until(|| running.is_finished() || !bench.get("configmaps/started").is_null());
        let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
        bench.cluster.apply(&format!("{definitions}/widgets.late-kind.test"), crd("late-kind.test"));
        until(|| bench.cluster.get("/apis/late-kind.test/v1").is_some());
        for status in ["False", "True"] {
            let status = json!({"conditions": [{"type": "Ready", "status": status}]});
            let widget = json!({"apiVersion": "late-kind.test/v1", "kind": "Widget", "metadata": {"name": "w"}, "status": status});
            bench.cluster.apply("/apis/late-kind.test/v1/namespaces/late-kind/widgets/w", widget);
        }
        running.join().unwrap().succeeds();
    });
}

#[test]
fn a_timeout_names_what_is_at_fault() {
    let bench = Bench::new("timeouts", Helm::V4);
    let mut unschedulable = deployment("nowhere", "web");
    unschedulable["spec"]["template"]["spec"]["nodeSelector"] = json!({"disk": "tape"});
    let objects = json!([deployment("broken", "missing"), unschedulable]);
    bench.play(&format!("- k8s: {{namespace: '{{{{ ns }}}}', definition: {objects}}}"), &[]).succeeds();
    until(|| {
        ["ImagePullBackOff", "Unschedulable"].iter().all(|sign| bench.get("pods").to_string().contains(sign))
    });
    let tasks = "
- k8s_info: {api_version: apps/v1, kind: Deployment, namespace: '{{ ns }}', wait: true, wait_timeout: 1}
  ignore_errors: true
- k8s_info: {kind: Pod, label_selectors: [app=none], namespace: '{{ ns }}', wait: true, wait_timeout: 1}";
    bench
        .play(tasks, &[])
        .exits(2)
        .prints("Deployment timeouts/broken: 0 of 1 pods are ready")
        .prints("pod broken-")
        .prints("container main is in ImagePullBackOff")
        .prints("PodScheduled is False (Unschedulable")
        .prints("no Pod in the namespace timeouts matches app=none");
}

#[test]
fn diffs_and_results_never_show_secret_data() {
    let bench = Bench::new("secrets", Helm::V4);
    let task = |word: &str| {
        let definition = json!({"stringData": {"word": word, "pin": "917", "same": "never-changes"}});
        format!("- k8s: {{apply: true, kind: Secret, name: s, namespace: secrets, definition: {definition}}}")
    };
    bench
        .play(&task("first-password"), &["--diff", "-vvv"])
        .succeeds()
        .never_prints("first-password")
        .never_prints("Zmlyc3QtcGFzc3dvcmQ");
    let before = bench.get("secrets/s");
    bench
        .play(&task("second-password"), &["--check", "--diff"])
        .succeeds()
        .prints("+  word: '******** (after)'")
        .prints("   same: '********'")
        .never_prints("OTE3")
        .never_prints("Zmlyc3QtcGFzc3dvcmQ")
        .never_prints("c2Vjb25kLXBhc3N3b3Jk");
    assert_eq!(bench.get("secrets/s"), before);
    let reading = "- k8s_info: {kind: Secret, name: s, namespace: secrets}";
    bench.play(reading, &["-v"]).succeeds().prints("word").never_prints("Zmlyc3QtcGFzc3dvcmQ");
}

#[test]
fn sops_manifests_are_opened_in_memory_and_never_applied_encrypted() {
    let bench = Bench::new("sops", Helm::V4);
    run(bench.command(tool("age-keygen")).args(["-o", "key.txt"])).succeeds();
    let recipient = run(bench.command(tool("age-keygen")).args(["-y", "key.txt"])).succeeds().stdout;
    bench.project.write(
        "secret.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {word: sops-password}\n",
    );
    let flags = ["-e", "-i", "--encrypted-regex", "^stringData$", "--age", recipient.trim(), "secret.yaml"];
    run(bench.command(tool("sops")).args(flags)).succeeds();

    let inline = "- k8s: {namespace: sops, definition: \"{{ lookup('file', 'secret.yaml') }}\"}";
    bench.play(inline, &[]).exits(2).prints("still encrypted by SOPS");
    let task = "- k8s: {namespace: sops, src: secret.yaml}";
    bench.play(task, &[]).exits(2);
    assert!(bench.get("secrets/s").is_null());
    run(bench.playing(task, &["-vvv", "--diff"]).env("SOPS_AGE_KEY_FILE", bench.project.path("key.txt")))
        .succeeds()
        .never_prints("sops-password");
    assert_eq!(bench.get("secrets/s")["data"]["word"], "c29wcy1wYXNzd29yZA==");
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let bench = Bench::new("bad-input", Helm::V4);
    bench.play("- k8s: {kind: ConfigMap, name: kept, namespace: bad-input}", &[]).succeeds();
    bench.project.write("torn", "users:\n- name: a\n  user: {token: kubeconfig-token\n");
    for (arguments, message) in [
        ("state: absent", "no name says which ConfigMap to delete"),
        ("state: absent, name: '', delete_all: true", "no name says which ConfigMap to delete"),
        ("state: absent, name: kept/../kept", "is not a valid Kubernetes name"),
        ("state: absent, definition: {metadata: {name: 2024}}", "must be a string"),
        ("definition: [just words]", "must be a dict"),
        ("definition: {metadata: [kept]}", "must be a dict"),
        ("name: kept, kubeconfig: ''", "kubeconfig must be a path or a dict, and not empty"),
        ("name: kept, kubeconfig: nowhere", "cannot read the kubeconfig"),
        ("name: kept, kubeconfig: torn", "torn is malformed"),
        ("name: kept, host: no-scheme", "is not an API server URL"),
        ("name: kept, api_key: wrong-token", "does not accept these credentials"),
        ("name: kept, proxy: somewhere", "Unsupported parameters"),
    ] {
        let task = format!("- k8s: {{kind: ConfigMap, namespace: bad-input, {arguments}}}");
        bench.play(&task, &[]).exits(2).prints(message).never_prints("kubeconfig-token");
    }
    assert!(!bench.get("configmaps/kept").is_null());
}

#[test]
fn awkward_text_arrives_unchanged() {
    let bench = Bench::new("awkward", Helm::V4);
    let tasks = r#"
- set_fact: {text: "y\u007f\u0085 \u2028 1e3: #"}
- k8s: {apply: true, server_side_apply: {field_manager: a&b=c}, kind: ConfigMap, name: applied, namespace: awkward, definition: {data: {text: "{{ text }}"}}}
- helm: {name: charted, namespace: awkward, chart_ref: demo, chart_repo_url: "{{ charts }}", values: {greeting: "y", password: "{{ text }}"}}"#;
    bench.play(tasks, &[]).succeeds();
    let applied = bench.get("configmaps/applied");
    assert_eq!(applied["data"]["text"], "y\u{7f}\u{85} \u{2028} 1e3: #");
    assert_eq!(applied["metadata"]["managedFields"][0]["manager"], "a&b=c");
    assert_eq!(bench.get("configmaps/charted")["data"]["greeting"], "y");
    assert_eq!(bench.get("secrets/charted")["data"]["password"], "eX/ChSDigKggMWUzOiAj");
}

#[test]
fn a_dry_run_without_a_kubeconfig_is_unknown_and_a_real_run_fails() {
    let bench = Bench::new("unknown", Helm::V4);
    let tasks = "
- k8s: {kubeconfig: later, kind: Namespace, name: a}
- helm: {kubeconfig: later, name: a, namespace: a, chart_ref: ./chart}
  register: release
- assert: {that: release.unknown}";
    bench.play(tasks, &["--check"]).succeeds().recap("localhost", "changed=0 skipped=2");
    bench.play(tasks, &[]).exits(2).prints("cannot read the kubeconfig");
}

#[test]
fn a_remote_host_is_refused_and_delegation_works() {
    let bench = Bench::new("remote", Helm::V4);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    bench.project.write("hosts", format!("far ansible_host=127.0.0.1 ansible_port={port}\n"));
    let play = |extra: &str| {
        let task = format!("{{k8s: {{kind: ConfigMap, name: a, namespace: remote}}{extra}}}");
        bench.project.write("far.yml", format!("- {{hosts: far, gather_facts: false, tasks: [{task}]}}"));
        run(bench.command(crate::support::RPLAY).args(["-i", "hosts", "far.yml"]))
    };
    play("").exits(2).prints("run only on the controller");
    assert!(bench.get("configmaps/a").is_null());
    play(", delegate_to: localhost").succeeds().recap("far", "changed=1");
}

#[test]
fn the_preflight_falls_back_from_a_vip_that_does_not_answer() {
    let bench = Bench::new("preflight", Helm::V4);
    let server = bench.cluster.server();
    let (address, port) = server.trim_start_matches("https://").split_once(':').unwrap();
    // It accepts connections and says nothing, on the API server's port at another address.
    let vip = TcpListener::bind(format!("{}:{port}", address.replacen(".77.", ".78.", 1))).unwrap();
    let vip_url = format!("https://{}", vip.local_addr().unwrap());
    let kubeconfig = std::fs::read_to_string(bench.cluster.kubeconfig()).unwrap();
    bench.project.write("vip", kubeconfig.replace(&server, &vip_url));

    let tasks = format!(
        "
- rplay.k8s.preflight: {{kubeconfig: vip, fallback_servers: [{address}], probe_timeout: 2}}
  register: api
- helm: {{kubeconfig: vip, host: '{{{{ api.server }}}}', name: a, namespace: preflight, chart_ref: demo, chart_repo_url: '{{{{ charts }}}}'}}"
    );
    bench.play(&tasks, &[]).succeeds().prints("did not answer").prints(&format!("{server} instead"));
    assert_eq!(bench.revisions("a"), ["deployed"]);
    let alone = "- rplay.k8s.preflight: {kubeconfig: vip, timeout: 0, probe_timeout: 1}";
    bench.play(alone, &[]).exits(2).prints(&format!("{vip_url} did not answer within 1 s"));
}
