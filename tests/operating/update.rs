//! `rplay init --update`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::lab::charts::{ChartRepository, GIT_URL};
use crate::lab::site::use_mirrors;
use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, Run, repository, run, tool};

const TALCONFIG: &str = "talos/talconfig.yaml";
const SETTINGS: &str = "inventory/group_vars/all.yml";
const COMPONENTS: &str = "roles/noble_platform/tasks/main.yml";

fn sh(project: &Project, script: &str) -> Run {
    run(project.command("sh").args(["-ec", script]).arg(repository().join("init/earlier-sites.tar.gz")))
}

/// The site of af14cfd, and then of so many later commits.
fn earlier_site(later: usize) -> Project {
    let project = Project::new();
    let script = format!(
        "for layer in $(tar tzf \"$0\" | cut -d/ -f1 | uniq | head -n {}); do
           tar xzf \"$0\" --strip-components=1 \"$layer\"
           find . -name '*.removed' | while read -r mark; do rm \"$mark\" \"${{mark%.removed}}\"; done
         done
         find . -type d -empty -delete
         chmod 755 roles/flatcar/files/*.sh",
        later + 1
    );
    sh(&project, &script).succeeds();
    project
}

fn edit(project: &Project, path: &str, old: &str, new: &str) {
    assert!(project.read(path).contains(old), "{path} lacks {old}");
    project.write(path, project.read(path).replace(old, new));
}

fn append(project: &Project, path: &str, text: &str) {
    project.write(path, project.read(path) + text);
}

fn state(project: &Project) -> String {
    sh(project, "find . -type f -exec sha256sum {} + | sort").stdout
}

#[test]
fn each_earlier_site_becomes_a_new_one() {
    let new = Project::new();
    new.rplay(&["init", "."]).succeeds();
    let count: usize = sh(&new, "tar tzf \"$0\" | cut -d/ -f1 | uniq | wc -l").stdout.trim().parse().unwrap();
    for later in [0, 1, 2, 4, count - 1] {
        let project = earlier_site(later);
        project.rplay(&["init", "--update"]).succeeds().never_prints("You must");
        run(project.command("diff").arg("-r").arg(new.path("")).arg(".")).succeeds();
    }
    Project::new().rplay(&["init", "--update"]).exits(1).prints("is not a site");
    new.write(".rplay/base.tar.gz", "torn").rplay(&["init", "--update"]).exits(1).prints("is damaged");
    new.write(".rplay/version", "99.0.0\n")
        .rplay(&["init", "--update"])
        .exits(1)
        .prints("install the newer rplay");
}

#[test]
fn edits_stay_and_a_conflict_loses_nothing() {
    let project = earlier_site(0);
    let (clashing, retired) =
        ("roles/noble_platform/defaults/main.yml", "roles/proxmox_upgrade/tasks/votes.yml");
    let (hosts, cilium) =
        ("inventory/group_vars/proxmox_hosts.yml", "clusters/noble/bootstrap/cilium/values.yaml");
    let main = "roles/noble_preflight/tasks/main.yml";
    edit(&project, clashing, "{{ noble_repo_root }}/clusters/noble/secrets", "/srv/secrets");
    append(&project, retired, "# mine\n");
    append(&project, cilium, "operator:\n  replicas: 1\n");
    edit(
        &project,
        hosts,
        "proxmox_api: {}\n#  token_id: root@pam!rplay\n#  token_secret: ...",
        "proxmox_api:\n  token_id: me\n  token_secret: planted",
    );
    edit(&project, TALCONFIG, "192.0.2.", "198.51.100.");
    edit(&project, SETTINGS, "192.0.2.", "198.51.100.");
    edit(&project, main, "\n", "\r\n");
    project.write(".gitignore", "/mine\n").write("playbooks/noble_remove.yml", "# my own\n");
    project
        .write("talos/talsecret.yaml", "planted")
        .write("talos/out/talosconfig", "planted")
        .write(".env", "A=planted");
    project.write("clusters/noble/bootstrap/loki/values.yaml", "$ANSIBLE_VAULT;1.1;AES256\n3132\n");
    project.write("inventory/host_vars/localhost/own.yml", "noble_kube_vip_address: 198.51.100.8\n");
    fs::remove_file(project.path("playbooks/post_deploy.yml")).unwrap();
    fs::set_permissions(project.path(hosts), fs::Permissions::from_mode(0o600)).unwrap();
    let untouchable = || {
        [TALCONFIG, "talos/talsecret.yaml", "talos/out/talosconfig", ".env", clashing, retired]
            .map(|path| project.read(path))
    };

    // A plain init must not pass the old files off as this version's.
    let plain = earlier_site(0);
    plain.rplay(&["init", "."]).succeeds().prints("init --update");
    plain.rplay(&["init", "--update"]).succeeds().prints("replace  playbooks/deploy.yml");

    let (before, own) = (state(&project), untouchable());
    let preview =
        project.rplay(&["init", "--update", "--check", "--diff"]).succeeds().never_prints("planted");
    preview
        .prints("+rollOutCiliumPods: true")
        .prints("<<<<<<< yours")
        .prints("[198.51.100.0/24, \"!198.51.100.8/32\"]");
    assert_eq!(state(&project), before);

    let updated = project
        .rplay(&["init", "--update"])
        .exits(1)
        .prints("skip     playbooks/post_deploy.yml")
        .prints("/srv/secrets")
        .prints("values.yaml: it is encrypted");
    assert_eq!(
        updated.stdout.lines().filter(|line| line.starts_with("conflict ")).count(),
        3,
        "{}",
        updated.stdout
    );
    assert_eq!(untouchable(), own);
    let both = project.read(&format!("{clashing}.conflict"));
    assert!(both.contains("/srv/secrets") && both.contains("noble_components_file"), "{both}");
    assert!(project.read(cilium).contains("operator:\n  replicas: 1\n  rollOutPods: true\n"));
    assert!(
        project.read(hosts).contains("token_secret: planted")
            && project.read(hosts).contains("proxmox_storages")
    );
    assert_eq!(fs::metadata(project.path(hosts)).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        project.read(".gitignore").starts_with("/mine\n")
            && project.read(".gitignore").contains("/proxmox/\n")
    );
    assert_eq!(
        project.read(main),
        fs::read_to_string(repository().join(main)).unwrap().replace('\n', "\r\n")
    );
    assert!(
        !project.path("roles/proxmox_upgrade/tasks/undo.yml").exists()
            && !project.path("playbooks/post_deploy.yml").exists()
    );

    // Half old and half new, the site does not run.
    let before = state(&project);
    for line in ["playbooks/talos_bootstrap.yml -e noble_talos_offline=true", "doctor", "init --update"] {
        project
            .rplay(&Vec::from_iter(line.split(' ')))
            .exits(1)
            .prints(&format!("conflict in playbooks/noble_remove.yml, {clashing}"));
    }
    assert_eq!(state(&project), before);
    sh(&project, "find . -name '*.conflict' -delete").succeeds();
    project
        .rplay(&["init", "--update"])
        .succeeds()
        .prints("up to date")
        .prints("You must edit talos/talconfig.yaml");
}

#[test]
fn a_site_with_a_record_goes_by_that() {
    let (project, path) = (Project::new(), "roles/talos_bootstrap/defaults/main.yml");
    project.rplay(&["init", "."]).succeeds();
    let wanted = project.read(path).replace("noble_talos_offline: false", "noble_talos_offline: true");
    // As if the rplay that wrote it had had another timeout.
    let age = format!(
        "mkdir ../base; tar xzf .rplay/base.tar.gz -C ../base
         sed -i 's/^noble_talos_timeout: .*/noble_talos_timeout: 7/' {path} ../base/{path}
         cd ../base; find . -type f -printf '%P\\n' | tar czf ../work/.rplay/base.tar.gz -T -"
    );
    sh(project.write(path, &wanted), &age).succeeds();
    project.rplay(&["doctor"]).prints("This site is out of date");
    project.rplay(&["init", "--update"]).succeeds().prints("Updated 1 file");
    assert_eq!(project.read(path), wanted);
    project.rplay(&["doctor"]).never_prints("out of date");
}

