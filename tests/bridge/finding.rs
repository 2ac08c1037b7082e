//! Finding Ansible, doing without it, and `--no-bridge`.

use std::path::Path;

use super::{local, with_ansible, without_ansible};
use crate::support::{Project, RPLAY, run, tool};

const NOTE: &str = "{copy: {content: x, dest: first}}, {note: {path: note}}";

/// Puts a script on the project's PATH.
fn provide_script(project: &Project, name: &str, script: &str) {
    project
        .write_executable(&format!("scripts/{name}"), script)
        .provide(name, &project.path(&format!("scripts/{name}")));
}

#[test]
fn past_a_link_to_rplay() {
    let project = without_ansible();
    project.provide("ansible-playbook", Path::new(RPLAY)).write("play.yml", local(NOTE));
    // A folder of this name is common, and Python would import it.
    project.write("ansible/__init__.py", "raise SystemExit(1)").write("json.py", "raise SystemExit(1)");
    let mut command = project.command("ansible-playbook");
    let linked = project.home().with_file_name("bin");
    let path = format!("{}:{}:/usr/bin:/bin", linked.display(), tool("ansible").parent().unwrap().display());
    let ran = run(command.env("PATH", path).arg("play.yml")).succeeds().recap("localhost", "changed=2");
    assert!(ran.stderr.contains("run through ansible-core 2.19.15:\n  play.yml:3  note\n"), "{}", ran.stderr);
}

#[test]
fn behind_a_wrapper_or_by_name() {
    let (python, ansible) = (tool("python"), tool("ansible"));
    let found = |project: &Project| project.write("play.yml", local(NOTE)).rplay(&["doctor", "play.yml"]);
    for script in [
        format!("#!/bin/sh\n'''exec' \"{}\" \"$0\" \"$@\"\n' '''\n", python.display()),
        format!("#!/bin/sh\nexec {} \"$@\"\n", ansible.display()),
    ] {
        let project = without_ansible();
        provide_script(&project, "ansible", &script);
        found(&project).succeeds().prints("bridged  note");
    }
    let project = without_ansible();
    found(project.write("ansible.cfg", format!("[rplay]\nansible_python = {}\n", python.display())))
        .succeeds();
    found(project.write("ansible.cfg", "[rplay]\nansible_python = /bin/false\n"))
        .exits(1)
        .prints("/bin/false, which cannot load Ansible");
}

#[test]
fn without_it_a_task_fails_when_reached() {
    let project = without_ansible();
    project
        .play(&local(NOTE), &[])
        .exits(2)
        .recap("localhost", "changed=1 failed=1")
        .prints("will fail if they are reached:\n  play.yml:3  note: ansible-core is not installed")
        .prints("pipx install --include-deps ansible");
    project.play(&local("{community.general.ufw: {}, when: false}"), &[]).succeeds();
    for task in [
        "{debug: {msg: '{{ 1 | surround }}'}}",
        "{debug: , with_shouted: [a]}",
        "{stat: {path: /, unheard_of: 1}}",
    ] {
        project
            .play(&local(task), &[])
            .exits(2)
            .prints("ansible-core is not installed")
            .prints("pipx install");
    }
    project
        .rplay(&["inventory", "-i", "inventory", "--list"])
        .fails()
        .prints("20-constructed.yml:1")
        .prints("pipx install");
}

#[test]
fn a_collections_roles_and_playbooks_need_no_ansible() {
    let project = without_ansible();
    let found =
        run(project.command(RPLAY).env("ANSIBLE_COLLECTIONS_PATH", "collections").arg("lab.tools.hello"));
    found.succeeds().recap("localhost", "ok=4").prints("TASK [lab.tools.greeter : Names]");
    project
        .play("- {hosts: localhost, roles: [no.such.role]}", &[])
        .fails()
        .prints("collection install no.such");
}

#[test]
fn what_ansible_lacks_too_is_explained() {
    let project = with_ansible();
    for (name, reason) in [
        ("no.such.module", "run 'ansible-galaxy collection install no.such'"),
        ("lab.tools.gone", "lab.tools.gone has been removed"),
        ("lab.tools.gone", "Use echo instead."),
        ("lab.tools.absent", "lab.tools has no such module"),
    ] {
        project.play(&local(&format!("{{{name}: }}")), &[]).recap("localhost", "failed=1").prints(reason);
    }
    // Ansible's `fetch` would ignore it.
    let misspelt = local("{fetch: {src: files/plain.txt, dest: fetched, flatt: true}}");
    project.play(&misspelt, &[]).exits(2).prints("did you mean 'flat'?");
    assert!(!project.path("fetched").exists());
    let defaults = "{ping: , module_defaults: {group/lab.tools.speeking: {}}}";
    project.play(&local(defaults), &[]).exits(4).prints("group lab.tools.speeking").prints("play.yml:3");
}

#[test]
fn no_bridge_forbids_it() {
    let project = with_ansible();
    let unreached = local("{dnf: {name: vim}, when: false}");
    project.play(&unreached, &["--no-bridge"]).succeeds().prints("will fail if they are reached");
    project.rplay(&["doctor", "--no-bridge", "play.yml"]).exits(1).prints("dnf: --no-bridge forbids");
    project.play(&local(NOTE), &["--no-bridge"]).exits(2).prints("--no-bridge forbids").prints("play.yml:3");
    project.write("late.yml", "- note: {path: note}");
    for task in [
        "{include_tasks: late.yml}",
        "{debug: {msg: '{{ 1 | surround }}'}}",
        "{action: '{{ \"note\" }} path=note'}",
    ] {
        project.play(&local(task), &["--no-bridge"]).exits(2).prints("--no-bridge forbids");
    }
    assert!(!project.path("note").exists());
}

#[test]
fn tasks_behind_includes_are_named_once() {
    let project = with_ansible();
    let skipped = "- {note: {path: note}, when: false}";
    project.write("known.yml", skipped).write("late.yml", skipped);
    let ran = project.play(
        &local("{include_tasks: known.yml}, {include_tasks: '{{ item }}.yml', loop: [late, late]}"),
        &["--output", "json"],
    );
    let ran = ran.succeeds();
    let events: Vec<_> = ran.stdout.lines().collect();
    let naming = |file: &str| {
        Vec::from_iter((0..events.len()).filter(|&at| events[at].contains(&format!("{file}:1  note"))))
    };
    let play_starts = events.iter().position(|event| event.contains("\"play")).unwrap();
    assert!(matches!(naming("known.yml")[..], [at] if at < play_starts), "{}", ran.stdout);
    assert!(matches!(naming("late.yml")[..], [at] if at > play_starts), "{}", ran.stdout);
}

#[test]
fn a_native_run_starts_no_python() {
    let project = without_ansible();
    for name in ["ansible-playbook", "python3"] {
        provide_script(&project, name, "#!/bin/sh\n: >\"$HOME/started\"\n");
    }
    project.play(&local("{ping: }, {debug: {msg: '{{ [1] | first }}'}}"), &[]).succeeds();
    assert!(!project.home().join("started").exists());
    project.play(&local(NOTE), &[]).fails();
    assert!(project.home().join("started").exists());
}

#[test]
fn the_shipped_site_needs_none() {
    let site = Project::site();
    let entries = std::fs::read_dir(site.path("playbooks")).unwrap().map(|entry| entry.unwrap().path());
    let playbooks = entries.filter(|path| path.extension().is_some_and(|ending| ending == "yml"));
    run(site.command(RPLAY).args(["doctor", "--no-bridge"]).args(playbooks)).succeeds().prints(" 0 bridged");
}
