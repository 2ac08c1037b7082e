//! One fault in each run of a playbook on two hosts: a victim and a bystander.

use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use super::saboteur::{HostFault, Saboteur};
use super::snapshot::Snapshot;
use super::watched::{Ended, Step, Watched};
use super::{Tally, first_seed, long_form_share};
use crate::lab::apt;
use crate::lab::hosts::{Host, HostBuilder};
use crate::support::{Project, RPLAY, repository};

const SECRET: &str = "planted-fault-secret";
const MANAGED: [&str; 7] = [
    "/srv/app",
    "/usr/share/tool",
    "/usr/share/library",
    "/usr/share/aged",
    "/usr/share/unwanted",
    "/usr/sbin/policy-rc.d",
    "/usr/sbin/policy-rc.d.rplay",
];
/// As in Ansible, a fresh run does not notify a handler for a change that an earlier run made.
const HANDLER_FILE: &str = "/srv/app/reloaded";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillRplay,
    TerminateRplay,
    Host(HostFault),
}

const FAULTS: [Fault; 8] = [
    Fault::KillRplay,
    Fault::Host(HostFault::FillDisk),
    Fault::Host(HostFault::Cut),
    Fault::Host(HostFault::KillLoop),
    Fault::Host(HostFault::Stall),
    Fault::Host(HostFault::KillLoopGroup),
    Fault::Host(HostFault::Garble),
    Fault::TerminateRplay,
];

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Files,
    Packages,
}

struct Scene<'a> {
    work: Work,
    project: Project,
    victim: Saboteur<'a>,
    bystander: Saboteur<'a>,
}

/// What an undisturbed run does.
struct Baseline {
    steps: Vec<Step>,
    old: Snapshot,
    new: Snapshot,
    bystander: Snapshot,
}

impl Scene<'_> {
    fn reset(&self) {
        let work = if self.work == Work::Files { "reset_files" } else { "reset_packages" };
        self.victim.host.run(&format!("fault-host {work}")).succeeds();
        self.bystander.host.run("fault-host reset_files").succeeds();
    }

    fn start(&self, impatient: bool, flags: &[&str]) -> Watched {
        self.project.write("host_vars/victim.yml", self.victim.variables(impatient));
        let playbook = if self.work == Work::Files { "files.yml" } else { "packages.yml" };
        Watched::start(self.project.command(RPLAY).args(["-i", "hosts", playbook]).args(flags))
    }

    fn baseline(&mut self) -> Baseline {
        self.reset();
        let old = state(&self.victim);
        let steps = self.start(false, &[]).finish().succeeds().steps();
        self.victim.heal();
        let new = state(&self.victim);
        for step in &steps {
            let has_work = old.differences(&new).iter().any(|path| path.starts_with(&step.name));
            assert!(has_work, "the task {} changed nothing", step.name);
        }
        Baseline { steps, old, new, bystander: state(&self.bystander) }
    }

    /// One run with `fault`, and its checks. `None` if it was over, or not yet connected, when the moment came.
    fn disturb(
        &mut self,
        label: &str,
        fault: Fault,
        baseline: &mut Baseline,
        random: &mut StdRng,
    ) -> Option<Ended> {
        let index = random.random_range(0..baseline.steps.len());
        let step = &baseline.steps[index];
        let moment = step.moment(random);
        println!("{label}: {fault:?} {moment:?} into {}", step.name);
        self.reset();
        let mut run = self.start(matches!(fault, Fault::Host(HostFault::Stall | HostFault::Garble)), &[]);
        let has_struck = run.reach(|name| name == step.name, moment) && self.strike(fault, &run, random);
        let ended = run.finish();
        self.victim.heal();
        self.bystander.heal();
        self.check(fault, &ended, baseline);
        let is_missed_filling = !has_struck && fault == Fault::Host(HostFault::FillDisk);
        assert!(!is_missed_filling || ended.code == Some(0), "a run failed without a fault: {ended}");
        // The machine's load changes, and with it the length of a task.
        baseline.steps.iter_mut().zip(ended.steps()).take(index).for_each(|(step, seen)| *step = seen);
        has_struck.then_some(ended)
    }

    fn strike(&mut self, fault: Fault, run: &Watched, random: &mut StdRng) -> bool {
        // These faults end the command that is under way, so it may be made to stay for ever.
        if fault != Fault::Host(HostFault::FillDisk) {
            let _ = fs::copy(self.victim.root.join("run/lingering"), self.victim.root.join("run/held"));
        }
        match fault {
            Fault::KillRplay => run.signal(Signal::KILL),
            Fault::TerminateRplay => run.signal(Signal::TERM),
            Fault::Host(fault) => return self.victim.strike(fault, random),
        }
        true
    }

    fn check(&self, fault: Fault, ended: &Ended, baseline: &Baseline) {
        let now = state(&self.victim);
        let unfinished = now.differences(&baseline.new);
        let filled = fault == Fault::Host(HostFault::FillDisk);
        // dpkg cannot finish, or even record what it did, on a full disk. The next run must mend that.
        if !(filled && self.work == Work::Packages && ended.code != Some(0)) {
            assert_eq!(self.victim.unfinished_packages(), [""; 0], "dpkg is left interrupted; {ended}");
            assert_eq!(now.torn(&baseline.old, &baseline.new), [""; 0], "neither old nor new; {ended}");
        }
        assert!(!now.has("/usr/sbin/policy-rc.d"), "a task's service policy is left");
        for host in [&self.victim, &self.bystander] {
            host.assert_nothing_left(SECRET, &baseline.new.holding(SECRET));
        }

        for task in ended.tasks(Some("victim"), &["ok", "changed"]) {
            // A folder's task does not answer for the files in it.
            let is_its =
                |path: &&String| *path == task || (path.starts_with(task) && task != "/srv/app/private");
            assert_eq!(unfinished.iter().find(is_its), None, "a false success of {task}");
        }
        assert!(ended.code != Some(0) || unfinished.is_empty(), "exit 0 with {unfinished:?} undone");
        if let Fault::Host(_) = fault {
            assert!(matches!(ended.code, Some(0 | 2 | 4)), "{ended}");
            assert_eq!(ended.tasks(Some("bystander"), &["failed", "unreachable"]), [""; 0], "{ended}");
            assert_eq!(state(&self.bystander).differences(&baseline.bystander), [""; 0]);
        }
    }

    fn recover(&mut self, resumes: bool, baseline: &Baseline) {
        // A kill in a run's last moment comes after its journal has gone.
        let journals = fs::read_dir(self.project.home().join(".local/state/rplay/runs"));
        let resumes = resumes && journals.is_ok_and(|mut journals| journals.next().is_some());
        let flags: &[&str] = if resumes { &["--resume", "--in-flight", "repeat"] } else { &[] };
        let _ = fs::remove_file(self.victim.root.join("run/held"));
        let ended = self.start(false, flags).finish().succeeds();
        for (host, expected) in [(&self.victim, &baseline.new), (&self.bystander, &baseline.bystander)] {
            let mut differences = state(host).differences(expected);
            differences.retain(|path| resumes || path != HANDLER_FILE);
            assert_eq!(differences, [""; 0], "on {}, after running again with {flags:?}", host.host.name());
        }
        assert_eq!(self.victim.unfinished_packages(), [""; 0], "after running again; {ended}");
        self.victim.heal();
    }
}

