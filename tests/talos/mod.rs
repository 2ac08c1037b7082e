//! The Talos playbooks and modules, against simulated nodes.

mod backup;
mod bootstrap;
mod bring_up;
mod changes;
mod drift;
mod groups;
mod hardware;
mod interruption;
mod inventory_hosts;
mod kubernetes;
mod kubernetes_upgrade;
mod layout;
mod modules;
mod network;
mod programs;
mod recovery;
mod removal;
mod reset;
mod talosctl;
mod trust;
mod upgrade;
mod versions;
mod watcher;

use std::sync::OnceLock;

use crate::lab::talos::{Options, TalosLab};
use crate::support::{Project, Run, repository};

const PHASE_A: &str = "playbooks/talos_phase_a.yml";
const TALCONFIG: &str = "talos/talconfig.yaml";
/// The calls that alter a node.
const CHANGES: &[&str] =
    &["ApplyConfiguration", "Try", "Bootstrap", "Reboot", "Upgrade", "LifecycleUpgrade", "Reset", "down"];
const NEEDS_NO_REBOOT: &str =
    "patches:\n  - |-\n    machine:\n      sysctls:\n        vm.swappiness: \"7\"\n";
const NEEDS_A_REBOOT: &str =
    "patches:\n  - |-\n    machine:\n      env:\n        PROXY_PASSWORD: planted-secret\n";

/// The shipped site, set up for a lab.
struct Site {
    lab: TalosLab,
    project: Project,
}

fn nodes(control_planes: u8, workers: u8) -> Options {
    Options { control_planes, workers, ..Options::default() }
}

fn talos_1_13(options: Options) -> Options {
    Options { talos_version: "v1.13.3", ..options }
}

/// One bundle for all tests, because its RSA key takes seconds to make.
pub fn secrets() -> &'static str {
    static SECRETS: OnceLock<String> = OnceLock::new();
    SECRETS.get_or_init(|| Project::new().rplay(&["talos", "gensecret"]).succeeds().stdout)
}

impl Site {
    fn new(options: Options) -> Self {
        let (lab, project) = (TalosLab::start(options), Project::site());
        lab.configure(&project);
        project.write("talos/talsecret.yaml", secrets());
        Self { lab, project }
    }

    /// A cluster that is up, with nothing in its events.
    fn running(options: Options) -> Self {
        let site = Self::new(options);
        site.phase_a(&[]).succeeds();
        site.lab.forget_events();
        site
    }

    /// Runs a playbook with these `name=value` or JSON variables, and any flags among them.
    fn run(&self, playbook: &str, settings: &[&str]) -> Run {
        let flags = settings
            .iter()
            .flat_map(|&setting| (!setting.starts_with('-')).then_some("-e").into_iter().chain([setting]));
        self.project.rplay(&[playbook].into_iter().chain(flags).collect::<Vec<_>>())
    }

    fn phase_a(&self, settings: &[&str]) -> Run {
        self.run(PHASE_A, settings)
    }

    /// Runs one module with the generated talosconfig, and prints its result.
    fn module(&self, name: &str, arguments: &str, flags: &[&str]) -> Run {
        let playbook = format!(
            "- hosts: localhost\n  gather_facts: false\n  tasks:\n    \
             - rplay.talos.{name}: {{talosconfig: talos/out/talosconfig, {arguments}}}\n      register: result\n    \
             - debug: {{var: result}}\n"
        );
        self.project.play(&playbook, flags)
    }

    /// Rewrites the talconfig with every machine, followed by `more`.
    fn add_to_talconfig(&self, more: &str) {
        self.project.write(TALCONFIG, self.lab.talconfig(&self.lab.names()) + more);
    }

    /// Writes a talconfig of `fixtures` for this lab, up to where it says to add the rest. Returns the whole.
    fn use_fixture(&self, name: &str) -> String {
        let text = std::fs::read_to_string(repository().join("tests/talos/fixtures").join(name)).unwrap();
        let text = text.replace("198.51.100.", self.lab.network_address(0).strip_suffix('0').unwrap());
        self.project.write(TALCONFIG, text.split("# Add the rest").next().unwrap());
        text
    }

    /// Leaves what Git holds, and the secrets.
    fn become_fresh_clone(&self) {
        std::fs::remove_dir_all(self.project.path("talos/out")).unwrap();
        std::fs::remove_file(self.project.path("talos/kubeconfig")).unwrap();
    }

    fn snapshots(&self) -> usize {
        let files = std::fs::read_dir(self.project.path("talos/backups")).into_iter().flatten();
        files.filter(|file| file.as_ref().unwrap().file_name() != ".gitignore").count()
    }

    fn replace_in_talconfig(&self, old: &str, new: &str) {
        let text = self.project.read(TALCONFIG);
        assert!(text.contains(old), "{old} is not in:\n{text}");
        self.project.write(TALCONFIG, text.replace(old, new));
    }

    fn running_config(&self, name: &str) -> Option<String> {
        self.lab.machine(name, |machine| Some(machine.running.as_ref()?.text.clone()))
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.lab.events(CHANGES), [""; 0]);
    }

    /// One etcd of all the control planes, and every node on its generated config.
    #[track_caller]
    fn assert_one_cluster(&self) {
        let names = self.lab.names();
        let control_planes: Vec<_> = names.iter().filter(|name| name.starts_with("cp")).cloned().collect();
        assert_eq!(self.lab.etcd_clusters(), [control_planes]);
        for name in names {
            let generated = self.project.read(&format!("talos/out/noble-{name}.yaml"));
            assert!(self.running_config(&name) == Some(generated), "{name} does not run its config");
        }
    }
}
