//! `rplay init` with answers, from a file and from a terminal, and a second cluster in the site.

use serde_json::{Value, json};

use super::terminal::Terminal;
use crate::lab::charts::ChartRepository;
use crate::lab::site::use_mirrors;
use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, RPLAY, Run, run, tool};

const ANSWERS: &str = "name: attic
network: 198.51.100.0/24
gateway: 198.51.100.1
free_addresses: 198.51.100.40-198.51.100.79   # for nodes, shared addresses and Services
control_planes: 3
workers: 1
proxmox_hosts: {pve1: 198.51.100.2, pve2: 198.51.100.3, pve3: 198.51.100.4}
ssh_public_key: ~/.ssh/id_ed25519.pub
git_url: https://git.example.com/me/lab.git
";
const TALCONFIG: &str = "talos/talconfig.yaml";

fn with_key() -> Project {
    let project = Project::new();
    project.write("../home/.ssh/id_ed25519.pub", "ssh-ed25519 AAAAC3 me\n");
    project.write("../home/.ssh/id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    project
}

/// With no network at all.
fn offline(project: &Project, line: &str) -> Run {
    run(project.command("unshare").args(["--net", RPLAY]).args(line.split(' ')))
}

fn init(project: &Project, folder: &str, answers: &str) -> Run {
    offline(project.write("../answers.yml", answers), &format!("init {folder} --answers ../answers.yml"))
}

fn yaml(project: &Project, path: &str) -> Value {
    serde_yaml::from_str(&project.read(path)).unwrap()
}

#[test]
fn the_files_agree_and_any_node_can_go() {
    let project = with_key();
    // The untouched example gives way.
    project.rplay(&["init", "."]).succeeds();
    init(&project, ".", ANSWERS).succeeds().never_prints("WARNING");
    let (talconfig, all) = (yaml(&project, TALCONFIG), yaml(&project, "inventory/group_vars/all.yml"));
    assert_eq!(
        (&talconfig["clusterName"], &talconfig["endpoint"]),
        (&json!("attic"), &json!("https://198.51.100.40:6443"))
    );
    assert_eq!(talconfig["additionalApiServerCertSans"], json!([all["noble_kube_vip_address"]]));
    assert_eq!(all["noble_metallb_addresses"], json!(["198.51.100.57-198.51.100.79"]));
    let vms = &yaml(&project, "inventory/group_vars/proxmox_hosts.yml")["proxmox_vms"];
    let places = [("cp-1", "pve1"), ("cp-2", "pve2"), ("cp-3", "pve3"), ("worker-1", "pve1")];
    assert_eq!(*vms, Value::from_iter(places.map(|(name, node)| json!({"name": name, "node": node}))));
    project.rplay(&["inventory", "--host", "pve3"]).succeeds().prints("198.51.100.4");
    let left = run(project.command("grep").args([
        "-r",
        r"192\.0\.2\.",
        "talos",
        "inventory/group_vars",
        "README.md",
    ]));
    assert_eq!(left.stdout, "");

    // Only the hosts are amiss, as there is no network.
    project.write(".env", "CLOUDFLARE_DNS_API_TOKEN=planted-token\n").provide("helm", &tool("helm"));
    offline(&project, "doctor")
        .prints("found 3 problems")
        .prints("Argo CD has a Git repository")
        .never_prints("out of date");
    project.rplay(&["init", "--update"]).succeeds().prints("up to date").never_prints("You must");
    init(&project, ".", ANSWERS).succeeds().prints("Wrote 0 files");
    init(&project, ".", &ANSWERS.replace("attic", "other")).exits(1).prints("nothing was written");

    offline(&project, "talos gensecret --output talos/talsecret.yaml").succeeds();
    project.write(TALCONFIG, project.read(TALCONFIG).replace("clusterName: attic", "clusterName: ${NAME}"));
    project.write("talos/talenv.yaml", "NAME: attic\n");
    offline(&project, "talos genconfig --offline-mode").succeeds().prints("talos/out/attic-worker-1.yaml");
    offline(&project, "talos genconfig -c talos/talconfig.yaml -n")
        .succeeds()
        .prints("no changes in talos/out/attic-cp-1.yaml");

    for text in [project.read(TALCONFIG).as_str(), include_str!("../../talos/talconfig.yaml")] {
        for (name, _) in places {
            let start = text.find(&format!("  - hostname: {name}")).unwrap();
            let end = start + text[start..].find("\n\n").unwrap();
            project.write(TALCONFIG, format!("{}{}", &text[..start], &text[end..]));
            project.rplay(&["talos", "validate"]).succeeds().prints("talos/talconfig.yaml is valid");
        }
    }
}

#[test]
fn the_smallest_site_has_no_hosts_and_keeps_its_name_as_text() {
    let project = Project::new();
    let answers = "\u{feff}name: no\r\nnetwork: 10.96.0.0/29\r\ngateway: 10.96.0.6\r\nfree_addresses: 10.96.0.1 - 10.96.0.5\r\n\
                   control_planes: '1'\r\nworkers: 0\r\nproxmox_hosts:\r\n";
    init(&project, ".", answers).succeeds().never_prints("WARNING");
    project.rplay(&["talos", "validate"]).succeeds().never_prints("WARNING");
    let talconfig = project.read(TALCONFIG);
    assert!(
        talconfig.contains("clusterName: \"no\"")
            && talconfig.contains("clusterSvcNets")
            && !talconfig.contains("qemu")
    );
    assert_eq!(
        yaml(&project, "inventory/group_vars/all.yml")["noble_metallb_addresses"],
        json!(["10.96.0.4-10.96.0.5"])
    );
    assert_eq!(
        yaml(&project, "clusters/noble/bootstrap/longhorn/values.yaml")["persistence"]["defaultClassReplicaCount"],
        1
    );
    assert!(
        !project.path("inventory/proxmox.yml").exists() && !project.read("README.md").contains("proxmox")
    );
}

#[test]
fn a_bad_answer_is_named_and_nothing_is_written() {
    let project = with_key();
    for (good, bad, message) in [
        ("100.79", "100.46", "too small: it has 7 of the 8"),
        ("100.79", "101.79", "198.51.101.79 is outside the network 198.51.100.0/24"),
        ("100.79", "100.255", "first or last address"),
        ("100.79", "100.39", "before it starts"),
        ("100.40", "100.3", "covers the host pve2, at 198.51.100.3"),
        ("100.40", "100.1", "covers the gateway"),
        ("100.0/24", "100.7/24", "did you mean 198.51.100.0/24"),
        ("198.51.100.0/24", "2001:db8::/64", "not an IPv4 network"),
        ("198.51.100.0/24", "192.0.2.0/24", "take for the example"),
        ("gateway: 198.51.100.1", "gateway: 203.0.113.1", "answers.yml:3"),
        ("gateway: 198.51.100.1", "", "gives no gateway"),
        ("control_planes: 3", "control_planes: 0", "from 1 to 9"),
        ("workers: 1", "worker: 1", "'workers'"),
        ("workers: 1", "workers: 1\nworkers: 2", "twice"),
        ("attic", "'{{ x }}'", "cannot name a cluster"),
        ("100.3,", "100.2,", "same name or address"),
        ("pve1: ", "", "not a host's name with its address"),
        ("id_ed25519.pub", "id_ed25519", "not a public key"),
        ("https://", "https://me:planted-password@", "holds a login"),
        ("lab.git", "lab.git;id", "not a Git URL"),
        (ANSWERS, "[]", "one map"),
    ] {
        init(&project, "site", &ANSWERS.replace(good, bad)).fails().prints(message).never_prints("planted");
        assert!(!project.path("site").exists(), "{bad}");
    }
}

#[test]
fn a_terminal_is_asked_and_asked_again() {
    let project = with_key();
    let terminal = Terminal::running(&project, 200, &format!("{RPLAY} init attic"));
    for (seen, answer) in [
        ("Name of the cluster [attic]:", ""),
        ("Network of the nodes", "198.51.100.0"),
        ("is not an IPv4 network", "198.51.100.0/24"),
        ("[198.51.100.1]:", ""),
        ("[198.51.100.40-198.51.100.79]:", "198.51.100.40-198.51.100.46"),
        ("Control planes [3]:", ""),
        ("Workers [1]:", ""),
        ("is too small", ""),
        ("Proxmox hosts", "pve1=198.51.100.2 pve2=198.51.100.3, pve3=198.51.100.4"),
        ("[~/.ssh/id_ed25519.pub]:", ""),
        ("Git URL", "https://git.example.com/me/lab.git"),
    ] {
        terminal.screen_with(seen, "-p");
        assert!(!project.path("attic").exists());
        terminal.tmux(&["send-keys", answer, "Enter"]);
    }
    terminal.screen_with("exit=0", "-p");
    init(&project, "from-file", ANSWERS).succeeds();
    run(project.command("diff").args(["-r", "attic", "from-file"])).succeeds();

    for (key, end) in [("C-c", "exit=130"), ("C-d", "the input ended")] {
        let project = Project::new();
        let terminal = Terminal::running(&project, 200, &format!("{RPLAY} init left"));
        terminal.screen_with("Name of", "-p");
        terminal.tmux(&["send-keys", key]);
        terminal.screen_with(end, "-p");
        assert!(!project.path("left").exists());
    }
}

/// As docs/site.md has it. With `RPLAY_INSTALLED`, which scripts/check-install sets, the second gets a Kubernetes and Cilium.
#[test]
fn a_second_cluster_leaves_the_first_alone() {
    let one = Options { control_planes: 1, workers: 0, ..Options::default() };
    let kubernetes = std::env::var_os("RPLAY_INSTALLED").is_some();
    let (first, second) = (TalosLab::start(one), TalosLab::start(Options { kubernetes, ..one }));
    let (project, charts) = (Project::site(), ChartRepository::start());
    project.write("talos/talconfig.yaml", first.talconfig(&["cp1"])).provide("helm", &tool("helm"));
    use_mirrors(&project, &charts);
    project
        .rplay(&["playbooks/deploy.yml", "-t", "talos", "-e", "noble_talos_check_kubernetes=false"])
        .succeeds()
        .never_prints("WARNING");
    let files = || run(project.command("sh").args(["-c", "find talos -type f -exec sha256sum {} +"])).stdout;
    let before = files();
    first.forget_events();

    let copy = "cp -R clusters/noble clusters/cellar && echo 'whose: cellar' >>clusters/cellar/bootstrap/cilium/values.yaml && \
                grep -rl clusters/noble clusters/cellar | xargs perl -pi -e 's,clusters/noble,clusters/cellar,g'";
    run(project.command("sh").args(["-c", copy])).succeeds();
    project.write("talos-cellar/talconfig.yaml", second.talconfig(&["cp1"]).replace("noble", "cellar"));
    let variables = json!({
        "noble_talos_dir": "talos-cellar", "noble_cluster_dir": "clusters/cellar", "noble_kube_vip_install": false,
        "noble_talos_check_kubernetes": kubernetes,
        "noble_metallb_addresses": [format!("{}-{}", second.network_address(11), second.network_address(30))],
    });
    project.write("cellar.yml", variables.to_string());
    let deploy = |tags| {
        let mut command = project.command(RPLAY);
        command.args(["playbooks/deploy.yml", "-e", "@cellar.yml", "-t", tags]);
        run(command.env("KUBECONFIG", project.path("talos/kubeconfig")))
    };
    deploy("talos").succeeds();
    assert_eq!(second.etcd_clusters(), [["cp1"]]);
    deploy("metallb").exits(2).prints("the address of node cp1");
    if kubernetes {
        deploy("cilium").succeeds();
        let values = "--kubeconfig talos-cellar/kubeconfig get values cilium -n kube-system";
        run(project.command("helm").args(values.split(' '))).succeeds().prints("whose: cellar");
    }
    assert_ne!(project.read("talos/talsecret.yaml"), project.read("talos-cellar/talsecret.yaml"));
    assert_eq!((files(), first.events(&[])), (before, vec![]));
    project
        .rplay(&["talos", "genconfig", "-n", "-c", "talos-cellar/talconfig.yaml"])
        .succeeds()
        .prints("no changes in talos-cellar/out");
}
