//! `rplay init` and `rplay doctor`.

use std::collections::BTreeSet;
use std::process::Command;

use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, Run, repository, run, tool};

#[test]
fn init_writes_the_site_and_never_overwrites() {
    let project = Project::new();
    project.write("talos/talconfig.yaml", "mine");
    project.rplay(&["init", "."]).succeeds().prints("Kept your own ./talos/talconfig.yaml");
    assert_eq!(project.read("talos/talconfig.yaml"), "mine");
    assert_eq!(
        project.read("playbooks/deploy.yml"),
        std::fs::read_to_string(repository().join("playbooks/deploy.yml")).unwrap()
    );
    assert!(project.read(".gitignore").contains("/talos/talsecret.yaml"));
    project.rplay(&["playbooks/deploy.yml", "--list-tags"]).succeeds().prints("argocd");
    project.rplay(&["init", "."]).succeeds().prints("Wrote 0 files");
}

#[test]
fn init_writes_what_git_tracks_and_nothing_else() {
    let project = Project::new();
    project.rplay(&["init", "."]).succeeds();
    let sorted = |run: Run| run.succeeds().stdout.lines().map(str::to_owned).collect::<BTreeSet<_>>();
    let written = sorted(run(project.command("find").args([".", "-type", "f", "-printf", "100%m %P\n"])));
    let site =
        [".gitignore", ".env.sample", "ansible.cfg", "clusters", "inventory", "playbooks", "roles", "talos"];
    let mut git = Command::new("git");
    let tracked = sorted(run(git
        .current_dir(repository())
        .args(["ls-files", "--format=%(objectmode) %(path)"])
        .args(site)));
    assert_eq!(
        Vec::from_iter(written.symmetric_difference(&tracked)),
        ["100644 .rplay/base.tar.gz", "100644 .rplay/version", "100644 README.md"],
        "src/site.rs must list the others"
    );
    let cited = run(project.command("grep").args(["-rnIE", r"(^|[^/])\bdocs/[a-z-]+\.md", "."])).stdout;
    assert_eq!(cited, "", "a site has no docs folder");
}

#[test]
fn doctor_names_each_problem_with_its_remedy() {
    Project::new().rplay(&["doctor"]).exits(1).prints("rplay init");
    let project = Project::site();
    let mut offline = project.command("unshare");
    run(offline.args(["--net", crate::support::RPLAY, "doctor", "-i", "inventory/proxmox.example.yml"]))
        .exits(1)
        .prints("has an example address")
        .prints("Install Helm")
        .prints("talconfig.yaml");

    let lab = TalosLab::start(Options::default());
    lab.configure(&project);
    lab.power_off("cp2");
    lab.move_to_another_cluster("cp3");
    project
        .provide("helm", &tool("helm"))
        .write("hosts", "[proxmox_hosts]\npve ansible_host=127.0.0.1 ansible_port=1\n");
    project
        .rplay(&["doctor", "-i", "hosts"])
        .exits(1)
        .prints("Connection refused")
        .prints("ok      helm is installed")
        .prints("ok      Talos node cp1 is in maintenance mode")
        .prints(&format!("problem Talos node cp2 at {}", lab.address("cp2")))
        .prints("belongs to another cluster")
        .prints("no Kubernetes API to check yet");
    assert!(!project.path("talos/talsecret.yaml").exists() && lab.events(&["ApplyConfiguration"]).is_empty());
}