/// With `RPLAY_INSTALLED`, which scripts/check-install sets, it deploys every component.
#[test]
fn a_site_of_af14cfd_keeps_its_role_its_component_and_its_cluster() {
    let lab = TalosLab::start(Options { kubernetes: true, ..Options::default() });
    let (project, charts) = (earlier_site(0), ChartRepository::start());
    for path in [TALCONFIG, SETTINGS] {
        edit(&project, path, "192.0.2.", lab.network_address(1).trim_end_matches('1'));
    }
    edit(
        &project,
        "clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml",
        "https://git.example.com/you/homelab.git",
        GIT_URL,
    );
    use_mirrors(&project, &charts);
    project
        .provide("helm", &tool("helm"))
        .write(".env", "CLOUDFLARE_DNS_API_TOKEN=planted-token\nDEMO_PASSWORD=planted-password\n");
    append(
        &project,
        "roles/talos_phase_a/tasks/main.yml",
        "\n- name: Greet\n  ansible.builtin.debug:\n    msg: my own task\n",
    );
    // The steps of that version's docs/platform.md.
    let leaf = project
        .read("clusters/noble/bootstrap/argocd/app-of-apps/loki.yaml")
        .replace("loki", "demo")
        .replace("18.11.0", "1.0.0");
    project
        .write("clusters/noble/bootstrap/argocd/app-of-apps/demo.yaml", leaf)
        .write("clusters/noble/bootstrap/demo/values.yaml", "{}\n");
    append(
        &project,
        COMPONENTS,
        r#"
- name: Select Demo
  tags: [demo]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: demo
      requires: [DEMO_PASSWORD]
      secrets:
        demo-admin: {password: "{{ noble_env.DEMO_PASSWORD | default('') }}"}
"#,
    );
    let tags =
        if std::env::var_os("RPLAY_INSTALLED").is_some() { "all" } else { "talos,cilium,kube_vip,demo" };
    let deploy = |flags: &[&str]| project.rplay(&[&["playbooks/deploy.yml", "-t", tags], flags].concat());
    deploy(&[]).succeeds();
    project.rplay(&["doctor"]).succeeds().prints("This site is out of date");

    let advice = project.rplay(&["init", "--update"]).succeeds().prints("Cilium's pods then restart").stdout;
    let patch =
        advice.lines().skip_while(|line| *line != "    - |-").take_while(|line| line.starts_with(' '));
    edit(
        &project,
        TALCONFIG,
        "  nodeLabels: {}\n",
        &format!("  nodeLabels: {{}}\n  patches:\n{}\n", Vec::from_iter(patch).join("\n")),
    );
    project.rplay(&["init", "--update"]).succeeds().never_prints("You must");
    lab.forget_events();
    deploy(&["--check", "--diff"]).succeeds().prints("+    advertisedSubnets:").never_prints("WARNING");
    deploy(&[]).succeeds().prints("my own task");
    assert_eq!(lab.events(&["down", "Bootstrap", "Upgrade"]), [""; 0]);
    let releases =
        run(project.command("helm").args("--kubeconfig talos/kubeconfig list -A -o json".split(' ')))
            .succeeds();
    let releases: Vec<serde_json::Value> = serde_json::from_str(&releases.stdout).unwrap();
    assert!(releases.iter().any(|release| release["name"] == "demo"));
    for release in releases {
        let is_announced = advice
            .lines()
            .any(|line| line.contains("chart or values") && line.contains(release["name"].as_str().unwrap()));
        assert_eq!(release["revision"], if is_announced { "2" } else { "1" }, "{release}");
    }
    deploy(&["--check", "--fail-on-change"]).succeeds().prints("demo");
}
