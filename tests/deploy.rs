//! The shipped playbooks/deploy.yml, through all four phases.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::lab::charts::{KUBE_VIP, SECRET_PREFIX};
use crate::lab::kubernetes::ArgoCd;
use crate::lab::site::Site;
use crate::support::{Project, RPLAY, Run, run, tools};

fn events(run: &Run) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The host and name of each task that changed something.
fn changes(run: &Run) -> Vec<String> {
    let changed = events(run)
        .into_iter()
        .filter(|event| event["event"] == "task_finished" && event["status"] == "changed");
    changed.map(|event| format!("{} {}", event["host"], event["task"]["name"])).collect()
}

/// With `RPLAY_INSTALLED`, which scripts/check-install sets, that program follows the README straight through, on three hosts.
#[test]
fn the_readme_leads_from_answers_to_a_cluster_that_is_handed_over() {
    let installed = std::env::var_os("RPLAY_INSTALLED").map(PathBuf::from);
    let (site, git) = match &installed {
        Some(program) => Site::from_answers(program, 3),
        None => Site::from_answers(Path::new(RPLAY), 1),
    };
    let mut argo_cd = None;
    for line in site.readme_commands() {
        if line == "rplay playbooks/deploy.yml" && installed.is_none() {
            each_phase_runs_alone_and_the_whole_then_changes_nothing(&site);
            continue;
        }
        if line.contains("argocd_cutover.yml") {
            argo_cd = Some(ArgoCd::start(&site.talos.kubernetes(), &git));
        }
        let done = site.type_in(&line).succeeds().never_prints("out of date");
        // The first plan cannot see past the VMs that it would make.
        if line.contains("--check") {
            done.prints("Unknown until")
        } else {
            done.never_prints("WARNING")
        };
    }
    let applications = site.talos.kubernetes().get("/apis/argoproj.io/v1alpha1/applications").unwrap();
    let applications = applications["items"].as_array().unwrap();
    assert!(argo_cd.is_some() && applications.len() > 10);
    for application in applications {
        let (policy, state) = (&application["spec"]["syncPolicy"], &application["status"]["sync"]["status"]);
        assert!(policy["automated"].is_object() && state == "Synced", "{application}");
    }
    // What the runs have written is secret, so Git ignores it.
    assert_eq!(site.type_in("git status --short").succeeds().stdout, "");
}

fn each_phase_runs_alone_and_the_whole_then_changes_nothing(site: &Site) {
    let deploy = |flags: &[&str]| run(site.deploy().args(["--output", "json"]).args(flags)).succeeds();
    let client = |program, line: &str| run(site.client(program).args(line.split(' '))).succeeds().stdout;
    let found = run(site
        .project
        .command("sh")
        .args(["-c", "command -v ansible || command -v talosctl || command -v talhelper"]));
    assert_eq!(found.stdout, "");

    assert!(!site.project.path("talos/talsecret.yaml").exists());

    assert!(changes(&deploy(&["-t", "proxmox"])).iter().any(|change| change.contains("proxmox_vms")));
    assert!(!site.project.path("talos/kubeconfig").exists());
    deploy(&["-t", "talos"]);
    assert_eq!(site.talos.etcd_clusters().len(), 1);
    assert_eq!(client("kubectl", "get nodes -o name").lines().count(), 4);
    assert_eq!(client("helm", "list -A -q"), "");
    deploy(&["-t", "noble"]);
    let releases = client("helm", "list -A --deployed -q");
    assert!(
        ["cilium", "argocd"].iter().all(|name| releases.lines().any(|release| release == *name)),
        "{releases}"
    );
    assert_eq!(client("kubectl", "get applications -n argocd -o name"), "");
    deploy(&["-t", "argocd"]);
    assert!(client("kubectl", "get applications -n argocd -o name").contains("noble-bootstrap-root"));
    let downloads = site.charts.requests();
    assert_eq!(changes(&deploy(&[])), [""; 0]);
    assert_eq!(site.charts.requests(), downloads);

    client("kubectl", "delete application -n argocd noble-bootstrap-root");
    let values = "clusters/noble/bootstrap/cilium/values.yaml";
    site.project.write(values, site.project.read(values) + "drifted: true\n");
    site.type_in("git commit -qam Drift && git push -q").succeeds();
    let plan = changes(&deploy(&["--check", "--diff"]));
    assert_eq!(plan.len(), 2, "{plan:?}");
    assert_eq!(changes(&deploy(&[])), plan);

    client("kubectl", "delete deployment -n traefik traefik");
    let night = crate::power::nightly(&site.project).exits(2).prints("--fail-on-change exited 10");
    crate::power::assert_row(&night, "! traefik", "Deployment traefik is missing");
    crate::power::assert_row(&night, "  cilium", "rplay, chart as wanted, Healthy");
    crate::power::assert_row(&night, "  backup", "minutes old");
    night.prints("1 marked with !");
    deploy(&["-t", "traefik"]);
}

