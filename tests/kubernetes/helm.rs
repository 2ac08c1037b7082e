//! The `helm` module with Helm 3 and with Helm 4.

use std::process::Stdio;

use serde_json::json;

use super::{Bench, Helm, until};
use crate::support::{run, tool};

/// Declares one test for each Helm.
macro_rules! with_both_helms {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[test]
            fn helm_3() {
                super::$scenario(super::Helm::V3, "3");
            }

            #[test]
            fn helm_4() {
                super::$scenario(super::Helm::V4, "4");
            }
        }
    )*};
}
pub(super) use with_both_helms;

with_both_helms!(
    an_unchanged_release_runs_no_upgrade,
    a_local_chart_is_judged_by_its_content,
    a_failed_release_is_explained_and_repaired,
    an_interrupted_release_is_explained,
    check_mode_shows_the_manifest_diff,
);

fn task(arguments: &str) -> String {
    format!("- helm: {{name: a, namespace: '{{{{ ns }}}}', {arguments}}}")
}

fn pinned(arguments: &str) -> String {
    task(&format!("chart_ref: demo, chart_repo_url: '{{{{ charts }}}}', chart_version: 1.0.0, {arguments}"))
}

fn an_unchanged_release_runs_no_upgrade(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("unchanged-{suffix}"), helm);
    // Helm 3 would take this folder for the chart.
    bench.project.write("demo/Chart.yaml", "not a chart").write("a,b.yml", "nested: {a: 1.0, b: 2}\n");
    let values = "values_files: ['a,b.yml'], values: {nested: {b: 3}, password: piped-password}, set_values: [{value: c=set-password}]";
    bench.play(&pinned(values), &[]).succeeds().recap("localhost", "changed=1");
    assert!(!bench.take_helm_log().contains("password"));
    let downloads = bench.charts.requests();
    bench.play(&pinned(values), &[]).succeeds().recap("localhost", "changed=0");
    assert_eq!((bench.take_helm_log().as_str(), bench.charts.requests()), ("", downloads));

    // Helm reads these two differently than Ansible's YAML does, and without a version it must look.
    bench.project.write("odd.yml", "greeting: 1:30\nflag: y\n");
    let from_oci = task(&format!(
        "chart_ref: '{}/demo', plain_http: true, values_files: [odd.yml]",
        bench.charts.oci_url()
    ));
    bench.play(&from_oci, &[]).succeeds().recap("localhost", "changed=1");
    let data = &bench.get("configmaps/a")["data"];
    assert_eq!((&data["greeting"], &data["version"]), (&json!("1:30"), &json!("1.1.0")));
    bench.take_helm_log();
    bench.play(&from_oci, &[]).succeeds().recap("localhost", "changed=0");
    assert!(!bench.take_helm_log().contains("upgrade"));
    assert_eq!(bench.revisions("a"), ["superseded", "deployed"]);

    // Helm 4 would call this edit a conflict.
    bench.cluster.patch(&bench.path("configmaps/a"), json!({"data": {"greeting": "edited"}}));
    bench.play(&pinned("values: {greeting: again}"), &[]).succeeds();
    assert_eq!(bench.get("configmaps/a")["data"]["greeting"], "again");
    bench
        .play(&pinned("values: {greeting: again}, force: true"), &[])
        .succeeds()
        .recap("localhost", "changed=1");
    bench.play(&task("state: absent, wait: true"), &[]).succeeds().recap("localhost", "changed=1");
    assert!(bench.get("configmaps/a").is_null());
}

fn a_local_chart_is_judged_by_its_content(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("local-{suffix}"), helm);
    bench.copy_chart("chart");
    let map = |name: &str, data: &str| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {data}\n")
    };
    let inner = |fixed: &str| map("inner", &format!("\n  random: x{{{{ randAlpha 16 }}}}\n  fixed: {fixed}"));
    bench.project.write("chart/charts/inner/Chart.yaml", "{apiVersion: v2, name: inner, version: 1.0.0}");
    bench.project.write("chart/charts/inner/templates/map.yaml", inner("one"));
    let expect = |counter| bench.play(&task("chart_ref: chart"), &[]).succeeds().recap("localhost", counter);
    expect("changed=1");
    expect("changed=0");
    bench.project.write("chart/templates/more.yaml", map("more", "{}"));
    expect("changed=1");
    bench.project.write("chart/charts/inner/templates/map.yaml", inner("two"));
    expect("changed=1");
    assert_eq!(bench.get("configmaps/inner")["data"]["fixed"], "two");
    assert_eq!(bench.revisions("a").len(), 3);
}

fn a_failed_release_is_explained_and_repaired(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("failed-{suffix}"), helm);
    let broken = pinned("wait: true, timeout: 2s, values: {image: missing}");
    bench.play(&broken, &[]).exits(2).prints(&format!("the release failed-{suffix}/a failed"));
    until(|| bench.get("pods").to_string().contains("ImagePullBackOff"));
    // The same values as the failed revision's are no reason to report ok.
    bench.play(&broken, &[]).exits(2).prints("container main is in ImagePullBackOff");
    assert_eq!(bench.revisions("a"), ["failed", "failed"]);
    bench.play(&pinned("wait: true, values: {image: web}"), &[]).succeeds().recap("localhost", "changed=1");
    assert_eq!(bench.revisions("a").last().unwrap(), "deployed");
}

