//! The files that generation reads and writes: kept, private, and never another cluster's.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::RPLAY;

const TALOSCONFIG: &str = "clusterconfig/talosconfig";

fn client(project: &Project) -> Value {
    yaml(&project.read(TALOSCONFIG))["contexts"]["lab"].clone()
}

#[test]
fn writes_private_files_and_leaves_them_alone() {
    let project = cluster(&talconfig(12, ""));
    genconfig(&project, &[]).succeeds().prints("wrote clusterconfig/lab-cp.yaml");
    assert_eq!(mode(&project, "clusterconfig"), 0o700);
    assert_eq!([CONTROL_PLANE, WORKER, TALOSCONFIG].map(|file| mode(&project, file)), [0o600; 3]);
    assert_eq!(project.read("clusterconfig/.gitignore"), "lab-cp.yaml\nlab-worker.yaml\ntalosconfig\n");
    let first = client(&project);
    assert_eq!(first["endpoints"], yaml("[127.201.0.11]"));

    // The same config in talosctl's layout is no change.
    talosctl(&project, &["machineconfig", "patch", WORKER, "-p", "debug: false", "-o", WORKER]).succeeds();
    genconfig(&project, &[]).succeeds().prints("clusterconfig is up to date");

    std::fs::set_permissions(project.path(WORKER), std::fs::Permissions::from_mode(0o644)).unwrap();
    project.write(
        "talconfig.yaml",
        talconfig(12, "  - {hostname: new, ipAddress: 127.201.0.22, installDisk: /dev/sda}"),
    );
    genconfig(&project, &[]).succeeds().never_prints("lab-cp.yaml");
    assert_eq!(mode(&project, WORKER), 0o600);
    assert_eq!(client(&project)["nodes"], yaml("[127.201.0.11, 127.201.0.21, 127.201.0.22]"));
    assert_eq!(client(&project)["crt"], first["crt"]);
}

#[test]
fn renews_a_client_certificate_that_would_not_serve() {
    let project = cluster(&talconfig(12, ""));
    genconfig(&project, &[]).succeeds();
    for part in ["crt", "key"] {
        let encoded = yaml(&SECRETS)["certs"]["os"][part].as_str().unwrap().to_owned();
        project.write(&format!("ca.{part}"), BASE64_STANDARD.decode(encoded).unwrap());
    }
    let talosctl = |command: &str| talosctl(&project, &command.split(' ').collect::<Vec<_>>()).succeeds();
    talosctl("gen key --name user");
    for (role, hours, is_kept) in
        [("os:admin", 2000, true), ("os:admin", 24, false), ("os:reader", 2000, false)]
    {
        talosctl(&format!("gen csr --force --key user.key --ip 127.0.0.1 --roles {role}"));
        talosctl(&format!("gen crt --force --ca ca --csr user.csr --name user --hours {hours}"));
        let mut file = yaml(&project.read(TALOSCONFIG));
        for part in ["crt", "key"] {
            file["contexts"]["lab"][part] =
                BASE64_STANDARD.encode(project.read(&format!("user.{part}"))).into();
        }
        file["contexts"]["other"] = yaml("{endpoints: [a], ca: a, crt: b, key: c, cluster: d}");
        project.write(TALOSCONFIG, serde_yaml::to_string(&file).unwrap());
        genconfig(&project, &[]).succeeds();
        assert_eq!(
            client(&project)["crt"] == file["contexts"]["lab"]["crt"],
            is_kept,
            "{role} for {hours} hours"
        );
        assert_eq!(yaml(&project.read(TALOSCONFIG))["contexts"]["other"], file["contexts"]["other"]);
    }
}

#[test]
fn a_dry_run_shows_changes_without_secrets() {
    let patch = |word: &str| {
        let patch = format!(
            "machine: {{env: {{TOKEN: {word}}}, registries: {{config: {{a: {{auth: {{password: {word}}}}}}}}}}}"
        );
        talconfig(12, &format!("    patches: ['{patch}']\n    nodeLabels: {{rack: r{}}}", word.len()))
    };
    let project = cluster(&patch("hunter2"));
    let first = genconfig(&project, &["--dry-run"])
        .succeeds()
        .prints("+  type: controlplane")
        .never_prints("hunter2");
    key_material().fold(first, Run::never_prints);
    assert!(!project.path("clusterconfig").exists());

    genconfig(&project, &[]).succeeds();
    let before = project.read(WORKER);
    let second = genconfig(project.write("talconfig.yaml", patch("swordfish")), &["-n"]).succeeds();
    let second =
        second.prints("no changes in clusterconfig/lab-cp.yaml").prints("-    rack: r7\n+    rack: r9");
    second.prints("+    TOKEN: (hidden").never_prints("hunter2").never_prints("swordfish");
    assert_eq!(project.read(WORKER), before);
}

#[test]
fn never_invents_secrets_or_overwrites_another_clusters_files() {
    let project = Project::new();
    project.write("talconfig.yaml", talconfig(12, ""));
    genconfig(&project, &[]).exits(1).prints("rplay talos gensecret --output talsecret.yaml");
    genconfig(project.write("talsecret.yaml", ""), &[])
        .exits(4)
        .prints("talsecret.yaml is not a usable secrets bundle");
    assert!(!project.path("clusterconfig").exists());

    genconfig(project.write("talsecret.yaml", &*SECRETS), &[]).succeeds();
    let before = project.read(CONTROL_PLANE);
    std::fs::remove_file(project.path("talsecret.yaml")).unwrap();
    genconfig(&project, &[])
        .exits(1)
        .prints("shows that the cluster has secrets")
        .prints("--from-configfile");
    project.write("other.yaml", SECRETS.replace("    id: ", "    id: other"));
    genconfig(&project, &["-s", "other.yaml"]).exits(1).prints("lab-cp.yaml was made from other secrets");
    assert_eq!(project.read(CONTROL_PLANE), before);
}

