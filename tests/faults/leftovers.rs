//! Kills at the worst moments, which the seeded faults would meet only now and then.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use rand::SeedableRng;
use rustix::process::Signal;

use super::eventually_none;
use super::saboteur::{HostFault, Saboteur};
use super::snapshot::Snapshot;
use super::watched::Watched;
use crate::lab::hosts::Host;
use crate::support::{Project, RPLAY, run};

/// Notes its id in the folder `$1`, and stays.
const STAY: &str = "#!/bin/sh\necho $$ >\"$1/next\" && mv \"$1/next\" \"$1/pid\" && exec sleep 3600\n";
/// The quote shows that paths reach a guardian unharmed.
const FOLDER: &str = "it's here";

/// Each stays while it holds something that must not be left: a process, a staged file, a script.
fn tasks(folder: &Path) -> [String; 3] {
    let folder = folder.display();
    [
        format!("command: {{argv: [\"{folder}/stay\", \"{folder}\"]}}"),
        format!(
            "copy:\n        content: planted\n        dest: {folder}/file\n        validate: sh \"{folder}/stay\" \"{folder}\" %s"
        ),
        format!("script: stay \"{folder}\"\n      environment: {{TMPDIR: \"{folder}\"}}"),
    ]
}

fn start(project: &Project, task: &str, seen_folder: &Path) -> Watched {
    let _ = fs::remove_file(seen_folder.join("pid"));
    project.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n    - {task}\n"));
    let run = Watched::start(project.command(RPLAY).args(["-i", "hosts", "play.yml"]));
    eventually_none("the command has not started", || {
        Vec::from_iter((!seen_folder.join("pid").exists()).then(|| task.to_owned()))
    });
    run
}

fn leaves_nothing_when_killed(host: Host) {
    let (project, folder) = (Project::new(), Path::new("/srv/app").join(FOLDER));
    project.write("hosts", host.inventory_line()).write("stay", STAY);
    host.write(&format!("{}/stay", folder.display()), STAY).run("chmod +x /srv/app/*/stay").succeeds();
    let mut saboteur = Saboteur::of(&host);
    let seen_folder = saboteur.root.join("srv/app").join(FOLDER);
    for task in tasks(&folder) {
        for fault in [Some(HostFault::KillLoop), Some(HostFault::KillLoopGroup), None] {
            let run = start(&project, &task, &seen_folder);
            match fault {
                Some(fault) => assert!(saboteur.strike(fault, &mut SeedableRng::seed_from_u64(0))),
                None => run.signal(Signal::KILL),
            }
            let ended = run.finish();
            assert_eq!(ended.code, fault.map(|_| 4), "{fault:?} in {task}: {ended}");
            saboteur.heal();
            saboteur.assert_nothing_left("planted", &[]);
        }
    }
}

#[test]
fn with_python() {
    leaves_nothing_when_killed(Host::start("box"));
}

#[test]
fn with_sh() {
    leaves_nothing_when_killed(Host::builder("box").without_python().start());
}

#[test]
fn with_busybox() {
    leaves_nothing_when_killed(Host::builder("box").busybox().start());
}

#[test]
fn on_the_controller() {
    let project = Project::new();
    project.write("hosts", "here ansible_connection=local").write("stay", STAY);
    let folder = project.write_executable(&format!("{FOLDER}/stay"), STAY).path(FOLDER);
    for task in tasks(&folder) {
        start(&project, &task, &folder).signal(Signal::KILL);
        let command = format!("/proc/{}/cwd", fs::read_to_string(folder.join("pid")).unwrap().trim());
        eventually_none(&task, || {
            let mut left = controller_litter(&project);
            left.extend(Path::new(&command).exists().then(|| command.clone()));
            left
        });
        assert!(!folder.join("file").exists());
    }
}

fn controller_litter(project: &Project) -> Vec<String> {
    Snapshot::of(&project.path(".."), &["/work", "/tmp"]).litter()
}

#[test]
fn a_download_that_is_cut_off_does_not_stay() {
    let (project, silent) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let task =
        format!("get_url: {{url: 'http://{}/', dest: file, timeout: 600}}", silent.local_addr().unwrap());
    project.write("play.yml", format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {task}\n"));
    let run = Watched::start(project.command(RPLAY).arg("play.yml"));
    eventually_none("the download has not started", || {
        Vec::from_iter(controller_litter(&project).is_empty().then(|| task.clone()))
    });
    run.signal(Signal::KILL);
    eventually_none("the download", || controller_litter(&project));
}

#[test]
fn nor_does_the_clear_draft_of_a_vault_file() {
    let project = Project::new();
    project.write("password", "secret\n");
    project.write_executable("editor", "#!/bin/sh\necho planted >\"$1\" && kill -KILL \"$(cat pid)\"\n");
    let script = "echo $$ >pid; exec \"$0\" vault create --skip-tty-check --vault-id password new.yml";
    let killed = run(project.command("sh").args(["-c", script, RPLAY]).env("EDITOR", "./editor"));
    assert_eq!(killed.code, None, "{}", killed.output());
    eventually_none("the draft", || controller_litter(&project));
}

/// The validator puts the file in place itself, as if the kill had come just after the write.
#[test]
fn a_resumed_run_notifies_for_a_change_that_was_cut_off() {
    let project = Project::new();
    project.write("check", "cp \"$1\" file; kill -KILL $PPID\n");
    let playbook = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    \
        - copy: {content: new, dest: file, validate: sh check %s}\n      notify: reload\n  \
        handlers:\n    - {name: reload, copy: {content: reloaded, dest: proof}}\n";
    assert_eq!(project.play(playbook, &[]).code, None);
    assert_eq!(project.read("file"), "new");
    project.play(playbook, &["--resume"]).succeeds().recap("localhost", "changed=2");
    assert_eq!(project.read("proof"), "reloaded");
}