fn state(host: &Saboteur) -> Snapshot {
    Snapshot::of(&host.root, &MANAGED)
}

fn equip(host: HostBuilder) -> HostBuilder {
    host.small_disk().file("/usr/local/bin/linger", include_str!("site/linger.sh"), 0o755).file(
        "/usr/sbin/fault-host",
        include_str!("site/host.sh"),
        0o755,
    )
}

fn project(hosts: &[&Host]) -> Project {
    let project = Project::new();
    project.copy(&repository().join("tests/faults/site"), "");
    project.write("hosts", hosts.iter().map(|host| host.inventory_line() + "\n").collect::<String>());
    project.write("group_vars/all.yml", format!("secret: {SECRET}\n"));
    project.write("large", "a line of a large file\n".repeat(20_000));
    project.write("install.sh", format!("#!/bin/sh\n# {SECRET}\nlinger && ln -s large /srv/app/scripted\n"));
    project
}

/// The seed decides the fault, the task, the moment within it, and the way of running again.
fn withstands(suite: &str, mut victim: HostBuilder, work: Work, count: u64) {
    if work == Work::Packages {
        victim = apt::with_tool(victim).setup("fault-host repository");
    }
    let (victim, bystander) = (equip(victim).spawn(), equip(Host::builder("bystander")).start());
    victim.wait_until_up();
    let project = project(&[&victim, &bystander]);
    let mut scene =
        Scene { work, project, victim: Saboteur::of(&victim), bystander: Saboteur::of(&bystander) };
    let (mut baseline, mut tally) = (scene.baseline(), Tally::default());
    for seed in (first_seed()..).take(count as usize) {
        let (fault, random) = (FAULTS[seed as usize % FAULTS.len()], &mut StdRng::seed_from_u64(seed));
        let label = format!("{suite}, seed {seed}");
        let ended = (0..20).find_map(|_| scene.disturb(&label, fault, &mut baseline, random));
        tally.fault(fault);
        tally.ending(ended.expect("the fault never struck").ending());
        if !scene.victim.unfinished_packages().is_empty() {
            tally.ending("of these, with dpkg stopped by the full disk");
        }
        scene.recover(random.random(), &baseline);
    }
    tally.print(suite);
}

#[test]
fn files_with_python() {
    withstands("files_with_python", Host::builder("victim"), Work::Files, long_form_share(36).unwrap_or(8));
}

#[test]
fn files_with_sh() {
    let victim = Host::builder("victim").without_python();
    withstands("files_with_sh", victim, Work::Files, long_form_share(24).unwrap_or(8));
}

#[test]
fn files_with_busybox() {
    withstands(
        "files_with_busybox",
        Host::builder("victim").busybox(),
        Work::Files,
        long_form_share(14).unwrap_or(4),
    );
}

#[test]
fn packages_with_python() {
    withstands(
        "packages_with_python",
        Host::builder("victim"),
        Work::Packages,
        long_form_share(10).unwrap_or(4),
    );
}

#[test]
fn packages_with_sh() {
    let victim = Host::builder("victim").without_python();
    withstands("packages_with_sh", victim, Work::Packages, long_form_share(6).unwrap_or(3));
}