fn content_of(folder: &Path) -> String {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            if path.is_dir() {
                content_of(&path)
            } else {
                String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
            }
        })
        .collect()
}

/// The other deploys use Helm 4.
#[test]
fn a_verbose_deploy_with_helm_3_shows_and_keeps_no_secret() {
    let site = Site::start(0);
    let (helm, log) = (tools().join("helm3/bin/helm"), site.project.path("arguments"));
    let recorder =
        format!("#!/bin/sh\necho \"$@\" >>'{}'\nexec '{}' \"$@\"\n", log.display(), helm.display());
    fs::remove_file(site.project.path("../bin/helm")).unwrap();
    site.project.write_executable("../bin/helm", &recorder);
    // The failure at the end keeps the journal.
    site.project.write("fail.yml", "- {hosts: localhost, gather_facts: false, tasks: [fail: ]}\n");
    site.project.write("all.yml", "- import_playbook: playbooks/deploy.yml\n- import_playbook: fail.yml\n");
    let mut seen = String::new();
    assert!(site.project.read(".env").contains(SECRET_PREFIX));
    for format in ["plain", "live", "json"] {
        seen += &site
            .project
            .rplay(&["all.yml", "-vvvv", "--diff", "--output", format])
            .exits(2)
            .prints("Failed as requested")
            .output();
        seen += &content_of(&site.project.home().join(".local/state/rplay"));
        seen += &content_of(&site.project.home().join("../tmp"));
    }
    let arguments = site.project.read("arguments");
    assert!(arguments.contains("upgrade"), "{arguments}");
    seen += &arguments;
    let releases = run(site.client("helm").args(["list", "-A", "-o", "json"])).succeeds();
    let releases: Vec<Value> = serde_json::from_str(&releases.stdout).unwrap();
    assert!(
        releases.len() >= 12 && releases.iter().all(|it| it["revision"] == "1" && it["status"] == "deployed")
    );
    assert!(!seen.contains(SECRET_PREFIX), "a secret of .env leaked");
    let files = ["talos/talsecret.yaml", "talos/out/talosconfig", "talos/kubeconfig"]
        .map(|file| site.project.read(file))
        .concat();
    let is_secret =
        |name: &str| ["key", "secret", "token", "key-data"].iter().any(|suffix| name.ends_with(suffix));
    let secrets: Vec<_> =
        files.lines().filter_map(|line| line.split_once(": ")).filter(|(name, _)| is_secret(name)).collect();
    assert!(secrets.len() >= 10, "{} secrets", secrets.len());
    for (name, secret) in secrets {
        assert!(!seen.contains(secret.trim_matches('"')), "the {} leaked", name.trim());
    }
}

