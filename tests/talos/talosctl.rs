//! Real talosctl as the simulator's client. rplay is not involved: these tests hold the simulator, and
//! through it rplay's field numbers, to Talos's own.

use super::{nodes, talos_1_13};
use crate::lab::talos::{KUBERNETES_VERSION, Options, Stage, TalosLab, wait_until};
use crate::support::{Project, Run, run, tool};

struct Operator {
    lab: TalosLab,
    project: Project,
}

impl Operator {
    fn new(options: Options) -> Self {
        let operator = Self { lab: TalosLab::start(options), project: Project::new() };
        let (endpoint, version) = (operator.lab.endpoint(), options.talos_version);
        let generate = format!(
            "gen config noble {endpoint} --kubernetes-version {KUBERNETES_VERSION} --with-docs=false \
             --with-examples=false --install-image installer.invalid/{}:{version}",
            "5".repeat(64)
        );
        operator.talosctl(&generate).succeeds();
        operator
    }

    fn talosctl(&self, arguments: &str) -> Run {
        let mut command = self.project.command(tool("talosctl"));
        run(command.env("TALOSCONFIG", "talosconfig").args(arguments.split_whitespace()))
    }

    fn insecure(&self, name: &str, arguments: &str) -> Run {
        let address = self.lab.address(name);
        self.talosctl(&format!("{arguments} --insecure -e {address} -n {address}"))
    }

    /// Through cp1, as talosctl's users do.
    fn on(&self, name: &str, arguments: &str) -> Run {
        self.talosctl(&format!("{arguments} -e {} -n {}", self.lab.address("cp1"), self.lab.address(name)))
    }

    fn configure(&self, name: &str, file: &str) {
        let fingerprint = self.lab.fingerprint(name);
        self.insecure(name, &format!("apply-config -f {file} --cert-fingerprint {fingerprint}")).succeeds();
        self.lab.wait_for_boot(name);
    }

    /// Runs a command that ends in a reboot, and waits for it.
    fn restart(&self, name: &str, arguments: &str) {
        let boots = self.lab.machine(name, |machine| machine.boots);
        self.on(name, arguments).succeeds();
        self.lab.wait_for_boot(name);
        assert_eq!(self.lab.machine(name, |machine| machine.boots), boots + 1);
    }
}

