//! The shipped examples/talos_hosts, in which the nodes are inventory hosts.

use super::{CHANGES, nodes};
use crate::lab::talos::{KUBERNETES_VERSION, Options, TalosLab};
use crate::support::{Project, RPLAY, repository, run, tool};

const COMMAND: [&str; 6] = ["-i", "inventory.yml", "site.yml", "--vault-password-file", "password", "--diff"];

#[test]
fn each_host_gets_its_own_patches_and_the_secrets_stay_encrypted() {
    let project = Project::new();
    project.copy(&repository().join("examples/talos_hosts"), "");
    project.write("password", "correct horse");
    let gensecret =
        ["talos", "gensecret", "--output", "secrets.vault.yml", "--vault-password-file", "password"];
    project.rplay(&gensecret).succeeds();
    let secrets =
        project.rplay(&["vault", "view", "--vault-password-file", "password", "secrets.vault.yml"]).stdout;
    project.rplay(&gensecret).exits(1).prints("secrets.vault.yml exists");
    run(project.command("unshare").args(["--net", RPLAY]).args(COMMAND)).exits(2).prints("example address");

    let lab = TalosLab::start(Options { kubernetes: true, ..nodes(1, 1) });
    lab.machine("worker1", |machine| machine.hardware.add_disk("/dev/nvme0n1", 500));
    let inventory = project
        .read("inventory.yml")
        .replace("192.0.2.11", &lab.address("cp1"))
        .replace("192.0.2.21", &lab.address("worker1"))
        .replace("v1.35.2", KUBERNETES_VERSION);
    project.write("inventory.yml", &inventory);
    let site = |flags: &[&str]| project.rplay(&[&COMMAND, flags].concat());
    site(&["--check"]).succeeds();
    assert_eq!(lab.events(CHANGES), [""; 0]);

    let output = site(&["-vvv"]).succeeds().output();
    let keys: Vec<_> = secrets.lines().filter_map(|line| line.trim().strip_prefix("key: ")).collect();
    assert!(keys.len() >= 4 && keys.iter().all(|key| !output.contains(key)));
    assert!(project.read("secrets.vault.yml").starts_with("$ANSIBLE_VAULT"));
    let running = |name: &str, pointer: &str| {
        lab.machine(name, |machine| machine.running.as_ref()?.main()?.pointer(pointer).cloned())
    };
    assert_eq!(running("cp1", "/cluster/allowSchedulingOnControlPlanes").unwrap(), true);
    assert_eq!(running("cp1", "/machine/nodeLabels/role"), None);
    assert_eq!(running("worker1", "/machine/nodeLabels/host").unwrap(), "worker1");
    assert_eq!(running("worker1", "/machine/install/disk").unwrap(), "/dev/nvme0n1");
    let mut kubectl = project.command(tool("kubectl"));
    run(kubectl.args(["--kubeconfig", "out/kubeconfig", "get", "nodes"]))
        .succeeds()
        .prints("cp1")
        .prints("worker1");
    site(&[]).succeeds().recap("cp1", "changed=0");

    // Both hosts' configs change, and --limit keeps the run to one.
    let annotation = "talos_patches:\n            - machine: {nodeAnnotations: {price: $FIVE}}\n";
    project.write("inventory.yml", inventory.replace("talos_patches:\n", annotation));
    site(&["--limit", "worker1"]).succeeds();
    assert_eq!(running("worker1", "/machine/nodeAnnotations/price").unwrap(), "$FIVE");
    assert_eq!(running("cp1", "/machine/nodeAnnotations/price"), None);
}
