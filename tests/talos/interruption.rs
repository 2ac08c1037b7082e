//! A bring-up that is killed, and run again.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::lab::talos::{Code, Mishap, Status, wait_until};
use crate::support::RPLAY;

impl Site {
    pub(super) fn start(&self, playbook: &str) -> Child {
        self.project
            .command(RPLAY)
            .arg(playbook)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Kills `playbook` while it waits for the answer to a node's next call of `method`.
    pub(super) fn kill_during(&self, playbook: &str, name: &str, method: &str, mishap: Mishap) {
        let mut rplay = self.start_and_stall(playbook, name, method, mishap);
        rplay.kill().and_then(|()| rplay.wait()).unwrap();
    }

    /// The same with Ctrl-C. Returns what it said on standard error.
    pub(super) fn interrupt_during(&self, playbook: &str, name: &str, method: &str) -> String {
        let rplay = self.start_and_stall(playbook, name, method, Mishap::Hang);
        kill_process(Pid::from_child(&rplay), Signal::INT).unwrap();
        let output = rplay.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(99));
        String::from_utf8(output.stderr).unwrap()
    }

    fn start_and_stall(&self, playbook: &str, name: &str, method: &str, mishap: Mishap) -> Child {
        let earlier = self.lab.events(&["hangs"]).len();
        self.lab.arrange(name, method, mishap);
        let mut rplay = self.start(playbook);
        wait_until(&format!("{name} gets {method}"), || {
            assert!(rplay.try_wait().unwrap().is_none(), "rplay ended before it sent {name} {method}");
            self.lab.events(&["hangs"]).len() > earlier
        });
        rplay
    }

    fn recover_and_start_afresh(&self, step: &str) {
        let run = self.phase_a(&[]);
        assert_eq!(run.code, Some(0), "after a kill at {step}:\n{}", run.output());
        self.assert_one_cluster();
        assert!(self.project.read("talos/kubeconfig").contains(&self.lab.endpoint()));
        self.lab.start_afresh();
        self.become_fresh_clone();
    }
}

fn survives_a_kill_at_each_call(options: Options) {
    let site = Site::new(options);
    for (name, method, mishap) in [
        ("cp1", "GetResource", Mishap::Hang),
        ("cp1", "ApplyConfiguration", Mishap::Hang),
        ("cp1", "ApplyConfiguration", Mishap::HangAfterActing),
        ("cp2", "ApplyConfiguration", Mishap::Hang),
        ("worker1", "ApplyConfiguration", Mishap::HangAfterActing),
        ("cp2", "List", Mishap::Hang),
        ("cp1", "Bootstrap", Mishap::Hang),
        ("cp1", "Bootstrap", Mishap::HangAfterActing),
        ("cp2", "EtcdStatus", Mishap::Hang),
    ] {
        let step = format!("{name} {method} {mishap:?}");
        site.kill_during(PHASE_A, name, method, mishap);
        site.recover_and_start_afresh(&step);
    }
}

#[test]
fn survives_a_kill_at_each_call_to_talos_1_12() {
    survives_a_kill_at_each_call(nodes(2, 1));
}

#[test]
fn survives_a_kill_at_each_call_to_talos_1_13() {
    survives_a_kill_at_each_call(talos_1_13(nodes(2, 1)));
}

#[test]
fn survives_a_kill_as_each_task_starts() {
    let site = Site::new(nodes(2, 1));
    let mut tasks = 0;
    loop {
        let mut rplay = site.start(PHASE_A);
        let mut lines = BufReader::new(rplay.stdout.take().unwrap()).lines().map(Result::unwrap);
        let banner = lines.by_ref().filter(|line| line.starts_with("TASK")).nth(tasks);
        rplay.kill().and_then(|()| rplay.wait()).unwrap();
        let Some(banner) = banner else { break };
        site.recover_and_start_afresh(&banner);
        tasks += 1;
    }
    assert_eq!(tasks, 10);
}

#[test]
fn a_snapshot_that_is_cut_off_does_not_stay() {
    let site = Site::running(nodes(1, 1));
    let task = "rplay.talos.etcd_snapshot: {talosconfig: talos/out/talosconfig, path: saved/}";
    site.project
        .write("save.yml", format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {task}\n"));
    site.kill_during("save.yml", "cp1", "EtcdSnapshot", Mishap::Hang);
    wait_until("the folder is empty", || site.project.path("saved").read_dir().unwrap().next().is_none());
}

#[test]
fn an_interrupted_or_failed_rollout_says_how_far_it_got() {
    let site = Site::running(nodes(3, 0));
    site.add_to_talconfig(NEEDS_A_REBOOT);
    let said = site.interrupt_during(PHASE_A, "cp2", "ApplyConfiguration");
    assert!(said.contains("the change was interrupted at cp2 (done: cp1; untouched: cp3)"), "{said}");
    site.lab.arrange(
        "cp3",
        "ApplyConfiguration",
        Mishap::Refuse(Status(Code::Unknown, "no space".to_owned())),
    );
    site.phase_a(&[]).exits(2).prints("the change stopped at cp3 (done: cp2; untouched: none)");
}

#[test]
fn a_reboot_needs_no_login_and_is_not_repeated_unasked() {
    let site = Site::running(nodes(1, 1));
    let task = "rplay.talos.reboot: {talosconfig: talos/out/talosconfig, nodes: [WORKER], drain: false, check_kubernetes: false}";
    let task = task.replace("WORKER", &format!("'{}'", site.lab.address("worker1")));
    let host = "{ansible_connection: ssh, ansible_host: 127.0.0.1, ansible_port: 1}";
    site.project.write(
        "reboot.yml",
        format!("- hosts: localhost\n  gather_facts: false\n  vars: {host}\n  tasks:\n    - {task}\n"),
    );
    site.kill_during("reboot.yml", "worker1", "Reboot", Mishap::Hang);
    site.run("reboot.yml", &["--resume"]).exits(1).prints("was cut off on localhost");
    site.run("reboot.yml", &["--resume", "--in-flight=repeat"]).succeeds().recap("localhost", "changed=1");
}