#[test]
fn drives_a_cluster_through_every_call_that_it_shares_with_rplay() {
    let operator = Operator::new(nodes(2, 1));
    let (lab, project) = (&operator.lab, &operator.project);
    // talosctl reboots one of two control planes when it is told to.
    lab.expect_outage();
    operator.insecure("cp1", "version").exits(1).prints("not implemented in maintenance mode");
    operator.insecure("cp1", "get machinestatuses -o yaml").succeeds().prints("stage: maintenance");
    operator.insecure("cp1", "get disks -o yaml").succeeds().prints("dev_path: /dev/sda");
    operator.on("cp1", "version").exits(1).prints("certificate signed by unknown authority");
    let config = project.read("controlplane.yaml");
    project.write("invalid.yaml", config.replace("dnsDomain: cluster.local", "dnsDomain: not a name"));
    operator
        .insecure("cp1", "apply-config -f invalid.yaml")
        .exits(1)
        .prints("configuration validation failed");

    operator.configure("cp1", "controlplane.yaml");
    operator.configure("cp2", "controlplane.yaml");
    operator.configure("worker1", "worker.yaml");
    operator.insecure("cp1", "apply-config -f controlplane.yaml").exits(1);
    operator.on("worker1", "version --short").succeeds().prints("v1.12.6");
    operator.on("cp1", "service").succeeds().prints("Preparing").prints("Running pre state");
    operator.on("cp1", "list /var/lib/etcd").succeeds().never_prints("member");
    operator.on("worker1", "bootstrap").exits(1).prints("can only be performed on a control plane node");
    operator.on("cp1", "bootstrap").succeeds();
    operator.on("cp1", "bootstrap").exits(1).prints("etcd data directory is not empty");

    let id = |name| format!("{:016x}", lab.machine(name, |machine| machine.etcd_data.unwrap().1));
    operator.on("cp1", "list /var/lib/etcd").succeeds().prints("member");
    operator
        .on("cp1", "etcd members")
        .succeeds()
        .prints(&id("cp2"))
        .prints(&format!("{}:2380", lab.address("cp2")));
    operator
        .on("cp2", "etcd status")
        .succeeds()
        .prints(&id("cp1"))
        .prints(&id("cp2"))
        .prints("20 kB")
        .prints("16 kB");
    operator.on("cp1", "etcd snapshot etcd.db").succeeds().prints("snapshot info");
    operator.on("cp1", "kubeconfig kubeconfig").succeeds();
    assert!(project.read("kubeconfig").contains(&lab.endpoint()));
    operator.on("cp1", "read /proc/sys/kernel/random/boot_id").succeeds().prints("00002");
    operator.on("cp1", "get members -o yaml").succeeds().prints(&lab.address("cp2"));
    operator.on("worker1", "get machinetypes -o yaml").succeeds().prints("spec: worker");
    operator.on("worker1", "get nodenames nodename -o yaml").succeeds().prints("nodename: worker1");
    operator.on("cp1", "get extensionstatuses -o yaml").succeeds().prints(&"5".repeat(64));
    operator.on("cp1", "get machineconfigs persistent -o yaml").succeeds().prints("clusterName: noble");

    wait_until("the pods run", || lab.machine("cp1", |machine| machine.components.statuses.len() == 3));
    for (kind, line) in [
        ("linkstatuses", "driver: virtio_net"),
        ("volumestatuses", "id: EPHEMERAL"),
        ("staticpods", "kind: Pod"),
        ("manifests", "id: 10-kube-proxy"),
        ("extramanifestsconfigs", "extraManifests: []"),
        ("staticpodstatuses", "id: kube-system/kube-apiserver-cp1"),
    ] {
        operator.on("cp1", &format!("get {kind} -o yaml")).succeeds().prints(line);
    }

    operator.on("worker1", "logs kubelet --tail 2").succeeds().prints("line 39").never_prints("line 38");
    operator.on("cp1", "logs -k kube-system/kube-scheduler-cp1:kube-scheduler").succeeds().prints("line 1\n");
    operator.on("worker1", "logs etcd").prints("was not registered");
    lab.faults("cp1", |faults| faults.missing.push(":v0".to_owned()));
    operator.on("cp1", "image pull images.invalid/a:v0").exits(1).prints("not found");
    operator.on("cp1", "image pull images.invalid/a:v1").succeeds();
    operator.on("cp1", "image pull --namespace system images.invalid/b:v1").succeeds();
    assert_eq!(lab.machine("cp1", |machine| Vec::from_iter(machine.images.iter().map(|it| it.0))), [2, 1]);

    // Only a control plane passes calls on, and only to a node that answers it.
    let through = |relay: &str, target: &str| {
        operator.talosctl(&format!("get machinetypes -o yaml -e {} -n {target}", lab.address(relay)))
    };
    lab.faults("worker1", |faults| faults.out_of_reach = true);
    through("cp2", &lab.address("worker1")).succeeds().prints("spec: worker");
    lab.faults("worker1", |faults| faults.out_of_reach = false);
    through("worker1", &lab.address("cp1")).exits(1).prints("no request forwarding");
    through("cp1", &lab.network_address(99)).exits(1).prints("connection refused");

    project.write("tried.yaml", "machine: {sysctls: {net.core.somaxconn: '7'}}");
    let is_tried =
        || lab.machine("worker1", |machine| machine.running.as_ref().unwrap().text.contains("somaxconn"));
    operator.on("worker1", "patch machineconfigs -p @tried.yaml --mode try --timeout 1s").succeeds();
    wait_until("it is taken back", || lab.events(&["Try", "reverts"]) == ["worker1 Try", "worker1 reverts"]);
    assert!(!is_tried());

    // `patch` reads the running config and applies the result.
    project
        .write("live.yaml", "machine: {sysctls: {vm.swappiness: '7'}}")
        .write("env.yaml", "machine: {env: {A: b}}");
    operator.on("cp2", "apply-config -f controlplane.yaml --dry-run").succeeds().prints("No changes.");
    operator.on("cp2", "patch machineconfigs -p @live.yaml").succeeds().prints("without a reboot");
    operator
        .on("cp2", "patch machineconfigs -p @env.yaml --mode no-reboot")
        .exits(1)
        .prints("in immediate mode");
    operator.restart("cp2", "patch machineconfigs -p @env.yaml --mode reboot");
    operator.restart("worker1", "reboot --wait=false");

    for (flags, drains) in [("--force", 0), ("", 1)] {
        operator.on("worker1", &format!("shutdown --wait=false {flags}")).succeeds();
        wait_until("worker1 is off", || lab.machine("worker1", |machine| machine.stage == Stage::Off));
        assert_eq!(lab.events(&["drains"]).len(), drains);
        lab.power_cycle("worker1", |_| {});
    }

    let upgrade = "upgrade --wait=false --image installer.invalid/plain:v1.12.7";
    operator.on("cp2", upgrade).exits(1).prints("insufficient to maintain quorum");
    operator.restart("worker1", upgrade);
    operator.on("worker1", "version --short").succeeds().prints("v1.12.7");
    let reset = "reset --wait=false --reboot --system-labels-to-wipe STATE --system-labels-to-wipe EPHEMERAL";
    operator.restart("cp2", reset);
    assert_eq!(lab.etcd_clusters(), [["cp1"]]);
    operator.insecure("cp2", "get machinestatuses -o yaml").succeeds().prints("stage: maintenance");

    // With nothing set, a reset wipes the disk and powers off.
    operator.talosctl(&format!("reset --wait=false -e {0} -n {0}", lab.address("worker1")));
    wait_until("worker1 is off", || lab.machine("worker1", |machine| machine.stage == Stage::Off));
}