#[test]
fn a_damaged_bundle_is_named_but_not_quoted() {
    let os = &yaml(&SECRETS)["certs"]["os"];
    let key = os["key"].as_str().unwrap();
    let mut other_key = BASE64_STANDARD.decode(key).unwrap();
    other_key[70] = if other_key[70] == b'A' { b'B' } else { b'A' };
    for (damaged, fault) in [
        (SECRETS.replace(key, ""), "certs.os.key is missing"),
        (SECRETS.replace(key, &key[..80]), "certs.os.key: it is not base64 of PEM"),
        (SECRETS.replace(key, &BASE64_STANDARD.encode(other_key)), "does not belong to certs.os.crt"),
        (SECRETS.replace("trustdinfo", "trustinfo"), "did you mean 'trustdinfo'"),
        (SECRETS.replace(key, &format!("{key}: [")), "talsecret.yaml:"),
    ] {
        let project = cluster(&talconfig(12, ""));
        let refusal = genconfig(project.write("talsecret.yaml", damaged), &[]).exits(4).prints(fault);
        key_material().fold(refusal, Run::never_prints);
    }
}

#[test]
fn opens_files_that_sops_encrypted() {
    let rest = "    patches: ['@patch.yaml']
    nodeAnnotations: {note: $NOTE}
    machineFiles: [{path: /var/a, op: create, content: '@service.env'}]";
    let project = cluster(&talconfig(12, rest));
    project
        .write("talsecret.yaml", "superseded")
        .write("talsecret.sops.yaml", &*SECRETS)
        .write("talenv.sops.yaml", "NOTE: from-talenv")
        .write("patch.yaml", "machine: {kubelet: {extraArgs: {flag: from-patch}}}")
        .write("service.env", "KEY=from-dotenv\n");
    run(project.command(tool("age-keygen")).args(["-o", "key.txt"])).succeeds();
    let recipient = run(project.command(tool("age-keygen")).args(["-y", "key.txt"])).succeeds().stdout;
    for file in ["talsecret.sops.yaml", "talenv.sops.yaml", "patch.yaml", "service.env"] {
        run(project.command(tool("sops")).args(["--encrypt", "--in-place", "--age", recipient.trim(), file]))
            .succeeds();
    }
    genconfig(&project, &[]).exits(1).prints("cannot decrypt talenv.sops.yaml");

    let with_key = |mode: &str| {
        run(project.command(RPLAY).env("SOPS_AGE_KEY_FILE", "key.txt").args(["talos", "genconfig", mode]))
            .succeeds()
    };
    with_key("--dry-run")
        .prints("note: ")
        .never_prints("from-talenv")
        .never_prints("from-patch")
        .never_prints("from-dotenv");
    with_key("--offline-mode");
    let machine = &main_document(&project, WORKER)["machine"];
    assert_eq!(machine["token"], yaml(&SECRETS)["trustdinfo"]["token"]);
    assert_eq!(machine["nodeAnnotations"]["note"], "from-talenv");
    assert_eq!(machine["kubelet"]["extraArgs"]["flag"], "from-patch");
    assert_eq!(machine["files"][0]["content"], "KEY=from-dotenv\n");
}

#[test]
fn gensecret_writes_its_file_once_and_never_replaces_secrets() {
    let project = Project::new();
    let gensecret = |file: &str| project.rplay(&["talos", "gensecret", "--output", file]);
    gensecret("talsecret.yaml").succeeds();
    let secrets = project.read("talsecret.yaml");
    assert_eq!(
        (mode(&project, "talsecret.yaml"), project.read(".gitignore").as_str()),
        (0o600, "talsecret.yaml\n")
    );
    for file in ["talsecret.yaml", "talsecret.yml", "talsecret.sops.yaml"] {
        gensecret(file).exits(1).prints("talsecret.yaml exists, so nothing was written");
    }
    assert!(project.read("talsecret.yaml") == secrets);
    genconfig(project.write("talconfig.yaml", talconfig(12, "")), &[]).succeeds();

    // Recovered secrets, under a name that is meant to be committed.
    std::fs::remove_file(project.path("talsecret.yaml")).unwrap();
    let recover = || project.rplay(&["talos", "gensecret", "-f", CONTROL_PLANE, "-o", "talsecret.sops.yaml"]);
    recover().exits(1).prints("cannot run sops");
    assert!(!project.path("talsecret.sops.yaml").exists());
    let key = run(&mut project.command(tool("age-keygen"))).succeeds().stdout;
    let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    project
        .write(".sops.yaml", format!("creation_rules: [{{age: {recipient}}}]"))
        .provide("sops", &tool("sops"));
    recover().succeeds();
    assert!(project.read("talsecret.sops.yaml").contains("key: ENC["));
    genconfig(project.write("../home/.config/sops/age/keys.txt", key), &[])
        .succeeds()
        .prints("is up to date");
}