#[test]
fn the_unedited_site_names_the_file_to_fill_in() {
    let project = Project::site();
    // With no network at all, an attempt to dial would be a different error.
    let mut offline = project.command("unshare");
    run(offline.args(["--net", RPLAY, "playbooks/deploy.yml"]))
        .exits(2)
        .prints("talos/talconfig.yaml")
        .prints("192.0.2.")
        .never_prints("WARNING");
    project
        .rplay(&["playbooks/deploy.yml", "-t", "proxmox"])
        .exits(2)
        .prints("no Proxmox hosts")
        .never_prints("WARNING");
    assert!(!project.path("talos/talsecret.yaml").exists());
}

#[test]
fn only_the_sites_own_cluster_is_written_to() {
    let site = Site::start(0);
    let (project, stranger) = (&site.project, site.talos.stranger.kubeconfig());
    let with = |kubeconfig: &str, line: &str| {
        run(project.command(RPLAY).args(line.split(' ')).env("KUBECONFIG", project.path(kubeconfig)))
    };
    project.write("work", stranger.to_string());
    with("work", "playbooks/deploy.yml --check").succeeds();
    with("work", "playbooks/deploy.yml").succeeds().prints("work is for another cluster, so");
    site.talos.assert_unharmed();
    with("work", "doctor").succeeds().prints("work is for another cluster");
    with("work", "playbooks/post_deploy.yml").succeeds();
    with("work", "playbooks/argocd_cutover.yml -e noble_argocd_cutover_undo=true").succeeds();
    let named = format!("playbooks/noble.yml -e noble_kubeconfig={}", project.path("work").display());
    with("none", &named).exits(2).prints("has no context for the cluster of this site");

    // A shared file, whose current context is the other cluster.
    project.write("shared", stranger.to_string());
    let shared = format!("-e noble_talos_kubeconfig={}", project.path("shared").display());
    for kubeconfig in ["shared", "none"] {
        with(kubeconfig, &format!("playbooks/deploy.yml -t talos,cilium,argocd {shared}"))
            .succeeds()
            .prints("the context admin@noble of");
    }

    // The right CA in the file does not make the server the site's.
    let server = stranger["clusters"][0]["cluster"]["server"].as_str().unwrap();
    let mut elsewhere = project.command(RPLAY);
    elsewhere.args(["playbooks/noble.yml", "-e", &format!("noble_k8s_api_server_override={server}")]);
    run(elsewhere.env("K8S_AUTH_VERIFY_SSL", "false")).exits(2).prints("certificate");

    // Without secrets, the site's own kubeconfig says which cluster it is. Without either, KUBECONFIG does.
    fs::remove_dir_all(project.path("talos/out")).unwrap();
    fs::rename(project.path("talos/talsecret.yaml"), project.path("secrets")).unwrap();
    with("work", "playbooks/noble.yml -t cilium").succeeds().prints("work is for another cluster");
    fs::rename(project.path("talos/kubeconfig"), project.path("own")).unwrap();
    with("own", "playbooks/noble.yml -t cilium").succeeds().never_prints("another cluster");

    // A fresh clone with the secrets.
    fs::rename(project.path("secrets"), project.path("talos/talsecret.yaml")).unwrap();
    with("work", "doctor").succeeds().prints("The Kubernetes API answers");
    with("work", "playbooks/deploy.yml --check --fail-on-change").succeeds();
    let values = "clusters/noble/bootstrap/cilium/values.yaml";
    project.write(values, project.read(values) + "drifted: true\n");
    for playbook in ["deploy", "noble"] {
        with("work", &format!("playbooks/{playbook}.yml --check --diff --fail-on-change"))
            .exits(10)
            .prints("noble_platform : Install");
    }
    assert!(!project.path("talos/out").exists() && !project.path("talos/kubeconfig").exists());
    with("work", "playbooks/noble.yml -t cilium").succeeds();

    // The talconfig sets a new address aside, and the nodes have not been told.
    project
        .write("talos/talconfig.yaml", project.read("talos/talconfig.yaml").replace(KUBE_VIP, "127.0.0.9"));
    with("work", "playbooks/noble.yml -t kube_vip -e noble_kube_vip_address=127.0.0.9")
        .exits(2)
        .prints("still runs a config");
}