#[test]
fn removes_a_member_and_recovers_from_a_snapshot() {
    let operator = Operator::new(nodes(3, 0));
    let (lab, project) = (&operator.lab, &operator.project);
    lab.names().iter().for_each(|name| operator.configure(name, "controlplane.yaml"));
    operator.on("cp1", "bootstrap").succeeds();
    operator.on("cp1", "etcd snapshot etcd.db").succeeds();
    operator.on("cp1", "service kubelet restart").succeeds().prints("restarted");
    let remove = |name| {
        let id = lab.machine(name, |machine| machine.etcd_data.unwrap().1);
        operator.on("cp1", &format!("etcd remove-member {id:016x}"))
    };
    lab.power_off("cp3");
    remove("cp2").exits(1).prints("unhealthy cluster");
    remove("cp3").succeeds();
    remove("cp3").exits(1).prints("member not found");
    assert_eq!(lab.etcd_clusters(), [["cp1", "cp2"]]);

    lab.power_off("cp2");
    operator.on("cp1", "read /var/lib/etcd/member/snap/db").succeeds().prints("members_removed");
    operator.on("cp1", "bootstrap --recover-from etcd.db").exits(1).prints("not empty");
    operator.restart("cp1", "reset --wait=false --graceful=false --reboot --system-labels-to-wipe EPHEMERAL");
    operator.on("cp1", "bootstrap --recover-from etcd.db").succeeds();
    assert!(lab.etcd_origin() == std::fs::read(project.path("etcd.db")).ok());
    assert_eq!(lab.etcd_clusters()[1], ["cp1"]);
}

#[test]
fn sees_the_behaviour_of_talos_1_13_and_can_split_a_cluster() {
    let operator = Operator::new(talos_1_13(nodes(2, 1)));
    operator.insecure("cp1", "version --short").succeeds().prints("v1.13.3");
    operator.insecure("cp1", "reset --wait=false").exits(1).prints("not authorized");
    for (name, file) in
        [("cp1", "controlplane.yaml"), ("cp2", "controlplane.yaml"), ("worker1", "worker.yaml")]
    {
        operator.configure(name, file);
    }
    operator.on("worker1", "bootstrap").exits(1).prints("only available on control plane nodes");

    // The mistake that rplay must never make: a node looks only at its own disk.
    operator.on("cp1", "bootstrap").succeeds();
    operator.lab.power_cycle("cp1", |machine| machine.faults.etcd_stuck = true);
    operator.lab.power_cycle("cp2", |machine| machine.etcd_data = None);
    operator.on("cp2", "bootstrap").succeeds();
    assert_eq!(operator.lab.etcd_clusters().len(), 2);
}
