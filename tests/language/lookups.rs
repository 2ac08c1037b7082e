//! Lookups that need a server, a program or a secret file. The rest are compared with Ansible in the library's tests.

use std::os::unix::fs::PermissionsExt;

use crate::lab::web::WebServer;
use crate::support::{Project, Run, run, tool};

/// Runs a play that asserts each of `conditions`, then shows `shown`.
fn check(project: &Project, conditions: &[&str], shown: &str) -> Run {
    let tasks = serde_json::json!([{"assert": {"that": conditions}}, {"debug": {"msg": shown}}]);
    project.play(&format!("- {{hosts: localhost, gather_facts: false, tasks: {tasks}}}"), &[])
}

#[test]
fn url_fetches_from_a_server() {
    let (project, server) = (Project::new(), WebServer::start());
    let (http, https) = (server.http_port, server.https_port);
    project.write("ca.pem", &server.certificate);
    project.write(
        "host_vars/localhost.yml",
        format!("{{http: 'http://127.0.0.1:{http}', https: 'https://127.0.0.1:{https}'}}"),
    );
    let conditions = [
        "q('url', http ~ '/sums') | length == 2",
        r"lookup('url', http ~ '/file', split_lines=false) == 'downloaded\n'",
        "(lookup('url', http ~ '/moved', headers={'X-Token': 't'}) | from_json).headers['x-token'] == 't'",
        "lookup('url', http ~ '/moved', follow_redirects='none', errors='ignore') is none",
        "(lookup('url', http ~ '/echo', username='a', password='b') | from_json).headers.authorization is none",
        "'Basic YTpi' in lookup('url', http ~ '/echo', username='a', password='b', force_basic_auth=true)",
        "'Basic YTpi' in lookup('url', http ~ '/private', username='a', password='b')",
        "lookup('url', https ~ '/file', errors='ignore') is none",
        "lookup('url', https ~ '/file', validate_certs=false) == 'downloaded'",
        "lookup('url', https ~ '/file', ca_path='ca.pem') == 'downloaded'",
        "lookup('url', http ~ '/short', errors='ignore') is none",
        "lookup('url', http ~ '/silent', timeout=0.2, errors='ignore') is none",
    ];
    check(&project, &conditions, "{{ lookup('url', http ~ '/missing') }}")
        .exits(2)
        .prints("All assertions passed")
        .prints("the lookup 'url' failed: the server answered 404");
}

#[test]
fn dotenv_and_sops_values_are_read_and_masked() {
    let project = Project::new();
    project
        .write(".env", "TOKEN=from-dotenv-file\n")
        .write("db.yaml", "db:\n    keys:\n        - from-sops-file\n");
    run(project.command(tool("age-keygen")).args(["-o", "key.txt"])).succeeds();
    let recipient = run(project.command(tool("age-keygen")).args(["-y", "key.txt"])).succeeds().stdout;
    run(project.command(tool("sops")).args(["encrypt", "--in-place", "--age", recipient.trim(), "db.yaml"]))
        .succeeds();
    project.write("host_vars/localhost.yml", "key: {age_keyfile: key.txt}");
    let conditions = [
        "lookup('rplay.builtin.dotenv', '.env') == {'TOKEN': 'from-dotenv-' ~ 'file'}",
        "lookup('rplay.builtin.dotenv', 'absent') == {}",
        "(lookup('community.sops.sops', 'db.yaml', **key) | from_yaml).db['keys'] == ['from-sops-' ~ 'file']",
        "(lookup('community.sops.sops', 'db.yaml', output_type='json', **key) | from_json).db | length == 1",
        "lookup('community.sops.sops', 'db.yaml', base64=true, **key) | b64decode is match('db:')",
        "lookup('community.sops.sops', 'absent', empty_on_not_exist=true) == ''",
        "lookup('community.sops.sops', 'db.yaml', errors='ignore') is none",
    ];
    let shown = r#"<{{ lookup('rplay.builtin.dotenv', '.env').TOKEN }}>
        <{{ lookup('community.sops.sops', 'db.yaml', extract='["db"]["keys"][0]', **key) }}>"#;
    check(&project, &conditions, shown)
        .succeeds()
        .never_prints("from-dotenv-file")
        .never_prints("from-sops-file");
}

#[test]
fn kustomize_runs_either_program() {
    let rendering = ["(lookup('kubernetes.core.kustomize', dir='app') | from_yaml).metadata.name == 'x-a'"];
    for program in ["kustomize", "kubectl"] {
        let project = Project::new();
        project
            .provide(program, &tool(program))
            .write("app/kustomization.yaml", "namePrefix: x-\nresources: [map.yaml]\n")
            .write("app/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n");
        check(&project, &rendering, "{{ lookup('kubernetes.core.kustomize', dir='absent') }}")
            .exits(2)
            .prints("All assertions passed")
            .prints("the lookup 'kustomize' failed");
    }
}

#[test]
fn hosts_share_one_stored_password() {
    let project = Project::new();
    let playbook = r#"
- hosts: all
  gather_facts: false
  tasks:
    - set_fact: {hashed: "{{ lookup('password', 'secrets/db encrypt=md5_crypt') }}"}
    - assert: {that: "hostvars.values() | map(attribute='hashed') | unique | length == 1"}
    - debug: {msg: "{{ lookup('password', 'secrets/db') }}"}
"#;
    let outcome = project.play(playbook, &["-i", "a,b,c,d,e,f"]).succeeds();
    let stored = project.read("secrets/db");
    outcome.never_prints(stored.split_once(" salt=").unwrap().0);
    assert_eq!(project.path("secrets/db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    project.play(playbook, &["-i", "a,"]).succeeds();
    assert_eq!(project.read("secrets/db"), stored);
}