fn an_interrupted_release_is_explained(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("interrupted-{suffix}"), helm);
    bench.play(&pinned("values: {}"), &[]).succeeds();
    let mut stuck = bench.command(helm.program());
    stuck.args(["upgrade", "a", "demo", "--wait", "--set=image=missing", "--repo", &bench.charts.url()]);
    let mut stuck =
        stuck.args(["-n", &bench.namespace]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until(|| !bench.get("deployments/a").is_null());
    stuck.kill().and_then(|()| stuck.wait()).unwrap();

    let refusal =
        bench.play(&pinned("values: {}"), &[]).exits(2).prints("revision 2 has been pending-upgrade");
    let output = refusal.prints("--kube-context=admin@lab").prints(&bench.cluster.server()).output();
    // The user's shell knows nothing of this cluster.
    let way_out = output.split('`').find(|part| part.contains("helm rollback a")).unwrap();
    run(bench.project.command("sh").args(["-c", way_out])).succeeds();
    bench.play(&pinned("values: {}"), &[]).succeeds().recap("localhost", "changed=0");
}

fn check_mode_shows_the_manifest_diff(helm: Helm, suffix: &str) {
    let bench = Bench::new(&format!("diff-{suffix}"), helm);
    let first = pinned("values: {password: first-password}");
    bench
        .play(&first, &["--check", "--diff"])
        .succeeds()
        .prints("+  greeting: hello")
        .never_prints("Zmlyc3Q");
    assert!(bench.revisions("a").is_empty());
    bench.play(&first, &["--diff"]).succeeds().prints("+  greeting: hello").never_prints("Zmlyc3Q");
    bench
        .play(&pinned("values: {password: second-password, greeting: goodbye}"), &["--check", "--diff"])
        .succeeds()
        .recap("localhost", "changed=1")
        .prints("-  greeting: hello")
        .prints("+  greeting: goodbye")
        .prints("+  password: '******** (after)'")
        .never_prints("Zmlyc3Q")
        .never_prints("c2Vjb25k");
    bench.play(&task("state: absent"), &["--check", "--diff"]).succeeds().prints("-  greeting: hello");
    assert_eq!(bench.revisions("a"), ["deployed"]);
}

#[test]
fn an_integer_in_set_values_stays_one_unless_it_is_secret() {
    let bench = Bench::new("integers", Helm::V4);
    bench.copy_chart("chart");
    let kinds = "{{ range .Values.list }} {{ kindOf . }}{{ end }}";
    let shown = format!(
        r#"{{{{ index .Values "a.b" }}}} {{{{ .Values.later }}}} {{{{ kindOf .Values.pin }}}}{kinds}"#
    );
    bench.project.write("chart/templates/NOTES.txt", shown);
    let given = r#"set_values: [value: 'a\.b=10000000,list={1,x},later=1,later=x', value: pin=86753091]"#;
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: pin}, stringData: {pin: '86753091'}}";
    let install = task(&format!("chart_ref: chart, {given}"));
    let task = format!("- k8s: {{namespace: integers, definition: {secret}}}\n{install}");
    bench
        .play(&task, &["-v"])
        .succeeds()
        .prints("10000000 x float64 int64 string")
        .prints("has a secret integer");
    assert!(!bench.take_helm_log().contains("86753091"));
    bench.play(&task, &[]).succeeds().recap("localhost", "changed=0");
}

#[test]
fn ctrl_c_leaves_its_release_repairable() {
    let bench = Bench::new("cancelled", Helm::V4);
    let stuck = pinned("wait: true, values: {image: missing}");
    let mut rplay = bench.playing(&stuck, &[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until(|| !bench.get("deployments/a").is_null());
    rustix::process::kill_process(rustix::process::Pid::from_child(&rplay), rustix::process::Signal::INT)
        .unwrap();
    assert!(!rplay.wait().unwrap().success());
    until(|| bench.revisions("a") == ["failed"]);
    bench.play(&pinned("values: {}"), &[]).succeeds().recap("localhost", "changed=1");
}

#[test]
fn inline_credentials_and_vault_values_stay_out_of_arguments_and_output() {
    let bench = Bench::new("inline", Helm::V4);
    let kubeconfig = std::fs::read_to_string(bench.cluster.kubeconfig()).unwrap();
    let parsed: serde_json::Value = serde_json::from_str(&kubeconfig).unwrap();
    let token = parsed["users"][0]["user"]["token"].as_str().unwrap();
    bench.project.write("pass", "vault-password").write("values.yml", "password: from-the-vault\n");
    run(bench.command(tool("ansible-vault")).args([
        "encrypt",
        "--vault-password-file",
        "pass",
        "values.yml",
    ]))
    .succeeds();
    let by_token = format!("host: '{}', api_key: '{token}', validate_certs: false", bench.cluster.server());
    let tasks = [
        pinned(&format!("kubeconfig: {kubeconfig}")),
        pinned(&format!("{by_token}, values_files: [values.yml]")),
    ];
    run(bench
        .playing(&tasks.join("\n"), &["-vvv", "--vault-password-file", "pass"])
        .env_remove("KUBECONFIG"))
    .succeeds()
    .recap("localhost", "changed=2")
    .never_prints(token)
    .never_prints("from-the-vault");
    assert_eq!(bench.get("secrets/a")["data"]["password"], "ZnJvbS10aGUtdmF1bHQ=");
    assert!(!bench.take_helm_log().contains(token));
}
